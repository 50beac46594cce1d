"""The part of `encrypt` that makes the families other than substitution."""

from collections.abc import Sequence
from itertools import batched
from random import Random

from decifra.analysis.alphabets import SCRIPTS
from decifra.analysis.families import AFFINE_FAMILIES, TABLEAU_FAMILIES, Family, parse_family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.key_files import find_family_key
from decifra.ciphers.key_generation import generate_family_key
from decifra.documents import Separator, Token
from decifra.errors import DecifraError
from decifra.text.normalization import get_base_letter
lazy from decifra.api.decoding import KeySource, load_key

FAMILIES_WITH_GAPS = AFFINE_FAMILIES | TABLEAU_FAMILIES | {Family.QUAGMIRE, Family.REVERSED}
_GROUP_LENGTH = 5


def select_family_key(
    words: Sequence[str],
    family: str | None,
    key: KeySource | None,
    keyword: str | None,
    period: int | None,
    rng: Random,
) -> FamilyKey | None:
    """Return the given `key` or a new one for the script of `words`; None for a substitution."""
    if key is not None:
        if keyword is not None or period is not None:
            raise DecifraError("key is a whole key: leave out keyword and period")
        loaded_key = load_key(key, allows_family=True)
        if (family_key := find_family_key(loaded_key)) is None:
            raise DecifraError(f"{loaded_key.name}: key must name a family other than substitution")
        return family_key
    named_family = Family.SUBSTITUTION if family is None else parse_family(family)
    if named_family is Family.SUBSTITUTION:
        if keyword is not None or period is not None:
            raise DecifraError("keyword and period need a family other than substitution")
        return None
    if not isinstance(keyword, str | None):
        raise DecifraError(f"keyword must be a string, got {keyword!r}")
    letters = "".join(words)
    script = max(SCRIPTS, key=lambda script: sum(map(letters.count, script)))
    return generate_family_key(named_family, script, keyword, period, rng)


def remove_accents(words: Sequence[str]) -> list[str]:
    """Return the normalized `words` in base letters."""
    return ["".join(map(get_base_letter, word.replace("ß", "ss"))) for word in words]


def create_letter_text(words: Sequence[Sequence[str]]) -> LetterText:
    """Return a text of the codes in `words`, with a gap before each word."""
    return LetterText(
        [
            Token(code, code, Separator.NONE if index else Separator.GAP, 1, 1, 0)
            for word in words
            for index, code in enumerate(word)
        ]
    )


def group_letters(codes: Sequence[str]) -> list[list[str]]:
    """Return `codes` in the customary groups of five."""
    return list(map(list, batched(codes, _GROUP_LENGTH, strict=False)))
