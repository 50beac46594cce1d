// The store of the open project: the server's latest view, the selection, and the write queue.

import { requestJson, sendRequest, SERVER_UNAVAILABLE_MESSAGE, uploadFile } from "./api-client.js";
import { $, clearMessage, showError, showMessage } from "./dom.js";
import { TextModel } from "./text-model.js";

const IDLE_POLL_INTERVAL_MS = 2000;
const MAX_CACHED_BLOBS = 24;
const HTTP_CONFLICT = 409;
const MAX_LISTED_MESSAGES = 5;

export const project = {
  view: null, // the displayed view, which during an undo or a redo is ahead of the server's
  methodResult: null,
  text: null, // the TextModel of the displayed text
  textId: null,
  storedText: null, // the entry of `view.state.texts` for the displayed text
  cursor: null, // the selected item: a token's index, or a span
  anchor: null, // the token index at the other end of a selected range
  showBestGuess: false,
  scribalErrors: new Map(), // of the displayed text, by token index
  pendingWriteCount: 0,
};

const renderListeners = [];
const blobCache = new Map(); // promises by hash, least recently used first
const stateByStep = new Map(); // lets an undo be displayed before it is saved
const unsavedEdits = new Set(); // in order; each is displayed until the server has answered it
let projectName = null;
let pollingId = 0; // incremented for each opened project, which ends the previous polling loop
let latestView = null;
let writeQueue = Promise.resolve();
let wakePolling = () => {};

export const getProjectPath = (suffix = "") =>
  `projects/${encodeURIComponent(projectName)}${suffix}`;

/** Call `listener` with the project's state whenever the page is rendered. */
export const onRender = (listener) => renderListeners.push(listener);

export function renderPage() {
  if (!project.view) return;
  for (const listener of renderListeners) listener(project.view.state);
}

export function setSelection(cursor, anchor = null) {
  Object.assign(project, { cursor, anchor });
  renderPage();
}

/** Return a promise of the parsed blob `hash`, or null if there is no `hash`. */
export function loadJsonBlob(hash) {
  if (!hash) return null;
  const promise = blobCache.get(hash) ?? requestJson(getProjectPath(`/blobs/${hash}`));
  promise.catch(() => blobCache.delete(hash));
  blobCache.delete(hash);
  blobCache.set(hash, promise);
  if (blobCache.size > MAX_CACHED_BLOBS) blobCache.delete(blobCache.keys().next().value);
  return promise;
}

export async function loadTextBlob(hash) {
  const response = await sendRequest(getProjectPath(`/blobs/${hash}`));
  return new TextDecoder().decode(await response.arrayBuffer());
}

/** Record and display a view from the server, unless a newer one has arrived already. */
async function receiveView(view) {
  if (view.name !== projectName || view.timestamp < latestView?.timestamp) return;
  if (view.error && view.error !== latestView?.error) showMessage(view.error);
  latestView = view;
  stateByStep.set(view.step, view.state);
  await displayView(view);
}

/** Load the blobs of `view` and render it, unless another view arrives in the meantime. */
async function displayView(view) {
  const latestViewAtStart = latestView;
  const { state } = view;
  const textIdAtStart = project.textId;
  const storedText = state.texts.find(({ id }) => id === project.textId) ?? state.texts[0];
  const [segmentedText, reading, methodResult] = await Promise.all(
    [storedText.sheet, storedText.reading, state.finding].map(loadJsonBlob),
  );
  if (latestView !== latestViewAtStart || project.textId !== textIdAtStart) return;
  const text = new TextModel(
    { segmentedText, reading, methodResult },
    view,
    storedText,
    project.showBestGuess,
  );
  for (const { textId, kind, fields, predictedPins } of unsavedEdits) {
    if (kind !== "emend" || textId === storedText.id) {
      text.applyOptimisticEdit(kind, fields, predictedPins);
    }
  }
  if (project.storedText?.id !== storedText.id) {
    Object.assign(project, { cursor: null, anchor: null });
  } else if (project.text.segmentedText !== segmentedText) {
    const { cursor, anchor } = project;
    const selectionStart = anchor === null ? cursor : Math.min(anchor, cursor);
    project.cursor = text.findCorrespondingItem(project.text, selectionStart);
    project.anchor = null;
  }
  Object.assign(project, { view, methodResult, text, storedText, textId: storedText.id });
  renderPage();
  if (view.job) wakePolling();
}

/** Assign `options` to `project`, and display the latest view with them. */
export function setDisplayOptions(options) {
  Object.assign(project, options);
  return receiveView(latestView).catch(showError);
}

const serializeView = (view) => JSON.stringify({ ...view, timestamp: 0 });

/** Long-poll a running job, and otherwise poll periodically for edits from other tabs. */
async function pollProject(id) {
  while (pollingId === id) {
    if (!latestView.job) {
      await new Promise((resolve) => {
        wakePolling = resolve;
        setTimeout(resolve, IDLE_POLL_INTERVAL_MS);
      });
    }
    if (pollingId !== id) return;
    try {
      const query = latestView.job ? { progress_count: latestView.job.progress_count } : {};
      const view = await requestJson(getProjectPath(), { query });
      await writeQueue;
      if (pollingId !== id) return;
      if ($("#message span").textContent === SERVER_UNAVAILABLE_MESSAGE) clearMessage();
      if (view.revision > latestView.revision) {
        showMessage("This project was changed in another tab. This page now shows that change.");
      }
      if (serializeView(view) !== serializeView(latestView)) await receiveView(view);
    } catch (error) {
      if (pollingId !== id) return;
      showError(error);
      await new Promise((resolve) => setTimeout(resolve, IDLE_POLL_INTERVAL_MS));
    }
  }
}

