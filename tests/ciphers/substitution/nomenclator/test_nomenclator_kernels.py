"""Each kernel of the nomenclator search against a plain implementation."""

import math
from collections import Counter
from itertools import count, product

import numpy as np
import pytest
from scipy.special import logsumexp

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.nomenclator import (
    mark_prior,
    order_kernel,
    text_factors,
    word_sampler,
    word_scorer,
)
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorProblem
from decifra.ciphers.substitution.nomenclator.refinement import WordSearch
from decifra.documents import cut
from decifra.models.automaton_kernels import compute_code_costs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units import simulation
from decifra.models.units.inventory import Category
from decifra.models.units.profiles import PROFILES
from decifra.models.units.unit_model import WORD_CONTEXT, quantize_ratios
from decifra.text.normalization import normalize_text


def create_search(symbols, key_table, model):
    tokens = cut(decifra.parse_document(" ".join(symbols)), "space").tokens
    problem = NomenclatorProblem(EncodedCiphertext.from_tokens(tokens), model, PROFILES["table"])
    return WordSearch(problem.create_unit_search(), problem.space.import_key(key_table))


def create_search_for_values(values, model):
    """Return a search in which each of the space-separated `values` is its own code."""
    return create_search(values.split(), {value: value for value in values.split()}, model)


@pytest.fixture
def search(encrypt, dispatch, english):
    """The true key of a text with marked codes, nulls and unknown words."""
    encryption = encrypt(dispatch[:900], profile="closed", layout="marks", names=0.2)
    return create_search(encryption.symbols, encryption.key, english)


def iter_uniform_draws(state):
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (state >> 34) / 2**30


def list_matches(inventory, text, start, crosses_words, embeds_words):
    """Return the usable (entry, end) pairs at `start`."""
    is_word_start, word_end = text[start - 1] == " ", text.index(" ", start)
    matches, prefix, end = [], "", start
    while True:
        may_cross = (crosses_words and end - start <= 2) or (is_word_start and end - start == 1)
        end += text[end] == " " and may_cross
        if text[end] == " ":
            return matches
        prefix, end = prefix + text[end], end + 1
        if prefix in inventory.indices:
            entry, ending_length = inventory.indices[prefix], word_end - end
            is_usable = {
                Category.WORD: is_word_start and 0 <= ending_length <= 4,
                Category.SHORT_WORD: (is_word_start and ending_length == 0)
                or (embeds_words and ending_length >= 0),
            }.get(inventory.categories[entry], True)
            matches += [(entry, end)] * is_usable


def simulate_tokens(inventory, text, presence, settings, seed):
    """Yield each token with its offset."""
    text, draws, position, token_count, key_index = f" {text}  ", iter_uniform_draws(seed), 1, 0, -1
    while position < len(text) - 2:
        if token_count // settings.tokens_per_key != key_index:
            key_index, key = token_count // settings.tokens_per_key, {}
            skip_probability = 0.02 * 15 ** next(draws)
            odds_scale = math.exp(settings.size_spread * (2 * next(draws) - 1))
            habits = next(draws) < 0.3, next(draws) < 0.7
        is_space = text[position] == " "
        if next(draws) < (settings.space_probability if is_space else settings.null_probability):
            yield simulation.SPACE_TOKEN if is_space else simulation.NULL_TOKEN, position - 1
            token_count += 1
        if is_space:
            position += 1
            continue
        matches = list_matches(inventory, text, position, *habits)
        word_end = text.index(" ", position)
        is_long_word = text[position - 1] == " " and word_end - position >= 6
        if next(draws) < settings.name_probability and is_long_word:
            token, end = inventory.unknown_value, word_end
        else:
            token, end = matches[0]
            for entry, entry_end in reversed(matches):
                if entry not in key:
                    scale = odds_scale if inventory.categories[entry] > 1 else 1
                    weight = presence[entry] * scale
                    key[entry] = next(draws) < weight / (1 - presence[entry] + weight)
                if next(draws) >= skip_probability and key[entry]:
                    token, end = entry, entry_end
                    break
        yield token, position - 1
        token_count, position = token_count + 1, end


@pytest.mark.parametrize("profile_name", ["spaced", "code"])
def test_simulation_equals_reference(search, dispatch, profile_name):
    inventory, profile = search.space.inventory, PROFILES[profile_name]
    text = inventory.lexicon.reduce_text(" ".join(normalize_text(dispatch, "en").split()))
    presence = profile.compute_presence(inventory)
    settings = simulation.SimulationSettings(space_probability=profile.space_probability)
    codes = inventory.lexicon.alphabet.encode(text)
    tokens, offsets = simulation.simulate_tokens(inventory, codes, presence, settings, 10**6, 7)
    expected = list(simulate_tokens(inventory, text, presence, settings, 7))
    assert list(zip(tokens.tolist(), offsets.tolist(), strict=True)) == expected


