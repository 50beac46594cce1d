import pytest

from decifra.errors import DecifraError
from decifra.keys import DOUBLE
from decifra.web.edits.values import GuessWords
from decifra.web.state import Emendation, MethodResult, ProjectState, StoredReading
from decifra.web.store import ProjectStore
from decifra.web.uploads import add_file

CERTAIN, DOUBTFUL = 0.97, 0.5


@pytest.fixture
def guess_words(tmp_path):
    """A function that guesses from the first token of `source`, and returns the pins."""

    def guess_words(words, source, values=None, pins=None, key=None, emendations=None):
        state = ProjectState(boundary="space", pins=pins or {})
        with ProjectStore(tmp_path).create_project("x") as (_, project):
            add_file(project, state, "text", "x", source.encode())
            state.texts[0].emendations = emendations or {}
            if values:
                reading = StoredReading(
                    readable=True,
                    summary="",
                    values=[(v, CERTAIN) if isinstance(v, str) else v for v in values],
                    picks=list(range(len(values))),
                    word_starts="0" * len(values),
                )
                state.texts[0].reading = project.write_blob(reading)
            result = MethodResult(
                verdict="solved",
                language="it",
                model=None,
                boundary=None,
                settings="",
                key=key or {},
            )
            state.finding = project.write_blob(result)
            GuessWords(kind="guess", offset=0, words=words).apply(project, state)
        return state.pins

    return guess_words


def test_guess_skips_pinned_null_and_keeps_pinned_syllable(guess_words):
    pins = guess_words("Roma", "11 22 33 44 55", pins={"22": "", "33": "om"})
    assert pins == {"11": "r", "22": "", "33": "om", "44": "a"}


@pytest.mark.parametrize("null_value", ["", " "])
@pytest.mark.parametrize(("confidence", "expected_code"), [(DOUBTFUL, "33"), (0.999, "44")])
def test_guess_overrides_only_a_doubtful_null(guess_words, null_value, confidence, expected_code):
    values = ["m", "i", (null_value, confidence), ("a", 0.9), "d"]
    pins = guess_words("miz", "11 22 33 44 55", values)
    assert pins == {"11": "m", "22": "i", expected_code: "z"}


@pytest.mark.parametrize("old_value", ["l", None])
def test_guess_gives_a_doubtful_code_a_syllable(guess_words, old_value):
    values = ["c", "a", (old_value, 0.3), "i", "c", "a", "t", "o"]
    pins = guess_words("canonica", "17 13 05 29 17 13 26 16", values)
    assert pins == {"17": "c", "13": "a", "05": "non", "29": "i"}


def test_guess_gives_a_confident_code_word_a_word_rather_than_a_letter(guess_words):
    values = ["i", (" ", DOUBTFUL), (None, CERTAIN), "a", "b", "c"]
    assert guess_words("iz", "11 22 33 44 55 66", values) == {"11": "i", "22": "z"}
    assert guess_words("rome", "33 44 55 66", values[2:]) == {"33": "rome"}


def test_guess_replaces_confident_letters_one_for_one(guess_words):
    assert guess_words("xyz", "11 22 33 44", list("abcd")) == {"11": "x", "22": "y", "33": "z"}


def test_separators_divide_a_guess_among_tokens(guess_words):
    assert guess_words("ro||ma", "11 22 33 44") == {"11": "ro", "22": "", "33": "ma"}


def test_guess_does_not_pin_a_doubling_sign_to_one_letter(guess_words):
    assert guess_words("all", "11 22 33", list("all"), key={"33": DOUBLE}) == {"11": "a", "22": "l"}


@pytest.mark.parametrize(
    ("words", "options", "expected_error"),
    [
        ("abc", {}, "11 would be both a and c"),
        ("abab", {}, "past the end"),
        ("7", {}, "needs letters"),
        ("ab", {"pins": {"22": "x"}}, "22 is pinned as x, and would be b"),
        ("a|b", {"pins": {"22": None}}, r"22 is pinned as \?"),
        ("ab", {"pins": {"11": ""}}, "11 is pinned as ∅"),
        ("ab", {"emendations": {3: Emendation(symbol="22", value="x")}}, "22 is emended as x"),
    ],
)
def test_guess_that_does_not_fit_is_rejected(guess_words, words, options, expected_error):
    with pytest.raises(DecifraError, match=expected_error):
        guess_words(words, "11 22 11", **options)
