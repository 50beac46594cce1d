"""The equivalence of values, and the order of codes, for comparing and printing keys."""

import re
import unicodedata
from functools import lru_cache

from decifra.keys.values import TAG_BY_VALUE
from decifra.text.normalization import get_base_letter

_LETTER_VARIANTS = str.maketrans("vj", "ui")
_DIGIT_RUN = re.compile(r"([0-9]+)")


@lru_cache(maxsize=1 << 16)
def fold_value(value: str) -> str:
    """Return `value` without case, accents, spaces and punctuation, with u for v and i for j.

    A special value, and a value without letters and digits, is returned unchanged.
    """
    if value in TAG_BY_VALUE:
        return value
    characters = filter(str.isalnum, unicodedata.normalize("NFKD", value.casefold()))
    return "".join(map(get_base_letter, characters)).translate(_LETTER_VARIANTS) or value


def get_code_sort_key(code: str) -> tuple[list[tuple[int, str]], str]:
    """Return a key that sorts runs of digits by their number, so that 9 precedes 10."""
    parts = _DIGIT_RUN.split(code)
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(parts)
    ], code
