// The project's header, the solver's controls and the status line.

import { config } from "./api-client.js";
import { $, createChangeDetector, createListItem, setOptions, setText } from "./dom.js";
import { formatCount, getLanguageName, LANGUAGE_OPTIONS } from "./formatting.js";
import {
  applyEdit,
  navigateHistory,
  onRender,
  project,
  setDisplayOptions,
  startJob,
  stopJob,
} from "./project.js";

const MAX_PREVIEW_TOKENS = 250;
const MIN_DISPLAYED_SECONDS = 2;
// A search with no progress after this long is compiling kernels or building tables.
const SLOW_START_SECONDS = 4;
const SEPARATORS = ["space", "dot", "comma", "semicolon", "colon", "dash", "bar", "slash"];
const BOUNDARY_OPTIONS = [
  ...SEPARATORS.map((separator) => [separator, `Each ends at a ${separator}`]),
  ["gap", "Each ends at a wide gap"],
  ["char", "One symbol each"],
  ...[2, 3, 4, 5, 6, 7, 8, 9].map((width) => [`width:${width}`, `${width} symbols each`]),
];
const MESSAGE_BY_ACTION = {
  decode: "Decoding…",
  align: "Aligning…",
  match: "Trying the keys…",
  group: "Comparing the letters…",
  validate: "Running the held-out check…",
};

const hasRerunSettingChanged = createChangeDetector();
const haveNotesChanged = createChangeDetector();

function describeJob(job) {
  if (job.is_stopping) return "Stopping…";
  if (job.action !== "solve") return MESSAGE_BY_ACTION[job.action];
  const seconds = job.elapsed_seconds;
  const elapsed = seconds >= MIN_DISPLAYED_SECONDS ? ` ${Math.round(seconds)} s.` : "";
  if (!job.progress && seconds > SLOW_START_SECONDS) {
    return `Preparing the language models, which is slow only the first time…${elapsed}`;
  }
  if (job.is_rerun && project.text.isReadable) return `Solving the rest again…${elapsed}`;
  if (!job.progress) return `Searching…${elapsed}`;
  const language = getLanguageName(job.progress.language);
  return `Searching…${elapsed} The best guess so far, in ${language}, is not yet a reading.`;
}

/** Return the CSS class and the message of the status line. */
function getStatus() {
  const { view, text, methodResult } = project;
  if (view.job) return ["busy", describeJob(view.job)];
  if (!text.reading) {
    const tokens = formatCount(text.tokenCount, "token");
    const symbols = formatCount(text.listCodes().length, "symbol");
    const advice = "Check the cleartext and the segmentation, then press Solve.";
    return ["new", `${tokens} of ${symbols}. ${advice}`];
  }
  if (!text.isReadable) {
    const advice = view.state.stale ? " Press Solve to search again with your edits." : "";
    return ["unsolved", text.reading.summary + advice];
  }
  if (view.state.stale)
    return ["partial", "The rest of the reading is from before your last edit."];
  return [text.reading.verdict ?? methodResult.verdict, text.reading.summary];
}

/** Return the search's best plaintext if its segmentation differs, so that no cells show it. */
function formatProgressPreview() {
  const { view, text } = project;
  const progress = view.job?.progress;
  if (!progress || text.showsProgress || (view.job.is_rerun && text.isReadable)) return "";
  return progress.values
    .slice(0, MAX_PREVIEW_TOKENS)
    .map((value) => value ?? "?")
    .join("");
}

function renderStatus() {
  const { view, text, methodResult } = project;
  const [className, message] = getStatus();
  $("#status").className = className;
  setText($("#status p"), message);
  setText($("#progress-preview"), formatProgressPreview());
  $("#rerun").hidden = !view.state.stale || Boolean(view.job) || !text.isReadable;
  $("#best-guess-option").hidden =
    !text.reading || text.isReadable || view.state.method === "align";
  $("#show-best-guess").checked = project.showBestGuess;
  if (haveNotesChanged(methodResult, text.segmentedText, text.reading)) {
    const notes = [
      ...(methodResult?.notes ?? []),
      ...(text.reading?.notes ?? []),
      ...project.storedText.import_warnings,
      ...text.segmentedText.warnings,
    ];
    Object.assign($("#status details"), {
      hidden: !notes.length,
      open: Boolean(text.reading) && (!text.isReadable || text.reading.misfit_ranges?.length > 0),
    });
    setText($("#status summary"), formatCount(notes.length, "note"));
    $("#status ul").replaceChildren(...notes.map(createListItem));
  }
}

function setValueUnlessFocused(input, value) {
  if (document.activeElement !== input) input.value = value ?? "";
}

onRender((state) => {
  const { view, text, methodResult } = project;
  document.title = `${state.title} · decifra`;
  setValueUnlessFocused($("#title"), state.title);
  setValueUnlessFocused($("#year"), state.year);
  for (const direction of ["undo", "redo"]) {
    const label = view[direction];
    Object.assign($(`#${direction}`), {
      disabled: !label,
      title: label ? `${direction}: ${label}` : "",
    });
  }
  const automaticLanguage =
    text.isReadable && !state.language
      ? `Found: ${getLanguageName(methodResult.language)}`
      : "Find it for me";
  setOptions($("#language"), [["", automaticLanguage], ...LANGUAGE_OPTIONS], state.language);
  const automaticBoundary = state.boundary
    ? "Find the segmentation for me"
    : `Found: ${text.segmentedText.described}`;
  setOptions($("#boundary"), [["", automaticBoundary], ...BOUNDARY_OPTIONS], state.boundary);
  $("#boundary").title = text.segmentedText.described;
  const automaticFamily =
    text.isReadable && !state.family && methodResult.family
      ? `Found: ${methodResult.family}`
      : "Find it for me";
  const familyOptions = config.families.map((family) => [family, family]);
  setOptions($("#family"), [["", automaticFamily], ...familyOptions], state.family);
  const textOptions = state.texts.map(({ id, name }) => [id, name]);
  setOptions($("#text"), textOptions, project.storedText.id);
  $("#text-selector").hidden = state.texts.length < 2;
  if (hasRerunSettingChanged(view.name, state.reruns_after_edit, view.revision)) {
    $("#reruns-after-edit").checked = state.reruns_after_edit;
  }
  $("#stop").disabled = !view.job;
  renderStatus();
});

$("#solve").onclick = () => startJob("solve");
$("#stop").onclick = stopJob;
$("#undo").onclick = () => navigateHistory("undo");
$("#redo").onclick = () => navigateHistory("redo");
$("#title").onchange = ({ target }) => applyEdit("settings", { title: target.value });
$("#language").onchange = ({ target }) => applyEdit("settings", { language: target.value || null });
$("#family").onchange = ({ target }) => applyEdit("settings", { family: target.value || null });
$("#boundary").onchange = ({ target }) => applyEdit("settings", { boundary: target.value || null });
$("#year").onchange = ({ target }) =>
  applyEdit("settings", { year: target.value ? Number(target.value) : null });
$("#text").onchange = ({ target }) => setDisplayOptions({ textId: target.value });
$("#rerun").onclick = () => startJob("rerun");
$("#reruns-after-edit").onchange = ({ target }) =>
  applyEdit("settings", { reruns_after_edit: target.checked });
$("#show-best-guess").onchange = ({ target }) =>
  setDisplayOptions({ showBestGuess: target.checked });

// On paper the notes cannot be opened.
window.addEventListener("beforeprint", () => {
  const notes = $("#status details");
  const wasOpen = notes.open;
  notes.open = true;
  window.addEventListener("afterprint", () => (notes.open = wasOpen), { once: true });
});
