"""The homophonic kernel: heat-bath annealing of a key of letters under 3-grams or 4-grams.

A step takes one symbol, computes its cost in all letter classes at once, one in each SIMD lane,
and draws a class with probability proportional to exp(-cost / temperature). Costs and
temperatures are in units of 1/COST_PER_NAT nats. `cost_table` is a flat table from
`LanguageModel.get_cost_table`, whose length gives the n-gram order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels import simd
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS

CONTEXT_RADIUS = 3  # positions on each side that share a 4-gram with a position
CLASS_MASK = CLASS_COUNT - 1
TOKENS_PER_ACCUMULATOR = 64  # at 4 rows of bytes for each token, 16-bit sums cannot overflow
_TRIGRAM_TABLE_SIZE = 3 * CLASS_COUNT**3
_UNKNOWN_CONTEXT = UNKNOWN_CLASS * ((1 << 2 * CONTEXT_RADIUS * CLASS_BITS) - 1) // CLASS_MASK


class HomophonicInputs(NamedTuple):
    """A ciphertext laid out for the kernel, with CONTEXT_RADIUS positions of padding at each end.

    Gaps and breaks have positions of their own. The arrays are read-only, so threads share them.
    """

    fixed_classes: NDArray[np.uint8]  # [position]: SPACE_CLASS at a word gap, else UNKNOWN_CLASS
    positions: NDArray[np.uint32]  # of the tokens, grouped by symbol
    position_offsets: NDArray[np.uint32]  # [symbol]: where its group starts; then the end
    repeat_masks: NDArray[np.uint32]  # like `positions`: SAME_CLASS where the symbol recurs
    free_symbols: NDArray[np.uint32]  # those that may change; equal token counts are adjacent
    assignment_costs: NDArray[np.float32]  # [symbol * CLASS_COUNT + letter class]
    usage_costs: NDArray[np.float32]  # [a letter's token count]: the cost of choosing homophones


class HomophonicState(NamedTuple):
    """A key, and the working memory of the one thread that changes it."""

    key: NDArray[np.uint8]  # [symbol]: its letter class
    contexts: NDArray[np.uint32]  # [position]: its neighbours' packed classes, the first highest
    token_counts: NDArray[np.uint32]  # [letter class]
    channel_deltas: NDArray[np.float32]  # [letter class]: scratch space for one vector


def create_state(inputs: HomophonicInputs, key: NDArray[np.uint8]) -> HomophonicState:
    """Allocate working memory for `key`, which `anneal_key` changes in place."""
    return HomophonicState(
        key,
        np.empty(len(inputs.fixed_classes), np.uint32),
        np.empty(CLASS_COUNT, np.uint32),
        np.empty(CLASS_COUNT, np.float32),
    )


@inline
def get_ngram_order(cost_table: NDArray[np.uint8]) -> int:
    """Return 3 or 4, by the length of `cost_table`."""
    return 3 if len(cost_table) == _TRIGRAM_TABLE_SIZE else 4


@inline
def _update_contexts(contexts: NDArray[np.uint32], position: int, class_xor: int) -> None:
    """Update the neighbours' contexts after the class at `position` was XORed with `class_xor`."""
    for distance in range(1, CONTEXT_RADIUS + 1):
        left_shift = CLASS_BITS * (CONTEXT_RADIUS - 1 + distance)
        right_shift = CLASS_BITS * (CONTEXT_RADIUS - distance)
        contexts[unsigned(position + distance)] ^= class_xor << left_shift
        contexts[unsigned(position - distance)] ^= class_xor << right_shift


@inline
def _assign_class(
    inputs: HomophonicInputs, state: HomophonicState, symbol: Any, letter_class: int
) -> None:
    """Give `symbol` the class `letter_class`, and update the contexts and the token counts."""
    old_class = state.key[symbol]
    start, end = inputs.position_offsets[symbol], inputs.position_offsets[symbol + 1]
    for index in range(start, end):
        position = signed(inputs.positions[unsigned(index)])
        _update_contexts(state.contexts, position, signed(old_class ^ letter_class))
    state.key[symbol] = letter_class
    state.token_counts[old_class] -= end - start
    state.token_counts[unsigned(letter_class)] += end - start


@routine
def _initialize_state(inputs: HomophonicInputs, state: HomophonicState) -> None:
    """Derive the working memory from `state.key`."""
    fixed_classes = inputs.fixed_classes
    for position in range(len(fixed_classes)):
        state.contexts[position] = _UNKNOWN_CONTEXT
    for position in range(CONTEXT_RADIUS, len(fixed_classes) - CONTEXT_RADIUS):
        if fixed_classes[position] != UNKNOWN_CLASS:
            class_xor = signed(UNKNOWN_CLASS ^ fixed_classes[position])
            _update_contexts(state.contexts, position, class_xor)
    for letter_class in range(CLASS_COUNT):
        state.token_counts[letter_class] = 0
    state.token_counts[UNKNOWN_CLASS] = len(inputs.positions)
    for symbol in range(len(state.key)):
        assigned_class, state.key[symbol] = signed(state.key[symbol]), UNKNOWN_CLASS
        _assign_class(inputs, state, symbol, assigned_class)


@inline
def _compute_channel_cost_delta(
    inputs: HomophonicInputs,
    state: HomophonicState,
    letter_class: int,
    token_count: int,
    is_assigned: int,
) -> Any:
    """Return the channel cost of adding `token_count` tokens to `letter_class`.

    `is_assigned` is 1 if `state.token_counts` already includes these tokens.
    """
    other_count = state.token_counts[unsigned(letter_class)] - is_assigned * token_count
    costs = inputs.usage_costs
    return costs[unsigned(other_count + token_count)] - costs[unsigned(other_count)]


