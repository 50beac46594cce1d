import random

import pytest

import decifra
from benchmarks import families
from decifra.text.normalization import normalize_text


@pytest.mark.parametrize("row", families.ROWS)
def test_each_row_makes_cipher_of_its_length(letter, row):
    words = normalize_text(letter, "en").split()
    length, options, _ = families.ROWS[row](random.Random(0), words)
    encryption = decifra.encrypt("".join(words)[:length], seed=0, **options)
    assert len(encryption.plaintext) >= length
    assert encryption.family != "substitution"


def test_accuracy_compares_by_position_and_merges_u_with_v():
    assert families.compute_accuracy("avec", "auex") == 0.75
