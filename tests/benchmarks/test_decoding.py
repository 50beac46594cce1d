"""Smoke tests of `benchmarks.decoding` and `benchmarks.edition`, on data from the examples."""

import json
import lzma
from pathlib import Path

import pytest

import decifra
from benchmarks import edition
from benchmarks.decoding import main
from decifra.keys import Key, format_key

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    records = map(json.loads, (EXAMPLES / "study" / "corpus.jsonl").read_bytes().splitlines())
    corpus = json.dumps({"text": " ".join(record["text"] for record in records)})
    encryption = decifra.encrypt((EXAMPLES / "letter-plain.txt").read_text("utf-8"), seed=0)
    catalog = json.dumps({"file": "k1-key.txt", "opens": ["r1-letter.txt"]})
    for name, content in {
        "corpora/en/test.jsonl.xz": lzma.compress(corpus.encode()),
        "ciphers/transcriptions/r1-letter.txt": encryption.cipher.encode(),
        "ciphers/keys/k1-key.txt": format_key(Key.from_mapping(encryption.key)).encode(),
        "ciphers/keys/index.jsonl": catalog.encode(),
    }.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


@pytest.mark.parametrize(
    ("part", "expected_text"),
    [
        ("pairs", "| r1 | k1 | en | 100% | True | 1 | True |"),
        ("opens", "| Another key | Shuffled text | Reversed text |"),
        ("slips", "| polyphonic | "),
        ("pages", "| mixed | 1 | "),
        ("decoys", "| r1 | True | True | 0 |"),
        ("groups", "| homophones | 500 | 100% | 0 |"),
    ],
)
def test_part_prints_its_table(data_directory, capsys, part, expected_text):
    main([str(data_directory), part, "--language", "en", "--scale", "0.004"])
    assert expected_text in capsys.readouterr().out


@pytest.mark.parametrize(
    ("part", "expected_text"),
    [("keys", "| True | True | True |"), ("errors", "| nomenclator | "), ("revisions", "| 500 | ")],
)
def test_edition_part_prints_its_table(data_directory, capsys, part, expected_text):
    edition.main([str(data_directory), part, "--language", "en", "--scale", "0.004"])
    assert expected_text in capsys.readouterr().out
