"""The search over the one-to-one keys of a short text, in all languages and spacings.

Restarts under n-grams supply the starts of annealing under the word model. Each language is tried
with its ordinary model, under which two signs may have been transcribed as one symbol, and with a
model of rare words.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from typing import NamedTuple

from decifra.ciphers.substitution.one_to_one import SwapAnnealer, has_one_to_one_key
from decifra.ciphers.substitution.one_to_one_words import LetterKey, WordAnnealer
from decifra.ciphers.substitution.problem import SubstitutionCandidate, SubstitutionProblem
from decifra.models.model import LanguageModel
from decifra.models.rare_words import RareWordModel, get_rare_word_model
from decifra.models.registry import load_models
from decifra.search.candidate import get_cost
from decifra.search.context import SearchContext
from decifra.search.portfolio import SEED_BITS


@dataclass(frozen=True)
class OneToOneSearchConfig:
    """The tuning constants of the search. Costs and ratios are in nats."""

    screening_restart_count: int = 24
    """For the problem of the highest prior weight. The others get fewer in proportion."""
    min_screening_restart_count: int = 8
    max_screened_problem_count: int = 68
    prior_scale: float = 12.0
    """Nats of priority for each nat of log prior weight. Screening mostly ranks wrong keys."""
    leader_count: int = 6
    restart_count: int = 160
    """For each leading problem under each of its two models."""
    restart_batch_size: int = 40
    """The budget is checked after this many restarts."""
    annealed_count: int = 10
    """The best of those restarts, which are annealed under the word model."""
    finalist_count: int = 3
    """The problems with the best keys, which are then searched a second time."""
    sufficient_log_ratio_per_symbol: float = 1.0
    """A key with this much evidence ends the search."""


CONFIG = OneToOneSearchConfig()


class FoundKey(NamedTuple):
    """An annealed key of the `origin` problem, under any model of its language."""

    origin: SubstitutionProblem
    letters: LetterKey
    candidate: SubstitutionCandidate
    score: float  # The cost in nats, with that of the choice of the problem.


class OneToOneSearch:
    """One search over the `problems`, which have prior weights and are ordered by them."""

    def __init__(
        self,
        context: SearchContext,
        problems: Mapping[SubstitutionProblem, float],
        allows_merges: bool,
    ) -> None:
        self._budget, self._rng = context.budget, random.Random(context.seed)
        self._weights, self._allows_merges = problems, allows_merges
        self._max_weight = max(problems.values())
        self._found: list[FoundKey] = []
        self._get_annealers = cache(self._create_annealers)

    def find_keys(self) -> list[FoundKey]:
        """Return all annealed keys, best first. There are none if the budget is exhausted."""
        leaders = self._screen_problems()[: CONFIG.leader_count]
        for origin in leaders:
            for model in _list_search_models(origin.model):
                self._search_problem(origin, model)
        searched = dict.fromkeys((key.origin, key.candidate.problem.model) for key in self._found)
        finalists = list(searched)[: CONFIG.finalist_count]
        for origin, model in finalists:
            self._search_problem(origin, model)
        for origin in dict.fromkeys(
            origin for origin, _ in finalists[: 1 if self._is_done else None]
        ):
            best = next(key for key in self._found if key.origin is origin)
            for model in _list_all_models(origin.model):
                self._anneal_keys(origin, model, [best.letters] * 2)
        return self._found

    @property
    def _is_done(self) -> bool:
        return any(
            key.candidate.evidence.log_ratio_per_symbol >= CONFIG.sufficient_log_ratio_per_symbol
            for key in self._found[:1]
        )

    def _create_annealers(
        self, origin: SubstitutionProblem, model: LanguageModel
    ) -> tuple[SwapAnnealer, WordAnnealer]:
        with self._budget.pause_clock():
            problem = origin.copy_with(model=model)
            allows_merges = self._allows_merges and not isinstance(model, RareWordModel)
            swap_annealer, word_annealer = (
                SwapAnnealer(problem),
                WordAnnealer(problem, allows_merges),
            )
            if not self._found:  # This loads the kernels.
                word_annealer.anneal_key(
                    word_annealer.convert_key(swap_annealer.run_restart(0).key), 0
                )
        return swap_annealer, word_annealer

    def _screen_problems(self) -> list[SubstitutionProblem]:
        """Return the problems that have one-to-one keys, the most promising first."""
        problems = list(filter(has_one_to_one_key, self._weights))
        if len(problems) < 2:
            return problems
        priorities: dict[SubstitutionProblem, float] = {}
        for problem in problems[: CONFIG.max_screened_problem_count]:
            with self._budget.pause_clock():
                annealer = SwapAnnealer(problem)
                if not priorities:
                    annealer.run_restart(0)  # This loads the kernel.
            weight = self._weights[problem] / self._max_weight
            count = round(CONFIG.screening_restart_count * weight)
            if ranked := self._run_restarts(
                annealer, max(count, CONFIG.min_screening_restart_count)
            ):
                priorities[problem] = ranked[0].cost - CONFIG.prior_scale * math.log(weight)
        return sorted(priorities, key=priorities.__getitem__)

    def _search_problem(self, origin: SubstitutionProblem, model: LanguageModel) -> None:
        if self._is_done or self._budget.is_exhausted():
            return
        swap_annealer, word_annealer = self._get_annealers(origin, model)
        starts = self._run_restarts(swap_annealer, CONFIG.restart_count)[: CONFIG.annealed_count]
        self._anneal_keys(origin, model, [word_annealer.convert_key(item.key) for item in starts])

    def _run_restarts(self, annealer: SwapAnnealer, count: int) -> list[SubstitutionCandidate]:
        """Return the distinct keys of `count` restarts, best first."""
        results: list[SubstitutionCandidate] = []
        seeds = [self._rng.getrandbits(SEED_BITS) for _ in range(count)]
        for batch in batched(seeds, CONFIG.restart_batch_size, strict=False):
            if self._budget.is_exhausted():
                break
            for candidate in self._budget.run_tasks(
                partial(annealer.run_restart, seed) for seed in batch
            ):
                self._budget.step_count += candidate.step_count
                results.append(candidate)
        return sorted({item.key.tobytes(): item for item in results}.values(), key=get_cost)

    def _anneal_keys(
        self, origin: SubstitutionProblem, model: LanguageModel, starts: list[LetterKey]
    ) -> None:
        """Anneal each of `starts` under `model`, and keep the results in order."""
        if self._budget.should_stop():
            return
        annealer = self._get_annealers(origin, model)[1]
        prior_cost = math.log(self._max_weight / self._weights[origin])
        tasks = [
            partial(annealer.anneal_key, start, self._rng.getrandbits(SEED_BITS))
            for start in starts
        ]
        for letters, candidate in self._budget.run_tasks(tasks):
            self._budget.step_count += candidate.step_count
            self._found.append(FoundKey(origin, letters, candidate, candidate.cost + prior_cost))
        self._found.sort(key=lambda key: key.score)


def _get_latest_model(model: LanguageModel) -> LanguageModel:
    """Return `model` if it has a period, or else its latest, since most cryptograms are recent."""
    return model if model.period else load_models(model.file.path)[-2]


def _list_search_models(model: LanguageModel) -> list[LanguageModel]:
    return [model] if model.order else [model, get_rare_word_model(_get_latest_model(model))]


def _list_all_models(model: LanguageModel) -> list[LanguageModel]:
    models = list(dict.fromkeys([model, _get_latest_model(model)]))
    return models if model.order else [*models, *map(get_rare_word_model, models)]
