"""Keys as CSV and TSV tables, as spreadsheets save them. With escapes they hold any symbol."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from decifra.documents import Header
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.formats.cells import (
    add_cell_entries,
    escape_annotation,
    escape_cell,
    parse_value_cell,
    unescape_annotation,
)
from decifra.keys.key import Key
from decifra.keys.values import TAG_BY_VALUE

# In order of precedence: beside a column `value`, a column `letter` names a document.
CODE_HEADINGS = ("code", "codes", "symbol", "symbols", "cipher", "ciphertext", "sign", "homophones")
VALUE_HEADINGS = ("value", "values", "plain", "plaintext", "meaning", "clear", "letter")
MAX_EXTRA_COLUMNS = 100
_UNCERTAINTY_HEADING = "doubt"
# These columns list the notes and the headers of the whole key, and say nothing about their rows.
_NOTES_HEADING, _HEADERS_HEADING = "key notes", "key headers"

_COMMENT_CELL = re.compile(r"#+\s+\S|#+[^\W\d]{3}")  # `#` alone and `#12` are codes.
_HEADING_SEPARATOR = re.compile(r"""[\t,;"#]""")
_SPACED_ROW = re.compile(r"\S+\s+\S+|[^\W\d]+(?:\s+\d+)+")

_DELIMITERS = "\t,;"
_DELIMITER_SAMPLE_LENGTH = 20_000  # Characters from which the delimiter is inferred.
_MAX_HEADING_ROW_COUNT = 10  # Leading rows in which the headings are sought.
# Thresholds for tables without headings.
_MIN_TITLE_LENGTH = 7  # Characters of a leading single cell that is taken as a title.
_MIN_PAIR_FRACTION = 0.8  # Of the rows, those with exactly two cells.
_MIN_ALPHABETIC_FRACTION = 0.5  # Of the cells in the value column.
_MIN_ALPHABETIC_MARGIN = 0.2  # By which that fraction must exceed the code column's to decide.
_MAX_DUPLICATES_PER_ROW = 0.1  # More repeated numbers suggest counts rather than homophones.

type NumberedRows = list[tuple[int, list[str]]]


class _Table(NamedTuple):
    """The data rows of a table, with the indices of its columns."""

    rows: NumberedRows
    code_column: int
    value_column: int
    uncertainty_column: int | None = None
    extra_columns: Sequence[tuple[int, str]] = ()  # The index and the heading of each.


def find_heading_line(lines: NumberedLines) -> str | None:
    """Return the first of the leading `lines` that names a code column and a value column.

    The next entry must have a delimiter, or else the heading is a comment in another format.
    """
    for index, (_, line) in enumerate(lines[:_MAX_HEADING_ROW_COUNT]):
        cells = [cell.strip() for cell in _HEADING_SEPARATOR.split(line.lower())]
        if not set(cells).isdisjoint(CODE_HEADINGS) and not set(cells).isdisjoint(VALUE_HEADINGS):
            next_line = next((text for _, text in lines[index + 1 :] if text[0] != "#"), "")
            return line if any(delimiter in next_line for delimiter in _DELIMITERS) else None
    return None


def read_table_key(builder: KeyBuilder, text: str) -> None:
    """Add the entries of the CSV or TSV `text` to `builder`."""
    read_table_rows(builder, _parse_rows(builder, text))


def read_table_rows(builder: KeyBuilder, rows: NumberedRows) -> None:
    """Add the entries of `rows`, which may start with titles and headings, to `builder`."""
    table = _read_with_headings(builder, rows) or _read_without_headings(builder, rows)
    rows, code_column, value_column, uncertainty_column, extra_columns = table
    if len(extra_columns) > MAX_EXTRA_COLUMNS:
        raise builder.create_error(
            f"at most {MAX_EXTRA_COLUMNS} further columns are kept, got {len(extra_columns):,}"
        )
    extra_columns = _read_metadata_columns(builder, rows, extra_columns)
    builder.extra_columns += [heading for _, heading in extra_columns]
    builder.has_typed_cells = True
    _restore_integer_codes(table)
    if len(rows) > 2 and not any(_get_cell(row, value_column) for _, row in rows):
        raise builder.create_error("not a key: the column of values is empty")
    for line_number, row in rows:
        if len(row) <= max(code_column, value_column) or not row[code_column]:
            builder.add_warning(line_number, "skipped: no code and value")
            continue
        is_row_uncertain = _get_cell(row, uncertainty_column) == "yes"
        values = parse_value_cell(row[value_column])
        annotations = tuple(
            (heading, unescape_annotation(cell))
            for column, heading in extra_columns
            if (cell := _get_cell(row, column))
        )
        add_cell_entries(
            builder, line_number, row[code_column], values, is_row_uncertain, annotations
        )


