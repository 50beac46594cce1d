"""The tables of the lexicon, derived from the word counts of the shipped models."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import HashArray, sum_by_hash
from decifra.cleartext.dates import list_month_names
from decifra.cleartext.frequency_table import (
    LANGUAGE_CODES,
    LANGUAGE_COUNT,
    build_table,
    encode_entries,
    load_model_file,
)
from decifra.cleartext.letter_codes import (
    CODE_COUNT,
    CODE_POINT_COUNT,
    ILLEGIBLE_PLACEHOLDER,
    NGRAM_ORDER,
    UNKNOWN_CODE,
    encode_clipped_code_points,
    encode_letter_ngrams,
    expand_ligatures,
    get_base_letters,
    get_letter_code_table,
)
from decifra.cleartext.packed_strings import PackedStrings, hash_bigrams, pack_runs
from decifra.models.kneser_ney import quantize_costs, smooth_dense_counts
from decifra.models.storage import Period
from decifra.text.code_points import encode_code_points
from decifra.text.languages import LANGUAGES
from decifra.text.normalization import normalize_lines


@dataclass(frozen=True)
class LexiconConfig:
    """Parameters of the lexicon. The tagger's stored weights were fitted with these values."""

    full_weight_letter_count: float = 2e6  # a larger period is damped by a square root
    early_period_end: int = 1400  # a year; ciphers were rare before it
    early_period_weight: float = 0.3
    month_frequency: float = 1e-4  # letters contain dates far more often than the corpora do
    month_count: int = 9  # nominal, so that a month is not discounted as a rare word
    extra_unseen_probability: float = 0.06  # added to the Good-Turing estimate
    word_discount: float = 0.6  # absolute discount, in occurrences
    bigram_discount: int = 1
    fuzzy_word_count: int = 12_000  # per language; more match more errors, in a larger table
    min_fuzzy_length: int = 4  # letters
    spelling_count_exponent: float = 0.3  # 0 trains on word types, and 1 on word tokens
    spelling_discount: float = 0.9
    # The lower orders leave probability for n-grams that contain a misread letter.
    highest_order_weight: float = 0.88
    letter_bigram_weight: float = 0.08
    letter_unigram_weight: float = 0.04
    unknown_letter_probability: float = 0.1
    foreign_script_cost: float = 6.0  # nats per letter
    min_accent_probability: float = 0.01


LEXICON_CONFIG = LexiconConfig()
# Cost tables have a multiple of four columns, because the lexicon sums four at a time.
PADDED_LANGUAGE_COUNT = (LANGUAGE_COUNT + 3) // 4 * 4
_BATCH_WORD_COUNT = 20_000  # bounds memory
_THREAD_COUNT = 2


class _LanguageTables(NamedTuple):
    """One language's part of each field of `Lexicon`, in the same order."""

    word_entries: HashArray
    deletion_entries: HashArray
    bigram_entries: HashArray
    ngram_costs: NDArray[np.uint8]
    character_costs: NDArray[np.uint8]
    unseen_probability: np.float32


def build_lexicon_tables(held_out_count: int = 0) -> list[NDArray[Any]]:
    """Return the fields of `Lexicon`, with every word and bigram count less `held_out_count`."""
    with ThreadPoolExecutor(_THREAD_COUNT) as pool:
        languages = list(
            pool.map(lambda code: _build_language(code, held_out_count), LANGUAGE_CODES)
        )
    words, deletions, bigrams, ngram_costs, character_costs, unseen = zip(*languages, strict=True)
    return [
        *map(build_table, (words, deletions, bigrams)),
        *map(_stack_cost_columns, (ngram_costs, character_costs)),
        np.array(unseen, np.float32),
    ]


