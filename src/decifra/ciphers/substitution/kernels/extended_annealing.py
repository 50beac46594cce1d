"""The extended kernel: heat-bath annealing where a symbol may also be a null, a sign or a unit.

A key holds value IDs (see `value_ids`). Every token keeps the three letters before and after it,
so a symbol's cost under all IDs is a sum of a few table rows. Where a symbol recurs within three
letters, its other tokens are assumed to keep their old value; the cost returned is exact.

Costs and temperatures are in units of 1/COST_PER_NAT nats. `cost_table` and `unit_cost_table` are
flat tables of one n-gram order from `LanguageModel`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.kernels.homophonic_annealing import (
    CLASS_MASK,
    CONTEXT_RADIUS,
    TOKENS_PER_ACCUMULATOR,
    get_ngram_order,
)
from decifra.ciphers.substitution.value_ids import (
    DOUBLING_ID,
    FIRST_UNIT_ID,
    NULL_ID,
    VALUE_ID_COUNT,
)
from decifra.kernels import simd
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.kernels.simd import LANE_COUNT
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.unit_tables import UNIT_COUNT

_CONTEXT_BITS = CONTEXT_RADIUS * CLASS_BITS
_CONTEXT_MASK = (1 << _CONTEXT_BITS) - 1
_UNKNOWN_CONTEXT = UNKNOWN_CLASS * _CONTEXT_MASK // CLASS_MASK
_DOUBLED_UNKNOWN_COST = 96  # of a doubling sign that follows no known letter


class ExtendedInputs(NamedTuple):
    """A ciphertext laid out for the kernel. The arrays are read-only, so threads share them.

    Word gaps and breaks are tokens too, of two last symbols that never change.
    """

    symbols: NDArray[np.int32]  # [position]
    positions: NDArray[np.int32]  # of the cipher's own tokens, grouped by symbol
    position_offsets: NDArray[np.int32]  # [symbol]: where its group starts; then the end
    free_symbols: NDArray[np.int32]  # those that may change; equal token counts are adjacent
    spellings: NDArray[np.int64]  # [value ID]: its packed letter classes, the last lowest
    lengths: NDArray[np.int64]  # [value ID]: the number of its letters
    usage_costs: NDArray[np.float32]  # [category, a value's token count]: its channel cost
    categories: NDArray[np.uint8]  # [value ID]


class ExtendedState(NamedTuple):
    """A key, and the working memory of the one thread that changes it."""

    key: NDArray[np.int32]  # [symbol]: its value ID
    assignment_costs: NDArray[np.float32]  # [symbol * id_limit + value ID]
    id_limit: int  # a multiple of LANE_COUNT; IDs from here on are forbidden and not evaluated
    left_contexts: NDArray[np.int32]  # [position, or the end]: the three letters before it
    right_contexts: NDArray[np.int32]  # [position, or the end]: the three letters from it on
    token_counts: NDArray[np.int32]  # [value ID]
    channel_deltas: NDArray[np.float32]  # [value ID]: the channel cost of adding the symbol
    value_costs: NDArray[np.float32]  # [value ID]: the symbol's n-gram and assignment costs


def create_state(
    inputs: ExtendedInputs, key: NDArray[np.int32], assignment_costs: NDArray[np.float32]
) -> ExtendedState:
    """Allocate working memory for `key`, which `anneal_key` changes in place.

    `assignment_costs` has the shape (symbols, id_limit).
    """
    left_contexts, right_contexts = np.empty((2, len(inputs.symbols) + 1), np.int32)
    channel_deltas, value_costs = np.empty((2, VALUE_ID_COUNT), np.float32)
    return ExtendedState(
        key,
        assignment_costs.ravel(),
        assignment_costs.shape[1],
        left_contexts,
        right_contexts,
        np.empty(len(inputs.lengths), np.int32),
        channel_deltas,
        value_costs,
    )


@inline
def _get_spelling(inputs: ExtendedInputs, state: ExtendedState, position: int) -> tuple[int, int]:
    """Return the packed letter classes of the token at `position`, and their number."""
    value_id = unsigned(state.key[unsigned(inputs.symbols[unsigned(position)])])
    if value_id == DOUBLING_ID:
        return signed(state.left_contexts[unsigned(position)] & CLASS_MASK), 1
    return signed(inputs.spellings[value_id]), signed(inputs.lengths[value_id])


@routine
def _update_contexts(inputs: ExtendedInputs, state: ExtendedState, first: int, last: int) -> None:
    """Update the contexts after the tokens at the positions `first` to `last` have changed."""
    left_contexts, right_contexts = state.left_contexts, state.right_contexts
    position = first
    while position < len(inputs.symbols):
        spelling, length = _get_spelling(inputs, state, position)
        left = signed(left_contexts[unsigned(position)]) << CLASS_BITS * length | spelling
        left &= _CONTEXT_MASK
        if position > last and left == left_contexts[unsigned(position + 1)]:
            break
        position += 1
        left_contexts[unsigned(position)] = left
    while position > 0:
        position -= 1
        spelling, length = _get_spelling(inputs, state, position)
        if length > CONTEXT_RADIUS:
            spelling, length = spelling >> CLASS_BITS * (length - CONTEXT_RADIUS), CONTEXT_RADIUS
        right = spelling << _CONTEXT_BITS | signed(right_contexts[unsigned(position + 1)])
        right >>= CLASS_BITS * length
        if position < first and right == right_contexts[unsigned(position)]:
            break
        right_contexts[unsigned(position)] = right


@routine
def _initialize_state(inputs: ExtendedInputs, state: ExtendedState) -> None:
    """Derive the working memory from `state.key`."""
    state.left_contexts[0] = state.right_contexts[len(inputs.symbols)] = _UNKNOWN_CONTEXT
    _update_contexts(inputs, state, 0, len(inputs.symbols))
    for value_id in range(len(state.token_counts)):
        state.token_counts[value_id] = 0
    offsets = inputs.position_offsets
    for symbol in range(len(offsets) - 1):
        state.token_counts[state.key[symbol]] += offsets[symbol + 1] - offsets[symbol]


@inline
def _sum_suffix_costs(
    cost_table: NDArray[np.uint8], order: int, letters: int, letter_count: int
) -> int:
    """Return the n-gram cost of the last `letter_count` of the packed classes `letters`."""
    ngram_count, total = 1 << CLASS_BITS * order, 0
    for index in range(letter_count):
        ngram = letters >> CLASS_BITS * index & ngram_count - 1
        total += signed(cost_table[unsigned((order - 1) * ngram_count + ngram)])
    return total


@inline
def _get_contexts(state: ExtendedState, position: Any, order: int) -> tuple[int, int]:
    """Return the `order - 1` packed letter classes on each side of the token at `position`."""
    left = signed(state.left_contexts[unsigned(position)]) & (1 << CLASS_BITS * (order - 1)) - 1
    right = signed(state.right_contexts[unsigned(position + 1)])
    return left, right >> CLASS_BITS * (CONTEXT_RADIUS + 1 - order)


@routine
def _compute_value_costs(
    inputs: ExtendedInputs,
    state: ExtendedState,
    cost_table: NDArray[np.uint8],
    unit_cost_table: NDArray[np.uint8],
    symbol: int,
) -> None:
    """Fill `state.value_costs` with the assignment cost plus all n-grams that `symbol` touches."""
    order = get_ngram_order(cost_table)
    context_bits = CLASS_BITS * (order - 1)
    context_count = 1 << context_bits
    costs, assignment_offset = state.value_costs, symbol * state.id_limit
    start = signed(inputs.position_offsets[symbol])
    end = signed(inputs.position_offsets[symbol + 1])
    null_cost = doubling_cost = 0
    for first_id in range(0, state.id_limit, LANE_COUNT):
        assignment_costs = simd.load_vector(state.assignment_costs, assignment_offset + first_id)
        simd.store_vector(costs, first_id, assignment_costs)
    while start < end:
        batch_end, sums = min(start + TOKENS_PER_ACCUMULATOR, end), simd.create_accumulator()
        # Single letters, the null and the doubling sign.
        for index in range(start, batch_end):
            left, right = _get_contexts(state, inputs.positions[unsigned(index)], order)
            neighbours = left << context_bits | right
            for ngram_index in range(order):
                context = neighbours >> CLASS_BITS * ngram_index & context_count - 1
                row = ngram_index * context_count + context
                sums = simd.accumulate_row(sums, cost_table, row * CLASS_COUNT)
            null_cost += _sum_suffix_costs(cost_table, order, neighbours, order - 1)
            doubled = (left << CLASS_BITS | left & CLASS_MASK) << context_bits | right
            doubling_cost += _sum_suffix_costs(cost_table, order, doubled, order)
            doubling_cost += _DOUBLED_UNKNOWN_COST * (left & CLASS_MASK == UNKNOWN_CLASS)
        simd.store_vector(costs, 0, simd.add_accumulator(simd.load_vector(costs, 0), sums))
        # Units: the n-grams that end in the unit, that start in it, and that span it.
        for unit in range(0, state.id_limit - FIRST_UNIT_ID, LANE_COUNT):
            sums = simd.create_accumulator()
            for index in range(start, batch_end):
                left, right = _get_contexts(state, inputs.positions[unsigned(index)], order)
                sums = simd.accumulate_row(sums, unit_cost_table, left * UNIT_COUNT + unit)
                row = context_count + right
                sums = simd.accumulate_row(sums, unit_cost_table, row * UNIT_COUNT + unit)
                if order == 4:
                    adjacent = (left & CLASS_MASK) << CLASS_BITS | right >> 2 * CLASS_BITS
                    row = 2 * context_count + adjacent
                    sums = simd.accumulate_row(sums, unit_cost_table, row * UNIT_COUNT + unit)
            unit_costs = simd.add_accumulator(simd.load_vector(costs, FIRST_UNIT_ID + unit), sums)
            simd.store_vector(costs, FIRST_UNIT_ID + unit, unit_costs)
        start = batch_end
    costs[NULL_ID] = state.assignment_costs[assignment_offset + NULL_ID] + null_cost
    if state.id_limit == VALUE_ID_COUNT:
        costs[DOUBLING_ID] = state.assignment_costs[assignment_offset + DOUBLING_ID] + doubling_cost


@inline
def _update_channel_delta(
    inputs: ExtendedInputs, state: ExtendedState, value_id: int, token_count: int
) -> None:
    """Store the channel cost of adding `token_count` tokens to `value_id`."""
    category = unsigned(inputs.categories[unsigned(value_id)])
    other_count = signed(state.token_counts[unsigned(value_id)])
    state.channel_deltas[unsigned(value_id)] = (
        inputs.usage_costs[category, unsigned(other_count + token_count)]
        - inputs.usage_costs[category, unsigned(other_count)]
    )


@inline
def _draw_value_id(
    state: ExtendedState, default_id: int, temperature: Any, seed: int
) -> tuple[int, int]:
    """Draw an ID by heat bath from the value costs and channel deltas; return it and the seed."""
    best_id, min_cost = default_id, np.float32(np.inf)
    for first_id in range(0, state.id_limit, LANE_COUNT):
        seed, noise_offset = draw_noise_offset(seed)
        deltas = simd.load_vector(state.channel_deltas, first_id)
        costs = simd.add_scaled(simd.load_vector(state.value_costs, first_id), deltas, 1)
        noise = simd.load_vector(GUMBEL_NOISE, noise_offset)
        lane, cost = simd.find_minimum(simd.add_scaled(costs, noise, temperature))
        if cost < min_cost:
            best_id, min_cost = first_id + lane, cost
    return best_id, seed


@routine
def _compute_total_cost(
    inputs: ExtendedInputs, state: ExtendedState, cost_table: NDArray[np.uint8]
) -> float:
    """Return the sum of the n-gram and channel costs of `state.key`."""
    order, total = get_ngram_order(cost_table), 0.0
    for position in range(len(inputs.symbols)):
        spelling, length = _get_spelling(inputs, state, position)
        letters = signed(state.left_contexts[position])
        for index in range(length - 1, -1, -1):
            letters = letters << CLASS_BITS | spelling >> CLASS_BITS * index & CLASS_MASK
            total += _sum_suffix_costs(cost_table, order, letters, 1)
    for value_id in range(len(state.token_counts)):
        category, token_count = inputs.categories[value_id], state.token_counts[value_id]
        total += float(inputs.usage_costs[category, token_count])
    return total


@kernel
def anneal_key(
    inputs: ExtendedInputs,
    state: ExtendedState,
    cost_table: NDArray[np.uint8],
    unit_cost_table: NDArray[np.uint8],
    temperatures: NDArray[np.float32],
    seed: int,
    final_value_costs: NDArray[np.float32],
) -> float:
    """Sweep the free symbols once at each of `temperatures`, and return the final key's cost.

    That cost excludes the assignment costs. Unless `final_value_costs` is empty, it receives each
    free symbol's n-gram and assignment costs under the final key, indexed by
    `symbol * VALUE_ID_COUNT + value ID`.
    """
    _initialize_state(inputs, state)
    offsets = inputs.position_offsets
    # The channel deltas depend on a symbol only through its token count, so they are reused.
    cached_token_count = -1
    for temperature in temperatures:
        for free_symbol in inputs.free_symbols:
            symbol = signed(free_symbol)
            old_id, token_count = signed(state.key[symbol]), offsets[symbol + 1] - offsets[symbol]
            state.token_counts[old_id] -= token_count
            if token_count != cached_token_count:
                for value_id in range(state.id_limit):
                    _update_channel_delta(inputs, state, value_id, token_count)
                cached_token_count = token_count
            _update_channel_delta(inputs, state, old_id, token_count)
            _compute_value_costs(inputs, state, cost_table, unit_cost_table, symbol)
            new_id, seed = _draw_value_id(state, old_id, temperature, seed)
            state.token_counts[new_id] += token_count
            _update_channel_delta(inputs, state, new_id, token_count)
            if new_id != old_id:
                state.key[symbol] = new_id
                for index in range(offsets[symbol], offsets[symbol + 1]):
                    position = signed(inputs.positions[unsigned(index)])
                    _update_contexts(inputs, state, position, position)
    for free_symbol in inputs.free_symbols[: len(final_value_costs)]:
        _compute_value_costs(inputs, state, cost_table, unit_cost_table, signed(free_symbol))
        for first_id in range(0, VALUE_ID_COUNT, LANE_COUNT):
            costs = simd.load_vector(state.value_costs, first_id)
            simd.store_vector(final_value_costs, free_symbol * VALUE_ID_COUNT + first_id, costs)
    return _compute_total_cost(inputs, state, cost_table)
