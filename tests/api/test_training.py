import gzip
import zipfile

import pytest

import decifra
from decifra import DecifraError, train
from decifra.models.counts import unpack_ngrams
from decifra.models.formats import irstlm
from decifra.models.registry import find_model


def train_on_files(directory, texts_by_name):
    """Write the files, train an English model on them, and return it."""
    for name, text in texts_by_name.items():
        (directory / name).write_text(text, encoding="utf-8")
    paths = [directory / name for name in texts_by_name]
    return find_model(name=train(paths, language="en", output=directory / "trained.model").path)


def get_word_counts(model):
    words = model.count_words()
    return dict(zip(words.words, words.counts, strict=True))


def get_spaced_ngram_counts(model):
    keys, counts = model.count_ngrams(model.order, spaced=True)
    ngrams = map(model.alphabet.decode, unpack_ngrams(keys, model.order).T)
    return dict(zip(ngrams, counts, strict=True))


def test_trained_model_is_listed_and_solves(letter, tmp_path):
    (tmp_path / "text.txt").write_text(letter * 3, encoding="utf-16")
    train([tmp_path / "text.txt"], language="en", name="mine")
    assert decifra.list_models("en")[0][-1].name == "mine"
    encryption = decifra.encrypt(letter, homophones="simple", seed=1)
    solution = decifra.solve(decifra.parse_document(encryption.cipher), model="mine")
    assert solution.plaintext == encryption.plaintext


def test_train_treats_string_or_path_as_one_file(letter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DecifraError, match=r"^ab: no such file"):
        train("ab", language="en")
    (tmp_path / "ab").write_text(letter, encoding="utf-8")
    expected = train(["ab"], language="en")
    for files in ("ab", tmp_path / "ab", iter(["ab"])):
        assert train(files, language="en", overwrite=True) == expected


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"files": []}, "files must name at least one"),
        ({"files": None}, "files must be .* got None"),
        ({"files": b"ab"}, "files must be .* got b'ab'"),
        ({"files": [["ab"]]}, r"files must be .* got \['ab'\]"),
        ({"language": ["en"]}, r"language must be .* got \['en'\]"),
        ({"name": "a/b"}, "name must have .* got 'a/b'"),
        ({"name": ["ab"]}, r"name must have .* got \['ab'\]"),
        ({"name": "de-1600"}, "name of a shipped model"),
    ],
)
def test_train_rejects_invalid_arguments(arguments, expected_message):
    with pytest.raises(DecifraError, match=expected_message):
        train(**{"files": "ab", "language": "en"} | arguments)


def test_train_checks_output_before_reading_input(letter, tmp_path):
    path = tmp_path / "text.txt"
    path.write_text(letter, encoding="utf-8")
    train(path, language="en", name="mine")
    with pytest.raises(DecifraError, match="exists"):
        train(tmp_path / "missing.txt", language="en", name="mine")
    with pytest.raises(DecifraError, match="also an input"):
        train(tmp_path, language="en", output=path, overwrite=True)


def test_train_skips_hidden_and_empty_files_in_directory(letter, tmp_path):
    directory = tmp_path / "texts"
    (directory / "old.txt").mkdir(parents=True)
    (directory / "letter.txt").write_text(letter, encoding="utf-8")
    (directory / "._letter.txt").write_bytes(bytes(range(64)))
    (directory / "new.txt").touch()
    expected = train([directory / "letter.txt"], language="en")
    assert train([directory], language="en", name="directory").letters == expected.letters


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b", "year": Infinity}', "line 3: expected"),
        ("a.jsonl", b'{"text": 5}', "line 1: expected"),
        ("a.jsonl", '{"text": "a"}'.encode("utf-16"), "saved in UTF-8"),
        ("a.jsonl.xz", b"not compressed", "damaged"),
    ],
)
def test_train_rejects_invalid_corpus(tmp_path, name, content, expected_message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DecifraError, match=expected_message):
        train([tmp_path / name], language="en")


