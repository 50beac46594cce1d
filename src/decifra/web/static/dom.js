// DOM helpers. A string always becomes a text node, and is never parsed as markup.

export const $ = (selector) => document.querySelector(selector);

/** Create an element. Arrays of children are flattened, and falsy children except 0 omitted. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function createButton(label, onclick, properties = {}) {
  return createElement("button", { onclick, ...properties }, label);
}

/** Create a button with a title and a description, for a `.cards` grid. */
export function createCard(title, description, properties) {
  const children = [createElement("strong", {}, title), createElement("span", {}, description)];
  return createElement("button", properties, children);
}

export const createHint = (text) => createElement("p", { className: "hint" }, text);

export const createListItem = (text) => createElement("li", {}, text);

export function createTable(headings, rows) {
  const createRow = (tag, properties, cells) =>
    createElement("tr", {}, ...cells.map((cell) => createElement(tag, properties, cell)));
  const bodyRows = rows.map((cells) => createRow("td", {}, cells));
  return createElement(
    "table",
    {},
    createElement("thead", {}, createRow("th", { scope: "col" }, headings)),
    createElement("tbody", {}, bodyRows),
  );
}

/** Create a bar of a chart, whose length is `fraction` (from 0 to 1) of the available space. */
export function createBar(fraction, className = "") {
  const element = createElement("span", { className: `bar ${className}` });
  element.style.setProperty("--fraction", fraction);
  return element;
}

/**
 * Set the `[value, label]` options of `select` and its selected value. Unchanged options are not
 * replaced, so that an open menu stays open.
 */
export function setOptions(select, options, selectedValue) {
  const serializedOptions = JSON.stringify(options);
  if (select.dataset.options !== serializedOptions) {
    select.dataset.options = serializedOptions;
    select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  }
  if (select.value !== String(selectedValue ?? "")) select.value = selectedValue ?? "";
}

/** Set the text of `element` only if it differs, which avoids needless layout. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Replace the children of `element`. The focus moves to the new control with the same name. */
export function replaceContent(element, ...children) {
  const focusedName = element.contains(document.activeElement) && document.activeElement.name;
  element.replaceChildren(...children.flat().filter(Boolean));
  if (focusedName) {
    element.querySelector(`[name="${CSS.escape(focusedName)}"]`)?.focus({ preventScroll: true });
  }
}

/** Return a function that reports whether its arguments differ from those of its last call. */
export function createChangeDetector() {
  let previousValues = [];
  return (...values) => {
    const hasChanged = values.some((value, index) => value !== previousValues[index]);
    previousValues = values;
    return hasChanged;
  };
}

/** Show `text` in the message box, or hide the box if `text` is empty. */
export function showMessage(text) {
  $("#message").hidden = !text;
  $("#message span").textContent = text;
}

export const clearMessage = () => showMessage("");

export const showError = (error) => showMessage(error.message);

/** Call `handleFiles` with each non-empty selection of the file input `input`. */
export function onFilesSelected(input, handleFiles) {
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // selecting the same file again must fire another event
    if (files.length) handleFiles(files);
  };
}

/**
 * Ignore the second click of a double click on a button, unless it has the class `repeatable`.
 * By then another button may be under the pointer, such as the next project's Remove.
 */
export function ignoreDoubleClicks() {
  const handleClick = (event) => {
    if (event.detail > 1 && event.target.closest("button:not(.repeatable), a")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  document.addEventListener("click", handleClick, { capture: true });
}
