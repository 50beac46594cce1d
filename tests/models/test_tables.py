"""The derived tables and the kernels that read them, against reference implementations."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from decifra.models import boundary_costs
from decifra.models.automaton_kernels import WORD_START, compute_code_costs
from decifra.models.backoff_automaton import build_ngram_automaton
from decifra.models.corpus_counter import count_texts
from decifra.models.counts import sum_by_key, unpack_ngrams
from decifra.models.dense_tables import SAME_CLASS, UNKNOWN_CLASS, build_cost_table
from decifra.models.kneser_ney import COST_PER_NAT, NGRAM_DISCOUNTS, smooth_dense_counts
from decifra.models.unit_tables import UNIT_COUNT
from decifra.models.word_boundary_beam import (
    STATE_SHIFT,
    create_scorer_tables,
    create_trellis,
    find_word_starts,
    score_trellis,
    trace_best_path,
)
from decifra.text.alphabet import SPACE


def compute_reference_probability(ngram_counts, alphabet_size, context, code):
    """Return P(code | context) by interpolated Kneser-Ney, from a dict of code tuples."""
    discounts = NGRAM_DISCOUNTS
    backoff_probability = 1 / alphabet_size
    if context:
        continuation_counts = Counter()
        for ngram, count in ngram_counts.items():
            continuation_counts[ngram[1:]] += min(count, count**discounts.continuation_exponent)
        backoff_probability = compute_reference_probability(
            continuation_counts, alphabet_size, context[1:], code
        )
    counts = {ngram[-1]: count for ngram, count in ngram_counts.items() if ngram[:-1] == context}
    if not counts:
        return backoff_probability
    scale = min(0.98, discounts.scale + discounts.scale_per_order * (len(context) + 1 - 5))
    reductions = {
        next_code: scale * min(count, count**discounts.exponent)
        for next_code, count in counts.items()
    }
    discounted_count = counts.get(code, 0) - reductions.get(code, 0)
    backoff_mass = sum(reductions.values())
    return (discounted_count + backoff_mass * backoff_probability) / sum(counts.values())


def compute_reference_cost(trigrams, alphabet, codes):
    """Return the cost of the last of three `codes`, in 1/COST_PER_NAT nats."""
    code_tuples = map(tuple, unpack_ngrams(trigrams.keys, 3).T.tolist())
    counts = dict(zip(code_tuples, trigrams.counts, strict=True))
    probability = compute_reference_probability(counts, len(alphabet), tuple(codes[:2]), codes[2])
    return -COST_PER_NAT * math.log(probability)


def score_codes(nodes, codes):
    costs = np.empty(len(codes), np.int32)
    compute_code_costs(nodes, np.array(codes, np.uint8), costs)
    return costs


@pytest.fixture(scope="module")
def trigram_model(letter):
    alphabet, counts = count_texts([("all", letter * 2)], "en")
    return sum_by_key(*counts["all"].ngrams.project_ngrams(3, spaced=False)), alphabet


def test_automaton_costs_match_reference(trigram_model):
    trigrams, alphabet = trigram_model
    codes = alphabet.encode("thegovernorwillnotburnxq").tolist()
    costs = score_codes(build_ngram_automaton(trigrams, alphabet, 3), codes)
    for index in range(2, len(codes)):
        expected = compute_reference_cost(trigrams, alphabet, codes[index - 2 : index + 1])
        assert costs[index] == pytest.approx(expected, abs=1.5)


def test_out_of_alphabet_code_costs_nothing_and_resets_context(trigram_model):
    trigrams, alphabet = trigram_model
    nodes = build_ngram_automaton(trigrams, alphabet, 3)
    costs = score_codes(nodes, alphabet.encode("th?er"))
    assert costs[2:].tolist() == [0, *score_codes(nodes, alphabet.encode("er"))]


@pytest.mark.parametrize("trigram", ["the", "thx", "qzz", "eee"])
def test_cost_table_matches_reference_at_each_position(trigram_model, trigram):
    trigrams, alphabet = trigram_model
    table = build_cost_table(trigrams, 3, np.arange(len(alphabet), dtype=np.uint8))
    a, b, c = codes = alphabet.encode(trigram).tolist()
    expected = compute_reference_cost(trigrams, alphabet, codes)
    assert table[2, a, b, c] == pytest.approx(expected, abs=0.6)
    assert table[0, b, c, a] == table[1, a, c, b] == table[2, a, b, c]
    assert table[0, SAME_CLASS, c, a] == table[2, a, a, c]
    assert table[1, SAME_CLASS, c, a] == table[2, a, b, UNKNOWN_CLASS] == 0


def test_dense_smoothing_is_normalized_and_backs_off_in_unseen_context():
    counts = np.random.default_rng(0).exponential(2, (4, 4, 4)).astype(np.float32)
    counts[3, 1] = 0
    levels = smooth_dense_counts(counts, 0.9)
    assert [level.ndim for level in levels] == [1, 2, 3]
    for level in levels:
        assert level.sum(-1) == pytest.approx(1)
    assert levels[2][3, 1] == pytest.approx(levels[1][1])


@pytest.mark.parametrize("context", ["of th", "xqz", " ", "my lor"])
def test_word_automaton_probabilities_sum_to_one(english, context):
    nodes, context_codes = english.get_word_automaton(), english.alphabet.encode(context).tolist()
    next_codes = range(len(english.alphabet))
    costs = [score_codes(nodes, [*context_codes, code])[-1] for code in next_codes]
    assert sum(math.exp(-cost / COST_PER_NAT) for cost in costs) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("text", ["i came to this", "the gates shut", "burn it"])
def test_beam_search_matches_exhaustive_segmentation(english, text):
    nodes, alphabet_size = english.get_word_automaton(), len(english.alphabet)
    codes = english.alphabet.encode(text.replace(" ", ""))
    costs_by_gaps = {}
    for gaps in product([0, 1], repeat=len(codes) - 1):
        spaced_codes = [SPACE, codes[0]]
        for gap, code in zip(gaps, codes[1:], strict=True):
            spaced_codes += [SPACE] * gap + [code]
        costs_by_gaps[gaps] = int(score_codes(nodes, spaced_codes)[1:].sum())
    log_probabilities = np.array([*costs_by_gaps.values()]) / -COST_PER_NAT
    marginal_cost = -COST_PER_NAT * np.logaddexp.reduce(log_probabilities)

    spellings = np.stack([1 << np.arange(alphabet_size), np.zeros(alphabet_size, np.int64)], axis=1)
    kinds = np.zeros(alphabet_size, np.uint8)
    tables = create_scorer_tables(nodes, kinds, spellings, boundary_costs.HIDDEN_SPACES)
    trellis = create_trellis(codes.astype(np.int32), np.zeros(len(codes), np.uint8))
    assert trellis.beams[0, 0] >> STATE_SHIFT == WORD_START
    cost = score_trellis(tables, trellis, np.arange(alphabet_size, dtype=np.int32))
    assert marginal_cost - 3 <= cost <= min(costs_by_gaps.values())

    word_starts, last_codes = np.empty(len(codes), np.bool), np.empty(len(codes), np.uint8)
    trace_best_path(trellis, word_starts, last_codes)
    assert tuple(word_starts[1:]) == min(costs_by_gaps, key=costs_by_gaps.get)
    assert np.array_equal(last_codes, codes)


def test_find_word_starts_handles_syllables_nulls_and_unread_tokens(english):
    nodes, alphabet = english.get_word_automaton(), english.alphabet
    values = ["the", "go", "ver", "", "nor", "of", "the", "town", None]
    word_starts = find_word_starts(nodes, alphabet, values)
    assert word_starts[:-1] == [False, True, False, False, False, True, True, True]
    assert find_word_starts(nodes, alphabet, []) == []


def test_forbid_word_starts_keeps_break_row():
    costs = boundary_costs.forbid_word_starts(boundary_costs.SEARCH_WORD_GAPS)
    assert costs == ((0, 100), (4.5, 100), (0, 100), (1.5, 0.2))


def test_units_include_frequent_syllables_and_short_words(english):
    assert {"re", "th", "ll", "ing", "the", "which"} <= set(english.units)
    assert len(english.units) < UNIT_COUNT