def compute_unit_costs(search, key, symbol):
    """Return the cost of each unit for `symbol`, one token at a time, in 1/COST_PER_NAT nats."""
    model, text, prior = search.units.model, search.units._text, search.mark_prior
    tokens, all_units = search.space.table.tokens, np.arange(len(model))
    units, costs = key[tokens.symbols], np.zeros(len(model))
    for position in np.flatnonzero(tokens.symbols == symbol):
        for index in range(3):
            start = position - index
            trigram = list(units[start : start + 3])
            trigram[index] = all_units
            trigram_costs = model.trigram_costs[model.contexts[trigram[0]], *trigram[1:]]
            costs += trigram_costs * float(tokens.is_scored[start + 2])
    token_count = tokens.counts[symbol]
    other_counts = np.bincount(key, tokens.counts, len(model)).astype(int)
    other_counts[key[symbol]] -= token_count
    usage_costs = text.token_costs[other_counts + token_count, all_units] + text.symbol_costs
    costs += COST_PER_NAT * (usage_costs - text.token_costs[other_counts, all_units])
    is_word = model.contexts == WORD_CONTEXT
    word_excess = math.log((other_counts @ is_word + token_count) / text.max_word_count)
    costs += is_word * 2 * COST_PER_NAT * token_count * max(word_excess, 0)
    symbol_rows = search.units.create_key_tables(prior).symbol_rows
    costs += symbol_rows.reshape(len(key), -1)[symbol]
    for parent, child, mark in prior.links.edges:
        if symbol in (parent, child):
            matrix = quantize_ratios(prior.unit_ratios[mark])
            costs += matrix[:, key[child]] if symbol == parent else matrix[key[parent]]
    return costs


@pytest.mark.parametrize("has_excess_words", [False, True])
def test_unit_costs_equal_reference(search, has_excess_words):
    units, key = search.units, search.units.convert_to_units(search.key)
    if has_excess_words:
        key[:40] = np.flatnonzero(units.model.contexts == WORD_CONTEXT)[0]
    costs = units.compute_unit_costs(key, units.create_key_tables(search.mark_prior))
    for symbol in np.flatnonzero(search.space.is_free)[::9]:
        expected = compute_unit_costs(search, key, symbol) / COST_PER_NAT
        assert costs[symbol] == pytest.approx(expected - expected.min(), abs=0.02)


def test_sweep_at_zero_temperature_takes_cheapest_unit_for_each_symbol(english):
    search = create_search_for_values("the ki ng de si re s a ge ne ra l pe a ce to da y", english)
    units, key = search.units, search.units.draw_key(1)
    expected = key.copy()
    for symbol in units._text.free_symbols:
        expected[symbol] = compute_unit_costs(search, expected, symbol).argmin()
    units._run_kernel(key, units.create_key_tables(search.mark_prior), np.zeros(1), 0)
    assert key.tolist() == expected.tolist()


def test_message_passing_equals_reference():
    rng, symbols = np.random.default_rng(0), np.array([2, 0, 2, 1], np.int32)
    beliefs, products = rng.uniform(0.1, 1, (2, 3, 37)).astype(np.float32)
    messages, updates, cavities = rng.uniform(0.1, 1, (3, 4, 37)).astype(np.float32)
    text_factors.compute_cavities(beliefs, symbols, messages, cavities)
    expected = beliefs[symbols] / messages
    assert cavities == pytest.approx(expected / expected.sum(axis=1, keepdims=True), rel=1e-4)

    expected_messages = messages**0.25 * (updates / updates.sum(axis=1, keepdims=True)) ** 0.75
    expected = products.copy()
    np.multiply.at(expected, symbols, expected_messages)
    text_factors.absorb_messages(updates, symbols, messages, products)
    assert messages == pytest.approx(expected_messages, rel=1e-4)
    assert products == pytest.approx(expected / expected.sum(axis=1, keepdims=True), rel=1e-4)


def test_added_rows_equal_reference():
    rng, symbols = np.random.default_rng(0), np.array([2, 0, 2, 1], np.int32)
    rows, sums = rng.random((4, 37), np.float32), np.ones((3, 37), np.float32)
    expected = sums.copy()
    np.add.at(expected, symbols, rows)
    text_factors.add_rows(rows, symbols, sums)
    assert sums == pytest.approx(expected)


