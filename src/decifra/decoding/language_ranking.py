"""Ranking the languages of a text under one key, with the fraction of its words in each lexicon.

The measure is that of Pettersson and Megyesi (2019). Most ciphers hide their word spaces, so each
language's model first segments the text into words.
"""

import functools
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra import cache
from decifra.decoding.beam_search import get_edge_value_ids, search_lattice
from decifra.decoding.decoder import find_word_starts
from decifra.decoding.key_index import DOUBLE_ID, KeyIndex, ValueRole
from decifra.decoding.key_ranking import KeyEvaluation, KeyRanker
from decifra.decoding.normalization import merge_letter_variants
from decifra.models.model import LanguageModel

_LEXICON_SIZE = 30_000  # Words. Rarer ones too often match nonsense.
_MIN_WORD_LENGTH = 3  # Letters. Shorter words are not counted.
_BEAM_WIDTH = 4
_TEXT_BY_SPECIAL_ID = {
    ValueRole.UNKNOWN: "?",
    ValueRole.NULL: "",
    ValueRole.NAME: " ",
    DOUBLE_ID: "",
}


class LanguageFit(NamedTuple):
    """How well one language fits a text under a key. The fields are those of the JSON."""

    language: str
    score: float  # Nats for each code by which the language beats the null model.
    words_found: float  # Of the words of three letters or more, the fraction in its lexicon.


def rank_languages(ranker: KeyRanker, evaluation: KeyEvaluation) -> list[LanguageFit]:
    """Return the fit of each language to an excerpt: that of `evaluation`, then best first."""
    key_index, text = ranker.key_index, evaluation.text
    lattice = text.excerpt_lattice
    fits = []
    for model in ranker.models:
        result = search_lattice(
            ranker.get_scorer(model), key_index.options, lattice, evaluation.key_id, _BEAM_WIDTH
        )
        log_ratio = lattice.cumulative_null_costs[-1] - result.cost
        score = float(log_ratio * text.units_per_code / lattice.unit_count)
        listed_fraction = compute_lexicon_fraction(key_index, result.best_path, model)
        fits.append(LanguageFit(model.language, round(score, 3), round(listed_fraction, 3)))
    return sorted(fits, key=lambda fit: (fit.language != evaluation.model.language, -fit.score))


def compute_lexicon_fraction(
    key_index: KeyIndex, path: NDArray[np.void], model: LanguageModel
) -> float:
    """Return the fraction of the words along `path` that are in the lexicon of `model`."""
    lexicon = _load_lexicon(model)
    hashes = _hash_words(_extract_words(key_index, path))
    is_listed = lexicon[np.searchsorted(lexicon, hashes).clip(max=len(lexicon) - 1)] == hashes
    return float(np.count_nonzero(is_listed) / max(1, len(hashes)))


def _extract_words(key_index: KeyIndex, path: NDArray[np.void]) -> list[str]:
    """Return the words of `_MIN_WORD_LENGTH` letters or more that the edges of `path` spell."""
    value_ids = get_edge_value_ids(key_index.options, path).tolist()
    word_starts = find_word_starts(key_index.options, path)
    text = "".join(
        " " * starts_word + _TEXT_BY_SPECIAL_ID.get(value_id, key_index.spellings[value_id])
        for value_id, starts_word in zip(value_ids, word_starts, strict=True)
    )
    return [word for word in text.split() if len(word) >= _MIN_WORD_LENGTH]


def _hash_words(words: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([zlib.crc32(word.encode()) for word in words], np.uint32)


@functools.cache
def _load_lexicon(model: LanguageModel) -> NDArray[np.uint32]:
    """Return the sorted hashes of the most frequent words in all periods of the model's file."""

    def build_lexicon() -> NDArray[np.uint32]:
        counts: Counter[str] = Counter()
        for period in model.file.periods:
            word_counts = model.file.read_words(period)
            words = word_counts.words[:_LEXICON_SIZE]
            counts.update(dict(zip(words, word_counts.counts.tolist(), strict=False)))
        text = " ".join(word for word, _ in counts.most_common(_LEXICON_SIZE))
        return np.unique(_hash_words(merge_letter_variants(text).split(" ")))

    name = f"tables/{model.language}-{model.file.fingerprint}-lexicon"
    cache_key = cache.compute_source_key(__file__)
    return cache.load_or_build_array(name, cache_key, build_lexicon).view(np.uint32)
