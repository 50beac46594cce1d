// The keyboard shortcuts that the Help dialog lists.

import { $, clearMessage } from "./dom.js";
import {
  clearForms,
  emendSelectedToken,
  focusTokenGrid,
  listAlternatives,
  pinSelectedCode,
  unpinSelectedCode,
} from "./inspector.js";
import {
  findHorizontalNeighbour,
  findRowEnd,
  findRowStart,
  findVerticalNeighbour,
  moveCursor,
} from "./interlinear.js";
import { navigateHistory, project, setSelection, startJob, stopJob } from "./project.js";
import { isTokenIndex } from "./text-model.js";

const LINES_PER_PAGE = 8;
const UNCERTAIN_STATUSES = [
  "medium-confidence",
  "low-confidence",
  "very-low-confidence",
  "unknown",
];
// A letter, a dead key, or a key that an input method is processing.
const LETTER_KEY = /^(\p{L}|Dead|Process)$/u;

function findItemOnePageAway(item, step) {
  for (let line = 0; line < LINES_PER_PAGE; line++) item = findVerticalNeighbour(item, step);
  return item;
}

// Each function returns the cursor's new item.
const CURSOR_MOVES = {
  ArrowLeft: (item) => findHorizontalNeighbour(item, -1),
  ArrowRight: (item) => findHorizontalNeighbour(item, 1),
  ArrowUp: (item) => findVerticalNeighbour(item, -1),
  ArrowDown: (item) => findVerticalNeighbour(item, 1),
  PageUp: (item) => findItemOnePageAway(item, -1),
  PageDown: (item) => findItemOnePageAway(item, 1),
  Home: (item, hasCommandKey) => (hasCommandKey ? 0 : findRowStart(item)),
  End: (item, hasCommandKey) => (hasCommandKey ? project.text.tokenCount - 1 : findRowEnd(item)),
};

/** Select the next token (`step` 1) or the previous one (-1) that matches, wrapping around. */
function selectMatchingToken(step, predicate) {
  const { tokenCount } = project.text;
  for (let distance = 1; distance <= tokenCount; distance++) {
    const tokenIndex = (project.cursor + step * distance + tokenCount) % tokenCount;
    if (predicate(tokenIndex)) return setSelection(tokenIndex);
  }
}

const hasSelectedCode = (tokenIndex) =>
  project.text.getCode(tokenIndex) === project.text.getCode(project.cursor);

const isUncertain = (tokenIndex) =>
  UNCERTAIN_STATUSES.includes(project.text.getToken(tokenIndex).status);

function removeEmendationOrPin() {
  if (project.text.getToken(project.cursor).status === "emended") emendSelectedToken(null);
  else unpinSelectedCode();
}

// These apply while a single token is selected.
const TOKEN_SHORTCUTS = {
  Enter: () => $("#pin-value").focus(),
  "!": () => $("#emend-value").focus(),
  0: () => pinSelectedCode(""),
  "*": () => pinSelectedCode(null),
  Delete: removeEmendationOrPin,
  Backspace: removeEmendationOrPin,
  ".": () => selectMatchingToken(1, hasSelectedCode),
  ",": () => selectMatchingToken(-1, hasSelectedCode),
  " ": () => selectMatchingToken(1, isUncertain),
};

/** Return the function that handles a key press in the token grid, if there is one. */
function findKeyHandler({ key, shiftKey }, hasCommandKey) {
  const { cursor, anchor } = project;
  const findTarget = CURSOR_MOVES[key];
  if (findTarget) {
    return () => moveCursor(cursor === null ? 0 : findTarget(cursor, hasCommandKey), shiftKey);
  }
  if (hasCommandKey) return null;
  if (key === "?") return () => $("#help").showModal();
  if (cursor === null) return null;
  if (!isTokenIndex(cursor) || anchor !== null) {
    return key === "Enter" ? () => $("#tag-language").focus() : null;
  }
  const alternative = /^[1-9]$/.test(key) && listAlternatives()[key - 1];
  return alternative ? () => pinSelectedCode(alternative[0]) : TOKEN_SHORTCUTS[key];
}

$("#token-grid").onkeydown = (event) => {
  const hasCommandKey = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr is Ctrl+Alt
  const handleKey = findKeyHandler(event, hasCommandKey);
  if (handleKey) {
    event.preventDefault();
    handleKey();
  } else if (!hasCommandKey && LETTER_KEY.test(event.key) && !$("#symbol-panel").hidden) {
    $("#guess-words").value = "";
    $("#guess-words").focus(); // the event's default action types the letter there
  }
};

document.onkeydown = (event) => {
  if (!project.view || $("dialog[open]")) return;
  const key = event.key?.toLowerCase();
  if (key === "escape") {
    clearMessage();
    clearForms();
    focusTokenGrid();
    return;
  }
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  const isInTextField = event.target.matches("textarea, input:not([type=checkbox], [type=range])");
  if (key === "enter") {
    event.preventDefault();
    if (project.view.job) stopJob();
    else startJob("solve");
  } else if (!isInTextField && (key === "z" || key === "y")) {
    event.preventDefault();
    navigateHistory(key === "y" || event.shiftKey ? "redo" : "undo");
  }
};
