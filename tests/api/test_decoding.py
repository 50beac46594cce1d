import csv
import io
import json
import random
import string
import textwrap
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import decifra
from decifra.cli import app
from decifra.decoding import decoder
from decifra.errors import DecifraError
from decifra.keys import DELETE, DOUBLE, Key, format_key, parse_key
from decifra.text.normalization import normalize_text

EXAMPLES = Path(__file__).parents[2] / "examples"
WORDS = normalize_text((EXAMPLES / "letter-plain.txt").read_text("utf-8"), "en")
LETTERS = WORDS.replace(" ", "")
TEI = "{http://www.tei-c.org/ns/1.0}"


def generate_key(seed):
    codes = random.Random(seed).sample(range(10, 90), 52)
    return dict(zip(map(str, codes), cycle(string.ascii_lowercase)))


KEY = generate_key(0)


def encrypt_letters(text, key=KEY, seed=0):
    rng = random.Random(seed)
    return [rng.choice([code for code in key if letter in key[code]]) for letter in text]


def format_plain_text(codes):
    return textwrap.fill(" ".join(codes), 75)


def format_decode_text(symbols):
    return "#CIPHERTEXT\n" + format_plain_text(symbols)


def decode(text, key=KEY, **options):
    return decifra.decode(decifra.parse_document(text), key, **{"language": "en"} | options)


def rank_keys(text, keys):
    return decifra.match(decifra.parse_document(text), keys, language="en").ranking


def compute_accuracy(text, expected):
    return sum(map(str.__eq__, text, expected, strict=False)) / len(expected)


def test_decode_detects_language_and_word_boundaries():
    result = decode(format_plain_text(encrypt_letters(LETTERS)), language=None)
    assert (result.language, result.plaintext) == ("en", LETTERS)
    assert result.opens and result.coverage == 1
    assert "came to this town" in result.reading


def test_decode_resolves_polyphonic_codes():
    letter_groups = ["ak", "bt", "ce", "dqf", "gnx", "hzm", "ijp", "ow", "rvy", "slu"]
    key = {str(digit): list(letters) for digit, letters in enumerate(letter_groups)}
    result = decode(format_decode_text(encrypt_letters(LETTERS, key)), key)
    assert compute_accuracy(result.plaintext, LETTERS) > 0.93
    assert 0.9 < sum(token.confidence for token in result.tokens) / len(LETTERS) < 1


def test_decode_segments_codes_of_mixed_length():
    key = KEY | {"1": "e", "2": "t", "3": "a", "905": "o"}
    codes = encrypt_letters(LETTERS, key)
    result = decode(format_decode_text("".join(codes)), key)
    assert [token.symbol for token in result.tokens] == codes


def test_decode_resynchronizes_after_lost_digit():
    digits = "".join(encrypt_letters(LETTERS))
    result = decode(format_decode_text(digits[:201] + digits[202:]))
    assert result.plaintext.startswith(LETTERS[:95]) and result.plaintext.endswith(LETTERS[105:])
    assert "?" in result.plaintext and result.opens


def test_decode_is_continuous_across_blocks(monkeypatch):
    monkeypatch.setattr(decoder, "CONFIG", replace(decoder.CONFIG, block_length=251))
    assert decode(format_decode_text("".join(encrypt_letters(LETTERS)))).plaintext == LETTERS


def test_decode_selects_more_probable_alternative_reading():
    key = {f"{10 + index}": letter for index, letter in enumerate(string.ascii_lowercase)}
    symbols = list("".join(encrypt_letters(LETTERS[:60], key)))
    assert symbols[20:22] == ["1", "4"]  # the e of "came"
    symbols[21] = "9/4?"
    assert decode(format_decode_text(symbols), key).plaintext == LETTERS[:60]


def test_decode_reports_unknown_code():
    codes = encrypt_letters(LETTERS[:99])
    result = decode(format_plain_text([*codes[:50], "07", *codes[50:]]), KEY)
    assert result.tokens[50] == ("07", None, 0)
    assert result.coverage == 0.99 and result.plaintext[50] == "?"


def test_decode_ignores_mark_only_if_key_has_no_marks():
    codes = encrypt_letters(LETTERS[:60])
    codes[10] += "^."
    text = format_decode_text(f"{code[0]} {code[1:]} ." for code in codes)
    assert decode(text).tokens[10].value == LETTERS[10]
    assert decode(text, KEY | {"99^.": "king"}).tokens[10].value is None


