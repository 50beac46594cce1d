"""Finding the texts that share a key, when the key is not available.

Under one key the same codes are frequent, and the same codes tend to follow each other. Each text
is measured against what its own lower-order counts predict, so that a shared range of codes is no
evidence.
"""

import zlib
from collections import Counter
from collections.abc import Sequence
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.documents import Token

_MAX_TOKEN_COUNT = 20_000  # Of each text.
_BIGRAM_CODE_COUNT = 64  # The most frequent codes, whose bigrams are counted.
_TRIGRAM_CODE_COUNT = 12  # The same in a text with a small alphabet, for trigrams too.
# An alphabet is small if this many codes make up this fraction of the text.
_SMALL_ALPHABET_SIZE, _SMALL_ALPHABET_FRACTION = 10, 0.9
_NEIGHBOR_COUNT = 11  # Consecutive numbers among which a code counts as frequent or rare.
_MAX_NUMBER_LENGTH = 4  # Digits. Longer numbers are too sparse to have neighbors.
_EXPECTED_COUNT_OFFSET = 0.7  # Added to a residual's variance, so that rare n-grams weigh less.
_MAX_RESIDUAL = 3  # Standard deviations.

_BUCKET_COUNT = 1 << 15  # Into which the features are hashed.
_BUCKETS_PER_CHUNK = 1 << 11  # The columns of the dense matrix that is held at a time.
_VARIANCE_OFFSET = 0.1  # It keeps the z-score finite for texts without a common feature.
_FALSE_POSITIVE_RATE = 0.002  # The approximate probability that a run links any unrelated texts.
_MIN_Z_SCORE = 5.0  # Real keys resemble each other more than random ones do.
_MIN_SEQUENCE_Z_SCORE = 1.5  # Frequencies alone do not link two texts.


class HashedResiduals(NamedTuple):
    """A sparse vector of how far hashed features lie above or below their expected counts."""

    buckets: NDArray[np.uint16]  # Ascending.
    residuals: NDArray[np.float16]
    variances: NDArray[np.float16]


class Fingerprint(NamedTuple):
    """The statistics of a text that depend on its key."""

    frequencies: HashedResiduals  # Of codes, or with a small alphabet of bigrams.
    sequences: HashedResiduals  # Of bigrams, or with a small alphabet of trigrams.


def compute_fingerprint(units: Sequence[Token]) -> Fingerprint:
    """Return the fingerprint of a text, whose `units` are codes or the symbols of a stream."""
    codes = [unit.code for unit in units[:_MAX_TOKEN_COUNT] if not unit.is_illegible]
    counts = Counter(codes)
    # This is wider than `is_digit_stream`: a stream of a few letters also needs longer n-grams.
    frequent_count = sum(count for _, count in counts.most_common(_SMALL_ALPHABET_SIZE))
    has_small_alphabet = frequent_count > _SMALL_ALPHABET_FRACTION * len(codes)
    max_code_count = _TRIGRAM_CODE_COUNT if has_small_alphabet else _BIGRAM_CODE_COUNT
    frequent_codes = [code for code, _ in counts.most_common(max_code_count)]
    id_by_code = {code: code_id for code_id, code in enumerate(frequent_codes)}
    # The last ID stands for all the rarer codes.
    code_ids = np.array([id_by_code.get(code, len(frequent_codes)) for code in codes], np.intp)
    hashes = _hash_codes([*frequent_codes, ""])

    bigram_counts = np.zeros((len(hashes),) * 2)
    np.add.at(bigram_counts, (code_ids[:-1], code_ids[1:]), 1)
    expected_counts = np.outer(bigram_counts.sum(axis=1), bigram_counts.sum(axis=0))
    expected_counts /= max(1, bigram_counts.sum())
    # Repeats of a code are excluded, because all keys avoid them alike, and so is the last ID.
    mask = np.pad(~np.eye(len(frequent_codes), dtype=bool), (0, 1))
    bigram_hashes = _mix_hashes(hashes)[:, None] + hashes
    bigrams = _compute_residuals(bigram_hashes[mask], bigram_counts[mask], expected_counts[mask])
    if not has_small_alphabet:
        return Fingerprint(_compute_frequency_residuals(counts), bigrams)

    trigram_counts = np.zeros((len(hashes),) * 3)
    np.add.at(trigram_counts, (code_ids[:-2], code_ids[1:-1], code_ids[2:]), 1)
    context_counts = bigram_counts.sum(axis=1, keepdims=True).clip(1)
    expected_counts = bigram_counts[:, :, None] * bigram_counts / context_counts
    mask = mask[:, :, None] & mask & mask[:, None, :]
    trigram_hashes = _mix_hashes(bigram_hashes)[:, :, None] + hashes
    trigrams = _compute_residuals(trigram_hashes[mask], trigram_counts[mask], expected_counts[mask])
    return Fingerprint(bigrams, trigrams)


