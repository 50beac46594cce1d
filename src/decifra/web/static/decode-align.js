// The "Decode or align" tab: decoding with a key, ranking keys, and aligning a known plaintext.

import { config, uploadFile } from "./api-client.js";
import {
  $,
  createButton,
  createElement,
  createHint,
  createTable,
  onFilesSelected,
  replaceContent,
  setOptions,
  showError,
} from "./dom.js";
import { saveEditors, TextEditor } from "./editor.js";
import { getLanguageName } from "./formatting.js";
import { CURRENT_KEY_ID, openComparison } from "./key-comparison.js";
import { addFiles, applyEdit, loadJsonBlob, loadTextBlob, project, startJob } from "./project.js";
import { onPanelRender, showTab } from "./tabs.js";

async function startJobAndShowText(action, fields) {
  await saveEditors();
  const error = await startJob(action, fields);
  if (!error) showTab("interlinear");
}

function describeMatch(match) {
  if (!match) return "not tried";
  if (!match.opens) return "does not open it";
  return createElement("strong", {}, `✓ opens it, in ${getLanguageName(match.language)}`);
}

function createKeyButtons({ id, name }) {
  return [
    createButton("Decode", () => startJobAndShowText("decode", { key_id: id }), {
      name: `decode ${id}`,
      ariaLabel: `Decode with ${name}`,
    }),
    " ",
    createButton("Solve the rest", () => startJobAndShowText("solve", { key_id: id }), {
      ariaLabel: `Solve the rest from ${name}`,
    }),
    " ",
    createButton("Compare…", () => openComparison(CURRENT_KEY_ID, id), {
      ariaLabel: `Compare ${name}`,
    }),
    " ",
    createButton("Remove", () => applyEdit("remove", { collection: "keys", item_id: id }), {
      ariaLabel: `Remove ${name}`,
    }),
  ];
}

/** Return the cells of each key's row, in the order of `ranking`, with unranked keys last. */
function createKeyRows(keys, ranking) {
  const rows = keys.map((key) => {
    const rank = ranking.findIndex((match) => match.key_id === key.id);
    const match = ranking[rank];
    const score = match?.score?.toFixed(2) ?? "";
    const cells = [key.name, describeMatch(match), score, createKeyButtons(key)];
    return { rank: match ? rank : keys.length, cells };
  });
  return rows.sort((a, b) => a.rank - b.rank).map((row) => row.cells);
}

onPanelRender("decode-align", async ({ keys, texts }) => {
  const { text, storedText } = project;
  $("#match").disabled = !keys.length;
  const keyOptions = keys.map(({ id, name }) => [id, name]);
  const keyId = keys.find(({ id }) => id === $("#align-key").value)?.id;
  setOptions($("#align-key"), [["", "No key"], ...keyOptions], keyId);
  $("#plaintext-title").textContent = `The known plaintext of ${storedText.name}`;
  $("#align").textContent = texts.length > 1 ? "Align all texts that have one" : "Align";
  const ranking = await loadJsonBlob(storedText.ranking)?.catch(showError);
  if (project.text?.renderKey !== text.renderKey) return;
  const headings = ["Key", `Match with ${storedText.name}`, "Score", ""];
  replaceContent(
    $("#key-list"),
    keys.length > 0 && createTable(headings, createKeyRows(keys, ranking?.entries ?? [])),
    ranking && createHint(config.score_explanation),
    ranking?.is_text_unknown &&
      createHint("An earlier version saved this ranking without its text. Match again to be sure."),
  );
});

new TextEditor({
  element: $("#plaintext"),
  panelId: "decode-align",
  getVersion: ({ plaintext }) => plaintext ?? "",
  load: async ({ plaintext }) => ({ content: plaintext ? await loadTextBlob(plaintext) : "" }),
  save: ({ textId, version, value }) =>
    applyEdit("plaintext", { text_id: textId, expected_hash: version || null, plaintext: value }),
});

$("#add-keys").onclick = () => $("#key-files").click();
$("#choose-plaintext").onclick = () => $("#plaintext-file").click();
$("#match").onclick = () => startJob("match");
$("#align").onclick = () => startJobAndShowText("align", { key_id: $("#align-key").value || null });
$("#save-key").onclick = () => applyEdit("save_key");
onFilesSelected($("#key-files"), (files) => addFiles(files, "key"));
onFilesSelected($("#plaintext-file"), async ([file]) => {
  try {
    $("#plaintext").value = await uploadFile("text", file, "text"); // the server decodes it
    await saveEditors();
  } catch (error) {
    showError(error);
  }
});
