"""A key arranged as period keys are: alphabet, syllable grid, nomenclature and nulls."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from decifra.keys.code_prediction import predict_grid, predict_sequence
from decifra.keys.collation import get_code_sort_key
from decifra.keys.key import Entry, Key
from decifra.keys.values import DELETE, DOUBLE, NULL, SPACE, TAG_BY_VALUE, UNKNOWN
from decifra.text.normalization import get_base_letter

LABEL_BY_SPECIAL_VALUE = {
    NULL: "(null)",
    SPACE: "(word space)",
    DOUBLE: "(doubles a letter)",
    DELETE: "(cancels a sign)",
    UNKNOWN: "(unknown)",
}
_VOWELS = "aeiou"
_EXTRA_VOWELS = "äöüy"  # Only some keys have these columns, in no fixed position.
_OPEN_SYLLABLE = re.compile(f"(qu|[b-df-hj-np-tv-xz]{{1,3}})([{_VOWELS}{_EXTRA_VOWELS}])")
_SIMPLE_ONSETS = frozenset({*"bcdfghjklmnpqrstvwxz", "qu"})
_MIN_GRID_SYLLABLE_COUNT = 5  # Fewer are short words, such as "de" and "la".
_MIN_LINE_CELL_COUNT = (
    3  # For the row of a consonant cluster, and for the column of an extra vowel.
)
_LETTER_GROUP_LENGTH = 2
_MAX_NUMBER_LENGTH = 6  # Digits of a code that takes part in predictions.


@dataclass(frozen=True)
class KeyCell:
    """One value with its codes. An empty cell has no `codes`."""

    value: str
    label: str  # `value`, or the description of a special value.
    codes: list[str]
    uncertain_codes: list[str]  # A subset of `codes`.
    predicted_codes: list[str]  # Not in the key, but implied by its order.


@dataclass(frozen=True)
class SyllableRow:
    """The syllables that start with `onset`, one for each of the layout's `vowels`."""

    onset: str
    cells: list[KeyCell]


