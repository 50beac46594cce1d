// The pane of the displayed text's page images.

import { $, createChangeDetector, setOptions, showError } from "./dom.js";
import {
  applyEdit,
  getProjectPath,
  loadJsonBlob,
  onRender,
  project,
  renderPage,
} from "./project.js";
import { isTokenIndex } from "./text-model.js";

const imageElement = $("#images img");
const hasPageChanged = createChangeDetector();
const hasOutlineChanged = createChangeDetector();
let selectedId = null;
let outlineRequestId = 0;

/** Return the page number of the selected token, or null if no token is selected. */
function getCursorPage() {
  const { text, cursor } = project;
  if (!isTokenIndex(cursor)) return null;
  return text.segmentedText.rows.find((row) => row.line === text.lineNumbers[cursor]).page;
}

/** Outline `line` on the image of `page`, if the blob `regionsHash` has coordinates for it. */
async function renderLineOutline(regionsHash, line, page) {
  const requestId = ++outlineRequestId;
  const stored = await loadJsonBlob(regionsHash);
  if (requestId !== outlineRequestId) return;
  // The fields are those of documents/line_region.py.
  const [, , , pageSize, , points] =
    stored?.regions.find((region) => region[0] === line && region[1] === page) ?? [];
  const polygon = $("#line-outline polygon");
  polygon.setAttribute("points", pageSize ? points.join(" ") : "");
  if (!pageSize || !points.length) return;
  $("#line-outline").setAttribute("viewBox", `0 0 ${pageSize.join(" ")}`);
  polygon.scrollIntoView({ block: "nearest", inline: "nearest" });
}

onRender((state) => {
  const textId = project.storedText.id;
  const images = state.images
    .filter((image) => (image.text_id ?? textId) === textId)
    .sort((a, b) => (a.page ?? Number.MAX_VALUE) - (b.page ?? Number.MAX_VALUE));
  $("#images").hidden = !images.length;
  if (!images.length) return;
  const page = getCursorPage();
  const cursorImage = hasPageChanged(textId, page) && page && images.find((i) => i.page === page);
  const image = cursorImage || (images.find(({ id }) => id === selectedId) ?? images[0]);
  selectedId = image.id;
  const listOptions = (items) => items.map(({ id, name }) => [id, name]);
  setOptions($("#image"), listOptions(images), image.id);
  setOptions($("#image-text"), listOptions(state.texts), image.text_id);
  if (document.activeElement !== $("#image-page")) $("#image-page").value = image.page ?? "";
  const url = `/api/${getProjectPath(`/blobs/${image.blob}`)}`;
  if (imageElement.getAttribute("src") !== url) imageElement.src = url;
  imageElement.alt = image.name;
  const outline = [project.storedText.regions, project.text.lineNumbers[project.cursor], image.page];
  if (hasOutlineChanged(...outline)) renderLineOutline(...outline).catch(showError);
});

$("#image").onchange = ({ target }) => {
  selectedId = target.value;
  renderPage();
};
$("#image-page").onchange = ({ target }) =>
  applyEdit("move_image", { image_id: selectedId, page: Number(target.value) || null });
$("#image-text").onchange = ({ target }) =>
  applyEdit("move_image", { image_id: selectedId, text_id: target.value });
$("#zoom").oninput = ({ target }) => {
  $("#image-frame").style.width = `${target.value}%`;
};
$("#remove-image").onclick = () =>
  applyEdit("remove", { collection: "images", item_id: selectedId });
