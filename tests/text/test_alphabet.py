from decifra.text.alphabet import MAX_CHARACTERS, Alphabet
from decifra.text.languages import LATIN


def test_from_counts_adds_letters_above_min_frequency():
    alphabet = Alphabet.from_counts("fr", {"e": 100_000, "é": 60, "ï": 40})
    assert alphabet.letters == LATIN + "é"


def test_from_counts_keeps_most_frequent_letters_at_size_limit():
    counts = {chr(0x4E00 + rank): 1000 - rank for rank in range(200)}
    alphabet = Alphabet.from_counts("zh", counts)
    assert len(alphabet) == MAX_CHARACTERS
    assert set(alphabet.letters) == set(list(counts)[: MAX_CHARACTERS - 1])


def test_restrict_text_uses_base_letter_or_drops_letter():
    assert Alphabet(LATIN + "é").restrict_text("naïf été λ") == "naif été "
