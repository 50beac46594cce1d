"""The state that the stages of one solve share."""

import random
from collections.abc import Callable, Iterable
from typing import Any

from decifra.search.budget import SearchBudget
from decifra.search.candidate import Candidate
from decifra.search.multistart import MultiStartSearch
from decifra.search.protocols import SearchProblem
from decifra.search.schedule import SearchSchedule


class SearchContext:
    """Holds the budget, the random number generator and the best candidate reported so far."""

    def __init__(
        self,
        seed: int,
        budget: SearchBudget,
        report_candidate: Callable[[Any], None] | None = None,
    ) -> None:
        """`report_candidate` is called with each `Candidate` that is better than all before it."""
        self.seed, self.budget, self.report_candidate = seed, budget, report_candidate
        self._rng = random.Random(seed)
        self._best_rank: tuple[bool, float] | None = None

    def create_search[C: Candidate[Any]](
        self,
        weighted_problems: Iterable[tuple[SearchProblem[Any, C], float]],
        schedule: SearchSchedule,
    ) -> MultiStartSearch[C]:
        """Create a stage over the problems, each of which has a positive prior weight."""
        return MultiStartSearch(
            weighted_problems, schedule, self._rng, self.budget, self.report_if_better
        )

    def report_if_better(self, candidate: Candidate[Any]) -> None:
        """A later stage starts behind an earlier one, and only rescored costs compare."""
        rank = not candidate.is_rescored, candidate.cost
        if self.report_candidate and (self._best_rank is None or rank < self._best_rank):
            self._best_rank = rank
            self.report_candidate(candidate)
