"""The input of a family's solver, and its output."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import FamilyKey, Plaintext
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.protocols import Verdict
lazy from decifra.ciphers.substitution.confidence import KeyAssessment
lazy from decifra.ciphers.substitution.problem import SubstitutionCandidate

type HintFactory = Callable[
    [Sequence[EncodedCiphertext]], tuple[Hints, Sequence[EncodedCiphertext]]
]

MAX_SEARCH_STEPS = 600e6  # For a family that was asked for by name.
_MIN_SHARED_LETTER_FRACTION = 0.7  # Of a script, which a model's alphabet must have.


class PlacedCrib(NamedTuple):
    """Letters that the plaintext has, from the zero-based `position` on if that is given."""

    letters: str
    position: int | None = None
    is_certain: bool = True


@dataclass(frozen=True)
class FamilyRequest:
    """Texts that share a key, and what is known about them."""

    texts: Sequence[LetterText]
    families: frozenset[Family]
    """The families that the answer may have."""
    model_weights: Mapping[LanguageModel, float]
    budget: SearchBudget
    seed: int = 0
    cribs: Sequence[PlacedCrib] = ()
    create_hints: HintFactory = lambda texts: (Hints(), texts)
    """Returns the hints for reordered substitution texts, and those texts that they fit."""
    letters_only: bool = False
    is_required: bool = True
    """False if a substitution is searched too, so that a hopeless answer may be omitted."""
    forward_candidate: SubstitutionCandidate | None = None
    """The best key of letters for the text as it is written, if that was searched."""
    max_steps: float = MAX_SEARCH_STEPS
    """The work after which a solver that anneals gives up."""
    on_progress: Callable[[LanguageModel, Callable[[], list[Plaintext]]], None] | None = None
    """Receives a model, and a function that decrypts `texts`, whenever a search improves."""
    scorer_cache: dict[LanguageModel, NgramScorer] = field(default_factory=dict)

    @cached_property
    def text(self) -> LetterText:
        """The longest text, on which the key is searched."""
        return max(self.texts, key=len)

    def report_key(self, key: FamilyKey, model: LanguageModel) -> None:
        """Report `key` as the best that the running solver has found so far."""
        if self.on_progress:
            self.on_progress(model, lambda: list(map(key.decrypt_text, self.texts)))

    def load_scorers(self, script: str) -> list[NgramScorer]:
        """Return a scorer for each model that is written in `script`, the likeliest first."""
        min_count = _MIN_SHARED_LETTER_FRACTION * len(script)
        weights = {
            model: weight
            for model, weight in self.model_weights.items()
            if len(set(script).intersection(model.alphabet.letters)) >= min_count
        }
        with self.budget.pause_clock():
            for model in weights.keys() - self.scorer_cache.keys():
                prior_cost = math.log(sum(weights.values()) / weights[model])
                cribs = (crib.letters for crib in self.cribs)
                self.scorer_cache[model] = NgramScorer(model, prior_cost, cribs)
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)
        return [self.scorer_cache[model] for model in ranked]


class Hypothesis(NamedTuple):
    """A key in a language. `cost` is in nats under 4-grams, and includes the key's own."""

    cost: float
    key: FamilyKey
    scorer: NgramScorer


@dataclass(frozen=True)
class FamilyAnswer:
    """An assessed key. The arrays join the texts, each in the order of its plaintext."""

    key: FamilyKey
    model: LanguageModel
    plaintexts: Sequence[Plaintext]
    confidences: NDArray[np.float64]
    word_starts: NDArray[np.bool]
    log_likelihood_ratio: float
    """The nats saved over independent symbols, which compare with those of a substitution."""
    verdict: Verdict
    key_confidence: float
    """The probability that this key, or one that gives almost the same words, is right."""
    rival: FamilyKey | None = None
    """A key that reads nearly as well, and gives many positions another letter."""
    assessment: KeyAssessment | None = None
    """That of the substitution, if one was searched on the reordered tokens."""


class FamilySolver(Protocol):
    """The entry point of a family's package."""

    def __call__(self, request: FamilyRequest, /) -> FamilyAnswer | None:
        """Return the best key of `request.families`, or None if none can or need be given."""


def get_hypothesis_cost(hypothesis: Hypothesis) -> float:
    """Return the cost of `hypothesis`, as a sort key."""
    return hypothesis.cost
