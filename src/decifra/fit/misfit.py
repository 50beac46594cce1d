"""Finds the spans of a reading that are no language, in a text whose other parts are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.fit.span_posteriors import Span, compute_misfit_posteriors, list_runs
from decifra.fit.token_scores import Scores, compute_robust_scores
from decifra.models.model import LanguageModel
from decifra.models.registry import choose_models


@dataclass(frozen=True)
class MisfitConfig:
    """The constants of the test. A level is a mean token score, in nats.

    Right readings have levels of 0.4 to 1, those with a fifth of the tokens wrong about 0.1, and
    wrong keys -0.7 to -0.1.
    """

    initial_fit_level: float = 0.6
    min_fit_level: float = 0.4
    """Below this level, errors cluster so much that a bad span says nothing about the key."""
    misfit_level: float = -0.35
    max_misfit_level: float = 0.1
    min_contrast: float = 0.6
    """The least difference between the levels of the fitting text and of a span."""
    key_entry_cost: float = 2.5
    """What a search gains for a span by choosing the value of a symbol that only the span has."""
    chance_symbol_factor: float = 2.0
    """Rare codes cluster by subject, so this many times the expected number is still chance."""
    score_variance: float = 2.0
    """Twice the variance of one score, because neighbouring scores are correlated."""
    max_unknown_log_ratio: float = 0.5
    misfit_unknown_fraction: float = 0.5
    """Another key has many codes that this one lacks, so these count against it too."""
    min_fit_log_ratio: float = 70.0
    """The least total score of the fitting text. A lucky run in a poor reading has less."""
    iteration_count: int = 3
    min_probability: float = 0.02
    """A lower probability of a misfit counts as 0."""

    switch_cost: float = 8.5
    line_start_bonus: float = 1.5
    file_start_bonus: float = 4.0
    base_token_count: int = 1000
    """In a longer text a switch costs more, so that false alarms do not grow with the length."""
    screening_margin: float = 5.0
    """A text passes at once if its worst span is this many nats short of paying for itself."""

    foreign_order: int = 3
    min_foreign_level: float = 0.12
    min_foreign_log_ratio: float = 8.0
    """A span that reaches both in some language is a quotation or a list of names."""


CONFIG = MisfitConfig()


def compute_switch_costs(
    starts_line: NDArray[np.bool], file_starts: Sequence[int] = ()
) -> NDArray[np.float64]:
    """Return the nats for a change of key before each token, and 0 for the end of the text.

    `starts_line` has shape (token_count,), and the result has one element more.
    """
    cost = CONFIG.switch_cost + math.log(max(1, len(starts_line) / CONFIG.base_token_count))
    costs = np.append(cost - CONFIG.line_start_bonus * starts_line, 0)
    costs[list(file_starts)] = cost - CONFIG.file_start_bonus
    costs[0] = 0
    return costs


def estimate_misfit_probabilities(
    values: Sequence[str | None],
    model: LanguageModel,
    switch_costs: NDArray[np.float64],
    is_missing: NDArray[np.bool],
    fitted_symbols: NDArray[np.intp] | None = None,
) -> NDArray[np.float64] | None:
    """Return each token's probability to lie in a span that the key does not fit.

    Return None if the fit is even, whether it is good or bad. `switch_costs` come from
    `compute_switch_costs`, and `is_missing` marks the legible tokens that have no value.
    `fitted_symbols` has the symbol ID of each token whose value a search has chosen, or else -1.
    """
    scores, is_scored = compute_robust_scores(values, model)
    mean_score = float(scores.sum()) / max(1, int(np.count_nonzero(is_scored)))
    fit_level = max(CONFIG.initial_fit_level, mean_score)
    has_missing = is_missing.any()
    is_fitting = np.ones(len(scores), np.bool)
    for _ in range(CONFIG.iteration_count):
        log_ratios = _compute_log_ratios(scores, fit_level) * is_scored
        if has_missing:
            log_ratios += _compute_missing_log_ratio(is_missing, is_fitting) * is_missing
        if _compute_best_span_gain(log_ratios, switch_costs) < -CONFIG.screening_margin:
            return None
        probabilities = compute_misfit_posteriors(log_ratios, switch_costs[:-1])
        was_fitting, is_fitting = is_fitting, probabilities < 0.5
        fit_scores = scores[is_scored & is_fitting]
        if fit_scores.sum() < CONFIG.min_fit_log_ratio:
            return None
        fit_level = float(fit_scores.mean())
        if np.array_equal(was_fitting, is_fitting):
            break
    if fit_level < CONFIG.min_fit_level:
        return None
    max_level = min(CONFIG.max_misfit_level, fit_level - CONFIG.min_contrast)
    for start, end in list_runs(probabilities > CONFIG.min_probability):
        span = _find_core(probabilities, start, end)
        span_scores = scores[span][is_scored[span] | is_missing[span]]
        key_cost = CONFIG.key_entry_cost * _count_exclusive_symbols(fitted_symbols, span)
        is_language = span_scores.sum() - key_cost > max_level * len(span_scores)
        if is_language or _is_foreign(values[span], model, key_cost):
            probabilities[start:end] = 0
    probabilities[probabilities <= CONFIG.min_probability] = 0
    return probabilities if probabilities.any() else None


def list_misfit_spans(probabilities: NDArray[np.float64]) -> list[Span]:
    """Return the spans whose tokens more probably misfit than not."""
    return list_runs(probabilities >= 0.5)


def _find_core(probabilities: NDArray[np.float64], start: int, end: int) -> slice:
    """Return the part from `start` to `end` in which `probabilities` reach half of their peak."""
    run = probabilities[start:end]
    indices = np.flatnonzero(run >= run.max() / 2)
    return slice(start + int(indices[0]), start + int(indices[-1]) + 1)


def _count_exclusive_symbols(symbols: NDArray[np.intp] | None, span: slice) -> float:
    """Return how many more `symbols` occur only in `span` than chance explains. -1 is no symbol.

    A nomenclator has many rare codes everywhere, which the level of the fitting text allows for.
    """
    if symbols is None:
        return 0
    counts = np.bincount(symbols + 1)[1:]
    span_counts = np.bincount(symbols[span] + 1, minlength=len(counts) + 1)[1:]
    fraction, is_used = (span.stop - span.start) / len(symbols), counts > 0
    expected_count = float((fraction ** counts[is_used]).sum())
    exclusive_count = int(np.count_nonzero((span_counts == counts) & is_used))
    return max(0, exclusive_count - CONFIG.chance_symbol_factor * expected_count)


def _compute_log_ratios(scores: Scores, fit_level: float) -> Scores:
    """Return the nats in favour of a misfit, if scores are normal around each state's level."""
    slope = (fit_level - CONFIG.misfit_level) / CONFIG.score_variance
    return slope * ((fit_level + CONFIG.misfit_level) / 2 - scores)


