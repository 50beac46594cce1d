"""The division of dated text into periods, and the weights that mix them into a model."""

from collections import Counter
from collections.abc import Iterable, Sequence

from decifra.models.storage import Period

type YearSizes = Counter[int | None]  # characters of text in each year; None is undated text

MODERN_PERIOD = Period("modern", None, None)
SINGLE_PERIOD = Period("all", None, None)
_THESIS_PERIODS = [
    Period("1050", 1050, 1099),
    *(Period(str(year), year, year + 99) for year in range(1100, 1900, 100)),
    MODERN_PERIOD,
]
_UNDATED_FIRST_YEAR = 1900  # a period without years covers this year and all later ones
_LATEST_YEAR = 9999

# Centuries are merged until each period has this many characters.
_SHIPPED_MIN_CHARACTERS = 700_000
# For a user's corpus the minimum is its size divided by _USER_MAX_PERIODS, within these two.
_USER_MIN_CHARACTERS = 5_000
_USER_MAX_PERIODS = 20

# An adjacent period's counts are weighted to total this many letters, or the target period's own
# number if that is smaller. More helps a small period, and blurs the differences between periods.
_NEIGHBOUR_LETTERS = 600_000
_MAX_NEIGHBOUR_WEIGHT = 0.3
_WEIGHT_DECAY = 0.3  # the factor for each further period of distance
_MIN_WEIGHT = 0.003


def choose_shipped_periods(sizes: YearSizes, language: str) -> list[Period]:
    """Return the periods of a shipped model: the thesis's for German, or else merged centuries."""
    return _THESIS_PERIODS if language == "de" else _merge_centuries(sizes, _SHIPPED_MIN_CHARACTERS)


def choose_user_periods(sizes: YearSizes) -> list[Period]:
    """Return merged centuries, or a single period if half or more of the text is undated."""
    if 2 * sizes[None] >= sizes.total():
        return [SINGLE_PERIOD]
    min_characters = max(_USER_MIN_CHARACTERS, sizes.total() // _USER_MAX_PERIODS)
    return _merge_centuries(sizes, min(_SHIPPED_MIN_CHARACTERS, min_characters))


def find_nearest_period(periods: Iterable[Period], year: int | None) -> Period:
    """Return the one of `periods` nearest to `year`, or the latest if `year` is None."""
    target_year = _LATEST_YEAR if year is None else year
    return min(periods, key=lambda period: _compute_year_distance(period, target_year))


def compute_period_weights(periods: Sequence[Period], target: Period) -> dict[Period, float]:
    """Return the mixture for `target`: weight 1 for itself, and less for nearby `periods`."""
    weights, target_index = {target: 1.0}, periods.index(target)
    for index, period in enumerate(periods):
        distance = abs(index - target_index)
        size_ratio = min(_NEIGHBOUR_LETTERS, target.letters) / period.letters
        weight = min(_MAX_NEIGHBOUR_WEIGHT, size_ratio) * _WEIGHT_DECAY ** (distance - 1)
        if distance and weight >= _MIN_WEIGHT:
            weights[period] = weight
    return weights


def _merge_centuries(sizes: YearSizes, min_characters: int) -> list[Period]:
    """Merge the smallest century with its nearest neighbour until each has `min_characters`."""
    span_sizes: Counter[tuple[int, int]] = Counter()  # by (first year, last year)
    for year, size in sizes.items():
        if year is not None:
            span_sizes[year // 100 * 100, year // 100 * 100 + 99] += size
    while len(span_sizes) > 1 and min(span_sizes.values()) < min_characters:
        first, last = min(sorted(span_sizes), key=span_sizes.__getitem__)
        size = span_sizes.pop((first, last))
        neighbour = min(
            span_sizes,
            key=lambda span: (max(span[0] - last, first - span[1]), span_sizes[span], span),
        )
        merged_span = min(first, neighbour[0]), max(last, neighbour[1])
        span_sizes[merged_span] = size + span_sizes.pop(neighbour)
    return [
        Period(f"{-first}bc" if first < 0 else str(first), first, last)
        for first, last in sorted(span_sizes)
    ] or [MODERN_PERIOD]


def _compute_year_distance(period: Period, year: int) -> int:
    """Return the number of years by which `year` lies outside `period`."""
    if period.first_year is None or period.last_year is None:
        return max(0, _UNDATED_FIRST_YEAR - year)
    return max(0, period.first_year - year, year - period.last_year)
