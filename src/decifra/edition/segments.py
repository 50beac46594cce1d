"""The parts of a decipherment that edits are anchored to: tokens and words of cleartext."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from decifra.decoding.results import Decipherment
from decifra.documents import Line, Span, SpanKind, group_by_line

LOST_TEXT_SYMBOL = "…"


class Segment(NamedTuple):
    """A token, a word of cleartext or a span of lost text, before any edit."""

    kind: Literal["token", "cleartext", "lost"]
    offset: int  # in the transcription
    symbol: str  # as the transcription has it
    value: str | None  # None if it is unread
    starts_word: bool
    page: int
    line: int
    token_index: int | None = None
    language: str | None = None  # of cleartext


def list_segments(result: Decipherment) -> list[Segment]:
    """Return the segments of `result` in reading order."""
    ciphertext = result.ciphertext
    line_offsets = {line.number: line.offset for line in ciphertext.document.lines}
    segments: list[Segment] = []
    preceding_span: Span | None = None
    token_indices = result.order_for_reading(range(len(result.tokens)))
    for line, items in group_by_line(ciphertext, token_indices):
        for item in items:
            if isinstance(item, Span):
                segments += _split_span(line, item)
                preceding_span = item
                continue
            token, starts_word = ciphertext.tokens[item], bool(result.word_starts[item])
            if preceding_span:
                starts_word = _is_set_apart(preceding_span) or preceding_span.text[-1:].isspace()
            offset, value = line_offsets[token.line] + token.place, result.get_spelling(item)
            location = line.page, line.number
            segments.append(
                Segment("token", offset, token.symbol, value, starts_word, *location, item)
            )
            preceding_span = None
    return segments


def _is_set_apart(span: Span) -> bool:
    """Return whether spaces surround `span`. Unenciphered punctuation has its own spaces."""
    return span.kind in (SpanKind.CLEARTEXT, SpanKind.LOST)


def _split_span(line: Line, span: Span) -> Iterator[Segment]:
    """Yield a segment for each word of `span`, or one for lost text."""
    location = line.page, line.number
    if span.kind is SpanKind.LOST:
        yield Segment("lost", line.offset + span.start, LOST_TEXT_SYMBOL, None, True, *location)
        return
    column = span.start
    for word in re.finditer(r"\S+", span.text):
        # The transcription may write the word with marks that the span's text lacks.
        column = max(column, line.text.find(word[0], column, span.end))
        starts_word = word.start() > 0 or _is_set_apart(span)
        offset = line.offset + column
        yield Segment(
            "cleartext", offset, word[0], word[0], starts_word, *location, language=span.language
        )
        column += len(word[0])
