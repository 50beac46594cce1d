import pytest

from decifra import Edition
from decifra.edition.scribal_errors import find_scribal_errors
from decifra.text.normalization import normalize_text


@pytest.fixture(scope="module")
def words(letter):
    return normalize_text(letter, "en")


def test_correct_text_has_no_errors(create_result, words, english):
    assert find_scribal_errors(create_result(words), english) == []


@pytest.mark.parametrize(
    ("word", "written_word", "value", "correction"),
    [
        ("evening", "evenqng", "q", "i"),
        ("thousand", "thoupsand", "p", ""),
        ("promise", "prmise", "r", "ro"),
    ],
)
def test_error_is_flagged_with_correction(
    create_result, words, english, word, written_word, value, correction
):
    result = create_result(words.replace(word, written_word))
    (error,) = find_scribal_errors(result, english)
    assert (error.value, error.correction) == (value, correction)
    assert result.tokens[error.token][:2] == (error.symbol, value)
    edition = Edition(result, model=english)
    assert edition.revise_text(words).scribal_errors == []


@pytest.mark.parametrize("text", ["0", "@ @", "a", "q 0 @ ,"])
def test_text_without_words_has_no_errors(create_result, english, text):
    assert find_scribal_errors(create_result(text), english) == []
