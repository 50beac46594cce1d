"""`encrypt` makes a key of each profile, in each layout."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from typer.testing import CliRunner

import decifra
from decifra.ciphers.substitution.encryption.nomenclator import DIGIT_LAYOUTS, KEY_LAYOUTS
from decifra.cli import app
from decifra.documents import cut
from decifra.errors import DecifraError
from decifra.models.units.profiles import PROFILES
from decifra.text.normalization import normalize_text


@pytest.fixture(scope="module")
def words(dispatch):
    return normalize_text(dispatch, "en").replace("v", "u").replace("j", "i").split()


@pytest.fixture(scope="module")
def encrypt(dispatch):
    defaults = {"language": "en", "year": 1650, "profile": "table", "seed": 1}
    return lambda text=dispatch, **options: decifra.encrypt(text, **defaults | options)


def get_first_codes(encryption):
    return {value: code for code, value in reversed(encryption.key.items())}


def list_values_by_number(encryption):
    return [encryption.key[code] for code in sorted(encryption.key, key=int)]


@pytest.mark.parametrize("layout", KEY_LAYOUTS)
@pytest.mark.parametrize("profile", PROFILES)
def test_key_decrypts_cipher(encrypt, words, profile, layout):
    result = encrypt(profile=profile, layout=layout, homophones="uneven", nulls=0.05, names=0.1)
    assert [result.key[symbol] for symbol in result.symbols] == result.values
    assert result.plaintext.replace(" ", "") == "".join(words)
    assert result.cipher.split() == result.symbols


@pytest.mark.parametrize("layout", KEY_LAYOUTS)
def test_cipher_file_is_segmented_into_its_codes(encrypt, layout):
    result = encrypt(profile="closed", layout=layout)
    tokens = cut(decifra.parse_document(result.cipher), "space").tokens
    assert [token.code for token in tokens] == result.symbols


def test_seed_determines_key(encrypt):
    assert encrypt() == encrypt() != encrypt(seed=2)


def test_profiles_differ_in_syllables_words_and_spaces(encrypt):
    def count_tokens(profile, pattern):
        return sum(bool(re.fullmatch(pattern, value)) for value in encrypt(profile=profile).values)

    assert count_tokens("table", "[^aeiou][aeiou]") > 1.5 * count_tokens("words", "[^aeiou][aeiou]")
    assert count_tokens("large-code", ".{5,}") > 3 * count_tokens("table", ".{5,}")
    assert count_tokens("spaced", " ") > 500 and count_tokens("table", " ") == 0


def test_sections_layout_gives_letters_one_range_without_order(encrypt):
    values = list_values_by_number(encrypt(layout="sections", homophones="simple"))
    letters = [value for value in values if len(value) == 1]
    assert values[: len(letters)] == letters != sorted(letters)


def test_alphabetical_layout_has_four_ascending_ranges(encrypt):
    values = list_values_by_number(encrypt(layout="alphabetical", homophones="simple"))
    assert sum(second < first for first, second in pairwise(values)) == 3


def test_one_part_layout_is_one_ascending_list(encrypt):
    values = list_values_by_number(encrypt(profile="code", layout="one-part", names=0.1))
    assert values == sorted(values)


def test_columns_layout_steps_by_ten(encrypt):
    codes = get_first_codes(encrypt(layout="columns", homophones="simple"))
    assert [int(codes[letter]) - int(codes["a"]) for letter in "bcd"] == [10, 20, 1]


def test_syllabic_layout_keeps_vowel_and_replaces_consonant(encrypt):
    onsets = defaultdict(set)
    for code, value in encrypt(layout="syllabic").key.items():
        if code.isalpha():
            assert code[-1] == value[-1] and code != value
            onsets[value[:-1]].add(code[:-1])
    assert len(onsets) > 10 and all(len(replacements) == 1 for replacements in onsets.values())


def test_marks_layout_gives_each_mark_one_letter(encrypt):
    key, letters = encrypt(profile="closed", layout="marks").key, defaultdict(set)
    for code, value in key.items():
        if not code.isdigit():
            (letter,) = (Counter(value) - Counter(key[code[:-1]])).elements()
            letters[code[-1]].add(letter)
    assert len(letters) >= 5 and all(len(added) == 1 for added in letters.values())


def test_signs_layout_has_signs_for_letters_only(encrypt):
    key = encrypt(layout="signs").key
    assert all(code.isdigit() == (len(value) > 1) for code, value in key.items())


def test_nulls_names_and_slips_have_given_fractions(encrypt, words):
    result = encrypt(nulls=0.2, names=0.5, slips=0.1)
    long_words = [word for word in words if len(word) >= 6]
    error_count = sum(
        result.key[code] != x for code, x in zip(result.symbols, result.values, strict=True)
    )
    assert result.values.count("") / len(result.values) == pytest.approx(0.2, abs=0.03)
    assert error_count / len(result.values) == pytest.approx(0.1, abs=0.03)
    name_count = sum(value in long_words for value in result.values)
    assert name_count / len(long_words) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("seed", range(8))
def test_gaps_and_space_signs_mark_every_word(encrypt, words, seed):
    result = encrypt(gaps=True, seed=seed)
    groups = re.split("  |\n", result.cipher.strip())
    assert ["".join(map(result.key.get, group.split())) for group in groups] == words
    assert encrypt(space_signs=3, seed=seed).plaintext.split() == words


def test_polyphones_apply_to_profile(encrypt):
    assert sum(isinstance(value, list) for value in encrypt(polyphones=2).key.values()) == 2


@pytest.mark.parametrize("layout", DIGIT_LAYOUTS)
def test_unspaced_codes_have_one_width(encrypt, layout):
    result = encrypt(layout=layout, unspaced=True)
    assert {len(code) for code in result.key} == {3}
    assert result.cipher.replace("\n", "") == "".join(result.symbols)


def test_stream_has_syllables_and_codes_of_mixed_length(encrypt, words):
    result = encrypt(stream="long", homophones="simple", nulls=0)
    assert result.plaintext == "".join(words) and " " not in result.cipher
    assert len({len(code) for code in result.symbols}) == 2
    assert sum(len(value) > 1 for value in result.values) > 300


def test_text_of_one_letter_is_encrypted(encrypt):
    assert encrypt("V").values == ["u"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": None, "year": None}, "profile='table' needs a language"),
        ({"profile": "huge"}, "unknown profile 'huge': use letters, "),
        ({"profile": ["table"]}, "profile must be a name"),
        ({"layout": "rows"}, "unknown layout 'rows': use random, "),
        ({"profile": None, "layout": "signs"}, "layout='signs' applies only with a profile"),
        ({"profile": None, "names": 0.1}, "names=0.1 applies only with a profile"),
        ({"names": 2}, "names must be a fraction from 0 to 0.9, got 2"),
        ({"syllables": True}, "cannot be combined with syllables=True"),
        ({"layout": "marks", "unspaced": True}, "unspaced needs a layout of digits.*got 'marks'"),
        ({"layout": "columns", "stream": "pairs"}, "cannot be combined with layout='columns'"),
        ({"family": "vigenere"}, "takes no homophones, nulls or units"),
    ],
)
def test_encrypt_rejects_invalid_profile_options(encrypt, options, message):
    with pytest.raises(DecifraError, match=message):
        encrypt(**options)


def test_command_saves_key_that_decodes_cipher(tmp_path, monkeypatch, dispatch, encrypt):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text(dispatch, encoding="utf-8")
    command = "encrypt text.txt --language en --year 1650 --seed 1 --profile closed --layout marks"
    command += " --name-share 0.1 --output cipher.txt --save-key key.txt --json"
    output = json.loads(CliRunner().invoke(app, command).stdout)
    assert output["cipher"] == encrypt(profile="closed", layout="marks", names=0.1).cipher
    decoding = decifra.decode("cipher.txt", "key.txt", language="en", year=1650)
    assert decoding.plaintext == output["plaintext"]
