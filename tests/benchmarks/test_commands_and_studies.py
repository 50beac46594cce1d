"""Run the benchmarks of commands, batches, clusters and studies on tiny inputs."""

import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import decifra
from benchmarks.synthetic_keys import LANGUAGES

ROOT = Path(__file__).parents[2]
STUDY_SETTINGS = """corpus = "corpus.jsonl"
language = "en"
models = ["own", "all"]
lengths = 100
homophones = "simple"
orders = 3
ciphers = 1
max_steps = 1000
[periods]
late = [1800, 1899]
"""

requires_wait4 = pytest.mark.skipif(not hasattr(os, "wait4"), reason="needs Linux or macOS")


def run_benchmark(name, *arguments):
    """Return the cells of each row in the body of the table that the benchmark prints."""
    command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]
    # Some benchmarks change their working directory before they start processes.
    search_path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path}
    output = subprocess.check_output(command, env=environment, text=True)
    _header, _rule, *rows = output.strip().splitlines()
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


@pytest.fixture
def data_directory(tmp_path, letter):
    """Return a data directory in which every language's corpus repeats the example letter."""
    corpus = lzma.compress(json.dumps({"text": letter * 20, "year": 1750}).encode())
    for language in LANGUAGES:
        (tmp_path / "corpora" / language).mkdir(parents=True)
        (tmp_path / "corpora" / language / "test.jsonl.xz").write_bytes(corpus)
    return tmp_path


@pytest.fixture
def study_path(tmp_path):
    shutil.copy(ROOT / "examples" / "study" / "corpus.jsonl", tmp_path)
    (tmp_path / "study.toml").write_text(STUDY_SETTINGS, "utf-8")
    return tmp_path / "study.toml"


@requires_wait4
@pytest.mark.parametrize(
    ("job", "options", "server_rows"),
    [("convert", [], []), ("compare", ["--keep-cache"], [["", "server"]])],
)
def test_commands_benchmark_prints_each_interface(data_directory, job, options, server_rows):
    rows = run_benchmark("commands", data_directory, job, "--pages", 1, *options)
    assert [row[:2] for row in rows] == [
        [job, "command"],
        ["", "API"],
        *server_rows,
        ["models", "command"],
        ["--help", "command"],
    ]
    assert all(len(row) == 4 and row[-1].endswith(" MB") for row in rows)


@requires_wait4
def test_batches_benchmark_counts_correct_results(data_directory):
    rows = run_benchmark("batches", data_directory, "--documents", 1, "--keys", 1)
    assert [(row[0], row[-1]) for row in rows] == [
        *2 * [("detect", "1 of 1")],
        *2 * [("detect", "10 of 10")],
        *2 * [("match", "1 of 1")],
    ]


def test_cluster_benchmark_compares_one_and_two_workers(study_path):
    rows = run_benchmark("cluster", "--study", study_path, "--ciphers", 1)
    assert [(row[0], row[1], row[-1]) for row in rows] == [("1", "2", "True"), ("2", "2", "True")]


def test_study_real_benchmark_dates_cipher(study_path, tmp_path, letter):
    study = decifra.run_study(study_path, output=tmp_path / "results", jobs=1)
    encryption = decifra.encrypt(letter, homophones="simple", seed=0)
    case_directory = tmp_path / "ciphers" / "solved" / "example"
    case_directory.mkdir(parents=True)
    case = {"language": "en", "year": 1650, "tokens": len(encryption.symbols)}
    truth = map("{}\t{}\n".format, encryption.symbols, encryption.values, strict=True)
    (case_directory / "case.json").write_text(json.dumps(case), "utf-8")
    (case_directory / "cipher.txt").write_text(encryption.cipher, "utf-8")
    (case_directory / "truth.tsv").write_text("".join(truth), "utf-8")
    (row,) = run_benchmark("study_real", tmp_path, study.folder, "--order", 3, "--max-steps", 1000)
    name, year, *accuracies, period = row
    assert (name, year, period) == ("example", "1650", "late")
    assert [0 <= int(accuracy) <= 100 for accuracy in accuracies] == [True, True]
