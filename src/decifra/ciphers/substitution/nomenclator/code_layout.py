"""What the written form of the codes says about which of them stand together in the key."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext

MAX_MARK_COUNT = 6
ROW_VOWELS = "aeiou"

_MAX_GAP = 60  # Numbers that are further apart say nothing about each other.
_MAX_INDEXED_GAP = 15  # Codes such as b387 may number each initial letter's words afresh.
_SPELLED_GAP = 3  # between codes such as "dax" and "die", which have no number
_COLUMN_STRIDE = 10  # A table that is filled down its columns steps by this number.
_MAX_COLUMN_GAP = 3
_MIN_COLUMN_FRACTION = 0.4  # of the symbols must have a neighbour in their column
_MIN_SERIES_SIZE = 3
_MAX_DIGIT_COUNT = 5
_MIN_MARKED_COUNT = 4
_MARKED_CODE = re.compile(r"([^\W_]+)([\W_]+|(?<=\d)[^\W\d]\W*)")
_INDEXED_CODE = re.compile(r"([^\W\d]+)([0-9]{1,5})")
_SYLLABIC_CODE = re.compile("([b-df-hj-np-tv-z]?)([aeiou])([b-df-hj-np-tv-z]?)")


class _Code(NamedTuple):
    """A symbol's position in its series, by which it sorts."""

    prefix: str
    number: int
    symbol: int


@dataclass(frozen=True, eq=False)
class CodeLayout:
    """The symbols in the order in which the key probably lists them, one series after another."""

    symbols: NDArray[np.intp]  # [link]
    gaps: NDArray[np.intp]  # [link]: the steps from the code before; 0 at the start of a series
    adds_digit: NDArray[np.bool]  # [link]: whether its number is longer than the one before


@dataclass(frozen=True, eq=False)
class MarkLinks:
    """The pairs of symbols of which one is the other's code with a mark, such as 21 and 21*."""

    edges: NDArray[np.int32]  # [edge]: the plain symbol, the marked symbol and the mark
    symbol_count: int

    @cached_property
    def incident_edges(self) -> NDArray[np.int32]:
        """[edge end], by symbol: the symbol, the other one, the mark, and 1 if it is plain."""
        plain, marked, marks = self.edges.T
        as_marked = np.column_stack([marked, plain, marks, np.zeros_like(marks)])
        as_plain = np.column_stack([plain, marked, marks, np.ones_like(marks)])
        ends = np.concatenate([as_marked, as_plain])
        return ends[np.argsort(ends[:, 0], kind="stable")]

    @cached_property
    def incident_offsets(self) -> NDArray[np.intp]:
        """[symbol]: where its rows of `incident_edges` start; and the end."""
        return np.searchsorted(self.incident_edges[:, 0], np.arange(self.symbol_count + 1))


@lru_cache(maxsize=16)
def list_layouts(ciphertext: EncodedCiphertext) -> list[CodeLayout]:
    """Return the layout in numerical order and, if the codes allow it, the one by columns."""
    numbered: defaultdict[object, list[_Code]] = defaultdict(list)
    columns: defaultdict[object, list[_Code]] = defaultdict(list)
    lettered: defaultdict[object, list[_Code]] = defaultdict(list)
    for symbol, code in enumerate(ciphertext.codes):
        digits = re.sub("[^0-9]", "", code)
        if match := _INDEXED_CODE.fullmatch(code):
            lettered["indexed"].append(_Code(match[1], int(match[2]), symbol))
        elif 0 < len(digits) <= _MAX_DIGIT_COUNT:
            # A mark on each digit, as in 1+5+, is the same as one mark on the number.
            marks = "".join(dict.fromkeys(re.sub("[0-9]", "", code)))
            row, column = divmod(int(digits), _COLUMN_STRIDE)
            numbered[marks].append(_Code("", int(digits), symbol))
            columns[marks, column].append(_Code("", row, symbol))
        elif len(code) > 1 and (match := _SYLLABIC_CODE.fullmatch(code)):
            frame = _Code(match[1] + match[3], ROW_VOWELS.index(match[2]), symbol)
            lettered[bool(match[1]), bool(match[3])].append(frame)
        elif code != UNREAD_CODE:
            lettered[min(len(code), 3)].append(_Code(code, 0, symbol))
    other_links = [link for kind, codes in lettered.items() for link in _link_lettered(kind, codes)]
    layouts = [_create_layout([*_link_numbers(numbered.values()), *other_links])]
    column_links = [*_link_numbers(columns.values())]
    close_count = sum(0 < gap <= _MAX_COLUMN_GAP for _, gap, _ in column_links)
    if close_count >= _MIN_COLUMN_FRACTION * len(ciphertext.codes):
        layouts.append(_create_layout([*column_links, *other_links]))
    return layouts


