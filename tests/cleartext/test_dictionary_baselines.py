import pytest

from decifra.cleartext.baseline_rules import BASELINE_RULES
from decifra.cleartext.dictionary_baselines import BATCH_LINE_COUNT
from decifra.cleartext.methods import resolve_method_name, run_method
from decifra.cleartext.numerals import count_numerals
from decifra.errors import DecifraError


def detect_texts(method, line):
    return [line[span.start : span.end] for span in run_method(method, [line]).lines[0]]


@pytest.mark.parametrize("method", BASELINE_RULES)
def test_every_model_detects_dictionary_words(method):
    line = "83920174650192 nous avons toujours 19283746501928"
    assert detect_texts(method, line) == ["nous avons toujours"]
    assert run_method(method, [line, "", "?"]).language == "fr"


@pytest.mark.parametrize(
    ("method", "line", "is_cleartext"),
    [
        ("baseline", "12 15", True),
        ("model2", "12 15", False),
        ("model5", "1 2", True),
        ("model6", "1 2", False),
        ("model3", "straordxq", False),
        ("model4", "straordxq", True),
        ("model6", "straordxq", True),
        ("model6", "xqxqmente", True),
    ],
)
def test_model_applies_its_rules_for_digits_and_affixes(method, line, is_cleartext):
    assert detect_texts(method, line) == ([line] if is_cleartext else [])


def test_resolve_method_name_accepts_labels_and_numbers():
    assert resolve_method_name("W1_TL + W2") == resolve_method_name("3") == "model3"
    with pytest.raises(DecifraError, match="unknown method"):
        resolve_method_name("model7")


def test_count_numerals_includes_bigrams_with_adjacent_words():
    counts = count_numerals(["Le 3 Mai, 1702. Rien de plus"])
    assert counts.words == {"3": 1, "1702": 1}
    assert set(counts.bigrams) == {"le 3", "3 mai", "mai 1702", "1702 rien"}


def test_languages_are_ranked_by_votes_in_each_line():
    lines = ["toujours beaucoup avons wurde nicht because", "83920174650192", ""]
    output = run_method("model2", lines)
    assert output.language_rankings == [[("fr", 1.5), ("de", 1.0), ("en", 0.5)], [], []]
    assert [span.language for span in output.lines[0]] == ["fr"]


def test_bigram_has_twice_the_vote_of_a_word():
    assert run_method("model6", ["nous avons nicht"]).language_rankings == [
        [("fr", 1.0), ("de", 0.5)]
    ]


def test_tied_languages_are_ranked_alphabetically():
    output = run_method("model2", ["toujours nicht"])
    assert output.language_rankings == [[("de", 0.5), ("fr", 0.5)]]
    assert output.lines[0][0].language == "de"


def test_rankings_stay_aligned_with_lines_across_batches():
    output = run_method("model2", [""] * BATCH_LINE_COUNT + ["toujours"])
    assert output.language_rankings == [[]] * BATCH_LINE_COUNT + [[("fr", 0.5)]]
