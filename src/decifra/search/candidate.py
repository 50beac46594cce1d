"""A key with its description length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from decifra.search.protocols import Evidence, SearchProblem

_COST_DECIMALS = 9


class CostBreakdown(NamedTuple):
    """The description length of a ciphertext under one key, in nats."""

    plaintext: float
    """The cost of the plaintext under the language model."""
    channel: float
    """The cost of the encipherer's choices given plaintext and key, such as among homophones."""
    key: float
    """The cost of the key under the family's prior."""
    total: float
    """The sum of the three parts, which ranks candidates. The scorer supplies it, because a sum in
    another order can differ in its last bits, and so reorder tied candidates."""

    @classmethod
    def from_parts(cls, plaintext: float, channel: float, key: float) -> Self:
        """Create a breakdown whose total is the sum of the parts in this order."""
        return cls(plaintext, channel, key, plaintext + channel + key)


@dataclass(frozen=True, eq=False)
class Candidate[K]:
    """A key of `problem`. Candidates compare by identity."""

    problem: SearchProblem[K, Any]
    key: K
    costs: CostBreakdown
    step_count: int
    """The work that produced this candidate, which the search charges to its budget."""
    is_rescored: bool
    """Whether `costs` come from the full scorer. Only such costs compare between stages."""

    @property
    def cost(self) -> float:
        """The total description length, in nats."""
        return self.costs.total

    @cached_property
    def evidence(self) -> Evidence:
        """The comparison of `cost` with the null model."""
        return self.problem.compute_evidence(self.costs.total)

    def is_similar_to(self, other: Self, min_similarity: float) -> bool:
        """Return whether `other` has the same problem and agrees on that fraction of tokens."""
        problem = self.problem
        return (
            problem is other.problem and problem.compute_similarity(self, other) >= min_similarity
        )


def get_cost(candidate: Candidate[Any]) -> float:
    """Return the total cost of `candidate`, as a sort key."""
    return candidate.costs.total


def subtract_costs(first: float, second: float) -> float:
    """Return `first - second` without rounding noise, for comparison with a margin.

    Language models quantize their costs, so a difference often equals a margin exactly.
    """
    return round(first - second, _COST_DECIMALS)
