"""The command `edition`, from a draft to the saved edition."""

import json
import shutil
from pathlib import Path

import docx
import pytest
from typer.testing import CliRunner

import decifra
from decifra.cli import app
from decifra.keys import Key, format_key

MODEL = ["--language", "en", "--year", "1650"]


def run_command(*arguments):
    return CliRunner().invoke(app, [*arguments, *MODEL])


@pytest.fixture(autouse=True)
def letter_files(tmp_path, monkeypatch, letter):
    """Write a letter with one scribal error, its key, and a key that has k for every c."""
    monkeypatch.chdir(tmp_path)
    encryption = decifra.encrypt(letter.replace("evening", "evenqng"), language="en", seed=1)
    Path("letter.txt").write_text(encryption.cipher)
    key_text = format_key(Key.from_mapping(encryption.key))
    Path("key.txt").write_text(key_text)
    Path("wrong-key.txt").write_text(key_text.replace("- c\n", "- k\n"))


def test_edited_text_is_kept_when_key_is_corrected():
    run_command("edition", "letter.txt", "--key", "wrong-key.txt", "--save-text", "draft.txt")
    draft = Path("draft.txt").read_text("utf-8")
    assert draft.startswith("my lord i kame to")
    edited = draft.replace("my lord i", "My Lord,{His patron.} I").replace("evenqng", "evening")
    Path("draft.txt").write_text(edited, "utf-16")
    arguments = ["edition", "letter.txt", "--key", "key.txt", "--text", "draft.txt"]
    record = json.loads(run_command(*arguments, "-o", "letter.docx", "--json").stdout)
    assert record["text"].startswith("My Lord,{His patron.} I came to")
    assert [entry["reading"] for entry in record["apparatus"]] == ["evenqng"]
    assert record["scribal_errors"] == []
    assert "My Lord, I came to" in docx.Document("letter.docx").paragraphs[1].text


@pytest.mark.parametrize("command", ["decode", "edition", "solve"])
def test_scribal_error_is_listed_with_correction(command):
    output = run_command(command, "letter.txt", "--key", "key.txt").stdout
    assert "gives q, probably for i" in output and "Tokens by source: key" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--save-text", "wrong-key.txt"], "the file exists"),
        (["--text", "a.txt", "--save-text", "a.txt", "--overwrite"], "also an input"),
        (["--text", "a.txt", "--text", "b.txt"], "once for each of the 1 ciphers, got 2"),
        (["-o", "letter.pdf"], "--output must end in one of"),
        (["--format", "docx"], "add --output"),
    ],
)
def test_unusable_options_are_refused(options, message):
    assert message in str(
        run_command("edition", "letter.txt", "--key", "key.txt", *options).exception
    )


def test_documented_python_example_runs():
    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples", "examples")
    page = (root / "docs" / "edition.md").read_text("utf-8")
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert "My Lord, I came" in docx.Document("letter.docx").paragraphs[2].text


def test_error_in_text_names_its_file_and_line():
    Path("draft.txt").write_text("my lord\ni [came")
    run = run_command("edition", "letter.txt", "--key", "key.txt", "--text", "draft.txt")
    assert run.exit_code == 1 and "draft.txt, line 2: the bracket [" in run.stderr
