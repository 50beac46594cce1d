"""The selection of candidates for the expensive steps: rescoring, refinement and perturbation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from decifra.search.candidate import Candidate, get_cost, subtract_costs
from decifra.search.protocols import SearchProblem


@dataclass(frozen=True)
class PoolConfig:
    """The tuning constants of a `CandidatePool`. Costs are in nats."""

    max_alternative_count: int = 15
    """Candidates besides the best that a thorough round rescores."""
    untried_bonus_count: int = 2
    """Extra candidates allowed for problems or groups that have not had a turn."""
    leading_group_count: int = 2
    """Leading groups whose best new candidate a thorough round rescores, whatever its cost."""
    max_model_count: int = 3
    """Each full scorer takes some 50 MB, so only the best candidates may load a further one."""
    margin: float = 15.0
    """How far behind the best an alternative may be, and still win once it is refined."""
    margin_per_token: float = 0.03
    """The growth of `margin` with the length of the text."""
    duplicate_similarity: float = 0.8
    duplicate_margin: float = 3.0
    """A candidate is a duplicate of a processed one that is this similar, unless it is cheaper by
    this margin."""
    max_pending_count: int = 40
    """Rescored candidates that are kept for refinement in later rounds."""
    max_perturbed_count: int = 3
    perturbation_margin: float = 20.0
    """How far behind the best a refined candidate may be, and still be perturbed."""
    perturbation_similarity: float = 0.6
    """Candidates that share this fraction of tokens are not perturbed in the same round."""
    failure_penalty: float = 25.0
    """The handicap for each round of perturbation that left a group without evidence."""
    failure_penalty_token_count: int = 600
    """Beyond this length, `failure_penalty` grows in proportion to the text."""


class CandidatePool[C: Candidate[Any]]:
    """Holds the refined candidates, and remembers which others have been processed."""

    def __init__(
        self, config: PoolConfig, compute_prior_bonus: Callable[[SearchProblem[Any, C]], float]
    ) -> None:
        """`compute_prior_bonus` returns the nats by which a problem's candidates are favoured."""
        self.candidates: list[C] = []  # Refined, best first.
        self._config, self._compute_prior_bonus = config, compute_prior_bonus
        self._selected: list[C] = []  # Results of restarts that were selected for rescoring.
        self._pending: list[C] = []  # Rescored, but not yet refined.
        self._perturbation_counts: Counter[SearchProblem[Any, C]] = Counter()

    def add_candidate(self, candidate: C) -> None:
        """Record a refined candidate."""
        self.candidates = sorted([*self.candidates, candidate], key=get_cost)

    def compute_model_lead(self) -> float:
        """Return the nats by which the best candidate beats all other language models, or 0."""
        for other in self.candidates[1:]:
            if other.problem.model != self.candidates[0].problem.model:
                return other.cost - self.candidates[0].cost
        return 0

    def select_for_rescoring(
        self, ranked: list[C], leading_groups: list[list[C]], is_thorough: bool
    ) -> list[C]:
        """Select the best of the restarts' `ranked` candidates and its close alternatives.

        With `is_thorough`, also select from `leading_groups`. Duplicates are never selected.
        """
        config, best, selected = self._config, ranked[0], self._selected
        previous_count = len(selected)
        first_new_members = chain.from_iterable(
            islice((member for member in group if self._is_new(member, selected)), 1)
            for group in leading_groups
        )
        leaders = list(islice(first_new_members, config.leading_group_count * is_thorough))
        max_count = 1 + config.max_alternative_count * is_thorough
        margin = self._compute_margin(best)
        for candidate in [*ranked, *leaders]:
            models = {other.problem.model for other in selected}
            is_untried = not any(other.problem is candidate.problem for other in selected)
            is_alternative = (
                subtract_costs(candidate.cost, best.cost) < margin
                and len(selected) - previous_count
                < max_count + config.untried_bonus_count * is_untried
                and (candidate.problem.model in models or len(models) < config.max_model_count)
            )
            is_eligible = candidate is best or is_alternative or candidate in leaders
            if is_eligible and self._is_new(candidate, selected):
                selected.append(candidate)
        return selected[previous_count:]

    def select_for_refinement(self, rescored: list[C], is_thorough: bool) -> list[C]:
        """Select the best of `rescored` and of the pending ones, and close ones of new groups."""
        config = self._config
        ranked = sorted(self._pending + rescored, key=self._compute_adjusted_cost)
        selected: list[C] = []
        for candidate in ranked:
            processed = self.candidates + selected
            max_count = 2 if is_thorough else 1
            if (
                selected
                and not any(other.problem is candidate.problem for other in processed)
                and subtract_costs(candidate.cost, selected[0].cost)
                < self._compute_margin(candidate)
            ):
                max_count += config.untried_bonus_count
            if len(selected) < max_count and self._is_new(candidate, processed):
                selected.append(candidate)
        remaining = [candidate for candidate in ranked if candidate not in selected]
        self._pending = remaining[: config.max_pending_count]
        return selected

    def select_for_perturbation(self) -> list[C]:
        """Select the best refined candidate, and close alternatives that are dissimilar to it."""
        config = self._config
        best, *alternatives = sorted(self.candidates, key=self._compute_adjusted_cost)
        best_cost, selected = self._compute_adjusted_cost(best), [best]
        for candidate in alternatives:
            excess_cost = subtract_costs(self._compute_adjusted_cost(candidate), best_cost)
            if (
                excess_cost < config.perturbation_margin
                and len(selected) < config.max_perturbed_count
                and not any(
                    candidate.is_similar_to(other, config.perturbation_similarity)
                    for other in selected
                )
            ):
                selected.append(candidate)
        self._perturbation_counts.update({candidate.problem for candidate in selected})
        return selected

    def _compute_adjusted_cost(self, candidate: C) -> float:
        """Return the cost of `candidate` with its prior, and a penalty for fruitless work on it.

        A wrong key improves a little with each perturbation, and must not starve the others.
        """
        config, problem = self._config, candidate.problem
        has_no_evidence = candidate.evidence.log_likelihood_ratio < 0
        failure_count = self._perturbation_counts[candidate.problem] * has_no_evidence
        length_factor = max(1, len(problem.ciphertext) / config.failure_penalty_token_count)
        penalty = config.failure_penalty * failure_count * length_factor
        return candidate.cost + penalty - self._compute_prior_bonus(problem)

    def _compute_margin(self, candidate: C) -> float:
        config = self._config
        return config.margin + config.margin_per_token * len(candidate.problem.ciphertext)

    def _is_new(self, candidate: C, processed: Sequence[C]) -> bool:
        config = self._config
        return not any(
            subtract_costs(other.cost, candidate.cost) < config.duplicate_margin
            and candidate.is_similar_to(other, config.duplicate_similarity)
            for other in processed
        )
