import math

import numpy as np
import pytest

from decifra.decoding.null_model import compute_null_model_costs


def test_null_model_learns_frequencies_and_repeats():
    symbols = np.random.default_rng(0).integers(0, 10, 2000)
    priors = np.full(2000, 0.1)

    def compute_mean_cost(sequence):
        return compute_null_model_costs(sequence, priors).mean()

    assert compute_mean_cost(symbols) == pytest.approx(math.log(10), abs=0.02)
    assert compute_mean_cost(symbols % 2) == pytest.approx(math.log(2), abs=0.02)
    assert compute_mean_cost(np.tile(symbols[:40], 50)) < 0.2
