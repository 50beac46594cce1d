"""The prior on homophones: the cost of saying which of its letter's symbols each token is.

A key maker gives a letter K homophones, and the scribe chooses among them more or less evenly. If
n tokens show k of them, the probability of that pattern is K! / (K - k)! * G(K b) / G(K b + n)
times the product over those symbols of G(b + count) / G(b), where G is the gamma function and b
the concentration of a symmetric Dirichlet prior. The distribution of K differs between key
makers, so the prior is a mixture of many components.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import inline, kernel, routine
from decifra.models.kneser_ney import COST_PER_NAT
lazy from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary

SYMBOL_COLUMN, TOKEN_COLUMN = 0, 1  # of a `value_counts` array, which has a row for each value
MAX_HOMOPHONES = 32  # a larger K has the probability of this one
MAX_UNSEEN_HOMOPHONES = 5  # a letter may have this many more than the text shows
CONCENTRATIONS = (0.7, 3.0, 60.0)  # from a scribe with favourites to one who rotates evenly

# In a mixture component, K is log-normal. Its median is proportional to the letter's frequency
# raised to an exponent, and has a given mean over the letters. Every combination is a component.
_FREQUENCY_EXPONENTS = (0.0, 0.45, 0.9)
_MEAN_HOMOPHONE_COUNTS = (1.0, 1.25, 1.6, 2.0, 2.4, 3.0, 4.0, 5.5, 8.0)
_LOG_DEVIATIONS = (0.15, 0.3, 0.6)
_OUTLIER_WEIGHT = 0.002  # of a wide log-normal, with deviation 1, that is added to each component
_MIN_PROBABILITY = 1e-12
_ZERO_PLACEHOLDER = 0.1  # stands for K = 0, which has probability 0, to keep the logarithm finite
_NEGLIGIBLE_NATS = 4  # a sum over K stops at a term that is this far below the first
_PRODUCT_SCALE = 1e300  # keeps a product of 63 small probabilities from underflowing
_HALF_LOG_TWO_PI = 0.9189385332
_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(MAX_UNSEEN_HOMOPHONES + 1)])


class HomophonePrior(NamedTuple):
    """The mixture's posterior for one key, in the form that kernels read."""

    log_probabilities: NDArray[np.float32]  # [letter, K]
    concentration: float


@inline
def _approximate_log_gamma(x: float) -> float:
    """Return log G(x) by Stirling's series: within 0.005 for x >= 0.7, and faster than lgamma."""
    return (x - 0.5) * math.log(x) - x + _HALF_LOG_TWO_PI + 1 / (12 * x + 0.4 / x)


@inline
def _compute_pattern_log_probability(
    concentration: float, homophone_count: int, symbol_count: int, token_count: int
) -> float:
    """Return log(K! / (K - k)! * G(K b) / G(K b + n)), in the terms of the module's docstring."""
    unseen_term = float(_LOG_FACTORIALS[homophone_count - symbol_count])
    log_permutations = _approximate_log_gamma(homophone_count + 1.0) - unseen_term
    total_weight = homophone_count * concentration
    return (
        log_permutations
        + _approximate_log_gamma(total_weight)
        - _approximate_log_gamma(total_weight + token_count)
    )


@routine
def compute_value_cost(
    prior: HomophonePrior, value: int, symbol_count: int, token_count: int
) -> float:
    """Return the cost of the pattern of `value`, summed over K, less its symbols' factors."""
    if symbol_count == 0:
        return 0.0
    first_term, relative_sum = 0.0, 1.0
    for homophone_count in range(symbol_count, symbol_count + MAX_UNSEEN_HOMOPHONES + 1):
        term = float(prior.log_probabilities[value, min(homophone_count, MAX_HOMOPHONES)])
        term += _compute_pattern_log_probability(
            prior.concentration, homophone_count, symbol_count, token_count
        )
        if homophone_count == symbol_count:
            first_term = term
        elif term < first_term - _NEGLIGIBLE_NATS:
            break
        else:
            relative_sum += math.exp(term - first_term)
    return -COST_PER_NAT * (first_term + math.log(relative_sum))


@inline
def compute_symbol_cost(concentration: float, token_count: int) -> float:
    """Return the cost of one symbol's factor in the product over symbols."""
    return COST_PER_NAT * (math.lgamma(concentration) - math.lgamma(concentration + token_count))


