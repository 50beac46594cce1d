"""The bands and settings from which EM is started, the most promising first."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from decifra.alignment.anchors import Anchor, find_anchors, match_repetition_pattern
from decifra.alignment.bands import build_band_through
from decifra.alignment.em_training import TrainingSettings
from decifra.alignment.lattice import NO_ARCS, Band
from decifra.alignment.problem import AlignmentProblem

FREE_GAP_SETTINGS = TrainingSettings(gap_extension_weight=1.0)

_TYPICAL_STREAM_WIDTH = 2
_STREAM_WIDTHS = (2, 0, 1, 3)  # the values of `preferred_width` to try
_MAX_CODES_AT_ONCE = 1500  # a longer text is learned on a window first
_MAX_ANCHORED_ROWS = 6000  # with anchors, it is learned up to the first one from this row on
_WINDOW_CODES = 600
# A window's ends may lie off its line by a base plus a rate times their distance in rows.
_BASE_END_SLACK, _END_SLACK_RATE = 10, 0.12
_PATTERN_LENGTH = 80  # rows whose repetition pattern is matched with the plaintext's
_PATTERN_WINDOW_ROWS = 200
# For a plaintext that covers only the start or the end of the ciphertext.
_PARTIAL_MEAN_LENGTHS = (1.0, 1.4, 0.8)
_PARTIAL_GAP_EXTENSION_WEIGHT = 0.95
_RANDOM_START_CONCENTRATIONS = (1.5, 0.2, 1.5, 0.2)


def generate_initializations(
    problem: AlignmentProblem, anchors: Sequence[Anchor]
) -> Iterator[tuple[Band, TrainingSettings]]:
    """Yield where and how to start EM. `anchors` are cells known to be near the alignment."""
    row_count, letter_count = problem.row_count, problem.letter_count
    rows_per_code = _TYPICAL_STREAM_WIDTH if problem.is_stream else 1
    letters_per_row = letter_count / row_count
    window_rows = min(row_count, _WINDOW_CODES * rows_per_code)
    corners = (0, 0), (row_count, letter_count)
    if not anchors and (problem.hints or any(problem.pins.values())):
        anchors = find_anchors(problem, NO_ARCS)

    # The two texts cover each other.
    rows, positions = list_waypoints(problem, anchors)
    if max(np.diff(rows)) <= _MAX_CODES_AT_ONCE * rows_per_code or anchors:
        point_count = max(1, int(np.searchsorted(rows, _MAX_ANCHORED_ROWS))) + 1
        main_bands = [build_band_through(rows[:point_count], positions[:point_count], letter_count)]
    else:
        main_bands = [
            _build_window(problem, corner, window_rows, letters_per_row) for corner in corners
        ]
    for width in _STREAM_WIDTHS if problem.is_stream else (0,):
        for band in main_bands:
            yield band, TrainingSettings(letters_per_row * (width or rows_per_code), width)

    # Concatenated texts that overlap only in part are aligned again, each by itself.
    if not problem.junctions:
        yield from _generate_partial_initializations(problem, window_rows, rows_per_code)

    # They cover each other, but the first runs ended in a local optimum.
    for seed, concentration in enumerate(_RANDOM_START_CONCENTRATIONS, 1):
        mean_length = letters_per_row * rows_per_code
        settings = TrainingSettings(mean_length, concentration=concentration, seed=seed)
        yield main_bands[seed % len(main_bands)], settings


def _generate_partial_initializations(
    problem: AlignmentProblem, window_rows: int, rows_per_code: int
) -> Iterator[tuple[Band, TrainingSettings]]:
    """Yield windows of at most `window_rows` rows, for texts that do not cover each other."""
    row_count, letter_count = problem.row_count, problem.letter_count
    corners = (0, 0), (row_count, letter_count)

    # They overlap somewhere.
    if not problem.is_stream:
        row, position = match_repetition_pattern(
            problem.codes[:, 0], problem.plaintext.code_points, _PATTERN_LENGTH
        )
        centre = min(row + _PATTERN_LENGTH // 2, row_count), position + _PATTERN_LENGTH // 2
        band = _build_window(problem, centre, min(row_count, _PATTERN_WINDOW_ROWS), 1.0)
        yield band, FREE_GAP_SETTINGS

    # They share their start or their end.
    width = _TYPICAL_STREAM_WIDTH if problem.is_stream else 0
    for mean_length in _PARTIAL_MEAN_LENGTHS:
        covered_rows = letter_count / mean_length * rows_per_code
        partial_rows = min(int(np.clip(covered_rows, 1, window_rows // 2 + 1)), row_count)
        for corner in corners:
            band = _build_window(problem, corner, partial_rows, mean_length / rows_per_code)
            yield band, TrainingSettings(mean_length, width, _PARTIAL_GAP_EXTENSION_WEIGHT)


def list_waypoints(
    problem: AlignmentProblem, anchors: Sequence[Anchor]
) -> tuple[list[int], list[int]]:
    """Return the rows and the positions of the corners, the junctions and `anchors`.

    An anchor that pairs a ciphertext with another pair's plaintext is dropped.
    """
    corners = [(0, 0), *problem.junctions, (problem.row_count, problem.letter_count)]
    corner_rows, positions = [row for row, _ in corners], dict(corners)
    for row, position in anchors:
        index = bisect_left(corner_rows, row)
        is_inner_row = 0 < row < problem.row_count and row != corner_rows[index]
        if is_inner_row and corners[index - 1][1] <= position <= corners[index][1]:
            positions[row] = position
    rows = sorted(positions)
    return rows, [positions[row] for row in rows]


def _build_window(
    problem: AlignmentProblem, anchor: Anchor, row_count: int, letters_per_row: float
) -> Band:
    """Return a band of `row_count` rows that passes `anchor` and fans out from it."""
    row, position = anchor
    first_row = int(np.clip(row - row_count // 2, 0, problem.row_count - row_count))
    rows = np.unique([first_row, row, first_row + row_count])
    distances = rows - row
    slacks = np.sign(distances) * (_END_SLACK_RATE * np.abs(distances) + _BASE_END_SLACK)
    positions = (position + distances * letters_per_row + slacks).clip(0, problem.letter_count)
    return build_band_through(rows, positions.astype(np.int64), problem.letter_count)
