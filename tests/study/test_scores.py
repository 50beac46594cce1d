import numpy as np
import pytest

from decifra.study.ciphers import StudyCipher
from decifra.study.findings import derive_findings
from decifra.study.scores import SolverScores, estimate_mean
from decifra.study.settings import read_settings
from decifra.study.store import Attack, AttackResult, StudyDesign


@pytest.mark.parametrize(
    ("size", "t_quantile"), [(2, 12.706), (6, 2.571), (25, 2.064), (500, 1.965)]
)
def test_margin_uses_student_t_quantile(size, t_quantile):
    values = np.arange(size, dtype=float)
    error = values.std(ddof=1) / size**0.5
    assert estimate_mean(values).margin == pytest.approx(t_quantile * error, rel=0.0005)


def test_attacks_on_one_cipher_are_one_sample():
    estimate = estimate_mean(np.array([[10, 30], [40, np.nan], [np.nan, np.nan]]))
    assert (estimate.mean, estimate.cipher_count) == (30, 2)


def test_ciphers_from_one_document_are_one_sample():
    clustered = estimate_mean(np.repeat([10.0, 20, 60], 5), np.repeat([7, 8, 9], 5))
    assert clustered.margin == pytest.approx(estimate_mean(np.array([10.0, 20, 60])).margin)
    assert f"{estimate_mean(np.array([10.0, 20]), np.array([7, 7])):.0f}" == "15"


def test_tied_models_each_get_point_and_unfinished_cipher_is_excluded(write_study):
    names = ["early", "late", "modern"]
    design = StudyDesign(
        read_settings(write_study()), dict.fromkeys(names[:2]), dict.fromkeys(names)
    )
    ciphers = [
        StudyCipher(period, 200, "simple", 1, "", 0, "", "") for period in [*names[:2], "late"]
    ]
    results = {
        Attack(cipher_index, "decifra", name, 3): AttackResult(correct, 300.0 - correct, 0, 0.0)
        for cipher_index, row in enumerate([[200, 100, 200], [100, 180, 160], [200]])
        for name, correct in zip(names, row, strict=False)
    }
    scores = SolverScores.from_results(design, ciphers, results, "decifra")
    assert scores.points[..., 0].tolist() == [[1, 0, 1], [0, 1, 0]]
    assert scores.predicted_period_indices.tolist() == [0, 1]
    assert derive_findings(scores)[0].answers == [
        "Own period 95.0%, modern 90.0%: no clear difference (+5.0 ± 63.5)."
    ]
