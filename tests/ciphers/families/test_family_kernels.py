"""Each kernel of the other families against a reference implementation in plain Python."""

import random
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest

from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import count_keyword_letters
from decifra.ciphers.common.restarts import draw_keyed_alphabet
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.playfair import kernel as playfair_kernel
from decifra.ciphers.playfair.key import STANDARD_ALPHABET, PlayfairKey, build_pair_table
from decifra.ciphers.polyalphabetic import quagmire_kernel
from decifra.ciphers.polyalphabetic.disk_kernel import fit_alphabets
from decifra.ciphers.polyalphabetic.shift_beam import rank_offsets
from decifra.ciphers.polyalphabetic.tableau_kernel import fit_periodic_key
from decifra.ciphers.transposed_substitution import chain_kernel
from decifra.ciphers.transposed_substitution.pair_search import create_pair_chain
from decifra.ciphers.transposed_substitution.symbol_search import score_repeats
from decifra.ciphers.transposition import order_kernels
from decifra.ciphers.transposition.column_beam import search_column_orders
from decifra.ciphers.transposition.orders import Columnar
from decifra.documents import cut, parse_document
from decifra.models.dense_tables import CLASS_COUNT, UNKNOWN_CLASS
from decifra.text.languages import LATIN

TEMPERATURES = np.array([40.0, 10.0])


@pytest.fixture(scope="module")
def scorer(english):
    return NgramScorer(english, 0)


@pytest.fixture(scope="module")
def classes(letter, scorer):
    return scorer.encode_letters("".join(filter(str.isalpha, letter.lower())))


def compute_reference_cost(scorer, classes):
    table = scorer.quadgrams.reshape((CLASS_COUNT,) * 4)
    padded = [UNKNOWN_CLASS] * 3 + list(classes)
    return sum(int(table[tuple(padded[index : index + 4])]) for index in range(len(classes)))


def undo_reference_columns(symbols, ranks):
    positions = sorted(range(len(symbols)), key=lambda position: ranks[position % len(ranks)])
    return [symbol for _, symbol in sorted(zip(positions, map(int, symbols), strict=True))]


def count_reference_repeats(letters, short_length):
    total, padded = 0, [0] * short_length + letters
    tables = order_kernels.SHORT_REPEAT_GAINS, order_kernels.LONG_REPEAT_GAINS
    for length, gains in enumerate(tables, short_length):
        ends = range(short_length + 1, len(padded) + 1)
        counts = Counter(tuple(padded[end - length : end]) for end in ends)
        total += sum(gains[:count].sum() for count in counts.values())
    return total


