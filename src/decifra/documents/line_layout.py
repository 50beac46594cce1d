"""Arrangement of per-token values in the manuscript's lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any

from decifra.documents.ciphertext import Ciphertext
from decifra.documents.document import Line, Span, SpanKind

_DISPLAYED_KINDS = (SpanKind.CLEARTEXT, SpanKind.LOST, SpanKind.VERBATIM)


def group_by_line[Item](
    ciphertext: Ciphertext, items: Iterable[Item]
) -> Iterator[tuple[Line, list[Item | Span]]]:
    """Yield each line with its tokens' `items`, and its cleartext, verbatim and lost text.

    `items` has one element for each token. A line with none of these is skipped.
    """
    rows: dict[int, list[tuple[int, Item | Span]]] = {}
    for token, item in zip(ciphertext.tokens, items, strict=True):
        rows.setdefault(token.line, []).append((token.place, item))
    for line in ciphertext.document.lines:
        row = rows.get(line.number, [])
        row += [(span.start, span) for span in line.spans if span.kind in _DISPLAYED_KINDS]
        if row:
            yield line, [item for _, item in sorted(row, key=itemgetter(0))]


def format_reading(ciphertext: Ciphertext, values: Sequence[str]) -> str:
    """Return `values` in the manuscript's lines, with the cleartext between them.

    There is one value for each token. It may be empty, and has a leading space if it starts a word.
    """
    lines: list[str] = []
    page = 0
    for line, items in group_by_line(ciphertext, values):
        if lines and line.page != page:
            lines.append("")
        page = line.page
        if words := "".join(
            _iter_reading_parts(items)
        ).split():  # A blank line would look like a new page.
            lines.append(" ".join(words))
    return "\n".join(lines)


def _iter_reading_parts(items: list[str | Span]) -> Iterator[str]:
    """Yield the text of each item. Verbatim text decides by itself whether a space follows it."""
    follows_verbatim = False
    for item in items:
        if isinstance(item, str):
            yield item.lstrip() if follows_verbatim else item
        else:
            yield item.text if item.kind is SpanKind.VERBATIM else f" {item.text or '[…]'} "
        follows_verbatim = isinstance(item, Span) and item.kind is SpanKind.VERBATIM


def list_token_regions(ciphertext: Ciphertext) -> list[dict[str, Any]]:
    """Return the document's `regions` as JSON, each with the half-open range of its `tokens`."""
    regions = ciphertext.document.regions
    lines = [token.line for token in ciphertext.tokens] if regions else []
    return [
        region._asdict()
        | {"tokens": [bisect_left(lines, region.line), bisect_right(lines, region.line)]}
        for region in regions
    ]
