"""The confidence in each value of a nomenclator, and in the key as a whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.confidence import KeyAssessment
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.nomenclator.preload import limit_matrix_threads
from decifra.ciphers.substitution.nomenclator.problem import (
    NomenclatorCandidate,
    NomenclatorProblem,
)
from decifra.ciphers.substitution.nomenclator.refinement import WordSearch
from decifra.ciphers.substitution.nomenclator.value_space import ValueKey
from decifra.ciphers.substitution.problem import KeyArray, SubstitutionCandidate
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.vocabulary import build_vocabulary
from decifra.models.units.inventory import Category
from decifra.models.word_boundary_beam import ValueKind
from decifra.search.budget import SearchBudget
from decifra.search.calibration import CALIBRATION
from decifra.search.protocols import Evidence, StopCondition


@dataclass(frozen=True)
class AssessmentConfig:
    """The constants of the confidences. Costs and temperatures are in nats.

    `python -m benchmarks.nomenclator_fit` fits the coefficients on generated ciphers.
    """

    key_coefficients: tuple[float, ...] = (0.62, 1.66)
    """Of `compute_key_features`, in the log odds that a value without a rival is right."""
    value_coefficients: tuple[float, ...] = (-2.51, 0.67, 0.42, -0.3, -0.78, 0.62)
    """Of `ValuePosteriors.compute_features`, in the log odds of a value in a right key."""
    min_word_probability: float = 0.15
    """A less probable word is reported as unknown, and kept only as a suggestion."""

    entropy_per_symbol: float = 0.7
    """The nats by which all keys near the best are together more probable than it alone. The best
    wrong keys of a whole search fall short of chance by about 1 nat for each symbol."""
    chance_spread: float = 8.0
    """The nats by which their evidence varies. A key within it may be one of them."""
    segmentation_accuracy: float = 0.92
    """The fraction of codes that a rule for digits of mixed length is taken to get right."""

    chain_count: int = 4
    chain_start_margin: float = 15.0
    """Markov chains start in turn from the keys that are within this cost of the best."""
    sample_count: int = 8
    temperature: float = 1.15
    exact_margin: float = 5.0
    unknown_weight: float = 0.02
    """An unknown word stands for all words, so it competes with one of them only this much."""
    suggestion_count: int = 5
    max_log_odds: float = 7.0
    evidence_scale: float = 5.0
    min_order_saving: float = 20.0
    """The order of the codes is reported if it saves this much, and half a nat for each symbol."""


CONFIG = AssessmentConfig()


class ValuePosteriors(NamedTuple):
    """What sampling says of each symbol of the ciphertext."""

    values: NDArray[np.intp]  # [symbol, rank]: its most probable known values
    probabilities: NDArray[np.float64]  # [symbol, rank], if it is not an unknown word
    unknown_probabilities: NDArray[np.float64]  # [symbol]

    def compute_features(self, best: NomenclatorCandidate) -> NDArray[np.float64]:
        """Return the features of each symbol's most probable value, by [symbol, feature]."""
        space, limit = best.problem.space, 1 / (1 + math.exp(CONFIG.max_log_odds))
        probabilities = self.probabilities[:, 0].clip(limit, 1 - limit)
        counts = np.maximum(space.table.tokens.counts[: len(probabilities)], 1)
        return np.column_stack(
            [
                np.ones(len(counts)),
                np.log(probabilities / (1 - probabilities)),
                np.log(counts),
                self.unknown_probabilities,
                _is_word(space.categories[self.values[:, 0]]),
                np.full(len(counts), compute_key_features(best)[1]),
            ]
        )

    def calibrate_probabilities(self, best: NomenclatorCandidate) -> NDArray[np.float64]:
        """Return `probabilities` in a right key. Rivals share what the best value leaves."""
        confidences = _compute_sigmoid(self.compute_features(best) @ CONFIG.value_coefficients)
        first = self.probabilities[:, 0].clip(1e-9, 1 - 1e-9)
        scales = np.minimum(confidences / first, (1 - confidences) / (1 - first))
        return np.column_stack([confidences, self.probabilities[:, 1:] * scales[:, None]])


