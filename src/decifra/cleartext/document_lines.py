"""The lines of a document in which cleartext is sought, and their existing markup."""

import re
from collections.abc import Sequence

from decifra.cleartext.spans import CleartextSpan
from decifra.documents import Document, Line, Span, SpanKind
from decifra.errors import DecifraError

_LINE_CONTENT = re.compile(r"[^\r\n\x0b\x0c\x85\u2028\u2029]+")


def list_title_lines(document: Document) -> list[Line]:
    """Return the lines without a `#` that the parser took for headers.

    They may be the opening of a letter. The continuation lines of a comment are excluded.
    """
    headers = iter(sorted(document.headers, key=lambda header: header.line))
    titles, offset, remaining_count, last_comment_line = [], 0, len(document.headers), 0
    end_sentinel = Line(0, 0, len(document.text), "")
    for line in (*document.lines, end_sentinel):
        if not remaining_count:
            break
        for match in _LINE_CONTENT.finditer(document.text, offset, line.offset):
            if (text := match[0].strip()) and (header := next(headers, None)):
                remaining_count -= 1
                continues_comment = header.line == last_comment_line + 1 > 1 and text[0] != "#"
                if continues_comment or re.match(r"(?i)#\s*COMMENT", text):
                    last_comment_line = header.line
                elif not text.startswith(("#", "//")) and text != "CIPHERTEXT":
                    titles.append(Line(header.line, line.page or 1, match.start(), match[0]))
        offset = line.offset + len(line.text)
    return titles


def list_body_lines(document: Document) -> list[Line]:
    """Return the lines and the title lines of `document`, in the order of the file."""
    return sorted([*list_title_lines(document), *document.lines])


def require_body_lines(document: Document) -> list[Line]:
    """Return `list_body_lines(document)`, or raise `DecifraError` if it is empty."""
    if lines := list_body_lines(document):
        return lines
    raise DecifraError(f"{document.name}: the file has no text besides headers and comments")


def mask_markup(line: Line) -> tuple[str, list[CleartextSpan]]:
    """Return the text of `line` with spaces for markup, glosses and notes, and its tagged spans.

    The text keeps its length, so offsets into it are offsets into `line.text`.
    """
    if not line.spans:
        return line.text, []
    text, tags, parts, offset = line.text, [], [], 0
    for span in line.spans:
        if is_page_number(line, span):
            continue
        is_cleartext = span.kind is SpanKind.CLEARTEXT
        start, end = _locate_tag_content(text, span) if is_cleartext else (span.end, span.end)
        content = re.sub(r"<[^<>]*>", lambda match: " " * len(match[0]), text[start:end])
        parts += [text[offset : span.start], " " * (start - span.start), content]
        parts.append(" " * (span.end - end))
        offset = span.end
        if start < end:
            tags.append(CleartextSpan(start, end, span.language))
    return "".join(parts) + text[offset:], tags


def is_page_number(line: Line, span: Span) -> bool:
    """Return whether `span` is a label that fills `line`.

    The parser only guesses that such a number is a page's. It may be the year of the letter.
    """
    return span.kind is SpanKind.LABEL and span.end - span.start == len(line.text)


def clip_to_untagged_text(line: Line, spans: Sequence[CleartextSpan]) -> list[CleartextSpan]:
    """Return the parts of `spans` outside the markup of `line`, less remnants without letters."""
    if not line.spans or is_page_number(line, line.spans[0]):
        return list(spans)
    clipped_spans = []
    for span in spans:
        for run_start, run_end, _ in line.iter_runs():
            start, end = max(run_start, span.start), min(run_end, span.end)
            text = line.text[start:end]
            if any(map(str.isalpha, text)) or (start, end) == (span.start, span.end):
                start += len(text) - len(text.lstrip())
                clipped_spans.append(span._replace(start=start, end=start + len(text.strip())))
    return clipped_spans


def _locate_tag_content(line_text: str, span: Span) -> tuple[int, int]:
    """Return the start and end offsets in `line_text` of the words inside the tag `span`."""
    words = span.text.split()
    if not words:
        return span.end, span.end
    markup = line_text[span.start : span.end].rstrip()
    is_closed = markup[-1] in ">}" and markup[:-1].rstrip().endswith(words[-1])
    start = end = markup.rfind(words[-1], 0, len(markup) - is_closed) + len(words[-1])
    for word in reversed(words):
        start = markup.rfind(word, 0, start)
    return span.start + max(start, 0), span.start + end
