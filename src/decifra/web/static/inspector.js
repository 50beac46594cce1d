// The side panel for the selection: a code's value, alternatives and occurrences, or a tag.

import { config } from "./api-client.js";
import {
  $,
  createBar,
  createButton,
  createChangeDetector,
  createElement,
  createHint,
  replaceContent,
  setOptions,
  setText,
} from "./dom.js";
import {
  describeValue,
  formatCount,
  formatPercent,
  formatValue,
  getLanguageName,
  LANGUAGE_OPTIONS,
} from "./formatting.js";
import { submitGuess } from "./guess.js";
import { applyEdit, onRender, project, setSelection } from "./project.js";
import { showTab } from "./tabs.js";
import { isTokenIndex } from "./text-model.js";

const CONTEXT_TOKEN_COUNT = 20; // on each side of an occurrence
const INITIAL_OCCURRENCE_LIMIT = 16;
const OCCURRENCE_PAGE_SIZE = 500;
const MAX_ALTERNATIVES = 9; // one for each of the keys 1 to 9
const TITLE_BY_SPAN_KIND = {
  plaintext: "A decipherment on the page",
  lost: "Lost text",
  note: "A note",
  verbatim: "Punctuation or a numeral that was not enciphered",
};
const LABEL_BY_STATUS = {
  pinned: "pinned",
  emended: "emended here",
  provisional: "a guess",
  blank: "no value yet",
};

const hasSelectionChanged = createChangeDetector();
const hasTargetChanged = createChangeDetector();
const hasCodeChanged = createChangeDetector();
let occurrenceLimit = INITIAL_OCCURRENCE_LIMIT;

const getSelectedCode = () => project.text.getCode(project.cursor);
const getSelectedOffset = () => project.text.getOffset(project.cursor);
const getTagLanguage = () => $("#tag-language").value || null;

/** Pin the selected code to `value`, unless a pin does not apply there. Null is a code word. */
export function pinSelectedCode(value) {
  if (!project.text.canPin(project.cursor)) return null;
  return applyEdit("pin", { code: getSelectedCode(), value });
}

export function unpinSelectedCode() {
  const code = getSelectedCode();
  if (project.text.pins.has(code)) applyEdit("unpin", { codes: [code] });
}

/** Emend the selected token to `value`. Null removes the emendation. */
export const emendSelectedToken = (value) =>
  applyEdit("emend", { offset: getSelectedOffset(), value });

function tagSelectedRange() {
  const { text, cursor, anchor } = project;
  applyEdit("tag", {
    first_offset: text.getOffset(Math.min(cursor, anchor)),
    last_offset: text.getOffset(Math.max(cursor, anchor)),
    language: getTagLanguage(),
  });
}

/** Return the `[value, probability]` pairs of the selected code, most probable first. */
export function listAlternatives() {
  const { text, methodResult } = project;
  const code = getSelectedCode();
  const showsValues = methodResult && (text.isReadable || text.showsBestGuess);
  if (!showsValues || text.pins.has(code) || text.isMisfit(project.cursor)) return [];
  if (!Object.hasOwn(methodResult.alternatives, code)) return [];
  return methodResult.alternatives[code].slice(0, MAX_ALTERNATIVES);
}

export function focusTokenGrid() {
  showTab("interlinear");
  $("#token-grid").focus();
}

/** Discard what was typed in the panel's forms. */
export function clearForms() {
  for (const form of document.querySelectorAll("#symbol-panel form")) form.reset();
}

function createSymbolHeader({ symbol, code, value, status, confidence }) {
  const { text, cursor } = project;
  const hasConfidence = confidence !== undefined && value !== null;
  const details = [
    LABEL_BY_STATUS[status] ?? (hasConfidence && `${formatPercent(confidence)} confidence`),
    hasConfidence && text.isReadable && config.source_descriptions[text.getMethodSource(cursor)],
    code !== null && code !== symbol && `read as ${code}`,
    formatCount(text.countOccurrences(code), "occurrence"),
    `line ${text.lineNumbers[cursor]}`,
    text.readingOrder &&
      `token ${cursor + 1} of the cipher, ${text.getPosition(cursor) + 1} of the plaintext`,
  ];
  const valueText = status === "pinned" && value === null ? "code word" : describeValue(value);
  return [
    createElement(
      "h2",
      {},
      createElement("span", { className: "symbol-badge" }, symbol),
      value !== undefined && ` = ${valueText}`,
    ),
    createHint(details.filter(Boolean).join(" · ")),
  ];
}

/** Return the running text from the position `start` up to `end`, clamped to the text. */
function formatContext(start, end) {
  const { text } = project;
  let context = "";
  for (let index = Math.max(start, 0); index < Math.min(end, text.tokenCount); index++) {
    const { value, symbol, startsWord } = text.getToken(text.getTokenAt(index));
    if (value === undefined) {
      context += ` ${symbol} `;
    } else {
      if (startsWord) context += " ";
      context += value === "" || value === " " ? value : formatValue(value);
    }
  }
  return context.replace(/ +/g, " ");
}

/** Create the concordance line of a token. */
function createOccurrenceButton(tokenIndex) {
  const { value, symbol, startsWord } = project.text.getToken(tokenIndex);
  const position = project.text.getPosition(tokenIndex);
  const leftContext = formatContext(position - CONTEXT_TOKEN_COUNT, position);
  const rightContext = formatContext(position + 1, position + 1 + CONTEXT_TOKEN_COUNT);
  const content = [
    createElement("small", {}, project.text.lineNumbers[tokenIndex]),
    createElement(
      "span",
      { className: "left-context" },
      createElement("span", {}, leftContext + (startsWord ? " " : "")),
    ),
    createElement("mark", {}, value === undefined ? symbol : formatValue(value)),
    createElement("span", { className: "right-context" }, rightContext),
  ];
  const selectToken = () => {
    showTab("interlinear");
    setSelection(tokenIndex);
  };
  return createButton(content, selectToken, {
    className: "occurrence",
    name: `occurrence ${tokenIndex}`,
    ariaCurrent: tokenIndex === project.cursor,
  });
}

