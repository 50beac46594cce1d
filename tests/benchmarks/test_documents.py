"""Smoke tests of the segmentation and classification benchmarks."""

import json
import lzma
import random

import pytest

from benchmarks import kinds, streams


@pytest.fixture
def data_directory(tmp_path, letter):
    """A corpus of the example letter in each language, and one stream with its key."""
    record = json.dumps({"text": letter}) + "\n"
    for language in streams.LANGUAGES:
        path = tmp_path / "corpora" / language / "train.jsonl.xz"
        path.parent.mkdir(parents=True)
        path.write_bytes(lzma.compress((record * 12).encode(), preset=0))
    codes = [f"{number:02}" for number in range(3, 78, 3)]
    files = {
        "transcriptions/r190-example.txt": "".join(random.Random(0).choices(codes, k=200)),
        "keys/r191-example.txt": "".join(
            f"{code} - {chr(ord('a') + index)}\n" for index, code in enumerate(codes)
        ),
    }
    for name, text in files.items():
        path = tmp_path / "ciphers" / name
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path


def test_streams_benchmark_prints_generated_and_real_rows(data_directory, capsys):
    streams.main([str(data_directory), "--streams=1", "--families=triples", "--letters=200"])
    output = capsys.readouterr().out
    assert "| triples | " in output
    assert "| all | " in output
    assert "| r190 | 400 | 1.000 / 1.000 |" in output


def test_kinds_benchmark_prints_row_for_each_kind(data_directory, capsys):
    kinds.main([str(data_directory), "--ciphers=1"])
    rows = capsys.readouterr().out.strip().splitlines()[2:]
    assert len(rows) == 8
    assert rows[0].startswith("| simple substitution | 1.00 | 1.00 |")
