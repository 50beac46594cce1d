import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from decifra import DecifraError, convert, solve, train
from decifra.cli import app
from decifra.models.counts import unpack_ngrams
from decifra.models.formats import cryptool
from decifra.models.registry import find_model
from decifra.text.normalization import normalize_text

EXAMPLES = Path(__file__).parents[2] / "examples"
GERMAN_TEXT = "die königin läßt grüßen und wünscht ihrem vetter eine gute reise über das meer "


def get_ngram_counts(model, order, spaced=False):
    keys, counts = model.count_ngrams(order, spaced)
    ngrams = map(model.alphabet.decode, unpack_ngrams(keys, order).T)
    return Counter(dict(zip(ngrams, counts, strict=True)))


@pytest.fixture
def german_model_path(tmp_path):
    (tmp_path / "a.txt").write_text(GERMAN_TEXT * 50, encoding="utf-8")
    return train(tmp_path / "a.txt", language="de", output=tmp_path / "m.model").path


def test_cryptool_export_has_expected_binary_layout(german_model_path):
    ((name, compressed),) = convert(german_model_path, "cryptool-ngrams", order=3).contents.items()
    data, letters = gzip.decompress(compressed), "ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÜß"
    assert name == "de-3gram-nocs.gz"
    assert data[:46] == b"CTLS\2de\3\0\0\0\x22" + letters.encode()
    table = np.frombuffer(data[46:], "<f4").reshape(30, 30, 30)
    assert table.max() < 0
    assert table[tuple(map(letters.index, "ÜßE"))] == pytest.approx(table.min() + np.log(51))


@pytest.mark.parametrize("target_format", ["cryptool-ngrams", "azdecrypt-ngrams"])
@pytest.mark.parametrize("spaced", [False, True])
def test_ngram_export_round_trips(tmp_path, german_model_path, target_format, spaced):
    export = convert(german_model_path, target_format, order=3, spaces=spaced, output=tmp_path)
    reimport = convert(export.written[0], "model", output=tmp_path / "imported.model")
    expected = get_ngram_counts(find_model(name=german_model_path), 3, spaced)
    for path in (export.written[0], reimport.written[0]):
        model = find_model(name=path)
        assert (model.language, model.order) == ("de", 3)
        assert get_ngram_counts(model, 3, spaced) == pytest.approx(expected, rel=0.1, abs=1.5)
        assert get_ngram_counts(model, 5)["könig"] > 0
        assert get_ngram_counts(model, 4, spaced=True)["die "] > 0


def test_solve_accepts_model_without_words(letter, tmp_path):
    table_path, _ = convert("en", "azdecrypt-ngrams", order=4, output=tmp_path).written
    solution = solve(EXAMPLES / "letter.txt", model=table_path)
    expected = normalize_text(letter, "en").replace(" ", "")
    correct_count = sum(map(str.__eq__, solution.plaintext, expected, strict=False))
    assert correct_count > 0.95 * len(solution.tokens)


@pytest.mark.parametrize(
    ("size_field", "table"), [("2", "AB 46\r\nBA046BB  0"), ("old2", "AB 460BA0461")]
)
def test_azdecrypt_text_forms_are_read(tmp_path, size_field, table):
    table_path, ini_path = tmp_path / "2-grams_latin_x.txt", tmp_path / "2-grams_latin_x.ini"
    table_path.write_text(table)
    with pytest.raises(DecifraError, match=r"needs 2-grams_latin_x\.ini"):
        find_model(name=table_path)
    ini_path.write_text(f"size={size_field}\nf=1\nw=1\nAlphabet=AB\nt=1")
    model = find_model(name=ini_path)
    assert (model.language, get_ngram_counts(model, 2)) == ("la", {"ab": 99, "ba": 99})


@pytest.mark.parametrize(
    ("stem", "expected_language"),
    [
        ("2-grams_russian(russia)_jarlve_wortschatz", "ru"),
        ("2-grams_german+spaces_jarlve_wortschatz_v1", "de"),
        ("2-grams_austriangerman(austria)_jarlve_wortschatz", "de"),
        ("2-grams_slovenian_jarlve_wortschatz_v1", "sl"),
        ("2-grams_slovene_decifra_sl-all_v1", "sl"),
        ("2-grams_Danish", "da"),
        ("2-grams_names+spaces_jarlve_wortschatz_v1", "und"),
        ("bigrams", "und"),
    ],
)
def test_azdecrypt_language_is_parsed_from_file_name(tmp_path, stem, expected_language):
    (tmp_path / f"{stem}.txt").write_text("AB 46BA 46")
    (tmp_path / f"{stem}.ini").write_text("size=2\nf=1\nw=1\nAlphabet=AB\nt=1")
    assert find_model(name=tmp_path / f"{stem}.ini").language == expected_language


