import random
import re
import threading
from dataclasses import replace

import pytest

import decifra
from decifra import DecifraError
from decifra.documents import cut, merge_tokens, split_symbols
from decifra.keys import Key

LANGUAGE_HINTS = {"language": "en", "year": 1650}
GREEK = (
    "Ο βασιλεύς έστειλε τους στρατιώτας του εις την πόλιν και είπεν εις αυτούς να φυλάττουν τας "
    "θύρας όλην την νύκτα διότι οι εχθροί ήσαν πλησίον και ο λαός εφοβείτο πολύ αλλά το πρωί "
    "ήλθεν άνθρωπος από το όρος και έφερε την είδησιν ότι έφυγαν όλοι προς την θάλασσαν"
)
RUSSIAN = (
    "Вчера вечером я получил ваше письмо и тотчас поехал к князю, но не застал его дома. Люди "
    "говорят, что он уехал в деревню и вернется только через неделю. Прошу вас ничего не "
    "предпринимать до тех пор, пока я сам не увижу его и не узнаю, чего он хочет от нас."
)
TINY_CIPHER = "1 2 12 1 2 12"


def solve_text(cipher, **options):
    return decifra.solve(decifra.parse_document(cipher), **LANGUAGE_HINTS | options)


def solve_tiny_cipher(**options):
    return solve_text(TINY_CIPHER, **{"max_steps": 100_000} | options)


def encrypt_english(text, **options):
    return decifra.encrypt(text, **LANGUAGE_HINTS, **options)


def compute_accuracy(solution, encryption):
    pairs = zip(solution.tokens, encryption.values, strict=True)
    right_count = sum((token.value or "").strip() == value.strip() for token, value in pairs)
    return right_count / len(encryption.values)


@pytest.fixture(scope="module")
def encryption(letter):
    return encrypt_english(letter, homophones="uneven", seed=1)


@pytest.mark.parametrize("homophones", ["simple", "two", "uneven"])
@pytest.mark.parametrize("layout", [{}, {"gaps": True}, {"unspaced": True}])
def test_solve_recovers_letter_key(letter, homophones, layout):
    encryption = encrypt_english(letter, homophones=homophones, seed=2, **layout)
    solution = solve_text(encryption.cipher)
    assert solution.verdict == "solved"
    assert [token.symbol for token in solution.tokens] == encryption.symbols
    assert compute_accuracy(solution, encryption) > 0.99
    assert solution.reading.startswith("my lord i came to this town")


@pytest.mark.parametrize(
    ("features", "note"),
    [
        ({"nulls": 0.2}, "Nulls"),
        ({"space_signs": 4, "doubling": True}, "Signs for the word space"),
        ({"syllables": True, "ordered": True}, "Syllables and words"),
        ({"short_words": 5}, "= the"),
        ({"polyphones": 1}, "Two values"),
    ],
)
def test_solve_recovers_key_feature_and_notes_it(letter, features, note):
    encryption = encrypt_english(letter, homophones="simple", seed=3, **features)
    solution = solve_text(encryption.cipher)
    assert compute_accuracy(solution, encryption) > 0.93
    assert solution.verdict == "solved"
    assert note in " ".join(solution.notes)


def test_solve_recovers_unordered_syllables_with_nulls(letter):
    encryption = encrypt_english(letter, homophones="simple", syllables=True, nulls=0.1, seed=3)
    assert compute_accuracy(solve_text(encryption.cipher), encryption) > 0.85


def test_solve_leaves_rare_code_word_unknown_or_doubtful_unless_pinned(letter):
    encryption = encrypt_english(letter, homophones="simple", short_words=25, seed=3)
    words = {code: value for code, value in encryption.key.items() if len(value) > 2}
    pinned_code, *rare_codes = [code for code in words if 0 < encryption.symbols.count(code) <= 2]
    solution = solve_text(encryption.cipher, pins={pinned_code: words[pinned_code]})
    tokens = [token for token in solution.tokens if token.symbol in rare_codes]
    assert solution.key[pinned_code] == words[pinned_code]
    assert any(token.value is None for token in tokens)
    assert not any(token.confidence > 0.5 and len(token.value or "") > 2 for token in tokens)


