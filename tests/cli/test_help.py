"""Each command's help has an example that runs, and the commands' options agree."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from decifra.cli import app

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMANDS = get_command(app).commands


def invoke_command(*arguments, **options):
    return CliRunner().invoke(app, arguments, prog_name="decifra", **options)


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    """Change to a directory with the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for directory in ("keys", "letters", "transcriptions"):
        Path(directory).mkdir()
    for name in ("text.txt", "edition.txt", "letters/one.txt"):
        shutil.copy(EXAMPLES / "letter-plain.txt", name)
    invoke_command(
        "encrypt", "text.txt", "--seed", "1", "-o", "letter.txt", "--save-key", "key.txt"
    )
    for name in ("letter1.txt", "letter2.txt"):
        shutil.copy("letter.txt", name)
    shutil.copy("key.txt", "keys")
    shutil.copy(EXAMPLES / "letter.txt", "transcriptions")


@pytest.mark.usefixtures("example_files")
@pytest.mark.parametrize("name", COMMANDS)
def test_help_example_runs(name):
    (example,) = re.findall("Example: decifra (.*)", invoke_command(name, "--help").stdout)
    assert COMMANDS[name].callback.__doc__.rstrip().endswith(example)  # on one line
    command, *arguments = shlex.split(example)
    assert command == name
    if name in ("solve", "serve", "study", "convert"):  # long jobs, which have tests of their own
        COMMANDS[name].make_context(name, arguments)
    else:
        result = invoke_command(command, *arguments)
        assert result.exit_code == 0, result.output
        assert "\x1b" not in result.output


def test_option_has_same_flags_in_every_command():
    signatures = {}
    for command in COMMANDS.values():
        for option in command.params:
            if option.opts[0].startswith("--"):
                signature = option.opts, option.is_flag
                assert signatures.setdefault(option.opts[0], signature) == signature


def test_shell_completes_commands_and_options():
    def get_completions(words):
        environment = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return invoke_command(
            env=environment | {"_DECIFRA_COMPLETE": "complete_bash"}
        ).stdout.split()

    assert get_completions("decifra de") == ["detect", "decode"]
    assert get_completions("decifra solve --lang") == ["--language"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_metavars_instead_of_python_types(name):
    help_text = invoke_command(name, "--help").stdout
    assert re.fullmatch(
        rf"Usage: decifra {name} \[OPTIONS\]( [A-Z]+(\.\.\.)?)*", help_text.splitlines()[0]
    )
    assert not re.search(r"<[a-z]|[{}]", help_text)
