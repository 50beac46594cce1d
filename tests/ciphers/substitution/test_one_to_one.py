"""The search over one-to-one keys."""

import random
from dataclasses import replace
from itertools import pairwise
from statistics import mean

import numpy as np
import pytest

from decifra.ciphers.substitution import one_to_one_search
from decifra.ciphers.substitution.confidence import assess_candidates
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.kernels.swap_annealing import SwapInputs, anneal_permutation
from decifra.ciphers.substitution.kernels.word_swap_annealing import WordSwapInputs, anneal_slots
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.one_to_one import (
    SwapAnnealer,
    has_one_to_one_key,
    refine_without_homophones,
)
from decifra.ciphers.substitution.one_to_one_search import FoundKey
from decifra.ciphers.substitution.one_to_one_stage import assess_keys, solve_short_text
from decifra.ciphers.substitution.spacing import Spacing
from decifra.documents import Separator
from decifra.models.boundary_costs import HIDDEN_SPACES
from decifra.models.word_boundary_beam import create_scorer_tables, create_trellis, score_trellis
from decifra.search.budget import SearchBudget
from decifra.search.context import SearchContext

PLAINTEXT = (
    "the garrison has not received the letters which the king sent to the council of this town "
    "and the soldiers will march to the coast by night"
).replace(" ", "")


RARE_WORDS = (
    "drowsy shepherd mends ragged cloak beside muddy brook while plump lambs nibble thistles"
)
MERGED_WORDS = (
    "we have sold the black horse to my uncle for nine pounds and will come home on friday night"
)


def create_ciphertext(codes):
    """Return the ciphertext of `codes`, among which a space is a word gap."""
    pairs = [(code, previous) for previous, code in pairwise(["", *codes]) if code != " "]
    distinct_codes = list(dict.fromkeys(code for code, _ in pairs))
    symbols = np.array([distinct_codes.index(code) for code, _ in pairs], np.int32)
    separator_by_code = {"": Separator.BREAK, " ": Separator.GAP}
    separators = [separator_by_code.get(previous, Separator.NONE) for _, previous in pairs]
    return EncodedCiphertext(distinct_codes, symbols, np.array(separators, np.uint8))


def create_problem(codes, model, pins=None):
    return HomophonicProblem(
        create_ciphertext(codes), model, Spacing.HIDDEN, Hints(pins=pins or {})
    )


def create_candidate(problem, key_table):
    key = problem.import_key(key_table)
    return LocalSearch(problem, problem.get_vocabulary(), key).create_candidate()


def run_stage(codes, model, pins=None):
    """Return the stage's assessment, after a search that has found nothing."""
    problem, context = create_problem(codes, model, pins), SearchContext(0, SearchBudget(1))
    failure = assess_candidates([create_candidate(problem, {})], lambda: True)
    arguments = context, [problem.ciphertext], {model: 1.0}, problem.hints
    return solve_short_text(*arguments, lambda: failure, allows_merges=True)


def decrypt_text(candidate):
    return "".join(candidate.problem.decrypt_tokens(candidate))


def compute_accuracy(assessment, words):
    letters = words.replace(" ", "")
    return mean(map(str.__eq__, decrypt_text(assessment.candidate), letters, strict=True))


@pytest.fixture(autouse=True)
def small_search(monkeypatch):
    config = replace(one_to_one_search.CONFIG, leader_count=1, finalist_count=1, restart_count=80)
    monkeypatch.setattr(one_to_one_search, "CONFIG", config)


def test_anneal_slots_matches_reference_cost(english):
    problem = create_problem(PLAINTEXT.upper()[:40], english)
    search = LocalSearch(problem, problem.get_vocabulary(), problem.import_key({}))
    symbol_count, trellis = len(problem.is_free), search.trellis
    slots = np.append(1 << np.arange(1, 27), np.zeros(symbol_count, np.int64))
    symbols, unused_count = np.arange(symbol_count), 26 - symbol_count
    slot_symbols = np.int32([*symbols, *[symbol_count] * unused_count, *symbols])
    slot_costs = np.int32([0] * 26 + [30] * symbol_count)

    def create_tables(letter_bits):
        spellings = np.zeros((symbol_count + 1, 2), np.int64)
        np.add.at(spellings[:, 0], slot_symbols, letter_bits)
        zeros = np.zeros(symbol_count + 1, np.uint8)
        return create_scorer_tables(search.scorer_tables.nodes, zeros, spellings, HIDDEN_SPACES)

    def compute_cost(letter_bits):
        scored = create_trellis(trellis.symbols, trellis.separators)
        text_cost = score_trellis(create_tables(letter_bits), scored, np.int32(symbols))
        return text_cost + slot_costs @ (letter_bits != 0)

    tables, initial_cost, best_slots = create_tables(slots), compute_cost(slots), slots.copy()
    score_trellis(tables, trellis, np.int32(symbols))
    first_tokens = np.int32([*np.unique(trellis.symbols, return_index=True)[1], 40])
    inputs = WordSwapInputs(slot_symbols, slot_costs, symbol_count, first_tokens, 96)
    trial, temperatures = (
        create_trellis(trellis.symbols, trellis.separators),
        np.float32([20] * 900),
    )
    change, _ = anneal_slots(inputs, tables, trellis, trial, slots, best_slots, temperatures, 1)
    assert change == compute_cost(best_slots) - initial_cost < 0
    assert trellis.costs.sum() + slot_costs @ (slots != 0) == compute_cost(slots)
    assert slots[:symbol_count].all() and slots.sum() == (1 << 27) - 2


