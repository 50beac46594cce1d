"""Runs the substitution search on reordered tokens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.assessment import KeyChoice
from decifra.ciphers.common.keys import Plaintext
from decifra.ciphers.common.request import FamilyAnswer, FamilyRequest
from decifra.ciphers.substitution.confidence import KeyAssessment
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.pipeline import SubstitutionSolver
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.substitution.stage_setup import create_problems, start_search
from decifra.ciphers.transposition.key import TranspositionKey, scatter_items
from decifra.ciphers.transposition.orders import Transposition
from decifra.search.calibration import decide_verdict, estimate_key_confidence
from decifra.search.context import SearchContext
from decifra.search.protocols import Verdict
from decifra.search.schedule import SearchSchedule


@dataclass(frozen=True)
class ScreeningConfig:
    """The constants of the short search that compares orders."""

    max_token_count: int = 2000
    sweep_counts: tuple[int, ...] = (20, 45, 100, 200)
    """For the restarts of each round. The last one repeats."""
    restart_count: int = 12
    """In each round after the first, which has one for each problem."""
    sufficient_log_ratio_per_symbol: float = 1.0
    sufficient_log_ratio_per_token: float = 0.33
    min_log_ratio_per_token: float = 0.2
    """Under 4-grams, in nats: a wrong order or a wrong key saves less."""
    even_odds_log_ratio_per_token: float = 0.62
    log_ratio_softness: float = 0.06
    """The logistic model of an order being right and not only partly so, under the word model."""


CONFIG = ScreeningConfig()


class ScreenedOrder(NamedTuple):
    """The best key of letters found for one of the screened texts."""

    text_index: int
    candidate: SubstitutionCandidate

    @property
    def is_promising(self) -> bool:
        """Whether the key reads well enough to be worth a whole search."""
        evidence = self.candidate.evidence
        return (
            evidence.log_likelihood_ratio > 0
            and evidence.log_ratio_per_token > CONFIG.min_log_ratio_per_token
        )

    @property
    def is_convincing(self) -> bool:
        """Whether the key reads so well that no other order needs to be tried."""
        evidence = self.candidate.evidence
        return (
            evidence.log_ratio_per_symbol > CONFIG.sufficient_log_ratio_per_symbol
            and evidence.log_ratio_per_token > CONFIG.sufficient_log_ratio_per_token
        )


class DiscountedAssessment(NamedTuple):
    """A substitution's assessment once the order of its tokens is paid for."""

    confidences: NDArray[np.float64]
    log_likelihood_ratio: float
    verdict: Verdict
    key_confidence: float


def reorder_texts(
    texts: Sequence[LetterText], transpositions: Sequence[Transposition]
) -> list[EncodedCiphertext]:
    """Return the joined `texts` under each of `transpositions`, which applies to each text."""
    joined = EncodedCiphertext.from_tokens([token for text in texts for token in text.tokens])
    starts = np.cumsum([0, *map(len, texts)])
    reordered = []
    for item in transpositions:
        pairs = zip(texts, starts, strict=False)
        order = np.concatenate(
            [start + item.compute_order(text.separators) for text, start in pairs]
        )
        separators = np.concatenate([item.reorder_separators(text.separators) for text in texts])
        reordered.append(EncodedCiphertext(joined.codes, joined.symbols[order], separators))
    return reordered


def screen_orders(
    request: FamilyRequest,
    ciphertexts: Sequence[EncodedCiphertext],
    max_steps: float,
    start: SubstitutionCandidate | None = None,
) -> ScreenedOrder:
    """Run restarts of letter keys on the alternative `ciphertexts`, and return the best one.

    `start` is the key of a similar order, which is tried too.
    """
    budget = request.budget
    samples = [
        text.create_excerpt(CONFIG.max_token_count)
        if len(text) > 2 * CONFIG.max_token_count
        else text
        for text in ciphertexts
    ]
    problems = create_problems(HomophonicProblem, samples, request.model_weights, Hints(), budget)
    schedule = SearchSchedule((), max_stall_steps=max_steps, max_steps=max_steps)
    context = SearchContext(request.seed, budget)
    search = start_search(context, problems, schedule, start.get_key_table() if start else None)
    portfolio, max_step_count = search.portfolio, budget.step_count + max_steps
    sweep_counts = iter(CONFIG.sweep_counts)
    sweep_count = next(sweep_counts)
    search.run_restarts(portfolio.create_restart(problem, sweep_count) for problem in problems)
    while True:
        best = portfolio.candidates[0]
        is_sufficient = ScreenedOrder(0, best).is_convincing
        if is_sufficient or budget.step_count >= max_step_count or budget.is_exhausted():
            break
        sweep_count = next(sweep_counts, sweep_count)
        search.run_restarts(
            portfolio.create_restarts(CONFIG.restart_count, sweep_count, True, None)
        )
    if ScreenedOrder(0, best).is_promising:  # Its key may read a similar order better still.
        for _ in range(2):
            search.run_restarts(portfolio.create_warm_starts(portfolio.candidates[0]))
    best = portfolio.candidates[0]
    return ScreenedOrder(samples.index(best.problem.ciphertext), best)


