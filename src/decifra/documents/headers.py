"""The `#FIELD: value` lines of a transcription, and the pages that they start."""

import re

from decifra.documents.document import Header, Line, Notice

_OPENING_QUOTES, _CLOSING_QUOTES = '”“"„', '”“"'
HEADER_INITIALS = "#C" + _OPENING_QUOTES  # a field, a bare `CIPHERTEXT`, or a quoted comment
_FIELD = re.compile(r"\s*#\s*([A-Za-z][A-Za-z -]{1,30}?)\s*(?::(.*)|$)")
_DECODE_FIELDS = ("CIPHERTEXT", "CATALOG", "IMAGE NAME", "TRANSCRI", "DATE OF")
_KNOWN_FIELDS = (*_DECODE_FIELDS, "LANGUAGE", "DATE", "YEAR", "COMMENT", "PAGE", "KEY", "STATUS")
_MAX_HEADER_ROWS = 40  # leading rows that are searched for a DECODE field
_MIN_CIPHER_DIGITS = 5  # a row with this many digits ends an unclosed quotation


def parse_header(text: str, line: int) -> Header:
    """Parse the `#` line `text` on line number `line`, correcting common field misspellings."""
    match = _FIELD.match(text)
    field = match[1].upper() if match else ""
    if not match or (match[2] is None and field not in ("CIPHERTEXT", "PAGE")):
        return Header("COMMENTS", text.strip().lstrip("#/ "), line)
    field = re.sub(r"^CATALOG\w*", "CATALOG", "COMMENTS" if field == "COMMENT" else field)
    return Header(field, (match[2] or "").strip(), line)


def has_decode_fields(lines: list[Line]) -> bool:
    """Return whether one of the first `lines` is a header that only DECODE uses."""
    fields = (_FIELD.match(line.text) for line in lines[:_MAX_HEADER_ROWS])
    return any(field and field[1].upper().startswith(_DECODE_FIELDS) for field in fields)


def extract_headers(
    lines: list[Line], has_decode_header: bool, notices: list[Notice]
) -> tuple[list[Header], list[Line]]:
    """Partition `lines` into headers and body lines, and number the pages of the body."""
    headers: list[Header] = []
    body: list[Line] = []
    page, starts_page, is_in_quotation = 1, False, False
    for line in lines:
        text = line.text.strip()
        if text[0] not in HEADER_INITIALS and not is_in_quotation and not starts_page:
            body.append(line if page == 1 else Line(line.number, page, line.offset, line.text))
            continue
        field = _FIELD.match(text)
        is_known_field = field and field[1].upper().startswith(_KNOWN_FIELDS)
        follows_comment = (
            headers and headers[-1].field == "COMMENTS" and headers[-1].line == line.number - 1
        )
        if is_known_field or (has_decode_header and text[0] == "#") or text == "CIPHERTEXT":
            headers.append(parse_header(text, line.number))
            starts_page |= headers[-1].field.startswith(("IMAGE NAME", "PAGE"))
            is_in_quotation = False
        elif follows_comment and (
            is_in_quotation or (text[0] in _OPENING_QUOTES and headers[-1].value.endswith(":"))
        ):
            headers.append(Header("COMMENTS", text, line.number))
            notices.append(Notice(line.number, "taken as the rest of the comment above"))
            is_in_quotation = (
                text[-1] not in _CLOSING_QUOTES and sum(map(str.isdigit, text)) < _MIN_CIPHER_DIGITS
            )
        else:
            page += starts_page and bool(body)
            starts_page = False
            body.append(line if page == 1 else line._replace(page=page))
    return headers, body
