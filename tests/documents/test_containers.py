"""Transcriptions, keys and plaintexts inside XML, JSON, Word and Excel files and tables."""

import contextlib
import datetime
import io
import json
import os
import random
import zipfile
from itertools import batched

import pytest
from openpyxl import Workbook

import decifra
from decifra.documents import (
    LineRegion,
    Separator,
    SpanKind,
    cut,
    extract_text,
    parse_document,
    parse_file_content,
)
from decifra.errors import DecifraError
from decifra.keys import read_key

CODES = [f"{code:02}" for code in random.Random(0).choices(range(1, 40), k=36)]
ROWS = list(batched(CODES, 12, strict=True))
LINES = [" ".join(row) for row in ROWS]
RECORDS = [
    (line, position, code)
    for line, row in enumerate(ROWS, 1)
    for position, code in enumerate(row, 1)
]

PAGE_XML = f"""<?xml version="1.0" encoding="UTF-8"?>
<pc:PcGts xmlns:pc="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="1r.jpg" imageWidth="200" imageHeight="300">
<ReadingOrder><OrderedGroup><RegionRefIndexed index="1" regionRef="b"/>
<RegionRefIndexed index="0" regionRef="a"/></OrderedGroup></ReadingOrder>
<TextRegion id="b"><TextLine>
{"".join(f"<Word><TextEquiv><Unicode>{code}</Unicode></TextEquiv></Word>" for code in ROWS[2])}
</TextLine></TextRegion>
<TextRegion id="c" type="page-number"><TextEquiv><Unicode>77</Unicode></TextEquiv></TextRegion>
<TextRegion id="a">
<TextLine><Coords points="1,2 90,2 90,9"/><Baseline points="1,8 90,8"/>
<Word><TextEquiv><Unicode>99</Unicode></TextEquiv></Word>
<TextEquiv index="2"><Unicode>99</Unicode></TextEquiv>
<TextEquiv index="1"><Unicode>{LINES[0]}</Unicode></TextEquiv></TextLine>
<TextLine><TextEquiv><Unicode>{LINES[1]}</Unicode></TextEquiv></TextLine>
<TextEquiv><Unicode>{LINES[0]} {LINES[1]}</Unicode></TextEquiv></TextRegion>
</Page></pc:PcGts>"""
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
<Description><MeasurementUnit>mm10</MeasurementUnit></Description><Layout>{}</Layout></alto>""".format(
    "".join(
        '<Page WIDTH="200" HEIGHT="300"><TextBlock>'
        '<TextLine HPOS="1" VPOS="2" WIDTH="10" HEIGHT="5" BASELINE="6">'
        + "<SP/>".join(f'<String CONTENT="{code}"/>' for code in row)
        + '<HYP CONTENT="-"/></TextLine></TextBlock></Page>'
        for row in ROWS
    )
)
TEI = f"""<?xml version="1.0"?><!DOCTYPE TEI [<!ENTITY first "{CODES[0]}">]><!-- <html> -->
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><title>Letter 12</title></teiHeader>
<text><body><pb n="1r"/><fw>77</fw><p>
  <lb n="1"/>&first; {" ".join(ROWS[0][1:6])}<note>see 99</note>
  {" ".join(ROWS[0][6:])}<del>99</del>
  <lb n="2"/>{"".join(f"<choice><reg>a</reg><orig>{code}</orig></choice>" for code in ROWS[1])}
  <lb n="3"/><app><rdg>99</rdg><lem>{LINES[2]}</lem></app>
