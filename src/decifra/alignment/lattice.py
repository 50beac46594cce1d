"""The data types of the alignment lattice.

A *row* is a unit of the ciphertext: a token, or one written symbol of a digit stream. A *position*
is an offset into the plaintext's letters. The cell (row, position) has consumed that many of each.
An *arc* consumes one code, which is `width` rows, and 0 to MAX_VALUE_LENGTH letters. An
*occurrence* numbers a code at a row as `row * max_width + width - 1`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_VALUE_LENGTH = 14
LENGTH_COUNT = MAX_VALUE_LENGTH + 1
NO_CODE = -1  # in a table of codes: none of this width starts at this row
SKIPPED = -1  # as an arc's length: the plaintext has nothing for this row

# Substring IDs with a special meaning.
UNIQUE_ID = -1  # a substring that occurs only once, so that no other token can share it
ILLEGIBLE_ID = -2  # a letter that the plaintext marks as illegible
INSIDE_WORD_ID, BETWEEN_WORDS_ID = 0, 1  # the empty substring, by where it is

type IntArray = NDArray[np.int64]
type FloatArray = NDArray[np.float64]


class SubstringTable(NamedTuple):
    """Every substring of the plaintext as a candidate for a code's value."""

    ids: NDArray[np.int32]  # [position, length]: equal for equal substrings
    shape_weights: NDArray[np.float32]  # [position, length]: its likeness to a key entry; mean 1
    inverse_probabilities: FloatArray  # [ID]: 1 / its probability at a random position
    space_weight: float  # the extra weight of a word space, which each word boundary gives once


class Arcs(NamedTuple):
    """Parallel arrays of arcs with their posterior probabilities, sorted by occurrence."""

    occurrences: IntArray
    positions: IntArray
    lengths: IntArray  # in letters, or SKIPPED
    probabilities: FloatArray


class Band(NamedTuple):
    """The cells in use: positions `low[i]` to `high[i]` inclusive, in row `first_row + i`."""

    first_row: int
    low: IntArray
    high: IntArray

    @property
    def row_count(self) -> int:
        """The number of rows that a path through the band consumes."""
        return len(self.low) - 1


NO_ARCS = Arcs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
