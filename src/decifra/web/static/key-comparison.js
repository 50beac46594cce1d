// The dialog that compares two keys, and merges them into a new one.

import { $, createElement, createHint, createTable, replaceContent, setOptions } from "./dom.js";
import { describeValue, formatCount } from "./formatting.js";
import { applyEdit, project, requestForText } from "./project.js";

export const CURRENT_KEY_ID = "current";

const dialog = $("#comparison");
const getKeyIds = () => ({ first: $("#first-key").value, second: $("#second-key").value });
const describeValues = (values) => values.map(describeValue).join(" / ");

function createEntryList(title, valuesByCode) {
  const entries = Object.entries(valuesByCode).map(
    ([code, values]) => `${code} = ${describeValues(values)}`,
  );
  return createElement(
    "details",
    {},
    createElement("summary", {}, `${title}: ${formatCount(entries.length, "code")}`),
    createHint(entries.join(" · ")),
  );
}

function createConflictTable({ first, second, conflicts, conflict_values: valuesByCode }) {
  const rows = conflicts.map((code) => {
    const [firstValue, secondValue] = Object.values(valuesByCode[code]).map(describeValues);
    const select = createElement("select", { name: code, ariaLabel: `Value to keep for ${code}` });
    const options = [
      ["", "Both, as doubtful"],
      ["first", firstValue],
      ["second", secondValue],
    ];
    setOptions(select, options, "");
    return [code, firstValue, secondValue, select];
  });
  return createTable(["Code", `In ${first}`, `In ${second}`, "The merged key gets"], rows);
}

async function renderComparison() {
  const keyIds = getKeyIds();
  $("#merge-keys").disabled = true;
  $("#comparison-result").replaceChildren();
  const comparison = await requestForText("/comparison", keyIds).catch((error) => error);
  if (JSON.stringify(keyIds) !== JSON.stringify(getKeyIds())) return;
  if (comparison instanceof Error) {
    return replaceContent($("#comparison-result"), createHint(comparison.message));
  }
  $("#merge-keys").disabled = false;
  replaceContent(
    $("#comparison-result"),
    createEntryList("The same in both", comparison.shared),
    createEntryList(`Only in ${comparison.first}`, comparison.only_first),
    createEntryList(`Only in ${comparison.second}`, comparison.only_second),
    createElement("h3", {}, formatCount(comparison.conflicts.length, "contradiction")),
    comparison.conflicts.length > 0 && createConflictTable(comparison),
  );
}

/** Open the dialog with the two keys selected. */
export function openComparison(firstId, secondId) {
  const keyOptions = project.view.state.keys.map(({ id, name }) => [id, name]);
  const options = [[CURRENT_KEY_ID, "The current key"], ...keyOptions];
  setOptions($("#first-key"), options, firstId);
  setOptions($("#second-key"), options, secondId);
  dialog.showModal();
  renderComparison();
}

$("#first-key").onchange = $("#second-key").onchange = renderComparison;
$("#merge-keys").onclick = () => {
  const selects = [...dialog.querySelectorAll("table select")].filter(({ value }) => value);
  const choices = Object.fromEntries(selects.map(({ name, value }) => [name, value]));
  dialog.close();
  applyEdit("merge_keys", { ...getKeyIds(), choices });
};
