"""Keys written as a row of plaintext letters with rows of codes below or above it. Only read.

A key may have several such blocks, and further rows of homophones:

    plain:  a  b  c  d  e
    cipher: 12 13 14 15 16
            22          26
"""

import csv
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from decifra.keys.formats import table
from decifra.keys.formats.builder import KeyBuilder
from decifra.keys.formats.cells import add_cell_entries, parse_value_cell
from decifra.keys.values import NULL

MAX_LINE_COUNT = 60
MAX_LINE_LENGTH = 2000  # Characters.
_MIN_ALPHABET_LENGTH = 10  # Letters of a row without a label. Shorter runs occur in prose.
_MIN_LABELED_LENGTH = 3  # Cells of a row with a label.
_MIN_ASCENDING_FRACTION = 0.8  # Of the adjacent letters, in an alphabet without a label.
_MIN_CODED_FRACTION = 0.7  # Codes for each letter, unless a row of codes has a label.
_MIN_GROUP_LENGTH = 4  # Letters, from which an item of a value row is a group of single letters.

_ROLE_BY_LABEL = (
    dict.fromkeys(table.VALUE_HEADINGS, "values")
    | dict.fromkeys(["letters", "cleartext", "alphabet"], "values")
    | dict.fromkeys([*table.CODE_HEADINGS, "key", "signs"], "codes")
    | dict.fromkeys(["null", "nulls"], "nulls")
)
_LABEL = re.compile(
    rf"""(?i)\s*"?({"|".join(_ROLE_BY_LABEL)})(?: (?:alphabet|text|\d))?(?:\s*[:=])?"?(?![^\s,;])"""
    rf"|\s*({'|'.join(_ROLE_BY_LABEL)}):"
)
_COMMENT_OR_RULE = re.compile(r"#\s*[^\W\d]{3}.*|[-=_+|:\s]+")


class _Row(NamedTuple):
    line_number: int
    role: str | None  # From its label: `values`, `codes` or `nulls`.
    text: str  # With spaces in place of the label, so that its columns stay aligned.


def has_alphabet_row(body_lines: Sequence[str]) -> bool:
    """Return whether one of the few `body_lines` is a row of plaintext letters."""
    if not 1 < len(body_lines) <= MAX_LINE_COUNT or max(map(len, body_lines)) > MAX_LINE_LENGTH:
        return False
    return bool(_find_value_rows([_parse_row(0, line) for line in body_lines]))


def read_alphabet_rows(builder: KeyBuilder, text: str) -> None:
    """Add the entries of `text`, for which `has_alphabet_row` holds, to `builder`."""
    rows = [
        _parse_row(line_number, line[:MAX_LINE_LENGTH])
        for line_number, line in enumerate(text.splitlines(), 1)
        if line.strip(" \t,;") and not _COMMENT_OR_RULE.fullmatch(line)
    ]
    if len(rows) > MAX_LINE_COUNT:
        raise builder.create_error(
            f"a key of alphabet rows may have at most {MAX_LINE_COUNT} lines, got {len(rows):,}"
        )
    for row in rows:
        if row.role == "nulls":
            for code in re.findall(r"[^\s,;]+", row.text):
                add_cell_entries(builder, row.line_number, code, [NULL])
    rows = [row for row in rows if row.role != "nulls"]
    value_rows = _find_value_rows(rows)
    if rows and rows[-1] in value_rows:  # The codes stand above their letters.
        rows.reverse()
    value_row = None
    for row in rows:
        if row in value_rows:
            value_row = row
        elif value_row is None:
            builder.add_warning(row.line_number, "taken as a title")
        else:
            _read_code_row(builder, value_row, row)
    letter_count = sum(len(list(filter(None, _split_values(row.text)))) for row in value_rows)
    is_labeled = any(row.role == "codes" for row in rows)
    if not is_labeled and len(builder.entries) < _MIN_CODED_FRACTION * letter_count:
        raise builder.create_error("not a key: it has an alphabet, but too few codes beside it")


def _parse_row(line_number: int, line: str) -> _Row:
    if label := _LABEL.match(line):
        role = _ROLE_BY_LABEL[(label[1] or label[2]).lower()]
        return _Row(line_number, role, " " * label.end() + line[label.end() :])
    return _Row(line_number, None, line)


