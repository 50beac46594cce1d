"""Ranks the shifts of a mixed cipher alphabet that slides along a straight one, as on a disk.

Annealing gets no gradient until most shifts are right. So they are found first, by beam search
on letter counts. The alphabet is summed out: each cipher letter takes its position independently,
with Poisson counts in the role of the constraint that the positions differ.
"""

import numpy as np
from numpy.typing import NDArray

_MIN_FREQUENCY = 0.002
_MIN_LIKELIHOOD = 1e-20  # Relative to a letter's best position; it keeps float32 products positive.


def rank_offsets(
    counts: NDArray[np.integer], frequencies: NDArray[np.floating], beam_size: int
) -> NDArray[np.int64]:
    """Return up to `beam_size` rows of offsets, the likeliest first. The first column's is 0.

    `counts` has shape (period, size), and `frequencies` are those of the plain alphabet. A cipher
    letter's position plus its column's offset is the plaintext letter's position.
    """
    size, rates = len(frequencies), frequencies + _MIN_FREQUENCY
    rates *= counts.sum() / len(counts) / rates.sum()
    scores = counts[..., None] * np.log(rates) - rates  # [column, letter, plaintext position]
    likelihoods = np.exp(scores - scores.max(axis=2, keepdims=True)) + _MIN_LIKELIHOOD
    sums = (np.arange(size)[:, None] + np.arange(size)) % size
    posteriors = likelihoods[0, :, None].astype(np.float32)  # [letter, entry, position]
    offsets, log_likelihoods = np.zeros((1, 1), np.int64), np.zeros(1, np.float32)
    for column_likelihoods in likelihoods[1:].astype(np.float32):
        shifted = column_likelihoods[:, sums]  # [letter, position, offset], and symmetric
        evidence = posteriors @ shifted
        totals = np.ravel(np.log(evidence).sum(axis=0) + log_likelihoods[:, None])
        best = np.argsort(-totals, kind="stable")[:beam_size]
        parents, choices = np.divmod(best, size)
        posteriors = posteriors[:, parents] * shifted[:, choices]
        posteriors /= evidence[:, parents, choices, None]
        offsets, log_likelihoods = np.column_stack([offsets[parents], choices]), totals[best]
    return offsets
