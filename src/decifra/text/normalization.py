"""Normalization of historical spelling, shared by training text, plaintext and cleartext."""

import re
import unicodedata
from functools import cache

from decifra.text import german
from decifra.text.code_points import translate_text
from decifra.text.languages import get_language

_LETTER_FORMS = {"ſ": "s", "ꝛ": "r", "ʒ": "z", "ȝ": "z", "ı": "i", "ς": "σ", "œ": "oe", "æ": "ae"}
_ABBREVIATIONS = {
    "ꝰ": "us", "\u1dd1": "ur", "ꝫ": "et", "\uf158": "et", "⁊": "et", "ꝝ": "rum", "ꝯ": "con",
    "ꝑ": "per", "ꝓ": "pro", "ꝙ": "que", "\ue8b3": "quia",
}  # fmt: skip
_COMBINING_LETTERS = dict(
    zip(
        "\u0363\u0364\u0365\u0366\u0367\u0368\u0369\u036a\u036b\u036c\u036d\u036e\u036f"
        "\u1dda\u1ddc\u1ddd\u1de0\u1de2\u1de4\u1de6\uf012\uf017\uf025\uf02b\uf030\uf033\uf03c",
        "aeioucdhmrtvxgklnrszbfpyjqw",
        strict=True,
    )
)
_APOSTROPHES = "'’ʼ᾽´ˊ`"
_LINE_END_HYPHEN = re.compile(r"[-¬⸗\xad][ \t]*\r?\n[ \t]*")
_STROKED_LETTERS = {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ß": "s"}
_COMBINING_ACCENTS = range(0x300, 0x363)


def normalize_text(text: str, language: str) -> str:
    """Return `text` as lower-case words of letters only, separated by single spaces."""
    return " ".join(normalize_lines(join_hyphenated_words(text), language).split())


def join_hyphenated_words(text: str) -> str:
    """Return `text` with the words that a line-end hyphen divides joined again."""
    return _LINE_END_HYPHEN.sub("", text)


def normalize_lines(text: str, language: str) -> str:
    """Normalize the letters of `text`, without collapsing spaces or joining hyphenated words.

    Line feeds are kept, so one call can normalize many items, each on its own line.
    """
    text = unicodedata.normalize("NFD", text).lower().replace("&c", " etc")
    if language == "de":
        text = german.expand_abbreviations(text)
    text = translate_text(text, _get_spelling_table(language))
    return translate_text(unicodedata.normalize("NFC", text), _LETTER_FILTER)


def get_base_letter(letter: str) -> str:
    """Return `letter` without its accent or stroke."""
    unaccented = unicodedata.normalize("NFD", letter)[0]
    return _STROKED_LETTERS.get(unaccented, unaccented)


class _SpellingTable(dict[int, str]):
    """A translation table from code points to their standard spelling, filled on demand."""

    def __missing__(self, code_point: int) -> str:
        text = chr(code_point)
        if unicodedata.category(text)[0] == "L":  # decomposes superscript letters and ligatures
            text = unicodedata.normalize("NFKD", text).lower()
        self[code_point] = "".join(_LETTER_FORMS.get(character, character) for character in text)
        return self[code_point]


@cache
def _get_spelling_table(language: str) -> _SpellingTable:
    conventions = get_language(language)
    replacements = _LETTER_FORMS | _ABBREVIATIONS | _COMBINING_LETTERS
    replacements |= dict.fromkeys(_APOSTROPHES, " " if conventions.has_elision else "")
    replacements["&"] = f" {conventions.ampersand} "
    if language == "is":
        replacements["æ"] = "æ"  # a distinct letter, not a ligature
    table = _SpellingTable(str.maketrans(replacements))
    if language == "el":  # accents and breathings are not letters, and no cipher encodes them
        table.update(dict.fromkeys(_COMBINING_ACCENTS, ""))
    return table


class _LetterFilter(dict[int, str]):
    """A translation table that keeps letters and line feeds, and deletes uncombined marks.

    Every other character becomes a space.
    """

    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        category = unicodedata.category(character)
        if category in ("Lm", "Cf") or category[0] == "M":
            self[code_point] = ""
        else:
            self[code_point] = character if category[0] == "L" or character == "\n" else " "
        return self[code_point]


_LETTER_FILTER = _LetterFilter()
