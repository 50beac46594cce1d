"""Extend a code's spans over the unaligned letters that are beside nearly all its occurrences.

The lattice rewards only exact repeats. So of a rare word that the plaintext misspells once, it
aligns only the part on which all occurrences agree.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

from decifra.alignment.lattice import MAX_VALUE_LENGTH
from decifra.alignment.plaintext import AlignedSpan
from decifra.documents import Separator, Token

type TokenSpans = list[AlignedSpan | None]  # None for a token that is not aligned

# A code is extended if this many of its occurrences have equally many letters beside them.
_MIN_EXTENSION_COUNT, _MIN_EXTENSION_FRACTION = 2, 0.75


def extend_spans(tokens: Sequence[Token], spans: TokenSpans, letters: str) -> None:
    """Extend the `spans` of `tokens` in place, to the right and then to the left."""
    codes = [token.code for token in tokens]
    is_break = [token.separator is Separator.BREAK for token in tokens[1:]]
    _extend_right(codes, [*is_break, True], spans, letters)
    _mirror_spans(spans, len(letters))
    _extend_right(codes[::-1], [*is_break[::-1], True], spans, letters[::-1])
    _mirror_spans(spans, len(letters))


def _mirror_spans(spans: TokenSpans, letter_count: int) -> None:
    """Change `spans` to what they are when both texts are reversed."""
    spans.reverse()
    for index, span in enumerate(spans):
        if span:
            start, end, probability = span
            spans[index] = AlignedSpan(letter_count - end, letter_count - start, probability)


def _extend_right(codes: list[str], ends_run: list[bool], spans: TokenSpans, letters: str) -> None:
    """Extend to the right only. `ends_run` says which tokens end a run of ciphertext."""
    counts = Counter(
        (code, letters[span.start : span.end])
        for code, span in zip(codes, spans, strict=True)
        if span
    )
    main_values = {code: value for (code, value), count in counts.most_common()[::-1] if count > 1}
    # By code and number of letters: the tokens that have so many unexplained letters after them.
    extensions: dict[tuple[str, int], list[int]] = {}
    next_start = None  # the first letter that the later tokens of the run explain
    for index in reversed(range(len(codes))):
        span = spans[index]
        if ends_run[index] or not span:
            next_start = None
        if not span or span.start == span.end:
            continue
        start, end, _ = span
        if next_start is not None and end < next_start <= start + MAX_VALUE_LENGTH:
            extensions.setdefault((codes[index], next_start - end), []).append(index)
        value = main_values.get(codes[index], letters[start:end])
        next_start = end - len(value) if letters.endswith(value, start, end) else start

    code_counts = Counter(compress(codes, spans))
    for (code, extra_length), indices in extensions.items():
        if len(indices) < max(_MIN_EXTENSION_COUNT, _MIN_EXTENSION_FRACTION * code_counts[code]):
            continue
        for index in indices:
            span = spans[index]
            assert span is not None
            end = span.end + extra_length
            spans[index] = span._replace(end=end)
            for next_index in range(index + 1, len(spans)):
                if not (span := spans[next_index]) or span.start >= end:
                    break
                spans[next_index] = span._replace(start=end, end=max(end, span.end))
