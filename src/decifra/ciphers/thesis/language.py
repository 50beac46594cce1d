"""The thesis solver's language data: raw n-gram frequencies and a dictionary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.errors import DecifraError
from decifra.models.counts import unpack_ngrams
from decifra.models.model import LanguageModel
from decifra.text.alphabet import MIN_LETTER_FREQUENCY

FITNESS_PER_NAT = 1000  # Fitness is an integer, so that its sums are the same on every machine.
WORD_LENGTHS = (10, 9, 8)  # The dictionary words that can lock symbols, longest first.
_MAX_TABLE_SIZE = 300_000_000  # Entries of 2 bytes.


@dataclass(frozen=True, eq=False)
class ThesisLanguage:
    """The alphabet, the n-gram table and the dictionary of one model."""

    letters: str
    letter_frequencies: NDArray[np.float64]
    order: int
    log_counts: NDArray[np.uint16]
    """In fitness units, indexed by the n-gram's letters as digits in base `len(letters)`."""
    words: frozenset[str]

    def find_words(self, text: str) -> Iterator[slice]:
        """Yield the dictionary words in `text` from the left, longest first, without overlaps."""
        start = 0
        while start < len(text):
            ends = (start + length for length in WORD_LENGTHS)
            end = next((end for end in ends if text[start:end] in self.words), None)
            if end:
                yield slice(start, end)
            start = end or start + 1


def get_common_letter_frequencies(model: LanguageModel) -> dict[str, float]:
    """Return the alphabet of section 5.1, the letters above 0.05%, with their frequencies."""
    pairs = zip(model.alphabet.letters, model.letter_frequencies[1:].tolist(), strict=True)
    return {letter: frequency for letter, frequency in pairs if frequency > MIN_LETTER_FREQUENCY}


@lru_cache(maxsize=36)
def build_thesis_language(model: LanguageModel, order: int) -> ThesisLanguage:
    """Build the tables for n-grams of `order`. An unseen n-gram counts as seen once.

    The table holds log counts, which differ from log frequencies only by a constant.
    """
    frequencies = get_common_letter_frequencies(model)
    letters = "".join(frequencies)
    if len(letters) ** order > _MAX_TABLE_SIZE:
        raise DecifraError(
            f"order {order} is too high for the {len(letters)} letters of the model {model.name}: "
            f"the thesis's table would exceed {_MAX_TABLE_SIZE:,} entries"
        )
    digits = np.array([letters.find(character) for character in model.alphabet.characters])
    packed_ngrams, counts = model.count_ngrams(order)
    ngrams = digits[unpack_ngrams(packed_ngrams, order)]
    is_kept = (ngrams >= 0).all(axis=0) & (counts > 1)
    table = np.zeros((len(letters),) * order, np.uint16)
    table[tuple(ngrams[:, is_kept])] = np.rint(FITNESS_PER_NAT * np.log(counts[is_kept]))
    words = frozenset(word for word in model.count_words().words if len(word) in WORD_LENGTHS)
    return ThesisLanguage(
        letters, np.array(list(frequencies.values())), order, table.ravel(), words
    )
