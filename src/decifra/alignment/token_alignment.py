"""Align each token of a ciphertext with its span of the known plaintext."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from decifra.alignment.anchors import Anchor
from decifra.alignment.known_values import KnownValues, spell_values
from decifra.alignment.lattice import NO_CODE, SKIPPED
from decifra.alignment.multi_start import search_alignment
from decifra.alignment.passages import Passage
from decifra.alignment.plaintext import AlignedSpan, KnownPlaintext
from decifra.alignment.problem import AlignmentProblem
from decifra.alignment.span_extension import TokenSpans, extend_spans
from decifra.decoding.null_model import compute_null_model_costs
from decifra.documents import Ciphertext, Separator, Token, is_sign_name, merge_tokens
from decifra.documents.segmentation import find_best_segmentation

type _Row = int | str  # a token's index, a letter of cleartext, or nothing between two texts

_MAX_STREAM_WIDTH = 4
_CLEARTEXT_PREFIX = "\0"  # marks the code of a cleartext letter, which is pinned to that letter
_UNSEEN_SYMBOL_FACTOR = 0.1  # the pseudocount of a code that is never aligned, for each symbol

# The description length.
_CHARACTER_NATS = 2.3  # of a digit or a letter that is spelled out
_CONFLICT_NATS = 4.0  # of a token that lacks its code's most frequent value
_MAX_SPELLED_LENGTH = 20  # characters of a new code that are charged for
_CODE_LENGTH_CHOICES = 3


class SegmentedPair(NamedTuple):
    """A segmented ciphertext, and the passages of it whose words are known."""

    ciphertext: Ciphertext
    passages: Sequence[Passage]
    cleartext: Mapping[int, str]  # the letters before some token indices that the words include
    language: str


class TokenAlignment(NamedTuple):
    """A segmented ciphertext, a plaintext, and each token's span of it."""

    ciphertext: Ciphertext
    plaintext: KnownPlaintext
    spans: TokenSpans
    score: float  # in nats above the null model
    cleartext_letter_count: int  # of the plaintext's letters that are aligned with cleartext

    def list_aligned_texts(self) -> list[str | None]:
        """Return the letters of each token's span, or None if it has no span."""
        letters = self.plaintext.letters
        return [span and letters[span.start : span.end] for span in self.spans]

    def compute_description_length(self) -> float:
        """Return the nats of the codes and of the plaintext given them, to rank segmentations."""
        codes, letters = [token.code for token in self.ciphertext.tokens], self.plaintext.letters
        symbols_by_code = {code: symbol for symbol, code in enumerate(dict.fromkeys(codes))}
        symbols = np.fromiter(map(symbols_by_code.__getitem__, codes), np.intp)
        code_lengths = np.fromiter(map(len, codes), float).clip(max=_MAX_SPELLED_LENGTH)
        new_code_probabilities = np.exp(-_CHARACTER_NATS * code_lengths) / _CODE_LENGTH_CHOICES
        ciphertext_nats = compute_null_model_costs(symbols, new_code_probabilities).sum()
        counts = Counter(
            (code, letters[span.start : span.end])
            for code, span in zip(codes, self.spans, strict=True)
            if span
        )
        main_values = {code: (value, count) for (code, value), count in counts.most_common()[::-1]}
        predicted_count = sum(len(value) * (count - 1) for value, count in main_values.values())
        conflict_count = counts.total() - sum(count for _, count in main_values.values())
        letter_nats = _CHARACTER_NATS * (len(letters) - predicted_count)
        return float(ciphertext_nats + letter_nats + _CONFLICT_NATS * conflict_count)


