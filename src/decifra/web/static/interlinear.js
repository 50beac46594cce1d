// The interlinear view. It is virtualized: only blocks of rows near the viewport have cells.

import { config } from "./api-client.js";
import { $, createChangeDetector, createElement, setText } from "./dom.js";
import { formatValue } from "./formatting.js";
import { onRender, project, renderPage, setSelection } from "./project.js";
import { isTokenIndex } from "./text-model.js";

const MIN_CELLS_PER_BLOCK = 150;
// Estimates for the height of a block that has not been rendered yet.
const ROW_HEIGHT_PX = 52;
const CELL_WIDTH_PX = 29;
const CELLS_PER_SPAN = 8;
const MARGINS_PX = 70;
const MIN_ROW_WIDTH_PX = 300;
const HIDDEN_VIEWPORT_WIDTH_PX = 900; // a hidden element has no width to measure
// Cells whose tops differ by at most this are on the same visual line.
const LINE_TOLERANCE_PX = 8;
const CELL_SELECTOR = ".row > span";

const viewport = $("#token-grid");
const hasTextChanged = createChangeDetector();
const hasLayoutChanged = createChangeDetector();
const hasAppearanceChanged = createChangeDetector();
const haveTotalsChanged = createChangeDetector();
const hasCursorMoved = createChangeDetector();
const cellByItem = new Map(); // only the rendered cells; each has its `item` as a property
const rowsByBlock = new Map();
let displayOrder = null; // the token index of each cell, if they are not in manuscript order
let previewValueByIndex = new Map(); // the guess that the user is typing

const blockObserver = new IntersectionObserver(
  (entries) => {
    if (!viewport.offsetParent || matchMedia("print").matches) return; // e.g. another tab is active
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) mountBlock(target);
      else unmountBlock(target);
    }
  },
  { root: viewport, rootMargin: "400px 0px" },
);

/** Return the items of `row`, with each range of tokens expanded to its indices. */
function listRowItems(row) {
  return row.items.flatMap((item) => {
    if (!Array.isArray(item)) return [item];
    const [start, end] = item;
    return Array.from({ length: end - start }, (_, offset) =>
      displayOrder ? displayOrder[start + offset] : start + offset,
    );
  });
}

/** A verbatim span is the same in the cipher and in the reading, so it is its own label. */
const getSpanLabel = ({ kind, language, text }) =>
  kind === "verbatim" ? text : `${kind} ${language ?? ""}`.trim();

function createCell(item) {
  const [upperText, lowerText] = isTokenIndex(item)
    ? [project.text.getSymbol(item), ""]
    : [getSpanLabel(item), item.text || "…"];
  const cell = createElement(
    "span",
    { item },
    createElement("b", {}, upperText),
    createElement("i", {}, lowerText),
  );
  cellByItem.set(item, cell);
  updateCell(cell, item);
  return cell;
}

/** Set the value and the classes of `cell`. They match those of reports/interlinear.py. */
function updateCell(cell, item) {
  const { text, cursor, anchor } = project;
  let className = `span-cell ${item.kind}`;
  if (isTokenIndex(item)) {
    const { value, status, startsWord, code, confidence } = text.getToken(item);
    const isPreview = previewValueByIndex.has(item);
    const shownValue = isPreview ? previewValueByIndex.get(item) : value;
    setText(cell.lastChild, shownValue === undefined ? "" : formatValue(shownValue));
    className = `token-cell ${isPreview ? "guess-preview" : status}`;
    const isMethodValue = text.isReadable && confidence !== undefined && value !== null;
    const source = isMethodValue && text.getMethodSource(item);
    if (source && source !== "pin" && text.getSourceClass(source)) {
      className += ` ${text.getSourceClass(source)}`;
    }
    if (project.scribalErrors.has(item) && status !== "emended") className += " suspect";
    if (text.isMisfit(item)) className += " misfit";
    if (startsWord && displayOrder === text.readingOrder) className += " word-start";
    if (shownValue?.trim() === "") className += " muted";
    if (anchor !== null) {
      const isSelected = Math.min(anchor, cursor) <= item && item <= Math.max(anchor, cursor);
      if (isSelected) className += " selected";
    } else if (isTokenIndex(cursor) && code === text.getCode(cursor)) {
      className += " same-code";
    }
  }
  if (item === cursor) className += " cursor";
  if (cell.className !== className) cell.className = className;
}

