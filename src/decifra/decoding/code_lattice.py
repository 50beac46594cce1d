"""The lattice of all occurrences of a key index's codes in a text.

A unit is a whole code, or in a stream one written symbol. An arc is one code over adjacent units.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.normalization import normalize_code, strip_marks
from decifra.decoding.null_model import compute_null_model_costs
from decifra.documents import Separator, Token

# Arc costs in nats. `STRIPPED_MARK_COST` exceeds any other arc's, so it identifies its arcs.
STRIPPED_MARK_COST = 3.0  # For a key without marks, a mark in the text may be accidental.
_ALTERNATIVE_COST = 1.0  # The transcriber's first reading is the more probable.
_INNER_NULL_COST = 1.25  # A null more often stands between two codes than inside one.
_GAP_CROSSING_COST = 1.5  # A code seldom spans a word gap.

_ILLEGIBLE_CODE = "\0"  # No key has it.


class CodeLattice(NamedTuple):
    """Arcs, sorted by their first unit and then by cost."""

    arc_offsets: NDArray[np.int32]  # [unit + 1]: each unit's first arc, and the end
    code_ids: NDArray[np.int32]  # [arc]
    lengths: NDArray[np.int32]  # [arc]: in units
    costs: NDArray[np.float32]  # [arc]: from `STRIPPED_MARK_COST` up, only for keys without marks
    separators: NDArray[np.uint8]  # [unit]: the `Separator` before it
    cumulative_null_costs: NDArray[np.float64]  # [unit + 1]: nats under the null model
    is_stream: bool

    @property
    def unit_count(self) -> int:
        """The number of units. It is not available in kernels."""
        return len(self.separators)


def build_lattice(
    units: Sequence[Token],
    id_by_code: Mapping[str, int],
    max_code_length: int,
    *,
    is_stream: bool,
    has_mark_notation: bool,
    null_symbols: frozenset[str] = frozenset(),
) -> CodeLattice:
    """Return the arcs of the codes in `id_by_code` over `units`.

    In a stream a code has up to `max_code_length` units, and otherwise one. `has_mark_notation`
    says that `^` and `_` denote marks, as in DECODE, and are not symbols. One of `null_symbols` may
    stand inside a code.
    """
    unit_count = len(units)
    unit_codes = [
        _ILLEGIBLE_CODE if unit.is_illegible else normalize_code(unit.code) for unit in units
    ]
    separators = np.fromiter((unit.separator for unit in units), np.uint8, unit_count)
    arc_lengths = range(1, (max_code_length if is_stream else 1) + 1)

    # Each row of `arcs` is a start, a length, a code ID and a cost.
    variant_arcs = [
        (start, length, id_by_code[code], cost)
        for start, length, code, cost in chain(
            _list_variant_codes(units, unit_codes, arc_lengths, has_mark_notation),
            _list_interrupted_codes(unit_codes, max_code_length, null_symbols),
        )
        if code in id_by_code
    ]
    arcs = np.concatenate(
        [_find_exact_arcs(unit_codes, id_by_code, arc_lengths), np.reshape(variant_arcs, (-1, 4))]
    )
    arcs = arcs[np.lexsort((arcs[:, 3], arcs[:, 0]))]
    starts, lengths, code_ids = arcs[:, :3].T.astype(np.int32)
    last_units = starts + lengths - 1
    break_counts = np.cumsum(separators == Separator.BREAK)
    gap_counts = np.cumsum(separators == Separator.GAP)
    is_unbroken = break_counts[starts] == break_counts[last_units]
    costs = arcs[:, 3] + _GAP_CROSSING_COST * (gap_counts[starts] != gap_counts[last_units])

    symbol_ids = {code: symbol_id for symbol_id, code in enumerate(dict.fromkeys(unit_codes))}
    symbols = np.fromiter(map(symbol_ids.__getitem__, unit_codes), np.intp, unit_count)
    null_costs = compute_null_model_costs(symbols, np.full(unit_count, 1 / len(symbol_ids)))
    arc_offsets = np.searchsorted(starts[is_unbroken], np.arange(unit_count + 1))
    return CodeLattice(
        arc_offsets=arc_offsets.astype(np.int32),
        code_ids=code_ids[is_unbroken],
        lengths=lengths[is_unbroken],
        costs=costs[is_unbroken].astype(np.float32),
        separators=separators,
        cumulative_null_costs=np.append(0, null_costs.cumsum()),
        is_stream=is_stream,
    )


def _find_exact_arcs(
    unit_codes: list[str], id_by_code: Mapping[str, int], arc_lengths: range
) -> NDArray[np.float64]:
    """Return [arc, 4] rows of start, length, code ID and the cost 0, for the units as written."""
    text, offsets = "".join(unit_codes), [0, *accumulate(map(len, unit_codes))]
    code_ids = np.full((len(unit_codes), len(arc_lengths)), -1)
    for length in arc_lengths:
        spans = zip(offsets, offsets[length:], strict=False)
        column = [id_by_code.get(text[start:end], -1) for start, end in spans]
        code_ids[: len(column), length - 1] = column
    starts, columns = np.nonzero(code_ids >= 0)
    return np.column_stack([starts, columns + 1, code_ids[starts, columns], np.zeros(len(starts))])


def _list_variant_codes(
    units: Sequence[Token], unit_codes: list[str], arc_lengths: range, has_mark_notation: bool
) -> Iterator[tuple[int, int, str, float]]:
    """Yield the start, length, code and cost of each span with an alternative or without marks."""
    bare_codes = {
        code: strip_marks(code) if has_mark_notation else code for code in set(unit_codes)
    }
    for index, unit in enumerate(units):
        is_marked = bare_codes[unit_codes[index]] != unit_codes[index]
        if not unit.alternatives and not is_marked:
            continue
        alternatives = list(map(normalize_code, unit.alternatives))
        for length in arc_lengths:
            for start in range(max(0, index - length + 1), min(index, len(units) - length) + 1):
                end = start + length
                prefix, suffix = unit_codes[start:index], unit_codes[index + 1 : end]
                for alternative in alternatives:
                    yield start, length, "".join([*prefix, alternative, *suffix]), _ALTERNATIVE_COST
                # A span with several marks is yielded once, at its first.
                if is_marked and all(bare_codes[code] == code for code in prefix):
                    bare_code = "".join(bare_codes[code] for code in unit_codes[start:end])
                    yield start, length, bare_code, STRIPPED_MARK_COST


def _list_interrupted_codes(
    unit_codes: list[str], max_code_length: int, null_symbols: frozenset[str]
) -> Iterator[tuple[int, int, str, float]]:
    """Yield the start, length, code and cost of each span with one of `null_symbols` inside it."""
    for index, unit_code in enumerate(unit_codes if null_symbols else ()):
        if unit_code in null_symbols:
            for before, after in product(range(1, max_code_length), repeat=2):
                start, end = index - before, index + 1 + after
                if before + after <= max_code_length and start >= 0 and end <= len(unit_codes):
                    code = "".join([*unit_codes[start:index], *unit_codes[index + 1 : end]])
                    yield start, end - start, code, _INNER_NULL_COST
