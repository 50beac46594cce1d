// The tokens that look like the scribe's errors, each with its likely correction.

import { $, createButton, createChangeDetector, createElement, replaceContent } from "./dom.js";
import {
  applyEdit,
  onRender,
  project,
  renderPage,
  requestForText,
  setSelection,
} from "./project.js";
import { showTab } from "./tabs.js";

// The search waits for a pause, so that it never competes with a series of edits.
const SEARCH_DELAY_MS = 400;

const haveInputsChanged = createChangeDetector();
const hasSegmentationChanged = createChangeDetector();
const hasListChanged = createChangeDetector();
const hasSelectionChanged = createChangeDetector();
let searchTimer = null;
let pendingRequest = null;
let searchId = 0;

function createEmendButton({ token, correction }) {
  const fields = { offset: project.text.getOffset(token), value: correction || "<NULL>" };
  return createButton("Emend", () => applyEdit("emend", fields), { name: `emend ${token}` });
}

function createErrorItem(error) {
  const showToken = () => {
    showTab("interlinear");
    setSelection(error.token);
  };
  const link = createButton(error.description, showToken, { className: "link" });
  return createElement("li", {}, link, " ", createEmendButton(error));
}

function scheduleSearch(isSearchable) {
  const id = ++searchId;
  clearTimeout(searchTimer);
  if (!isSearchable) return;
  searchTimer = setTimeout(async () => {
    await pendingRequest; // the server runs one search at a time
    if (id !== searchId || !project.view) return;
    // The flags are only advice, so a failure leaves the text without them.
    pendingRequest = requestForText("/queries/scribal_errors").catch(() => []);
    const errors = await pendingRequest;
    if (id !== searchId) return;
    project.scribalErrors = new Map(errors.map((error) => [error.token, error]));
    renderPage();
  }, SEARCH_DELAY_MS);
}

onRender(() => {
  const { view, text, storedText, cursor } = project;
  if (hasSegmentationChanged(text.segmentedText, text.isReadable) && project.scribalErrors.size) {
    project.scribalErrors = new Map();
  }
  const isSearchable = text.isReadable && !view.job;
  if (haveInputsChanged(JSON.stringify([storedText, view.state.pins]), isSearchable)) {
    scheduleSearch(isSearchable);
  }
  const errors = project.scribalErrors;
  if (hasListChanged(errors)) {
    const items = [...errors.values()].map(createErrorItem);
    const title = createElement("h2", {}, "Likely errors of the scribe");
    replaceContent(
      $("#scribal-errors"),
      errors.size > 0 && [title, createElement("ul", {}, items)],
    );
  }
  if (hasSelectionChanged(errors, cursor)) {
    const error = errors.get(cursor);
    replaceContent(
      $("#scribal-error"),
      error && [error.description, " ", createEmendButton(error)],
    );
  }
});
