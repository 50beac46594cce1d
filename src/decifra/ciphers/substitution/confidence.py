"""The confidence in a substitution key, for each symbol and as a whole."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.polyphones import compute_token_letter_costs
from decifra.ciphers.substitution.problem import KeyArray, SubstitutionCandidate
from decifra.ciphers.substitution.vocabulary import ValueCategory
from decifra.models.word_boundary_beam import ValueKind
from decifra.search.calibration import decide_verdict, estimate_key_confidence
from decifra.search.candidate import subtract_costs
from decifra.search.protocols import Evidence, StopCondition, Verdict


@dataclass(frozen=True)
class ConfidenceConfig:
    """The constants of the confidence in each value. Costs, ratios and temperatures are in nats."""

    temperature: float = 1.3
    """Flattens the posterior, because the model is overconfident on text unlike its corpus."""

    sampling_log_ratio_range: tuple[float, float] = (-20.0, 3.0)
    """Keys are sampled if the evidence exceeds the first, and is under the second per symbol."""
    max_sampled_token_count: int = 1500
    sample_count: int = 32
    samples_per_chain: int = 8
    local_posterior_weight: int = 8
    """The number of samples that the posterior around the best key counts for."""
    sampling_temperature: float = 1.3
    chain_start_margin: float = 6.0
    """Chains start in turn from the refined keys that are within this cost of the best."""

    # The log odds that a code's word is right, and no stand-in for a rarer word. These three
    # coefficients, and those of the unlisted values below, were fitted on generated ciphers.
    word_intercept: float = -0.95
    word_count_exponent: float = 1.15
    """The coefficient of the log of the code's token count."""
    word_fraction_slope: float = 4.9
    """Subtracted, times the fraction of the key's symbols that are words or unknown."""
    min_word_probability: float = 0.15
    """A less probable word is reported as unknown."""

    # The probability that a symbol is a transcription error, or has a value not in the vocabulary.
    clean_log_ratio_per_token: float = 1.35
    max_log_ratio_deficit: float = 0.7
    """The probability grows with the deficit from the clean ratio, up to this deficit."""
    letter_key_unlisted_slope: float = 0.3
    unit_key_unlisted_slope: float = 0.48
    rare_token_count: int = 4
    """The probability is halved for a symbol with this many tokens."""

    polyphone_temperature: float = 2.0
    polyphone_base_probability: float = 0.85
    """A token of a polyphone is right with the mean of this and its n-gram posterior."""
    max_letter_cost: float = 200.0
    """Keeps the exponential of a forbidden letter's cost above zero."""


CONFIG = ConfidenceConfig()


