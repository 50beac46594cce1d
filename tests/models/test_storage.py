"""The model file format, including files that release 0efcd00 wrote."""

import json
import random
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from decifra.errors import DecifraError
from decifra.models.corpus import CorpusText, build_model
from decifra.models.counts import STORED_ORDER, sum_by_key, unpack_ngrams
from decifra.models.registry import find_model, load_models
from decifra.models.storage import Period, open_model_file
from decifra.text.languages import LATIN

# These files were written by release 0efcd00. Never regenerate them.
STORED_DIRECTORY = Path(__file__).parents[1] / "stored"
FORMAT_1_TEXTS = {
    Period("1400", 1400, 1499, letters=4596): "der könig grüßt die königin " * 200,
    Period("1600", 1600, 1699, letters=4496): "die stadt ist frei " * 300,
}
FORMAT_2_COUNTS = {"the": 70, "he ": 50, "e t": 30, " th": 40}


def read_ngram_counts(file, period, order, spaced):
    keys, counts = sum_by_key(*file.read_ngrams(period).project_ngrams(order, spaced))
    ngrams = map(file.alphabet.decode, unpack_ngrams(keys, order).T)
    return dict(zip(ngrams, counts.tolist(), strict=True))


def read_format_version(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))["version"]


def build_english_model(text):
    return build_model([CorpusText(text, 1650)], "en", [Period("1600", 1600, 1699)])


def test_stored_format_1_file_has_all_its_counts():
    path = STORED_DIRECTORY / "format-1.model"
    file = open_model_file(path)
    assert read_format_version(path) == 1
    assert (file.language, file.alphabet.letters, file.order) == ("de", LATIN + "äöüß", None)
    assert file.periods == tuple(FORMAT_1_TEXTS)
    for period, text in FORMAT_1_TEXTS.items():
        letters = text.replace(" ", "")
        starts = range(len(letters) - STORED_ORDER + 1)
        expected_ngrams = Counter(letters[start : start + STORED_ORDER] for start in starts)
        assert read_ngram_counts(file, period, STORED_ORDER, spaced=False) == expected_ngrams
        assert read_ngram_counts(file, period, STORED_ORDER, spaced=True)[text[:STORED_ORDER]] > 190

        words = file.read_words(period)
        assert dict(zip(words.words, words.counts, strict=True)) == Counter(text.split())
        pairs = zip(*words.get_pair_indices(), words.pairs.counts, strict=True)
        pair_counts = {(words.words[i], words.words[j]): count for i, j, count in pairs}
        assert pair_counts == Counter(pairwise(text.split()))


def test_stored_format_2_file_has_all_its_counts():
    path = STORED_DIRECTORY / "format-2.model"
    file = open_model_file(path)
    assert read_format_version(path) == 2
    assert (file.language, file.alphabet.letters, file.order, file.spaced) == ("en", LATIN, 3, True)
    assert file.periods == (Period("all", None, None, letters=190),)
    assert read_ngram_counts(file, file.periods[0], 3, spaced=True) == FORMAT_2_COUNTS
    assert file.read_words(file.periods[0]).words == []


@pytest.mark.parametrize(
    ("stem", "expected_names"),
    [("format-1", ["format-1-1400", "format-1-1600", "format-1-all"]), ("format-2", ["format-2"])],
)
def test_stored_file_yields_search_tables(stem, expected_names):
    models = load_models(STORED_DIRECTORY / f"{stem}.model")
    assert [model.name for model in models] == expected_names
    for model in models:
        assert model.letter_frequencies.sum() == pytest.approx(1)
        assert model.get_cost_table(3).any()
        assert len(model.get_best_automaton(spaced=True)) > len(model.alphabet) + 1


def test_build_model_is_deterministic(letter):
    assert build_english_model(letter) == build_english_model(letter)


def test_corrupted_file_is_read_correctly_or_rejected(letter, tmp_path):
    content, path, rng = build_english_model(letter), tmp_path / "a.model", random.Random(0)
    path.write_bytes(content)
    intact_file = open_model_file(path)
    expected_words, rejected_count = intact_file.read_words(intact_file.periods[0]).words, 0
    for _ in range(150):
        data = bytearray(content)
        data[rng.randrange(len(data))] = rng.randrange(256)
        path.write_bytes(data[: rng.choice([None, None, None, rng.randrange(len(data))])])
        try:
            file = open_model_file(path)
            file.read_ngrams(file.periods[0])
            assert file.read_words(file.periods[0]).words == expected_words
        except DecifraError as error:
            assert "the model file is damaged" in str(error)
            rejected_count += 1
    assert rejected_count > 75


def test_later_format_version_requires_newer_release(tmp_path):
    with zipfile.ZipFile(tmp_path / "later.model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "decifra-model", "version": 99}))
    with pytest.raises(DecifraError, match="format 99 needs a newer release"):
        find_model(name=tmp_path / "later.model")
