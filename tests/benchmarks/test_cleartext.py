"""Smoke tests of the cleartext benchmarks on a tiny data directory."""

import json
import lzma

import pytest

from benchmarks import cleartext, cleartext_fit
from decifra.cleartext.sequence_tagger import load_weights
from decifra.text.languages import LANGUAGES

CODES = "41 17 93 28 65 17 30 82 41 59 76 28 13 93 50 64"
ITALIAN = "ho ricevuto la vostra lettera del mese passato"


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory, letter):
    directory = tmp_path_factory.mktemp("data")
    corpus = lzma.compress(json.dumps({"text": letter}).encode(), preset=0)
    lines = [{"text": CODES, "spans": []}, {"text": ITALIAN, "spans": [[0, len(ITALIAN), "it"]]}]
    records = [
        json.dumps({"file": "a.txt", "form": form, "lines": lines}) for form in cleartext.FORMS
    ]
    contents = {
        f"corpora/{language}/{split}.jsonl.xz": corpus
        for language in LANGUAGES
        for split in ("train", "test")
    }
    contents["benchmarks/cleartext-real.jsonl"] = "\n".join(records).encode()
    contents["ciphers/solved/example/cipher.txt"] = CODES.encode()
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("real", "| typed | sequence | 100.0 | 100.0 |"),
        ("generated", "| Five words alone in a cipher, all | cs |"),
        ("solved", "| 16 | 0.000% | 0.00% | 0 |"),
        ("speed", "| All cleartext |"),
        ("peers", "| decifra | 100.0 | 100.0 | 100.0 |"),
    ],
)
def test_benchmark_part_prints_its_table(data_directory, capsys, part, expected):
    if part == "peers":
        pytest.importorskip("lingua")
        pytest.importorskip("py3langid")
    cleartext.main([str(data_directory), part, "--scale", "0.005"])
    assert expected in capsys.readouterr().out


def test_fit_writes_weights_with_the_shapes_of_the_shipped_ones(data_directory, tmp_path, capsys):
    path = tmp_path / "weights.npz"
    cleartext_fit.main([str(data_directory), "--documents=12", "--epochs=1", f"--output={path}"])
    assert "language loss" in capsys.readouterr().out
    fitted_shapes, shipped_shapes = (
        [layer.shape for network in weights.networks for layer in network]
        for weights in (load_weights(path), load_weights())
    )
    assert fitted_shapes == shipped_shapes
