"""Beam search for the order of a columnar transposition, one plaintext column at a time.

With `length = height * width + long_count`, the first `long_count` plaintext columns have one more
letter. The column that is read out as number `rank` starts at `rank * height + offset` in the
ciphertext, where `offset` counts the long columns of lower rank. An entry of the beam fixes the
rank and the offset of each column so far, and is extended only by those that stay consistent.

Costs are in units of 1 / COST_PER_NAT nats.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import EMPTY_CONTEXT, extend_context
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned

MAX_ROW_COUNT = 40  # Rows that score an extension.
MAX_SCORED_LENGTH = 1000  # Letters that score a finished order.
# A heap element packs, from the highest bits: its cost, its parent, its rank and its offset.
_FIELD_BITS, _PARENT_SHIFT, _COST_SHIFT = 6, 12, 32
_FIELD_MASK = (1 << _FIELD_BITS) - 1
_PARENT_MASK = (1 << _COST_SHIFT - _PARENT_SHIFT) - 1
_ROOT_COST = 1 << 28  # It keeps costs positive.
_UNUSED = -1


class _Beam(NamedTuple):
    ranks: NDArray[np.int64]  # [step % 2, entry, plaintext column]
    offsets: NDArray[np.int64]  # The same.
    costs: NDArray[np.int64]  # [step % 2, entry]
    heap: NDArray[np.int64]  # A max-heap of the best extensions.
    columns_by_rank: NDArray[np.int64]  # [rank]: its plaintext column in one entry, or _UNUSED
    contexts: NDArray[np.int64]  # [row]: the last three classes in one entry, shifted
    role_bit: int


def search_column_orders(
    classes: NDArray[np.uint8],
    unigrams: NDArray[np.uint8],
    quadgrams: NDArray[np.uint8],
    width: int,
    beam_size: int,
    role_bit: int = 0,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return up to `beam_size` orders as rows of ranks, best first, and their 4-gram costs.

    `classes` is the ciphertext, with at least `width` letters. `width` is below 64. A cost covers
    the first MAX_SCORED_LENGTH letters of the plaintext. `role_bit` is set in the class at each
    odd position of the plaintext, for symbols that pair up.
    """
    beam = _Beam(
        np.empty((2, beam_size, width), np.int64),
        np.empty((2, beam_size, width), np.int64),
        np.empty((2, beam_size), np.int64),
        np.empty(beam_size, np.int64),
        np.empty(width, np.int64),
        np.empty(MAX_ROW_COUNT, np.int64),
        role_bit,
    )
    unigram_sums = np.append(0, unigrams[classes].cumsum(dtype=np.int64))
    entry_count = _run_beam(classes, unigram_sums, quadgrams, beam)
    costs = beam.costs[width % 2, :entry_count]
    ranking = costs.argsort(kind="stable")
    return beam.ranks[width % 2, ranking], costs[ranking]


@inline
def _push_element(heap: NDArray[np.int64], size: int, element: int) -> int:
    """Insert `element`, replacing the largest if the heap is full, and return the new size."""
    if size < len(heap):
        index = size
        while index and heap[(index - 1) >> 1] < element:
            heap[index] = heap[(index - 1) >> 1]
            index = (index - 1) >> 1
        heap[index] = element
        return size + 1
    if element < heap[0]:
        index, child = 0, 1
        while child < size:
            child += signed(child + 1 < size and heap[child + 1] > heap[child])
            if heap[child] < element:
                break
            heap[index], index, child = heap[child], child, 2 * child + 1
        heap[index] = element
    return size


