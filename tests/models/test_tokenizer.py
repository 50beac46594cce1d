import random

import pytest

from decifra.models.tokenizer import index_words


@pytest.mark.parametrize("word_count", [0, 20, 5000])
def test_index_words_round_trips(word_count):
    rng = random.Random(word_count)
    words = [b"a" * rng.randrange(20) + rng.choice([b"a", b"b"]) for _ in range(word_count)]
    lines, indices = index_words(b" \n".join(words))
    vocabulary = lines.splitlines()
    assert [vocabulary[index] for index in indices] == words
    assert list(dict.fromkeys(vocabulary)) == list(dict.fromkeys(words))