def _find_value_rows(rows: list[_Row]) -> list[_Row]:
    """Return the rows that are labeled as plaintext, or else those in alphabetical order."""
    if labeled_rows := [
        row
        for row in rows
        if row.role == "values"
        and sum(len(value) == 1 for value in _split_values(row.text)) >= _MIN_LABELED_LENGTH
    ]:
        return labeled_rows
    fractions = {row: _compute_ascending_fraction(row.text) for row in rows if row.role is None}
    value_rows: list[_Row] = []
    used_letters: set[str] = set()
    # A shifted cipher alphabet mostly ascends too, but less so, and it repeats the letters.
    for row in sorted(fractions, key=lambda row: (-fractions[row], row.text.isupper())):
        letters = set(filter(str.isalpha, row.text.lower()))
        is_adjacent = any(abs(rows.index(row) - rows.index(other)) == 1 for other in value_rows)
        if fractions[row] >= _MIN_ASCENDING_FRACTION and not (
            is_adjacent or letters & used_letters
        ):
            value_rows.append(row)
            used_letters |= letters
    return value_rows


def _compute_ascending_fraction(text: str) -> float:
    """Return the fraction of adjacent letters that ascend, or 0 if `text` is no row of letters."""
    cells = [cell for cell in _split_values(text) if cell]
    letters = [cell.lower() for cell in cells if len(cell) == 1 and cell.isalpha()]
    if len(letters) < max(_MIN_ALPHABET_LENGTH, _MIN_ASCENDING_FRACTION * len(cells)):
        return 0
    return sum(left < right for left, right in pairwise(letters)) / (len(letters) - 1)


def _find_delimiter(value_text: str) -> str | None:
    """Return the delimiter between the cells of a value row, unless that is only spaces."""
    text = value_text.strip()
    delimiter = max("\t,;|", key=text.count)
    return delimiter if text.count(delimiter) >= _MIN_LABELED_LENGTH - 1 else None


def _split_cells(text: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text.strip(" ")], delimiter=delimiter), [])]


def _split_values(text: str) -> list[str]:
    """Return the cells of a value row: its delimited cells, its items or its characters."""
    if delimiter := _find_delimiter(text):
        return _split_cells(text, delimiter)
    items = text.split()
    is_grouped = all(len(item) >= _MIN_GROUP_LENGTH for item in items[:-1] or items)
    return list("".join(items)) if is_grouped else items


def _read_code_row(builder: KeyBuilder, value_row: _Row, code_row: _Row) -> None:
    values = _split_values(value_row.text)
    codes = _split_codes(value_row.text, code_row.text, len(values))
    if codes is None or any(codes[len(values) :]):
        raise builder.create_error(
            f"cannot align the codes with the {len(list(filter(None, values)))} letters of line "
            f"{value_row.line_number}; write each code in the column of its letter",
            code_row.line_number,
        )
    for value, code in zip(values, codes, strict=False):
        if value and code:
            alternatives = re.sub(r"(?<=\w)/(?=\w)", "|", value)  # As in `i/j`.
            values_of_code = parse_value_cell(alternatives)
            add_cell_entries(builder, code_row.line_number, code, values_of_code)
    is_letter_row = "".join(codes).isalpha()
    if is_letter_row and not value_row.role and not code_row.role:
        builder.add_warning(
            value_row.line_number,
            "taken as the plaintext alphabet; the labels 'plain:' and 'cipher:' decide otherwise",
        )


def _split_codes(value_text: str, code_text: str, value_count: int) -> list[str] | None:
    """Return the code for each cell of `value_text`, or None if the rows do not align."""
    if delimiter := _find_delimiter(value_text):
        return _split_cells(code_text, delimiter)
    items = code_text.split()
    has_spaced_values = len(value_text.split()) == value_count
    if len(items) == value_count:
        return items
    if (len(items) == 1 or not has_spaced_values) and sum(map(len, items)) == value_count:
        return list("".join(items))
    # A row of homophones has fewer codes, and each stands in the columns of its letter.
    pattern = re.compile(r"\S+" if has_spaced_values else r"\S")
    value_spans = [item.span() for item in pattern.finditer(value_text.expandtabs())]
    codes = [""] * value_count
    for item in pattern.finditer(code_text.expandtabs()):
        indices = [
            index
            for index, (start, end) in enumerate(value_spans)
            if start < item.end() and item.start() < end
        ]
        if len(indices) != 1 or codes[indices[0]]:
            return None
        codes[indices[0]] = item[0]
    # A row that merely lacks its last code has probably lost one earlier, and is misaligned.
    return None if all(codes[:-1]) else codes
