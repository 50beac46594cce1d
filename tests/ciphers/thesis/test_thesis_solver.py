import math
import random
from collections import Counter

import numpy as np
import pytest

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.thesis import run_thesis_solver, swap_kernel
from decifra.ciphers.thesis.language import FITNESS_PER_NAT, build_thesis_language
from decifra.ciphers.thesis.solver import SwapAnnealer
from decifra.documents import cut, parse_document
from decifra.kernels.rng import next_random
from decifra.models.registry import find_model
from decifra.search.budget import SearchBudget

draw_random_bits = getattr(next_random, "py_func", next_random)


@pytest.fixture(scope="module")
def model():
    return find_model("en", 1850)


@pytest.fixture(scope="module")
def symbols(letter):
    return decifra.encrypt(letter, homophones="two", language="en", seed=1).symbols


def encode_symbols(symbols):
    return EncodedCiphertext.from_tokens(cut(parse_document(" ".join(symbols)), "space").tokens)


def run_reference_sweep(key, symbols, language, rng_state, swap_count):
    """Run one sweep of section 5.4, scoring the whole text again after each swap."""
    table = language.log_counts.reshape((len(language.letters),) * language.order)

    def compute_fitness():
        ngrams = np.lib.stride_tricks.sliding_window_view(np.array(key)[symbols], language.order)
        return 500_000 * table[tuple(ngrams.T)].mean() / FITNESS_PER_NAT

    for first in range(len(key)):
        for second in range(first + 1, len(key)):
            if key[first] == key[second]:
                continue
            swap_count, old_fitness = swap_count + 1, compute_fitness()
            key[first], key[second] = key[second], key[first]
            if (delta := compute_fitness() - old_fitness) < 0:
                probability, draw = math.exp(delta / (10_000 * (1 - 1e-7 * swap_count))), 1
                if probability > 0.0085:
                    rng_state, bits = draw_random_bits(rng_state)
                    draw = bits / 2**30
                if draw >= probability:
                    key[first], key[second] = key[second], key[first]
    return key, swap_count


@pytest.mark.parametrize(("order", "swap_count"), [(3, 0), (4, 0), (4, 9_000_000)])
def test_swap_sweep_matches_reference(model, symbols, order, swap_count):
    ciphertext, language = encode_symbols(symbols[:150]), build_thesis_language(model, order)
    annealer = SwapAnnealer(ciphertext, language, {})
    state = annealer.create_state(random.Random(order))
    state.counters[[swap_kernel.SWAP_COUNT, swap_kernel.BEST_FITNESS]] = swap_count, -1
    rng_state = int(state.counters[swap_kernel.RNG_STATE])
    expected = run_reference_sweep(
        state.key.tolist(), ciphertext.symbols, language, rng_state, swap_count
    )
    free_slots = np.arange(annealer.slot_count, dtype=np.int32)
    stop_reason = swap_kernel.run_swap_sweeps(
        annealer.window_index, language.log_counts, state, free_slots, 10**12
    )
    assert stop_reason == swap_kernel.StopReason.NEW_BEST
    assert (state.key.tolist(), state.counters[swap_kernel.SWAP_COUNT]) == expected
    assert state.counters[swap_kernel.FITNESS] == state.scores.sum()


@pytest.mark.parametrize(
    ("homophones", "expected_e_counts"), [("two", (2, 3, 4)), ("uneven", (5, 6, 7, 8))]
)
def test_key_has_spare_slots_and_quotas_like_true_key(letter, model, homophones, expected_e_counts):
    encryption = decifra.encrypt(letter * 2, homophones=homophones, language="en", seed=1)
    ciphertext, language = encode_symbols(encryption.symbols), build_thesis_language(model, 3)
    annealer, rng = SwapAnnealer(ciphertext, language, {}), random.Random(0)
    key = annealer.create_state(rng).key
    assert len(key) == math.ceil(1.2 * len(ciphertext.codes))
    assert Counter(key.tolist())[language.letters.index("e")] in expected_e_counts
    old_key = key.tolist()
    annealer.redraw_spare_slots(key, rng)
    assert key[:-3].tolist() == old_key[:-3]
    assert key.tolist() != old_key
    assert (np.bincount(key, minlength=len(annealer.quotas)) <= annealer.quotas).all()


@pytest.mark.parametrize(
    ("text", "expected_letters"),
    [("governmentxxquestionxx", ""), ("governmentxxquestionxxbusiness", "begimnoqrstuv")],
)
def test_three_dictionary_words_lock_their_symbols(model, text, expected_letters):
    ciphertext, language = encode_symbols(text), build_thesis_language(model, 3)
    key = np.array([language.letters.index(code) for code in ciphertext.codes], np.int32)
    locked_symbols = SwapAnnealer(ciphertext, language, {}).find_word_symbols(key)
    assert {ciphertext.codes[symbol] for symbol in locked_symbols} == set(expected_letters)


def test_key_depends_on_seed_but_not_on_thread_count(model, symbols):
    ciphertext = encode_symbols(symbols[:200])
    serial, parallel, other_seed = (
        run_thesis_solver(ciphertext, model, seed, SearchBudget(jobs, 500_000))
        for seed, jobs in [(3, 1), (3, 2), (4, 1)]
    )
    assert serial == parallel != other_seed


def test_solver_keeps_pins(model, symbols):
    ciphertext = encode_symbols(symbols[:200])
    pins = dict(zip(ciphertext.codes, ["q", "", None, "the"], strict=False))
    values = run_thesis_solver(ciphertext, model, 0, SearchBudget(1, 100_000), pins=pins)
    assert values[:4] == list(pins.values())


@pytest.mark.parametrize("tiny_symbols", [["1"], ["1", "2"], ["7"] * 30])
def test_solver_gives_letter_to_each_symbol_of_tiny_cipher(model, tiny_symbols):
    values = run_thesis_solver(encode_symbols(tiny_symbols), model, 0, SearchBudget(1, 100_000))
    assert [len(value) for value in values] == [1] * len(set(tiny_symbols))