/** Close the current project, and open the project `name` unless it is empty. */
export async function openProject(name) {
  await writeQueue;
  const id = ++pollingId;
  projectName = name;
  latestView = null;
  Object.assign(project, {
    view: null,
    text: null,
    textId: null,
    storedText: null,
    cursor: null,
    anchor: null,
    showBestGuess: false,
  });
  stateByStep.clear();
  if (!name) return;
  await receiveView(await requestJson(getProjectPath()));
  pollProject(id);
}

/**
 * Call `sendWrite` after all earlier writes, with a query that has the revision they produced.
 * The promise resolves to the error, or to null on success.
 */
function enqueueWrite(sendWrite) {
  project.pendingWriteCount += 1;
  document.body.classList.add("saving");
  writeQueue = writeQueue.then(async () => {
    try {
      const view = await sendWrite({ revision: latestView.revision });
      clearMessage();
      await receiveView(view);
      return null;
    } catch (error) {
      await revertOptimisticChanges(error).catch(() => {});
      showError(error);
      return error;
    } finally {
      project.pendingWriteCount -= 1;
      document.body.classList.toggle("saving", project.pendingWriteCount > 0);
    }
  });
  return writeQueue;
}

async function revertOptimisticChanges(error) {
  const isOutdated = error.status === HTTP_CONFLICT;
  await receiveView(isOutdated ? await requestJson(getProjectPath()) : latestView);
}

const sendPost = (suffix, query, body) =>
  requestJson(getProjectPath(suffix), { method: "POST", query, body });

const enqueuePost = (suffix, body) => enqueueWrite((query) => sendPost(suffix, query, body));

/** Return the JSON of the read-only route `suffix` for the displayed text. */
export const requestForText = (suffix, query = {}) =>
  requestJson(getProjectPath(suffix), { query: { text: project.storedText.id, ...query } });

/**
 * Request the read-only route `suffix` for a panel. The promise resolves to the JSON, or to null if
 * the request has failed or the project has changed in the meantime.
 */
export async function loadPanelData(suffix) {
  await writeQueue;
  if (!project.view) return null;
  const { renderKey } = project.text;
  const data = await requestForText(suffix).catch(showError);
  return project.text?.renderKey === renderKey ? (data ?? null) : null;
}

/**
 * Save one of the edits of web/edits/. The promise resolves to the error, or to null.
 * `predictedPins` are the `[code, value]` pairs to display in the meantime.
 */
export function applyEdit(kind, fields, predictedPins = []) {
  const edit = { textId: project.storedText.id, kind, fields, predictedPins };
  const body = { kind, text_id: edit.textId, ...fields };
  unsavedEdits.add(edit);
  const result = enqueueWrite((query) =>
    sendPost("/edits", query, body).finally(() => unsavedEdits.delete(edit)),
  );
  if (project.text.applyOptimisticEdit(kind, fields, predictedPins)) renderPage();
  return result;
}

export const startJob = (action, fields) => enqueuePost("/run", { action, ...fields });

export const stopJob = () => enqueuePost("/stop");

/** Undo or redo one step, as `direction` says. A cached state is displayed at once. */
export function navigateHistory(direction) {
  if (!project.pendingWriteCount && latestView[direction]) {
    const state = stateByStep.get(latestView.step + (direction === "undo" ? -1 : 1));
    if (state) displayView({ ...latestView, state, job: null }).catch(() => {});
  }
  return enqueuePost(`/history/${direction}`);
}

/** Return `messages` as lines. If there are many, the last line counts the rest. */
export function formatMessageList(messages) {
  const lines = messages.slice(0, MAX_LISTED_MESSAGES);
  if (messages.length > lines.length) lines.push(`and ${messages.length - lines.length} more`);
  return lines.join("\n");
}

export const isImageFile = (file) => file.type.startsWith("image/");

/** Upload `file`, which the server classifies. The promise resolves to the error, or to null. */
export function addFile(file, role = "text") {
  const text = project.storedText.id;
  return enqueueWrite((query) =>
    uploadFile(getProjectPath("/files"), file, isImageFile(file) ? "image" : role, {
      ...query,
      text,
    }),
  );
}

/** Upload `files`, and report what each was taken for. A rejected file stops no other. */
export async function addFiles(files, role) {
  const errors = [];
  const labels = [];
  for (const file of files) {
    const { revision } = latestView;
    const error = await addFile(file, role);
    if (error) errors.push(error.message);
    else if (latestView.revision > revision) labels.push(latestView.undo.replace(/^add/, "Added"));
  }
  const summary = labels.length > MAX_LISTED_MESSAGES ? [`Added ${labels.length} files.`] : labels;
  showMessage([formatMessageList(errors), ...summary].filter(Boolean).join("\n"));
}
