"""The reader for Excel's `.xlsx`, whose first sheet is read as the equivalent TSV file would be."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from typing import Any

lazy from openpyxl import load_workbook

from decifra.documents.containers.extraction import Extraction, Purpose, check_text_length
from decifra.documents.containers.office_archive import unpack_xml_members
from decifra.documents.containers.token_table import read_token_rows
from decifra.documents.document import Notice
from decifra.errors import DecifraError

MAIN_PART = re.compile(r"xl/workbook\.xml")
MAX_CELL_COUNT = 3_000_000  # Empty cells before the last one of a row or sheet count too.

# A sheet within both limits is a cover sheet, and is read only if all are.
_MAX_COVER_CELL_COUNT = 6
_MAX_COVER_LENGTH = 150  # characters
_MAX_PADDED_WIDTH = 16  # cells
_PADDING_FORMAT = re.compile(r"0{2,20}")  # It displays 7 as 07.
_DOCUMENT_TYPE = tuple("<!DOCTYPE".encode(encoding) for encoding in ("ascii", "utf-16-le"))


def read_xlsx(data: bytes, name: str, purpose: Purpose) -> Extraction:
    """Return the first visible sheet of the workbook `data` that has content."""
    archive = _repack_archive(data, name)
    try:
        with warnings.catch_warnings(action="ignore"):  # of features that it would not save
            workbook = load_workbook(archive, read_only=True, data_only=True, keep_links=False)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            rows, notices = _SheetReader(name).read_first_sheet(sheets)
    except DecifraError:
        raise
    except Exception as error:  # openpyxl passes on whatever a malformed part raises.
        cause = " ".join(str(error).split())[:100]
        raise DecifraError(f"{name}: the Excel workbook is damaged ({cause})") from None
    if purpose == "cipher" and (extraction := read_token_rows(rows, name)):
        return extraction._replace(notices=(*extraction.notices, *notices))
    return Extraction(_format_rows(rows, purpose), tuple(notices))


def _repack_archive(data: bytes, name: str) -> io.BytesIO:
    """Return the XML members of `data` uncompressed, so that openpyxl unpacks nothing itself."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in unpack_xml_members(data, name).items():
            if any(declaration in content for declaration in _DOCUMENT_TYPE):
                raise DecifraError(f"{name}: {path!r} has a DTD, which a workbook may not have")
            archive.writestr(path, content)
    return buffer


class _SheetReader:
    """Converts cells to text, within limits that hold for all sheets of the file `name`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._cell_count = self._character_count = 0
        self._notices: list[Notice] = []

    def read_first_sheet(self, sheets: list[Any]) -> tuple[list[list[str]], list[Notice]]:
        """Return the rows of the first of `sheets` that is more than a title, and warnings."""
        first_result: tuple[list[list[str]], list[Notice]] = [], []
        for sheet in sheets:
            sheet.reset_dimensions()  # Many programs store wrong ones.
            self._notices, previous_count = [], self._character_count
            rows = list(map(self._read_row, sheet.iter_rows()))
            if len(sheets) > 1:
                self._notices.append(Notice(1, f"only the sheet {sheet.title!r} was read"))
            is_long = self._character_count - previous_count > _MAX_COVER_LENGTH
            if is_long or sum(bool(cell) for row in rows for cell in row) > _MAX_COVER_CELL_COUNT:
                return rows, self._notices
            if not any(first_result[0]):
                first_result = rows, self._notices
        return first_result

    def _read_row(self, cells: tuple[Any, ...]) -> list[str]:
        """Return the text of `cells`, without the empty ones at the end."""
        self._cell_count += len(cells) or 1
        if self._cell_count > MAX_CELL_COUNT:
            raise DecifraError(f"{self._name}: more than {MAX_CELL_COUNT:,} cells")
        row = ["" if cell.value is None else self._format_cell(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        return row

    def _format_cell(self, cell: Any) -> str:
        value = cell.value
        if cell.data_type == "e":
            raise DecifraError(f"{self._name}: the cell {cell.coordinate} holds the error {value}")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        text = str(value).strip()
        if isinstance(value, int) and _PADDING_FORMAT.fullmatch(cell.number_format or ""):
            text = text.zfill(len(cell.number_format))
        elif isinstance(value, datetime.date | datetime.time):
            text = text.removesuffix(" 00:00:00")
            if not self._notices:
                message = f"the cell {cell.coordinate} holds the date {text}; check what was typed"
                self._notices.append(Notice(cell.row, message))
        self._character_count += len(text)
        check_text_length(self._character_count, self._name)
        return text


def _format_rows(rows: list[list[str]], purpose: Purpose) -> str:
    """Return `rows` with tabs between their cells, which for a key are quoted where needed."""
    if purpose != "key":
        return "".join("\t".join(row).lstrip("\t") + "\n" for row in rows)
    output = io.StringIO()
    # A short row gets empty cells, since an empty value is a null and a missing one is not.
    width = min(max(map(len, rows), default=0), _MAX_PADDED_WIDTH)
    padded_rows = (row + [""] * (width - len(row)) if row else row for row in rows)
    csv.writer(output, delimiter="\t", lineterminator="\n").writerows(padded_rows)
    return output.getvalue()
