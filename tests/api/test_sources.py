"""Each token records what its value rests on, and names keep their spelling."""

import csv
import io
import json
import re
import string
from pathlib import Path

import pytest
from typer.testing import CliRunner

import decifra
from decifra.cli import app
from decifra.decoding.names import find_key_names, parse_named_value
from decifra.keys import Key, format_key, parse_key
from decifra.text.normalization import normalize_text

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = normalize_text((EXAMPLES / "letter-plain.txt").read_text("utf-8"), "en")
KEY = {str(10 + index): letter for index, letter in enumerate(string.ascii_lowercase)}
CODE_BY_LETTER = {letter: code for code, letter in KEY.items()} | {"@": "77"}
MODEL = {"language": "en", "year": 1650}


def encrypt_text(text):
    return " ".join(CODE_BY_LETTER[letter] for letter in text if letter != " ")


def create_document(text):
    return decifra.parse_document("\n".join(map(encrypt_text, text.splitlines())))


@pytest.fixture(scope="module")
def stream():
    """Codes of one and two digits without separators, so that the values decide the boundaries."""
    key = {code: letter for code, letter in KEY.items() if letter not in "eta"}
    key |= {"1": "e", "2": "t", "3": "a"}
    code_by_letter = {letter: code for code, letter in key.items()}
    digits = "".join(code_by_letter[letter] for letter in WORDS.replace(" ", ""))
    return decifra.parse_document("#CIPHERTEXT\n" + " ".join(digits)), key


def test_solve_records_source_of_each_token_and_entry():
    solution = decifra.solve(
        create_document(WORDS),
        key=Key.from_mapping({"14": "e"}),
        pins={"29": "t"},
        cribs=[("my", 1)],
        **MODEL,
    )
    expected_sources = {"14": "key", "29": "pin", "22": "plaintext", "10": "search"}
    tokens = solution.to_json()["tokens"]
    assert {(token["symbol"], token["source"]) for token in tokens} >= {*expected_sources.items()}
    assert solution.key_sources.items() >= expected_sources.items()
    assert solution.source_totals["pin"] == WORDS.count("t")
    assert sum(solution.source_totals.values()) == len(tokens)
    symbol, value, confidence = solution.tokens[0]
    assert (symbol, value, confidence) == ("22", "m", 1.0)


@pytest.mark.parametrize("method", ["solve_pin", "solve_key", "decode_pin", "decode_key"])
def test_name_keeps_spelling_and_is_not_scored_as_letters(method):
    document = create_document(WORDS.replace("governor", "@"))

    def read_with_name(name):
        function, hint = method.split("_")
        entries = {} if function == "solve" else KEY
        if hint == "key":
            options = {"key": Key.from_mapping(entries | {"77": name})}
        else:
            options = {"key": entries or None, "pins": {"77": name}}
        return getattr(decifra, function)(document, **options, **MODEL)

    result, other_result = map(read_with_name, ["Duke of Alba", "Xzqw Krzysztof"])
    assert "the Duke of Alba received me" in result.reading
    assert ("77", "duke of alba") in [token[:2] for token in result.tokens]
    assert result.build_key().values["77"] == ("Duke of Alba",)
    assert [token.confidence for token in result.tokens] == [
        token.confidence for token in other_result.tokens
    ]


def test_capitals_of_letters_and_syllables_are_not_names():
    key = Key.from_mapping({"1": "A", "2": "Ba", "3": "Bra", "4": "ET", "5": "Roma", "6": "V.S."})
    assert find_key_names(key) == {"Roma", "V.S."}
    typed_values = ["E", "THE", " le  Czar", "<double>", "?"]
    assert list(map(parse_named_value, typed_values)) == ["e", "the", "le Czar", "<DOUBLE>", None]


def test_reading_joins_words_across_lines():
    result = decifra.decode(create_document("the mess\nenger came to this to\nwn"), KEY, **MODEL)
    assert result.reading == "the messenger\ncame to this town"


def test_reading_marks_doubt_with_dots_and_not_capitals():
    key = parse_key(format_key(Key.from_mapping(KEY)).replace("- w", "- w?"))
    result = decifra.decode(create_document("came to this town"), key, **MODEL)
    assert result.format_reading(mark_low_confidence=True) == "came to this tow\u0323n"


