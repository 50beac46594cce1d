import base64
import csv
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from decifra import DecifraError
from decifra.study import runner
from decifra.study.runner import run_study

STORED_STUDY = Path(__file__).parents[1] / "stored" / "study-version-1"


def read_rows(study):
    with study.csv.open(encoding="utf-8-sig", newline="") as file:
        return [row | {"cpu_seconds": None} for row in csv.DictReader(file)]


def run_in_subdirectory(path, name="out", jobs=1, **options):
    return run_study(path, output=path.parent / name, jobs=jobs, **options)


def test_study_results_are_equal_on_one_and_two_cores(write_study):
    path = write_study()
    study = run_in_subdirectory(path)
    assert study.attacks == study.planned == len(read_rows(study)) == 2 * 3 * 4
    assert {row["model"] for row in read_rows(study)} == {"early", "late", "all", "modern"}
    own_accuracies = [
        float(row["accuracy"]) for row in read_rows(study) if row["model"] == row["period"]
    ]
    assert sum(own_accuracies) / len(own_accuracies) > 70
    assert read_rows(run_in_subdirectory(path, "two", jobs=2)) == read_rows(study)


def test_interrupted_study_reports_partial_results_and_resumes(write_study):
    def interrupt(progress):
        if progress.seconds_left:
            raise KeyboardInterrupt

    path, updates = write_study(), []
    with pytest.raises(KeyboardInterrupt):
        run_in_subdirectory(path, progress=interrupt)
    partial_study = run_in_subdirectory(path, report_only=True)
    assert (partial_study.attacks, partial_study.planned) == (8, 24)
    assert read_rows(run_in_subdirectory(path, progress=updates.append)) == read_rows(
        run_in_subdirectory(path, "whole")
    )
    assert [progress.done for progress in updates] == [8, 12, 16, 20, 24]


def test_killed_study_resumes_without_lost_or_duplicate_attacks(write_study):
    path = write_study(ciphers="20")
    database = path.parent / "out" / "study.sqlite"

    def read_stored_attacks():
        with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
            return set(connection.execute("SELECT * FROM attacks"))
        return set()

    command = [sys.executable, "-m", "decifra", "study", path, "--output", database.parent]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (database.exists() and read_stored_attacks()):
            time.sleep(0.01)
        process.kill()
        process.stderr.read()  # ends only when the workers, which share the pipe, have ended too
    attacks_before = read_stored_attacks()
    assert 0 < len(attacks_before) < 160
    assert read_rows(run_in_subdirectory(path)) == read_rows(run_in_subdirectory(path, "whole"))
    assert attacks_before < read_stored_attacks()


