"""The key of a substitution that maps letter number x to (multiplier * x + shift) mod size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from decifra.analysis.alphabets import get_prior_cost, restrict_to_alphabet
from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import FamilyKey, KeyFields, Plaintext, create_plaintext

_MAX_FIRST_NUMBER = 1000
_ZERO_BASED_COST = 2.0  # Nats, for numbers that do not start at 1.
_SHIFTED_NUMBERS_COST = 1.0


@dataclass(frozen=True)
class AffineKey(FamilyKey):
    """`first_number` is given if the cipher writes the letters' numbers, counted from it."""

    name: Family
    alphabet: str
    multiplier: int
    shift: int
    first_number: int | None = None

    @classmethod
    def from_fields(cls, family: Family, fields: KeyFields) -> Self:
        """Parse the fields of a key of `family`."""
        alphabet = fields.read_alphabet()
        size, is_numbered = len(alphabet), family is Family.A1Z26
        if family is Family.ATBASH:
            return cls(family, alphabet, size - 1, size - 1)
        multiplier, first_number = 1, None
        if family is not Family.CAESAR:
            multiplier = fields.read_integer(
                "multiplier", range(1, size), 1 if is_numbered else None
            )
            if math.gcd(multiplier, size) != 1:
                raise fields.create_error("multiplier", f"coprime to the alphabet's size, {size}")
        shift = fields.read_integer("shift", range(1 - size, size), 0 if is_numbered else None)
        if is_numbered:
            first_number = fields.read_integer("first", range(_MAX_FIRST_NUMBER + 1), 1)
        return cls(family, alphabet, multiplier, shift % size, first_number)

    @property
    def family(self) -> Family:
        return self.name

    @property
    def cost(self) -> float:
        size = len(self.alphabet)
        cost = get_prior_cost(self.alphabet)
        if self.first_number is not None:
            cost += _ZERO_BASED_COST * (self.first_number != 1) + _SHIFTED_NUMBERS_COST
        if self.name is not Family.ATBASH and (self.multiplier, self.shift) != (1, 0):
            cost += math.log(size) + math.log(size / 2) * (self.multiplier != 1)
        return cost

    @property
    def symbols(self) -> Sequence[str]:
        """The cipher's symbols in order."""
        return list_symbols(self.alphabet, self.first_number)

    @property
    def substitution(self) -> dict[str, str]:
        symbols, size = self.symbols, len(self.alphabet)
        return {
            symbols[(self.multiplier * index + self.shift) % size]: letter
            for index, letter in enumerate(self.alphabet)
        }

    def get_fields(self) -> dict[str, str]:
        fields: dict[str, object] = {}
        if self.first_number is not None:
            fields["first"] = self.first_number
        if self.name is Family.AFFINE or (self.name is Family.A1Z26 and self.multiplier != 1):
            fields["multiplier"] = self.multiplier
        if self.name in (Family.CAESAR, Family.AFFINE) or (
            self.name is Family.A1Z26 and self.shift
        ):
            fields["shift"] = self.shift
        return {name: str(value) for name, value in fields.items()} | {"alphabet": self.alphabet}

    def decrypt_text(self, text: LetterText) -> Plaintext:
        size = len(self.alphabet)
        positions, indices = text.encode_stream(self.symbols)
        inverse = np.argsort((self.multiplier * np.arange(size) + self.shift) % size)
        return create_plaintext(text, positions, np.append(inverse, size)[indices], self.alphabet)

    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        codes = {letter: code for code, letter in self.substitution.items()}
        words = [restrict_to_alphabet(word, self.alphabet) for word in words]
        return [[codes[letter] for letter in word] for word in words if word]


def list_symbols(alphabet: str, first_number: int | None) -> Sequence[str]:
    """Return `alphabet`, or its letters' numbers if `first_number` is given."""
    if first_number is None:
        return alphabet
    return tuple(str(first_number + index) for index in range(len(alphabet)))
