"""Keys as people write them, and the further columns of a table."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import decifra
from decifra.documents import cut, parse_document
from decifra.errors import DecifraError
from decifra.keys import (
    KEY_FORMATS,
    UNKNOWN,
    Entry,
    Key,
    format_key,
    match_leading_zeros,
    parse_key,
)

ALPHABET = "abcdefghijklmnopqrstuvwxyz"
SHIFTED_ALPHABET = (ALPHABET[3:] + ALPHABET[:3]).upper()
ANNOTATED_TABLE = """Code;Value;Source;note;checked
12|47;a;f. 3r - margin;=1+1;
13;b;1650-03-01;'tis "odd", is it not;
14;c;;;
"""


@pytest.mark.parametrize(
    "text",
    [
        "07 = a, 12 = a, 13 = b, 14 = le roy",
        "07=a 12=a\n13=b;14=le roy",
        "My key\n07, 12 = a, 13 = b\n14 = le roy\n",
        "#KEY: original\n07|12=a, 13=b\n14=le roy",
        "a = 07, 12, b = 13, le roy = 14",
        "# a comment\na: 07 12\nb: 13\nle roy: 14",
        "07 -> a\n12 -> a\n13 -> b\n14 -> le roy",
        "code=value\n07=a\n12=a\n13=b\n14=le roy",
        '{"07": "a", "12": "a", "13": "b", "14": "le roy"}',
        '{"name": "x", "key": {"a": ["07", 12], "b": 13.0, "le roy": [14]}}',
        '[["07", "a"], [12, "a"], [13, "b"], [14, "le roy"]]',
        '[{"code": ["07", 12], "value": "a"}, {"value": "b", "code": 13},'
        ' {"code": 14, "value": "le roy"}]',
        "#code,value\n07,a\n12,a\n13,b\n14,le roy",
        "# Key, 1650\n# code\tvalue\n07\ta\n12\ta\n# names\n13\tb\n14\tle roy",
        "#KEY: original\ncode,value\n07,a\n12,a\n13,b\n14,le roy",
        "# key\n07,a\n12,a\n13,b\n14,le roy",
        "#,code,value\n1,07,a\n2,12,a\n3,13,b\n4,14,le roy",
        "# code, value\n07|12 - a\n13 - b\n14 - le roy",
    ],
)
def test_parse_key_reads_each_form_alike(text):
    assert parse_key(text).values == {"07": ("a",), "12": ("a",), "13": ("b",), "14": ("le roy",)}


@pytest.mark.parametrize("heading", ["", "# code value\n", "code value\n"])
def test_parse_key_reads_columns_between_spaces(heading):
    assert parse_key(f"{heading}12 a\n13  b\n14 c\n").values == {
        "12": ("a",), "13": ("b",), "14": ("c",),
    }  # fmt: skip


def test_pairs_of_letters_have_the_code_on_the_left():
    assert parse_key("Q=a, W=b\n==c\n#=d").values == {
        "Q": ("a",), "W": ("b",), "=": ("c",), "#": ("d",),
    }  # fmt: skip


def test_parse_key_reads_result_of_solve():
    result = {"tokens": [], "key": {"a": "", "b": " ", "c": None, "d": ["u", "v"]}}
    assert parse_key(json.dumps(result)).values == {
        "a": ("",), "b": (" ",), "c": (UNKNOWN,), "d": ("u", "v"),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "warning_count"),
    [
        (f"plain:  {ALPHABET}\ncipher: {SHIFTED_ALPHABET}", 0),
        (f"Cipher alphabet: {SHIFTED_ALPHABET}\nPlain alphabet: {ALPHABET}", 0),
        (f"{ALPHABET}\n{SHIFTED_ALPHABET}", 1),
        (f"{' '.join(SHIFTED_ALPHABET)}\n{' '.join(ALPHABET)}", 1),
        (f"plain,{','.join(ALPHABET)}\ncipher,{','.join(SHIFTED_ALPHABET)}", 0),
        (
            f"The key\nplain: {ALPHABET[:13]}\ncipher: {SHIFTED_ALPHABET[:13]}\n\n"
            f"plain: {ALPHABET[13:]}\ncipher: {SHIFTED_ALPHABET[13:]}",
            1,
        ),
    ],
)
def test_parse_key_reads_alphabet_rows(text, warning_count):
    key = parse_key(text)
    assert key.values == Key.from_mapping(dict(zip(SHIFTED_ALPHABET, ALPHABET, strict=True))).values
    assert len(key.warnings) == warning_count


@pytest.mark.parametrize(
    "text",
    [
        "plain:  a  b  c  i/j\ncipher: 12 13 14 15\n        22    24\nnulls: 90, 91",
        "plain;a;b;c;i/j\ncipher;12;13;14;15\n;22;;24;\nnulls;90;91",
    ],
)
def test_homophones_stand_in_the_column_of_their_letter(text):
    assert parse_key(text).values == {
        "12": ("a",), "22": ("a",), "13": ("b",), "14": ("c",), "24": ("c",), "15": ("i", "j"),
        "90": ("",), "91": ("",),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"plain:  {ALPHABET}\ncipher: {SHIFTED_ALPHABET[1:]}", "line 2: cannot align"),
        ('{"language": "german", "kind": "homophonic", "source": "archive"}', "not a key"),
        ("title = letters\nauthor = unknown\nstatus = draft", "not a key"),
        (f"{ALPHABET}\n{SHIFTED_ALPHABET}" + "\n#" * 99, "at most 60 lines"),
        ('{"12": "a",\n"13": }', "line 2: not valid JSON"),
        ('{"12": "a", "12": "b"}', "'12' twice"),
        ('{"12": "\\ud800", "13": "a"}', "surrogate"),
    ],
)
def test_parse_key_rejects_unclear_text(text, message):
    with pytest.raises(DecifraError, match=message):
        parse_key(text)


def test_ctts_question_mark_is_unknown():
    assert parse_key("12 - ?\n13 - a", format="ctts").values["12"] == (UNKNOWN,)


@pytest.mark.parametrize("key_format", KEY_FORMATS)
def test_convert_keeps_further_columns(tmp_path, key_format):
    (tmp_path / "key.csv").write_text(ANNOTATED_TABLE, "utf-8")
    key = parse_key(decifra.convert(tmp_path / "key.csv", key_format).text)
    assert key.entries == parse_key(ANNOTATED_TABLE).entries
    assert key.entries[1] == Entry("47", "a").annotate(Source="f. 3r - margin", note="=1+1")
    assert key.entries[2].get_annotation("NOTE") == """'tis "odd", is it not"""
    assert not key.warnings


