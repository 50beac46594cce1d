"""A two-state hidden Markov model that divides a text into fitting and misfitting spans."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

type Span = tuple[int, int]  # The index of the first token, and one past the last.

_MAX_LOG_RATIO = 30.0  # Nats for one token, which keeps the odds finite.


def compute_misfit_posteriors(
    log_ratios: NDArray[np.float64], switch_costs: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return each token's probability to be in the misfit state, by the forward-backward algorithm.

    `log_ratios` are the nats in favour of that state at each token, and `switch_costs` the nats
    for changing the state before it. Both states are equally probable at the ends of the text.
    """
    ratios = np.exp(log_ratios.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO))
    switch_weights = np.exp(-switch_costs)
    forward_odds = _propagate_odds(ratios[:-1].tolist(), switch_weights[1:].tolist())
    backward_odds = _propagate_odds(ratios[:0:-1].tolist(), switch_weights[:0:-1].tolist())
    odds = forward_odds * ratios * backward_odds[::-1]
    return odds / (1 + odds)


def list_runs(is_selected: NDArray[np.bool]) -> list[Span]:
    """Return the maximal spans in which `is_selected` is true."""
    edges = np.flatnonzero(np.diff(is_selected, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _propagate_odds(
    ratios: Iterable[float], switch_weights: Iterable[float]
) -> NDArray[np.float64]:
    """Return the odds of the misfit state at each token, given only the tokens before it."""
    odds = [1.0]
    for ratio, switch_weight in zip(ratios, switch_weights, strict=True):
        updated_odds = odds[-1] * ratio
        odds.append((updated_odds + switch_weight) / (1 + updated_odds * switch_weight))
    return np.array(odds)
