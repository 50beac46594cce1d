"""A permutation test of whether a sequence of words and syllables is in a language's order.

A codebook's values are words under any key, and its vocabulary is far smaller than the language's,
so a comparison of code lengths can reject the true key. The order of the values still tells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decifra.fit.token_scores import get_spelling
from decifra.models.automaton_kernels import compute_code_costs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel


@dataclass(frozen=True)
class WordOrderConfig:
    """The constants of the test."""

    min_mean_length: float = 2.5
    """Letters for each value. A key with shorter values is no codebook."""
    min_pair_count: int = 20
    max_pair_count: int = 1000
    permutation_count: int = 40
    min_deviation: float = 1.0
    """Nats. It keeps the z-score finite if all permutations cost the same."""
    min_z_score: float = 5.0
    min_saving_per_pair: float = 0.5
    """Nats. In a long text, a key that is only partly right would reach `min_z_score`."""


CONFIG = WordOrderConfig()


class _OrderSaving(NamedTuple):
    """The nats by which the pairs of neighbours are more probable than random pairs."""

    per_pair: float
    z_score: float


def has_word_order(values: Sequence[str | None], model: LanguageModel) -> bool:
    """Return whether `values` are mostly words, and follow each other far better than by chance."""
    saving = _measure_order_saving(values, model)
    return (
        saving is not None
        and saving.per_pair >= CONFIG.min_saving_per_pair
        and saving.z_score >= CONFIG.min_z_score
    )


def estimate_codebook_confidence(values: Sequence[str | None], model: LanguageModel) -> float:
    """Return a factor for the confidence in `values`, which is below 1 for words in no order."""
    saving = _measure_order_saving(values, model)
    if saving is None:
        return 1.0
    return min(max(saving.per_pair / CONFIG.min_saving_per_pair, 0.0), 1.0)


def _measure_order_saving(
    values: Sequence[str | None], model: LanguageModel
) -> _OrderSaving | None:
    """Return the saving, or None if `values` are too few or are not mostly words.

    Each distinct pair of neighbours counts once, so that a repeated phrase is evidence only once.
    """
    spellings = [value and get_spelling(value) for value in values if value not in ("", " ")]
    lengths = [len(spelling) for spelling in spellings if spelling]
    pairs = list(dict.fromkeys((a, b) for a, b in pairwise(spellings) if a and b))
    if len(pairs) < CONFIG.min_pair_count or sum(lengths) < CONFIG.min_mean_length * len(lengths):
        return None
    firsts, seconds = map(list, zip(*pairs[: CONFIG.max_pair_count], strict=True))
    rng = np.random.default_rng(0)
    permuted_costs = [
        _compute_pair_cost(firsts, rng.permutation(seconds).tolist(), model)
        for _ in range(CONFIG.permutation_count)
    ]
    saving = float(np.mean(permuted_costs)) - _compute_pair_cost(firsts, seconds, model)
    deviation = max(float(np.std(permuted_costs)), CONFIG.min_deviation)
    return _OrderSaving(saving / len(firsts), saving / deviation)


def _compute_pair_cost(firsts: list[str], seconds: list[str], model: LanguageModel) -> float:
    """Return the nats of all pairs, each of which may be written as two words or as one."""
    nodes, costs_by_separator = model.get_best_automaton(True), []
    for separator in (" ", ""):
        # The question mark is in no alphabet, so it resets the context.
        texts = [f"? {a}{separator}{b}" for a, b in zip(firsts, seconds, strict=True)]
        codes = model.alphabet.encode("".join(texts))
        costs = np.empty(len(codes), np.int32)
        compute_code_costs(nodes, codes, costs)
        starts = np.cumsum([0, *map(len, texts[:-1])])
        costs_by_separator.append(np.add.reduceat(costs, starts) / COST_PER_NAT)
    return -float(np.logaddexp(*np.negative(costs_by_separator)).sum())
