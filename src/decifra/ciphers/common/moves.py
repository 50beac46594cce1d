"""The random moves and the scoring that the families' annealing kernels share.

Each move changes a permutation in place, and returns the next state of the generator.
"""

import math

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import inline, routine, signed, unsigned
from decifra.kernels.rng import RANDOM_BITS, next_random
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS

type Permutation = NDArray[np.int64]

QUADGRAM_MASK = CLASS_COUNT**4 - 1
EMPTY_CONTEXT = UNKNOWN_CLASS * (1 + CLASS_COUNT + CLASS_COUNT**2)  # Three unknown letters.
MAX_KEYWORD_LENGTH = 14  # Distinct letters.
_MIN_KEYWORD_LENGTH = 2


@inline
def draw_below(state: int, limit: int) -> tuple[int, int]:
    """Return the next state and a uniform integer in `range(limit)`."""
    state, bits = next_random(state)
    return state, bits * limit >> RANDOM_BITS


@inline
def draw_tolerance(state: int, temperature: float) -> tuple[int, int]:
    """Return the next state and the largest increase in cost that Metropolis's rule accepts."""
    state, bits = next_random(state)
    return state, int(-temperature * math.log((bits + 1) / (1 << RANDOM_BITS)))


@inline
def extend_context(context: int, letter_class: int) -> int:
    """Return the index of the 4-gram that ends in `letter_class` after the 4-gram `context`."""
    return (context << CLASS_BITS | signed(letter_class)) & QUADGRAM_MASK


@inline
def copy_permutation(source: Permutation, target: Permutation) -> None:
    """Copy `source` to `target`, which has the same length."""
    for index in range(len(source)):
        target[index] = source[index]


@inline
def swap_items(items: Permutation, first: int, second: int) -> None:
    """Exchange the elements at two indices."""
    first, second = unsigned(first), unsigned(second)
    items[first], items[second] = items[second], items[first]


@routine
def reverse_items(items: Permutation, start: int, end: int) -> None:
    """Reverse `items[start:end]`."""
    for offset in range((end - start) // 2):
        swap_items(items, start + offset, end - 1 - offset)


@routine
def exchange_blocks(items: Permutation, start: int, middle: int, end: int) -> None:
    """Exchange the adjacent blocks `items[start:middle]` and `items[middle:end]`."""
    reverse_items(items, start, middle)
    reverse_items(items, middle, end)
    reverse_items(items, start, end)


@routine
def mutate_order(order: Permutation, state: int) -> int:
    """Swap two elements, or slide a block, or swap two blocks of one length, or rotate all."""
    size = len(order)
    state, kind = draw_below(state, 16)
    state, first = draw_below(state, size)
    state, second = draw_below(state, size - 1)
    second += signed(second >= first)
    low, high = min(first, second), max(first, second)
    if kind < 5:
        swap_items(order, low, high)
    elif kind < 13:
        state, length = draw_below(state, high - low)
        exchange_blocks(order, low, low + 1 + length, high + 1)
    elif kind < 15:
        state, length = draw_below(state, min(high - low, size - high))
        for offset in range(length + 1):
            swap_items(order, low + offset, high + offset)
    else:
        exchange_blocks(order, 0, high, size)
    return state


@routine
def mutate_keyword(alphabet: Permutation, keyword_length: int, state: int) -> tuple[int, int]:
    """Replace, move, insert or delete a letter of a keyword; return the state and its new length.

    The keyword is `alphabet[:keyword_length]`, and the other letters ascend before and after.
    """
    size = len(alphabet)
    state, kind = draw_below(state, 8)
    state, index = draw_below(state, keyword_length)
    state, other = draw_below(state, size)
    if kind == 0 and keyword_length < MAX_KEYWORD_LENGTH:
        state, index = draw_below(state, keyword_length + 1)
        state, other = draw_below(state, size - keyword_length)
        exchange_blocks(alphabet, index, keyword_length + other, keyword_length + other + 1)
        keyword_length += 1
    elif kind == 1 and keyword_length > _MIN_KEYWORD_LENGTH:
        exchange_blocks(alphabet, index, index + 1, keyword_length)
        keyword_length -= 1
    elif kind < 4:
        state, other = draw_below(state, keyword_length)
        middle = index + 1 if index < other else index
        exchange_blocks(alphabet, min(index, other), middle, max(index, other) + 1)
    else:
        swap_items(alphabet, index, other)
    for end in range(keyword_length + 1, size):  # Insertion sort, of an almost sorted range.
        while end > keyword_length and alphabet[end - 1] > alphabet[end]:
            swap_items(alphabet, end - 1, end)
            end -= 1
    return state, keyword_length