def solve_orders(
    request: FamilyRequest,
    ciphertexts: Sequence[EncodedCiphertext],
    screened: ScreenedOrder | None,
    letters_only: bool,
) -> tuple[int, KeyAssessment]:
    """Run the whole substitution search; return the index of the best text and its assessment."""
    hints, compatible = request.create_hints(ciphertexts)
    model_weights = request.model_weights
    if screened and screened.is_convincing:  # Its key was already tried in the other languages.
        model_weights = {screened.candidate.problem.model: 1.0}
    if screened and screened.is_promising:
        hints = replace(hints, start_key=screened.candidate.get_key_table())
    if not (request.is_required or (screened and screened.is_convincing)):
        letters_only = True  # A nomenclator search is too slow to repeat on a doubtful order.
    context = SearchContext(request.seed, request.budget)
    assessment = SubstitutionSolver(context, model_weights, hints, letters_only).solve_ciphertext(
        compatible
    )
    return ciphertexts.index(assessment.candidate.problem.ciphertext.unsplit), assessment


def create_answer(
    request: FamilyRequest,
    transposition: Transposition,
    assessment: KeyAssessment,
    choice: KeyChoice | None = None,
) -> FamilyAnswer:
    """Return the answer for a substitution that was solved on the reordered `request.texts`."""
    candidate = assessment.candidate
    values = candidate.problem.decrypt_tokens(candidate)
    plaintexts, end = [], 0
    for text in request.texts:
        start, end = end, end + len(text)
        order = transposition.compute_order(text.separators).tolist()
        separators = transposition.reorder_separators(text.separators)
        plaintexts.append(Plaintext(scatter_items(values[start:end], order), separators, order))
    table = {
        code: value for code, value in candidate.get_key_table().items() if code != UNREAD_CODE
    }
    confidences, log_ratio, verdict, key_confidence = discount_assessment(
        assessment, transposition, choice.agreements if choice else 1.0
    )
    return FamilyAnswer(
        TranspositionKey(transposition, table),
        candidate.problem.model,
        plaintexts,
        confidences,
        assessment.word_starts,
        log_ratio,
        verdict,
        key_confidence,
        choice.rival if choice else None,
        assessment,
    )


def discount_assessment(
    assessment: KeyAssessment, transposition: Transposition, agreements: NDArray[np.float64] | float
) -> DiscountedAssessment:
    """`agreements` are the probabilities that the order has the right symbol at each position."""
    candidate, log_ratio = assessment.candidate, assessment.evidence.log_likelihood_ratio
    evidence = assessment.evidence._replace(log_likelihood_ratio=log_ratio - transposition.cost)
    factor = estimate_key_confidence(evidence, is_flexible_key=False)
    factor /= estimate_key_confidence(assessment.evidence, is_flexible_key=False) or 1
    if transposition.family is not Family.REVERSED:
        excess_ratio = evidence.log_ratio_per_token - CONFIG.even_odds_log_ratio_per_token
        factor *= (1 + math.tanh(excess_ratio / CONFIG.log_ratio_softness / 2)) / 2
    confidences = assessment.token_confidences * factor * agreements
    is_known = np.array(
        [value is not None for value in candidate.problem.decrypt_tokens(candidate)]
    )
    key_confidence = assessment.key_confidence * factor
    verdict = decide_verdict(confidences, is_known, key_confidence, evidence)
    return DiscountedAssessment(confidences, evidence.log_likelihood_ratio, verdict, key_confidence)
