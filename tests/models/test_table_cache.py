"""Cached tables follow the source code that derives them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import decifra

MODEL_PATH = Path(__file__).parents[1] / "stored" / "format-2.model"
# Prints whether loading a table reads the model's counts, which a cache hit does not.
LOAD_TABLE_SCRIPT = """
import sys
from pathlib import Path
from unittest import mock

from decifra.models.registry import load_models
from decifra.models.storage import ModelFile

with mock.patch.object(
    ModelFile, "read_ngrams", autospec=True, side_effect=ModelFile.read_ngrams
) as read_ngrams:
    load_models(Path(sys.argv[1]))[0].get_ngram_automaton(3)
print("built" if read_ngrams.called else "cached")
"""


def test_table_is_rebuilt_only_when_a_source_dependency_changes(tmp_path):
    package_directory = tmp_path / "decifra"
    ignore = shutil.ignore_patterns("data", "web", "__pycache__")
    shutil.copytree(Path(decifra.__file__).parent, package_directory, ignore=ignore)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "DECIFRA_CACHE": str(tmp_path / "c")}

    def load_table():
        command = [sys.executable, "-c", LOAD_TABLE_SCRIPT, MODEL_PATH]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def edit_source(relative_path):
        with (package_directory / relative_path).open("a", encoding="utf-8") as file:
            file.write("\nEDITED = True\n")

    assert load_table() == "built"
    for dependency in ("text/normalization.py", "text/german.py", "models/bare_ngrams.py"):
        edit_source(dependency)
        assert load_table() == "built", dependency
    edit_source("models/registry.py")
    assert load_table() == "cached"
