import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.workbench_driver import find_browser

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.skipif(not find_browser(), reason="requires Chromium, Chrome or Edge")
def test_workbench_benchmark_prints_every_row(tmp_path):
    for name in ("copiale-p050", "copiale-p001-098"):
        directory = tmp_path / "ciphers" / "solved" / name
        directory.mkdir(parents=True)
        shutil.copy(REPOSITORY / "examples" / "letter.txt", directory / "cipher.txt")
    options = ["--repeats", "1", "--frames", "2", "--letters", "2", "--language", "en"]
    command = [sys.executable, "-m", "benchmarks.workbench", str(tmp_path), *options]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    assert output.count("| One page: ") == 4
    assert output.count("| 2 letters: ") == 8
    assert output.count("| Whole Copiale: ") == 9
