"""The reader for TEI, which renders a document's text in decifra's own notation."""

import re
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from decifra.documents.containers.extraction import PAGE_HEADER, Extraction, Purpose
from decifra.documents.tag_parser import LOST_TEXT_TAG, format_cleartext_tag

_SKIPPED_TAGS = frozenset(
    {"teiHeader", "facsimile", "standOff", "note", "fw", "del", "surplus", "figDesc", "desc", "rdg"}
    | {"metamark", "wit", "witDetail", "listApp", "interp", "interpGrp", "span", "spanGrp"}
    | {"index", "certainty", "fs", "rt", "listTranspose"}
)
_BLOCK_TAGS = frozenset(
    {"p", "ab", "l", "line", "head", "item", "row", "div", "opener", "closer", "dateline"}
    | {"salute", "signed", "addrLine", "postscript", "trailer", "byline", "titlePart", "speaker"}
)
_TAG_BY_MILESTONE_UNIT = {"line": "lb", "column": "cb", "page": "pb"}
_TOKEN_TAGS = frozenset({"choice", "c", "g", "w", "num", "seg"})  # Two that touch are two codes.
_SOURCE_READINGS = ("orig", "sic", "abbr", "am")
_EDITED_READINGS = ("reg", "corr", "expan", "ex")

_CLASSIFYING_ATTRIBUTES = ("type", "subtype", "ana", "function", "rend")
_KIND_PATTERNS = {
    "PLAINTEXT": re.compile(r"(?i)plain-?text|de(c[iy]ph|chiffr|cifr|crypt|cod)"),
    "CLEARTEXT": re.compile(r"(?i)clear|un(en)?c[iy]ph"),
    "CIPHER": re.compile(r"(?i)c[iy]pher|chiffr|cifr|encrypt|\bcoded?\b"),
}
_LANGUAGE_CODE = re.compile(r"([A-Za-z]{2})(-.*)?")

_SOFT_SPACE = "\0"  # It becomes a space unless it is next to one. XML cannot contain it.
_SPACE_RUN = re.compile(f"[ {_SOFT_SPACE}]+")


class _Style(NamedTuple):
    """The properties that an element's text inherits."""

    kind: str  # a key of `_KIND_PATTERNS`
    language: str | None = None


def read_tei(root: Element, purpose: Purpose) -> Extraction:
    """Return the text of the `TEI` or `teiCorpus` element `root`.

    If some elements are marked as cipher, the text outside them is tagged as cleartext.
    """
    has_cipher_markup = any(
        _classify_element(element) == "CIPHER" and (element.text or len(element))
        for element in root.iterfind(".//text//*")
    )
    _normalize_markup(root)
    renderer = _TeiRenderer(purpose, has_line_breaks=root.find(".//lb") is not None)
    renderer.add_element(root, _Style("CLEARTEXT" if has_cipher_markup else "CIPHER"))
    return Extraction("".join(f"{line}\n" for line in renderer.lines))


def _normalize_markup(root: Element) -> None:
    """Rewrite in place the markup that the Guidelines define as equivalent to a simpler one."""
    ids = {f"#{element.get('id')}" for element in root.iter()}
    for element in root.iter():
        if element.tag == "milestone":
            element.tag = _TAG_BY_MILESTONE_UNIT.get(element.get("unit", ""), element.tag)
        elif element.tag == "mod" and element.get("type") == "del":
            element.tag = "del"
        elif element.tag == "delSpan" and element.get("spanTo") not in ids:
            element.tag = "anchor"  # It has no end.
        elif element.tag == "restore":  # It cancels the deletion that it contains.
            for deletion in element.findall("del"):
                deletion.tag = "hi"


def _classify_element(element: Element) -> str | None:
    """Return the kind of text that the attributes of `element` declare, if they do."""
    if not element.attrib:
        return None
    labels = " ".join(element.get(name, "") for name in _CLASSIFYING_ATTRIBUTES)
    return next((kind for kind, pattern in _KIND_PATTERNS.items() if pattern.search(labels)), None)


