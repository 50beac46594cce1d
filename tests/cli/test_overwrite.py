"""No command replaces a file without `--overwrite`, nor ever an input or another output."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import decifra
from decifra.cli import app
from decifra.cli.key_output import write_key_file
from decifra.files import check_output_paths

ORIGINAL_CONTENT = b"a week of transcription\n"
# Each command line lacks its output path, and comes with one of its inputs and its API function.
COMMANDS = [
    ("solve cipher.txt --language en --year 1650 --save-key", "cipher.txt", "solve_together"),
    (
        "solve cipher.txt --language en --year 1650 --key key.txt --html",
        "key.txt",
        "solve_together",
    ),
    ("decode cipher.txt --language en --year 1650 --key key.txt --output", "key.txt", "decode"),
    ("align cipher.txt --language en --plaintext plain.txt --save-key", "plain.txt", "align_pairs"),
    ("detect cipher.txt --output", "cipher.txt", "detect"),
    ("encrypt plain.txt --output", "plain.txt", "encrypt"),
    ("encrypt plain.txt --save-key", "plain.txt", "encrypt"),
    ("convert cipher.txt --to plain --output", "cipher.txt", None),
    ("train plain.txt --language en --output", "plain.txt", None),
]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, letter):
    monkeypatch.chdir(tmp_path)
    encryption = decifra.encrypt(letter, homophones="simple", seed=0)
    Path("plain.txt").write_text(letter, "utf-8")
    Path("cipher.txt").write_text(encryption.cipher, "utf-8")
    write_key_file(encryption.key, Path("key.txt"))
    Path("existing.txt").write_bytes(ORIGINAL_CONTENT)


def invoke_command(command_line):
    return CliRunner().invoke(app, shlex.split(command_line))


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command_line, expected_message):
    files_before = read_all_files()
    result = invoke_command(command_line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert expected_message in f"{result.exception} {result.stderr}"
    assert read_all_files() == files_before


@pytest.mark.parametrize(("command_line", "input_file", "api_function"), COMMANDS)
def test_existing_file_and_input_are_refused_before_work(
    command_line, input_file, api_function, monkeypatch
):
    if api_function:  # `convert` and `train` check inside their API functions.
        monkeypatch.setattr(f"decifra.cli.{command_line.split()[0]}.{api_function}", None)
    assert_refused(f"{command_line} existing.txt", "existing.txt: the file exists")
    assert_refused(f"{command_line} ./{input_file} --overwrite", "also an input")


@pytest.mark.parametrize("command_line", [command_line for command_line, *_ in COMMANDS])
def test_overwrite_replaces_existing_file(command_line):
    result = invoke_command(f"{command_line} existing.txt --overwrite")
    assert result.exit_code == 0, result.output
    assert Path("existing.txt").read_bytes() not in (ORIGINAL_CONTENT, b"")


def test_every_command_with_an_output_file_has_overwrite():
    for name, command in get_command(app).commands.items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        # A study writes only into a directory that is new, empty or its own.
        writes_file = bool(flags & {"--output", "--save-key", "--html"}) and name != "study"
        assert ("--overwrite" in flags) == writes_file, name


def test_html_without_report_name_keeps_first_transcription():
    shutil.copy("cipher.txt", "second.txt")
    assert_refused("solve --html cipher.txt second.txt", "cipher.txt: the file exists")


def test_new_output_is_not_written_if_another_exists():
    assert_refused("encrypt plain.txt --save-key new.txt --output existing.txt", "--overwrite")


@pytest.mark.parametrize(
    "command_line",
    [
        "encrypt plain.txt --output new.txt --save-key ./new.txt",
        "solve cipher.txt --html existing.txt --save-key existing.txt --overwrite",
    ],
)
def test_two_outputs_with_one_path_are_refused(command_line):
    assert_refused(command_line, "two outputs have this path")


@pytest.mark.skipif(os.name == "nt", reason="links need privileges on Windows")
@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_link_to_input_is_refused(create_link):
    create_link(Path("link.txt"), "plain.txt")
    assert_refused("encrypt plain.txt --output link.txt --overwrite", "also an input")


def test_missing_parent_directory_is_refused():
    assert_refused("encrypt plain.txt --output missing/new.txt", "missing: no such directory")


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX device file")
def test_device_needs_no_overwrite():
    check_output_paths([Path(os.devnull)], overwrite=False)
