"""Each benchmark of the solver runs on a tiny data directory."""

import json
import lzma
import math
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

import decifra
from benchmarks import (
    archival,
    cryptograms,
    generated,
    grid,
    nomenclator_fit,
    real,
    thesis_solver,
    verdict_fit,
)
from decifra.ciphers.substitution import one_to_one_search
from decifra.keys import parse_pin_value

GERMAN = (
    "Gnädiger Herr, ich bin gestern am Abend in dieser Stadt angekommen und habe sogleich mit dem "
    "Rat gesprochen, welcher mir gesagt hat, dass der Feind nicht mehr weit von hier sei und dass "
    "man ohne Geld und Volk die Festung nicht lange werde halten können."
)


def write_corpus(data_directory, split, text):
    path = data_directory / "corpora" / "en" / f"{split}.jsonl.xz"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lzma.compress(json.dumps({"text": text, "year": 1650}).encode()))


@pytest.fixture
def run_benchmark(tmp_path, letter, monkeypatch, capsys):
    """Return a function that runs a benchmark module, and returns its table's cells by row name."""
    write_corpus(tmp_path, "test", letter * 8)
    monkeypatch.setattr(generated, "LANGUAGES", ("en",))
    encryption = decifra.encrypt(GERMAN, homophones="simple", language="de", year=1650, seed=1)
    case = {"id": "de-00", "year": 1650, "length": 1000, "homophones": "two"}
    case |= {"cipher": encryption.cipher, "plaintext": encryption.plaintext}
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "german-grid.jsonl").write_text(json.dumps(case), encoding="utf-8")

    def run_module(module, *arguments):
        monkeypatch.setattr(sys, "argv", [module.__name__, str(tmp_path), *arguments])
        module.main()
        lines = capsys.readouterr().out.splitlines()
        rows = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]
        return {name: cells for name, *cells in rows[1:]}

    return run_module


def test_generated_prints_row_for_each_kind(run_benchmark):
    rows = run_benchmark(generated, "--each", "1", "--max-steps", "300000")
    assert list(rows) == [*generated.CIPHER_KINDS, *generated.CONTROLS]
    assert rows["Shuffled"][1] == "0 / 0 / 1"


def test_cryptograms_prints_row_for_each_kind(run_benchmark, monkeypatch):
    monkeypatch.setattr(cryptograms, "COMMON_WORD_COUNT", 5)
    config = replace(one_to_one_search.CONFIG, restart_count=8, annealed_count=1, finalist_count=0)
    monkeypatch.setattr(one_to_one_search, "CONFIG", config)
    rows = run_benchmark(cryptograms, "--each", "1", "--languages", "1")
    assert list(rows) == list(cryptograms.KINDS)
    assert sum(map(int, rows["Prose"][0].split(" / "))) == 1


def test_grid_prints_row_for_each_cell(run_benchmark):
    assert list(run_benchmark(grid)) == ["1000, two"]


def test_thesis_solver_prints_row_for_each_century(run_benchmark):
    assert list(run_benchmark(thesis_solver, "--max-steps", "100000")) == ["1600", "All"]


def test_verdict_fit_prints_current_and_fitted_coefficients(run_benchmark, tmp_path):
    corpus_directory = tmp_path / "corpora" / "en"
    (corpus_directory / "test.jsonl.xz").rename(corpus_directory / "train.jsonl.xz")
    rows = run_benchmark(verdict_fit, "--passages", "1", "--max-steps", "300000")
    assert list(rows) == ["Current", "Fitted"]
    assert np.isfinite([float(cell) for cell in rows["Fitted"]]).all()


def test_verdict_fit_recovers_known_coefficients():
    observations = [
        verdict_fit.Observation(
            feature, is_flexible, 0.9, 0.9 / (1 + np.exp(-0.5 - 2 * feature + is_flexible))
        )
        for feature in np.linspace(-2, 2, 200)
        for is_flexible in (False, True)
    ]
    assert verdict_fit.fit_coefficients(observations) == pytest.approx([0.5, 2, 1], abs=0.02)


def test_nomenclator_fit_prints_coefficients_and_calibration(
    run_benchmark, tmp_path, dispatch, monkeypatch
):
    write_corpus(tmp_path, "train-letters", dispatch)
    monkeypatch.setattr(nomenclator_fit, "TOKEN_COUNT_RANGE", (300, 400))
    monkeypatch.setattr(nomenclator_fit, "KEY_SOURCES", ("corrupted", "shuffled"))
    rows = run_benchmark(nomenclator_fit, "--languages", "en", "--ciphers", "2")
    assert float(rows["Fitted"][-1]) < math.log(2)
    assert rows["Shuffled"][2] == "0 / 0 / 1"
    assert sum(map(int, rows["All"][2].split(" / "))) == 2