@dataclass(frozen=True)
class KeyLayout:
    """Every entry of a key, each in exactly one cell."""

    name: str
    alphabet: list[KeyCell]
    vowels: list[str]  # The columns of `syllables`.
    syllables: list[SyllableRow]
    letter_groups: list[KeyCell]  # Two letters that are not in the grid, such as "ss" and "an".
    nomenclature: list[KeyCell]
    nulls: list[KeyCell]
    signs: list[KeyCell]  # The other special values.
    sources: dict[str, str]  # Each code's `source` column; empty if the key has no such column.

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra key --json` prints."""
        return asdict(self)


def build_layout(key: Key) -> KeyLayout:
    """Arrange the entries of `key`. Values that differ only in case share a cell."""
    cells = _CellFactory(key)
    text_values = sorted(cells.values - TAG_BY_VALUE.keys(), key=_get_value_sort_key)
    letters = [value for value in text_values if len(value) == 1 and value.isalpha()]
    if any(map(str.isascii, letters)):
        letters = sorted({*letters, *string.ascii_lowercase}, key=_get_value_sort_key)
    plain_letters = [letter for letter in letters if get_base_letter(letter) == letter]
    predictions = predict_sequence(
        plain_letters, {letter: cells.get_numbers(letter) for letter in plain_letters}
    )

    onsets, vowels = _find_grid_axes(text_values)
    grid = {onset: [cells.get_numbers(onset + vowel) for vowel in _VOWELS] for onset in onsets}
    for onset, row in predict_grid(grid).items():
        predictions |= {onset + vowel: cell for vowel, cell in zip(_VOWELS, row, strict=True)}
    cells.add_predictions(predictions)
    rows = [
        SyllableRow(onset, cells.create_cells(onset + vowel for vowel in vowels))
        for onset in onsets
    ]

    placed_values = {*letters, *(onset + vowel for onset in onsets for vowel in vowels)}
    other_values = [value for value in text_values if value not in placed_values]
    letter_groups = {
        value: None
        for value in other_values
        if len(value) == _LETTER_GROUP_LENGTH and value.isalpha() and (rows or value[0] == value[1])
    }
    special_values = [value for value in LABEL_BY_SPECIAL_VALUE if value in cells.values]
    sources = {entry.code: entry.get_annotation("source") for entry in reversed(key.entries)}
    return KeyLayout(
        name=key.name,
        alphabet=cells.create_cells(letters),
        vowels=vowels,
        syllables=[
            row for row in rows if any(cell.codes or cell.predicted_codes for cell in row.cells)
        ],
        letter_groups=cells.create_cells(letter_groups),
        nomenclature=cells.create_cells(
            value for value in other_values if value not in letter_groups
        ),
        nulls=cells.create_cells(value for value in special_values if value == NULL),
        signs=cells.create_cells(value for value in special_values if value != NULL),
        sources={code: sources[code] for code in key.values} if any(sources.values()) else {},
    )


class _CellFactory:
    """Creates the cell of each lower-case value of a key."""

    def __init__(self, key: Key) -> None:
        self._entries: dict[str, list[Entry]] = {}
        for entry in key.entries:
            value = entry.value if entry.value in TAG_BY_VALUE else entry.value.lower()
            self._entries.setdefault(value, []).append(entry)
        self.values = set(self._entries)
        self._assigned_codes = {entry.code for entry in key.entries if entry.value != UNKNOWN}
        self._predicted_codes: dict[str, list[str]] = {}

    def get_numbers(self, value: str) -> set[int]:
        """Return the codes of `value` that are numbers."""
        return {int(entry.code) for entry in self._entries.get(value, ()) if _is_number(entry.code)}

    def add_predictions(self, numbers_by_value: Mapping[str, set[int]]) -> None:
        """Record the numbers that are unassigned, and that are predicted for only one value."""
        numeric_codes = list(filter(_is_number, self._assigned_codes))
        assigned_numbers = set(map(int, numeric_codes))
        width = max((len(code) for code in numeric_codes if code.startswith("0")), default=0)
        counts = Counter(number for numbers in numbers_by_value.values() for number in numbers)
        for value, numbers in numbers_by_value.items():
            self._predicted_codes[value] = [
                str(number).zfill(width)
                for number in sorted(numbers - assigned_numbers)
                if number >= 0 and counts[number] == 1
            ]

    def create_cells(self, values: Iterable[str]) -> list[KeyCell]:
        """Return a cell for each of `values`, which is empty if the key lacks the value."""
        return list(map(self._create_cell, values))

    def _create_cell(self, value: str) -> KeyCell:
        entries = self._entries.get(value, [])
        codes = sorted({entry.code for entry in entries}, key=get_code_sort_key)
        certain_codes = {entry.code for entry in entries if not entry.is_uncertain}
        if len(value) > _LETTER_GROUP_LENGTH and not _OPEN_SYLLABLE.fullmatch(value) and entries:
            spelling = entries[0].value  # A name keeps its capitals.
        else:
            spelling = value
        return KeyCell(
            value=spelling,
            label=LABEL_BY_SPECIAL_VALUE.get(value, spelling),
            codes=codes,
            uncertain_codes=[code for code in codes if code not in certain_codes],
            predicted_codes=self._predicted_codes.get(value, []),
        )


def _find_grid_axes(values: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the onsets and the vowels of the syllable grid. Both are empty if there is none."""
    syllables = [match.groups() for value in values if (match := _OPEN_SYLLABLE.fullmatch(value))]
    if sum(onset in _SIMPLE_ONSETS for onset, _ in syllables) < _MIN_GRID_SYLLABLE_COUNT:
        return [], []
    onset_counts = Counter(onset for onset, _ in syllables)
    clusters = {onset for onset, count in onset_counts.items() if count >= _MIN_LINE_CELL_COUNT}
    # The row of q is spelled either way, and a key has at most one of the two.
    onsets = (_SIMPLE_ONSETS | clusters) - {"qu" if onset_counts["q"] > onset_counts["qu"] else "q"}
    vowel_counts = Counter(vowel for _, vowel in syllables)
    extra_vowels = [vowel for vowel in _EXTRA_VOWELS if vowel_counts[vowel] >= _MIN_LINE_CELL_COUNT]
    return sorted(onsets), [*_VOWELS, *extra_vowels]


def _is_number(code: str) -> bool:
    return code.isascii() and code.isdigit() and len(code) <= _MAX_NUMBER_LENGTH


def _get_value_sort_key(value: str) -> tuple[bool, str, str]:
    """Sort alphabetically without accents, with numbers and punctuation last."""
    return not value[0].isalpha(), "".join(map(get_base_letter, value)), value
