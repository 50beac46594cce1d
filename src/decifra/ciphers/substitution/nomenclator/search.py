"""The rounds of a nomenclator search: starts until a key reads, and then its improvement.

A round's tasks depend only on the seed and on earlier rounds, so threads do not change the answer.
"""

import logging
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Crib, Hints, KeyTable
from decifra.ciphers.substitution.nomenclator.cribs import iter_crib_placements
from decifra.ciphers.substitution.nomenclator.lineages import Lineage, rank_lineages
from decifra.ciphers.substitution.nomenclator.portfolio import Portfolio, create_problems
from decifra.ciphers.substitution.nomenclator.preload import limit_matrix_threads, preload_problem
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate
from decifra.ciphers.substitution.nomenclator.tasks import Task, TaskFactory
from decifra.errors import DecifraError
from decifra.models.model import LanguageModel
from decifra.models.units.profiles import PROFILES
from decifra.search.candidate import get_cost
from decifra.search.context import SearchContext

_LOGGER = logging.getLogger(__name__)


@dataclass(frozen=True)
class SearchConfig:
    """The tuning constants of the rounds. Costs and ratios are in nats."""

    min_log_ratio: float = 60.0
    min_log_ratio_per_token: float = 0.15
    """A key that beats chance by both has found the language, and the starts end."""
    max_evident_rounds: int = 5
    """They also end after so many rounds with a key that beats chance at all."""
    tasks_per_round: int = 6
    first_task_counts: tuple[int, ...] = (2, 2, 2)
    """The first rounds are small and only start, since one start opens most keys."""
    task_steps: float = 15e6
    """The typical work of a task, by which the last round fits a limit of steps."""
    leader_task_counts: tuple[int, ...] = (2, 4, 5)
    """The tasks of a round that follow the best keys, from the start of the search to its end."""
    leader_task_kinds: tuple[str, ...] = ("start", "anneal", "restart", "start", "anneal")
    """They take these kinds in turn: a new start in the leader's language, annealing under the
    word model, and a restart from near the leader."""
    annealing_sweep_count: int = 40
    language_change_task_counts: tuple[int, ...] = (3, 9)
    """These tasks of a lineage start a new one in the most closely related language."""

    min_promising_log_ratio_per_symbol: float = -0.9
    """The best wrong keys reach about -1. A key below this gets only one round of improvement."""
    improvement_token_count: int = 30_000
    improvement_sweep_range: tuple[int, int] = (24, 50)
    """A key that reads is annealed for as many sweeps as make `improvement_token_count` tokens."""
    min_subword_fraction: float = 0.06
    """A key that reads with fewer tokens of several letters is left to the extended alphabet."""
    min_saving: float = 5.0
    min_saving_per_token: float = 0.025
    max_stalled_rounds: tuple[int, int] = (3, 1)
    """The rounds without such a saving that end the work on a key that does not read, or does."""
    max_improvement_rounds: int = 10
    max_improvement_steps: float = 500e6
    small_profile_names: tuple[str, ...] = ("letters", "sparse", "spaced")
    """A key that reads in one of these is tried in all but the first, since it may have missed its
    syllables, or have taken the signs for the space for words."""
    pool_size: int = 60

    crib_placement_count: int = 12
    crib_problem_count: int = 3
    name_allowance_per_letter: float = 1.5
    """The nats by which a name may worsen the key, since the model gives names a high cost."""


CONFIG = SearchConfig()


def is_readable(candidate: NomenclatorCandidate) -> bool:
    """Return whether `candidate` beats chance by more than any wrong key does."""
    evidence = candidate.evidence
    limit = max(CONFIG.min_log_ratio, CONFIG.min_log_ratio_per_token * evidence.token_count)
    return evidence.log_likelihood_ratio > limit


def has_syllables(candidate: NomenclatorCandidate) -> bool:
    """Return whether `candidate` reads the text with more than a few tokens of several letters."""
    return is_readable(candidate) and candidate.subword_fraction >= CONFIG.min_subword_fraction


def _is_promising(candidate: NomenclatorCandidate) -> bool:
    limit = CONFIG.min_promising_log_ratio_per_symbol * len(candidate.problem.ciphertext.codes)
    return candidate.evidence.log_likelihood_ratio > limit


