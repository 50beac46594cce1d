import itertools
import math
import random

import numpy as np
import pytest

import decifra
from decifra.fit.contradictions import find_better_values
from decifra.fit.misfit import (
    compute_switch_costs,
    estimate_misfit_probabilities,
    list_misfit_spans,
)
from decifra.fit.repetition import count_novel_tokens, find_copied_tokens
from decifra.fit.span_posteriors import compute_misfit_posteriors, list_runs
from decifra.fit.symbol_shift import estimate_shift_probabilities
from decifra.fit.token_scores import compute_robust_scores
from decifra.fit.word_order import estimate_codebook_confidence, has_word_order
from decifra.text.normalization import normalize_text

LATIN = "quoniam nihil est tam difficile quin quaerendo investigari possit et omnia vincit labor"
NAMES = "wallenstein piccolomini aldringen oxenstierna torstensson"


@pytest.fixture(scope="module")
def words(letter):
    return normalize_text(letter, "en").split()


@pytest.fixture(scope="module")
def letters(words):
    return list("".join(words))


def create_switch_costs(token_count):
    return compute_switch_costs(np.zeros(token_count, bool))


def find_spans(values, model):
    is_missing = np.array([value is None for value in values])
    costs = create_switch_costs(len(values))
    probabilities = estimate_misfit_probabilities(values, model, costs, is_missing)
    return [] if probabilities is None else list_misfit_spans(probabilities)


def test_posteriors_match_enumeration_of_all_state_sequences():
    rng = np.random.default_rng(0)
    log_ratios, switch_costs = rng.normal(0, 2, 8), rng.uniform(0.5, 3, 8)
    paths = np.array(list(itertools.product((0, 1), repeat=8)))
    weights = np.exp(paths @ log_ratios - np.abs(np.diff(paths)) @ switch_costs[1:])
    expected = weights @ paths / weights.sum()
    assert compute_misfit_posteriors(log_ratios, switch_costs) == pytest.approx(expected)


def test_list_runs_includes_runs_at_both_ends():
    assert list_runs(np.array([1, 1, 0, 0, 1], bool)) == [(0, 2), (4, 5)]


def test_scores_are_positive_for_language_and_negative_for_shuffled_letters(letters, english):
    shuffled = random.Random(0).sample(letters, len(letters))
    assert compute_robust_scores(letters, english)[0].mean() > 0.6
    assert compute_robust_scores(shuffled, english)[0].mean() < -0.3


def test_scores_ignore_nulls_unknown_values_and_letters_within_word(english):
    scores, is_scored = compute_robust_scores(["governor", None, "t", "", "h", " "], english)
    assert is_scored.tolist() == [True, False, True, False, True, False]
    assert scores[[0, 1, 2, 3, 5]] == pytest.approx(0)
    assert scores[4] == pytest.approx(compute_robust_scores(["t", "h"], english)[0][1])
    assert scores[4] > 1


@pytest.mark.parametrize(("start", "end"), [(0, 100), (250, 310), (400, 550)])
def test_misfit_span_covers_noise(letters, english, start, end):
    values = letters[:550]
    values[start:end] = random.Random(0).choices("abcdefghiklmnopqrstuwxyz", k=end - start)
    (span,) = find_spans(values, english)
    assert span == pytest.approx((start, end), abs=6)


def test_misfit_span_covers_codes_that_are_mostly_missing(letters, english):
    values = letters[:400] + random.Random(0).choices([None] * 12 + list("etaq"), k=150)
    (span,) = find_spans(values, english)
    assert span == pytest.approx((400, 550), abs=4)


@pytest.mark.parametrize("insertion", [LATIN, NAMES])
def test_no_misfit_span_for_quotation_or_names(letters, english, insertion):
    assert find_spans([*letters[:300], *insertion.replace(" ", ""), *letters[300:]], english) == []


@pytest.mark.parametrize("error_rate", [0, 0.2, 1])
def test_no_misfit_span_if_errors_are_spread_evenly(letters, english, error_rate):
    rng = random.Random(0)
    values = [rng.choice(letters) if rng.random() < error_rate else value for value in letters]
    assert find_spans(values, english) == []


@pytest.mark.parametrize("values", [["a"], [None] * 200, [""] * 200, ["1"] * 200])
def test_no_misfit_span_in_text_without_scores(english, values):
    assert find_spans(values, english) == []


def test_symbol_shift_is_found_only_where_symbols_change(letter):
    symbols = np.unique(decifra.encrypt(letter, seed=0).symbols, return_inverse=True)[1]
    costs = create_switch_costs(len(symbols))
    assert estimate_shift_probabilities(symbols, costs) is None
    symbols[200:320] += symbols.max() + 1
    symbols = np.unique(symbols, return_inverse=True)[1]
    (span,) = list_misfit_spans(estimate_shift_probabilities(symbols, costs))
    assert span == pytest.approx((200, 320), abs=2)


def test_copies_are_not_novel():
    ids = np.array([*range(30), *range(30), 99, *range(5)])
    assert np.flatnonzero(find_copied_tokens(ids, 6)).tolist() == list(range(30, 60))
    assert count_novel_tokens(np.tile(np.arange(30), 20)) == 41


def test_word_order_tells_text_from_shuffled_words(words, letters, english):
    shuffled = random.Random(0).sample(words, len(words))
    assert has_word_order(words, english)
    assert not has_word_order(shuffled, english)
    assert not has_word_order(shuffled[:8] * 30, english)
    assert estimate_codebook_confidence(shuffled, english) < 0.6
    assert math.isclose(estimate_codebook_confidence(letters[::-1], english), 1)


@pytest.mark.parametrize("given_value", ["k", "", "king"])
def test_find_better_values_names_only_wrong_value(letters, english, given_value):
    indices_by_code = {
        code: [index for index, value in enumerate(letters) if value == code]
        for code in set(letters)
    }
    values = [given_value if value == "r" else value for value in letters]
    assert list(find_better_values(values, indices_by_code, english)) == [("r", "r")]
