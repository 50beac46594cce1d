// The Frequencies tab: charts of the codes and the plaintext letters, and the statistical analysis.

import {
  $,
  createBar,
  createButton,
  createElement,
  createHint,
  createListItem,
  replaceContent,
} from "./dom.js";
import { formatValue, getLanguageName } from "./formatting.js";
import { project, requestForText, setSelection } from "./project.js";
import { onPanelRender } from "./tabs.js";

const MAX_CHARTED_CODES = 300;
// A letter that is rarer in the language is charted only if the reading contains it.
const MIN_CHARTED_FREQUENCY = 0.002;

const analysisElement = createElement("div", { id: "analysis" });
let analysisKey = null; // identifies the source and the segmentation of the requested analysis

const formatFrequency = (frequency) => (frequency * 100).toFixed(1);

function createCodeChart(text) {
  const codes = text.listCodes();
  const columns = codes.slice(0, MAX_CHARTED_CODES).map((code) => {
    const tokenIndices = text.occurrences.get(code);
    const { value } = text.getRepresentativeToken(code);
    const bar = createBar(tokenIndices.length / text.countOccurrences(codes[0]));
    const content = [
      createElement("span", { className: "bars" }, bar),
      createElement("small", {}, tokenIndices.length),
      createElement("b", {}, code),
      value !== undefined && createElement("i", {}, formatValue(value)),
    ];
    const selectFirstToken = () => setSelection(tokenIndices[0]);
    return createButton(content, selectFirstToken, { className: "column", name: `code ${code}` });
  });
  const title =
    codes.length > MAX_CHARTED_CODES
      ? `The ${MAX_CHARTED_CODES} commonest symbols`
      : "Symbols, commonest first";
  return [createElement("h2", {}, title), createElement("div", { className: "chart" }, columns)];
}

/** Return `{letter, observed, expected}` frequencies, by descending expected frequency. */
function computeLetterFrequencies(text, expectedFrequencies) {
  const counts = new Map();
  for (const [letter, frequency] of Object.entries(expectedFrequencies)) {
    if (frequency >= MIN_CHARTED_FREQUENCY) counts.set(letter, 0);
  }
  let totalCount = 0;
  for (let index = 0; index < text.tokenCount; index++) {
    for (const letter of (text.getToken(index).value ?? "").replaceAll(" ", "")) {
      counts.set(letter, (counts.get(letter) ?? 0) + 1);
      totalCount += 1;
    }
  }
  return [...counts]
    .map(([letter, count]) => ({
      letter,
      observed: count / (totalCount || 1),
      expected: expectedFrequencies[letter] ?? 0,
    }))
    .sort((a, b) => b.expected - a.expected || b.observed - a.observed);
}

function createLetterChart(text, methodResult) {
  const frequencies = computeLetterFrequencies(text, methodResult.letter_shares);
  const maxFrequency = Math.max(...frequencies.flatMap((row) => [row.observed, row.expected]));
  const columns = frequencies.map(({ letter, observed, expected }) => {
    const title = `${letter}: ${formatFrequency(observed)}% here, usually ${formatFrequency(expected)}%`;
    const bars = [
      createBar(observed / maxFrequency),
      createBar(expected / maxFrequency, "expected"),
    ];
    return createElement(
      "span",
      { className: "column", title },
      createElement("span", { className: "bars" }, bars),
      createElement("small", {}, formatFrequency(observed)),
      createElement("i", {}, letter),
    );
  });
  const language = getLanguageName(methodResult.language);
  return [
    createElement("h2", {}, "Letters of the reading, in percent"),
    createHint(`Solid bars are this text; outlined bars are what is usual in ${language}.`),
    createElement("div", { className: "chart" }, columns),
  ];
}

async function loadAnalysis(state) {
  const requestKey = `${project.storedText.source} ${state.boundary}`;
  if (analysisKey === requestKey) return;
  analysisKey = requestKey;
  analysisElement.replaceChildren(createHint("Counting…"));
  const sentences = await requestForText("/queries/analyse").catch((error) => [error.message]);
  if (analysisKey !== requestKey) return;
  analysisElement.replaceChildren(createElement("ul", {}, sentences.map(createListItem)));
}

onPanelRender("charts", (state) => {
  const { text, methodResult } = project;
  replaceContent(
    $("#charts"),
    text.isReadable && createLetterChart(text, methodResult),
    createCodeChart(text),
    createElement("h2", {}, "What kind of cipher"),
    analysisElement,
  );
  loadAnalysis(state);
});
