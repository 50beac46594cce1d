"""The substitution kernels against plain reference implementations."""

import math
import random
from itertools import combinations

import numpy as np
import pytest

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.kernels import (
    extended_annealing,
    homophonic_annealing,
    move_proposal,
)
from decifra.ciphers.substitution.kernels.inputs import (
    FORBIDDEN_COST,
    build_extended_inputs,
    build_homophonic_inputs,
)
from decifra.ciphers.substitution.kernels.key_initialization import initialize_key
from decifra.ciphers.substitution.kernels.move_evaluation import (
    KeyPrior,
    KeyState,
    MoveSet,
    evaluate_moves,
)
from decifra.ciphers.substitution.priors.homophone_counts import (
    MAX_HOMOPHONES,
    MAX_UNSEEN_HOMOPHONES,
    SYMBOL_COLUMN,
    get_homophone_mixture,
)
from decifra.ciphers.substitution.priors.value_usage import compute_usage_costs
from decifra.ciphers.substitution.value_ids import (
    DOUBLING_ID,
    FIRST_UNIT_ID,
    NULL_ID,
    VALUE_ID_COUNT,
)
from decifra.ciphers.substitution.vocabulary import ValueCategory, build_vocabulary
from decifra.documents import Separator
from decifra.kernels.rng import GUMBEL_NOISE, NOISE_BITS
from decifra.models.boundary_costs import HIDDEN_SPACES
from decifra.models.dense_tables import (
    CLASS_BITS,
    CLASS_COUNT,
    SAME_CLASS,
    SPACE_CLASS,
    UNKNOWN_CLASS,
)
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import (
    ValueKind,
    create_scorer_tables,
    create_trellis,
    score_trellis,
)

SEEDS = range(3)
LETTER_CLASSES = range(1, 27)


def generate_ciphertext(seed, token_count=70, symbol_count=9):
    rng = random.Random(seed)
    symbols = [
        *range(symbol_count),
        *rng.choices(range(symbol_count), k=token_count - symbol_count),
    ]
    separators = [Separator.BREAK, *rng.choices(list(Separator), [12, 3, 1, 1], k=token_count - 1)]
    codes = [f"{symbol:02}" for symbol in range(symbol_count)]
    return EncodedCiphertext(codes, np.array(symbols, np.int32), np.array(separators, np.uint8))


def generate_random_bits(state):
    """Yield the 30-bit draws of the kernels' generator."""
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield state >> 34


def compute_ngram_cost(model, order, has_word_gaps, ciphertext, spellings):
    """Write the plaintext out and sum its n-gram costs. The spelling None doubles a letter."""
    costs = model.get_cost_table(order, has_word_gaps).reshape(order, *[CLASS_COUNT] * order)[-1]
    text = [UNKNOWN_CLASS] * order
    for symbol, separator in zip(ciphertext.symbols, ciphertext.separators, strict=True):
        if separator == Separator.BREAK or (has_word_gaps and separator):
            text.append(SPACE_CLASS if separator == Separator.GAP else UNKNOWN_CLASS)
        text += text[-1:] if spellings[symbol] is None else spellings[symbol]
    return sum(int(costs[tuple(text[end - order : end])]) for end in range(order, len(text) + 1))


def compute_homophonic_cost(model, order, has_word_gaps, ciphertext, key):
    token_counts = np.bincount(key, ciphertext.token_counts)
    channel_nats = sum(math.lgamma(count + 3) - math.lgamma(3) for count in token_counts)
    spellings = [[letter_class] for letter_class in key]
    ngram_cost = compute_ngram_cost(model, order, has_word_gaps, ciphertext, spellings)
    return ngram_cost + COST_PER_NAT * channel_nats


def compute_letter_costs(model, ciphertext, key, allowed_classes=range(CLASS_COUNT)):
    """Return the homophonic kernel's 4-gram costs by [symbol, letter class]."""
    inputs = build_homophonic_inputs(ciphertext, False, allowed_classes, np.ones(len(key), bool))
    state = homophonic_annealing.create_state(inputs, np.array(key, np.uint8))
    costs = np.empty((len(key), CLASS_COUNT), np.float32)
    homophonic_annealing.compute_letter_costs(inputs, state, model.get_cost_table(4), costs.ravel())
    return costs


