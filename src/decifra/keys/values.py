"""The special values of a key, the parser for typed values, and the signs that edit a plaintext."""

import unicodedata
from collections.abc import Iterable, Sequence

from decifra.errors import DecifraError

NULL = ""
SPACE = " "
DOUBLE = "<DOUBLE>"  # Repeats the previous letter.
DELETE = "<DELETE>"  # Cancels the previous token that is not a null.
UNKNOWN = "<IL>"  # The key lists the code, but its value is illegible or unassigned.

# The tag that a key file has for each special value.
TAG_BY_VALUE = {NULL: "<NULL>", SPACE: "<SPACE>", DOUBLE: DOUBLE, DELETE: DELETE, UNKNOWN: UNKNOWN}
VALUE_BY_TAG = {tag: value for value, tag in TAG_BY_VALUE.items()} | {"<EMPTY>": UNKNOWN}
_VALUE_BY_SPELLING = VALUE_BY_TAG | {"(NULL)": NULL, "_": SPACE, "?": UNKNOWN}


def parse_value(text: str) -> str:
    """Return the key value that a user means by `text`.

    | `text`, in any case            | Result    |
    | empty, `<NULL>`, `(NULL)`      | `NULL`    |
    | whitespace, `_`, `<SPACE>`     | `SPACE`   |
    | `?`, `<IL>`, `<EMPTY>`         | `UNKNOWN` |
    | `<DOUBLE>`                     | `DOUBLE`  |
    | `<DELETE>`                     | `DELETE`  |

    Any other text is returned stripped and in NFC, with its case unchanged.
    """
    if text.isspace():
        return SPACE
    text = unicodedata.normalize("NFC", text.strip())
    return _VALUE_BY_SPELLING.get(text.upper(), text)


def parse_pin_value(value: object, *, parameter: str = "value") -> str | None:
    """Return the token value that a user means by `value` in a pin, start key or emendation.

    The result is `NULL`, `SPACE`, `DOUBLE`, `None` for a value that has no known letters (a code
    word or a deletion sign), or lower-case text with single spaces. Parsing a result again leaves
    it unchanged. `parameter` names the value in the error for a wrong type.
    """
    if value is None:
        return None
    if not isinstance(value, str):
        raise DecifraError(f"{parameter} must be a string or None, got {value!r}")
    parsed_value = parse_value(value)
    if parsed_value in (UNKNOWN, DELETE):
        return None
    if parsed_value in (NULL, SPACE, DOUBLE):
        return parsed_value
    return unicodedata.normalize("NFC", " ".join(parsed_value.lower().split()))


class DoublingExpander:
    """Tracks the letter that a doubling sign repeats, one token at a time.

    By default that is the last character of the previous value that is not a null, and `None` if
    that value is unknown or absent. With `letters_only`, word spaces and unknown values are
    skipped too, and a doubling sign before the first letter is a null.
    """

    def __init__(self, *, letters_only: bool = False) -> None:
        self._letters_only = letters_only
        self._last_character = NULL if letters_only else None

    def expand_value[V: str | None](self, value: V) -> V | str | None:
        """Return the repeated character if `value` is `DOUBLE`, and otherwise `value`."""
        return self._last_character if value == DOUBLE else value

    def append_value(self, value: str | None) -> None:
        """Record the expanded `value` of the next token."""
        if self._letters_only:
            self._last_character = (value or "").strip()[-1:] or self._last_character
        elif value != NULL:
            self._last_character = value and value[-1]


def expand_doubling_signs(values: Sequence[str | None]) -> list[str | None]:
    """Return the token `values` with each `DOUBLE` replaced by the character that it repeats."""
    if DOUBLE not in values:
        return list(values)
    expander = DoublingExpander()
    expanded_values = []
    for value in map(expander.expand_value, values):
        expander.append_value(value)
        expanded_values.append(value)
    return expanded_values


def apply_deletion_signs(values: Iterable[str | None]) -> list[str | None]:
    """Return the token `values` with each `DELETE`, and the value that it cancels, as `NULL`."""
    remaining_values = list(values)
    non_null_indices: list[int] = []
    for index, value in enumerate(remaining_values):
        if value == DELETE:
            remaining_values[index] = NULL
            if non_null_indices:
                remaining_values[non_null_indices.pop()] = NULL
        elif value != NULL:
            non_null_indices.append(index)
    return remaining_values
