"""The prior on the order of a key's codes.

Key makers wrote values down in order: homophones side by side, the alphabet forwards or backwards,
and rows of syllables such as ba be bi bo bu. Each is a *relation* between the values of adjacent
codes. The relations are weighted by the evidence for them, so an unordered key pays nothing.
"""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, ValueCategory
from decifra.kernels.jit import inline, kernel
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.unit_tables import VOWELS
from decifra.text.normalization import get_base_letter

_MAX_ADJACENT_DISTANCE = 4  # numeric codes that differ by more are not adjacent in a table
_MAX_NUMERIC_DIGITS = 9  # longer codes are compared as strings
_SIGNIFICANT_NATS = 5  # the saving above which a key is reported as ordered

# Fitting the relations' weights.
_EM_ITERATIONS = 6
_RELATION_NATS = 2.5  # the cost of stating that a relation is in use
_MIN_ACTIVE_WEIGHT = 0.01  # a relation of no more weight is not in use
_COUNT_DISCOUNT = 1  # subtracted from each relation's expected count, which favours sparse weights
_MIN_EXPECTED_COUNT = 1e-3
_UNRELATED_PSEUDOCOUNT = 3

# The relations. Distances count letters of the alphabet, or vowels within a row of syllables.
_OPTIONAL_LETTERS = "jkvwxy"  # historical alphabets may lack these
_OPTIONAL_LETTER_DISTANCE = 0.3
_MAX_STEP_DISTANCE = 4.5
_STEP_DECAY = 0.25  # the factor for each value that is skipped because the text lacks its code
_NEW_ROW_WEIGHT = 0.3  # of a step to the next consonant, relative to a step to the next vowel
_MIN_LETTER_WEIGHT = 1e-3
_MIN_NORMALIZER = 1e-9


class CodeOrderPrior:
    """The order prior for the keys of one ciphertext and vocabulary."""

    def __init__(self, ciphertext: EncodedCiphertext, vocabulary: PlaintextVocabulary) -> None:
        self._categories, codes = vocabulary.categories, ciphertext.codes
        self._forward_ratios, self._backward_ratios = _build_likelihood_ratios(vocabulary)
        symbols = sorted(range(len(codes)), key=lambda symbol: (len(codes[symbol]), codes[symbol]))
        pairs = [
            (symbol, successor)
            for symbol, successor in pairwise(symbols)
            if _are_adjacent(codes[symbol], codes[successor])
        ]
        self._predecessors, self._successors = np.array(pairs, np.intp).reshape(-1, 2).T.copy()

    def compute_cost(self, key: NDArray[np.int32]) -> float:
        """Return a negative cost if the order reveals more of `key` than it costs, and else 0."""
        return COST_PER_NAT * min(0, self._fit_relations(key)[1])

    def is_significant(self, key: NDArray[np.int32]) -> bool:
        """Return whether `key` is clearly ordered."""
        return self._fit_relations(key)[1] < -_SIGNIFICANT_NATS

    def add_assignment_costs(
        self, key: NDArray[np.int32], exploration_weight: float, costs: NDArray[np.float32]
    ) -> None:
        """Add to `costs[symbol, value]` the approximate change if only that symbol changes.

        `exploration_weight` is added to every relation's weight, so that a search can find one.
        """
        weights, nats = self._fit_relations(key)
        if nats < 0 or exploration_weight:
            weights += exploration_weight
            weights /= weights.sum()
            for ratios, neighbours, symbols in (
                (self._forward_ratios, self._predecessors, self._successors),
                (self._backward_ratios, self._successors, self._predecessors),
            ):
                _add_neighbour_costs(
                    ratios, weights, self._categories, key[neighbours], symbols, costs
                )

    def _fit_relations(self, key: NDArray[np.int32]) -> tuple[NDArray[np.float64], float]:
        """Return each relation's weight in `key`, and their net cost in nats."""
        ratios = self._forward_ratios[key[self._predecessors], key[self._successors]]
        weights, expected_counts = np.ones((2, ratios.shape[1]))
        saved_nats = _fit_weights(ratios, weights, expected_counts)
        active_count = np.count_nonzero(weights[1:] > _MIN_ACTIVE_WEIGHT)
        return weights, _RELATION_NATS * active_count - saved_nats


@inline
def _mix_ratios(weights: NDArray[np.float64], ratios: NDArray[np.float32]) -> float:
    """Return the dot product of `weights` and `ratios`."""
    total = 0.0
    for relation in range(len(weights)):
        total += weights[relation] * ratios[relation]
    return total


@kernel
def _fit_weights(
    ratios: NDArray[np.float32], weights: NDArray[np.float64], expected_counts: NDArray[np.float64]
) -> float:
    """Fit `weights` to `ratios[pair, relation]` by EM, and return the nats that they save.

    `expected_counts` is scratch space of the same length as `weights`.
    """
    for _ in range(_EM_ITERATIONS):
        for relation in range(len(weights)):
            expected_counts[relation] = -_COUNT_DISCOUNT
        for pair in range(len(ratios)):
            mixed_ratio = _mix_ratios(weights, ratios[pair])
            for relation in range(len(weights)):
                expected_counts[relation] += (
                    weights[relation] * ratios[pair, relation] / mixed_ratio
                )
        total = 0.0
        for relation in range(len(weights)):
            expected_counts[relation] = max(expected_counts[relation], _MIN_EXPECTED_COUNT)
            expected_counts[relation] += _UNRELATED_PSEUDOCOUNT * (relation == 0)
            total += expected_counts[relation]
        for relation in range(len(weights)):
            weights[relation] = expected_counts[relation] / total
    saved_nats = 0.0
    for pair in range(len(ratios)):
        saved_nats += math.log(_mix_ratios(weights, ratios[pair]))
    return saved_nats


