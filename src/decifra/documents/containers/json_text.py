"""Detection and parsing of JSON, for transcriptions and keys alike."""

import json
import re
from typing import Any

from decifra.errors import DecifraError

# Text that starts like this is JSON even if it is damaged. `[12:3] - a` and `{ - a` are key lines.
_PADDING = (
    r"(?:\s|//[^\n]*+|/\*[^*]*+\*/)*+"  # Comments are not valid, but some editors allow them.
)
_JSON_START = re.compile(
    rf'{_PADDING}(?:\[{_PADDING}){{0,9}}(?:\{{{_PADDING}"[^"\n]*"\s*:|\[{_PADDING}"[^"\n]*"\s*,)'
)
_NUMBER_ARRAY_START = re.compile(r"\s*(?:\[\s*)+-?\d+\s*,")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def is_json(text: str) -> bool:
    """Return whether `text` starts as a JSON object or array does."""
    if _NUMBER_ARRAY_START.match(text):  # Brackets may also mark a doubtful passage of a cipher.
        return _is_valid_json(text)
    return bool(_JSON_START.match(text))


def parse_json(text: str, name: str) -> Any:
    """Return the value of `text`, with each number as a string. Error messages start with `name`.

    An integer that was saved as `12.0` becomes `"12"`. A field that an object repeats with another
    value is an error, since one of the values would be lost.
    """

    def create_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for field, value in fields:
            if result.setdefault(field, value) != value:
                raise DecifraError(
                    f"{name}: a JSON object has the field {field[:40]!r} twice; "
                    "list its values in one array"
                )
        return result

    try:
        value = json.loads(
            text,
            object_pairs_hook=create_object,
            parse_int=str,
            parse_float=lambda number: number.removesuffix(".0"),
            parse_constant=str,
        )
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise DecifraError(f"{name}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise DecifraError(f"{name}: not valid JSON: it is nested too deeply") from None
    except UnicodeEncodeError:
        raise DecifraError(f"{name}: not valid JSON: it escapes an unpaired surrogate") from None
    return value


def _is_valid_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except ValueError, RecursionError:
        return False
    return True
