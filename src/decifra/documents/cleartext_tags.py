"""Writing CLEARTEXT tags into a transcription."""

from collections.abc import Iterable

from decifra.documents.document import Document
from decifra.documents.parser import parse_document
from decifra.documents.tag_parser import format_cleartext_tag
from decifra.errors import DecifraError


def insert_cleartext_tags(text: str, spans: Iterable[tuple[int, int, str | None]]) -> str:
    """Return `text` with a CLEARTEXT tag around each (start, end, language) of `spans`.

    The offsets index `text`. The spans must be ascending and must not overlap.
    """
    parts, previous_end = [], 0
    for start, end, language in spans:
        parts += [text[previous_end:start], format_cleartext_tag(text[start:end], language)]
        previous_end = end
    return "".join(parts) + text[previous_end:]


def mark_cleartext(
    document: Document, spans: Iterable[tuple[int, int, int, str | None]]
) -> Document:
    """Return a new document with a tag around each (line number, start, end, language).

    The offsets index the line's text. Raises `DecifraError` if a span overlaps a tag or another
    span, or contains an angle bracket.
    """
    lines = {line.number: line for line in document.lines}
    source_spans: list[tuple[int, int, str | None]] = []
    previous_end = 0
    for line_number, start, end, language in sorted(spans, key=lambda span: span[:3]):
        location = f"{document.name}, line {line_number}"
        line = lines.get(line_number)
        if (
            line is None
            or line.offset + start < previous_end
            or not any(left <= start < end <= right for left, right, _ in line.iter_runs())
        ):
            raise DecifraError(f"{location}: the span from {start} to {end} is not cipher")
        text = line.text[start:end]
        if "<" in text or ">" in text:
            raise DecifraError(f"{location}: a tag cannot contain < or >, got {text!r}")
        previous_end = line.offset + end
        source_spans.append((line.offset + start, previous_end, language))
    return parse_document(insert_cleartext_tags(document.text, source_spans), document.name)
