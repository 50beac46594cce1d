// The view model of one text: the method's values, overridden by pins and emendations.
// web/state.py defines the stored models that it reads.

import { config } from "./api-client.js";

const tokenIndexCache = new WeakMap();

function classifyConfidence(value, confidence) {
  if (value === null) return "unknown";
  const levels = config.confidence_levels;
  return (levels.find(([minConfidence]) => confidence >= minConfidence) ?? levels.at(-1))[1];
}

/** Return the token indices of each code, and the line number of each token. */
function indexTokens(segmentedText) {
  if (!tokenIndexCache.has(segmentedText)) {
    const { picks: symbolIndices, symbols, rows } = segmentedText;
    const occurrences = Map.groupBy(
      symbolIndices.keys(),
      (tokenIndex) => symbols[symbolIndices[tokenIndex]][1],
    );
    const lineNumbers = new Int32Array(symbolIndices.length);
    for (const row of rows) {
      for (const range of row.items.filter(Array.isArray)) lineNumbers.fill(row.line, ...range);
    }
    tokenIndexCache.set(segmentedText, { occurrences, lineNumbers });
  }
  return tokenIndexCache.get(segmentedText);
}

/** An item of a text is either a token's index, or a span that is not cipher. */
export const isTokenIndex = (item) => typeof item === "number";

export class TextModel {
  #progressValueByCode = null;
  #defaultSource;
  #misfitRanges;
  #hasKeyTable;
  #sourceTotals = null;

  /**
   * The first parameter has the blobs of `storedText`, a text of the project `view`.
   * With `showBestGuess`, values are shown even if they are not a reading.
   */
  constructor({ segmentedText, reading, methodResult }, view, storedText, showBestGuess) {
    this.segmentedText = segmentedText;
    this.reading = reading;
    const { occurrences, lineNumbers } = indexTokens(segmentedText);
    this.occurrences = occurrences;
    this.lineNumbers = lineNumbers;
    this.tokenCount = segmentedText.offsets.length;
    this.pins = new Map(Object.entries(view.state.pins));
    this.emendations = storedText.emendations;
    this.#defaultSource = config.source_by_method[view.state.method];
    this.isReadable = Boolean(reading?.readable);
    this.readingOrder = (this.isReadable && reading.reading_order) || null;
    this.#misfitRanges = (this.isReadable && reading.misfit_ranges) || [];
    const family = this.isReadable && methodResult.family;
    this.#hasKeyTable = !family || config.pinnable_families.includes(family);
    this.showsBestGuess = Boolean(reading) && !this.isReadable && showBestGuess;

    // During a rerun the previous reading stays visible, because progress reports would flicker.
    const progress = view.job?.is_rerun && this.isReadable ? null : view.job?.progress;
    this.showsProgress = progress?.token_count === this.tokenCount;
    if (this.showsProgress) {
      this.#progressValueByCode = new Map(
        progress.values.map((value, tokenIndex) => [this.getCode(tokenIndex), value]),
      );
    }