@inline
def _sum_ngram_costs(
    inputs: HomophonicInputs,
    state: HomophonicState,
    cost_table: NDArray[np.uint8],
    order: int,
    symbol: Any,
) -> Any:
    """Return a vector by letter class: the assignment cost plus all n-grams that hold `symbol`."""
    costs = simd.load_vector(inputs.assignment_costs, symbol * CLASS_COUNT)
    context_count = 1 << CLASS_BITS * (order - 1)
    index = signed(inputs.position_offsets[symbol])
    end = signed(inputs.position_offsets[symbol + 1])
    while index < end:
        accumulator = simd.create_accumulator()
        batch_end = min(index + TOKENS_PER_ACCUMULATOR, end)
        while index < batch_end:
            position = inputs.positions[unsigned(index)]
            neighbours = signed(state.contexts[position] | inputs.repeat_masks[unsigned(index)])
            for ngram_index in range(order):
                shift = CLASS_BITS * (CONTEXT_RADIUS + 1 - order + ngram_index)
                row = ngram_index * context_count + (neighbours >> shift & context_count - 1)
                accumulator = simd.accumulate_row(accumulator, cost_table, row * CLASS_COUNT)
            index += 1
        costs = simd.add_accumulator(costs, accumulator)
    return costs


@inline
def _compute_symbol_costs(
    inputs: HomophonicInputs, state: HomophonicState, cost_table: NDArray[np.uint8], symbol: Any
) -> Any:
    """Call `_sum_ngram_costs` with a constant order, so that the compiler unrolls its loop."""
    if get_ngram_order(cost_table) == 3:
        return _sum_ngram_costs(inputs, state, cost_table, 3, symbol)
    return _sum_ngram_costs(inputs, state, cost_table, 4, symbol)


@routine
def _compute_total_cost(
    inputs: HomophonicInputs, state: HomophonicState, cost_table: NDArray[np.uint8]
) -> float:
    """Return the sum of the n-gram, assignment and channel costs of `state.key`."""
    order = get_ngram_order(cost_table)
    context_count, left_shift = 1 << CLASS_BITS * (order - 1), CLASS_BITS * CONTEXT_RADIUS
    total = 0.0
    for position in range(CONTEXT_RADIUS, len(inputs.fixed_classes) - CONTEXT_RADIUS):
        history = state.contexts[position] >> left_shift & context_count - 1
        last_class = state.contexts[position + 1] >> left_shift & CLASS_MASK
        total += cost_table[((order - 1) * context_count + history) * CLASS_COUNT + last_class]
    for symbol in range(len(state.key)):
        total += inputs.assignment_costs[symbol * CLASS_COUNT + signed(state.key[symbol])]
    for letter_class in range(CLASS_COUNT):
        total += inputs.usage_costs[state.token_counts[letter_class]]
    return total


@kernel
def anneal_key(
    inputs: HomophonicInputs,
    state: HomophonicState,
    cost_table: NDArray[np.uint8],
    temperatures: NDArray[np.float32],
    seed: int,
) -> float:
    """Sweep the free symbols once at each of `temperatures`, and return the final key's cost."""
    _initialize_state(inputs, state)
    offsets = inputs.position_offsets
    # The channel deltas depend on a symbol only through its token count, so they are reused.
    deltas, cached_token_count = simd.load_vector(state.channel_deltas, 0), -1
    for temperature in temperatures:
        for symbol in inputs.free_symbols:
            token_count = signed(offsets[symbol + 1]) - signed(offsets[symbol])
            if token_count != cached_token_count:
                for letter_class in range(CLASS_COUNT):
                    state.channel_deltas[letter_class] = _compute_channel_cost_delta(
                        inputs, state, letter_class, token_count, 0
                    )
                deltas, cached_token_count = simd.load_vector(state.channel_deltas, 0), token_count
            old_class = signed(state.key[symbol])
            old_delta = _compute_channel_cost_delta(inputs, state, old_class, token_count, 1)
            symbol_deltas = simd.replace_lane(deltas, old_class, old_delta)
            seed, noise_offset = draw_noise_offset(seed)
            noise = simd.load_vector(GUMBEL_NOISE, noise_offset)
            noisy_deltas = simd.add_scaled(symbol_deltas, noise, temperature)
            ngram_costs = _compute_symbol_costs(inputs, state, cost_table, symbol)
            new_class, _ = simd.find_minimum(simd.add_scaled(ngram_costs, noisy_deltas, 1.0))
            if new_class != old_class:
                _assign_class(inputs, state, symbol, new_class)
                new_delta = _compute_channel_cost_delta(inputs, state, new_class, token_count, 0)
                deltas = simd.replace_lane(symbol_deltas, new_class, new_delta)
    return _compute_total_cost(inputs, state, cost_table)


@kernel
def compute_letter_costs(
    inputs: HomophonicInputs,
    state: HomophonicState,
    cost_table: NDArray[np.uint8],
    costs: NDArray[np.float32],
) -> None:
    """Write each symbol's n-gram cost in each letter class, with the rest of the key unchanged.

    `costs` is indexed by `symbol * CLASS_COUNT + letter class`.
    """
    _initialize_state(inputs, state)
    for symbol in range(len(state.key)):
        symbol_costs = _compute_symbol_costs(inputs, state, cost_table, symbol)
        simd.store_vector(costs, symbol * CLASS_COUNT, symbol_costs)