def test_solve_segments_stream_of_mixed_length_codes(letter):
    encryption = encrypt_english(letter, homophones="simple", stream="classes", seed=1)
    plaintext = solve_text(encryption.cipher).plaintext
    assert "thegovernorreceivedmekindly" in plaintext.replace(" ", "")


def test_solve_uses_segmented_text_unchanged(letter):
    encryption = encrypt_english(letter, homophones="simple", stream="classes", seed=1)
    symbols = split_symbols(decifra.parse_document(encryption.cipher, "stream.txt"))
    lengths = [len(symbol) for symbol in encryption.symbols]
    text = merge_tokens(symbols, lengths, replace(symbols.boundary, kind="mixed"))
    solution = decifra.solve(text, boundary="width:2", **LANGUAGE_HINTS)
    assert (solution.ciphertext is text, solution.file) == (True, "stream.txt")
    assert [token.symbol for token in solution.tokens] == encryption.symbols
    assert solution.verdict == "solved"


def test_solve_rejects_segmented_text_without_tokens():
    text = replace(cut(decifra.parse_document(TINY_CIPHER), "space"), tokens=[])
    with pytest.raises(DecifraError, match="has no tokens"):
        decifra.solve(text, **LANGUAGE_HINTS)


@pytest.mark.parametrize(("language", "text"), [("el", GREEK), ("ru", RUSSIAN)])
def test_solve_recovers_greek_and_cyrillic(language, text):
    encryption = decifra.encrypt(text, homophones="simple", language=language, seed=1)
    solution = solve_text(encryption.cipher, language=language, year=1850)
    assert compute_accuracy(solution, encryption) > 0.95


def test_solve_identifies_language_and_period(encryption):
    solution = solve_text(encryption.cipher, language=None, year=None)
    assert (solution.language, solution.verdict) == ("en", "solved")
    assert solution.model in ("en-1600", "en-1700", "en-1800", "en-all")


def test_solve_result_is_independent_of_jobs(encryption):
    cipher = " ".join(encryption.symbols[:150])
    serial, parallel = (
        solve_text(cipher, seed=5, jobs=jobs, max_steps=4_000_000) for jobs in (1, 2)
    )
    assert (serial.tokens, serial.steps) == (parallel.tokens, parallel.steps)


def shuffle_symbols(encryption):
    return random.Random(0).sample(encryption.symbols, len(encryption.symbols))


def transpose_plaintext(encryption):
    return [letter for column in range(11) for letter in encryption.plaintext[column::11]]


def apply_vigenere(encryption):
    shifts = [ord(letter) for letter in "falcons"]
    return [
        str((ord(letter) + shifts[index % len(shifts)]) % 26)
        for index, letter in enumerate(encryption.plaintext)
    ]


def truncate_symbols(encryption):
    return encryption.symbols[:25]


def repeat_short_prefix(encryption):
    return encryption.symbols[:25] * 40


def repeat_one_symbol(encryption):
    return ["7"] * 300


@pytest.mark.parametrize(
    "create_symbols",
    [
        shuffle_symbols,
        transpose_plaintext,
        apply_vigenere,
        truncate_symbols,
        repeat_short_prefix,
        repeat_one_symbol,
    ],
)
def test_solve_gives_no_reading_for_unsolvable_text(encryption, create_symbols):
    cipher = " ".join(create_symbols(encryption))
    solution = solve_text(cipher, family="substitution", max_steps=25_000_000)
    assert (solution.verdict, solution.reading) == ("unsolved", "")
    assert max(token.confidence for token in solution.tokens) < 0.9
    assert solution.notes[0].startswith("Tried")


