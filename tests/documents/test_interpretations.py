"""Tests of the choice among readings of punctuation, numerals, capitals and word separators."""

import random
import re
import string

import pytest

import decifra
from decifra.documents import cut, format_reading, infer_segmentations, parse_document
from decifra.documents.interpretation import LITERAL, Interpretation

PLAINTEXT = """\
Brother, the ship hasn't come; we have waited here for 19 days, and the
men are weary. Will you send (by Walter) the money that Philip promised?
The captain says that nothing more can be done before the spring of 1642,
and that we must keep the horses in the village until then."""
CIPHER_ALPHABET = "".join(random.Random(5).sample(string.ascii_lowercase, 26))
CRYPTOGRAM = PLAINTEXT.translate(
    str.maketrans(string.ascii_letters, CIPHER_ALPHABET + CIPHER_ALPHABET.upper())
)
LETTERS = re.sub("[^a-z]", "", PLAINTEXT.lower())
OPTIONS = {"language": "en", "year": 1650}


def list_interpretations(text):
    return [candidate.interpretation for candidate in infer_segmentations(parse_document(text))]


def test_likeliest_interpretation_comes_before_its_rivals():
    assert list_interpretations(CRYPTOGRAM) == [
        Interpretation("'(),.;?", keeps_numerals=True, ignores_case=True),
        Interpretation("", keeps_numerals=True, ignores_case=True),
        Interpretation("'(),.;?", keeps_numerals=False, ignores_case=True),
        Interpretation("'(),.;?", keeps_numerals=True, ignores_case=False),
    ]


def test_reading_keeps_punctuation_and_numerals():
    ciphertext = cut(parse_document(PLAINTEXT))
    values = [" " * bool(token.separator) + token.symbol for token in ciphertext.tokens]
    assert format_reading(ciphertext, values) == PLAINTEXT
    assert "".join(token.code for token in ciphertext.tokens) == LETTERS


def test_unspaced_cryptogram_loses_punctuation_and_case():
    ciphertext = cut(parse_document(PLAINTEXT.replace(" ", "")))
    assert "".join(token.code for token in ciphertext.tokens) == LETTERS


def test_virgules_and_combining_marks_do_not_hide_punctuation():
    ciphertext = cut(parse_document("Der Held kom̃t/ und nimmt die Stadt. Wer bleibt/ schweigt."))
    assert ciphertext.interpretation == Interpretation("./", ignores_case=True)


def test_question_mark_inside_word_is_unread_letter():
    tokens = cut(parse_document(PLAINTEXT.replace("Brother", "Bro?her"))).tokens
    assert [index for index, token in enumerate(tokens) if token.is_illegible] == [3]
    assert len(tokens) == len(LETTERS)


@pytest.mark.parametrize("word_length", [5, 400])
@pytest.mark.parametrize(
    "alphabet",
    [string.ascii_uppercase, string.ascii_letters, string.ascii_letters + "0123456789.,;()#^<?"],
)
def test_symbols_in_random_positions_have_no_rival(alphabet, word_length):
    rng = random.Random(6)
    lengths = [rng.randint(1, 2 * word_length) for _ in range(1 + 400 // word_length)]
    text = " ".join("".join(rng.choices(alphabet, k=length)) for length in lengths)
    assert list_interpretations(text) == [LITERAL]


@pytest.mark.parametrize("sign", "_-+")
def test_sign_between_words_is_gap_with_literal_rival(sign):
    text = sign.join(re.findall("[a-z]+", PLAINTEXT.lower()))
    assert list_interpretations(text) == [Interpretation(word_separator=sign), LITERAL]


def test_frequent_question_mark_among_letters_has_literal_rival():
    first, second = infer_segmentations(parse_document(" ".join(LETTERS.replace("l", "?"))))
    assert sum(token.is_illegible for token in first.tokens) == LETTERS.count("l")
    assert not any(token.is_illegible for token in second.tokens)


def test_boundary_option_overrides_inference():
    document = parse_document("aB#c, 1d")
    assert "".join(token.code for token in cut(document, "char").tokens) == "aB#c,1d"
    assert "".join(token.code for token in cut(document, "letters").tokens) == "abcd"


def test_solve_adds_no_letters_for_punctuation_and_numerals():
    pins = {CIPHER_ALPHABET[1].upper(): "b"}
    solution = decifra.solve(parse_document(CRYPTOGRAM), pins=pins, **OPTIONS)
    assert (solution.verdict, solution.plaintext) == ("solved", LETTERS)
    assert "for 19 days, and the" in solution.reading
    assert "the numerals are not cipher; capitals are the same" in " ".join(solution.notes)
    assert '<seg type="cleartext">19</seg>' in decifra.export(solution, "tei")


def test_solve_overrules_likeliest_interpretation_by_score():
    """A scribe has a sign for a final e, which stands exactly where a comma would."""
    plaintext = " ".join(re.findall("[a-z]+", PLAINTEXT.lower().replace("'", "")))
    cipher = re.sub(r"e\b", ",", plaintext).translate(
        str.maketrans(string.ascii_lowercase, CIPHER_ALPHABET)
    )
    assert list_interpretations(cipher)[0].punctuation == ","
    solution = decifra.solve(parse_document(cipher), **OPTIONS)
    assert solution.plaintext == LETTERS
    assert "These signs are read as cipher symbols: ," in solution.notes


@pytest.mark.parametrize("key_case", [str.lower, str.upper])
@pytest.mark.parametrize("text_case", [str, str.lower, str.upper])
def test_key_in_one_case_opens_cryptogram(key_case, text_case):
    key = dict(zip(key_case(CIPHER_ALPHABET), string.ascii_lowercase, strict=True))
    decoding = decifra.decode(parse_document(text_case(CRYPTOGRAM)), key, **OPTIONS)
    assert (decoding.opens, decoding.coverage, decoding.plaintext) == (True, 1, LETTERS)


def test_align_does_not_list_doubt_marks_as_codes():
    codes = [str(ord(letter) - 80) for letter in LETTERS]
    codes[10], codes[20] = "?", f"{codes[20]}|22"
    alignment = decifra.align(parse_document(" ".join(codes)), text=LETTERS, language="en")
    assert alignment.key == {str(ord(letter) - 80): letter for letter in set(LETTERS)}
