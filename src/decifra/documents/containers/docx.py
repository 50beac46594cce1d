"""The reader for Word's `.docx`: each paragraph is a line, and each table row has tabs."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from decifra.documents.containers.extraction import Extraction
from decifra.documents.containers.office_archive import unpack_xml_members
from decifra.documents.containers.xml_tree import parse_xml
from decifra.documents.document import Notice

MAIN_PART = re.compile(r"word/document\d*\.xml")

# Properties, tracked deletions, and the copy of a text box that is kept for older programs.
_SKIPPED_TAGS = frozenset({"pPr", "rPr", "del", "moveFrom", "Fallback", "rt"})
_TEXT_BY_TAG = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_MARK_PROPERTIES = ("u", "vertAlign", "strike")
_SYMBOL_CODE = re.compile(r"(?![dD][89a-fA-F]|0+$)[0-9a-fA-F]{4}")  # no surrogate, and not NUL


def read_docx(data: bytes, name: str) -> Extraction:
    """Return the body text of the Word file `data`, with tracked changes accepted."""
    members = unpack_xml_members(data, name)
    path = next(filter(MAIN_PART.fullmatch, members))
    root = parse_xml(members[path], f"{name}: {path}")
    notices = []
    if any(
        _is_enabled(run.find(f"rPr/{tag}")) for run in root.iter("r") for tag in _MARK_PROPERTIES
    ):
        message = "Word's underlining, superscripts and strikethrough are read as ordinary text"
        notices.append(Notice(1, message))
    return Extraction("".join(_iter_text(root)).replace("\xa0", " "), tuple(notices))


def _iter_text(element: Element) -> Iterator[str]:
    tag = element.tag
    if tag in _SKIPPED_TAGS or (tag == "r" and _is_enabled(element.find("rPr/vanish"))):
        return
    if tag == "t":
        yield element.text or ""
    elif tag in _TEXT_BY_TAG:
        yield _TEXT_BY_TAG[tag]
    elif tag == "sym" and _SYMBOL_CODE.fullmatch(code := element.get("char", "")):
        yield chr(int(code, 16))
    elif tag == "tr" and len(cells := element.findall("tc")) > 1:
        cell_texts = ("".join(_iter_text(cell)).strip() for cell in cells)
        yield "\t".join(text.replace("\n", " ") for text in cell_texts) + "\n"
    else:
        for child in element:
            yield from _iter_text(child)
        if tag == "p":
            yield "\n"


def _is_enabled(run_property: Element | None) -> bool:
    disabled_values = ("0", "false", "off", "none", "baseline")
    return run_property is not None and run_property.get("val") not in disabled_values
