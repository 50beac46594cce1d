"""Names among the values of keys and pins. A name is a word that no language model scores."""

import unicodedata

from decifra.keys import Key, parse_pin_value
from decifra.keys.values import TAG_BY_VALUE

_MIN_NAME_LENGTH = 3  # Letters. Many keys capitalize their syllables of two letters.
_MIN_NAME_LENGTH_IN_CAPITALIZED_KEY = 4  # In a key whose single letters are capitals.


def is_name(value: str | None, min_length: int = _MIN_NAME_LENGTH) -> bool:
    """Return whether `value` is written as a name, such as `Roma`, `le Czar` or `V.S.`.

    That is a capital with a dot, or else mixed case in at least `min_length` letters.
    """
    if not value or value == value.lower() or value in TAG_BY_VALUE:
        return False
    letter_count = sum(map(str.isalpha, value))
    is_abbreviation = "." in value and letter_count > 1
    return is_abbreviation or (value != value.upper() and letter_count >= min_length)


def find_key_names(key: Key) -> frozenset[str]:
    """Return the values of `key` that are names."""
    values = {entry.value for entry in key.entries}
    letters = [value for value in values if len(value) == 1 and value.isalpha()]
    is_capitalized = 2 * sum(map(str.isupper, letters)) > len(letters)
    min_length = _MIN_NAME_LENGTH_IN_CAPITALIZED_KEY if is_capitalized else _MIN_NAME_LENGTH
    return frozenset(value for value in values if is_name(value, min_length))


def parse_named_value(value: object, *, parameter: str = "value") -> str | None:
    """Return the result of `parse_pin_value`, except that a name keeps its capitals."""
    parsed_value = parse_pin_value(value, parameter=parameter)
    if parsed_value and isinstance(value, str):
        spelling = unicodedata.normalize("NFC", " ".join(value.split()))
        if spelling.lower() == parsed_value and is_name(spelling):
            return spelling
    return parsed_value
