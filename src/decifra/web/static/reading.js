// The Reading tab: the edition's text, which can be edited, with its apparatus.

import { $, createElement, createHint, createListItem, replaceContent } from "./dom.js";
import { TextEditor } from "./editor.js";
import { formatCount } from "./formatting.js";
import { applyEdit, onRender, project, requestForText } from "./project.js";

const getVersion = (storedText) => JSON.stringify([storedText, project.view.state.pins]);

function renderApparatus({ apparatus, unplaced_edit_count: unplacedCount }) {
  replaceContent(
    $("#apparatus"),
    unplacedCount > 0 &&
      createHint(
        `The segmentation no longer has the tokens of ${formatCount(unplacedCount, "edit")}. ` +
          "They are kept, and apply again if the tokens return.",
      ),
    apparatus.length > 0 && [
      createElement("h2", {}, "Apparatus"),
      createElement("ul", {}, apparatus.map(createListItem)),
    ],
  );
}

const editor = new TextEditor({
  element: $("#reading-text"),
  panelId: "reading",
  reloadsAfterSave: true,
  getVersion,
  load: async () => {
    const reading = await requestForText("/reading");
    return { content: reading.text, base: reading.base, onShow: () => renderApparatus(reading) };
  },
  save: ({ textId, value, base, overwrite }) =>
    applyEdit("revise_reading", { text_id: textId, reading: value, base: overwrite ? null : base }),
});

onRender(() => {
  const { text, methodResult } = project;
  const hasValues = text.sourceTotals.length > 0 || editor.hasUnsavedTyping;
  $("#no-reading").hidden = hasValues;
  $("#reading-editor").hidden = !hasValues;
  $("#reading-text").lang = methodResult?.language ?? "";
});

$("#save-reading").onclick = () => editor.save();
