import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import decifra
from decifra import DecifraError, parse_document, repair
from decifra.cli import app
from decifra.documents import cut

TEXT = (Path(__file__).parents[2] / "examples" / "letter-plain.txt").read_text(encoding="utf-8")
LETTERS = "".join(filter(str.isalpha, TEXT.lower()))
KEY = {str(ord(letter) - 80): letter for letter in set(LETTERS)}


@pytest.mark.parametrize(
    ("text", "boundary", "rules", "expected"),
    [
        ("17 7 27 17", "space", ["17=11"], "11 7 27 11"),
        ("17 7 27 17", "space", ["17=27", "27=17"], "27 7 17 27"),
        ("17 7 27 17", "space", ["7=1"], "17 1 27 17"),
        ("17 7 27 17", "space", ["sign:7=1"], "11 1 21 11"),
        ("5 1723 5", "space", ["1723=17 23"], "5 17 23 5"),
        ("5 1\n7 1 8", "space", ["1 7=17"], "5 17 1 8"),
        ("1 23 1 24", "space", ["1=9", "1 23=12 3"], "12 3 9 24"),
        ("1 <CLEARTEXT EN and so> 7 1 7", "space", ["1 7=17"], "1 7 17"),
        ("a= b a=", "space", ["a= = c"], "c b c"),
        ("122112", "width:2", ["1=2", "2=1"], "21 12 21"),
        ("122112", "width:2", ["21=30"], "12 30 12"),
        ("5 X 5", "space", ["X=1 2"], "5 1 2 5"),
    ],
)
def test_repair_changes_codes_and_keeps_written_symbols(text, boundary, rules, expected):
    document = parse_document(text)
    ciphertext = cut(repair(document, rules), boundary)
    assert [token.code for token in ciphertext.tokens] == expected.split()
    written = "".join(token.symbol for token in cut(document, boundary).tokens)
    assert "".join(token.symbol for token in ciphertext.tokens) == written
    assert ciphertext.document.text == text
    assert not [notice for notice in ciphertext.warnings if "repair" in notice.message]


def test_split_tokens_have_their_own_offsets():
    tokens = cut(repair(parse_document("5 1723 5"), "1723=17 23"), "space").tokens
    assert [token.place for token in tokens] == [0, 2, 4, 7]


def test_rule_without_match_gives_warning():
    (warning,) = cut(repair(parse_document("10 20 30"), "40=10"), "space").warnings
    assert "'40=10' matches nothing" in warning.message


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("17", "malformed"),
        ("17=", "malformed"),
        ("1=2=3", "malformed"),
        (["1=2", "1=3"], "'1=2' and '1=3' contradict"),
        ("sign:1=2 3", "has 2 codes.*limit is 1"),
        ("1=" + "2" * 200, "at most 200 characters, got 202"),
        ([17], "must be a str, got 17"),
    ],
)
def test_repair_rejects_invalid_rules(rules, message):
    with pytest.raises(DecifraError, match=message):
        repair(parse_document("10 20 30"), rules)


@pytest.fixture
def damaged_letter(tmp_path, monkeypatch):
    """Write a cipher in which e is misread and th is run together, its key and its repair rules."""
    monkeypatch.chdir(tmp_path)
    cipher = " ".join(str(ord(letter) - 80) for letter in LETTERS)
    Path("letter.txt").write_text(cipher.replace("21", "71").replace("36 24", "3624"))
    Path("plain.txt").write_text(TEXT)
    Path("key.txt").write_text("".join(f"{code} - {value}\n" for code, value in KEY.items()))
    Path("rules.txt").write_text("# checked against the image\n\n3624=36 24\n")


def run_json(*arguments):
    options = ["letter.txt", "--repair", "rules.txt", "--repair", "71=21", "--json"]
    return json.loads(CliRunner().invoke(app, [*arguments, *options]).stdout)


@pytest.mark.usefixtures("damaged_letter")
@pytest.mark.parametrize(
    "arguments", [["decode", "--key", "key.txt"], ["solve", "--year", "1650", "--key", "key.txt"]]
)
def test_reading_commands_apply_repairs(arguments):
    result = run_json(*arguments, "--language", "en")
    assert (result["file"], result["plaintext"]) == ("letter.txt", LETTERS)
    assert result["tokens"][LETTERS.index("e")]["symbol"] == "71"


@pytest.mark.usefixtures("damaged_letter")
def test_analyse_and_match_apply_repairs():
    assert set(run_json("analyse")["frequencies"]) == set(KEY)
    (repaired,) = run_json("match", "--keys", "key.txt", "--language", "en")["ranking"]
    (damaged,) = decifra.match("letter.txt", "key.txt", language="en").ranking
    assert repaired["score"] > damaged.score


@pytest.mark.usefixtures("damaged_letter")
def test_align_and_convert_apply_repairs():
    assert run_json("align", "--plaintext", "plain.txt", "--language", "en")["key"] == KEY
    run_json("convert", "--to", "plain", "--output", "repaired.txt")
    assert "".join(map(KEY.get, Path("repaired.txt").read_text().split())) == LETTERS


@pytest.mark.usefixtures("damaged_letter")
def test_rule_file_error_names_line():
    Path("rules.txt").write_text("1=2\n3 4\n")
    assert "rules.txt, line 2" in run_json("analyse")["error"]