def test_anneal_permutation_matches_reference_cost():
    rng = np.random.default_rng(0)
    weights = np.append(rng.integers(0, 9, (4, 30)), np.zeros((2, 30)), axis=0).astype(np.int32)
    costs, classes = rng.integers(0, 256, 200, np.uint8), np.arange(6, dtype=np.int32)
    indices = classes @ weights
    initial_cost = costs[indices].sum()
    inputs = SwapInputs(weights, 4, costs)
    cost = anneal_permutation(inputs, classes, indices, np.zeros(200, np.float32), 1)
    assert sorted(classes) == list(range(6))
    assert (indices == classes @ weights).all()
    assert cost == costs[indices].sum() < initial_cost


def test_restart_keeps_pins_and_gives_distinct_letters(english):
    problem = create_problem(PLAINTEXT.upper(), english, {"T": "e"})
    key_table = SwapAnnealer(problem).run_restart(0).get_key_table()
    assert key_table["T"] == "e"
    assert len(set(key_table.values())) == len(key_table)


@pytest.mark.parametrize(("symbol_count", "expected"), [(26, True), (27, False)])
def test_one_to_one_key_needs_a_letter_for_each_symbol(english, symbol_count, expected):
    problem = create_problem(list(map(str, range(symbol_count))), english)
    assert has_one_to_one_key(problem) is expected


def test_refinement_removes_two_adjacent_homophones(english):
    true_table = {letter.upper(): letter for letter in PLAINTEXT}
    problem = create_problem(PLAINTEXT.upper(), english)
    start = create_candidate(problem, true_table | {"B": "a", "Y": "t"})
    assert decrypt_text(refine_without_homophones([start], SearchBudget(1))[0]) == PLAINTEXT


def test_stage_finds_key_and_keeps_pins(english):
    assessment = run_stage(PLAINTEXT.upper(), english, {"Y": "x"})
    assert decrypt_text(assessment.candidate).startswith("thegarrisonhasnotreceived")
    assert assessment.candidate.get_key_table()["Y"] == "x"


def test_stage_reads_rare_words(english):
    assessment = run_stage(RARE_WORDS.upper().replace(" ", ""), english)
    assert assessment.verdict != "unsolved"
    assert compute_accuracy(assessment, RARE_WORDS) > 0.9


def test_stage_reads_symbols_that_stand_for_two_letters(english):
    assessment = run_stage(MERGED_WORDS.upper().translate(str.maketrans("MDV", "RCU")), english)
    assert assessment.verdict != "unsolved"
    assert compute_accuracy(assessment, MERGED_WORDS) > 0.85


@pytest.mark.parametrize("letters", [PLAINTEXT, RARE_WORDS.replace(" ", "")])
def test_shuffled_text_stays_unsolved(english, letters):
    codes = random.Random(0).sample(letters.upper(), len(letters))
    assert run_stage(codes, english).verdict == "unsolved"


@pytest.mark.parametrize(("lead", "expected"), [(2, "unsolved"), (20, "partial")])
def test_key_below_chance_needs_a_lead_and_is_never_solved(english, lead, expected, monkeypatch):
    problem = create_problem(PLAINTEXT.upper()[:45], english)
    best = create_candidate(problem, {letter.upper(): letter for letter in PLAINTEXT})
    rival = create_candidate(problem, {})
    monkeypatch.setitem(vars(best), "evidence", best.evidence._replace(log_likelihood_ratio=-5))
    keys = [FoundKey(problem, None, best, 0), FoundKey(problem, None, rival, lead)]
    assert assess_keys(keys, SearchBudget(1)).verdict == expected


def test_stage_skips_text_with_many_symbols(english):
    assessment = run_stage([str(index % 33) for index in range(100)], english)
    assert assessment.candidate.problem.model is english
    assert assessment.verdict == "unsolved"
