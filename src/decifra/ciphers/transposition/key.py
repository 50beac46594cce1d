"""The key of a transposition, alone or with a substitution."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import (
    FamilyKey,
    KeyFields,
    Plaintext,
    SubstitutionTable,
    list_clear_values,
)
from decifra.ciphers.transposition.orders import TRANSPOSITION_TYPES, Reversal, Transposition
from decifra.ciphers.transposition.routes import IndexArray
from decifra.documents import Separator
from decifra.keys import DELETE, UNKNOWN, expand_doubling_signs


@dataclass(frozen=True)
class TranspositionKey(FamilyKey):
    """Without a `table`, each symbol stands for itself. `cost` leaves the table out."""

    transposition: Transposition
    table: SubstitutionTable = field(default_factory=dict, hash=False)

    @classmethod
    def from_fields(cls, family: Family, fields: KeyFields, table: SubstitutionTable) -> Self:
        """Parse the fields of a key of `family`."""
        name = family.value
        if family is Family.TRANSPOSED_SUBSTITUTION:
            name = fields.read_choice("transposition", TRANSPOSITION_TYPES)
            if not table:
                raise fields.create_error("substitution", "listed, as lines such as '12 - e'")
        return cls(TRANSPOSITION_TYPES[name].from_fields(fields), table)

    @property
    def family(self) -> Family:
        if self.table and not isinstance(self.transposition, Reversal):
            return Family.TRANSPOSED_SUBSTITUTION
        return self.transposition.family

    @property
    def cost(self) -> float:
        return self.transposition.cost

    @property
    def substitution(self) -> SubstitutionTable:
        return self.table

    def get_fields(self) -> dict[str, str]:
        fields = self.transposition.get_fields()
        if self.family is Family.TRANSPOSED_SUBSTITUTION:
            return {"transposition": self.transposition.family.value} | fields
        return fields

    def decrypt_text(self, text: LetterText) -> Plaintext:
        """A code with several values is read as the first, and a code without one is unknown."""
        order = self.transposition.compute_order(text.separators)
        separators = self.transposition.reorder_separators(text.separators)
        if not self.table:
            return Plaintext(list_clear_values(text), separators, order.tolist())
        table = {code: _get_first_value(value) for code, value in self.table.items()}
        folded_table = {code.lower(): value for code, value in table.items()}
        values = [
            code and table.get(code, folded_table.get(code.lower()))
            for code in map(text.codes.__getitem__, order.tolist())
        ]
        values = scatter_items(expand_doubling_signs(values), order)
        return Plaintext(values, separators, order.tolist())

    def encrypt_words(self, words: Sequence[Sequence[str]]) -> list[list[str]]:
        """Only reorder the symbols of `words`, to which the caller has applied any substitution."""
        if isinstance(self.transposition, Reversal):
            ordered_words = words if self.transposition.is_by_word else words[::-1]
            return [list(word[::-1]) for word in ordered_words]
        symbols = [symbol for word in words for symbol in word]
        order = self.transposition.compute_order(np.full(len(symbols), Separator.NONE, np.uint8))
        return [scatter_items(symbols, order)]


def scatter_items[Item](items: Sequence[Item], order: IndexArray | Sequence[int]) -> list[Item]:
    """Return `items`, which are in the reading `order`, in the order of the tokens."""
    return [items[position] for position in np.argsort(order).tolist()]


def _get_first_value(value: str | list[str] | None) -> str | None:
    first = next(iter(value), None) if isinstance(value, list) else value
    return None if first in (UNKNOWN, DELETE) else first
