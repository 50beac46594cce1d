"""The language of each cleartext word, from a hidden Markov model whose states are languages.

A run is a sequence of cleartext words that no ciphertext or line end interrupts.
"""

from typing import NamedTuple

import numpy as np

from decifra.cleartext.arrays import BoolArray, FloatArray, IndexArray
from decifra.cleartext.frequency_table import LANGUAGE_CODES, LANGUAGE_COUNT

# Most surviving ciphers are in these languages, so they win where a text gives little evidence.
COMMON_LANGUAGES = ("de", "en", "es", "fr", "hu", "it", "la", "nl")
COMMON_LANGUAGE_ODDS = 3.0
LANGUAGE_PRIOR = np.array(
    [COMMON_LANGUAGE_ODDS if code in COMMON_LANGUAGES else 1.0 for code in LANGUAGE_CODES],
    np.float32,
)
LANGUAGE_PRIOR /= LANGUAGE_PRIOR.sum()

# The forward-backward algorithm runs on overlapping blocks of words, all blocks at once.
MIN_BLOCK_LENGTH = 32  # words
BLOCK_OVERLAP = 10  # words on either side; more is slower, and closer to the exact posterior
TARGET_BLOCK_COUNT = 400  # in a long text

_MIN_LOG_RATIO = -60  # keeps `exp` within single precision


class HmmParameters(NamedTuple):
    """Parameters that `benchmarks.cleartext_fit` fits. They are stored in this order."""

    known_word_weight: float = 0.8  # the factor on a known word's log probability
    unknown_word_weight: float = 0.8  # the same for a word that no language has
    capitalized_weight: float = 0.5  # a further factor for a capitalized word, which may be a name
    bigram_weight: float = 1.0
    noise_decay: float = 0.5  # how fast the weights fall with the fraction of unknown words
    loanword_probability: float = 0.04  # that a word is independent of its neighbours' language
    switch_probability: float = 0.2  # that the language is resampled between two words of a run
    run_start_switch_probability: float = 0.6  # the same at the start of a run
    foreign_run_probability: float = 0.01  # that a run is not in the document's language
    unseen_language_probability: float = 0.01  # of the languages that the document does not show


class WordObservations(NamedTuple):
    """The cleartext words of a document, in order."""

    log_probabilities: FloatArray  # [language, word], in nats
    bigram_gains: FloatArray  # [language, word], in nats
    frequencies: FloatArray  # [language, word]; 0 for an unknown word
    is_capitalized: BoolArray  # [word]
    is_run_start: BoolArray  # [word]


def compute_language_posteriors(
    words: WordObservations, parameters: HmmParameters, prior: FloatArray = LANGUAGE_PRIOR
) -> FloatArray:
    """Return the probability [language, word] of each language, given its `prior` probability."""
    emissions = _compute_emissions(words, parameters)
    run_priors = _estimate_run_priors(emissions, words.is_run_start, parameters, prior)
    run_indices = words.is_run_start.cumsum() - 1
    # Resampling from a flat prior nearly always changes the language, so it must be rarer.
    switch_probabilities = np.where(
        words.is_run_start,
        parameters.run_start_switch_probability,
        parameters.switch_probability * run_priors.max(0)[run_indices] ** 2,
    )
    return _run_forward_backward(
        emissions, run_priors, run_indices, switch_probabilities.astype(np.float32)
    )


def _compute_emissions(words: WordObservations, parameters: HmmParameters) -> FloatArray:
    """Return tempered likelihoods [language, word], with a floor for loanwords."""
    is_known = words.frequencies > 0
    max_known_count = max(map(np.count_nonzero, is_known))
    unknown_fraction = 1 - (max_known_count + 1) / (len(words.is_run_start) + 1)
    weights = np.where(
        is_known.any(0), parameters.known_word_weight, parameters.unknown_word_weight
    )
    noise_factor = np.exp(-parameters.noise_decay * unknown_fraction)
    weights *= np.where(words.is_capitalized, parameters.capitalized_weight, 1) * noise_factor
    log_likelihoods = words.log_probabilities + parameters.bigram_weight * words.bigram_gains
    floor = np.float32(parameters.loanword_probability / LANGUAGE_COUNT)
    return _compute_softmax(log_likelihoods * weights.astype(np.float32)) + floor