def _stack_cost_columns(columns: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Return each language's column in one table, padded with zeros to `PADDED_LANGUAGE_COUNT`."""
    padding = [np.zeros_like(columns[0])] * (PADDED_LANGUAGE_COUNT - len(columns))
    return np.ascontiguousarray(np.stack([*columns, *padding]).T)


def _build_language(language: str, held_out_count: int) -> _LanguageTables:
    """Return the tables of `language`. A mass is a count times the weight of its period."""
    config, model_file = LEXICON_CONFIG, load_model_file(language)
    periods = [model_file.read_words(period) for period in model_file.periods]
    period_weights = [_compute_period_weight(period) for period in model_file.periods]
    months = normalize_lines(" ".join(list_month_names(language)), language).split()

    # A row is a word of one period, or a month. A type is all rows with the same letter codes.
    row_masses = np.concatenate(
        [period.counts * weight for period, weight in zip(periods, period_weights, strict=True)]
    )
    total_mass = row_masses.sum()
    row_masses = np.append(row_masses, np.full(len(months), total_mass * config.month_frequency))
    month_counts = np.full(len(months), config.month_count)
    row_counts = np.concatenate([*(period.counts for period in periods), month_counts])
    row_words, row_hashes, character_masses = _encode_words(
        list(chain(*(period.words for period in periods), months)), row_masses
    )
    hashes, row_types = np.unique(row_hashes, return_inverse=True)
    masses, counts = np.bincount(row_types, row_masses), np.bincount(row_types, row_counts)
    type_rows = np.empty(len(hashes), np.intp)
    type_rows[row_types] = np.arange(len(row_hashes))
    singleton_fraction = masses[counts == 1].sum() / total_mass
    unseen_probability = np.float32(singleton_fraction + config.extra_unseen_probability)

    offsets = np.cumsum([0, *(len(period.words) for period in periods[:-1])])
    first_rows, second_rows = np.concatenate(
        [
            np.add(period.get_pair_indices(), offset)
            for period, offset in zip(periods, offsets, strict=True)
        ],
        axis=1,
    )
    bigram_counts = np.concatenate([period.pairs.counts for period in periods])
    bigram_weights = np.repeat(period_weights, [len(period.pairs.counts) for period in periods])
    bigram_hashes, (bigram_masses, bigram_counts), bigram_indices = sum_by_hash(
        hash_bigrams(row_hashes[first_rows], row_hashes[second_rows]),
        bigram_counts * bigram_weights,
        bigram_counts,
    )
    discount = held_out_count + config.bigram_discount
    first_masses = masses[row_types[first_rows[bigram_indices]]]
    conditionals = bigram_masses * (1 - discount / bigram_counts) / first_masses
    is_kept = bigram_counts > discount
    bigram_entries = encode_entries(bigram_hashes[is_kept], conditionals[is_kept], language)

    kept_types = np.flatnonzero(counts > held_out_count)
    hashes, masses, counts = hashes[kept_types], masses[kept_types], counts[kept_types]
    words = row_words.select_strings(type_rows[kept_types])
    discounted_masses = masses * (1 - (held_out_count + config.word_discount) / counts)
    probabilities = discounted_masses / total_mass * (1 - unseen_probability)
    spelling_weights = masses / counts * counts**config.spelling_count_exponent
    return _LanguageTables(
        word_entries=encode_entries(hashes, probabilities, language),
        deletion_entries=_encode_deletions(words, probabilities, language),
        bigram_entries=bigram_entries,
        ngram_costs=_compute_ngram_costs(words, spelling_weights),
        character_costs=_compute_character_costs(language, character_masses),
        unseen_probability=unseen_probability,
    )


def _compute_period_weight(period: Period) -> float:
    """Return the factor on the counts of `period`, which is below 1 if it is large or early."""
    config = LEXICON_CONFIG
    is_early = period.last_year is not None and period.last_year < config.early_period_end
    damping = min(1.0, (config.full_weight_letter_count / period.letters) ** 0.5)
    return float(damping * (config.early_period_weight if is_early else 1.0))


def _encode_words(
    words: list[str], masses: NDArray[Any]
) -> tuple[PackedStrings, HashArray, NDArray[Any]]:
    """Return `words` in letter codes, their hashes, and the total mass of each code point."""
    batches, character_masses = [], np.zeros(CODE_POINT_COUNT)
    for start in range(0, len(words), _BATCH_WORD_COUNT):
        rows = slice(start, start + _BATCH_WORD_COUNT)
        code_points = encode_clipped_code_points(expand_ligatures(" ".join(words[rows])))
        batch, _ = pack_runs(code_points, code_points > ord(" "))
        weights = masses[rows].repeat(batch.lengths)
        character_masses += np.bincount(batch.codes, weights, CODE_POINT_COUNT)
        batch = batch._replace(codes=get_letter_code_table().take(batch.codes))
        batches.append((batch.codes, batch.lengths, batch.compute_hashes()))
    codes, lengths, hashes = map(np.concatenate, zip(*batches, strict=True))
    return PackedStrings(codes, lengths.cumsum() - lengths, lengths), hashes, character_masses


def _encode_deletions(
    words: PackedStrings, probabilities: NDArray[Any], language: str
) -> HashArray:
    """Return entries for the most probable `words` with each letter deleted in turn."""
    is_long = words.lengths >= LEXICON_CONFIG.min_fuzzy_length
    indices = np.argsort(-probabilities * is_long, kind="stable")[: LEXICON_CONFIG.fuzzy_word_count]
    common_words = words.select_strings(indices)
    hashes, (sums,), _ = sum_by_hash(
        common_words.compute_deletion_hashes(),
        np.repeat(probabilities[indices], common_words.lengths),
    )
    return encode_entries(hashes, sums, language)


def _compute_ngram_costs(words: PackedStrings, weights: NDArray[Any]) -> NDArray[np.uint8]:
    """Return the quantized cost of each letter n-gram, trained on `words` with these `weights`."""
    config = LEXICON_CONFIG
    ngram_weights = np.repeat(weights, words.lengths + 1)
    counts = np.bincount(encode_letter_ngrams(words), ngram_weights, CODE_COUNT**NGRAM_ORDER)
    unigrams, bigrams, *_, highest_order = smooth_dense_counts(
        counts.astype(np.float32).reshape((CODE_COUNT,) * NGRAM_ORDER), config.spelling_discount
    )
    probabilities = config.highest_order_weight * highest_order + (
        config.letter_bigram_weight * bigrams + config.letter_unigram_weight * unigrams
    )
    probabilities[..., UNKNOWN_CODE] = config.unknown_letter_probability
    return quantize_costs(probabilities).reshape(-1)


def _compute_character_costs(language: str, character_masses: NDArray[Any]) -> NDArray[np.uint8]:
    """Return the quantized cost in `language` of each code point's accent or foreign script."""
    codes, base_code_points = get_letter_code_table(), encode_code_points(get_base_letters())
    fractions = character_masses / (np.bincount(codes, character_masses, CODE_COUNT)[codes] + 1)
    is_accented = base_code_points != np.arange(CODE_POINT_COUNT)
    is_native = np.isin(base_code_points, encode_code_points(LANGUAGES[language].base_letters))
    accent_costs = np.where(
        is_accented, -np.log(fractions + LEXICON_CONFIG.min_accent_probability), 0
    )
    costs = np.where(is_native, accent_costs, LEXICON_CONFIG.foreign_script_cost)
    costs[ord(ILLEGIBLE_PLACEHOLDER)] = 0
    return quantize_costs(np.exp(-costs))
