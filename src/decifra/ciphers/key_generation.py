"""Generates a key of any family but substitution."""

import math
import string
from collections.abc import Sequence
from random import Random

from decifra.analysis.alphabets import build_affine_tables
from decifra.analysis.families import ADFGVX_FAMILIES, AFFINE_FAMILIES, TABLEAU_FAMILIES, Family
from decifra.analysis.tableaus import MAX_PERIOD
from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.key_files import parse_family_key
from decifra.ciphers.playfair.key import STANDARD_ALPHABET
from decifra.ciphers.transposition.orders import (
    MAX_COLUMN_COUNT,
    MAX_DOUBLE_COLUMN_COUNT,
    MAX_RAIL_COUNT,
    MAX_ROUTE_WIDTH,
)
from decifra.ciphers.transposition.routes import CORNERS, PATHS
from decifra.errors import DecifraError
from decifra.text.languages import LATIN

_COLUMNAR_FAMILIES = ADFGVX_FAMILIES | {Family.COLUMNAR, Family.TRANSPOSED_SUBSTITUTION}
# The longest key, in letters, columns or rails, that `solve` searches.
_MAX_PERIODS = (
    dict.fromkeys(TABLEAU_FAMILIES | {Family.QUAGMIRE}, MAX_PERIOD)
    | dict.fromkeys(_COLUMNAR_FAMILIES, MAX_COLUMN_COUNT)
    | {
        Family.DOUBLE_COLUMNAR: MAX_DOUBLE_COLUMN_COUNT,
        Family.RAIL_FENCE: MAX_RAIL_COUNT,
        Family.ROUTE: MAX_ROUTE_WIDTH,
    }
)
_DEFAULT_PERIODS = (4, 9)
_KEYWORD_FAMILIES = (_MAX_PERIODS.keys() | {Family.PLAYFAIR}) - {Family.RAIL_FENCE, Family.ROUTE}


def generate_family_key(
    family: Family, script: str, keyword: str | None, period: int | None, rng: Random
) -> FamilyKey:
    """Return a random key on the alphabet `script`, with `keyword` or `period` if one is given.

    For a family that adds a substitution to a transposition, this is the transposition alone.
    """
    keywords = keyword.lower().split(",") if keyword is not None else []
    _check_options(family, keywords, period)

    def draw_period() -> int:
        return period or rng.randint(*_DEFAULT_PERIODS)

    def shuffle_text(letters: str) -> str:
        return "".join(rng.sample(letters, len(letters)))

    def draw_columns(prefix: str = "", index: int = 0) -> dict[str, str]:
        if keywords:
            return {f"{prefix}keyword": keywords[index]}
        width = draw_period()
        ranks = list(range(1, width + 1))
        while ranks == sorted(ranks):
            rng.shuffle(ranks)
        return {f"{prefix}order": " ".join(map(str, ranks))}

    fields: dict[str, str] = {}
    if family in AFFINE_FAMILIES:
        fields = {"alphabet": script}
        multiplier, shift = rng.choice(
            build_affine_tables(len(script))[0][len(script) : -1].tolist()
        )
        if family is Family.AFFINE:
            fields |= {"multiplier": str(multiplier), "shift": str(shift)}
        elif family is Family.CAESAR:
            fields["shift"] = str(rng.randrange(1, len(script)))
    elif family in TABLEAU_FAMILIES or family is Family.QUAGMIRE:
        symbols = string.digits if family is Family.GRONSFELD else script
        fields["keyword"] = (
            keywords[0] if keywords else "".join(rng.sample(symbols * 3, draw_period()))
        )
        if family is Family.QUAGMIRE:
            fields |= {"plain-alphabet": script, "cipher-alphabet": shuffle_text(script)}
        else:
            fields["alphabet"] = script
    elif family is Family.PLAYFAIR:
        fields = (
            {"keyword": keywords[0]} if keywords else {"square": shuffle_text(STANDARD_ALPHABET)}
        )
    elif family is Family.DOUBLE_COLUMNAR:
        fields = draw_columns("first-") | draw_columns("second-", -1)
    elif family is Family.RAIL_FENCE:
        fields["rails"] = str(draw_period())
    elif family is Family.ROUTE:
        path = rng.choice([path for path in PATHS if path != "rows"])
        fields = {"route": path, "width": str(draw_period()), "corner": rng.choice(CORNERS)}
    elif family in ADFGVX_FAMILIES:
        cells = STANDARD_ALPHABET if family is Family.ADFGX else LATIN + string.digits
        fields = draw_columns() | {"square": shuffle_text(cells)}
    elif family is not Family.REVERSED:
        family, fields = Family.COLUMNAR, draw_columns()
    return parse_family_key(family, fields, {}, f"family {family}")


def _check_options(family: Family, keywords: Sequence[str], period: int | None) -> None:
    if keywords and family not in _KEYWORD_FAMILIES:
        raise DecifraError(f"family {family} has no keyword, got keyword={','.join(keywords)!r}")
    if period is not None and family not in _MAX_PERIODS:
        raise DecifraError(f"family {family} has no period, got period={period!r}")
    if keywords and period is not None:
        raise DecifraError(f"keyword determines the period: leave out period={period!r}")
    if len(keywords) > (max_count := 1 + (family is Family.DOUBLE_COLUMNAR)):
        raise DecifraError(f"family {family} takes {max_count} keyword(s), got {len(keywords)}")
    lengths = {"period": period} if period is not None else {}
    lengths |= {f"the length of keyword {item!r}": len("".join(item.split())) for item in keywords}
    min_length, max_length = (
        1 if family is Family.AUTOKEY else 2,
        _MAX_PERIODS.get(family, math.inf),
    )
    for name, length in lengths.items():
        if not isinstance(length, int) or not min_length <= length <= max_length:
            raise DecifraError(
                f"{name} must be from {min_length} to {max_length} for family {family}, "
                f"got {length!r}"
            )
