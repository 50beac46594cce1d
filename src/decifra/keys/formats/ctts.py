"""The key format of CTTS: as DECODE's, with one value for each code and no escapes."""

import re

from decifra.documents import parse_header
from decifra.errors import DecifraError
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.key import Entry, Key
from decifra.keys.values import DELETE, DOUBLE, NULL, SPACE, UNKNOWN

VALUE_BY_CTTS_SIGN = {"_": NULL, "_space": SPACE, "[-]": DELETE, "[x2]": DOUBLE, "?": UNKNOWN}
_CTTS_SIGN_BY_VALUE = {value: sign for sign, value in VALUE_BY_CTTS_SIGN.items()}

_HEADER = re.compile(
    r"#(KEY|CATALOG|IMAGE|LANGUAGE|TRANSCRI|DATE|STATUS|ORIGIN|<)|Score:|<COMMENT|<NOTE"
)
# Codes and values that a reader would take for syntax.
_RESERVED_CODE = re.compile(r"[|\s]|^[#<][A-Z<]|^Score:")
_RESERVED_VALUE = re.compile(r"^[_\[\s]|\s$|(^|\s)-\s|\s-$|[\r\n]|^\?$")


def read_ctts_key(builder: KeyBuilder, lines: NumberedLines) -> None:
    """Add the headers and entries of `lines` to `builder`. A code's last value replaces others."""
    value_by_code: dict[str, str] = {}
    for line_number, line in lines:
        if _HEADER.match(line):
            builder.headers.append(parse_header(line, line_number))
            continue
        parts = re.split(r"(?<!\s)\s+-\s+", line)
        if len(parts) != 2:
            raise builder.create_error(f"expected 'code - value', got {line[:40]!r}", line_number)
        code_text, value_text = parts
        for code in filter(None, code_text.split("|")):
            if code in value_by_code:
                builder.add_warning(line_number, f"{code!r} is listed again; the last counts")
            is_null = "_" in (code[0], value_text[0])
            value_by_code[code] = VALUE_BY_CTTS_SIGN.get(
                value_text, NULL if is_null else value_text
            )
    for code, value in value_by_code.items():
        builder.add_entry(lines[-1][0], Entry(code, value))


def format_ctts_key(key: Key) -> str:
    """Return the text of a CTTS key file, without the codes whose value is unknown.

    Raises `DecifraError` for an entry that would not be read back unchanged.
    """
    codes_by_value: dict[str, list[str]] = {}
    for code, values in key.values.items():
        value = values[0]
        if len(values) > 1 or not _is_representable(code, value):
            raise DecifraError(
                f"CTTS keys cannot hold the code {code!r} with the values {list(values)!r}; "
                "use the format decode or csv"
            )
        if value != UNKNOWN:
            codes_by_value.setdefault(_CTTS_SIGN_BY_VALUE.get(value, value), []).append(code)
    lines = (f"{'|'.join(codes)} - {value}\n" for value, codes in sorted(codes_by_value.items()))
    return "#KEY: reconstructed\n" + "".join(lines)


def _is_representable(code: str, value: str) -> bool:
    """Return whether the format can pair `code` with `value`. A leading `_` makes a null."""
    if _RESERVED_CODE.search(code) or (code[0] == "_" and value not in (NULL, SPACE, UNKNOWN)):
        return False
    return value in _CTTS_SIGN_BY_VALUE or not _RESERVED_VALUE.search(value)
