"""Tests whether a short file is in the key of the longer text that it was solved with.

A search can fit the symbols that only this file has, so that it reads almost like language. The
test therefore also asks how well the other files predict its symbols.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from decifra.fit.misfit import CONFIG as MISFIT_CONFIG
from decifra.fit.token_scores import compute_robust_scores
from decifra.models.model import LanguageModel


@dataclass(frozen=True)
class ShortFileConfig:
    """The constants of the test. Ratios are in nats."""

    max_token_count: int = 100
    min_length_ratio: float = 3.0
    """The other files must have this many times the tokens, to settle the key without this one."""
    temperature: float = 2.0
    """Divides the log ratio, because neighbouring tokens are correlated."""
    prior_log_odds: float = 1.5
    """In favour of the common key, which the user has asserted."""
    allowance_per_token: float = 0.15
    """Names and other languages fit a model less well than prose, though the key is right."""


CONFIG = ShortFileConfig()


def estimate_short_file_misfit(
    values: Sequence[str | None],
    symbols: NDArray[np.intp],
    is_fitted: NDArray[np.bool],
    model: LanguageModel,
    file_starts: Sequence[int],
) -> NDArray[np.float64] | None:
    """Return each token's probability that its file is short and in another key, or None.

    `symbols` are dense IDs, and `is_fitted` marks the tokens whose values a search has chosen.
    """
    max_length = min(CONFIG.max_token_count, len(values) / (1 + CONFIG.min_length_ratio))
    edges = pairwise([*file_starts, len(values)])
    files = [slice(start, end) for start, end in edges if end - start <= max_length]
    if not files:
        return None
    scores, is_scored = compute_robust_scores(values, model)
    counts, probabilities = np.bincount(symbols), np.zeros(len(values))
    total_score, scored_count = scores.sum(), np.count_nonzero(is_scored)
    for file in files:
        other_score = total_score - scores[file].sum()
        min_score = MISFIT_CONFIG.min_fit_level * (scored_count - np.count_nonzero(is_scored[file]))
        if other_score < max(min_score, MISFIT_CONFIG.min_fit_log_ratio):
            continue
        other_counts = counts - np.bincount(symbols[file], minlength=len(counts))
        fitted_symbols = np.unique(symbols[file][is_fitted[file]])
        log_ratio = (
            scores[file].sum()
            + _compute_symbol_log_ratio(symbols[file].tolist(), other_counts)
            - MISFIT_CONFIG.key_entry_cost * np.count_nonzero(other_counts[fitted_symbols] == 0)
            + CONFIG.allowance_per_token * (file.stop - file.start)
        )
        log_odds = log_ratio / CONFIG.temperature + CONFIG.prior_log_odds
        probabilities[file] = (1 - math.tanh(log_odds / 2)) / 2
    return probabilities if probabilities.max() >= 0.5 else None


def _compute_symbol_log_ratio(symbols: list[int], other_counts: NDArray[np.intp]) -> float:
    """Return the nats by which `symbols` follow `other_counts` and not their own frequencies.

    A symbol that the other files lack gets a share of the Good-Turing mass of unseen symbols.
    """
    total_count, seen_counts, log_ratio = int(other_counts.sum()), Counter[int](), 0.0
    new_count = int(np.count_nonzero(other_counts == 0))
    unseen_count = np.count_nonzero(other_counts == 1) + 1
    for index, symbol in enumerate(symbols):
        common_count = other_counts[symbol] + seen_counts[symbol] or unseen_count / new_count
        own_probability = (seen_counts[symbol] + 1) / (index + len(other_counts))
        log_ratio += math.log(common_count / (total_count + index) / own_probability)
        seen_counts[symbol] += 1
    return log_ratio
