"""Detection of the lines that name a page or folio, such as `== f.12r ==` and `Page 2`."""

import re
from itertools import compress, count
from operator import attrgetter

from decifra.documents.document import Line, Notice, Span, SpanKind

_PAGE_WORD = r"(?:pages?|pagina|página|pag|folio|fol|seite|blatt|sheet|leaf|image|scan|carta)"
# A single letter before a number is also cipher, so it needs a dot and a space, or a side.
PAGE_REFERENCE = rf"""(?i:{_PAGE_WORD}[.:]?\ ?\d{{1,4}}(?:\ ?(?:recto|verso|[rvab]))?
    (?:\ ?(?:of|/)\ ?\d{{1,4}})?|(?:ff?|fo|pp?|bl)\.\ ?\d{{1,4}}[rv]?|f\d{{1,4}}[rv]|recto|verso)"""
_PAGE_MARKER = re.compile(
    rf"""\s*(?:
        (?P<rule>[=*~_+\#-])(?P=rule)+\ (?=.{{0,60}}[^\W_]).{{1,80}}\ (?P=rule){{2,}}
      | [=*~_\#\[({{<-]*\ ?{PAGE_REFERENCE}(?:[ ,;]+[\[(]?{PAGE_REFERENCE}[\])]?)?[.:]?
        \ ?[=*~_\#\])}}>-]*
      | \[\d{{1,4}}[rv]\]
      | (?P<stroke>[=*~-])(?P=stroke){{5,}}
    )\s*""",
    re.VERBOSE,
)
_MAX_MARKER_LENGTH = 200  # characters
_MIN_MARKER_LENGTH = 4  # characters
_MAX_MARKER_FRACTION = 0.5  # of the lines; if there are more, they are cipher


def mark_page_markers(lines: list[Line], notices: list[Notice]) -> list[Line]:
    """Return `lines` with each page marker as a label that starts a page, with a notice."""
    texts = list(map(attrgetter("text"), lines))
    markers = {
        text
        for text in set(texts)
        if _MIN_MARKER_LENGTH <= len(text) <= _MAX_MARKER_LENGTH and _PAGE_MARKER.fullmatch(text)
    }
    indices = {
        index
        for index in (compress(count(), map(markers.__contains__, texts)) if markers else ())
        if not lines[index].spans
    }
    if not indices or len(indices) > _MAX_MARKER_FRACTION * len(lines) + 1:
        return lines
    marked_lines, added_page_count = [], 0
    for index, line in enumerate(lines):
        if index in indices:
            follows_body = index > 0 and index - 1 not in indices
            added_page_count += follows_body and lines[index - 1].page == line.page
            line = line.add_spans([Span(0, len(line.text), SpanKind.LABEL, line.text.strip())])
        marked_lines.append(line._replace(page=line.page + added_page_count))
    first = lines[min(indices)]
    message = f"page markers such as {first.text.strip()!r} set aside, {len(indices)} from here on"
    notices.append(Notice(first.number, message))
    return marked_lines