def format_table_key(key: Key, delimiter: str) -> str:
    """Return `key` as a table with headings and `delimiter` between its cells."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    headings = key.annotation_headings
    metadata_columns = _create_metadata_columns(key)
    extra_headings = map(escape_annotation, [*headings, *metadata_columns])
    writer.writerow(["code", "value", _UNCERTAINTY_HEADING, *extra_headings])
    for row_index, (code, value, is_uncertain, annotations) in enumerate(key.entries):
        value_cell = TAG_BY_VALUE.get(value) or escape_cell(value)
        text_by_heading = dict(annotations)
        texts = [text_by_heading.get(heading, "") for heading in headings]
        texts += [_get_cell(cells, row_index) for cells in metadata_columns.values()]
        extra_cells = map(escape_annotation, texts)
        writer.writerow([escape_cell(code), value_cell, "yes" * is_uncertain, *extra_cells])
    return output.getvalue()


def _create_metadata_columns(key: Key) -> dict[str, list[str]]:
    """Return the cells of the columns for the headers and notes of `key`, if it has any.

    Each item takes one row, and the last row takes all that remain, one on each line.
    """
    has_headers = any(header.field != "KEY" for header in key.headers)
    items_by_heading = {
        _HEADERS_HEADING: [
            f"{item.field}: {item.value}".strip() for item in key.headers if has_headers
        ],
        _NOTES_HEADING: list(key.notes),
    }
    last_index = max(0, len(key.entries) - 1)
    return {
        heading: [*items[:last_index], "\n".join(items[last_index:])]
        for heading, items in items_by_heading.items()
        if any(items)
    }


def _read_metadata_columns(
    builder: KeyBuilder, rows: NumberedRows, columns: Sequence[tuple[int, str]]
) -> list[tuple[int, str]]:
    """Add the key's headers and notes among `columns` to `builder`, and return the others."""
    for column, heading in columns:
        for line_number, row in rows if heading in (_NOTES_HEADING, _HEADERS_HEADING) else ():
            for item in unescape_annotation(_get_cell(row, column)).splitlines():
                if heading == _NOTES_HEADING:
                    builder.notes.append(item)
                else:
                    field, _, value = item.partition(":")
                    builder.headers.append(Header(field, value.strip(), line_number))
    return [item for item in columns if item[1] not in (_NOTES_HEADING, _HEADERS_HEADING)]


def _parse_rows(builder: KeyBuilder, text: str) -> NumberedRows:
    """Return the stripped cells of the rows that are not blank, without empty leading columns."""
    sample_lines = text[:_DELIMITER_SAMPLE_LENGTH].splitlines()
    delimiter = max(
        _DELIMITERS, key=lambda character: sum(character in line for line in sample_lines)
    )
    if _has_space_separated_cells(sample_lines, delimiter):
        split_lines = enumerate(map(str.split, text.splitlines()), 1)
        return [(number, row) for number, row in _join_comment_cells(split_lines) if row]
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise builder.create_error(f"not a key: {error}", reader.line_num) from None
    used_columns = {column for _, row in rows for column, cell in enumerate(row) if cell}
    first_column = min(used_columns, default=0)
    return [(line_number, row[first_column:]) for line_number, row in rows if any(row)]


def _has_space_separated_cells(sample_lines: list[str], delimiter: str) -> bool:
    """Return whether most lines lack `delimiter`, and are two words or a word and numbers."""
    lines = [line for line in map(str.strip, sample_lines) if line and line[0] != "#"]
    match_count = sum(delimiter not in line and bool(_SPACED_ROW.fullmatch(line)) for line in lines)
    return match_count >= max(2, _MIN_PAIR_FRACTION * len(lines))


