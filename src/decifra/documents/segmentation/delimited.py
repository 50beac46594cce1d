"""Segmentation of DECODE's written symbols where a dot, a comma or a wide gap ends each code.

A group is the symbols between two delimiters. It is one code unless a delimiter was lost.
"""

import math
import re
from bisect import bisect_left
from collections import Counter
from itertools import accumulate, compress, count, pairwise, repeat
from operator import add, and_, gt, not_, or_, sub

from decifra.documents.boundary import DELIMITERS, Boundary
from decifra.documents.ciphertext import PUNCTUATION, Separator, Token
from decifra.documents.document import Notice
from decifra.documents.segmentation.viterbi import find_best_segmentation
from decifra.documents.symbol_columns import SymbolColumns

type _Group = tuple[str, ...]

_LINE_START = re.compile(b"[%c%c]" % (Separator.LINE, Separator.BREAK))
_MAX_STRAY_FRACTION = 0.08  # of the symbols; more frequent punctuation is taken for symbols
_MIN_DIGIT_FRACTION = 0.5  # of the symbols; otherwise all punctuation is taken for symbols

_MAX_CODE_LENGTH = 8  # symbols
_MAX_UNSPACED_LENGTH = 5  # symbols; a code typed without spaces is never split up to this length
_BOUNDARY_COSTS = (7.0, 0.0, -2.0, 0.0)  # nats, of a boundary restored at each `Separator`
_MIN_USUAL_LENGTH_FRACTION = 0.04  # of the codes, for their length to count as usual
_LENGTH_PSEUDOCOUNT = 0.5
_LONG_LENGTH_PSEUDOCOUNT = 0.1  # from two symbols over the usual length
# A nomenclature's codes may be a digit or two longer than usual, but hardly more.
_MAX_EXCESS_LENGTH, _EXCESS_LENGTH_DIVISOR = 2, 1000
_MAX_REPORTED_CODES = 6  # in a notice


def join_delimited_codes(
    symbols: SymbolColumns, boundary: Boundary, notices: list[Notice]
) -> list[Token]:
    """Join `symbols` into codes at `boundary`, and append a notice for each repair.

    A lost boundary is restored where the parts of a group are likelier codes than the whole.
    """
    codes, separators = symbols.codes, bytes(symbols.separators)
    counts = Counter(codes)
    delimiters = {code for code in counts if code[0] in DELIMITERS.get(boundary.kind, "")}
    strays = _find_stray_punctuation(counts, delimiters)
    if boundary.kind == "space" and "|" in strays and _are_bars_inside_codes(symbols):
        strays.remove("|")
    if strays:
        line_number = symbols.lines[min(map(codes.index, strays))]
        message = f"punctuation ({' '.join(sorted(strays))}) taken to end a code, and set aside"
        notices.append(Notice(line_number, message))
        delimiters |= strays
    starts, ends = find_group_ranges(symbols, boundary, delimiters)
    if boundary.kind != "space":
        restored = _find_lost_boundaries(symbols, separators, starts, ends, notices)
        starts, ends = sorted(starts + restored), sorted(ends + restored)
    tokens = symbols.join_ranges(starts, ends, keep_gaps=boundary.kind == "space")
    # If a line starts with a delimiter, the next code inherits that delimiter's separator.
    for match in _LINE_START.finditer(separators):
        position = match.start()
        if codes[position] in delimiters and (index := bisect_left(starts, position)) < len(tokens):
            separator = max(tokens[index].separator, symbols.separators[position])
            tokens[index] = tokens[index]._replace(separator=separator)
    return tokens


def find_group_ranges(
    symbols: SymbolColumns, boundary: Boundary, delimiters: set[str]
) -> tuple[list[int], list[int]]:
    """Return the start and end indices of the groups. `delimiters` belong to no group."""
    if boundary.kind == "space":
        end_offsets = list(map(add, symbols.offsets, map(len, symbols.written), strict=True))
        for index, (_, _, is_illegible) in symbols.uncertainties.items():
            end_offsets[index] += not is_illegible  # for the doubt mark, which `written` lacks
        follows_space = map(gt, symbols.offsets[1:], end_offsets, strict=False)
        starts_group = map(or_, symbols.separators[1:], follows_space, strict=True)
        edges = set(compress(count(1), starts_group))
    else:
        levels = {Separator.BREAK, Separator.GAP} if boundary.kind == "gap" else {Separator.BREAK}
        edges = set(compress(count(), map(levels.__contains__, symbols.separators)))
    if not delimiters:
        inner_edges = sorted(edges - {0})
        return [0, *inner_edges], [*inner_edges, len(symbols)]
    delimiter_indices = set(compress(count(), map(delimiters.__contains__, symbols.codes)))
    following_indices = set(map((1).__add__, delimiter_indices))
    starts = (edges | following_indices | {0}) - delimiter_indices - {len(symbols)}
    ends = (edges | delimiter_indices | {len(symbols)}) - following_indices - {0}
    return sorted(starts), sorted(ends)


def _find_stray_punctuation(counts: Counter[str], delimiters: set[str]) -> set[str]:
    """Return the rare punctuation marks of a numeric cipher, other than its `delimiters`."""
    digit_count = sum(n for code, n in counts.items() if code[0].isdigit())
    symbol_count = counts.total() - sum(counts[code] for code in delimiters)
    if digit_count <= _MIN_DIGIT_FRACTION * symbol_count:
        return set()
    max_count = max(1, _MAX_STRAY_FRACTION * symbol_count)
    return {
        code for code, n in counts.items() if code in PUNCTUATION and n <= max_count
    } - delimiters


