// Formatting of numbers, languages and plaintext values for display.

import { config } from "./api-client.js";

/** The `[code, name]` pairs of all languages, sorted by name. */
export const LANGUAGE_OPTIONS = Object.entries(config.languages).sort((a, b) =>
  a[1].localeCompare(b[1]),
);

export const getLanguageName = (code) => config.languages[code] ?? code ?? "unknown language";

export const formatPercent = (fraction) => `${Math.round(fraction * 100)}%`;

export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Return whether `value` is displayed as a glyph: a null, a word space or a doubling sign. */
export const hasGlyph = (value) => Object.hasOwn(config.value_glyphs, value);

/** Return the text of a cell for `value`, which may be null (unknown) or an array of values. */
export function formatValue(value) {
  if (Array.isArray(value)) return value.map(formatValue).join(" / ");
  if (value === null) return "?";
  return hasGlyph(value) ? config.value_glyphs[value] : value;
}

/** Like `formatValue`, but with words for an unknown value, a null and a word space. */
export function describeValue(value) {
  if (value === null) return "unknown";
  if (value === "") return "null";
  return value === " " ? "word space" : formatValue(value);
}
