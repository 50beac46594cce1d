"""The transcriptions that CTTS exports: a `# image` line for each page, and `;` after each name.

With a catalogue name they start with DECODE's headers, but no character of a name is notation.
"""

from decifra.documents.boundary import Boundary
from decifra.documents.document import Document, Header, Line
from decifra.documents.headers import parse_header

_CATALOG_FIELDS = ("CIPHERTEXT", "CATALOG NAME")


def is_ctts_export(lines: list[Line]) -> bool:
    """Return whether `lines` start with a header, and all the others are names that end in `;`."""
    if not lines or not _is_header(lines[0].text):
        return False
    rows = (line.text.rstrip() for line in lines if not _is_header(line.text))
    has_rows = False
    for row in rows:
        if not row.endswith(";") or " ;" in row or "; " in row:
            return False
        has_rows = True
    return has_rows


def parse_ctts_export(text: str, name: str, lines: list[Line]) -> Document:
    """Return the document whose source is `text` and whose non-blank lines are `lines`."""
    headers: list[Header] = []
    body: list[Line] = []
    page = 1
    for line in lines:
        if not _is_header(line.text):
            body.append(line._replace(page=page))
            continue
        headers.append(parse_header(line.text, line.number))
        if headers[-1].field not in _CATALOG_FIELDS and body:
            page = body[-1].page + 1
    boundary = Boundary("semicolon")
    return Document(name, text, False, tuple(headers), tuple(body), (), declared_boundary=boundary)


def _is_header(text: str) -> bool:
    return text.startswith("#") and not text.rstrip().endswith(";")
