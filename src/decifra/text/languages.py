"""The languages that have shipped models, and their conventions for normalization."""

from typing import NamedTuple

LATIN = "abcdefghijklmnopqrstuvwxyz"
GREEK = "αβγδεζηθικλμνξοπρστυφχψω"
CYRILLIC = "абвгдежзийклмнопрстуфхцчшщъыьэюя"


class Language(NamedTuple):
    """The script and the spelling conventions of a language."""

    name: str  # in English
    base_letters: str = LATIN  # in every alphabet of the language, however rare
    ampersand: str = "et"  # the word that "&" abbreviates
    has_elision: bool = False  # whether an apostrophe separates two words, as in l'homme


LANGUAGES = {
    "cs": Language("Czech", ampersand="a"),
    "da": Language("Danish", ampersand="og"),
    "de": Language("German", LATIN + "äöüß", "und"),
    "el": Language("Greek", GREEK, "και", has_elision=True),
    "en": Language("English", ampersand="and"),
    "es": Language("Spanish", ampersand="y"),
    "fr": Language("French", has_elision=True),
    "hu": Language("Hungarian", ampersand="és"),
    "is": Language("Icelandic", ampersand="og"),
    "it": Language("Italian", has_elision=True),
    "la": Language("Latin"),
    "nl": Language("Dutch", ampersand="ende"),
    "pl": Language("Polish", ampersand="i"),
    "pt": Language("Portuguese", ampersand="e"),
    "ru": Language("Russian", CYRILLIC, "и"),
    "sl": Language("Slovene", ampersand="in"),
    "sv": Language("Swedish", ampersand="och"),
}


def get_language(language: str) -> Language:
    """Return the language with the ISO 639 code `language`.

    A code outside `LANGUAGES` has no base letters, so its alphabet comes from its text alone.
    """
    return LANGUAGES.get(language) or Language(language, base_letters="")