def test_table_keeps_column_order_and_escapes_formulas():
    rows = list(csv.reader(io.StringIO(format_key(parse_key(ANNOTATED_TABLE), "csv"))))
    assert rows[0] == ["code", "value", "doubt", "Source", "note", "checked"]
    assert rows[1] == ["12", "a", "", "f. 3r - margin", "'=1+1", ""]


@pytest.mark.parametrize("key_format", KEY_FORMATS)
@given(st.text("a1 -=,;\t\n\"'\\#<\xa0\u2028", min_size=1, max_size=6))
def test_any_annotation_round_trips(key_format, text):
    key = Key((Entry("1", "a").annotate(note=text), Entry("1", "a").annotate(source="pin")))
    assert parse_key(format_key(key, key_format)).entries == key.entries


def test_table_keeps_headers_and_notes():
    key = parse_key("#KEY: x\n#LANGUAGE: IT\n<NOTE a>\n<NOTE 4 digits>\n<NOTE c>\n1 - a\n2 - b")
    copy = parse_key(format_key(key, "csv"))
    assert (copy.entries, copy.notes) == (key.entries, ("a", "4 digits", "c"))
    assert [header[:2] for header in copy.headers] == [("KEY", "x"), ("LANGUAGE", "IT")]


@pytest.mark.parametrize(
    ("key_codes", "cipher", "added_codes"),
    [
        (["7", "12"], "07 12 12 07", {"07"}),
        (["07", "12"], "7 12 12 7", {"7"}),
        (["7", "12"], "07121207" * 5, {"07"}),
        (["7", "07", "8"], "07 08 08 07", set()),  # The key distinguishes 7 from 07.
        (["0", "7", "12"], "0712707120" * 5, set()),  # The codes have mixed lengths.
    ],
)
def test_match_leading_zeros_adds_codes(key_codes, cipher, added_codes):
    key = Key.from_mapping(dict.fromkeys(key_codes, "a"))
    ciphertext = cut(parse_document(cipher), "space" if " " in cipher else "char")
    matched_key, notices = match_leading_zeros(key, ciphertext)
    assert set(matched_key.values) - set(key_codes) == added_codes
    assert len(notices) == len(added_codes)


@pytest.mark.parametrize("separator", [" ", ""])
def test_key_without_leading_zeros_reads_padded_cipher(letter, separator):
    plaintext = [character for character in letter.lower() if character in ALPHABET]
    document = parse_document(
        separator.join(f"{ALPHABET.index(character) + 1:02}" for character in plaintext)
    )
    key = parse_key("".join(f"{index},{value}\n" for index, value in enumerate(ALPHABET, 1)))
    decoding = decifra.decode(document, key, language="en", year=1650)
    assert decoding.plaintext == "".join(plaintext)
    assert "leading zeros" in str(decoding.warnings[-1])
    if separator:
        matching = decifra.match(document, key, language="en", year=1650)
        assert matching.ranking[0].score > 0.5
        assert "leading zeros" in str(matching.warnings[-1])
