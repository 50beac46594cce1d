from decifra.cleartext.frequency_table import LANGUAGE_CODES
from decifra.cleartext.lexicon import load_lexicon
from decifra.cleartext.methods import run_method

ICELANDIC_WORD = "mælti"  # the Icelandic model keeps æ, and a lookup spells it ae


def test_lexicon_knows_words_of_a_language_in_which_ae_is_a_letter():
    frequencies = load_lexicon().score_words([ICELANDIC_WORD]).frequencies[:, 0]
    assert frequencies[LANGUAGE_CODES.index("is")] > 0


def test_dictionary_knows_words_of_a_language_in_which_ae_is_a_letter():
    assert run_method("model2", [ICELANDIC_WORD]).language == "is"
