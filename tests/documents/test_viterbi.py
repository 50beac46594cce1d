import math
import random
from itertools import accumulate, pairwise

import pytest

from decifra.documents.segmentation import find_best_segmentation


def iter_compositions(total, max_part):
    if total == 0:
        yield []
    for first in range(1, min(total, max_part) + 1):
        yield from ([first, *rest] for rest in iter_compositions(total - first, max_part))


@pytest.mark.parametrize("from_end", [False, True])
@pytest.mark.parametrize("symbol_count", range(9))
def test_find_best_segmentation_matches_exhaustive_search(symbol_count, from_end):
    rng = random.Random(symbol_count)
    positions = range(symbol_count + 1)
    costs = {(start, end): rng.random() for start in positions for end in positions}
    costs[1, 3] = math.inf
    boundary_costs = [rng.uniform(-1, 1) for _ in range(symbol_count)]

    def compute_total_cost(lengths):
        edges = list(accumulate(lengths, initial=0))
        code_cost = sum(costs[code] for code in pairwise(edges))
        return code_cost + sum(boundary_costs[edge] for edge in edges[1:-1])

    lengths = find_best_segmentation(
        symbol_count, 3, lambda *code: costs[code], boundary_costs=boundary_costs, from_end=from_end
    )
    assert lengths == min(iter_compositions(symbol_count, 3), key=compute_total_cost)


def test_find_best_segmentation_breaks_ties_by_direction():
    assert find_best_segmentation(5, 3, lambda *_: 1.0) == [2, 3]
    assert find_best_segmentation(5, 3, lambda *_: 1.0, from_end=True) == [3, 2]


def test_find_best_segmentation_rejects_input_without_finite_path():
    with pytest.raises(ValueError, match="3 symbols with max_length=2"):
        find_best_segmentation(3, 2, lambda start, end: 0 if end - start == 2 else math.inf)
