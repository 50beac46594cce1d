"""Key profiles: how probable each entry of an inventory is in a key of some kind.

One model of all kinds of key is too vague to find any of them, so the search tries several.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.models.units.inventory import Category, Inventory

_WORD_RANK_OFFSET = 30  # The most frequent words are short words, which have their own ranks.
_MAX_WORD_PRESENCE = 0.85
_SYLLABIC_WORD_RANK_OFFSET = 4


@dataclass(frozen=True, eq=False)
class KeyProfile:
    """A kind of key."""

    name: str
    table_fraction: float
    """The probability that the key has an open syllable, however rare it is."""
    sizes: Mapping[Category, float]
    """An entry of rank r in its category is in the key with probability size / (size + r)."""
    unit_count: int
    """The units that the profile's model distinguishes. The work of a search grows with it."""
    typical_symbol_count: int
    """The distinct symbols in a typical text, by which the search orders the profiles."""
    space_probability: float = 0.0
    """The probability that a word space is written with a code."""

    def compute_presence(self, inventory: Inventory) -> NDArray[np.float64]:
        """Return the probability that a key of this profile has each entry of `inventory`."""
        categories = inventory.entry_categories
        sizes = np.array([self.sizes.get(category, 0.0) for category in Category])[categories]
        presence = sizes / (sizes + get_effective_ranks(inventory))
        presence[categories >= Category.FRAGMENT] *= _MAX_WORD_PRESENCE
        # A frequent word with the shape of a syllable, such as "de", is in a key for either reason.
        size = self.sizes[Category.SHORT_WORD]
        as_word = _MAX_WORD_PRESENCE * size / (size + _SYLLABIC_WORD_RANK_OFFSET + inventory.ranks)
        as_word *= inventory.is_word & (categories < Category.SHORT_WORD)
        in_table = self.table_fraction * (categories == Category.OPEN_SYLLABLE)
        is_letter = categories == Category.LETTER
        return np.asarray(np.maximum.reduce([presence, as_word, in_table, is_letter]))


def get_effective_ranks(inventory: Inventory) -> NDArray[np.float64]:
    """Return the rank, from 1, by which each entry's probability of being in a key falls."""
    is_word = inventory.entry_categories == Category.WORD
    return np.asarray(inventory.ranks + 1.0 + _WORD_RANK_OFFSET * is_word)


def _assign_sizes(*sizes: float) -> dict[Category, float]:
    """Return `sizes` for the categories from OPEN_SYLLABLE to WORD."""
    return dict(zip([*Category][Category.OPEN_SYLLABLE : Category.UNKNOWN], sizes, strict=True))


PROFILES = {
    profile.name: profile
    for profile in [
        KeyProfile("letters", 0, _assign_sizes(0.05, 0.02, 0.3, 0.01, 0.01, 0.02, 1, 1.5), 64, 50),
        KeyProfile("sparse", 0, _assign_sizes(10, 6, 3, 1, 0.3, 2, 12, 6), 192, 80),
        KeyProfile("spaced", 0, _assign_sizes(5, 3, 3, 1, 0.3, 1, 12, 15), 192, 90, 0.8),
        KeyProfile("words", 0, _assign_sizes(3, 2, 3, 0.3, 0.2, 1, 40, 80), 256, 160),
        KeyProfile("table", 0.9, _assign_sizes(0, 2, 2, 2, 0.3, 0.5, 10, 15), 256, 125),
        KeyProfile("two-tables", 0.9, _assign_sizes(0, 60, 3, 6, 1, 2, 15, 20), 320, 190),
        KeyProfile("closed", 0.95, _assign_sizes(0, 20, 2, 150, 200, 0.5, 15, 40), 448, 280),
        KeyProfile("code", 0.92, _assign_sizes(0, 10, 2, 8, 5, 10, 100, 170), 448, 300),
        KeyProfile("large-code", 0.92, _assign_sizes(0, 25, 3, 25, 15, 25, 300, 600), 512, 450),
    ]
}
