import json
import random
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from decifra import DecifraError, align, parse_document
from decifra.cli import app
from decifra.keys import DOUBLE, read_key

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = (EXAMPLES / "letter-plain.txt").read_text(encoding="utf-8")
WORDS = re.findall("[a-z]+", TEXT.lower())
LETTERS = "".join(WORDS)


def encrypt_values(values, homophone_count=2):
    rng, indices = random.Random(1), {}
    numbers = rng.sample(range(100, 1000), 300)
    return [
        str(numbers[indices.setdefault((value, rng.randrange(homophone_count)), len(indices))])
        for value in values
    ]


def align_codes(codes, text, separator=" ", **options):
    return align(parse_document(separator.join(codes)), text=text, language="en", **options)


def compute_accuracy(result, values):
    pairs = zip(result.tokens, values, strict=True)
    return sum(token.value == value for token, value in pairs) / len(values)


def test_align_recovers_nulls_syllables_and_code_words_from_noisy_plaintext():
    rng = random.Random(2)
    units = re.findall("the|and|that|re|ve|to|.", LETTERS)
    values = [value for unit in units for value in ([unit, ""] if rng.random() < 0.08 else [unit])]
    noisy_text = "".join(
        rng.choice("kqxz") if rng.random() < 0.05 else letter for letter in LETTERS
    )
    result = align_codes(encrypt_values(values), noisy_text)
    assert compute_accuracy(result, values) > 0.97
    assert {"the", "and", "re", ""} <= set(map(str, result.key.values()))
    assert "my lord" in result.reading


def test_align_reports_location_of_conflict():
    codes = encrypt_values(LETTERS, 1)
    index = LETTERS.index("e", 200)
    result = align_codes(codes, LETTERS[:index] + "x" + LETTERS[index + 1 :])
    assert result.plaintext == LETTERS
    assert result.conflicts == [(index, codes[index], 1, 1, "e", "x")]
    assert result.known[index] == "x"


def test_align_recovers_spaces_doubling_signs_and_polyphones():
    text = " ".join(WORDS)
    values = re.sub(r"(\w)\1", r"\1:", text).replace("d", "h")
    codes = encrypt_values(values, 1)
    result = align_codes(codes, TEXT)
    key = dict(zip(values, map(result.key.get, codes), strict=True))
    assert (key[" "], key[":"], sorted(key["h"])) == (" ", DOUBLE, ["d", "h"])
    assert compute_accuracy(result, text) > 0.99


def test_align_skips_passages_that_only_one_text_has():
    heading = "copy of a dispatch kept among the papers of the family "
    result = align_codes(encrypt_values(LETTERS), heading + LETTERS[:250] + LETTERS[330:])
    assert compute_accuracy(result, LETTERS) > 0.95
    assert result.unmatched[0][1].startswith("copyofadispatch")
    assert result.known[290] is None
    assert 0.8 < result.coverage < 0.9


@pytest.mark.parametrize("template", ["<CLEARTEXT EN {}>", "{}"])
def test_align_accepts_plaintext_that_includes_cleartext(template):
    prefix, suffix = "".join(WORDS[:20]), "".join(WORDS[40:])
    codes = encrypt_values(prefix + suffix)
    codes.insert(len(prefix), template.format(" ".join(WORDS[20:40])))
    result = align_codes(codes, TEXT)
    assert result.plaintext == prefix + suffix
    assert not result.unmatched


def test_align_stays_synchronized_across_omission_in_long_text():
    letters = "".join(random.Random(3).choices(WORDS, k=1500))
    result = align_codes(encrypt_values(letters, 3), letters[:3000] + letters[3700:])
    assert result.plaintext == letters


def test_align_segments_digit_stream_of_mixed_widths():
    letters_by_frequency = sorted(set(LETTERS), key=LETTERS.count, reverse=True)
    table = [*"1357", *(f"{first}{second}" for first in "246" for second in "0123456789")]
    codes = [table[letters_by_frequency.index(letter)] for letter in LETTERS]
    result = align_codes(codes, LETTERS, separator="")
    assert [token.symbol for token in result.tokens] == codes
    assert result.plaintext == LETTERS


