"""`solve` and `analyse` on the families other than substitution."""

import random
import subprocess
import sys

import numpy as np
import pytest

import decifra
from decifra.analysis.alphabets import get_reference_log_frequencies
from decifra.analysis.families import PRIOR_PROBABILITIES
from decifra.text.languages import LATIN
from decifra.text.normalization import normalize_text

ENGLISH = {"language": "en", "year": 1650, "jobs": 1}


def encrypt_prefix(text, length, **options):
    return decifra.encrypt(normalize_text(text, "en")[:length], seed=2, **options)


def solve_text(cipher, **options):
    return decifra.solve(decifra.parse_document(cipher), **ENGLISH, **options)


@pytest.mark.parametrize(
    ("length", "options"),
    [
        (35, {"family": "caesar", "gaps": True}),
        (700, {"family": "caesar"}),
        (42, {"family": "atbash"}),
        (42, {"family": "affine"}),
        (35, {"family": "a1z26"}),
        (400, {"family": "reversed", "homophones": "simple"}),
        (120, {"family": "vigenere", "keyword": "harbour"}),
        (120, {"family": "beaufort", "keyword": "harbour", "gaps": True}),
        (120, {"family": "porta", "keyword": "harbour"}),
        (120, {"family": "gronsfeld", "keyword": "1650"}),
        (130, {"family": "autokey", "keyword": "harbour"}),
        (500, {"family": "quagmire", "keyword": "harbour"}),
        (160, {"family": "columnar", "period": 12}),
        (80, {"family": "rail-fence", "period": 4}),
        (150, {"family": "route", "period": 9}),
        (500, {"family": "double-columnar", "keyword": "harbour,ship"}),
        (700, {"family": "transposed-substitution", "period": 6, "homophones": "simple"}),
        (500, {"family": "transposed-substitution", "period": 17, "homophones": "simple"}),
        (700, {"family": "adfgvx", "period": 7}),
        (500, {"family": "adfgx", "period": 19}),
        (500, {"family": "adfgvx", "period": 22}),
        (300, {"family": "playfair", "keyword": "harbour"}),
    ],
    ids=lambda value: value["family"] if isinstance(value, dict) else value,
)
def test_solve_finds_family_and_key(letter, length, options):
    encryption = encrypt_prefix(letter, length, **options)
    solution = solve_text(encryption.cipher, letters_only=True)
    assert (solution.family, solution.verdict) == (options["family"], "solved")
    assert [token.symbol for token in solution.tokens] == encryption.symbols
    assert np.mean(np.array(list(solution.plaintext)) == list(encryption.plaintext)) > 0.97
    decoding = decifra.decode(
        decifra.parse_document(encryption.cipher),
        solution.to_json()["family_key"],
        language="en",
        year=1650,
    )
    assert decoding.plaintext == solution.plaintext


@pytest.mark.parametrize("route", ["alternating-rows", "spiral-by-row"])
def test_solve_finds_route_that_keeps_neighbours(letter, route):
    key = {"family": "route", "route": route, "width": 20}
    encryption = encrypt_prefix(
        letter, 500, family="transposed-substitution", key=key, homophones="simple"
    )
    solution = solve_text(encryption.cipher)
    assert solution.family_key.get_fields()["route"] == route


def test_order_that_shifts_text_is_named_as_rival():
    # A rotation of this key moves the first letter to the end, where it is a word too.
    text = "i send the ships to the harbour and the men to the town and so must i"
    encryption = decifra.encrypt(text, key={"family": "columnar", "order": "1 2 3 4 5 6"})
    solution = solve_text(encryption.cipher, family="columnar")
    assert solution.verdict == "partial"
    assert solution.notes[-1].startswith("Another key reads nearly as well. Family: columnar")


@pytest.mark.parametrize("family", ["playfair", "double-columnar", "adfgvx"])
def test_progress_ends_with_plaintext(letter, family):
    reports, encryption = [], encrypt_prefix(letter, 500, family=family)
    solution = solve_text(encryption.cipher, family=family, progress=reports.append)
    assert (reports[-1].language, len(reports[-1].values)) == ("en", len(solution.tokens))
    assert solution.plaintext[20:60] in reports[-1].plaintext


def test_short_period_is_tried_before_substitution(letter):
    encryption = decifra.encrypt(letter * 3, family="vigenere", keyword="sea")
    solution = solve_text(encryption.cipher)
    assert solution.plaintext == encryption.plaintext
    assert solution.steps < 1e5


def test_solve_reads_reversed_words(letter):
    key = {"family": "reversed", "reversed": "words"}
    encryption = encrypt_prefix(
        letter, 400, family="reversed", key=key, homophones="simple", gaps=True
    )
    solution = solve_text(encryption.cipher)
    assert solution.family_key.get_fields() == {"reversed": "words"}
    assert solution.reading.split()[:8] == normalize_text(letter, "en").split()[:8]


@pytest.mark.parametrize("alphabet", ["abcdefghiklmnopqrstuwxyz", "abcdefghiklmnopqrstvwxyz"])
def test_solve_finds_period_alphabet(letter, alphabet):
    key = {"family": "caesar", "shift": 7, "alphabet": alphabet}
    solution = solve_text(encrypt_prefix(letter, 80, key=key).cipher)
    assert solution.family_key.get_fields() == {"shift": "7", "alphabet": key["alphabet"]}


