"""Run the alignment benchmark on a tiny data directory."""

import json
import lzma
import re

from benchmarks import aligning, streams


def create_data_directory(directory, text):
    letters = re.sub("[^a-z]", "", text.lower())[:200]
    codes = [str(ord(letter) - 80) for letter in letters]
    case_path = f"ciphers/solved/{aligning.SPEED_CIPHER}"
    files = {f"ciphers/{name}": " ".join(codes) for name in aligning.PARSED_FILES} | {
        f"{case_path}/cipher.txt": " ".join(codes),
        f"{case_path}/case.json": json.dumps({"language": "en", "family": "simple"}),
        f"{case_path}/truth.tsv": "\n".join(map("\t".join, zip(codes, letters, strict=True))),
    }
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content, encoding="utf-8")
    record = json.dumps({"text": " ".join([text] * 10), "year": 1650})
    (directory / "corpora" / "en").mkdir(parents=True)
    (directory / "corpora" / "en" / "test.jsonl.xz").write_bytes(lzma.compress(record.encode()))


def test_benchmark_prints_every_table(tmp_path, letter, capsys, monkeypatch):
    monkeypatch.setattr(streams, "LANGUAGES", ("en",))
    create_data_directory(tmp_path, letter)
    limits = ["--seeds", "1", "--pages", "1", "--characters", "2000", "--families", "classes"]
    aligning.main([str(tmp_path), "--only", aligning.SPEED_CIPHER, *limits])
    output = capsys.readouterr().out
    accuracy = r"(9\d|100)\.\d%"
    assert re.search(rf"\| Mean of the ciphers \|  \| {accuracy}", output)
    assert re.search(rf"\| classes \| {accuracy}", output)
    assert re.search(rf"\| 1 \| 200 \| {accuracy}", output)
    assert "| Beale 2, one code a line | 200 |" in output
