"""Decides which families to try, before, during and after the substitution search."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from decifra.analysis.families import (
    ADFGVX_FAMILIES,
    AFFINE_FAMILIES,
    SINGLE_TRANSPOSITIONS,
    TABLEAU_FAMILIES,
    Family,
)
from decifra.analysis.family_ranking import (
    has_uneven_frequencies,
    is_evident_substitution,
    rank_families,
)
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.affine.recognition import is_affine_table
from decifra.ciphers.common.request import (
    MAX_SEARCH_STEPS,
    FamilyAnswer,
    FamilyRequest,
    FamilySolver,
)
from decifra.ciphers.transposition.orders import MAX_TOKEN_COUNT
from decifra.errors import DecifraError

# A solver is imported, and its kernels are loaded, only if its family is tried.
lazy from decifra.ciphers.affine.solver import solve_affine
lazy from decifra.ciphers.playfair.solver import solve_playfair
lazy from decifra.ciphers.polyalphabetic.quagmire_solver import solve_quagmire
lazy from decifra.ciphers.polyalphabetic.tableau_solver import solve_tableau
lazy from decifra.ciphers.substitution.confidence import KeyAssessment
lazy from decifra.ciphers.substitution.problem import SubstitutionCandidate
lazy from decifra.ciphers.transposed_substitution.reversal_solver import solve_reversal
lazy from decifra.ciphers.transposed_substitution.solver import (
    solve_adfgvx,
    solve_transposed_substitution,
)
lazy from decifra.ciphers.transposition.double_solver import solve_double_columnar
lazy from decifra.ciphers.transposition.solver import solve_transposition


@dataclass(frozen=True)
class SelectionConfig:
    """The thresholds of the selection. Odds are of a solver's families to substitution."""

    min_early_odds: float = 3.0
    """For a solver to run before the substitution search."""
    min_early_affine_odds: float = 0.05
    """The same for the affine keys, which take milliseconds and no kernel."""
    min_intermediate_odds: float = 0.05
    """For a solver to run after the search for letters, before the one for a nomenclator."""
    intermediate_budget_fraction: float = 0.7
    """Those solvers leave the rest of a limited budget to the nomenclator search."""
    min_fast_probability: float = 1e-4
    min_slow_probability: float = 0.01
    """For a solver that takes milliseconds, or seconds, to run at all."""
    miss_probability: float = 0.03
    """That a solver fails on a cipher of its own families."""
    max_unasked_steps: float = 300e6
    """The slow solvers share these. Each gets the rest times the square of its probability."""
    min_unasked_steps: float = 8e6
    full_effort_token_count: int = 150
    """A shorter text seldom determines their keys, so its steps fall with its squared length."""
    min_conclusive_confidence: float = 0.9
    """With this confidence in its words, a key ends the search even if another one rivals it."""
    weak_log_ratio_per_token: float = 0.45
    """A key of letters below this may have read only the parts that a route leaves in order."""
    max_simple_symbol_count: int = 30
    """With no more symbols, such a key also counts as a failure of the substitution search."""
    min_slow_token_count: int = 60
    min_tokens_per_symbol: float = 5.0
    """A transposition with a substitution is sought unasked only in a text this dense."""
    max_intermediate_symbol_count: int = 100
    """With more symbols, a nomenclator is searched before any reordering."""
    strong_log_ratio_per_token: float = 0.8
    strong_log_ratio: float = 30.0
    """A key of letters with both, in nats, rules the other families out."""
    min_substitution_probability: float = 1e-6
    """Below this, a text of letters is searched for no nomenclator."""


CONFIG = SelectionConfig()
_VERDICT_RANKS = {"unsolved": 0, "partial": 1, "solved": 2}


class _Entry(NamedTuple):
    families: frozenset[Family]
    load_solver: Callable[[], FamilySolver]
    is_slow: bool = False
    reads_letters: bool = True
    """False if it takes the symbols of the substitution search."""
    moves_tokens: bool = False