@kernel
def _add_neighbour_costs(
    ratios: NDArray[np.float32],
    weights: NDArray[np.float64],
    categories: NDArray[np.uint8],
    neighbour_values: NDArray[np.int32],
    symbols: NDArray[np.intp],
    costs: NDArray[np.float32],
) -> None:
    """Add to `costs[symbols[i], value]` the cost of `value` next to `neighbour_values[i]`."""
    last_ratio, cost = 1.0, 0.0
    for pair in range(len(symbols)):
        neighbour_value = neighbour_values[pair]
        for value in range(len(categories)):
            if categories[value] == categories[neighbour_value]:
                ratio = _mix_ratios(weights, ratios[neighbour_value, value])
                if ratio != last_ratio:  # most values are unrelated, and share one logarithm
                    last_ratio, cost = ratio, -COST_PER_NAT * math.log(ratio)
                costs[symbols[pair], value] += cost


def _are_adjacent(code: str, next_code: str) -> bool:
    """Return whether `next_code` may directly follow `code` in a key's table."""
    if code.isdecimal() and next_code.isdecimal() and len(next_code) <= _MAX_NUMERIC_DIGITS:
        return 0 < int(next_code) - int(code) <= _MAX_ADJACENT_DISTANCE
    return len(code) == len(next_code) > 0 and code[:-1] == next_code[:-1]


@lru_cache(maxsize=32)
def _build_likelihood_ratios(
    vocabulary: PlaintextVocabulary,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the factor by which each relation raises the probability of the next code's value.

    The first array is indexed by [value, next value, relation], and the second by [next value,
    value, relation]. Relation 0 is independence. The others apply within a category, and are
    relative to the value's probability in that category.
    """
    categories, value_count = vocabulary.categories, len(vocabulary.texts)
    frequencies = vocabulary.letter_frequencies
    probabilities = np.ones(value_count)
    probabilities[: len(frequencies)] = np.sqrt(frequencies) + _MIN_LETTER_WEIGHT
    probabilities /= np.bincount(categories, probabilities)[categories]
    is_same_category = categories[:, None] == categories
    relations = _build_relations(vocabulary, is_same_category)
    ratios = np.ones((1 + len(relations), value_count, value_count), np.float32)
    for relation_ratios, relation in zip(ratios[1:], relations, strict=True):
        normalizers = (relation @ probabilities)[:, None]
        applies = is_same_category & (normalizers > 0)
        relation_ratios[applies] = (relation / np.maximum(normalizers, _MIN_NORMALIZER))[applies]
    return ratios.transpose(1, 2, 0).copy(), ratios.transpose(2, 1, 0).copy()


def _build_relations(
    vocabulary: PlaintextVocabulary, is_same_category: NDArray[np.bool]
) -> list[NDArray[np.float64]]:
    """Return each relation's unnormalized weights by [value, next value].

    The relations are the same letter, a later letter, an earlier letter, and a later syllable.
    """
    texts = ["".join(map(get_base_letter, text or "")) for text in vocabulary.texts]
    letters = sorted({texts[value] for value in vocabulary.letter_indices})
    distances = [
        _OPTIONAL_LETTER_DISTANCE if letter in _OPTIONAL_LETTERS else 1 for letter in letters
    ]
    ranks = dict(zip(letters, np.cumsum(distances).tolist(), strict=True))
    initial_ranks = np.array([ranks.get(text[:1], np.nan) for text in texts])
    vowel_ranks = np.array([VOWELS.find(text[-1:]) for text in texts])
    letter_steps = initial_ranks - initial_ranks[:, None]
    vowel_steps = vowel_ranks - vowel_ranks[:, None]
    are_letters = is_same_category & (vocabulary.categories == ValueCategory.LETTER)
    are_syllables = is_same_category & (vocabulary.categories == ValueCategory.SYLLABLE)
    same_row = (letter_steps == 0) * _compute_step_weights(vowel_steps)
    new_row = _NEW_ROW_WEIGHT * _compute_step_weights(letter_steps) * (vowel_steps < -1)
    return [
        are_letters * (letter_steps == 0),
        are_letters * _compute_step_weights(letter_steps),
        are_letters * _compute_step_weights(-letter_steps),
        are_syllables * (same_row + new_row),
    ]


def _compute_step_weights(distances: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return the weight of advancing by each of `distances`; it is 0 for NaN and for no advance."""
    skipped_counts = np.clip(np.nan_to_num(distances) - 1, 0, _MAX_STEP_DISTANCE)
    is_step = (distances > 0) & (distances < _MAX_STEP_DISTANCE)
    return np.where(is_step, _STEP_DECAY**skipped_counts, 0)