function mountBlock(block) {
  if (block.firstChild || !rowsByBlock.has(block)) return;
  for (const { row, startsPage } of rowsByBlock.get(block)) {
    if (startsPage) block.append(createElement("p", { className: "page" }, `Page ${row.page}`));
    const element = createElement("div", { className: "row" }, listRowItems(row).map(createCell));
    element.dataset.line = row.line;
    block.append(element);
  }
  block.style.height = "";
}

/** Remove the cells of `block`. It keeps its height, so that the scroll position is stable. */
function unmountBlock(block) {
  if (!block.firstChild || !rowsByBlock.has(block)) return;
  block.style.height = `${block.offsetHeight}px`;
  for (const cell of block.querySelectorAll(CELL_SELECTOR)) cellByItem.delete(cell.item);
  block.replaceChildren();
}

function estimateCellCount(row) {
  return row.items.reduce(
    (sum, item) => sum + (Array.isArray(item) ? item[1] - item[0] : CELLS_PER_SPAN),
    0,
  );
}

/** Group `rows` into blocks of estimated height, and mount those that are visible. */
function createBlocks(rows) {
  const { scrollTop, clientWidth } = viewport;
  const viewportWidth = clientWidth || HIDDEN_VIEWPORT_WIDTH_PX;
  const rowWidth = Math.max(MIN_ROW_WIDTH_PX, viewportWidth - MARGINS_PX);
  blockObserver.disconnect();
  cellByItem.clear();
  rowsByBlock.clear();
  const visibleBlocks = new Set();
  let block = null;
  let blockCellCount = 0;
  let blockTop = 0;
  let rowTop = 0;
  for (const [index, row] of rows.entries()) {
    if (!block || blockCellCount >= MIN_CELLS_PER_BLOCK) {
      block = createElement("div");
      blockCellCount = 0;
      blockTop = rowTop;
      rowsByBlock.set(block, []);
    }
    const cellCount = estimateCellCount(row);
    const rowBottom = rowTop + ROW_HEIGHT_PX * Math.ceil((cellCount * CELL_WIDTH_PX) / rowWidth);
    const startsPage = index > 0 && rows[index - 1].page !== row.page;
    rowsByBlock.get(block).push({ row, startsPage });
    block.style.height = `${rowBottom - blockTop}px`;
    if (rowBottom > scrollTop && rowTop < scrollTop + innerHeight) visibleBlocks.add(block);
    blockCellCount += cellCount;
    rowTop = rowBottom;
  }
  viewport.replaceChildren(...rowsByBlock.keys());
  visibleBlocks.forEach(mountBlock);
  viewport.scrollTop = scrollTop;
  for (const element of rowsByBlock.keys()) blockObserver.observe(element);
}

/** Return the cell of `item`, mounting its block if necessary. */
function getCell(item) {
  const position = displayOrder?.indexOf(item) ?? item;
  const containsItem = (rowItem) =>
    rowItem === item || (rowItem[0] <= position && position < rowItem[1]);
  if (!cellByItem.has(item)) {
    for (const [block, rows] of rowsByBlock) {
      if (rows.some(({ row }) => row.items.some(containsItem))) mountBlock(block);
    }
  }
  return cellByItem.get(item);
}

/** Return the cells after `cell` (`step` 1) or before it (-1), nearest first, within a block. */
function listFollowingCells(cell, step) {
  const block = cell.parentNode.parentNode;
  const blocks = [block.previousSibling, block, block.nextSibling].filter(Boolean);
  blocks.forEach(mountBlock);
  const cells = blocks.flatMap((element) => [...element.querySelectorAll(CELL_SELECTOR)]);
  if (step < 0) cells.reverse();
  return cells.slice(cells.indexOf(cell) + 1);
}

/** Return the next item (`step` 1) or the previous one (-1), or `item` if there is none. */
export function findHorizontalNeighbour(item, step) {
  return listFollowingCells(getCell(item), step)[0]?.item ?? item;
}

