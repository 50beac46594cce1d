"""A language model: a weighted mixture of periods, and the cost tables derived from its counts."""

import threading
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The cache key of the tables follows these imports, so none of them may be lazy.
from decifra.cache import compute_source_key, load_or_build_array
from decifra.models.backoff_automaton import (
    WORD_MODEL_ORDER,
    build_ngram_automaton,
    build_word_automaton,
)
from decifra.models.counts import WORD_BITS, SparseCounts, WordCounts, merge_counts, sum_by_key
from decifra.models.dense_tables import CLASS_COUNT, assign_letter_classes, build_cost_table
from decifra.models.storage import ModelFile, Period
from decifra.models.unit_tables import build_unit_cost_table, choose_units
from decifra.text.alphabet import CODE_BITS, Alphabet

# These limits bound the size of the word automaton. The most frequent entries are kept.
_MAX_WORDS = 200_000
_MAX_PAIRS = 200_000
_MIN_WEIGHTED_COUNT = 0.08  # over all periods
_MIN_PERIOD_COUNT = _MIN_WEIGHTED_COUNT / 3  # one period's weighted count of a word

_LETTER_PSEUDOCOUNT = 0.5
_SHARED_ORDER = 4  # lower orders are sums over one memoized table of this order

# To bound memory, the oldest of the large tables of all models is evicted.
_LARGE_TABLE_BYTES = 10_000_000
_MAX_LARGE_TABLES = 10
_large_tables: deque[tuple[LanguageModel, str]] = deque()
_eviction_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """The periods of `file`, mixed by `weights`.

    Tables are built on first use, cached on disk, and read-only. Wherever a method takes
    `spaced`, it selects whether the word space is one of the characters.
    """

    name: str
    file: ModelFile
    weights: dict[Period, float]
    period: Period | None = None  # None for a model of all periods
    order: int | None = None  # 3 to 5 for a plain n-gram model; None for a model with words
    _tables: dict[str, NDArray[np.uint8]] = field(default_factory=dict, repr=False)

    @property
    def language(self) -> str:
        return self.file.language

    @property
    def alphabet(self) -> Alphabet:
        return self.file.alphabet

    def count_ngrams(self, order: int, spaced: bool = False) -> SparseCounts:
        """Return the weighted counts of the n-grams of `order`, which is from 1 to 5."""
        tables = []
        for period, weight in self.weights.items():
            if order > _SHARED_ORDER:
                ngrams = self.file.read_ngrams(period)
                keys, counts = sum_by_key(*ngrams.project_ngrams(order, spaced))
            else:
                keys, counts = _count_shared_ngrams(self.file, period, spaced)
                keys, counts = sum_by_key(keys >> CODE_BITS * (_SHARED_ORDER - order), counts)
            tables.append(SparseCounts(keys, counts * weight))
        return merge_counts(tables)

    def count_words(self) -> WordCounts:
        """Return the weighted counts of words and word pairs."""
        word_ids: dict[str, int] = {}
        word_tables, pair_tables = [], []
        for period, weight in self.weights.items():
            words = self.file.read_words(period)
            words = words.select_words(np.flatnonzero(words.counts * weight >= _MIN_PERIOD_COUNT))
            ids = np.array(
                [word_ids.setdefault(word, len(word_ids)) for word in words.words], np.int64
            )
            first, second = words.get_pair_indices()
            pair_keys = ids[first] << WORD_BITS | ids[second]
            word_tables.append(SparseCounts(ids, words.counts * weight))
            pair_tables.append(SparseCounts(pair_keys, words.pairs.counts * weight))
        counts = merge_counts(word_tables).counts
        mixture = WordCounts(list(word_ids), counts, merge_counts(pair_tables))
        return mixture.select_words(_rank_counts(counts))

    @cached_property
    def letter_frequencies(self) -> NDArray[np.float64]:
        """The relative frequency of each code among the letters. That of the space is 0."""

        def build_frequencies() -> NDArray[np.float64]:
            counts = np.bincount(*self.count_ngrams(1), len(self.alphabet)).astype(np.float64)
            counts[1:] += _LETTER_PSEUDOCOUNT
            return counts / float(counts.sum())

        return self._get_table("letters", build_frequencies).view(np.float64)

    @cached_property
    def letter_classes(self) -> NDArray[np.uint8]:
        """The class of each code in the cost tables."""
        return assign_letter_classes(self.alphabet, self.letter_frequencies)

    @cached_property
    def units(self) -> list[str]:
        """The syllables and short words that a key may have."""

        def build_units() -> NDArray[np.uint8]:
            weighted_counts = (
                (self.file.read_words(period), weight) for period, weight in self.weights.items()
            )
            return self.alphabet.encode(" ".join(choose_units(weighted_counts, self.alphabet)))

        return self.alphabet.decode(self._get_table("units", build_units)).split()

    def get_cost_table(self, order: int, spaced: bool = False) -> NDArray[np.uint8]:
        """Return `build_cost_table`'s result, flattened. `order` is 3 or 4, capped by our own."""
        order = min(order, self.order or order)
        return self._get_table(
            f"rows{order}{'-spaced' * spaced}",
            lambda: build_cost_table(self.count_ngrams(order, spaced), order, self.letter_classes),
        )

    def get_unit_cost_table(self, order: int, spaced: bool = False) -> NDArray[np.uint8]:
        """Return `build_unit_cost_table`'s result for `units`, flattened."""
        order = min(order, self.order or order)

        def build_table() -> NDArray[np.uint8]:
            costs = self.get_cost_table(order, spaced).reshape((order,) + (CLASS_COUNT,) * order)
            unit_classes = [self.letter_classes[self.alphabet.encode(unit)] for unit in self.units]
            return build_unit_cost_table(costs[-1], unit_classes)

        return self._get_table(f"unit-rows{order}{'-spaced' * spaced}", build_table)

    def get_ngram_automaton(self, order: int, spaced: bool = False) -> NDArray[np.int64]:
        """Return the `backoff_automaton` of the character n-grams of `order`, from 1 to 5."""
        return self._get_automaton(
            f"grams{order}{'-spaced' * spaced}",
            lambda: build_ngram_automaton(self.count_ngrams(order, spaced), self.alphabet, order),
        )

    def get_word_automaton(self, order: int = WORD_MODEL_ORDER) -> NDArray[np.int64]:
        """Return the `backoff_automaton` of spelling, words and word pairs. It has word spaces."""

        def build_automaton() -> NDArray[np.int64]:
            words = self.count_words()
            words = words.select_words(_rank_counts(words.counts)[:_MAX_WORDS])
            pair_indices = np.sort(_rank_counts(words.pairs.counts)[:_MAX_PAIRS])
            pairs = SparseCounts(words.pairs.keys[pair_indices], words.pairs.counts[pair_indices])
            return build_word_automaton(replace(words, pairs=pairs), self.alphabet, order)

        return self._get_automaton(f"words{order}", build_automaton)

    def get_best_automaton(self, spaced: bool) -> NDArray[np.int64]:
        """Return the word automaton, or the highest-order n-gram one if there are no words."""
        if self.order:
            return self.get_ngram_automaton(self.order, spaced)
        return self.get_word_automaton()

    def _get_automaton(
        self, table_name: str, build: Callable[[], NDArray[np.int64]]
    ) -> NDArray[np.int64]:
        return self._get_table(table_name, build).view(np.int64).reshape(-1, 2)

    def _get_table(self, table_name: str, build: Callable[[], NDArray[Any]]) -> NDArray[np.uint8]:
        """Return the table's bytes from memory, or else the disk cache, or else `build`."""
        table = self._tables.get(table_name)
        if table is None:
            weights_checksum = zlib.crc32(repr(self.weights).encode())
            model_id = f"{self.language}-{self.file.fingerprint}-{weights_checksum:08x}"
            table = self._tables[table_name] = load_or_build_array(
                f"tables/{model_id}-{table_name}", compute_source_key(__file__), build
            )
            if table.nbytes > _LARGE_TABLE_BYTES:
                _large_tables.append((self, table_name))
            evict_large_tables(_MAX_LARGE_TABLES)
        return table


def evict_large_tables(kept_count: int = 0) -> None:
    """Unmap all but the `kept_count` newest large tables. They are loaded again on demand."""
    with _eviction_lock:
        while len(_large_tables) > kept_count:
            owner, table_name = _large_tables.popleft()
            owner._tables.pop(table_name, None)


@lru_cache(maxsize=24)
def _count_shared_ngrams(file: ModelFile, period: Period, spaced: bool) -> SparseCounts:
    """Return the n-grams of `_SHARED_ORDER`, from which several tables of several models start."""
    return sum_by_key(*file.read_ngrams(period).project_ngrams(_SHARED_ORDER, spaced))


def _rank_counts(counts: NDArray[np.floating]) -> NDArray[np.intp]:
    """Return the indices of the `counts` that reach `_MIN_WEIGHTED_COUNT`, largest first."""
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= _MIN_WEIGHTED_COUNT)]
