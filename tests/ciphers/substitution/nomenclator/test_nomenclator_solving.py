"""`solve` reads generated nomenclators, with each kind of hint and of input."""

import random
from collections import Counter

import pytest

import decifra
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorProblem
from decifra.documents import cut
from decifra.keys import Key
from decifra.models.units.profiles import PROFILES

MIN_ACCURACY = 0.9
OPTIONS = {"family": "substitution", "language": "en", "year": 1650, "max_steps": 30_000_000}


def solve_text(cipher, **options):
    return decifra.solve(decifra.parse_document(cipher), **OPTIONS | options)


def get_values(solution):
    """Return the values as a generated key spells them."""
    return [reduce_value(token.value) for token in solution.tokens]


def reduce_value(value):
    return value and value.replace("v", "u").replace("j", "i")


def compute_accuracy(values, expected):
    pairs = zip(map(reduce_value, values), expected, strict=True)
    return sum(value == expected_value for value, expected_value in pairs) / len(expected)


def rank_symbols(encryption):
    return [symbol for symbol, _ in Counter(encryption.symbols).most_common()]


def find_tokens(encryption, letters):
    """Return the slice of the tokens that spell `letters`."""
    offset = encryption.plaintext.index(letters)
    indices = [index for index, value in enumerate(encryption.values) for _ in value]
    span = slice(indices[offset], indices[offset + len(letters) - 1] + 1)
    return span, "".join(encryption.values[span])


@pytest.fixture(scope="module")
def solution(encryption):
    return solve_text(encryption.cipher, jobs=1)


def test_syllabic_nomenclator_is_read(encryption, solution):
    assert compute_accuracy(get_values(solution), encryption.values) > MIN_ACCURACY
    assert solution.verdict == "solved"
    assert "he heard me with much patience" in " ".join(solution.reading.split())


def test_reading_spells_vowel_pair_by_its_word(solution):
    assert "audience" in solution.reading


def test_confident_tokens_are_right(encryption, solution):
    pairs = zip(solution.tokens, encryption.values, strict=True)
    matches = [reduce_value(token.value) == x for token, x in pairs if token.confidence >= 0.9]
    assert len(matches) > len(encryption.values) / 2
    assert sum(matches) / len(matches) > 0.95


def test_result_is_independent_of_thread_count(encryption, solution):
    assert solve_text(encryption.cipher, jobs=2).tokens == solution.tokens


@pytest.mark.parametrize(
    ("profile", "min_accuracy"), [("table", 0.9), ("spaced", 0.9), ("code", 0.85)]
)
def test_refinement_keeps_true_key(encrypt, english, profile, min_accuracy):
    """A code has many words that occur once, which the context does not determine."""
    encryption = encrypt(profile=profile, layout="random", slips=0.03)
    tokens = cut(decifra.parse_document(encryption.cipher), "space").tokens
    problem = NomenclatorProblem(EncodedCiphertext.from_tokens(tokens), english, PROFILES[profile])
    start = problem.descend_from_table(encryption.key, 0, lambda: False)
    refined = problem.refine_candidate(start, 0, lambda: False)
    expected = [encryption.key[symbol] for symbol in encryption.symbols]
    assert compute_accuracy(problem.decrypt_tokens(refined), expected) > min_accuracy


def test_shuffled_copy_is_unsolved(encryption):
    symbols = random.Random(0).sample(encryption.symbols, len(encryption.symbols))
    solution = solve_text(" ".join(symbols))
    assert solution.verdict == "unsolved"
    assert max(token.confidence for token in solution.tokens) < 0.9


def test_partial_key_is_completed_with_syllables_and_words(encryption):
    ranked = rank_symbols(encryption)
    missing = set(ranked[::3]) | {c for c in ranked if encryption.key[c] == "that"}
    given = {code: encryption.key[code] for code in ranked if code not in missing}
    solution = solve_text(encryption.cipher, key=Key.from_mapping(given))
    found = {code: reduce_value(value) for code, value in solution.key.items()}
    lengths = Counter(len(found[code]) for code in missing if found[code] == encryption.key[code])
    assert given.items() <= found.items()
    assert lengths.total() > 0.7 * len(missing)
    assert lengths[2] > 10 and max(lengths) > 2


