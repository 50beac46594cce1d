"""Multi-start search: rounds of restarts and of refinement, until more is unlikely to help.

The tasks of a round depend only on the seed and on the earlier rounds, so the result is the same on
any number of threads.
"""

import logging
import math
import random
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, cycle, islice
from typing import Any

from decifra.search.budget import SearchBudget
from decifra.search.candidate import Candidate, subtract_costs
from decifra.search.pool import CandidatePool
from decifra.search.portfolio import SEED_BITS, RestartPortfolio, RestartTask
from decifra.search.protocols import SearchProblem, StopCondition
from decifra.search.schedule import Round, SearchSchedule

logger = logging.getLogger(__name__)

type RefinementTask[C] = Callable[[int, StopCondition], C]


class MultiStartSearch[C: Candidate[Any]]:
    """One stage of a solve, over problems of one family."""

    def __init__(
        self,
        weighted_problems: Iterable[tuple[SearchProblem[Any, C], float]],
        schedule: SearchSchedule,
        rng: random.Random,
        budget: SearchBudget,
        report_candidate: Callable[[C], None],
    ) -> None:
        """Each problem has a positive prior weight. `report_candidate` gets each new best."""
        self.portfolio = RestartPortfolio(weighted_problems, schedule.portfolio, rng)
        self._pool: CandidatePool[C] = CandidatePool(
            schedule.pool, self.portfolio.compute_prior_bonus
        )
        self._schedule, self._rng, self._budget = schedule, rng, budget
        self._report_candidate = report_candidate
        self._start_step = self._last_improvement_step = budget.step_count
        self._is_improving = schedule.continues_while_improving

    def run_rounds(self) -> list[C]:
        """Run the schedule, and return the refined candidates, best first; at least one."""
        for round_index in count():
            is_finished = self._run_round(round_index)
            self._log_round(round_index)
            if is_finished:
                break
        return self._pool.candidates

    def run_restarts(self, tasks: Iterable[RestartTask[C]]) -> None:
        """Run `tasks` and record their results. Call it before `run_rounds` to seed the search."""
        for candidate in self._budget.run_tasks(tasks):
            self._budget.step_count += candidate.step_count
            ranked = self.portfolio.candidates
            if not self._pool.candidates and (not ranked or candidate.cost <= ranked[0].cost):
                self._report_candidate(candidate)
            self.portfolio.add_candidate(candidate)

    def _run_round(self, round_index: int) -> bool:
        """Run one round, and return whether the search is finished."""
        schedule = self._schedule
        current_round = schedule.get_round(round_index)
        self._run_round_restarts(current_round, round_index >= schedule.first_warm_start_round)
        is_thorough = current_round.depth >= schedule.min_thorough_depth
        if not (is_thorough or self._is_best_supported() or self._is_exhausted()):
            return False
        for source in [self.portfolio.candidates[0], *self._pool.candidates[:1]]:
            self.run_restarts(self.portfolio.create_warm_starts(source))
        self._refine_best(is_thorough)
        if not self._is_finished():
            self._perturb_best(current_round.depth)
        return self._is_finished()

    def _run_round_restarts(self, current_round: Round, allows_warm_starts: bool) -> None:
        """Once a language model clearly leads, the work shifts to it and to its best keys."""
        schedule, lead = self._schedule, self._pool.compute_model_lead()
        is_clear = lead > schedule.clear_model_lead
        favoured_problem = self._pool.candidates[0].problem if is_clear else None
        reduction = max(1, lead / (2 * schedule.clear_model_lead))
        restart_count = math.ceil(
            current_round.restart_count / min(reduction, schedule.max_restart_reduction)
        )
        self.run_restarts(
            self.portfolio.create_restarts(
                restart_count, current_round.sweep_count, allows_warm_starts, favoured_problem
            )
        )

    def _is_best_supported(self) -> bool:
        ranked, similarity = self.portfolio.candidates, self._schedule.support_similarity
        support = sum(ranked[0].is_similar_to(other, similarity) for other in ranked)
        return support >= self._schedule.min_support

    def _refine_best(self, is_thorough: bool) -> None:
        """The fast scorer ranks keys poorly, so the full scorer chooses which ones to refine."""
        budget, portfolio = self._budget, self.portfolio
        selected = self._pool.select_for_rescoring(
            portfolio.candidates, portfolio.get_leading_groups(), is_thorough
        )
        with budget.pause_clock():
            for problem in dict.fromkeys(candidate.problem for candidate in selected):
                problem.preload_scorer()
        tasks = [
            partial(candidate.problem.rescore_candidate, candidate, self._draw_seed())
            for candidate in selected
        ]
        rescored = list(budget.run_tasks(tasks))
        budget.step_count += sum(candidate.step_count for candidate in rescored)
        self._run_refinements(
            partial(candidate.problem.refine_candidate, candidate)
            for candidate in self._pool.select_for_refinement(rescored, is_thorough)
        )

    def _perturb_best(self, depth: int) -> None:
        """Try to move the best refined candidates out of their local optima."""
        schedule, selected = self._schedule, self._pool.select_for_perturbation()
        perturbation_count = 3 if depth >= schedule.min_wide_depth else 2
        tasks: list[RefinementTask[C]] = [
            partial(candidate.problem.perturb_candidate, candidate, depth)
            for candidate in islice(cycle(selected), perturbation_count)
        ]
        tasks.append(partial(selected[0].problem.anneal_candidate, selected[0], (depth + 1) // 2))
        previous_best = self._pool.candidates[0]
        self._run_refinements(tasks)
        improvement = subtract_costs(previous_best.cost, self._pool.candidates[0].cost)
        threshold = self._scale_threshold(schedule.min_large_improvement, previous_best)
        self._is_improving = schedule.continues_while_improving and improvement > threshold

    def _run_refinements(self, tasks: Iterable[RefinementTask[C]]) -> None:
        budget = self._budget
        seeded_tasks = [partial(task, self._draw_seed(), budget.should_stop) for task in tasks]
        for candidate in budget.run_tasks(seeded_tasks):
            budget.step_count += candidate.step_count
            ranked = self._pool.candidates
            self._pool.add_candidate(candidate)
            if not ranked or candidate.cost < ranked[0].cost:
                self._report_candidate(candidate)
            threshold = self._scale_threshold(self._schedule.min_improvement, candidate)
            if ranked and subtract_costs(ranked[0].cost, candidate.cost) > threshold:
                self._last_improvement_step = budget.step_count

    def _scale_threshold(self, threshold: float, candidate: C) -> float:
        token_count = len(candidate.problem.ciphertext)
        return threshold + token_count / self._schedule.tokens_per_improvement_nat

    def _draw_seed(self) -> int:
        return self._rng.getrandbits(SEED_BITS)

    def _is_finished(self) -> bool:
        schedule, best = self._schedule, self._pool.candidates[0]
        log_ratio = best.evidence.log_ratio_per_symbol
        stall_steps = self._budget.step_count - self._last_improvement_step
        has_converged = (
            log_ratio > schedule.sufficient_log_ratio
            or stall_steps >= schedule.compute_stall_limit(log_ratio)
        )
        return (
            (has_converged and not self._is_improving)
            or self._is_exhausted()
            or best.problem.is_underdetermined
        )

    def _is_exhausted(self) -> bool:
        stage_steps = self._budget.step_count - self._start_step
        return stage_steps >= self._schedule.max_steps or self._budget.is_exhausted()

    def _log_round(self, round_index: int) -> None:
        best = (self._pool.candidates or self.portfolio.candidates)[0]
        logger.debug(
            "round %d of %s: model=%s rescored=%s plaintext=%.1f channel=%.1f key=%.1f total=%.1f "
            "log_likelihood_ratio=%.1f steps=%d",
            round_index,
            type(best.problem).__name__,
            best.problem.model.name,
            best.is_rescored,
            *best.costs,
            best.evidence.log_likelihood_ratio,
            self._budget.step_count,
        )