@lru_cache(maxsize=16)
def link_marks(ciphertext: EncodedCiphertext) -> MarkLinks:
    """Link each code to the same code with one of the most frequent marks."""
    symbols = {code: symbol for symbol, code in enumerate(ciphertext.codes)}
    pairs_by_mark: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for symbol, code in enumerate(ciphertext.codes):
        if (match := _MARKED_CODE.fullmatch(code)) and match[1] in symbols:
            pairs_by_mark[match[2]].append((symbols[match[1]], symbol))
    ranked = sorted(pairs_by_mark.values(), key=len, reverse=True)[:MAX_MARK_COUNT]
    edges = [
        (*pair, mark)
        for mark, pairs in enumerate(ranked)
        if len(pairs) >= _MIN_MARKED_COUNT
        for pair in pairs
    ]
    return MarkLinks(np.array(edges, np.int32).reshape(-1, 3), len(ciphertext.codes))


def count_row_codes(ciphertext: EncodedCiphertext) -> int:
    """Return the codes that stand in rows of one consonant and several vowels, as ga ge go do."""
    matches = filter(None, map(_SYLLABIC_CODE.fullmatch, ciphertext.codes))
    row_sizes = Counter((match[1], match[3]) for match in matches if match[1] or match[3])
    return sum(size for size in row_sizes.values() if size > 1)


type _Link = tuple[int, int, bool]  # the fields of `CodeLayout`


def _create_layout(links: Sequence[_Link]) -> CodeLayout:
    symbols, gaps, adds_digit = np.array(links, np.intp).reshape(-1, 3).T
    return CodeLayout(symbols.copy(), gaps.copy(), adds_digit > 0)


def _iter_neighbours(codes: list[_Code]) -> Iterator[tuple[_Code | None, _Code]]:
    """Yield each code of a series in order, after the one before it. A tiny series is skipped."""
    if len(codes) >= _MIN_SERIES_SIZE:
        ordered = sorted(codes)
        yield from zip([None, *ordered], ordered, strict=False)


def _link_numbers(series: Iterable[list[_Code]]) -> Iterator[_Link]:
    for codes in series:
        for previous, code in _iter_neighbours(codes):
            if previous is None or code.number - previous.number > _MAX_GAP:
                yield code.symbol, 0, False
            else:
                adds_digit = previous.number > 9 and len(str(code.number)) > len(
                    str(previous.number)
                )
                yield code.symbol, max(1, code.number - previous.number), adds_digit


def _link_lettered(kind: object, codes: list[_Code]) -> Iterator[_Link]:
    """Codes such as "xa" count on from row to row, so that a gap keeps the vowels in phase."""
    for previous, code in _iter_neighbours(codes):
        if previous is None:
            yield code.symbol, 0, False
            continue
        gap, is_same_row = code.number - previous.number, code.prefix == previous.prefix
        if kind == "indexed":
            gap = min(gap, _MAX_INDEXED_GAP) if is_same_row else _MAX_INDEXED_GAP
        elif not is_same_row:
            gap = _SPELLED_GAP if isinstance(kind, int) else gap + len(ROW_VOWELS)
        yield code.symbol, max(1, gap), False
