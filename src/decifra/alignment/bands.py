"""Select the cells of the lattice to visit. Narrow bands keep time and memory linear."""

from collections.abc import Sequence

import numpy as np

from decifra.alignment.lattice import SKIPPED, Arcs, Band, IntArray

_MARGIN = 8  # letters on each side of a path
_MAX_RADIUS = 150  # letters on each side, however far apart the points are
_DRIFT_FACTOR = 3.5  # letters of radius per square root of the distance in rows from a point
_MAX_SURPLUS_PER_ROW = 0.3  # letters of radius per row, where the two texts differ in length
_MAX_FULL_SEGMENT_ROWS = _MAX_RADIUS // 3  # up to here, a passage may be skipped at any row


def build_band_through(
    rows: Sequence[int] | IntArray, positions: Sequence[int] | IntArray, letter_count: int
) -> Band:
    """Return the band along the line through the points (`rows`, `positions`).

    `rows` must ascend. The band widens with the distance from the nearest point.
    """
    point_rows, point_positions = np.asarray(rows), np.asarray(positions)
    band_rows = np.arange(point_rows[0], point_rows[-1] + 1)
    centres = np.interp(band_rows, point_rows, point_positions)
    next_points = np.searchsorted(point_rows, band_rows).clip(1, len(point_rows) - 1)
    rows_behind = band_rows - point_rows[next_points - 1]
    rows_ahead = point_rows[next_points] - band_rows
    start_positions, end_positions = point_positions[next_points - 1], point_positions[next_points]
    distances = np.minimum(rows_behind, rows_ahead)
    radii = _MARGIN + _DRIFT_FACTOR * np.sqrt(distances)
    # Where the two texts differ in length, the surplus may lie anywhere between the points.
    surpluses = np.abs(end_positions - start_positions - rows_behind - rows_ahead)
    radii = np.minimum(radii + np.minimum(surpluses, distances * _MAX_SURPLUS_PER_ROW), _MAX_RADIUS)
    low = np.maximum(centres - radii, start_positions - _MARGIN)
    high = np.minimum(centres + radii, end_positions + _MARGIN)
    is_short = rows_behind + rows_ahead <= _MAX_FULL_SEGMENT_ROWS
    low = np.where(is_short, np.minimum(low, start_positions + rows_behind - _MARGIN), low)
    high = np.where(is_short, np.maximum(high, end_positions - rows_ahead + _MARGIN), high)
    low[0], high[-1] = point_positions[0], point_positions[-1]
    return _connect_rows(
        int(point_rows[0]), low.astype(np.int64), high.astype(np.int64), letter_count
    )


def build_band_around(arcs: Arcs, band: Band, max_width: int, letter_count: int) -> Band:
    """Return the cells that `arcs` touch, with a margin, between the two ends of `band`."""
    start_rows = arcs.occurrences // max_width - band.first_row
    end_rows = start_rows + np.where(arcs.lengths == SKIPPED, 1, arcs.occurrences % max_width + 1)
    end_positions = arcs.positions + arcs.lengths.clip(0)
    low, high = np.full(len(band.low), letter_count), np.zeros(len(band.low), np.int64)
    for rows, positions in ((start_rows, arcs.positions), (end_rows, end_positions)):
        np.minimum.at(low, rows, positions - _MARGIN)
        np.maximum.at(high, rows, positions + _MARGIN)
    low[0], high[-1] = band.low[0], band.high[-1]
    return _connect_rows(band.first_row, low, high, letter_count)


def widen_band(band: Band, margin: int, letter_count: int) -> Band:
    """Return `band` with `margin` more letters on each side."""
    return _connect_rows(band.first_row, band.low - margin, band.high + margin, letter_count)


def restrict_band(band: Band, junctions: Sequence[tuple[int, int]], letter_count: int) -> Band:
    """Return `band` with each row confined to its own text, so that paths pass all `junctions`."""
    if not junctions:
        return band
    junction_rows, junction_positions = np.array(junctions).T
    rows = band.first_row + np.arange(len(band.low))
    edges = np.array([0, *junction_positions, letter_count])
    text_indices = np.searchsorted(junction_rows, rows)
    starts, ends = edges[text_indices], edges[text_indices + 1]
    low = np.where(np.isin(rows - 1, junction_rows), starts, band.low.clip(starts, ends))
    high = np.where(np.isin(rows, junction_rows), ends, band.high.clip(starts, ends))
    return Band(band.first_row, low, high)


def _connect_rows(first_row: int, low: IntArray, high: IntArray, letter_count: int) -> Band:
    """Return a band whose edges never decrease, and in which each row overlaps the next."""
    start, end = int(np.clip(low[0], 0, letter_count)), int(np.clip(high[-1], 0, letter_count))
    low = np.minimum.accumulate(low[::-1])[::-1].clip(start, end)
    high = np.maximum(np.maximum.accumulate(high), np.append(low[1:], end)).clip(start, end)
    return Band(first_row, low, high)
