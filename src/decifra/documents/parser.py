"""Parsing a transcription into a `Document`, and writing it back."""

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate, compress, count, islice, repeat
from pathlib import Path

from decifra.atomic_write import write_atomically
from decifra.documents.azdecrypt import AZDECRYPT_SETTING
from decifra.documents.bracketed_text import mark_bracketed_text
from decifra.documents.ciphertext import MAX_SYMBOLS, check_symbol_count, pause_garbage_collection
from decifra.documents.comment_detection import find_comment_rows
from decifra.documents.containers.dispatch import extract_content, extract_markup
from decifra.documents.containers.extraction import Extraction
from decifra.documents.ctts_export import is_ctts_export, parse_ctts_export
from decifra.documents.document import Document, Header, Line, Notice, SpanKind
from decifra.documents.headers import (
    HEADER_INITIALS,
    extract_headers,
    has_decode_fields,
    parse_header,
)
from decifra.documents.label_detection import mark_note_references, mark_page_numbers
from decifra.documents.line_labels import mark_line_labels
from decifra.documents.page_markers import mark_page_markers
from decifra.documents.tag_parser import LOST_TEXT_TAG, TEXT_TAG, parse_tags
from decifra.documents.text_sample import SAMPLE_CHARACTER_COUNT
from decifra.errors import DecifraError
from decifra.files import read_bytes

MAX_LINES = 1_000_000

_LINE_END = re.compile(r"([\n\r\x0b\x0c\x85\u2028\u2029](?:(?<=\r)\r?\n)?)")
_SINGLE_DIGIT = re.compile(r"\d(?:[?^_/.,].{0,5})?")  # with its marks
_MIN_SPACED_DIGIT_COUNT = 20
_MIN_SPACED_DIGIT_FRACTION = 0.85  # of the items


def read_document(path: Path | str, *, encoding: str | None = None) -> Document:
    """Read and parse the transcription at `path`. `encoding` applies unless it is Unicode."""
    return parse_file_content(read_bytes(Path(path)), str(path), encoding)


def parse_file_content(data: bytes, name: str, encoding: str | None = None) -> Document:
    """Parse the bytes of a transcription in any container. Error messages start with `name`."""
    return _parse_extraction(extract_content(data, name, "cipher", encoding), name)


def write_document(document: Document, path: Path) -> None:
    """Write the source of `document` unchanged, in UTF-8, replacing any file at `path`."""
    write_atomically(path, document.text.encode())


def parse_document(text: str, name: str = "<text>") -> Document:
    """Parse `text`: a transcription, or XML, JSON or a table that holds one."""
    return _parse_extraction(extract_markup(text, name, "cipher"), name)


def _parse_extraction(extraction: Extraction, name: str) -> Document:
    document = _parse_transcription(extraction.text, name)
    if extraction == Extraction(extraction.text):
        return document
    return replace(
        document,
        warnings=(*extraction.notices, *document.warnings),
        declared_boundary=extraction.boundary or document.declared_boundary,
        regions=extraction.regions,
    )


@pause_garbage_collection()
def _parse_transcription(text: str, name: str) -> Document:
    """Parse `text`, a DECODE transcription or a plain cipher. Error messages start with `name`."""
    _check_text(text, name)
    lines = _split_lines(text)
    if is_ctts_export(lines):
        return parse_ctts_export(text, name, lines)
    if lines and AZDECRYPT_SETTING.match(lines[0].text):
        raise DecifraError(
            f"{name}: it is an AZdecrypt batch file; take its ciphers out with "
            "`decifra convert --from azdecrypt --to plain`"
        )
    has_decode_header = has_decode_fields(lines)
    headers: list[Header] = []
    notices: list[Notice] = []
    if any(map(text.__contains__, HEADER_INITIALS)):
        headers, lines = extract_headers(lines, has_decode_header, notices)
    if has_decode_header or TEXT_TAG.search(text) or LOST_TEXT_TAG in text:
        lines = parse_tags(lines, name, has_decode_header, notices)
    lines = mark_line_labels(mark_page_markers(lines, notices), notices)
    if "[" in text or text.count("<") > len(TEXT_TAG.findall(text)):
        lines = mark_bracketed_text(lines, notices)
    if not has_decode_header:
        comments, lines = _extract_comments(lines, notices)
        headers += comments
    document = Document(name, text, has_decode_header, tuple(headers), tuple(lines), ())
    if has_decode_header or _has_spaced_digits(document):
        lines = mark_page_numbers(mark_note_references(lines, notices), notices)
        document = replace(document, is_decode=True, lines=tuple(lines))
    return replace(document, warnings=tuple(sorted(set(notices)))) if notices else document


def _check_text(text: str, name: str) -> None:
    """Raise `DecifraError` if `text` is binary, or is clearly over a size limit."""
    if "\0" in text:
        offset = text.index("\0")
        raise DecifraError(
            f"{name}: a NUL character at offset {offset}; the text is binary or damaged"
        )
    line_count = max(text.count("\n"), text.count("\r"))
    if line_count > MAX_LINES:
        raise DecifraError(f"{name}: more than {MAX_LINES:,} lines, got {line_count:,}")
    if len(text) > 4 * MAX_SYMBOLS and not TEXT_TAG.search(text):
        # Lower bounds: each symbol may come with a delimiter, and may have up to five digits.
        item_count = len(text.split(maxsplit=2 * MAX_SYMBOLS))
        check_symbol_count(name, -(-item_count // 2))
        check_symbol_count(name, -(-sum(map(text.count, "0123456789")) // 5))


def _split_lines(text: str) -> list[Line]:
    """Return the lines that are not blank. They are built in bulk, as there may be one per code."""
    parts = _LINE_END.split(text)
    texts, offsets = parts[::2], islice(accumulate(map(len, parts), initial=0), 0, None, 2)
    rows = zip(count(1), repeat(1), offsets, texts, repeat(()))
    return list(map(tuple.__new__, repeat(Line), compress(rows, map(str.strip, texts))))


def _extract_comments(lines: list[Line], notices: list[Notice]) -> tuple[list[Header], list[Line]]:
    """Partition the `lines` of a plain file into its titles and comments, and its body."""
    untagged = [line for line in lines if not line.spans or _has_only_line_label(line)]
    rows = [line.text[line.spans[0].end :] if line.spans else line.text for line in untagged]
    comment_lines = (untagged[index] for index in sorted(find_comment_rows(rows)))
    comments = [parse_header(line.text, line.number) for line in comment_lines if not line.spans]
    notices += [Notice(comment.line, "taken as a title or comment") for comment in comments]
    if line_numbers := {comment.line for comment in comments}:
        lines = [line for line in lines if line.number not in line_numbers]
    return comments, lines


def _has_only_line_label(line: Line) -> bool:
    (_, end, kind, *_), *other_spans = line.spans
    return not other_spans and kind is SpanKind.LABEL and bool(line.text[end:].strip())


def _has_spaced_digits(document: Document) -> bool:
    """Return whether codes are typed digit by digit: DECODE's convention, even without headers."""
    items = " ".join(document.get_cipher_runs())[:SAMPLE_CHARACTER_COUNT].split()
    counts = {item: n for item, n in Counter(items).items() if item not in ".,"}
    total_count = sum(counts.values())
    digit_count = sum(map(counts.__getitem__, filter(_SINGLE_DIGIT.fullmatch, counts)))
    return (
        total_count >= _MIN_SPACED_DIGIT_COUNT
        and digit_count >= _MIN_SPACED_DIGIT_FRACTION * total_count
    )
