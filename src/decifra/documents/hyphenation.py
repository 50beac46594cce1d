"""Detection of the marks that show, in a plain file, that a word continues on the next line."""

import re
from dataclasses import replace

from decifra.documents.document import Document, Line, Notice, Span, SpanKind

_HYPHENS = "-=¬⸗‐–\u00ad"
_MIN_LINE_LENGTH = 8  # characters; a shorter line may be a single code with a mark
_ONLY_LETTERS_OR_DIGITS = re.compile(r"(?:[^\W\d_]|\s)*+|[\d\s]*+")


def mark_hyphenation(document: Document) -> Document:
    """Return `document` with a label span for each hyphen that occurs only at the ends of lines.

    A scribe may repeat the hyphen at the start of the next line.
    """
    for hyphen in filter(document.text.__contains__, _HYPHENS):
        cipher = "\n".join(document.get_cipher_runs())
        count = cipher.count(hyphen)
        end_count = cipher.count(f"{hyphen}\n") + cipher.endswith(hyphen)
        if not end_count or count > 2 * end_count:
            continue
        if end_count == 1 and not _ONLY_LETTERS_OR_DIGITS.fullmatch(cipher.replace(hyphen, "")):
            continue  # a rare symbol may stand at the end of a line by chance
        lines = _mark_hyphens(document.lines, hyphen)
        changed = [new for old, new in zip(document.lines, lines, strict=True) if new is not old]
        if changed:
            message = f"{hyphen!r} at the ends of lines set aside, {count} from here on"
            warnings = (*document.warnings, Notice(changed[0].number, message))
            marked = replace(document, lines=lines, warnings=warnings)
            if not any(hyphen in run for run in marked.get_cipher_runs()):
                document = marked
    return document


def _mark_hyphens(lines: tuple[Line, ...], hyphen: str) -> tuple[Line, ...]:
    marked_lines, is_continued = [], False
    for line in lines:
        text, offsets = line.text.rstrip(), []
        if is_continued and text.lstrip().startswith(hyphen):
            offsets.append(text.index(hyphen))
        is_continued = len(text) >= _MIN_LINE_LENGTH and text.endswith(hyphen)
        if is_continued:
            offsets.append(len(text) - 1)
        spans = [Span(offset, offset + 1, SpanKind.LABEL, hyphen) for offset in offsets]
        marked_lines.append(line.add_spans(spans))
    return tuple(marked_lines)
