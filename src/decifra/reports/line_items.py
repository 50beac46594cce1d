"""A result's tokens and spans in the manuscript's lines, for the export formats."""

from collections.abc import Iterator
from typing import NamedTuple

from decifra.decoding.results import Decipherment, ValueSource
from decifra.documents import Line, Span, group_by_line


class TokenItem(NamedTuple):
    """One token of a result, with its word boundary and its source. A name has its capitals."""

    symbol: str
    value: str | None
    confidence: float | None  # None for an emendation
    starts_word: bool
    source: ValueSource
    token_index: int


def iter_line_items(result: Decipherment) -> Iterator[tuple[Line, list[TokenItem | Span]]]:
    """Yield each line of `result` with its tokens, cleartext and lost text, in order."""
    items = (
        TokenItem(
            token.symbol,
            result.get_spelling(index),
            result.get_confidence(index),
            result.word_starts[index],
            result.sources[index],
            index,
        )
        for index, token in enumerate(result.tokens)
    )
    return group_by_line(result.ciphertext, items)