def concatenate_alignments(alignments: Sequence[TokenAlignment]) -> TokenAlignment:
    """Return `alignments` as one, which has the first's document and language."""
    if len(alignments) == 1:
        return alignments[0]
    offsets = accumulate((len(item.plaintext.letters) for item in alignments), initial=0)
    tokens = [token for item in alignments for token in item.ciphertext.tokens]
    words = [word for item in alignments for word in item.plaintext.words]
    return TokenAlignment(
        ciphertext=replace(alignments[0].ciphertext, tokens=tokens),
        plaintext=KnownPlaintext(words, alignments[0].plaintext.language),
        spans=[
            span and AlignedSpan(span.start + offset, span.end + offset, span.probability)
            for item, offset in zip(alignments, offsets, strict=False)
            for span in item.spans
        ],
        score=max(item.score for item in alignments),
        cleartext_letter_count=sum(item.cleartext_letter_count for item in alignments),
    )


def align_tokens(
    pairs: Sequence[SegmentedPair],
    known: KnownValues,
    *,
    is_stream: bool = False,
    max_starts: int | None = None,
) -> list[TokenAlignment]:
    """Align all `pairs` in one lattice, so that they share a key. Each result has the joint score.

    If `is_stream`, the tokens are written symbols, and each result's ciphertext has them merged
    into codes. `max_starts` limits the starts of EM.
    """
    tokens = [token for pair in pairs for token in pair.ciphertext.tokens]
    plaintexts = [
        KnownPlaintext([word for passage in pair.passages for word in passage.words], pair.language)
        for pair in pairs
    ]
    words = [word for text in plaintexts for word in text.words]
    plaintext = KnownPlaintext(words, pairs[0].language)
    rows, anchors, junctions = _list_rows(pairs)
    problem = _build_problem(tokens, rows, plaintext, known, _MAX_STREAM_WIDTH if is_stream else 1)
    path, score = search_alignment(replace(problem, junctions=junctions), anchors, max_starts)
    del problem, plaintext  # frees the table of substrings before the spans are created

    spans: TokenSpans = [None] * len(tokens)
    widths, cleartext_letter_counts = {}, [0] * len(pairs)
    junction_rows = [row for row, _ in junctions]
    for row, width, position, length, probability in path:
        if isinstance(index := rows[row], str):
            cleartext_letter_counts[bisect_left(junction_rows, row)] += (
                max(length, 0) if index else 0
            )
        elif length != SKIPPED:
            spans[index] = AlignedSpan(position, position + length, probability)
            if is_stream:
                widths[index] = width
    ciphertexts = [pair.ciphertext for pair in pairs]
    if is_stream:
        ciphertexts, code_starts = _merge_streams(ciphertexts, _segment_stream(tokens, widths))
        tokens = [token for ciphertext in ciphertexts for token in ciphertext.tokens]
        spans = [spans[index] for index in code_starts]
    extend_spans(tokens, spans, "".join(words))
    token_spans = iter(spans)
    letter_offsets = [0, *(position for _, position in junctions)]
    return [
        TokenAlignment(
            ciphertext,
            text,
            [
                AlignedSpan(span.start - offset, span.end - offset, span.probability)
                if span and offset
                else span
                for span in islice(token_spans, len(ciphertext.tokens))
            ],
            score,
            cleartext_letter_count,
        )
        for ciphertext, text, offset, cleartext_letter_count in zip(
            ciphertexts, plaintexts, letter_offsets, cleartext_letter_counts, strict=True
        )
    ]


def _list_rows(pairs: Sequence[SegmentedPair]) -> tuple[list[_Row], list[Anchor], list[Anchor]]:
    """Return the lattice's rows, the cells between passages, and the cells between `pairs`."""
    rows: list[_Row] = []
    anchors, junctions, position, token_offset = [], [], 0, 0
    for ciphertext, passages, cleartext, _ in pairs:
        if rows:
            junctions.append((len(rows), position))
            rows.append("")
        for passage_index, (start, end, words) in enumerate(passages):
            if passage_index:
                anchors.append((len(rows), position))
            for index in range(start, end):
                rows += [*cleartext.get(index, ""), token_offset + index]
            rows += cleartext.get(end, "")
            position += sum(map(len, words))
        token_offset += len(ciphertext.tokens)
    return rows, anchors, junctions


