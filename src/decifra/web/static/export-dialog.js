// The Export dialog.

import { sendRequest } from "./api-client.js";
import { $, createCard, createElement, setOptions, showError } from "./dom.js";
import { findUnsavedEditor, saveEditors } from "./editor.js";
import { getProjectPath, project } from "./project.js";
import { showTab } from "./tabs.js";

const OBJECT_URL_LIFETIME_MS = 60_000;
// By heading: the format, the file name's suffix, the title and the description of each export.
const EXPORTS = {
  "The edition: your edited text, with an apparatus": [
    ["edition-html", "edition.html", "Web page", "HTML, to read, send or print"],
    ["edition-docx", "edition.docx", "Word", "A .docx file"],
    ["tei", "tei.xml", "TEI", "XML, for a digital edition"],
    ["edition-text", "edition.txt", "Plain text", "As the Reading tab has it"],
  ],
  "The key": [
    ["key-sheet", "key.html", "Key sheet", "Laid out as period keys are"],
    ["key", "key.txt", "Key file", "In DECODE’s format"],
    ["key-csv", "key.csv", "Key table", "CSV, for a spreadsheet"],
  ],
  "The evidence": [
    ["report", "report.html", "Report", "HTML, with each symbol over its value"],
    ["text", "reading.txt", "Reading", "In the manuscript’s lines"],
    ["csv", "tokens.csv", "Tokens", "CSV: each value and its source"],
    ["json", "result.json", "JSON", "For your own scripts"],
    ["transcription", "tagged.txt", "Transcription", "This text, with its cleartext tags"],
    ["project", "project.decifra", "Project", "Everything, even the undo history"],
  ],
};

async function downloadExport(format, suffix) {
  $("#export").close();
  try {
    await saveEditors();
    if (findUnsavedEditor()) return showTab(findUnsavedEditor().panelId);
    const isOneText = format === "transcription" || $("#export-scope").value === "displayed";
    const query = isOneText ? { text: project.storedText.id } : {};
    const response = await sendRequest(getProjectPath(`/export/${format}`), { query });
    const blob = new Blob([await response.arrayBuffer()], { type: "application/octet-stream" });
    const href = URL.createObjectURL(blob);
    createElement("a", { href, download: `${project.view.state.title}-${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  } catch (error) {
    showError(error);
  }
}

for (const [heading, formats] of Object.entries(EXPORTS)) {
  const cards = formats.map(([format, suffix, title, description]) =>
    createCard(title, description, { name: format, onclick: () => downloadExport(format, suffix) }),
  );
  $("#export-formats").append(
    createElement("h3", {}, heading),
    createElement("div", { className: "cards" }, cards),
  );
}

$("#open-export").onclick = () => {
  const { texts } = project.view.state;
  const options = [
    ["all", `All ${texts.length}`],
    ["displayed", `Only ${project.storedText.name}`],
  ];
  setOptions($("#export-scope"), options, $("#export-scope").value || "all");
  $("#export-scope-option").hidden = texts.length < 2;
  $("#export").showModal();
};
