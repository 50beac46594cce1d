// The entry point: routing between the home page and a project, and importing files.

import { readSignature, uploadFile } from "./api-client.js";
import {
  $,
  clearMessage,
  ignoreDoubleClicks,
  onFilesSelected,
  showError,
  showMessage,
} from "./dom.js";
import { findUnsavedEditor, saveEditors } from "./editor.js";
import { initializeHomePage, renderProjectList } from "./home.js";
import { addFiles, formatMessageList, isImageFile, openProject, project } from "./project.js";
import { showTab } from "./tabs.js";
// These modules register their own listeners.
import "./scribal-errors.js"; // before the interlinear view, which shows its flags
import "./images.js";
import "./toolbar.js";
import "./keyboard.js";
import "./reading.js";
import "./transcription.js";
import "./key-grid.js";
import "./letters.js";
import "./charts.js";
import "./decode-align.js";
import "./export-dialog.js";

const PROJECT_SIGNATURE = "SQLite format 3\0";

let isCreatingProject = false;

function setProjectPageVisible(isVisible) {
  $("#home").hidden = isVisible;
  $("#project").hidden = !isVisible;
  document.body.classList.toggle("home-page", !isVisible);
}

/** Open the project that the URL's fragment names, or the home page if it is empty. */
async function handleRoute() {
  await saveEditors();
  if (findUnsavedEditor()) {
    // Saving failed, so the user must overwrite or discard before leaving.
    history.replaceState(null, "", `#${encodeURIComponent(project.view.name)}`);
    return showTab(findUnsavedEditor().panelId);
  }
  clearMessage();
  try {
    const projectName = decodeURIComponent(location.hash.slice(1));
    setProjectPageVisible(Boolean(projectName));
    showTab("interlinear");
    $("#project").classList.add("loading"); // hides the previous project's content
    await openProject(projectName);
    $("#project").classList.remove("loading");
    if (projectName) return $("#token-grid").focus();
  } catch (error) {
    showError(error);
    history.replaceState(null, "", "/");
    setProjectPageVisible(false);
  }
  document.title = "decifra";
  await renderProjectList().catch(showError);
}

async function showProject(name) {
  history.pushState(null, "", `#${encodeURIComponent(name)}`);
  await handleRoute();
}

/** Create a project from the first usable transcription of `files`, and add the others to it. */
async function createProject(files) {
  const errors = [];
  for (const transcription of files) {
    let view;
    try {
      view = await uploadFile("projects", transcription, "text");
    } catch (error) {
      errors.push(error.message);
      continue;
    }
    await showProject(view.name);
    const otherFiles = files.filter((file) => file !== transcription);
    if (otherFiles.length) await addFiles(otherFiles);
    return;
  }
  showMessage(formatMessageList(errors));
}

/** Copy each project file into the projects directory, and open the last one. */
async function importProjects(files) {
  const errors = [];
  for (const file of files) {
    try {
      await showProject((await uploadFile("imported-projects", file, "project")).name);
    } catch (error) {
      errors.push(error.message);
    }
  }
  showMessage(formatMessageList(errors));
  return errors.length === 0;
}

/**
 * Order `files` by name, with images last. Suffixes are ignored, so that a file such as
 * `r19-plain.txt` follows the text that it belongs to, `r19.txt`.
 */
function sortFiles(files) {
  const getStem = (file) => file.name.replace(/\.\w+$/, "");
  return files.toSorted(
    (a, b) =>
      isImageFile(a) - isImageFile(b) ||
      getStem(a).localeCompare(getStem(b), undefined, { numeric: true }),
  );
}

/** Open the projects among `files`, and add the others to the open project or to a new one. */
async function importFiles(files) {
  if (isCreatingProject && !project.view) return; // one project at a time
  isCreatingProject = !project.view;
  document.body.classList.add("importing");
  try {
    const signatures = await Promise.all(files.map((file) => readSignature(file).catch(() => "")));
    const projectFiles = files.filter((_, index) => signatures[index] === PROJECT_SIGNATURE);
    const otherFiles = sortFiles(files.filter((file) => !projectFiles.includes(file)));
    if (projectFiles.length && !(await importProjects(projectFiles))) return;
    if (otherFiles.length) await (project.view ? addFiles : createProject)(otherFiles);
  } finally {
    isCreatingProject = false;
    document.body.classList.remove("importing");
  }
}

history.replaceState(null, "", `/${location.hash}`); // removes the token, which is now a cookie
ignoreDoubleClicks();
initializeHomePage(importFiles);
onFilesSelected($("#files"), importFiles);
for (const selector of ["#choose-files", "#import-project", "#add-files"]) {
  $(selector).onclick = () => $("#files").click();
}
$("#open-help").onclick = () => $("#help").showModal();
$("#message button").onclick = clearMessage;
document.ondragover = (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
};
document.ondrop = (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  importFiles([...event.dataTransfer.files]);
};
window.onbeforeunload = (event) => {
  if (project.pendingWriteCount || findUnsavedEditor()) event.preventDefault();
};
window.onhashchange = handleRoute;
await handleRoute();
