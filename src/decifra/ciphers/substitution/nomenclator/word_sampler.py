"""Gibbs sampling of a key's values under the word model. Costs are in nats."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.token_table import Tokens
from decifra.ciphers.substitution.nomenclator.word_scorer import (
    ScorerTables,
    Trellis,
    rescore_symbol,
)
from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.inventory import Category

NO_CANDIDATE = -1
USAGE_PRIOR_COUNT = 3  # An entry's rate of use where it fits is Beta(this, 1).
INSERTION_PRIOR_COUNT = 8  # The rate of nulls, and that of unknown words, is Beta(1, this).

_LETTER, _UNKNOWN, _NULL = int(Category.LETTER), int(Category.UNKNOWN), int(Category.NULL)
_UNSCORED_COST = 1e4


class ValuePriors(NamedTuple):
    """The cost of a value's symbols and tokens."""

    token_counts: NDArray[np.int64]  # [value]; updated by the kernel
    spelled_counts: NDArray[np.int64]  # [value]: see `count_spelled_entries`
    first_use_costs: NDArray[np.float64]  # [value]
    concentrations: NDArray[np.float64]  # [value]: of its Chinese restaurant process
    scored_count: int


class OrderTables(NamedTuple):
    """An `OrderPrior` and a `MarkPrior` for the kernel."""

    class_costs: NDArray[np.float32]  # [symbol, class], as they were when the priors were fitted
    classes: NDArray[np.intp]  # [value of the inventory]
    marked_values: NDArray[np.int32]  # see `list_marked_values`
    mark_weights: NDArray[np.float64]
    inverse_probabilities: NDArray[np.float64]
    incident_offsets: NDArray[np.intp]  # see `MarkLinks`
    incident_edges: NDArray[np.int32]
    proxies: NDArray[np.int32]  # [value]: itself, or for a pinned text the nearest word


class Proposals(NamedTuple):
    """The values to try for some symbols. A row starts with the symbol's current value."""

    symbols: NDArray[np.int32]  # [row]
    values: NDArray[np.int32]  # [row, column], or NO_CANDIDATE
    costs: NDArray[np.float64]  # [row, column]: in, a cost to add; out, the total
    weight: float  # of the word model and its priors


@routine
def compute_order_cost(
    order: OrderTables, key: NDArray[np.int32], symbol: int, value: int
) -> float:
    """Return the cost of `value` for `symbol` under the order prior, given the rest of `key`."""
    ratio, value = 1.0, signed(order.proxies[value])
    for end in range(order.incident_offsets[symbol], order.incident_offsets[symbol + 1]):
        other = signed(order.proxies[key[order.incident_edges[end, 1]]])
        plain, marked = (value, other) if order.incident_edges[end, 3] else (other, value)
        weights = order.mark_weights[order.incident_edges[end, 2]]
        total = weights[-1]
        for effect in range(len(weights) - 1):
            result = order.marked_values[plain, effect]
            is_match = result == marked
            total += weights[effect] * (
                is_match * order.inverse_probabilities[marked] + (result < 0)
            )
        ratio *= total
    return float(order.class_costs[symbol, order.classes[value]]) - math.log(ratio)


@inline
def _compute_log_rising_factorial(start: float, count: int) -> float:
    return math.lgamma(start + count) - math.lgamma(start)


@routine
def compute_usage_cost(priors: ValuePriors, category: int, value: int, count: int) -> float:
    """Return the cost of one more symbol with `count` tokens for `value`."""
    held, concentration = priors.token_counts[value], priors.concentrations[value]
    cost = _compute_log_rising_factorial(concentration + held, count) - math.log(concentration)
    if held == 0:
        cost += priors.first_use_costs[value]
    if _LETTER < category < _UNKNOWN:
        used = float(USAGE_PRIOR_COUNT + held)
        cost += _compute_log_rising_factorial(used + 1 + priors.spelled_counts[value], count)
        cost -= _compute_log_rising_factorial(used, count)
    elif category in (_UNKNOWN, _NULL):
        others = float(priors.scored_count - held - count + INSERTION_PRIOR_COUNT)
        cost += _compute_log_rising_factorial(others, count)
        cost -= _compute_log_rising_factorial(held + 1.0, count)
    return cost


