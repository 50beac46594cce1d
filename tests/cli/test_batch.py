import json
import re
from operator import attrgetter
from pathlib import Path

import pytest
from typer.testing import CliRunner

import decifra
from benchmarks.loopback import start_loopback_cluster
from decifra.cli import app, batch
from decifra.parallel.workers import open_workers

EXAMPLES = Path(__file__).parents[2] / "examples"
FILES = ["a.txt", "missing.txt", "./b.txt", "a.txt", "b.txt", "a.txt", "b.txt"]
COMMANDS = [
    ["solve", "--model", "mine", "--key", "keys/part.csv", "--letters-only"],
    ["match", "--keys", "keys", "--model", "mine"],
    ["detect"],
]


@pytest.fixture(scope="module")
def scheduler():
    with start_loopback_cluster(1) as (address, _):
        yield address


@pytest.fixture
def input_files(tmp_path, monkeypatch, letter):
    """Write ciphers, keys and a user model that the Dask worker cannot read."""
    monkeypatch.chdir(tmp_path)
    decifra.train([EXAMPLES / "letter-plain.txt"], language="en", name="mine")
    Path("keys").mkdir()
    for index, name in enumerate("ab"):
        encryption = decifra.encrypt(letter, homophones="simple", seed=0)
        Path(f"{name}.txt").write_text(" ".join(encryption.symbols[index * 50 :]), encoding="utf-8")
    rows = [f"{code},{value}\n" for code, value in encryption.key.items()]
    Path("keys/whole.csv").write_text("code,value\n" + "".join(rows), encoding="utf-8")
    Path("keys/part.csv").write_text("code,value\n" + "".join(rows[:5]), encoding="utf-8")


def invoke_json(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    output = re.sub(r'"search_seconds": [^,}]+', '"search_seconds": 0', result.stdout)
    return result.exit_code, [json.loads(record) for record in output.splitlines()]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_processes_and_cluster_match_single_core_results(
    input_files, scheduler, monkeypatch, command
):
    status, records = expected = invoke_json(*command, *FILES, "--jobs", "1")
    assert status == 1
    assert [record["file"] for record in records] == FILES
    assert ["error" in record for record in records] == [name == "missing.txt" for name in FILES]
    assert invoke_json(*command, *FILES, "--scheduler", scheduler) == expected
    monkeypatch.setattr(batch, "_BREAK_EVEN_SECONDS", 0)
    assert invoke_json(*command, *FILES, "--jobs", "2") == expected


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_scheduler_failure_gives_error_record_for_each_file(input_files, command):
    status, records = invoke_json(*command, "a.txt", "b.txt", "--scheduler", "")
    assert status == 1
    assert ["address is empty" in record["error"] for record in records] == [True, True]


def test_solve_passes_thesis_method_to_api(input_files, monkeypatch):
    monkeypatch.setattr("decifra.ciphers.thesis.solver.RESTART_COUNT", 1)
    arguments = ["solve", "a.txt", "--language", "en", "--method", "thesis"]
    status, (record,) = invoke_json(*arguments)
    assert status == 0
    assert record["plaintext"] == decifra.solve("a.txt", language="en", method="thesis").plaintext
    status, (record,) = invoke_json(*arguments, "--crib", "the")
    assert status == 1
    assert "takes no cribs" in record["error"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_map_documents_returns_error_for_unreadable_file_and_continues(jobs):
    path = f"{EXAMPLES}/./letter.txt"
    with open_workers(jobs) as workers:
        error, name = batch.map_documents(workers, attrgetter("name"), ["missing.txt", path])
    assert "no such file" in str(error)
    assert name == path
