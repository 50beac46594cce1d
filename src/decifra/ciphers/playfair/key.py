"""The square of a Playfair cipher."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.alphabets import restrict_to_alphabet
from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import (
    FamilyKey,
    KeyFields,
    Plaintext,
    compute_alphabet_cost,
    create_keyed_alphabet,
    create_plaintext,
)
from decifra.text.languages import LATIN

SIDE = 5
CELL_COUNT = SIDE * SIDE
STANDARD_ALPHABET = LATIN.replace("j", "")
FILLER, _SECOND_FILLER = "x", "q"  # The second one separates a doubled x.


@cache
def build_pair_table(step: int) -> NDArray[np.uint8]:
    """Return the two cells for each pair of cells; shape (CELL_COUNT, CELL_COUNT, 2).

    `step` is 1 to encrypt and -1 to decrypt.
    """
    first, second = np.indices((CELL_COUNT, CELL_COUNT))
    rows, columns = np.divmod(np.stack([first, second], axis=-1), SIDE)
    is_same_row, is_same_column = (np.diff(axis) == 0 for axis in (rows, columns))
    new_rows = np.where(is_same_column & ~is_same_row, (rows + step) % SIDE, rows)
    new_columns = np.where(is_same_row, (columns + step) % SIDE, columns[..., ::-1])
    return np.asarray(new_rows * SIDE + new_columns, np.uint8)


@dataclass(frozen=True)
class PlayfairKey(FamilyKey):
    """`square` has the 25 letters, row by row."""

    square: str

    @classmethod
    def from_fields(cls, _family: Family, fields: KeyFields) -> Self:
        """Parse a key that has a square or a keyword."""
        if "keyword" in fields:
            keyword = fields.read_letters("keyword", LATIN).replace("j", "i")
            return cls(create_keyed_alphabet(keyword, STANDARD_ALPHABET))
        if len(square := fields.read_alphabet("square")) != CELL_COUNT:
            raise fields.create_error("square", f"{CELL_COUNT} different letters")
        return cls(square)

    @property
    def family(self) -> Family:
        return Family.PLAYFAIR

    @property
    def cost(self) -> float:
        return min(compute_alphabet_cost(self.square), math.lgamma(CELL_COUNT) + 1)

    def normalize(self) -> Self:
        """Return the equivalent square, with rows and columns rotated, of the shortest keyword."""
        grid = np.array(list(self.square)).reshape(SIDE, SIDE)
        rotations = ("".join(np.roll(grid, shift, (0, 1)).flat) for shift in np.ndindex(grid.shape))
        return type(self)(min(rotations, key=lambda item: (compute_alphabet_cost(item), item)))

    def get_fields(self) -> dict[str, str]:
        rows = (self.square[start : start + SIDE] for start in range(0, CELL_COUNT, SIDE))
        return {"square": " ".join(rows)}

    def decrypt_text(self, text: LetterText) -> Plaintext:
        """A letter that the square lacks is read as its replacement. An odd last one is unknown."""
        extra_letters = "".join(letter for letter in LATIN if letter not in self.square)
        replacements = (restrict_to_alphabet(letter, self.square) for letter in extra_letters)
        extra_cells = [self.square.index(item) if item else CELL_COUNT for item in replacements]
        positions, indices = text.encode_stream(self.square + extra_letters)
        cells = np.array([*range(CELL_COUNT), *extra_cells, CELL_COUNT])[indices]
        pairs = np.append(cells, np.full(len(cells) % 2, CELL_COUNT)).reshape(-1, 2)
        table = np.pad(build_pair_table(-1), ((0, 1), (0, 1), (0, 0)), constant_values=CELL_COUNT)
        plain_cells = table[pairs[:, 0], pairs[:, 1]].astype(np.intp)
        # A filler ends a pair, between two equal letters or at the end of the text.
        is_filler = plain_cells[:, 1] == self.square.find(FILLER)
        is_filler[:-1] &= plain_cells[:-1, 0] == plain_cells[1:, 0]
        plaintext = create_plaintext(
            text, positions, plain_cells.ravel()[: len(cells)], self.square
        )
        filler_positions = positions[2 * np.flatnonzero(is_filler) + 1].tolist()
        return plaintext._replace(filler_positions=frozenset(filler_positions))

    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        cells: list[int] = []
        fillers = [self.square.find(FILLER) % CELL_COUNT, self.square.find(_SECOND_FILLER), 0]
        letters = restrict_to_alphabet("".join(words), self.square)
        for cell in [*map(self.square.index, letters), None]:
            if len(cells) % 2 and cell in (cells[-1], None):
                cells.append(next(item for item in fillers if item not in (cells[-1], -1)))
            if cell is not None:
                cells.append(cell)
        return [[self.square[cell] for cell in build_pair_table(1)[cells[::2], cells[1::2]].flat]]