@pytest.mark.parametrize(("language", "expected_name"), [("sl", "slovenian"), ("da", "danish")])
def test_azdecrypt_export_uses_its_language_names(letter, tmp_path, language, expected_name):
    (tmp_path / "a.txt").write_text(letter, encoding="utf-8")
    train(tmp_path / "a.txt", language=language, name="mine")
    table_path, _ = convert("mine", "azdecrypt-ngrams", order=2, output=tmp_path).written
    assert Path(table_path).name == f"2-grams_{expected_name}_decifra_mine_v1.gz"
    assert find_model(name=table_path).language == language


@pytest.mark.parametrize(("order", "expected_temperature"), [(2, 35), (3, 150)])
def test_azdecrypt_export_sets_temperature_by_order(german_model_path, order, expected_temperature):
    _, ini = convert(german_model_path, "azdecrypt-ngrams", order=order).contents.values()
    lines = ini.decode().splitlines()
    assert (lines[2], lines[4]) == ("Entropy weight=0.25", f"Temperature={expected_temperature}")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"CTLS\2en\2\0\0\0\2AB" + bytes(9), "truncated"),
        (b"CTLS\2en\x63\0\0\0\2AB", "too large"),
        (b"CTLS", "truncated"),
    ],
)
def test_invalid_cryptool_file_is_rejected(tmp_path, content, expected_message):
    (tmp_path / "x.gz").write_bytes(gzip.compress(content))
    with pytest.raises(DecifraError, match=expected_message):
        find_model(name=tmp_path / "x.gz")


def test_cryptool_dictionary_converts_to_word_list(tmp_path):
    (tmp_path / "d.dic").write_bytes(gzip.compress(b"CT2DICen\0ABDT\0\3\0\0\0AB\1T\1\0\0D\1\0\0\0"))
    assert convert(tmp_path / "d.dic", "words").text == "AB\nABT\nAD\n"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"source": ["en"]}, r"source must be one path or model name, got \['en'\]"),
        ({"to": "pdf"}, "unknown format 'pdf'"),
        ({"source_format": "ctts"}, "got 'ctts' for the target format 'azdecrypt-ngrams'"),
        ({"order": 1}, "order must be from 2 to 5, got 1"),
        ({"order": "3"}, "order must be from 2 to 5, got '3'"),
    ],
)
def test_convert_rejects_invalid_arguments(arguments, expected_message):
    with pytest.raises(DecifraError, match=expected_message):
        convert(**{"source": "en", "to": "azdecrypt-ngrams"} | arguments)


def test_convert_does_not_replace_input_or_existing_file(tmp_path):
    key_path = tmp_path / "key.txt"
    key_path.write_text("07 - a\n7 - b\n")
    with pytest.raises(DecifraError, match="also an input"):
        convert(key_path, "ctts", output=key_path, overwrite=True)
    convert(key_path, "csv", output=tmp_path)
    with pytest.raises(DecifraError, match="exists"):
        convert(key_path, "csv", output=tmp_path)
    assert convert(tmp_path / "key.csv", "keybridge").text == '"a"\t"07"\n"b"\t"7"\n'


def test_convert_checks_output_before_exporting_model(tmp_path, monkeypatch):
    (tmp_path / "en-5gram-nocs.gz").touch()
    monkeypatch.setattr(cryptool, "serialize_ngrams", lambda *_: pytest.fail("the export started"))
    with pytest.raises(DecifraError, match="exists"):
        convert("en", "cryptool-ngrams", output=tmp_path)


def test_convert_command_prints_text_and_requires_output_for_model(tmp_path):
    (tmp_path / "z.txt").write_bytes(b"a\x81 #\r\n")
    arguments = ["convert", str(tmp_path / "z.txt"), "--from", "azdecrypt", "--to", "plain"]
    assert CliRunner().invoke(app, arguments).stdout == "a x81 ␣ #\n"
    assert "--output" in CliRunner().invoke(app, ["convert", "en", "--to", "model"]).stderr
