"""Encryption, key files and decoding of the families other than substitution."""

import json

import pytest
from typer.testing import CliRunner

import decifra
from decifra.analysis.families import Family
from decifra.cli import app
from decifra.keys import format_key, parse_key

OTHER_FAMILIES = [family for family in Family if family is not Family.SUBSTITUTION]
ENGLISH = {"language": "en", "year": 1650}
DISCOVERED = "we are discovered flee at once"


@pytest.mark.parametrize(
    ("key", "plaintext", "expected"),
    [
        ({"family": "caesar", "shift": 3}, "xyz abc", "ABCDEF"),
        ({"family": "caesar", "shift": 1, "alphabet": "abcdefghiklmnopqrstuxyz"}, "jive", "KKXF"),
        ({"family": "atbash"}, "abz", "ZYA"),
        ({"family": "affine", "multiplier": 5, "shift": 8}, "affine", "IHHWVC"),
        ({"family": "a1z26"}, "az", "126"),
        ({"family": "vigenere", "keyword": "lemon"}, "attack at dawn", "LXFOPVEFRNHR"),
        ({"family": "beaufort", "keyword": "fortification"}, "defend the", "CKMPVCPVW"),
        ({"family": "porta", "keyword": "fortification"}, "defend the", "SYNNJSCVR"),
        ({"family": "gronsfeld", "keyword": "31"}, "abz", "DCC"),
        ({"family": "autokey", "keyword": "queenly"}, "attack at dawn", "QNXEPVYTWTWP"),
        ({"family": "autokey", "keyword": "b", "variant": "ciphertext"}, "abc", "BCE"),
        ({"family": "autokey", "keyword": "d", "variant": "beaufort"}, "bac", "CBY"),
        ({"family": "columnar", "keyword": "zebras"}, DISCOVERED, "EVLNACDTESEAROFODEECWIREE"),
        ({"family": "rail-fence", "rails": 3}, DISCOVERED, "WECRLTEERDSOEEFEAOCAIVDEN"),
        (
            {"family": "double-columnar", "first-keyword": "zebras", "second-keyword": "stripe"},
            DISCOVERED,
            "CAEENSOIAEDRLEFWEDREEVTOC",
        ),
        ({"family": "route", "route": "spiral-by-row", "width": 3}, "abcdefghi", "ABCFIHGDE"),
        ({"family": "route", "route": "alternating-columns", "width": 3}, "abcdefgh", "ADGHEBCF"),
        (
            {"family": "playfair", "keyword": "playfair example"},
            "hide the gold in the tree stump",
            "BMODZBXDNABEKUDMUIXMMOUVIF",
        ),
        (
            {"family": "adfgx", "keyword": "cargo", "square": "btalp dhozk qfvsn gicux mrewy"},
            "attack at once",
            "FAXDFADDDGDGFFFAFAXAFAFX",
        ),
    ],
)
def test_encrypt_follows_published_convention(key, plaintext, expected):
    assert "".join(decifra.encrypt(plaintext, key=key).symbols) == expected


@pytest.mark.parametrize("family", OTHER_FAMILIES)
@pytest.mark.parametrize("key_format", ["decode", "csv"])
def test_decode_reads_saved_key(letter, family, key_format):
    encryption = decifra.encrypt(letter, family=family, seed=1)
    key = parse_key(format_key(encryption.build_key(), key_format))
    decoding = decifra.decode(decifra.parse_document(encryption.cipher), key, **ENGLISH)
    assert (decoding.family, decoding.opens, decoding.coverage) == (family, True, 1)
    assert decoding.plaintext == encryption.plaintext
    assert decoding.plaintext[:6] == "".join(filter(str.isalpha, letter.lower()))[:6]


def test_decode_reads_typed_key_and_keeps_illegible_position():
    key = parse_key("Family: Vigenère\nKeyword = LEMON\n")
    decoding = decifra.decode(decifra.parse_document("LXF?PV EF RNHR"), key, **ENGLISH)
    assert decoding.plaintext == "att?ckatdawn"


def test_decode_rejects_wrong_keyword(letter):
    cipher = decifra.parse_document(
        decifra.encrypt(letter, family="vigenere", keyword="oak").cipher
    )
    assert not decifra.decode(cipher, {"family": "vigenere", "keyword": "elm"}, **ENGLISH).opens


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ({"family": "vigenere"}, "keyword must be given"),
        ({"family": "vigenere", "keyword": "a1"}, "keyword must be characters of abc"),
        ({"family": "vigenere", "keyword": "ab", "shift": 1}, "no field 'shift'"),
        ({"family": "affine", "multiplier": 13, "shift": 1}, "coprime to the alphabet's size, 26"),
        ({"family": "columnar", "order": "1 1 2"}, "the numbers 1 to 3, each once, got '1 1 2'"),
        ({"family": "playfair", "square": "abc"}, "25 different letters"),
        ({"family": "rail-fence", "rails": 1}, "rails must be an integer from 2"),
    ],
)
def test_invalid_key_names_field(key, message):
    with pytest.raises(decifra.DecifraError, match=message):
        decifra.decode(decifra.parse_document("ABCDEF"), key, **ENGLISH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "vigenere", "period": 31}, "period must be from 2 to 30 .* got 31"),
        ({"family": "columnar", "keyword": "a" * 26}, "from 2 to 25 .* got 26"),
        ({"family": "caesar", "keyword": "oak"}, "has no keyword"),
        ({"family": "columnar", "gaps": True}, "leave out gaps"),
        ({"family": "playfair", "nulls": 0.1}, "takes no homophones"),
        ({"keyword": "oak"}, "need a family"),
        ({"family": "enigma"}, "unknown family 'enigma'"),
    ],
)
def test_encrypt_rejects_invalid_options(options, message):
    with pytest.raises(decifra.DecifraError, match=message):
        decifra.encrypt("some text", **options)


def test_commands_encrypt_solve_and_decode(letter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.txt").write_text(letter, encoding="utf-8")

    def run_command(command):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == 0, result.output
        return result.stdout

    run_command("encrypt plain.txt --family columnar --keyword zebras -o cipher.txt")
    assert "columnar" in run_command("analyse cipher.txt")
    language = "--language en --year 1650"
    output = run_command(f"solve cipher.txt {language} --save-key key.txt --html report.html")
    assert "Family: columnar; order: 6 3 2 4 1 5." in output
    assert "order: 6 3 2 4 1 5" in (tmp_path / "report.html").read_text(encoding="utf-8")
    decoding = json.loads(run_command(f"decode cipher.txt --key key.txt {language} --json"))
    assert decoding["plaintext"] == "".join(filter(str.isalpha, letter.lower()))
