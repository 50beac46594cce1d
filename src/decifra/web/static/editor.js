// A text area for a part of one text. It saves automatically, and never discards typing unasked.

import { clearMessage, createButton, createElement, showError } from "./dom.js";
import { onRender, project, renderPage } from "./project.js";

const editors = [];

export class TextEditor {
  #options;
  #notice;
  #loaded = null; // the project name, the text's ID and name, and the version that is shown
  #savedValue = "";
  #autosaveTimer = null;
  #saveQueue = Promise.resolve();

  /**
   * `options` has the `element`, the `panelId` of its tab, and these functions:
   * - `getVersion(storedText)` returns a string that changes whenever the content does;
   * - `load(storedText)` resolves to `{content, base, onShow}`. `base` is passed to `save`, and
   *   `onShow` is called when the content is displayed; both are optional;
   * - `save({textId, textName, version, base, value, overwrite})` resolves to the error, or to null.
   * With `autosaveDelayMs` it saves after a pause in typing, and otherwise on losing the focus.
   * With `reloadsAfterSave`, the server's form of the content replaces what was typed.
   */
  constructor(options) {
    this.#options = options;
    const { element, autosaveDelayMs } = options;
    this.#notice = createElement(
      "div",
      { className: "pane-toolbar save-error", hidden: true },
      createElement("strong"),
      createButton("Save my version", () => this.save({ overwrite: true })),
      createButton("Discard my typing", () => this.#discardTyping()),
    );
    const printCopy = createElement("div", { className: `print-copy ${element.className}` });
    element.before(this.#notice);
    element.after(printCopy);
    window.addEventListener("beforeprint", () => printCopy.replaceChildren(element.value));
    window.addEventListener("afterprint", () => printCopy.replaceChildren());
    element.oninput = () => {
      clearTimeout(this.#autosaveTimer);
      if (autosaveDelayMs) this.#autosaveTimer = setTimeout(() => this.save(), autosaveDelayMs);
    };
    element.onblur = () => {
      if (this.#notice.hidden) this.save();
    };
    onRender(() => this.#loadContent());
    editors.push(this);
  }

  get panelId() {
    return this.#options.panelId;
  }

  get hasUnsavedTyping() {
    return this.#options.element.value !== this.#savedValue;
  }

  /** Save the typing. With `overwrite`, it replaces a change that was made elsewhere. */
  save({ overwrite = false } = {}) {
    clearTimeout(this.#autosaveTimer);
    this.#saveQueue = this.#saveQueue.then(async () => {
      if (!this.hasUnsavedTyping) return this.#showSaveError(null);
      const { element, save, reloadsAfterSave } = this.#options;
      const { value } = element;
      if (reloadsAfterSave) element.readOnly = true; // more typing would have an outdated base
      const loaded = this.#loaded;
      const version = overwrite ? this.#getCurrentVersion(loaded.textId) : loaded.version;
      const error = await save({ ...loaded, version, value, overwrite });
      this.#showSaveError(error);
      element.readOnly = false;
      if (error) return clearMessage(); // the notice shows it
      this.#savedValue = value;
      loaded.version = this.#getCurrentVersion(loaded.textId);
      loaded.needsReload = reloadsAfterSave;
      this.#loadContent();
    });
    return this.#saveQueue;
  }

  /** Return the version of the text `textId`, or undefined if it has been removed. */
  #getCurrentVersion(textId) {
    const storedText = project.view.state.texts.find(({ id }) => id === textId);
    return storedText && this.#options.getVersion(storedText);
  }

  #showSaveError(error) {
    this.#notice.hidden = !error;
    this.#notice.firstChild.textContent = error
      ? `Your typing in ${this.#loaded.textName} is not saved. ${error.message}`
      : "";
  }

  #discardTyping() {
    this.#options.element.value = this.#savedValue;
    this.#loaded = null;
    this.#showSaveError(null);
    renderPage();
  }

  async #loadContent() {
    const { element, getVersion, load, panelId } = this.#options;
    const { view, storedText } = project;
    if (!view || document.getElementById(panelId).hidden || this.hasUnsavedTyping) return;
    const loaded = {
      projectName: view.name,
      textId: storedText.id,
      textName: storedText.name,
      version: getVersion(storedText),
    };
    const isSame = (name) => loaded[name] === this.#loaded?.[name];
    if (Object.keys(loaded).every(isSame) && !this.#loaded.needsReload) return;
    if (!isSame("projectName") || !isSame("textId")) {
      element.value = this.#savedValue = "";
      if (this.#loaded) element.blur(); // further typing was meant for the previous text
    }
    this.#loaded = loaded;
    element.readOnly = true;
    const { content, base, onShow } = (await load(storedText).catch(showError)) ?? {};
    if (this.#loaded !== loaded || content === undefined) return;
    loaded.base = base;
    onShow?.();
    const { selectionStart, selectionEnd, scrollTop } = element;
    Object.assign(element, { value: content, readOnly: false });
    Object.assign(element, { selectionStart, selectionEnd, scrollTop });
    this.#savedValue = element.value; // a text area normalizes line endings
    this.#showSaveError(null);
  }
}

export const findUnsavedEditor = () => editors.find((editor) => editor.hasUnsavedTyping);

export const saveEditors = () => Promise.all(editors.map((editor) => editor.save()));
