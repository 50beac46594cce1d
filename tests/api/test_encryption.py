"""Each option of `encrypt` has its effect in combination with the others, or is rejected."""

import json
from itertools import groupby
from pathlib import Path

import pytest
from typer.testing import CliRunner

import decifra
from decifra.ciphers.substitution.encryption.digit_streams import (
    FAMILIES_WITH_NULLS,
    STREAM_FAMILIES,
)
from decifra.cli import app
from decifra.errors import DecifraError
from decifra.text.normalization import normalize_text

TEXT_PATH = Path(__file__).parents[2] / "examples" / "letter-plain.txt"
TEXT = TEXT_PATH.read_text("utf-8")
WORDS = normalize_text(TEXT, "").split()


def encrypt(**options):
    return decifra.encrypt(TEXT, seed=1, **options)


def count_polyphones(key):
    return sum(isinstance(value, list) for value in key.values())


def split_plaintext_at_gaps(result):
    """Return the letters of each group of codes that whitespace delimits in the cipher."""
    groups = result.cipher.split()
    group_indices = [index for index, group in enumerate(groups) for _ in group]
    assert "".join(groups) == "".join(result.symbols)
    offset, tokens = 0, []
    for symbol, value in zip(result.symbols, result.values, strict=True):
        tokens.append((group_indices[offset], value))
        offset += len(symbol)
    return [
        "".join(value for _, value in group).strip()
        for _, group in groupby(tokens, key=lambda token: token[0])
    ]


@pytest.mark.parametrize("stream", [None, *STREAM_FAMILIES])
def test_gaps_and_polyphones_apply_to_every_family(stream):
    result = encrypt(stream=stream, unspaced=True, gaps=True, polyphones=3, code_words=3)
    assert split_plaintext_at_gaps(result) == WORDS
    assert count_polyphones(result.key) == 3
    for symbol, value in zip(result.symbols, result.values, strict=True):
        assert value == result.key[symbol] or value in result.key[symbol]


def test_command_applies_gaps_and_polyphones_to_stream():
    options = ["--stream", "pairs", "--polyphones", "3", "--gaps", "--seed", "1", "--json"]
    output = json.loads(CliRunner().invoke(app, ["encrypt", str(TEXT_PATH), *options]).stdout)
    assert [len(group) for group in output["cipher"].split()] == [2 * len(word) for word in WORDS]
    assert count_polyphones(output["key"]) == 3


def test_gaps_do_not_change_codes_of_stream_with_errors():
    options = {"stream": "checkerboard", "slips": 0.5}
    with_gaps = encrypt(gaps=True, **options)
    assert with_gaps.symbols == encrypt(**options).symbols
    assert None in with_gaps.values and "  " not in with_gaps.cipher


@pytest.mark.parametrize("family", FAMILIES_WITH_NULLS)
@pytest.mark.parametrize("sign_count", [1, 2])
def test_space_signs_sets_number_of_null_digits(family, sign_count):
    result = encrypt(stream=family, space_signs=sign_count)
    assert result.plaintext.split() == WORDS
    assert list(result.key.values()).count(" ") == sign_count


@pytest.mark.parametrize("family", STREAM_FAMILIES)
@pytest.mark.parametrize("options", [{"syllables": True}, {"short_words": 3}, {"code_words": 3}])
def test_syllables_and_words_get_codes_in_every_family(family, options):
    assert any(len(value) > 1 for value in encrypt(stream=family, **options).values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stream": "pairs", "nulls": 0.1}, "stream='pairs' cannot be combined with nulls=0.1"),
        ({"stream": "nulls", "nulls": 0.1}, "nulls=0.1, because the family determines"),
        ({"stream": "pairs", "doubling": True, "ordered": True}, "doubling=True.*ordered=True"),
        ({"stream": "pairs", "space_signs": 1}, "space_signs=1, because word spaces need null"),
        ({"stream": "closed", "space_signs": 3}, "space_signs=3, because a stream has at most 2"),
        ({"stream": ""}, "unknown stream family ''"),
        ({"year": 1650}, "give language with year=1650"),
        ({"polyphones": 7}, "polyphones must be an integer from 0 to 6, got 7"),
        ({"short_words": 1.5}, "short_words must be an integer from 0 to 10,000, got 1.5"),
        ({"slips": 1}, "slips must be a fraction from 0 to 0.9, got 1"),
        ({"homophones": "three"}, "unknown homophones 'three'"),
    ],
)
def test_encrypt_rejects_options_without_effect(options, message):
    with pytest.raises(DecifraError, match=message):
        encrypt(**options)


def test_encrypt_rejects_more_polyphones_than_letter_pairs():
    with pytest.raises(DecifraError, match="at most 1 for 3 different letters, got 2"):
        decifra.encrypt("abc", polyphones=2)


def test_command_reports_rejected_combination_and_writes_nothing(tmp_path):
    output_path = tmp_path / "cipher.txt"
    options = ["--stream", "pairs", "--ordered", "--output", str(output_path), "--json"]
    result = CliRunner().invoke(app, ["encrypt", str(TEXT_PATH), *options])
    assert result.exit_code == 1 and "ordered" in json.loads(result.stdout)["error"]
    assert not output_path.exists()
