"""Beam search over hidden word boundaries: a plaintext's cost, summed over its segmentations.

A beam holds the `BEAM_WIDTH` best automaton states after a token. Each entry is one int64, so
that entries sort by cost. From the highest bits it packs the cost, the state, the last code, and
a backpointer: the index of its parent entry, and whether a space precedes the token. All integer
costs are in 1/COST_PER_NAT nats.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.models.automaton_kernels import NO_CONTEXT, WORD_START, advance_state, count_bits
from decifra.models.backoff_automaton import NODE_MASK
from decifra.models.boundary_costs import BREAK, HIDDEN_SPACES, BoundaryCosts
from decifra.models.counts import CODE_MASK
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.text.alphabet import SPACE, Alphabet

BEAM_WIDTH = 4
EMPTY_ENTRY = (1 << 62) - 1
COST_SHIFT, STATE_SHIFT, LAST_CODE_SHIFT, PARENT_SHIFT = 40, 16, 8, 1
BACKPOINTER_MASK = (1 << LAST_CODE_SHIFT) - 1
_UNKNOWN_CODE = CODE_MASK  # the last code after a token whose letters are not known

_PRUNING_THRESHOLD = 6 * COST_PER_NAT  # entries that cost this much more than the best are dropped
_STEM_COST = COST_PER_NAT  # an unknown code word is a stem, and the next tokens spell its ending
_WHOLE_WORD_COST = COST_PER_NAT // 2  # an unknown code word ends its word
_MID_WORD_COST = 2 * COST_PER_NAT  # an unknown code word starts inside a word
_REPEATED_SPACE_COST = 2 * COST_PER_NAT  # a space code follows a space
_UNKNOWN_DOUBLING_COST = 8 * COST_PER_NAT  # a doubling sign follows no known letter
# The cost reduction from summing the probabilities of two paths, by their difference in cost.
_MERGE_SAVINGS = np.rint(COST_PER_NAT * np.log1p(np.exp(-np.arange(64) / COST_PER_NAT))).astype(
    np.int64
)


class ValueKind(IntEnum):
    """How the language model scores a token's value."""

    LETTERS = 0  # any number of characters; none for a null
    DOUBLING = 1  # repeats the previous letter
    UNKNOWN = 2  # unread text, which resets the context
    WORD = 3  # a code word whose text is not known


_DOUBLING, _UNKNOWN, _WORD = int(ValueKind.DOUBLING), int(ValueKind.UNKNOWN), int(ValueKind.WORD)


class BeamScorerTables(NamedTuple):
    """A language model, and the values that a token may have."""

    nodes: NDArray[np.int64]  # a `backoff_automaton`
    kinds: NDArray[np.uint8]  # [value]: its `ValueKind`
    spellings: NDArray[np.int64]  # [value, position]: a bit for each allowed code; 0 terminates
    token_costs: NDArray[np.int32]  # [value]: its cost in addition to that of its characters
    boundary_costs: NDArray[np.int32]  # [separator before a token, whether a word starts there]


class BeamTrellis(NamedTuple):
    """A token sequence, and the beams and costs from scoring it under one key."""

    symbols: NDArray[np.int32]  # [token]
    separators: NDArray[np.uint8]  # [token]: its row of `boundary_costs`
    beams: NDArray[np.int64]  # [row, entry]: before each token, after the last, and 2 scratch rows
    costs: NDArray[np.int32]  # [token]: what it added to the cost of the best entry


def create_scorer_tables(
    nodes: NDArray[np.int64],
    kinds: NDArray[np.uint8],
    spellings: NDArray[np.int64],
    boundary_costs: BoundaryCosts | NDArray[np.floating],
    token_costs: NDArray[np.floating] | None = None,
) -> BeamScorerTables:
    """Return the tables, with `boundary_costs` and `token_costs` (default 0) given in nats."""
    if token_costs is None:
        token_costs = np.zeros(len(kinds))
    return BeamScorerTables(
        nodes,
        kinds,
        spellings,
        (COST_PER_NAT * token_costs).astype(np.int32),
        (COST_PER_NAT * np.asarray(boundary_costs)).astype(np.int32),
    )


def create_trellis(symbols: NDArray[np.int32], separators: NDArray[np.uint8]) -> BeamTrellis:
    """Return an unscored trellis that begins at a word start. Both arrays are indexed by token."""
    beams = np.full((len(symbols) + 3, BEAM_WIDTH), EMPTY_ENTRY)
    beams[0, 0] = WORD_START << STATE_SHIFT
    return BeamTrellis(symbols, separators, beams, np.zeros(len(symbols), np.int32))


