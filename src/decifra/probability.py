"""Code lengths, in nats, that several packages share."""

from collections.abc import Iterable
from math import lgamma


def compute_dirichlet_multinomial_cost(
    outcomes: Iterable[tuple[float, float]], unseen_weight: float = 0.0
) -> float:
    """Return the cost in nats of a sequence whose distribution has a Dirichlet prior.

    Each of `outcomes` is an outcome's count and its prior weight. `unseen_weight` is the total
    prior weight of the outcomes that are not listed, all of which have the count 0.
    """
    total_count, total_weight, cost = 0.0, unseen_weight, 0.0
    for count, weight in outcomes:
        total_count, total_weight = total_count + count, total_weight + weight
        cost -= lgamma(count + weight) - lgamma(weight)
    return cost + lgamma(total_count + total_weight) - lgamma(total_weight)
