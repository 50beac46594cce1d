"""Detection of the untagged numbers in a DECODE transcription that are not cipher."""

import re

from decifra.documents.document import Line, Notice, Span, SpanKind

_NOTE_REFERENCE = re.compile(r"\( ?\d ?\)")

_PAGE_NUMBER = re.compile(r"\s*[-(]?\s*(?:\d_* ?){1,4}[-)]?\s*")
_INDENTED_NUMBERS = re.compile(r" {3}[\d ]+")
_MIN_LINE_COUNT = 4  # a shorter document has no page numbers
_MAX_NUMBER_LINE_LENGTH = 200  # characters
_MAX_SHORT_LINE_LENGTH = 20  # characters; among such lines only, a lone number is cipher
_INTERLINEAR_PADDING = " " * 10  # positions a number above a symbol of the next line
_MAX_INTERLINEAR_ITEMS = 8


def mark_note_references(lines: list[Line], notices: list[Notice]) -> list[Line]:
    """Add a label span and a notice for each digit in parentheses, which refers to a note."""
    return [_mark_references(line, notices) if "(" in line.text else line for line in lines]


def mark_page_numbers(lines: list[Line], notices: list[Notice]) -> list[Line]:
    """Add a label span and a notice for each page number and each line of interlinear numbers."""
    marked_lines = list(lines)
    if len(lines) < _MIN_LINE_COUNT:
        return marked_lines
    for index, line in enumerate(lines):
        if line.spans or len(line.text) > _MAX_NUMBER_LINE_LENGTH:
            continue
        if (line.text.startswith("   ") and _is_interlinear(line.text)) or (
            _PAGE_NUMBER.fullmatch(line.text) and _is_page_number_position(marked_lines, index)
        ):
            span = Span(0, len(line.text), SpanKind.LABEL, " ".join(line.text.split()))
            marked_lines[index] = line._replace(spans=(span,))
            notices.append(Notice(line.number, f"{span.text!r} taken as a page or line number"))
    return marked_lines


def _mark_references(line: Line, notices: list[Notice]) -> Line:
    spans = [
        Span(*match.span(), SpanKind.LABEL, match[0])
        for start, end, _ in line.iter_runs()
        for match in _NOTE_REFERENCE.finditer(line.text, start, end)
    ]
    notices += [Notice(line.number, f"{span.text!r} taken as a note's number") for span in spans]
    return line.add_spans(spans)


def _is_interlinear(text: str) -> bool:
    return (
        _INDENTED_NUMBERS.fullmatch(text) is not None
        and _INTERLINEAR_PADDING in text
        and len(text.split()) <= _MAX_INTERLINEAR_ITEMS
    )


def _is_page_number_position(lines: list[Line], index: int) -> bool:
    """Return whether `lines[index]` is at the top or bottom of a page, near a long line."""
    line, previous = lines[index], lines[index - 1]
    is_at_edge = (
        index == 0
        or previous.page != line.page
        or any(following.page != line.page for following in lines[index + 1 : index + 3])
        or (index + 2 >= len(lines) and bool(previous.spans))
    )
    neighbours = lines[min(index + 1, len(lines) - 1)], previous, lines[index - 2]
    return is_at_edge and any(len(other.text) > _MAX_SHORT_LINE_LENGTH for other in neighbours)
