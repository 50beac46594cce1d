"""Recognition of the formats that are not read, so that an error can name them."""

import re
from collections.abc import Sequence

from decifra.documents.containers.extraction import Purpose

SIGNATURE_LENGTH = 4096  # bytes or characters at the start of a file
ZIP_SIGNATURE = b"PK\x03\x04"

_FORMAT_BY_SIGNATURE = {
    rb"%PDF-": "a PDF file",
    rb"\xd0\xcf\x11\xe0": "an old Word or Excel file (.doc, .xls), or one with a password",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP": "an image",
    rb"\x1f\x8b|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a": "a compressed archive",
    rb"(?:\xef\xbb\xbf)?\{\\rtf": "an RTF file",
}
_FORMAT_BY_MEMBER = {
    "content.xml": "an OpenDocument file (.odt, .ods)",
    "ppt/presentation.xml": "a PowerPoint file",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "META-INF/container.xml": "an EPUB file",
    "Index/Document.iwa": "an Apple Pages or Numbers file",
}
_FORMAT_BY_ROOT_TAG = {
    "html": "an HTML file",
    "svg": "an SVG file",
    "mets": "a METS file, which only lists the page files",
    "workbook": "an Excel 2003 XML file",
    "worddocument": "a Word 2003 XML file",
}
_FORMAT_BY_PATTERN = {
    r"\A\s*\{\\rtf": "an RTF file",
    r"\A%!PS": "a PostScript file",
    r"^ *\\(documentclass|begin\{(document|tabular)\})": "a LaTeX file",
    r"\AMIME-Version:": "a MIME message or web archive",
}
# A plaintext or a key in these formats reads well enough as plain text.
_CIPHER_FORMAT_BY_PATTERN = {
    r"^(```|~~~)\w*\r?$|^\| ?:?-{3,}:? ?\|": "a Markdown file",
    r"\A%YAML|^(?i:cipher_?text|cipher|tokens):[ \t]*([|>\[]|\r?\n\s*- )": "a YAML file",
    r"""^(?i:cipher_?text|cipher|tokens) = (\[|["'])""": "a TOML file",
}

_PROLOG = re.compile(r"\s*<(\?xml|!DOCTYPE|!--)", re.IGNORECASE)
_START_TAG = re.compile(r"""\s*<([A-Za-z][\w:.-]*)(\s+[\w:.-]+\s*=\s*["'][^<>]*)?\s*/?>""")
_ROOT_TAG = re.compile(r"<(?:!DOCTYPE\s+|[\w.-]+:)?([A-Za-z][\w.-]*)", re.IGNORECASE)
# DECODE's tags, which some transcribers close as in XML, and a corpus's sentence boundary.
_TEXT_TAG_NAMES = ("cleartext", "plaintext", "s")


def name_binary_format(data: bytes) -> str | None:
    """Return a description of the format whose signature starts `data`, if it is a known one."""
    return next(
        (
            name
            for pattern, name in _FORMAT_BY_SIGNATURE.items()
            if re.match(pattern, data, re.DOTALL)
        ),
        None,
    )


def name_archive_format(members: Sequence[str]) -> str:
    """Return a description of the ZIP archive that has the paths `members`."""
    return next(
        (name for path, name in _FORMAT_BY_MEMBER.items() if path in members), "a ZIP archive"
    )


def name_markup_format(text: str, purpose: Purpose) -> str | None:
    """Return a description of the markup language of `text`, unless it is none, XML or JSON."""
    patterns = _FORMAT_BY_PATTERN | (_CIPHER_FORMAT_BY_PATTERN if purpose == "cipher" else {})
    start = text[:SIGNATURE_LENGTH]
    return next(
        (name for pattern, name in patterns.items() if re.search(pattern, start, re.MULTILINE)),
        None,
    )


def find_root_tag(text: str) -> str | None:
    """Return the first tag's local name if `text` is XML or HTML, and otherwise None.

    A tag without attributes must be closed, since `<sun>` may be a cipher's first symbol.
    """
    start = text[:SIGNATURE_LENGTH]
    if not _PROLOG.match(start):
        tag = _START_TAG.match(start)
        if not tag or tag[1].lower() in _TEXT_TAG_NAMES or not (tag[2] or f"</{tag[1]}>" in text):
            return None
    root = _ROOT_TAG.search(re.sub(r"(?s)<!--.*?(-->|$)", "", text[: 16 * SIGNATURE_LENGTH]))
    return root[1] if root else ""


def name_xml_format(root_tag: str) -> str:
    """Return a description of the XML or HTML document whose first tag is `root_tag`."""
    default_name = f"an XML or HTML file that starts with <{root_tag[:40]}>"
    return _FORMAT_BY_ROOT_TAG.get(root_tag.lower(), default_name)