class _TeiRenderer:
    """Collects `lines`. The source's own line ends count only without `has_line_breaks`."""

    def __init__(self, purpose: Purpose, has_line_breaks: bool) -> None:
        self.lines: list[str] = []
        self._is_cipher, self._has_line_breaks = purpose == "cipher", has_line_breaks
        self._segments: list[tuple[_Style, str]] = []  # of the current line
        self._follows_token = self._starts_page = self._continues_word = False
        self._deletion_end: str | None = None  # the pointer to the end of the current `delSpan`

    def add_element(self, element: Element, style: _Style) -> None:
        """Append the content of `element`, without its tail."""
        tag = element.tag
        if tag == "delSpan":
            self._deletion_end = self._deletion_end or element.get("spanTo")
        language = _LANGUAGE_CODE.fullmatch(element.get("lang", ""))
        style = _Style(
            _classify_element(element) or style.kind, language[1] if language else style.language
        )
        if tag in ("lb", "cb", "pb") and element.get("break") == "no" and not self._is_cipher:
            self._join_word_parts()
        elif tag in ("lb", "cb", "pb", "surface", "TEI") or tag in _BLOCK_TAGS:
            self._end_line()
            self._starts_page |= tag in ("pb", "surface", "TEI")
        elif tag in _TOKEN_TAGS and self._follows_token and self._is_cipher:
            self._segments.append((style, _SOFT_SPACE))

        if tag == "gap":
            is_lost_cipher = self._is_cipher and style.kind == "CIPHER"
            self._add_word(LOST_TEXT_TAG if is_lost_cipher else "…", style)
        elif tag == "g" and not (element.text or "").strip():  # a sign that only has a name
            name = (element.get("ref") or element.get("n") or "").rpartition("#")[2]
            self._add_word(name or LOST_TEXT_TAG, style)
        elif tag == "space":
            self._segments.append((style, "  "))
        elif tag in ("choice", "app"):
            for reading in self._select_readings(element):
                self._add_content(reading, style)
        elif tag not in _SKIPPED_TAGS and (self._is_cipher or tag != "am"):
            self._add_content(element, style)

        if self._deletion_end:
            inner = element.iter() if tag in (*_SKIPPED_TAGS, "choice", "app") else [element]
            if self._deletion_end in (f"#{item.get('id')}" for item in inner):
                self._deletion_end = None
        self._follows_token |= tag in _TOKEN_TAGS
        if tag == "cell":
            self._segments.append((style, "\t"))
        elif tag in _BLOCK_TAGS or tag in ("TEI", "TEI.2"):
            self._end_line()

    def _add_content(self, element: Element, style: _Style) -> None:
        # `sourceDoc` is a second transcription of the same pages.
        has_text = element.tag == "TEI" and element.find("text") is not None
        self._add_text(element.text, style)
        for child in element:
            if not (has_text and child.tag == "sourceDoc"):
                self.add_element(child, style)
            self._add_text(child.tail, style)

    def _select_readings(self, element: Element) -> list[Element]:
        """Return the one child of a `choice` or `app` that suits the purpose, if it has any."""
        tags = ("lem", *(_SOURCE_READINGS if self._is_cipher else _EDITED_READINGS))
        readings = list(element)
        if element.tag == "app":  # It may also hold notes, and groups of readings.
            grouped = (child if child.tag == "rdgGrp" else [child] for child in element)
            readings = [item for item in chain(*grouped) if item.tag in ("lem", "rdg")]
        return ([child for child in readings if child.tag in tags] or readings)[:1]

    def _add_word(self, word: str, style: _Style) -> None:
        if not self._deletion_end:
            self._segments.append((style, f"{_SOFT_SPACE}{word}{_SOFT_SPACE}"))

    def _add_text(self, text: str | None, style: _Style) -> None:
        """Append character data. The indentation around its line ends is dropped."""
        if text and self._continues_word:
            text = text.lstrip()
            self._continues_word = not text
        if not text or self._deletion_end:
            return
        self._follows_token = False
        source_lines = text.split("\n")
        for index, part in enumerate(source_lines):
            if index:
                part = part.lstrip()
                if self._has_line_breaks or not part:
                    self._segments.append((style, _SOFT_SPACE))
                else:
                    self._end_line()
            self._segments.append(
                (style, part if index == len(source_lines) - 1 else part.rstrip())
            )

    def _join_word_parts(self) -> None:
        """Remove the whitespace on both sides of a break within a word."""
        while self._segments and not self._segments[-1][1].strip(f" \t{_SOFT_SPACE}"):
            self._segments.pop()
        self._continues_word = True

    def _end_line(self) -> None:
        segments = [segment for segment in self._segments if segment[1]]
        self._segments, self._follows_token = [], False
        parts = (
            self._format_run("".join(map(itemgetter(1), run)), style)
            for style, run in groupby(segments, itemgetter(0))
        )
        if line := _resolve_soft_spaces("".join(parts)).strip(" \t" if self._is_cipher else " "):
            if self._starts_page and self._is_cipher and self.lines:
                self.lines.append(PAGE_HEADER)
            self._starts_page = False
            self.lines.append(line)

    def _format_run(self, text: str, style: _Style) -> str:
        """Return `text`, in a tag if it is cleartext or plaintext within a cipher."""
        if not self._is_cipher or style.kind == "CIPHER":
            return text
        words = text.replace(_SOFT_SPACE, " ").replace("<", "‹").replace(">", "›").split()
        if not words:
            return _SOFT_SPACE
        tag = format_cleartext_tag(" ".join(words), style.language, style.kind)
        return f"{_SOFT_SPACE}{tag}{_SOFT_SPACE}"


def _resolve_soft_spaces(text: str) -> str:
    if _SOFT_SPACE not in text:
        return text
    return _SPACE_RUN.sub(lambda run: run[0].replace(_SOFT_SPACE, "") or " ", text)
