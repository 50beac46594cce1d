"""The key format of the DECODE database: `12|47 - a`. With escapes it holds any symbol."""

import re
from itertools import islice
from math import ceil

from decifra.documents import parse_header
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.formats.ctts import VALUE_BY_CTTS_SIGN
from decifra.keys.formats.escapes import escape_text, unescape_text
from decifra.keys.key import Entry, Key
from decifra.keys.values import TAG_BY_VALUE, UNKNOWN, VALUE_BY_TAG

HEADER_LINE_COUNT = 5  # The leading lines in which a header can identify the format.
_ESCAPES_HEADER = "#ESCAPES: 1"  # Marks decifra's own files, in which escapes are expanded.
_MIN_ENTRY_LINE_FRACTION = 0.7  # Of the body, in a file without a `#KEY` header.
_MAX_ENTRY_LINE_LENGTH = 200  # Characters. A longer line with a dash is taken for prose.

_SPACED_DASH = re.compile(r"\s[-–—](?:\s|$)")
_UNSPACED_ENTRY = re.compile(r"(\d[\d|]*)\s*[-–—=]\s*([^\W\d].*|<[A-Za-z]+>)")
# A fast path for most lines of most keys.
_SIMPLE_ENTRY = re.compile(r"([0-9]+(?:\|[0-9]+)*) - ([^\W\d_]+)")


def has_escapes_header(lines: NumberedLines) -> bool:
    """Return whether `lines` declare that they contain escapes."""
    return any(line == _ESCAPES_HEADER for _, line in lines[:HEADER_LINE_COUNT])


def has_key_header(lines: NumberedLines) -> bool:
    """Return whether `lines` start with a `#KEY` header."""
    return any(re.match(r"(?i)#\s*KEY\s*(:|$)", line) for _, line in lines[:HEADER_LINE_COUNT])


def is_decode_body(body_lines: list[str]) -> bool:
    """Return whether most of `body_lines` have the form `code - value`."""
    min_count = max(1, ceil(_MIN_ENTRY_LINE_FRACTION * len(body_lines) - 1))
    entry_lines = (
        line
        for line in body_lines
        if len(line) < _MAX_ENTRY_LINE_LENGTH and len(_SPACED_DASH.findall(line)) == 1
    )
    return any(islice(entry_lines, min_count - 1, None))


def has_spaced_entry(body_lines: list[str]) -> bool:
    """Return whether any of `body_lines` has a dash between spaces."""
    return any(map(_SPACED_DASH.search, body_lines))


def has_unspaced_entry(body_lines: list[str]) -> bool:
    """Return whether any of `body_lines` has the form `12-a`."""
    return any(map(_UNSPACED_ENTRY.fullmatch, body_lines))


def read_decode_key(builder: KeyBuilder, lines: NumberedLines) -> None:
    """Add the headers, notes and entries of `lines` to `builder`."""
    unescape = unescape_text if has_escapes_header(lines) else str
    is_in_note = False
    for line_number, line in lines:
        if simple_entry := _SIMPLE_ENTRY.fullmatch(line):
            for code in simple_entry[1].split("|"):
                builder.add_entry(line_number, Entry(code, simple_entry[2]))
            continue
        if line == _ESCAPES_HEADER:
            continue
        code_text, value_text = _split_entry(line, is_in_note)
        has_dash = value_text is not None
        if re.match(r"#\s*[A-Za-z<]{2}|Score:", line) or (line[0] == "#" and not has_dash):
            builder.headers.append(parse_header(line, line_number))
        elif re.match(r"<\s*(CLEAR|PLAIN|NOTE|COMMENT)", line) or (is_in_note and not has_dash):
            note = re.sub(r"^<\s*[A-Z]+( [A-Z]{2}\??)?|>$", "", line)
            builder.notes.append(unescape(note.strip()))
            is_in_note = not line.endswith(">")
        elif value_text is None or not value_text.strip():
            builder.add_warning(line_number, "skipped: not of the form 'code - value'")
        else:
            written_values = [*filter(None, map(str.strip, value_text.split("|")))] or ["|"]
            for code, is_code_uncertain in builder.parse_codes(line_number, code_text):
                for written_value in written_values:
                    text = written_value.replace("?", "") or UNKNOWN
                    value = VALUE_BY_CTTS_SIGN.get(text, unescape(text))
                    value = VALUE_BY_TAG.get(text.upper(), value)
                    is_uncertain = is_code_uncertain or "?" in written_value
                    builder.add_entry(line_number, Entry(unescape(code), value, is_uncertain))


def _split_entry(line: str, is_in_note: bool) -> tuple[str, str | None]:
    """Return the text before and after the dash. The second is `None` if there is no dash."""
    code_text, *remainder = _SPACED_DASH.split(line, maxsplit=1)
    if remainder:
        return code_text, remainder[0]
    if not is_in_note and (entry := _UNSPACED_ENTRY.fullmatch(line)):
        return entry[1], entry[2]
    return line, None


def format_decode_key(key: Key) -> str:
    """Return the text of a DECODE key file, with the headers and notes of `key`."""
    body = [f"<NOTE ED {escape_text(note, '[<>]')}>" for note in key.notes]
    for code, value, is_uncertain in dict.fromkeys(entry[:3] for entry in key.entries):
        code_text = escape_text(code, r"[|?\s/–—-]|^[#<]|(?<=^Score):")
        value_text = TAG_BY_VALUE.get(value) or escape_text(value, r"[|?]|^[<_\[]")
        body.append(f"{code_text} - {value_text}{'?' * is_uncertain}")
    key_type = next((item.value for item in key.headers if item.field == "KEY"), "reconstructed")
    headers = [f"#KEY: {key_type}"]
    if any("\\u{" in line for line in body):
        headers.append(_ESCAPES_HEADER)
    headers += [f"#{item.field}: {item.value}" for item in key.headers if item.field != "KEY"]
    return "".join(f"{line}\n" for line in headers + body)
