"""The plaintext values that a key may give its symbols.

A key holds *value indices*, which index a `PlaintextVocabulary`. The annealing kernels work on
coarser numbers, in which a letter and its accented forms coincide: letter classes in the
homophonic kernel, and value IDs (see `value_ids`) in the extended kernel.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.value_ids import (
    DOUBLING_ID,
    FIRST_UNIT_ID,
    NULL_ID,
    VALUE_ID_COUNT,
)
from decifra.keys import DOUBLE, NULL
from decifra.models.dense_tables import CLASS_BITS, SPACE_CLASS, UNKNOWN_CLASS
from decifra.models.model import LanguageModel
from decifra.models.unit_tables import MAX_UNIT_LENGTH, is_syllable
from decifra.models.word_boundary_beam import ValueKind
from decifra.text.alphabet import OUT_OF_ALPHABET

_QUANTILE_COUNT = 256


class ValueCategory(IntEnum):
    """A group of values that key makers treat alike."""

    LETTER = 0
    SPACE = 1
    NULL = 2
    UNKNOWN = 3  # a code word, or an illegible token
    SYLLABLE = 4  # a consonant and a vowel
    OTHER = 5  # other groups of letters, words, and the doubling sign


class _Entry(NamedTuple):
    text: str | None
    kind: ValueKind
    value_id: int
    category: ValueCategory


_SPECIAL_ENTRIES = [
    _Entry(None, ValueKind.UNKNOWN, UNKNOWN_CLASS, ValueCategory.UNKNOWN),
    _Entry(None, ValueKind.WORD, UNKNOWN_CLASS, ValueCategory.UNKNOWN),
    _Entry(NULL, ValueKind.LETTERS, NULL_ID, ValueCategory.NULL),
    _Entry(DOUBLE, ValueKind.DOUBLING, DOUBLING_ID, ValueCategory.OTHER),
]


@dataclass(frozen=True, eq=False)
class PlaintextVocabulary:
    """The space and the letters by alphabet code, then special values, units and pinned texts."""

    model: LanguageModel
    is_accented: bool  # if not, one value stands for a letter and all its accented forms
    merged_pairs: tuple[str, ...]  # such as "uv": two letters that count as forms of the first
    texts: list[str | None]  # [value]: None if it is unknown
    kinds: NDArray[np.uint8]  # [value]: its `ValueKind`
    value_ids: NDArray[np.int32]  # [value]: its number in the extended kernel
    categories: NDArray[np.uint8]  # [value]: its `ValueCategory`

    @cached_property
    def base_codes(self) -> NDArray[np.uint8]:
        """[alphabet code]: the code of the letter that it is a form of."""
        alphabet = self.model.alphabet
        base_codes = alphabet.base_codes.copy()
        for pair in self.merged_pairs:
            first, second = alphabet.encode(pair)
            if OUT_OF_ALPHABET not in (first, second):
                base_codes[base_codes == second] = first
        return base_codes

    @cached_property
    def letter_classes(self) -> NDArray[np.uint8]:
        """[value]: its number in the homophonic kernel, where all but letters are unknown."""
        return np.minimum(self.value_ids, UNKNOWN_CLASS).astype(np.uint8)

    @cached_property
    def indices_by_value_id(self) -> NDArray[np.int32]:
        """[value ID]: the most frequent value that has this ID."""
        frequencies = np.zeros(len(self.texts))
        frequencies[: len(self.letter_frequencies)] = self.letter_frequencies
        ascending_values = np.argsort(frequencies, kind="stable")
        indices = np.zeros(max(VALUE_ID_COUNT, int(self.value_ids.max()) + 1), np.int32)
        indices[self.value_ids[ascending_values]] = ascending_values
        return indices

    @cached_property
    def letter_frequencies(self) -> NDArray[np.float64]:
        """[alphabet code]: its relative frequency, or 0 if this vocabulary does not use it."""
        frequencies = self.model.letter_frequencies
        if self.is_accented:
            return frequencies
        return np.bincount(self.base_codes, frequencies, len(frequencies)).astype(np.float64)

    @cached_property
    def letter_indices(self) -> NDArray[np.intp]:
        """The values that are letters in use."""
        return np.flatnonzero(self.letter_frequencies)

    @cached_property
    def letters_by_quantile(self) -> NDArray[np.int32]:
        """Letters repeated in proportion to their frequencies, the most frequent first."""
        letters = np.argsort(-self.letter_frequencies, kind="stable").astype(np.int32)
        quantiles = np.arange(_QUANTILE_COUNT) / _QUANTILE_COUNT
        return letters[np.searchsorted(self.letter_frequencies[letters].cumsum(), quantiles)]

    @cached_property
    def unaccented_indices(self) -> NDArray[np.int32]:
        """[value]: the same value without its accent."""
        non_letters = np.arange(len(self.base_codes), len(self.texts))
        return np.append(self.base_codes, non_letters).astype(np.int32)

    @cached_property
    def spellings(self) -> NDArray[np.int64]:
        """[value, character]: a bit mask of the codes that it matches, for `BeamScorerTables`.

        A unit's letters match their accented forms even if the vocabulary `is_accented`.
        """
        codes = np.arange(len(self.base_codes))
        exact_masks = 1 << codes
        is_form = codes[:, None] == self.base_codes
        form_masks = exact_masks | is_form.astype(np.int64) @ exact_masks
        spellings = np.zeros((len(self.texts), max(map(len, self._encoded_texts)) + 1), np.int64)
        for value, encoded_text in enumerate(self._encoded_texts):
            spellings[value, : len(encoded_text)] = form_masks[encoded_text]
        if self.is_accented:
            spellings[: len(codes), 0] = exact_masks
        return spellings

    @cached_property
    def packed_spellings(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Two arrays by value ID: its letter classes packed with the last lowest, and how many."""
        spellings, lengths = np.zeros((2, len(self.indices_by_value_id)), np.int64)
        for value_id, codes in zip(self.value_ids.tolist(), self._encoded_texts, strict=True):
            if value_id == UNKNOWN_CLASS:
                letter_classes = [UNKNOWN_CLASS]
            else:
                letter_classes = self.model.letter_classes[codes[:MAX_UNIT_LENGTH]].tolist()
            spellings[value_id] = sum(
                letter_class << CLASS_BITS * index
                for index, letter_class in enumerate(reversed(letter_classes))
            )
            lengths[value_id] = len(letter_classes)
        return spellings, lengths

    @cached_property
    def _encoded_texts(self) -> list[NDArray[np.uint8]]:
        """[value]: the alphabet codes of its letters."""
        return [
            self.model.alphabet.encode((text or "") if kind == ValueKind.LETTERS else "")
            for text, kind in zip(self.texts, self.kinds.tolist(), strict=True)
        ]


