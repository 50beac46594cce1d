"""Keys, their special values and their file formats."""

from decifra.keys.formats.dispatch import KEY_FORMATS, format_key, parse_key, read_key
from decifra.keys.key import Annotations, Entry, Key
from decifra.keys.leading_zeros import match_leading_zeros
from decifra.keys.values import (
    DELETE,
    DOUBLE,
    NULL,
    SPACE,
    UNKNOWN,
    DoublingExpander,
    expand_doubling_signs,
    parse_pin_value,
    parse_value,
)

__all__ = [
    "DELETE",
    "DOUBLE",
    "KEY_FORMATS",
    "NULL",
    "SPACE",
    "UNKNOWN",
    "Annotations",
    "DoublingExpander",
    "Entry",
    "Key",
    "expand_doubling_signs",
    "format_key",
    "match_leading_zeros",
    "parse_key",
    "parse_pin_value",
    "parse_value",
    "read_key",
]
