// The Key tab: the current key laid out as period keys are. Each cell can be edited.

import { config } from "./api-client.js";
import { $, createButton, createElement, createHint, createTable, replaceContent } from "./dom.js";
import { formatCount } from "./formatting.js";
import { applyEdit, loadPanelData, project, setDisplayOptions, setSelection } from "./project.js";
import { onPanelRender } from "./tabs.js";

const panel = $("#key");
let data = null; // the response of /key-layout
let usageByCode = new Map();
let mainSource = null; // the most frequent one, which needs no mark
const elementByCell = new WeakMap();

const parseCodes = (text) => text.split(/\s+/).filter(Boolean);

/** Pin each `[code, value]` of `entries`, and remove `removedCodes`. The grid shows it at once. */
function assignCodes(entries, removedCodes = []) {
  const values = Object.fromEntries(entries);
  const isKept = (code) => !Object.hasOwn(values, code) && !removedCodes.includes(code);
  for (const [code] of entries) usageByCode.set(code, { ...usageByCode.get(code), source: "pin" });
  for (const cell of listSections(data.layout).flatMap(([, , cells]) => cells)) {
    const newCodes = entries.filter(([, value]) => value === cell.value).map(([code]) => code);
    if (!newCodes.length && [...cell.codes, ...cell.predicted_codes].every(isKept)) continue;
    cell.codes = [...cell.codes.filter(isKept), ...newCodes];
    cell.predicted_codes = cell.predicted_codes.filter(isKept);
    redrawCell(cell);
  }
  // A failed edit leaves the project unchanged, so nothing else would reload the grid.
  applyEdit("assign_codes", { values, removed_codes: removedCodes }).then((error) => {
    if (error) loadGrid();
  });
}

async function selectCode(code) {
  const { textId } = usageByCode.get(code);
  if (!project.text.occurrences.has(code)) await setDisplayOptions({ textId });
  const tokenIndex = project.text.occurrences.get(code)?.[0];
  if (tokenIndex !== undefined) setSelection(tokenIndex);
}

function createChip(code, label, tokenClass, properties) {
  const { count = 0 } = usageByCode.get(code) ?? {};
  const content = [
    createElement("span", { className: `token-cell ${tokenClass}` }, createElement("i", {}, label)),
    count > 0 && createElement("small", {}, `×${count}`),
  ];
  return createElement("button", properties, content);
}

function createCodeChip(code, cell) {
  const { source, count = 0 } = usageByCode.get(code) ?? {};
  const sourceClass = source === "pin" ? "pinned" : source === mainSource ? "" : `from-${source}`;
  const description = config.source_descriptions[source] ?? "no value";
  return createChip(code, cell.uncertain_codes.includes(code) ? `${code}?` : code, sourceClass, {
    className: "chip",
    name: `code ${code}`,
    title: `${code}: ${description}, ${formatCount(count, "occurrence")}`,
    onclick: () => count && selectCode(code),
  });
}

function createPredictionChip(code, cell) {
  return createChip(code, code, "", {
    className: "chip predicted",
    title: `The key’s order predicts ${code} = ${cell.label}. Click to pin it.`,
    onclick: () => assignCodes([[code, cell.value]]),
  });
}

/** Replace the codes of `element` by a text field. Enter saves it, and leaving it cancels. */
function editCell(element, cell) {
  const input = createElement("input", {
    value: cell.codes.join(" "),
    name: `edit ${cell.value}`,
    ariaLabel: `Codes of ${cell.label}, separated by spaces`,
    spellcheck: false,
  });
  input.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    input.onblur = null;
    if (event.key === "Escape") return renderGrid();
    const codes = parseCodes(input.value);
    const addedCodes = codes.filter((code) => !cell.codes.includes(code));
    const removedCodes = cell.codes.filter((code) => !codes.includes(code));
    if (!addedCodes.length && !removedCodes.length) return renderGrid();
    assignCodes(
      addedCodes.map((code) => [code, cell.value]),
      removedCodes,
    );
    elementByCell.get(cell).firstChild.focus({ preventScroll: true });
  };
  // Only this cell is restored, so that a click on another one still reaches it.
  const children = [...element.children];
  input.onblur = () => element.replaceChildren(...children);
  element.replaceChildren(children[0], input);
  input.focus();
}

function redrawCell(cell) {
  // The layout may have been reloaded during typing, and then none of its cells is drawn yet.
  if (elementByCell.has(cell)) elementByCell.get(cell).replaceWith(createCell(cell));
  else renderGrid();
}

