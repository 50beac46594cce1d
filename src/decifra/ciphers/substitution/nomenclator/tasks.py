"""Creates the tasks of a nomenclator search, each with its own seed."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from decifra.ciphers.substitution.nomenclator.lineages import Lineage
from decifra.ciphers.substitution.nomenclator.problem import (
    NomenclatorCandidate,
    NomenclatorProblem,
)
from decifra.ciphers.substitution.period_selection import compute_trigram_cost
from decifra.models.model import LanguageModel
from decifra.models.registry import load_models
from decifra.models.units.lexicon import is_nomenclator_period
from decifra.search.budget import SearchBudget


@dataclass(frozen=True)
class TaskConfig:
    """The tuning constants of the tasks."""

    random_start_periods: tuple[int, int] = (2, 5)
    random_start_sweep_count: int = 1400
    """One of that many visits to a problem anneals a random key for so many sweeps: the
    first number for a profile without a syllable table, where beliefs go wrong more often."""
    reheat_depth: int = 8
    reheat_probability: float = 0.2
    crossing_probability: float = 0.4
    """A restart is a reheat, or propagates beliefs near two keys, or else near one."""
    profile_change_probability: float = 0.4
    related_language_count: int = 2
    max_letter_count: int = 3000


CONFIG = TaskConfig()


class Task(NamedTuple):
    """Work that yields one key."""

    problem: NomenclatorProblem
    run: Callable[[], NomenclatorCandidate]
    is_start: bool = False  # whether it uses no earlier key
    lineage: Lineage | None = None  # to which its key belongs, if not to a new one


class TaskFactory:
    """Draws the tasks' seeds and variants from `rng`. `models` are those that the user allows."""

    def __init__(
        self, rng: random.Random, budget: SearchBudget, models: Sequence[LanguageModel]
    ) -> None:
        self._rng, self._budget = rng, budget
        self._models = {model.file: model for model in models}

    def create(self, method: Callable[..., NomenclatorCandidate], *arguments: object) -> Task:
        """`method` is a problem's, and takes a seed and a stop condition after `arguments`."""
        run = partial(method, *arguments, self._rng.getrandbits(60), self._budget.should_stop)
        return Task(method.__self__, run)  # type: ignore[attr-defined]

    def create_visit(
        self, problem: NomenclatorProblem, visit_count: int, is_thorough: bool = False
    ) -> Task:
        """Return a start for a problem that has had `visit_count` of them.

        A thorough one is slower, and after the first visit it is for one century.
        """
        if is_thorough and visit_count:
            problem = replace(problem, model=self._rng.choice(self._list_centuries(problem)))
        period = CONFIG.random_start_periods[bool(problem.profile.table_fraction)]
        random_count, phase = divmod(visit_count + 1, period)
        if phase:
            task = self.create(problem.start_from_beliefs, visit_count - random_count, is_thorough)
        else:
            task = self.create(problem.anneal_random_key, CONFIG.random_start_sweep_count)
        return task._replace(is_start=True)

    def create_annealing(
        self, candidate: NomenclatorCandidate, sweep_count: int, selects_period: bool
    ) -> Task:
        """Return annealing under the word model; on request, that of the likeliest century."""
        problem = candidate.problem
        if selects_period:
            model = self._rank_models(self._list_centuries(problem), candidate)[0]
            problem = problem if model is problem.model else replace(problem, model=model)
        return self.create(problem.anneal_candidate, candidate, sweep_count)

    def create_reheat(self, candidate: NomenclatorCandidate, problem: NomenclatorProblem) -> Task:
        return self.create(problem.perturb_candidate, candidate, CONFIG.reheat_depth)

    def create_restart(
        self, candidate: NomenclatorCandidate, others: Sequence[NomenclatorCandidate]
    ) -> Task:
        """Return a restart near `candidate`, and perhaps the first of `others` in its language."""
        problem, rng = candidate.problem, self._rng
        partners = [other for other in others if other.has_language_of(candidate)]
        if partners and rng.random() < CONFIG.profile_change_probability:
            problem = replace(problem, profile=partners[0].problem.profile)
        draw = rng.random()
        if draw < CONFIG.reheat_probability:
            return self.create_reheat(candidate, problem)
        partner_count = draw < CONFIG.reheat_probability + CONFIG.crossing_probability
        return self.create(problem.propagate_candidates, [candidate, *partners[:partner_count]])

    def list_related_languages(self, candidate: NomenclatorCandidate) -> list[NomenclatorProblem]:
        """Return its problem in the other languages that suit the plaintext of `candidate` best."""
        problem, models = candidate.problem, self._rank_models(self._models.values(), candidate)
        closest = models[: CONFIG.related_language_count]
        return [replace(problem, model=m) for m in closest if m.file != problem.model.file]

    def _list_centuries(self, problem: NomenclatorProblem) -> list[LanguageModel]:
        """Return the models of its language for each century of the nomenclator, if allowed."""
        allowed = self._models[problem.model.file]
        models = [] if allowed.period else load_models(allowed.file.path)
        return [m for m in models if m.period and is_nomenclator_period(m.period)] or [allowed]

    def _rank_models(
        self, models: Collection[LanguageModel], candidate: NomenclatorCandidate
    ) -> list[LanguageModel]:
        """Return `models` by how well their trigrams suit the plaintext of `candidate`."""
        if len(models) == 1:
            return list(models)
        values = candidate.problem.decrypt_tokens(candidate)
        letters = "".join(v for v in values if v and v.isalpha())[: CONFIG.max_letter_count]
        with self._budget.pause_clock():
            return sorted(models, key=lambda model: compute_trigram_cost(model, letters))