class _AssessedProblem(HomophonicProblem):
    """Carries a nomenclator to the code that presents any substitution key."""

    is_ordered = False

    def has_ordered_codes(self, key: KeyArray) -> bool:
        return self.is_ordered


def estimate_total_evidence(candidate: NomenclatorCandidate) -> Evidence:
    """Return the evidence for `candidate` together with the keys that differ in a few symbols.

    An unknown word or a null already stands for any value, so only the other symbols add to it.
    """
    evidence, space = candidate.evidence, candidate.problem.space
    is_guessed = space.is_free & (space.categories[candidate.key] < Category.UNKNOWN)
    log_ratio = evidence.log_likelihood_ratio + CONFIG.entropy_per_symbol * int(is_guessed.sum())
    return evidence._replace(log_likelihood_ratio=log_ratio)


def compute_key_features(candidate: NomenclatorCandidate) -> NDArray[np.float64]:
    """Return 1, and the evidence per token on a compressed scale."""
    evidence = estimate_total_evidence(candidate)
    token_count = max(evidence.token_count, CALIBRATION.min_token_count)
    scaled_ratio = CONFIG.evidence_scale * evidence.log_likelihood_ratio / token_count
    return np.array([1, math.asinh(scaled_ratio)])


def estimate_key_confidence(candidate: NomenclatorCandidate) -> float:
    """Return the expected accuracy of the values that have no close alternative."""
    log_ratio = estimate_total_evidence(candidate).log_likelihood_ratio
    log_odds = compute_key_features(candidate) @ CONFIG.key_coefficients
    return float(_compute_sigmoid(np.array([log_odds, log_ratio / CONFIG.chance_spread])).prod())


def sample_posteriors(
    candidates: Sequence[NomenclatorCandidate], budget: SearchBudget
) -> ValuePosteriors:
    """Average the values over Markov chains from the first of `candidates` and its close rivals."""
    best = candidates[0]
    starts = [
        other
        for other in candidates
        if other.cost < best.cost + CONFIG.chain_start_margin
        if (other.problem.ciphertext, other.problem.model)
        == (best.problem.ciphertext, best.problem.model)
        if other.problem.hints is best.problem.hints
    ]
    tasks = [
        partial(_run_chain, starts[index % len(starts)], index, budget.should_stop_assessment)
        for index in range(CONFIG.chain_count)
    ]
    with limit_matrix_threads():
        chains = list(budget.run_tasks(tasks))
    symbol_count, first_unknown = (
        len(best.problem.ciphertext.codes),
        len(best.problem.space.inventory),
    )
    votes = np.zeros((symbol_count, len(best.problem.space.categories)), np.float32)
    for chain_votes, step_count in chains:
        votes += chain_votes[:symbol_count]
        budget.step_count += step_count
    votes /= votes.sum(axis=1, keepdims=True)
    is_unknown = best.problem.space.categories == Category.UNKNOWN
    unknown_probabilities = votes[:, is_unknown].sum(axis=1, dtype=np.float64)
    votes[:, is_unknown] = 0
    values = np.argsort(-votes, axis=1, kind="stable")[:, : CONFIG.suggestion_count]
    totals = votes.sum(axis=1) + CONFIG.unknown_weight * unknown_probabilities
    probabilities = np.take_along_axis(votes, values, axis=1) / totals[:, None]
    return ValuePosteriors(
        np.where(probabilities > 0, values, first_unknown), probabilities, unknown_probabilities
    )