def _estimate_run_priors(
    emissions: FloatArray, is_run_start: BoolArray, parameters: HmmParameters, prior: FloatArray
) -> FloatArray:
    """Return the probability [language, run] of each language, from the rest of the document."""
    run_fits = _compute_softmax(np.add.reduceat(np.log(emissions), np.flatnonzero(is_run_start), 1))
    run_count, prior_column = run_fits.shape[1], prior[:, None]
    run_likelihoods = run_fits + parameters.foreign_run_probability * (prior @ run_fits)
    main = _compute_softmax(np.log(run_likelihoods).sum(1, keepdims=True) + np.log(prior_column))
    # A second language that is evident in one run is more probable in all of them.
    floor = parameters.unseen_language_probability * prior_column
    run_posteriors = run_fits * (main + floor)
    expected_run_counts = (run_posteriors / run_posteriors.sum(0)).sum(1, keepdims=True)
    secondary = np.maximum(expected_run_counts - 0.5, 0) / run_count * (run_count > 1)
    # `main` includes each run's own evidence, which must not count twice.
    leave_one_out = main / run_likelihoods + 1e-30
    weights = leave_one_out / leave_one_out.sum(0) + secondary + floor
    return np.asarray(weights / weights.sum(0), np.float32)


def _compute_softmax(logits: FloatArray) -> FloatArray:
    """Return the softmax of `logits` along the first axis."""
    weights = np.exp(np.maximum(logits - logits.max(0), _MIN_LOG_RATIO))
    return np.asarray(weights / weights.sum(0))


def _run_forward_backward(
    emissions: FloatArray,
    run_priors: FloatArray,
    run_indices: IndexArray,
    switch_probabilities: FloatArray,
) -> FloatArray:
    """Return the posteriors [language, word] for `emissions` of the same shape.

    At word `i` the language is resampled from `run_priors[:, run_indices[i]]` with the probability
    `switch_probabilities[i]`, and otherwise stays.
    """
    word_count = len(switch_probabilities)
    block_length = max(MIN_BLOCK_LENGTH, word_count // TARGET_BLOCK_COUNT)
    step_count = min(word_count, block_length + 2 * BLOCK_OVERLAP)
    block_starts = np.arange(0, word_count, block_length) - BLOCK_OVERLAP
    block_starts = np.clip(block_starts, 0, word_count - step_count)
    word_indices = np.arange(step_count)[:, None] + block_starts
    # These three arrays are [language, step, block].
    stay_weights = emissions.take(word_indices, 1)
    switch_weights = run_priors.take(run_indices[word_indices], 1)
    posteriors = np.empty_like(stay_weights)
    forward, ones = switch_weights[:, 0].copy(), np.ones(len(emissions), np.float32)
    switch_weights *= stay_weights
    switch_weights *= switch_probabilities[word_indices]
    stay_weights *= 1 - switch_probabilities[word_indices]
    arrays = (stay_weights, switch_weights, posteriors)
    steps = list(zip(*(array.swapaxes(0, 1) for array in arrays), strict=True))
    for stay, switch, posterior in steps:
        forward = forward * stay + switch
        forward = np.divide(forward, ones.dot(forward), out=posterior)
    backward = np.ones_like(forward)
    for stay, switch, posterior in reversed(steps):
        posterior *= backward
        backward = backward * stay + ones.dot(backward * switch)
        backward /= ones.dot(backward)
    posteriors /= posteriors.sum(0)
    blocks = np.arange(word_count) // block_length
    cells = (np.arange(word_count) - block_starts[blocks]) * len(block_starts) + blocks
    return posteriors.reshape(len(emissions), -1).take(cells, 1)
