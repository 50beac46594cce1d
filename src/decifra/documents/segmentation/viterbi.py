"""Minimum-cost segmentation of a symbol sequence by the Viterbi algorithm."""

import math
from collections.abc import Callable, Sequence


def find_best_segmentation(
    symbol_count: int,
    max_length: int,
    get_code_cost: Callable[[int, int], float],
    *,
    boundary_costs: Sequence[float] | None = None,
    from_end: bool = False,
) -> list[int]:
    """Return the code lengths that cover `symbol_count` symbols at the lowest total cost.

    `get_code_cost(start, end)` is the cost of the code made of symbols `start` to `end - 1`, or
    `math.inf` if that code is forbidden. No code is longer than `max_length`.
    `boundary_costs[index]`, of shape (symbol_count,), is added for a boundary before symbol
    `index`; element 0 is not used. Ties favour a longer last code, or a longer first code if
    `from_end` is true. Raises `ValueError` if every segmentation is forbidden.
    """
    if from_end:
        return find_best_segmentation(
            symbol_count,
            max_length,
            lambda start, end: get_code_cost(symbol_count - end, symbol_count - start),
            boundary_costs=None if boundary_costs is None else [0.0, *boundary_costs[:0:-1]],
        )[::-1]
    prefix_costs, last_lengths = [0.0], [0]
    for end in range(1, symbol_count + 1):
        boundary_cost = 0.0
        if boundary_costs is not None and end < symbol_count:
            boundary_cost = boundary_costs[end]
        best_cost, best_length = math.inf, 0
        for start in range(max(0, end - max_length), end):
            cost = prefix_costs[start] + get_code_cost(start, end) + boundary_cost
            if cost < best_cost:
                best_cost, best_length = cost, end - start
        prefix_costs.append(best_cost)
        last_lengths.append(best_length)
    if prefix_costs[-1] == math.inf:
        raise ValueError(
            f"no segmentation of {symbol_count} symbols with max_length={max_length} "
            "has a finite cost"
        )
    lengths, end = [], symbol_count
    while end:
        lengths.append(last_lengths[end])
        end -= last_lengths[end]
    return lengths[::-1]
