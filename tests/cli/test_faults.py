"""A closed pipe, a full disk or Ctrl-C ends any command with one line, or none."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LETTER = Path(__file__).parents[2] / "examples" / "letter.txt"
COMMANDS = [["convert", str(LETTER), "--to", "plain"], ["--version"]]


def run_command(arguments, output):
    command = [sys.executable, "-m", "decifra", *arguments]
    return subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True, check=False)


@pytest.mark.parametrize("arguments", COMMANDS)
def test_closed_pipe_exits_without_message(arguments):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "wb") as pipe:
        result = run_command(arguments, pipe)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", COMMANDS)
def test_full_disk_prints_one_error_line(arguments):
    with Path("/dev/full").open("wb") as full:
        result = run_command(arguments, full)
    assert (result.returncode, result.stderr) == (1, "decifra: No space left on device\n")


RAISE_SIGINT = "signal.raise_signal(signal.SIGINT)"
INTERRUPTIONS = {
    "plain": RAISE_SIGINT,
    "converted": f"try: {RAISE_SIGINT}\n    except BaseException: raise ImportError",
    "swallowed": f"ctypes.CFUNCTYPE(None)(lambda: {RAISE_SIGINT})()\n    "
    "for _ in range(6000): time.sleep(0.1)",
    "threaded": f"threading.Thread(target=time.sleep, args=[600]).start(); {RAISE_SIGINT}",
}


@pytest.mark.parametrize("scenario", INTERRUPTIONS)
def test_sigint_exits_130_without_traceback(scenario):
    script = (
        "import ctypes, signal, threading, time\nfrom decifra import __main__, cli\n"
        f"def command():\n    {INTERRUPTIONS[scenario]}\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "cli.main = command\n__main__.main()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (130, b"")


def test_directory_as_output_is_refused_before_work(tmp_path):
    result = run_command(
        ["decode", "missing.txt", "--key", "missing.key", "-o", str(tmp_path)], None
    )
    assert result.stderr == f"decifra: {tmp_path}: this is a directory, not a file\n"


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_command_succeeds_with_closed_stdout():
    command = ["sh", "-c", '"$@" >&-', "sh", sys.executable, "-m", "decifra", "detect", LETTER]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_output_is_utf_8_in_any_locale(tmp_path):
    (tmp_path / "signs.txt").write_text("♃ ☿ ♃ ω\n" * 3, "utf-8")
    legacy_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "decifra", "convert", tmp_path / "signs.txt", "--to", "plain"]
    assert "♃ ☿".encode() in subprocess.check_output(command, env=os.environ | legacy_locale)