function createCell(cell) {
  const element = createElement("div", {
    className: `key-cell${cell.codes.length ? "" : " empty"}`,
  });
  element.append(
    createButton(cell.label, () => editCell(element, cell), {
      className: "link",
      name: `edit ${cell.value}`,
      title: `Edit the codes of ${cell.label}`,
    }),
    ...cell.codes.map((code) => createCodeChip(code, cell)),
    ...cell.predicted_codes.map((code) => createPredictionChip(code, cell)),
  );
  elementByCell.set(cell, element);
  return element;
}

function createNewEntryForm() {
  const [valueInput, codesInput] = ["Letter, syllable or name", "Its codes"].map((text) =>
    createElement("input", { required: true, placeholder: text, ariaLabel: text, name: text }),
  );
  const onsubmit = (event) => {
    event.preventDefault();
    assignCodes(parseCodes(codesInput.value).map((code) => [code, valueInput.value]));
    event.target.reset();
  };
  const controls = [valueInput, " ", codesInput, " ", createElement("button", {}, "Add")];
  return createElement("form", { id: "new-entry", className: "screen-only", onsubmit }, controls);
}

const newEntryForm = createNewEntryForm();

/** Return `[title, class, cells, columnCount]` for each part of `layout`. */
const listSections = (layout) => [
  ["Alphabet", "alphabet", layout.alphabet],
  ["Syllables", "syllables", layout.syllables.flatMap((row) => row.cells), layout.vowels.length],
  ["Letter groups", "", layout.letter_groups],
  ["Nomenclature", "wide", layout.nomenclature],
  ["Nulls and other signs", "full", [...layout.nulls, ...layout.signs]],
];

function renderGrid() {
  const fieldRows = data.family_fields.map(([field, value]) => [field.toLowerCase(), value]);
  const fieldTable = fieldRows.length > 0 && createTable(["Part of the key", "Value"], fieldRows);
  if (!data.has_table) return replaceContent(panel, fieldTable);
  const sources = data.codes.map(([, source]) => source).filter(Boolean);
  const totals = [...Map.groupBy(sources, (source) => source)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  mainSource = totals[0]?.[0];
  const sections = listSections(data.layout).filter(([, , cells]) => cells.length);
  const sectionElements = sections.flatMap(([title, className, cells, columnCount]) => {
    const cellElements = cells.map(createCell);
    const grid = createElement("div", { className: `key-cells ${className}` }, cellElements);
    if (columnCount) grid.style.gridTemplateColumns = `repeat(${columnCount}, 1fr)`;
    return [createElement("h2", {}, title), grid];
  });
  const predictions = sections
    .flatMap(([, , cells]) => cells)
    .flatMap((cell) => cell.predicted_codes.map((code) => [code, cell.value]));
  const summary = totals.map(
    ([source, { length }]) => `${length} ${config.source_descriptions[source]}`,
  );
  const pinnedCodes = Object.keys(project.view.state.pins);
  const buttons = [
    predictions.length > 0 &&
      createButton(`Pin ${formatCount(predictions.length, "predicted code")}`, () =>
        assignCodes(predictions),
      ),
    pinnedCodes.length > 0 &&
      createButton(`Unpin ${formatCount(pinnedCodes.length, "symbol")}`, () =>
        applyEdit("unpin", { codes: pinnedCodes }),
      ),
  ];
  replaceContent(
    panel,
    fieldTable,
    createElement(
      "p",
      {},
      summary.length ? `Codes: ${summary.join(", ")}.` : "There is no key yet.",
    ),
    Object.assign(createHint("Click a letter to edit its codes, or a code to see it in context."), {
      className: "hint screen-only",
    }),
    predictions.length > 0 && createHint("The key’s order predicts the codes in dashed boxes."),
    sectionElements,
    createElement("h2", { className: "screen-only" }, "A new entry"),
    newEntryForm,
    createElement("p", { className: "buttons" }, buttons),
  );
}

async function loadGrid() {
  const newData = await loadPanelData("/key-layout");
  if (!newData) return;
  data = newData;
  usageByCode = new Map(
    data.codes.map(([code, source, count, textId]) => [code, { source, count, textId }]),
  );
  // A cell that is being edited keeps its text field.
  const input = panel.querySelector(".key-cell input");
  if (input) input.onblur = () => setTimeout(renderGrid);
  else renderGrid();
}

onPanelRender("key", loadGrid);
