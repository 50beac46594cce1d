"""Finds a span that is written with other symbols than the rest of the text.

A search fits such symbols to their span, so the span can look like language under a wrong key.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.fit.span_posteriors import Span, compute_misfit_posteriors


@dataclass(frozen=True)
class SymbolShiftConfig:
    """The constants of the test. Surprisals and ratios are in nats."""

    min_symbol_surprisal: float = 2.0
    """A symbol is local if its tokens are this unlikely to lie so close together."""
    min_total_surprisal: float = 16.0
    """The least sum over the local symbols of a span."""
    max_symbol_count: int = 200
    """Only the most local symbols are used, since the search is quadratic in their number."""
    min_exclusive_fraction: float = 0.3
    """Of a span's tokens, those whose symbol occurs nowhere else, beyond what chance gives."""
    max_span_fraction: float = 0.55
    pseudocount: float = 0.3


CONFIG = SymbolShiftConfig()


def estimate_shift_probabilities(
    symbols: NDArray[np.intp], switch_costs: NDArray[np.float64]
) -> NDArray[np.float64] | None:
    """Return each token's probability to lie in a span with symbols of its own, or None.

    `symbols` are dense IDs of shape (token_count,). `switch_costs` has one element more.
    """
    span = _find_exclusive_span(symbols)
    if span is None:
        return None
    is_inside = np.zeros(len(symbols), np.bool)
    is_inside[slice(*span)] = True
    log_ratios = _compute_log_frequencies(symbols, is_inside)
    log_ratios -= _compute_log_frequencies(symbols, ~is_inside)
    probabilities = compute_misfit_posteriors(log_ratios, switch_costs[:-1])
    return probabilities if probabilities.min() < 0.5 <= probabilities.max() else None


def _find_exclusive_span(symbols: NDArray[np.intp]) -> Span | None:
    """Return the span whose exclusive symbols are least explained by chance, if that is enough."""
    token_count, counts = len(symbols), np.bincount(symbols)
    positions = np.arange(token_count)
    starts, ends = np.full(len(counts), token_count), np.zeros(len(counts), np.intp)
    np.minimum.at(starts, symbols, positions)
    np.maximum.at(ends, symbols, positions + 1)
    # The distribution function of the range of `counts` uniform positions.
    extents = (ends - starts) / token_count
    surprisals = (1 - counts) * np.log(extents) - np.log(counts - (counts - 1) * extents)
    local = np.flatnonzero(surprisals > CONFIG.min_symbol_surprisal)
    if surprisals[local].sum() < CONFIG.min_total_surprisal:
        return None
    local = local[np.argsort(-surprisals[local], kind="stable")[: CONFIG.max_symbol_count]]

    # Candidates run from one local symbol's first token to another's last; shape (start, end).
    is_after_start = starts[local] >= starts[local, None]
    is_before_end = ends[local, None] <= ends[local]
    repeat_counts = (is_after_start * (counts[local] - 1.0)) @ is_before_end
    fractions = (ends[local] - starts[local, None]).clip(1) / token_count
    gains = np.where(fractions <= CONFIG.max_span_fraction, -repeat_counts * np.log(fractions), 0)
    first, last = np.unravel_index(gains.argmax(), gains.shape)
    if gains[first, last] < CONFIG.min_total_surprisal:
        return None
    start, end = int(starts[local[first]]), int(ends[local[last]])
    exclusive_count = counts[(starts >= start) & (ends <= end)].sum()
    excess_count = exclusive_count - counts @ fractions[first, last] ** counts
    return (start, end) if excess_count >= CONFIG.min_exclusive_fraction * (end - start) else None


def _compute_log_frequencies(
    symbols: NDArray[np.intp], is_counted: NDArray[np.bool]
) -> NDArray[np.float64]:
    """Return the log frequency of each token's symbol among the other tokens that are counted."""
    counts = np.bincount(symbols, is_counted) + CONFIG.pseudocount
    return np.asarray(np.log((counts[symbols] - is_counted) / counts.sum()))
