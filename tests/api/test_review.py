"""Results on texts that one key does not wholly explain, and with given values."""

import random
import threading
from dataclasses import replace

import pytest

import decifra
from decifra.cli.solution_format import format_solution
from decifra.keys import Entry, Key
from decifra.reports.summary import is_readable
from decifra.text.normalization import normalize_text

LANGUAGE_HINTS = {"language": "en", "year": 1650}
OTHER_TEXT = (
    "The merchants of this city have lately received letters from the fleet, by which they "
    "understand that the ships are safely arrived in the harbour, and that the men are in good "
    "health, though they have been much troubled with contrary winds and with the want of water."
)


@pytest.fixture(scope="module")
def first(letter):
    return decifra.encrypt(letter, seed=1)


@pytest.fixture(scope="module")
def second():
    return decifra.encrypt(OTHER_TEXT, homophones="simple", seed=2)


def parse_symbols(symbols):
    lines = (" ".join(symbols[start : start + 20]) for start in range(0, len(symbols), 20))
    return decifra.parse_document("\n".join(lines))


def solve_symbols(symbols, max_steps=10_000_000, **options):
    return decifra.solve(parse_symbols(symbols), max_steps=max_steps, **LANGUAGE_HINTS | options)


def create_noise(encryption, length):
    return random.Random(0).choices(sorted(encryption.key), k=length)


def count_confident_errors(result, values):
    pairs = zip(result.tokens, values, strict=True)
    return sum(token.confidence >= 0.9 and token.value != value for token, value in pairs)


def compute_accuracy(result, values):
    pairs = zip(result.tokens, values, strict=True)
    return sum(token.value == value for token, value in pairs) / len(values)


def test_solve_reports_no_span_in_intact_text(first):
    record = solve_symbols(first.symbols).to_json()
    assert (record["verdict"], record["shares_key"]) == ("solved", True)
    assert record["misfit_spans"] == record["contradictions"] == []


