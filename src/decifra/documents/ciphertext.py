"""Tokens, and a document that has been segmented into them."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat
from typing import Any, NamedTuple

from decifra.documents.boundary import Boundary
from decifra.documents.document import Document, Line, Notice, SpanKind
from decifra.documents.interpretation import LITERAL, Interpretation
from decifra.errors import DecifraError

MAX_SYMBOLS = 1_000_000
PUNCTUATION = frozenset(".·,;:()[]<>|")  # never part of a code in a numeric cipher
_MAX_ALTERNATIVE_POSITIONS = 16  # leading symbols of a code whose alternatives are kept


class Separator(IntEnum):
    """What separates a token from the previous one, from weakest to strongest."""

    NONE = 0
    GAP = 1  # a word gap that the cipher shows
    LINE = 2  # a new line or page
    BREAK = 3  # the start of the text, or cleartext or lost text


class Token(NamedTuple):
    """One code, or one written symbol of a code."""

    symbol: str  # as written, without inner spaces and doubt marks, in NFC
    code: str  # for counting and lookup: `symbol` with typing conventions, such as i for 1, undone
    separator: Separator
    page: int
    line: int  # the `number` of the line where it starts
    place: int  # the offset at which it starts in that line's text
    is_uncertain: bool = False  # the transcriber marked it as doubtful
    alternatives: tuple[str, ...] = ()  # the transcriber's other readings of `code`
    is_illegible: bool = False  # it is, or contains, a symbol that could not be read


@dataclass(frozen=True, repr=False)
class Ciphertext:
    """All the cipher of a document, as tokens in order."""

    document: Document
    boundary: Boundary
    tokens: list[Token]
    notices: tuple[Notice, ...] = ()
    interpretation: Interpretation = LITERAL
    side_cost: float = 0.0  # nats that encode what `interpretation` leaves out of the codes

    @property
    def warnings(self) -> list[Notice]:
        """The notices from parsing and from segmentation, in line order."""
        return sorted({*self.document.warnings, *self.notices})

    def __repr__(self) -> str:
        return f"<Ciphertext {self.document.name!r}, {len(self.tokens)} tokens, {self.boundary}>"


# One ciphertext for each of several documents that share a key.
type Segmentation = list[Ciphertext]


def create_tokens(rows: Iterable[tuple[Any, ...]]) -> Iterator[Token]:
    """Convert `rows` of all nine fields to tokens, several times faster than `Token(...)`."""
    return map(tuple.__new__, repeat(Token), rows)


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector while tokens are created in bulk.

    Tokens contain no cycles, and the collector's passes over them would double the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_sign_name(symbol: str, min_length: int = 2) -> bool:
    """Return whether `symbol` names a sign, as `UpTack` and `<sun>` do.

    Among digits, such a sign is a code by itself. The default `min_length` is the DECODE lexer's,
    and suits a single written symbol. A whole code needs a higher one, since it may consist of
    several letters.
    """
    return len(symbol) >= min_length and (symbol[0] == "<" or symbol[:min_length].isalpha())


def iter_cipher_ranges(document: Document) -> Iterator[tuple[Line, int, int, Separator]]:
    """Yield the line, start, end and preceding separator of each range outside all spans."""
    separator = Separator.BREAK
    for line in document.lines:
        if separator is not Separator.BREAK:
            separator = Separator.LINE
        if not line.spans:
            yield line, 0, len(line.text), separator
            separator = Separator.NONE
            continue
        for start, end, span in line.iter_runs():
            if line.text[start:end].strip():
                yield line, start, end, separator
                separator = Separator.NONE
            if span and span.kind in (SpanKind.CLEARTEXT, SpanKind.LOST):
                separator = Separator.BREAK


def check_symbol_count(name: str, symbol_count: int) -> None:
    """Raise `DecifraError` for the document `name` if `symbol_count` exceeds `MAX_SYMBOLS`.

    Callers stop counting at the limit, so the message cannot give the total.
    """
    if symbol_count > MAX_SYMBOLS:
        raise DecifraError(f"{name}: more than {MAX_SYMBOLS:,} cipher symbols")


def join_symbols(symbols: Sequence[Token]) -> Token:
    """Return one code from consecutive written `symbols`. Each alternative changes one symbol."""
    if len(symbols) == 1:
        return symbols[0]
    codes = [token.code for token in symbols]
    alternatives = tuple(
        "".join((*codes[:index], alternative, *codes[index + 1 :]))
        for index, token in enumerate(symbols[:_MAX_ALTERNATIVE_POSITIONS])
        for alternative in token.alternatives
    )
    first = symbols[0]
    return Token(
        "".join([token.symbol for token in symbols]),
        "".join(codes),
        first.separator,
        first.page,
        first.line,
        first.place,
        any(token.is_uncertain for token in symbols),
        alternatives,
        any(token.is_illegible for token in symbols),
    )
