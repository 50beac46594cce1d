import random

import pytest

import decifra


def solve_with_thesis(cipher, **options):
    return decifra.solve(decifra.parse_document(cipher), method="thesis", language="en", **options)


@pytest.fixture(scope="module")
def encryption(letter):
    return decifra.encrypt(letter, homophones="two", language="en", seed=1)


def test_thesis_method_recovers_two_homophones_with_calibrated_confidences(encryption):
    solution = solve_with_thesis(encryption.cipher)
    pairs = zip(solution.tokens, encryption.plaintext, strict=True)
    right_count = sum(token.value == letter for token, letter in pairs)
    expected_count = sum(token.confidence for token in solution.tokens)
    assert right_count >= 0.8 * len(encryption.plaintext)
    assert abs(expected_count - right_count) < 0.05 * len(encryption.plaintext)
    assert solution.verdict != "unsolved"
    assert not solution.cut_short


def test_thesis_assessment_neither_repairs_nor_accepts_poor_key(encryption):
    solution = solve_with_thesis(encryption.cipher, max_steps=1)
    assert sum(solution.key[code] == encryption.key[code] for code in solution.key) < 15
    assert solution.verdict == "unsolved"


def test_thesis_method_leaves_shuffled_symbols_unsolved(encryption):
    symbols = random.Random(0).sample(encryption.symbols, len(encryption.symbols))
    assert solve_with_thesis(" ".join(symbols), max_steps=5_000_000).verdict == "unsolved"


def test_thesis_method_gives_texts_one_key(encryption):
    parts = [encryption.symbols[:200], encryption.symbols[200:]]
    documents = [decifra.parse_document(" ".join(part)) for part in parts]
    first, second = decifra.solve_together(
        documents, method="thesis", language="en", max_steps=100_000
    )
    assert first.key == second.key
    assert [token.symbol for token in first.tokens + second.tokens] == encryption.symbols


def test_thesis_method_rejects_unsupported_order(encryption):
    with pytest.raises(decifra.DecifraError, match="order must be 3, 4 or 5, got 7"):
        solve_with_thesis(encryption.cipher, order=7)
