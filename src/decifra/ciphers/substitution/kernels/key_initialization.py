"""A random initial key by noisy frequency matching."""

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import kernel
from decifra.kernels.rng import RANDOM_BITS, next_random

_QUANTILE_JITTER = 0.2  # half the width of the uniform noise on a symbol's quantile
_MAX_QUANTILE = 0.999


@kernel
def initialize_key(
    symbols_by_frequency: NDArray[np.uint32],
    token_counts: NDArray[np.int32],
    letters_by_quantile: NDArray[np.int32],
    seed: int,
    key: NDArray[np.int32],
) -> None:
    """Fill `key` so that more frequent symbols tend to get more frequent letters.

    A symbol that is not in `symbols_by_frequency` gets the most frequent letter.
    """
    total_count, cumulative_count = 0, 0
    for symbol in range(len(key)):
        key[symbol] = letters_by_quantile[0]
        total_count += token_counts[symbol]
    for symbol in symbols_by_frequency:
        seed, bits = next_random(seed)
        jitter = _QUANTILE_JITTER * (bits / (1 << RANDOM_BITS - 1) - 1)
        quantile = (cumulative_count + token_counts[symbol] / 2) / total_count + jitter
        index = int(min(abs(quantile), _MAX_QUANTILE) * len(letters_by_quantile))
        key[symbol] = letters_by_quantile[index]
        cumulative_count += token_counts[symbol]
