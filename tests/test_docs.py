"""The examples, links and commands in the documentation match the code."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from decifra.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def run_command(command_line):
    result = CliRunner().invoke(app, shlex.split(command_line.rpartition("decifra ")[2]))
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_has_excerpt(output, excerpt):
    """Check that `output` has the parts of `excerpt` in order. `…` stands for any text."""
    position = 0
    for part in filter(None, map(str.strip, re.split(r"[…\n]", excerpt))):
        assert part in output[position:]
        position = output.index(part, position) + len(part)


def test_readme_example_prints_the_reading_shown(monkeypatch):
    monkeypatch.chdir(ROOT)
    output = run_command(extract_code_blocks(ROOT / "README.md", "sh")[0])
    assert_has_excerpt(output, extract_code_blocks(ROOT / "README.md", "text")[0])


def test_walkthrough_commands_give_the_outputs_and_the_edition_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "bundle", tmp_path / "bundle"))
    page = (ROOT / "docs" / "walkthrough.md").read_text("utf-8")
    output, draft = Path("letter-1.txt").read_text("utf-8"), Path("draft.txt")
    steps = re.findall(r"```(sh|text)\n(.*?)```|\| `(.*?)` \| `(.*?)` \|", page, re.DOTALL)
    for language, block, old_text, new_text in steps:
        if language == "sh":
            output = "".join(map(run_command, block.splitlines()))
        elif language == "text":
            assert_has_excerpt(output, block)
        else:
            text = draft.read_text("utf-8")
            assert old_text in text
            draft.write_text(text.replace(old_text, new_text), "utf-8")
    with zipfile.ZipFile("letter-3.docx") as document:
        body = re.sub("<.*?>", "", document.read("word/document.xml").decode())
        assert b"The brother is not named." in document.read("word/footnotes.xml")
    assert "without a shot. The governor" in body
    assert "morning] morking (47: k → n)" in body
    assert "changed one bad" in body


@pytest.mark.parametrize("example", extract_code_blocks(ROOT / "docs" / "api.md", "python"))
def test_api_example_runs_and_prints(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(example, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_and_their_anchors_exist(page):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / (link or page.name)
        assert target.exists()
        assert not anchor or anchor in list_anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_commands_use_existing_options(page):
    commands = get_command(app).commands
    shell_text = "".join(extract_code_blocks(page, "sh"))
    for name, arguments in re.findall(r"decifra (\w+)(.*)", shell_text):
        valid_flags = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert set(re.findall(r"(?<= )--[\w-]+", arguments.partition("&&")[0])) <= valid_flags


def test_ci_runs_test_command_from_readme():
    test_command = extract_code_blocks(ROOT / "README.md", "sh")[1].strip()
    assert test_command in (ROOT / ".ci" / "run").read_text("utf-8")
