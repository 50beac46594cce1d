"""Written symbols in columnar form, so that only the codes joined from them become tokens."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress, count, repeat
from operator import itemgetter
from typing import Any, Self

from decifra.documents.boundary import Boundary
from decifra.documents.ciphertext import (
    Ciphertext,
    Separator,
    Token,
    create_tokens,
    join_symbols,
    pause_garbage_collection,
)

# The last three fields of a `Token`: is_uncertain, alternatives and is_illegible.
type Uncertainty = tuple[bool, tuple[str, ...], bool]
CERTAIN: Uncertainty = False, (), False
_UNCERTAINTY_FIELD = Token._fields.index("is_uncertain")


@dataclass
class SymbolColumns:
    """One list for each field of `Token`. `uncertainties` is sparse, and keyed by symbol index."""

    written: list[str] = field(default_factory=list)
    codes: list[str] = field(default_factory=list)
    separators: list[Separator] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    uncertainties: dict[int, Uncertainty] = field(default_factory=dict)

    @classmethod
    def from_tokens(cls, tokens: Sequence[Token]) -> Self:
        """Return `tokens` transposed into columns."""
        symbols = cls()
        for field_index, column in enumerate(symbols._columns):
            column += map(itemgetter(field_index), tokens)
        for index in compress(count(), map(itemgetter(_UNCERTAINTY_FIELD), tokens)):
            token = tokens[index]
            symbols.uncertainties[index] = True, token.alternatives, token.is_illegible
        return symbols

    @property
    def _columns(self) -> tuple[list[Any], ...]:
        return self.written, self.codes, self.separators, self.pages, self.lines, self.offsets

    def __len__(self) -> int:
        return len(self.codes)

    def get_prefix(self, length: int) -> SymbolColumns:
        """Return a copy of the first `length` symbols."""
        uncertainties = {
            index: fields for index, fields in self.uncertainties.items() if index < length
        }
        prefix = SymbolColumns(uncertainties=uncertainties)
        for column, source in zip(prefix._columns, self._columns, strict=True):
            column += source[:length]
        return prefix

    def get_token(self, index: int) -> Token:
        """Return the symbol at `index` as a token."""
        uncertainty = self.uncertainties.get(index, CERTAIN)
        return Token._make((*map(itemgetter(index), self._columns), *uncertainty))

    def to_tokens(self) -> list[Token]:
        """Return one token for each symbol."""
        tokens = list(create_tokens(zip(*self._columns, *map(repeat, CERTAIN), strict=False)))
        for index in self.uncertainties:
            tokens[index] = self.get_token(index)
        return tokens

    def join_ranges(
        self, starts: Sequence[int], ends: Sequence[int], keep_gaps: bool = True
    ) -> list[Token]:
        """Return the result of `join_symbols` for each range from `starts[i]` to `ends[i]`.

        The ranges must be ascending and disjoint. If `keep_gaps` is false, a gap before a range is
        only a code boundary, and becomes `Separator.NONE`.
        """
        ranges = list(map(slice, starts, ends, strict=True))
        codes = _concatenate_ranges(self.codes, ranges)
        written = codes if self.written == self.codes else _concatenate_ranges(self.written, ranges)
        gap = Separator.GAP if keep_gaps else Separator.NONE
        separator_table = (Separator.NONE, gap, Separator.LINE, Separator.BREAK)
        separators, *locations = (map(column.__getitem__, starts) for column in self._columns[2:])
        separators = map(separator_table.__getitem__, separators)
        rows = zip(written, codes, separators, *locations, *map(repeat, CERTAIN), strict=False)
        tokens = list(create_tokens(rows))
        for index in {bisect_right(starts, position) - 1 for position in self.uncertainties} - {-1}:
            parts = list(map(self.get_token, range(starts[index], ends[index])))
            tokens[index] = join_symbols(parts)._replace(separator=tokens[index].separator)
        return tokens

    def join_lengths(self, lengths: Sequence[int]) -> list[Token]:
        """Return consecutive codes of `lengths` symbols each."""
        edges = list(accumulate(lengths, initial=0))
        return self.join_ranges(edges[:-1], edges[1:])


def _concatenate_ranges(symbols: list[str], ranges: list[slice]) -> list[str]:
    if len(text := "".join(symbols)) == len(symbols):  # one character each: slice the string
        return list(map(text.__getitem__, ranges))
    return list(map("".join, map(symbols.__getitem__, ranges)))


@pause_garbage_collection()
def merge_tokens(
    ciphertext: Ciphertext, lengths: Sequence[int], boundary: Boundary | None = None
) -> Ciphertext:
    """Return `ciphertext` with its tokens joined into codes of `lengths` tokens each.

    `boundary` describes the result, and is `mixed` by default.
    """
    if sum(lengths) != len(ciphertext.tokens):
        raise ValueError(
            f"lengths must sum to the token count {len(ciphertext.tokens)}, got {sum(lengths)}"
        )
    if min(lengths) < 1:
        raise ValueError(f"each of lengths must be at least 1, got {min(lengths)}")
    tokens = SymbolColumns.from_tokens(ciphertext.tokens).join_lengths(lengths)
    return Ciphertext(
        ciphertext.document, boundary or Boundary("mixed"), tokens, ciphertext.notices
    )
