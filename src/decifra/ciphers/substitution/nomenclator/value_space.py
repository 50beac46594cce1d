"""The values that the symbols of one text may have: an inventory's, and the texts of its pins."""

from bisect import bisect
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.hints import Hints, KeyTable
from decifra.ciphers.substitution.nomenclator.token_table import TokenTable
from decifra.keys import DOUBLE, NULL, SPACE
from decifra.models.units.inventory import MAX_ENTRY_LENGTH, Category, Inventory
from decifra.models.units.unit_model import UnitModel
from decifra.text.alphabet import OUT_OF_ALPHABET

type ValueKey = NDArray[np.int32]  # [symbol of a `TokenTable`]: an index of a `ValueSpace`

FREE = -1


class ValueSpace:
    """Numbers the values of `inventory`, and after them the fixed texts that it lacks."""

    def __init__(self, inventory: Inventory, table: TokenTable, hints: Hints) -> None:
        self.inventory, self.table = inventory, table
        self.pins = hints.get_pinned_values(table.ciphertext)
        alphabet, reduce_text = inventory.lexicon.alphabet, inventory.lexicon.reduce_text
        fixed_texts = [*filter(None, self.pins.values()), *table.context_words]
        self._extra_texts = [
            text
            for text in dict.fromkeys(map(reduce_text, fixed_texts))
            if text.isalpha() and text not in inventory.indices
            if OUT_OF_ALPHABET not in alphabet.encode(text)
        ]
        first_extra = len(inventory.categories)
        self._extra_values = {text: first_extra + i for i, text in enumerate(self._extra_texts)}
        self.categories = np.pad(
            inventory.categories, (0, len(self._extra_texts)), constant_values=Category.WORD
        )

        self.fixed_key = np.full(len(table.tokens.counts), FREE, np.int32)
        for symbol, text in self.pins.items():
            self.fixed_key[symbol] = self.find_value(text)
        self.fixed_key[table.break_symbol + 1 :] = [*map(self.find_value, table.context_words)]
        is_unread = table.tokens.counts[: table.break_symbol + 1] == 0
        self.fixed_key[np.flatnonzero(is_unread)] = inventory.break_value
        self.is_free = self.fixed_key == FREE

    @cached_property
    def letter_codes(self) -> NDArray[np.uint8]:
        """`Inventory.letter_codes` for every value. A longer text keeps its ending."""
        if not self._extra_texts:
            return self.inventory.letter_codes
        endings = [text[-MAX_ENTRY_LENGTH:] for text in self._extra_texts]
        return np.vstack([self.inventory.letter_codes, self.inventory.encode_texts(endings)])

    def find_value(self, text: str | None) -> int:
        """Return the value for the normalized `text`; an unknown word if there is none."""
        inventory = self.inventory
        special_values = {
            NULL: inventory.null_value,
            SPACE: inventory.space_value,
            DOUBLE: inventory.break_value,
            None: inventory.unknown_value,
        }
        if text is None or text in special_values:
            return special_values[text]
        text = inventory.lexicon.reduce_text(text)
        return inventory.indices.get(text, self._extra_values.get(text, inventory.unknown_value))

    def get_text(self, value: int) -> str | None:
        """Return the usual spelling of `value`, or None if it is unknown."""
        inventory = self.inventory
        if value < len(inventory):
            return inventory.spellings[value]
        if value >= len(inventory.categories):
            return self._extra_texts[value - len(inventory.categories)]
        return {inventory.null_value: NULL, inventory.space_value: SPACE}.get(value)

    def decode_key(self, key: ValueKey) -> list[str | None]:
        """Return the text of each symbol of the ciphertext. A pin keeps its own spelling."""
        values = key[: self.table.break_symbol].tolist()
        return [self.pins.get(symbol, self.get_text(value)) for symbol, value in enumerate(values)]

    def import_key(self, key_table: KeyTable) -> ValueKey:
        """Return the key closest to `key_table`. A code that it lacks is an unknown word."""
        texts = map(key_table.get, self.table.ciphertext.codes)
        return self.apply_pins([self.find_value(None if t == DOUBLE else t) for t in texts])

    def apply_pins(self, values: Sequence[int] | NDArray[np.integer]) -> ValueKey:
        """Return a key that has `values` for the free symbols. Later symbols may be left out."""
        padded = np.pad(np.asarray(values), (0, len(self.fixed_key) - len(values)))
        return np.where(self.is_free, padded, self.fixed_key).astype(np.int32)

    def compute_proxies(self, model: UnitModel) -> NDArray[np.int32]:
        """Return each value itself if the inventory has it, or else the nearest pooled word."""
        texts, own_values = self.inventory.texts, np.arange(len(self.inventory.categories))
        is_rare_word = model.is_pooled & (self.inventory.entry_categories == Category.WORD)
        words = np.append(np.flatnonzero(is_rare_word), self.inventory.unknown_value)
        indices = np.searchsorted(words, [bisect(texts, text) for text in self._extra_texts])
        return np.append(own_values, words[indices]).astype(np.int32)