@kernel
def sample_values(
    tables: ScorerTables,
    tokens: Tokens,
    priors: ValuePriors,
    order: OrderTables,
    key: NDArray[np.int32],
    trellis: Trellis,
    proposals: Proposals,
    temperatures: NDArray[np.float64],
    exact_margin: float,
    seed: int,
) -> None:
    """Draw a value for each symbol of `proposals` by heat bath, and update `key` and `trellis`.

    `temperatures` is indexed by symbol. A cost in `proposals` is exact up to `exact_margin`
    above the lowest in its row.
    """
    for row in range(len(proposals.symbols)):
        symbol = signed(proposals.symbols[row])
        count, old = signed(tokens.counts[symbol]), signed(key[symbol])
        priors.token_counts[old] -= count
        chosen, chosen_column, chosen_cost, min_cost = old, 0, math.inf, math.inf
        for column in range(proposals.values.shape[1]):
            value = signed(proposals.values[row, column])
            if value == NO_CANDIDATE:
                proposals.costs[row, column] = _UNSCORED_COST
                continue
            seed, offset = draw_noise_offset(seed)
            noise = temperatures[symbol] * GUMBEL_NOISE[offset]
            cost = compute_usage_cost(priors, signed(tables.categories[value]), value, count)
            cost += compute_order_cost(order, key, symbol, value)
            cost = proposals.costs[row, column] + proposals.weight * cost
            if column:
                key[symbol], scale = value, proposals.weight / COST_PER_NAT
                bound = (max(chosen_cost - noise, min_cost + exact_margin) - cost) / scale
                cost += scale * rescore_symbol(tables, tokens, key, trellis, symbol, bound)
            proposals.costs[row, column], min_cost = cost, min(min_cost, cost)
            if cost + noise < chosen_cost:
                chosen, chosen_column, chosen_cost = value, column, cost + noise
        key[symbol] = chosen
        priors.token_counts[chosen] += count
        if chosen_column:
            rescore_symbol(tables, tokens, key, trellis, symbol, math.inf)


@kernel
def add_order_costs(
    order: OrderTables,
    key: NDArray[np.int32],
    symbols: NDArray[np.int32],
    values: NDArray[np.int32],
    costs: NDArray[np.float64],
) -> None:
    """Add the order cost of each of `values` for each of `symbols` to the matrix `costs`."""
    for row in range(len(symbols)):
        for column in range(len(values)):
            symbol, value = signed(symbols[row]), signed(values[column])
            costs[row, column] += compute_order_cost(order, key, symbol, value)


@kernel
def select_lowest_costs(
    costs: NDArray[np.float32],
    noise_scales: NDArray[np.float64],
    seed: int,
    columns: NDArray[np.int32],
    lowest: NDArray[np.float64],
) -> None:
    """Write to each row of `columns` where that row of `costs` is lowest after Gumbel noise.

    `noise_scales` is indexed by row. `lowest` is working memory as long as a row of `columns`.
    """
    for row in range(len(costs)):
        for rank in range(len(lowest)):
            columns[row, rank], lowest[rank] = 0, math.inf
        for column in range(costs.shape[1]):
            seed, offset = draw_noise_offset(seed)
            cost, rank = costs[row, column] + noise_scales[row] * GUMBEL_NOISE[offset], len(lowest)
            while rank and cost < lowest[rank - 1]:
                if rank < len(lowest):
                    columns[row, rank], lowest[rank] = columns[row, rank - 1], lowest[rank - 1]
                rank -= 1
            if rank < len(lowest):
                columns[row, rank], lowest[rank] = column, cost