def score_reference_column_pairs(scorer, text, width):
    row_count = min(len(text) // width, order_kernels.MAX_PAIRED_ROW_COUNT)
    max_lag = min(order_kernels.MAX_LAG, len(text) % width, -len(text) % width)
    last_start, ratios = len(text) - row_count, scorer.bigram_ratios.reshape(CLASS_COUNT, -1)
    starts = [min((rank * len(text) + width // 2) // width, last_start) for rank in range(width)]
    costs = np.full((width, width), np.inf)
    for (left, right), lag in product(permutations(range(width), 2), range(-max_lag, max_lag + 1)):
        if 0 <= (start := starts[right] + lag) <= last_start:
            cost = ratios[text[starts[left] :][:row_count], text[start:][:row_count]].sum()
            costs[left, right] = min(costs[left, right], cost)
    return (costs.min(axis=0).sum() + costs.min(axis=1).sum()) // 2


@pytest.mark.parametrize("period", [1, 2, 3, 5])
def test_periodic_key_is_local_optimum_of_reference_cost(scorer, period):
    options = np.random.default_rng(period).integers(1, 20, (43, 6)).astype(np.uint8)
    penalties = np.zeros((period, 6), np.int64)
    cost, fit = fit_periodic_key(options, penalties, scorer.bigrams, scorer.quadgrams)

    def compute_cost(key):
        return compute_reference_cost(scorer, options[np.arange(43), np.resize(key, 43)])

    assert cost == compute_cost(fit.key)
    for column, choice in product(range(period), range(6)):
        excess = compute_cost([*fit.key[:column], choice, *fit.key[column + 1 :]]) - cost
        assert 0 <= excess == fit.costs[column, choice] - fit.costs[column, fit.key[column]]


@pytest.mark.parametrize("length", [40, 41, 43, 44])
def test_wide_beam_enumerates_every_order_with_reference_cost(scorer, classes, length):
    text = classes[:length]
    orders, costs = search_column_orders(text, scorer.unigrams, scorer.quadgrams, 5, 1000)
    expected = {
        ranks: compute_reference_cost(scorer, undo_reference_columns(text, ranks))
        for ranks in permutations(range(5))
    }
    assert dict(zip(map(tuple, orders.tolist()), costs.tolist(), strict=True)) == expected


def test_beam_sets_role_bit_at_odd_positions(scorer, classes):
    text = classes[:42] % 8
    orders, costs = search_column_orders(text, scorer.unigrams, scorer.quadgrams, 5, 50, 8)
    symbols = np.array(undo_reference_columns(text, orders[0])) + 8 * (np.arange(42) % 2)
    assert costs[0] == compute_reference_cost(scorer, symbols)


def test_mirror_image_keeps_tokens_of_each_column():
    order, mirror = Columnar((2, 0, 4, 1, 3)).list_mirror_images(12)
    rows, mirrored_rows = (
        undo_reference_columns(range(12), item.ranks) for item in (order, mirror)
    )
    assert mirrored_rows[:5] == [rows[index] for index in (1, 0, 4, 3, 2)]


@pytest.mark.parametrize("length", [200, 207])
def test_letter_chain_has_reference_cost(scorer, classes, length):
    symbols, width = np.append(classes[: length - 1] - 1, 29), 10
    chain = chain_kernel.create_chain([symbols], scorer.trigram_ratios, range(width), 500)
    key = chain_kernel.create_key(chain, scorer.unigrams, 26)
    cost = chain_kernel.anneal_letter_chain(chain, key, TEMPERATURES, 200, 1)
    ranks, starts = chain_kernel.get_columns(chain)
    assert list(ranks) != sorted(ranks) == list(range(width))
    assert sorted(key.classes[:26]) == list(range(1, 27))
    assert np.abs(starts - chain.centers[ranks]).max() <= (6 if length % width else 0)
    table, expected = scorer.trigram_ratios.reshape((CLASS_COUNT,) * 3), 0
    for row in range(length // width):
        letters = [UNKNOWN_CLASS] * 2 + list(key.classes[key.symbols[starts + row]])
        expected += sum(int(table[tuple(letters[index : index + 3])]) for index in range(width))
    assert cost == expected


@pytest.mark.parametrize("width", [7, 8])
def test_pair_chain_has_reference_cost(classes, width):
    chain = create_pair_chain(np.append(classes[:205] % 5, 5), 5, range(width))
    counts = np.empty((CLASS_COUNT, CLASS_COUNT))
    cost = chain_kernel.anneal_pair_chain(chain, counts, 5, TEMPERATURES, 200, 1)
    ranks, starts = chain_kernel.get_columns(chain)
    assert sorted(ranks) == list(range(width))
    grid = chain.text[starts + np.arange(206 // width)[:, None]]
    symbol_counts = np.bincount(grid.ravel(), minlength=16)[:16].reshape(2, 8)
    role_counts = symbol_counts[:, :5] + chain_kernel.ROLE_PSEUDOCOUNT
    frequencies = role_counts / role_counts.sum(axis=1, keepdims=True)
    role_costs = np.rint(12 * np.log(frequencies.mean(axis=0) / frequencies))
    pairs = np.array(
        [
            (first, second - 8)
            for first, second in zip(grid[:, :-1].flat, grid[:, 1:].flat, strict=True)
            if first < 5 and 8 <= second < 13
        ]
    )
    square = np.full((5, 5), chain_kernel.PAIR_PSEUDOCOUNT)
    np.add.at(square, tuple(pairs.T), 1)
    independent = np.outer(square.sum(axis=1), square.sum(axis=0)) / square.sum()
    expected = np.rint(12 * np.log(independent / square))[tuple(pairs.T)].sum()
    assert cost == expected + role_costs[np.divmod(grid[grid != UNKNOWN_CLASS], 8)].sum()


@pytest.mark.parametrize("objective", range(5))
def test_annealed_order_has_reference_cost(scorer, classes, objective):
    is_paired = objective in (order_kernels.PAIRED_LANGUAGE, order_kernels.PAIRED_REPEATS)
    symbols, inner_ranks = classes[:206] % (6 if is_paired else 32), (2, 0, 3, 1)
    table = np.arange(64) % 20 + 1 if is_paired else scorer.bigram_ratios
    has_inner = objective in (order_kernels.LANGUAGE, order_kernels.COLUMN_PAIRS)
    inputs = order_kernels.create_inputs(
        objective,
        symbols,
        len(symbols),
        inner_ranks=inner_ranks if has_inner else (0,),
        quadgrams=scorer.quadgrams,
        table=table,
    )._replace(has_column_pairs=is_paired)
    cost, ranks = order_kernels.anneal_order(inputs, range(7), TEMPERATURES, 100, 1)
    assert sorted(ranks) == list(range(7))
    text = undo_reference_columns(symbols, ranks)
    pairs = [8 * first + second for first, second in zip(text[::2], text[1::2], strict=True)]
    references = {
        order_kernels.LANGUAGE: lambda: compute_reference_cost(
            scorer, undo_reference_columns(text, inner_ranks)
        ),
        order_kernels.PAIRED_LANGUAGE: lambda: compute_reference_cost(scorer, table[pairs]),
        order_kernels.COLUMN_PAIRS: lambda: score_reference_column_pairs(scorer, text, 4),
        order_kernels.REPEATS: lambda: -count_reference_repeats(text, 2),
        order_kernels.PAIRED_REPEATS: lambda: -count_reference_repeats(pairs, 1),
    }
    assert cost == references[objective]()


def test_vectorized_repeats_match_reference(classes):
    assert score_repeats(classes[None], 32)[0] == count_reference_repeats(classes.tolist(), 2)


@pytest.mark.parametrize(("variant", "keyword_length"), [(0, 0), (1, 0), (2, 5), (3, 5), (3, 0)])
def test_annealed_alphabets_have_reference_cost(scorer, classes, variant, keyword_length):
    letters, letter_classes = (classes[:120] % 26).reshape(30, 4), scorer.encode_letters(LATIN)
    start = draw_keyed_alphabet(26, keyword_length, random.Random(1))
    state = quagmire_kernel.create_state(np.array([start, start]), 4)
    inputs = quagmire_kernel.QuagmireInputs(
        letters, letter_classes, scorer.unigrams, scorer.quadgrams
    )
    cost = quagmire_kernel.anneal_alphabets(
        inputs, state, variant, keyword_length, TEMPERATURES, 200, 1
    )
    plain, cipher = state.alphabets
    assert sorted(plain) == sorted(cipher) == list(range(26))
    assert (plain == start).all() == (variant == quagmire_kernel.MIXED_CIPHER)
    assert (plain == cipher).all() == (variant == quagmire_kernel.SHARED)
    options = letter_classes[plain[(cipher.argsort()[letters][..., None] + np.arange(26)) % 26]]
    offsets = scorer.unigrams[options].sum(axis=0).argmin(axis=1)
    assert state.offsets.tolist() == offsets.tolist()
    assert cost == compute_reference_cost(scorer, options[:, np.arange(4), offsets].ravel())


@pytest.mark.parametrize("keyword_length", [0, 5])
def test_annealed_square_has_reference_cost(scorer, keyword_length):
    rng = random.Random(1)
    letters = np.array([index for _ in range(37) for index in rng.sample(range(25), 2)], np.uint8)
    square = draw_keyed_alphabet(25, keyword_length, rng)
    inputs = playfair_kernel.PlayfairInputs(
        letters,
        scorer.encode_letters(STANDARD_ALPHABET),
        build_pair_table(-1).ravel(),
        scorer.quadgrams,
    )
    state = playfair_kernel.create_state(square, len(letters))
    cost = playfair_kernel.anneal_square(inputs, state, keyword_length, TEMPERATURES, 500, 1)
    key = PlayfairKey("".join(STANDARD_ALPHABET[index] for index in square))
    cipher = "".join(STANDARD_ALPHABET[index] for index in letters)
    plaintext = key.decrypt_text(LetterText(cut(parse_document(cipher), "char").tokens))
    assert sorted(square) == list(range(25))
    assert (count_keyword_letters(key.square) <= 14) == bool(keyword_length)
    assert cost == compute_reference_cost(scorer, scorer.encode_letters(plaintext.values))


def test_wide_offset_beam_ranks_by_reference_likelihood():
    rng, frequencies = np.random.default_rng(1), np.array([0.5, 0.3, 0.15, 0.05]) - 0.002
    counts = rng.poisson(3, (3, 4))
    rates = (frequencies + 0.002) * counts.sum() / 3

    def compute_likelihood(offsets):
        letter_rates = rates[(np.arange(4)[:, None] + offsets) % 4]  # [position, column]
        terms = letter_rates ** counts.T[:, None] * np.exp(-letter_rates)
        return np.log(terms.prod(axis=2).sum(axis=1)).sum()

    likelihoods = list(map(compute_likelihood, rank_offsets(counts, frequencies, 16)))
    expected = (compute_likelihood((0, *offsets)) for offsets in product(range(4), repeat=2))
    assert likelihoods == pytest.approx(sorted(expected, reverse=True), abs=1e-3)


def test_disk_fit_has_reference_cost_and_finds_alphabet(scorer, letter):
    plaintext = np.array([LATIN.index(item) for item in letter.lower() if item in LATIN][:300])
    offsets, letter_classes = np.array([[0, 7, 19, 3, 11]] * 3), scorer.encode_letters(LATIN)
    alphabet = np.random.default_rng(1).permutation(26)
    letters = alphabet[(plaintext - np.resize(offsets[0], 300)) % 26].astype(np.uint8)
    fits = fit_alphabets(letters, letter_classes, scorer.trigrams, offsets, np.full(12, 18.0), 1)
    best = fits.costs.argmin()
    decrypted = (fits.positions[best, letters] + np.resize(fits.offsets[best], 300)) % 26
    padded = np.append([UNKNOWN_CLASS] * 2, letter_classes[decrypted])
    assert fits.costs[best] == scorer.trigrams[padded[:-2], padded[1:-1], padded[2:]].sum()
    assert np.mean(decrypted == plaintext) > 0.95
