"""Units, which are the syllables and short words that keys tend to have, and their n-gram costs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from decifra.models.counts import WordCounts
from decifra.models.dense_tables import CLASS_COUNT
from decifra.text.alphabet import Alphabet

UNIT_COUNT = 320  # the length of a table row; a multiple of CLASS_COUNT
MAX_UNIT_LENGTH = 10
VOWELS = "aeiouαεηιουωаеиоуыя"

_MAX_SOURCE_WORDS = 20_000  # the most frequent words, from which units are counted
# The number of units of each type. Whole words fill the rest.
_SYLLABLE_COUNT = 100
_DOUBLE_LETTER_COUNT = 12
_BIGRAM_COUNT = 70
_TRIGRAM_COUNT = 45


def is_syllable(text: str) -> bool:
    """Return whether `text` is a consonant and a vowel, as in a key's table: ba be bi bo bu."""
    onset, vowel = text[:-1], text[-1:]
    return vowel in VOWELS and (onset == "qu" or (len(onset) == 1 and onset not in VOWELS))


def choose_units(
    weighted_counts: Iterable[tuple[WordCounts, float]], alphabet: Alphabet
) -> list[str]:
    """Return fewer than `UNIT_COUNT` unaccented units of two or more letters.

    `weighted_counts` has the word counts of each period, and the period's weight.
    """
    accent_removal = str.maketrans(alphabet.characters, alphabet.decode(alphabet.base_codes))
    word_counts: Counter[str] = Counter()
    for period_words, weight in weighted_counts:
        counts = period_words.counts[:_MAX_SOURCE_WORDS].tolist()
        for word, count in zip(period_words.words, counts, strict=False):
            word_counts[word.translate(accent_removal)] += count * weight
    ngram_counts: Counter[str] = Counter()
    for word, count in word_counts.most_common(_MAX_SOURCE_WORDS):
        for length in (2, 3):
            for start in range(len(word) - length + 1):
                ngram_counts[word[start : start + length]] += count
    ngrams = [ngram for ngram, _ in ngram_counts.most_common()]
    bigrams = [ngram for ngram in ngrams if len(ngram) == 2 and not is_syllable(ngram)]
    candidates = chain(
        islice(filter(is_syllable, ngrams), _SYLLABLE_COUNT),
        islice((bigram for bigram in bigrams if bigram[0] == bigram[1]), _DOUBLE_LETTER_COUNT),
        bigrams[:_BIGRAM_COUNT],
        islice((ngram for ngram in ngrams if len(ngram) == 3), _TRIGRAM_COUNT),
        (word for word, _ in word_counts.most_common() if 1 < len(word) <= MAX_UNIT_LENGTH),
    )
    return list(dict.fromkeys(candidates))[: UNIT_COUNT - 1]  # the kernel reserves one entry


def build_unit_cost_table(
    window_costs: NDArray[np.uint8], unit_classes: list[NDArray[np.uint8]]
) -> NDArray[np.uint8]:
    """Return the cost of each unit in each context, with shape (context_count, UNIT_COUNT).

    `window_costs` has shape (CLASS_COUNT,) * order, and `unit_classes` has each unit's letter
    classes. The rows form three blocks: the windows that end within the unit, by left context;
    those that start within it and end after it, by right context; and those that span it, by one
    letter on each side.
    """
    context_length = window_costs.ndim - 1
    context = np.indices((CLASS_COUNT,) * context_length, sparse=True)
    left, right = np.indices((CLASS_COUNT,) * 2, sparse=True)
    table = np.zeros((UNIT_COUNT, 2 * CLASS_COUNT**context_length + CLASS_COUNT**2), np.uint8)
    for unit_costs, classes in zip(table, unit_classes, strict=False):
        letters = classes.tolist()
        spanning = [left, *letters, right] if len(letters) < context_length else []
        blocks = [
            _sum_windows(window_costs, [*context, *letters], context_length),
            _sum_windows(window_costs, [*letters[-context_length:], *context], context_length),
            _sum_windows(window_costs, spanning, 2),
        ]
        unit_costs[:] = np.concatenate(blocks).clip(0, 255)
    return np.ascontiguousarray(table.T)


def _sum_windows(
    window_costs: NDArray[np.uint8], classes: Sequence[int | NDArray[np.intp]], axis_count: int
) -> NDArray[np.int16]:
    """Return the total cost of the windows of `classes`, flattened over its open grid axes."""
    order = window_costs.ndim
    totals = np.zeros((CLASS_COUNT,) * axis_count, np.int16)
    for start in range(len(classes) - order + 1):
        totals += window_costs[tuple(classes[start : start + order])]
    return totals.ravel()