def test_solve_reads_span_with_its_own_key(first, second):
    solution = solve_symbols(first.symbols + second.symbols)
    (span,) = solution.misfit_spans
    assert (span.start, span.end) == pytest.approx(
        (len(first.symbols), len(solution.tokens)), abs=4
    )
    assert (span.first_line, span.verdict) == (span.start // 20 + 1, "solved")
    assert span.key[second.symbols[20]] == second.values[20]
    assert compute_accuracy(solution, first.values + second.values) > 0.97
    assert f"Key of tokens {span.start + 1} to" in format_solution(solution)


def test_solve_reads_span_whose_symbols_are_mostly_new(first, second):
    shared_codes = dict(zip(second.symbols[1:3], first.symbols[:2], strict=True))
    symbols = [shared_codes.get(symbol, f"{symbol}0") for symbol in second.symbols]
    solution = solve_symbols(first.symbols + symbols, boundary="space")
    assert [span.verdict for span in solution.misfit_spans] == ["solved"]
    assert count_confident_errors(solution, first.values + second.values) <= 2


@pytest.mark.parametrize("is_decoded", [False, True])
def test_noise_is_marked_unread(first, is_decoded):
    symbols = first.symbols + create_noise(first, 200)
    if is_decoded:
        result = decifra.decode(parse_symbols(symbols), first.key, **LANGUAGE_HINTS)
    else:
        result = solve_symbols(symbols)
        assert result.verdict == "partial"
    (span,) = result.to_json()["misfit_spans"]
    assert span["start"] == pytest.approx(len(first.symbols), abs=6)
    assert (span["end"], span["verdict"], span["key"]) == (len(symbols), "unsolved", None)
    assert {token[1:] for token in result.tokens[span["start"] :]} == {(None, 0)}
    assert result.plaintext.startswith(first.plaintext[:100])
    assert count_confident_errors(result, first.values + ["#"] * 200) <= 2
    assert f"does not fit tokens {span['start'] + 1} to {len(symbols)}" in result.notes[0]
    assert is_readable(result)


def test_solve_marks_span_unread_if_no_time_is_left_for_it(first):
    cancel = threading.Event()

    def cancel_once_read(progress):
        if first.plaintext[:20] in progress.plaintext:
            cancel.set()

    solution = solve_symbols(
        first.symbols + create_noise(first, 150), cancel=cancel, progress=cancel_once_read
    )
    assert (solution.cut_short, solution.verdict) == (True, "partial")
    assert [span.verdict for span in solution.misfit_spans] == ["unsolved"]


def test_solve_together_reads_second_file_with_its_own_key(first, second):
    documents = [parse_symbols(first.symbols), parse_symbols(second.symbols)]
    solutions = decifra.solve_together(documents, max_steps=10_000_000, **LANGUAGE_HINTS)
    assert [(item.verdict, item.shares_key) for item in solutions] == [
        ("solved", True),
        ("solved", False),
    ]
    assert compute_accuracy(solutions[1], second.values) > 0.97
    assert solutions[1].key[second.symbols[0]] == "t"
    assert "does not fit this one" in solutions[1].notes[0]


def test_solve_together_leaves_short_file_in_another_key_unsolved(first, second):
    documents = [parse_symbols(second.symbols[:40]), parse_symbols(first.symbols)]
    short, long = decifra.solve_together(documents, max_steps=10_000_000, **LANGUAGE_HINTS)
    assert (short.verdict, short.shares_key, short.reading, short.key) == (
        "unsolved",
        False,
        "",
        {},
    )
    assert (long.verdict, long.shares_key, long.misfit_spans) == ("solved", True, [])


@pytest.mark.parametrize("seed", [0, 1])
def test_solve_counts_text_repeated_under_homophones_once(seed):
    encryption = decifra.encrypt("ave maria gratia plena dominus tecum " * 20, seed=seed)
    solution = solve_symbols(encryption.symbols)
    assert solution.verdict != "solved"
    assert count_confident_errors(solution, encryption.values) == 0


def test_solve_reads_long_passage_that_is_repeated():
    encryption = decifra.encrypt(OTHER_TEXT[:190] * 4, seed=0)
    solution = solve_symbols(encryption.symbols)
    assert solution.verdict == "solved"
    assert compute_accuracy(solution, encryption.values) > 0.95


def test_decode_opens_codebook_only_with_true_key(letter):
    words = normalize_text(letter + OTHER_TEXT, "en").split()
    code_by_word = {word: str(100 + index) for index, word in enumerate(sorted(set(words)))}
    document = parse_symbols([code_by_word[word] for word in words])
    key = {code: word for word, code in code_by_word.items()}
    assert decifra.decode(document, key, **LANGUAGE_HINTS).opens
    wrong_key = dict(zip(key, random.Random(0).sample(list(key.values()), len(key)), strict=True))
    decoding = decifra.decode(document, wrong_key, **LANGUAGE_HINTS)
    assert not decoding.opens
    assert count_confident_errors(decoding, words) == 0


def test_solve_shows_given_entries_if_rest_is_unsolved(first):
    symbols = first.symbols[:6] + create_noise(first, 80)
    key = Key.from_mapping({symbol: first.key[symbol] for symbol in symbols[:6]})
    solution = solve_symbols(symbols, key=key, max_steps=200_000)
    assert solution.verdict == "unsolved"
    assert solution.reading == decifra.decode(parse_symbols(symbols), key, **LANGUAGE_HINTS).reading
    assert solution.reading.replace(" ", "").startswith("mylord")
    assert solution.reading in format_solution(solution)
    assert is_readable(solution)


def test_solve_keeps_segmentation_of_given_key(letter):
    encryption = decifra.encrypt(letter[:130], homophones="simple", stream="long-nulls", seed=1)
    document, key = decifra.parse_document(encryption.cipher), Key.from_mapping(encryption.key)
    solution = decifra.solve(document, key=key, max_steps=10**6, **LANGUAGE_HINTS)
    decoding = decifra.decode(document, key, **LANGUAGE_HINTS)
    assert solution.plaintext.replace(" ", "") == decoding.plaintext.replace(" ", "")
    assert solution.verdict == "solved"


def test_solve_chooses_among_given_values_of_polyphone(letter):
    encryption = decifra.encrypt(letter[:150], homophones="simple", polyphones=4, seed=1)
    key = Key.from_mapping(encryption.key)
    solution = solve_symbols(encryption.symbols, key=key, max_steps=10**6)
    decoding = decifra.decode(parse_symbols(encryption.symbols), key, **LANGUAGE_HINTS)
    assert solution.plaintext == decoding.plaintext


@pytest.mark.parametrize("option", ["pins", "key"])
def test_solve_keeps_and_reports_contradicted_value(first, option):
    code = first.symbols[first.values.index("t")]
    given = {code: "k"} if option == "pins" else Key.from_mapping({code: "k"})
    solution = solve_symbols(first.symbols, **{option: given})
    assert solution.contradictions == [(code, "k", "t", first.symbols.count(code), False)]
    assert solution.key[code] == "k"
    assert {token.value for token in solution.tokens if token.symbol == code} == {"k"}
    assert count_confident_errors(solution, first.values) == 0
    assert f"{code} = k (it reads as t;" in solution.notes[-1]


def test_solve_reports_replaced_doubtful_entry(first):
    code = first.symbols[first.values.index("t")]
    solution = solve_symbols(first.symbols, key=Key((Entry(code, "k", is_uncertain=True),)))
    assert solution.contradictions == [(code, "k", "t", first.symbols.count(code), True)]
    assert solution.key[code] == "t"


def test_advice_fits_given_options(first):
    symbols = random.Random(0).sample(first.symbols, len(first.symbols))
    solution = solve_symbols(symbols, max_steps=500_000, letters_only=True)
    notes = " ".join(solution.notes)
    assert "If the text may not be English, leave out --language" in notes
    assert "leave out --letters-only" in notes
    assert "give the language" not in notes
    assert "--same-key" not in notes


def test_analyse_counts_repeated_passage_once(second):
    analysis = decifra.analyse(parse_symbols(second.symbols[:41] * 20))
    assert (analysis.tokens_needed, analysis.long_enough) == (60, False)


def test_analyse_does_not_call_short_syllabic_cipher_long_enough(letter):
    encryption = decifra.encrypt(letter, syllables=True, seed=1)
    assert decifra.analyse(decifra.parse_document(encryption.cipher)).long_enough is False


def test_solve_shows_entries_that_an_earlier_search_found(first):
    symbols = first.symbols[:6] + create_noise(first, 80)
    entries = (Entry(code, first.key[code]).annotate(source="search") for code in symbols[:6])
    solution = solve_symbols(symbols, key=Key(tuple(entries)), max_steps=200_000)
    assert solution.reading.replace(" ", "").startswith("mylord")
    assert set(solution.sources) == {"search"}


@pytest.mark.parametrize("is_same_key", [False, True])
def test_short_file_whose_new_symbols_can_be_fitted_is_judged_by_the_others(first, is_same_key):
    symbols = first.symbols[:25]
    if not is_same_key:  # Half of them are new, so that a search can make them read well.
        symbols = [f"{symbol}0" if index % 2 else symbol for index, symbol in enumerate(symbols)]
        random.Random(0).shuffle(symbols)
    documents = [parse_symbols(first.symbols[25:]), parse_symbols(symbols)]
    _, short = decifra.solve_together(documents, boundary="space", **LANGUAGE_HINTS)
    assert (short.shares_key, short.verdict != "unsolved") == (is_same_key, is_same_key)


def test_saved_key_marks_the_doubtful_values(first):
    solution = solve_symbols(first.symbols)
    code = first.symbols[0]
    alternatives = solution.alternatives | {code: [(solution.key[code], 0.44), ("x", 0.4)]}
    entries = replace(solution, alternatives=alternatives).build_key().entries
    is_uncertain = {entry.code: entry.is_uncertain for entry in entries}
    assert is_uncertain[code] and not is_uncertain[first.symbols[2]]


def test_key_of_several_files_is_printed_once(first):
    solution, printed_keys = solve_symbols(first.symbols), set()
    assert "\nKey\n" in format_solution(solution, printed_keys)
    assert "The key is the one above." in format_solution(solution, printed_keys)
