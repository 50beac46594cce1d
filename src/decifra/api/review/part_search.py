"""Searches again on a part of a text, within the budget of the first search."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.api.given_values import record_given_values
from decifra.api.hints import HintOptions
from decifra.api.solution import Solution, SolutionKey, create_solutions
from decifra.api.solution_notes import describe_key
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.documents import Ciphertext, Separator
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.context import SearchContext
lazy from decifra.ciphers.substitution.pipeline import SubstitutionSolver


class Reading(NamedTuple):
    """A solution for one text, with the model that scored it."""

    solution: Solution
    model: LanguageModel


@dataclass(frozen=True)
class PartSearch:
    """The settings of a finished search. `hints` include the cribs that it has placed, as pins."""

    seed: int
    budget: SearchBudget
    model_weights: Mapping[LanguageModel, float]
    options: HintOptions
    hints: Hints
    letters_only: bool
    file_name: str

    def solve_text(
        self, text: Ciphertext, language: str | None = None, start_key: SolutionKey | None = None
    ) -> Reading | None:
        """Solve `text` in `language`, or else in all of them. Return None if no time is left."""
        if self.budget.should_stop():
            return None
        start_values = {
            code: next(iter(value), None) if isinstance(value, list) else value
            for code, value in (start_key or {}).items()
        }
        hints = replace(self.hints, cribs=(), start_key=start_values or None)
        weights = {
            model: weight
            for model, weight in self.model_weights.items()
            if language in (None, model.language)
        }
        context = SearchContext(self.seed, self.budget)
        solver = SubstitutionSolver(context, weights, hints, self.letters_only)
        assessment = solver.solve_ciphertext([EncodedCiphertext.from_tokens(text.tokens)])
        notes = [] if assessment.verdict == "unsolved" else describe_key(assessment.candidate)
        (solution,) = create_solutions(assessment, [self.file_name], [text], self.budget, notes)
        solution = record_given_values(solution, self.options, assessment)
        return Reading(solution, assessment.candidate.problem.model)

    def release_codes(self, codes: Container[str]) -> PartSearch:
        """Return the search in which `codes` have no given values."""
        options, hints, key = self.options, self.hints, self.options.key
        if key:
            key = replace(
                key, entries=tuple(item for item in key.entries if item.code not in codes)
            )
        options = replace(
            options,
            pins=[pin for pin in options.pins if pin[0] not in codes],
            nulls=[code for code in options.nulls if code not in codes],
            key=key,
        )
        pins = {code: value for code, value in hints.pins.items() if code not in codes}
        hints = replace(hints, pins=pins, key_file_codes=hints.key_file_codes.intersection(pins))
        return replace(self, options=options, hints=hints)

    def remove_given_values(self) -> PartSearch:
        """Return the search for a text in another key, to which no given value applies."""
        options = replace(self.options, pins=[], nulls=[], key=None)
        return replace(self, options=options, hints=Hints(merged_pairs=self.hints.merged_pairs))


def select_tokens(text: Ciphertext, indices: NDArray[np.intp]) -> Ciphertext:
    """Return the tokens of `text` at the ascending `indices`, with a break after each omission."""
    tokens = [text.tokens[index] for index in indices.tolist()]
    for position in np.flatnonzero(np.diff(indices, prepend=-2) > 1).tolist():
        tokens[position] = tokens[position]._replace(separator=Separator.BREAK)
    return replace(text, tokens=tokens)


def select_solution_tokens(solution: Solution, indices: Sequence[int]) -> Solution:
    """Return `solution` with only the tokens at the ascending `indices`."""
    return replace(
        solution,
        ciphertext=select_tokens(solution.ciphertext, np.array(indices, np.intp)),
        tokens=[solution.tokens[index] for index in indices],
        word_starts=[solution.word_starts[index] for index in indices],
        sources=[solution.sources[index] for index in indices],
        names={
            position: solution.names[index]
            for position, index in enumerate(indices)
            if index in solution.names
        },
    )
