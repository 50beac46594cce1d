"""Detection of digit streams: texts whose codes are written with nothing between them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from decifra.documents.boundary import DELIMITER_CHARACTERS
from decifra.documents.ciphertext import Ciphertext, Token

# The number of symbols from the start of a text on which its statistics are measured.
SAMPLE_SYMBOL_COUNT = 6000

# Any alphabet this small counts as digits, once the text is long enough to show its size.
_MAX_ALPHABET_SIZE = 10
_MIN_ALPHABET_SAMPLE = 60

_MIN_STREAM_LENGTH = 24  # symbols in all the texts together
_MAX_CODE_LENGTH = 4  # a longer run of adjacent symbols is taken for several codes
_RUN_SAMPLE = 240  # symbols in which runs are measured
_EARLY_EXIT_SAMPLE = 60  # a text with no long run in this many symbols is not read further
_MIN_OVERRUN_FRACTION = 0.08  # of the sample: symbols beyond `_MAX_CODE_LENGTH` in their run
_MIN_RUN_DIGIT_FRACTION = 0.75  # lower than the default, since the long runs are evidence too
_DELIMITERS = frozenset(DELIMITER_CHARACTERS)


def is_digit_stream(tokens: Sequence[Token], min_digit_fraction: float = 0.85) -> bool:
    """Return whether `tokens` are single digits, so that a code must consist of several.

    That holds if at least `min_digit_fraction` of the sampled tokens are single digits or marked
    symbols, or if the sample has no more distinct symbols than there are digits.
    """
    counts = Counter(map(attrgetter("code"), tokens[:SAMPLE_SYMBOL_COUNT]))
    digit_count = sum(count for code, count in counts.items() if _is_digit_like(code))
    total_count = counts.total()
    return digit_count >= min_digit_fraction * total_count or (
        len(counts) <= _MAX_ALPHABET_SIZE and total_count >= _MIN_ALPHABET_SAMPLE
    )


def is_unsegmented_stream(texts: Sequence[Ciphertext]) -> bool:
    """Return whether `texts` are mainly digit streams whose spacing does not show the codes.

    Each text is a result of `split_symbols`, and votes with the weight of its length.
    """
    votes = sum(len(text.tokens) * (1 if _has_long_digit_runs(text) else -1) for text in texts)
    return votes > 0 and sum(len(text.tokens) for text in texts) >= _MIN_STREAM_LENGTH


def _is_digit_like(code: str) -> bool:
    """Return whether `code` is one digit, or one character with a mark above or below it."""
    suffix = code[1:2]
    return suffix in ("^", "_") or (code[0].isdigit() and not suffix.isalnum())


def _has_long_digit_runs(text: Ciphertext) -> bool:
    """Return whether `text` starts with runs of digits that are longer than one code."""
    if text.boundary.kind != "char":
        return False
    sample = text.tokens[:_RUN_SAMPLE]
    # In a plain file a space delimits codes, unless there is one after every symbol.
    spaces_delimit = not text.document.is_decode and any(
        token.place == previous.place + len(previous.symbol) for previous, token in pairwise(sample)
    )
    run_length = overrun_count = previous_end = 0
    for index, token in enumerate(sample):
        if index == _EARLY_EXIT_SAMPLE and not overrun_count:
            return False
        if token.code in _DELIMITERS:
            run_length = 0
        elif token.separator or (spaces_delimit and token.place != previous_end):
            run_length = 1
        else:
            run_length += 1
        overrun_count += run_length > _MAX_CODE_LENGTH
        previous_end = token.place + len(token.symbol)
    if overrun_count < _MIN_OVERRUN_FRACTION * len(sample):
        return False
    return is_digit_stream(sample, _MIN_RUN_DIGIT_FRACTION)
