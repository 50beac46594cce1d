"""Filters for the automatic exclusion of cleartext, before and after the tagger.

They must be fast on pure ciphertext, and must never exclude ciphertext.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from decifra.cleartext.spans import CleartextSpan
from decifra.documents import get_sign_character

HIGH_CONFIDENCE = 0.9


@dataclass(frozen=True)
class PrefilterConfig:
    """Thresholds of `may_contain_cleartext`. Looser ones load the lexicon for more ciphers.

    An item is a run of characters between spaces, and a word is a run of two letters or more.
    """

    max_rare_count: int = 2  # occurrences of a rare word in a short text
    items_per_extra_occurrence: int = 500  # raises `max_rare_count` in a longer text
    max_word_length: int = 24  # letters
    min_long_word_length: int = 4  # letters
    min_group_count: int = 11  # rare words, before words of one length count as cipher groups
    group_fraction: float = 0.9  # of the words, which have that length
    sparse_word_fraction: float = 0.25  # words per item, below which words are not sign names
    min_sign_name_repeats: float = 1.5  # mean occurrences of a word in a cipher of sign names
    cluster_size: int = 3  # rare words that indicate cleartext among sign names
    cluster_window: int = 6  # items, within which they must lie
    min_cluster_length: int = 13  # characters in them


@dataclass(frozen=True)
class SpanFilterConfig:
    """Thresholds of `select_confident_spans`. Looser ones risk excluding ciphertext."""

    max_isolated_count: int = 2  # a word that forms a span by itself more often is a code
    min_letter_count: int = 4  # in the ordinary words of a conclusive span
    min_conclusive_word_count: int = 3  # in the document, before weaker spans are accepted
    min_long_span_word_count: int = 4
    long_span_confidence: float = 0.75  # replaces `HIGH_CONFIDENCE` for such a span


_PREFILTER = PrefilterConfig()
_SPAN_FILTER = SpanFilterConfig()
_MAX_SIGN_SPAN_LENGTH = 29  # characters
_BRACKETED_NAME = re.compile(r"<[^<>\s]{1,30}>")
_WORD = re.compile(r"[^\W\d_]{2,}")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")
# Names that transcribers give to signs, besides those in Unicode.
_COMMON_SIGN_NAME = re.compile(
    "zero|one|two|three|four|five|six|seven|eight|nine|cross|plus|minus|equals?|star|circle|square"
    "|triangle|diamond|heart|arrow|hook|loop|dot|bar|dash|slash|moon|sun|venus|mars|null|space"
)


def may_contain_cleartext(text: str) -> bool:
    """Return False if `text` has only codes, single letters, regular groups or sign names."""
    items = text.split()
    word_counts = _count_words(items)
    rare_words = _select_rare_words(word_counts, len(items))
    long_words = [word for word in rare_words if len(word) >= _PREFILTER.min_long_word_length]
    if not long_words or (len(long_words) == 1 and word_counts[long_words[0]] > 1):
        return False
    word_count = word_counts.total()
    return (
        word_count < _PREFILTER.sparse_word_fraction * len(items)
        or word_count < _PREFILTER.min_sign_name_repeats * len(word_counts)
        # Among sign names one rare word proves nothing, but a cluster of them might.
        or _has_rare_word_cluster(items, rare_words)
    )


def _count_words(items: list[str]) -> Counter[str]:
    """Return the count of each word in `items`, outside angle brackets."""
    word_counts: Counter[str] = Counter()
    for item, count in Counter(items).items():
        if len(item) > 1 and not item.isdigit():
            for word in _WORD.findall(_BRACKETED_NAME.sub("", item) if "<" in item else item):
                word_counts[word] += count
    return word_counts


def _select_rare_words(word_counts: Counter[str], item_count: int) -> set[str]:
    """Return the infrequent words that are neither sign names nor groups of a regular length."""
    max_count = _PREFILTER.max_rare_count + item_count // _PREFILTER.items_per_extra_occurrence
    rare_words = {
        word
        for word, count in word_counts.items()
        if count <= max_count
        and len(word) <= _PREFILTER.max_word_length
        and not _is_known_sign_name(word)
    }
    if len(rare_words) >= _PREFILTER.min_group_count:
        length_counts = Counter(map(len, word_counts.elements()))
        threshold = _PREFILTER.group_fraction * length_counts.total()
        if max(length_counts.values()) > threshold:
            return {word for word in rare_words if length_counts[len(word)] < threshold}
    return rare_words


def _has_rare_word_cluster(items: list[str], rare_words: set[str]) -> bool:
    indices = [index for index, item in enumerate(items) if item.strip(".,;:?") in rare_words]
    size = _PREFILTER.cluster_size
    clusters = (indices[start : start + size] for start in range(len(indices) - size + 1))
    return any(
        cluster[-1] - cluster[0] < _PREFILTER.cluster_window
        and sum(len(items[index]) for index in cluster) >= _PREFILTER.min_cluster_length
        for cluster in clusters
    )


def select_confident_spans(
    lines: Sequence[str], spans_by_line: Sequence[Sequence[CleartextSpan]], has_tags: bool
) -> list[list[CleartextSpan]]:
    """Return the spans of each of `lines` that ciphertext would not produce.

    If the document `has_tags`, its transcriber has looked for cleartext, so a span needs two
    ordinary words instead of one.
    """
    candidates_by_line = [
        [(span, _WORD.findall(text, span.start, span.end)) for span in spans]
        for text, spans in zip(lines, spans_by_line, strict=True)
    ]
    candidates = [candidate for line in candidates_by_line for candidate in line]
    isolated_counts = Counter(words[0] for _, words in candidates if len(words) == 1)

    def is_conclusive(span: CleartextSpan, words: list[str]) -> bool:
        ordinary_words = [
            word
            for word in words
            if not _is_known_sign_name(word)
            and isolated_counts[word] <= _SPAN_FILTER.max_isolated_count
        ]
        return (
            span.confidence >= HIGH_CONFIDENCE
            and len(ordinary_words) >= (2 if has_tags else 1)
            and sum(map(len, ordinary_words)) >= _SPAN_FILTER.min_letter_count
        )

    def is_plausible(span: CleartextSpan, words: list[str]) -> bool:
        return (
            span.confidence >= HIGH_CONFIDENCE and not any(map(_is_known_sign_name, words))
        ) or (
            len(words) >= _SPAN_FILTER.min_long_span_word_count
            and span.confidence >= _SPAN_FILTER.long_span_confidence
        )

    # Once a letter is shown to contain cleartext, short words and bare dates are accepted too.
    conclusive_count = sum(len(words) for span, words in candidates if is_conclusive(span, words))
    is_mixed = not has_tags and conclusive_count >= _SPAN_FILTER.min_conclusive_word_count
    return [
        [
            span
            for span, words in line
            if is_conclusive(span, words) or (is_mixed and is_plausible(span, words))
        ]
        for line in candidates_by_line
    ]


def is_single_sign_name(text: str) -> bool:
    """Return whether `text` has no digits and one word, a sign name such as `neptune`."""
    words = _WORD.findall(text) if len(text) <= _MAX_SIGN_SPAN_LENGTH else []
    return len(words) == 1 and not any(map(str.isdigit, text)) and _is_known_sign_name(words[0])


def _is_known_sign_name(word: str) -> bool:
    """Return whether `word` is in camel case, or is a known name of a sign such as `cross`."""
    if _COMMON_SIGN_NAME.fullmatch(word.lower()) or _CAMEL_CASE.search(word):
        return True
    return word.isascii() and get_sign_character(word) != word
