"""Detection of a file's container from its content, and extraction of its text."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from decifra.documents.containers import signatures
from decifra.documents.containers.extraction import Extraction, Purpose, check_text_length
from decifra.documents.containers.json_text import is_json
from decifra.documents.containers.token_table import read_token_table
from decifra.errors import DecifraError
from decifra.files import (
    check_encoding,
    check_file_size,
    decode_text,
    open_for_reading,
    read_blocks,
    read_bytes,
)

# Most files are plain text, and do not need these parsers.
lazy from decifra.documents.containers import (  # isort: skip
    docx,
    json_content,
    office_archive,
    page_layout,
    tei,
    xlsx,
    xml_tree,
)

# The Unicode encodings are evident from the bytes, even where the declaration is out of date.
_XML_ENCODING = re.compile(rb"""<\?xml[^<>]*encoding\s*=\s*["'](?!(?i:utf))([\w.-]+)""")
_TEI_ROOT_TAGS = ("TEI", "TEI.2", "teiCorpus")


def extract_content(
    data: bytes, name: str, purpose: Purpose, encoding: str | None = None
) -> Extraction:
    """Return the text in the file content `data`. Error messages start with `name`.

    Raises `DecifraError` for a format that is not read. See `decode_text` for `encoding`.
    """
    check_encoding(encoding)
    check_file_size(data, name)
    if data.startswith(signatures.ZIP_SIGNATURE):
        return _check_extraction(_read_archive(data, name, purpose), name)
    if format_name := signatures.name_binary_format(data):
        raise _create_format_error(name, format_name)
    text = decode_text(data, name, _get_declared_encoding(data) or encoding)
    return extract_markup(text, name, purpose)


def extract_markup(text: str, name: str, purpose: Purpose) -> Extraction:
    """Return the content of `text` if it is in a structured format, and otherwise `text` itself."""
    extraction: Extraction | None = None
    if (root_tag := signatures.find_root_tag(text)) is not None:
        extraction = _read_xml(text, root_tag, name, purpose)
    elif format_name := signatures.name_markup_format(text, purpose):
        raise _create_format_error(name, format_name)
    elif purpose != "key" and is_json(text):  # JSON is one of the key formats.
        extraction = json_content.read_json(text, name, purpose)
    elif purpose == "cipher":
        extraction = read_token_table(text, name)
    return Extraction(text) if extraction is None else _check_extraction(extraction, name)


def extract_text(data: bytes, name: str, purpose: Purpose, encoding: str | None = None) -> str:
    """Return only the text of `extract_content`."""
    return extract_content(data, name, purpose, encoding).text


def read_plaintext(path: Path | str, encoding: str | None = None) -> str:
    """Return the unenciphered text in the file at `path`, which may be in any container."""
    return extract_text(read_bytes(Path(path)), str(path), "plaintext", encoding)


def read_plaintext_blocks(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Return the text of `read_plaintext` in blocks. A plain text file may have any size."""
    with open_for_reading(path) as file:
        start = file.read(signatures.SIGNATURE_LENGTH)
    if not (start.startswith(signatures.ZIP_SIGNATURE) or signatures.name_binary_format(start)):
        blocks = read_blocks(path, _get_declared_encoding(start) or encoding)
        text = next(blocks)
        has_markup = signatures.find_root_tag(text) is not None or is_json(text)
        if not has_markup and not signatures.name_markup_format(text, "plaintext"):
            return chain([text], blocks)
    return iter([read_plaintext(path, encoding)])


def _get_declared_encoding(data: bytes) -> str | None:
    declaration = _XML_ENCODING.match(data[: signatures.SIGNATURE_LENGTH])
    return declaration[1].decode() if declaration else None


def _read_archive(data: bytes, name: str, purpose: Purpose) -> Extraction:
    members = office_archive.list_members(data, name)
    if any(map(xlsx.MAIN_PART.fullmatch, members)):
        return xlsx.read_xlsx(data, name, purpose)
    if not any(map(docx.MAIN_PART.fullmatch, members)):
        raise _create_format_error(name, signatures.name_archive_format(members))
    extraction = docx.read_docx(data, name)
    return (purpose == "cipher" and read_token_table(extraction.text, name)) or extraction


def _read_xml(text: str, root_tag: str, name: str, purpose: Purpose) -> Extraction:
    if root_tag in _TEI_ROOT_TAGS:
        read_root = tei.read_tei
    elif root_tag == "PcGts":
        read_root = page_layout.read_page_xml
    elif root_tag == "alto":
        read_root = page_layout.read_alto
    else:
        raise _create_format_error(name, signatures.name_xml_format(root_tag))
    return read_root(xml_tree.parse_xml(text.lstrip(), name), purpose)


def _check_extraction(extraction: Extraction, name: str) -> Extraction:
    """Return `extraction`, or raise `DecifraError` if its text is blank or too long."""
    check_text_length(len(extraction.text), name)
    if not extraction.text.strip():
        raise DecifraError(f"{name}: the file has no text")
    return extraction


def _create_format_error(name: str, format_name: str) -> DecifraError:
    return DecifraError(
        f"{name}: this is {format_name}, which decifra does not read; "
        "save it as plain text, .docx or .xlsx"
    )