def test_pins_are_kept_and_open_short_text(encrypt, dispatch):
    encryption = encrypt(dispatch[:900], layout="random")
    pins = {code: encryption.key[code] for code in rank_symbols(encryption)[:30]}
    solution = solve_text(encryption.cipher, pins=pins)
    assert pins.items() <= solution.key.items()
    assert compute_accuracy(get_values(solution), encryption.values) > 0.8


def test_pin_may_be_word_outside_vocabulary(encryption):
    code = rank_symbols(encryption)[-1]
    solution = solve_text(encryption.cipher, pins={code: "quatrefages"})
    assert solution.key[code] == "quatrefages"
    assert compute_accuracy(get_values(solution), encryption.values) > MIN_ACCURACY


@pytest.mark.parametrize("has_position", [False, True])
@pytest.mark.parametrize("words", ["generalpeace", "thesecretarycametomylodgingundercolourofa"])
def test_crib_spans_syllable_codes(encryption, words, has_position):
    span, crib = find_tokens(encryption, words)
    assert span.stop - span.start < len(crib)
    cribs = [(crib, span.start + 1) if has_position else crib]
    solution = solve_text(encryption.cipher, cribs=cribs, max_steps=150_000_000)
    assert "".join(value or "" for value in get_values(solution)[span]) == crib
    assert compute_accuracy(get_values(solution), encryption.values) > MIN_ACCURACY


def test_crib_without_position_leaves_steps_for_nomenclator(encryption):
    assert solve_text(encryption.cipher, cribs=["general peace"]).verdict == "solved"


def test_texts_with_same_key_are_read_together(encryption):
    lines = encryption.cipher.splitlines(keepends=True)
    parts = ["".join(lines[start : start + 15]) for start in range(0, len(lines), 15)]
    solutions = decifra.solve_together([*map(decifra.parse_document, parts)], **OPTIONS)
    values = [value for solution in solutions for value in get_values(solution)]
    assert compute_accuracy(values, encryption.values) > MIN_ACCURACY
    assert len(solutions) > 2 and all(solution.shares_key for solution in solutions)


def test_unseparated_digits_are_read(encrypt):
    encryption = encrypt(unspaced=True)
    solution = solve_text(encryption.cipher)
    assert [token.symbol for token in solution.tokens] == encryption.symbols
    assert compute_accuracy(get_values(solution), encryption.values) > MIN_ACCURACY


def test_unread_tokens_stay_unknown(encryption):
    symbols = ["?" if index % 50 == 7 else x for index, x in enumerate(encryption.symbols)]
    values = get_values(solve_text(" ".join(symbols)))
    assert set(values[7::50]) == {None}
    assert compute_accuracy(values, encryption.values) > MIN_ACCURACY - 0.02


def test_cleartext_before_run_settles_word_code(encryption):
    """The new code occurs only between cleartext, which alone can give it a value."""
    contexts = [("I have told", "majesty"), ("it has pleased", "majesty"), ("to serve", "highness")]
    lines = [f"<CLEARTEXT EN {before}> 999 <CLEARTEXT EN {after}>\n" for before, after in contexts]
    solution = solve_text(encryption.cipher + "".join(lines))
    assert compute_accuracy(get_values(solution)[:-3], encryption.values) > MIN_ACCURACY
    assert solution.alternatives["999"][0][0] in ("his", "your", "her")


def test_users_own_model_reads_nomenclator(encryption, dispatch, tmp_path):
    """The model knows only the 400 words of this text."""
    text_path, model_path = tmp_path / "text.txt", tmp_path / "own.model"
    text_path.write_text(dispatch, encoding="utf-8")
    decifra.train(text_path, language="en", output=model_path)
    solution = solve_text(encryption.cipher, model=model_path, year=None)
    assert compute_accuracy(get_values(solution), encryption.values) > 0.8


@pytest.mark.parametrize("cipher", ["1 2 3", "1 2 3 4", "1 2 3 ? 1"])
def test_tiny_text_with_syllable_pins_keeps_them(cipher):
    pins = {"1": "ge", "2": "ne", "3": "ra"}
    assert pins.items() <= solve_text(cipher, pins=pins).key.items()
