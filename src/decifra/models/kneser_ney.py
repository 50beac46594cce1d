"""Interpolated Kneser-Ney smoothing with power-law discounts.

Discounts that grow as a power of the count fit the burstiness of words better than fixed ones,
and they accept the fractional counts of a weighted mixture of periods.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.models.counts import SparseCounts, find_run_starts, get_suffix_keys, sum_by_key
from decifra.text.alphabet import CODE_BITS

COST_PER_NAT = 12  # the unit of integer costs; one byte then spans 21 nats
_REFERENCE_ORDER = 5
_MAX_DISCOUNT_SCALE = 0.98  # below 1, so that an n-gram seen once keeps some probability


@dataclass(frozen=True)
class Discounts:
    """Smoothing parameters. A count c is reduced by `scale * min(c, c ** exponent)`."""

    scale: float  # at order 5; a higher value moves more probability to lower orders
    scale_per_order: float  # added to `scale` for each order above 5, subtracted for each below
    exponent: float  # 0 gives absolute discounting
    continuation_exponent: float  # c counts as min(c, c ** this) one order below; 0 is classic


NGRAM_DISCOUNTS = Discounts(0.9, scale_per_order=0.03, exponent=0.6, continuation_exponent=0.5)
WORD_DISCOUNTS = Discounts(0.85, scale_per_order=0.04, exponent=0.65, continuation_exponent=0.4)


class SmoothedLevel(NamedTuple):
    """One order of a smoothed model.

    P(n-gram) = its discounted probability + its context's backoff weight * P(its suffix).
    """

    keys: NDArray[np.int64]  # ascending
    discounted_probabilities: NDArray[np.floating]  # for each key
    contexts: NDArray[np.int64]  # ascending
    backoff_weights: NDArray[np.floating]  # for each context


def smooth_counts(
    counts_by_order: Iterable[SparseCounts], order: int, discounts: Discounts
) -> list[SmoothedLevel]:
    """Return the smoothed levels of orders 1 to `order`.

    `counts_by_order` runs from `order` downwards, and may end early. Each item holds only the
    occurrences that are not part of a longer n-gram. It may be empty, and its keys may repeat.
    """
    levels, remaining_counts = [], iter(counts_by_order)
    keys, counts = np.zeros(0, np.int64), np.zeros(0, np.float32)
    for length in range(order, 0, -1):
        observed = next(remaining_counts, SparseCounts(keys[:0], counts[:0]))
        keys = np.append(get_suffix_keys(keys, length), observed.keys)
        counts = np.append(_dampen_counts(counts, discounts.continuation_exponent), observed.counts)
        keys, counts = sum_by_key(keys, counts.astype(np.float32, copy=False))
        scale = discounts.scale + discounts.scale_per_order * (length - _REFERENCE_ORDER)
        reductions = min(_MAX_DISCOUNT_SCALE, scale) * _dampen_counts(counts, discounts.exponent)
        context_starts = find_run_starts(keys >> CODE_BITS)
        contexts = keys[context_starts] >> CODE_BITS
        totals = np.add.reduceat(counts, context_starts)
        backoff_weights = np.add.reduceat(reductions, context_starts) / totals
        probabilities = (counts - reductions) / totals[np.searchsorted(contexts, keys >> CODE_BITS)]
        levels.append(SmoothedLevel(keys, probabilities, contexts, backoff_weights))
    return levels[::-1]


def smooth_dense_counts(
    counts: NDArray[np.float32], discount_scale: float
) -> list[NDArray[np.float32]]:
    """Return the conditional probabilities of orders 1 to `counts.ndim`, as dense arrays.

    `counts` has shape (alphabet_size,) * order. Both exponents are 0.5, and `discount_scale`
    holds at every order. Each context gets one extra count of backoff mass, so an unseen context
    has the distribution of the order below. Unigrams have add-one smoothing.
    """
    levels = [counts]
    while levels[-1].ndim > 1:
        levels.append(_dampen_counts(levels[-1], 0.5).sum(0))
    unigram_counts = levels.pop() + 1
    probabilities = [unigram_counts / unigram_counts.sum()]
    for level in reversed(levels):
        reductions = discount_scale * _dampen_counts(level, 0.5)
        backoff_masses = reductions.sum(-1, keepdims=True) + 1
        totals = level.sum(-1, keepdims=True) + 1
        probabilities.append((level - reductions + backoff_masses * probabilities[-1]) / totals)
    return probabilities


def quantize_costs(probabilities: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Return -log(`probabilities`) in units of 1/`COST_PER_NAT` nats, clipped to one byte."""
    return np.asarray(np.rint(np.log(probabilities) * -COST_PER_NAT).clip(0, 255), np.uint8)


def _dampen_counts(counts: NDArray[np.float32], exponent: float) -> NDArray[np.float32]:
    """Return `counts ** exponent`, except that fractional counts below 1 do not grow."""
    dampened: NDArray[np.float32] = np.minimum(counts, counts**exponent)
    return dampened