def _compute_missing_log_ratio(is_missing: NDArray[np.bool], is_fitting: NDArray[np.bool]) -> float:
    """Return the nats in favour of a misfit for a token that has no value."""
    fraction = (is_missing[is_fitting].sum() + 1) / is_fitting.sum()
    log_ratio = math.log(CONFIG.misfit_unknown_fraction / fraction)
    return min(max(log_ratio, 0), CONFIG.max_unknown_log_ratio)


def _compute_best_span_gain(log_ratios: Scores, switch_costs: NDArray[np.float64]) -> float:
    """Return the most nats that one non-empty span gains, less the costs of its two switches."""
    sums = np.append(0, log_ratios.cumsum())
    best_starts = np.minimum.accumulate(sums + switch_costs)
    return float((sums[1:] - switch_costs[1:] - best_starts[:-1]).max())


def _is_foreign(values: Sequence[str | None], model: LanguageModel, key_cost: float) -> bool:
    """Return whether `values` read as any shipped language other than that of `model`."""
    for other in choose_models(None, None, None):
        if other.language != model.language:
            log_ratio = compute_robust_scores(values, other, CONFIG.foreign_order)[0].sum()
            min_log_ratio = CONFIG.min_foreign_level * (len(values) - values.count(""))
            if log_ratio - key_cost >= max(CONFIG.min_foreign_log_ratio, min_log_ratio):
                return True
    return False