@pytest.mark.parametrize("seed", SEEDS)
def test_initialize_key_equals_reference_frequency_matching(english, seed):
    ciphertext = generate_ciphertext(seed)
    counts, symbols = ciphertext.token_counts, ciphertext.symbols_by_frequency
    letters = build_vocabulary(english, True, False, (), ()).letters_by_quantile
    key = np.empty(len(counts), np.int32)
    initialize_key(symbols, counts, letters, seed, key)

    midpoints = (counts[symbols].cumsum() - counts[symbols] / 2) / len(ciphertext)
    jitters = 0.2 * (np.fromiter(generate_random_bits(seed), float, len(key)) / 2**29 - 1)
    quantiles = np.abs(midpoints + jitters).clip(max=0.999)
    assert key[symbols].tolist() == letters[(quantiles * len(letters)).astype(int)].tolist()


@pytest.mark.parametrize("has_word_gaps", [False, True])
def test_homophonic_inputs_equal_reference_layout(has_word_gaps):
    ciphertext, is_free = generate_ciphertext(0), np.arange(9) != 4
    inputs = build_homophonic_inputs(ciphertext, has_word_gaps, LETTER_CLASSES, is_free)

    cells = ["padding"] * 3
    for symbol, separator in zip(ciphertext.symbols.tolist(), ciphertext.separators, strict=True):
        if separator == Separator.BREAK or (has_word_gaps and separator):
            cells.append("gap" if separator == Separator.GAP else "break")
        cells.append(symbol)
    cells += ["padding"] * 3
    positions = [index for symbol in range(9) for index, cell in enumerate(cells) if cell == symbol]
    repeat_masks = [
        sum(
            SAME_CLASS << CLASS_BITS * field
            for field, offset in enumerate((3, 2, 1, -1, -2, -3))
            if cells[position + offset] == cells[position]
        )
        for position in positions
    ]
    fixed_classes = [SPACE_CLASS if cell == "gap" else UNKNOWN_CLASS for cell in cells]
    is_forbidden = np.outer(is_free, ~np.isin(range(CLASS_COUNT), LETTER_CLASSES))
    assert inputs.fixed_classes.tolist() == fixed_classes
    assert inputs.positions.tolist() == positions
    assert inputs.position_offsets.tolist() == ciphertext.position_offsets.tolist()
    assert inputs.repeat_masks.tolist() == repeat_masks
    assert inputs.assignment_costs.tolist() == (FORBIDDEN_COST * is_forbidden).ravel().tolist()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("order", "has_word_gaps"), [(3, False), (4, False), (4, True)])
def test_homophonic_annealing_equals_reference_heat_bath(english, order, has_word_gaps, seed):
    ciphertext, temperatures = generate_ciphertext(seed), [30.0, 12.0]
    inputs = build_homophonic_inputs(ciphertext, has_word_gaps, LETTER_CLASSES, np.ones(9, bool))
    key = random.Random(seed).choices(LETTER_CLASSES, k=9)
    state = homophonic_annealing.create_state(inputs, np.array(key, np.uint8))
    cost_table = english.get_cost_table(order, has_word_gaps)
    cost = homophonic_annealing.anneal_key(
        inputs, state, cost_table, np.array(temperatures, np.float32), seed
    )

    def compute_cost(key):
        return compute_homophonic_cost(english, order, has_word_gaps, ciphertext, key)

    random_bits = generate_random_bits(seed)
    for temperature in temperatures:
        for symbol in inputs.free_symbols:
            noise = GUMBEL_NOISE[next(random_bits) % 2**NOISE_BITS :]
            keys = [[*key[:symbol], new, *key[symbol + 1 :]] for new in LETTER_CLASSES]
            key = min(keys, key=lambda key: compute_cost(key) + temperature * noise[key[symbol]])
    assert state.key.tolist() == key
    assert cost == pytest.approx(compute_cost(key), abs=0.1)


