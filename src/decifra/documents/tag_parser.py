"""The parser for DECODE's tags, which may span lines, nest, or be left open."""

import re

from decifra.documents.document import Line, Notice, Span, SpanKind, parse_language_label
from decifra.errors import DecifraError

MAX_TAG_DEPTH = 8
LOST_TEXT_TAG = "<IL>"
TEXT_TAG = re.compile(r"<\s*(?i:(?:CLEAR|PLAIN)\s?T*E?XT)")

_OPENING = r"\^?<\s*(?P<name>(?i:(?:CLEAR|PLAIN)\s?T*E?XT)|IL\b|CATCHWORD|NOTE|ABBR|COMMENT%s)"
# In DECODE's notation any upper-case word names a tag, and `^>` before a letter is a mark.
_DECODE_MARKUP = re.compile(_OPENING % r"|[A-Z]{4,}\b" + r"|(?<!\^)>|>(?!\w)")
_PLAIN_MARKUP = re.compile(_OPENING % "" + "|>")
_LANGUAGE_LABEL = re.compile(r":|\s+([A-Z]{2}|[A-Z][a-z](?![^\s>?])|[a-z]{2}(?=\s))\??")
_SPACED_DIGITS = re.compile(r"(?<!\S)(?:\d[?_]{0,3} {1,4}){7}\d")
_WORDS_BEFORE_CLOSING = re.compile(r"[^<>]{0,200}?(?<!\S)[a-zà-ÿ]{3}[^<>]*>")
_KIND_BY_PREFIX = {"CLEAR": SpanKind.CLEARTEXT, "PLAIN": SpanKind.PLAINTEXT, "IL": SpanKind.LOST}


def format_cleartext_tag(text: str, language: str | None, tag_name: str = "CLEARTEXT") -> str:
    """Return `text` in a tag called `tag_name`. A `language` of None is written as `UN`."""
    return f"<{tag_name} {(language or 'un').upper()} {text}>"


def parse_tags(lines: list[Line], name: str, is_decode: bool, notices: list[Notice]) -> list[Line]:
    """Return `lines` with their tags as spans, and append a notice for each repaired tag.

    `name` is the document's, for error messages.
    """
    parser = _TagParser(name, _DECODE_MARKUP if is_decode else _PLAIN_MARKUP, notices)
    tagged_lines = [parser.parse_line(line) for line in lines]
    if parser.depth:
        parser.abandon_tag()
    return tagged_lines


class _TagParser:
    """A state machine that carries the outermost open tag from one line to the next."""

    def __init__(self, name: str, markup: re.Pattern[str], notices: list[Notice]) -> None:
        self.name, self.markup, self.notices = name, markup, notices
        self.depth = self.page = 0
        self.opening_line = 0  # the line number of the latest outermost tag; 0 before the first
        self.kind = SpanKind.NOTE
        self.language: str | None = None

    def abandon_tag(self) -> None:
        """End the open tag, which has no closing bracket, with a notice."""
        self.notices.append(Notice(self.opening_line, "a tag is never closed"))
        self.depth = 0

    def parse_line(self, line: Line) -> Line:
        """Return `line` with a span for each outermost tag that covers a part of it."""
        if self.depth and line.page != self.page:
            self.abandon_tag()
        self.page, text = line.page, line.text
        if not self.depth and "<" not in text and ">" not in text:
            return line
        spans: list[Span] = []
        start = content_start = 0

        def append_span(content_end: int, end: int, is_closed: bool) -> None:
            # An unclosed tag is assumed to end where spaced digits begin.
            if not is_closed and (run := _SPACED_DIGITS.search(text, content_start, content_end)):
                content_end = end = run.start()
                self.abandon_tag()
            content = " ".join(text[content_start:content_end].split())
            if content or text[start:end].strip():
                spans.append(Span(start, end, self.kind, content, self.language))

        for match in self.markup.finditer(text):
            if match["name"] is None:  # a closing bracket
                if self.depth == 1:
                    append_span(match.start(), match.end(), is_closed=True)
                elif (
                    not self.depth
                    and self.opening_line
                    and not spans
                    and _WORDS_BEFORE_CLOSING.match(text)
                ):
                    self.notices.append(Notice(line.number, "a tag has lost its opening"))
                    append_span(match.start(), match.end(), is_closed=True)
                self.depth = max(0, self.depth - 1)
                continue
            kind = _KIND_BY_PREFIX.get(match["name"][:5].upper(), SpanKind.NOTE)
            is_text_tag = kind in (SpanKind.CLEARTEXT, SpanKind.PLAINTEXT)
            if self.depth and is_text_tag:  # text tags never nest
                append_span(match.start(), match.start(), is_closed=False)
                self.abandon_tag()
            self.depth += 1
            if self.depth > MAX_TAG_DEPTH:
                raise DecifraError(
                    f"{self.name}, line {line.number}: tags nested more than {MAX_TAG_DEPTH} deep"
                )
            if self.depth == 1:
                start, content_start = match.span()
                self.kind, self.opening_line, self.language = kind, line.number, None
                label = _LANGUAGE_LABEL.match(text, content_start) if is_text_tag else None
                if label and (not label[0].islower() or match["name"].islower()):
                    content_start, self.language = label.end(), parse_language_label(label[1] or "")
        if self.depth:
            append_span(len(text), len(text), is_closed=False)
        return line._replace(spans=tuple(spans)) if spans else line
