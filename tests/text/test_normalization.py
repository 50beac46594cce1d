import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from decifra.text.languages import LANGUAGES
from decifra.text.normalization import get_base_letter, normalize_lines, normalize_text


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Daſs  GROẞE,\n12 Hauͤſer!", "dass große haueser"),
        ("de", "guͦt & reht", "guot und reht"),
        ("de", "vn̄ dē māne heilgn̄ vn̄ser", "vnd den mane heilgen vnser"),
        ("de", "vˢlorn hˢre dˢ meˢ", "verlorn here der mer"),
        ("de", "gᵃf hêrre ꝑson Ꝙ", "graf herre person que"),
        ("de", "Ge⸗\nſchichte", "geschichte"),
        ("fr", "L'œuvre & l’été", "l oeuvre et l été"),
        ("fr", "Mᵉ ﬁls", "me fils"),
        ("en", "He lov'd the King's men, &c.", "he lovd the kings men etc"),
        ("la", "Cæſar ꝯtra omnibꝰ", "caesar contra omnibus"),
        ("is", "Þær", "þær"),
        ("el", "Ὁ λόγος ΤΗΣ ᾠδῆς", "ο λογοσ τησ ωδησ"),
        ("ru", "Мой ЁЖ", "мой ёж"),
    ],
)
def test_normalize_text_standardizes_spelling(language, text, expected):
    assert normalize_text(text, language) == expected


@given(st.text(max_size=40), st.sampled_from(sorted(LANGUAGES)))
def test_normalize_text_returns_words_for_any_unicode_form(text, language):
    normalized = normalize_text(text, language)
    assert all(word.isalpha() for word in normalized.split(" ") if normalized)
    assert normalize_text(unicodedata.normalize("NFD", text), language) == normalized


def test_get_base_letter_removes_accents_and_strokes():
    assert [get_base_letter(letter) for letter in "éłßйþ"] == list("elsиþ")


@given(st.text(max_size=30), st.sampled_from(["de", "el", "fr"]))
@example("Daſs ŉ’&c guͦt\ud800 vn̄ ἀρχῆς " * 4, "de")
def test_vectorized_normalization_matches_line_by_line(line, language):
    line_count = 1000
    assert (
        normalize_lines(f"{line}\n" * line_count, language)
        == normalize_lines(f"{line}\n", language) * line_count
    )