def test_pin_holds_everywhere_and_keeps_segmentation(stream):
    document, key = stream
    unpinned = decifra.decode(document, key, **MODEL)
    symbols = [token.symbol for token in unpinned.tokens]
    replaced = decifra.decode(document, key | {"17": "dy"}, **MODEL)
    assert [token.symbol for token in replaced.tokens] != symbols
    pinned = decifra.decode(document, key, pins={"17": "dy"}, **MODEL)
    assert [token[:2] for token in pinned.tokens] == [
        (symbol, "dy" if symbol == "17" else value) for symbol, value, _ in unpinned.tokens
    ]
    assert pinned.source_totals["pin"] == symbols.count("17") > 0


@pytest.mark.parametrize("key_format", ["decode", "csv", "tsv"])
def test_exported_key_gives_same_reading_and_keeps_metadata(stream, key_format):
    document, values = stream
    text = format_key(Key.from_mapping(values)).replace("- w", "- w?")
    key = parse_key(f"{text}#CATALOG NAME: Box 3\n<NOTE ED Names have 4 digits starting with 9.>")
    result = decifra.decode(document, key, pins={"17": "dy"}, **MODEL)
    exported_key = parse_key(format_key(result.build_key(), key_format))
    assert decifra.decode(document, exported_key, **MODEL).to_json() == result.to_json()
    assert exported_key.values["17"] == ("dy",) and exported_key.notes == key.notes
    assert ("CATALOG NAME", "Box 3") in [header[:2] for header in exported_key.headers]
    assert [entry.value for entry in exported_key.entries if entry.is_uncertain] == ["w"]


def test_pins_can_make_wrong_key_open_text():
    key = KEY | dict.fromkeys(list(KEY)[:15], "x")
    assert not decifra.decode(create_document(WORDS), key, **MODEL).opens
    result = decifra.decode(create_document(WORDS), key, pins=KEY, **MODEL)
    assert result.opens and result.plaintext == WORDS.replace(" ", "")


def test_saved_key_passes_sources_on_to_decode_and_solve():
    document = create_document(WORDS)
    solution = decifra.solve(document, pins={"29": "t"}, **MODEL)
    key = parse_key(format_key(solution.build_key()))
    assert decifra.decode(document, key, **MODEL).source_totals == solution.source_totals
    assert decifra.solve(document, key=key, **MODEL).source_totals == solution.source_totals


@pytest.fixture(scope="module")
def emended_result():
    result = decifra.decode(create_document("came to this tovn"), KEY, pins={"29": "t"}, **MODEL)
    return result.emend_tokens({12: "w"})


def test_json_and_csv_give_emendation_no_confidence(emended_result):
    record = json.loads(decifra.export(emended_result, "json"))
    assert record["tokens"][12] == {
        "symbol": "31",
        "value": "w",
        "confidence": None,
        "source": "emendation",
        "original_value": "v",
    }
    assert {source: count for source, count in record["source_totals"].items() if count} == {
        "key": 10,
        "pin": 3,
        "emendation": 1,
    }
    row = list(csv.DictReader(io.StringIO(decifra.export(emended_result, "csv"))))[12]
    assert (row["confidence"], row["source"], row["original_value"]) == ("", "emendation", "v")


def test_views_show_sources_with_totals(emended_result):
    totals = "Tokens by source: key 10, pin 3, emendation 1."
    interlinear = decifra.export(emended_result, "interlinear")
    assert "".join(interlinear.splitlines()[2].split()) == "KKKKPKPKKKPKEK"
    for view in (interlinear, decifra.export(emended_result), decifra.html_report(emended_result)):
        assert totals in view
    assert "1 emended by the editor" in emended_result._repr_html_()
    assert re.search('"token-cell emended[^"]*"><b>31</b>', emended_result._repr_html_())


def test_json_export_of_several_texts_is_one_document(emended_result):
    expected_records = [emended_result.to_json()] * 2
    assert json.loads(decifra.export([emended_result] * 2, "json")) == expected_records
    lines = decifra.export([emended_result] * 2, "jsonl").splitlines()
    assert list(map(json.loads, lines)) == expected_records


def test_decode_command_takes_pins_and_reports_unused_ones(tmp_path):
    letter, key, output = (tmp_path / name for name in ("letter.txt", "key.txt", "both.json"))
    letter.write_text(encrypt_text("the @ came to this town"))
    key.write_text(format_key(Key.from_mapping(KEY)))
    arguments = ["decode", letter, letter, "--key", key, "-o", output, "--language", "en"]
    arguments += ["--year", "1650", "--pin", "77=Duke of Alba", "--pin", "99=x"]
    run = CliRunner().invoke(app, list(map(str, arguments)))
    readings = [record["reading"] for record in json.loads(output.read_text())]
    assert readings == ["the Duke of Alba came to this town"] * 2
    assert "not tokens of any text: 99" in run.stderr