def assess_nomenclator(
    candidates: Sequence[NomenclatorCandidate],
    ciphertext: EncodedCiphertext,
    budget: SearchBudget,
    is_segmentation_certain: bool = True,
) -> KeyAssessment:
    """Give each symbol its most probable value, with confidences, from the best `candidates`.

    They are keys for `ciphertext`, or for an excerpt of it. A code outside it is unknown.
    """
    best, posteriors = candidates[0], sample_posteriors(candidates, budget)
    problem, space, key_confidence = best.problem, best.problem.space, estimate_key_confidence(best)
    key_confidence *= 1 if is_segmentation_certain else CONFIG.segmentation_accuracy
    probabilities = posteriors.calibrate_probabilities(best) * key_confidence
    values = posteriors.values[:, 0]
    may_be_word = _is_word(space.categories[values]) | (posteriors.unknown_probabilities > 0.5)
    is_unsettled = may_be_word & (
        probabilities[:, 0] < CONFIG.min_word_probability * key_confidence
    )
    key = space.apply_pins(np.where(is_unsettled, len(space.inventory), values))

    codes, hints = problem.ciphertext.codes, problem.hints
    key_table = dict(zip(codes, space.decode_key(key), strict=True)) | dict(hints.pins)
    rivals = {
        code: dict(zip(map(space.get_text, row_values), row_probabilities, strict=True)) | {None: 0}
        for code, row_values, row_probabilities in zip(
            codes, posteriors.values.tolist(), probabilities.tolist(), strict=True
        )
        if code != UNREAD_CODE
    }
    for code, text in hints.pins.items():
        rivals[code] = {text: key_confidence if code in hints.key_file_codes else 1.0}
    listed = {text for by_text in rivals.values() for text in by_text if text}
    vocabulary = build_vocabulary(problem.model, True, False, tuple(sorted(listed)), ())
    indices = {text: index for index, text in enumerate(vocabulary.texts)}
    indices[None] = int(np.flatnonzero(vocabulary.kinds == ValueKind.WORD)[0])
    vocabulary_key = np.array([indices[key_table.get(code)] for code in ciphertext.codes], np.int32)
    by_value = np.zeros((len(ciphertext.codes), len(vocabulary.texts)))
    for symbol, code in enumerate(ciphertext.codes):
        for text, probability in rivals.get(code, {}).items():
            by_value[symbol, indices[text]] = probability

    assessed = _AssessedProblem(ciphertext, problem.model, Spacing.HIDDEN, hints)
    assessed.is_ordered = -best.order_cost > CONFIG.min_order_saving + len(codes) / 2
    candidate = SubstitutionCandidate(assessed, vocabulary_key, best.costs, 0, True, vocabulary)
    if ciphertext is problem.ciphertext:
        word_starts = _find_word_starts(problem, key)
    else:
        word_starts, _ = LocalSearch(assessed, vocabulary, vocabulary_key).trace_plaintext()
    return KeyAssessment(
        candidate, by_value, word_starts, key_confidence, estimate_total_evidence(best)
    )


def _find_word_starts(problem: NomenclatorProblem, key: ValueKey) -> NDArray[np.bool]:
    """Return for each token whether the reading needs a space before it."""
    space = problem.space
    starts = WordSearch(problem.create_unit_search(), key).word_starts
    categories = space.categories[key][problem.ciphertext.symbols]
    is_blank = np.isin(categories, (Category.NULL, Category.SPACE))
    follows_space = np.roll(categories == Category.SPACE, 1)
    return np.asarray(starts[space.table.cipher_positions] & ~is_blank & ~follows_space)


def _run_chain(
    start: NomenclatorCandidate, seed: int, should_stop: StopCondition
) -> tuple[NDArray[np.float32], int]:
    """Return the sum of each symbol's conditional probabilities by value, and the steps taken."""
    search = WordSearch(start.problem.create_unit_search(), start.key, start.key)
    votes = np.zeros((len(start.key), len(start.problem.space.categories)), np.float32)
    votes[np.arange(len(start.key)), start.key] = 1e-3
    if not should_stop():
        search.search_inventory(seed)
    for index in range(CONFIG.sample_count):
        if should_stop():
            break
        if index % 2 == 0:
            search.fit_priors()
        sweep_seed = seed * CONFIG.sample_count + index
        symbols, values, costs, _ = search.run_sweep(
            CONFIG.temperature, sweep_seed, CONFIG.exact_margin
        )
        weights = np.exp((costs.min(axis=1, keepdims=True) - costs) / CONFIG.temperature)
        np.add.at(votes, (symbols[:, None], values), weights / weights.sum(axis=1, keepdims=True))
    return votes, search.step_count + search.units.step_count


def _is_word(categories: NDArray[np.uint8]) -> NDArray[np.bool]:
    return (categories >= Category.SHORT_WORD) & (categories <= Category.UNKNOWN)


def _compute_sigmoid(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