@dataclass(frozen=True)
class KeyAssessment:
    """The best substitution key with its confidences. It implements `protocols.Assessment`."""

    candidate: SubstitutionCandidate
    value_probabilities: NDArray[np.float64]
    """The probability of each value for each symbol; shape (symbol_count, value_count)."""
    word_starts: NDArray[np.bool]
    key_confidence: float
    """The confidence in the key as a whole, which pins cannot raise."""
    evidence: Evidence

    @cached_property
    def token_confidences(self) -> NDArray[np.float64]:
        """The probability that each token's value is right; shape (token_count,)."""
        key, ciphertext = self.candidate.key, self.candidate.problem.ciphertext
        confidences = self.value_probabilities[np.arange(len(key)), key][ciphertext.symbols]
        if ciphertext.parent:
            confidences *= _estimate_polyphone_choices(self.candidate)
        return np.asarray(confidences)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the text is solved, partly solved or unsolved."""
        is_known = np.array([value is not None for value in self.candidate.get_symbol_values()])
        is_token_known = is_known[self.candidate.problem.ciphertext.symbols]
        return decide_verdict(
            self.token_confidences, is_token_known, self.key_confidence, self.evidence
        )


def assess_candidates(
    candidates: list[SubstitutionCandidate], should_stop: StopCondition
) -> KeyAssessment:
    """Compare the first of the refined `candidates` with its neighbours, the rest, and chance.

    Where the evidence is weak, each symbol gets its most probable value over many sampled keys,
    which is right more often than its value in the single best key.
    """
    problem, vocabulary = candidates[0].problem, candidates[0].vocabulary
    search = LocalSearch(problem, vocabulary, candidates[0].key)
    alternative_costs = search.compute_alternative_costs()
    best = optimum = search.create_candidate()
    symbols, evidence = np.arange(len(best.key)), best.evidence

    chain_starts = []
    for other in [best, *(other for other in candidates[1:] if other.problem is problem)]:
        key = other.key if vocabulary.is_accented else vocabulary.unaccented_indices[other.key]
        if other is not best:
            excess_cost = max(0, other.cost - best.cost)
            alternative_costs[symbols, key] = np.minimum(
                alternative_costs[symbols, key], excess_cost
            )
        if subtract_costs(other.cost, best.cost) < CONFIG.chain_start_margin:
            chain_starts.append(key)
    probabilities = np.exp(alternative_costs / -CONFIG.temperature)
    probabilities /= probabilities.sum(axis=1, keepdims=True)

    if _needs_sampling(best):
        probabilities = _sample_value_probabilities(best, probabilities, chain_starts, should_stop)
        key = np.where(problem.is_free, probabilities.argmax(axis=1), best.key)
        best = replace(best, key=key.astype(np.int32))
    probabilities *= _estimate_word_confidences(best)[:, None]
    is_doubtful = probabilities[symbols, best.key] < CONFIG.min_word_probability
    is_doubtful_word = _find_word_symbols(best) & is_doubtful
    if is_doubtful_word.any():
        unknown_word = np.flatnonzero(vocabulary.kinds == ValueKind.WORD)[0]
        key = np.where(is_doubtful_word, unknown_word, best.key)
        best = replace(best, key=key.astype(np.int32))
    if best is not optimum:
        search = LocalSearch(problem, vocabulary, best.key)

    key_confidence = estimate_key_confidence(evidence, is_flexible_key=problem.has_units)
    key_file_codes = problem.hints.key_file_codes
    is_from_key_file = np.array([code in key_file_codes for code in problem.ciphertext.codes])
    probabilities[problem.is_free | is_from_key_file] *= key_confidence
    unlisted_probabilities = _estimate_unlisted_probabilities(best)
    probabilities[problem.is_free] *= 1 - unlisted_probabilities[problem.is_free, None]
    word_starts, _ = search.trace_plaintext()
    return KeyAssessment(best, probabilities, word_starts, key_confidence, evidence)


def _needs_sampling(best: SubstitutionCandidate) -> bool:
    min_log_ratio, max_log_ratio_per_symbol = CONFIG.sampling_log_ratio_range
    log_ratio = best.evidence.log_likelihood_ratio
    return (
        min_log_ratio < log_ratio < max_log_ratio_per_symbol * len(best.key)
        and len(best.problem.ciphertext) <= CONFIG.max_sampled_token_count
    )


def _sample_value_probabilities(
    best: SubstitutionCandidate,
    local_probabilities: NDArray[np.float64],
    chain_starts: list[KeyArray],
    should_stop: StopCondition,
) -> NDArray[np.float64]:
    """Return `local_probabilities` averaged with the keys of Markov chains from `chain_starts`."""
    votes, symbols = CONFIG.local_posterior_weight * local_probabilities, np.arange(len(best.key))
    for sample_index in range(CONFIG.sample_count):
        if should_stop():
            break
        chain_index, index_in_chain = divmod(sample_index, CONFIG.samples_per_chain)
        if index_in_chain == 0:
            start_key = chain_starts[chain_index % len(chain_starts)]
            chain = LocalSearch(best.problem, best.vocabulary, start_key)
        chain.run_sweep(CONFIG.sampling_temperature, sample_index)
        votes[symbols, chain.state.key] += 1
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _find_word_symbols(candidate: SubstitutionCandidate) -> NDArray[np.bool]:
    """Return for each symbol whether the search gave it a word, or letters that are no syllable."""
    is_other = candidate.vocabulary.categories[candidate.key] == ValueCategory.OTHER
    return np.asarray(is_other & candidate.problem.is_free)


def _estimate_word_confidences(candidate: SubstitutionCandidate) -> NDArray[np.float64]:
    """Return for each symbol the probability that its word is no stand-in; 1 for other values."""
    categories = candidate.vocabulary.categories[candidate.key]
    word_fraction = np.isin(categories, (ValueCategory.UNKNOWN, ValueCategory.OTHER)).mean()
    key_odds = math.exp(CONFIG.word_intercept - CONFIG.word_fraction_slope * word_fraction)
    odds = candidate.problem.ciphertext.token_counts**CONFIG.word_count_exponent * key_odds
    return np.where(_find_word_symbols(candidate), odds / (1 + odds), 1)


def _estimate_unlisted_probabilities(candidate: SubstitutionCandidate) -> NDArray[np.float64]:
    """Return for each symbol the probability that no value of the vocabulary is right.

    It is higher for a rare symbol, and in a text that reads badly.
    """
    problem = candidate.problem
    deficit = CONFIG.clean_log_ratio_per_token - candidate.evidence.log_ratio_per_token
    deficit = min(max(deficit, 0), CONFIG.max_log_ratio_deficit)
    slope = (
        CONFIG.unit_key_unlisted_slope if problem.has_units else CONFIG.letter_key_unlisted_slope
    )
    relative_counts = problem.ciphertext.token_counts / CONFIG.rare_token_count
    return np.asarray(deficit * slope / (1 + relative_counts**2))


def _estimate_polyphone_choices(candidate: SubstitutionCandidate) -> NDArray[np.float64]:
    """Return for each token the probability that it has the right one of its symbol's values."""
    ciphertext, letter_costs = candidate.problem.ciphertext, compute_token_letter_costs(candidate)
    written_symbols = ciphertext.unsplit.symbols
    probabilities = np.ones(len(ciphertext))
    for polyphone in np.unique(written_symbols[written_symbols != ciphertext.symbols]):
        is_selected = written_symbols == polyphone
        letters = candidate.key[ciphertext.symbols[is_selected]]
        letters = np.minimum(letters, letter_costs.shape[1] - 1)
        costs = np.minimum(letter_costs[is_selected], CONFIG.max_letter_cost)
        weights = np.exp(-costs / CONFIG.polyphone_temperature, dtype=float)
        total_weights = weights[:, np.unique(letters)].sum(axis=1)
        posteriors = weights[np.arange(len(letters)), letters] / total_weights
        probabilities[is_selected] = (CONFIG.polyphone_base_probability + posteriors) / 2
    return probabilities
