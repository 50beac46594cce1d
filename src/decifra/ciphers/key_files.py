"""Reads the key of any family but substitution from its stored forms."""

from collections.abc import Mapping

from decifra.analysis.families import (
    ADFGVX_FAMILIES,
    AFFINE_FAMILIES,
    TABLEAU_FAMILIES,
    Family,
    find_families,
    parse_family,
)
from decifra.ciphers.affine.key import AffineKey
from decifra.ciphers.common.keys import FamilyKey, KeyFields, SubstitutionTable
from decifra.ciphers.playfair.key import PlayfairKey
from decifra.ciphers.polyalphabetic.key import QuagmireKey, TableauKey
from decifra.ciphers.transposed_substitution.adfgvx_key import AdfgvxKey
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.errors import DecifraError
from decifra.keys import Key

_SUBSTITUTION_ONLY = frozenset({Family.SUBSTITUTION})
# Any other header of a key file is the user's own.
_FIELD_NAMES = frozenset(
    """alphabet cipher-alphabet corner direction first first-keyword first-order keyword multiplier
    offset order plain-alphabet rails reversed route second-keyword second-order shift square
    transposition variant width""".split()  # noqa: SIM905
)


def find_family_key(key: Key) -> FamilyKey | None:
    """Return the key that the headers of `key` describe, or None if it is a substitution."""
    if not key.has_family_header:
        return None
    fields = {header.field.lower().replace(" ", "-"): header.value for header in key.headers}
    table = {
        code: values[0] if len(values) == 1 else list(values) for code, values in key.values.items()
    }
    if find_families(fields["family"]) == _SUBSTITUTION_ONLY:
        return None
    if table and not find_families(fields["family"]) and _FIELD_NAMES.isdisjoint(fields):
        return None  # An archive's own header.
    own_fields = {name: value for name, value in fields.items() if name in _FIELD_NAMES}
    family_key = parse_family_key(fields["family"], own_fields, table, key.name)
    if table and table != family_key.substitution:
        if isinstance(family_key, AffineKey):
            return None  # Its entries were edited, which has made it a general substitution.
        raise DecifraError(
            f"{key.name}: family {family_key.family} has no table of codes, and so no pins or "
            f"nulls, got {len(table):,} codes"
        )
    return family_key


def parse_family_key(
    family_name: str, field_values: Mapping[str, str], table: SubstitutionTable, source: str
) -> FamilyKey:
    """Return the key with these fields and substitution `table`. Errors name `source`."""
    try:
        family = parse_family(family_name)
    except DecifraError as error:
        raise DecifraError(f"{source}: {error}") from None
    fields = KeyFields(field_values, source)
    key: FamilyKey
    if family in AFFINE_FAMILIES:
        key = AffineKey.from_fields(family, fields)
    elif family in TABLEAU_FAMILIES:
        key = TableauKey.from_fields(family, fields)
    elif family in ADFGVX_FAMILIES:
        key = AdfgvxKey.from_fields(family, fields)
    elif family is Family.QUAGMIRE:
        key = QuagmireKey.from_fields(family, fields)
    elif family is Family.PLAYFAIR:
        key = PlayfairKey.from_fields(family, fields)
    else:
        key = TranspositionKey.from_fields(family, fields, table)
    fields.check_all_read()
    return key
