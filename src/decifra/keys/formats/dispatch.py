"""Reading and writing a key in any format, with detection of a file's format."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from operator import itemgetter
from pathlib import Path

from decifra.documents.containers.dispatch import extract_content
from decifra.documents.containers.json_text import is_json
from decifra.errors import DecifraError
from decifra.files import read_bytes
from decifra.keys.formats import (
    alphabet_rows,
    annotations,
    ctts,
    decode,
    json_key,
    keybridge,
    pairs,
    table,
)
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.key import Key

_WRITERS: dict[str, Callable[[Key], str]] = {
    "decode": decode.format_decode_key,
    "csv": partial(table.format_table_key, delimiter=","),
    "tsv": partial(table.format_table_key, delimiter="\t"),
    "ctts": ctts.format_ctts_key,
    "keybridge": keybridge.format_keybridge_key,
}
KEY_FORMATS = tuple(_WRITERS)

_MIN_KEYBRIDGE_FRACTION = 0.8  # Of the body's lines. One line may always be a title.
_TYPED_FAMILY_LINE = re.compile(r"(?i)family\s*[:=]\s*[a-z]")  # Headers without their #.
_METADATA_LINE = re.compile(r"#|<(?![A-Z]+>)|Score:")
_SINGLE_CELL_LINE = re.compile(r'"((?:[^"]|"")+)"[,;]*')  # As a spreadsheet saves a line of text.


def read_key(path: Path | str, format: str | None = None, *, encoding: str | None = None) -> Key:
    """Read the key file at `path`. See `parse_key` for `format`, `decode_text` for `encoding`."""
    text, notices, *_ = extract_content(read_bytes(Path(path)), str(path), "key", encoding)
    key = parse_key(text, str(path), format)
    return replace(key, warnings=(*notices, *key.warnings)) if notices else key


def parse_key(text: str, name: str = "<key>", format: str | None = None) -> Key:
    """Parse `text` as a key in any format of docs/formats.md, or raise `DecifraError`.

    `name` identifies the key in messages. The format is detected, but a CTTS key looks like a
    DECODE key, so only `format="ctts"` makes `?`, `/` and `-` ordinary symbols.
    """
    builder = KeyBuilder(name)
    if "\0" in text:
        raise builder.create_error("not a key: it holds a NUL character")
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff")).replace("\xa0", " ")
    stripped_lines = enumerate(map(str.strip, text.splitlines()), 1)
    lines = _unquote_lines(list(filter(itemgetter(1), stripped_lines)))
    if annotations.LINE_PREFIX in text:
        lines, annotation_lines = annotations.partition_lines(lines)
    else:
        annotation_lines = []
    if lines and _TYPED_FAMILY_LINE.match(lines[0][1]):
        lines = [(number, re.sub(r"^#?([\w-]+)\s*[:=]", r"#\1:", line)) for number, line in lines]
    if any(line.upper().startswith("#CIPHERTEXT") for _, line in lines[: decode.HEADER_LINE_COUNT]):
        raise builder.create_error("not a key, but a transcription")
    match "ctts" if format == "ctts" else _detect_format(text, lines):
        case "ctts":
            ctts.read_ctts_key(builder, lines)
        case "decode":
            decode.read_decode_key(builder, lines)
        case "keybridge":
            keybridge.read_keybridge_key(builder, lines)
        case "json":
            json_key.read_json_key(builder, text)
        case "alphabet rows":
            alphabet_rows.read_alphabet_rows(builder, text)
        case "pairs":
            pairs.read_pairs_key(builder, lines)
        case _:
            table.read_table_key(builder, text)
    annotations.attach_annotations(builder, annotation_lines)
    return builder.build_key()


def format_key(key: Key, format: str = "decode") -> str:
    """Return `key` as the text of a file in `format`, which is one of `KEY_FORMATS`.

    DECODE, CSV and TSV hold any key. The others raise `DecifraError` for what they cannot hold.
    """
    if format not in _WRITERS:
        raise DecifraError(f"unknown key format {format!r}: use {', '.join(KEY_FORMATS)}")
    if key.has_family_header and not key.entries:  # A table would have no row for the headers.
        format = "decode"
    text = _WRITERS[format](key)
    return text if format in ("csv", "tsv") else text + annotations.format_annotation_lines(key)


def _detect_format(text: str, lines: NumberedLines) -> str:
    """Return the format of `text`, whose `lines` are given. The fallback is `"table"`."""
    if is_json(text):
        return "json"
    if lines and lines[0][1].startswith("Score:"):
        return "ctts"
    keybridge_count = keybridge.count_keybridge_entries(lines) if '"' in text else 0
    body_lines = list(filterfalse(_METADATA_LINE.match, map(itemgetter(1), lines)))
    if not body_lines and any(line.upper().startswith("#FAMILY") for _, line in lines):
        return "decode"
    has_key_header = decode.has_key_header(lines) and not keybridge_count
    heading_line = table.find_heading_line(lines)
    if heading_line and (not keybridge_count or heading_line.startswith('"')):
        return "table"
    if (has_key_header and decode.has_spaced_entry(body_lines)) or decode.is_decode_body(
        body_lines
    ):
        return "decode"
    min_count = min(len(body_lines) - 1, _MIN_KEYBRIDGE_FRACTION * len(body_lines))
    if keybridge_count and keybridge_count >= min_count:
        return "keybridge"
    if alphabet_rows.has_alphabet_row(body_lines):
        return "alphabet rows"
    if pairs.find_operator(body_lines):
        return "pairs"
    return "decode" if has_key_header and decode.has_unspaced_entry(body_lines) else "table"


def _unquote_lines(lines: NumberedLines) -> NumberedLines:
    """Return `lines` without their quotes if a spreadsheet saved each as one quoted cell."""
    is_quoted = all(line[0] == "#" or _SINGLE_CELL_LINE.fullmatch(line) for _, line in lines)
    if not is_quoted or decode.has_escapes_header(lines):
        return lines
    return [
        (line_number, cell)
        for line_number, line in lines
        if (cell := _SINGLE_CELL_LINE.sub(r"\1", line).replace('""', '"').strip())
    ]
