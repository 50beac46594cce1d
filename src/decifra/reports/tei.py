"""Export to TEI XML. Each token is a `choice` of its symbol (`orig`) and its value (`reg`).

White space between elements is a word space, so the document is never indented.
"""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from decifra.edition import Edition
from decifra.edition.layout import EditedSegment
from decifra.edition.markup import PARAGRAPH_BREAK, Piece, has_space, parse_gap
from decifra.edition.segments import Segment
from decifra.reports.edition_lists import (
    describe_emendations,
    describe_scribal_error,
    list_headings,
)
from decifra.reports.key_table import build_key_table
from decifra.reports.sources import SOURCE_DESCRIPTIONS
from decifra.reports.summary import summarize_result
from decifra.reports.xml_text import replace_invalid_characters

_NAMESPACE = "http://www.tei-c.org/ns/1.0"
_ID, _LANGUAGE = "xml:id", "xml:lang"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
_BY_EDITOR = {"resp": "#editor"}
_ELEMENT_BY_PIECE_KIND = {
    "punctuation": ("pc", _BY_EDITOR),
    "supplied": ("supplied", _BY_EDITOR | {"reason": "omitted"}),
    "note": ("note", _BY_EDITOR),
}


def format_tei(editions: Sequence[Edition], title: str | None = None) -> str:
    """Return a `TEI` document for one edition, or a `teiCorpus` for any other number."""
    documents = [
        _DocumentBuilder(editions[index], heading, f"text{index + 1}").build_document()
        for index, heading in enumerate(list_headings(editions))
    ]
    if len(documents) == 1:
        root = documents[0]
    else:
        root = _create_root("teiCorpus", "Decipherments")
        root.extend(documents)
    _declare_sources(root, title)
    root.set("xmlns", _NAMESPACE)
    return f"{_DECLARATION}\n{replace_invalid_characters(tostring(root, encoding='unicode'))}"