/** Return the nearest item on the visual line below (`step` 1) or above (-1), or else `item`. */
export function findVerticalNeighbour(item, step) {
  const cell = getCell(item);
  const followingCells = listFollowingCells(cell, step);
  const origin = cell.getBoundingClientRect();
  const isOnSameLine = (a, b) => Math.abs(a.top - b.top) <= LINE_TOLERANCE_PX;
  const getDistance = ({ rectangle }) => Math.abs(rectangle.left - origin.left);
  const candidates = followingCells
    .map((element) => ({ item: element.item, rectangle: element.getBoundingClientRect() }))
    .filter(({ rectangle }) => !isOnSameLine(rectangle, origin));
  const [nearest] = candidates
    .filter(({ rectangle }) => isOnSameLine(rectangle, candidates[0].rectangle))
    .sort((a, b) => getDistance(a) - getDistance(b));
  return nearest?.item ?? item;
}

export const findRowStart = (item) => getCell(item).parentNode.firstChild.item;

export const findRowEnd = (item) => getCell(item).parentNode.lastChild.item;

/** Show each `[tokenIndex, value]` of a guess over its token. An empty list removes the preview. */
export function showPreview(guessedValues) {
  if (!guessedValues.length && !previewValueByIndex.size) return;
  previewValueByIndex = new Map(guessedValues);
  cellByItem.forEach(updateCell);
}

/** Move the cursor to `item`. With `extendsSelection`, the tokens on the way are selected. */
export function moveCursor(item, extendsSelection) {
  const anchor = project.anchor ?? project.cursor;
  const isRange = extendsSelection && isTokenIndex(item) && isTokenIndex(anchor) && anchor !== item;
  setSelection(item, isRange ? anchor : null);
}

$("#show-reading-order").onchange = renderPage;
viewport.onclick = (event) => {
  const cell = event.target.closest(CELL_SELECTOR);
  if (cell) moveCursor(cell.item, event.shiftKey);
};

// Paper has no viewport, so every row is drawn for printing.
window.addEventListener("beforeprint", () => {
  if (viewport.offsetParent) rowsByBlock.keys().forEach(mountBlock);
});
window.addEventListener("afterprint", () => {
  if (viewport.offsetParent) createBlocks(project.text.segmentedText.rows);
});

function createLegendEntry(cssClass, description) {
  const className = `token-cell ${cssClass}`;
  const sample = createElement("span", { className }, createElement("i", {}, "e"));
  return createElement("span", {}, sample, ` ${description}`);
}

function renderSourceLegend(text) {
  const entries = text.sourceTotals.map(([source, count]) => {
    const description = `${count.toLocaleString("en")} ${config.source_descriptions[source]}`;
    return createLegendEntry(text.getSourceClass(source), description);
  });
  if (text.reading?.misfit_ranges?.length) {
    entries.push(createLegendEntry("misfit", "not read by the project’s key"));
  }
  if (project.scribalErrors.size) {
    entries.push(createLegendEntry("suspect", "a likely error of the scribe"));
  }
  $("#source-legend").replaceChildren(createElement("span", {}, "Tokens:"), ...entries);
}

// This is a constant of the server, with no user input.
$("#legend").insertAdjacentHTML("afterbegin", config.legend_html);

onRender(() => {
  const { view, text, storedText, cursor, anchor } = project;
  if (hasTextChanged(view.name, storedText.id)) viewport.scrollTop = 0;
  $("#reading-order-option").hidden = !text.readingOrder;
  displayOrder = $("#show-reading-order").checked ? text.readingOrder : null;
  if (hasLayoutChanged(text.segmentedText, displayOrder)) createBlocks(text.segmentedText.rows);
  if (hasAppearanceChanged(text.renderKey, cursor, anchor, project.scribalErrors)) {
    cellByItem.forEach(updateCell);
  }
  if (haveTotalsChanged(text.renderKey, project.scribalErrors)) renderSourceLegend(text);
  $("#legend").hidden = !text.isReadable;
  if (hasCursorMoved(cursor, $("#interlinear").hidden) && cursor !== null) {
    getCell(cursor)?.scrollIntoView({ block: "nearest" });
  }
});
