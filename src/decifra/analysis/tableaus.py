"""The tableaus of the Vigenère type, and the likelihood of each period under letter frequencies.

With a period p, the plaintext letter at position i depends on the ciphertext and on key letter
i % p alone. That holds for autokeys too, whose period is the length of the primer. The dependence
on the ciphertext is a row of a decryption table, and the key letter selects its column.

Letters are indices into an alphabet of `size` letters, and `size` itself is an unknown letter.
"""

from enum import Enum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.analysis.statistics import IntArray

MAX_PERIOD = 30
_MIN_COLUMN_LENGTH = 4  # Letters for each key letter.
_DIGIT_COUNT = 10


class Tableau(Enum):
    """A rule that combines a plaintext letter with a key letter."""

    VIGENERE = Family.VIGENERE, ""
    BEAUFORT = Family.BEAUFORT, ""
    PORTA = Family.PORTA, ""
    GRONSFELD = Family.GRONSFELD, ""
    AUTOKEY = Family.AUTOKEY, "plaintext"
    BEAUFORT_AUTOKEY = Family.AUTOKEY, "beaufort"
    CIPHERTEXT_AUTOKEY = Family.AUTOKEY, "ciphertext"

    def __init__(self, family: Family, variant: str) -> None:
        self.family, self.variant = family, variant

    def fits_alphabet(self, size: int) -> bool:
        """Return whether the tableau exists for `size` letters. Porta's pairs two halves."""
        return self is not Tableau.PORTA or size % 2 == 0

    def list_periods(self, letter_count: int) -> range:
        """Return the periods to test. A period of 1 is a simple substitution, but no autokey."""
        max_period = min(MAX_PERIOD, letter_count // _MIN_COLUMN_LENGTH)
        return range(1 if self.family is Family.AUTOKEY else 2, max_period + 1)


@cache
def build_decryption_table(tableau: Tableau, size: int) -> IntArray:
    """Return the plaintext letter for each row and key letter. The last row is unknown."""
    letters = np.arange(size)[:, None]
    keys = np.arange(_DIGIT_COUNT if tableau is Tableau.GRONSFELD else size)
    if tableau is Tableau.PORTA:
        half = size // 2
        keys = keys[:half]
        table = np.where(letters < half, half + (letters + keys) % half, (letters - keys) % half)
    elif tableau is Tableau.AUTOKEY:
        table = np.vstack([letters - keys, letters + keys])
    elif tableau is Tableau.CIPHERTEXT_AUTOKEY:
        table = np.vstack([letters - keys, letters + 0 * keys])
    elif tableau in (Tableau.BEAUFORT, Tableau.BEAUFORT_AUTOKEY):
        table = keys - letters
    else:
        table = letters - keys
    return np.vstack([table % size, np.full(len(keys), size)])


def select_table_rows(tableau: Tableau, letters: IntArray, period: int, size: int) -> IntArray:
    """Return the row of the decryption table for each of the ciphertext `letters`."""
    if tableau.family is not Family.AUTOKEY:
        return letters
    grid = np.zeros((-(-len(letters) // period), period), np.intp)
    grid.ravel()[: len(letters)] = letters
    is_unknown = grid == size
    if tableau is Tableau.CIPHERTEXT_AUTOKEY:
        rows = np.vstack([grid[:1], size + np.diff(grid, axis=0) % size])
        is_unknown[1:] |= grid[:-1] == size
    else:
        # Each plaintext letter keys the next one in its column, so an unknown one ends the column.
        is_unknown = np.logical_or.accumulate(is_unknown)
        if tableau is Tableau.BEAUFORT_AUTOKEY:
            rows = grid.cumsum(axis=0) % size
        else:
            is_odd = np.arange(len(grid))[:, None] % 2
            signs = 1 - 2 * is_odd
            rows = signs * (signs * grid).cumsum(axis=0) % size + size * is_odd
    rows[is_unknown] = len(build_decryption_table(tableau, size)) - 1
    return np.asarray(rows.ravel()[: len(letters)])


def compute_period_likelihoods(
    tableau: Tableau, letters: IntArray, log_frequencies: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return the log probability of `letters`, averaged over all keys.

    `log_frequencies` has shape (language_count, size), and the result has shape (period_count,
    language_count), for the periods of `list_periods`, of which there must be at least one.
    """
    size, periods = log_frequencies.shape[1], tableau.list_periods(len(letters))
    table = build_decryption_table(tableau, size)
    row_count, key_count = table.shape
    positions = np.arange(len(letters))
    counts = np.concatenate(
        [
            np.bincount(
                positions % period * row_count + select_table_rows(tableau, letters, period, size),
                minlength=period * row_count,
            )
            for period in periods
        ],
        dtype=np.float32,
    ).reshape(-1, row_count)
    # An unknown letter is as probable as a random one, so that hiding letters gains nothing.
    unknown_row = np.full(len(log_frequencies), -np.log(size), np.float32)
    row_scores = np.vstack([log_frequencies.T, unknown_row])[table].reshape(row_count, -1)
    scores = (row_scores.T @ counts.T).reshape(key_count, len(log_frequencies), -1)
    peaks = scores.max(axis=0)
    column_scores = peaks + np.log(np.exp(scores - peaks).mean(axis=0))
    first_columns = np.cumsum(periods) - periods
    return np.asarray(np.add.reduceat(column_scores, first_columns, axis=1).T)