def test_train_reads_cryptool_dictionary(tmp_path):
    (tmp_path / "d.dic").write_bytes(gzip.compress(b"CT2DICen\0ABDT\0\3\0\0\0AB\1T\1\0\0D\1\0\0\0"))
    path = train([tmp_path / "d.dic"], language="en", output=tmp_path / "d.model").path
    assert find_model(name=path).count_words().words == ["ab", "abt", "ad"]


def test_train_divides_dated_texts_into_periods(letter, tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        header = "# title: Zzyzx\n#words: 1850\n# originDate: 1440--1460\n"
        archive.writestr("en/c/txt/one.txt", header + letter * 10)
        archive.writestr("en/c/txt/two-1680-1700.txt", "# author:\n" + "other words [...] " * 400)
    path = train([tmp_path / "c.zip"], language="en", output=tmp_path / "c.model").path
    early, late = (find_model(None, year, path) for year in (1450, 1690))
    assert (early.period.first_year, late.period.first_year) == (1400, 1600)
    assert set(late.file.read_words(late.period).words) == {"other", "words"}
    assert "zzyzx" not in early.count_words().words


def test_train_reads_word_frequency_list(tmp_path):
    model = train_on_files(tmp_path, {"1650.txt": "word\tfreq\nThe\t70\nking\t9\nof 30\n"})
    assert get_word_counts(model) == {"the": 70, "of": 30, "king": 9}
    assert model.period.first_year == 1600


@pytest.mark.parametrize(
    ("text", "expected_counts"),
    [
        ("DICTIONARY 0 19322\nthe 70\nking 9\n", {"the": 70, "king": 9}),
        ("DICTIONARY 0 3\r\n<s> 4\r\nthe 70\r\nking 9\r\n", {"the": 70, "king": 9}),
        ("dictionary 0 2\nthe\nking\n", {"the": 1, "king": 1}),
        (
            "nGrAm 2 2 ngram\n3\nthe 7\nking 4\nwar 3\nthe king\t4\nthe war\t3\n",
            {"the": 7, "king": 4, "war": 3},
        ),
        ("dictionary 5\nking 9\n", {"dictionary": 5, "king": 9}),
    ],
)
def test_train_skips_irstlm_header(tmp_path, text, expected_counts):
    assert get_word_counts(train_on_files(tmp_path, {"list.txt": text})) == expected_counts


def test_train_reads_irstlm_character_table(tmp_path):
    text = "nGrAm 2 2 ngram\n3\nt 5\nh 9\ne 4\nt h\t5\nh e\t4\n"
    keys, counts = (model := train_on_files(tmp_path, {"table.txt": text})).count_ngrams(2)
    bigrams = map(model.alphabet.decode, unpack_ngrams(keys, 2).T)
    assert dict(zip(bigrams, counts, strict=True)) == pytest.approx({"th": 5, "he": 4})


def test_irstlm_vocabulary_is_skipped_across_blocks():
    blocks = irstlm.skip_header("nGrAm 2 2 ngram\n3\na 1\n", ["b 1\n", "c 1\na b 1\n", "b c 1\n"])
    assert list(blocks) == ["a b 1\n", "b c 1\n"]


def test_train_rejects_irstlm_header_without_rows(tmp_path):
    with pytest.raises(DecifraError, match="too few letters"):
        train_on_files(tmp_path, {"list.txt": "DICTIONARY 0 0\n"})


@pytest.mark.parametrize("trigrams", ["the\t70\nhe_\t9\n", "t h e 70\nh e <w> 9\n"])
def test_train_uses_character_frequencies_of_highest_order(tmp_path, trigrams):
    model = train_on_files(tmp_path, {"two.txt": "th 5\nhe 4\n", "three.txt": trigrams})
    assert (model.order, get_spaced_ngram_counts(model)) == (3, {"the": 70, "he ": 9})


def test_train_rejects_mixture_of_spaced_and_unspaced_ngrams(tmp_path):
    with pytest.raises(DecifraError, match=r"b\.txt include the word space.*a\.txt do not"):
        train_on_files(tmp_path, {"a.txt": "th 5\nhe 4\n", "b.txt": "th 5\ne_ 4\n"})
