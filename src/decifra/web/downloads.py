"""The files that a project exports, with the user's edits applied."""

from typing import Literal

from decifra.api.key_tools import lay_out_key
from decifra.errors import DecifraError
from decifra.keys import format_key
from decifra.reports.edition_formats import export_edition
from decifra.reports.exporters import export
from decifra.reports.html_report import html_report
from decifra.reports.key_sheet import render_key_sheet
from decifra.web.edited_results import load_decipherment
from decifra.web.editions import attach_model, load_edition
from decifra.web.project import Project
from decifra.web.project_key import load_current_key, require_current_key
from decifra.web.state import ItemId, StoredReading

type ExportFormat = Literal[
    "edition-html",
    "edition-docx",
    "edition-text",
    "tei",
    "report",
    "text",
    "csv",
    "json",
    "key",
    "key-csv",
    "key-sheet",
    "transcription",
    "project",
]

_EDITION_FORMAT_BY_EXPORT_FORMAT = {
    "edition-html": "html",
    "edition-docx": "docx",
    "edition-text": "text",
    "tei": "tei",
}
_KEY_FORMAT_BY_EXPORT_FORMAT = {"key": "decode", "key-csv": "csv"}


def export_project(project: Project, export_format: ExportFormat, text_id: ItemId | None) -> bytes:
    """Return the file in `export_format` for the text `text_id`, or for all texts if None.

    A transcription is always that of one text, by default the first.
    """
    if export_format == "project":
        return project.serialize_file()
    state = project.read_state()
    # Excel recognizes UTF-8 only by the byte order mark.
    encoding = "utf-8-sig" if export_format.endswith("csv") else "utf-8"
    if export_format == "transcription":
        return project.read_bytes(state.get_text(text_id).source)
    if export_format == "key-sheet":
        return render_key_sheet(lay_out_key(require_current_key(project, state))).encode()
    if key_format := _KEY_FORMAT_BY_EXPORT_FORMAT.get(export_format):
        return format_key(require_current_key(project, state), key_format).encode(encoding)
    key = load_current_key(project, state)
    texts = state.texts if text_id is None else [state.get_text(text_id)]
    readings = (project.read_optional_model(StoredReading, text.reading) for text in texts)
    has_edits = state.pins or any(text.emendations for text in texts)
    has_values = has_edits or any(reading and reading.readable for reading in readings)
    if not has_values and export_format != "report":
        raise DecifraError("There is no reading yet: solve the cipher, or decode it with a key.")
    if edition_format := _EDITION_FORMAT_BY_EXPORT_FORMAT.get(export_format):
        editions = [attach_model(load_edition(project, state, text, key)) for text in texts]
        return export_edition(editions, edition_format, state.title)
    results = [load_decipherment(project, state, text, key) for text in texts]
    if export_format == "report":
        return html_report(results, state.title).encode()
    return export(results, export_format).encode(encoding)
