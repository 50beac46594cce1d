"""The names of the cipher families, their prior probabilities, and the option that selects them."""

import re
from collections.abc import Iterable
from enum import StrEnum

from decifra.errors import DecifraError, convert_to_list
from decifra.text.normalization import get_base_letter


class Family(StrEnum):
    """The values of `--family`, and of `family` in a result."""

    SUBSTITUTION = "substitution"
    CAESAR = "caesar"
    ATBASH = "atbash"
    AFFINE = "affine"
    A1Z26 = "a1z26"
    REVERSED = "reversed"
    VIGENERE = "vigenere"
    BEAUFORT = "beaufort"
    PORTA = "porta"
    GRONSFELD = "gronsfeld"
    AUTOKEY = "autokey"
    QUAGMIRE = "quagmire"
    COLUMNAR = "columnar"
    RAIL_FENCE = "rail-fence"
    ROUTE = "route"
    DOUBLE_COLUMNAR = "double-columnar"
    TRANSPOSED_SUBSTITUTION = "transposed-substitution"
    ADFGX = "adfgx"
    ADFGVX = "adfgvx"
    PLAYFAIR = "playfair"


AFFINE_FAMILIES = frozenset({Family.CAESAR, Family.ATBASH, Family.AFFINE, Family.A1Z26})
TABLEAU_FAMILIES = frozenset(
    {Family.VIGENERE, Family.BEAUFORT, Family.PORTA, Family.GRONSFELD, Family.AUTOKEY}
)
SINGLE_TRANSPOSITIONS = frozenset({Family.COLUMNAR, Family.RAIL_FENCE, Family.ROUTE})
ADFGVX_FAMILIES = frozenset({Family.ADFGX, Family.ADFGVX})
# These give each symbol its own value, so pins and partial keys apply to them.
SYMBOL_FAMILIES = frozenset({Family.SUBSTITUTION, Family.REVERSED, Family.TRANSPOSED_SUBSTITUTION})

# Estimates for the ciphers that users bring. They sum to 1.
PRIOR_PROBABILITIES = dict.fromkeys(Family, 0.02) | {
    Family.SUBSTITUTION: 0.5,
    Family.CAESAR: 0.05,
    Family.VIGENERE: 0.07,
    Family.COLUMNAR: 0.06,
}

_FAMILIES_BY_NAME = {family.replace("-", ""): frozenset({family}) for family in Family} | {
    "a1": frozenset({Family.A1Z26}),
    "alberti": frozenset({Family.QUAGMIRE}),
    "homophonic": frozenset({Family.SUBSTITUTION}),
    "nomenclator": frozenset({Family.SUBSTITUTION}),
    "polyalphabetic": TABLEAU_FAMILIES | {Family.QUAGMIRE},
    "transposition": SINGLE_TRANSPOSITIONS
    | {Family.DOUBLE_COLUMNAR, Family.TRANSPOSED_SUBSTITUTION},
}


def find_families(name: str) -> frozenset[Family]:
    """Return the families that `name` denotes, ignoring case, accents and hyphens; or none."""
    letters = "".join(map(get_base_letter, name.lower()))
    return _FAMILIES_BY_NAME.get(re.sub(r"[\W_]", "", letters), frozenset())


def parse_families(names: str | Iterable[str] | None) -> frozenset[Family]:
    """Return the families of `names`, which commas may also separate. None selects all."""
    if names is None:
        return frozenset(Family)
    families: set[Family] = set()
    for name in ",".join(convert_to_list(names, "family")).split(","):
        if not (named_families := find_families(name)):
            raise DecifraError(
                f"unknown family {name.strip()!r}: choose from {', '.join(Family)}, "
                "or the groups polyalphabetic and transposition"
            )
        families |= named_families
    return frozenset(families)


def parse_family(name: str) -> Family:
    """Return the one family that `name` denotes."""
    first, *others = families = sorted(parse_families(name))
    if others:
        raise DecifraError(
            f"family must name 1 family, got {name!r}: choose from {', '.join(families)}"
        )
    return first