def test_solve_passes_punctuation_through():
    solution = solve_text("Wkh vklsv, vlu, duh jrqh!")
    assert (solution.plaintext, solution.verdict) == ("theshipssiraregone", "solved")


@pytest.mark.parametrize("crib", ["the governor of", ("the governor of", 10)])
def test_crib_solves_short_periodic_cipher(crib):
    text = "we beg that the governor of the town may send us powder"
    encryption = decifra.encrypt(text, family="vigenere", keyword="hqzmwbxeku")
    assert (
        solve_text(encryption.cipher, cribs=[crib], family="vigenere").plaintext
        == encryption.plaintext
    )


def test_crib_that_no_substitution_gives_selects_other_family(letter):
    encryption = encrypt_prefix(letter, 700, family="reversed", homophones="simple")
    solution = solve_text(encryption.cipher, cribs=[(encryption.plaintext[:40], 1)])
    assert (solution.family, solution.plaintext[:40]) == ("reversed", encryption.plaintext[:40])


def test_contradicted_crib_leaves_text_unsolved(letter):
    cipher = encrypt_prefix(letter, 100, family="caesar").cipher
    assert solve_text(cipher, family="caesar", cribs=["xylophone"]).verdict == "unsolved"


def test_same_key_restarts_in_each_text(letter):
    parts = [letter[:300], letter[300:340]]
    encryptions = [decifra.encrypt(part, family="vigenere", keyword="harbour") for part in parts]
    documents = [decifra.parse_document(item.cipher) for item in encryptions]
    solutions = decifra.solve_together(documents, **ENGLISH)
    assert [item.plaintext for item in solutions] == [item.plaintext for item in encryptions]


@pytest.mark.parametrize(
    "family", ["caesar,affine", "polyalphabetic", "transposition", "playfair", "reversed"]
)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_random_and_shuffled_letters_stay_unsolved(letter, family, is_shuffled):
    rng, letters = random.Random(3), encrypt_prefix(letter, 100, family="columnar").symbols
    cipher = "".join(rng.sample(letters, 70) if is_shuffled else rng.choices(LATIN, k=70))
    solution = solve_text(cipher, family=family, max_steps=3e6)
    assert (solution.verdict, solution.reading) == ("unsolved", "")


def test_result_is_independent_of_thread_count(letter):
    document = decifra.parse_document(encrypt_prefix(letter, 500, family="quagmire").cipher)
    first, second = (decifra.solve(document, **ENGLISH | {"jobs": jobs}) for jobs in (1, 2))
    assert (first.family_key, first.steps) == (second.family_key, second.steps)


@pytest.mark.parametrize(
    ("cipher", "options", "message"),
    [
        ("ABCDEFGH", {"family": "enigma"}, "unknown family 'enigma'"),
        ("101 205 333 478", {"family": "vigenere"}, "family vigenere cannot have produced"),
        ("ABCDEFGH", {"family": "vigenere", "pins": {"A": "e"}}, "pins, nulls, key and merge"),
        ("QWERTYUIOP\n" * 1001, {"family": "columnar"}, "at most 10,000 tokens, got 10,010"),
    ],
    ids=["name", "symbols", "pins", "length"],
)
def test_solve_rejects_inapplicable_family(cipher, options, message):
    with pytest.raises(decifra.DecifraError, match=message):
        solve_text(cipher, boundary="char" if cipher[0].isalpha() else "space", **options)


def test_substitution_imports_no_solver_of_other_family():
    script = """
import sys, decifra
solution = decifra.solve("examples/letter.txt", language="en", year=1650)
suffixes = ("_solver", ".solver", "kernel", "order_kernels", "column_beam", "moves")
names = [name for name in sys.modules if "decifra" in name and name.endswith(suffixes)]
print(solution.family, names)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout == "substitution []\n", output.stderr


@pytest.mark.parametrize(
    "family",
    [
        "substitution",
        "caesar",
        "a1z26",
        "vigenere",
        "beaufort",
        "porta",
        "autokey",
        "quagmire",
        "columnar",
        "rail-fence",
        "route",
        "double-columnar",
        "reversed",
        "transposed-substitution",
        "adfgx",
        "playfair",
    ],
)
def test_analyse_ranks_true_family_first(letter, family):
    cipher = decifra.encrypt(letter, family=family, seed=4).cipher
    families = decifra.analyse(decifra.parse_document(cipher)).to_json()["families"]
    assert next(iter(families)) == family
    assert sum(families.values()) == pytest.approx(1, abs=0.002)


def test_statistics_alone_cannot_tell_transpositions_apart(letter):
    document = decifra.parse_document(decifra.encrypt(letter, family="rail-fence").cipher)
    families = decifra.analyse(document, statistics_only=True).families
    assert families["rail-fence"] == families["double-columnar"] < families["columnar"]


def test_prior_probabilities_sum_to_one():
    assert sum(PRIOR_PROBABILITIES.values()) == pytest.approx(1)


def test_reference_frequencies_match_shipped_model(english):
    expected = english.letter_frequencies[english.alphabet.encode(LATIN)]
    differences = np.exp(get_reference_log_frequencies(LATIN, LATIN)) - expected
    assert np.abs(differences).sum(axis=1).min() < 0.08
