"""Dense n-gram costs, laid out so that one SIMD row scores every letter at a window position.

The search works on at most 29 letter classes, in which accented letters join their base letter.
Three special classes complete the 32 entries of a row.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from decifra.models.counts import SparseCounts, pack_ngrams, unpack_ngrams
from decifra.models.kneser_ney import (
    NGRAM_DISCOUNTS,
    SmoothedLevel,
    quantize_costs,
    smooth_counts,
)
from decifra.text.alphabet import CODE_BITS, Alphabet

CLASS_COUNT = 32
CLASS_BITS = 5
SPACE_CLASS = 0
UNKNOWN_CLASS = 30  # no known letter: it costs 0, and resets the context
SAME_CLASS = 31  # in the index of a row: the same class as the row's varying letter
_MAX_LETTER_CLASSES = UNKNOWN_CLASS - 1


def assign_letter_classes(
    alphabet: Alphabet, frequencies: NDArray[np.floating]
) -> NDArray[np.uint8]:
    """Return the class of each code, numbered from 1 by descending `frequencies` of base letters.

    If there are more than 29 base letters, the rarest share the last class.
    """
    base_codes = np.unique(alphabet.base_codes[1:])
    base_frequencies = np.bincount(alphabet.base_codes, frequencies)[base_codes]
    ranked_codes = base_codes[np.argsort(-base_frequencies, kind="stable")]
    classes = np.zeros(len(alphabet), np.uint8)
    classes[ranked_codes] = np.minimum(np.arange(1, len(base_codes) + 1), _MAX_LETTER_CLASSES)
    return classes[alphabet.base_codes]


def build_cost_table(
    ngrams: SparseCounts, order: int, letter_classes: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Return window costs in 1/COST_PER_NAT nats, with shape (order,) + (CLASS_COUNT,) * order.

    The axes are the position of the varying letter, the classes at the other positions in order,
    and the class of the varying letter.
    """
    window_costs = _compute_window_costs(ngrams, order, letter_classes)
    *fixed_classes, varying_class = np.indices((CLASS_COUNT,) * order, sparse=True)
    window = [np.where(axis == SAME_CLASS, varying_class, axis) for axis in fixed_classes]
    table = np.empty((order, *window_costs.shape), np.uint8)
    for position in range(order):
        table[position] = window_costs[(*window[:position], varying_class, *window[position:])]
        for axis in fixed_classes[:position]:  # a window counts only at the symbol's first position
            table[position] *= axis != SAME_CLASS
    return table


def _compute_window_costs(
    ngrams: SparseCounts, order: int, letter_classes: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Return the cost of each window's last class, with shape (CLASS_COUNT,) * order."""
    class_keys = pack_ngrams(letter_classes[unpack_ngrams(ngrams.keys, order)])
    tables = []
    for length in range(1, order + 1):  # after UNKNOWN_CLASS a shorter n-gram is the highest order
        counts = np.bincount(class_keys >> CODE_BITS * (order - length), ngrams.counts)
        keys = np.flatnonzero(counts)
        levels = smooth_counts([SparseCounts(keys, counts[keys])], length, NGRAM_DISCOUNTS)
        tables.append(quantize_costs(_interpolate_levels(levels, int(letter_classes.max()) + 1)))
    for shorter, longer in pairwise(tables):
        longer[UNKNOWN_CLASS] = shorter
        for position in range(1, longer.ndim - 1):
            longer[(slice(None),) * position + (UNKNOWN_CLASS,)] = tables[
                longer.ndim - position - 2
            ]
    tables[-1][..., UNKNOWN_CLASS] = 0
    return tables[-1]


def _interpolate_levels(levels: list[SmoothedLevel], used_class_count: int) -> NDArray[np.float32]:
    """Return the conditional probabilities, with shape (CLASS_COUNT,) * len(levels)."""
    probabilities = np.array(1 / used_class_count, np.float32)
    for length, level in enumerate(levels, 1):
        # The leading axis of size 1 lets the empty context of the unigrams be indexed too.
        weights = np.ones((1,) + (CLASS_COUNT,) * (length - 1), np.float32)
        context_index = (0, *unpack_ngrams(level.contexts, length - 1))
        weights[context_index] = level.backoff_weights[0 if length == 1 else ...]
        backoff_probabilities = weights[0][..., None] * probabilities
        probabilities = np.broadcast_to(backoff_probabilities, (CLASS_COUNT,) * length).copy()
        probabilities[tuple(unpack_ngrams(level.keys, length))] += level.discounted_probabilities
    return probabilities
