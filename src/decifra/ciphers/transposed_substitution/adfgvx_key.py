"""The key of ADFGX and ADFGVX: a Polybius square, and a columnar transposition of its output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from decifra.analysis.alphabets import restrict_to_alphabet
from decifra.analysis.families import Family
from decifra.analysis.family_ranking import ADFGVX_SYMBOLS
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import FamilyKey, KeyFields, Plaintext
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.ciphers.transposition.orders import Columnar
from decifra.keys import NULL

UNKNOWN_CELL = "?"


@dataclass(frozen=True)
class AdfgvxKey(FamilyKey):
    """`square` has a character for each cell, row by row. `cost` leaves the square out."""

    name: Family
    transposition: Columnar
    square: str

    @classmethod
    def from_fields(cls, family: Family, fields: KeyFields) -> Self:
        """Parse the fields of a key of `family`."""
        square, cell_count = "".join(fields.read_text("square").split()), len(family) ** 2
        if len(square) != cell_count:
            raise fields.create_error(
                "square", f"{cell_count} characters, with ? for an unknown one"
            )
        return cls(family, Columnar.from_fields(fields), square)

    @property
    def family(self) -> Family:
        return self.name

    @property
    def cost(self) -> float:
        return self.transposition.cost

    def get_fields(self) -> dict[str, str]:
        side = len(self.name)
        rows = (self.square[start : start + side] for start in range(0, side**2, side))
        return {**self.transposition.get_fields(), "square": " ".join(rows)}

    def decrypt_text(self, text: LetterText) -> Plaintext:
        """The first token of a pair has the letter, and the second is a null, as is punctuation."""
        side = len(self.name)
        positions, symbols = text.encode_stream(ADFGVX_SYMBOLS[self.name])
        order = self.transposition.compute_order(text.separators[positions])
        values: list[str | None] = [NULL] * len(text)
        ordered_symbols = [*symbols[order].tolist(), side]
        for index, position in enumerate(positions[order[::2]].tolist()):
            row, column = ordered_symbols[2 * index : 2 * index + 2]
            letter = self.square[row * side + column] if max(row, column) < side else UNKNOWN_CELL
            values[position] = None if letter == UNKNOWN_CELL else letter
        other_positions = np.setdiff1d(np.arange(len(text)), positions)
        token_order = np.append(positions[order], other_positions).tolist()
        return Plaintext(
            values, self.transposition.reorder_separators(text.separators), token_order
        )

    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        symbols = ADFGVX_SYMBOLS[self.name]
        cells = map(self.square.index, restrict_to_alphabet("".join(words), self.square))
        pairs = ["".join(symbols[index] for index in divmod(cell, len(symbols))) for cell in cells]
        return TranspositionKey(self.transposition).encrypt_words(pairs)
