// The Letters tab: the state of every text, the groups that share a key, and the held-out check.

import { config, requestJson } from "./api-client.js";
import {
  $,
  createButton,
  createElement,
  createHint,
  createTable,
  replaceContent,
  setOptions,
  showError,
} from "./dom.js";
import { saveEditors } from "./editor.js";
import {
  getProjectPath,
  loadJsonBlob,
  loadPanelData,
  project,
  setDisplayOptions,
  startJob,
} from "./project.js";
import { onPanelRender, showTab } from "./tabs.js";

const LABEL_BY_VERDICT = {
  solved: "✓ solved",
  read: "✓ read",
  partial: "◐ partly solved",
  unsolved: "✕ not read",
};
const TOTAL_NAMES = [...config.value_sources, "unknown"];

const capitalize = (text) => text[0].toUpperCase() + text.slice(1);

async function showText(textId) {
  await setDisplayOptions({ textId });
  showTab("interlinear");
}

function createLetterTable(letters, texts) {
  const sum = (getCount) => letters.reduce((total, letter) => total + getCount(letter), 0);
  const usedNames = TOTAL_NAMES.filter((name) => sum((letter) => letter.source_totals[name]));
  const formatNumber = (count) => (count ? count.toLocaleString("en") : "");
  const rows = letters.map((letter) => {
    const { name, plaintext } = texts.find(({ id }) => id === letter.id);
    return [
      [
        createButton(name, () => showText(letter.id), { className: "link" }),
        plaintext && createElement("span", { className: "hint" }, " with a plaintext"),
      ],
      LABEL_BY_VERDICT[letter.verdict] ?? "not tried",
      formatNumber(letter.token_count),
      ...usedNames.map((totalName) => formatNumber(letter.source_totals[totalName])),
    ];
  });
  const totalRow = [
    createElement("strong", {}, "All"),
    "",
    formatNumber(sum((letter) => letter.token_count)),
    ...usedNames.map((name) => formatNumber(sum((letter) => letter.source_totals[name]))),
  ];
  const headings = ["Text", "Reading", "Tokens", ...usedNames.map(capitalize)];
  return createTable(headings, letters.length > 1 ? [...rows, totalRow] : rows);
}

async function openAsProject(textIds) {
  try {
    const name = await requestJson(getProjectPath("/copies"), { method: "POST", body: textIds });
    location.hash = encodeURIComponent(name);
  } catch (error) {
    showError(error);
  }
}

function createGroupList(groups, texts) {
  const listNames = (textIds) =>
    texts.flatMap(({ id, name }) => (textIds.includes(id) ? [name] : [])).join(", ");
  const ungroupedIds = texts.map(({ id }) => id).filter((id) => !groups.flat().includes(id));
  const items = groups.map((textIds) =>
    createElement(
      "li",
      {},
      `${listNames(textIds)} `,
      textIds.length < texts.length &&
        createButton("Open as a new project", () => openAsProject(textIds)),
    ),
  );
  return [
    createElement("ol", {}, items),
    ungroupedIds.length > 0 && createHint(`In no group: ${listNames(ungroupedIds)}.`),
  ];
}

function createHeldOutList(check) {
  return check.results.flatMap(({ name, passes, summary }) => [
    createElement("h3", {}, `${passes ? "✓" : "✕"} ${name}`),
    createElement("p", {}, summary),
  ]);
}

onPanelRender("letters", async ({ texts, keys, groups, validation }) => {
  $("#group").disabled = texts.length < 2;
  replaceContent($("#groups"), groups && createGroupList(groups, texts));
  const keyOptions = keys.map(({ id, name }) => [id, name]);
  const keyId = keys.find(({ id }) => id === $("#held-out-key").value)?.id;
  setOptions($("#held-out-key"), [["", "Made from the other letters"], ...keyOptions], keyId);
  const { renderKey } = project.text;
  const [letters, check] = await Promise.all([
    loadPanelData("/letters"),
    loadJsonBlob(validation)?.catch(showError),
  ]);
  if (!letters || project.text.renderKey !== renderKey) return;
  replaceContent($("#letter-list"), createLetterTable(letters, texts));
  replaceContent($("#held-out-results"), check && createHeldOutList(check));
});

$("#group").onclick = () => startJob("group");
$("#validate").onclick = async () => {
  await saveEditors();
  startJob("validate", { key_id: $("#held-out-key").value || null });
};
