"""A language's words in the reduced alphabet of a period key: no accents, u for v, and i for j."""

import io
import zlib
from collections.abc import Callable, Mapping
from compression import zstd
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decifra.cache import compute_source_key, load_or_build_array
from decifra.models.backoff_automaton import WORD_MODEL_ORDER, build_word_automaton
from decifra.models.counts import WORD_BITS, SparseCounts, WordCounts, sum_by_key
from decifra.models.model import LanguageModel
from decifra.models.storage import ModelFile, Period
from decifra.text.alphabet import Alphabet
from decifra.text.normalization import get_base_letter

type NamedArrays = Mapping[str, NDArray[Any]]

_NOMENCLATOR_YEARS = range(1500, 1800)
_OTHER_PERIOD_WEIGHT = 0.08
_OTHER_CENTURY_WEIGHT = 0.2  # of those years, where the model is of one century
_MERGED_LETTERS = {"v": "u", "j": "i"}
_MAX_WORDS = 80_000
_MAX_AUTOMATON_PAIRS = 150_000
_PAIR_DISCOUNT = 0.7  # subtracted from a pair's count before sampling
_SAMPLED_CHAINS, _SAMPLED_CHAIN_LENGTH = 3000, 300  # in words


@dataclass(frozen=True)
class Lexicon:
    """The words of some periods of `file`. Equal lexicons share their derived tables."""

    file: ModelFile
    period_weights: tuple[tuple[Period, float], ...]

    @classmethod
    def from_model(cls, model: LanguageModel) -> Lexicon:
        """Pool the centuries of the nomenclator, unless `model` is of a period outside them."""
        periods = model.file.periods
        era = [period for period in periods if is_nomenclator_period(period)]
        if not era or model.period not in (None, *era):
            return cls(model.file, tuple(model.weights.items()))
        weights = dict.fromkeys(periods, _OTHER_PERIOD_WEIGHT) | {
            period: 1.0 if model.period in (None, period) else _OTHER_CENTURY_WEIGHT
            for period in era
        }
        return cls(model.file, tuple(weights.items()))

    @cached_property
    def alphabet(self) -> Alphabet:
        """The reduced letters, in alphabetical order."""
        return Alphabet("".join(sorted(set(self.reduce_text(self.file.alphabet.letters)))))

    def reduce_text(self, text: str) -> str:
        """Return the normalized `text` with each letter replaced by its reduced form."""
        return text.translate(self._reduction_table)

    def count_words(self) -> tuple[WordCounts, list[str]]:
        """Return the reduced words, most frequent first, and the usual spelling of each."""
        written = LanguageModel("", self.file, dict(self.period_weights)).count_words()
        word_ids: dict[str, int] = {}
        reduced = self.reduce_text(" ".join(written.words)).split()
        ids = np.array([word_ids.setdefault(word, len(word_ids)) for word in reduced], np.int64)
        first, second = written.get_pair_indices()
        pairs = sum_by_key(ids[first] << WORD_BITS | ids[second], written.pairs.counts)
        counts = np.bincount(ids, written.counts)
        selected = np.argsort(-counts, kind="stable")[:_MAX_WORDS]
        first_indices = np.unique(ids, return_index=True)[1][selected]
        spellings = [written.words[index] for index in first_indices.tolist()]
        return WordCounts(list(word_ids), counts, pairs).select_words(selected), spellings

    def load_arrays(
        self, table_name: str, source_file: str, build: Callable[[], NamedArrays]
    ) -> NamedArrays:
        """Return the arrays of `build`, which is in `source_file`, through the disk cache."""

        def build_archive() -> NDArray[np.uint8]:
            archive = io.BytesIO()
            np.savez(archive, allow_pickle=False, **build())
            return np.frombuffer(zstd.compress(archive.getbuffer(), 1), np.uint8)

        data = self._load_table(table_name, source_file, build_archive)
        with np.load(io.BytesIO(zstd.decompress(data.data))) as archive:
            return dict(archive)

    def _load_table(
        self, table_name: str, source_file: str, build: Callable[[], NDArray[Any]]
    ) -> NDArray[np.uint8]:
        checksum = zlib.crc32(repr(self.period_weights).encode())
        name = f"tables/{self.file.language}-{self.file.fingerprint}-{checksum:08x}-{table_name}"
        return load_or_build_array(name, compute_source_key(source_file), build)

    @cached_property
    def _reduction_table(self) -> dict[int, str]:
        letters, table = self.file.alphabet.letters, {}
        for letter in letters:
            base = get_base_letter(letter)
            forms = _MERGED_LETTERS.get(base, base), base, letter
            table[ord(letter)] = next(form for form in forms if form in letters)
        return table


@lru_cache(maxsize=3)
def load_word_automaton(lexicon: Lexicon) -> NDArray[np.int64]:
    """Return the `backoff_automaton` of the reduced words and their pairs."""

    def build_automaton() -> NDArray[np.int64]:
        words, _ = lexicon.count_words()
        kept = np.sort(np.argsort(-words.pairs.counts, kind="stable")[:_MAX_AUTOMATON_PAIRS])
        pairs = SparseCounts(words.pairs.keys[kept], words.pairs.counts[kept])
        return build_word_automaton(replace(words, pairs=pairs), lexicon.alphabet, WORD_MODEL_ORDER)

    table = lexicon._load_table("reduced-words", __file__, build_automaton)
    return table.view(np.int64).reshape(-1, 2)


def sample_text(words: WordCounts) -> str:
    """Return text drawn from the bigram model of `words`, which is the same on every call."""
    first, second = words.get_pair_indices()
    counts = words.pairs.counts
    pair_counts = np.maximum(counts - _PAIR_DISCOUNT, (1 - _PAIR_DISCOUNT) * counts)
    pair_sums = np.append(0, pair_counts.cumsum())
    row_sums = pair_sums[np.searchsorted(first, np.arange(len(words.words) + 1))]
    unpaired = words.counts - np.bincount(second, pair_counts, len(words.words))
    unpaired_sums = np.maximum(unpaired, 1e-3).cumsum()
    rng = np.random.default_rng(0)
    chains = np.zeros((_SAMPLED_CHAIN_LENGTH + 1, _SAMPLED_CHAINS), np.intp)
    for step in range(_SAMPLED_CHAIN_LENGTH):
        previous = chains[step]
        chains[step + 1] = np.searchsorted(
            unpaired_sums, rng.random(len(previous)) * unpaired_sums[-1]
        )
        draws = row_sums[previous] + rng.random(len(previous)) * words.counts[previous]
        is_paired = draws < row_sums[previous + 1]
        pair_indices = np.searchsorted(pair_sums, draws[is_paired], "right") - 1
        chains[step + 1, is_paired] = second[pair_indices]
    return " ".join(map(words.words.__getitem__, chains[1:].T.ravel().tolist()))


def is_nomenclator_period(period: Period) -> bool:
    """Return whether `period` overlaps the centuries in which nomenclators were usual."""
    first, last = period.first_year, period.last_year
    if first is None or last is None:
        return False
    return last >= _NOMENCLATOR_YEARS.start and first < _NOMENCLATOR_YEARS.stop
