"""Separates the new parts of a sequence from those that copy an earlier part."""

import numpy as np
from numpy.typing import NDArray

_MIN_COPY_LENGTH = 12  # A repeated run of this many tokens is a copy, and no new evidence.
_HASH_MULTIPLIER = 1_000_003


def count_novel_tokens(ids: NDArray[np.integer]) -> int:
    """Return the number of `ids` that do not merely copy an earlier span."""
    if len(ids) <= _MIN_COPY_LENGTH:
        return len(ids)
    hashes = _hash_windows(ids, _MIN_COPY_LENGTH)
    hashes.sort()
    return int(np.count_nonzero(np.diff(hashes))) + _MIN_COPY_LENGTH


def find_copied_tokens(ids: NDArray[np.integer], window_length: int) -> NDArray[np.bool]:
    """Return whether each of `ids` is in a run of `window_length` that also starts earlier."""
    if len(ids) <= window_length:
        return np.zeros(len(ids), np.bool)
    hashes = _hash_windows(ids, window_length)
    starts_copy = np.ones(len(hashes))
    starts_copy[np.unique(hashes, return_index=True)[1]] = 0
    return np.convolve(starts_copy, np.ones(window_length)) > 0


def _hash_windows(ids: NDArray[np.integer], window_length: int) -> NDArray[np.int64]:
    hashes = np.zeros(len(ids) - window_length + 1, np.int64)
    for offset in range(window_length):
        hashes = hashes * _HASH_MULTIPLIER + ids[offset : offset + len(hashes)]
    return hashes
