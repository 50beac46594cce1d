"""Segmentation of a digit stream into codes of one width, and inference of that width."""

from itertools import compress, count, pairwise, zip_longest
from typing import NamedTuple

from decifra.documents.ciphertext import PUNCTUATION, Separator, is_sign_name
from decifra.documents.segmentation.resynchronization import (
    Runs,
    compute_description_length,
    estimate_base,
    resynchronize_runs,
)
from decifra.documents.segmentation.stream_detection import SAMPLE_SYMBOL_COUNT
from decifra.documents.symbol_columns import SymbolColumns

_WIDTHS = (2, 3, 4)
_RESYNCHRONIZED_WIDTHS = (2, 3)
_MAX_PUNCTUATION_FRACTION = 0.04  # of the symbols; a rarer punctuation mark is a code by itself
_MIN_DIVISIBLE_FRACTION = 0.85  # of the runs, for their separator to fall between codes

# Thresholds of `_WidthScore.contrast`.
_MIN_DIVISIBLE_CONTRAST = 0.5  # if every run holds a whole number of codes
_MIN_CONTRAST = 1.5
_DECISIVE_CONTRAST = 2.5
_DECISIVE_RUN_LENGTH_COUNT = 5  # this many different run lengths are not all divisible by accident

_MIN_CODES_PER_ERROR = 50  # more frequent transcription errors indicate codes of mixed length
_MAX_RESYNCHRONIZED_COST_RATIO = 0.9  # relative to the cost of single symbols


class _WidthScore(NamedTuple):
    cost: float  # the description length, in nats
    contrast: float  # nats added by the best other phase, over the square root of the code count


def rank_widths(symbols: SymbolColumns) -> list[int]:
    """Return the plausible widths, likeliest first; only one if the statistics are decisive.

    At the true width, codes recur more often than they do when every boundary is shifted.
    """
    is_truncated = len(symbols) > SAMPLE_SYMBOL_COUNT
    symbols = symbols.get_prefix(SAMPLE_SYMBOL_COUNT)
    codes, base = symbols.codes, estimate_base(symbols.codes)
    runs_by_level = _find_runs_by_level(symbols)
    runs_by_width = {width: runs_by_level[_choose_level(runs_by_level, width)] for width in _WIDTHS}
    costs: dict[int, float] = {}
    decisive_widths = set()
    for width, runs in runs_by_width.items():
        cost, contrast = _score_width(codes, runs, width, base)
        lengths = {end - start for start, end in runs}
        is_divisible = is_truncated or all(length % width == 0 or length == 1 for length in lengths)
        if contrast > (_MIN_DIVISIBLE_CONTRAST if is_divisible else _MIN_CONTRAST):
            costs[width] = cost
            if is_divisible and (
                contrast > _DECISIVE_CONTRAST or len(lengths) >= _DECISIVE_RUN_LENGTH_COUNT
            ):
                decisive_widths.add(width)
    if costs and (best_width := min(costs, key=costs.__getitem__)) in decisive_widths:
        return [best_width]
    symbol_cost = compute_description_length(codes, 1, base)
    # A transcription error hides the contrast, since it shifts the phase of all that follows.
    for width in _RESYNCHRONIZED_WIDTHS:
        runs = resynchronize_runs(codes, runs_by_width[width], width, SAMPLE_SYMBOL_COUNT)
        error_count = len(runs) - len(runs_by_width[width])
        if 0 < error_count <= 1 + len(codes) / width / _MIN_CODES_PER_ERROR:
            cost, contrast = _score_width(codes, runs, width, base)
            if (
                contrast > _DECISIVE_CONTRAST
                and cost < _MAX_RESYNCHRONIZED_COST_RATIO * symbol_cost
            ):
                costs[width] = cost
    # Sampling noise favours wide codes in a short stream of mixed lengths, so they must also be
    # cheaper than single symbols.
    ranking = sorted(costs, key=costs.__getitem__)
    widths = [width for width in ranking if width == 2 or costs[width] < symbol_cost]
    is_even = all((end - start) % 2 == 0 for start, end in runs_by_level[Separator.BREAK])
    return list(dict.fromkeys([*widths, *([2, 1] if is_even else [1, 2])]))


def compute_code_lengths(symbols: SymbolColumns, width: int) -> list[int]:
    """Return each code's length: `width`, or less where a symbol was lost or is left over."""
    level = _choose_level(_find_runs_by_level(symbols.get_prefix(SAMPLE_SYMBOL_COUNT)), width)
    runs = resynchronize_runs(symbols.codes, _find_runs(symbols, level), width, SAMPLE_SYMBOL_COUNT)
    lengths = []
    for start, end in runs:
        code_count, remainder = divmod(end - start, width)
        lengths += [width] * code_count + [remainder] * (remainder > 0)
    return lengths


def _find_runs(symbols: SymbolColumns, level: Separator) -> Runs:
    """Split `symbols` at separators of at least `level`, named signs and rare punctuation."""
    codes = symbols.codes
    max_count = _MAX_PUNCTUATION_FRACTION * len(codes)
    standalone_codes = {
        code
        for code in set(codes)
        if is_sign_name(code) or (code in PUNCTUATION and codes.count(code) < max_count)
    }
    levels = {separator for separator in Separator if separator >= level}
    edges = {0, len(symbols), *compress(count(), map(levels.__contains__, symbols.separators))}
    if standalone_codes:
        for index in compress(count(), map(standalone_codes.__contains__, codes)):
            edges |= {index, index + 1}
    return list(pairwise(sorted(edges)))


def _find_runs_by_level(symbols: SymbolColumns) -> dict[Separator, Runs]:
    levels = Separator.GAP, Separator.LINE, Separator.BREAK
    return {level: _find_runs(symbols, level) for level in levels}


def _choose_level(runs_by_level: dict[Separator, Runs], width: int) -> Separator:
    """Return the weakest separator that falls between codes of `width` symbols."""
    for level in (Separator.GAP, Separator.LINE):
        lengths = [end - start for start, end in runs_by_level[level] if end - start > 1]
        if sum(length % width == 0 for length in lengths) >= _MIN_DIVISIBLE_FRACTION * len(lengths):
            return level
    return Separator.BREAK


def _score_width(symbols: list[str], runs: Runs, width: int, base: int) -> _WidthScore:
    phase_costs = []
    for phase in range(width):
        codes: list[str] = []
        for start, end in runs:  # each run is rotated, so that every phase has as many codes
            rotated = symbols[start + phase : end] + symbols[start : min(start + phase, end)]
            codes += map("".join, zip_longest(*[iter(rotated)] * width, fillvalue=""))
        phase_costs.append(compute_description_length(codes, width, base))
    contrast = (min(phase_costs[1:]) - phase_costs[0]) / (len(symbols) / width) ** 0.5
    return _WidthScore(phase_costs[0], contrast)
