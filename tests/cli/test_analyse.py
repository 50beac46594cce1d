import json
from pathlib import Path

from typer.testing import CliRunner

import decifra
from decifra.cli import app

PLAINTEXT = (Path(__file__).parents[2] / "examples" / "letter-plain.txt").read_text(
    encoding="utf-8"
)


def test_analyse_segments_digit_stream_before_counting(tmp_path):
    encryption = decifra.encrypt(PLAINTEXT, unspaced=True, seed=0)
    path = tmp_path / "stream.txt"
    path.write_text(encryption.cipher)
    result = decifra.analyse(path)
    assert result.cuttings[0].rule == "codes of 2 digits"
    assert result.frequencies == {
        code: encryption.symbols.count(code) for code in encryption.symbols
    }
    assert decifra.analyse(path, boundary="char").symbol_count == 10
    assert "Likely kind: homophonic" in CliRunner().invoke(app, ["analyse", str(path)]).stdout


def test_analyse_prints_json_record_for_each_file(tmp_path):
    path = tmp_path / "cipher.txt"
    path.write_text(decifra.encrypt(PLAINTEXT, homophones="simple", seed=0).cipher)
    result = CliRunner().invoke(app, ["analyse", "--json", str(tmp_path / "none.txt"), str(path)])
    error_record, record = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert set(error_record) == {"file", "error"}
    assert (record["kind"], record["long_enough"]) == ("simple substitution", True)
    assert sum(record["frequencies"].values()) == record["token_count"]


def test_analyse_reports_unknown_kind_for_illegible_text(tmp_path):
    path = tmp_path / "faded.txt"
    path.write_text("#CIPHERTEXT\n? ? ? ?\n")
    result = CliRunner().invoke(app, ["analyse", str(path)])
    assert result.exit_code == 0
    assert "Likely kind: unknown" in result.stdout
