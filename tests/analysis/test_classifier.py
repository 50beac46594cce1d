import random
from string import ascii_lowercase

import pytest

from decifra import encrypt
from decifra.analysis import classify_cipher, find_repeats
from decifra.documents import cut, parse_document
from decifra.models.registry import find_model


@pytest.fixture(scope="module")
def words():
    lexicon = find_model("en", 1800).count_words()
    return random.Random(0).choices(lexicon.words[:5000], lexicon.counts[:5000].tolist(), k=250)


def create_ciphertext(codes):
    return cut(parse_document(" ".join(codes)), "space")


def encrypt_substitution(words, homophones):
    return encrypt(" ".join(words), homophones=homophones, seed=0).symbols


def encrypt_vigenere(words, shifts):
    return [
        ascii_lowercase[(ord(letter) + shifts[index % len(shifts)]) % 26]
        for index, letter in enumerate("".join(words))
    ]


def encrypt_nomenclator(words):
    """Give every third word a code word, and spell the others with two homophones a letter."""
    letter_codes, codes = iter(encrypt_substitution(words, "two")), []
    for index, word in enumerate(words):
        spelling = [next(letter_codes) for _ in word]
        codes += [str(100 + words.index(word))] if index % 3 == 0 else spelling
    return codes


def transpose_columns(codes):
    return [code for column in (3, 0, 5, 1, 6, 2, 4) for code in codes[column::7]]


@pytest.mark.parametrize(
    ("expected_kind", "encrypt_words"),
    [
        ("simple substitution", lambda words: encrypt_substitution(words, "simple")),
        ("homophonic", lambda words: encrypt_substitution(words, "uneven")),
        ("nomenclator", encrypt_nomenclator),
        ("codebook", lambda words: [str(100 + words.index(word)) for word in words]),
        ("unenciphered", lambda words: "".join(words)),
        ("transposition", lambda words: transpose_columns("".join(words))),
        ("transposition", lambda words: transpose_columns(encrypt_substitution(words, "simple"))),
        ("random", lambda words: random.Random(0).choices(ascii_lowercase, k=500)),
        ("unknown", lambda words: encrypt_substitution(words[:3], "simple")),
    ],
)
def test_classify_cipher_identifies_kind(words, expected_kind, encrypt_words):
    diagnosis = classify_cipher(create_ciphertext(encrypt_words(words)))
    assert (diagnosis.kind, diagnosis.period) == (expected_kind, None)
    assert diagnosis.reasons
    assert diagnosis.advice


@pytest.mark.parametrize("period", [2, 6, 11])
def test_classify_cipher_finds_period_and_not_multiple_or_divisor(words, period):
    shifts = random.Random(1).sample(range(26), period)
    diagnosis = classify_cipher(create_ciphertext(encrypt_vigenere(words, shifts)))
    assert (diagnosis.kind, diagnosis.period) == ("periodic polyalphabetic", period)
    assert diagnosis.long_enough is None


def test_required_token_count_scales_with_symbol_count(words):
    codes = encrypt_substitution(words, "uneven")
    diagnosis = classify_cipher(create_ciphertext(codes[:110]))
    assert (diagnosis.long_enough, diagnosis.tokens_needed) == (False, 4 * diagnosis.symbol_count)
    assert "More text" in diagnosis.advice
    assert classify_cipher(create_ciphertext(codes)).long_enough


def test_classify_cipher_reports_index_of_coincidence():
    assert classify_cipher(create_ciphertext("aabbb")).index_of_coincidence == pytest.approx(4 / 10)


def test_find_repeats_lists_maximal_repeat_once():
    assert find_repeats(create_ciphertext("xabcdyzabcdw").tokens) == [(tuple("abcd"), (1, 7))]
