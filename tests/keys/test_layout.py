import json
import random
from itertools import product

from typer.testing import CliRunner

from decifra import lay_out_key
from decifra.cli import app
from decifra.keys import parse_key
from decifra.reports.key_sheet import format_key_sheet, render_key_sheet

LETTERS = "abcdefghilmnopqrstuz"
SYLLABLES = list(map("".join, product("bcdfglmnprst", "aeiou")))
ORDERED_KEY = {f"{number:02}": LETTERS[(number - 1) // 2] for number in range(1, 41)}
ORDERED_KEY |= {str(number): syllable for number, syllable in enumerate(SYLLABLES, 100)}


def list_cells(layout):
    grid = [cell for row in layout.syllables for cell in row.cells]
    lists = layout.letter_groups, layout.nomenclature, layout.nulls, layout.signs
    return [*layout.alphabet, *grid, *(cell for cells in lists for cell in cells)]


def get_predictions(key):
    cells = list_cells(lay_out_key(key))
    return {code: cell.value for cell in cells for code in cell.predicted_codes}


def test_layout_has_each_entry_in_one_cell():
    extra = {"200": "King of Spain", "201": "ss", "202": "", "203": "_", "204": "?", "205": "che"}
    layout = lay_out_key(ORDERED_KEY | extra)
    codes = [code for cell in list_cells(layout) for code in cell.codes]
    assert sorted(codes) == sorted(ORDERED_KEY | extra)
    assert (layout.alphabet[0].value, layout.alphabet[0].codes) == ("a", ["01", "02"])
    assert [cell.codes for cell in layout.syllables[1].cells] == [[str(n)] for n in range(105, 110)]
    assert [cell.value for cell in layout.nomenclature] == ["che", "King of Spain"]
    assert [cell.codes for cell in layout.letter_groups + layout.nulls] == [["201"], ["202"]]


def test_layout_predicts_missing_letters_homophones_syllables_and_rows():
    missing_codes = ["05", "06", "19", "20", "30", "101", "109", *map(str, range(115, 120))]
    key = {code: value for code, value in ORDERED_KEY.items() if code not in missing_codes}
    assert get_predictions(key) == {code: ORDERED_KEY[code] for code in missing_codes}


def test_layout_predicts_nothing_for_complete_or_unordered_key():
    assert get_predictions(ORDERED_KEY) == {}
    for seed in range(20):
        codes = random.Random(seed).sample(list(ORDERED_KEY), 70)
        values = random.Random(-seed - 1).sample(list(ORDERED_KEY.values()), 70)
        assert get_predictions(dict(zip(codes, values, strict=True))) == {}


def test_layout_never_predicts_assigned_code():
    assert get_predictions(ORDERED_KEY | {"101": "pope"}) == {}


def test_sheet_marks_predictions_and_escapes_html():
    key = {code: value for code, value in ORDERED_KEY.items() if code != "101"}
    layout = lay_out_key(key | {"<b>": "<script>"})
    assert "b 100 [101] 102 103 104" in " ".join(format_key_sheet(layout).split())
    page = render_key_sheet(layout)
    assert "[101]" in page
    assert "&lt;script&gt;" in page
    assert "<b>" not in page


def test_key_command_prints_layout_and_writes_page(tmp_path):
    key_path, page_path = tmp_path / "key.csv", tmp_path / "key.html"
    key_path.write_text("code,value\n1,a\n2,a\n3,<NULL>\n")
    result = CliRunner().invoke(app, ["key", str(key_path), "--json", "--html", str(page_path)])
    assert json.loads(result.stdout)["alphabet"][0]["codes"] == ["1", "2"]
    assert "Nulls" in page_path.read_text(encoding="utf-8")


def test_key_sheet_gives_the_totals_of_the_sources():
    key = parse_key("code,value,source\n1,a,search\n2,b,search\n3,c,pin\n4,d,folio 3\n")
    layout = lay_out_key(key)
    for sheet in (format_key_sheet(layout), render_key_sheet(layout)):
        assert "2 found by the search" in sheet
        assert "1 pinned by the editor: 3" in sheet
        assert "1 from a known key: 4" in sheet