@lru_cache(maxsize=128)
def build_vocabulary(
    model: LanguageModel,
    is_accented: bool,
    has_units: bool,
    pinned_texts: tuple[str, ...],
    merged_pairs: tuple[str, ...],
) -> PlaintextVocabulary:
    """Return the letters of `model`, the special values, its units if `has_units`, and the pins.

    Equal arguments give the same object, so the tables derived from it are shared.
    """
    entries = []
    letter_classes = model.letter_classes.tolist()
    for character, letter_class in zip(model.alphabet.characters, letter_classes, strict=True):
        category = ValueCategory.SPACE if letter_class == SPACE_CLASS else ValueCategory.LETTER
        entries.append(_Entry(character, ValueKind.LETTERS, letter_class, category))
    entries += _SPECIAL_ENTRIES
    for value_id, unit in enumerate(model.units if has_units else [], FIRST_UNIT_ID):
        category = ValueCategory.SYLLABLE if is_syllable(unit) else ValueCategory.OTHER
        entries.append(_Entry(unit, ValueKind.LETTERS, value_id, category))
    known_texts = {entry.text for entry in entries}
    new_texts = [text for text in pinned_texts if text not in known_texts]
    for value_id, text in enumerate(new_texts, VALUE_ID_COUNT):
        if OUT_OF_ALPHABET in model.alphabet.encode(text):
            entries.append(_Entry(text, ValueKind.UNKNOWN, UNKNOWN_CLASS, ValueCategory.UNKNOWN))
        else:
            entries.append(_Entry(text, ValueKind.LETTERS, value_id, ValueCategory.OTHER))
    texts, kinds, value_ids, categories = zip(*entries, strict=True)
    return PlaintextVocabulary(
        model,
        is_accented,
        merged_pairs,
        list(texts),
        np.array(kinds, np.uint8),
        np.array(value_ids, np.int32),
        np.array(categories, np.uint8),
    )
