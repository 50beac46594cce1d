"""The configurations of the paper's seven dictionary models. This module needs no NumPy."""

from typing import NamedTuple


class BaselineRules(NamedTuple):
    """The dictionaries that a model consults, and whether their items may contain digits."""

    label: str  # the paper's name for the model
    allows_singleton_words: bool = True  # words that occur once in the corpus
    allows_digits_in_words: bool = False
    uses_bigrams: bool = False
    allows_numeric_bigrams: bool = True  # bigrams without any letter
    uses_character_ngrams: bool = False
    allows_digits_in_ngrams: bool = False


BASELINE_RULES = {
    "baseline": BaselineRules("W1", allows_digits_in_words=True),
    "model1": BaselineRules("W1_TFR", allows_digits_in_words=True, allows_singleton_words=False),
    "model2": BaselineRules("W1_TL"),
    "model3": BaselineRules("W1_TL+W2", uses_bigrams=True),
    "model4": BaselineRules(
        "W1_TL+W2+CH345",
        uses_bigrams=True,
        uses_character_ngrams=True,
        allows_digits_in_ngrams=True,
    ),
    "model5": BaselineRules("W1_TL+W2+CH345_TL", uses_bigrams=True, uses_character_ngrams=True),
    "model6": BaselineRules(
        "W1_TL+W2_TL+CH345_TL",
        uses_bigrams=True,
        allows_numeric_bigrams=False,
        uses_character_ngrams=True,
    ),
}
