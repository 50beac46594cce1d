"""The five-bit letter codes in which the lexicon spells the words of all languages.

Code 0 ends a word, and each script's base letters are numbered from 1. Accents are dropped,
because scribes and transcribers use them inconsistently.
"""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import shift_array
from decifra.cleartext.packed_strings import PackedStrings
from decifra.text.code_points import encode_code_points
from decifra.text.languages import CYRILLIC, GREEK, LATIN
from decifra.text.normalization import get_base_letter

CODE_BITS = 5
CODE_COUNT = 1 << CODE_BITS
UNKNOWN_CODE = CODE_COUNT - 1  # an illegible letter, or one of no supported script
NGRAM_ORDER = 4
CODE_POINT_COUNT = 0x500  # Latin, Greek and Cyrillic letters have lower code points
ILLEGIBLE_PLACEHOLDER = "ǂ"  # a letter of no language, so that normalization keeps it

_SCRIPTS = (LATIN, GREEK, re.sub("[йъэ]", "", CYRILLIC))
_EQUIVALENT_LETTERS = {"ъ": "ь", "э": "е", "ѣ": "е", "і": "и", "ѳ": "ф", "þ": "t", "ð": "d"}


def expand_ligatures(text: str) -> str:
    """Return a model's normalized `text` as it is spelled in a lookup.

    A word is looked up in all languages at once, with `æ` normalized to `ae`. The model of a
    language in which `æ` is a distinct letter keeps it, and would otherwise never match.
    """
    return text.replace("æ", "ae")


def encode_clipped_code_points(text: str) -> NDArray[np.uint32]:
    """Return the code points of `text`, clipped to below `CODE_POINT_COUNT`."""
    return np.minimum(encode_code_points(text), CODE_POINT_COUNT - 1)


@cache
def get_letter_code_table() -> NDArray[np.uint8]:
    """Return the letter code of each code point below `CODE_POINT_COUNT`."""
    codes = {letter: code for script in _SCRIPTS for code, letter in enumerate(script, 1)}
    return np.array([codes.get(letter, UNKNOWN_CODE) for letter in get_base_letters()], np.uint8)


@cache
def get_base_letters() -> str:
    """Return the base letter of each code point below `CODE_POINT_COUNT`."""
    letters = (get_base_letter(chr(code_point)) for code_point in range(CODE_POINT_COUNT))
    return "".join(_EQUIVALENT_LETTERS.get(letter, letter) for letter in letters)


def encode_letter_ngrams(words: PackedStrings) -> NDArray[np.int32]:
    """Return the n-gram index that ends at each letter and at each word end of `words`.

    The last code is in the lowest bits, and the context before a word's start is 0.
    """
    codes = np.insert(words.codes, words.starts + words.lengths, 0).astype(np.int32)
    ngrams, context = codes.copy(), codes
    continues_word = shift_array(codes > 0)
    for distance in range(1, NGRAM_ORDER):
        context = shift_array(context) * continues_word
        ngrams |= context << (CODE_BITS * distance)
    return ngrams
