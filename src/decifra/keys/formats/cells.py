"""The syntax of one cell of a key table: its codes, its values or an annotation."""

import re
from collections.abc import Sequence

from decifra.files import escape_spreadsheet_cell
from decifra.keys.formats.builder import KeyBuilder
from decifra.keys.formats.escapes import escape_text, unescape_text
from decifra.keys.key import Annotations, Entry
from decifra.keys.values import parse_value

# A spreadsheet that splits at another delimiter would start a cell with the operator.
_DELIMITER_BEFORE_FORMULA = r"""[,;](?=[\s"]{0,9}[=+@-])"""
_MONTH_AND_NUMBER = re.compile(
    r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[ ,./-]*\d[\d ,./-]*"
)


def add_cell_entries(
    builder: KeyBuilder,
    line_number: int,
    code_cell: str,
    values: Sequence[str],
    is_uncertain: bool = False,
    annotations: Annotations = (),
) -> None:
    """Add an entry to `builder` for each code in `code_cell` with each of `values`."""
    is_literal = code_cell.startswith("'") or len(code_cell) == 1
    for code, is_code_uncertain in (
        [(_unescape_cell(code_cell), False)]
        if is_literal
        else builder.parse_codes(line_number, code_cell)
    ):
        for value in values:
            entry = Entry(code, value, is_uncertain or is_code_uncertain, annotations)
            builder.add_entry(line_number, entry)


def parse_value_cell(cell: str) -> list[str]:
    """Return the values of a cell such as `u|v`. After an apostrophe the text is one literal."""
    has_several_values = "|" in cell[1:-1] and not cell.startswith("'")
    parts = map(str.strip, cell.split("|")) if has_several_values else [cell]
    return [_unescape_cell(part) if part.startswith("'") else parse_value(part) for part in parts]


def escape_cell(text: str) -> str:
    """Return `text` as a cell that both a spreadsheet and `read_table_key` take literally."""
    if text.isalnum() and escape_spreadsheet_cell(text) == text:
        return text
    return "'" + escape_text(text, "[,;]")


def escape_annotation(text: str) -> str:
    """Return `text` unchanged if a spreadsheet keeps it as text, and otherwise escaped."""
    escaped_text = escape_text(text, _DELIMITER_BEFORE_FORMULA)
    is_prose = text[:1].isalpha() and escaped_text == text and not _MONTH_AND_NUMBER.fullmatch(text)
    return text if is_prose or escape_spreadsheet_cell(text) == text else f"'{escaped_text}"


def unescape_annotation(cell: str) -> str:
    """Reverse `escape_annotation`. An apostrophe that it would not write, as in `'tis`, stays."""
    text = _unescape_cell(cell)
    return text if text != cell and escape_annotation(text) == cell else cell


def _unescape_cell(cell: str) -> str:
    return unescape_text(cell[1:]) if cell.startswith("'") and len(cell) > 1 else cell
