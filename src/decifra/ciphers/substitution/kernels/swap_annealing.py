"""The one-to-one kernel: Metropolis annealing of a permutation of letter classes, by swaps.

An n-gram's index in the cost table is linear in the classes of its symbols, so a swap shifts every
index by a multiple of the difference between two rows of `weights`. Costs and temperatures are in
units of 1/COST_PER_NAT nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import kernel, signed, unsigned
from decifra.kernels.rng import RANDOM_BITS, next_random


class SwapInputs(NamedTuple):
    """A ciphertext laid out for the kernel. The arrays are read-only, so threads share them.

    A slot holds one letter class. The free symbols come first, then a slot for each unused class.
    """

    weights: NDArray[np.int32]  # [slot, n-gram]: the factor of the slot's class in the index
    symbol_count: int  # the number of slots that are symbols
    ngram_costs: NDArray[np.uint8]  # [an n-gram's packed classes]


@kernel
def anneal_permutation(
    inputs: SwapInputs,
    classes: NDArray[np.int32],
    indices: NDArray[np.int32],
    temperatures: NDArray[np.float32],
    seed: int,
) -> int:
    """Propose one random swap at each of `temperatures`, and return the final n-gram cost.

    `classes[slot]` and `indices[n-gram]` must agree, and are both updated in place.
    """
    costs, total_cost = inputs.ngram_costs, 0
    for index in indices:
        total_cost += signed(costs[index])
    for temperature in temperatures:
        seed, bits = next_random(seed)
        first = bits * inputs.symbol_count >> RANDOM_BITS
        seed, bits = next_random(seed)
        second = bits * len(classes) >> RANDOM_BITS
        first_weights, second_weights = inputs.weights[first], inputs.weights[second]
        difference, new_cost = classes[second] - classes[first], 0
        for ngram in range(len(indices)):
            shift = difference * (first_weights[ngram] - second_weights[ngram])
            new_cost += signed(costs[unsigned(indices[ngram] + shift)])
        seed, bits = next_random(seed)
        if new_cost - total_cost <= -temperature * math.log((bits + 1) / (1 << RANDOM_BITS)):
            for ngram in range(len(indices)):
                indices[ngram] += difference * (first_weights[ngram] - second_weights[ngram])
            classes[first], classes[second] = classes[second], classes[first]
            total_cost = new_cost
    return total_cost
