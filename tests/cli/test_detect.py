import json

import pytest
from typer.testing import CliRunner

from decifra.cli import app
from decifra.errors import DecifraError

WORDS = "je vous prie de me faire savoir"
CODES = "41 17 93 28 65 17 30 82 41 59 76 28 13 93 50 64\n"
TEXT = f"{CODES}{CODES}12 55 {WORDS} 71 38\n{CODES}"
TAGGED = TEXT.replace(WORDS, f"<CLEARTEXT FR {WORDS}>")


def invoke_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def letter(tmp_path):
    (tmp_path / "letter.txt").write_bytes(TEXT.encode())
    return tmp_path / "letter.txt"


def test_detect_prints_tags_or_colour_and_saves_output(letter):
    assert invoke_command("detect", letter).stdout == TAGGED
    assert f"{WORDS}\x1b[0m 71 38" in invoke_command("detect", letter, "--colour").stdout
    invoke_command("detect", letter, "-o", letter.with_name("out.txt"))
    assert letter.with_name("out.txt").read_bytes() == TAGGED.encode()
    assert isinstance(invoke_command("detect", letter, "-o", letter).exception, DecifraError)


def test_detect_continues_after_unusable_file(letter):
    result = invoke_command("detect", letter.with_name("missing.txt"), letter, "--json")
    error_record, record = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert "no such file" in error_record["error"]
    span = record["lines"][2]["spans"][0]
    assert (record["language"], span["start"], span["end"]) == ("fr", 6, 6 + len(WORDS))


def test_detect_prints_table_for_directory(letter):
    letter.with_name("cipher.txt").write_text(CODES * 3)
    _, cipher_row, mixed_row = invoke_command("detect", letter.parent).stdout.splitlines()
    assert cipher_row.split()[-2:] == ["0.0%", "-"]
    assert mixed_row.split()[-3:] == ["19.4%", "fr", "100%"]


def test_check_reports_missing_tag_and_evaluate_scores_methods(letter):
    assert "line 3: no tag" in invoke_command("detect", "--check", letter).stdout
    letter.write_text(TAGGED)
    assert "no likely faults" in invoke_command("detect", "--check", letter).stdout
    rows = invoke_command("evaluate", letter, "--method", "all", "--json").stdout.splitlines()
    default, baseline, *_ = map(json.loads, rows)
    assert (
        default["by_symbols"]["digits"]["f1"]
        == default["by_language"]["fr"]["line_language"]
        == 100
    )
    assert baseline["total"]["precision"] < 50
    assert "Symbols (sequence)" in invoke_command("evaluate", letter, "--joined").stdout
