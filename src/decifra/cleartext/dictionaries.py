"""The dictionaries of the paper's models, from an item to its frequency in each language.

Items of letters come from the shipped models. Those with digits, which the models omit, come
from `numerals`. A language that was added after those were counted has no items with digits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from decifra.cache import compute_source_key
from decifra.cleartext.arrays import HashArray, sum_by_hash
from decifra.cleartext.frequency_table import (
    LANGUAGE_CODES,
    build_table,
    encode_entries,
    load_model_file,
    load_or_build_tables,
)
from decifra.cleartext.letter_codes import expand_ligatures
from decifra.cleartext.numerals import NUMERALS_PATH, NumeralCounts, read_numeral_counts
from decifra.cleartext.packed_strings import PackedStrings, hash_bigrams, pack_ranges, pack_runs
from decifra.text.code_points import encode_code_points

CHARACTER_NGRAM_ORDERS = (3, 4, 5)


class Dictionaries(NamedTuple):
    """Frequency tables of all languages, or the entries of one language for these tables."""

    words: HashArray
    repeated_words: HashArray  # without the words that occur once
    bigrams: HashArray
    character_ngrams: HashArray  # within words


@cache
def load_dictionaries() -> Dictionaries:
    """Return the dictionaries from the cache, building them on first use."""
    source_key = compute_source_key(__file__, NUMERALS_PATH)
    tables = load_or_build_tables("cleartext-paper", source_key, _build_tables)
    return Dictionaries(*(table.view(np.uint64) for table in tables))


def pack_words(words: list[str]) -> PackedStrings:
    """Return the code points of normalized `words`, which are non-empty and have no line feed."""
    code_points = encode_code_points("\n".join(words))
    return pack_runs(code_points, code_points != ord("\n"))[0]


def _build_tables() -> list[HashArray]:
    numeral_counts = read_numeral_counts()
    entries = [
        _encode_language(language, numeral_counts.get(language, NumeralCounts({}, {})))
        for language in LANGUAGE_CODES
    ]
    return [build_table(entry_arrays) for entry_arrays in zip(*entries, strict=True)]


def _encode_language(language: str, numerals: NumeralCounts) -> Dictionaries:
    """Return the entries of `language`, from all periods of its model and from `numerals`."""
    model_file = load_model_file(language)
    periods = [model_file.read_words(period) for period in model_file.periods]
    model_words = [expand_ligatures(word) for period in periods for word in period.words]
    words = pack_words(model_words + list(numerals.words))
    word_hashes = words.compute_hashes()
    numeral_counts = np.array(list(numerals.words.values()), np.int64)
    word_counts = np.concatenate([*(period.counts for period in periods), numeral_counts])

    hash_arrays, offset = [], 0
    for period in periods:
        first, second = period.get_pair_indices()
        hash_arrays.append(hash_bigrams(word_hashes[first + offset], word_hashes[second + offset]))
        offset += len(period.words)
    halves = pack_words(
        [word for pair in numerals.bigrams for word in pair.split()]
    ).compute_hashes()
    hash_arrays.append(hash_bigrams(halves[::2], halves[1::2]))
    numeral_counts = np.array(list(numerals.bigrams.values()), np.int64)
    bigram_counts = np.concatenate([*(period.pairs.counts for period in periods), numeral_counts])
    bigram_hashes, (bigram_counts,), _ = sum_by_hash(np.concatenate(hash_arrays), bigram_counts)

    word_hashes, (word_counts,), word_indices = sum_by_hash(word_hashes, word_counts)
    words, total_count = words.select_strings(word_indices), word_counts.sum()
    suffix_lengths = np.repeat(words.lengths, words.lengths) - words.compute_offsets()
    character_counts = np.repeat(word_counts, words.lengths)
    ngram_entries = []
    for order in CHARACTER_NGRAM_ORDERS:
        starts = np.flatnonzero(suffix_lengths >= order)
        ngrams = pack_ranges(words.codes, starts, np.full(len(starts), order))
        hashes, (counts,), _ = sum_by_hash(ngrams.compute_hashes(), character_counts[starts])
        ngram_entries.append(encode_entries(hashes, counts / counts.sum(), language))
    word_entries = encode_entries(word_hashes, word_counts / total_count, language)
    return Dictionaries(
        words=word_entries,
        repeated_words=word_entries[word_counts > 1],
        bigrams=encode_entries(bigram_hashes, bigram_counts / total_count, language),
        character_ngrams=np.concatenate(ngram_entries),
    )
