"""The keys that descend from each start, and which of them gets more work.

A wrong key climbs under more work, as a partly right one does, so a lineage is judged by its best
cost and by the work that this took.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate

_EFFORT_COST_PER_TOKEN = 0.04  # nats, times the log of 1 + a lineage's tasks


@dataclass(eq=False)
class Lineage:
    """The best key that one start has led to, and the tasks that it has had."""

    best: NomenclatorCandidate
    task_count: int = 0

    def add_candidate(self, candidate: NomenclatorCandidate) -> None:
        """Keep `candidate` if it is the best so far."""
        if candidate.cost < self.best.cost:
            self.best = candidate


def rank_lineages(
    lineages: list[Lineage], get_cost: Callable[[NomenclatorCandidate], float]
) -> list[Lineage]:
    """Return `lineages`, the most promising first."""

    def compute_promise_cost(lineage: Lineage) -> float:
        effort_cost = _EFFORT_COST_PER_TOKEN * lineage.best.evidence.token_count
        return get_cost(lineage.best) + effort_cost * math.log1p(lineage.task_count)

    return sorted(lineages, key=compute_promise_cost)