class NomenclatorSearch:
    """Holds the best candidates of all problems, which are comparable by cost."""

    def __init__(
        self,
        context: SearchContext,
        segmentations: Sequence[EncodedCiphertext],
        model_weights: Mapping[LanguageModel, float],
        hints: Hints,
    ) -> None:
        self._context, self._budget = context, context.budget
        self._segmentations, self._hints = segmentations, hints.remove_crib_pins()
        self._weights = create_problems(segmentations, model_weights, self._hints)
        self._portfolio = Portfolio(self._weights)
        self._tasks = TaskFactory(random.Random(context.seed), self._budget, list(model_weights))
        self._lineages: list[Lineage] = []
        self._leader_task_count = 0
        self.candidates: list[NomenclatorCandidate] = []

    def add_lineage(
        self, ciphertext: EncodedCiphertext, model: LanguageModel, key_table: KeyTable
    ) -> NomenclatorCandidate:
        """Descend from a key from elsewhere, in the likeliest profile, and return the result."""
        problems = [p for p in self._weights if (p.ciphertext, p.model) == (ciphertext, model)]
        problem = max(problems, key=self._weights.__getitem__)
        return self._run_tasks([self._tasks.create(problem.descend_from_table, key_table)])[0]

    def add_start(
        self, ciphertext: EncodedCiphertext, model: LanguageModel, key_table: KeyTable
    ) -> None:
        """Add the lineage of a key that is probably close, and two restarts from near it."""
        start = self.add_lineage(ciphertext, model, key_table)
        problem = start.problem
        reheat = self._tasks.create_reheat(start, problem)
        self._run_tasks([reheat, self._tasks.create(problem.propagate_candidates, [start])])

    def find_candidates(self, max_steps: float) -> list[NomenclatorCandidate]:
        """Search for about `max_steps` steps, or until a key reads; return the best keys."""
        placed = [(placed.crib, placed.position) for placed in self._hints.placed_cribs]
        cribs: list[tuple[Crib, int | None]] = [*placed, *((c, None) for c in self._hints.cribs)]
        self._run_starts(max_steps / (1 + bool(cribs)))
        if not is_readable(self.candidates[0]):
            leader = min(self.candidates, key=self._portfolio.get_relative_cost)
            self.candidates = [c for c in self.candidates if c.has_language_of(leader)]
        self._try_other_hypotheses()
        for crib, position in cribs:
            self._apply_crib(crib, position)
        if cribs:
            self._portfolio = Portfolio({c.problem: 1.0 for c in self.candidates})
            self._lineages = [*map(Lineage, self.candidates)]
            self._run_starts(max_steps / 4)
        best = self.candidates[0]
        if has_syllables(best) or not is_readable(best):
            self._improve_leader()
        return self.candidates

    def _run_starts(self, max_steps: float) -> None:
        budget, first_step, evident_round_count = self._budget, self._budget.step_count, 0
        first_counts = iter(CONFIG.first_task_counts)
        while not self.candidates or not (
            is_readable(self.candidates[0])
            or evident_round_count == CONFIG.max_evident_rounds
            or budget.step_count >= first_step + max_steps
            or budget.is_exhausted()
        ):
            progress = (budget.step_count - first_step) / max_steps
            task_count, leader_count = next(first_counts, 0), 0
            if not task_count:
                counts, task_count = CONFIG.leader_task_counts, CONFIG.tasks_per_round
                leader_count = round(np.interp(progress, np.linspace(0, 1, len(counts)), counts))
            affordable_count = (budget.max_steps - budget.step_count) / CONFIG.task_steps
            task_count = int(min(max(affordable_count, 1), task_count))
            visits = self._portfolio.select_problems(max(1, task_count - leader_count))
            tasks = [self._tasks.create_visit(*visit) for visit in visits]
            tasks += [self._create_leader_task() for _ in range(task_count - len(visits))]
            self._run_tasks(sorted(tasks, key=lambda task: -task.problem.profile.unit_count))
            evident_round_count += self.candidates[0].evidence.log_likelihood_ratio > 0

    def _create_leader_task(self) -> Task:
        leader, *others = rank_lineages(self._lineages, self._portfolio.get_relative_cost)
        kinds, best = CONFIG.leader_task_kinds, leader.best
        kind = kinds[self._leader_task_count % len(kinds)]
        self._leader_task_count += 1
        if kind == "start":
            (visit,) = self._portfolio.select_problems(1, best.problem.model.file)
            return self._tasks.create_visit(*visit, is_thorough=True)
        leader.task_count += 1
        if leader.task_count in CONFIG.language_change_task_counts:
            for problem in self._tasks.list_related_languages(best)[:1]:
                return self._tasks.create(
                    problem.anneal_candidate, best, CONFIG.annealing_sweep_count
                )
        if kind == "anneal":
            task = self._tasks.create_annealing(
                best, CONFIG.annealing_sweep_count, leader.task_count > 2
            )
        else:
            task = self._tasks.create_restart(best, [other.best for other in others])
        return task._replace(lineage=leader)

    def _improve_leader(self) -> None:
        """Anneal the best key, and offer it the whole inventory, until that stops paying."""
        stalled_count, factory = 0, self._tasks
        last_step = self._budget.step_count + CONFIG.max_improvement_steps
        for round_index in range(CONFIG.max_improvement_rounds):
            is_spent = self._budget.is_exhausted() or self._budget.step_count > last_step
            if (
                is_spent
                or stalled_count >= CONFIG.max_stalled_rounds[is_readable(self.candidates[0])]
            ):
                break
            best, *others = self.candidates
            token_count = best.evidence.token_count
            min_sweeps, max_sweeps = CONFIG.improvement_sweep_range
            sweep_count = min(
                max(CONFIG.improvement_token_count // token_count, min_sweeps), max_sweeps
            )
            tasks = [factory.create_restart(best, others)]
            if round_index % 2:
                tasks.append(factory.create(best.problem.refine_candidate, best))
            for selects_period in (True, False, False)[: 3 - round_index % 2]:
                tasks.append(factory.create_annealing(best, sweep_count, selects_period))
            self._run_tasks(tasks)
            min_saving = CONFIG.min_saving + CONFIG.min_saving_per_token * token_count
            has_improved = best.cost - self.candidates[0].cost > min_saving
            stalled_count = 0 if has_improved else stalled_count + 1
            if not _is_promising(self.candidates[0]):
                break

    def _try_other_hypotheses(self) -> None:
        """A key that reads in one language, segmentation or profile is close in a related one."""
        best = self.candidates[0]
        problem, factory = best.problem, self._tasks
        tasks = [
            factory.create_reheat(best, replace(problem, ciphertext=ciphertext, layout_index=0))
            for ciphertext in self._segmentations
            if ciphertext is not problem.ciphertext
        ]
        tasks += [
            factory.create(other.anneal_candidate, best, CONFIG.improvement_sweep_range[0])
            for other in factory.list_related_languages(best)
        ]
        if is_readable(best) and problem.profile.name in CONFIG.small_profile_names:
            for name in CONFIG.small_profile_names[1:]:
                other = replace(problem, profile=PROFILES[name])
                tasks.append(factory.create(other.propagate_candidates, [best]))
        if tasks:
            tasks.append(factory.create_annealing(best, CONFIG.improvement_sweep_range[0], False))
            self._run_tasks(tasks)

    def _apply_crib(self, crib: Crib, position: int | None) -> None:
        """Replace the candidates by those with the most probable placements of `crib`."""
        best, earlier_candidates = self.candidates[0], self.candidates
        placements = iter_crib_placements(best, crib, position, is_readable(best))
        problems = [
            replace(best.problem, hints=hints)
            for hints in islice(placements, CONFIG.crib_placement_count)
        ]
        if not problems and crib.is_certain:
            raise DecifraError(
                f"the crib {crib.letters!r} fits nowhere: however it is divided among the tokens, "
                "it gives a symbol two values, or contradicts another hint"
            )
        self.candidates = []
        if is_readable(best):
            key_table = best.get_key_table()
            self._run_tasks(self._tasks.create(p.descend_from_table, key_table) for p in problems)
        else:
            self._run_tasks(self._tasks.create(p.start_from_beliefs, 0, True) for p in problems)
        allowance = CONFIG.name_allowance_per_letter * len(crib.letters)
        allowance -= math.log(len(best.problem.ciphertext))
        fits = self.candidates and self.candidates[0].cost < best.cost + allowance
        is_used = crib.is_certain or fits
        self.candidates = (
            self.candidates[: CONFIG.crib_problem_count] if is_used else earlier_candidates
        )

    def _run_tasks(self, tasks: Iterable[Task]) -> list[NomenclatorCandidate]:
        """Run `tasks`, record their results, and return those results."""
        tasks = list(tasks)
        with self._budget.pause_clock():
            self._budget.run_all_tasks(partial(preload_problem, task.problem) for task in tasks)
        with limit_matrix_threads():
            results = list(self._budget.run_tasks(task.run for task in tasks))
        for task, result in zip(tasks, results, strict=False):
            self._budget.step_count += result.step_count
            self._context.report_if_better(result)
            if task.lineage:
                task.lineage.add_candidate(result)
            else:
                self._lineages.append(Lineage(result))
            if task.is_start:
                self._portfolio.add_start(result)
        self.candidates = sorted([*self.candidates, *results], key=get_cost)[: CONFIG.pool_size]
        _LOGGER.debug("%d steps: %s", self._budget.step_count, ", ".join(map(_describe, results)))
        return results


def _describe(result: NomenclatorCandidate) -> str:
    """Return its model, its profile, and the evidence of its key and of its beliefs."""
    problem, log_ratio = result.problem, result.belief_log_ratio
    text = f"{problem.model.name} {problem.profile.name} {result.evidence.log_likelihood_ratio:.0f}"
    return text if log_ratio is None else f"{text} [{log_ratio:.0f}]"
