"""A linear-chain conditional random field with two labels, scored by a multilayer perceptron.

For each token the network gives two scores in nats: the log odds of cleartext, and the cost of a
change of label between the previous token and this one.
"""

from collections.abc import Sequence

import numpy as np

from decifra.cleartext.arrays import DoubleArray, FloatArray

type Network = Sequence[FloatArray]  # for each layer [output, input + 1], with the biases last

MAX_SCORE = 15.0  # nats; clipping to it keeps the odds far from overflow
_MIN_VECTORIZED_LENGTH = 120  # tokens; a Python loop is faster on a shorter chain


def compute_activations(network: Network, features: FloatArray) -> list[FloatArray]:
    """Return `features`, of shape [feature, token], and then each layer's output.

    Hidden layers are rectified linear units, and the last layer is linear.
    """
    activations = [features]
    for depth, layer in enumerate(network, 1):
        output = layer[:, :-1] @ activations[-1]
        output += layer[:, -1:]
        activations.append(output if depth == len(network) else np.maximum(output, 0, out=output))
    return activations


def compute_marginals(scores: FloatArray) -> tuple[DoubleArray, DoubleArray]:
    """Return each token's probability of being cleartext, and of differing from the previous one.

    `scores` is the network's output, of shape [2, token].
    """
    clipped_scores = scores.astype(np.float64).clip(-MAX_SCORE, MAX_SCORE)
    odds, change_weights = np.exp(clipped_scores * [[1], [-1]])
    forward = compute_forward_odds(odds, change_weights)
    backward = compute_forward_odds(odds[::-1], np.append(1.0, change_weights[:0:-1]))[::-1]
    posterior_odds = forward * backward / odds
    previous = np.append(1.0, forward[:-1])
    change_mass = change_weights * (previous + backward)
    return (
        posterior_odds / (1 + posterior_odds),
        change_mass / (change_mass + 1 + previous * backward),
    )


def compute_forward_odds(odds: DoubleArray, change_weights: DoubleArray) -> DoubleArray:
    """Return the odds of cleartext at each token, given that token and those before it."""
    return _scan_mobius_maps(odds, odds * change_weights, change_weights)


def _scan_mobius_maps(a: DoubleArray, b: DoubleArray, c: DoubleArray) -> DoubleArray:
    """Return every iterate of x -> (a[i] * x + b[i]) / (c[i] * x + 1), starting from x = 1.

    Two such maps compose to a third, so this is a parallel prefix scan over adjacent pairs.
    """
    if len(a) < _MIN_VECTORIZED_LENGTH:
        x, maps = 1.0, zip(a.tolist(), b.tolist(), c.tolist(), strict=True)
        return np.array([x := (a_i * x + b_i) / (c_i * x + 1.0) for a_i, b_i, c_i in maps])
    (a1, b1, c1), (a2, b2, c2) = (a[:-1:2], b[:-1:2], c[:-1:2]), (a[1::2], b[1::2], c[1::2])
    scale = 1 / (c2 * b1 + 1)
    iterates = np.ones(len(a) + 1)
    iterates[2::2] = _scan_mobius_maps(
        (a2 * a1 + b2 * c1) * scale, (a2 * b1 + b2) * scale, (c2 * a1 + c1) * scale
    )
    previous = iterates[:-1:2]
    iterates[1::2] = (a[::2] * previous + b[::2]) / (c[::2] * previous + 1)
    return iterates[1:]