def test_solve_reserves_part_of_small_budget_for_nomenclators(encryption):
    solution = solve_text(" ".join(shuffle_symbols(encryption)), max_steps=2_000_000)
    assert "syllables" in solution.notes[0]


def test_solve_reports_progress_and_returns_best_key_when_cancelled(encryption):
    cancel, plaintexts = threading.Event(), []

    def record_and_cancel(progress):
        plaintexts.append(progress.plaintext)
        cancel.set()

    cipher = " ".join(shuffle_symbols(encryption))
    solution = solve_text(cipher, progress=record_and_cancel, cancel=cancel, jobs=1)
    assert solution.cut_short
    assert len(plaintexts[0]) == len(solution.plaintext) == len(encryption.symbols)


def test_solve_together_recovers_texts_too_short_alone(encryption):
    parts = [" ".join(encryption.symbols[start : start + 70]) for start in range(0, 560, 70)]
    solutions = decifra.solve_together(map(decifra.parse_document, parts), **LANGUAGE_HINTS)
    assert solutions[1].plaintext == encryption.plaintext[70:140]


def test_solve_together_takes_one_path_as_one_source(tmp_path):
    path = tmp_path / "cipher.txt"
    path.write_text(TINY_CIPHER, encoding="utf-8")
    (solution,) = decifra.solve_together(str(path), max_steps=100_000, **LANGUAGE_HINTS)
    assert solution.file == str(path)


@pytest.mark.parametrize(
    ("sources", "message"), [([], "at least 1 cipher"), ([12], "each item of sources")]
)
def test_solve_together_rejects_invalid_sources(sources, message):
    with pytest.raises(DecifraError, match=message):
        decifra.solve_together(sources)


def test_solve_keeps_pins_and_nulls(encryption):
    first, second = encryption.symbols[:2]
    solution = solve_text(encryption.cipher, pins={first: "Q"}, nulls=[second], max_steps=2_000_000)
    assert (solution.key[first], solution.key[second]) == ("q", "")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("<NULL>", ""),
        ("<null>", ""),
        ("", ""),
        ("<DOUBLE>", "<DOUBLE>"),
        ("<double>", "<DOUBLE>"),
        ("_", " "),
        (" ", " "),
        ("?", None),
        (None, None),
        ("Null", "null"),
    ],
)
def test_solve_parses_special_pin_value(value, expected):
    assert solve_tiny_cipher(pins={"12": value}).key["12"] == expected


def test_solve_expands_pinned_doubling_sign():
    solution = solve_tiny_cipher(pins={"1": "a", "2": "l", "12": "<DOUBLE>"})
    assert solution.plaintext == "allall"


@pytest.mark.parametrize(
    ("option", "item"),
    [
        ("nulls", "12"),
        ("names", "not"),
        ("merge", "u=v"),
        ("cribs", "the"),
        ("cribs", ("the", 1)),
    ],
)
def test_solve_takes_single_item_as_list_of_one(option, item):
    solution, expected = (solve_tiny_cipher(**{option: value}) for value in (item, [item]))
    assert (solution.tokens, solution.steps) == (expected.tokens, expected.steps)


def test_solve_continues_from_earlier_key(encryption):
    start = encryption.key | {encryption.symbols[0]: ["M", "n"], encryption.symbols[1]: None}
    solution = solve_text(encryption.cipher, start=start, max_steps=1)
    assert compute_accuracy(solution, encryption) > 0.95


@pytest.mark.parametrize("crib", [("My lord, I came to this town", 1), "the evening of the fourth"])
def test_solve_recovers_short_text_with_crib(encryption, crib):
    solution = solve_text(" ".join(encryption.symbols[:130]), cribs=[crib], max_steps=30_000_000)
    assert solution.plaintext.startswith("mylordicametothistownontheevening")


