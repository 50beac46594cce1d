"""A model of text whose words are rarer than those of prose: puzzles, telegrams, lists and notes.

Its words are independent, and each has the square root of its count in an ordinary model.
"""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from decifra.cache import compute_source_key
from decifra.models.counts import SparseCounts, WordCounts, pack_ngrams, sum_by_key
from decifra.models.model import LanguageModel

_COUNT_EXPONENT = 0.5  # Halfway between the frequencies of prose and those of a dictionary.
_MAX_WORD_COUNT = 100_000
_SAMPLE_WORD_COUNT = 200_000  # of the random text in which n-grams are counted


class RareWordModel(LanguageModel):
    """The vocabulary of the periods in `weights`, with flattened counts and no word pairs."""

    @override
    def count_words(self) -> WordCounts:
        words = super().count_words()
        counts = words.counts[:_MAX_WORD_COUNT]
        no_pairs = SparseCounts(words.pairs.keys[:0], words.pairs.counts[:0])
        # A count below 1 comes from another period, and is not raised.
        flat_counts = np.minimum(counts, counts**_COUNT_EXPONENT)
        return WordCounts(words.words[:_MAX_WORD_COUNT], flat_counts, no_pairs)

    @override
    def count_ngrams(self, order: int, spaced: bool = False) -> SparseCounts:
        words = _sample_words(self)
        codes = self.alphabet.encode(words if spaced else words.replace(" ", ""))
        return sum_by_key(pack_ngrams(np.lib.stride_tricks.sliding_window_view(codes, order).T))

    @override
    def _get_table(self, table_name: str, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
        # The cache key of the base class does not cover this module.
        checksum = zlib.crc32(compute_source_key(__file__).encode())
        return super()._get_table(f"rare-{checksum:08x}-{table_name}", build)


@lru_cache(maxsize=32)
def get_rare_word_model(model: LanguageModel) -> RareWordModel:
    """Return the counterpart of `model`, which must have words. It has the same name."""
    return RareWordModel(model.name, model.file, model.weights, model.period)


@lru_cache(maxsize=2)
def _sample_words(model: RareWordModel) -> str:
    """Return a random text of the words of `model`, which is the same at each call."""
    words = model.count_words()
    probabilities = words.counts / words.counts.sum(dtype=np.float64)
    indices = np.random.default_rng(0).choice(len(words.words), _SAMPLE_WORD_COUNT, p=probabilities)
    return " ".join(map(words.words.__getitem__, indices.tolist()))
