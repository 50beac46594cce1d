"""Find the tokens that PLAINTEXT tags gloss, and the cleartext that a plaintext includes."""

from bisect import bisect_left
from typing import NamedTuple

from decifra.alignment.plaintext import split_words
from decifra.documents import Ciphertext, Separator, SpanKind
from decifra.documents.segmentation import is_digit_stream

# Tags are one continuous decipherment if more than this fraction of their words has no ciphertext
# beside it, or if they have more than this many letters for each token beside them.
_MAX_DETACHED_FRACTION = 0.4
_MAX_LETTERS_PER_TOKEN = 4
_STREAM_TOKENS_PER_LETTER = 2

# The plaintext includes the cleartext if it has more than this fraction of a sample of its n-grams.
_MIN_SHARED_FRACTION = 0.25
_NGRAM_LENGTH, _NGRAM_STRIDE, _MAX_SAMPLE_SIZE = 8, 4, 200


class Passage(NamedTuple):
    """The tokens `start` to `end`, and the words that they stand for."""

    start: int
    end: int
    words: list[str]


def find_glossed_passages(ciphertext: Ciphertext, language: str) -> list[Passage]:
    """Return the passages of the PLAINTEXT tags, in order and without overlap.

    A tag glosses the run before it on its line, or else the cipher line next to it. A decipherment
    that stands apart, or in a block of lines, is one passage for the whole ciphertext.
    """
    tokens, lines = ciphertext.tokens, ciphertext.document.lines
    locations = _list_locations(ciphertext)
    cipher_line_numbers = {token.line for token in tokens}
    glosses = [
        (line_index, span.start, words)
        for line_index, line in enumerate(lines)
        for span in line.spans
        if span.kind is SpanKind.PLAINTEXT and (words := split_words(span.text, language))
    ]

    def has_cipher(line_index: int) -> bool:
        return 0 <= line_index < len(lines) and lines[line_index].number in cipher_line_numbers

    # A majority vote decides whether glosses stand below or above their cipher lines.
    gloss_lines = [line_index for line_index, _, _ in glosses if not has_cipher(line_index)]
    are_below = sum(has_cipher(index - 1) - has_cipher(index + 1) for index in gloss_lines) > 0
    passages: list[Passage] = []
    detached_word_count = 0
    for line_index, column, words in glosses:
        previous_end = passages[-1].end if passages else 0
        start = end = bisect_left(locations, (lines[line_index].number, column))
        glossed_index = line_index
        if not has_cipher(line_index):
            glossed_index += -1 if are_below else 1
        if end and tokens[end - 1].line == lines[line_index].number:
            start -= 1
            while start > previous_end and tokens[start].separator is not Separator.BREAK:
                start -= 1
        elif has_cipher(glossed_index):
            line_number = lines[glossed_index].number
            start = bisect_left(locations, (line_number, 0))
            end = bisect_left(locations, (line_number + 1, 0))
        if max(start, previous_end) < end:
            passages.append(Passage(max(start, previous_end), end, list(words)))
        elif passages:
            passages[-1].words.extend(words)
        if start == end:
            detached_word_count += len(words)

    all_words = [word for _, _, words in glosses for word in words]
    glossed_token_count = sum(end - start for start, end, _ in passages)
    if (
        detached_word_count > _MAX_DETACHED_FRACTION * len(all_words)
        or sum(map(len, all_words)) > _MAX_LETTERS_PER_TOKEN * glossed_token_count
    ):
        return [Passage(0, len(tokens), all_words)]
    return _extend_passages(passages, ciphertext)


def _extend_passages(passages: list[Passage], ciphertext: Ciphertext) -> list[Passage]:
    """Let a gloss that is too long for its line continue over the rest of the run."""
    tokens = ciphertext.tokens
    is_stream = ciphertext.boundary.kind == "char" and is_digit_stream(tokens)
    tokens_per_letter = _STREAM_TOKENS_PER_LETTER if is_stream else 1
    next_starts = [passage.start for passage in passages[1:]] + [len(tokens)]
    extended_passages = []
    for (start, end, words), next_start in zip(passages, next_starts, strict=False):
        max_end = min(next_start, start + tokens_per_letter * sum(map(len, words)))
        while end < max_end and tokens[end].separator is not Separator.BREAK:
            end += 1
        extended_passages.append(Passage(start, end, words))
    return extended_passages


def find_included_cleartext(
    ciphertext: Ciphertext, words: list[str], language: str
) -> dict[int, str]:
    """Return the cleartext's letters by the index of the next token, if `words` include them.

    The result is empty if the plaintext `words` leave the cleartext out.
    """
    locations = _list_locations(ciphertext)
    words_by_index: dict[int, list[str]] = {}
    for line, span in ciphertext.document.get_spans(SpanKind.CLEARTEXT):
        index = bisect_left(locations, (line.number, span.start))
        words_by_index.setdefault(index, []).extend(split_words(span.text, language))
    cleartext = {index: "".join(span_words) for index, span_words in words_by_index.items()}
    ngrams = [
        text[offset : offset + _NGRAM_LENGTH]
        for text in cleartext.values()
        for offset in range(0, len(text) - _NGRAM_LENGTH + 1, _NGRAM_STRIDE)
    ]
    sample, letters = ngrams[:: len(ngrams) // _MAX_SAMPLE_SIZE + 1], "".join(words)
    shared_count = sum(ngram in letters for ngram in sample)
    return cleartext if shared_count > _MIN_SHARED_FRACTION * len(sample) else {}


def _list_locations(ciphertext: Ciphertext) -> list[tuple[int, int]]:
    """Return each token's line number and offset in that line, which ascend."""
    return [(token.line, token.place) for token in ciphertext.tokens]
