"""Changes to the CLEARTEXT tags of a transcription. Each function returns the new source text."""

from decifra.documents import (
    Document,
    Line,
    Span,
    SpanKind,
    format_cleartext_tag,
    insert_cleartext_tags,
    mark_cleartext,
)
from decifra.documents.tag_parser import TEXT_TAG
from decifra.errors import DecifraError


def tag_detected_cleartext(document: Document, detected_document: Document) -> str:
    """Tag the cleartext that `set_aside` has marked in `detected_document`."""
    tagged_offsets = {
        line.offset + span.start for line, span in document.get_spans(SpanKind.CLEARTEXT)
    }
    new_spans = [
        (line.offset + span.start, line.offset + span.end, span.language)
        for line, span in detected_document.get_spans(SpanKind.CLEARTEXT)
        if line.offset + span.start not in tagged_offsets
        and {"<", ">"}.isdisjoint(line.text[span.start : span.end])  # a tag cannot contain these
    ]
    return insert_cleartext_tags(document.text, new_spans)


def tag_range(document: Document, start_offset: int, end_offset: int, language: str | None) -> str:
    """Tag all cipher in `document.text[start_offset:end_offset]` as cleartext in `language`."""
    spans = []
    for line in document.lines:
        for run_start, run_end, _ in line.iter_runs():
            start = max(run_start, start_offset - line.offset)
            end = min(run_end, end_offset - line.offset)
            if start < end and (words := line.text[start:end].strip()):
                start = line.text.index(words, start)
                spans.append((line.number, start, start + len(words), language))
    return mark_cleartext(document, spans).text


def set_span_language(document: Document, offset: int, language: str | None) -> str:
    """Set the language of the tag that has the span at `offset`, on all of the tag's lines."""
    line, span = _find_tag_spans(document, offset)[0]
    start, end = line.offset + span.start, line.offset + span.end
    replacement = format_cleartext_tag(span.text, language)
    if not _is_closed(line, span) and _starts_tag(line, span):  # it continues on the next line
        replacement = replacement.removesuffix(">")
    return document.text[:start] + replacement + document.text[end:]


def untag_span(document: Document, offset: int) -> str:
    """Remove the tag of the cleartext span that starts at `offset`, so that it is cipher.

    A tag over several lines is split into one tag for each of its other lines.
    """
    source = document.text
    for line, span in reversed(_find_tag_spans(document, offset)):  # earlier offsets stay valid
        start = line.offset + span.start
        replacement = (
            span.text if start == offset else format_cleartext_tag(span.text, span.language)
        )
        source = source[:start] + replacement + source[line.offset + span.end :]
    return source


def _find_tag_spans(document: Document, offset: int) -> list[tuple[Line, Span]]:
    """Return the cleartext span at `offset`, with the spans of the same tag on other lines."""
    spans = document.get_spans(SpanKind.CLEARTEXT)
    span_offsets = [line.offset + span.start for line, span in spans]
    if offset not in span_offsets:
        raise DecifraError(f"No cleartext starts at offset {offset}.")
    tag_spans: list[tuple[Line, Span]] = []
    for span_offset, (line, span) in zip(span_offsets, spans, strict=True):
        is_tag_open = tag_spans and _starts_tag(*tag_spans[0]) and not _is_closed(*tag_spans[-1])
        if not is_tag_open or span.start > 0 or _starts_tag(line, span):
            if span_offset > offset:
                break
            tag_spans = []
        tag_spans.append((line, span))
    return tag_spans


def _starts_tag(line: Line, span: Span) -> bool:
    """Return False if `span` continues a tag from an earlier line, or was detected without one."""
    return TEXT_TAG.match(line.text[span.start : span.end].lstrip("^ ")) is not None


def _is_closed(line: Line, span: Span) -> bool:
    """Return whether `span` ends with its tag's closing bracket, rather than an inner tag's."""
    markup = line.text[span.start : span.end].rstrip()
    return markup.endswith(">") and markup.count(">") > span.text.count(">")