@kernel
def _compute_log_likelihoods(
    probabilities: NDArray[np.float32],
    value_counts: NDArray[np.int64],
    token_counts: NDArray[np.int32],
    log_likelihoods: NDArray[np.float64],
    factors: NDArray[np.float64],
) -> None:
    """Write a key's `log_likelihoods[concentration, component]`; `factors` is a scratch row."""
    for row, concentration in enumerate(CONCENTRATIONS):
        # A likelihood is products[component] * exp(log_scale), which saves most logarithms.
        products, log_scale = log_likelihoods[row], -math.log(_PRODUCT_SCALE)
        for token_count in token_counts:
            log_scale -= compute_symbol_cost(concentration, token_count) / COST_PER_NAT
        for component in range(len(products)):
            products[component] = _PRODUCT_SCALE
        for value in range(len(value_counts)):
            symbol_count = value_counts[value, SYMBOL_COLUMN]
            if not symbol_count:
                continue
            value_token_count = value_counts[value, TOKEN_COLUMN]
            first_term = _compute_pattern_log_probability(
                concentration, symbol_count, symbol_count, value_token_count
            )
            log_scale += first_term
            for component in range(len(products)):
                factors[component] = 0
            for homophone_count in range(symbol_count, symbol_count + MAX_UNSEEN_HOMOPHONES + 1):
                term = _compute_pattern_log_probability(
                    concentration, homophone_count, symbol_count, value_token_count
                )
                ratio = math.exp(term - first_term)
                count_probabilities = probabilities[value, min(homophone_count, MAX_HOMOPHONES)]
                for component in range(len(products)):
                    factors[component] += ratio * float(count_probabilities[component])
            max_factor = 0.0
            for factor in factors:
                max_factor = max(max_factor, factor)
            log_scale += math.log(max_factor)
            for component in range(len(products)):
                products[component] *= factors[component] * (1 / max_factor)
        for component in range(len(products)):
            product = products[component]
            products[component] = math.log(product) + log_scale if product else -math.inf


@dataclass(frozen=True)
class HomophoneMixture:
    """For each mixture component, the probability that each letter has K homophones."""

    probabilities: NDArray[np.float32]  # [letter, K, component]

    def fit_prior(
        self,
        value_counts: NDArray[np.int64],
        token_counts: NDArray[np.int32],
        temperature: float = 1.0,
    ) -> tuple[HomophonePrior, float]:
        """Return the components averaged by their posterior for a key, and the key's cost.

        `value_counts` has each letter's numbers of symbols and tokens, and `token_counts` each
        symbol's number of tokens. A higher `temperature` flattens the posterior, so that a key's
        errors do not confirm themselves. The cost is that under the whole mixture.
        """
        letter_count, _, component_count = self.probabilities.shape
        log_likelihoods = np.empty((len(CONCENTRATIONS), component_count))
        factors = np.empty(component_count)
        _compute_log_likelihoods(
            self.probabilities, value_counts, token_counts, log_likelihoods, factors
        )
        log_scale = log_likelihoods.max()
        marginals = np.exp(log_likelihoods - log_scale).sum(axis=1).tolist()
        best_row = marginals.index(max(marginals))
        weights = np.exp((log_likelihoods[best_row] - log_scale) / temperature, dtype=np.float32)
        averages = self.probabilities.reshape(-1, component_count) @ (weights / weights.sum())
        prior = HomophonePrior(np.log(averages).reshape(letter_count, -1), CONCENTRATIONS[best_row])
        return prior, -COST_PER_NAT * (log_scale + math.log(sum(marginals) / log_likelihoods.size))


def build_homophone_mixture(frequencies: NDArray[np.float64]) -> HomophoneMixture:
    """Return the mixture for letters with the relative `frequencies`; 0 marks an unused letter."""
    letter_count = len(frequencies)
    relative_counts = frequencies[:, None] ** np.array(_FREQUENCY_EXPONENTS)
    relative_counts /= relative_counts[frequencies > 0].mean(axis=0)
    medians = np.maximum(relative_counts[..., None] * np.array(_MEAN_HOMOPHONE_COUNTS), 1)
    log_medians = np.log(medians).reshape(letter_count, -1)
    counts = np.maximum(np.arange(MAX_HOMOPHONES + 1), _ZERO_PLACEHOLDER)[:, None, None]
    # The axes are [letter, K, median, deviation].
    z_scores = (np.log(counts) - log_medians[:, None, :, None]) / np.array(_LOG_DEVIATIONS)
    outliers = _OUTLIER_WEIGHT * np.exp(-((z_scores * _LOG_DEVIATIONS) ** 2) / 2)
    probabilities = np.exp(-(z_scores**2) / 2) + outliers
    probabilities[:, 0] = 0
    probabilities /= counts
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    probabilities += _MIN_PROBABILITY
    return HomophoneMixture(probabilities.reshape(letter_count, len(counts), -1).astype(np.float32))


@lru_cache(maxsize=128)
def get_homophone_mixture(vocabulary: PlaintextVocabulary) -> HomophoneMixture:
    """Return the mixture for the letters of `vocabulary`, which is built on first use."""
    return build_homophone_mixture(vocabulary.letter_frequencies)