def find_similar_pairs(fingerprints: Sequence[Fingerprint]) -> list[tuple[int, int]]:
    """Return the index pairs that agree more than any unrelated pair among so many texts would."""
    frequency_scores = _compute_z_scores([item.frequencies for item in fingerprints])
    sequence_scores = _compute_z_scores([item.sequences for item in fingerprints])
    pair_count = max(1, len(fingerprints) ** 2 / 2)
    threshold = max(_MIN_Z_SCORE, sqrt(2 * log(pair_count / _FALSE_POSITIVE_RATE)))
    is_similar = (frequency_scores + sequence_scores) / sqrt(2) > threshold
    is_similar &= sequence_scores > _MIN_SEQUENCE_Z_SCORE
    return [(first, second) for first, second in np.argwhere(np.triu(is_similar, 1)).tolist()]


def _compute_frequency_residuals(counts: Counter[str]) -> HashedResiduals:
    """Compare each log count with those of the nearby numbers, used or not, or of all signs."""
    numeric_codes = {
        code
        for code in counts
        if code.isascii() and code.isdigit() and len(code) <= _MAX_NUMBER_LENGTH
    }
    # Each series is a list of codes and the width of the window in which they are compared.
    series = [([code for code in counts if code not in numeric_codes], len(counts))]
    for length in set(map(len, numeric_codes)):
        numbers = [int(code) for code in numeric_codes if len(code) == length]
        codes = [f"{number:0{length}}" for number in range(min(numbers), max(numbers) + 1)]
        series.append((codes, _NEIGHBOR_COUNT))
    residuals, variances = [], []
    for codes, window in series:
        log_counts = np.log1p([counts[code] for code in codes])
        residuals.append(log_counts - _compute_moving_average(log_counts, window))
        variances.append(_compute_moving_average(residuals[-1] ** 2, 2 * window))
    hashes = _hash_codes([code for codes, _ in series for code in codes])
    return _sum_by_bucket(hashes, np.concatenate(residuals), np.concatenate(variances))


def _compute_moving_average(values: NDArray[np.float64], window: int) -> NDArray[np.float64]:
    """Return the mean of the `window` values around each one. At the ends the window shifts."""
    sums = np.append(0, values.cumsum())
    starts = (np.arange(len(values)) - window // 2).clip(0, max(0, len(values) - window))
    ends = np.minimum(starts + window, len(values))
    return np.asarray((sums[ends] - sums[starts]) / (ends - starts))


def _compute_residuals(
    hashes: NDArray[np.uint64], counts: NDArray[np.float64], expected_counts: NDArray[np.float64]
) -> HashedResiduals:
    """Return clipped Pearson residuals, with variances scaled to their sum of squares."""
    count_variances = expected_counts + _EXPECTED_COUNT_OFFSET
    residuals = (counts - expected_counts) / np.sqrt(count_variances)
    residuals = residuals.clip(-_MAX_RESIDUAL, _MAX_RESIDUAL)
    variances = expected_counts / count_variances
    variances = variances * (residuals**2).sum() / max(1e-9, variances.sum())
    return _sum_by_bucket(hashes, residuals, variances)


def _hash_codes(codes: list[str]) -> NDArray[np.uint64]:
    return np.array([zlib.crc32(code.encode()) for code in codes], np.uint64)


def _mix_hashes(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return a xorshift and a Fibonacci hash of `hashes`, whose high bits are well mixed."""
    return (hashes ^ hashes >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)


def _sum_by_bucket(
    hashes: NDArray[np.uint64], residuals: NDArray[np.float64], variances: NDArray[np.float64]
) -> HashedResiduals:
    """Return the sums of `residuals` and of `variances` in each bucket that `hashes` select."""
    feature_buckets = (_mix_hashes(hashes) >> np.uint64(40)) % _BUCKET_COUNT
    buckets, indices = np.unique(feature_buckets, return_inverse=True)
    return HashedResiduals(
        buckets.astype(np.uint16),
        np.bincount(indices, residuals).astype(np.float16),
        np.bincount(indices, variances).astype(np.float16),
    )


def _compute_z_scores(vectors: Sequence[HashedResiduals]) -> NDArray[np.float32]:
    """Return the [text, text] dot products of the residuals, in standard deviations."""
    text_count = len(vectors)
    # The first axis of `products` and of `rows` selects the residuals or the variances.
    products = np.zeros((2, text_count, text_count), np.float32)
    chunk_starts = np.arange(0, _BUCKET_COUNT + 1, _BUCKETS_PER_CHUNK)
    offsets = [np.searchsorted(vector.buckets, chunk_starts) for vector in vectors]
    for chunk in range(_BUCKET_COUNT // _BUCKETS_PER_CHUNK):
        rows = np.zeros((2, text_count, _BUCKETS_PER_CHUNK), np.float32)
        for index, (buckets, residuals, variances) in enumerate(vectors):
            span = slice(*offsets[index][chunk : chunk + 2])
            rows[:, index, buckets[span] % _BUCKETS_PER_CHUNK] = residuals[span], variances[span]
        for product, features in zip(products, rows, strict=True):
            product += features @ features.T
    return np.asarray(products[0] / np.sqrt(products[1] + _VARIANCE_OFFSET))