def find_word_starts(
    nodes: NDArray[np.int64], alphabet: Alphabet, values: Sequence[str | None]
) -> list[bool]:
    """Return whether a word starts at each of `values`, on the best path through `nodes`.

    `nodes` must have the word space. A value is normalized text, or None for an unread token.
    """
    value_ids = {value: value_id for value_id, value in enumerate(dict.fromkeys(values))}
    value_codes = [alphabet.encode(alphabet.restrict_text(value or "")) for value in value_ids]
    spellings = np.zeros((len(value_ids), max(map(len, value_codes), default=0) + 1), np.int64)
    for spelling, codes in zip(spellings, value_codes, strict=True):
        spelling[: len(codes)] = 1 << codes.astype(np.int64)
    kinds = [ValueKind.UNKNOWN if value is None else ValueKind.LETTERS for value in value_ids]
    tables = create_scorer_tables(nodes, np.array(kinds, np.uint8), spellings, HIDDEN_SPACES)
    symbols = np.array([value_ids[value] for value in values], np.int32)
    trellis = create_trellis(symbols, np.zeros(len(values), np.uint8))
    score_trellis(tables, trellis, np.arange(len(value_ids), dtype=np.int32))
    word_starts = np.zeros(len(values), np.bool)
    trace_best_path(trellis, word_starts, np.zeros(len(values), np.uint8))
    return list(map(bool, word_starts))


@inline
def pack_beam_entry(cost: int, state: int, last_code: int, backpointer: int) -> int:
    return cost << COST_SHIFT | state << STATE_SHIFT | last_code << LAST_CODE_SHIFT | backpointer


@inline
def insert_beam_entry(beam: NDArray[np.int64], entry: int) -> None:
    """Insert `entry` into the sorted `beam`, merging it with an entry of the same state."""
    index = BEAM_WIDTH - 1
    for other in range(BEAM_WIDTH):
        if not (beam[other] ^ entry) >> STATE_SHIFT & NODE_MASK:
            difference = abs((beam[other] >> COST_SHIFT) - (entry >> COST_SHIFT))
            saving = _MERGE_SAVINGS[min(difference, len(_MERGE_SAVINGS) - 1)]
            entry = min(entry, beam[other]) - (saving << COST_SHIFT)
            index = other
            break
    if entry < beam[index]:
        while index and entry < beam[index - 1]:
            beam[index] = beam[index - 1]
            index -= 1
        beam[index] = entry


@inline
def _extend_entry(
    tables: BeamScorerTables, value: int, entry: int, beam: NDArray[np.int64]
) -> None:
    """Append the characters of `value` to `entry`, and insert the results into `beam`.

    Where a position allows several codes, only the best is kept, except at the last position.
    """
    cost, state = entry >> COST_SHIFT, entry >> STATE_SHIFT & NODE_MASK
    last_code, backpointer = entry >> LAST_CODE_SHIFT & CODE_MASK, entry & BACKPOINTER_MASK
    kind, spelling = tables.kinds[unsigned(value)], tables.spellings[unsigned(value)]
    code_bits = 1 << last_code if kind == _DOUBLING else spelling[0]
    if kind == _UNKNOWN:
        state, last_code = NO_CONTEXT, _UNKNOWN_CODE
    elif kind == _WORD:
        insert_beam_entry(
            beam, pack_beam_entry(cost + _STEM_COST, NO_CONTEXT, _UNKNOWN_CODE, backpointer)
        )
        cost, state, last_code = cost + _WHOLE_WORD_COST, WORD_START, _UNKNOWN_CODE
    elif code_bits == 1 << SPACE and (last_code == SPACE or state == WORD_START):
        cost += _REPEATED_SPACE_COST * (last_code == SPACE)
        code_bits, last_code = 0, SPACE
    elif kind == _DOUBLING and last_code == _UNKNOWN_CODE:
        cost, code_bits = cost + _UNKNOWN_DOUBLING_COST, 0
    next_position = 1
    while code_bits:
        next_code_bits, best_entry = spelling[next_position], EMPTY_ENTRY
        while code_bits:
            code = count_bits((code_bits & -code_bits) - 1)  # the lowest set bit
            code_bits &= code_bits - 1
            code_cost, next_state = advance_state(tables.nodes, state, code)
            entry = pack_beam_entry(cost + code_cost, next_state, code, backpointer)
            if next_code_bits:
                best_entry = min(best_entry, entry)
            else:
                insert_beam_entry(beam, entry)
        if not next_code_bits:
            return
        cost, state = best_entry >> COST_SHIFT, best_entry >> STATE_SHIFT & NODE_MASK
        code_bits, next_position = next_code_bits, next_position + 1
    insert_beam_entry(beam, pack_beam_entry(cost, state, last_code, backpointer))


