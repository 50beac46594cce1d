"""Many strings in one array, and their polynomial hashes modulo 2**64."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import BoolArray, HashArray, IndexArray
from decifra.text.code_points import concatenate_ranges

_HASH_BASE = 0x9E3779B97F4A7C15
_INVERSE_HASH_BASE = np.uint64(pow(_HASH_BASE, -1, 1 << 64))
_POWER_COUNT = 64  # a power of two; longer strings reuse the powers cyclically
_HASH_POWERS = np.array(
    [pow(_HASH_BASE, exponent + 1, 1 << 64) for exponent in range(_POWER_COUNT)], np.uint64
)


class PackedStrings(NamedTuple):
    """Non-empty strings, concatenated without separators."""

    codes: NDArray[Any]  # [character], unsigned integers
    starts: IndexArray  # [string], indices into `codes`
    lengths: IndexArray  # [string]

    def compute_offsets(self) -> IndexArray:
        """Return each character's offset within its string."""
        return np.arange(len(self.codes)) - np.repeat(self.starts, self.lengths)

    def compute_hashes(self) -> HashArray:
        """Return the hash of each string."""
        return np.add.reduceat(self._compute_hash_terms(), self.starts)

    def compute_deletion_hashes(self) -> HashArray:
        """Return, for each character, the hash of its string with that character deleted."""
        terms = self._compute_hash_terms()
        prefixes = np.cumsum(terms) - terms
        prefixes -= np.repeat(prefixes[self.starts], self.lengths)
        totals = np.repeat(np.add.reduceat(terms, self.starts), self.lengths)
        return np.asarray(prefixes + (totals - prefixes - terms) * _INVERSE_HASH_BASE)

    def select_strings(self, indices: IndexArray) -> PackedStrings:
        """Return a copy of the strings at `indices`."""
        return pack_ranges(self.codes, self.starts[indices], self.lengths[indices])

    def _compute_hash_terms(self) -> HashArray:
        return np.asarray(self.codes * _HASH_POWERS[self.compute_offsets() & (_POWER_COUNT - 1)])


def pack_ranges(codes: NDArray[Any], starts: IndexArray, lengths: IndexArray) -> PackedStrings:
    """Return a copy of the substrings of `codes` with these `starts` and `lengths`."""
    packed_codes = codes.take(concatenate_ranges(starts, lengths))
    return PackedStrings(packed_codes, lengths.cumsum() - lengths, lengths)


def pack_runs(codes: NDArray[Any], mask: BoolArray) -> tuple[PackedStrings, IndexArray]:
    """Return the runs of `codes` where `mask` is true, and the index at which each starts."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    lengths = edges[1::2] - edges[::2]
    return PackedStrings(codes[mask], np.cumsum(lengths) - lengths, lengths), edges[::2]


def hash_bigrams(first_hashes: HashArray, second_hashes: HashArray) -> HashArray:
    """Return an order-dependent hash of each pair of string hashes."""
    return mix_hashes(first_hashes) + second_hashes


def mix_hashes(hashes: HashArray) -> HashArray:
    """Return `hashes` with their bits diffused, so that the high bits are uniform."""
    return (hashes ^ hashes >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