    // Two models with equal render keys are displayed identically.
    this.renderKey = JSON.stringify([
      view.state,
      storedText.id,
      this.showsBestGuess,
      this.showsProgress && view.job.progress_count,
    ]);
  }

  /** Return whether a token is in a passage that the project's key does not read. */
  isMisfit(tokenIndex) {
    return this.#misfitRanges.some(([start, end]) => start <= tokenIndex && tokenIndex < end);
  }

  /** Return whether a pin would give a token its value. */
  canPin(tokenIndex) {
    return this.#hasKeyTable && this.getCode(tokenIndex) !== null && !this.isMisfit(tokenIndex);
  }

  /** Return the index of the token at `position` of the plaintext. */
  getTokenAt(position) {
    return this.readingOrder?.[position] ?? position;
  }

  /** Return the position of a token in the plaintext. It differs only in a transposition. */
  getPosition(tokenIndex) {
    return this.readingOrder?.indexOf(tokenIndex) ?? tokenIndex;
  }

  getOffset(tokenIndex) {
    return this.segmentedText.offsets[tokenIndex];
  }

  getSymbol(tokenIndex) {
    return this.segmentedText.symbols[this.segmentedText.picks[tokenIndex]][0];
  }

  /** Return the code of a token, or null if the token is illegible. */
  getCode(tokenIndex) {
    return this.segmentedText.symbols[this.segmentedText.picks[tokenIndex]][1];
  }

  /**
   * Return `{symbol, code, startsWord, status, value, confidence}` for a token. `status` is a CSS
   * class. `value` is null if it is unknown, and undefined if there is nothing to show.
   */
  getToken(tokenIndex) {
    const symbol = this.getSymbol(tokenIndex);
    const code = this.getCode(tokenIndex);
    const showsReading = !this.showsProgress && (this.isReadable || this.showsBestGuess);
    const startsWord = showsReading && this.reading.word_starts[tokenIndex] === "1";
    const createToken = (status, value, confidence) => ({
      symbol,
      code,
      startsWord,
      status,
      value,
      confidence,
    });
    const emendation = this.emendations[this.getOffset(tokenIndex)];
    if (emendation?.symbol === symbol) return createToken("emended", emendation.value);
    if (this.pins.has(code) && !this.isMisfit(tokenIndex)) {
      return createToken("pinned", this.pins.get(code));
    }
    if (this.showsProgress) return createToken("provisional", this.#progressValueByCode.get(code));
    if (!showsReading) return createToken("blank");
    const [value, confidence] = this.reading.values[this.reading.picks[tokenIndex]];
    const status = this.showsBestGuess ? "provisional" : classifyConfidence(value, confidence);
    return createToken(status, value, confidence);
  }

  /** Return what the method's value for a token rests on, such as "key" or "search". */
  getMethodSource(tokenIndex) {
    const digit = this.reading?.sources?.[tokenIndex];
    return digit ? config.value_sources[digit] : this.#defaultSource;
  }

  /** The number of tokens with a value from each source, most frequent first, without zeros. */
  get sourceTotals() {
    if (this.#sourceTotals) return this.#sourceTotals;
    const { symbols, picks, offsets } = this.segmentedText;
    const pinBySymbol = symbols.map(([, code]) => this.pins.get(code));
    const emendedIndices = new Set(
      Object.keys(this.emendations)
        .map((offset) => offsets.indexOf(Number(offset)))
        .filter((index) => index >= 0 && this.getToken(index).status === "emended"),
    );
    const totals = Object.fromEntries(config.value_sources.map((source) => [source, 0]));
    totals.emendation = emendedIndices.size;
    for (let index = 0; index < this.tokenCount; index++) {
      if (emendedIndices.has(index)) continue;
      const pin = pinBySymbol[picks[index]];
      if (pin !== undefined && !this.isMisfit(index)) {
        if (pin !== null) totals.pin += 1;
      } else if (this.isReadable && this.reading.values[this.reading.picks[index]][0] !== null) {
        totals[this.getMethodSource(index)] += 1;
      }
    }
    this.#sourceTotals = Object.entries(totals)
      .filter(([, count]) => count)
      .sort((a, b) => b[1] - a[1]);
    return this.#sourceTotals;
  }

  /** Return the CSS class that marks `source`. The most frequent source needs no mark. */
  getSourceClass(source) {
    const editClass = { pin: "pinned", emendation: "emended" }[source];
    return editClass ?? (source === this.sourceTotals[0]?.[0] ? "" : `from-${source}`);
  }

  /** Return the first token of `code` that is not emended, or else its first token. */
  getRepresentativeToken(code) {
    const tokenIndices = this.occurrences.get(code);
    const unemendedIndex = tokenIndices.find((index) => !this.emendations[this.getOffset(index)]);
    return this.getToken(unemendedIndex ?? tokenIndices[0]);
  }

  countOccurrences(code) {
    return this.occurrences.get(code).length;
  }

  /** Return the legible codes, most frequent first. */
  listCodes() {
    return [...this.occurrences.keys()]
      .filter((code) => code !== null)
      .sort((a, b) => this.countOccurrences(b) - this.countOccurrences(a));
  }

  /** Apply a change of pins or emendations before it is saved. Return false for any other edit. */
  applyOptimisticEdit(kind, { code, codes, offset, value }, predictedPins) {
    if (kind === "pin") {
      this.pins.set(code, value);
    } else if (kind === "unpin") {
      for (const pinnedCode of codes) this.pins.delete(pinnedCode);
    } else if (kind === "emend") {
      const tokenIndex = this.segmentedText.offsets.indexOf(offset);
      if (tokenIndex < 0) return false; // an earlier edit has changed the segmentation
      const symbol = this.getSymbol(tokenIndex);
      const emendation = value === null ? undefined : { symbol, value };
      this.emendations = { ...this.emendations, [offset]: emendation };
    } else if (!predictedPins.length) {
      return false;
    }
    for (const pin of predictedPins) this.pins.set(...pin);
    this.#sourceTotals = null;
    this.renderKey += JSON.stringify([kind, code, codes, offset, value, predictedPins]);
    return true;
  }

  /** Return the item at the source offset that `item` has in `previousText`, or null. */
  findCorrespondingItem(previousText, item) {
    if (!previousText || item === null) return null;
    const offset = isTokenIndex(item) ? previousText.getOffset(item) : item.offset;
    const { rows, offsets } = this.segmentedText;
    const span = rows.flatMap((row) => row.items).find((rowItem) => rowItem.offset === offset);
    const tokenIndex = offsets.findLastIndex((tokenOffset) => tokenOffset <= offset);
    return span ?? Math.max(0, tokenIndex);
  }
}