def test_decode_keeps_codes_described_by_note_whole():
    note = "<NOTE ED Names have 4 digits starting with 9.>\n"
    key = parse_key(format_key(Key.from_mapping(KEY)) + note)
    name = "90" + encrypt_letters("e")[0]
    digits = "".join([*encrypt_letters(LETTERS[:19]), name, *encrypt_letters(LETTERS[19:80])])
    assert decode(format_decode_text(digits), key).tokens[19][:2] == (name, None)


def test_nulls_option_replaces_nulls_of_key():
    digits = "".join(
        code + "9" * (index % 7 == 0) for index, code in enumerate(encrypt_letters(LETTERS))
    )
    result = decode(format_decode_text(digits), KEY | {"3": ""}, nulls="9")
    assert result.plaintext == LETTERS and result.coverage == 1


def test_decode_applies_special_values():
    key = {"1": "Al", "2": DOUBLE, "3": " ", "4": "", "5": "x", "6": DELETE, "7": None, "8": "Men"}
    result = decode("1 2 3 4 5 6 8 7", key, boundary="space")
    assert [token.value for token in result.tokens] == ["al", "l", " ", "", "", "", "men", None]
    assert result.coverage == 1


def test_decode_parses_typed_values_of_mapping():
    key = {"1": "Al", "2": "<double>", "3": "_", "4": ["<NULL>"], "5": "?"}
    result = decode("1 2 3 4 5", key, boundary="space")
    assert [token.value for token in result.tokens] == ["al", "l", " ", "", None]


def test_nulls_string_is_not_iterated_by_character():
    result = decode("1 12 2", {"1": "a", "2": "t"}, boundary="space", nulls="12")
    assert [token.value for token in result.tokens] == ["a", "", "t"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nulls": [12]}, "nulls must be a str, got 12"),
        ({"key": {"12": 5}}, r"key\['12'\] must be a str, got 5"),
        ({"key": 12}, "a key must be a path, a mapping or a Key, got 12"),
    ],
)
def test_decode_rejects_arguments_of_wrong_type(options, message):
    with pytest.raises(DecifraError, match=message):
        decode("12 13", **options)


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_key_saved_by_solve_decodes_to_same_plaintext(tmp_path, suffix):
    letter, key = str(EXAMPLES / "letter.txt"), str(tmp_path / f"key{suffix}")
    solved = run_command("solve", letter, "--language", "en", "--save-key", key, "--json")
    decoded = run_command("decode", letter, "--language", "en", "--key", key, "--json")
    assert json.loads(decoded.stdout)["plaintext"] == json.loads(solved.stdout)["plaintext"]


def test_match_ranks_true_key_first_and_opens_no_other():
    keys = [generate_key(seed) for seed in range(1, 40)] + [KEY]
    ranking = rank_keys(format_plain_text(encrypt_letters(LETTERS)), keys)
    assert [key_match.opens for key_match in ranking] == [True] + [False] * 39
    assert ranking[0].languages[0].words_found > 0.9 > 0.6 > ranking[1].languages[0].words_found


@pytest.mark.parametrize(
    "format_codes", [format_plain_text, lambda codes: format_decode_text("".join(codes))]
)
def test_match_does_not_open_on_coverage_frequencies_or_repeats(format_codes):
    codes = encrypt_letters(LETTERS)
    shuffled = random.Random(0).sample(codes, len(codes))
    half_wrong = KEY | dict(zip(list(KEY)[:26], string.ascii_lowercase[::-1], strict=True))
    cases = [(shuffled, KEY), (codes[::-1], KEY), (encrypt_letters("the")[:1] * 300, KEY)]
    cases += [(codes[2:6] * 100, KEY), (codes, half_wrong), (codes, dict.fromkeys(KEY, ""))]
    cases += [(codes, dict.fromkeys(KEY, tuple(string.ascii_lowercase))), (codes, {"x": "a"})]
    assert [rank_keys(format_codes(text), key)[0].opens for text, key in cases] == [False] * len(
        cases
    )


def test_match_opens_with_few_key_errors():
    key = KEY | dict(zip(list(KEY)[:4], "stuv", strict=True))
    assert rank_keys(format_plain_text(encrypt_letters(LETTERS)), key)[0].opens


