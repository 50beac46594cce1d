import random
from collections import Counter

import pytest

from decifra import DecifraError
from decifra.models.corpus import CorpusText
from decifra.study.ciphers import generate_ciphers
from decifra.study.settings import read_settings
from decifra.study.split import split_corpus, subsample_texts

LETTER_FREQUENCIES = {"a": 0.5, "b": 0.3, "c": 0.15, "d": 0.05}


def split_study_corpus(path):
    return split_corpus(read_settings(path), [path.with_name("corpus.jsonl")])


def test_split_excludes_duplicated_held_out_text_from_training(write_study):
    path = write_study("[periods]\na = [1400, 1499]\nb = [1600, 1699]\n[merged]\nm = [1400, 1899]")
    corpus = path.with_name("corpus.jsonl")
    corpus.write_bytes(corpus.read_bytes() * 2)
    split = split_study_corpus(path)
    sizes = {name: len(texts) for name, texts in split.training.items()}
    assert sizes == {"a": 4, "b": 4, "m": 13, "all": 8, "modern": 3}
    held_out_texts = {text.text for texts in split.held_out.values() for text in texts}
    assert len(held_out_texts) == 2
    assert not held_out_texts & {text.text for texts in split.training.values() for text in texts}
    assert all(1600 <= text.year <= 1699 for text in split.training["b"])


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ("[periods]\na = [1500, 1599]", r"a \(1500 to 1599\) has no text"),
        ("[periods]\na = [1400, 1420]", "has one document"),
        ("[periods]\na = [1400, 1499]\n[merged]\nm = [1, 2]", "the model m is empty"),
    ],
)
def test_split_rejects_empty_period(write_study, tables, message):
    with pytest.raises(DecifraError, match=message):
        split_study_corpus(write_study(tables))


def test_subsample_texts_returns_exact_letter_count():
    sample = subsample_texts([CorpusText("One, two; three. " * 500)], 1234, "en", random.Random(0))
    assert sum(len(text.text.replace(" ", "")) for text in sample) == 1234


def test_ciphers_are_disjoint_and_independent_of_study_size(write_study):
    documents = [("one", "".join(random.Random(0).choices("aäbcdz", k=1000)))]

    def create_ciphers(cipher_count):
        settings = read_settings(write_study(ciphers=cipher_count, homophones='"two"'))
        return list(generate_ciphers(settings, "early", documents, LETTER_FREQUENCIES))

    small_study, large_study = create_ciphers("4"), create_ciphers("9")
    assert (small_study, len(large_study)) == (large_study[:4], 9)
    restricted_text = documents[0][1].replace("ä", "a").replace("z", "")
    assert sorted(restricted_text.index(cipher.plaintext) for cipher in small_study) == [
        0,
        200,
        400,
        600,
    ]
    for cipher in large_study:
        pairs = set(zip(cipher.ciphertext.split(), cipher.plaintext, strict=True))
        assert len(pairs) == len(dict(pairs))
        assert Counter(dict(pairs).values()) == dict.fromkeys("abcd", 2)