def build_transition_matrix(transitions, links, link):
    """Return the probability of each [state, next state] across `link`."""
    offsets, switch = transitions.state_offsets, links.switch_probabilities[link]
    matrix = np.zeros((offsets[-1], offsets[-1]))
    for regime, factor in enumerate(transitions.switch_factors):
        gap = max(links.gap_indices[link], links.min_gap_indices[regime])
        states = slice(offsets[regime], offsets[regime + 1])
        kept = 0 if switch == 1 else max(0, 1 - switch * factor)
        for index in range(*transitions.step_offsets[gap, regime : regime + 2]):
            shift = np.eye(states.stop - states.start, k=transitions.steps[index])
            matrix[states, states] += kept * transitions.step_probabilities[index] * shift
    return matrix + np.outer(1 - matrix.sum(axis=1), links.start_probabilities)


def test_forward_backward_equals_reference(english):
    codes = ["1", "2", "3", "7", "40", "99", "100", "300", "301"]
    prior = create_search(codes, {}, english).order_prior
    transitions, links = prior.tables.transitions, prior._links
    shape = len(codes), prior.tables.memberships.shape[1]
    emissions = np.random.default_rng(0).lognormal(0, 2, shape).astype(np.float32)
    sizes = np.diff(transitions.state_offsets)
    positions = np.concatenate([*map(np.arange, sizes)]) + transitions.position_offsets.repeat(
        sizes
    )
    forward, predictions = np.eye(1, len(positions))[0], []
    for link in range(len(codes)):
        predictions.append(forward @ build_transition_matrix(transitions, links, link))
        forward = predictions[-1] * emissions[link, positions]
    backward, expected = np.ones(len(positions)), np.zeros(shape)
    for link in reversed(range(len(codes))):
        expected[link] = np.bincount(positions, predictions[link] * backward, shape[1])
        weights = backward * emissions[link, positions]
        backward = build_transition_matrix(transitions, links, link) @ weights

    workspace = np.zeros((len(codes) + 2, len(positions)), np.float32)
    cavities = np.zeros_like(emissions)
    actual = order_kernel.run_forward_backward(transitions, links, emissions, workspace, cavities)
    assert actual == pytest.approx(math.log(forward.sum()), abs=1e-3)
    assert cavities / cavities.sum(axis=1, keepdims=True) == pytest.approx(
        expected / expected.sum(axis=1, keepdims=True), rel=1e-2, abs=1e-6
    )


def compute_mark_ratio(prior, mark, plain, marked):
    results = mark_prior.list_marked_values(prior.model.inventory)[plain]
    ratios = [
        1 if result < 0 else (result == marked) * prior.inverse_probabilities[marked]
        for result in results
    ]
    return prior.weights[mark] @ [*ratios, 1]


def compute_order_cost(search, symbol, value):
    prior, key, tables = search.mark_prior, search.key.copy(), search._order_tables
    key[symbol] = value
    ratios = [
        compute_mark_ratio(prior, mark, key[plain], key[marked])
        for plain, marked, mark in prior.links.edges.tolist()
        if symbol in (plain, marked)
    ]
    return tables.class_costs[symbol, tables.classes[value]] - math.log(math.prod(ratios))


def test_order_costs_equal_reference(search):
    symbols, values = np.arange(0, 60, 3, dtype=np.int32), search.key[:12].copy()
    costs = np.ones((len(symbols), len(values)))
    word_sampler.add_order_costs(search._order_tables, search.key, symbols, values, costs)
    expected = [[1 + compute_order_cost(search, symbol, x) for x in values] for symbol in symbols]
    assert costs == pytest.approx(np.array(expected), abs=1e-3)


def test_lowest_costs_without_noise_are_in_ascending_order():
    costs = np.random.default_rng(0).random((5, 70), np.float32)
    columns = np.empty((5, 12), np.int32)
    word_sampler.select_lowest_costs(costs, np.zeros(5), 1, columns, np.empty(12))
    assert columns.tolist() == costs.argsort(axis=1)[:, :12].tolist()


def test_lowest_cost_with_noise_follows_boltzmann_distribution():
    costs, columns = np.tile(np.float32([0, 2, 4]), (5000, 1)), np.empty((5000, 1), np.int32)
    word_sampler.select_lowest_costs(costs, np.full(5000, 2.0), 1, columns, np.empty(1))
    weights = np.exp(-costs[0] / 2)
    assert np.bincount(columns[:, 0]) / 5000 == pytest.approx(weights / weights.sum(), abs=0.03)


def score_key(search, key, tables):
    """Return the cost of each position in nats, and whether a word starts there."""
    tokens = search.space.table.tokens
    trellis, word_starts = word_scorer.create_trellis(tokens), np.zeros(len(tokens.symbols), bool)
    word_scorer.score_tokens(tables, tokens, key, trellis, word_starts)
    return trellis.costs / COST_PER_NAT, word_starts


