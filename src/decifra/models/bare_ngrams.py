"""N-gram counts of one order without words, as other tools store them, and derived orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from decifra.errors import DecifraError
from decifra.models.counts import (
    CODE_MASK,
    STORED_ORDER,
    SparseCounts,
    get_suffix_keys,
    merge_counts,
    pack_ngrams,
    sum_by_key,
    unpack_ngrams,
)
from decifra.text.alphabet import CODE_BITS, OUT_OF_ALPHABET, SPACE, Alphabet
from decifra.text.code_points import concatenate_ranges
from decifra.text.normalization import normalize_text

_MAX_TOTAL_COUNT = 50_000_000  # larger totals are scaled down, or rare n-grams would cost too much
_SPACE_PROBABILITY = 0.19  # that a word space separates two consecutive letters

# Extension to a higher order keeps an n-gram if its expected count reaches the absolute minimum,
# or the mean expected count divided by the ratio.
_MAX_EXTENDED_NGRAMS = 3_000_000
_MIN_EXTENDED_COUNT = 0.3
_MAX_MEAN_RATIO = 20
_MIN_RESIDUAL_COUNT = 1e-6  # a smaller residual is a rounding error


@dataclass(frozen=True)
class BareNgrams:
    """Counts of the n-grams of one `order`, in the codes of an `Alphabet`."""

    table: SparseCounts
    order: int
    spaced: bool  # whether the word space is one of the characters

    def project_ngrams(self, order: int, spaced: bool) -> SparseCounts:
        """Return the n-grams of `order`, with the word space as a character if `spaced`.

        Dependencies that the stored counts do not cover are modelled as independent.
        """
        if spaced == self.spaced:
            return self._convert_order(order)
        if not spaced:
            return self._remove_spaces(order)
        patterns = map("".join, product("x ", repeat=order))
        valid_patterns = [pattern for pattern in patterns if "x" in pattern and "  " not in pattern]
        return merge_counts(list(map(self._insert_spaces, valid_patterns)))

    def _convert_order(self, order: int) -> SparseCounts:
        if order > self.order:
            return self._extend_ngrams(self._convert_order(order - 1))
        keys, counts = self.table
        return sum_by_key(keys >> CODE_BITS * (self.order - order), counts.astype(np.float64))

    def _extend_ngrams(self, prefixes: SparseCounts) -> SparseCounts:
        """Append one character to each of `prefixes`, as a Markov chain of the stored n-grams."""
        keys, counts = self.table
        contexts = keys >> CODE_BITS
        prefix_contexts = get_suffix_keys(prefixes.keys, self.order - 1)
        starts = np.searchsorted(contexts, prefix_contexts)
        ends = np.searchsorted(contexts, prefix_contexts, "right")
        cumulative_counts = np.append(0, np.cumsum(counts))
        context_totals = cumulative_counts[ends] - cumulative_counts[starts]

        # Only the most frequent prefixes get all their continuations.
        ranked = np.argsort(-prefixes.counts, kind="stable")
        selected = np.sort(ranked[np.cumsum((ends - starts)[ranked]) <= _MAX_EXTENDED_NGRAMS])
        continuation_counts = (ends - starts)[selected]
        prefix_indices = np.repeat(selected, continuation_counts)
        ngram_indices = concatenate_ranges(starts[selected], continuation_counts)
        new_keys = prefixes.keys[prefix_indices] << CODE_BITS | keys[ngram_indices] & CODE_MASK
        new_counts = (
            prefixes.counts[prefix_indices] * counts[ngram_indices] / context_totals[prefix_indices]
        )
        mean_count = new_counts.mean() if len(new_counts) else 0
        is_kept = new_counts >= min(_MIN_EXTENDED_COUNT, mean_count / _MAX_MEAN_RATIO)

        # The residual continues with the most frequent letter, which preserves the lower orders.
        residuals = prefixes.counts - np.bincount(
            prefix_indices[is_kept], new_counts[is_kept], len(prefixes.keys)
        )
        has_residual = residuals > _MIN_RESIDUAL_COUNT
        most_frequent_code = 1 + np.bincount(keys & CODE_MASK, counts)[1:].argmax()
        residual_keys = prefixes.keys[has_residual] << CODE_BITS | most_frequent_code
        return sum_by_key(
            np.append(new_keys[is_kept], residual_keys),
            np.append(new_counts[is_kept], residuals[has_residual]),
        )

    def _remove_spaces(self, order: int) -> SparseCounts:
        """Return the counts of `order` letters, within a word or across one space."""
        tables = []
        for length in (order, order + 1):
            keys, counts = self._convert_order(length)
            codes = unpack_ngrams(keys, length)
            is_letter = codes != SPACE
            is_kept = (is_letter.sum(axis=0) == order) & is_letter[0] & is_letter[-1]
            kept_codes = codes.T[is_kept]
            letters = kept_codes[kept_codes != SPACE].reshape(-1, order)
            tables.append(SparseCounts(pack_ngrams(letters.T), counts[is_kept]))
        return merge_counts(tables)

    def _insert_spaces(self, pattern: str) -> SparseCounts:
        """Return the expected counts of the n-grams with a letter at each "x" of `pattern`."""
        letter_count = pattern.count("x")
        keys, counts = self._convert_order(letter_count)
        codes = np.zeros((len(pattern), len(keys)), np.uint8)
        codes[[character == "x" for character in pattern]] = unpack_ngrams(keys, letter_count)
        space_count = pattern.count(" ")
        adjacent_count = sum(len(word) - 1 for word in pattern.split())
        probability = _SPACE_PROBABILITY**space_count * (1 - _SPACE_PROBABILITY) ** adjacent_count
        return SparseCounts(pack_ngrams(codes), counts * probability)


@dataclass(frozen=True)
class RawNgrams:
    """Counts of n-grams in another tool's characters, before normalization."""

    characters: Sequence[str]
    indices: NDArray[np.uint8]  # [position, n-gram]: an index into `characters`
    counts: NDArray[np.float64]  # [n-gram]

    @property
    def order(self) -> int:
        return len(self.indices)

    def count_letters(self, language: str) -> dict[str, int]:
        """Return the count of each letter, normalized for `language`, at the first position."""
        letter_counts: dict[str, int] = {}
        totals = np.bincount(self.indices[0], self.counts, len(self.characters))
        for character, count in zip(self.characters, totals, strict=True):
            if len(letter := normalize_text(character, language)) == 1:
                letter_counts[letter] = letter_counts.get(letter, 0) + int(count)
        return letter_counts

    def encode_ngrams(self, alphabet: Alphabet, language: str, source_name: str) -> BareNgrams:
        """Return the counts in the codes of `alphabet`, truncated to `STORED_ORDER`.

        N-grams with a character that is neither a letter nor the space are dropped.
        `source_name` identifies the file in the error for too few n-grams.
        """
        normalized = "".join(
            " " if character == " " else normalize_text(character, language)[:1] or "?"
            for character in self.characters
        )
        codes = alphabet.encode(normalized)[self.indices[:STORED_ORDER]]
        is_valid = (codes != OUT_OF_ALPHABET).all(axis=0)
        codes = codes[:, is_valid]
        keys, counts = sum_by_key(pack_ngrams(codes), self.counts[is_valid])
        counts = np.rint(counts * min(1, _MAX_TOTAL_COUNT / max(counts.sum(), 1))).astype(np.int64)
        ngram_count = np.count_nonzero(counts)
        if ngram_count < 2 or len(alphabet.letters) < 2:
            raise DecifraError(
                f"{source_name}: too few n-grams of letters: got {ngram_count} in an alphabet of "
                f"{len(alphabet.letters)}, expected at least 2 of each"
            )
        table = SparseCounts(keys[counts > 0], counts[counts > 0])
        return BareNgrams(table, len(codes), spaced=bool((codes == SPACE).any()))
