"""Export of editions as a Word document, with named styles and real footnotes."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, tostring

import docx
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_UNDERLINE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsmap, qn
from docx.oxml.parser import OxmlElement
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph

from decifra.reports.edition_lists import SCRIBAL_ERRORS_HEADING
from decifra.reports.edition_sections import EditionSection, Run
from decifra.reports.xml_text import replace_invalid_characters

_BODY_FONT = "Cambria"
_FOOTNOTE_SIZE_POINTS = 9
_MAX_TITLE_LENGTH = 255  # characters of a document property
# The name and the font attributes of the character style for each `Run.style`.
_CHARACTER_STYLES: dict[str, tuple[str, dict[str, bool], str | None]] = {
    "key": ("From Key", {}, "1F4E8C"),
    "plaintext": ("From Plaintext", {}, "1E6B3C"),
    "search": ("From Search", {}, "8A4B08"),
    "pin": ("Pinned", {"bold": True}, None),
    "emendation": ("Emended", {}, "6B2FA8"),
    "supplied": ("Supplied", {}, None),
    "cleartext": ("Cleartext", {"italic": True}, None),
    "unread": ("Unread Code", {}, "666666"),
    "line": ("Transcription Line", {"subscript": True}, "666666"),
    "apparatus": ("Apparatus Label", {"superscript": True}, None),
    "note": ("footnote reference", {"superscript": True}, None),
}


def format_docx(sections: Sequence[EditionSection], title: str) -> bytes:
    """Return a `.docx` file with one part for each of `sections`."""
    writer = _DocumentWriter(title)
    for section in sections:
        writer.add_section(section, has_heading=len(sections) > 1 or section.heading != title)
    return writer.save_document()


class _DocumentWriter:
    """Appends to one document, and collects its footnotes."""

    def __init__(self, title: str) -> None:
        self._document: Document = docx.Document()
        self._footnotes: list[str] = []
        properties, title = self._document.core_properties, replace_invalid_characters(title)
        properties.title, properties.author = title[:_MAX_TITLE_LENGTH], ""
        properties.comments = "Made with decifra."
        properties.created = properties.modified = datetime.now(UTC)
        styles = self._document.styles
        styles["Normal"].font.name = _BODY_FONT
        self._style_ids = {}
        for run_style, (name, attributes, color) in _CHARACTER_STYLES.items():
            style = styles.add_style(name, WD_STYLE_TYPE.CHARACTER, builtin=run_style == "note")
            self._style_ids[run_style] = style.style_id
            for attribute, value in attributes.items():
                setattr(style.font, attribute, value)
            if color:
                style.font.color.rgb = RGBColor.from_string(color)
        footnote_style = styles.add_style("footnote text", WD_STYLE_TYPE.PARAGRAPH, builtin=True)
        footnote_style.base_style = styles["Normal"]
        footnote_style.font.size = Pt(_FOOTNOTE_SIZE_POINTS)
        footnote_style.paragraph_format.space_after = Pt(0)
        self._footnote_style_id = footnote_style.style_id
        self._document.add_heading(title, 0)

    def add_section(self, section: EditionSection, has_heading: bool) -> None:
        """Append the text of `section`, its apparatus, its evidence and its key."""
        if has_heading:
            self._document.add_heading(replace_invalid_characters(section.heading), 1)
        for runs in section.paragraphs:
            self._add_paragraph(runs, section.language)
        key_rows = [
            f"{label}: " + ", ".join(f"{code} (×{count}, {source})" for code, count, source in row)
            for label, row in section.key_table
        ]
        paragraphs_by_heading = {
            "Apparatus": [
                [Run(label, "apparatus"), Run(f" {text}")] for label, text in section.apparatus
            ],
            SCRIBAL_ERRORS_HEADING: [[Run(text)] for text in section.scribal_errors],
            "Evidence": [
                [Run(f"{section.summary} {section.source_totals}")],
                *([sample, Run(f"\t{meaning}")] for sample, meaning in section.legend),
            ],
            "Key": [[Run(text)] for text in key_rows],
        }
        for heading, paragraphs in paragraphs_by_heading.items():
            if paragraphs:
                self._document.add_heading(heading, 1 + has_heading)
            for runs in paragraphs:
                self._add_paragraph(runs).paragraph_format.space_after = Pt(0)

    def save_document(self) -> bytes:
        """Return the content of the file."""
        if self._footnotes:
            package, uri = self._document.part.package, PackURI("/word/footnotes.xml")
            part = Part(uri, CONTENT_TYPE.WML_FOOTNOTES, self._format_footnotes(), package)
            self._document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
        buffer = io.BytesIO()
        self._document.save(buffer)
        return buffer.getvalue()

    def _add_paragraph(self, runs: Sequence[Run], language: str | None = None) -> Paragraph:
        paragraph = self._document.add_paragraph()
        for text, style, is_doubtful in runs:
            text = replace_invalid_characters(text)
            run = paragraph.add_run(None if style == "note" else text)
            run.element.style = self._style_ids.get(style)
            if is_doubtful:
                run.underline = WD_UNDERLINE.DOTTED
            if language:  # `w:lang` follows all the other properties that are set here.
                run.element.get_or_add_rPr().append(OxmlElement("w:lang", {qn("w:val"): language}))
            if style == "note":
                self._footnotes.append(text)
                attributes = {qn("w:id"): str(len(self._footnotes))}
                run.element.append(OxmlElement("w:footnoteReference", attributes))
        return paragraph

    def _format_footnotes(self) -> bytes:
        """Return the footnotes part of ECMA-376, for which python-docx has no interface."""
        root = Element("w:footnotes", {"xmlns:w": nsmap["w"]})
        for number, kind in ((-1, "separator"), (0, "continuationSeparator")):
            footnote = SubElement(root, "w:footnote", {"w:type": kind, "w:id": str(number)})
            SubElement(SubElement(SubElement(footnote, "w:p"), "w:r"), f"w:{kind}")
        for number, text in enumerate(self._footnotes, 1):
            paragraph = SubElement(SubElement(root, "w:footnote", {"w:id": str(number)}), "w:p")
            properties = SubElement(paragraph, "w:pPr")
            SubElement(properties, "w:pStyle", {"w:val": self._footnote_style_id})
            mark = SubElement(paragraph, "w:r")
            SubElement(SubElement(mark, "w:rPr"), "w:rStyle", {"w:val": self._style_ids["note"]})
            SubElement(mark, "w:footnoteRef")
            content = SubElement(SubElement(paragraph, "w:r"), "w:t", {"xml:space": "preserve"})
            content.text = f" {text}"
        return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
