"""Anneals the two alphabets of a Quagmire cipher.

The shifts are not searched: for each pair of alphabets, each column takes the shift that letter
frequencies favour. Costs are in units of 1 / COST_PER_NAT nats.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import (
    EMPTY_CONTEXT,
    copy_permutation,
    draw_below,
    draw_tolerance,
    extend_context,
    mutate_keyword,
    swap_items,
)
from decifra.kernels import simd
from decifra.kernels.jit import kernel, routine, signed, unsigned
from decifra.models.kneser_ney import COST_PER_NAT

PLAIN, CIPHER = 0, 1  # The rows of a pair of alphabets.
# Which alphabets a move may change. They are the Quagmire types I, II, III and IV.
MIXED_PLAIN, MIXED_CIPHER, SHARED, BOTH_MIXED = 0, 1, 2, 3
MAX_ROW_COUNT = 250  # Letters in a column, so that a 16-bit sum of bytes cannot overflow.
KEYWORD_LETTER_COST = 3 * COST_PER_NAT


class QuagmireInputs(NamedTuple):
    """A ciphertext of whole periods, and a language. An alphabet has at most 32 letters."""

    letters: NDArray[np.uint8]  # [row, column]: the letter's index in the straight alphabet
    classes: NDArray[np.uint8]  # [index in the straight alphabet]
    unigrams: NDArray[np.uint8]  # [class]
    quadgrams: NDArray[np.uint8]


class QuagmireState(NamedTuple):
    """A key and working memory. Alphabets list indices into the straight alphabet."""

    alphabets: NDArray[np.int64]  # [PLAIN or CIPHER, position]: the start, and then the best
    current: NDArray[np.int64]
    trial: NDArray[np.int64]
    offsets: NDArray[np.int64]  # [column]: added to a cipher position, gives the plaintext's
    cipher_positions: NDArray[np.uint8]  # [letter]
    plain_classes: NDArray[np.uint8]  # [position]; it wraps around, as does the next
    plain_costs: NDArray[np.uint8]
    zeros: NDArray[np.float32]


def create_state(alphabets: NDArray[np.int64], period: int) -> QuagmireState:
    """Allocate working memory for `alphabets`, which `anneal_alphabets` changes in place."""
    byte_arrays = np.zeros((3, 2 * simd.LANE_COUNT), np.uint8)
    return QuagmireState(
        alphabets,
        alphabets.copy(),
        alphabets.copy(),
        np.zeros(period, np.int64),
        byte_arrays[0],
        byte_arrays[1],
        byte_arrays[2],
        np.zeros(simd.LANE_COUNT, np.float32),
    )


@routine
def _score_alphabets(
    inputs: QuagmireInputs, state: QuagmireState, alphabets: NDArray[np.int64]
) -> int:
    """Set the best `state.offsets` for `alphabets`, and return the plaintext's 4-gram cost."""
    size, positions, letters = alphabets.shape[1], state.cipher_positions, inputs.letters
    for position in range(size):
        positions[unsigned(alphabets[CIPHER, position])] = position
        letter_class = inputs.classes[unsigned(alphabets[PLAIN, position])]
        state.plain_classes[position] = letter_class
        state.plain_costs[position] = inputs.unigrams[letter_class]
    for position in range(size, size + simd.LANE_COUNT):
        state.plain_classes[position] = state.plain_classes[unsigned(position - size)]
        state.plain_costs[position] = state.plain_costs[unsigned(position - size)]
    row_count, period = letters.shape
    for column in range(period):
        sums = simd.create_accumulator()
        for row in range(row_count):
            position = signed(positions[letters[row, column]])
            sums = simd.accumulate_row(sums, state.plain_costs, position)
        offset, _ = simd.find_minimum(simd.add_accumulator(simd.load_vector(state.zeros, 0), sums))
        state.offsets[column] = offset
    context, cost = EMPTY_CONTEXT, 0
    for row in range(row_count):
        for column in range(period):
            position = signed(positions[letters[row, column]]) + state.offsets[column]
            context = extend_context(context, state.plain_classes[unsigned(position)])
            cost += signed(inputs.quadgrams[unsigned(context)])
    return cost


@kernel
def anneal_alphabets(
    inputs: QuagmireInputs,
    state: QuagmireState,
    variant: int,
    keyword_length: int,
    temperatures: NDArray[np.float64],
    moves_per_temperature: int,
    seed: int,
) -> int:
    """Leave the best key in `state.alphabets` and `state.offsets`, and return its 4-gram cost.

    With a positive `keyword_length`, each mixed alphabet starts with a keyword of that length, and
    moves edit the keywords. With 0, moves swap any two letters.
    """
    current, trial, size = state.current, state.trial, state.alphabets.shape[1]
    plain_length = cipher_length = keyword_length
    best_cost = cost = _score_alphabets(inputs, state, current)
    prior_cost = 0
    for temperature in temperatures:
        for _ in range(moves_per_temperature):
            seed, row = draw_below(seed, 2)
            if variant != BOTH_MIXED:
                row = CIPHER if variant == MIXED_CIPHER else PLAIN
            copy_permutation(current[PLAIN], trial[PLAIN])
            copy_permutation(current[CIPHER], trial[CIPHER])
            old_length = length = cipher_length if row == CIPHER else plain_length
            if keyword_length:
                seed, length = mutate_keyword(trial[row], length, seed)
            else:
                seed, first = draw_below(seed, size)
                seed, second = draw_below(seed, size - 1)
                swap_items(trial[row], first, second + signed(second >= first))
            if variant == SHARED:
                copy_permutation(trial[PLAIN], trial[CIPHER])
            prior_delta = KEYWORD_LETTER_COST * (length - old_length)
            trial_cost = _score_alphabets(inputs, state, trial) + prior_cost + prior_delta
            seed, tolerance = draw_tolerance(seed, temperature)
            if trial_cost <= cost + tolerance:
                current, trial, cost = trial, current, trial_cost
                prior_cost += prior_delta
                if row == CIPHER:
                    cipher_length = length
                else:
                    plain_length = length
                if cost < best_cost:
                    best_cost = cost
                    copy_permutation(current[PLAIN], state.alphabets[PLAIN])
                    copy_permutation(current[CIPHER], state.alphabets[CIPHER])
    return _score_alphabets(inputs, state, state.alphabets)
