import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decifra.errors import DecifraError
from decifra.keys import DOUBLE, Entry, Key, format_key, parse_key

SYMBOL_TEXTS = st.text("#|-?<>\\\"'=,;_/(07aß☉", min_size=1, max_size=4)


@pytest.mark.parametrize("key_format", ["decode", "csv", "tsv", "keybridge"])
@given(st.dictionaries(SYMBOL_TEXTS, SYMBOL_TEXTS | st.sampled_from(["", " ", DOUBLE]), min_size=1))
def test_format_key_round_trips(key_format, mapping):
    key = Key.from_mapping(mapping)
    assert parse_key(format_key(key, key_format)).values == key.values


def test_parse_key_reads_decode_ranges_notes_and_uncertainty():
    key = parse_key("#KEY: original\n<NOTE ED a - b>\n07|7 - u|v\n(08-10) - <NULL>\n5 - Wien?\n")
    assert key.values["07"] == ("u", "v")
    assert key.nulls == {"08", "09", "10"}
    assert key.notes == ("a - b",)
    assert key.entries[-1] == Entry("5", "Wien", is_uncertain=True)
    assert "08|09|10 - _" in format_key(
        Key.from_mapping(dict.fromkeys(sorted(key.nulls), "")), "ctts"
    )


@pytest.mark.parametrize("text", ["07,é\n8,b", "é;07\rb;8", "My key\nletter\tcode\n\né\t07\nb\t8"])
def test_parse_key_detects_table_delimiter_and_column_order(text):
    assert parse_key(unicodedata.normalize("NFD", text)).values == {"07": ("é",), "8": ("b",)}


@pytest.mark.parametrize(
    ("text", "message"), [("(1-999999999) - a", "line 1: a range"), ("1 2 3\n4 5 6", "not a key")]
)
def test_parse_key_rejects_invalid_text(text, message):
    with pytest.raises(DecifraError, match=message):
        parse_key(text)


@given(
    st.dictionaries(
        SYMBOL_TEXTS, SYMBOL_TEXTS | st.sampled_from(["", " ", DOUBLE]), min_size=1, max_size=4
    )
)
def test_ctts_round_trips_or_rejects_key(mapping):
    key = Key.from_mapping(mapping)
    try:
        text = format_key(key, "ctts")
    except DecifraError as error:
        assert "cannot hold" in str(error)
    else:
        assert parse_key(text, format="ctts").values == key.values


def test_parse_key_applies_ctts_conventions():
    key = parse_key("Score: 12\n#1|?|1-2 - A\n_dot - x\n5 - b\n5 - [x2]\n6 - _sep\n")
    assert key.values == {
        "#1": ("A",), "?": ("A",), "1-2": ("A",), "_dot": ("",), "5": (DOUBLE,), "6": ("",),
    }  # fmt: skip
    assert key.warnings[0].line == 5


@pytest.mark.parametrize(
    "text",
    [
        "a,07,12\nu|v,33,\nb,7,\nc,8,",
        ';code;value\n;"07, 12";a\n;33;u|v\n;7;b\n;8;c',
        "code,value\n07,a\n12.0,a\n33.0,u|v\n7.0,b\n8.0,c",
        "#key: original\n07|12-a\n33 -u|v\n7\xa0-\xa0b\n8 – c",
    ],
)
def test_parse_key_accepts_irregular_syntax(text):
    assert parse_key(text).values == {
        "07": ("a",), "12": ("a",), "33": ("u", "v"), "7": ("b",), "8": ("c",),
    }  # fmt: skip


def test_parse_key_skips_empty_code_with_warning():
    key = parse_key('"a" "1" ""\n"b" "2"\n')
    assert key.values == {"1": ("a",), "2": ("b",)}
    assert "the code is empty" in str(key.warnings[0])


def test_parse_key_rejects_table_with_empty_value_column():
    with pytest.raises(DecifraError, match="values is empty"):
        parse_key("code,value\n1,\n2,\n3,")


@pytest.mark.parametrize(
    "text",
    [
        '"#KEY: x"\n"12|47 - a"\n"13 - b"\n',
        "letter,code\na,12,47\nb,13\n",
        "letter,code,code 2,count\na,12,47,5\nb,13,,9\n",
    ],
)
def test_parse_key_accepts_spreadsheet_exports(text):
    assert parse_key(text).values == {"12": ("a",), "47": ("a",), "13": ("b",)}


def test_unlabeled_extra_column_gives_warning_or_error():
    assert "no heading" in str(parse_key("code,value\n12,a,b\n13,c\n").warnings[0])
    for text in ("a,12,1\nb,13,1\nc,14,2\n", "1,12,a\n2,13,b\n"):
        with pytest.raises(DecifraError, match="add the headings"):
            parse_key(text)
