// The dialog that asks for the encoding of a file that is not Unicode.

import { $ } from "./dom.js";

/** Show `error`, and resolve to the encoding that the user chooses, or to null if they cancel. */
export function askForEncoding(error) {
  const dialog = $("#encoding-dialog");
  $("#encoding-error").textContent = error.message;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? $("#encoding").value : null);
  });
}
