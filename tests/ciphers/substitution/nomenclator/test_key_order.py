"""The order of a key's codes, and the beliefs that it and the text give."""

import random
from string import ascii_lowercase

import numpy as np
import pytest

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.nomenclator.assessment import estimate_total_evidence
from decifra.ciphers.substitution.nomenclator.belief_propagation import PropagationSchedule
from decifra.ciphers.substitution.nomenclator.code_layout import link_marks, list_layouts
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorProblem
from decifra.ciphers.substitution.nomenclator.refinement import WordSearch
from decifra.documents import cut
from decifra.models.units.profiles import PROFILES

ALPHABET = [letter for letter in ascii_lowercase if letter not in "jv"]
TABLE = [consonant + vowel for consonant in "bcdfglm" for vowel in "aeiou"]
WORD_LIST = """about after again army because before cannot could death enemy england every first
france great having himself honour king letter little majesty might money never nothing other peace
people prince queen reason right should spain their thing those time under which without would"""
WORDS = WORD_LIST.split()


def encode_symbols(symbols):
    tokens = cut(decifra.parse_document(" ".join(symbols)), "space").tokens
    return EncodedCiphertext.from_tokens(tokens)


def create_units(symbols, model, profile="table"):
    return NomenclatorProblem(
        encode_symbols(symbols), model, PROFILES[profile]
    ).create_unit_search()


def compute_order_saving(values, model, profile="table", step=1):
    """Return the nats that the key saves whose codes count up through `values`."""
    key_table = {str(100 + step * index): value for index, value in enumerate(values)}
    units = create_units(key_table, model, profile)
    return -WordSearch(units, units.space.import_key(key_table)).costs.order


@pytest.mark.parametrize(
    ("values", "step"),
    [
        (ALPHABET, 1),
        (ALPHABET[::-1], 1),
        (ALPHABET, 5),
        (sorted(ALPHABET * 3), 1),
        (TABLE, 1),
        (WORDS, 3),
        (ALPHABET + TABLE + WORDS, 1),
    ],
    ids=["alphabet", "reversed", "gaps", "homophones", "table", "dictionary", "sections"],
)
def test_ordered_key_saves_far_more_than_shuffled_one(english, values, step):
    shuffled = random.Random(0).sample(values, len(values))
    saving = compute_order_saving(values, english, step=step)
    assert saving > len(values)
    assert compute_order_saving(shuffled, english, step=step) < saving / 3


@pytest.mark.parametrize("profile", ["letters", "code"])
@pytest.mark.parametrize("value", [None, "e", ""])
def test_key_of_one_value_is_not_ordered(english, profile, value):
    assert compute_order_saving([value] * 60, english, profile) < 20


def test_saving_does_not_grow_in_profile_that_lacks_the_values(english):
    savings = [compute_order_saving(TABLE, english, profile) for profile in ("letters", "table")]
    assert savings[0] < 1.1 * savings[1]


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("12 10 15 200 201", [("10", 0), ("12", 2), ("15", 3), ("200", 0), ("201", 1)]),
        ("xi xa ze za", [("xa", 0), ("xi", 2), ("za", 3), ("ze", 1)]),
        ("b7 a9 a5", [("a5", 0), ("a9", 4), ("b7", 15)]),
        ("1+5+ 1+6+ 1+9+ 7", [("1+5+", 0), ("1+6+", 1), ("1+9+", 3)]),
    ],
)
def test_layout_lists_codes_with_their_gaps(codes, expected):
    ciphertext = EncodedCiphertext(
        codes.split(), np.arange(3, dtype=np.int32), np.zeros(3, np.uint8)
    )
    layout = list_layouts(ciphertext)[0]
    assert [
        (ciphertext.codes[s], gap) for s, gap in zip(layout.symbols, layout.gaps, strict=True)
    ] == expected


def test_marked_codes_are_linked_to_plain_ones():
    codes = [f"{number}{mark}" for mark in ("", "*") for number in range(20, 25)] + ["20:", "77*"]
    ciphertext = EncodedCiphertext(codes, np.arange(12, dtype=np.int32), np.zeros(12, np.uint8))
    assert link_marks(ciphertext).edges.tolist() == [[index, index + 5, 0] for index in range(5)]


def propagate(symbols, model, profile):
    units = create_units(symbols, model, profile)
    prior = units.create_order_prior(list_layouts(units.space.table.ciphertext)[0])
    return units, units.compute_beliefs(prior, PropagationSchedule(15, True), lambda: False)


@pytest.mark.parametrize(
    ("layout", "length"), [("alphabetical", 600), ("one-part", 600), ("sections", 1800)]
)
def test_beliefs_alone_read_most_of_text(encrypt, dispatch, english, layout, length):
    encryption = encrypt(dispatch[:length], layout=layout)
    units, beliefs = propagate(encryption.symbols, english, "table")
    values = units.space.decode_key(units.convert_to_values(beliefs.probabilities.argmax(axis=1)))
    found = dict(zip(units.space.table.ciphertext.codes, values, strict=True))
    matches = [found[symbol] == encryption.key[symbol] for symbol in encryption.symbols]
    assert np.mean(matches) > 0.65


def test_beliefs_find_no_evidence_in_shuffled_text(encrypt, english):
    symbols = encrypt(layout="random").symbols
    shuffled = random.Random(0).sample(symbols, len(symbols))
    assert propagate(symbols, english, "table")[1].log_likelihood_ratio > 50
    assert propagate(shuffled, english, "table")[1].log_likelihood_ratio < 5


@pytest.mark.parametrize("value", [None, ""])
def test_key_without_letters_does_not_beat_chance(english, value):
    symbols = [str(code) for code in random.Random(0).choices(range(10, 70), k=200)]
    problem = NomenclatorProblem(encode_symbols(symbols), english, PROFILES["letters"])
    key = problem.space.import_key(dict.fromkeys(symbols, value))
    candidate = problem.create_candidate(WordSearch(problem.create_unit_search(), key))
    assert estimate_total_evidence(candidate) == candidate.evidence
    assert candidate.evidence.log_likelihood_ratio < 0
