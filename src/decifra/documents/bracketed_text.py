"""Detection of words in angle or square brackets that have no tag name, such as `<Felelt:>`."""

import re
from collections import Counter

from decifra.documents.decode_lexer import get_sign_character
from decifra.documents.document import Line, Notice, Span, SpanKind
from decifra.documents.page_markers import PAGE_REFERENCE

_BRACKETED = re.compile(r"<([^<>]{1,2000})>|\[([^\[\]]{1,2000})\]")
_BRACKET = re.compile(r"[<>\[\]]")
_PAGE_LABEL = re.compile(PAGE_REFERENCE, re.VERBOSE)
_LOST_TEXT = re.compile(r"\.{3,}|…|(?i:illegible|illeg\.|unreadable|lacuna|torn|gap)")
_PROSE = re.compile(r"[\w\s.,;:!?'’\"()&*^-]+")
_LETTER_RUN = re.compile(r"[^\W\d_]+")

_MIN_WORD_LENGTH = 3  # letters, in at least one word of a phrase
_MIN_SINGLE_WORD_LENGTH = 2  # letters, of a word that stands alone in its brackets
_MAX_SINGLE_WORD_COUNT = 2  # a word that is in brackets more often names a sign
_MIN_PAIRED_FRACTION = 0.8  # of the brackets; otherwise they are cipher symbols


def mark_bracketed_text(lines: list[Line], notices: list[Notice]) -> list[Line]:
    """Return `lines` with spans for the cleartext, lost text and page labels in brackets.

    One word in angle brackets names a sign, unless it is rare and other brackets hold phrases.
    """
    matches_by_index: dict[int, list[re.Match[str]]] = {}
    bracket_count = 0
    for index, line in enumerate(lines):
        for start, end, _ in line.iter_runs():
            if run_bracket_count := len(_BRACKET.findall(line.text, start, end)):
                bracket_count += run_bracket_count
                matches = matches_by_index.setdefault(index, [])
                matches += _BRACKETED.finditer(line.text, start, end)
    counts = Counter(match[0] for matches in matches_by_index.values() for match in matches)
    if 2 * counts.total() < _MIN_PAIRED_FRACTION * bracket_count:
        return lines
    kinds = {text: kind for text in counts if (kind := _classify_content(text))}
    if any(text[0] == "<" and kind is SpanKind.CLEARTEXT for text, kind in kinds.items()):
        kinds |= {
            text: SpanKind.CLEARTEXT
            for text, count in counts.items()
            if text not in kinds and count <= _MAX_SINGLE_WORD_COUNT and _is_single_word(text[1:-1])
        }
    if not kinds:
        return lines
    marked_lines = list(lines)
    for index, matches in matches_by_index.items():
        marked_lines[index] = lines[index].add_spans(
            [_create_span(match, kinds[match[0]]) for match in matches if match[0] in kinds]
        )
    line_number, example = next(
        (lines[index].number, match[0])
        for index, matches in matches_by_index.items()
        for match in matches
        if match[0] in kinds
    )
    span_count = sum(map(counts.__getitem__, kinds))
    message = f"text in brackets such as {example[:40]!r} is not cipher, {span_count} from here on"
    notices.append(Notice(line_number, message))
    return marked_lines


def _create_span(match: re.Match[str], kind: SpanKind) -> Span:
    content = "" if kind is SpanKind.LOST else " ".join(match[0][1:-1].split())
    return Span(*match.span(), kind, content)


def _classify_content(bracketed_text: str) -> SpanKind | None:
    """Return the kind of `bracketed_text`, or None if it may be cipher or the name of a sign."""
    content = bracketed_text[1:-1].strip()
    if _PAGE_LABEL.fullmatch(content):
        return SpanKind.LABEL
    if _LOST_TEXT.fullmatch(content):
        return SpanKind.LOST
    words = _LETTER_RUN.findall(content)
    is_phrase = " " in content or content.endswith((".", ",", ";", ":", "!", "?"))
    if (
        is_phrase
        and _PROSE.fullmatch(content)
        and max(map(len, words), default=0) >= _MIN_WORD_LENGTH
        and all(map(_has_word_case, words))
    ):
        return SpanKind.CLEARTEXT
    return None


def _has_word_case(word: str) -> bool:
    return word.islower() or word.istitle() or word.isupper()


def _is_single_word(content: str) -> bool:
    return (
        len(content) >= _MIN_SINGLE_WORD_LENGTH
        and content.isalpha()
        and _has_word_case(content)
        and get_sign_character(content) == content
    )
