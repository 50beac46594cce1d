"""The letters of a language model, and their integer codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decifra.text.languages import get_language
from decifra.text.normalization import get_base_letter

SPACE = 0  # the code of the word space
OUT_OF_ALPHABET = 255  # the code of a character that the alphabet cannot represent
CODE_BITS = 6
MAX_CHARACTERS = 1 << CODE_BITS  # including the word space
MIN_LETTER_FREQUENCY = 0.0005  # a rarer letter gets no code, unless it is a base letter


@dataclass(frozen=True)
class Alphabet:
    """A mapping between characters and codes. The space is 0, and `letters` count from 1."""

    letters: str

    @classmethod
    def from_counts(cls, language: str, letter_counts: Mapping[str, int]) -> Self:
        """Return the base letters of `language`, then the others above `MIN_LETTER_FREQUENCY`.

        If they exceed `MAX_CHARACTERS`, the most frequent are kept.
        """
        base_letters = get_language(language).base_letters
        min_count = MIN_LETTER_FREQUENCY * sum(letter_counts.values())
        extra_letters = [
            letter
            for letter, count in letter_counts.items()
            if letter not in base_letters and count > min_count
        ]
        extra_letters.sort(key=lambda letter: (-letter_counts[letter], letter))
        free_code_count = MAX_CHARACTERS - 1 - len(base_letters)
        return cls(base_letters + "".join(sorted(extra_letters[:free_code_count])))

    @property
    def characters(self) -> str:
        """The characters, indexed by code."""
        return " " + self.letters

    def __len__(self) -> int:
        return len(self.letters) + 1

    def encode(self, text: str) -> NDArray[np.uint8]:
        """Return a read-only array with the code of each character of the normalized `text`.

        A letter outside the alphabet gets its base letter's code, or else `OUT_OF_ALPHABET`.
        """
        return np.frombuffer(text.translate(self._code_table).encode("latin-1"), np.uint8)

    def decode(self, codes: NDArray[np.integer]) -> str:
        """Return the text of `codes`, each of which must be less than `len(self)`."""
        return codes.astype(np.uint8).tobytes().decode("latin-1").translate(self.characters)

    def restrict_text(self, text: str) -> str:
        """Return the normalized `text` in this alphabet, without the unrepresentable letters."""
        codes = self.encode(text)
        return self.decode(codes[codes != OUT_OF_ALPHABET])

    @cached_property
    def base_codes(self) -> NDArray[np.uint8]:
        """The code of each code's base letter, or the code itself if the alphabet lacks that."""
        indices = [self.characters.find(get_base_letter(letter)) for letter in self.characters]
        return np.array(
            [code if index < 0 else index for code, index in enumerate(indices)], np.uint8
        )

    @cached_property
    def _code_table(self) -> dict[int, int]:
        return _CodeTable({ord(character): code for code, character in enumerate(self.characters)})


class _CodeTable(dict[int, int]):
    """A translation table from code points to codes, which falls back to the base letter."""

    def __missing__(self, code_point: int) -> int:
        self[code_point] = self.get(ord(get_base_letter(chr(code_point))), OUT_OF_ALPHABET)
        return self[code_point]
