"""The known plaintext as letters and word starts, and its substrings as candidate values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.alignment.language_model import predict_word_starts
from decifra.alignment.lattice import ILLEGIBLE_ID, LENGTH_COUNT, UNIQUE_ID, SubstringTable
from decifra.decoding.normalization import merge_letter_variants
from decifra.text.code_points import encode_code_points
from decifra.text.normalization import get_base_letter, normalize_text

ILLEGIBLE_LETTER = "?"
# A question mark that ends a word is punctuation or doubt; any other stands for a letter.
_ILLEGIBLE_PATTERN = re.compile(r"\*|(?<![^\W\d_])\?|\?(?=[\w?])")
_OMISSION_PATTERN = re.compile(r"<\s*IL\s*>|\[(?:\.{3}|…)\]")
_PLACEHOLDER = "ǂ"  # a letter, so that normalization keeps it in its word
_VOWELS = "aeiouyαεηιουωаеиоуыэюя"
_CODE_POINT_BITS = 21
_MIN_MEAN_WORD_LENGTH, _MAX_MEAN_WORD_LENGTH = 1.3, 15  # of a text that is written in words
_MIN_BOUNDARY_FRACTION, _MAX_BOUNDARY_FRACTION = 0.05, 0.6  # of its positions

# Factors of a substring's shape weight. Keys list open syllables, doubled letters, frequent letter
# groups and whole words.
_UNIQUE_DIGRAM_FACTOR, _UNIQUE_SUBSTRING_FACTOR = 0.6, 0.3
_DIGRAM_FACTORS = np.array([[0.15, 1.0], [0.3, 0.06]])  # by whether each letter is a vowel
_DOUBLED_LETTER_FACTOR = 0.7
_INITIAL_VOWEL_FACTOR, _FINAL_CONSONANT_FACTOR = 0.4, 0.6  # from three letters on
_INNER_BOUNDARY_FACTOR = 0.03
_EDGE_BOUNDARY_FACTORS = {2: 1.5, 3: 4.0}  # by length, for each end that is at a word boundary
_LONG_EDGE_BOUNDARY_FACTOR = 12.0
_PREDICTED_BOUNDARY_EXPONENT = 0.6  # weakens these two where the language model placed the spaces
_ILLEGIBLE_FACTOR = 0.02


class AlignedSpan(NamedTuple):
    """The letters `start` to `end` of the plaintext, which are aligned with one token."""

    start: int
    end: int
    probability: float


def split_words(text: str, language: str) -> list[str]:
    """Return the normalized words of `text`. Digits are kept, since keys have codes for them."""
    text = _ILLEGIBLE_PATTERN.sub(_PLACEHOLDER, _OMISSION_PATTERN.sub(" ", text))
    parts = re.split(r"([0-9]+)", re.sub(r"[\[\]]", "", text))
    parts[::2] = [normalize_text(part, language) for part in parts[::2]]
    return " ".join(parts).replace(_PLACEHOLDER, ILLEGIBLE_LETTER).split()


@dataclass(frozen=True)
class KnownPlaintext:
    """Words from `split_words`. A position is an offset into `letters`."""

    words: Sequence[str]
    language: str = ""

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def code_points(self) -> NDArray[np.int64]:
        return encode_code_points(self.letters).astype(np.int64)

    @cached_property
    def has_spaces(self) -> bool:
        """Whether the text is written in words, rather than run together or letter by letter."""
        word_count, letter_count = len(self.words), len(self.letters)
        return (
            _MIN_MEAN_WORD_LENGTH * word_count < letter_count < _MAX_MEAN_WORD_LENGTH * word_count
        )

    @cached_property
    def is_word_boundary(self) -> NDArray[np.bool]:
        """[position, or the end]: whether a written word starts or ends there."""
        is_boundary = np.zeros(len(self.letters) + 1, bool)
        is_boundary[list(accumulate(map(len, self.words), initial=0))] = self.has_spaces
        return is_boundary

    @cached_property
    def substrings(self) -> SubstringTable:
        """The table of all substrings of up to MAX_VALUE_LENGTH letters."""
        letter_count = len(self.letters)
        ids = np.full((letter_count + 1, LENGTH_COUNT), UNIQUE_ID, np.int32)
        ids[:, 0] = self.is_word_boundary  # INSIDE_WORD_ID or BETWEEN_WORDS_ID
        shape_weights = np.ones((letter_count + 1, LENGTH_COUNT), np.float32)
        boundary_fraction = self.has_spaces * float(
            np.clip(self.is_word_boundary.mean(), _MIN_BOUNDARY_FRACTION, _MAX_BOUNDARY_FRACTION)
        )
        inverse_probabilities = [np.array([1 / (1 - boundary_fraction), 1.0])]
        illegible_counts = np.cumsum(np.append(0, self.code_points == ord(ILLEGIBLE_LETTER)))
        # Each round extends the substrings that recur by one letter, and ranks them again.
        positions, ranks = np.arange(letter_count), np.zeros(letter_count, np.int64)
        for length in range(1, min(letter_count + 1, LENGTH_COUNT)):
            is_within_text = positions <= letter_count - length
            positions, ranks = positions[is_within_text], ranks[is_within_text]
            keys = ranks << _CODE_POINT_BITS | self.code_points[positions + length - 1]
            _, ranks, counts = np.unique(keys, return_inverse=True, return_counts=True)
            needs_id = (counts[ranks] > 1) | (length == 1)
            positions, ranks = positions[needs_id], ranks[needs_id]
            ids[positions, length] = ranks + sum(map(len, inverse_probabilities))
            inverse_probabilities.append(letter_count / np.maximum(counts - (length > 1), 1))
            illegible = np.flatnonzero(illegible_counts[length:] > illegible_counts[:-length])
            ids[illegible, length] = ILLEGIBLE_ID if length == 1 else UNIQUE_ID
            if length > 1:
                is_repeated = ids[: letter_count + 1 - length, length] >= 0
                weights = self._compute_shape_weights(length, is_repeated)
                shape_weights[: len(weights), length] = weights / weights.mean()
                shape_weights[illegible, length] *= _ILLEGIBLE_FACTOR
        space_weight = 1 / boundary_fraction - 1 if boundary_fraction else 0.0
        return SubstringTable(
            ids, shape_weights, np.concatenate(inverse_probabilities), space_weight
        )

    def index_values(self, values: Sequence[str]) -> tuple[SubstringTable, NDArray[np.int64]]:
        """Return `substrings` with an ID for each of `values` that occurs, and the values' IDs.

        A value that does not occur has UNIQUE_ID. Each has at most MAX_VALUE_LENGTH letters.
        """
        table = self.substrings
        ids = table.ids.copy() if values else table.ids
        first_id = next_id = len(table.inverse_probabilities)
        id_by_value = dict.fromkeys(values, UNIQUE_ID)
        for value in id_by_value:
            if ILLEGIBLE_LETTER in value or (position := self.letters.find(value)) < 0:
                continue
            if ids[position, len(value)] == UNIQUE_ID:
                ids[position, len(value)], next_id = next_id, next_id + 1
            id_by_value[value] = int(ids[position, len(value)])
        new_inverses = np.full(next_id - first_id, float(len(self.letters)))
        inverses = np.append(table.inverse_probabilities, new_inverses)
        value_ids = np.fromiter(map(id_by_value.__getitem__, values), np.int64)
        return table._replace(ids=ids, inverse_probabilities=inverses), value_ids

    def find_spelling(self, value: str) -> str:
        """Return `value`, or if only a variant such as u for v occurs, the first such variant."""
        if value in self.letters:
            return value
        position = self._folded_letters.find(merge_letter_variants(value))
        return self.letters[position : position + len(value)] if position >= 0 else value

    @cached_property
    def _folded_letters(self) -> str:
        return merge_letter_variants(self.letters)

    @cached_property
    def _is_vowel(self) -> NDArray[np.bool]:
        vowels = [ord(letter) for letter in set(self.letters) if get_base_letter(letter) in _VOWELS]
        return np.isin(self.code_points, vowels)

    @cached_property
    def _is_predicted_boundary(self) -> NDArray[np.bool]:
        """As `is_word_boundary`, but by the language model."""
        values = [letter if letter.isalpha() else None for letter in self.letters]
        return np.array([*predict_word_starts(values, self.language), False])

    def _compute_shape_weights(
        self, length: int, is_repeated: NDArray[np.bool]
    ) -> NDArray[np.float64]:
        """Return by position how much the substring of `length` letters resembles a key entry."""
        position_count, is_vowel = len(is_repeated), self._is_vowel
        starts_with_vowel, ends_with_vowel = is_vowel[:position_count], is_vowel[length - 1 :]
        if length == 2:
            weights = np.where(is_repeated, 1.0, _UNIQUE_DIGRAM_FACTOR)
            factors = _DIGRAM_FACTORS[starts_with_vowel.astype(int), ends_with_vowel.astype(int)]
            is_doubled = self.code_points[:-1] == self.code_points[1:]
            weights *= np.where(is_doubled, _DOUBLED_LETTER_FACTOR, factors)
        else:
            weights = np.where(is_repeated, 1.0, _UNIQUE_SUBSTRING_FACTOR)
            initial_factors = np.where(starts_with_vowel, _INITIAL_VOWEL_FACTOR, 1)
            weights *= initial_factors * np.where(ends_with_vowel, 1, _FINAL_CONSONANT_FACTOR)
        if self.has_spaces:
            is_boundary, exponent = self.is_word_boundary, 1.0
        else:
            is_boundary, exponent = self._is_predicted_boundary, _PREDICTED_BOUNDARY_EXPONENT
        boundary_counts = np.cumsum(is_boundary)
        has_inner_boundary = boundary_counts[length - 1 : -1] > boundary_counts[:position_count]
        weights *= np.where(has_inner_boundary, _INNER_BOUNDARY_FACTOR**exponent, 1)
        edge_factor = _EDGE_BOUNDARY_FACTORS.get(length, _LONG_EDGE_BOUNDARY_FACTOR) ** exponent
        edge_factors = np.where(is_boundary, edge_factor, 1)
        weights *= edge_factors[:position_count] * edge_factors[length:]
        return weights