function renderOccurrences() {
  const tokenIndices = project.text.occurrences.get(getSelectedCode());
  const nextPageSize = Math.min(OCCURRENCE_PAGE_SIZE, tokenIndices.length - occurrenceLimit);
  const showNextPage = () => {
    occurrenceLimit += OCCURRENCE_PAGE_SIZE;
    renderOccurrences();
  };
  replaceContent(
    $("#occurrences"),
    createElement("h3", {}, "In context"),
    tokenIndices.slice(0, occurrenceLimit).map(createOccurrenceButton),
    nextPageSize > 0 && createButton(`Show ${nextPageSize} more`, showNextPage, { name: "more" }),
  );
}

function createAlternativeButton([value, probability], rank) {
  const content = [
    createElement("kbd", {}, rank + 1),
    createElement("span", {}, describeValue(value)),
    createBar(probability),
    formatPercent(probability),
  ];
  const pinAlternative = () => {
    pinSelectedCode(value);
    focusTokenGrid();
  };
  return createButton(content, pinAlternative, {
    className: "alternative",
    title: `Pin as ${describeValue(value)}`,
  });
}

function renderSymbolPanel() {
  const token = project.text.getToken(project.cursor);
  if (hasCodeChanged(token.code)) occurrenceLimit = INITIAL_OCCURRENCE_LIMIT;
  replaceContent($("#symbol-header"), createSymbolHeader(token));
  const buttons = listAlternatives().map(createAlternativeButton);
  replaceContent(
    $("#alternatives"),
    buttons.length > 0 && createElement("h3", {}, "Likeliest values; click one to pin it"),
    buttons,
  );
  for (const control of document.querySelectorAll("#pin *, #symbol-panel .buttons *")) {
    control.disabled = !project.text.canPin(project.cursor);
  }
  $("#guess").hidden = token.code !== null && !project.text.canPin(project.cursor);
  $("#unpin").disabled = !project.text.pins.has(token.code);
  $("#restore").hidden = token.status !== "emended";
  renderOccurrences();
}

/** Render the panel for a range of tokens, or for the span `cursor` if `anchor` is null. */
function renderSpanPanel(cursor, anchor) {
  const isRange = anchor !== null;
  const title = isRange
    ? formatCount(Math.abs(cursor - anchor) + 1, "token")
    : (TITLE_BY_SPAN_KIND[cursor.kind] ?? `Cleartext in ${getLanguageName(cursor.language)}`);
  setText($("#span-panel h2"), title);
  setText(
    $("#span-panel p"),
    isRange ? "If these are ordinary words, mark them as cleartext." : cursor.text,
  );
  setOptions($("#tag-language"), [["", "Unknown"], ...LANGUAGE_OPTIONS], cursor.language);
  $("#tag-controls").hidden = !isRange && cursor.kind !== "cleartext";
  $("#tag").hidden = !isRange;
  $("#untag").hidden = isRange;
}

onRender(() => {
  const { cursor, anchor, text, storedText } = project;
  // Text that was typed for one token must never be applied to another.
  if (hasTargetChanged(storedText.id, isTokenIndex(cursor) && getSelectedOffset())) clearForms();
  if (!hasSelectionChanged(cursor, anchor, text.renderKey, text.segmentedText)) return;
  const isSingleToken = isTokenIndex(cursor) && anchor === null;
  $("#no-selection").hidden = cursor !== null;
  $("#symbol-panel").hidden = $("#occurrences").hidden = !isSingleToken;
  $("#span-panel").hidden = isSingleToken || cursor === null;
  if (isSingleToken) renderSymbolPanel();
  else if (cursor !== null) renderSpanPanel(cursor, anchor);
});

/** Submit the input of `form` to `submitValue`. If that resolves to an error, restore the input. */
function bindEditForm(form, submitValue) {
  const input = form.querySelector("input");
  Object.assign(input, { autocomplete: "off", spellcheck: false });
  form.onsubmit = async (event) => {
    event.preventDefault();
    const { value } = input;
    const { cursor } = project;
    const result = submitValue(value);
    form.reset();
    focusTokenGrid();
    if ((await result) && project.cursor === cursor) {
      input.value = value;
      input.focus();
    }
  };
}

bindEditForm($("#pin"), pinSelectedCode);
bindEditForm($("#guess"), submitGuess);
bindEditForm($("#emend"), emendSelectedToken);

const CLICK_HANDLERS = {
  "#pin-null": () => pinSelectedCode(""),
  "#pin-code-word": () => pinSelectedCode(null),
  "#pin-space": () => pinSelectedCode(" "),
  "#unpin": unpinSelectedCode,
  "#restore": () => emendSelectedToken(null),
  "#tag": tagSelectedRange,
  "#untag": () => applyEdit("untag", { offset: project.cursor.offset }),
};
for (const [selector, handleClick] of Object.entries(CLICK_HANDLERS)) {
  $(selector).onclick = () => {
    handleClick();
    focusTokenGrid();
  };
}
$("#tag-language").onchange = () => {
  if (isTokenIndex(project.cursor)) return;
  applyEdit("retag", { offset: project.cursor.offset, language: getTagLanguage() });
};
