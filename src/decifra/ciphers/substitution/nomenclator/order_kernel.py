"""The forward-backward algorithm along a key's codes, over the states of `order_regimes`.

A range ends by a switch or by running off the end of its list, and a new one then starts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.order_regimes import Transitions
from decifra.kernels.jit import inline, kernel, reduction, signed, unsigned

_MIN_SWITCH_MASS = 1e-7


class Links(NamedTuple):
    """The steps from code to code."""

    gap_indices: NDArray[np.intp]  # [link]
    switch_probabilities: NDArray[np.float32]  # [link]: 1 at the start of a series
    min_gap_indices: NDArray[np.intp]  # [regime]
    start_probabilities: NDArray[np.float32]  # [state]


@reduction
def _sum_range(values: NDArray[np.float32], start: int, size: int) -> np.float32:
    total = np.float32(0)
    for index in range(size):
        total += values[unsigned(start + index)]
    return total


@reduction
def _sum_products(first: NDArray[np.float32], second: NDArray[np.float32]) -> np.float32:
    total = np.float32(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inline
def _add_steps(
    transitions: Transitions,
    links: Links,
    link: int,
    direction: int,
    source: NDArray[np.float32],
    target: NDArray[np.float32],
) -> None:
    """Add to `target` what stays in its range on the way across `link`, forward for 1 or back."""
    switch = links.switch_probabilities[link]
    for regime in range(len(transitions.switch_factors) * (switch < 1)):
        first = transitions.state_offsets[regime]
        size = transitions.state_offsets[regime + 1] - first
        kept = np.float32(1 - min(1.0, switch * transitions.switch_factors[regime]))
        gap = max(links.gap_indices[link], links.min_gap_indices[regime])
        offsets = transitions.step_offsets[gap]
        for index in range(offsets[regime], offsets[regime + 1]):
            step = direction * signed(transitions.steps[index])
            weight = kept * transitions.step_probabilities[index]
            source_start, target_start = first + max(-step, 0), first + max(step, 0)
            for offset in range(size - abs(step)):
                target[unsigned(target_start + offset)] += (
                    weight * source[unsigned(source_start + offset)]
                )


@inline
def _multiply_emissions(
    transitions: Transitions,
    emissions: NDArray[np.float32],
    source: NDArray[np.float32],
    target: NDArray[np.float32],
) -> None:
    for regime in range(len(transitions.switch_factors)):
        first, position = transitions.state_offsets[regime], transitions.position_offsets[regime]
        for offset in range(transitions.state_offsets[regime + 1] - first):
            state = unsigned(first + offset)
            target[state] = source[state] * emissions[unsigned(position + offset)]


@kernel
def run_forward_backward(
    transitions: Transitions,
    links: Links,
    emissions: NDArray[np.float32],
    workspace: NDArray[np.float32],
    cavities: NDArray[np.float32],
) -> float:
    """Return the log of the expected product of `emissions`, which are indexed by [link, position].

    `cavities` has that shape and is zero. It receives the weight of each position given all other
    links, unless it is empty. `workspace` is zero, with two more rows and a column for each state.
    """
    link_count, starts = len(emissions), links.start_probabilities
    current, following, log_likelihood = workspace[link_count], workspace[link_count + 1], 0.0
    for link in range(link_count):
        predicted = workspace[link]
        _add_steps(transitions, links, link, 1, current, predicted)
        lost = np.float32(max(1 - float(_sum_range(predicted, 0, len(starts))), _MIN_SWITCH_MASS))
        for state in range(len(starts)):
            predicted[state] += lost * starts[state]
        _multiply_emissions(transitions, emissions[link], predicted, current)
        total = _sum_range(current, 0, len(starts))
        log_likelihood += math.log(total)
        for state in range(len(starts)):
            current[state] *= np.float32(1) / total
    for state in range(len(starts)):
        current[state] = 1
    for link in range(len(cavities) - 1, -1, -1):
        predicted, cavity = workspace[link], cavities[link]
        for regime in range(len(transitions.switch_factors)):
            first, position = (
                transitions.state_offsets[regime],
                transitions.position_offsets[regime],
            )
            for offset in range(transitions.state_offsets[regime + 1] - first):
                state = unsigned(first + offset)
                cavity[unsigned(position + offset)] += predicted[state] * current[state]
        # In units of the value of a new range, which every state has unless it stays in its own.
        _multiply_emissions(transitions, emissions[link], current, following)
        scale = np.float32(1) / _sum_products(following, starts)
        for state in range(len(starts)):
            following[state], current[state] = following[state] * scale - np.float32(1), 1
        _add_steps(transitions, links, link, -1, following, current)
    return log_likelihood
