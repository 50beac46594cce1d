"""Posterior decoding: choose one path through the lattice from the arcs' probabilities."""

from array import array
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from decifra.alignment.lattice import SKIPPED, Arcs

_MIN_PROBABILITY = 0.01
# In expected correct rows: for leaving letters out, for using letters twice, and for a skip that
# is added only to connect the path.
_GAP_PENALTY, _OVERLAP_PENALTY, _FORCED_SKIP_PENALTY = 1, 9, 1


class PathArc(NamedTuple):
    """One code of a path, and the letters that are aligned with it."""

    row: int
    width: int
    position: int
    length: int  # or SKIPPED
    probability: float


_ARC_FIELD_COUNT = len(PathArc._fields)


def find_best_path(arcs: Arcs, row_count: int, max_width: int) -> Iterator[PathArc]:
    """Yield the chain of arcs over all rows that has the most expected correct rows."""
    is_likely = arcs.probabilities > _MIN_PROBABILITY
    likely_arcs = Arcs._make(column[is_likely] for column in arcs)
    row_ends = np.searchsorted(likely_arcs.occurrences, np.arange(row_count + 1) * max_width).data
    occurrences, positions, lengths, probabilities = (column.data for column in likely_arcs)

    # A node is a path, stored as its last arc and its parent. Node 0 is the empty path. Objects
    # would take 400 bytes for each, so these are flat arrays.
    node_fields = array("d", [0] * _ARC_FIELD_COUNT)
    parent_indices = array("q", [0])
    paths_by_row = {0: [(0.0, 0, 0)]}  # the score, the end position and the node of each open path
    for row in range(row_count):
        if not (parents := paths_by_row.pop(row, [])):
            continue
        row_arcs = [
            (occurrences[i] % max_width + 1, positions[i], lengths[i], probabilities[i])
            for i in range(row_ends[row], row_ends[row + 1])
        ]
        if not row_arcs or row_arcs[0][0] > 1:
            _, best_position, _ = max(parents)
            row_arcs.append((1, best_position, SKIPPED, 0))
        for width, start, length, probability in row_arcs:
            score, parent_index = max(
                (score - _GAP_PENALTY * (end < start) - _OVERLAP_PENALTY * (end > start), index)
                for score, end, index in parents
            )
            score += probability * width if probability else -_FORCED_SKIP_PENALTY
            path = score, start + max(length, 0), len(parent_indices)
            paths_by_row.setdefault(row + width, []).append(path)
            node_fields.extend((row, width, start, length, probability))
            parent_indices.append(parent_index)

    _, _, index = max(paths_by_row[row_count], key=itemgetter(0))
    node_indices = array("q")
    while index:
        node_indices.append(index)
        index = parent_indices[index]
    for index in reversed(node_indices):
        offset = index * _ARC_FIELD_COUNT
        arc = node_fields[offset : offset + _ARC_FIELD_COUNT]
        yield PathArc(int(arc[0]), int(arc[1]), int(arc[2]), int(arc[3]), arc[4])
