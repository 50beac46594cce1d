import random
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decifra.ciphers.substitution.encryption.digit_streams import (
    STREAM_FAMILIES,
    add_transcription_errors,
    encrypt_stream,
)
from decifra.documents import parse_document, split_symbols
from decifra.documents.segmentation.stream_detection import is_unsegmented_stream
from decifra.documents.segmentation.streams.selection import search_stream_segmentations
from decifra.models.registry import find_model

MAX_COUNT = 6
SYMBOLS = st.sampled_from([*"01234567", "4^.", "?", ".", "x", "Sun", "\n", " "])


@pytest.fixture(scope="module")
def units():
    """Italian plaintext as letters, with some words whole."""
    lexicon = find_model("it", 1600).count_words()
    words = random.Random(0).choices(lexicon.words[:3000], lexicon.counts[:3000].tolist(), k=3000)
    code_words = {word for word in lexicon.words[5:400:3] if len(word) > 2}
    units = (unit for word in words for unit in ([word] if word in code_words else word))
    return [unit for unit in units if unit.isascii()]


def parse_symbols(text):
    return split_symbols(parse_document(text))


def format_symbols(code):
    return [symbol.strip("<>").capitalize() for symbol in code]


def transcribe_stream(stream_tokens):
    symbols = [symbol for code, _ in stream_tokens for symbol in format_symbols(code)]
    lines = (" ".join(symbols[start : start + 47]) for start in range(0, len(symbols), 47))
    return parse_symbols("#CIPHERTEXT\n" + "\n".join(lines))


def compute_recall(stream_tokens, segmentation):
    """Return the fraction of the true codes that `segmentation` has at the same offset."""

    def locate_codes(codes):
        return set(zip(accumulate(map(len, codes)), codes, strict=True))

    expected = locate_codes(["".join(format_symbols(code)) for code, _ in stream_tokens])
    actual = locate_codes([token.symbol for text in segmentation for token in text.tokens])
    return len(expected & actual) / len(expected)


def join_text(ciphertext):
    return "".join(token.symbol for token in ciphertext.tokens)


@pytest.mark.parametrize("family", STREAM_FAMILIES)
def test_search_segments_each_family_despite_transcription_errors(units, family):
    rng = random.Random(1)
    stream_tokens = add_transcription_errors(encrypt_stream(units[:900], family, rng), 0.005, rng)
    text = transcribe_stream(stream_tokens)
    assert is_unsegmented_stream([text])
    best_two = search_stream_segmentations([text], MAX_COUNT)[:2]
    assert max(compute_recall(stream_tokens, segmentation) for segmentation in best_two) > 0.93


def test_search_resynchronizes_beyond_the_sample(units):
    rng = random.Random(2)
    stream_tokens = add_transcription_errors(encrypt_stream(units[:9000], "pairs", rng), 0.003, rng)
    (segmentation,) = search_stream_segmentations([transcribe_stream(stream_tokens)], MAX_COUNT)
    assert compute_recall(stream_tokens, segmentation) > 0.97
    assert "where a digit is lost or added" in str(segmentation[0].boundary)


def test_search_describes_one_rule_for_all_documents(units):
    stream_tokens = encrypt_stream(units[:1200], "long-nulls", random.Random(3))
    null = next(code[0] for code, value in stream_tokens if value == "")
    code_word = next(code for code, _ in stream_tokens if len(code) > 2)
    texts = [transcribe_stream(stream_tokens[:1150]), transcribe_stream(stream_tokens[1150:])]
    first, second = search_stream_segmentations(texts, MAX_COUNT)[0]
    assert compute_recall(stream_tokens, [first, second]) == 1
    expected = (
        f"codes of 2 digits; {null} stands alone; {code_word[0]} opens a code of {len(code_word)}"
    )
    assert str(first.boundary) == str(second.boundary) == expected


def test_search_ignores_groups_of_five(units):
    rng = random.Random(4)
    stream_tokens = encrypt_stream(units[:500], "checkerboard", rng, mean_homophone_count=1)
    digits = "".join(digit for code, _ in stream_tokens for digit in code)
    text = parse_symbols(" ".join(digits[start : start + 5] for start in range(0, len(digits), 5)))
    assert is_unsegmented_stream([text])
    assert compute_recall(stream_tokens, search_stream_segmentations([text], MAX_COUNT)[0]) > 0.95


@settings(max_examples=25)
@given(st.lists(SYMBOLS, max_size=60), st.integers(1, 4))
def test_segmentations_cover_every_symbol(symbols, max_count):
    text = parse_symbols("#CIPHERTEXT\n7 " + " ".join(symbols) + " 1 x")
    segmentations = search_stream_segmentations([text, text], max_count)
    assert 1 <= len(segmentations) <= max_count
    for segmentation in segmentations:
        assert list(map(join_text, segmentation)) == [join_text(text)] * 2


@pytest.mark.parametrize("text", ["7", "77", "7" * 300, "abc", "<sun> <moon>"])
def test_search_segments_degenerate_text(text):
    assert search_stream_segmentations([parse_symbols(text)], MAX_COUNT)[0][0].tokens


@pytest.mark.parametrize(
    "text", ["12 34 567 8 ", "12 34 56 7 ", "1234 5678 ", "12.34.567.8.", "qwertyuiopasdf"]
)
def test_is_unsegmented_stream_rejects_delimited_codes_and_letters(text):
    assert not is_unsegmented_stream([parse_symbols(text * 30)])


def test_is_unsegmented_stream_accepts_spaced_digits():
    assert is_unsegmented_stream([parse_symbols("3 1 4 1 5 9 2 6 " * 30)])


@pytest.mark.parametrize("token_count", [600, 2500])
@pytest.mark.parametrize("nulls", ["7", "37"])
def test_nulls_inside_codes_are_left_out_of_them(units, nulls, token_count):
    rng, digits = random.Random(1), [digit for digit in "0123456789" if digit not in nulls]
    letters = "".join(units)[:token_count]
    pairs = rng.sample([first + second for first in digits for second in digits], len(set(letters)))
    codes = [*map(dict(zip(sorted(set(letters)), pairs, strict=True)).get, letters)]
    expected = []
    for code in codes:
        draw, null = rng.random(), rng.choice(nulls)
        expected += [(null, null)] * (draw < 0.06)
        expected.append((code[0] + null * (draw > 0.94) + code[1], code))
    text = parse_symbols("".join(symbol for symbol, _ in expected))
    (best,), *_ = search_stream_segmentations([text], MAX_COUNT)
    assert compute_recall([([*symbol], None) for symbol, _ in expected], [best]) > 0.98
    inner = [token for token in best.tokens if len(token.symbol) == 3]
    assert len(inner) > 20
    assert all(token.code == token.symbol[::2] for token in inner)
    assert "also inside a code" in best.boundary.rule
