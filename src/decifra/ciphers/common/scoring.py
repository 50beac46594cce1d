"""Dense n-gram costs of plaintext letters, in units of 1 / COST_PER_NAT nats."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.text.alphabet import OUT_OF_ALPHABET

type ClassArray = NDArray[np.uint8]

NGRAM_ORDER = 4
# Stands in for `NgramScorer.quadgrams` where a kernel does not use it, or is only being loaded.
ZERO_QUADGRAMS = np.zeros(CLASS_COUNT**NGRAM_ORDER, np.uint8)
ZERO_QUADGRAMS.flags.writeable = False
_CRIB_COST = COST_PER_NAT // 4  # For a crib's letter after the three before it.
_BIGRAM_WEIGHT = 0.3  # In the smoothed trigrams, on which annealing is trapped less often.
_UNIGRAM_WEIGHT = 0.01


class NgramScorer:
    """The tables of one model, indexed by letter class. They favour the n-grams of `cribs`."""

    def __init__(self, model: LanguageModel, prior_cost: float, cribs: Iterable[str] = ()) -> None:
        """`prior_cost` is the negative log prior of `model`, in nats."""
        self.model, self.prior_cost = model, prior_cost
        self._classes_by_code = np.full(OUT_OF_ALPHABET + 1, UNKNOWN_CLASS, np.uint8)
        self._classes_by_code[1 : len(model.alphabet)] = model.letter_classes[1:]
        self.letter_count = int(model.letter_classes.max())
        """The classes from 1 to this one are letters, by descending frequency."""
        order = min(NGRAM_ORDER, model.order or NGRAM_ORDER)
        table = model.get_cost_table(order).reshape((order,) + (CLASS_COUNT,) * order)[-1]
        table = np.broadcast_to(table, (CLASS_COUNT,) * NGRAM_ORDER)
        self.bigrams = table[UNKNOWN_CLASS, UNKNOWN_CLASS].copy()
        self.unigrams = self.bigrams[UNKNOWN_CLASS].copy()
        if long_cribs := [crib for crib in cribs if len(crib) >= NGRAM_ORDER]:
            table = table.copy()
            for crib in long_cribs:
                windows = sliding_window_view(self.encode_letters(crib), NGRAM_ORDER)
                table[tuple(windows.T)] = np.minimum(table[tuple(windows.T)], _CRIB_COST)
        self.quadgrams = table.ravel()
        self.quadgrams.flags.writeable = False  # Kernels are compiled for one array type.

    @cached_property
    def bigram_ratios(self) -> NDArray[np.int16]:
        """The flattened bigram costs less the unigram cost of the second letter."""
        return np.ravel(self.bigrams.astype(np.int16) - self.unigrams)

    @cached_property
    def trigrams(self) -> NDArray[np.uint8]:
        """Smoothed costs of shape (CLASS_COUNT,) * 3."""
        trigrams = self.quadgrams.reshape((CLASS_COUNT,) * NGRAM_ORDER)[UNKNOWN_CLASS]
        probabilities = (1 - _BIGRAM_WEIGHT - _UNIGRAM_WEIGHT) * np.exp(trigrams / -COST_PER_NAT)
        probabilities += _BIGRAM_WEIGHT * np.exp(self.bigrams / -COST_PER_NAT)
        probabilities += _UNIGRAM_WEIGHT * np.exp(self.unigrams / -COST_PER_NAT)
        return np.asarray(np.rint(-COST_PER_NAT * np.log(probabilities)), np.uint8)

    @cached_property
    def trigram_ratios(self) -> NDArray[np.int16]:
        """The flattened `trigrams` less the unigram cost of the third letter."""
        return np.ravel(self.trigrams.astype(np.int16) - self.unigrams)

    @cached_property
    def smoothed_quadgrams(self) -> NDArray[np.uint8]:
        """`trigrams` in the layout of `quadgrams`, for the first phase of a search."""
        table = np.tile(self.trigrams.ravel(), CLASS_COUNT)
        table.flags.writeable = False
        return table

    def encode_letters(self, letters: Sequence[str | None]) -> ClassArray:
        """Return the class of each of `letters`; UNKNOWN_CLASS for any other value."""
        if not isinstance(letters, str):
            letters = "".join(item if item and len(item) == 1 else "?" for item in letters)
        return self._classes_by_code[self.model.alphabet.encode(letters)]

    def encode_alphabet(self, alphabet: str) -> ClassArray:
        """Return the classes of `alphabet`, and then UNKNOWN_CLASS for an illegible letter."""
        return self.encode_letters(_restore_u(alphabet) + "?")

    def compute_costs(self, classes: ClassArray) -> NDArray[np.float64]:
        """Return the 4-gram cost in nats of each sequence along the last axis of `classes`."""
        length = classes.shape[-1]
        padded = np.full((*classes.shape[:-1], length + NGRAM_ORDER - 1), UNKNOWN_CLASS, np.int32)
        padded[..., NGRAM_ORDER - 1 :] = classes
        indices = padded[..., :length]
        for offset in range(1, NGRAM_ORDER):
            indices = indices << CLASS_BITS | padded[..., offset : offset + length]
        return np.asarray(self.quadgrams[indices].sum(axis=-1) / COST_PER_NAT)

    def compute_text_cost(self, letters: str) -> float:
        """Return the 4-gram cost of `letters` in nats, where v may be written for every u."""
        spellings = dict.fromkeys([letters, _restore_u(letters)])
        return min(float(self.compute_costs(self.encode_letters(item))) for item in spellings)

    def compute_unigram_costs(self, classes: ClassArray) -> NDArray[np.float64]:
        """Like `compute_costs`, with each letter independent of the others."""
        return np.asarray(self.unigrams[classes].sum(axis=-1) / COST_PER_NAT)


def _restore_u(letters: str) -> str:
    """In an alphabet or a text without u, most occurrences of v stand for it."""
    return letters if "u" in letters else letters.replace("v", "u")
