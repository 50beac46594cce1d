"""One forward-backward pass over the alignments of codes with substrings of the plaintext.

An arc's weight is the likelihood ratio of its substring as the code's value against a random
substring. It is estimated from the code's *other* occurrences (leave-one-out), so that no arc
supports itself. `lattice` defines the terms.
"""

from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from decifra.alignment.lattice import (
    BETWEEN_WORDS_ID,
    ILLEGIBLE_ID,
    INSIDE_WORD_ID,
    LENGTH_COUNT,
    MAX_VALUE_LENGTH,
    NO_CODE,
    SKIPPED,
    Arcs,
    Band,
    FloatArray,
    IntArray,
    SubstringTable,
)
from decifra.kernels.jit import inline, kernel, routine, signed

# The states of a cell, by the arc that reached it. _READY is the sum of the other three plus the
# paths that go on over letters without a code.
_AFTER_LETTERS, _AFTER_SKIP, _READY, _AFTER_EMPTY = range(4)
_STATE_COUNT = 4

# The weights of the transitions that pair nothing.
_EXTRA_LETTER_WEIGHT = 0.002  # one letter without a code
_GAP_OPEN_WEIGHT = 1e-4  # a passage that only one of the texts has
_EDGE_GAP_OPEN_WEIGHT = 0.003  # a heading or an ending that only the plaintext has
_SKIP_EXTENSION_WEIGHT = 0.8  # each further row of a passage that only the ciphertext has

# The model of a code's values.
_ERROR_RATE = 0.05  # the fraction of a code's occurrences expected to disagree with the rest
_LENGTH_PRIOR_WEIGHT = 0.03  # keeps every length possible however often a code has another
_MIN_ILLEGIBLE_WEIGHT = 0.05

# Pruning, by forward weight relative to the row. It saves most of the time.
_MIN_WEIGHT_FOR_ANY_LENGTH = 1e-6
_MIN_WEIGHT_FOR_SHORT_VALUES = 1e-12  # below this, at most one letter is tried
_MAX_SHORT_LENGTH = 3
_MIN_CELL_WEIGHT = 1e-60
_MIN_PATH_WEIGHT = 1e-11  # of the paths through an arc, before its own weight is computed
_MIN_ARC_PROBABILITY = 3e-4
_EPSILON = 1e-200  # prevents division by zero where no path exists

# The output buffer holds this many arcs for each cell and width, up to a base plus some per row.
_MAX_ARCS_PER_CELL = 4
_BASE_ARC_CAPACITY, _ARC_CAPACITY_PER_ROW = 2_000_000, 20

# A larger band is processed in blocks of about this many cells, of 64 bytes each.
_BLOCK_CELL_COUNT = 1_500_000

_EMPTY_KEY = -1
_CODE_SHIFT = 32
_CODE_MULTIPLIER, _HASH_MULTIPLIER, _HASH_SHIFT = 40503, 2654435761, 7  # Fibonacci hashing
_MIN_HASH_SIZE = 8
_MAX_UNCOUNTED_ENTRIES = 100_000  # above this, the table is sized by its distinct keys


class CodeStatistics(NamedTuple):
    """The expected counts of the previous pass, from which arcs get their weights."""

    arcs: Arcs
    arc_ranges: IntArray  # [occurrence]: the start and the end of its `arcs`
    hash_keys: IntArray  # with `hash_counts`, the table of `count_values`
    hash_counts: FloatArray
    length_counts: FloatArray  # [code, length]
    length_priors: FloatArray  # [code, length]: probabilities if the code has no counts
    concentration: float  # the pseudocount of a value that a code has not had yet


class _Workspace(NamedTuple):
    """The buffers for one block of rows, and for the later rows that its arcs reach."""

    start_row: int  # within the band
    end_row: int  # exclusive
    row_offsets: IntArray  # [row within the band]: this plus a position is a cell's index
    forward: FloatArray  # [cell, state]
    backward: FloatArray  # [cell, state]
    scales: FloatArray  # [row within the band]: the divisor of its forward weights
    held_out_counts: FloatArray  # [substring ID]: the current occurrence's part of the counts
    new_value_weights: FloatArray  # [length]: the probability of a new value at this occurrence