def _add_element(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    element.text = text
    return element


def _append_text(parent: Element, text: str) -> None:
    """Append character data after the last child of `parent`."""
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + text
    else:
        parent.text = (parent.text or "") + text


def _create_root(tag: str, title: str, edition: Edition | None = None) -> Element:
    """Return a new element `tag` that contains only a `teiHeader`, with the totals of `edition`."""
    root = Element(tag)
    header = SubElement(root, "teiHeader")
    root.text = root.tail = header.tail = "\n"
    description = SubElement(header, "fileDesc")
    _add_element(SubElement(description, "titleStmt"), "title", title)
    if edition:
        extent = SubElement(description, "extent")
        for source, count in edition.result.source_totals.items():
            _add_element(extent, "measure", type=source, unit="tokens", quantity=str(count))
    _add_element(SubElement(description, "publicationStmt"), "p", "Unpublished")
    source_description = SubElement(description, "sourceDesc")
    _add_element(source_description, "bibl", "A transcription, deciphered with decifra")
    if edition:
        encoding = SubElement(header, "encodingDesc")
        _add_element(SubElement(encoding, "editorialDecl"), "p", summarize_result(edition.result))
        SubElement(encoding, "variantEncoding", method="double-end-point", location="external")
    return root


def _declare_sources(root: Element, title: str | None) -> None:
    """Add the targets of `source` and `resp` to the header of `root`, and set any `title`."""
    description = root[0][0]
    title_statement, source_description = description[0], description[-1]
    title_statement[0].text = title or title_statement[0].text
    responsibility = SubElement(title_statement, "respStmt", {_ID: "editor"})
    _add_element(responsibility, "resp", "Emendations, supplied letters, punctuation and notes")
    _add_element(responsibility, "name", "The editor")
    for source, text in SOURCE_DESCRIPTIONS.items():
        _add_element(source_description, "bibl", f"Values {text}", **{_ID: source})


def _append_pieces(parent: Element, pieces: Iterable[tuple[Piece, bool]]) -> None:
    """Append each piece, given with whether it is part of a value and not the editor's own."""
    for piece, is_in_value in pieces:
        if piece.kind == "unread":
            SubElement(parent, "gap", reason="undeciphered")
        elif is_in_value or piece.kind not in _ELEMENT_BY_PIECE_KIND:
            _append_text(parent, piece.text)
        else:
            tag, attributes = _ELEMENT_BY_PIECE_KIND[piece.kind]
            _add_element(parent, tag, piece.text, **attributes)


class _DocumentBuilder:
    """Builds the `TEI` element of one edition. Its identifiers start with `id_prefix`."""

    def __init__(self, edition: Edition, title: str, id_prefix: str) -> None:
        self._edition, self._result, self._id_prefix = edition, edition.result, id_prefix
        self._root = _create_root("TEI", title, edition)
        self._text = SubElement(self._root, "text", {_LANGUAGE: edition.result.language})
        self._text.tail = "\n"
        self._body = SubElement(self._text, "body")
        self._block = SubElement(self._body, "ab")
        self._cleartext: Element | None = None  # the open `seg`, which is last in the block
        self._previous_segment: Segment | None = None
        self._elements: dict[int, Element] = {}  # by segment index, for the back matter

    def build_document(self) -> Element:
        """Return the header, the text, and the back matter with the apparatus and the key."""
        layout = self._edition.layout
        null_indices: list[int] = []
        for index, edited_segment in enumerate(layout.segments):
            if edited_segment.characters:
                self._append_segments(edited_segment.leading_pieces, [*null_indices, index])
                null_indices = []
            else:
                null_indices.append(index)
        for index in null_indices:
            self._append_segments((), [index])
        self._cleartext = None
        self._append_gap(parse_gap(layout.ending))
        _append_text(self._block, "\n")
        back = SubElement(self._text, "back")
        self._append_apparatus(back)
        self._append_scribal_errors(back)
        self._append_key(back)
        return self._root

    def _append_segments(self, gap: tuple[Piece, ...], indices: list[int]) -> None:
        """Append the segments at `indices`, which are nulls up to the last, and its `gap`."""
        segments, previous = self._edition.layout.segments, self._previous_segment
        first = segments[indices[0]].segment
        if not previous or (first.kind, first.line, first.language) != (
            previous.kind,
            previous.line,
            previous.language,
        ):
            self._cleartext = None
        # What follows the gap's last space, such as an opening quote, stays with its word.
        split_index = max(
            (index + 1 for index, piece in enumerate(gap) if piece.kind == "space"),
            default=len(gap),
        )
        self._append_gap(gap[:split_index])
        continues_word = previous is not None and not has_space(gap)
        for index in indices:
            self._append_breaks(segments[index].segment, continues_word)
            if index == indices[-1]:
                self._append_gap(gap[split_index:])
            self._append_segment(index, segments[index])

    def _append_gap(self, gap: tuple[Piece, ...]) -> None:
        for piece in gap:
            if piece == Piece("space", PARAGRAPH_BREAK):
                _append_text(self._block, "\n")
                self._block, self._cleartext = SubElement(self._body, "ab"), None
            else:
                parent = self._block if self._cleartext is None else self._cleartext
                _append_pieces(parent, [(piece, False)])

    def _append_breaks(self, segment: Segment, continues_word: bool) -> None:
        """Append the beginnings of the page and of the line, if `segment` is the first in them."""
        previous, self._previous_segment = self._previous_segment, segment
        if previous and previous.line == segment.line:
            return
        attributes = {"break": "no"} if continues_word else {}
        if not continues_word:
            _append_text(self._block, "\n")
        if not previous or previous.page != segment.page:
            SubElement(self._block, "pb", {"n": str(segment.page)} | attributes)
        SubElement(self._block, "lb", {"n": str(segment.line)} | attributes)
        self._cleartext = None

    def _append_segment(self, index: int, edited_segment: EditedSegment) -> None:
        segment, is_emended = edited_segment.segment, index in self._edition.original_values
        if segment.kind != "cleartext":
            self._cleartext = None
        elif self._cleartext is None:
            language = {_LANGUAGE: segment.language} if segment.language else {}
            self._cleartext = SubElement(self._block, "seg", {"type": "cleartext"} | language)
        parent = self._block if self._cleartext is None else self._cleartext
        if segment.token_index is not None:
            parent = self._append_token(index, segment.token_index)
        elif segment.kind == "lost" and not is_emended:
            self._elements[index] = SubElement(parent, "gap", reason="illegible")
            return
        if is_emended:
            parent = self._append_correction(parent, index)
        if segment.token_index in self._result.names:
            parent = SubElement(parent, "name")
        _append_pieces(parent, edited_segment.iter_content())

    def _append_token(self, index: int, token_index: int) -> Element:
        """Append the `choice` of a token, and return its empty `reg`."""
        choice = self._elements[index] = SubElement(self._block, "choice")
        symbol, value, _ = self._result.tokens[token_index]
        _add_element(choice, "orig", symbol)
        regularized = SubElement(choice, "reg")
        confidence = self._result.get_confidence(token_index)
        if value is not None or confidence is None:
            regularized.set("source", f"#{self._result.sources[token_index]}")
        if value is not None and confidence is not None:
            regularized.set("cert", str(confidence))
        return regularized

    def _append_correction(self, parent: Element, index: int) -> Element:
        """Append a `choice` with the original value of a segment, and return its empty `corr`."""
        choice = SubElement(parent, "choice")
        self._elements.setdefault(index, choice)
        original = _add_element(choice, "sic", self._edition.original_values[index])
        if original.text is None:
            SubElement(original, "gap", reason="undeciphered")
        return SubElement(choice, "corr", _BY_EDITOR)

    def _create_reference(self, segment_index: int) -> str:
        """Give the element of a segment an identifier, and return a pointer to it."""
        identifier = f"{self._id_prefix}.{segment_index + 1}"
        self._elements[segment_index].set(_ID, identifier)
        return f"#{identifier}"

    def _append_apparatus(self, back: Element) -> None:
        if not self._edition.apparatus:
            return
        entries = SubElement(SubElement(back, "div", type="apparatus"), "listApp")
        for indices, entry in self._edition.apparatus_by_word.items():
            anchors = [index for index in indices if index in self._elements]
            attributes = {
                "n": str(entry.line),
                "from": self._create_reference(anchors[0]),
                "to": self._create_reference(anchors[-1]),
            }
            element = SubElement(entries, "app", attributes)
            element.tail = "\n"
            _add_element(element, "lem", entry.lemma, **_BY_EDITOR)
            _add_element(element, "rdg", entry.reading)
            _add_element(element, "note", describe_emendations(entry))

    def _append_scribal_errors(self, back: Element) -> None:
        if not self._edition.scribal_errors:
            return
        items = SubElement(SubElement(back, "div", type="scribal-errors"), "list")
        segments = self._edition.segments
        segment_indices = {segment.token_index: index for index, segment in enumerate(segments)}
        for error in self._edition.scribal_errors:
            reference = self._create_reference(segment_indices[error.token])
            text = describe_scribal_error(self._result, error)
            _add_element(items, "item", text, corresp=reference).tail = "\n"

    def _append_key(self, back: Element) -> None:
        table = SubElement(SubElement(back, "div", type="key"), "table")
        rows = [
            (label, *map(str, entry))
            for label, entries in build_key_table(self._result)
            for entry in entries
        ]
        for cells in [("Value", "Symbol", "Tokens", "Source"), *rows]:
            row = SubElement(table, "row", role="data" if len(table) else "label")
            row.tail = "\n"
            for cell in cells:
                _add_element(row, "cell", cell)
