"""Spans of cleartext, whether detected or tagged by a transcriber."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple


class CleartextSpan(NamedTuple):
    """`text[start:end]` of a line. A transcriber's tag has both confidences at 1."""

    start: int
    end: int
    language: str | None  # None if it cannot be determined
    confidence: float = 1.0  # the probability that a word of the span is cleartext
    language_confidence: float = 1.0  # the probability of the most likely language


class LanguageVotes(NamedTuple):
    """A language's votes in one line: 1 for each known bigram and 0.5 for each other word."""

    language: str
    votes: float


class TaggerOutput(NamedTuple):
    """The result of a detection method on one document."""

    lines: list[list[CleartextSpan]]  # each line's spans, in order
    language: str | None  # the main language of the cleartext
    # Each line's languages by descending votes. Only the paper's methods rank languages.
    language_rankings: list[list[LanguageVotes]] | None = None


def count_overlap(first: CleartextSpan, second: CleartextSpan) -> int:
    """Return the number of characters that two spans of one line have in common."""
    return max(0, min(first.end, second.end) - max(first.start, second.start))


def count_characters_by_language(spans_by_line: Iterable[Iterable[CleartextSpan]]) -> Counter[str]:
    """Return the total span length in each language. Spans without a language are skipped."""
    character_counts: Counter[str] = Counter()
    for spans in spans_by_line:
        for span in spans:
            if span.language:
                character_counts[span.language] += span.end - span.start
    return character_counts


def find_most_common_language(spans: Iterable[CleartextSpan]) -> str | None:
    """Return the language of the most spans, or None if no span has a language."""
    span_counts = Counter(span.language for span in spans if span.language)
    return max(span_counts, key=span_counts.__getitem__, default=None)