def count_values(
    codes: IntArray, substring_ids: IntArray, weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return the keys and counts of a hash table of the `weights` by (code, substring ID).

    Negative IDs are left out. The table has open addressing, and is less than half full.
    """
    key_count = len(codes)
    if key_count > _MAX_UNCOUNTED_ENTRIES:
        key_count = len(np.unique_values(codes << _CODE_SHIFT | substring_ids))
    keys = np.full(1 << (2 * key_count + _MIN_HASH_SIZE).bit_length(), _EMPTY_KEY, np.int64)
    counts = np.zeros(len(keys))
    _fill_hash_table(codes, substring_ids, weights, keys, counts)
    return keys, counts


def run_forward_backward(
    codes: IntArray,
    code_weights: FloatArray,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    band: Band,
    gap_extension_weight: float,
) -> tuple[float, Arcs]:
    """Return the log weight of all paths through `band`, and the arcs that are at all likely.

    The log weight is in nats above the null model, and -inf if there is no path. `codes` and
    `code_weights` are indexed by [row, width - 1]. `gap_extension_weight` applies to each letter
    of a passage that only the plaintext has.

    Memory is bounded by checkpointing: the forward pass keeps only the first rows of each block,
    from which the backward pass computes the block again.
    """
    row_count, max_width = len(band.low), codes.shape[1]
    row_starts = np.append(0, np.cumsum(band.high - band.low + 1))  # [row]: its first cell
    cell_count = int(row_starts[-1])
    start_rows = np.searchsorted(row_starts[:-1], np.arange(0, cell_count, _BLOCK_CELL_COUNT))
    blocks = list(pairwise(dict.fromkeys([*start_rows.tolist(), row_count])))
    scales, held_out_counts = np.ones(row_count), np.zeros(len(substrings.inverse_probabilities))
    inputs = codes, code_weights, substrings, statistics, band

    def count_cells(start_row: int, end_row: int) -> int:
        """Return the number of cells in these rows and in those that their arcs reach."""
        return int(row_starts[min(end_row + max_width, row_count)] - row_starts[start_row])

    buffers = np.empty((2, max(count_cells(*block) for block in blocks), _STATE_COUNT))

    def run_forward(start_row: int, end_row: int, arrivals: FloatArray) -> tuple[float, _Workspace]:
        """Run one block, whose first cells get the weights `arrivals` from the earlier blocks."""
        forward, backward = buffers[:, : count_cells(start_row, end_row)]
        forward[: len(arrivals)], forward[len(arrivals) :] = arrivals, 0
        workspace = _Workspace(
            start_row=start_row,
            end_row=end_row,
            row_offsets=row_starts[:-1] - band.low - row_starts[start_row],
            forward=forward,
            backward=backward,
            scales=scales,
            held_out_counts=held_out_counts,
            new_value_weights=np.zeros(LENGTH_COUNT),
        )
        return _run_forward(*inputs, workspace, gap_extension_weight), workspace

    score, checkpoints = 0.0, [np.eye(1, _STATE_COUNT, _AFTER_LETTERS)]
    for start_row, end_row in blocks:
        block_score, workspace = run_forward(start_row, end_row, checkpoints[-1])
        checkpoints.append(workspace.forward[row_starts[end_row] - row_starts[start_row] :].copy())
        score += block_score
    final_weight = workspace.forward[-1, _READY] + _EPSILON
    score += log(final_weight)

    capacity = min(
        _MAX_ARCS_PER_CELL * cell_count * max_width,
        _BASE_ARC_CAPACITY + _ARC_CAPACITY_PER_ROW * row_count,
    )
    occurrences, positions, lengths = np.empty((3, capacity), np.int64)
    buffer, arc_count = Arcs(occurrences, positions, lengths, np.empty(capacity)), 0
    suffixes = np.eye(1, _STATE_COUNT, _READY) / final_weight  # of the block's last cells
    for (start_row, end_row), arrivals in zip(blocks[::-1], checkpoints[-2::-1], strict=True):
        if end_row < row_count:
            _, workspace = run_forward(start_row, end_row, arrivals)
        backward = workspace.backward
        backward[: -len(suffixes)], backward[-len(suffixes) :] = 0, suffixes
        arc_count = _run_backward(*inputs, workspace, gap_extension_weight, buffer, arc_count)
        suffixes = backward[: len(arrivals)].copy()
    order = np.argsort(occurrences[:arc_count], kind="stable")
    arcs = Arcs(occurrences[order], positions[order], lengths[order], buffer.probabilities[order])
    return score if arc_count else -np.inf, arcs


@inline
def _find_bucket(keys: IntArray, code: int, substring_id: int) -> int:
    """Return the bucket that holds (`code`, `substring_id`), or else the empty one for it."""
    key, mask = code << _CODE_SHIFT | signed(substring_id), len(keys) - 1
    mixed = (signed(code) * _CODE_MULTIPLIER + signed(substring_id)) * _HASH_MULTIPLIER
    bucket = mixed >> _HASH_SHIFT & mask
    while keys[bucket] != key and keys[bucket] != _EMPTY_KEY:
        bucket = bucket + 1 & mask
    return bucket


@kernel
def _fill_hash_table(
    codes: IntArray,
    substring_ids: IntArray,
    weights: FloatArray,
    keys: IntArray,
    counts: FloatArray,
) -> None:
    for index in range(len(codes)):
        if substring_ids[index] >= 0:
            bucket = _find_bucket(keys, codes[index], substring_ids[index])
            keys[bucket] = codes[index] << _CODE_SHIFT | substring_ids[index]
            counts[bucket] += weights[index]


@routine
def _hold_out_occurrence(
    occurrence: int,
    code: int,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    workspace: _Workspace,
) -> float:
    """Fill the workspace's leave-one-out fields for `occurrence`; return one count's weight."""
    weights, arcs = workspace.new_value_weights, statistics.arcs  # `weights` first holds counts
    for length in range(LENGTH_COUNT):
        weights[length] = statistics.length_counts[code, length]
    for arc in range(statistics.arc_ranges[occurrence, 0], statistics.arc_ranges[occurrence, 1]):
        length = arcs.lengths[arc]
        substring_id = substrings.ids[arcs.positions[arc], max(length, 0)]
        if length != SKIPPED and substring_id != ILLEGIBLE_ID:
            weights[length] -= arcs.probabilities[arc]
            if substring_id >= 0:
                workspace.held_out_counts[substring_id] += arcs.probabilities[arc]
    total_count = 0.0
    for length in range(LENGTH_COUNT):
        weights[length] = max(weights[length], 0.0)
        total_count += weights[length]
    pseudocount = statistics.concentration + _ERROR_RATE * total_count
    for length in range(LENGTH_COUNT):
        prior = statistics.length_priors[code, length]
        posterior = (weights[length] + prior) / (total_count + 1)
        probability = (1 - _LENGTH_PRIOR_WEIGHT) * posterior + _LENGTH_PRIOR_WEIGHT * prior
        weights[length] = probability * pseudocount / (total_count + pseudocount)
    return 1 / (total_count + pseudocount)


@routine
def _restore_occurrence(
    occurrence: int, substrings: SubstringTable, statistics: CodeStatistics, workspace: _Workspace
) -> None:
    """Reset the `held_out_counts` that `_hold_out_occurrence` set."""
    arcs = statistics.arcs
    for arc in range(statistics.arc_ranges[occurrence, 0], statistics.arc_ranges[occurrence, 1]):
        substring_id = substrings.ids[arcs.positions[arc], max(arcs.lengths[arc], 0)]
        if substring_id >= 0:
            workspace.held_out_counts[substring_id] = 0.0


@inline
def _get_other_count(
    code: int, substring_id: int, statistics: CodeStatistics, workspace: _Workspace
) -> float:
    """Return how often `code` has the substring at occurrences other than the one held out."""
    bucket = _find_bucket(statistics.hash_keys, code, substring_id)
    return float(statistics.hash_counts[bucket] - workspace.held_out_counts[substring_id])


@inline
def _compute_arc_weight(
    code: int,
    position: int,
    length: int,
    count_weight: float,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    workspace: _Workspace,
) -> float:
    """Return the weight of the `length` letters at `position` as the value of `code`."""
    substring_id = substrings.ids[position, length]
    weight: float = workspace.new_value_weights[length] * substrings.shape_weights[position, length]
    if substring_id >= 0:
        count = _get_other_count(code, substring_id, statistics, workspace)
        if substring_id == BETWEEN_WORDS_ID:  # a null may stand there as well as a word space
            count += _get_other_count(code, INSIDE_WORD_ID, statistics, workspace)
        weight += max(count, 0.0) * count_weight * substrings.inverse_probabilities[substring_id]
    if substring_id == ILLEGIBLE_ID:
        return min(1.0, _MIN_ILLEGIBLE_WEIGHT + count_weight)
    return weight


@inline
def _compute_space_weight(
    code: int,
    position: int,
    count_weight: float,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    workspace: _Workspace,
) -> float:
    """Return the extra weight of `code` as a word space, for the first empty arc at `position`."""
    if substrings.ids[position, 0] != BETWEEN_WORDS_ID:
        return 0.0
    count = _get_other_count(code, BETWEEN_WORDS_ID, statistics, workspace)
    return max(count, 0.0) * count_weight * substrings.space_weight


@inline
def _get_max_length(ready_weight: float) -> int:
    """Return the longest value to try from a cell with `ready_weight`, or -1 to try none."""
    if ready_weight > _MIN_WEIGHT_FOR_ANY_LENGTH:
        return MAX_VALUE_LENGTH
    if ready_weight > _MIN_WEIGHT_FOR_SHORT_VALUES:
        return _MAX_SHORT_LENGTH
    return 1 if ready_weight else -1


@inline
def _sum_arrivals(forward: FloatArray, cell: int) -> float:
    """Return the forward weight of the arcs that end in `cell`."""
    return float(
        forward[cell, _AFTER_LETTERS] + forward[cell, _AFTER_SKIP] + forward[cell, _AFTER_EMPTY]
    )


@kernel
def _run_forward(
    codes: IntArray,
    code_weights: FloatArray,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    band: Band,
    workspace: _Workspace,
    gap_extension_weight: float,
) -> float:
    """Fill the block's `forward` and `scales`, and return its term of the log weight."""
    low, high, forward, offsets = band.low, band.high, workspace.forward, workspace.row_offsets
    last_row, max_width, score = len(low) - 1, codes.shape[1], 0.0
    for row in range(workspace.start_row, workspace.end_row):
        # Rescale this row, and the later ones that wide codes have already reached.
        offset, scale = offsets[row], _EPSILON
        for cell in range(offset + low[row], offset + high[row] + 1):
            scale += _sum_arrivals(forward, cell)
        reached_row = min(row + max_width - 1, last_row)
        for cell in range(offset + low[row], offsets[reached_row] + high[reached_row] + 1):
            forward[cell, _AFTER_LETTERS] /= scale
            forward[cell, _AFTER_SKIP] /= scale
            forward[cell, _AFTER_EMPTY] /= scale
        workspace.scales[row] = scale
        score += log(scale)

        # Transitions without a code: over letters within this row, and over this row.
        gap_open_weight = _GAP_OPEN_WEIGHT if 0 < row < last_row else _EDGE_GAP_OPEN_WEIGHT
        in_gap, previous_arrivals = 0.0, 0.0
        for position in range(low[row], high[row] + 1):
            cell = offset + position
            arrivals = _sum_arrivals(forward, cell)
            ready = arrivals + previous_arrivals * _EXTRA_LETTER_WEIGHT + in_gap
            in_gap = (in_gap + arrivals * gap_open_weight) * gap_extension_weight
            previous_arrivals = arrivals
            forward[cell, _READY] = ready if ready > _MIN_CELL_WEIGHT else 0.0
            if row < last_row and low[row + 1] <= position <= high[row + 1]:
                forward[offsets[row + 1] + position, _AFTER_SKIP] = (
                    forward[cell, _AFTER_SKIP] * _SKIP_EXTENSION_WEIGHT
                    + forward[cell, _READY] * _GAP_OPEN_WEIGHT
                )

        # The arcs of each code that starts in this row.
        for width in range(1, min(max_width, last_row - row) + 1):
            text_row, end_row = band.first_row + row, row + width
            code, occurrence = codes[text_row, width - 1], text_row * max_width + width - 1
            if code == NO_CODE:
                continue
            code_weight, end_offset = code_weights[text_row, width - 1], offsets[end_row]
            count_weight = _hold_out_occurrence(occurrence, code, substrings, statistics, workspace)
            for position in range(low[row], high[row] + 1):
                cell = offset + position
                ready = forward[cell, _READY] * code_weight
                max_length = min(_get_max_length(forward[cell, _READY]), high[end_row] - position)
                for length in range(max(0, low[end_row] - position), max_length + 1):
                    weight = ready * _compute_arc_weight(
                        code, position, length, count_weight, substrings, statistics, workspace
                    )
                    if length:
                        forward[end_offset + position + length, _AFTER_LETTERS] += weight
                    else:
                        first_empty = max(0.0, ready - forward[cell, _AFTER_EMPTY] * code_weight)
                        weight += first_empty * _compute_space_weight(
                            code, position, count_weight, substrings, statistics, workspace
                        )
                        forward[end_offset + position, _AFTER_EMPTY] += weight
            _restore_occurrence(occurrence, substrings, statistics, workspace)
    return score


@kernel
def _run_backward(
    codes: IntArray,
    code_weights: FloatArray,
    substrings: SubstringTable,
    statistics: CodeStatistics,
    band: Band,
    workspace: _Workspace,
    gap_extension_weight: float,
    arcs: Arcs,
    arc_count: int,
) -> int:
    """After `_run_forward`, append the block's likely arcs to `arcs`, and return the new count.

    The last row comes first. All skips of one row are merged into one, at the likeliest position.
    """
    low, high, offsets = band.low, band.high, workspace.row_offsets
    forward, backward = workspace.forward, workspace.backward
    last_row, max_width = len(low) - 1, codes.shape[1]
    for row in range(workspace.end_row - 1, workspace.start_row - 1, -1):
        text_row, offset, inverse_scale = band.first_row + row, offsets[row], 1.0

        # The arcs of each code that starts in this row.
        for width in range(1, min(max_width, last_row - row) + 1):
            code, occurrence = codes[text_row, width - 1], text_row * max_width + width - 1
            end_row = row + width
            inverse_scale /= workspace.scales[end_row]
            if code == NO_CODE:
                continue
            code_weight = inverse_scale * code_weights[text_row, width - 1]
            end_offset = offsets[end_row]
            count_weight = _hold_out_occurrence(occurrence, code, substrings, statistics, workspace)
            for position in range(low[row], high[row] + 1):
                cell = offset + position
                ready = forward[cell, _READY]
                max_length = min(_get_max_length(ready), high[end_row] - position)
                for length in range(max(0, low[end_row] - position), max_length + 1):
                    end_state = _AFTER_LETTERS if length else _AFTER_EMPTY
                    suffix = backward[end_offset + position + length, end_state] * code_weight
                    if ready * suffix < _MIN_PATH_WEIGHT:
                        continue
                    as_space = 0.0
                    if not length:
                        as_space = suffix * _compute_space_weight(
                            code, position, count_weight, substrings, statistics, workspace
                        )
                    weight = as_space + suffix * _compute_arc_weight(
                        code, position, length, count_weight, substrings, statistics, workspace
                    )
                    backward[cell, _READY] += weight
                    backward[cell, _AFTER_EMPTY] -= as_space  # a second empty arc is no space
                    probability = ready * weight - forward[cell, _AFTER_EMPTY] * as_space
                    if probability > _MIN_ARC_PROBABILITY:
                        arc_count = _append_arc(
                            arcs, arc_count, occurrence, position, length, probability
                        )
            _restore_occurrence(occurrence, substrings, statistics, workspace)

        # Transitions without a code: over this row, and over letters within this row.
        gap_open_weight = _GAP_OPEN_WEIGHT if 0 < row < last_row else _EDGE_GAP_OPEN_WEIGHT
        in_gap, next_ready = 0.0, 0.0
        skip_probability, max_probability, skip_position = 0.0, 0.0, 0
        for position in range(high[row], low[row] - 1, -1):
            cell, after_skip = offset + position, 0.0
            if row < last_row and low[row + 1] <= position <= high[row + 1]:
                after_skip = backward[offsets[row + 1] + position, _AFTER_SKIP]
                after_skip /= workspace.scales[row + 1]
            probability = after_skip * (
                forward[cell, _READY] * _GAP_OPEN_WEIGHT
                + forward[cell, _AFTER_SKIP] * _SKIP_EXTENSION_WEIGHT
            )
            skip_probability += probability
            if probability > max_probability:
                max_probability, skip_position = probability, position
            ready = 0.0
            if forward[cell, _READY]:
                ready = backward[cell, _READY] + after_skip * _GAP_OPEN_WEIGHT
            suffix = ready + next_ready * _EXTRA_LETTER_WEIGHT + in_gap * gap_open_weight
            backward[cell, _AFTER_LETTERS] = suffix
            backward[cell, _AFTER_SKIP] = suffix + after_skip * _SKIP_EXTENSION_WEIGHT
            backward[cell, _AFTER_EMPTY] = max(0.0, suffix + backward[cell, _AFTER_EMPTY])
            in_gap, next_ready = (in_gap + ready) * gap_extension_weight, ready
        if skip_probability > _MIN_ARC_PROBABILITY:
            arc_count = _append_arc(
                arcs, arc_count, text_row * max_width, skip_position, SKIPPED, skip_probability
            )
    return arc_count


@routine
def _append_arc(
    arcs: Arcs, arc_count: int, occurrence: int, position: int, length: int, probability: float
) -> int:
    """Write an arc at the index `arc_count` unless `arcs` is full, and return the new count."""
    if arc_count == len(arcs.occurrences):
        return arc_count
    arcs.occurrences[arc_count], arcs.positions[arc_count] = occurrence, position
    arcs.lengths[arc_count], arcs.probabilities[arc_count] = length, min(probability, 1.0)
    return arc_count + 1
