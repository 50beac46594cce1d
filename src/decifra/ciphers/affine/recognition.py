"""Recognizes an affine key in the table that a substitution search has found."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from decifra.analysis.alphabets import SCRIPTS, get_alphabet_costs, list_alphabets
from decifra.analysis.letter_text import LetterText

_SAMPLE_SIZE = 200  # Tokens.
_TESTED_SYMBOL_COUNT = 6  # The most frequent ones, whose values are the most reliable.


def is_affine_table(text: LetterText, key_table: Mapping[str, str | None]) -> bool:
    """Return whether an affine key agrees with `key_table` on the frequent symbols of `text`."""
    if not (text.script or text.has_letter_numbers):
        return False
    counts = Counter(token.code for token in text.tokens[:_SAMPLE_SIZE] if token.code.isalnum())
    entries = [
        (code.lower(), key_table.get(code) or "?")
        for code, _ in counts.most_common(_TESTED_SYMBOL_COUNT)
    ]
    if all(code == value for code, value in entries):
        return False
    for alphabet in _iter_alphabets(text.script, map(str.lower, key_table)):
        indices = [
            (alphabet.find(value), int(code) if code.isdecimal() else alphabet.find(code))
            for code, value in entries
        ]
        if min(map(min, indices)) >= 0 and _is_affine(indices, len(alphabet)):
            return True
    return False


def _iter_alphabets(script: str | None, codes: Iterable[str]) -> Iterator[str]:
    if script:
        return iter(list_alphabets(script, codes))
    return chain.from_iterable(map(get_alphabet_costs, SCRIPTS))


def _is_affine(indices: list[tuple[int, int]], size: int) -> bool:
    """`indices` are pairs of a plaintext and a cipher index."""
    (first_plain, first_cipher), *others = indices
    for multiplier in range(1, size):
        for plain, cipher in others:
            if (multiplier * (plain - first_plain) - cipher + first_cipher) % size:
                break
        else:
            return math.gcd(multiplier, size) == 1
    return False
