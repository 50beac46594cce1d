"""The reader for tables that have one token, or one line of the cipher, in each row."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import filterfalse, groupby, islice, pairwise
from typing import NamedTuple

from decifra.documents.boundary import Boundary
from decifra.documents.containers.extraction import PAGE_HEADER, Extraction
from decifra.documents.document import Notice
from decifra.errors import DecifraError

# In order of precedence.
TOKEN_HEADINGS = (
    "symbol", "code", "token", "sign", "glyph", "ciphertext", "cipher", "transcription", "text",
)  # fmt: skip
_LOCATION_HEADINGS = (
    ("page", "folio", "image"),
    ("line", "row"),
    ("word",),
    ("position", "pos", "index", "column", "col"),
    ("file", "document"),
)
_HEADING_AFFIX = re.compile(
    r"^[#\s]+|^cipher[ _](?!text)|(?<=...)s$|[ _](no\.?|nr\.?|number|id|index)$|[ _]"
)
_WORD_HEADING = re.compile(r"[^\W\d_]{3}[\w .-]{0,30}")

# A program that saves a column as floats writes 12.0 for 12.
_FLOAT_SUFFIX = re.compile(r"^(\d+)\.0$")
_FLOAT_CODE = re.compile(r"\d+\.0|0\d+|")

_DELIMITERS = "\t,;"
_SAMPLE_LENGTH = 4000  # characters in which the structure is sought
_SAMPLE_ROW_COUNT = 60
_MAX_TITLE_ROW_COUNT = 10
_MIN_DATA_ROW_COUNT = 3
_MAX_STRAY_FRACTION = 0.2  # of a column of numbers; with more other cells it holds labels
_MAX_TOKEN_PARTS = 4  # items between spaces, as in `1 0 9`; a cell with more is a whole line
# Thresholds for tables without a known heading.
_MIN_SAMPLE_ROW_COUNT = 20
_MAX_COLUMN_COUNT = 5
_MIN_INCREMENT_FRACTION = 0.75  # of the rows, those in which a position column counts up by one
_MIN_CONSTANT_FRACTION = 0.75  # of the rows, those in which a line column repeats its value

type _Rows = Sequence[Sequence[str]]


class _Layout(NamedTuple):
    """The index of the first data row, and the column of each field that the table has."""

    first_row: int
    token: int
    page: int | None = None
    line: int | None = None
    word: int | None = None
    position: int | None = None
    document: int | None = None
    is_inferred: bool = False  # from the numbers, and not from a heading


def read_token_table(text: str, name: str) -> Extraction | None:
    """Return the cipher in `text` if that is a CSV or TSV token table, and otherwise None."""
    sample = text[:_SAMPLE_LENGTH]
    sample_lines = sample.splitlines()
    line_counts = {item: sum(item in line for line in sample_lines) for item in _DELIMITERS}
    delimiter = max(line_counts, key=line_counts.__getitem__)
    if line_counts[delimiter] < max(2, len(list(filter(None, sample_lines))) / 2):
        return None
    if len(text) > _SAMPLE_LENGTH:
        sample_lines.pop()  # It is truncated.
    if not _find_layout(_parse_rows("\n".join(sample_lines), delimiter, name), name):
        return None
    return read_token_rows(_parse_rows(text, delimiter, name), name)


def read_token_rows(rows: _Rows, name: str) -> Extraction | None:
    """Return the cipher in `rows` if they are a token table, and otherwise None."""
    rows = [row for row in rows if any(row) and not _is_rule(row)]
    if not (layout := _find_layout(rows, name)):
        return None
    notices = []
    if layout.is_inferred:
        message = f"taken as a table with one token in each row, in column {layout.token + 1}"
        notices.append(Notice(1, message))
    records = _list_records(rows[layout.first_row :], layout)
    notices += _check_locations(records)
    if len({record.document for record in records}) > 1:
        notices.append(Notice(1, "the table has several documents, which were read as one cipher"))
    long_count = sum(len(record.token.split()) > _MAX_TOKEN_PARTS for record in records)
    has_line_cells = 2 * long_count > len(records)
    lines: list[str] = []
    for _, page in groupby(records, lambda record: (record.document, record.page)):
        lines += [PAGE_HEADER] * bool(lines)
        if has_line_cells:
            lines += [record.token for record in page]
        else:
            lines += [_format_line(line) for _, line in groupby(page, lambda record: record.line)]
    boundary = None if has_line_cells else select_boundary(record.token for record in records)
    return Extraction("".join(f"{line}\n" for line in lines), tuple(notices), boundary=boundary)


def select_boundary(tokens: Iterable[str]) -> Boundary | None:
    """Return the boundary of `join_tokens`, unless `tokens` may be the digits of longer codes."""
    has_code = any(len(token) > 1 or token.isalpha() for token in tokens)
    return Boundary("space") if has_code else None


def join_tokens(tokens: Iterable[str]) -> str:
    """Return `tokens` between spaces, each without inner whitespace. A blank one is a word gap."""
    return " ".join("".join(token.split()) for token in tokens).strip()


class _Record(NamedTuple):
    document: str
    page: str
    line: str
    word: str
    position: str
    token: str


def _list_records(rows: _Rows, layout: _Layout) -> list[_Record]:
    """Return the rows that have a token, in the order of their numbers if those are complete."""
    columns = [getattr(layout, field) for field in _Record._fields]
    if any(_FLOAT_SUFFIX.match(cell) for row in rows[:_SAMPLE_ROW_COUNT] for cell in row) and all(
        _FLOAT_CODE.fullmatch(cell) for row in rows for cell in row[layout.token : layout.token + 1]
    ):
        rows = [[_FLOAT_SUFFIX.sub(r"\1", cell) for cell in row] for row in rows]
    records, previous_cells = [], [""] * len(columns)
    for row in rows:
        cells = [
            row[column] if column is not None and column < len(row) else "" for column in columns
        ]
        cells[:-1] = (unicodedata.normalize("NFKC", cell) for cell in cells[:-1])
        # An empty cell continues the document, the page or the line above.
        cells[:3] = (cell or above for cell, above in zip(cells[:3], previous_cells, strict=False))
        previous_cells = cells
        if token := cells[-1]:
            records.append(_Record._make([*cells[:-1], token.removeprefix("'") or token]))
    if layout.position is None or len({record.document for record in records}) > 1:
        return records
    locations = [tuple(cell or "0" for cell in record[1:-1]) for record in records]
    if len(set(locations)) < len(locations) or not all(
        all(map(_is_integer, item)) for item in locations
    ):
        return records
    return sorted(records, key=lambda record: [int(cell or 0) for cell in record[1:-1]])


def _is_rule(row: Sequence[str]) -> bool:
    """Return whether `row` only underlines the headings."""
    return len(row) > 1 and all(cell and not cell.strip("-=:") for cell in row)


def _check_locations(records: Sequence[_Record]) -> list[Notice]:
    """Return a warning for each column of line or position numbers that has another cell."""
    notices = []
    for field in ("line", "position"):
        cells = [cell for record in records if (cell := getattr(record, field))]
        others = list(filterfalse(_is_integer, cells))
        if 0 < len(others) <= _MAX_STRAY_FRACTION * len(cells):
            message = f"the {field} {others[0][:20]!r} is not a number, so the rows are not sorted"
            notices.append(Notice(1, message))
    return notices


def _format_line(records: Iterable[_Record]) -> str:
    """Return the tokens of one line, with a double space between its numbered words."""
    words = groupby(records, lambda record: record.word if record.word.isdigit() else "")
    return "  ".join(join_tokens(record.token for record in word) for _, word in words)


def _parse_rows(text: str, delimiter: str, name: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    try:
        return [[cell.strip() for cell in row] for row in reader if any(row)]
    except csv.Error as error:
        raise DecifraError(f"{name}, line {reader.line_num}: not a valid table: {error}") from None


def _normalize_heading(cell: str) -> str:
    return _HEADING_AFFIX.sub("", cell[:40].lower())


def _find_layout(rows: _Rows, name: str) -> _Layout | None:
    """Return the layout that a heading row gives, or else the one that the numbers show."""
    for row_index, row in enumerate(rows[:_MAX_TITLE_ROW_COUNT]):
        headings = list(map(_normalize_heading, row))
        token_column = _find_column(headings, TOKEN_HEADINGS)
        data_rows = rows[row_index + 1 : row_index + _SAMPLE_ROW_COUNT]
        if token_column is not None and _is_heading_row(row, data_rows):
            page, line, word, position, document = (
                _find_column(headings, names) for names in _LOCATION_HEADINGS
            )
            return _Layout(row_index + 1, token_column, page, line, word, position, document)
    return _infer_layout(rows, name) or _find_layout_without_code_heading(rows, name)


def _find_layout_without_code_heading(rows: _Rows, name: str) -> _Layout | None:
    """Return the layout of a table whose headings name every column but one as a location.

    Raises `DecifraError` for any other table with headings, which must not be read as a cipher.
    """
    for row_index, row in enumerate(rows[:_MAX_TITLE_ROW_COUNT]):
        data_rows = rows[row_index + 1 : row_index + _SAMPLE_ROW_COUNT]
        if not _has_word_headings(row, data_rows):
            continue
        headings = list(map(_normalize_heading, row))
        locations = [_find_column(headings, names) for names in _LOCATION_HEADINGS]
        other_columns = [index for index, cell in enumerate(row) if cell and index not in locations]
        if len(other_columns) != 1:
            raise _create_column_error(name, row)
        page, line, word, position, document = locations
        return _Layout(row_index + 1, other_columns[0], page, line, word, position, document, True)
    return None


def _has_word_headings(row: Sequence[str], data_rows: _Rows) -> bool:
    """Return whether `row` names the columns of `data_rows`, of which one holds only integers."""
    cells = list(filter(None, row))
    is_word = [bool(_WORD_HEADING.fullmatch(cell)) for cell in cells]
    if len(data_rows) < _MIN_DATA_ROW_COUNT or 2 * sum(is_word) <= len(cells):
        return False
    if not _is_heading_row(row, data_rows) or any(cells[0] in other for other in data_rows):
        return False
    full_rows = [other for other in data_rows if len(other) == len(row)]
    columns = zip(*full_rows, strict=True)
    return 2 * len(full_rows) > len(data_rows) and any(
        any(column) and all(map(_is_integer, filter(None, column))) for column in columns
    )


def _create_column_error(name: str, headings: Sequence[str]) -> DecifraError:
    return DecifraError(
        f"{name}: cannot tell which column of the table holds the cipher; give it the heading "
        f"'code' (the headings are {', '.join(headings):.80})"
    )


def _is_heading_row(row: Sequence[str], data_rows: _Rows) -> bool:
    """Return whether `row` heads the columns of `data_rows`, as a title `Cipher, 1650` does not."""
    fitting_count = sum(len(cells) > 1 and not any(cells[len(row) :]) for cells in data_rows)
    has_number = any(cell.isdigit() for cell in row)
    return sum(map(bool, row)) > 1 and not has_number and 2 * fitting_count > len(data_rows)


def _find_column(headings: list[str], names: Sequence[str]) -> int | None:
    return next((headings.index(name) for name in names if name in headings), None)


def _infer_layout(rows: _Rows, name: str) -> _Layout | None:
    """Return the layout of a narrow table in which one column counts the rows.

    Raises `DecifraError` if it has headings, and several of its columns could hold the tokens.
    """
    leading_rows = enumerate(rows[:_MAX_TITLE_ROW_COUNT])
    first_row = next(
        (index for index, row in leading_rows if any(map(_is_integer, row)) and len(row) > 1), 0
    )
    sample = list(islice(rows, first_row, first_row + _SAMPLE_ROW_COUNT))
    widths = set(map(len, sample))
    if len(sample) < _MIN_SAMPLE_ROW_COUNT or len(widths) > 1 or max(widths) > _MAX_COLUMN_COUNT:
        return None
    counter_columns, constant_columns, other_columns = [], [], []
    for column, cells in enumerate(zip(*sample, strict=True)):
        pairs = list(pairwise(cells))
        increment_count = sum(
            _is_integer(left) and _is_integer(right) and int(right) == int(left) + 1
            for left, right in pairs
        )
        if increment_count >= _MIN_INCREMENT_FRACTION * len(pairs):
            counter_columns.append(column)
        elif sum(left == right for left, right in pairs) >= _MIN_CONSTANT_FRACTION * len(pairs):
            constant_columns += [column] * cells[0].isdigit()
        else:
            other_columns.append(column)
    has_headings = first_row > 0 and len(rows[first_row - 1]) == len(sample[0])
    if counter_columns and len(other_columns) > 1 and has_headings:
        raise _create_column_error(name, rows[first_row - 1])
    if not counter_columns or len(other_columns) != 1:
        return None
    page_column, line_column = [None, None, *constant_columns][-2:]
    return _Layout(first_row, other_columns[0], page_column, line_column, is_inferred=True)


def _is_integer(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 10
