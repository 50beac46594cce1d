import pytest

from decifra.errors import DecifraError
from decifra.models.registry import find_model, load_shipped_models
from decifra.text.languages import LANGUAGES


@pytest.mark.parametrize("language", LANGUAGES)
def test_shipped_alphabet_starts_with_base_letters(language):
    assert find_model(language).alphabet.letters.startswith(LANGUAGES[language].base_letters)


def test_german_has_eleven_thesis_models():
    periods = ["1050", *map(str, range(1100, 1900, 100)), "modern", "all"]
    expected_names = [f"de-{period}" for period in periods]
    assert [model.name for model in load_shipped_models("de")] == expected_names


@pytest.mark.parametrize(
    ("year", "expected_period"),
    [(None, "all"), (900, "1050"), (1699, "1600"), (1700, "1700"), (1950, "modern")],
)
def test_find_model_selects_period_by_year(year, expected_period):
    assert find_model("German", year).name == f"de-{expected_period}"


def test_period_weights_decrease_with_distance():
    weights = list(find_model("de", 1075).weights.values())
    assert weights[0] == 1 > weights[1] > weights[2] > 0


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"language": "xx"}, "unknown language 'xx'"),
        ({"language": ["de"]}, r"language must be one code or name.*got \['de'\]"),
        ({"name": "de-1234"}, "no such model"),
        ({"language": "la", "name": "de-1600"}, "of the language de, not la"),
    ],
)
def test_find_model_rejects_invalid_arguments(arguments, expected_message):
    with pytest.raises(DecifraError, match=expected_message):
        find_model(**arguments)