def _merge_streams(
    streams: Sequence[Ciphertext], code_lengths: Sequence[int]
) -> tuple[list[Ciphertext], list[int]]:
    """Return `streams` merged by their concatenated `code_lengths`, and each code's start."""
    code_starts = list(accumulate(code_lengths[:-1], initial=0))
    stream_starts = accumulate((len(stream.tokens) for stream in streams), initial=0)
    code_ranges = pairwise(bisect_left(code_starts, start) for start in stream_starts)
    return [
        merge_tokens(stream, code_lengths[start:end])
        for stream, (start, end) in zip(streams, code_ranges, strict=True)
    ], code_starts


def _build_problem(
    tokens: Sequence[Token],
    rows: Sequence[_Row],
    plaintext: KnownPlaintext,
    known: KnownValues,
    max_width: int,
) -> AlignmentProblem:
    """Number the codes that may start at each of `rows`."""
    codes_by_text: dict[str, int] = {}
    codes = np.full((len(rows), max_width), NO_CODE, np.int64)
    for row, content in enumerate(rows):
        if isinstance(content, str):
            texts = [_CLEARTEXT_PREFIX + content]
        else:
            texts = _list_codes(tokens, content, max_width)
        for offset, text in enumerate(texts):
            if offset and (
                row + offset >= len(rows) or rows[row + offset] != int(content) + offset
            ):
                break  # a code must not cross cleartext or the end of a passage
            codes[row, offset] = codes_by_text.setdefault(text, len(codes_by_text))
    code_pins = {
        code: text.removeprefix(_CLEARTEXT_PREFIX)
        for text, code in codes_by_text.items()
        if text.startswith(_CLEARTEXT_PREFIX)
    }
    hints = []
    for text, code in codes_by_text.items():
        spellings = map(
            plaintext.find_spelling, spell_values(known.get_values(text), plaintext.language)
        )
        for spelling in spellings:
            if text in known.pins:
                code_pins[code] = spelling
            else:
                hints.append((code, spelling))
    return AlignmentProblem(codes, list(codes_by_text), plaintext, code_pins, hints)


def _list_codes(tokens: Sequence[Token], index: int, max_width: int) -> list[str]:
    """Return the codes that may start at `tokens[index]`, narrowest first.

    A code with an illegible symbol includes `index`, so that it equals no other.
    """
    first_token = tokens[index]
    codes = [f"?{index}" if first_token.is_illegible else first_token.code]
    if max_width == 1 or is_sign_name(first_token.code):
        return codes
    for token in tokens[index + 1 : index + max_width]:
        if token.separator is Separator.BREAK or is_sign_name(token.code):
            break
        codes.append(codes[-1] + (f"?{index}" if token.is_illegible else token.code))
    return codes


def _segment_stream(tokens: Sequence[Token], widths: Mapping[int, int]) -> list[int]:
    """Return the lengths of all codes, given the `widths` of the aligned ones by ascending start.

    The symbols between aligned codes are segmented into the most frequent of those codes.
    """
    counts = Counter(
        _list_codes(tokens, index, _MAX_STREAM_WIDTH)[width - 1] for index, width in widths.items()
    )

    def segment_gap(gap_start: int, gap_end: int) -> list[int]:
        codes = [
            _list_codes(tokens, index, _MAX_STREAM_WIDTH) for index in range(gap_start, gap_end)
        ]

        def get_code_cost(start: int, end: int) -> float:
            width = end - start
            if width > len(codes[start]):
                return math.inf
            count = counts.get(codes[start][width - 1], _UNSEEN_SYMBOL_FACTOR**width)
            return -float(np.log(count / (len(widths) + 1)))

        return find_best_segmentation(len(codes), _MAX_STREAM_WIDTH, get_code_cost, from_end=True)

    lengths, previous_end = [], 0
    for start, width in widths.items():
        lengths += [*segment_gap(previous_end, start), width]
        previous_end = start + width
    return lengths + segment_gap(previous_end, len(tokens))
