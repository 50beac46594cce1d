"""Run the bundle benchmark on a tiny data directory."""

import json
import re

from benchmarks import bundles


def test_benchmark_prints_every_table(tmp_path, letter, capsys):
    letters = re.sub("[^a-z]", "", letter.lower())
    directory = tmp_path / "ciphers" / "archival" / "sample"
    directory.mkdir(parents=True)
    case = {"language": "en", "year": 1650, "multi_letter_share": 0.5}
    case |= {"tokens": len(letters), "distinct_symbols": len(set(letters))}
    (directory / "case.json").write_text(json.dumps(case))
    (directory / "truth.tsv").write_text("\n".join(f"{ord(item) - 80}\t{item}" for item in letters))
    bundles.main([str(tmp_path), "--seeds", "1", "--shuffles", "19"])
    output = capsys.readouterr().out
    assert "| Mean |  |  | 100.0% |" in output
    assert re.search(r"\| sample \| \d+% \| 9\d\.\d% \| \d\.\d% \| 3 \| 0 \|", output)
    assert re.search(r"\| Total \| \d \| ([1-9]) \| \1 \|", output)
