"""Statistics and significance tests on a sequence of codes.

`code_ids` has shape (token_count,), and `counts` has shape (distinct_code_count,).
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.documents import Token
from decifra.text.normalization import get_base_letter

type IntArray = NDArray[np.intp]

MAX_PERIOD = 40
_MIN_COLUMN_LENGTH = 6  # tokens in each column of a tested period

_PERMUTATION_COUNT = 30
# A code's weight is (count + offset) ** exponent: rare codes that recur together say the most.
_RARITY_OFFSET, _RARITY_EXPONENT = 2.0, -0.75
_NGRAM_WEIGHTS = (1.0, 0.5)  # of bigrams and trigrams
_MIN_PERMUTATION_DEVIATION = 0.5  # keeps the z-score finite if all permutations score alike

# Each script's letters, roughly in descending frequency over its languages, and its vowels.
_SCRIPTS = (
    ("eainrtosludcmphgvbfkzyjwqx", "aeiouy"),
    ("оеаинтслрвкмдпуяыгзбьчйхжшюцщэфъ", "аеиоуыэюя"),
    ("αοιετνσηυρπκμλωδγχθφβξζψ", "αεηιουω"),
)
_MIN_SCRIPT_FRACTION = 0.85  # of the tokens
_MIN_RANK_CORRELATION = 0.62  # between the square roots of the counts and the expected order
_MIN_ALTERNATION_PROBABILITY = 0.1  # keeps the z-score finite in a text without vowels


class Period(NamedTuple):
    """The evidence for a period of `length` tokens."""

    length: int
    coincidence: float  # the index of coincidence among tokens a whole number of periods apart
    z_score: float  # of that index against the whole text's


def encode_tokens(tokens: Sequence[Token]) -> IntArray:
    """Return each token's code ID, in order of first occurrence. Illegible tokens all differ."""
    code_ids: dict[str | int, int] = {}
    codes = (index if token.is_illegible else token.code for index, token in enumerate(tokens))
    return np.array([code_ids.setdefault(code, len(code_ids)) for code in codes], np.intp)


def compute_index_of_coincidence(counts: IntArray) -> float:
    """Return the probability that two tokens drawn without replacement have the same code."""
    token_count = int(counts.sum())
    return _count_equal_pairs(counts) / max(1, math.comb(token_count, 2))


def estimate_alphabet_size(counts: IntArray) -> float:
    """Return Chao's estimate of the number of codes in the key, unseen ones included."""
    singleton_count, doubleton_count = int((counts == 1).sum()), int((counts == 2).sum())
    return len(counts) + singleton_count * (singleton_count - 1) / (2 * doubleton_count + 2)


def compute_repetition_z_score(code_ids: IntArray) -> float:
    """Return the z-score of repeated bigrams and trigrams against permutations of `code_ids`."""
    rarities = (np.bincount(code_ids) + _RARITY_OFFSET) ** _RARITY_EXPONENT
    rng = np.random.default_rng(0)
    texts = [code_ids, *(rng.permutation(code_ids) for _ in range(_PERMUTATION_COUNT))]
    sums = np.array([_sum_repeated_ngrams(text, rarities) for text in texts])
    deviations = sums[1:].std(axis=0)
    scores = (sums / (deviations + 1e-12) * (deviations > 0)) @ _NGRAM_WEIGHTS
    deviation = max(float(scores[1:].std()), _MIN_PERMUTATION_DEVIATION)
    return float((scores[0] - scores[1:].mean()) / deviation)


def find_best_period(code_ids: IntArray) -> Period:
    """Return the period with the highest z-score, which its multiples and divisors do not reach."""
    overall = compute_index_of_coincidence(np.bincount(code_ids))
    best_period = Period(1, 0.0, 0.0)
    for length in range(2, min(MAX_PERIOD, len(code_ids) // _MIN_COLUMN_LENGTH) + 1):
        columns = np.arange(len(code_ids)) % length
        pair_count = _count_equal_pairs(np.bincount(columns))
        match_count = _count_equal_pairs(np.bincount(code_ids * length + columns))
        deviation = math.sqrt(pair_count * overall * (1 - overall) * (1 - 1 / length))
        z_score = (match_count - pair_count * overall) / max(deviation, 1.0)
        if z_score > best_period.z_score:
            best_period = Period(length, match_count / pair_count, z_score)
    return best_period


def compute_alternation_z_score(codes: Sequence[str]) -> float | None:
    """Return the z-score of the changes between vowels and consonants in `codes`.

    Returns None unless the codes are the letters of one script at about their natural frequencies.
    """
    bases = {code: get_base_letter(code.lower()) if len(code) == 1 else "" for code in set(codes)}
    letters = [bases[code] for code in codes if bases[code].isalpha()]
    letter_counts = Counter(letters)
    for alphabet, vowels in _SCRIPTS:
        counts = np.array([letter_counts[letter] for letter in alphabet])
        if counts.sum() < _MIN_SCRIPT_FRACTION * len(codes) or np.ptp(counts) == 0:
            continue
        if np.corrcoef(np.sqrt(counts), -np.arange(len(alphabet)))[0, 1] > _MIN_RANK_CORRELATION:
            is_vowel = np.array([letter in vowels for letter in letters])
            expected = 2 * is_vowel.mean() * (1 - is_vowel.mean())
            observed = (is_vowel[1:] != is_vowel[:-1]).mean()
            relative_excess = (observed - expected) / max(expected, _MIN_ALTERNATION_PROBABILITY)
            return float(relative_excess * math.sqrt(len(letters)))
    return None


def _sum_repeated_ngrams(code_ids: IntArray, rarities: NDArray[np.float64]) -> list[float]:
    """Return the numbers of equal bigram pairs and trigram pairs, weighted by code `rarities`."""
    ngrams, weights, sums = code_ids, rarities[code_ids], []
    for order in (2, 3):
        ngrams = ngrams[:-1] * len(rarities) + code_ids[order - 1 :]
        weights = weights[:-1] * rarities[code_ids[order - 1 :]]
        sorted_indices = np.argsort(ngrams)
        group_starts = np.flatnonzero(np.diff(ngrams[sorted_indices], prepend=-1))
        counts = np.diff(group_starts, append=len(ngrams))
        sums.append(float(weights[sorted_indices[group_starts]] @ (counts * (counts - 1))))
    return sums


def _count_equal_pairs(counts: IntArray) -> int:
    return int(counts @ (counts - 1)) // 2