def test_letter_costs_are_exact_for_symbol_that_overfills_accumulator(english):
    ciphertext = generate_ciphertext(0, token_count=900, symbol_count=3)
    costs = compute_letter_costs(english, ciphertext, [1, 2, 3])[0, LETTER_CLASSES]
    expected = [
        compute_ngram_cost(english, 4, False, ciphertext, [[letter_class], [2], [3]])
        for letter_class in LETTER_CLASSES
    ]
    assert (costs - costs[0]).tolist() == [cost - expected[0] for cost in expected]


def list_spellings(model):
    """Return the letter classes of each value ID in use, or None for the doubling sign."""
    spellings = {letter_class: [letter_class] for letter_class in [*LETTER_CLASSES, UNKNOWN_CLASS]}
    spellings |= {NULL_ID: [], DOUBLING_ID: None}
    for value_id, unit in enumerate(model.units, FIRST_UNIT_ID):
        spellings[value_id] = model.letter_classes[model.alphabet.encode(unit)].tolist()
    return spellings


def anneal_nomenclator(model, order, has_word_gaps, ciphertext, key, temperatures, sign_cost=0):
    """Return the kernel's inputs, final key, final cost and costs by [symbol, value ID].

    `sign_cost` is the assignment cost of the null and of the doubling sign.
    """
    vocabulary = build_vocabulary(model, True, True, (), ())
    inputs = build_extended_inputs(ciphertext, has_word_gaps, vocabulary, np.ones(len(key), bool))
    assignment_costs = np.full((len(key), VALUE_ID_COUNT), FORBIDDEN_COST, np.float32)
    assignment_costs[:, list(list_spellings(model))] = 0
    assignment_costs[:, [NULL_ID, DOUBLING_ID]] = sign_cost
    value_ids = np.array([*key, SPACE_CLASS, UNKNOWN_CLASS], np.int32)
    value_costs = np.empty_like(assignment_costs)
    cost = extended_annealing.anneal_key(
        inputs,
        extended_annealing.create_state(inputs, value_ids, assignment_costs),
        model.get_cost_table(order, has_word_gaps),
        model.get_unit_cost_table(order, has_word_gaps),
        np.array(temperatures, np.float32),
        7,
        value_costs.ravel(),
    )
    return inputs, value_ids[:-2].tolist(), cost, value_costs


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("order", "has_word_gaps"), [(3, True), (4, False)])
def test_nomenclator_cost_is_exact_after_many_changes(english, order, has_word_gaps, seed):
    ciphertext, spellings = generate_ciphertext(seed), list_spellings(english)
    # The negative cost makes nulls and doubling signs frequent.
    inputs, key, cost, _ = anneal_nomenclator(
        english, order, has_word_gaps, ciphertext, [1] * 9, [300] * 20, sign_cost=-400
    )
    key_spellings = [spellings[value_id] for value_id in key]
    expected = compute_ngram_cost(english, order, has_word_gaps, ciphertext, key_spellings)
    token_counts = np.bincount(key, ciphertext.token_counts).astype(int)
    expected += sum(
        compute_usage_costs(len(ciphertext))[inputs.categories[value_id], count]
        for value_id, count in enumerate(token_counts)
    )
    assert cost == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("order", [3, 4])
def test_nomenclator_value_costs_equal_reference_costs(english, order):
    symbols = np.tile(np.arange(8, dtype=np.int32), 2)
    separators = np.array([Separator.BREAK] + [Separator.NONE] * 15, np.uint8)
    ciphertext = EncodedCiphertext(list("abcdefgh"), symbols, separators)
    key, spellings = [2, 40, 1, 5, 3, NULL_ID, 150, 4], list_spellings(english)
    costs = anneal_nomenclator(english, order, False, ciphertext, key, [])[-1][3]

    def compute_cost(value_id):
        key_spellings = [spellings[key_id] for key_id in [*key[:3], value_id, *key[4:]]]
        return compute_ngram_cost(english, order, False, ciphertext, key_spellings)

    # The costs of longer units saturate the table's bytes.
    exact_ids = [value_id for value_id, spelling in spellings.items() if len(spelling or []) <= 2]
    expected = [compute_cost(value_id) - compute_cost(1) for value_id in exact_ids]
    assert (costs[exact_ids] - costs[1]).tolist() == expected


