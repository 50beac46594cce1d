from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from decifra.cleartext.crf import compute_forward_odds, compute_marginals


@given(st.lists(st.tuples(st.floats(-8, 8), st.floats(-3, 8)), min_size=1, max_size=6))
def test_marginals_match_enumeration_of_all_label_sequences(token_scores):
    scores = np.array(token_scores, np.float32).T
    labels = np.array(list(product([0, 1], repeat=len(token_scores))))
    changes = np.diff(labels) != 0
    weights = np.exp(labels @ scores[0] - changes @ scores[1, 1:].astype(float))
    probabilities, change_probabilities = compute_marginals(scores)
    assert np.allclose(probabilities, weights @ labels / weights.sum(), atol=1e-5)
    assert np.allclose(change_probabilities[1:], weights @ changes / weights.sum(), atol=1e-5)


def test_vectorized_forward_pass_matches_sequential_recurrence():
    odds, change_weights = np.exp(np.random.default_rng(0).uniform(-15, 15, (2, 1001)))
    forward, expected = 1.0, []
    for token_odds, weight in zip(odds, change_weights, strict=True):
        forward = token_odds * (forward + weight) / (forward * weight + 1)
        expected.append(forward)
    assert np.allclose(compute_forward_odds(odds, change_weights), expected, atol=0)