def _join_comment_cells(rows: Iterable[tuple[int, list[str]]]) -> NumberedRows:
    """Return `rows` with a free-standing `#` attached to the next word, unless it is a code."""
    return [
        (number, [f"# {row[1]}", *row[2:]] if row[:1] == ["#"] and len(row) > 2 else row)
        for number, row in rows
    ]


def _read_with_headings(builder: KeyBuilder, rows: NumberedRows) -> _Table | None:
    """Return the table below the first row that names both columns, or `None` if none does."""
    for row_index, (_, heading_row) in enumerate(rows[:_MAX_HEADING_ROW_COUNT]):
        headings = [cell.lower().lstrip("# ") or cell for cell in heading_row]
        code_column = _find_column(headings, CODE_HEADINGS)
        value_column = _find_column(headings, VALUE_HEADINGS)
        if code_column is not None and value_column is not None:
            data_rows = _remove_comment_rows(builder, rows[row_index + 1 :])
            for line_number, row in data_rows:
                _merge_code_columns(builder, line_number, row, headings, code_column)
            uncertainty_column = _find_column(headings, [_UNCERTAINTY_HEADING])
            extra_headings = {
                column: unescape_annotation(heading_row[column])
                for column, heading in enumerate(headings)
                if heading
                and column not in (value_column, uncertainty_column)
                and _strip_numbering(heading) != headings[code_column]
            }
            extra_columns = _number_repeated_headings(extra_headings)
            return _Table(data_rows, code_column, value_column, uncertainty_column, extra_columns)
    return None


def _find_column(headings: list[str], names: Sequence[str]) -> int | None:
    """Return the index in `headings` of the first of `names` that is among them."""
    return next((headings.index(name) for name in names if name in headings), None)


def _strip_numbering(heading: str) -> str:
    return heading.rstrip("0123456789 ._") or heading


def _number_repeated_headings(heading_by_column: dict[int, str]) -> list[tuple[int, str]]:
    """Return the items of `heading_by_column`, with a second `note` renamed to `note (2)`."""
    counts: Counter[str] = Counter()
    columns = []
    for column, heading in heading_by_column.items():
        counts[heading] += 1
        columns.append(
            (column, f"{heading} ({counts[heading]})" if counts[heading] > 1 else heading)
        )
    return columns


def _remove_comment_rows(builder: KeyBuilder, rows: NumberedRows) -> NumberedRows:
    """Return `rows` without comments such as `# nulls`, which become notes."""
    data_rows = []
    for line_number, row in rows:
        if _COMMENT_CELL.match(row[0]) and (" " in row[0] or not any(row[1:])):
            builder.notes.append(" ".join(filter(None, row)).lstrip("# "))
        else:
            data_rows.append((line_number, row))
    return data_rows


def _merge_code_columns(
    builder: KeyBuilder, line_number: int, row: list[str], headings: list[str], code_column: int
) -> None:
    """Append the cells of further code columns to `row[code_column]`, in place."""
    extra_codes: list[str] = []
    last_heading = ""
    for column, cell in enumerate(row):
        heading = _strip_numbering(_get_cell(headings, column))
        last_heading = heading or last_heading  # An empty heading continues the previous one.
        is_code = heading == headings[code_column] or (
            not heading and last_heading in CODE_HEADINGS and cell.isdigit()
        )
        if is_code and column != code_column:
            extra_codes += filter(None, [cell])
        elif not heading and (last_heading in CODE_HEADINGS or last_heading in VALUE_HEADINGS):
            _warn_of_ignored_cells(builder, line_number, [cell])
    if extra_codes and code_column < len(row):
        row[code_column] = "|".join(filter(None, [row[code_column], *extra_codes]))


def _warn_of_ignored_cells(builder: KeyBuilder, line_number: int, cells: list[str]) -> None:
    for cell in filter(None, cells):
        builder.add_warning(line_number, f"{cell[:40]!r} set aside: its column has no heading")


