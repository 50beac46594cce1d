"""Tests of the runner for small inputs with expected results."""

import json

import pytest

from benchmarks import cases


@pytest.mark.parametrize(
    ("plaintext", "expected"), [("send help", 1), ("sendahelp", 8 / 9), ("sen?help", 7 / 8)]
)
def test_letter_accuracy_counts_extra_and_unknown_values(plaintext, expected):
    assert cases.compute_letter_accuracy(plaintext, "Send 12, help!") == expected


def test_failed_command_gives_row_and_exit_status(tmp_path, capsys):
    directory = tmp_path / "cases" / "missing-file"
    directory.mkdir(parents=True)
    case = {"arguments": ["solve", "absent.txt"], "expected_plaintext": "text"}
    (directory / "case.json").write_text(json.dumps(case), encoding="utf-8")
    assert cases.main([str(tmp_path)]) == 1
    output = capsys.readouterr().out
    assert "| missing-file | FAIL | " in output
    assert "absent.txt" in output
