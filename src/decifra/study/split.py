"""Sort a dated corpus into periods, and split each period into training and held-out documents."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from decifra.errors import DecifraError
from decifra.models.corpus import CorpusText, read_corpus
from decifra.study.settings import ALL_PERIODS, MODERN, OWN_PERIOD, StudySettings
from decifra.text.normalization import normalize_text

HELD_OUT_FRACTION = 0.2
_SPLIT_ATTEMPT_COUNT = 30  # random splits, of which the most balanced is used
_CHUNK_WORD_COUNT = 200  # A subsampled model takes chunks of this size from all over its text.


@dataclass(frozen=True)
class CorpusSplit:
    """The documents that train each model, and those from which each period's ciphers are made."""

    training: dict[str, list[CorpusText]]  # by model: periods, merged ones, ALL_PERIODS, MODERN
    held_out: dict[str, list[CorpusText]]  # by period


def create_rng(settings: StudySettings, *purpose: object) -> random.Random:
    """Return a generator that depends only on the seed and `purpose`, not on the study's size."""
    return random.Random(repr((settings.seed, *purpose)))


def split_corpus(settings: StudySettings, corpus_paths: Iterable[Path]) -> CorpusSplit:
    """Read and split the corpus. A duplicated text counts once, so it cannot be on both sides."""
    distinct_texts = {text.text: text for path in corpus_paths for text in read_corpus(path)}
    texts = [text for text in distinct_texts.values() if any(map(str.isalpha, text.text))]
    held_out = {}
    for period in settings.period_names:
        first_year, last_year = settings.periods[period]
        period_texts = _filter_by_year(texts, first_year, last_year)
        if len(period_texts) < 2:
            raise DecifraError(
                f"the period {period} ({first_year} to {last_year}) has "
                f"{'one document' if period_texts else 'no text'} in the corpus; "
                "it needs two documents, one to train on and one to encipher"
            )
        rng = create_rng(settings, "split", first_year, last_year)
        held_out[period] = _sample_held_out_texts(period_texts, rng)

    held_out_texts = {text for period_texts in held_out.values() for text in period_texts}
    training_texts = [text for text in texts if text not in held_out_texts]
    year_ranges = settings.year_ranges
    training = {
        name: _filter_by_year(training_texts, *years) for name, years in year_ranges.items()
    }
    training[ALL_PERIODS] = [text for period in settings.period_names for text in training[period]]
    undated_texts = [text for text in training_texts if text.year is None]
    if MODERN not in training and (undated_texts or MODERN in (settings.models or [])):
        training[MODERN] = undated_texts
    for model_name, model_texts in training.items():
        if not model_texts:
            missing = "text in its years" if model_name in year_ranges else "undated text"
            raise DecifraError(f"the model {model_name} is empty: the corpus has no {missing}")
    return CorpusSplit(training, held_out)


def list_attacking_models(
    settings: StudySettings, available_names: Iterable[str], period: str
) -> list[str]:
    """Return the names of the models that attack the ciphers of `period`."""
    names = settings.models or available_names
    return list(dict.fromkeys(period if name == OWN_PERIOD else name for name in names))


def subsample_texts(
    texts: list[CorpusText], max_letter_count: int, language: str, rng: random.Random
) -> list[CorpusText]:
    """Return random normalized chunks of `texts` with at most `max_letter_count` letters."""
    chunks = [
        " ".join(words)
        for text in texts
        for words in batched(text.text.split(" "), _CHUNK_WORD_COUNT, strict=False)
    ]
    rng.shuffle(chunks)
    sample, remaining_count = [], max_letter_count
    for chunk in chunks:
        normalized = normalize_text(chunk, language)
        while (excess_count := _count_letters(normalized) - remaining_count) > 0:
            normalized = normalized[:-excess_count]
        sample.append(CorpusText(normalized))
        remaining_count -= _count_letters(normalized)
        if not remaining_count:
            break
    return sample


def _count_letters(normalized_text: str) -> int:
    return len(normalized_text) - normalized_text.count(" ")


def _filter_by_year(texts: list[CorpusText], first_year: int, last_year: int) -> list[CorpusText]:
    return [
        text for text in texts if text.year is not None and first_year <= text.year <= last_year
    ]


def _sample_held_out_texts(texts: list[CorpusText], rng: random.Random) -> list[CorpusText]:
    """Return `HELD_OUT_FRACTION` of the documents, with about that fraction of the characters."""
    target_length = HELD_OUT_FRACTION * sum(len(text.text) for text in texts)
    document_count = math.ceil(round(HELD_OUT_FRACTION * len(texts), 6))
    samples = (rng.sample(texts, document_count) for _ in range(_SPLIT_ATTEMPT_COUNT))
    return min(
        samples, key=lambda sample: abs(sum(len(text.text) for text in sample) - target_length)
    )
