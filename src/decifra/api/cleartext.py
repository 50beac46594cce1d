"""Detection of a transcription's cleartext, to report it or to exclude it from the ciphertext."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from decifra.api.sources import Source, get_source_name, load_document
from decifra.cleartext.document_lines import (
    clip_to_untagged_text,
    is_page_number,
    list_body_lines,
    list_title_lines,
    mask_markup,
    require_body_lines,
)
from decifra.cleartext.filters import may_contain_cleartext, select_confident_spans
from decifra.cleartext.methods import DEFAULT_METHOD, run_method
from decifra.cleartext.spans import CleartextSpan, LanguageVotes, count_characters_by_language
from decifra.documents import (
    Document,
    Line,
    Notice,
    Span,
    SpanKind,
    insert_cleartext_tags,
    parse_document,
    pause_garbage_collection,
)
from decifra.text.languages import get_language

# If what remains is below both limits, the whole file is treated as the ciphertext.
MIN_CIPHERTEXT_FRACTION = 0.03
MIN_CIPHERTEXT_LENGTH = 16  # characters
MIN_OPENING_WORD_COUNT = 10  # title lines with this many words are the opening of a letter

_NOTICE_WORD_COUNT = 5  # words that a notice quotes


class DetectedLine(NamedTuple):
    """A line of the body and its cleartext."""

    text: str
    spans: list[CleartextSpan]  # in order, including the content of the file's own tags
    number: int  # in the file, from 1


@dataclass(frozen=True)
class Detection:
    """The result of `detect` for one file."""

    file: str
    language: str | None  # None if there is no cleartext, or its language cannot be determined
    lines: list[DetectedLine] = field(repr=False)
    document: Document = field(repr=False)
    # For each of `lines`, its languages by descending votes. None for the default method.
    language_rankings: list[list[LanguageVotes]] | None = field(default=None, repr=False)

    @property
    def languages(self) -> dict[str, float]:
        """Each language's fraction of the cleartext that has a language, in descending order."""
        counts = count_characters_by_language(line.spans for line in self.lines)
        return {language: count / counts.total() for language, count in counts.most_common()}

    @property
    def share(self) -> float:
        """The fraction of the characters that are cleartext, not counting spaces and markup."""
        cleartext_count = total_count = 0
        for source_line, line in zip(list_body_lines(self.document), self.lines, strict=True):
            text, _ = mask_markup(source_line)
            total_count += _count_characters(text)
            cleartext_count += _count_span_characters(text, line.spans)
        return cleartext_count / max(total_count, 1)

    def tagged(self) -> str:
        """Return the file's text with a CLEARTEXT tag around each new span, and no other change."""
        new_spans = (
            (source_line.offset + span.start, source_line.offset + span.end, span.language)
            for source_line, line in zip(list_body_lines(self.document), self.lines, strict=True)
            for span in clip_to_untagged_text(source_line, line.spans)
        )
        return insert_cleartext_tags(self.document.text, new_spans)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra detect --json` prints."""
        lines = [
            {"text": text, "spans": [span._asdict() for span in spans], "number": number}
            for text, spans, number in self.lines
        ]
        if self.language_rankings is not None:
            for line, ranking in zip(lines, self.language_rankings, strict=True):
                line["language_ranking"] = [entry._asdict() for entry in ranking]
        return {"file": self.file, "language": self.language, "lines": lines}


@pause_garbage_collection()
def detect(
    source: Source,
    *,
    method: str = DEFAULT_METHOD,
    language: str | None = None,
    encoding: str | None = None,
) -> Detection:
    """Detect the cleartext of `source` and its languages. Existing tags are kept as they are.

    `method` may name one of the paper's models. `language` is a hint that clear evidence overrules.
    """
    document = load_document(source, encoding)
    source_lines = require_body_lines(document)
    texts, tags_by_line = zip(*map(mask_markup, source_lines), strict=True)
    output = run_method(method, texts, language)
    lines = []
    for line, spans, tags in zip(source_lines, output.lines, tags_by_line, strict=True):
        all_spans = sorted(tags + clip_to_untagged_text(line, spans)) if line.spans else spans
        lines.append(DetectedLine(line.text, all_spans, line.number))
    main_language = output.language
    if any(tags_by_line) and (counts := count_characters_by_language(line.spans for line in lines)):
        main_language = counts.most_common(1)[0][0]
    return Detection(
        get_source_name(source), main_language, lines, document, output.language_rankings
    )


def set_aside(document: Document, language: str | None = None) -> tuple[Document, list[Notice]]:
    """Return `document` with its untagged cleartext marked in `lines`, and a notice that says so.

    Only confident spans are marked, and without any the same object is returned. The text and
    every token's offset are unchanged. `language` is a hint for the language of the cleartext.
    """
    if document.is_cleartext_final:
        return document, []
    titles = list_title_lines(document)
    has_opening = sum(len(line.text.split()) for line in titles) >= MIN_OPENING_WORD_COUNT
    if not has_opening and not may_contain_cleartext("\n".join(document.get_cipher_runs())):
        return document, []
    lines, title_numbers = sorted([*titles, *document.lines]), {line.number for line in titles}
    texts, tags_by_line = zip(*map(mask_markup, lines), strict=True)
    output = run_method(DEFAULT_METHOD, texts, language, strict_hint=False)
    new_spans = list(map(clip_to_untagged_text, lines, output.lines, strict=True))
    spans_by_line = select_confident_spans(texts, new_spans, has_tags=any(tags_by_line))
    for index, line in enumerate(lines):
        if spans_by_line[index] and line.number in title_numbers:
            spans_by_line[index] = new_spans[index]  # a title's uncertain words were never cipher
    marked_numbers = {
        line.number for line, spans in zip(lines, spans_by_line, strict=True) if spans
    }
    if not (marked_numbers if has_opening else marked_numbers - title_numbers):
        return document, []

    marked_titles = marked_numbers & title_numbers
    marked_document = replace(
        document,
        lines=tuple(
            _mark_spans(line, spans, line.number in title_numbers) if spans else line
            for line, spans in zip(lines, spans_by_line, strict=True)
            if spans or line.number not in title_numbers
        ),
        headers=tuple(header for header in document.headers if header.line not in marked_numbers),
        warnings=tuple(notice for notice in document.warnings if notice.line not in marked_titles),
    )
    ciphertext = "\n".join(marked_document.get_cipher_runs())
    total_length = sum(map(_count_characters, texts))
    min_length = min(MIN_CIPHERTEXT_FRACTION * total_length, MIN_CIPHERTEXT_LENGTH)
    if _count_characters(ciphertext) < min_length:
        message = "the whole text reads as cleartext, so none of it was set aside"
        return document, [Notice(min(marked_numbers), message)]
    if not document.is_decode:  # the cleartext may have hidden that digits are typed singly
        is_decode = parse_document(ciphertext, document.name).is_decode
        marked_document = replace(marked_document, is_decode=is_decode)
    return marked_document, [_create_notice(lines, spans_by_line)]


def exclude_cleartext(document: Document, language: str | None = None) -> Document:
    """Return the document of `set_aside`, with the notice appended to its warnings."""
    marked, notices = set_aside(document, language)
    return replace(marked, warnings=(*marked.warnings, *notices)) if notices else marked


def _mark_spans(line: Line, spans: Sequence[CleartextSpan], is_title: bool) -> Line:
    """Return `line` with `spans` added to its markup.

    A page number is marked whole. So is a title, unless `MIN_CIPHERTEXT_LENGTH` characters remain.
    """
    remaining_length = _count_characters(line.text) - _count_span_characters(line.text, spans)
    if (is_title and remaining_length < MIN_CIPHERTEXT_LENGTH) or (
        line.spans and is_page_number(line, line.spans[0])
    ):
        line, spans = line._replace(spans=()), [spans[0]._replace(start=0, end=len(line.text))]
    markup = [
        Span(start, end, SpanKind.CLEARTEXT, " ".join(line.text[start:end].split()), language)
        for start, end, language, *_ in spans
    ]
    return line._replace(spans=tuple(sorted([*line.spans, *markup])))


def _create_notice(
    lines: Sequence[Line], spans_by_line: Sequence[Sequence[CleartextSpan]]
) -> Notice:
    """Return a notice with the word count, the main languages and the first words of the spans."""
    passages = [
        (line.number, line.text[span.start : span.end].split())
        for line, spans in zip(lines, spans_by_line, strict=True)
        for span in spans
    ]
    word_count = sum(len(words) for _, words in passages)
    counts = count_characters_by_language(spans_by_line)
    main_languages = (code for code, count in counts.most_common(2) if count > counts.total() / 10)
    names = " and ".join(get_language(code).name for code in main_languages)
    line_number, first_words = passages[0]
    return Notice(
        line_number,
        f"set aside {word_count} word{'s' * (word_count != 1)} of untagged cleartext"
        f"{f' in {names}' if names else ''},"
        f" beginning {' '.join(first_words[:_NOTICE_WORD_COUNT])!r}",
    )


def _count_characters(text: str) -> int:
    """Return the length of `text` without whitespace."""
    return len("".join(text.split()))


def _count_span_characters(text: str, spans: Sequence[CleartextSpan]) -> int:
    """Return the total length of the `spans` of `text`, without whitespace."""
    return sum(_count_characters(text[span.start : span.end]) for span in spans)