_AFFINE = _Entry(AFFINE_FAMILIES, lambda: solve_affine)
_REVERSAL = _Entry(frozenset({Family.REVERSED}), lambda: solve_reversal, reads_letters=False)
_TRANSPOSED = _Entry(
    frozenset({Family.TRANSPOSED_SUBSTITUTION}),
    lambda: solve_transposed_substitution,
    is_slow=True,
    reads_letters=False,
    moves_tokens=True,
)
_ENTRIES = (
    _AFFINE,
    _Entry(TABLEAU_FAMILIES, lambda: solve_tableau),
    _Entry(SINGLE_TRANSPOSITIONS, lambda: solve_transposition, moves_tokens=True),
    _REVERSAL,
    _Entry(ADFGVX_FAMILIES, lambda: solve_adfgvx, is_slow=True, moves_tokens=True),
    _Entry(frozenset({Family.QUAGMIRE}), lambda: solve_quagmire, is_slow=True),
    _Entry(frozenset({Family.PLAYFAIR}), lambda: solve_playfair, is_slow=True),
    _Entry(
        frozenset({Family.DOUBLE_COLUMNAR}),
        lambda: solve_double_columnar,
        is_slow=True,
        moves_tokens=True,
    ),
    _TRANSPOSED,
)


class FamilySelector:
    """Runs each family's solver at most once, and keeps the best answer."""

    def __init__(self, request: FamilyRequest, symbol_texts: Sequence[LetterText]) -> None:
        """`request.texts` are segmented into letters, and `symbol_texts` as for a substitution."""
        self.answer: FamilyAnswer | None = None
        self.has_letter_answer = True
        """Whether `answer` is for `request.texts`, and not for `symbol_texts`."""
        self.tried_families: list[Family] = []
        self._request, self._symbol_texts = request, symbol_texts
        self._pending = [entry for entry in _ENTRIES if entry.families & request.families]
        self._probabilities: Mapping[Family, float] = {}
        self._has_seen_letter_key = False
        self._has_weak_letter_key = False
        self._unasked_steps = CONFIG.max_unasked_steps

    @property
    def excludes_nomenclator(self) -> bool:
        """Whether the statistics leave so little to a substitution that letters are enough."""
        probability = self._probabilities.get(Family.SUBSTITUTION, 1)
        is_letters = self._request.texts[0].tokens is self._symbol_texts[0].tokens
        return is_letters and probability < CONFIG.min_substitution_probability

    def solve_before_substitution(self) -> bool:
        """Try the families that the statistics favour. Return whether `answer` is final."""
        request = self._request
        if request.is_required:
            self._solve_required()
            return True
        if not self._pending or is_evident_substitution(request.text):
            return False
        families = request.families
        if has_uneven_frequencies(request.text):  # Their statistics are slow, and would not win.
            families -= TABLEAU_FAMILIES | {Family.QUAGMIRE}
        probabilities = rank_families(request.text, families)
        if families == request.families:
            self._probabilities = probabilities

        def is_favoured(entry: _Entry) -> bool:
            min_odds = CONFIG.min_early_affine_odds if entry is _AFFINE else CONFIG.min_early_odds
            return _compute_odds(entry, probabilities) >= min_odds

        return self._run_entries(probabilities, is_favoured)

    def solve_fast_letter_families(self, probabilities: Mapping[Family, float]) -> bool:
        """Try the families whose keys take milliseconds. Return whether `answer` reads."""
        return self._run_entries(
            probabilities, lambda entry: entry.reads_letters and not entry.is_slow
        )

    def discount_tried_families(self, probabilities: Mapping[Family, float]) -> dict[Family, float]:
        """Return the posterior of `probabilities` given the solvers' failures, highest first."""
        failed_families = set(self.tried_families)
        symbol_count = len(set(self._symbol_texts[0].codes)) if self._has_weak_letter_key else 0
        if 0 < symbol_count <= CONFIG.max_simple_symbol_count:
            failed_families.add(Family.SUBSTITUTION)
        weights = {
            family: probability * CONFIG.miss_probability ** (family in failed_families)
            for family, probability in probabilities.items()
        }
        total, ranked = (
            sum(weights.values()),
            sorted(weights, key=weights.__getitem__, reverse=True),
        )
        return {family: weights[family] / total for family in ranked}

    def is_superseded(self, candidate: SubstitutionCandidate) -> bool:
        """Try the families that explain why the best key of letters, `candidate`, reads badly."""
        self._has_seen_letter_key = True
        request, evidence = self._request, candidate.evidence
        if (
            _AFFINE in self._pending
            and evidence.log_likelihood_ratio > 0
            and is_affine_table(request.text, candidate.get_key_table())
        ):
            self._run_entry(_AFFINE)
            if self._is_solved():
                return True
        if (
            evidence.log_ratio_per_token > CONFIG.strong_log_ratio_per_token
            and evidence.log_likelihood_ratio > CONFIG.strong_log_ratio
        ):
            self._pending = []
        self._request = replace(request, forward_candidate=candidate)
        self._has_weak_letter_key = evidence.log_ratio_per_token < CONFIG.weak_log_ratio_per_token
        has_few_symbols = (
            len(candidate.problem.ciphertext.codes) <= CONFIG.max_intermediate_symbol_count
        )
        if not self._pending or not (has_few_symbols or request.text.script):
            return False
        probabilities = self._rank_families()

        def is_favoured(entry: _Entry) -> bool:
            if entry in (_AFFINE, _REVERSAL):
                return entry is _AFFINE or has_few_symbols
            if entry is _TRANSPOSED and self._has_weak_letter_key:
                return True
            return _compute_odds(entry, probabilities) >= CONFIG.min_intermediate_odds

        with request.budget.limit_to_fraction(CONFIG.intermediate_budget_fraction):
            is_solved = self._run_entries(probabilities, is_favoured)
        return is_solved and self._beats_evidence(evidence.log_likelihood_ratio)

    def solve_after_substitution(self, assessment: KeyAssessment | None) -> bool:
        """Return whether `answer` beats `assessment`, which is None if the cribs ruled it out."""
        if assessment and not self._has_seen_letter_key:
            self.is_superseded(assessment.candidate)
        if self._pending and not (
            self._is_solved() or (assessment and assessment.verdict == "solved")
        ):
            is_unsolved = not assessment or assessment.verdict == "unsolved"
            # A partial reading shows that the symbols are in order, so they are not searched again.
            self._run_entries(
                self._rank_families(),
                lambda entry: is_unsolved or (entry.reads_letters and not entry.is_slow),
            )
        if not self.answer or self.answer.verdict == "unsolved":
            return False
        if not assessment or assessment.verdict == "unsolved":
            return True
        return self._beats_evidence(assessment.evidence.log_likelihood_ratio)

    def _beats_evidence(self, log_ratio: float) -> bool:
        """An affine key is a substitution too, so the word model's slack must not decide."""
        assert self.answer is not None
        is_affine = self.answer.key.family in AFFINE_FAMILIES and self._is_solved()
        return is_affine or self.answer.log_likelihood_ratio > log_ratio

    def _is_solved(self) -> bool:
        if (answer := self.answer) is None:
            return False
        is_conclusive = answer.key_confidence >= CONFIG.min_conclusive_confidence
        return answer.verdict == "solved" or (
            answer.verdict == "partial" and answer.rival is not None and is_conclusive
        )

    def _rank_families(self) -> Mapping[Family, float]:
        if not self._probabilities:
            self._probabilities = rank_families(self._request.text, self._request.families)
        return self._probabilities

    def _solve_required(self) -> None:
        """Try every allowed family until one is solved, or raise `DecifraError` if none applies."""
        request, length = self._request, len(self._request.text)
        names = ", ".join(sorted(request.families))
        if length > MAX_TOKEN_COUNT and all(entry.moves_tokens for entry in self._pending):
            raise DecifraError(
                f"family {names} takes at most {MAX_TOKEN_COUNT:,} tokens, got {length:,}"
            )
        probabilities = self._rank_families() if len(self._pending) > 1 else {}
        for entry in self._sort_entries(probabilities):
            if not self.answer or not (self._is_solved() or request.budget.is_exhausted()):
                self._run_entry(entry)
        if self.answer is None:
            raise DecifraError(
                f"family {names} cannot have produced these {length:,} tokens: it needs more of "
                "them, or other symbols, or a model of their script; see docs/families.md"
            )

    def _sort_entries(self, probabilities: Mapping[Family, float]) -> list[_Entry]:
        """Return the pending entries: the fast ones first, and then by probability."""
        length = len(self._request.text)
        return sorted(
            (
                entry
                for entry in self._pending
                if not entry.moves_tokens or length <= MAX_TOKEN_COUNT
            ),
            key=lambda entry: (entry.is_slow, -_sum_probabilities(entry, probabilities)),
        )

    def _run_entries(
        self, probabilities: Mapping[Family, float], is_selected: Callable[[_Entry], bool]
    ) -> bool:
        """Run the selected entries that are plausible, and return whether one solves the text."""
        for entry in self._sort_entries(probabilities):
            if self._is_solved() or self._request.budget.is_exhausted():
                break
            probability = _sum_probabilities(entry, self.discount_tried_families(probabilities))
            if is_selected(entry) and self._is_plausible(entry, probability):
                budget, length = self._request.budget, len(self._request.text)
                effort = (probability * min(1, length / CONFIG.full_effort_token_count)) ** 2
                max_steps, start_step_count = effort * self._unasked_steps, budget.step_count
                self._run_entry(entry, max(max_steps, CONFIG.min_unasked_steps))
                self._unasked_steps -= budget.step_count - start_step_count
        return self._is_solved()

    def _is_plausible(self, entry: _Entry, probability: float) -> bool:
        if not entry.is_slow:
            return probability >= CONFIG.min_fast_probability
        if len(self._request.text) < CONFIG.min_slow_token_count:
            return False
        is_probable = probability >= CONFIG.min_slow_probability
        if entry is _TRANSPOSED:
            text = max(self._symbol_texts, key=len)
            return (is_probable or self._has_weak_letter_key) and is_dense(text)
        return is_probable

    def _run_entry(self, entry: _Entry, max_steps: float = MAX_SEARCH_STEPS) -> None:
        request = replace(self._request, max_steps=max_steps)
        self._pending.remove(entry)
        self.tried_families += [
            item for item in Family if item in entry.families & request.families
        ]
        if not entry.reads_letters:
            request = replace(request, texts=self._symbol_texts)
        with request.budget.pause_clock():
            solve_family = entry.load_solver()
        answer = solve_family(request)
        if answer and (not self.answer or _rank_answer(answer) > _rank_answer(self.answer)):
            self.answer, self.has_letter_answer = answer, entry.reads_letters


def is_dense(text: LetterText) -> bool:
    """Return whether `text` has enough tokens for each symbol to show both a key and an order."""
    return len(text) >= CONFIG.min_tokens_per_symbol * len(set(text.codes))


def _rank_answer(answer: FamilyAnswer) -> tuple[int, float]:
    return _VERDICT_RANKS[answer.verdict], answer.log_likelihood_ratio


def _sum_probabilities(entry: _Entry, probabilities: Mapping[Family, float]) -> float:
    return sum(probabilities.get(family, 0) for family in sorted(entry.families))


def _compute_odds(entry: _Entry, probabilities: Mapping[Family, float]) -> float:
    substitution = max(probabilities.get(Family.SUBSTITUTION, 0), sys.float_info.min)
    return _sum_probabilities(entry, probabilities) / substitution
