"""Random numbers for kernels: the same on every thread, machine and NumPy release."""

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import IS_JIT_DISABLED, inline
from decifra.kernels.simd import LANE_COUNT

RANDOM_BITS = 30
NOISE_BITS = 12
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's MMIX
_STATE_BITS = 64


def _wrap_to_int64(number: int) -> int:
    """Return `number` as a signed 64-bit integer holds it after an overflow."""
    sign_bit = 1 << _STATE_BITS - 1
    return (number + sign_bit) % (2 * sign_bit) - sign_bit


@inline
def next_random(state: int) -> tuple[int, int]:
    """Advance a 64-bit linear congruential generator; return its state and RANDOM_BITS bits."""
    if IS_JIT_DISABLED:
        state = _wrap_to_int64(int(state) * _MULTIPLIER + _INCREMENT)
    else:
        state = state * _MULTIPLIER + _INCREMENT
    return state, state >> _STATE_BITS - RANDOM_BITS & (1 << RANDOM_BITS) - 1


@inline
def draw_noise_offset(state: int) -> tuple[int, int]:
    """Return the next state, and a random offset of LANE_COUNT elements of GUMBEL_NOISE."""
    state, bits = next_random(state)
    return state, bits & (1 << NOISE_BITS) - 1


def _build_gumbel_noise() -> NDArray[np.float32]:
    """Return evenly spaced quantiles of the negated Gumbel distribution in a fixed random order."""
    size = (1 << NOISE_BITS) + LANE_COUNT
    quantiles = (np.argsort(np.random.PCG64(0).random_raw(size)) + 0.5) / size
    return np.log(-np.log(quantiles)).astype(np.float32)


# The Gumbel-max trick: the minimum of cost + temperature * noise is a heat-bath draw.
GUMBEL_NOISE = _build_gumbel_noise()