def compute_text_cost(search, text):
    """Return the nats of `text` after a word space, under the word model."""
    codes = search.space.inventory.lexicon.alphabet.encode(" " + text)
    costs = np.empty(len(codes), np.int32)
    compute_code_costs(search._tables.nodes, codes, costs)
    return costs[1:].sum() / COST_PER_NAT


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ("the ki ng de si re s pe a ce", "the king desires peace"),
        ("w e ha ue no mo ne y", "we haue no money"),
    ],
)
def test_plaintext_cost_sums_over_word_boundaries(english, values, words):
    search, values = create_search_for_values(values, english), values.split()
    tables = search._tables._replace(
        max_costs=np.full_like(search._tables.max_costs, 10_000),
        extension_costs=np.zeros_like(search._tables.extension_costs),
        separator_costs=np.zeros_like(search._tables.separator_costs),
    )
    texts = [
        "".join(space + value for space, value in zip(("", *spaces), values, strict=True))
        for spaces in product(("", " "), repeat=len(values) - 1)
    ]
    expected = -logsumexp([-compute_text_cost(search, text) for text in texts])
    costs, word_starts = score_key(search, search.key, tables)
    # The beam also has the paths that start inside a word, and rounds its sums.
    assert costs.sum() == pytest.approx(expected, abs=0.6)
    starts = word_starts[search.space.table.cipher_positions]
    assert (
        "".join(" " * x + v for x, v in zip(starts.tolist(), values, strict=True)).strip() == words
    )


def test_spelled_entries_equal_reference(search):
    inventory, tokens = search.space.inventory, search.space.table.tokens
    values, word_starts = search.key[tokens.symbols], search.word_starts
    expected = Counter()
    for start in np.flatnonzero(tokens.is_scored & (values < len(inventory))):
        text = inventory.texts[values[start]]
        for position in count(start + 1):
            if values[position] == inventory.null_value and not word_starts[position]:
                continue
            if word_starts[position] or values[position] >= len(inventory):
                break
            letters = inventory.texts[values[position]]
            for length, letter in enumerate(letters, 1):
                text += letter
                if (entry := inventory.indices.get(text)) is not None:
                    ends_word = length == len(letters) and word_starts[position + 1]
                    expected[entry] += {
                        Category.SHORT_WORD: word_starts[start] and ends_word,
                        Category.WORD: word_starts[start],
                    }.get(inventory.categories[entry], True)
    counts = np.zeros(len(search.space.categories), np.int64)
    word_scorer.count_spelled_entries(
        search._tables, tokens, search.key, word_starts, inventory.trie, counts
    )
    assert {entry: counts[entry] for entry in np.flatnonzero(counts)} == +expected


def compute_usage_cost(search, symbol, value):
    """Return the nats of giving `value` the tokens of `symbol`, one at a time."""
    priors, category = search._priors, search.space.categories[value]
    token_count = search.space.table.tokens.counts[symbol]
    other_count = priors.token_counts[value] - token_count * (search.key[symbol] == value)
    concentration = priors.concentrations[value]
    cost = priors.first_use_costs[value] * (other_count == 0) - math.log(concentration)
    for held in range(other_count, other_count + token_count):
        cost += math.log(concentration + held)
        if category == Category.NULL:
            rest = priors.scored_count - held - 1 + word_sampler.INSERTION_PRIOR_COUNT
            cost += math.log(rest / (held + 1))
        elif category != Category.LETTER:
            used = word_sampler.USAGE_PRIOR_COUNT + held
            cost -= math.log(used / (used + 1 + priors.spelled_counts[value]))
    return cost


def test_sampled_costs_equal_rescoring_of_whole_text(search):
    inventory, tables = search.space.inventory, search._tables
    candidates = [inventory.null_value, *map(inventory.indices.get, ["e", "re", "the", "army"])]
    for symbol in np.flatnonzero(search.key < len(inventory))[::11]:
        search.key[symbol] = inventory.indices["ba"]  # a wrong value, which the kernel must replace
        search.fit_priors()
        values, key = [search.key[symbol], *candidates], search.key.copy()
        old_cost, expected = score_key(search, key, tables)[0].sum(), []
        for key[symbol] in values:
            cost = score_key(search, key, tables)[0].sum() - old_cost
            cost += compute_usage_cost(search, symbol, key[symbol])
            expected.append(0.8 * (cost + compute_order_cost(search, symbol, key[symbol])))
        costs, trellis = np.zeros((1, len(values))), search._trellis
        proposals = word_sampler.Proposals(np.int32([symbol]), np.int32([values]), costs, 0.8)
        state = search._priors, search._order_tables, search.key, trellis
        word_sampler.sample_values(
            tables, search._tokens, *state, proposals, np.zeros(len(key)), 1e6, 1
        )
        assert costs[0] == pytest.approx(expected, abs=1e-2)
        assert search.key[symbol] == values[np.argmin(expected)]
        assert trellis.costs / COST_PER_NAT == pytest.approx(
            score_key(search, search.key, tables)[0]
        )