@routine
def advance_beam(
    tables: BeamScorerTables,
    value: int,
    separator: int,
    beam: NDArray[np.int64],
    next_beam: NDArray[np.int64],
) -> int:
    """Fill `next_beam` from `beam` for a token with `value`, and return the token's cost.

    Both beams have length `BEAM_WIDTH`, and hold costs relative to their best entry.
    `separator` is the token's row of `tables.boundary_costs`.
    """
    for index in range(BEAM_WIDTH):
        next_beam[index] = EMPTY_ENTRY
    kind, first_code_bits = tables.kinds[unsigned(value)], tables.spellings[unsigned(value), 0]
    is_inner_null = kind < _DOUBLING and first_code_bits == 0 and separator == 0
    for parent in range(1 if separator == BREAK else BEAM_WIDTH):
        if beam[parent] == EMPTY_ENTRY:
            break
        for has_space in range(1 if is_inner_null else 2):
            cost, state = beam[parent] >> COST_SHIFT, beam[parent] >> STATE_SHIFT & NODE_MASK
            last_code = beam[parent] >> LAST_CODE_SHIFT & CODE_MASK
            if separator == BREAK:
                state, last_code = (WORD_START, SPACE) if has_space else (NO_CONTEXT, _UNKNOWN_CODE)
                cost += tables.boundary_costs[separator, has_space]
            elif last_code == SPACE or state == WORD_START:
                if has_space:
                    continue
                cost += min(
                    tables.boundary_costs[separator, 0], tables.boundary_costs[separator, 1]
                )
            elif has_space:
                cost += tables.boundary_costs[separator, 1]
                if cost > (next_beam[0] >> COST_SHIFT) + _PRUNING_THRESHOLD:
                    continue
                space_cost, state = advance_state(tables.nodes, state, SPACE)
                cost, last_code = cost + space_cost, SPACE
            else:
                cost += tables.boundary_costs[separator, 0] + _MID_WORD_COST * (kind == _WORD)
            if cost <= (next_beam[0] >> COST_SHIFT) + _PRUNING_THRESHOLD:
                entry = pack_beam_entry(cost, state, last_code, parent << PARENT_SHIFT | has_space)
                _extend_entry(tables, value, entry, next_beam)
    min_cost = next_beam[0] >> COST_SHIFT
    for index in range(BEAM_WIDTH):
        is_pruned = (next_beam[index] >> COST_SHIFT) - min_cost > _PRUNING_THRESHOLD
        next_beam[index] = EMPTY_ENTRY if is_pruned else next_beam[index] - (min_cost << COST_SHIFT)
    return signed(min_cost + tables.token_costs[unsigned(value)])


@kernel
def score_trellis(tables: BeamScorerTables, trellis: BeamTrellis, key: NDArray[np.int32]) -> int:
    """Fill `trellis` under `key`, which maps symbols to values, and return its total cost."""
    total_cost = 0
    for index in range(len(trellis.symbols)):
        value, separator = signed(key[trellis.symbols[index]]), signed(trellis.separators[index])
        beam, next_beam = trellis.beams[index], trellis.beams[index + 1]
        trellis.costs[index] = advance_beam(tables, value, separator, beam, next_beam)
        total_cost += trellis.costs[index]
    return total_cost


@kernel
def trace_best_path(
    trellis: BeamTrellis, word_starts: NDArray[np.bool], last_codes: NDArray[np.uint8]
) -> None:
    """Write whether a space precedes each token, and its last code, on the best path.

    `trellis` must have been filled by `score_trellis`. Both outputs are indexed by token.
    """
    entry_index = 0
    for row in range(len(trellis.symbols), 0, -1):
        entry = trellis.beams[row, entry_index]
        word_starts[row - 1], last_codes[row - 1] = entry & 1, entry >> LAST_CODE_SHIFT & CODE_MASK
        entry_index = (entry & BACKPOINTER_MASK) >> PARENT_SHIFT
