"""Likely errors in a transcriber's CLEARTEXT tags."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from decifra.cleartext.filters import HIGH_CONFIDENCE
from decifra.cleartext.spans import CleartextSpan, count_overlap
from decifra.text.languages import LANGUAGES

MIN_LETTER_COUNT = 8  # the language of a tag with fewer letters is not checked


class TagIssue(NamedTuple):
    """A likely error at the offsets `start` to `end` of a line. The fields are JSON fields."""

    line: int  # in the file, from 1
    start: int
    end: int
    text: str
    kind: Literal["missing tag", "wrong language", "no language"]
    tagged: str | None  # the tag's language
    language: str | None  # the detected language
    confidence: float

    def __str__(self) -> str:
        detected, tagged = ((code or "un").upper() for code in (self.language, self.tagged))
        description = {
            "missing tag": f"no tag round likely cleartext in {detected}",
            "wrong language": f"tagged {tagged}, but reads as {detected}",
            "no language": f"tagged without a language, and reads as {detected}",
        }[self.kind]
        return f"line {self.line}: {description} ({self.confidence:.0%}): {self.text}"


def find_missing_tags(
    line_number: int, line_text: str, untagged_spans: Sequence[CleartextSpan]
) -> Iterator[TagIssue]:
    """Yield an issue for each of `untagged_spans` that is confident and has two letters or more."""
    for start, end, language, confidence, _ in untagged_spans:
        text = line_text[start:end]
        if confidence >= HIGH_CONFIDENCE and sum(map(str.isalpha, text)) > 1:
            yield TagIssue(line_number, start, end, text, "missing tag", None, language, confidence)


def find_wrong_languages(
    line_number: int,
    line_text: str,
    tags: Sequence[CleartextSpan],
    detected_spans: Sequence[CleartextSpan],
) -> Iterator[TagIssue]:
    """Yield an issue for each of `tags` that is mostly covered by a span of another language.

    A tag in a language without a model cannot be checked, and is skipped.
    """
    for tag in tags:
        text = line_text[tag.start : tag.end]
        is_in_braces = line_text[: tag.start].rstrip().endswith("{")  # braces state no language
        match = max(detected_spans, key=lambda span: count_overlap(tag, span), default=None)
        if (
            match is not None
            and 2 * count_overlap(tag, match) > len(text)
            and match.language != tag.language
            and match.language_confidence >= HIGH_CONFIDENCE
            and (tag.language in LANGUAGES or (tag.language is None and not is_in_braces))
            and sum(map(str.isalpha, text)) >= MIN_LETTER_COUNT
        ):
            yield TagIssue(
                line=line_number,
                start=tag.start,
                end=tag.end,
                text=text,
                kind="wrong language" if tag.language else "no language",
                tagged=tag.language,
                language=match.language,
                confidence=match.language_confidence,
            )
