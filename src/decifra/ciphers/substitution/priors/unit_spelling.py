"""The cost of spelling out, letter by letter, a digram for which the key has a code.

Without it a text could be segmented into units in many ways at no cost, and nonsense made of
syllables would beat the null model. Each unit of two letters is used at its own rate, which has a
Beta(2, 1) prior.
"""

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT

_DIGRAM_LENGTH = 2


class UnitSpellingPrior:
    """The spelling prior for the keys of one ciphertext and vocabulary."""

    def __init__(self, ciphertext: EncodedCiphertext, vocabulary: PlaintextVocabulary) -> None:
        spellings, lengths = _get_value_spellings(vocabulary)
        is_digram = lengths == _DIGRAM_LENGTH
        self._digram_values = np.flatnonzero(is_digram)
        self._digram_spellings = spellings[self._digram_values]
        # By value: its index among the digrams, its class if it is one letter, and its first class.
        self._digram_indices = np.where(is_digram, np.cumsum(is_digram) - 1, -1)
        self._single_classes = np.where(lengths == 1, spellings, UNKNOWN_CLASS)
        first_classes = spellings >> CLASS_BITS * np.maximum(lengths - 1, 0)
        self._first_classes = np.where(lengths > 0, first_classes, UNKNOWN_CLASS)

        self._token_counts = ciphertext.token_counts
        self._distinct_counts, self._count_indices = np.unique(
            self._token_counts, return_inverse=True
        )
        symbols, symbol_count = ciphertext.symbols.astype(np.int64), len(ciphertext.codes)
        bigrams, self._bigram_counts = np.unique(
            symbols[:-1] * symbol_count + symbols[1:], return_counts=True
        )
        self._left_symbols, self._right_symbols = np.divmod(bigrams, symbol_count)
        # The used, added and spelled counts are each at most the length of the text.
        self._log_factorials = np.append(0, np.log(np.arange(1, 3 * len(ciphertext) + 3)).cumsum())

    def compute_cost(self, key: NDArray[np.int32]) -> float:
        """Return the cost of all choices between a digram's code and its letters under `key`."""
        return float(self._compute_digram_costs(*self._count_digrams(key)).sum())

    def add_assignment_costs(self, key: NDArray[np.int32], costs: NDArray[np.float32]) -> None:
        """Add to `costs[symbol, value]` the change in cost if the rest of the plaintext stays."""
        used_counts, spelled_counts = self._count_digrams(key)
        current_costs = self._compute_digram_costs(used_counts, spelled_counts)
        # The cost of giving a symbol another digram depends only on the symbol's token count.
        raised_counts = used_counts + self._distinct_counts[:, None]
        deltas = np.zeros((len(raised_counts), costs.shape[1]), np.float32)
        deltas[:, self._digram_values] = (
            self._compute_digram_costs(raised_counts, spelled_counts) - current_costs
        )
        # A symbol's current digram already counts its tokens.
        symbols = np.flatnonzero(self._digram_indices[key] >= 0)
        digrams = self._digram_indices[key[symbols]]
        costs_without_symbol = self._compute_digram_costs(
            used_counts[digrams] - self._token_counts[symbols], spelled_counts[digrams]
        )
        unchanged_costs = (
            costs[symbols, key[symbols]] + current_costs[digrams] - costs_without_symbol
        )
        costs += deltas[self._count_indices]
        costs[symbols, key[symbols]] = unchanged_costs

    def _count_digrams(self, key: NDArray[np.int32]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return for each digram how often its code is used, and how often it is spelled out."""
        left_classes = self._single_classes[key[self._left_symbols]]
        spellings = left_classes << CLASS_BITS | self._first_classes[key[self._right_symbols]]
        spelled_counts = np.bincount(spellings, self._bigram_counts, CLASS_COUNT**2)
        used_counts = np.bincount(key, self._token_counts, len(self._single_classes))
        return (
            used_counts[self._digram_values].astype(np.intp),
            spelled_counts[self._digram_spellings].astype(np.intp),
        )

    def _compute_digram_costs(
        self, used_counts: NDArray[np.intp], spelled_counts: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return each digram's beta-binomial cost, or 0 if the key has no code for it."""
        log_factorials = self._log_factorials
        nats = (
            log_factorials[used_counts + spelled_counts + 2]
            - log_factorials[used_counts + 1]
            - log_factorials[spelled_counts]
            - log_factorials[2]
        )
        return np.where(used_counts > 0, COST_PER_NAT * nats, 0)


def _get_value_spellings(
    vocabulary: PlaintextVocabulary,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return `vocabulary.packed_spellings` by value index instead of by value ID."""
    spellings, lengths = vocabulary.packed_spellings
    return spellings[vocabulary.value_ids], lengths[vocabulary.value_ids]
