"""The keys of periodic and autokey ciphers."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np

from decifra.analysis.alphabets import get_prior_cost, restrict_to_alphabet
from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.analysis.statistics import IntArray
from decifra.analysis.tableaus import (
    MAX_PERIOD,
    Tableau,
    build_decryption_table,
    select_table_rows,
)
from decifra.ciphers.common.keys import (
    FamilyKey,
    KeyFields,
    Plaintext,
    compute_alphabet_cost,
    create_plaintext,
    split_like_words,
)

_AUTOKEYS = {tableau.variant: tableau for tableau in Tableau if tableau.variant}
_RARE_AUTOKEY_COST = 1.5  # Nats.
_SHARED_ALPHABET_COST = 1.0  # Nats, for stating that both alphabets are the same.


@dataclass(frozen=True)
class TableauKey(FamilyKey):
    """`columns` are the columns of the tableau's decryption table, one for each key letter."""

    tableau: Tableau
    alphabet: str
    columns: tuple[int, ...]

    @classmethod
    def from_fields(cls, family: Family, fields: KeyFields) -> Self:
        """Parse the fields of a key of `family`."""
        alphabet = fields.read_alphabet()
        if family is Family.AUTOKEY:
            tableau = _AUTOKEYS[fields.read_choice("variant", _AUTOKEYS, "plaintext")]
        else:
            tableau = Tableau[family.name]
        if not tableau.fits_alphabet(len(alphabet)):
            raise fields.create_error("alphabet", "an even number of letters")
        symbols = string.digits if tableau is Tableau.GRONSFELD else alphabet
        divisor = 2 if tableau is Tableau.PORTA else 1
        keyword = fields.read_letters("keyword", symbols)
        return cls(tableau, alphabet, tuple(symbols.index(item) // divisor for item in keyword))

    @property
    def family(self) -> Family:
        return self.tableau.family

    @property
    def cost(self) -> float:
        choice_count = build_decryption_table(self.tableau, len(self.alphabet)).shape[1]
        is_rare = self.tableau in (Tableau.BEAUFORT_AUTOKEY, Tableau.CIPHERTEXT_AUTOKEY)
        return (
            get_prior_cost(self.alphabet)
            + _RARE_AUTOKEY_COST * is_rare
            + math.log(MAX_PERIOD)
            + len(self.columns) * math.log(choice_count)
        )

    @property
    def keyword(self) -> str:
        """The key letters. Of Porta's two letters for a column, this has the first."""
        if self.tableau is Tableau.GRONSFELD:
            return "".join(map(str, self.columns))
        symbols = self.alphabet[::2] if self.tableau is Tableau.PORTA else self.alphabet
        return "".join(symbols[column] for column in self.columns)

    def get_fields(self) -> dict[str, str]:
        variant = {"variant": self.tableau.variant} if self.tableau.variant else {}
        return {"keyword": self.keyword, **variant, "alphabet": self.alphabet}

    def decrypt_text(self, text: LetterText) -> Plaintext:
        positions, letters = text.encode_stream(self.alphabet)
        size = len(self.alphabet)
        rows = select_table_rows(self.tableau, letters, len(self.columns), size)
        table = build_decryption_table(self.tableau, size)
        plain_letters = table[rows, np.resize(self.columns, len(rows))]
        return create_plaintext(text, positions, plain_letters, self.alphabet)

    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        words = [restrict_to_alphabet(word, self.alphabet) for word in words]
        size = len(self.alphabet)
        # The first rows of an autokey's table are those of its periodic tableau.
        table = build_decryption_table(self.tableau, size)[:size].argsort(axis=0).tolist()
        key_stream, codes = list(self.columns), []
        for index, plain in enumerate(map(self.alphabet.index, "".join(words))):
            cipher = table[plain][key_stream[index]]
            codes.append(self.alphabet[cipher])
            if self.tableau is Tableau.CIPHERTEXT_AUTOKEY:
                key_stream.append(cipher)
            else:
                key_stream.append(plain if self.family is Family.AUTOKEY else key_stream[index])
        return split_like_words(codes, words)


@dataclass(frozen=True)
class QuagmireKey(FamilyKey):
    """Two alphabets that slide along each other, as on Alberti's disk.

    Each letter of `keyword` is the cipher letter that faces the first plaintext letter.
    """

    plain_alphabet: str
    cipher_alphabet: str
    keyword: str

    @classmethod
    def from_fields(cls, _family: Family, fields: KeyFields) -> Self:
        """Parse the fields of a key."""
        plain_alphabet = fields.read_alphabet("plain-alphabet")
        cipher_alphabet = fields.read_alphabet("cipher-alphabet")
        if len(cipher_alphabet) != len(plain_alphabet):
            requirement = f"as long as plain-alphabet, {len(plain_alphabet)} letters"
            raise fields.create_error("cipher-alphabet", requirement)
        return cls(plain_alphabet, cipher_alphabet, fields.read_letters("keyword", cipher_alphabet))

    @property
    def family(self) -> Family:
        return Family.QUAGMIRE

    @property
    def cost(self) -> float:
        cipher_cost = compute_alphabet_cost(self.cipher_alphabet)
        if self.cipher_alphabet == self.plain_alphabet:
            cipher_cost = _SHARED_ALPHABET_COST
        keyword_cost = math.log(MAX_PERIOD) + len(self.keyword) * math.log(len(self.plain_alphabet))
        return compute_alphabet_cost(self.plain_alphabet) + cipher_cost + keyword_cost

    def get_fields(self) -> dict[str, str]:
        return {
            "keyword": self.keyword,
            "plain-alphabet": self.plain_alphabet,
            "cipher-alphabet": self.cipher_alphabet,
        }

    def decrypt_text(self, text: LetterText) -> Plaintext:
        positions, letters = text.encode_stream(self.cipher_alphabet)
        return create_plaintext(
            text, positions, self.decrypt_positions(letters), self.plain_alphabet
        )

    def decrypt_positions(self, letters: IntArray) -> IntArray:
        """Convert a text's positions in the cipher alphabet to those in the plain alphabet."""
        table = build_decryption_table(Tableau.VIGENERE, len(self.plain_alphabet))
        return np.asarray(table[letters, np.resize(self._shifts, len(letters))])

    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        words = [restrict_to_alphabet(word, self.plain_alphabet) for word in words]
        pairs = zip(map(self.plain_alphabet.index, "".join(words)), cycle(self._shifts))
        codes = [self.cipher_alphabet[sum(pair) % len(self.cipher_alphabet)] for pair in pairs]
        return split_like_words(codes, words)

    @property
    def _shifts(self) -> list[int]:
        return list(map(self.cipher_alphabet.index, self.keyword))