def test_solve_accepts_right_key_and_rejects_wrong_key_on_short_text(encryption):
    cipher = " ".join(encryption.symbols[:70])
    assert solve_text(cipher, key=Key.from_mapping(encryption.key)).verdict == "solved"
    wrong_key = dict(zip(encryption.key, reversed(encryption.key.values()), strict=True))
    solution = solve_text(cipher, key=Key.from_mapping(wrong_key), max_steps=10**6)
    assert solution.verdict == "unsolved"
    pins = {symbol: wrong_key[symbol] for symbol in encryption.symbols[:70]}
    assert solve_text(cipher, pins=pins, max_steps=10**6).verdict == "unsolved"


def test_solve_recovers_long_text_from_excerpt(letter):
    words = random.Random(0).choices(letter.split(), k=3000)
    encryption = encrypt_english(" ".join(words) + " the king's grace of zealand", seed=1)
    reports = []
    solution = solve_text(encryption.cipher, progress=reports.append)
    assert compute_accuracy(solution, encryption) > 0.999
    assert len(reports[-1].values) == len(encryption.symbols)


def test_solve_shows_merged_letters_as_first(encryption):
    assert "gouernor" in solve_text(encryption.cipher, merge=["u=v"]).plaintext


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"pins": {"1": "a"}, "nulls": ["1"]},
            "1 is 'a' by a pin, but a null by the list of nulls",
        ),
        (
            {"pins": {"1": "a"}, "cribs": [("be", 1)]},
            "by a pin, but 'b' by the crib 'be' at token 1",
        ),
        ({"cribs": [("abc", 5)]}, "runs past the last token"),
        ({"cribs": ["abcdef"]}, "fits nowhere"),
        ({"cribs": [("abc", 0)]}, "the crib 'abc' must be at least 1, got 0"),
        ({"cribs": [("abc", "1")]}, "a text or (text, token number), got ('abc', '1')"),
        ({"cribs": [12]}, "each item of cribs"),
        ({"cribs": ["a"] * 51}, "at most 50 items, got 51"),
        ({"pins": {"9": "a"}}, "does not have: 9"),
        ({"pins": {12: "e"}}, "each symbol in pins must be a string, got 12"),
        ({"pins": {"12": 5}}, "pins['12'] must be a string or None, got 5"),
        ({"pins": {"12": "1650"}}, "the pin of 12 must have at least 1 letter, got '1650'"),
        ({"pins": "12=e"}, "pins must be a mapping from symbol to value, got '12=e'"),
        ({"nulls": [12]}, "each item of nulls"),
        ({"nulls": 12}, "each item of nulls"),
        ({"names": [None]}, "each item of names"),
        ({"merge": ["uvw"]}, "each item of merge must be two letters, such as u=v, got 'uvw'"),
        ({"start": {"70": []}}, "start['70'] must have at least 1 value, got []"),
        ({"start": {"70": [5]}}, "start['70'] must be a string or None, got 5"),
        ({"start": {70: "e"}}, "each symbol in start must be a string, got 70"),
        ({"start": ["e"]}, "start must be a mapping"),
        ({"key": {"1": "a"}}, "key must be a Key or the path of a key file"),
        ({"language": ["en"]}, "language must be a language code, got ['en']"),
        ({"year": "1650"}, "year must be a number, got '1650'"),
        ({"model": 5}, "model must be"),
        ({"boundary": 2}, "boundary must be"),
        ({"seed": [1]}, "seed must be an integer, got [1]"),
        ({"progress": True}, "progress must be a function, got True"),
        ({"cancel": True}, "cancel must be a threading.Event, got True"),
        ({"method": "other"}, "method must be 'decifra' or 'thesis', got 'other'"),
        ({"order": 4}, "order applies only to the method 'thesis'"),
        ({"time_limit": 0}, "time_limit must be greater than 0, got 0"),
    ],
)
def test_solve_rejects_invalid_option_by_name(options, message):
    with pytest.raises(DecifraError, match=re.escape(message)):
        solve_tiny_cipher(**options)