def create_key_state(ciphertext, vocabulary, key):
    key, value_count = np.array(key, np.int32), len(vocabulary.texts)
    columns = [
        np.bincount(key, weights, value_count) for weights in (None, ciphertext.token_counts)
    ]
    return KeyState(
        key,
        ciphertext.positions,
        ciphertext.position_offsets,
        np.stack(columns, axis=1).astype(np.int64),
        np.empty(len(key), np.int32),
        np.zeros(1, np.int64),
    )


def create_key_prior(ciphertext, vocabulary):
    value_counts, token_counts = np.array([[0, 0], [2, 9]]), np.array([4, 5], np.int32)
    return KeyPrior(
        get_homophone_mixture(vocabulary).fit_prior(value_counts, token_counts)[0],
        vocabulary.categories,
        compute_usage_costs(len(ciphertext)),
        np.zeros((len(ciphertext.codes), len(vocabulary.texts)), np.float32),
    )


def compute_prior_cost(prior, value, token_counts):
    """Return the prior cost of a `value` whose symbols have `token_counts`."""
    symbol_count, total_count = len(token_counts), sum(token_counts)
    if category := prior.categories[value]:
        symbol_nats = sum(map(math.lgamma, token_counts))
        return prior.usage_costs[category, total_count] - COST_PER_NAT * symbol_nats
    log_probabilities, concentration = prior.homophone_prior
    terms = [
        log_probabilities[value, min(homophone_count, MAX_HOMOPHONES)]
        + math.log(math.perm(homophone_count, symbol_count))
        + math.lgamma(homophone_count * concentration)
        - math.lgamma(homophone_count * concentration + total_count)
        for homophone_count in range(symbol_count, symbol_count + MAX_UNSEEN_HOMOPHONES + 1)
    ]
    symbol_nats = sum(
        math.lgamma(concentration + count) - math.lgamma(concentration) for count in token_counts
    )
    return -COST_PER_NAT * (np.logaddexp.reduce(terms) + symbol_nats)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_units", [False, True])
def test_incremental_move_cost_equals_full_rescoring(english, has_units, seed):
    ciphertext, rng = generate_ciphertext(seed), random.Random(seed)
    vocabulary = build_vocabulary(english, True, has_units, (), ())
    values = vocabulary.letter_indices.tolist()
    if has_units:
        is_special = vocabulary.categories > ValueCategory.SPACE
        values += np.flatnonzero(is_special & (vocabulary.kinds != ValueKind.UNKNOWN)).tolist()
    values = values[:40]
    state = create_key_state(ciphertext, vocabulary, rng.choices(values, k=9))
    prior = create_key_prior(ciphertext, vocabulary)
    tables = create_scorer_tables(
        english.get_best_automaton(False), vocabulary.kinds, vocabulary.spellings, HIDDEN_SPACES
    )
    trellis = create_trellis(ciphertext.symbols, ciphertext.separators)
    score_trellis(tables, trellis, state.key)

    def compute_cost(key):
        new_trellis = create_trellis(ciphertext.symbols, ciphertext.separators)
        return score_trellis(tables, new_trellis, key) + sum(
            compute_prior_cost(prior, value, ciphertext.token_counts[key == value].tolist())
            for value in set(key.tolist())
        )

    for _ in range(15):
        old_key, new_key = state.key.copy(), state.key.copy()
        symbols = np.array(rng.sample(range(9), 2), np.int32)
        new_key[symbols] = rng.choices(values, k=2)
        moves = MoveSet(
            group_offsets=np.array([0, 1], np.int32),
            change_offsets=np.array([0, 2], np.int32),
            symbols=symbols,
            values=new_key[symbols],
            costs=np.empty(1, np.float32),
            accepted=np.empty(1, bool),
        )
        evaluate_moves(tables, trellis, state, prior, moves, 0.0, 1e6, 0)
        delta = compute_cost(new_key) - compute_cost(old_key)
        assert moves.costs[0] == pytest.approx(-delta if moves.accepted[0] else delta, abs=1.5)
        assert np.array_equal(state.key, new_key if moves.costs[0] and delta < 0 else old_key)


