"""The null model: the cost of a symbol sequence to an observer who has no key."""

import numpy as np
from numpy.typing import NDArray

_MAX_CONTEXT_LENGTH = 3
# The weights of the lower order's probability, in counts. Each order uses the best for the text.
_PRIOR_STRENGTHS = np.array([1.0, 4.0, 16.0, 64.0, 1e4])[:, None]


def compute_null_model_costs(
    symbols: NDArray[np.intp], priors: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the cost in nats of each of `symbols` under an adaptive n-gram model of the text.

    The model counts the symbols, and what followed the last one, two and three, so frequencies
    and repeats are no evidence for a key. `symbols` are non-negative IDs, and `priors`, of the
    same shape, are their probabilities before anything is counted.
    """
    probabilities, context_ids = priors, np.zeros_like(symbols)
    for _ in range(_MAX_CONTEXT_LENGTH + 1):
        ngram_ids, ngram_counts = _count_occurrences(context_ids * (symbols.max() + 1) + symbols)
        _, context_counts = _count_occurrences(context_ids)
        estimates = (ngram_counts + _PRIOR_STRENGTHS * probabilities) / (
            context_counts + _PRIOR_STRENGTHS
        )
        probabilities = estimates[np.log(estimates).sum(axis=1).argmax()]
        context_ids = np.append(0, ngram_ids[:-1] + 1)
    return -np.log(probabilities)


def _count_occurrences(items: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return a dense ID for each of `items`, and the number of equal items before it."""
    order = np.argsort(items, kind="stable")
    is_first = np.diff(items[order], prepend=-1) != 0
    sorted_ids = is_first.cumsum() - 1
    item_ids, counts = np.empty_like(order), np.empty_like(order)
    item_ids[order] = sorted_ids
    counts[order] = np.arange(len(items)) - np.flatnonzero(is_first)[sorted_ids]
    return item_ids, counts