</p></body></text></TEI>"""


def create_archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_archive(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {path: archive.read(path) for path in archive.namelist()}


def create_docx(body):
    document = f'<w:document xmlns:w="urn:w"><w:body>{body}</w:body></w:document>'
    return create_archive({"word/document.xml": document, "word/media/1.png": b"\x89PNG"})


def format_run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def format_word_table(rows):
    cells = ("".join(f"<w:tc><w:p>{format_run(cell)}</w:p></w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def create_xlsx(rows, number_format="General"):
    workbook = Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in (cell for row in workbook.active.iter_rows() for cell in row):
        if isinstance(cell.value, int):
            cell.number_format = number_format
    buffer = io.BytesIO()
    workbook.save(buffer)
    members = read_archive(buffer.getvalue())
    del members["docProps/core.xml"]  # It has the current time.
    return create_archive(members)


def format_table(heading, records, delimiter=","):
    return heading + "".join(delimiter.join(map(str, record)) + "\n" for record in records)


FILES = {
    "PAGE": PAGE_XML.encode(),
    "PAGE in UTF-16": PAGE_XML.encode("utf-16"),
    "ALTO": ALTO.encode(),
    "TEI": TEI.encode(),
    "JSON array": json.dumps({"name": "x", "columns": 12, "ciphertext": CODES}).encode(),
    "JSON rows": json.dumps(ROWS).encode(),
    "JSON text": json.dumps({"cipher": {"text": "\n".join(LINES)}}).encode(),
    "JSON lines": json.dumps({"lines": [{"number": 9, "text": line} for line in LINES]}).encode(),
    "JSON records": json.dumps(
        [{"line": line, "code": code} for line, _, code in RECORDS]
    ).encode(),
    "table": format_table("Letter 12\nLine no.,Position,Code\n", RECORDS).encode(),
    "unsorted table": format_table("line;pos;symbol\n", reversed(RECORDS), ";").encode(),
    "table with other headings": format_table("Zeile\tNr\tZeichen\n", RECORDS, "\t").encode(),
    "table without headings": format_table("", RECORDS).encode(),
    "table of floats": format_table(
        "line,code\n", [(f"{line}.0", code + ".0" * (code[0] != "0")) for line, _, code in RECORDS]
    ).encode(),
    "table of lines": format_table("line,text\n", enumerate(LINES, 1)).encode(),
    "docx": create_docx(
        '<w:p><w:pPr><w:tabs><w:tab w:pos="1"/></w:tabs></w:pPr>'
        f"{format_run(LINES[0][:4])}<w:ins>{format_run(LINES[0][4:])}</w:ins>"
        f"<w:del>{format_run('99')}</w:del></w:p>"
        f"<w:p>{format_run(LINES[1])}<w:r><w:br/></w:r>{format_run(LINES[2])}</w:p>"
    ),
    "docx table": create_docx(format_word_table([("line", "position", "code"), *RECORDS])),
    "xlsx grid": create_xlsx([list(map(int, row)) for row in ROWS], "00"),
    "xlsx table": create_xlsx([("line", "position", "code"), *RECORDS]),
}


@pytest.mark.parametrize("name", FILES)
def test_container_gives_the_codes_in_their_lines(name):
    document = parse_file_content(FILES[name], name)
    assert [token.code for token in cut(document).tokens] == CODES
    assert [line.text.split() for line in document.lines] == list(map(list, ROWS))


def test_parse_document_extracts_text_containers():
    assert parse_document(TEI).text == "\n".join(LINES) + "\n"


def test_page_xml_keeps_coordinates():
    document = parse_document(PAGE_XML)
    assert document.regions[0] == LineRegion(
        1, 1, "1r.jpg", (200, 300), "pixel", ((1, 2), (90, 2), (90, 9)), ((1, 8), (90, 8))
    )
    assert "'77' set aside" in str(document.warnings[0])


def test_alto_keeps_pages_and_coordinates():
    document = parse_document(ALTO)
    assert [region[:2] for region in document.regions] == [line[:2] for line in document.lines]
    assert document.regions[2][1:] == (
        3, None, (200, 300), "mm10", ((1, 2), (11, 2), (11, 7), (1, 7)), ((1, 6), (11, 6)),
    )  # fmt: skip


def test_decoding_lists_the_tokens_of_each_region():
    result = decifra.decode(parse_document(ALTO), dict.fromkeys(CODES, "e"), language="en")
    regions = json.loads(json.dumps(result.to_json()))["regions"]
    assert [(region["page"], region["tokens"]) for region in regions] == [
        (1, [0, 12]), (2, [12, 24]), (3, [24, 36]),
    ]  # fmt: skip


def test_tei_marks_cleartext_pages_gaps_and_signs():
    document = parse_document(
        '<TEI><text xml:lang="it"><p>Caro &lt;amico&gt; <seg type="cipher">12 13 <gap/> 14'
        '<pb/><g ref="#sun"/><g ref="#moon"/> 15</seg><seg type="decipherment">pace</seg>'
        "</p></text></TEI>"
    )
    tokens = cut(document, "space").tokens
    assert [(token.code, token.page) for token in tokens] == [
        ("12", 1), ("13", 1), ("14", 1), ("sun", 2), ("moon", 2), ("15", 2),
    ]  # fmt: skip
    assert tokens[2].separator is Separator.BREAK
    ((_, span),) = document.get_spans(SpanKind.CLEARTEXT)
    assert (span.text, span.language, document.plaintext) == ("Caro ‹amico›", "it", "pace")


def format_alto_block(block_id, text, attributes="", ending=""):
    strings = "".join(f'<String CONTENT="{word}"/>' for word in text.split())
    line = f"<TextLine>{strings}{ending}</TextLine>"
    return f'<TextBlock ID="{block_id}" {attributes}>{line}</TextBlock>'


def format_alto(page, preamble=""):
    return f"<alto>{preamble}<Layout><Page>{page}</Page></Layout></alto>"


def format_page_region(region_id, text, roles=""):
    content = f"{roles}<TextEquiv><Unicode>{text}</Unicode></TextEquiv>"
    return f'<TextRegion id="{region_id}">{content}</TextRegion>'


def format_cell(text, row, column):
    role = f'<Roles><TableCellRole rowIndex="{row}" columnIndex="{column}"/></Roles>'
    return format_page_region(f"c{text}", text, role)


SPECIFIED_MARKUP = {
    "ALTO ReadingOrder": format_alto(
        format_alto_block("b", "13 14") + format_alto_block("a", "11 12"),
        '<ReadingOrder><OrderedGroup><ElementRef REF="a"/><ElementRef REF="b"/></OrderedGroup>'
        "</ReadingOrder>",
    ),
    "ALTO IDNEXT": format_alto(
        format_alto_block("b", "13 14") + format_alto_block("a", "11 12", 'IDNEXT="b"')
    ),
    "ALTO margins and tags": format_alto(
        f"<TopMargin>{format_alto_block('a', '77')}</TopMargin><PrintSpace>"
        + format_alto_block("b", "11 12")
        + format_alto_block("c", "78", 'TAGREFS="t"')
        + f"</PrintSpace><BottomMargin>{format_alto_block('d', '13 14')}</BottomMargin>",
        '<Tags><OtherTag ID="t" LABEL="NumberingZone:page"/></Tags>',
    ),
    "PAGE group with labels": "<PcGts><Page><ReadingOrder><OrderedGroup><Labels/>"
    '<RegionRefIndexed index="1" regionRef="b"/><RegionRefIndexed index="0" regionRef="a"/>'
    f"</OrderedGroup></ReadingOrder>{format_page_region('b', '13 14')}"
    f"{format_page_region('a', '11 12')}</Page></PcGts>",
    "PAGE table by columns": f"<PcGts><Page><TableRegion>{format_cell(11, 0, 0)}"
    f"{format_cell(13, 1, 0)}{format_cell(12, 0, 1)}{format_cell(14, 1, 1)}"
    "</TableRegion></Page></PcGts>",
    **{
        f"TEI {name}": f"<TEI><text><p>11 {markup} 14</p></text></TEI>"
        for name, markup in {
            "restore": "<restore><del>12</del></restore> 13",
            "delSpan": '12 <delSpan spanTo="#e"/>77<lb/>78 <gap/><anchor xml:id="e"/> 13',
            "delSpan without an end": '12 <delSpan spanTo="#e"/>13',
            "mod": '12 <mod type="del">77</mod><mod type="add">13</mod>',
            "rdgGrp": "<app><note>77</note><rdgGrp><rdg>12</rdg><rdg>77</rdg></rdgGrp></app> 13",
            "metamark": "12 <metamark>77</metamark><interp>78</interp> 13",
            "milestone": '12<milestone unit="line"/>13',
        }.items()
    },
}


@pytest.mark.parametrize("name", SPECIFIED_MARKUP)
def test_markup_is_read_as_its_specification_defines(name):
    assert parse_document(SPECIFIED_MARKUP[name]).text.split() == ["11", "12", "13", "14"]


def test_alto_joins_hyphenated_plaintext_and_defaults_to_tenths_of_a_millimetre():
    first = format_alto_block("a", "the gover", ending='<HYP CONTENT="-"/>')
    alto = format_alto(first + format_alto_block("b", "nor"))
    assert extract_text(alto.encode(), "x", "plaintext") == "the governor\n"
    assert parse_document(alto).regions[0].unit == "mm10"


@pytest.mark.parametrize("row_count", [12, 36])
def test_only_column_that_is_no_location_holds_the_cipher(row_count):
    records = [(line, code) for line, _, code in RECORDS[:row_count]]
    document = parse_document(format_table("line,Zeichen\n", records))
    assert document.text.splitlines() == LINES[: row_count // 12]
    assert "in column 2" in str(document.warnings[0])


@pytest.mark.parametrize("heading", ["page,line", "line,shape,colour", "left,top,width,height"])
def test_table_without_code_column_is_refused(heading):
    column_count = len(heading.split(","))
    records = [CODES[index : index + column_count] for index in range(12)]
    with pytest.raises(DecifraError, match=f"which column.*{heading.replace(',', ', ')}"):
        parse_document(format_table(f"{heading}\n", records))


def test_table_ignores_a_rule_and_reports_a_location_that_is_no_number():
    table = format_table("line,position,code\n-,-,-\n", RECORDS)
    assert parse_document(table.replace("\n1,2,", "\n１,2,")).text.splitlines() == LINES
    assert "line 'n/a'" in str(parse_document(table.replace("\n1,2,", "\nn/a,2,")).warnings[0])


def test_xml_declaration_gives_the_encoding():
    data = '<?xml version="1.0" encoding="ISO-8859-2"?><TEI><text>ą 1</text></TEI>'
    assert extract_text(data.encode("iso-8859-2"), "x", "cipher") == "ą 1\n"


@pytest.mark.parametrize(
    "data",
    [
        b"<TEI><text><p>the <choice><sic>kyng</sic><corr>king</corr></choice> is co\n"
        b'<lb break="no"/>me<note>sic</note></p></text></TEI>',
        b'{"plaintext": "the king is come"}',
        create_docx(f"<w:p>{format_run('the king is come')}</w:p>"),
    ],
    ids=["TEI", "JSON", "docx"],
)
def test_plaintext_and_training_files_may_be_containers(tmp_path, data):
    assert extract_text(data, "x", "plaintext") == "the king is come\n"
    (tmp_path / "text").write_bytes(data)
    model = decifra.train(tmp_path / "text", language="en", output=tmp_path / "own.model")
    assert model.letters <= len("the king is come") + 1


@pytest.mark.parametrize(
    "create_file",
    [lambda rows: create_xlsx(rows, "00"), lambda rows: create_docx(format_word_table(rows))],
)
def test_key_may_be_an_office_table(tmp_path, create_file):
    (tmp_path / "key").write_bytes(
        create_file([("code", "value", "note"), (17, "a", "f. 3"), (12, "", ""), (13, "b", "")])
    )
    key = read_key(tmp_path / "key")
    assert key.values == {"17": ("a",), "12": ("",), "13": ("b",)}
    assert key.entries[0].get_annotation("note") == "f. 3"


def test_xlsx_cover_sheet_is_skipped():
    workbook, buffer = Workbook(), io.BytesIO()
    workbook.active.append(["Letter 12"])
    workbook.create_sheet("Codes").append(CODES)
    workbook.save(buffer)
    document = parse_file_content(buffer.getvalue(), "x")
    assert document.text.split() == CODES
    assert "'Codes'" in str(document.warnings[0])


def test_lossy_office_content_gives_a_warning():
    underlined = '<w:p><w:r><w:rPr><w:u w:val="single"/></w:rPr><w:t>12</w:t></w:r></w:p>'
    assert "underlining" in str(parse_file_content(create_docx(underlined), "x").warnings[0])
    dated = create_xlsx([[12, datetime.date(2020, 1, 2)]])
    assert "B1 holds the date 2020-01-02" in str(parse_file_content(dated, "x").warnings[0])


@pytest.mark.parametrize(
    "text",
    [
        "<sun> 12 13 <moon> 14",
        "<CLEARTEXT IT caro> 12 13\n",
        "[12, 13] 14, 15\n16, 17",
        "{a[b]}c<d/e>\n\\f|g",
        "Cipher, 1650\n" + "12,13,14,15\n" * 30,
        "\n".join(map(",".join, batched(CODES * 3, 3, strict=True))),
    ],
)
def test_plain_cipher_is_not_taken_for_markup(text):
    assert parse_document(text).text == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (rb"{\rtf1\ansi 12 13\par}", "an RTF file"),
        (b"<!DOCTYPE html><html><body>12 13", "an HTML file"),
        (b"<p>12 13</p>", "starts with <p>"),
        (b'<?xml version="1.0"?><letter>12</letter>', "starts with <letter>"),
        (b"\\documentclass{article}\n12 13", "a LaTeX file"),
        (b"# Letter\n```\n12 13\n```\n", "a Markdown file"),
        (b"name: x\nciphertext:\n  - 12\n", "a YAML file"),
        (b"%PDF-1.7\n12 13", "a PDF file"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old Word or Excel"),
        (create_archive({"content.xml": "<a/>"}), "an OpenDocument file"),
        (create_archive({"1.txt": "12"}), "a ZIP archive"),
        (FILES["docx"][:-30], "the archive is damaged"),
        (b"<TEI><text>\n12 & 13</text></TEI>", "line 2: not well-formed XML"),
        (create_xlsx([[12, "#REF!"]]), "B1 holds the error #REF!"),
        (b'// exported\n{"ciphertext": [12, 13]}', "line 1: not valid JSON"),
        (b"<TEI><text></text></TEI>", "has no text"),
        (b'{"name": "x", "year": 1650}', "has no cipher: .* got 'name', 'year'"),
        (json.dumps([{"cipher": LINES[0]}] * 2).encode(), "has 2 ciphers"),
        (
            format_table("a,b,c\n", zip(range(36), CODES, CODES[::-1], strict=True)).encode(),
            "which column",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_content_is_refused_by_name(data, cause):
    with pytest.raises(DecifraError, match=cause):
        parse_file_content(data, "x")


def replace_sheet(rows_xml):
    sheet = (
        '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        f"<sheetData>{rows_xml}</sheetData></worksheet>"
    )
    return create_archive(read_archive(FILES["xlsx grid"]) | {"xl/worksheets/sheet1.xml": sheet})


def create_entity_chain():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(8))
    return f'<!DOCTYPE TEI [<!ENTITY e0 "12 13 14 ">{entities}]><TEI>&e8;</TEI>'.encode()


@pytest.mark.parametrize(
    ("create_file", "cause"),
    [
        (lambda: create_docx(" " * 20_000_001), "unpacked, it may have 20 MB"),
        (lambda: replace_sheet(" " * 20_000_001), "unpacked, it may have 20 MB"),
        (lambda: replace_sheet('<row><c r="XFD1"><v>1</v></c></row>' * 200), "3,000,000 cells"),
        (lambda: b"<TEI>" + b"<p>" * 101 + b"</TEI>", "nested more than 100"),
        (lambda: b'{"cipher":' + b"[" * 500_000, "nested too deeply"),
        (create_entity_chain, "amplification"),
        (lambda: b'<!DOCTYPE TEI [<!ENTITY a SYSTEM "a.xml">]><TEI>&a;</TEI>', "another file"),
    ],
    ids=["docx", "xlsx", "cells", "XML depth", "JSON depth", "entities", "external entity"],
)
def test_container_beyond_a_limit_is_rejected(create_file, cause):
    with pytest.raises(DecifraError, match=cause):
        parse_file_content(create_file(), "x")


def mutate_bytes(data, rng):
    """Return `data` with one span deleted, repeated, or replaced by a fragment or another span."""
    start, other_start = rng.randrange(len(data)), rng.randrange(len(data))
    length = rng.choice([1, 1, 2, 8, 60])
    replacements = [b"", data[start : start + length] * 2, data[other_start : other_start + length]]
    fragments = [b"-1", b"9" * 30, b"nan", b'"', b",", b"\n", b"null", b"[]", b"<lb/>", b"\xc2\xb2"]
    return data[:start] + rng.choice(replacements + fragments) + data[start + length :]


@pytest.mark.parametrize("name", FILES)
def test_damaged_container_raises_only_decifra_error(name):
    rng, data = random.Random(name), FILES[name]
    members = read_archive(data) if data.startswith(b"PK") else {}
    for round_index in range(int(os.environ.get("FUZZ_ROUNDS", "100")) // (3 if members else 1)):
        if members and round_index % 2:  # The checksum would stop a change to the packed bytes.
            path = rng.choice(list(members))
            mutated = create_archive(members | {path: mutate_bytes(members[path], rng)})
        else:
            mutated = mutate_bytes(data, rng)
        with contextlib.suppress(DecifraError):
            assert parse_file_content(mutated, name).text.encode()
        with contextlib.suppress(DecifraError):
            assert extract_text(mutated, name, rng.choice(["key", "plaintext"])).strip()
