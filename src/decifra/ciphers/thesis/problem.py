"""The thesis's algorithm behind the search protocols.

Its fitness is no description length, and it has no confidences or verdict. So its keys are scored
and assessed as keys of the homophonic solver, which makes the two directly comparable.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from decifra.ciphers.substitution.confidence import KeyAssessment, assess_candidates
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.pipeline import SubstitutionSolver
from decifra.ciphers.substitution.problem import KeyArray, SubstitutionCandidate
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.thesis.solver import (
    SwapAnnealer,
    SymbolValues,
    create_annealer,
    run_thesis_solver,
)
from decifra.models.model import LanguageModel
from decifra.search.context import SearchContext
from decifra.search.protocols import CipherSolver


class ThesisProblem(HomophonicProblem):
    """A homophonic problem whose restarts are those of the thesis."""

    def run_restart(
        self, seed: int, sweep_count: int, initial_key: KeyArray | None = None
    ) -> SubstitutionCandidate:
        initial_values = None
        if initial_key is not None:
            initial_values = [self.get_vocabulary().texts[index] for index in initial_key.tolist()]
        max_steps = sweep_count * self._annealer.estimate_sweep_steps()
        result = self._annealer.run_restart(
            seed, max_steps=max_steps, initial_values=initial_values
        )
        return self.start_local_search(result.values, result.step_count).create_candidate()

    def start_local_search(self, values: SymbolValues, step_count: int = 0) -> LocalSearch:
        """Return a local search at the key with these `values`, which scores it unchanged."""
        vocabulary = self.get_vocabulary()
        key = np.array([vocabulary.texts.index(value) for value in values], np.int32)
        return LocalSearch(self, vocabulary, key, step_count)

    @cached_property
    def _annealer(self) -> SwapAnnealer:
        return create_annealer(self.ciphertext, self.model, None, self.hints.pins)


class ThesisSolver(CipherSolver[EncodedCiphertext, SubstitutionCandidate]):
    """Runs the thesis's own schedule, five restarts ranked by fitness, and assesses the winner."""

    def __init__(
        self,
        context: SearchContext,
        model_weights: Mapping[LanguageModel, float],
        hints: Hints,
        order: int | None = None,
    ) -> None:
        """`order` is that of the n-grams. Of the `hints`, the algorithm uses only the pins."""
        self._context, self._model_weights = context, model_weights
        self._hints, self._order = hints, order

    def solve_ciphertext(self, segmentations: Sequence[EncodedCiphertext]) -> KeyAssessment:
        """The key stays as found. Its letters get their probabilities under the nearest optimum."""
        context, budget, pins = self._context, self._context.budget, self._hints.pins
        ciphertext, model = self._select_segmentation_and_model(segmentations)
        problem = ThesisProblem(ciphertext, model, Spacing.HIDDEN, Hints(pins))
        with budget.pause_clock():
            problem.preload_scorer()

        def report_values(values: SymbolValues) -> None:
            if context.report_candidate:
                context.report_candidate(problem.start_local_search(values).create_candidate())

        values = run_thesis_solver(
            ciphertext,
            model,
            context.seed,
            budget,
            order=self._order,
            pins=pins,
            report_values=report_values,
        )
        search = problem.start_local_search(values)
        candidate, (word_starts, _) = search.create_candidate(), search.trace_plaintext()
        optimum = search.run_descent(0, budget.should_stop)
        assessment = assess_candidates([optimum], budget.should_stop)
        return replace(assessment, candidate=candidate, word_starts=word_starts)

    def _select_segmentation_and_model(
        self, segmentations: Sequence[EncodedCiphertext]
    ) -> tuple[EncodedCiphertext, LanguageModel]:
        """The thesis takes both as known, so the homophonic solver finds them if they are not."""
        if len(segmentations) * len(self._model_weights) == 1:
            return segmentations[0], next(iter(self._model_weights))
        silent_context = SearchContext(self._context.seed, self._context.budget)
        solver = SubstitutionSolver(
            silent_context, self._model_weights, self._hints, letters_only=True
        )
        problem = solver.find_candidates(segmentations)[0].problem
        return problem.ciphertext, problem.model
