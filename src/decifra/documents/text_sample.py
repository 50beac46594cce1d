"""Measurements on a sample of raw cipher text, from which a file's conventions are inferred.

An item is a maximal run of characters between whitespace or delimiters.
"""

import re
import unicodedata
from collections import Counter
from itertools import chain

SAMPLE_CHARACTER_COUNT = 60_000  # enough to infer a file's conventions
INVISIBLE_CHARACTERS = "\u200b\ufeff\x1a"  # treated as whitespace

_MIN_GROUP_COUNT = 3
_MIN_GROUP_LENGTH = 3  # characters; shorter regular items are codes
_MIN_REGULAR_FRACTION = 0.9  # of the items, that have the most frequent length


def create_sample(runs: list[str]) -> str:
    """Return the start of the cipher `runs`, one on each line, in NFC."""
    return unicodedata.normalize("NFC", "\n".join(runs)[:SAMPLE_CHARACTER_COUNT])


def split_items(text: str, delimiters: str = "") -> list[str]:
    """Split `text` at whitespace and at each character of `delimiters`."""
    for character in delimiters + INVISIBLE_CHARACTERS:
        text = text.replace(character, " ")
    return text.split()


def compute_match_fraction(items: list[str], pattern: str) -> float:
    """Return the fraction of `items` that the regular expression `pattern` matches in full."""
    counts = Counter(items)
    matches = filter(re.compile(pattern).fullmatch, counts)
    return sum(map(counts.__getitem__, matches)) / max(len(items), 1)


def has_regular_groups(text: str) -> bool:
    """Return whether the spaces in `text` only form groups of one length, as in a telegram."""
    full_groups = chain.from_iterable(row.split()[:-1] for row in text.split("\n"))
    length_counts = Counter(map(len, full_groups))
    if length_counts.total() < _MIN_GROUP_COUNT:
        return False
    length, count = length_counts.most_common(1)[0]
    return length >= _MIN_GROUP_LENGTH and count >= _MIN_REGULAR_FRACTION * length_counts.total()
