"""Export of results as a reading, interlinear text, JSON, JSON Lines, CSV or TEI."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

lazy from rich.cells import cell_len

from decifra.decoding.results import Decipherment, list_results
from decifra.documents import Span
from decifra.edition import Edition
from decifra.errors import DecifraError
from decifra.files import escape_spreadsheet_cell
from decifra.keys import NULL, SPACE
from decifra.reports.interlinear import format_value
from decifra.reports.line_items import TokenItem, iter_line_items
from decifra.reports.sources import describe_source_totals, needs_source_marks
from decifra.reports.tei import format_tei

FORMAT_BY_SUFFIX = {".json": "json", ".jsonl": "jsonl", ".csv": "csv", ".xml": "tei", ".tei": "tei"}

_MAX_LINE_WIDTH = 100  # of interlinear text, in terminal columns
_TOKEN_GAP = " "
_WORD_GAP = "   "
_VALUE_GLYPHS = {NULL: "·", SPACE: "_"}
_CSV_HEADER = ["file", "page", "line", "kind", "symbol", "value", "confidence", "new_word"]
_CSV_HEADER += ["source", "original_value"]
_SOURCE_LETTERS = {"key": "K", "plaintext": "T", "search": "S", "pin": "P", "emendation": "E"}
_CSV_KIND_BY_VALUE = {None: "unknown", NULL: "null", SPACE: "space"}


def export(results: Decipherment | Sequence[Decipherment], format: str = "text") -> str:
    """Return the content of one file that holds `results`, which is one result or several.

    `format` is `text`, `interlinear`, `json`, `jsonl`, `csv` or `tei`. For several results,
    `json` is an array and `jsonl` has one line for each.
    """
    if format not in _FORMATTERS:
        raise DecifraError(f"unknown format {format!r}: use {', '.join(_FORMATTERS)}")
    return _FORMATTERS[format](list_results(results))


def _format_sections(
    format_result: Callable[[Decipherment], str], results: Sequence[Decipherment]
) -> str:
    """Join the formatted results. If there are several, each is headed by its file name."""
    if len(results) == 1:
        return f"{format_result(results[0])}\n"
    return "\n".join(f"{result.file}\n\n{format_result(result)}\n" for result in results)


def _format_reading(result: Decipherment) -> str:
    """Return the reading, with the totals below it unless all values have one source."""
    if not needs_source_marks(result):
        return result.reading
    return f"{result.reading}\n\n{describe_source_totals(result)}"


def _format_interlinear(result: Decipherment) -> str:
    """Return each symbol over its value, with the source file's line numbers in the margin.

    If the values have several sources, a third row has the letter of each one's source.
    """
    number_width = len(str(result.ciphertext.document.lines[-1].number))
    indent = " " * (number_width + 1)
    shows_sources = needs_source_marks(result)
    blocks = []
    for line, items in iter_line_items(result):
        rows, row_width = [f"{line.number:>{number_width}} ", indent, indent], len(indent)
        for item in items:
            cells, gap = _create_column(item)
            column_width = max(map(cell_len, cells[: 2 + shows_sources]))
            if row_width > len(indent) and row_width + len(gap) + column_width > _MAX_LINE_WIDTH:
                blocks.append(rows)
                rows, row_width = [indent] * len(rows), len(indent)
            if row_width == len(indent):
                gap = _TOKEN_GAP
            rows = [
                row + gap + cell + " " * (column_width - cell_len(cell))
                for row, cell in zip(rows, cells, strict=True)
            ]
            row_width += len(gap) + column_width
        blocks.append(rows)
    sections = ["\n".join(map(str.rstrip, rows[: 2 + shows_sources])) for rows in blocks]
    if shows_sources:
        legend = ", ".join(f"{letter} {source}" for source, letter in _SOURCE_LETTERS.items())
        sections.append(f"Third row: {legend}.")
    return "\n\n".join([*sections, describe_source_totals(result)])


def _create_column(item: TokenItem | Span) -> tuple[tuple[str, str, str], str]:
    """Return the symbol, value and source letter of `item`, and the gap that precedes it."""
    if isinstance(item, Span):
        return ("", f"[{item.text or '…'}]", ""), _WORD_GAP
    gap = _WORD_GAP if item.starts_word else _TOKEN_GAP
    if item.value is None:
        return (item.symbol, "?", ""), gap
    value = _VALUE_GLYPHS.get(item.value, item.value)
    return (item.symbol, value, _SOURCE_LETTERS[item.source]), gap


def format_json_records(records: Sequence[dict[str, Any]]) -> str:
    """Return one JSON document: the only one of `records`, or else an array of them."""
    return json.dumps(records[0] if len(records) == 1 else records) + "\n"


def _format_json_lines(results: Sequence[Decipherment]) -> str:
    return "".join(json.dumps(result.to_json()) + "\n" for result in results)


def _format_csv(results: Sequence[Decipherment]) -> str:
    """Return a table with one row for each token, cleartext span and span of lost text."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(_CSV_HEADER)
    for result in results:
        # A spreadsheet keeps a name that starts with a letter as text, whatever follows.
        file = result.file if result.file[:1].isalpha() else escape_spreadsheet_cell(result.file)
        for line, items in iter_line_items(result):
            for item in items:
                row: list[object] = [file, line.page, line.number]
                if isinstance(item, Span):
                    row += [item.kind, "", escape_spreadsheet_cell(item.text), "", "", "", ""]
                else:
                    original_value = result.original_values.get(item.token_index, NULL)
                    is_emended = item.token_index in result.original_values
                    row += [
                        _CSV_KIND_BY_VALUE.get(item.value, "text"),
                        escape_spreadsheet_cell(item.symbol),
                        escape_spreadsheet_cell((item.value or "").strip()),
                        item.confidence,
                        "yes" if item.starts_word else "",
                        item.source,
                        escape_spreadsheet_cell(format_value(original_value)) if is_emended else "",
                    ]
                writer.writerow(row)
    return buffer.getvalue()


_FORMATTERS: dict[str, Callable[[Sequence[Decipherment]], str]] = {
    "text": partial(_format_sections, _format_reading),
    "interlinear": partial(_format_sections, _format_interlinear),
    "json": lambda results: format_json_records([result.to_json() for result in results]),
    "jsonl": _format_json_lines,
    "csv": _format_csv,
    "tei": lambda results: format_tei(list(map(Edition, results))),
}