def test_nomenclator_fit_recovers_known_coefficients():
    rng, observations = np.random.default_rng(0), []
    for key_feature in np.linspace(-3, 3, 60):
        features = np.column_stack([np.ones(20), [9, *rng.uniform(-3, 3, 19)]])
        observations.append(
            nomenclator_fit.Observation(
                key_source="search",
                evidence=None,
                key_features=np.array([1, key_feature]),
                value_features=features,
                may_be_word=None,
                token_counts=np.ones(20),
                correct_counts=expit(1 + 2 * key_feature) * expit(features @ [0.5, 1.5]),
                has_no_rival=features[:, 1] == 9,
            )
        )
    coefficients = nomenclator_fit.fit_coefficients(observations)
    assert np.concatenate(coefficients) == pytest.approx([1, 2, 0.5, 1.5], abs=0.1)


def write_archival_case(data_directory, name, encryption, multi_letter_share=0.0):
    directory = data_directory / "ciphers" / "archival" / name
    directory.mkdir(parents=True)
    case = {"tokens": len(encryption.symbols), "distinct_symbols": len(set(encryption.symbols))}
    case["multi_letter_share"] = multi_letter_share
    lines = map("{}\t{}\n".format, encryption.symbols, encryption.values, strict=True)
    (directory / "case.json").write_text(json.dumps(case), encoding="utf-8")
    (directory / "cipher.txt").write_text(encryption.cipher, encoding="utf-8")
    (directory / "truth.tsv").write_text("".join(lines), encoding="utf-8")
    return directory


def test_archival_prints_selected_ciphers_and_groups(run_benchmark, tmp_path, letter):
    encryption = decifra.encrypt(letter, homophones="simple", seed=1)
    write_archival_case(tmp_path, "selected", encryption)
    write_archival_case(tmp_path, "selected-name-only", encryption, multi_letter_share=0.5)
    write_archival_case(tmp_path, "other-name", encryption)
    options = ["--groups", "letters", "--seeds", "1", "--language", "en"]
    rows = run_benchmark(archival, "selected*", *options)
    assert list(rows) == ["selected", "Group", "letters"]
    assert rows["selected"][0] == "letters" and rows["selected"][3] == "solved"
    assert rows["letters"][0] == "1" and float(rows["letters"][1]) > 0.95


def test_real_prints_solved_cipher_and_raw_record(run_benchmark, tmp_path, letter, monkeypatch):
    encryption = decifra.encrypt(letter, homophones="simple", seed=1)
    write_archival_case(tmp_path, "case", encryption)
    cipher_directory = tmp_path / "ciphers"
    (cipher_directory / "archival").rename(cipher_directory / "solved")
    (cipher_directory / "transcriptions").mkdir()
    (cipher_directory / "transcriptions" / "r1.txt").write_text(encryption.cipher, encoding="utf-8")
    monkeypatch.setattr(real, "RAW_SOURCES", {"r1": "solved/case"})
    rows = run_benchmark(real, "--seeds", "1")
    assert float(rows["case"][0]) > 0.95 and rows["case"][2] == "solved"
    assert int(rows["r1"][0]) > 95 and rows["r1"][1] == "solved"


@pytest.mark.parametrize(("length", "group"), [(40, "too-short"), (110, "short"), (400, "long")])
def test_archival_groups_by_tokens_per_symbol(tmp_path, letter, length, group):
    encryption = decifra.encrypt(letter[:length], homophones="simple", seed=1)
    assert archival.classify_case(write_archival_case(tmp_path, "case", encryption, 0.2)) == group


def test_archival_measures_shuffled_copy_and_pins(tmp_path, letter):
    encryption = decifra.encrypt(letter, homophones="simple", space_signs=1, nulls=0.05, seed=1)
    directory = write_archival_case(tmp_path, "case", encryption)
    options = ["--language=en", "--year=1650", "--family=substitution", "--letters-only"]
    ((_, verdict, *_),) = archival.measure_shuffled_copies([directory], options)
    ((_, pin_count, _),) = archival.measure_pins([directory], options)
    assert (verdict, pin_count) == ("unsolved", "3")
    assert parse_pin_value(archival.format_pin_value("")) == ""
    assert parse_pin_value(archival.format_pin_value(" ")) == " "
