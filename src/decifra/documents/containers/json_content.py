"""The reader for a cipher or a plaintext in JSON, such as Zenith's files and decifra's results."""

from itertools import batched
from typing import Any

from decifra.documents.boundary import Boundary
from decifra.documents.containers.extraction import Extraction, Purpose
from decifra.documents.containers.json_text import parse_json
from decifra.documents.containers.token_table import join_tokens, read_token_rows, select_boundary
from decifra.errors import DecifraError

# The fields that may hold the content, in order of precedence.
_FIELDS_BY_PURPOSE = {
    "cipher": (
        "ciphertext",
        "cipher",
        "tokens",
        "symbols",
        "codes",
        "transcription",
        "lines",
        "text",
    ),
    "plaintext": ("plaintext", "reading", "text", "lines"),
}
_MIN_CIPHER_LENGTH = 20  # characters or tokens
_MAX_DEPTH = 5  # of the objects and arrays around the content
_MAX_FIELD_COUNT = 100  # of a token's object; further fields are ignored


def read_json(text: str, name: str, purpose: Purpose) -> Extraction:
    """Return the cipher or the plaintext in the JSON `text`. Error messages start with `name`."""
    reader = _JsonReader(name, purpose)
    content = reader.format_value(parse_json(text, name), 0)
    return Extraction(f"{content}\n", boundary=reader.boundary)


class _JsonReader:
    """Formats the content of the file `name`. `boundary` is set once it has listed tokens."""

    def __init__(self, name: str, purpose: Purpose) -> None:
        self._name, self._purpose = name, purpose
        self.boundary: Boundary | None = None

    def format_value(self, value: Any, depth: int, line_length: int | None = None) -> str:
        """Return the lines in `value`. An array of tokens is wrapped at `line_length`, if given."""
        if isinstance(value, str):
            return value
        if depth <= _MAX_DEPTH and isinstance(value, dict):
            return self._format_object(value, depth)
        if depth > _MAX_DEPTH or not isinstance(value, list):
            raise DecifraError(
                f"{self._name}: expected text or an array of codes in this JSON, got {value!r:.40}"
            )
        if all(isinstance(item, str) for item in value):
            return self._format_strings(value, line_length)
        if depth == 0 and len(value) > 1 and any(_has_own_cipher(item) for item in value):
            raise DecifraError(f"{self._name}: this JSON has {len(value):,} ciphers; give one")
        if self._purpose == "cipher" and all(isinstance(item, dict) for item in value):
            fields = list(value[0])[:_MAX_FIELD_COUNT]
            rows = [[_get_string(item, field) for field in fields] for item in value]
            # Objects with a field `text` are lines, however few codes they have.
            if "text" not in fields and (table := read_token_rows([fields, *rows], self._name)):
                self.boundary = table.boundary
                return table.text.removesuffix("\n")
            if len(fields) == 1 and all(row[0] for row in rows):
                return self._format_strings([row[0] for row in rows], line_length)
        return "\n".join(self.format_value(item, depth + 1) for item in value)

    def _format_object(self, value: dict[str, Any], depth: int) -> str:
        item_by_field = {field.lower().replace("_", ""): item for field, item in value.items()}
        fields = _FIELDS_BY_PURPOSE[self._purpose]
        for field in fields:
            if item_by_field.get(field):
                columns = _get_string(item_by_field, "columns")
                line_length = int(columns) if columns.isdecimal() and len(columns) < 10 else None
                return self.format_value(item_by_field[field], depth + 1, line_length)
        raise DecifraError(
            f"{self._name}: this JSON has no {self._purpose}: expected one of the fields "
            f"{', '.join(fields)}, got {', '.join(map(repr, value)):.80}"
        )

    def _format_strings(self, items: list[str], line_length: int | None) -> str:
        """Return `items` as lines if most are long or have spaces, and otherwise as tokens."""
        line_count = sum(len(item) >= _MIN_CIPHER_LENGTH or " " in item.strip() for item in items)
        if 2 * line_count > len(items):
            return "\n".join(items)
        if len(items) > 1:
            self.boundary = self.boundary or select_boundary(items)
        return "\n".join(
            map(join_tokens, batched(items, line_length or len(items) or 1, strict=False))
        )


def _get_string(record: dict[str, Any], field: str) -> str:
    item = record.get(field)
    return item if isinstance(item, str) else ""


def _has_own_cipher(item: Any) -> bool:
    """Return whether `item` is an object with a whole cipher, and not one token or line."""
    return (
        isinstance(item, dict)
        and "line" not in item
        and any(
            isinstance(content := item.get(field), str | list)
            and len(content) >= _MIN_CIPHER_LENGTH
            for field in ("ciphertext", "cipher", "tokens")
        )
    )
