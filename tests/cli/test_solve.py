import json
import subprocess
import sys
from pathlib import Path

import pytest

import decifra
from decifra.cli.pins import parse_pins

EXAMPLES = Path(__file__).parents[2] / "examples"
HINTS = ("--language", "en", "--year", "1650")


def run_command(*arguments):
    command = [sys.executable, "-m", "decifra", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_solve_prints_reading_and_key_of_example():
    process = run_command("solve", EXAMPLES / "letter.txt", *HINTS)
    assert process.returncode == 0
    assert "letter.txt: solved, English" in process.stdout
    assert "my lord i came to this town" in process.stdout
    assert "\nKey\n  a  " in process.stdout


def test_solve_prints_result_or_error_record_for_each_file(tmp_path):
    invalid_contents = {
        "empty": b"",
        "binary": bytes(range(256)) * 9,
        "larger than": b"12 " * 7_000_000,
    }
    for cause, data in invalid_contents.items():
        (tmp_path / cause[:3]).write_bytes(data)
    files = [
        *(tmp_path / cause[:3] for cause in invalid_contents),
        tmp_path / "none",
        EXAMPLES / "letter.txt",
    ]
    process = run_command("solve", *files, "--json", *HINTS)
    *errors, record = map(json.loads, process.stdout.splitlines())
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 4
    for error, file, cause in zip(errors, files, [*invalid_contents, "no such file"], strict=False):
        assert error["file"] == str(file)
        assert cause in error["error"]
    assert record["plaintext"] == "".join(token["value"] for token in record["tokens"])
    assert all(record["key"][token["symbol"]] == token["value"] for token in record["tokens"])
    assert (record["language"], record["model"], record["verdict"]) == ("en", "en-1600", "solved")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--language", "xx"], "unknown language"),
        (["--model", EXAMPLES / "letter.txt"], "damaged"),
        (["--save-key", EXAMPLES / "letter.txt"], "also an input"),
        (["--pin", "08=a", "--pin", "08=b"], "--pin 08=a and --pin 08=b"),
    ],
)
def test_invalid_option_prints_one_error_line(options, cause):
    process = run_command("solve", EXAMPLES / "letter.txt", *options)
    assert (process.returncode, process.stdout) == (1, "")
    (line,) = process.stderr.splitlines()
    assert cause in line


def test_key_saved_by_solve_decodes_encrypted_text(tmp_path):
    cipher, key = tmp_path / "cipher.txt", tmp_path / "key.csv"
    encrypted = run_command(
        "encrypt", EXAMPLES / "letter-plain.txt", "--seed", 4, "--output", cipher, "--json"
    )
    solved = run_command("solve", cipher, "--save-key", key, "--json", *HINTS)
    decoded = run_command("decode", cipher, "--key", key, "--json", *HINTS)
    assert (
        len({json.loads(process.stdout)["plaintext"] for process in (encrypted, solved, decoded)})
        == 1
    )


def test_help_imports_no_slow_library():
    code = (
        "import sys\nfrom decifra.cli import app\n"
        "app(['solve', '--help'], standalone_mode=False)\n"
        "print({'numpy', 'numba', 'fastapi', 'decifra.api'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.splitlines()[-1] == "set()"


def test_parse_pins_accepts_special_values_in_any_case():
    arguments = ["1=<DOUBLE>", "2=<null>", "2=", "3=_", "4=?", "5=Th", "==e"]
    expected = {"1": "<DOUBLE>", "2": "", "3": " ", "4": None, "5": "th", "=": "e"}
    assert parse_pins(arguments) == expected


def test_pinned_doubling_sign_repeats_previous_letter(tmp_path, letter):
    encryption = decifra.encrypt(letter, homophones="simple", doubling=True, seed=0)
    (symbol,) = (symbol for symbol, value in encryption.key.items() if value == "<DOUBLE>")
    path = tmp_path / "cipher.txt"
    path.write_text(encryption.cipher, "utf-8")
    process = run_command("solve", path, "--pin", f"{symbol}=<DOUBLE>", "--json", *HINTS)
    record = json.loads(process.stdout)
    assert record["key"][symbol] == "<DOUBLE>"
    assert "double" not in record["plaintext"]
    assert record["verdict"] == "solved"


def test_same_key_solves_usable_files_together_and_reports_others(tmp_path):
    cipher = EXAMPLES / "letter.txt"
    process = run_command(
        "solve", tmp_path / "none", cipher, cipher, "--same-key", "--json", *HINTS
    )
    error_record, first_record, second_record = map(json.loads, process.stdout.splitlines())
    assert process.returncode == 1
    assert "no such file" in error_record["error"]
    assert first_record == second_record
    assert first_record["verdict"] == "solved"


def test_same_key_saves_common_key_and_judges_each_file(tmp_path, letter):
    common, other = decifra.encrypt(letter, seed=1), decifra.encrypt(letter[:60], seed=2)
    paths = [tmp_path / "common.txt", tmp_path / "other.txt"]
    for path, encryption in zip(paths, (common, other), strict=True):
        path.write_text(encryption.cipher, encoding="utf-8")
    key_path = tmp_path / "key.txt"
    process = run_command("solve", *paths, "--same-key", "--save-key", key_path, "--json", *HINTS)
    records = [json.loads(line) for line in process.stdout.splitlines()]
    assert [(record["verdict"], record["shares_key"]) for record in records] == [
        ("solved", True),
        ("unsolved", False),
    ]
    assert decifra.decode(paths[0], key_path, language="en").plaintext == records[0]["plaintext"]