def test_resume_rejects_changed_settings_and_ignores_comments(write_study):
    path = write_study(ciphers="1")
    first = run_in_subdirectory(path)
    assert run_in_subdirectory(write_study(ciphers="1  # for now")) == first
    with pytest.raises(DecifraError, match="ciphers, seed changed"):
        run_in_subdirectory(write_study(seed="5"))
    with path.with_name("corpus.jsonl").open("a", encoding="utf-8") as corpus:
        corpus.write('{"text": "more"}\n')
    with pytest.raises(DecifraError, match="the corpus changed"):
        run_in_subdirectory(write_study(ciphers="1"))
    with closing(sqlite3.connect(first.folder / "study.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(DecifraError, match="format 2 needs a newer"):
        run_in_subdirectory(path)


def test_names_are_escaped_and_report_is_self_contained(write_study):
    tables = "[periods]\n'=1+1' = [1400, 1499]\n'<b>$x^$' = [1800, 1899]\n"
    study = run_in_subdirectory(write_study(tables, ciphers="2", model_letters="1500"))
    assert {row["period"] for row in read_rows(study)} == {"'=1+1", "<b>$x^$"}
    report = study.report.read_text(encoding="utf-8")
    assert "<b>" not in report
    assert report.count("<td>1,496</td>") == 4  # a model counts the starts of its 5-grams
    image_urls = re.findall(r'(?:src|href)="([^"]*)"', report)
    assert len(image_urls) == 5
    for image_url in image_urls:
        svg = base64.b64decode(image_url.removeprefix("data:image/svg+xml;base64,"))
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_both_solvers_attack_one_cipher(write_study):
    path = write_study(
        "[periods]\nlate = [1800, 1899]",
        ciphers="1",
        models='"own"',
        solvers='["thesis", "decifra"]',
    )
    decifra_row, thesis_row = read_rows(run_in_subdirectory(path))
    assert (decifra_row["solver"], thesis_row["solver"]) == ("decifra", "thesis")
    assert int(thesis_row["steps"]) > 100 * int(decifra_row["steps"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lengths": "[5000]"}, "too few for a cipher of 5,000"),
        ({"corpus": '"no"'}, "cannot be read"),
    ],
)
def test_invalid_study_creates_no_directory(write_study, tmp_path, changes, message):
    with pytest.raises(DecifraError, match=message):
        run_in_subdirectory(write_study(**changes))
    assert not (tmp_path / "out").exists()


def test_output_directory_with_other_files_is_refused(write_study):
    with pytest.raises(DecifraError, match="is not a study"):
        run_in_subdirectory(write_study(), ".")


@pytest.mark.parametrize("missing_module", ["matplotlib", "scipy"])
def test_missing_library_names_extra(write_study, monkeypatch, missing_module):
    monkeypatch.setattr(runner, "find_spec", lambda name: None if name == missing_module else name)
    with pytest.raises(DecifraError, match=r"decifra\[study\]"):
        run_in_subdirectory(write_study())


def test_other_release_reports_study_but_adds_no_attacks(write_study, monkeypatch):
    path = write_study(ciphers="1")
    study = run_in_subdirectory(path)
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as database, database:
        database.execute("DROP TABLE release")  # The earliest studies lack it.
    monkeypatch.setattr(runner, "version", lambda _: "9.0")
    assert run_in_subdirectory(path) == study
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as database, database:
        database.execute("DELETE FROM attacks WHERE cipher = 0")
    with pytest.raises(DecifraError, match=r"decifra 0\.1\.0 made the results so far.* 9\.0"):
        run_in_subdirectory(path)
    assert "4 of 8 attacks by decifra 0.1.0" in run_in_subdirectory(
        path, report_only=True
    ).report.read_text("utf-8")
    monkeypatch.setattr(runner, "version", lambda _: "0.1.0")
    assert run_in_subdirectory(path).attacks == 8


def test_concurrent_run_is_refused(write_study):
    path, refused_stages = write_study(ciphers="1"), []

    def start_second_run(progress):
        if not progress.done:
            with pytest.raises(DecifraError, match="another run is working here"):
                run_in_subdirectory(path)
            refused_stages.append(progress.stage)

    assert run_in_subdirectory(path, progress=start_second_run).attacks == 8
    assert refused_stages == ["models", "attacks"]


def test_study_stored_by_first_release_opens_and_resumes(tmp_path, monkeypatch):
    """Release 0.1.0 wrote `results` when it was interrupted, and `expected.csv` after resuming."""
    shutil.copytree(STORED_STUDY, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "study.toml"
    with (tmp_path / "expected.csv").open(encoding="utf-8-sig", newline="") as file:
        expected_rows = [row | {"cpu_seconds": None} for row in csv.DictReader(file)]

    partial_study = run_in_subdirectory(path, "results", report_only=True)
    assert (partial_study.attacks, partial_study.planned) == (8, 16)
    stored_rows = read_rows(partial_study)
    assert stored_rows == [row for row in expected_rows if row["cipher"] == "1"]
    assert "8 of 16 attacks by decifra 0.1.0" in partial_study.report.read_text("utf-8")

    monkeypatch.setattr(runner, "version", lambda _: "0.1.0")  # Other releases may not resume it.
    updates = []
    study = run_in_subdirectory(path, "results", progress=updates.append)
    assert [(update.stage, update.done) for update in updates] == [
        ("attacks", done_count) for done_count in (8, 12, 16)
    ]
    rows = read_rows(study)
    assert [row for row in rows if row["cipher"] == "1"] == stored_rows
    # The scores of new attacks depend on the solver, which may improve.
    key_columns = ["period", "length", "homophones", "cipher", "document", "model", "order"]
    assert [[row[name] for name in key_columns] for row in rows] == [
        [row[name] for name in key_columns] for row in expected_rows
    ]
