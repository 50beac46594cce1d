"""Vectorized operations on text as an array of Unicode code points."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_MIN_VECTORIZED_LENGTH = 1000  # characters; `str.translate` is faster on shorter text
_BLOCK_LENGTH = 1 << 16  # characters; the arrays of one block fit in the CPU cache


def encode_code_points(text: str) -> NDArray[np.uint32]:
    """Return the code points of `text` as a read-only array. Lone surrogates are kept."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def decode_code_points(code_points: NDArray[np.integer]) -> str:
    """Return the text of `code_points`; the inverse of `encode_code_points`."""
    return code_points.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def concatenate_ranges(
    starts: NDArray[np.integer], lengths: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Return the concatenation of `range(start, start + length)` for each start and length."""
    indices: NDArray[np.intp] = (starts + lengths - lengths.cumsum()).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def get_element_indices(
    row_lengths: NDArray[np.integer], row_indices: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Return the flat indices of the rows `row_indices` of a ragged array with `row_lengths`."""
    row_starts = row_lengths.cumsum() - row_lengths
    return concatenate_ranges(row_starts.take(row_indices), row_lengths.take(row_indices))


def translate_text(text: str, table: Mapping[int, str]) -> str:
    """Return `text.translate(table)`, with one lookup for each distinct character of a block.

    `table` must have an entry for every code point of `text`.
    """
    if len(text) < _MIN_VECTORIZED_LENGTH:
        return text.translate(table)
    blocks = []
    for start in range(0, len(text), _BLOCK_LENGTH):
        code_points = encode_code_points(text[start : start + _BLOCK_LENGTH]).astype(np.intp)
        lengths = np.bincount(code_points)  # counts, until the next lines overwrite them
        distinct_points = np.flatnonzero(lengths)
        replacements = [table[code_point] for code_point in distinct_points.tolist()]
        lengths[distinct_points] = list(map(len, replacements))
        replacement_points = encode_code_points("".join(replacements))
        indices = get_element_indices(lengths, code_points)
        blocks.append(decode_code_points(replacement_points.take(indices)))
    return "".join(blocks)
