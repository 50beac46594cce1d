"""Select by n-gram estimates the changes to a key that are worth evaluating under the word model.

Costs are in units of 1/COST_PER_NAT nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.kernels.move_evaluation import (
    KeyPrior,
    KeyState,
    MoveSet,
    get_token_count,
)
from decifra.ciphers.substitution.priors.homophone_counts import SYMBOL_COLUMN, TOKEN_COLUMN
from decifra.ciphers.substitution.priors.value_usage import LETTER_SYMBOL_COST
from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.models.kneser_ney import COST_PER_NAT

MAX_ESTIMATED_COST = 7 * COST_PER_NAT  # a move with a higher estimate is not proposed
MAX_ESTIMATED_SWAP_COST = 1.2 * MAX_ESTIMATED_COST  # the same for a swap of two symbols
# N-grams deviate from the word model, so an estimate is lowered by this times the square root of
# each changed symbol's token count.
ESTIMATE_TOLERANCE = 4 * COST_PER_NAT
SWAP_ESTIMATE_TOLERANCE = ESTIMATE_TOLERANCE / 4
MAX_ALTERNATIVES = 10  # values proposed for one symbol
_MAX_SYMBOLS_FOR_SWAPS = 300  # with more, homophones abound and single changes suffice
_GROUPS, _MOVES, _CHANGES, _SHORTLIST = range(4)  # indices into `_Workspace.sizes`


class _Workspace(NamedTuple):
    moves: MoveSet  # at full capacity
    sizes: NDArray[np.int64]  # the numbers of groups, moves, changes and shortlist entries so far
    shortlist_costs: NDArray[np.float32]  # ascending
    shortlist_entries: NDArray[np.int32]
    transfer_costs: NDArray[np.float32]  # [letter, other]: of giving its free symbols the other


def propose_moves(
    state: KeyState, prior: KeyPrior, value_costs: NDArray[np.float32], is_free: NDArray[np.bool]
) -> MoveSet:
    """Return new values for single symbols, swaps of two letters, and swaps of two symbols.

    `value_costs[symbol, value]` is the n-gram cost of that assignment, with the rest of the key
    unchanged. It is overwritten. Only symbols that are `is_free` change.
    """
    free_symbols = np.flatnonzero(is_free)
    letter_count = len(prior.homophone_prior.log_probabilities)
    max_moves = (MAX_ALTERNATIVES + 1) * len(free_symbols) + letter_count**2 + 1
    max_changes = max_moves + (letter_count + 1) * len(free_symbols)
    group_offsets, change_offsets, symbols, values, entries = np.zeros((5, max_changes), np.int32)
    costs, accepted = np.empty(max_moves, np.float32), np.empty(max_moves, np.bool)
    workspace = _Workspace(
        moves=MoveSet(group_offsets, change_offsets, symbols, values, costs, accepted),
        sizes=np.zeros(_SHORTLIST + 1, np.int64),
        shortlist_costs=costs,  # otherwise unused until the moves are evaluated
        shortlist_entries=entries,
        transfer_costs=np.zeros((letter_count, letter_count), np.float32),
    )
    _fill_moves(state, prior, value_costs, free_symbols, workspace)
    group_count, move_count, change_count, _ = workspace.sizes.tolist()
    return MoveSet(
        group_offsets[: group_count + 1],
        change_offsets[: move_count + 1],
        symbols[:change_count],
        values[:change_count],
        costs[:move_count],
        accepted[:move_count],
    )


@inline
def _append_change(workspace: _Workspace, symbol: int, value: int) -> None:
    index = workspace.sizes[_CHANGES]
    workspace.moves.symbols[index], workspace.moves.values[index] = symbol, value
    workspace.sizes[_CHANGES] = index + 1


@inline
def _close_move(workspace: _Workspace, closes_group: bool) -> None:
    """End the move whose changes were just appended, and its group too if `closes_group`."""
    sizes = workspace.sizes
    sizes[_MOVES] += 1
    workspace.moves.change_offsets[sizes[_MOVES]] = sizes[_CHANGES]
    if closes_group:
        sizes[_GROUPS] += 1
        workspace.moves.group_offsets[sizes[_GROUPS]] = sizes[_MOVES]


@routine
def _add_to_shortlist(workspace: _Workspace, capacity: int, cost: float, entry: int) -> None:
    """Insert `entry` in order of `cost`, and keep the `capacity` cheapest entries."""
    costs, entries = workspace.shortlist_costs, workspace.shortlist_entries
    index = workspace.sizes[_SHORTLIST]
    workspace.sizes[_SHORTLIST] = min(index + 1, capacity)
    # Without `float`, NumPy would compare in single precision, where compiled code uses double.
    while index and cost < float(costs[index - 1]):
        costs[index], entries[index] = costs[index - 1], entries[index - 1]
        index -= 1
    costs[index], entries[index] = cost, entry


@inline
def _compute_usage_delta(state: KeyState, prior: KeyPrior, value: int, added_count: int) -> float:
    """Return the change in the usage cost if `value` gets `added_count` more tokens."""
    category, token_count = prior.categories[value], state.value_counts[value, TOKEN_COLUMN]
    costs = prior.usage_costs
    return float(costs[category, token_count + added_count] - costs[category, token_count])


@inline
def _get_letter_symbol_cost(prior: KeyPrior, value: int) -> float:
    """Return the part of the assignment cost of `value` that estimates omit, as letters do."""
    return float(LETTER_SYMBOL_COST * (prior.categories[value] > 0))


@kernel
def _fill_moves(
    state: KeyState,
    prior: KeyPrior,
    value_costs: NDArray[np.float32],
    free_symbols: NDArray[np.intp],
    workspace: _Workspace,
) -> None:
    _propose_reassignments(state, prior, value_costs, free_symbols, workspace)
    _propose_letter_swaps(state, free_symbols, workspace)
    if len(free_symbols) <= _MAX_SYMBOLS_FOR_SWAPS:
        _propose_symbol_swaps(state, prior, value_costs, free_symbols, workspace)


@inline
def _propose_reassignments(
    state: KeyState,
    prior: KeyPrior,
    value_costs: NDArray[np.float32],
    free_symbols: NDArray[np.intp],
    workspace: _Workspace,
) -> None:
    """Append a group of alternative values for each symbol, and fill `transfer_costs`.

    `value_costs` becomes the change in n-gram and assignment costs from the current value.
    """
    letter_count = len(workspace.transfer_costs)
    for symbol in free_symbols:
        old_value, token_count = signed(state.key[symbol]), get_token_count(state, symbol)
        costs, assignment_costs = value_costs[symbol], prior.assignment_costs[symbol]
        old_cost = float(costs[old_value] + assignment_costs[old_value])
        old_cost -= _get_letter_symbol_cost(prior, old_value)
        tolerance = ESTIMATE_TOLERANCE * math.sqrt(token_count)
        removal_delta = _compute_usage_delta(state, prior, old_value, -token_count)
        workspace.sizes[_SHORTLIST] = 0
        for value in range(len(costs)):
            assignment_cost = float(assignment_costs[value]) - _get_letter_symbol_cost(prior, value)
            costs[value] = float(costs[value]) + (assignment_cost - old_cost)
            delta = float(costs[value]) - tolerance
            estimate = (
                delta + removal_delta + _compute_usage_delta(state, prior, value, token_count)
            )
            if estimate < MAX_ESTIMATED_COST and value != old_value:
                _add_to_shortlist(workspace, MAX_ALTERNATIVES, estimate, value)
            if max(old_value, value) < letter_count:
                workspace.transfer_costs[old_value, value] += delta
        for index in range(workspace.sizes[_SHORTLIST]):
            _append_change(workspace, symbol, signed(workspace.shortlist_entries[index]))
            _close_move(workspace, index + 1 == workspace.sizes[_SHORTLIST])


@routine
def _propose_letter_swaps(
    state: KeyState, free_symbols: NDArray[np.intp], workspace: _Workspace
) -> None:
    """Append moves that exchange all free symbols of two letters, of which one has homophones."""
    costs, counts, sizes = workspace.transfer_costs, state.value_counts, workspace.sizes
    for first in range(len(costs)):
        for second in range(first + 1, len(costs)):
            has_homophones = max(counts[first, SYMBOL_COLUMN], counts[second, SYMBOL_COLUMN]) > 1
            if has_homophones and costs[first, second] + costs[second, first] < MAX_ESTIMATED_COST:
                for symbol in free_symbols:
                    if state.key[symbol] == first or state.key[symbol] == second:
                        _append_change(workspace, symbol, first + second - state.key[symbol])
                if sizes[_CHANGES] > workspace.moves.change_offsets[sizes[_MOVES]]:
                    _close_move(workspace, True)


@routine
def _propose_symbol_swaps(
    state: KeyState,
    prior: KeyPrior,
    cost_deltas: NDArray[np.float32],
    free_symbols: NDArray[np.intp],
    workspace: _Workspace,
) -> None:
    """Append the best moves that exchange two symbols' values, at most one for each free symbol.

    `cost_deltas` is `value_costs` as `_propose_reassignments` leaves it.
    """
    key = state.key
    workspace.sizes[_SHORTLIST] = 0
    for first in free_symbols:
        for second in free_symbols:
            first_value, second_value = signed(key[first]), signed(key[second])
            if first_value < second_value:
                first_count = get_token_count(state, first)
                second_count = get_token_count(state, second)
                surplus = second_count - first_count
                pair_delta = cost_deltas[first, second_value] + cost_deltas[second, first_value]
                estimate = float(pair_delta)
                estimate += _compute_usage_delta(state, prior, first_value, surplus)
                estimate += _compute_usage_delta(state, prior, second_value, -surplus)
                root_sum = math.sqrt(first_count) + math.sqrt(second_count)
                estimate -= SWAP_ESTIMATE_TOLERANCE * root_sum
                if estimate < MAX_ESTIMATED_SWAP_COST:
                    pair = first * len(key) + second
                    _add_to_shortlist(workspace, len(free_symbols), estimate, pair)
    for index in range(workspace.sizes[_SHORTLIST]):
        first, second = divmod(signed(workspace.shortlist_entries[index]), len(key))
        _append_change(workspace, first, signed(key[second]))
        _append_change(workspace, second, signed(key[first]))
        _close_move(workspace, True)
