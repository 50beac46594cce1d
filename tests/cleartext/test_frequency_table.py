import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from decifra.cleartext.dictionaries import pack_words
from decifra.cleartext.frequency_table import (
    LANGUAGE_CODES,
    build_table,
    encode_entries,
    look_up_frequencies,
)


def hash_words(*words):
    return pack_words(list(words)).compute_hashes()


@given(st.text("abcß", min_size=2, max_size=12))
def test_deletion_hashes_equal_hashes_of_the_shortened_words(word):
    shortened_words = [word[:index] + word[index + 1 :] for index in range(len(word))]
    deletion_hashes = pack_words(["xy", word]).compute_deletion_hashes()
    assert (deletion_hashes[2:] == hash_words(*shortened_words)).all()


def test_lookup_returns_the_frequency_in_each_language():
    english = encode_entries(hash_words("gift", "the"), np.array([0.01, 0.5]), "en")
    swedish = encode_entries(hash_words("gift"), np.array([0.1]), "sv")
    frequencies = look_up_frequencies(build_table([english, swedish]), hash_words("zzz", "gift"))
    assert not frequencies[0].any()
    columns = [LANGUAGE_CODES.index("en"), LANGUAGE_CODES.index("sv")]
    assert np.allclose(frequencies[1, columns], [0.01, 0.1], rtol=0.05)
    assert np.count_nonzero(frequencies) == 2
