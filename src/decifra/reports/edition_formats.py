"""Export of editions as plain text, HTML, a Word document, TEI or JSON."""

from collections.abc import Callable, Sequence

from decifra.edition import Edition
from decifra.errors import DecifraError, convert_to_list
from decifra.reports.edition_lists import (
    SCRIBAL_ERRORS_HEADING,
    describe_apparatus_entry,
    describe_scribal_error,
    list_headings,
)
from decifra.reports.edition_sections import build_sections
from decifra.reports.exporters import format_json_records
from decifra.reports.sources import describe_source_totals
from decifra.reports.tei import format_tei
from decifra.reports.templating import get_macro, render_template
lazy from decifra.reports.edition_docx import format_docx

FORMAT_BY_SUFFIX = {
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".xml": "tei",
    ".tei": "tei",
    ".json": "json",
}


def export_edition(
    editions: Edition | Sequence[Edition], format: str = "html", title: str | None = None
) -> bytes:
    """Return the content of one file that holds `editions`, which is one edition or several.

    `format` is `text`, `html`, `docx`, `tei` or `json`. `title` defaults to a single file's name.
    """
    if format not in _FORMATTERS:
        raise DecifraError(f"unknown format {format!r}: use {', '.join(_FORMATTERS)}")
    edition_list: list[Edition] = convert_to_list(editions, "editions", Edition)
    if not edition_list:
        raise DecifraError("editions must have at least 1 edition to export, got 0")
    title = title or (list_headings(edition_list)[0] if len(edition_list) == 1 else "Edition")
    content = _FORMATTERS[format](edition_list, title)
    return content if isinstance(content, bytes) else content.encode(errors="replace")


def format_edition_text(edition: Edition, heading: str) -> str:
    """Return the edited text in its markup, with the apparatus, likely errors and totals."""
    result = edition.result
    lines_by_heading = {
        "Apparatus": list(map(describe_apparatus_entry, edition.apparatus)),
        SCRIBAL_ERRORS_HEADING: [
            describe_scribal_error(result, error) for error in edition.scribal_errors
        ],
    }
    lists = ("\n  ".join([title, *lines]) for title, lines in lines_by_heading.items() if lines)
    return "\n\n".join([heading, edition.text, *lists, describe_source_totals(result)])


def _format_text(editions: Sequence[Edition], title: str) -> str:
    headings = list_headings(editions)
    texts = map(format_edition_text, editions, headings, strict=True)
    return "\n\n".join(texts if headings == [title] else [title, *texts]) + "\n"


def _format_html(editions: Sequence[Edition], title: str) -> str:
    return render_template(
        "edition.html",
        title=title,
        sections=build_sections(editions),
        scribal_errors_heading=SCRIBAL_ERRORS_HEADING,
        render_key_table=get_macro("key_table"),
    )


_FORMATTERS: dict[str, Callable[[Sequence[Edition], str], str | bytes]] = {
    "text": _format_text,
    "html": _format_html,
    "docx": lambda editions, title: format_docx(build_sections(editions), title),
    "tei": format_tei,
    "json": lambda editions, _: format_json_records([edition.to_json() for edition in editions]),
}
