"""The interfaces that a cipher family implements. tests/search/test_contract.py checks them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence, Sized
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from decifra.models.model import LanguageModel

type StopCondition = Callable[[], bool]
type Verdict = Literal["solved", "partial", "unsolved"]


class Evidence(NamedTuple):
    """How much better a key explains the ciphertext than the null model of random symbols does."""

    log_likelihood_ratio: float
    """Nats saved, after the key is paid for. A wrong key saves none."""
    log_ratio_per_token: float
    """Nats saved for each token, before the key is paid for."""
    log_ratio_per_symbol: float
    """Nats saved for each free parameter of the key. Schedules stop on this measure."""
    token_count: int
    """The number of tokens that count as evidence; a repeated passage counts once."""


class SearchProblem[K, C](Protocol):
    """The search for a key of type `K` for one segmentation, under one language model.

    `C` is the family's `Candidate[K]` type. Threads share a problem, so the result of each method
    must depend only on its arguments, and no method may modify them.

    A family subclasses this protocol and implements the abstract methods. The defaults of the other
    methods suit a family with one scorer and one kind of move.
    """

    ciphertext: Sized
    """The hashable segmented text, whose length is its number of tokens."""
    model: LanguageModel
    """The language model that scores the plaintext."""

    @abstractmethod
    def run_restart(self, seed: int, sweep_count: int, initial_key: K | None = None) -> C:
        """Optimize a random key, or `initial_key`, for `sweep_count` sweeps of the fast scorer."""

    @abstractmethod
    def refine_candidate(self, candidate: C, seed: int, should_stop: StopCondition) -> C:
        """Return a local optimum near `candidate` under the full scorer, with `is_rescored` set."""

    @abstractmethod
    def transfer_key(self, candidate: C) -> K:
        """Convert the key of `candidate`, from any problem of this family, to an initial key."""

    @abstractmethod
    def compute_similarity(self, first: C, second: C) -> float:
        """Return the fraction of tokens that two candidates of this problem decrypt alike."""

    @abstractmethod
    def compute_evidence(self, cost: float) -> Evidence:
        """Compare a candidate's total `cost`, in nats, with the cost under the null model."""

    @abstractmethod
    def decrypt_tokens(self, candidate: C) -> list[str | None]:
        """Return the plaintext value of each token: "" for a null, None where it is unknown."""

    @property
    def is_underdetermined(self) -> bool:
        """Whether the text is too short to have a unique solution, however long the search."""
        return False

    def preload_scorer(self) -> None:
        """Load the full scorer's tables and kernels. The search pauses its clock meanwhile."""
        return

    def rescore_candidate(self, candidate: C, seed: int) -> C:
        """Score a restart's `candidate` with the full scorer, to decide whether to refine it."""
        return self.refine_candidate(candidate, seed, lambda: True)

    def perturb_candidate(
        self, candidate: C, depth: int, seed: int, should_stop: StopCondition
    ) -> C:
        """Leave the local optimum `candidate` by a large move, and refine the result.

        The work should be proportional to `depth`, which grows from 0 to about 20 with the rounds.
        """
        perturbed = self.run_restart(seed, depth, self.transfer_key(candidate))
        return self.refine_candidate(perturbed, seed, should_stop)

    def anneal_candidate(
        self, candidate: C, sweep_count: int, seed: int, should_stop: StopCondition
    ) -> C:
        """Leave a shallow local optimum by `sweep_count` annealing sweeps of the full scorer."""
        return self.refine_candidate(candidate, seed, should_stop)


class Assessment[C](Protocol):
    """The answer of a solver: its best candidate, and how far that can be trusted."""

    @property
    def candidate(self) -> C:
        """The best candidate."""

    @property
    def token_confidences(self) -> NDArray[np.float64]:
        """The probability that each token's value is right; shape (token_count,)."""

    @property
    def word_starts(self) -> NDArray[np.bool]:
        """Whether a word starts at each token; shape (token_count,)."""

    @property
    def verdict(self) -> Verdict:
        """The result of `calibration.decide_verdict`."""


class CipherSolver[T, C](Protocol):
    """A family's entry point, which creates its problems and runs its stages.

    The constructor takes the `SearchContext`, the language models and the family's own options.
    """

    def solve_ciphertext(self, segmentations: Sequence[T]) -> Assessment[C]:
        """Solve one text, given its alternative `segmentations` with the most probable first."""
