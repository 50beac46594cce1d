"""`align_together` and `validate`, on letters that share a key."""

import json
import random
import re
import threading
from itertools import batched
from pathlib import Path

import pytest
from typer.testing import CliRunner

from decifra import DecifraError, align, align_together, decode, parse_document, validate
from decifra.cli import app
from decifra.keys import parse_key, read_key

TEXT = (Path(__file__).parents[2] / "examples" / "letter-plain.txt").read_text(encoding="utf-8")
LETTERS = re.sub("[^a-z]", "", TEXT.lower())
PARTS = list(map("".join, batched(LETTERS, len(LETTERS) // 3 + 1, strict=False)))


def create_key(seed):
    """Return a code for each letter."""
    codes = random.Random(seed).sample(range(10, 40), 26)
    return dict(zip("abcdefghijklmnopqrstuvwxyz", map(str, codes), strict=True))


CODES = create_key(1)
KEY = {code: letter for letter, code in CODES.items()}


def encrypt_part(text, codes=CODES, separator=" "):
    return parse_document(separator.join(map(codes.get, text)), text[:8])


DOCUMENTS = list(map(encrypt_part, PARTS))


def test_align_together_gives_one_key():
    results = align_together(DOCUMENTS, texts=PARTS, language="en")
    assert [result.plaintext for result in results] == PARTS
    assert all(result.key == {CODES[letter]: letter for letter in LETTERS} for result in results)
    assert results[0].support[CODES["e"]] == LETTERS.count("e")


def test_align_together_learns_from_letters_too_short_to_align_alone():
    units = re.findall("the|and|[dhlmnrstv][aeiou]|.", LETTERS)
    codes = {unit: str(100 + index) for index, unit in enumerate(sorted(set(units)))}
    parts = list(batched(units, 25, strict=False))
    documents = [parse_document(" ".join(map(codes.get, part))) for part in parts]
    results = align_together(documents, texts=list(map("".join, parts)), language="en")
    values = [token.value for result in results for token in result.tokens]
    assert sum(map(str.__eq__, map(str, values), units, strict=True)) > 0.97 * len(units)


def test_align_together_keeps_each_plaintext_with_its_cipher():
    texts = [PARTS[0] + "your servant", "a heading " + PARTS[1], PARTS[2][40:110]]
    results = align_together(DOCUMENTS, texts=texts, language="en")
    assert [result.plaintext for result in results[:2]] == PARTS[:2]
    assert results[0].unmatched == [(len(PARTS[0]), "yourservant")]
    assert results[1].unmatched == [(0, "aheading")]
    assert "".join(filter(None, results[2].known)) == texts[2]


def test_align_together_refuses_only_pair_with_wrong_plaintext():
    results = align_together(DOCUMENTS, texts=[PARTS[0], PARTS[1][::-1], PARTS[2]], language="en")
    assert [result.fits for result in results] == [True, False, True]
    assert (results[1].key, results[2].plaintext) == ({}, PARTS[2])
    assert results[0].key.items() <= KEY.items()


def test_align_together_sets_apart_letter_in_other_key():
    documents = [DOCUMENTS[0], encrypt_part(PARTS[1], create_key(2)), DOCUMENTS[2]]
    results = align_together(documents, texts=PARTS, language="en")
    assert [result.shares_key for result in results] == [True, False, True]
    assert [result.plaintext for result in results] == PARTS
    assert results[0].key.items() <= KEY.items()
    assert "key of its own" in results[1].reason


def test_align_together_segments_digit_streams_alike():
    table = [*"1357", *(f"{first}{second}" for first in "246" for second in "0123456789")]
    codes = dict(zip(sorted(set(LETTERS), key=LETTERS.count, reverse=True), table, strict=False))
    documents = [encrypt_part(part, codes, "") for part in PARTS]
    results = align_together(documents, texts=PARTS, language="en")
    assert [token.symbol for result in results for token in result.tokens] == [
        codes[letter] for letter in LETTERS
    ]


def test_align_together_rejects_unequal_counts():
    with pytest.raises(DecifraError, match="ciphers is 3, and of texts 2"):
        align_together(DOCUMENTS, texts=PARTS[:2])


def test_align_extends_key_and_lists_contradicted_entries():
    lines = [f"{CODES['e']} - x", f"{CODES['t']} - T", f"{CODES['u']} - v", "99 - Roma"]
    key = parse_key("\n".join(["#KEY: partial", *lines]))
    result = align(encrypt_part(LETTERS), text=LETTERS, key=key, language="en")
    assert result.contradictions == [(CODES["e"], "x", "e", LETTERS.count("e"), 0, True)]
    assert result.plaintext == LETTERS.replace("u", "v")
    assert [result.sources[LETTERS.index(letter)] for letter in "te"] == ["key", "plaintext"]
    entries = {entry.code: entry for entry in result.build_key().entries}
    assert [entries[code].value for code in (CODES["e"], CODES["t"], "99")] == ["e", "T", "Roma"]
    assert entries[CODES["a"]].get_annotation("source") == "plaintext"
    assert result.build_key().headers == key.headers


def test_align_keeps_entry_that_one_token_contradicts_and_any_pin():
    codes = [*map(CODES.get, PARTS[0])]
    codes[50] = "99"
    document, pins = parse_document(" ".join(codes)), {CODES["e"]: "x"}
    result = align(document, text=PARTS[0], key={"99": "z"}, pins=pins, language="en")
    assert [(item.code, item.is_replaced) for item in result.contradictions] == [
        (CODES["e"], False),
        ("99", False),
    ]
    assert (result.key["99"], result.key_sources[CODES["e"]]) == ("z", "pin")


def test_align_reports_entries_of_unrelated_key():
    other_key = {code: letter for letter, code in create_key(2).items()}
    result = align(encrypt_part(LETTERS), text=LETTERS, key=other_key, language="en")
    assert "".join(result.known) == LETTERS
    assert len(result.contradictions) > 15


def test_align_refuses_unrelated_plaintext_despite_true_key():
    assert not align(DOCUMENTS[0], text=PARTS[1], key=KEY, language="en").fits


def test_align_reads_alternative_that_plaintext_confirms():
    codes = [*map(CODES.get, PARTS[0])]
    index = PARTS[0].index("a", 50)
    codes[index] = "19/4?"  # t, or else a
    document = parse_document("#CIPHERTEXT\n" + " ".join(codes))
    result = align(document, text=PARTS[0], language="en", boundary="space")
    assert result.ciphertext.tokens[index].alternatives == (CODES["a"],)
    assert (result.plaintext, result.conflicts) == (PARTS[0], [])


@pytest.mark.parametrize(
    ("cipher", "text"),
    [
        (" ".join(map(str, range(100, 160))), LETTERS[:400]),
        ("10 11 12 10 13 14 15 16 17 18", LETTERS[:200]),
        (" ".join(map(CODES.get, LETTERS[:150])), LETTERS[::-1][:150]),
    ],
    ids=["no repeats", "one repeat", "unrelated"],
)
def test_refusal_never_cites_full_agreement(cipher, text):
    result = align(parse_document(cipher), text=text, language="en")
    assert not result.fits
    assert re.search(r"only [0-7]?\d% .* at least|may be a coincidence", result.reason)


@pytest.fixture
def file_arguments(tmp_path, monkeypatch):
    """Write the letters and their plaintexts, and return the arguments that name them."""
    monkeypatch.chdir(tmp_path)
    arguments = ["--language", "en"]
    for index, (document, part) in enumerate(zip(DOCUMENTS, PARTS, strict=True)):
        Path(f"{index}.txt").write_text(document.text)
        Path(f"{index}-plain.txt").write_text(part)
        arguments += [f"{index}.txt", "--plaintext", f"{index}-plain.txt"]
    return arguments


def test_align_command_reports_unusable_file_and_saves_key_of_others(file_arguments):
    Path("1-plain.txt").unlink()
    Path("key.txt").write_text(f"#KEY\n{CODES['e']} - x\n{CODES['t']} - t\n")
    command = ["align", *file_arguments, "--key", "key.txt"]
    result = CliRunner().invoke(app, [*command, "--json", "--save-key", "new.csv"])
    first, second, third = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, second["file"], "error" in second) == (1, "1.txt", True)
    assert first["key"] == third["key"]
    assert read_key("new.csv").values == {code: (value,) for code, value in first["key"].items()}
    assert f"{CODES['e']} is 'x' in the key" in CliRunner().invoke(app, command).stdout


def test_align_command_needs_plaintext_for_each_cipher(file_arguments):
    result = CliRunner().invoke(app, ["align", *file_arguments[:-2]])
    assert (result.exit_code, "ciphers is 3, and of plaintexts 2" in result.stderr) == (1, True)


def test_validate_command_tries_key_from_other_letters(file_arguments):
    output = CliRunner().invoke(app, ["validate", *file_arguments, "--shuffles", "19", "--json"])
    records = list(map(json.loads, output.stdout.splitlines()))
    assert records[1]["key_files"] == ["0.txt", "2.txt"]
    assert [(record["passes"], record["p_value"]) for record in records] == [(True, 0.05)] * 3
    assert records[0]["accuracy"]["value"] == 1
    assert records[0]["accuracy"]["shuffled_mean"] < 0.15
    assert "100.0% agree with the letter's own plaintext" in records[0]["summary"]


def test_validate_does_not_use_held_out_letter_for_its_key():
    documents = [DOCUMENTS[0], encrypt_part(PARTS[1], create_key(2)), DOCUMENTS[2]]
    results = validate(documents, texts=PARTS, language="en", shuffles=19)
    assert not results[1].passes
    assert results[1].accuracy.value < 0.3


def test_validate_solves_other_letters_without_plaintexts():
    results = validate(DOCUMENTS, language="en", year=1650, shuffles=19, jobs=1)
    assert [(result.key_source, result.passes) for result in results] == [("search", True)] * 3
    assert results[0].accuracy is None


def test_validate_fails_key_that_only_matches_letter_frequencies():
    shuffled_text = "".join(random.Random(1).sample(LETTERS, len(LETTERS)))
    documents = [encrypt_part(LETTERS), encrypt_part(shuffled_text)]
    results = validate(documents, key=KEY, language="en", shuffles=19)
    assert [result.passes for result in results] == [True, False]


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        (DOCUMENTS[:1], {}, "at least 2 usable letters, got 1"),
        (DOCUMENTS[:1] * 2, {}, "the same cipher text"),
        (DOCUMENTS, {"shuffles": 5}, "shuffles must be from 19 to 9,999, got 5"),
    ],
)
def test_validate_rejects_invalid_arguments(documents, options, message):
    with pytest.raises(DecifraError, match=message):
        validate(documents, language="en", **options)


def test_validate_stops_when_cancelled():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(DecifraError, match="stopped"):
        validate(DOCUMENTS, language="en", cancel=cancel)


def test_align_and_decode_read_across_a_null_inside_a_code():
    rng = random.Random(0)
    pairs = [first + second for first in "012345789" for second in "012345789"]
    code_by_letter = dict(zip(sorted(set(LETTERS)), rng.sample(pairs, 26), strict=False))

    def encrypt_letter(letter):
        code, draw = code_by_letter[letter], rng.random()
        return ["6".join(code)] if draw < 0.04 else ["6", code] if draw < 0.12 else [code]

    parts = [
        [symbol for letter in part[:150] for symbol in encrypt_letter(letter)] for part in PARTS
    ]
    documents = [parse_document("".join(symbols)) for symbols in parts]
    results = align_together(documents, texts=[part[:150] for part in PARTS], language="en")
    assert [[token.symbol for token in result.tokens] for result in results] == parts
    assert results[0].key.items() <= {("6", ""), *((v, k) for k, v in code_by_letter.items())}
    decoding = decode(documents[0], results[0].build_key(), language="en")
    assert decoding.plaintext == PARTS[0][:150]
    assert decoding.ciphertext.tokens == results[0].ciphertext.tokens
