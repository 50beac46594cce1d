"""The prior on a key's layout: which categories of value it has, and under which code shapes.

A code's shape is its pattern of digits and letters. Key makers gave syllables and code words
codes of their own shape. That tendency is weighted by the evidence for it in the key at hand, so a
key without it pays almost nothing.
"""

import math
import re

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, ValueCategory
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.probability import compute_dirichlet_multinomial_cost

_CATEGORY_COUNT = len(ValueCategory)
# The expected fraction of a key's symbols in each `ValueCategory`, and its weight in symbols.
_CATEGORY_PRIOR = np.array([0.55, 0.05, 0.08, 0.1, 0.14, 0.08])
_CATEGORY_PRIOR_WEIGHT = 2
_SHAPE_PRIOR_WEIGHT = 4.0  # in symbols: the belief that a shape's categories are the whole key's


class KeyLayoutPrior:
    """The layout prior for the keys of one ciphertext and vocabulary."""

    def __init__(self, ciphertext: EncodedCiphertext, vocabulary: PlaintextVocabulary) -> None:
        self._categories = vocabulary.categories
        shapes = [re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", code)) for code in ciphertext.codes]
        self._shape_indices = np.unique(shapes, return_inverse=True)[1]

    def compute_cost(self, key: NDArray[np.int32]) -> float:
        """Return the cost of the units that `key` uses, less what the code shapes reveal of it."""
        # Each unit is in the key with a probability that has a Beta(1, 2) prior.
        inventory_nats = sum(
            compute_dirichlet_multinomial_cost([(used_count, 1), (unit_count - used_count, 2)])
            for used_count, unit_count in self._count_units(key)
        )
        symbol_counts = self._count_symbols(key)
        category_counts = symbol_counts.sum(axis=0)
        fractions = _estimate_category_fractions(category_counts)
        weights = (_SHAPE_PRIOR_WEIGHT * fractions).tolist()
        by_shape_nats = sum(
            compute_dirichlet_multinomial_cost(zip(counts, weights, strict=True))
            for counts in symbol_counts.tolist()
        )
        pooled_nats = float(-category_counts @ np.log(fractions))
        return COST_PER_NAT * (inventory_nats + min(0, by_shape_nats - pooled_nats))

    def compute_assignment_costs(self, key: NDArray[np.int32]) -> NDArray[np.float32]:
        """Return by [symbol, value] the approximate change in cost if only that symbol changes."""
        inventory_nats = np.zeros(_CATEGORY_COUNT)
        inventory_nats[ValueCategory.SYLLABLE :] = [
            math.log((unit_count + 2 - used_count) / (used_count + 1))
            for used_count, unit_count in self._count_units(key)
        ]
        symbol_counts = self._count_symbols(key)
        pooled_fractions = _estimate_category_fractions(symbol_counts.sum(axis=0))
        # [symbol, category]: the smoothed counts of the other symbols of the same shape.
        peer_counts = symbol_counts[self._shape_indices] + _SHAPE_PRIOR_WEIGHT * pooled_fractions
        peer_counts[np.arange(len(key)), self._categories[key]] -= 1
        ratios = peer_counts / peer_counts.sum(axis=1, keepdims=True) / pooled_fractions
        category_costs = COST_PER_NAT * (inventory_nats - np.log(ratios))
        return np.asarray(category_costs, np.float32).take(self._categories, axis=1)

    def _count_units(self, key: NDArray[np.int32]) -> list[tuple[int, int]]:
        """Return the numbers of used and of all values, for syllables and for the other units."""
        used_values = np.bincount(key).nonzero()
        used_counts = np.bincount(self._categories[used_values], minlength=_CATEGORY_COUNT)
        value_counts = np.bincount(self._categories, minlength=_CATEGORY_COUNT)
        pairs = list(zip(used_counts.tolist(), value_counts.tolist(), strict=True))
        return pairs[ValueCategory.SYLLABLE :]

    def _count_symbols(self, key: NDArray[np.int32]) -> NDArray[np.intp]:
        """Return the number of symbols by [shape, category]."""
        cells = self._shape_indices * _CATEGORY_COUNT + self._categories[key]
        cell_count = (self._shape_indices.max() + 1) * _CATEGORY_COUNT
        return np.bincount(cells, minlength=cell_count).reshape(-1, _CATEGORY_COUNT)


def _estimate_category_fractions(category_counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the posterior mean of each category's fraction of the symbols."""
    smoothed_counts = category_counts + _CATEGORY_PRIOR_WEIGHT * _CATEGORY_PRIOR
    return np.asarray(smoothed_counts / (category_counts.sum() + _CATEGORY_PRIOR_WEIGHT))