def _are_bars_inside_codes(symbols: SymbolColumns) -> bool:
    """Return whether no space is beside any `|`, so that it joins alternatives as in `24|22`."""
    offsets = symbols.offsets
    return all(
        0 < index < len(symbols) - 1 and offsets[index + 1] - offsets[index - 1] == 2
        for index, code in enumerate(symbols.codes)
        if code == "|"
    )


def _find_lost_boundaries(
    symbols: SymbolColumns,
    separators: bytes,
    starts: list[int],
    ends: list[int],
    notices: list[Notice],
) -> list[int]:
    """Return the symbol indices at which the groups from `starts` to `ends` should be split."""
    groups = list(map(tuple(symbols.codes).__getitem__, map(slice, starts, ends, strict=True)))
    # A group is contiguous if all its inner separators are `Separator.NONE`, which is 0.
    inner_starts = list(map((1).__add__, starts))
    none_counts = map(separators.count, repeat(0), inner_starts, ends, strict=False)
    interruption_counts = map(
        sub, map(sub, ends, inner_starts, strict=True), none_counts, strict=True
    )
    is_contiguous = list(map(not_, interruption_counts))
    model = _CodeModel(Counter(compress(groups, is_contiguous)))
    usual_codes = {
        code for code in model.counts if len(code) <= model.max_length and model.is_allowed(code)
    }
    is_usual = map(and_, is_contiguous, map(usual_codes.__contains__, groups), strict=True)
    edge_cache: dict[tuple[_Group, bytes], list[int]] = {}
    boundaries: list[int] = []
    for index in compress(count(), map(not_, is_usual)):
        group, start, end = groups[index], starts[index], ends[index]
        width = symbols.offsets[end - 1] - symbols.offsets[start] + 1
        if (
            is_contiguous[index]
            and width == len(group) <= _MAX_UNSPACED_LENGTH
            and model.is_allowed(group)
        ):
            continue  # typed without spaces, so the transcriber saw one code
        group_separators = separators[start:end]
        if (group, group_separators) not in edge_cache:
            edge_cache[group, group_separators] = model.split_group(group, group_separators)
        edges = edge_cache[group, group_separators]
        boundaries += [start + edge for edge in edges[1:-1]]
        # A boundary at a line end, or beside a letter that stands alone, needs no notice.
        if any(
            group_separators[edge] < Separator.LINE and model.is_allowed(group[edge - 1 : edge + 1])
            for edge in edges[1:-1]
        ):
            ranges = pairwise(edges[: _MAX_REPORTED_CODES + 1])
            parts = " ".join("".join(group[left:right]) for left, right in ranges)
            notices.append(Notice(symbols.lines[start], f"a boundary seems lost; read as {parts}"))
    return boundaries


class _CodeModel:
    """A unigram model of codes, estimated from the `counts` of the contiguous groups."""

    def __init__(self, counts: Counter[_Group]) -> None:
        self.counts, self.total_count = counts, counts.total() + 1
        self.length_counts: Counter[int] = Counter()
        letter_initial_count = single_letter_count = 0
        for code, code_count in counts.items():
            self.length_counts[len(code)] += code_count
            letter_initial_count += code_count * (len(code) > 1 and not code[0][0].isdigit())
            single_letter_count += code_count * (len(code) == 1 and code[0].isalpha())
        self.letters_stand_alone = single_letter_count > 2 * letter_initial_count
        self.single_symbols = {code[0] for code in counts if len(code) == 1}
        min_count = _MIN_USUAL_LENGTH_FRACTION * self.total_count
        usual_lengths = [length for length, n in self.length_counts.items() if n > min_count]
        self.max_length = max(usual_lengths, default=_MAX_CODE_LENGTH)

    def is_allowed(self, code: _Group) -> bool:
        """Return false if `code` joins a letter to other symbols where letters stand alone.

        Letters that are written together stay so if one of them is never written alone.
        """
        return (
            not self.letters_stand_alone
            or len(code) == 1
            or all(symbol[0].isdigit() for symbol in code)
            or (
                self.counts[code] > 1
                and all(map(str.isalpha, code))
                and not self.single_symbols.issuperset(code)
            )
        )

    def compute_cost(self, code: _Group) -> float:
        """Return the cost of `code` in nats, with back-off to its length and uniform digits."""
        if not self.is_allowed(code):
            return math.inf
        excess_length = max(0, len(code) - self.max_length)
        # An overlong code must not be supported by the very occurrence that is in question.
        code_count = self.counts[code] - (excess_length > 0 and code in self.counts)
        pseudocount = _LONG_LENGTH_PSEUDOCOUNT if excess_length > 1 else _LENGTH_PSEUDOCOUNT
        backoff = (
            (self.length_counts[len(code)] + pseudocount) / self.total_count * 10.0 ** -len(code)
        )
        if excess_length > _MAX_EXCESS_LENGTH:
            backoff /= _EXCESS_LENGTH_DIVISOR
        distinct_count = len(self.counts)
        smoothed_count = code_count + distinct_count * backoff + backoff
        return -math.log(smoothed_count / (self.total_count + distinct_count))

    def split_group(self, group: _Group, separators: bytes) -> list[int]:
        """Return the edges of the likeliest codes in `group`, from 0 to its length."""
        lengths = find_best_segmentation(
            len(group),
            _MAX_CODE_LENGTH,
            lambda start, end: self.compute_cost(group[start:end]),
            boundary_costs=[_BOUNDARY_COSTS[separator] for separator in separators],
        )
        return list(accumulate(lengths, initial=0))
