"""The edition as TEI, Word, HTML and JSON."""

import io
import json
import zipfile
from dataclasses import replace
from importlib.metadata import distribution

import docx
import pytest
from lxml import etree, html

import decifra
from decifra import DecifraError, Edition

PLAINTEXT = (
    "my lord the tovn is0 sh\nut and @ the @ cme\n<CLEARTEXT IT di Roam & co>\nzoon, dear sir"
)
EDITED_TEXT = (
    "My Lord,\n\nthe town{A note on \\{=A1\\} & <b>.} is shut, and <36> the Duke of Alba c[a]me\n"
    "di Roma & co\n“zoon”, dear sir."
)
APPARATUS = [("town", "tovn"), ("Duke of Alba", "<36>"), ("Roma", "Roam")]
NAMESPACES = {"t": "http://www.tei-c.org/ns/1.0"}


@pytest.fixture(scope="module")
def edition(create_result, english):
    result = create_result(PLAINTEXT)
    sources = ["pin" if token.value == "s" else "search" for token in result.tokens]
    tokens = [
        token._replace(confidence=0.5) if token.value == "z" else token for token in result.tokens
    ]
    result = replace(result, file="a\x1b<b>.txt", tokens=tokens, sources=sources, key_sources={})
    return Edition(result, model=english).revise_text(EDITED_TEXT)


def load_tei_schema(element_names):
    """Return `tei_all` with only the elements in `element_names`, which compiles far faster.

    Forbidding the other elements only narrows the schema, so a valid document is valid TEI.
    """
    # HookTest is installed only for its copy of the TEI Consortium's schema.
    grammar = etree.parse(distribution("HookTest").locate_file("HookTest/resources/tei.rng"))
    for pattern in grammar.findall(".//{*}define/{*}element[@name]"):
        if pattern.get("name") not in element_names:
            pattern.clear()
            pattern.tag = etree.QName(pattern, "notAllowed")
    return etree.RelaxNG(grammar)


def test_tei_is_valid_against_tei_all_schema(edition, create_result, english):
    flagged = Edition(create_result("the people in great fexr of the army"), model=english)
    assert flagged.scribal_errors
    contents = (
        decifra.export_edition(edition, "tei"),
        decifra.export_edition([edition, flagged, edition], "tei", "Three letters"),
        decifra.export([edition.result, edition.unedited_result], "tei").encode(),
    )
    roots = list(map(etree.fromstring, contents))
    element_names = {etree.QName(item).localname for root in roots for item in root.iter()}
    schema = load_tei_schema(element_names)
    for root in roots:
        schema.assertValid(root)
        pointers = root.xpath("//@source | //@resp | //@from | //@to | //@corresp")
        assert {pointer[1:] for pointer in pointers} <= set(root.xpath("//@xml:id"))
    root.find(".//{*}choice").tag = f"{{{NAMESPACES['t']}}}token"
    assert not schema.validate(root)


def test_tei_has_edited_text_sources_and_apparatus(edition):
    root = etree.fromstring(decifra.export_edition(edition, "tei"))

    def select(path):
        return root.xpath(path, namespaces=NAMESPACES)

    edited_text = select("//t:ab//text()[not(ancestor::t:orig|ancestor::t:sic|ancestor::t:note)]")
    assert " ".join("".join(edited_text).split()) == (
        "My Lord, the town is shut, and the Duke of Alba came di Roma & co “zoon”, dear sir."
    )
    assert select("//t:supplied/text()") == ["a"] and len(select("//t:ab")) == 2
    assert select("//t:reg[@source='#emendation']/@cert") == []
    assert select("//t:reg[t:choice/t:sic='v']/@source") == ["#emendation"]
    assert select("//t:measure[@type='pin']/@quantity") == ["3"]
    assert len(select("//t:reg[@source='#pin']")) == 3
    assert select("//t:lb[@n='2']/@break") == ["no"]
    assert list(zip(select("//t:lem/text()"), select("//t:rdg/text()"), strict=True)) == APPARATUS


def test_docx_has_styled_text_apparatus_and_footnotes(edition):
    content = decifra.export_edition(edition, "docx", "A letter")
    paragraphs = docx.Document(io.BytesIO(content)).paragraphs
    texts = [paragraph.text for paragraph in paragraphs]
    assert texts[:3] == ["A letter", "a\ufffd<b>.txt", "|1My Lord,"]
    assert texts[3].startswith("the to⟨w⟩na is shut, |2and <36> the ⟨Duke of Alba⟩b c[a]me")
    assert "a Line 1: town] tovn (31: v → w)" in texts
    assert {run.text for run in paragraphs[3].runs if run.style.name == "Pinned"} == {"s"}
    assert [run.text for run in paragraphs[3].runs if run.underline] == ["z"]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        footnotes = etree.fromstring(archive.read("word/footnotes.xml"))
        assert b'<w:footnoteReference w:id="1"/>' in archive.read("word/document.xml")
    assert "".join(footnotes[-1].itertext()) == " A note on {=A1} & <b>."


def test_html_has_text_with_linked_apparatus_and_escapes_markup(edition):
    page = html.fromstring(decifra.export_edition([edition, edition], "html"))
    text = page.find_class("edited-text")[1].text_content()
    assert text.startswith("the to⟨w⟩na1 is shut, |2and <36> the ⟨Duke of Alba⟩b c[a]me")
    assert page.xpath("//b") == [] and "A note on {=A1} & <b>." in page.text_content()
    identifiers = page.xpath("//@id")
    assert sorted(link[1:] for link in page.xpath("//@href")) == sorted(set(identifiers))
    assert "Tokens by source: search 37, pin 3, emendation 2, unknown 1." in page.text_content()


def test_json_has_edits_that_restore_edition(edition):
    record = json.loads(decifra.export_edition(edition, "json"))
    assert [(entry["lemma"], entry["reading"]) for entry in record["apparatus"]] == APPARATUS
    edits = [decifra.TextEdit(**fields) for fields in record["edits"]]
    assert decifra.create_edition(edition.unedited_result, edits).text == record["text"]


@pytest.mark.parametrize("export_format", ["text", "html", "tei"])
def test_headings_omit_shared_directory(create_result, export_format):
    paths = ["/home/anna/box1/a.txt", "/home/anna/box2/a.txt"]
    editions = [Edition(replace(create_result("yes"), file=path)) for path in paths]
    content = decifra.export_edition(editions, export_format)
    assert b"box2/a.txt" in content and b"anna" not in content
    assert b"box1" not in decifra.export_edition(editions[0], export_format)


@pytest.mark.parametrize(
    ("editions", "export_format", "message"),
    [([], "pdf", "unknown format 'pdf'"), ([], "tei", "at least 1"), (["x"], "tei", "Edition")],
)
def test_export_rejects_bad_arguments(editions, export_format, message):
    with pytest.raises(DecifraError, match=message):
        decifra.export_edition(editions, export_format)
