// The Transcription tab: the editors of the source text and of the repair rules.

import { $, setText } from "./dom.js";
import { TextEditor } from "./editor.js";
import {
  addFile,
  applyEdit,
  loadTextBlob,
  onRender,
  project,
  setDisplayOptions,
} from "./project.js";

const AUTOSAVE_DELAY_MS = 600;

/** Add a text that was removed elsewhere again, with the source `value`, and display it. */
async function addTextAgain(textName, value) {
  const error = await addFile(new File([value], textName));
  if (!error) await setDisplayOptions({ textId: project.view.state.texts.at(-1).id });
  return error;
}

new TextEditor({
  element: $("#source"),
  panelId: "transcription",
  autosaveDelayMs: AUTOSAVE_DELAY_MS,
  getVersion: ({ source }) => source,
  load: async ({ source }) => ({ content: await loadTextBlob(source) }),
  save: ({ textId, textName, version, value }) =>
    version === undefined
      ? addTextAgain(textName, value)
      : applyEdit("replace_source", { text_id: textId, expected_hash: version, source: value }),
});

onRender(({ texts, repairs }) => {
  setText($("#repairs summary"), `Repair rules${repairs.length ? ` (${repairs.length})` : ""}`);
  $("#remove-text").hidden = texts.length < 2;
});

$("#remove-text").onclick = () =>
  applyEdit("remove", { collection: "texts", item_id: project.storedText.id });

new TextEditor({
  element: $("#repair-rules"),
  panelId: "transcription",
  getVersion: () => project.view.state.repairs.join("\n"),
  load: async () => ({ content: project.view.state.repairs.join("\n") }),
  save: ({ value }) => applyEdit("repairs", { rules: value }),
});
