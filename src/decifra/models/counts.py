"""The counts that a model stores for one period: letter n-grams, words and word pairs."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decifra.text.alphabet import CODE_BITS, SPACE

STORED_ORDER = 5  # the highest order of letter n-grams in a model file
GAP_BITS = STORED_ORDER - 1  # one flag between each two letters of a stored n-gram
WORD_BITS = 32  # for each word index in the key of a word pair
CODE_MASK = (1 << CODE_BITS) - 1


class SparseCounts(NamedTuple):
    """Integer keys and their counts, which are fractional once weighted.

    Keys are distinct and ascending unless a function states otherwise. The key of an n-gram
    packs its codes, `CODE_BITS` each, with the last code in the lowest bits.
    """

    keys: NDArray[np.int64]
    counts: NDArray[Any]


def sum_by_key(keys: NDArray[np.int64], weights: NDArray[Any] | None = None) -> SparseCounts:
    """Return the sum of `weights` (1 by default) for each distinct key. Keys are non-negative."""
    if weights is None:
        return SparseCounts(*np.unique(keys, return_counts=True))
    # Most inputs are a few sorted runs, which the stable sort merges in linear time.
    sorted_indices = np.argsort(keys, kind="stable")
    keys = keys[sorted_indices]
    run_starts = find_run_starts(keys)
    return SparseCounts(keys[run_starts], np.add.reduceat(weights[sorted_indices], run_starts))


def find_run_starts(keys: NDArray[np.integer]) -> NDArray[np.intp]:
    """Return the first index of each run of equal values in the non-negative `keys`."""
    return np.flatnonzero(np.diff(keys, prepend=-1))


def concatenate_counts(tables: list[SparseCounts]) -> SparseCounts:
    """Return the entries of all `tables`, unsorted and with duplicate keys."""
    return SparseCounts(*map(np.concatenate, zip(*tables, strict=True)))


def merge_counts(tables: list[SparseCounts]) -> SparseCounts:
    """Return the sum of `tables`, whose keys may repeat and need not be sorted."""
    return sum_by_key(*concatenate_counts(tables))


def pack_ngrams(codes: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return the keys of the n-grams in `codes`, of shape (order, ngram_count)."""
    keys = np.zeros(codes.shape[1], np.int64)
    for position_codes in codes:
        keys = keys << CODE_BITS | position_codes
    return keys


def unpack_ngrams(keys: NDArray[np.int64], order: int) -> NDArray[np.uint8]:
    """Return the codes of the n-grams `keys`, with shape (order, len(keys))."""
    shifts = range(CODE_BITS * (order - 1), -1, -CODE_BITS)
    return np.array([(keys >> shift).astype(np.uint8) & CODE_MASK for shift in shifts])


def get_suffix_keys(keys: NDArray[np.int64], length: int | NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the keys of the last `length` codes of the n-grams `keys`."""
    return keys & (1 << CODE_BITS * length) - 1


@dataclass(frozen=True)
class GappedNgrams:
    """Counts of `STORED_ORDER` consecutive letters, with a flag for each word gap between them.

    The flags are the lowest `GAP_BITS` bits of a key, with the first gap highest. The counts of
    every order up to `STORED_ORDER`, with or without the word space, are sums over this table.
    """

    table: SparseCounts

    def project_ngrams(self, order: int, spaced: bool) -> SparseCounts:
        """Return the n-grams of `order`, with the word space as a character if `spaced`.

        The keys are unsorted and may repeat; `sum_by_key` adds them up.
        """
        keys, counts = self.table
        if not spaced:
            return SparseCounts(keys >> GAP_BITS + CODE_BITS * (STORED_ORDER - order), counts)
        letters = unpack_ngrams(keys >> GAP_BITS, STORED_ORDER)
        spaced_keys, lengths = letters[0].astype(np.int64), np.ones(len(keys), np.int64)
        for position in range(1, STORED_ORDER):
            # A gap shifts by one more code, which leaves a zero: the code of the space.
            added_lengths = 1 + (keys >> GAP_BITS - position & 1)
            spaced_keys = spaced_keys << CODE_BITS * added_lengths | letters[position]
            lengths += added_lengths
        letter_initial_keys = spaced_keys >> CODE_BITS * (lengths - order)
        has_first_gap = (keys >> GAP_BITS - 1 & 1) == 1
        space_initial_keys = get_suffix_keys(
            spaced_keys[has_first_gap] >> CODE_BITS * (lengths[has_first_gap] - order - 1), order
        )
        return SparseCounts(
            np.append(letter_initial_keys, space_initial_keys),
            np.append(counts, counts[has_first_gap]),
        )


def compute_gapped_keys(codes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the `GappedNgrams` key of each window of `codes`, whose spaces must be single."""
    precedes_gap = np.append(codes[1:] == SPACE, False).view(np.uint8)
    flagged = np.compress(codes != SPACE, codes | precedes_gap * np.uint8(CODE_MASK + 1))
    letters, gaps = flagged & CODE_MASK, (flagged > CODE_MASK).view(np.uint8)
    window_count = max(0, len(letters) - STORED_ORDER + 1)
    # The letters of a key fit in 32 bits, which halves the memory traffic of each pass.
    letter_keys, gap_flags = np.zeros(window_count, np.uint32), np.zeros(window_count, np.uint8)
    for position in range(STORED_ORDER):
        letter_keys <<= CODE_BITS
        letter_keys |= letters[position : position + window_count]
    for position in range(GAP_BITS):
        gap_flags += gap_flags + gaps[position : position + window_count]
    keys = np.left_shift(letter_keys, GAP_BITS, dtype=np.int64)
    keys |= gap_flags
    return keys


@dataclass(frozen=True)
class WordCounts:
    """Counts of words, most frequent first, and of pairs of consecutive words.

    The key of a pair packs two indices into `words`, `WORD_BITS` each, with the first highest.
    """

    words: list[str]
    counts: NDArray[Any]
    pairs: SparseCounts

    @classmethod
    def create_empty(cls) -> Self:
        """Return the counts of a model that has no words."""
        empty = np.zeros(0, np.int64)
        return cls([], empty, SparseCounts(empty, empty))

    def get_pair_indices(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the indices in `words` of the first and of the second word of each pair."""
        return self.pairs.keys >> WORD_BITS, self.pairs.keys & (1 << WORD_BITS) - 1

    def select_words(self, indices: NDArray[np.intp]) -> WordCounts:
        """Return the words at `indices`, in that order, and the pairs among them."""
        new_indices = np.full(len(self.words), -1, np.int64)
        new_indices[indices] = np.arange(len(indices))
        first, second = (new_indices[old_indices] for old_indices in self.get_pair_indices())
        is_kept = (first >= 0) & (second >= 0)
        pair_keys = first[is_kept] << WORD_BITS | second[is_kept]
        return WordCounts(
            [self.words[index] for index in indices.tolist()],
            self.counts[indices],
            sum_by_key(pair_keys, self.pairs.counts[is_kept]),
        )


@dataclass(frozen=True)
class PeriodCounts:
    """All the counts of one period's text."""

    ngrams: GappedNgrams
    words: WordCounts
