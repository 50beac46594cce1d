"""The priors on keys against plain reference implementations."""

import math
import random

import numpy as np
import pytest

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.priors import code_order
from decifra.ciphers.substitution.priors.code_order import CodeOrderPrior
from decifra.ciphers.substitution.priors.homophone_counts import (
    CONCENTRATIONS,
    MAX_UNSEEN_HOMOPHONES,
    build_homophone_mixture,
)
from decifra.ciphers.substitution.priors.unit_spelling import (
    UnitSpellingPrior,
)
from decifra.ciphers.substitution.vocabulary import build_vocabulary
from decifra.documents import Separator
from decifra.models.kneser_ney import COST_PER_NAT

SEEDS = range(3)


@pytest.fixture
def vocabulary(english):
    return build_vocabulary(english, True, True, (), ())


def generate_ciphertext(symbol_count, token_count):
    """Return a random text whose codes are consecutive numbers."""
    rng = random.Random(0)
    symbols = [
        *range(symbol_count),
        *rng.choices(range(symbol_count), k=token_count - symbol_count),
    ]
    separators = [Separator.BREAK] + [Separator.NONE] * (token_count - 1)
    codes = [str(10 + symbol) for symbol in range(symbol_count)]
    return EncodedCiphertext(codes, np.array(symbols, np.int32), np.array(separators, np.uint8))


def encode_key(vocabulary, texts):
    return np.array([vocabulary.texts.index(text) for text in texts], np.int32)


@pytest.mark.parametrize("seed", SEEDS)
def test_homophone_mixture_cost_equals_reference_mixture(seed):
    rng = random.Random(seed)
    mixture = build_homophone_mixture(np.array([0, 0.5, 0.3, 0.15, 0.05]))
    key = [rng.randint(1, 3) for _ in range(8)]
    token_counts = np.array([rng.randint(1, 30) for _ in key], np.int32)
    columns = [np.bincount(key, weights, 5) for weights in (None, token_counts)]
    value_counts = np.stack(columns, axis=1).astype(np.int64)

    def compute_log_likelihood(concentration, component):
        total = sum(
            math.lgamma(concentration + count) - math.lgamma(concentration)
            for count in token_counts
        )
        for value in set(key):
            symbol_count, token_count = value_counts[value].tolist()
            terms = [
                math.log(mixture.probabilities[value, homophone_count, component])
                + math.log(math.perm(homophone_count, symbol_count))
                + math.lgamma(homophone_count * concentration)
                - math.lgamma(homophone_count * concentration + token_count)
                for homophone_count in range(symbol_count, symbol_count + MAX_UNSEEN_HOMOPHONES + 1)
            ]
            total += np.logaddexp.reduce(terms)
        return total

    log_likelihoods = [
        compute_log_likelihood(concentration, component)
        for concentration in CONCENTRATIONS
        for component in range(mixture.probabilities.shape[2])
    ]
    expected_nats = math.log(len(log_likelihoods)) - np.logaddexp.reduce(log_likelihoods)
    _, cost = mixture.fit_prior(value_counts, token_counts)
    assert cost == pytest.approx(COST_PER_NAT * expected_nats, abs=0.5)


def test_fitted_homophone_prior_favours_the_count_of_a_uniform_key():
    mixture = build_homophone_mixture(np.full(20, 0.05))
    token_counts = np.full(40, 10, np.int32)
    uniform_prior, _ = mixture.fit_prior(np.tile([2, 20], (20, 1)), token_counts)
    uneven_prior, _ = mixture.fit_prior(np.array([[1, 10], [3, 30]] * 10), token_counts)
    assert uniform_prior.log_probabilities.argmax(axis=1).tolist() == [2] * 20
    assert uneven_prior.log_probabilities[0, 2] < uniform_prior.log_probabilities[0, 2]


def test_code_order_detects_alphabet_and_predicts_its_missing_letter(vocabulary):
    prior = CodeOrderPrior(generate_ciphertext(20, 100), vocabulary)
    key = encode_key(vocabulary, "abcdefghilmnopqrstuy")
    assert prior.is_significant(key)
    assert prior.compute_cost(np.random.default_rng(0).permutation(key)) == 0
    key[4] = vocabulary.texts.index("t")
    costs = np.zeros((20, len(vocabulary.texts)), np.float32)
    prior.add_assignment_costs(key, 0.0, costs)
    assert vocabulary.texts[costs[4].argmin()] == "e"


@pytest.mark.parametrize("seed", SEEDS)
def test_code_order_weights_equal_reference_em(seed):
    ratios = np.random.default_rng(seed).exponential([1, 2, 1, 0.5, 0.01], (30, 5)).astype("f")
    weights, scratch = np.ones((2, 5))
    saved_nats = code_order._fit_weights(ratios, weights, scratch)

    expected = np.ones(5)
    for _ in range(6):
        responsibilities = ratios * expected / (ratios @ expected)[:, None]
        counts = np.maximum(responsibilities.sum(axis=0) - 1, 1e-3) + np.array([3, 0, 0, 0, 0])
        expected = counts / counts.sum()
    assert weights == pytest.approx(expected)
    assert saved_nats == pytest.approx(np.log(ratios @ expected).sum())


def test_code_order_neighbour_costs_equal_reference_costs():
    ratios = np.random.default_rng(0).choice(np.array([0.5, 1, 3], np.float32), (6, 6, 2))
    weights, categories = np.array([0.75, 0.25]), np.array([0, 0, 0, 4, 4, 5], np.uint8)
    neighbour_values, symbols = np.array([1, 4, 0], np.int32), np.array([2, 0, 3])
    costs, expected = np.ones((2, 4, 6), np.float32)
    code_order._add_neighbour_costs(ratios, weights, categories, neighbour_values, symbols, costs)

    is_same_category = categories[neighbour_values, None] == categories
    expected[symbols] -= (
        COST_PER_NAT * np.log(ratios[neighbour_values] @ weights) * is_same_category
    )
    assert costs == pytest.approx(expected)


@pytest.mark.parametrize("unit", ["th", "to", "ta"])
def test_unit_assignment_cost_equals_change_in_spelling_cost(vocabulary, unit):
    prior = UnitSpellingPrior(generate_ciphertext(6, 200), vocabulary)
    key = encode_key(vocabulary, [*"tho", "to", "th", "te"])
    new_key = encode_key(vocabulary, [*"tho", "to", "th", unit])
    costs = np.zeros((6, len(vocabulary.texts)), np.float32)
    prior.add_assignment_costs(key, costs)
    expected = prior.compute_cost(new_key) - prior.compute_cost(key)
    assert costs[5, new_key[5]] - costs[5, key[5]] == pytest.approx(expected, abs=0.01)
