"""Build a study's language models and ciphers from its split corpus."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from decifra.atomic_write import write_atomically
from decifra.cache import compute_source_key, load_or_build_array
from decifra.ciphers.thesis.language import get_common_letter_frequencies
from decifra.models.corpus import CorpusText, build_model
from decifra.models.model import LanguageModel
from decifra.models.storage import MODEL_SUFFIX, Period, open_model_file
from decifra.parallel.workers import Workers
from decifra.study.ciphers import StudyCipher, extract_letters, generate_ciphers
from decifra.study.settings import StudySettings
from decifra.study.split import CorpusSplit, create_rng, list_attacking_models, subsample_texts
from decifra.study.store import MODEL_DIRECTORY_NAME, ModelSummary, PeriodSummary, StudyDesign

_TRAINING_TASKS_PER_WORKER = 3  # submitted ahead; each holds a model's whole training text


class _ModelVariant(NamedTuple):
    name: str
    max_letter_count: int | None  # None for all the training text


class _TrainingTask(NamedTuple):
    settings: StudySettings
    texts: list[CorpusText]
    max_letter_count: int | None


def open_study_model(
    directory: Path, name: str, summary: ModelSummary, order: int | None = None
) -> LanguageModel:
    """Open a model of the study in `directory`. It has one `order`, and mixes in no other text."""
    model_file = open_model_file(directory / summary.relative_path)
    period = model_file.periods[0]
    return LanguageModel(name, model_file, {period: 1.0}, period, order)


def extract_held_out_letters(settings: StudySettings, split: CorpusSplit) -> dict[str, list[str]]:
    """Return the letters of each held-out document, by period."""
    return {
        period: extract_letters(settings, period, texts) for period, texts in split.held_out.items()
    }


def prepare_study(
    settings: StudySettings,
    split: CorpusSplit,
    held_out_letters: dict[str, list[str]],
    directory: Path,
    workers: Workers,
    report_progress: Callable[[int, int], None],
) -> tuple[StudyDesign, list[StudyCipher]]:
    """Write the models into `directory`, and return the design and the ciphers.

    `report_progress` receives the number of finished models and their total.
    """
    periods = settings.period_names
    attacking_names = {
        name
        for period in periods
        for name in list_attacking_models(settings, split.training, period)
    }
    attacking_variants = [
        _ModelVariant(name, settings.model_letters)
        for name in split.training
        if name in attacking_names
    ]
    # A period's alphabet comes from all its training text, even if its model is subsampled.
    variants = [*(_ModelVariant(period, None) for period in periods), *attacking_variants]
    model_summaries = _train_models(settings, split, variants, directory, workers, report_progress)

    period_summaries = {}
    ciphers: list[StudyCipher] = []
    for period in periods:
        model = open_study_model(directory, period, model_summaries[_ModelVariant(period, None)])
        letter_frequencies = get_common_letter_frequencies(model)
        documents = [
            (text.id or f"{text.year} ({index + 1})", held_out_letters[period][index])
            for index, text in enumerate(split.held_out[period])
        ]
        ciphers += generate_ciphers(settings, period, documents, letter_frequencies)
        letter_count = sum(map(len, held_out_letters[period]))
        period_summaries[period] = PeriodSummary(letter_frequencies, len(documents), letter_count)
    models = {variant.name: model_summaries[variant] for variant in attacking_variants}
    return StudyDesign(settings, period_summaries, models), ciphers


def _train_models(
    settings: StudySettings,
    split: CorpusSplit,
    variants: list[_ModelVariant],
    directory: Path,
    workers: Workers,
    report_progress: Callable[[int, int], None],
) -> dict[_ModelVariant, ModelSummary]:
    """Train each distinct one of `variants`, the largest first to balance the workers' load."""
    variants = sorted(
        dict.fromkeys(variants), key=lambda variant: -len(split.training[variant.name])
    )
    tasks = (_TrainingTask(settings, split.training[name], limit) for name, limit in variants)
    summaries: dict[_ModelVariant, ModelSummary] = {}
    report_progress(0, len(variants))
    contents = workers.map_items(_train_model, tasks, _TRAINING_TASKS_PER_WORKER)
    for variant, content in zip(variants, contents, strict=True):
        model_number = list(split.training).index(variant.name) + 1
        stem = f"{model_number:02}{'-cut' if variant.max_letter_count else ''}"
        relative_path = f"{MODEL_DIRECTORY_NAME}/{stem}{MODEL_SUFFIX}"
        write_atomically(directory / relative_path, content)
        letter_count = open_model_file(directory / relative_path).periods[0].letters
        document_count = len(split.training[variant.name])
        summaries[variant] = ModelSummary(relative_path, document_count, letter_count)
        report_progress(len(summaries), len(variants))
    return summaries


def _train_model(task: _TrainingTask) -> bytes:
    """Return a model file's content. It is cached by its text, which studies may have in common."""
    settings, texts, max_letter_count = task
    if max_letter_count:
        rng = create_rng(settings, "size")
        texts = subsample_texts(texts, max_letter_count, settings.language, rng)
    digest = hashlib.sha256(settings.language.encode())
    for text in texts:
        digest.update(text.text.encode(errors="replace") + b"\0")
    return load_or_build_array(
        f"study/{digest.hexdigest()[:32]}",
        version("decifra") + compute_source_key(__file__),
        lambda: np.frombuffer(
            build_model(texts, settings.language, [Period("all", None, None)]), np.uint8
        ),
    ).tobytes()
