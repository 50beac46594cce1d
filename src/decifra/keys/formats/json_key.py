"""Keys in JSON: an object, an array of records or pairs, or a result of decifra. Only read."""

import json
from typing import Any

from decifra.documents.containers.json_text import parse_json
from decifra.keys.formats import table
from decifra.keys.formats.builder import KeyBuilder
from decifra.keys.formats.pairs import infer_code_side
from decifra.keys.key import Entry
from decifra.keys.values import UNKNOWN, parse_value

_WRAPPER_FIELDS = ("key", "entries", "mapping")
_LINE_NUMBER = 1  # The JSON parser does not report the line of a value.


def read_json_key(builder: KeyBuilder, text: str) -> None:
    """Add the entries of the JSON `text` to `builder`."""
    builder.has_typed_cells = True
    content = parse_json(text, builder.name)
    is_result = isinstance(content, dict) and "tokens" in content
    if isinstance(content, dict):
        wrapped = (content.get(field) for field in _WRAPPER_FIELDS)
        content = next((item for item in wrapped if _is_key_collection(item)), content)
    if isinstance(content, dict) and all(isinstance(item, dict) for item in content.values()):
        content = [{"code": code} | record for code, record in content.items()]
    if isinstance(content, list) and all(isinstance(item, dict) for item in content):
        _read_records(builder, content)
        return
    pairs = [
        pair
        for item in (content.items() if isinstance(content, dict) else content)
        for pair in _expand_pair(builder, item)
    ]
    code_side = 0 if is_result else infer_code_side(builder, pairs)
    for pair in pairs:
        if pair[code_side] != UNKNOWN:
            builder.add_entry(
                _LINE_NUMBER, Entry(pair[code_side], parse_value(pair[1 - code_side]))
            )


def _is_key_collection(item: Any) -> bool:
    """Return whether `item` can be a whole key. An array of strings is the codes of one value."""
    return isinstance(item, dict) or (
        isinstance(item, list) and any(isinstance(element, dict | list) for element in item)
    )


def _expand_pair(builder: KeyBuilder, item: Any) -> list[tuple[str, str]]:
    """Return a pair for each string on the right side of `item`. A JSON null is `UNKNOWN`."""
    match item:
        case (str(left), right):
            elements = right if isinstance(right, list) else [right]
            is_flat = all(isinstance(element, str | None) for element in elements)
            if is_flat and 2 * len(set(elements)) >= len(elements):  # A cipher repeats its codes.
                return [(left, UNKNOWN if element is None else element) for element in elements]
    raise builder.create_error(
        f"not a key: expected a code and its values in JSON, got {_format_cell(item)[:40]!r}"
    )


def _read_records(builder: KeyBuilder, records: list[dict[str, Any]]) -> None:
    """Read `records` as the rows of a table whose headings are their fields."""
    fields = list(dict.fromkeys(field for record in records for field in record))
    names = {field.lower() for field in fields}
    if names.isdisjoint(table.CODE_HEADINGS) or names.isdisjoint(table.VALUE_HEADINGS):
        raise builder.create_error("not a key: its JSON objects lack the fields 'code' and 'value'")
    if len(fields) > table.MAX_EXTRA_COLUMNS:
        raise builder.create_error(
            f"a key may have at most {table.MAX_EXTRA_COLUMNS} fields, got {len(fields):,}"
        )
    defaults = [UNKNOWN if field.lower() in table.VALUE_HEADINGS else "" for field in fields]
    rows = [
        [
            default if record.get(field) is None else _format_cell(record[field])
            for field, default in zip(fields, defaults, strict=True)
        ]
        for record in records
    ]
    table.read_table_rows(builder, [(_LINE_NUMBER, row) for row in (fields, *rows)])


def _format_cell(item: Any) -> str:
    """Return a JSON value as a table would hold it."""
    if isinstance(item, str):
        return item
    if isinstance(item, bool):
        return "yes" if item else "no"
    if isinstance(item, list) and all(isinstance(element, str) for element in item):
        return "|".join(item)
    return json.dumps(item, ensure_ascii=False)
