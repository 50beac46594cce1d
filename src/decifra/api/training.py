"""Train a model on a user's own texts, and list the available models."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from decifra.atomic_write import write_atomically
from decifra.errors import DecifraError, convert_to_list
from decifra.files import check_output_paths
from decifra.models import registry
from decifra.models.model import LanguageModel
from decifra.models.storage import MODEL_SUFFIX
from decifra.text.languages import LANGUAGES
lazy from decifra.models.trainer import train_model

_TRAINING_SUFFIXES = (".txt", ".jsonl", ".xz", ".zip", ".dic", ".tsv", ".csv", ".docx")
_XML_SUFFIX = ".xml"  # Beside text files, these are usually metadata or second copies.


@dataclass(frozen=True)
class ModelInfo:
    """A summary of one model. The years are None if its text is undated."""

    name: str
    language: str
    first_year: int | None
    last_year: int | None
    letters: int  # in its own training text, excluding the neighbouring periods that it mixes in
    alphabet: str
    path: str

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def train(
    files: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    language: str,
    name: str | None = None,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
) -> ModelInfo:
    """Train a model on `files`: one path or several, each a file or a directory of text files.

    Dated texts and frequency lists give a model with periods. It is saved at `output`, or else
    among the user's models under `name`. An existing file is replaced only with `overwrite`.
    """
    language_code = registry.parse_language_code(language)
    sources: list[str | PathLike[str]] = convert_to_list(files, "files", (str, PathLike))
    if not sources:
        raise DecifraError("files must name at least one file or directory, got none")
    input_paths = [path for source in sources for path in _list_training_files(Path(source))]
    if output is None:
        output = _prepare_user_path(name or f"my-{language_code}")
    output_path = Path(output)
    check_output_paths([output_path], input_paths, overwrite=overwrite)
    write_atomically(output_path, train_model(input_paths, language_code, encoding))
    return _summarize_model(registry.load_models(output_path)[-1])


def list_models(language: str | None = None) -> tuple[list[ModelInfo], list[DecifraError]]:
    """Return the shipped models, then the user's; and an error for each damaged file.

    If `language` is given, only its models are listed.
    """
    models, errors = [], []
    for path in [*map(registry.get_shipped_path, LANGUAGES), *registry.list_user_files()]:
        try:
            models += registry.load_models(path)
        except DecifraError as error:
            errors.append(error)
    if language is not None:
        code = registry.find_language_code(language) or language.lower()
        if all(model.language != code for model in models):
            code = registry.require_shipped_language(language)
        models = [model for model in models if model.language == code]
    return [_summarize_model(model) for model in models], errors


def _prepare_user_path(name: str) -> Path:
    """Validate `name`, create the user's model directory, and return the model's path in it."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise DecifraError(f"name must have only letters, digits, dots and dashes, got {name!r}")
    if (prefix := name.partition("-")[0]) in LANGUAGES:
        shipped_names = [prefix, *(model.name for model in registry.load_shipped_models(prefix))]
        if name in shipped_names:
            raise DecifraError(f"{name} is the name of a shipped model: choose another")
    directory = registry.get_user_directory()
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DecifraError(f"{directory}: {error.strerror}; use --output") from None
    return directory / f"{name}{MODEL_SUFFIX}"


def _list_training_files(path: Path) -> list[Path]:
    """Return `path` itself, or the training files below it if it is a directory.

    Empty files are skipped, and so are hidden ones, such as the `._` files that macOS adds.
    """
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (*_TRAINING_SUFFIXES, _XML_SUFFIX)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and file.is_file()
        and file.stat().st_size
    ]
    if not files:
        suffixes = ", ".join((*_TRAINING_SUFFIXES, _XML_SUFFIX))
        raise DecifraError(f"{path}: the directory has no files that end in {suffixes}")
    return [file for file in files if file.suffix.lower() != _XML_SUFFIX] or files


def _summarize_model(model: LanguageModel) -> ModelInfo:
    periods = [model.period] if model.period else list(model.weights)
    years = [
        year
        for period in periods
        for year in (period.first_year, period.last_year)
        if year is not None
    ]
    return ModelInfo(
        model.name,
        model.language,
        min(years, default=None),
        max(years, default=None),
        sum(period.letters for period in periods),
        model.alphabet.letters,
        str(model.file.path),
    )