def test_decode_gives_low_confidence_to_wrong_key():
    result = decode(format_plain_text(encrypt_letters(LETTERS)), generate_key(1))
    assert not result.opens and sum(token.confidence for token in result.tokens) < 0.3 * len(
        LETTERS
    )


def test_group_letters_joins_by_key_or_by_fingerprint():
    archive = decifra.Archive([KEY], language="en")
    texts = [
        encrypt_letters(LETTERS, generate_key(key), seed)
        for seed, key in enumerate([0, 1, 2, 1, 0])
    ]
    letters = [archive.match(decifra.parse_document(format_plain_text(codes))) for codes in texts]
    assert decifra.group_letters(letters) == [[0, 4], [1, 3]]


@pytest.fixture(scope="module")
def decoding_with_markup():
    text = "#CIPHERTEXT\n<CLEARTEXT EN =Sir & co> 0 7 . 1 2 . 1 3 .\n1 4 . 9 9 . 1 2 ."
    return decode(text, {"07": "=1+2", "12": "a", "13": "", "14": "<b>\x1b"}, boundary="dot")


def test_csv_export_escapes_formulas_and_leading_zeros(decoding_with_markup):
    rows = list(csv.DictReader(io.StringIO(decifra.export(decoding_with_markup, "csv"))))
    assert [(row["kind"], row["symbol"], row["value"]) for row in rows[:4]] == [
        ("cleartext", "", "'=Sir & co"),
        ("text", "'07", "'=1+2"),
        ("text", "12", "a"),
        ("null", "13", ""),
    ]


def test_tei_export_is_well_formed_for_one_or_several_texts(decoding_with_markup):
    root = ElementTree.fromstring(decifra.export(decoding_with_markup, "tei"))
    assert [element.text for element in root.iter(f"{TEI}orig")] == [
        "07",
        "12",
        "13",
        "14",
        "99",
        "12",
    ]
    assert root.find(f".//{TEI}seg").text == "=Sir & co"
    assert (
        len(
            ElementTree.fromstring(decifra.export([decoding_with_markup] * 2, "tei")).findall(
                f"{TEI}TEI"
            )
        )
        == 2
    )


def test_interlinear_export_aligns_values_with_codes(decoding_with_markup):
    codes, values = decifra.export(decoding_with_markup, "interlinear").splitlines()[:2]
    assert (codes.index("07"), codes.index("13")) == (values.index("=1+2"), values.index("·"))


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def input_paths(tmp_path):
    letter, key = tmp_path / "letter.txt", tmp_path / "keys" / "key.txt"
    key.parent.mkdir()
    letter.write_text(format_plain_text(encrypt_letters(LETTERS)))
    key.write_text(format_key(Key.from_mapping(KEY)))
    return letter, key


def test_decode_command_continues_after_missing_file(input_paths):
    letter, key = input_paths
    result = run_command(
        "decode", "missing.txt", letter, "--key", key, "--language", "en", "--json"
    )
    failure, success = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1 and set(failure) == {"file", "error"}
    assert (success["file"], success["plaintext"], success["coverage"]) == (str(letter), LETTERS, 1)


def test_decode_command_selects_format_by_suffix_and_protects_inputs(input_paths):
    letter, key = input_paths
    run_command(
        "decode", letter, "--key", key, "--language", "en", "-o", letter.with_suffix(".xml")
    )
    assert ElementTree.parse(letter.with_suffix(".xml")).getroot().tag == f"{TEI}TEI"
    for target in input_paths:
        original_content = target.read_bytes()
        assert isinstance(
            run_command("decode", letter, "--key", key, "-o", target).exception, DecifraError
        )
        assert target.read_bytes() == original_content


def test_match_command_skips_files_that_are_not_keys(input_paths):
    letter, key = input_paths
    key.with_name("notes.md").write_text("Keys from the second box.")
    result = run_command(
        "match", letter, letter, "--keys", key.parent, "--language", "en", "--json"
    )
    assert result.exit_code == 0 and "notes.md" in result.stderr
    for line in map(json.loads, result.stdout.splitlines()):
        (key_match,) = line["ranking"]
        assert (key_match["key"], key_match["opens"], line["group"]) == (str(key), True, 1)
