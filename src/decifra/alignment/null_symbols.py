"""Symbols of a stream that are nulls wherever they stand, also inside a code.

A decipherer struck them out first, and so does the alignment. They are put back afterwards.
"""

import math
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

from decifra.alignment.plaintext import AlignedSpan
from decifra.alignment.span_extension import TokenSpans
from decifra.alignment.token_alignment import TokenAlignment
from decifra.documents import Ciphertext, Separator, Token
from decifra.documents.ciphertext import join_symbols

_MIN_NULL_COUNT = 2  # tokens of one symbol that are aligned with no letters
_MAX_NULL_FRACTION = 0.25  # of the stream's symbols


def find_null_symbols(alignment: TokenAlignment, symbols: Sequence[Token]) -> frozenset[str]:
    """Return those of the written `symbols` that mostly have no letters where they stand alone."""
    pairs = list(zip(alignment.ciphertext.tokens, alignment.list_aligned_texts(), strict=True))
    token_counts = Counter(token.code for token, _ in pairs)
    null_counts = Counter(token.code for token, text in pairs if text == "")
    symbol_counts = Counter(symbol.code for symbol in symbols)
    nulls, removed_count = [], 0
    for code, count in null_counts.most_common():
        is_null = code in symbol_counts and count >= max(_MIN_NULL_COUNT, token_counts[code] / 2)
        if is_null and removed_count + symbol_counts[code] <= _MAX_NULL_FRACTION * len(symbols):
            nulls.append(code)
            removed_count += symbol_counts[code]
    return frozenset(nulls)


def remove_nulls(stream: Ciphertext, nulls: Container[str]) -> Ciphertext:
    """Return `stream` without the symbols `nulls`, whose separators pass to the next symbol."""
    symbols, separator = [], Separator.NONE
    for symbol in stream.tokens:
        separator = max(separator, symbol.separator)
        if symbol.code not in nulls:
            symbols.append(symbol._replace(separator=separator))
            separator = Separator.NONE
    return replace(stream, tokens=symbols)


def restore_nulls(
    alignment: TokenAlignment, stream: Ciphertext, nulls: Container[str]
) -> TokenAlignment:
    """Return the `alignment` of `remove_nulls(stream, nulls)` with all symbols of `stream`.

    A null inside a code becomes part of the token's `symbol`, but not of its `code`.
    """
    symbols, index = stream.tokens, 0
    tokens: list[Token] = []
    spans: TokenSpans = []

    def add_nulls(position: int | None, probability: float) -> None:
        nonlocal index
        while index < len(symbols) and symbols[index].code in nulls:
            tokens.append(symbols[index])
            spans.append(None if position is None else AlignedSpan(position, position, probability))
            index += 1

    for token, span in zip(alignment.ciphertext.tokens, alignment.spans, strict=True):
        add_nulls(span.start if span else None, span.probability if span else 0.0)
        start, remaining_length = index, len(token.symbol)
        while remaining_length > 0:
            remaining_length -= len(symbols[index].symbol) * (symbols[index].code not in nulls)
            index += 1
        written = join_symbols(symbols[start:index])
        tokens.append(token._replace(symbol=written.symbol, separator=written.separator))
        spans.append(span)
    last_span = spans[-1]
    add_nulls(last_span.end if last_span else None, last_span.probability if last_span else 0.0)
    return alignment._replace(ciphertext=replace(alignment.ciphertext, tokens=tokens), spans=spans)


def compute_inner_null_cost(alignment: TokenAlignment, nulls: frozenset[str]) -> float:
    """Return the nats that say which codes of `alignment` have which of `nulls` inside them."""
    tokens = alignment.ciphertext.tokens
    count = sum(len(token.symbol) > len(token.code) for token in tokens)
    return count * math.log(math.e * len(nulls) * len(tokens) / count) if count else 0.0