@routine
def _extend_entry(
    classes: NDArray[np.uint8],
    unigram_sums: NDArray[np.int64],
    quadgrams: NDArray[np.uint8],
    beam: _Beam,
    step: int,
    entry: int,
    heap_size: int,
) -> int:
    """Push every consistent choice for the plaintext column `step`; return the heap's size."""
    ranks, offsets = beam.ranks[step % 2, entry], beam.offsets[step % 2, entry]
    width, columns_by_rank, contexts = len(ranks), beam.columns_by_rank, beam.contexts
    height, long_count = len(classes) // width, len(classes) % width
    row_count, is_long = min(height, MAX_ROW_COUNT), signed(step < long_count)
    for rank in range(width):
        columns_by_rank[rank] = _UNUSED
    for column in range(step):
        columns_by_rank[unsigned(ranks[column])] = column
    for row in range(row_count):
        context = EMPTY_CONTEXT
        for column in range(max(0, step - 3), step):
            start = ranks[column] * height + offsets[column]
            role = ((row * width + column) & 1) * beam.role_bit
            context = extend_context(context, signed(classes[unsigned(start + row)]) | role)
        contexts[row] = extend_context(context, ((row * width + step) & 1) * beam.role_bit)

    # Each run of unused ranks, from `run_start` to `run_end`, lies between two known offsets.
    run_start = start_offset = 0
    for run_end in range(width + 1):
        column = columns_by_rank[run_end] if run_end < width else width
        if column == _UNUSED:
            continue
        end_offset = offsets[column] if run_end < width else long_count
        for rank in range(run_start, run_end):
            min_offset = max(start_offset, end_offset - is_long - (run_end - rank - 1))
            max_offset = min(start_offset + rank - run_start, end_offset - is_long)
            for offset in range(min_offset, max_offset + 1):
                start = rank * height + offset
                # Relative to letter frequencies, so that different sets of columns compare.
                cost = unigram_sums[unsigned(start)] - unigram_sums[unsigned(start + row_count)]
                for row in range(row_count):
                    index = contexts[row] | signed(classes[unsigned(start + row)])
                    cost += signed(quadgrams[unsigned(index)])
                cost += beam.costs[step % 2, entry]
                element = (
                    cost << _COST_SHIFT | entry << _PARENT_SHIFT | rank << _FIELD_BITS | offset
                )
                heap_size = _push_element(beam.heap, heap_size, element)
        run_start, start_offset = run_end + 1, end_offset + signed(column < long_count)
    return heap_size


@kernel
def _run_beam(
    classes: NDArray[np.uint8],
    unigram_sums: NDArray[np.int64],
    quadgrams: NDArray[np.uint8],
    beam: _Beam,
) -> int:
    """Leave the finished entries and their 4-gram costs in slot `width % 2`; return their count."""
    width, entry_count = len(beam.columns_by_rank), 1
    beam.costs[0, 0] = _ROOT_COST
    for step in range(width):
        heap_size, old, new = 0, step % 2, 1 - step % 2
        for entry in range(entry_count):
            heap_size = _extend_entry(
                classes, unigram_sums, quadgrams, beam, step, entry, heap_size
            )
        entry_count = heap_size
        for entry in range(entry_count):
            element = beam.heap[entry]
            parent = element >> _PARENT_SHIFT & _PARENT_MASK
            for column in range(step):
                beam.ranks[new, entry, column] = beam.ranks[old, parent, column]
                beam.offsets[new, entry, column] = beam.offsets[old, parent, column]
            beam.ranks[new, entry, step] = element >> _FIELD_BITS & _FIELD_MASK
            beam.offsets[new, entry, step] = element & _FIELD_MASK
            beam.costs[new, entry] = element >> _COST_SHIFT
    height, length = len(classes) // width, min(len(classes), MAX_SCORED_LENGTH)
    for entry in range(entry_count):
        ranks, offsets = beam.ranks[width % 2, entry], beam.offsets[width % 2, entry]
        context, cost = EMPTY_CONTEXT, 0
        for row in range((length + width - 1) // width):
            for column in range(min(width, length - row * width)):
                index = ranks[column] * height + offsets[column] + row
                role = ((row * width + column) & 1) * beam.role_bit
                context = extend_context(context, signed(classes[unsigned(index)]) | role)
                cost += signed(quadgrams[unsigned(context)])
        beam.costs[width % 2, entry] = cost
    return entry_count
