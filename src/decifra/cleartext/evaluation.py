"""Metrics of detected cleartext against transcribers' tags: the paper's, and span language."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from decifra.cleartext.spans import (
    CleartextSpan,
    TaggerOutput,
    count_overlap,
    find_most_common_language,
)

METRIC_TITLES = {
    "total_line_match": "Total line",
    "partial_line_match": "Partial line",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "line_language": "Line language",
    "span_language": "Span language",
    "document_language": "Document language",
}
MIN_SYMBOL_CLASS_FRACTION = 0.02  # of the cipher's characters, for a class to be in its symbol set

_WORD = re.compile(r"\S+")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_SIGN_NAME = re.compile(r"[A-Z]?[a-z]{3,}(?:[A-Z][a-z]+)*(?![^\s?])")
_NON_SYMBOL = re.compile(r"\^\S|[\s_.,:;?*/()=—–'\"-]")
_END_OF_LATIN = "\u0250"  # the first code point after Latin Extended-B


class GoldDocument(NamedTuple):
    """A document without its tags, and the spans that they marked."""

    name: str
    lines: Sequence[str]
    spans: Sequence[Sequence[CleartextSpan]]  # for each line
    symbols: str = ""  # the symbol set if it is known; otherwise `symbol_set` infers it

    @property
    def language(self) -> str | None:
        """The most common language of the spans that contain a word."""
        return find_most_common_language(
            span
            for text, spans in zip(self.lines, self.spans, strict=True)
            for span in _select_word_spans(text, spans)
        )

    @property
    def symbol_set(self) -> str:
        """The classes of symbol in the cipher, such as "digits, letters"."""
        if self.symbols:
            return self.symbols
        character_counts: Counter[str] = Counter()
        for text, spans in zip(self.lines, self.spans, strict=True):
            edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
            for start, end in zip(edges[::2], edges[1::2], strict=True):
                character_counts.update(_NON_SYMBOL.sub("", _SIGN_NAME.sub("§", text[start:end])))
        class_counts: Counter[str] = Counter()
        for character, count in character_counts.items():
            class_counts[_classify_symbol(character)] += count
        min_count = MIN_SYMBOL_CLASS_FRACTION * class_counts.total()
        classes = (name for name in sorted(class_counts) if class_counts[name] >= min_count)
        return ", ".join(classes) or "no cipher"


@dataclass
class MetricCounts:
    """The numerator and denominator of each metric, which can be summed over documents."""

    document_count: int = 0
    numerators: Counter[str] = field(default_factory=Counter)
    denominators: Counter[str] = field(default_factory=Counter)

    def add_counts(self, other: MetricCounts) -> None:
        """Add the counts of `other` to these."""
        self.document_count += other.document_count
        self.numerators.update(other.numerators)
        self.denominators.update(other.denominators)

    def record_cases(self, metric: str, correct_count: int, case_count: int = 1) -> None:
        """Add `case_count` cases to `metric`, of which `correct_count` are correct."""
        self.numerators[metric] += correct_count
        self.denominators[metric] += case_count

    def __getitem__(self, metric: str) -> float | None:
        """Return `metric` in percent, or None if it has no cases."""
        denominator = self.denominators[metric]
        return 100 * self.numerators[metric] / denominator if denominator else None

    def format_percentage(self, metric: str) -> str:
        """Return `metric` with one decimal, or "-" if it has no cases."""
        return "-" if (value := self[metric]) is None else f"{value:.1f}"

    def to_json(self) -> dict[str, float | None]:
        """Return the number of documents, and every metric in percent."""
        return {"documents": self.document_count} | {name: self[name] for name in METRIC_TITLES}


def label_words(text: str, spans: Sequence[CleartextSpan]) -> list[bool]:
    """Return whether the middle of each word of `text` lies in one of the sorted `spans`."""
    if not spans:
        return [False] * len(text.split())
    labels, index = [], 0
    for word in _WORD.finditer(text):
        middle = (word.start() + word.end()) // 2
        while index < len(spans) - 1 and spans[index].end <= middle:
            index += 1
        labels.append(spans[index].start <= middle < spans[index].end)
    return labels


def compute_metrics(gold: GoldDocument, output: TaggerOutput) -> MetricCounts:
    """Return the counts of every metric for `output`, which a method gave for `gold.lines`."""
    counts = MetricCounts(document_count=1)
    for text, tags, spans in zip(gold.lines, gold.spans, output.lines, strict=True):
        if text.strip():
            _record_word_metrics(counts, label_words(text, tags), label_words(text, spans))
            _record_language_metrics(counts, text, tags, spans)
    if gold_language := gold.language:
        language = find_most_common_language(span for spans in output.lines for span in spans)
        counts.record_cases("document_language", language == gold_language)
    return counts


def _record_word_metrics(counts: MetricCounts, expected: list[bool], predicted: list[bool]) -> None:
    """Add one line to the detection metrics, given the true and predicted label of each word."""
    true_positives = sum(map(all, zip(expected, predicted, strict=True)))
    expected_count, predicted_count = sum(expected), sum(predicted)
    error_count = expected_count + predicted_count - 2 * true_positives
    counts.record_cases("total_line_match", expected == predicted)
    counts.record_cases("partial_line_match", true_positives > 0, expected_count > 0)
    counts.record_cases("accuracy", len(expected) - error_count, len(expected))
    counts.record_cases("precision", true_positives, predicted_count)
    counts.record_cases("recall", true_positives, expected_count)
    counts.record_cases("f1", 2 * true_positives, expected_count + predicted_count)


def _record_language_metrics(
    counts: MetricCounts, text: str, tags: Sequence[CleartextSpan], spans: Sequence[CleartextSpan]
) -> None:
    """Add the line `text` to the language metrics, given its gold `tags` and detected `spans`."""
    # As in section 4.1 of the paper, every gold tag that has a language is one case, and it is
    # correct if the output has a tag of that language in the same line.
    detected_languages = {span.language for span in spans}
    for tag in tags:
        if tag.language:
            counts.record_cases("line_language", tag.language in detected_languages)
    for tag in _select_word_spans(text, tags):
        match = max(spans, key=lambda span: count_overlap(tag, span), default=None)
        counts.record_cases(
            "span_language",
            match is not None and count_overlap(tag, match) > 0 and match.language == tag.language,
        )


def _select_word_spans(text: str, spans: Sequence[CleartextSpan]) -> list[CleartextSpan]:
    """Return the `spans` of the line `text` that have a language and two consecutive letters."""
    return [
        span for span in spans if span.language and _TWO_LETTERS.search(text, span.start, span.end)
    ]


def _classify_symbol(character: str) -> str:
    if character.isdigit():
        return "digits"
    return "letters" if character.isalpha() and character < _END_OF_LATIN else "signs"
