"""The prior on the number of letters in each code's value."""

from collections.abc import Sequence

import numpy as np

from decifra.alignment.lattice import LENGTH_COUNT, FloatArray, IntArray

# By length: the typical frequencies in a nomenclator, with a geometric tail of code words.
_TYPICAL_PROBABILITIES = np.array(
    [0.05, 0.74, 0.14, 0.03, 0.012, *(0.008 * 0.7 ** np.arange(LENGTH_COUNT - 5))]
)

# The initial prior starts from the typical frequencies times these factors, as for a key of
# letters. It then adds nulls or longer values to approach a given mean length.
_LETTER_KEY_FACTORS = np.array([0.3, 1, *[0.15] * (LENGTH_COUNT - 2)])
_MIN_MEAN_LENGTH, _MAX_MEAN_LENGTH = 0.3, 3.5
_LONG_VALUE_FACTORS = np.array([2, *[0.4] * (LENGTH_COUNT - 3)])  # from length 2 on
_LONG_VALUE_GROWTH = 3  # per letter of mean length above 1
_MIN_SINGLE_LETTER_FACTOR = 0.15
_CODE_WORD_EXPONENT = 4  # how fast lengths from 3 on gain weight once the mean exceeds 2
_NOISE_DEVIATION = 0.6  # of the log-normal factor on each code's probabilities

# The fitted prior backs off from a code's neighbours to its shape, to all codes, and to the
# typical frequencies. Each weight is that of the level's prior, in codes.
_GLOBAL_PRIOR_WEIGHT, _SHAPE_PRIOR_WEIGHT, _NEIGHBOUR_PRIOR_WEIGHT = 8, 4, 3
_NEIGHBOUR_DISTANCES = (1, 2)  # in sorted order; a neighbour's weight is 1 / distance
_PINNED_CODE_WEIGHT = 0.1


def build_initial_priors(code_count: int, mean_length: float, seed: int) -> FloatArray:
    """Return probabilities by [code, length] for values of about `mean_length` letters.

    A `seed` other than 0 perturbs each code's probabilities independently.
    """
    weights = _TYPICAL_PROBABILITIES * _LETTER_KEY_FACTORS
    surplus = float(np.clip(mean_length, _MIN_MEAN_LENGTH, _MAX_MEAN_LENGTH)) - 1
    if surplus < 0:
        weights[0] += -surplus / (1 + surplus)
    else:
        weights[2:] += (
            _TYPICAL_PROBABILITIES[2:] * _LONG_VALUE_FACTORS * _LONG_VALUE_GROWTH * surplus
        )
        weights[1] *= max(_MIN_SINGLE_LETTER_FACTOR, 1 - surplus)
        weights[3:] *= max(1, surplus) ** _CODE_WORD_EXPONENT
    priors = np.tile(weights, (code_count, 1))
    if seed:
        priors *= np.random.default_rng(seed).lognormal(0, _NOISE_DEVIATION, priors.shape)
    return np.asarray(priors / priors.sum(axis=1, keepdims=True))


class LengthPriorEstimator:
    """Predicts the length of a code's value from those of the codes that are written like it."""

    def __init__(self, code_texts: Sequence[str], pinned_codes: IntArray) -> None:
        shapes = [(len(text), text.isdigit(), text.isalpha()) for text in code_texts]
        indices_by_shape = {shape: index for index, shape in enumerate(dict.fromkeys(shapes))}
        self._shape_indices = np.array([indices_by_shape[shape] for shape in shapes])
        self._sorted_codes = np.array(
            sorted(range(len(shapes)), key=lambda code: (shapes[code], code_texts[code]))
        )
        self._pinned_codes = pinned_codes

    def estimate_priors(self, length_counts: FloatArray) -> FloatArray:
        """Return probabilities by [code, length] from the *other* codes' `length_counts`."""
        shapes = self._shape_indices
        votes = length_counts / np.maximum(length_counts.sum(axis=1, keepdims=True), 1)
        votes[self._pinned_codes] *= _PINNED_CODE_WEIGHT
        priors = _smooth_votes(
            votes.sum(axis=0) - votes, _TYPICAL_PROBABILITIES, _GLOBAL_PRIOR_WEIGHT
        )
        shape_votes = np.zeros((shapes.max() + 1, LENGTH_COUNT))
        np.add.at(shape_votes, shapes, votes)
        priors = _smooth_votes(shape_votes[shapes] - votes, priors, _SHAPE_PRIOR_WEIGHT)
        neighbour_votes = np.zeros_like(votes)
        for distance in _NEIGHBOUR_DISTANCES:
            left, right = self._sorted_codes[:-distance], self._sorted_codes[distance:]
            weights = (shapes[left] == shapes[right])[:, None] / distance
            neighbour_votes[left] += votes[right] * weights
            neighbour_votes[right] += votes[left] * weights
        return _smooth_votes(neighbour_votes, priors, _NEIGHBOUR_PRIOR_WEIGHT)


def _smooth_votes(votes: FloatArray, priors: FloatArray, prior_weight: float) -> FloatArray:
    """Return each row of `votes` normalized, after adding `prior_weight` votes from `priors`."""
    votes = votes.clip(0)
    totals = votes.sum(axis=1, keepdims=True) + prior_weight
    return np.asarray((votes + prior_weight * priors) / totals)
