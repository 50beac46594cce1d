"""Evaluate and apply changes to a key under the word model and the prior on keys.

A move is evaluated by decoding again only from each token that it touches until the beam equals
the stored one. Most moves are bad, and are abandoned after their first few tokens. Costs and
temperatures are in units of 1/COST_PER_NAT nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.priors.homophone_counts import (
    SYMBOL_COLUMN,
    TOKEN_COLUMN,
    HomophonePrior,
    compute_symbol_cost,
    compute_value_cost,
)
from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import (
    BEAM_WIDTH,
    LAST_CODE_SHIFT,
    BeamScorerTables,
    BeamTrellis,
    advance_beam,
)

# A move that exceeds its bound may still recover this much, and more for each remaining token.
_BASE_SLACK = 3 * COST_PER_NAT
_SLACK_PER_TOKEN = COST_PER_NAT
_MAX_SLACK = 12 * COST_PER_NAT
_MIN_IMPROVEMENT = 0.01  # so that rounding errors do not make equal keys alternate


class KeyState(NamedTuple):
    """A key under local search. The trellis that goes with it must be scored for this key."""

    key: NDArray[np.int32]  # [symbol]: its value index
    positions: NDArray[np.int32]  # of the tokens, grouped by symbol
    position_offsets: NDArray[np.int32]  # [symbol]: where its group starts; then the end
    value_counts: NDArray[np.int64]  # [value, SYMBOL_COLUMN or TOKEN_COLUMN]
    cursors: NDArray[np.int32]  # [symbol]: working memory, an index into `positions`
    decoded_token_count: NDArray[np.int64]  # one element, which measures the work done


class KeyPrior(NamedTuple):
    """The prior on keys: `homophone_prior` for letters, and `usage_costs` for other values."""

    homophone_prior: HomophonePrior
    categories: NDArray[np.uint8]  # [value]: its `ValueCategory`, which is 0 for a letter
    usage_costs: NDArray[np.float32]  # [category, a value's token count]
    assignment_costs: NDArray[np.float32]  # [symbol, value]


class MoveSet(NamedTuple):
    """Groups of alternative moves. A move is a run of changes to distinct symbols."""

    group_offsets: NDArray[np.int32]  # [group]: its first move; then the end
    change_offsets: NDArray[np.int32]  # [move]: its first change; then the end
    symbols: NDArray[np.int32]  # [change]
    values: NDArray[np.int32]  # [change]: the symbol's new value
    costs: NDArray[np.float32]  # output, [move]: its cost relative to the key after its group
    accepted: NDArray[np.bool]  # output, [move]; then its `values` and `costs` describe its undoing


@inline
def get_token_count(state: KeyState, symbol: int) -> int:
    """Return the number of tokens of `symbol`."""
    return signed(state.position_offsets[symbol + 1] - state.position_offsets[symbol])


@routine
def _toggle_move(
    state: KeyState, prior: KeyPrior, moves: MoveSet, move: int, needs_cost: bool
) -> float:
    """Swap the values of `move` with the key's, so that a second call undoes the first.

    Return the change in the prior cost if `needs_cost`, and 0 otherwise.
    """
    delta, homophone_prior = 0.0, prior.homophone_prior
    for change in range(moves.change_offsets[move], moves.change_offsets[move + 1]):
        symbol = moves.symbols[change]
        old_value, new_value = state.key[symbol], moves.values[change]
        state.key[symbol], moves.values[change] = new_value, old_value
        token_count = get_token_count(state, symbol)
        for value, sign in ((old_value, -1), (new_value, 1)):
            counts, category = state.value_counts[value], prior.categories[value]
            old_symbols, old_tokens = counts[SYMBOL_COLUMN], counts[TOKEN_COLUMN]
            new_symbols, new_tokens = old_symbols + sign, old_tokens + sign * token_count
            counts[SYMBOL_COLUMN], counts[TOKEN_COLUMN] = new_symbols, new_tokens
            if not needs_cost:
                continue
            assignment_cost = float(prior.assignment_costs[symbol, value])
            if category:
                usage_costs = prior.usage_costs
                delta += float(
                    usage_costs[category, new_tokens] - usage_costs[category, old_tokens]
                )
                delta += sign * (assignment_cost - COST_PER_NAT * math.lgamma(token_count))
            else:
                delta += compute_value_cost(homophone_prior, value, new_symbols, new_tokens)
                delta -= compute_value_cost(homophone_prior, value, old_symbols, old_tokens)
                symbol_cost = compute_symbol_cost(homophone_prior.concentration, token_count)
                delta += sign * (assignment_cost + symbol_cost)
    return delta


@inline
def _find_next_position(
    state: KeyState, moves: MoveSet, move: int, min_position: int
) -> tuple[int, int]:
    """Return the first position from `min_position` on that `move` touches, and how many remain.

    If there is none, the position is the length of the text.
    """
    next_position, remaining_count = len(state.positions), 0
    for change in range(moves.change_offsets[move], moves.change_offsets[move + 1]):
        symbol = moves.symbols[change]
        cursor, end = state.cursors[symbol], state.position_offsets[symbol + 1]
        while cursor < end and state.positions[cursor] < min_position:
            cursor += 1
        state.cursors[symbol] = cursor
        if cursor < end:
            next_position = min(next_position, state.positions[cursor])
            remaining_count += signed(end - cursor)
    return next_position, remaining_count


@routine
def _rescore_trellis(
    tables: BeamScorerTables,
    trellis: BeamTrellis,
    state: KeyState,
    moves: MoveSet,
    move: int,
    bound: float,
) -> float:
    """Return the change in the plaintext cost once `move` is applied, or a value above `bound`.

    If `bound` is infinite, `trellis` is updated to the new key.
    """
    for change in range(moves.change_offsets[move], moves.change_offsets[move + 1]):
        state.cursors[moves.symbols[change]] = state.position_offsets[moves.symbols[change]]
    end, delta = len(trellis.symbols), 0
    position, remaining_count = _find_next_position(state, moves, move, 0)
    while position < end:
        # The trellis has two scratch rows, end + 1 and end + 2, which are used in turn.
        old_beam, scratch_row, has_converged = trellis.beams[position], end + 1, False
        cutoff = bound + min(_BASE_SLACK + _SLACK_PER_TOKEN * remaining_count, _MAX_SLACK)
        while position < end and not has_converged:
            new_beam, stored_beam = trellis.beams[scratch_row], trellis.beams[position + 1]
            value = signed(state.key[trellis.symbols[position]])
            separator = signed(trellis.separators[position])
            cost = advance_beam(tables, value, separator, old_beam, new_beam)
            delta += cost - signed(trellis.costs[position])
            state.decoded_token_count[0] += 1
            if delta > cutoff:
                return delta
            has_converged = True
            for index in range(BEAM_WIDTH):
                new_entry, stored_entry = new_beam[index], stored_beam[index]
                has_converged &= new_entry >> LAST_CODE_SHIFT == stored_entry >> LAST_CODE_SHIFT
            if bound == math.inf:
                trellis.costs[position] = cost
                for index in range(BEAM_WIDTH):
                    stored_beam[index] = new_beam[index]
            old_beam, scratch_row, position = new_beam, 2 * end + 3 - scratch_row, position + 1
        position, remaining_count = _find_next_position(state, moves, move, position)
    return delta


@kernel
def evaluate_moves(
    tables: BeamScorerTables,
    trellis: BeamTrellis,
    state: KeyState,
    prior: KeyPrior,
    moves: MoveSet,
    temperature: float,
    exact_margin: float,
    seed: int,
) -> None:
    """Draw at most one move from each group by heat bath, and apply it to `state` and `trellis`.

    `moves.costs` are exact up to `exact_margin` above the group's best, and lower bounds past it.
    """
    for group in range(len(moves.group_offsets) - 1):
        first_move, end_move = moves.group_offsets[group], moves.group_offsets[group + 1]
        seed, noise_offset = draw_noise_offset(seed)
        best_move, best_cost = -1, 0.0
        min_noisy_cost = temperature * float(GUMBEL_NOISE[noise_offset])
        for move in range(first_move, end_move):
            seed, noise_offset = draw_noise_offset(seed)
            noise = temperature * float(GUMBEL_NOISE[noise_offset])
            cost = _toggle_move(state, prior, moves, move, True)
            bound = max(min_noisy_cost - noise, best_cost + exact_margin) - cost
            cost += _rescore_trellis(tables, trellis, state, moves, move, bound)
            _toggle_move(state, prior, moves, move, False)
            moves.costs[move], moves.accepted[move] = cost, False
            if cost + noise < min_noisy_cost - _MIN_IMPROVEMENT:
                best_move, best_cost, min_noisy_cost = move, cost, cost + noise
        if best_move >= 0:
            _toggle_move(state, prior, moves, best_move, False)
            _rescore_trellis(tables, trellis, state, moves, best_move, math.inf)
            for move in range(first_move, end_move):
                moves.costs[move] -= best_cost
            moves.costs[best_move], moves.accepted[best_move] = -best_cost, True
