"""The paths through a grid that a route cipher follows."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

type IndexArray = NDArray[np.intp]
# Takes each cell's row and column, and returns sort keys, the most significant first.
type _PathRule = Callable[[IndexArray, IndexArray], tuple[IndexArray, ...]]

CORNERS = ("top-left", "top-right", "bottom-left", "bottom-right")


def _rank_spiral(rows: IndexArray, columns: IndexArray) -> tuple[IndexArray, ...]:
    """A spiral inward from the top left that starts along the row."""
    ring = np.minimum(
        np.minimum(rows, rows.max() - rows), np.minimum(columns, columns.max() - columns)
    )
    is_returning = (rows != ring) & (columns != columns.max() - ring)
    return ring, is_returning.astype(np.intp), (rows + columns) * (1 - 2 * is_returning)


def _alternate(lines: IndexArray, offsets: IndexArray) -> tuple[IndexArray, ...]:
    return lines, offsets * (1 - lines % 2 * 2)


_PATH_RULES: dict[str, _PathRule] = {
    "rows": lambda rows, columns: (rows, columns),
    "columns": lambda rows, columns: (columns, rows),
    "alternating-rows": _alternate,
    "alternating-columns": lambda rows, columns: _alternate(columns, rows),
    "diagonals-by-row": lambda rows, columns: (rows + columns, rows),
    "diagonals-by-column": lambda rows, columns: (rows + columns, columns),
    "alternating-diagonals-by-row": lambda rows, columns: _alternate(rows + columns, rows),
    "alternating-diagonals-by-column": lambda rows, columns: _alternate(rows + columns, columns),
    "spiral-by-row": _rank_spiral,
    "spiral-by-column": lambda rows, columns: _rank_spiral(columns, rows),
    "outward-spiral-by-row": lambda rows, columns: tuple(
        -key for key in _rank_spiral(rows, columns)
    ),
    "outward-spiral-by-column": lambda rows, columns: tuple(
        -key for key in _rank_spiral(columns, rows)
    ),
}
PATHS = tuple(_PATH_RULES)


@lru_cache(maxsize=4)
def trace_path(path: str, width: int, length: int) -> IndexArray:
    """Return the cells that `path` visits from each of `CORNERS`; shape (4, length).

    Cells are numbered row by row. The last row may be short, and its empty cells are skipped.
    """
    grid = np.arange(-(-length // width) * width).reshape(-1, width)
    rows, columns = np.divmod(grid.ravel(), width)
    visits = np.lexsort(_PATH_RULES[path](rows, columns)[::-1])
    mirrored = np.array([grid, grid[:, ::-1], grid[::-1], grid[::-1, ::-1]]).reshape(
        len(CORNERS), -1
    )
    cells = mirrored[:, visits]
    return np.asarray(cells[cells < length].reshape(len(CORNERS), length))
