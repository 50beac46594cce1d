"""Anneals a Playfair square under 4-grams. Costs are in units of 1 / COST_PER_NAT nats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import (
    EMPTY_CONTEXT,
    Permutation,
    copy_permutation,
    draw_below,
    draw_tolerance,
    extend_context,
    mutate_keyword,
    swap_items,
)
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.models.kneser_ney import COST_PER_NAT

SIDE, CELL_COUNT = 5, 25
KEYWORD_LETTER_COST = 3 * COST_PER_NAT
_BLOCK_LENGTH = 8  # Pairs between two tests for an early rejection.
_REJECTION_MARGIN = 10 * COST_PER_NAT  # The rest of the text seldom makes up for this much.
_REJECTED = 1 << 40


class PlayfairInputs(NamedTuple):
    """A ciphertext and a language. Letters are indices into the straight alphabet."""

    letters: NDArray[np.uint8]  # Of even length.
    classes: NDArray[np.uint8]  # [letter]
    pair_table: NDArray[np.uint8]  # `key.build_pair_table(-1)`, flattened
    quadgrams: NDArray[np.uint8]


class PlayfairState(NamedTuple):
    """A square and working memory."""

    square: Permutation  # [cell]: its letter; the start, and then the best
    squares: NDArray[np.int64]  # [current or trial, cell]
    block_costs: NDArray[np.int64]  # [current or trial, block]: the cost up to the block's end
    cells: NDArray[np.uint8]  # [letter]
    cell_classes: NDArray[np.uint8]  # [cell]


def create_state(square: Permutation, letter_count: int) -> PlayfairState:
    """Allocate working memory for `square`, which `anneal_square` changes in place."""
    return PlayfairState(
        square,
        np.array([square, square]),
        np.zeros((2, -(-letter_count // (2 * _BLOCK_LENGTH))), np.int64),
        np.empty(CELL_COUNT, np.uint8),
        np.empty(CELL_COUNT, np.uint8),
    )


@inline
def _score_square(inputs: PlayfairInputs, state: PlayfairState, slot: int, max_excess: int) -> int:
    """Return the cost of the square in `slot`, or _REJECTED once it is far behind the other."""
    letters, cells, cell_classes = inputs.letters, state.cells, state.cell_classes
    for cell in range(CELL_COUNT):
        letter = unsigned(state.squares[unsigned(slot), cell])
        cells[letter], cell_classes[cell] = cell, inputs.classes[letter]
    context, cost = EMPTY_CONTEXT, 0
    for block in range(state.block_costs.shape[1]):
        start = block * _BLOCK_LENGTH
        for pair in range(start, min(start + _BLOCK_LENGTH, len(letters) // 2)):
            first = signed(cells[letters[unsigned(2 * pair)]])
            index = 2 * (first * CELL_COUNT + signed(cells[letters[unsigned(2 * pair + 1)]]))
            context = extend_context(context, cell_classes[inputs.pair_table[unsigned(index)]])
            cost += signed(inputs.quadgrams[unsigned(context)])
            context = extend_context(context, cell_classes[inputs.pair_table[unsigned(index + 1)]])
            cost += signed(inputs.quadgrams[unsigned(context)])
        if cost - state.block_costs[unsigned(1 - slot), block] > max_excess:
            return _REJECTED
        state.block_costs[unsigned(slot), block] = cost
    return cost


@routine
def _mutate_square(square: Permutation, seed: int) -> int:
    """Swap two letters; or, less often, two rows or two columns; or transpose the square."""
    seed, kind = draw_below(seed, 64)
    size = CELL_COUNT if kind > 8 else SIDE
    seed, first = draw_below(seed, size)
    seed, second = draw_below(seed, size - 1)
    second += signed(second >= first)
    if kind > 8:
        swap_items(square, first, second)
        return seed
    for index in range(SIDE):
        if kind == 8:
            for other in range(index):
                swap_items(square, index * SIDE + other, other * SIDE + index)
        elif kind < 4:
            swap_items(square, first * SIDE + index, second * SIDE + index)
        else:
            swap_items(square, index * SIDE + first, index * SIDE + second)
    return seed


@kernel
def anneal_square(
    inputs: PlayfairInputs,
    state: PlayfairState,
    keyword_length: int,
    temperatures: NDArray[np.float64],
    moves_per_temperature: int,
    seed: int,
) -> int:
    """Leave the best square in `state.square`, and return its 4-gram cost.

    With a positive `keyword_length`, the square starts with a keyword of that length, which the
    moves edit. With 0, they rearrange the whole square.
    """
    slot = 0
    best_text_cost = cost = _score_square(inputs, state, slot, _REJECTED)
    best_cost = cost + KEYWORD_LETTER_COST * keyword_length
    for temperature in temperatures:
        for _ in range(moves_per_temperature):
            trial, length = state.squares[unsigned(1 - slot)], keyword_length
            copy_permutation(state.squares[unsigned(slot)], trial)
            if keyword_length:
                seed, length = mutate_keyword(trial, length, seed)
            else:
                seed = _mutate_square(trial, seed)
            seed, tolerance = draw_tolerance(seed, temperature)
            tolerance -= KEYWORD_LETTER_COST * (length - keyword_length)
            trial_cost = _score_square(inputs, state, 1 - slot, tolerance + _REJECTION_MARGIN)
            if trial_cost <= cost + tolerance:
                slot, cost, keyword_length = 1 - slot, trial_cost, length
                if cost + KEYWORD_LETTER_COST * length < best_cost:
                    best_cost, best_text_cost = cost + KEYWORD_LETTER_COST * length, cost
                    copy_permutation(trial, state.square)
    return best_text_cost
