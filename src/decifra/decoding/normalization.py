"""The forms in which a key's codes and values are compared with a text and a language model."""

import re
from functools import lru_cache

from decifra.keys import DELETE, DOUBLE, SPACE, UNKNOWN
from decifra.text.normalization import get_base_letter, normalize_text

# DECODE's notation for a mark above (`^.`) or below (`_`) a symbol.
_MARK = re.compile(r"(?<=.)(?:\^(?:\{[^{}]*\}|[A-Z][a-z]+|['_.]{1,2}|\S)|_+[.,]?|[+~])")
_LETTER_VARIANTS = str.maketrans("vj", "ui")


def strip_marks(code: str) -> str:
    """Return `code` without the marks above and below its symbols."""
    return _MARK.sub("", code)


def normalize_code(code: str) -> str:
    """Return `code` with one notation for a double stroke above, which transcribers vary."""
    return code.replace("^''", '^"')


@lru_cache(maxsize=1 << 16)
def normalize_value(value: str) -> str:
    """Return the spelling of `value`, without the distinctions that keys seldom make.

    Those are case, accents, u and v, and i and j. A value without letters gives `""`.
    """
    if value in (SPACE, DOUBLE):
        return value
    if value in (UNKNOWN, DELETE):
        return ""
    return merge_letter_variants(normalize_text(value, ""))


def merge_letter_variants(normalized_text: str) -> str:
    """Return `normalized_text` without accents, and with u for v and i for j."""
    base_letters = {ord(letter): get_base_letter(letter) for letter in set(normalized_text)}
    return normalized_text.translate(base_letters).translate(_LETTER_VARIANTS)
