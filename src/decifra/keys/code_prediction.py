"""Predict the missing codes of a key whose numbers run in the order of its values.

Many keys number their letters and syllables at a constant step, often in several parallel series
of homophones. A prediction is made only where most of the known cells show one step.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise, product

type Numbers = Mapping[str, set[int]]  # The known code numbers of each label.

# Letters that period alphabets omit, in descending order of how often they do.
_OPTIONAL_LETTERS = ("j", "v", "w", "k", "y", "x")
_MIN_STEP_COUNT = 3  # Pairs of cells that must show a step.
_MIN_STEP_FRACTION = 0.6  # Of the pairs of neighboring known cells.
_MAX_HOMOPHONE_COUNT = 12  # A cell with more codes is ignored, which bounds the pairs.
_MAX_GAP_LENGTH = 5  # Consecutive labels that are interpolated.
_MIN_ROW_CELL_COUNT = 2  # Cells of a row that must lie on one series.


def predict_sequence(labels: Sequence[str], numbers: Numbers) -> dict[str, set[int]]:
    """Return the numbers that lie between known ones, for `labels` in alphabetical order.

    The result may repeat known numbers.
    """
    known = [
        (index, numbers[label])
        for index, label in enumerate(labels)
        if 0 < len(numbers.get(label, ())) <= _MAX_HOMOPHONE_COUNT
    ]
    step = _find_step(
        [
            [second - first for first, second in product(left, right)]
            for (left_index, left), (right_index, right) in pairwise(known)
            if right_index == left_index + 1
        ]
    )
    predictions: dict[str, set[int]] = {}
    if step is None:
        return predictions
    for rank, (left_index, left) in enumerate(known):
        for number in left:
            for right_index, right in known[rank + 1 : rank + 2 + _MAX_GAP_LENGTH]:
                gap = _find_gap_labels(
                    labels[left_index + 1 : right_index], numbers, number, right, step
                )
                if gap is not None:
                    for offset, label in enumerate(gap, 1):
                        predictions.setdefault(label, set()).add(number + step * offset)
                    break
    return predictions


def predict_grid(rows: Mapping[str, Sequence[set[int]]]) -> dict[str, list[set[int]]]:
    """Return the numbers of each cell of `rows`, which are in alphabetical order of their labels.

    A row is completed from two of its cells, or from the rows before and after it. The result
    may repeat known numbers.
    """
    known_cells = {
        label: [
            (column, cell)
            for column, cell in enumerate(row)
            if 0 < len(cell) <= _MAX_HOMOPHONE_COUNT
        ]
        for label, row in rows.items()
    }
    step = _find_step(
        [
            [
                (second - first) // (right_column - left_column)
                for first, second in product(left, right)
                if (second - first) % (right_column - left_column) == 0
            ]
            for cells in known_cells.values()
            for (left_column, left), (right_column, right) in pairwise(cells)
        ]
    )
    if step is None:
        return {}
    # The origin of a series is the number that it has in the first column.
    origin_counts = {
        label: Counter(number - step * column for column, cell in cells for number in cell)
        for label, cells in known_cells.items()
    }
    origins = {
        label: {
            origin
            for origin, count in counts.items()
            if count >= min(_MIN_ROW_CELL_COUNT, len(known_cells[label]))
        }
        for label, counts in origin_counts.items()
    }
    for label, predicted_origins in predict_sequence(list(rows), origins).items():
        origins[label] |= predicted_origins
    # A cell that has a code for each series is complete, even if one of them is out of order.
    return {
        label: [
            {origin + step * column for origin in origins[label] if len(cell) < len(origins[label])}
            for column, cell in enumerate(row)
        ]
        for label, row in rows.items()
    }


def _find_step(steps_by_pair: Sequence[list[int]]) -> int | None:
    """Return the most frequent step, or None if too few pairs of cells allow it.

    Each pair lists a step for each combination of its homophones.
    """
    counts = Counter(step for steps in steps_by_pair for step in steps if step)
    best_step = max(sorted(counts, key=abs), key=counts.__getitem__, default=None)
    pair_count = sum(best_step in steps for steps in steps_by_pair)
    min_count = max(_MIN_STEP_COUNT, _MIN_STEP_FRACTION * len(steps_by_pair))
    return best_step if pair_count >= min_count else None


def _find_gap_labels(
    labels: Sequence[str], numbers: Numbers, start: int, ends: set[int], step: int
) -> list[str] | None:
    """Return the `labels` that fill the steps from `start` to one of `ends`, or else None.

    Optional letters without a known number are dropped, the likeliest first, until the rest fit.
    """
    optional = [label for label in _OPTIONAL_LETTERS if label in labels and not numbers.get(label)]
    for dropped_count in range(len(optional) + 1):
        gap = [label for label in labels if label not in optional[:dropped_count]]
        if len(gap) <= _MAX_GAP_LENGTH and start + step * (len(gap) + 1) in ends:
            return gap
    return None
