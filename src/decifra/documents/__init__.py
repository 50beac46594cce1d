"""Transcriptions: their parsing, their tokens and their file formats."""

from decifra.documents.azdecrypt import format_azdecrypt, parse_azdecrypt
from decifra.documents.boundary import Boundary, StreamBoundary, parse_boundary
from decifra.documents.ciphertext import (
    Ciphertext,
    Separator,
    Token,
    is_sign_name,
    pause_garbage_collection,
)
from decifra.documents.cleartext_tags import (
    insert_cleartext_tags,
    mark_cleartext,
)
from decifra.documents.containers.dispatch import extract_text, read_plaintext
from decifra.documents.decode_lexer import get_sign_character
from decifra.documents.document import Document, Header, Line, Notice, Span, SpanKind
from decifra.documents.formats import (
    format_plain,
    format_prepared,
)
from decifra.documents.headers import parse_header
from decifra.documents.line_layout import format_reading, group_by_line
from decifra.documents.line_region import LineRegion
from decifra.documents.parser import (
    parse_document,
    parse_file_content,
    read_document,
    write_document,
)
from decifra.documents.segmentation.segmenter import cut, infer_segmentations, split_symbols
from decifra.documents.symbol_columns import merge_tokens
from decifra.documents.tag_parser import format_cleartext_tag

__all__ = [
    "Boundary",
    "Ciphertext",
    "Document",
    "Header",
    "Line",
    "LineRegion",
    "Notice",
    "Separator",
    "Span",
    "SpanKind",
    "StreamBoundary",
    "Token",
    "cut",
    "extract_text",
    "format_azdecrypt",
    "format_cleartext_tag",
    "format_plain",
    "format_prepared",
    "format_reading",
    "get_sign_character",
    "group_by_line",
    "infer_segmentations",
    "insert_cleartext_tags",
    "is_sign_name",
    "mark_cleartext",
    "merge_tokens",
    "parse_azdecrypt",
    "parse_boundary",
    "parse_document",
    "parse_file_content",
    "parse_header",
    "pause_garbage_collection",
    "read_document",
    "read_plaintext",
    "split_symbols",
    "write_document",
]
