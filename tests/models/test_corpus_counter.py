from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decifra.models import corpus_counter
from decifra.models.corpus_counter import count_texts
from decifra.models.counts import STORED_ORDER, sum_by_key, unpack_ngrams
from decifra.text.normalization import normalize_text

TEXTS = st.lists(st.text("abcé", min_size=1, max_size=6), min_size=8, max_size=40).map(" ".join)


def count_english_text(text):
    return count_texts([("all", text)], "en")[1]["all"]


@given(TEXTS, st.integers(1, STORED_ORDER), st.booleans())
def test_ngram_counts_match_reference(text, order, spaced):
    alphabet, counts_by_group = count_texts([("all", text)], "fr")
    keys, counts = sum_by_key(*counts_by_group["all"].ngrams.project_ngrams(order, spaced))
    ngrams = map(alphabet.decode, unpack_ngrams(keys, order).T)

    text = text if spaced else text.replace(" ", "")
    letter_indices = [index for index, character in enumerate(text) if character != " "]
    last_start = letter_indices[-STORED_ORDER]  # a window needs STORED_ORDER letters
    last_start += text[last_start + 1] == " "
    expected = Counter(text[start : start + order] for start in range(last_start + 1))
    assert dict(zip(ngrams, counts.tolist(), strict=True)) == expected


def test_all_words_and_repeated_pairs_are_counted(letter):
    counts, words = count_english_text(letter).words, normalize_text(letter, "en").split()
    assert dict(zip(counts.words, counts.counts.tolist(), strict=True)) == Counter(words)
    pair_counts = {
        (counts.words[first], counts.words[second]): count
        for first, second, count in zip(
            *counts.get_pair_indices(), counts.pairs.counts, strict=True
        )
    }
    expected = {pair: count for pair, count in Counter(pairwise(words)).items() if count > 1}
    assert pair_counts == expected


def test_words_are_counted_in_normalized_form(letter, monkeypatch):
    monkeypatch.setattr(corpus_counter, "BLOCK_LENGTH", 4000)
    text = (letter + " well-nigh 1650 &c Œuvre\xa0x ") * 20
    _, counts = count_texts([("a", text), ("b", "..."), ("a", "")], "en")
    words, expected_words = counts["a"].words, normalize_text(text, "en").split()
    assert dict(zip(words.words, words.counts, strict=True)) == Counter(expected_words)
    window_count = sum(map(len, expected_words)) - STORED_ORDER + 1
    assert counts["a"].ngrams.table.counts.sum() == window_count
    assert counts["b"].words.words == []


def test_block_length_does_not_affect_ngram_counts(letter, monkeypatch):
    expected = count_english_text(letter).ngrams.table
    monkeypatch.setattr(corpus_counter, "BLOCK_LENGTH", 50)
    assert np.array_equal(count_english_text(letter).ngrams.table, expected)


@pytest.mark.parametrize("limit_name", ["MAX_NGRAMS", "MAX_WORDS"])
def test_table_over_limit_keeps_most_frequent_half(letter, monkeypatch, limit_name):
    monkeypatch.setattr(corpus_counter, limit_name, 40)
    counts = count_english_text(letter)
    entries = counts.words.words if limit_name == "MAX_WORDS" else counts.ngrams.table.keys
    assert len(entries) == 20
    assert counts.words.words[0] == "the"
