"""A beam search through a code lattice under a language model, with edge posteriors.

A beam holds the model's most probable states at the boundary between two units. Paths that reach
the same state are summed, so a text's cost covers all its segmentations into codes and words.
Costs are in nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.code_lattice import STRIPPED_MARK_COST, CodeLattice
from decifra.decoding.key_index import MIN_WORD_LENGTH, SPACE_ID, OptionTable, ValueRole
from decifra.documents import Separator
from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.models.automaton_kernels import NO_CONTEXT
from decifra.models.counts import CODE_MASK
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import (
    BEAM_WIDTH,
    COST_SHIFT,
    EMPTY_ENTRY,
    LAST_CODE_SHIFT,
    STATE_SHIFT,
    BeamScorerTables,
    advance_beam,
)

INITIAL_STATE = NO_CONTEXT << STATE_SHIFT | CODE_MASK << LAST_CODE_SHIFT
SKIP = -1  # The option of an edge over units that the key does not decode.
VITERBI_WIDTH = 2  # Up to this width, a beam saves time by keeping the best path and not the sum.
WORD_START_BIT = 1  # Of an edge's `entry`: the model put a word space before the value.

_MAX_SKIP_LENGTH = 4  # Symbols of a stream, unless the key's typical code is longer.
_PRUNING_THRESHOLD = 10.0  # States that cost this much more than the best are not extended.
_EDGES_PER_SLOT = 8  # The first guess at the capacity of the edge buffer.
_STATE_MASK = (1 << COST_SHIFT) - (1 << LAST_CODE_SHIFT)
_AFTER_WORD_BIT = CODE_MASK + 1 << LAST_CODE_SHIFT  # A spare bit: the last value was a whole word.
_UNKNOWN_ID = int(ValueRole.UNKNOWN)
_BREAK = int(Separator.BREAK)

_EDGE_DTYPE = np.dtype(
    [
        ("start", np.int32),  # The first unit.
        ("end", np.int32),  # One past the last unit.
        ("source_slot", np.int32),  # In the beam at `start`.
        ("option", np.int32),  # An index into the `OptionTable`, or `SKIP`.
        ("entry", np.int64),  # As `advance_beam` packs it: state, last letter and word start.
        ("cost", np.float64),
        ("posterior", np.float64),  # The probability that the true path takes the edge.
    ]
)
_SLOT_DTYPE = np.dtype(
    [
        ("state", np.int64),
        ("cost", np.float64),  # Of all paths to this slot.
        ("best_edge_cost", np.float64),  # Of the paths that arrive by `best_edge`.
        ("best_edge", np.int64),
        ("posterior", np.float64),  # The probability that the true path passes this slot.
    ]
)


class ErrorPenalties(NamedTuple):
    """Penalties in nats. A skip also costs what its units cost under the null model."""

    missing_code: float = 3.5  # For skipping a code of the typical length that the key lacks.
    wrong_length: float = 6.0  # For skipping any other number of symbols in a stream.
    wrong_code: float = math.inf  # For skipping a code of the key, as an error.
    word_join: float = 0.0  # For each end of a whole-word value that lies inside a word.


DEFAULT_PENALTIES = ErrorPenalties()


class SearchBuffers(NamedTuple):
    """The buffers of one thread.

    With no capacity for edges, the search is a faster one for a model without word spaces.
    """

    beams: NDArray[np.void]  # [unit + 1, slot] of `_SLOT_DTYPE`
    counts: NDArray[np.int32]  # [unit + 2]: the used slots of each beam, and last the edge count
    edges: NDArray[np.void]  # Of `_EDGE_DTYPE`. Edges beyond its capacity are only counted.
    source_entries: NDArray[np.int64]  # The input of `advance_beam`.
    target_entries: NDArray[np.int64]  # Its output.


class SearchResult(NamedTuple):
    """The paths through a lattice under one key."""

    cost: float  # Of all paths together.
    best_path: NDArray[np.void]  # The edges of the best one, in order.
    edges: NDArray[np.void]  # All edges, with their posteriors.


def create_buffers(unit_count: int, beam_width: int, edge_capacity: int = 0) -> SearchBuffers:
    """Allocate the buffers for a lattice of `unit_count` units."""
    return SearchBuffers(
        beams=np.empty((unit_count + 1, beam_width), _SLOT_DTYPE),
        counts=np.zeros(unit_count + 2, np.int32),
        edges=np.empty(edge_capacity, _EDGE_DTYPE),
        source_entries=np.full(BEAM_WIDTH, EMPTY_ENTRY),
        target_entries=np.full(BEAM_WIDTH, EMPTY_ENTRY),
    )


def search_lattice(
    scorer: BeamScorerTables,
    options: OptionTable,
    lattice: CodeLattice,
    key_id: int,
    beam_width: int,
    penalties: ErrorPenalties = DEFAULT_PENALTIES,
    initial_state: int = INITIAL_STATE,
) -> SearchResult:
    """Decode all of `lattice` with one key, keeping `beam_width` states at each unit.

    `initial_state` may be the `entry` of the last edge of the preceding text.
    """
    unit_count, costs = lattice.unit_count, np.zeros(1)
    tasks = np.array([[key_id, 0, unit_count, initial_state & _STATE_MASK]], np.int64)
    buffers = create_buffers(unit_count, beam_width, _EDGES_PER_SLOT * beam_width * unit_count)
    compute_task_costs(scorer, options, lattice, buffers, tasks, penalties, costs)
    edge_count = buffers.counts[-1]
    if edge_count > len(buffers.edges):
        buffers = create_buffers(unit_count, beam_width, edge_count)
        compute_task_costs(scorer, options, lattice, buffers, tasks, penalties, costs)
    edge_indices = np.empty(unit_count, np.int64)
    path_length = _run_backward_pass(buffers, unit_count, costs[0], edge_indices)
    best_path = buffers.edges[edge_indices[:path_length][::-1]]
    return SearchResult(costs[0], best_path, buffers.edges[:edge_count])


def get_edge_value_ids(options: OptionTable, edges: NDArray[np.void]) -> NDArray[np.int32]:
    """Return the value ID of each of `edges`, with `ValueRole.UNKNOWN` for a skip."""
    return np.where(edges["option"] == SKIP, _UNKNOWN_ID, options.value_ids[edges["option"]])


@inline
def _merge_costs(buffers: SearchBuffers, first_cost: float, second_cost: float) -> float:
    """Return the cost of taking either of two paths."""
    if buffers.beams.shape[1] <= VITERBI_WIDTH:
        return min(first_cost, second_cost)
    return min(first_cost, second_cost) - math.log1p(math.exp(-abs(first_cost - second_cost)))


@inline
def _insert_path(buffers: SearchBuffers, unit: int, state: int, cost: float) -> bool:
    """Add a path to the beam before `unit`, and return whether the beam kept it.

    The path merges with a slot of its `state`, takes a free slot, or replaces the worst one.
    """
    beam, slot_count, worst_index = buffers.beams[unit], buffers.counts[unit], 0
    for slot_index in range(slot_count):
        slot = beam[slot_index]
        if slot["state"] == state:
            if cost > slot["cost"] + _PRUNING_THRESHOLD:
                return False
            slot["cost"] = _merge_costs(buffers, slot["cost"], cost)
            if cost < slot["best_edge_cost"]:
                slot["best_edge_cost"], slot["best_edge"] = cost, buffers.counts[-1]
            return True
        if slot["cost"] > beam[worst_index]["cost"]:
            worst_index = slot_index
    if slot_count < len(beam):
        worst_index, buffers.counts[unit] = slot_count, slot_count + 1
    elif cost >= beam[worst_index]["cost"]:
        return False
    slot = beam[worst_index]
    slot["state"], slot["best_edge"], slot["posterior"] = state, buffers.counts[-1], 0.0
    slot["cost"] = slot["best_edge_cost"] = cost
    return True


@inline
def _find_first_option(options: OptionTable, key_id: int, code_id: int) -> int:
    """Return the first option of the key whose code ID is at least `code_id`, by bisection."""
    low, high = signed(options.key_offsets[key_id]), signed(options.key_offsets[key_id + 1])
    while low < high:
        middle = (low + high) >> 1
        if options.code_ids[middle] < code_id:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _extend_paths(
    scorer: BeamScorerTables,
    buffers: SearchBuffers,
    span: tuple[int, int, int],
    choice: tuple[int, int],
    costs: tuple[float, float, float],
) -> None:
    """Extend the states at the start of `span` by one value, and record the edges.

    `span` is the start, the end and the separator before the start. `choice` is the option and
    its value ID. `costs` are the cost of the option, the highest cost of a state that is
    extended, and the word-join penalty.
    """
    start, end, separator = span
    option, value_id = choice
    option_cost, max_source_cost, join_penalty = costs
    is_word = join_penalty > 0 and scorer.spellings[value_id, MIN_WORD_LENGTH - 1] != 0
    for slot_index in range(buffers.counts[start]):
        slot = buffers.beams[start, slot_index]
        if slot["cost"] > max_source_cost:
            continue
        buffers.source_entries[0] = slot["state"]
        min_model_cost = advance_beam(
            scorer, value_id, separator, buffers.source_entries, buffers.target_entries
        )
        for entry in buffers.target_entries:
            if entry == EMPTY_ENTRY:
                break
            edge_cost = option_cost + (min_model_cost + (entry >> COST_SHIFT)) / COST_PER_NAT
            # The last code is 0 after a word space.
            last_code = slot["state"] >> LAST_CODE_SHIFT & CODE_MASK
            if value_id > SPACE_ID and not entry & WORD_START_BIT and last_code:
                is_after_word = slot["state"] & _AFTER_WORD_BIT != 0
                edge_cost += join_penalty * (signed(is_word) + signed(is_after_word))
            entry |= _AFTER_WORD_BIT * is_word
            if _insert_path(buffers, end, entry & _STATE_MASK, slot["cost"] + edge_cost):
                if buffers.counts[-1] < len(buffers.edges):
                    edge = buffers.edges[buffers.counts[-1]]
                    edge["start"], edge["end"], edge["source_slot"] = start, end, slot_index
                    edge["option"], edge["entry"], edge["cost"] = option, entry, edge_cost
                buffers.counts[-1] += 1


@routine
def _run_forward_pass(
    scorer: BeamScorerTables,
    options: OptionTable,
    lattice: CodeLattice,
    buffers: SearchBuffers,
    task: tuple[int, int, int, int],
    penalties: ErrorPenalties,
) -> float:
    """Fill the beams of one task of `compute_task_costs`, and return the cost of all its paths."""
    key_id, first_unit, end_unit, initial_state = task
    for unit in range(first_unit, end_unit + 1):
        buffers.counts[unit] = 0
    _insert_path(buffers, first_unit, initial_state, 0.0)
    buffers.counts[-1] = 0
    typical_length = signed(options.typical_code_lengths[key_id]) if lattice.is_stream else 1
    max_skip_length = max(typical_length, _MAX_SKIP_LENGTH) if typical_length > 1 else 1
    for unit in range(first_unit, end_unit):
        min_cost, separator = np.inf, signed(lattice.separators[unit])
        for slot_index in range(buffers.counts[unit]):
            min_cost = min(min_cost, buffers.beams[unit, slot_index]["cost"])

        decoded_lengths = 0  # A bit for each length at which the key has a code here.
        for arc in range(lattice.arc_offsets[unit], lattice.arc_offsets[unit + 1]):
            length, code_id = signed(lattice.lengths[arc]), signed(lattice.code_ids[arc])
            if unit + length > end_unit or (
                lattice.costs[arc] >= STRIPPED_MARK_COST and options.has_marked_codes[key_id]
            ):
                continue
            option = _find_first_option(options, key_id, code_id)
            while option < options.key_offsets[key_id + 1] and options.code_ids[option] == code_id:
                decoded_lengths |= 1 << length
                cost = np.float64(lattice.costs[arc] + options.costs[option])
                choice = option, signed(options.value_ids[option])
                costs = cost, min_cost + _PRUNING_THRESHOLD, penalties.word_join
                _extend_paths(scorer, buffers, (unit, unit + length, separator), choice, costs)
                option += 1

        for length in range(1, max_skip_length + 1):
            end = unit + length
            if end > end_unit or (length > 1 and lattice.separators[end - 1] == _BREAK):
                break
            penalty = penalties.missing_code if length == typical_length else penalties.wrong_length
            max_source_cost = min_cost
            if decoded_lengths >> length & 1:
                penalty, max_source_cost = penalties.wrong_code, min_cost + _PRUNING_THRESHOLD
            null_costs = lattice.cumulative_null_costs
            cost = null_costs[end] - null_costs[unit] + penalty
            if penalty < math.inf and not len(buffers.edges):
                _insert_path(buffers, end, INITIAL_STATE, min_cost + cost)
            elif penalty < math.inf:
                choice, costs = (signed(SKIP), signed(_UNKNOWN_ID)), (cost, max_source_cost, 0.0)
                _extend_paths(scorer, buffers, (unit, end, separator), choice, costs)

    total_cost = buffers.beams[end_unit, 0]["cost"]
    for slot_index in range(1, buffers.counts[end_unit]):
        total_cost = _merge_costs(buffers, total_cost, buffers.beams[end_unit, slot_index]["cost"])
    return float(total_cost)


@kernel
def compute_task_costs(
    scorer: BeamScorerTables,
    options: OptionTable,
    lattice: CodeLattice,
    buffers: SearchBuffers,
    tasks: NDArray[np.int64],
    penalties: ErrorPenalties,
    costs: NDArray[np.float64],
) -> None:
    """Write the cost of each of `tasks` to `costs`. `buffers` keeps the last task's paths.

    `tasks` has shape [task, 4]: a key ID, the first unit, the end unit and the initial state.
    """
    for index in range(len(tasks)):
        task = tasks[index, 0], tasks[index, 1], tasks[index, 2], tasks[index, 3]
        costs[index] = _run_forward_pass(scorer, options, lattice, buffers, task, penalties)


@kernel
def _run_backward_pass(
    buffers: SearchBuffers, unit_count: int, total_cost: float, edge_indices: NDArray[np.int64]
) -> int:
    """Set the posteriors in `buffers` after a forward pass, and return the best path's length.

    `edge_indices` receives the edges of the best path, last first.
    """
    best_slot = 0
    for slot_index in range(buffers.counts[unit_count]):
        slot = buffers.beams[unit_count, slot_index]
        slot["posterior"] = math.exp(total_cost - slot["cost"])
        if slot["cost"] < buffers.beams[unit_count, best_slot]["cost"]:
            best_slot = slot_index
    for edge_index in range(buffers.counts[-1] - 1, -1, -1):
        edge = buffers.edges[edge_index]
        source = buffers.beams[edge["start"], edge["source_slot"]]
        edge["posterior"] = 0.0
        for slot_index in range(buffers.counts[edge["end"]]):
            slot = buffers.beams[edge["end"], slot_index]
            if slot["state"] == edge["entry"] & _STATE_MASK:
                fraction = math.exp(slot["cost"] - source["cost"] - edge["cost"])
                edge["posterior"] = slot["posterior"] * fraction
        source["posterior"] += edge["posterior"]
    unit, path_length = unit_count, 0
    while unit:
        edge_indices[path_length] = buffers.beams[unit, best_slot]["best_edge"]
        edge = buffers.edges[edge_indices[path_length]]
        unit, best_slot = signed(edge["start"]), signed(edge["source_slot"])
        path_length += 1
    return path_length