def test_align_keeps_four_digit_code_words_whole_among_digit_pairs():
    rng = random.Random(4)
    words = rng.sample(sorted({word for word in WORDS if len(word) > 3}), 14)
    key = dict(zip(sorted(set(LETTERS)), map(str, rng.sample(range(10, 90), 26)), strict=False))
    key |= dict(zip(words, map(str, rng.sample(range(9000, 10000), 14)), strict=True))
    values = [value for word in WORDS for value in ([word] if word in words else word)]
    codes = [key[value] for value in values]
    result = align_codes(codes, LETTERS, separator="")
    assert [token.symbol for token in result.tokens] == codes
    assert compute_accuracy(result, values) > 0.99


def test_align_decodes_unglossed_lines_with_key_from_glosses():
    codes, lines = encrypt_values(LETTERS, 1), []
    for start in range(0, len(LETTERS), 40):
        if start % 120 != 80:
            lines.append(f"<PLAINTEXT EN {LETTERS[start : start + 40]}>")
        lines.append(" ".join(codes[start : start + 40]))
    result = align(parse_document("\n".join(lines)))
    assert result.language == "en"
    assert result.known[100] is None
    assert compute_accuracy(result, LETTERS) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_align_returns_accurate_or_empty_key_for_corrupt_gloss(seed):
    letters, rng = LETTERS[:160], random.Random(seed)
    gloss = "".join(
        letter if rng.random() < 0.5 else rng.choice([*"etaon", ""]) for letter in letters
    )
    result = align(parse_document(f"<PLAINTEXT EN {gloss}>\n{' '.join(encrypt_values(letters))}"))
    assert compute_accuracy(result, letters) > 0.7 if result.fits else result.key == {}


def test_align_resolves_ambiguous_boundaries_with_pins():
    result = align_codes(["10", "20", "30"], "kingx", pins={"10": "k", "20": "in"})
    assert [token.value for token in result.tokens] == ["k", "in", "gx"]


def test_align_parses_special_values_in_pins():
    values = "0" + re.sub(r"(\w)\1", r"\1:", LETTERS)
    codes = encrypt_values(values, 1)
    code_by_value = dict(zip(values, codes, strict=True))
    pins = {"e": "E", ":": "<double>", "0": "<NULL>", "t": "?"}
    result = align_codes(codes, LETTERS, pins={code_by_value[value]: pins[value] for value in pins})
    assert [result.key[code_by_value[value]] for value in pins] == ["e", DOUBLE, "", "t"]
    assert result.plaintext == LETTERS


@pytest.mark.parametrize("length", [60, 150])
def test_align_returns_empty_key_for_unrelated_plaintext(length):
    result = align_codes(encrypt_values(LETTERS[:length]), LETTERS[::-1][:length])
    assert not result.fits
    assert (result.key, set(result.plaintext)) == ({}, {"?"})


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, {}, "no PLAINTEXT tags"),
        ("...", {}, "no letters"),
        ("abc", {"plaintext": "edition.txt"}, "not both.*edition.txt"),
        pytest.param("a" * 2_000_001, {}, "at most 2,000,000 characters, got 2,000,001", id="long"),
        ("abc", {"pins": {10: "a"}}, "item of pins must be a str, got 10"),
        ("abc", {"pins": {"10": []}}, r"pins\['10'\] must be a string"),
        ("abc", {"pins": "10=a"}, "pins must be a mapping"),
    ],
)
def test_align_rejects_invalid_arguments(text, options, message):
    with pytest.raises(DecifraError, match=message):
        align_codes(["10", "20", "30"], text, **options)


def test_align_command_saves_key_and_refuses_to_overwrite_input(tmp_path):
    plaintext_path, key_path = tmp_path / "plain.txt", tmp_path / "key.csv"
    plaintext_path.write_text(TEXT, encoding="utf-16")
    command = ["align", str(EXAMPLES / "letter.txt"), "--plaintext", str(plaintext_path)]
    command += ["--language", "en"]
    runner = CliRunner()
    result = json.loads(
        runner.invoke(app, [*command, "--json", "--save-key", str(key_path)]).stdout
    )
    assert result["plaintext"] == LETTERS
    assert read_key(key_path).values == {code: (value,) for code, value in result["key"].items()}
    assert "Key" in runner.invoke(app, command).stdout
    assert runner.invoke(app, [*command, "--save-key", str(plaintext_path)]).exit_code == 1
    assert plaintext_path.read_text(encoding="utf-16") == TEXT
