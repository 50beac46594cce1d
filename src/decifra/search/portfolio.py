"""The allocation of restarts among problems, and the candidates that the restarts have produced."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

from decifra.search.candidate import Candidate, get_cost
from decifra.search.protocols import SearchProblem

SEED_BITS = 60  # Kernels add small offsets to a seed, which must stay a signed 64-bit integer.

type RestartTask[C] = Callable[[], C]


@dataclass(frozen=True)
class PortfolioConfig:
    """The tuning constants of a `RestartPortfolio`."""

    uniform_restart_count: int = 1
    """Restarts that each problem gets before the weights apply, so that an easy cipher in a rare
    language is not missed."""
    prior_scale: float = 6.0
    """Nats of priority for each nat of log prior weight. It exceeds 1 because the best of many
    restarts is a noisy measure."""
    leader_weights: tuple[int, ...] = (8, 4, 2, 1)
    """The relative numbers of extra restarts for the leading groups, best first."""
    group_median_weight: float = 0.3
    """The fraction of a group's median evidence that is subtracted from its best evidence."""
    ciphertext_median_weight: float = 0.5
    """The same for the median over all language models on the group's segmentation."""
    max_candidate_count: int = 40
    max_group_size: int = 8
    transfer_sweep_count: int = 15
    """The length of a restart from another problem's key."""
    transfer_similarity: float = 0.8
    """A key that agrees with a transferred one on this fraction of tokens is not transferred."""


class RestartPortfolio[C: Candidate[Any]]:
    """Creates restart tasks, and ranks their results overall and in a group for each problem."""

    def __init__(
        self,
        weighted_problems: Iterable[tuple[SearchProblem[Any, C], float]],
        config: PortfolioConfig,
        rng: random.Random,
    ) -> None:
        """A problem's weight is its relative number of the restarts that go to no leader."""
        self.candidates: list[C] = []  # Best first.
        self._weights = dict(weighted_problems)
        self._config, self._rng = config, rng
        self._groups: dict[SearchProblem[Any, C], list[C]] = {}  # Each is sorted, best first.
        # Stride scheduling: the problem with the lowest pass value gets the next restart.
        self._pass_values = dict.fromkeys(self._weights, -float(config.uniform_restart_count))
        self._group_ratios: dict[SearchProblem[Any, C], list[float]] = defaultdict(list)
        self._ciphertext_ratios: dict[Sized, list[float]] = defaultdict(list)
        self._transferred: list[C] = []

    def add_candidate(self, candidate: C) -> None:
        """Record the result of a restart."""
        problem = candidate.problem
        members = sorted([*self._groups.get(problem, []), candidate], key=get_cost)
        self._groups[problem] = members[: self._config.max_group_size]
        log_ratio = candidate.evidence.log_likelihood_ratio
        self._group_ratios[problem].append(log_ratio)
        self._ciphertext_ratios[problem.ciphertext].append(log_ratio)
        ranked = sorted([*self.candidates, candidate], key=get_cost)
        self.candidates = ranked[: self._config.max_candidate_count]

    def get_group_winners(self) -> list[C]:
        """Return the best candidate of each group, best first."""
        return sorted((members[0] for members in self._groups.values()), key=get_cost)

    def get_leading_groups(self) -> list[list[C]]:
        """Return the candidates of the groups with the highest priority."""
        ranked = sorted(self._groups.values(), key=self._compute_priority, reverse=True)
        return ranked[: len(self._config.leader_weights)]

    def create_restarts(
        self,
        restart_count: int,
        sweep_count: int,
        allows_warm_starts: bool,
        favoured_problem: SearchProblem[Any, C] | None,
    ) -> list[RestartTask[C]]:
        """Create the tasks of a round.

        A third go to the leading groups, a third to `favoured_problem`, and the rest by weight.
        With `allows_warm_starts`, half of the leaders' restarts begin at the leader's key.
        """
        leaders = [members[0] for members in self.get_leading_groups()]
        leader_weights = self._config.leader_weights[: len(leaders)]
        tasks = []
        for index in range(restart_count):
            initial_key = None
            if leaders and index % 3 == 1:
                leader = self._rng.choices(leaders, leader_weights)[0]
                problem = leader.problem
                if allows_warm_starts and index % 6 == 1:
                    initial_key = leader.key
            elif favoured_problem and index % 3 == 2:
                problem = favoured_problem
            else:
                problem = self._schedule_problem()
            tasks.append(self.create_restart(problem, sweep_count, initial_key))
        return tasks

    def create_restart[K](
        self, problem: SearchProblem[K, C], sweep_count: int, initial_key: K | None = None
    ) -> RestartTask[C]:
        """Create one restart of `problem` with the next seed."""
        seed = self._rng.getrandbits(SEED_BITS)
        return partial(problem.run_restart, seed, sweep_count, initial_key)

    def create_warm_starts(self, source: C) -> list[RestartTask[C]]:
        """Create a restart from the key of `source` in each related problem, once for each key.

        A key found with a sister language or a similar segmentation is mostly right.
        """
        config, origin = self._config, source.problem
        related_problems = [
            problem
            for problem in self._weights
            if problem.ciphertext is origin.ciphertext or problem.model is origin.model
        ]
        if len(related_problems) < 2 or any(
            source.is_similar_to(other, config.transfer_similarity) for other in self._transferred
        ):
            return []
        self._transferred.append(source)
        return [
            self.create_restart(problem, config.transfer_sweep_count, problem.transfer_key(source))
            for problem in related_problems
        ]

    def compute_prior_bonus(self, problem: SearchProblem[Any, C]) -> float:
        """Return the nats by which the weight of `problem` favours its candidates."""
        return self._config.prior_scale * math.log(self._weights[problem])

    def _schedule_problem(self) -> SearchProblem[Any, C]:
        problem = min(self._pass_values, key=self._pass_values.__getitem__)
        is_uniform = self._pass_values[problem] < 0
        self._pass_values[problem] += 1 if is_uniform else 1 / self._weights[problem]
        return problem

    def _compute_priority(self, members: list[C]) -> float:
        """Return the nats by which the best of a group's `members` exceeds a typical restart.

        Wrong keys score better in some languages than in others, so raw evidence would mislead.
        """
        config, best = self._config, members[0]
        problem = best.problem
        group_median = median(self._group_ratios[problem])
        ciphertext_median = median(self._ciphertext_ratios[problem.ciphertext])
        typical_ratio = (
            config.group_median_weight * group_median
            + config.ciphertext_median_weight * ciphertext_median
        )
        log_ratio = best.evidence.log_likelihood_ratio
        return log_ratio - typical_ratio + self.compute_prior_bonus(problem)
