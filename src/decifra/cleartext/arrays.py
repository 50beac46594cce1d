"""Array types and one-dimensional array operations that the taggers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool]
type FloatArray = NDArray[np.float32]
type DoubleArray = NDArray[np.float64]
type HashArray = NDArray[np.uint64]
type IndexArray = NDArray[np.intp]


def shift_array(values: NDArray[Any], offset: int = 1) -> NDArray[Any]:
    """Return an array whose item `i` is `values[i - offset]`, or zero beyond either end.

    `offset` may be negative, but not 0.
    """
    shifted = np.zeros(len(values), values.dtype)
    if offset > 0:
        shifted[offset:] = values[:-offset]
    else:
        shifted[:offset] = values[-offset:]
    return shifted


def mark_run_starts(values: NDArray[Any]) -> BoolArray:
    """Return whether each item of `values` is the first or differs from the previous one."""
    is_run_start = np.ones(len(values), np.bool)
    np.not_equal(values[1:], values[:-1], out=is_run_start[1:])
    return is_run_start


def sum_by_hash(
    hashes: HashArray, *columns: NDArray[Any]
) -> tuple[HashArray, list[NDArray[Any]], IndexArray]:
    """Group `columns`, which are as long as `hashes`, by hash.

    Return the distinct hashes in ascending order, each column's sum for each of them, and the
    index of one occurrence of each.
    """
    order = np.argsort(hashes)
    sorted_hashes = hashes[order]
    starts = np.flatnonzero(mark_run_starts(sorted_hashes))
    sums = [np.add.reduceat(column[order], starts) for column in columns]
    return sorted_hashes[starts], sums, order[starts]