@pytest.mark.parametrize("seed", SEEDS)
def test_propose_moves_equals_reference_selection(english, seed):
    ciphertext = generate_ciphertext(seed, token_count=60, symbol_count=12)
    vocabulary = build_vocabulary(english, True, False, (), ())
    letters, token_counts = vocabulary.letter_indices, ciphertext.token_counts
    key = [vocabulary.texts.index(letter) for letter in random.Random(seed).choices("etaon", k=12)]
    state = create_key_state(ciphertext, vocabulary, key)
    prior = create_key_prior(ciphertext, vocabulary)
    class_costs = compute_letter_costs(english, ciphertext, vocabulary.letter_classes[key])
    value_costs = np.full((12, len(vocabulary.texts)), FORBIDDEN_COST, np.float32)
    value_costs[:, letters] = class_costs[:, vocabulary.letter_classes[letters]]
    # Distinct fractions break the ties between integer costs, whose order is unspecified.
    value_costs += np.random.default_rng(seed).uniform(0, 1, value_costs.shape)
    free_symbols = range(1, 12)

    def compute_usage_cost(key):
        letter_counts = np.bincount(key, token_counts).astype(int)
        return prior.usage_costs[ValueCategory.LETTER, letter_counts].sum()

    def estimate_cost(move, tolerance=move_proposal.ESTIMATE_TOLERANCE, includes_usage=True):
        new_key = [move.get(symbol, value) for symbol, value in enumerate(key)]
        usage_delta = compute_usage_cost(new_key) - compute_usage_cost(key)
        ngram_delta = sum(
            value_costs[symbol, value] - value_costs[symbol, key[symbol]]
            for symbol, value in move.items()
        )
        allowance = tolerance * np.sqrt(token_counts[list(move)]).sum()
        return ngram_delta + includes_usage * usage_delta - allowance

    def estimate_swap_cost(move):
        return estimate_cost(move, move_proposal.SWAP_ESTIMATE_TOLERANCE)

    expected, max_cost = [], move_proposal.MAX_ESTIMATED_COST
    for symbol in free_symbols:
        changes = [{symbol: value} for value in letters if value != key[symbol]]
        shortlist = sorted(changes, key=estimate_cost)[: move_proposal.MAX_ALTERNATIVES]
        expected += [move for move in shortlist if estimate_cost(move) < max_cost]
    for pair in combinations(letters, 2):
        move = {symbol: sum(pair) - key[symbol] for symbol in free_symbols if key[symbol] in pair}
        has_homophones = state.value_counts[pair, SYMBOL_COLUMN].max() > 1
        if move and has_homophones and estimate_cost(move, includes_usage=False) < max_cost:
            expected.append(move)
    swaps = [
        {first: key[second], second: key[first]}
        for first, second in combinations(free_symbols, 2)
        if key[first] != key[second]
    ]
    shortlist = sorted(swaps, key=estimate_swap_cost)[: len(free_symbols)]
    max_swap_cost = move_proposal.MAX_ESTIMATED_SWAP_COST
    expected += [move for move in shortlist if estimate_swap_cost(move) < max_swap_cost]

    is_free = np.isin(range(12), free_symbols)
    moves = move_proposal.propose_moves(state, prior, value_costs.copy(), is_free)
    changes = np.split(np.column_stack([moves.symbols, moves.values]), moves.change_offsets[1:-1])
    proposed = [sorted(map(tuple, move.tolist())) for move in changes]
    assert sorted(proposed) == sorted(sorted(move.items()) for move in expected)
