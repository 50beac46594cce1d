"""Tests of whether groups of one length are codes, or only divide a stream as in a telegram."""

import math
from collections import Counter
from itertools import pairwise

_SAMPLE_GROUP_COUNT = 2000
# Codes recur this many times as often as the strings that straddle their boundaries, plus a margin.
_MIN_REPEAT_RATIO, _MIN_REPEAT_MARGIN = 1.5, 2
_MIN_DEPENDENCE_SCORE = 3.0  # standard deviations of a chi-squared statistic


def has_recurring_groups(groups: list[str], width: int) -> bool:
    """Return whether `groups` of `width` characters recur more often than shifted groups do."""
    text = "".join(group for group in groups[:_SAMPLE_GROUP_COUNT] if len(group) == width)

    def count_repeats(phase: int) -> int:
        shifted = [text[start : start + width] for start in range(phase, len(text), width)]
        return len(shifted) - len(set(shifted))

    shifted_count = max(map(count_repeats, range(1, width)))
    return count_repeats(0) > _MIN_REPEAT_RATIO * shifted_count + _MIN_REPEAT_MARGIN


def has_dependent_digits(groups: list[str], width: int) -> bool:
    """Return whether each digit of `groups` predicts the next, as in a stream of shorter codes.

    The null hypothesis lets each position in a group have its own digit frequencies.
    """
    text = "".join(group for group in groups[:_SAMPLE_GROUP_COUNT] if len(group) == width)
    expected_counts: dict[tuple[str, str], float] = {}
    for position in range(width):
        second_digits = text[position + 1 :: width]
        first_counts = Counter(text[position:-1:width])
        for second, second_count in Counter(second_digits).items():
            for first, first_count in first_counts.items():
                expected_count = first_count * second_count / len(second_digits)
                pair = first, second
                expected_counts[pair] = expected_counts.get(pair, 0) + expected_count
    counts = Counter(pairwise(text))
    statistic = sum((counts[pair] - mean) ** 2 / mean for pair, mean in expected_counts.items())
    degrees_of_freedom = max(1, len(set(text)) - 1) ** 2
    threshold = degrees_of_freedom + _MIN_DEPENDENCE_SCORE * math.sqrt(2 * degrees_of_freedom)
    return statistic > threshold