def _read_without_headings(builder: KeyBuilder, rows: NumberedRows) -> _Table:
    """Return a table of two columns, whose order is inferred from their contents."""
    rows = _remove_comment_rows(builder, rows)
    _check_homophone_columns(builder, [row for _, row in rows])
    rows = [(line_number, _merge_homophone_cells(row)) for line_number, row in rows]
    while len(rows) > 2 and _is_title(rows[0][1]):
        builder.add_warning(rows.pop(0)[0], "taken as a title")
    code_column = _infer_code_column(builder, [row for _, row in rows])
    for line_number, row in rows:
        _warn_of_ignored_cells(builder, line_number, row[2:])
    return _Table(rows, code_column, 1 - code_column)


def _is_title(row: list[str]) -> bool:
    return not any(row[1:]) and len(row[0]) >= _MIN_TITLE_LENGTH


def _check_homophone_columns(builder: KeyBuilder, rows: list[list[str]]) -> None:
    """Raise `DecifraError` if the numbers after the letters' codes repeat as counts would."""
    rows = [row for row in rows if len(row) > 2 and row[0].isalpha() and row[2].isdigit()]
    cells = [cell for row in rows for cell in set(row[1:]) if cell]
    duplicate_count = len(cells) - len(set(cells))
    is_second_column_unique = len({row[1] for row in rows}) == len(rows)
    if duplicate_count > _MAX_DUPLICATES_PER_ROW * len(rows) and is_second_column_unique:
        raise builder.create_error(
            "cannot tell whether the third column holds codes; add the headings 'value' and 'code'"
        )


def _merge_homophone_cells(row: list[str]) -> list[str]:
    """Return `row` without trailing empty cells, and with a letter's homophones in one cell."""
    while len(row) > 2 and not row[-1]:
        row = row[:-1]
    if len(row) > 2 and row[0].isalpha() and all(cell.isdigit() for cell in row[1:]):
        return [row[0], "|".join(row[1:])]
    return row


def _infer_code_column(builder: KeyBuilder, rows: list[list[str]]) -> int:
    """Return the column of the codes, 0 or 1, or raise `DecifraError` if `rows` are no pairs."""
    if len(rows) > 1 and all(len(row) > 2 for row in rows):
        raise builder.create_error(
            "not a key as it stands: "
            "with more than two columns, add the headings 'code' and 'value'"
        )
    pairs = [row for row in rows if len(row) == 2]
    if len(pairs) < max(2, _MIN_PAIR_FRACTION * len(rows)):
        raise builder.create_error("not a key: no 'code - value' lines or two columns")
    code_column = find_code_column(builder, pairs)
    if code_column is None:
        raise builder.create_error(
            "cannot tell codes from values; add the headings 'code' and 'value'"
        )
    return code_column


def find_code_column(builder: KeyBuilder, pairs: Sequence[Sequence[str]]) -> int | None:
    """Return the column of `pairs` that is less alphabetic, or else has more distinct cells.

    The result is None if neither is. Raises `DecifraError` if neither column can hold the values.
    """
    columns = list(zip(*pairs, strict=True))
    alphabetic_fractions = [sum(map(_is_alphabetic, cells)) / len(pairs) for cells in columns]
    if max(alphabetic_fractions) < _MIN_ALPHABETIC_FRACTION:
        raise builder.create_error("not a key: neither column holds letters or words")
    if abs(alphabetic_fractions[0] - alphabetic_fractions[1]) > _MIN_ALPHABETIC_MARGIN:
        return alphabetic_fractions.index(min(alphabetic_fractions))
    distinct_counts = [len(set(cells)) for cells in columns]
    if distinct_counts[0] != distinct_counts[1]:
        return distinct_counts.index(max(distinct_counts))
    return None


def _is_alphabetic(cell: str) -> bool:
    """Return whether `cell` is a word, or several with at least one of two or more letters."""
    words = cell.split()
    return cell.isalpha() or ("".join(words).isalpha() and max(map(len, words)) > 1)


def _restore_integer_codes(table: _Table) -> None:
    """Turn `12.0` back into `12`, in place, if a program saved the whole column as floats."""
    column = table.code_column
    if all(re.fullmatch(r"0\d+|\d+\.0|", _get_cell(row, column)) for _, row in table.rows):
        for _, row in table.rows:
            if column < len(row):
                row[column] = row[column].removesuffix(".0")


def _get_cell(row: list[str], column: int | None) -> str:
    """Return the cell of `row` in `column`, or `""` if there is none."""
    return row[column] if column is not None and column < len(row) else ""
