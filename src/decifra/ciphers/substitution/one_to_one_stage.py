"""The stage for a short text with so few symbols that its key is probably one-to-one.

In such a text, keys with homophones give so much fluent nonsense that no restart reaches the right
key if its words are rare, or if the transcription has merged some signs.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, override

import numpy as np

from decifra.ciphers.substitution.confidence import KeyAssessment, assess_candidates
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.one_to_one import CONFIG as KEY_CONFIG
from decifra.ciphers.substitution.one_to_one_search import CONFIG as SEARCH_CONFIG
from decifra.ciphers.substitution.one_to_one_search import FoundKey, OneToOneSearch
from decifra.ciphers.substitution.one_to_one_words import WordAnnealer
from decifra.ciphers.substitution.stage_setup import create_problems
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.calibration import CALIBRATION
from decifra.search.context import SearchContext
from decifra.search.protocols import Verdict


@dataclass(frozen=True)
class OneToOneStageConfig:
    """The constants of the stage. Ratios and leads are in nats."""

    max_token_count: int = 250
    other_keys_budget_fraction: float = 0.5
    """The fraction of a limited budget that the search for other keys gets before this stage."""
    max_rival_similarity: float = 0.4
    """A rival agrees with the best key on less than this fraction of the tokens."""

    # The logistic model of the probability that a key which does not beat chance is mostly right.
    # `python -m benchmarks.cryptograms` refits it on generated ciphers and controls.
    intercept: float = -3.10
    log_ratio_slope: float = 0.11
    lead_slope: float = 0.36
    max_lead: float = 20.0
    max_key_confidence: float = 0.85
    min_expected_accuracy: float = 0.6
    """The least mean confidence of a `partial` reading, in which most letters should be right."""


CONFIG = OneToOneStageConfig()


class KeyFeatures(NamedTuple):
    """What the confidence in the best one-to-one key depends on, in nats."""

    log_ratio: float  # over chance
    lead: float  # over the best rival in any language


class WeakKeyAssessment(KeyAssessment):
    """A one-to-one key whose evidence is its lead over its rivals. It is never `solved`."""

    @override
    @cached_property
    def verdict(self) -> Verdict:
        accuracy = min(self.token_confidences.mean(), self.key_confidence)
        return "partial" if accuracy >= CONFIG.min_expected_accuracy else "unsolved"


def solve_short_text(
    context: SearchContext,
    segmentations: Sequence[EncodedCiphertext],
    model_weights: Mapping[LanguageModel, float],
    hints: Hints,
    solve_any_key: Callable[[], KeyAssessment],
    *,
    allows_merges: bool,
    is_superseded: Callable[[], bool] = lambda: False,
) -> KeyAssessment:
    """Return the result of `solve_any_key`, or a better one-to-one key if the text is short.

    `is_superseded` tells whether another family has solved the text in the meantime.
    """
    budget = context.budget
    if not _is_short(segmentations[0]) or hints.cribs or hints.merged_pairs:
        return solve_any_key()  # The swaps would ignore a crib, and letters that count as one.
    with budget.limit_to_fraction(CONFIG.other_keys_budget_fraction):
        assessment = solve_any_key()
    if (
        assessment.evidence.log_ratio_per_symbol >= SEARCH_CONFIG.sufficient_log_ratio_per_symbol
        or assessment.candidate.problem.is_underdetermined
        or budget.is_exhausted()
        or is_superseded()
    ):
        return assessment
    problems = create_problems(HomophonicProblem, segmentations, model_weights, hints, budget)
    keys = OneToOneSearch(context, problems, allows_merges).find_keys()
    is_read = assessment.verdict != "unsolved"
    if not keys or (is_read and keys[0].candidate.cost >= assessment.candidate.cost):
        return assessment
    if budget.is_exhausted() and not _beats_chance(keys[0]):  # Its rivals may not have been found.
        return assessment
    revised = assess_keys(keys, budget)
    if revised.verdict == "unsolved":
        return assessment
    context.report_if_better(revised.candidate)
    return revised


def assess_keys(keys: Sequence[FoundKey], budget: SearchBudget) -> KeyAssessment:
    """Judge the first of the ranked `keys` as usual if it beats chance, or else by its lead."""
    best = keys[0].candidate
    problem = best.problem
    if _beats_chance(keys[0]):
        refined = problem.refine_candidate(best, 0, budget.should_stop)
        candidates = [refined if refined.cost < best.cost else best]
        candidates += [key.candidate for key in keys]
        return assess_candidates(candidates, budget.should_stop_assessment)
    log_ratio, lead = compute_key_features(keys)
    log_odds = CONFIG.intercept + CONFIG.log_ratio_slope * log_ratio + CONFIG.lead_slope * lead
    key_confidence = min((1 + math.tanh(log_odds / 2)) / 2, CONFIG.max_key_confidence)
    probabilities = WordAnnealer(problem, allows_merges=False).sample_value_probabilities(best.key)
    probabilities[problem.is_free] *= key_confidence
    word_starts, _ = LocalSearch(problem, best.vocabulary, best.key).trace_plaintext()
    return WeakKeyAssessment(best, probabilities, word_starts, key_confidence, best.evidence)


def compute_key_features(keys: Sequence[FoundKey]) -> KeyFeatures:
    """Return the features of the first of the ranked `keys`. Without a rival it has no lead."""
    best = keys[0]
    ciphertext = best.origin.ciphertext
    best_table = dict(zip(ciphertext.codes, best.candidate.get_symbol_values(), strict=False))

    def is_rival(key: FoundKey) -> bool:
        codes = key.origin.ciphertext.codes
        table = dict(zip(codes, key.candidate.get_symbol_values(), strict=False))
        is_same = np.array([table.get(code) == value for code, value in best_table.items()])
        counts = ciphertext.token_counts * best.origin.is_free
        return bool(counts @ is_same < CONFIG.max_rival_similarity * counts.sum())

    lead = next((key.score - best.score for key in keys if is_rival(key)), 0.0)
    return KeyFeatures(best.candidate.evidence.log_likelihood_ratio, min(lead, CONFIG.max_lead))


def _beats_chance(key: FoundKey) -> bool:
    return key.candidate.evidence.log_likelihood_ratio > CALIBRATION.max_chance_log_ratio


def _is_short(ciphertext: EncodedCiphertext) -> bool:
    has_few_symbols = len(ciphertext.codes) <= KEY_CONFIG.max_symbol_count
    return has_few_symbols and len(ciphertext) <= CONFIG.max_token_count
