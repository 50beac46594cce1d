"""The thesis's inner loop: try every swap of two slots, and keep those that annealing accepts.

The constants are the thesis's parameters. They are module constants because Numba compiles them in.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.thesis.language import FITNESS_PER_NAT
from decifra.kernels.jit import inline, kernel, signed, unsigned
from decifra.kernels.rng import RANDOM_BITS, next_random

START_TEMPERATURE = 10_000.0
REDUCTION_FACTOR = 1e-7  # The fraction of the start temperature that each tried swap removes.
MAX_SWAP_COUNT = round(1 / REDUCTION_FACTOR)  # Linear cooling then reaches zero.
MIN_ACCEPTANCE_PROBABILITY = 0.0085
FITNESS_SCALE = 500_000.0  # The score is this times the mean log frequency.
MAX_STALLED_SWEEPS = 50
_LOOKUPS_PER_SWAP = 10  # The fixed work of a swap, in table lookups of equal time.


class WindowIndex(NamedTuple):
    """For each slot of the key, the n-gram windows of the text that contain its symbol."""

    offsets: NDArray[np.int64]  # Shape (slot_count + 1,): where each slot's entries start.
    windows: NDArray[np.uint32]  # The window of each entry.
    weights: NDArray[np.int32]  # The change of the window's n-gram index per unit of the letter.


class SwapState(NamedTuple):
    """The state of one restart."""

    key: NDArray[np.int32]  # Shape (slot_count,): letter indices.
    ngrams: NDArray[np.int32]  # Shape (window_count,): each window's index in the table.
    scores: NDArray[np.int32]  # Shape (window_count,): each window's entry in the table.
    first_slot_weights: NDArray[np.int32]  # Shape (window_count,): scratch, zero between calls.
    counters: NDArray[np.int64]  # Shape (COUNTER_COUNT,), indexed by the constants below.


COUNTER_COUNT = 7
FITNESS, BEST_FITNESS, SWAP_COUNT, STALLED_SWEEPS, NEXT_SLOT, LOOKUP_COUNT, RNG_STATE = range(
    COUNTER_COUNT
)


class StopReason(IntEnum):
    """Why `run_swap_sweeps` returned."""

    NEW_BEST = 0
    STALLED = 1
    COOLED = 2
    LOOKUP_LIMIT = 3


@kernel
def run_swap_sweeps(
    index: WindowIndex,
    table: NDArray[np.uint16],
    state: SwapState,
    free_slots: NDArray[np.int32],
    max_lookup_count: int,
) -> StopReason:
    """Sweep over all pairs of `free_slots` until the caller has to act.

    `max_lookup_count` bounds the LOOKUP_COUNT counter, so that the caller can check its clock.
    A later call resumes exactly where this one stopped.
    """
    key, counters = state.key, state.counters
    # In units of the summed table, whose mean is what FITNESS_SCALE multiplies.
    start_temperature = START_TEMPERATURE * FITNESS_PER_NAT * len(state.ngrams) / FITNESS_SCALE
    while counters[LOOKUP_COUNT] < max_lookup_count:
        first = free_slots[counters[NEXT_SLOT]]
        _scatter_weights(index, state, first, 1)
        for second in free_slots[counters[NEXT_SLOT] + 1 :]:
            letter_delta = signed(key[second]) - key[first]
            if letter_delta == 0:
                continue
            counters[SWAP_COUNT] += 1
            if counters[SWAP_COUNT] >= MAX_SWAP_COUNT:
                break
            delta = _compute_fitness_delta(index, table, state, first, second, letter_delta)
            if delta >= 0 or _accept_loss(
                delta / (start_temperature * (1 - counters[SWAP_COUNT] / MAX_SWAP_COUNT)), counters
            ):
                _shift_letter(index, table, state, first, letter_delta)
                _shift_letter(index, table, state, second, -letter_delta)
                counters[FITNESS] += delta
        _scatter_weights(index, state, first, 0)
        counters[NEXT_SLOT] += 1
        if counters[NEXT_SLOT] >= len(free_slots) - 1 or counters[SWAP_COUNT] >= MAX_SWAP_COUNT:
            counters[NEXT_SLOT] = 0
            counters[STALLED_SWEEPS] += 1
            if counters[FITNESS] > counters[BEST_FITNESS]:
                counters[BEST_FITNESS], counters[STALLED_SWEEPS] = counters[FITNESS], 0
                return StopReason.NEW_BEST
            if counters[SWAP_COUNT] >= MAX_SWAP_COUNT:
                return StopReason.COOLED
            if counters[STALLED_SWEEPS] >= MAX_STALLED_SWEEPS:
                counters[STALLED_SWEEPS] = 0
                return StopReason.STALLED
    return StopReason.LOOKUP_LIMIT


@inline
def _accept_loss(log_probability: float, counters: NDArray[np.int64]) -> bool:
    """Return true with the given probability, unless that is below the acceptance floor."""
    if log_probability <= math.log(MIN_ACCEPTANCE_PROBABILITY):
        return False
    counters[RNG_STATE], bits = next_random(counters[RNG_STATE])
    return bits < math.exp(log_probability) * (1 << RANDOM_BITS)


@inline
def _compute_fitness_delta(
    index: WindowIndex,
    table: NDArray[np.uint16],
    state: SwapState,
    first: int,
    second: int,
    letter_delta: int,
) -> int:
    """Return what swapping the slots `first` and `second` would add to the fitness.

    `state.first_slot_weights` must hold the weights of `first`.
    """
    offsets, delta = index.offsets, 0
    for entry in range(unsigned(offsets[first]), unsigned(offsets[first + 1])):
        window = index.windows[entry]
        ngram = state.ngrams[window] + letter_delta * index.weights[entry]
        delta += signed(table[unsigned(ngram)]) - state.scores[window]
    for entry in range(unsigned(offsets[second]), unsigned(offsets[second + 1])):
        window = index.windows[entry]
        half_swapped = state.ngrams[window] + letter_delta * state.first_slot_weights[window]
        ngram = half_swapped - letter_delta * index.weights[entry]
        delta += signed(table[unsigned(ngram)]) - signed(table[unsigned(half_swapped)])
    entry_count = offsets[first + 1] - offsets[first] + offsets[second + 1] - offsets[second]
    state.counters[LOOKUP_COUNT] += entry_count + _LOOKUPS_PER_SWAP
    return delta


@inline
def _shift_letter(
    index: WindowIndex, table: NDArray[np.uint16], state: SwapState, slot: int, letter_delta: int
) -> None:
    """Add `letter_delta` to the letter of `slot`, and update its windows."""
    state.key[slot] += letter_delta
    for entry in range(unsigned(index.offsets[slot]), unsigned(index.offsets[slot + 1])):
        window = index.windows[entry]
        state.ngrams[window] += letter_delta * index.weights[entry]
        state.scores[window] = table[unsigned(state.ngrams[window])]


@inline
def _scatter_weights(index: WindowIndex, state: SwapState, slot: int, factor: int) -> None:
    """Write the weights of `slot`, times `factor`, to `state.first_slot_weights`."""
    for entry in range(unsigned(index.offsets[slot]), unsigned(index.offsets[slot + 1])):
        state.first_slot_weights[index.windows[entry]] = factor * index.weights[entry]
