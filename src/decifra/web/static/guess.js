// The guessed word. The server aligns it with the tokens, for the preview as for the edit.

import { $, setText } from "./dom.js";
import { showPreview } from "./interlinear.js";
import { applyEdit, project, requestForText } from "./project.js";

const input = $("#guess-words");
let preview = null; // the latest request, with its `guessedValues` once they have arrived

const createRequest = (words) => ({ offset: project.text.getOffset(project.cursor), words });

function clearPreview() {
  preview = null;
  showPreview([]);
  setText($("#guess-error"), "");
}

async function updatePreview() {
  if (!input.value.trim()) return clearPreview();
  const request = createRequest(input.value);
  const pendingPreview = { words: request.words, guessedValues: [] };
  preview = pendingPreview;
  let message = "";
  try {
    pendingPreview.guessedValues = await requestForText("/guess", request);
  } catch (error) {
    message = error.message;
  }
  if (preview !== pendingPreview) return;
  showPreview(pendingPreview.guessedValues);
  setText($("#guess-error"), message);
}

/** Pin `words` from the cursor onwards. The promise resolves to the error, or to null. */
export function submitGuess(words) {
  const guessedValues = preview?.words === words ? preview.guessedValues : [];
  const pins = guessedValues.filter(([, , code]) => code).map(([, value, code]) => [code, value]);
  clearPreview();
  return applyEdit("guess", createRequest(words), pins);
}

input.oninput = input.onfocus = updatePreview;
$("#guess").onreset = clearPreview;
