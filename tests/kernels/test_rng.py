"""The random number generator against a reference implementation."""

import numpy as np
import pytest

from decifra.kernels import rng
from decifra.kernels.jit import kernel


@kernel
def fill_random(state, states, draws):
    for index in range(len(states)):
        state, draws[index] = rng.next_random(state)
        states[index] = state


@pytest.mark.parametrize("seed", [0, -1, 2**63 - 1])
def test_next_random_equals_reference_generator(seed):
    states, draws = np.empty((2, 20), np.int64)
    fill_random(seed, states, draws)
    expected_state = seed
    for state, draw in zip(states.tolist(), draws.tolist(), strict=True):
        expected_state = (expected_state * 6364136223846793005 + 1442695040888963407) % 2**64
        assert (state, draw) == (rng._wrap_to_int64(expected_state), expected_state >> 34)


def test_noise_has_moments_of_negated_gumbel_distribution():
    assert rng.GUMBEL_NOISE.mean() == pytest.approx(-np.euler_gamma, abs=0.01)
    assert rng.GUMBEL_NOISE.var() == pytest.approx(np.pi**2 / 6, abs=0.01)
