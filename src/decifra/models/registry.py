"""The shipped and the user's models, and their lookup by language, year or name."""

import os
import re
from functools import lru_cache
from pathlib import Path

lazy from platformdirs import user_data_path

from decifra.errors import DecifraError
from decifra.models.formats.external_model import UNDETERMINED_LANGUAGE, open_external_model
from decifra.models.model import LanguageModel
from decifra.models.periods import compute_period_weights, find_nearest_period
from decifra.models.storage import MODEL_SUFFIX, open_model_file
from decifra.text.languages import LANGUAGES

SHIPPED_DIRECTORY = Path(__file__).with_name("data")
_MIN_SEARCH_ORDER = 3  # bare n-grams of a lower order are extended to it


def get_user_directory() -> Path:
    """Return `DECIFRA_MODELS` if it is set, or else a directory among the user's data."""
    default_directory = user_data_path("decifra", appauthor=False) / "models"
    return Path(os.environ.get("DECIFRA_MODELS") or default_directory)


def list_user_files() -> list[Path]:
    """Return the paths of the user's model files, sorted."""
    return sorted(get_user_directory().glob(f"*{MODEL_SUFFIX}"))


def get_shipped_path(language_code: str) -> Path:
    """Return the path of the shipped model file for `language_code`, a key of `LANGUAGES`."""
    return SHIPPED_DIRECTORY / f"{language_code}{MODEL_SUFFIX}"


def find_language_code(language: str) -> str | None:
    """Return the code of a shipped language, or None.

    `language` is its code or its English name, in any case.
    """
    if not isinstance(language, str):
        raise DecifraError(f"language must be one code or name, such as 'de', got {language!r}")
    query = language.strip().lower()
    matches = (code for code, entry in LANGUAGES.items() if query in (code, entry.name.lower()))
    return next(matches, None)


def require_shipped_language(language: str) -> str:
    """Return `find_language_code(language)`, or raise `DecifraError` if there is none."""
    code = find_language_code(language)
    if code is None:
        raise DecifraError(f"unknown language {language!r}: choose from {', '.join(LANGUAGES)}")
    return code


def parse_language_code(language: str) -> str:
    """Return the code of `language`, which may also be an ISO 639 code with no shipped model."""
    code = find_language_code(language) or language.strip().lower()
    if not re.fullmatch("[a-z]{2,3}", code):
        raise DecifraError(f"unknown language {language!r}: give its ISO 639 code, such as da")
    return code


def load_shipped_models(language: str) -> list[LanguageModel]:
    """Return the shipped models of `language`, in the order of `load_models`."""
    return load_models(get_shipped_path(require_shipped_language(language)))


def choose_models(
    language: str | None, year: int | None, model: str | Path | LanguageModel | None
) -> list[LanguageModel]:
    """Return the one model that `model` or `language` selects, or else one for each language."""
    if isinstance(model, LanguageModel):
        return [model]
    if model is not None or language is not None:
        return [find_model(language, year, model)]
    return [find_model(code, year) for code in LANGUAGES]


def find_model(
    language: str | None = None, year: int | None = None, name: str | Path | None = None
) -> LanguageModel:
    """Return the model with the name or path `name`, or else the shipped one for `language`.

    `year` selects the nearest period. Without it, the model of all periods is returned.
    """
    if name is None:
        return _select_by_year(load_shipped_models(language or ""), year)
    model = _find_by_name(str(name), year)
    if language:
        accepted_codes = find_language_code(language), language.lower(), UNDETERMINED_LANGUAGE
        if model.language not in accepted_codes:
            raise DecifraError(
                f"the model {name} is of the language {model.language}, not {language}"
            )
    return model


def load_models(path: Path) -> list[LanguageModel]:
    """Return a model for each period of the file at `path`, then one for all if it has several."""
    status = path.stat() if path.is_file() else None
    return _load_file_version(path, status and (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=64)
def _load_file_version(path: Path, _file_version: object) -> list[LanguageModel]:
    """Load the models at `path`. `_file_version` invalidates the result when the file changes."""
    file = (path.suffix != MODEL_SUFFIX and open_external_model(path)) or open_model_file(path)
    order, periods = file.order and max(_MIN_SEARCH_ORDER, file.order), file.periods
    if len(periods) == 1:
        return [LanguageModel(path.stem, file, {periods[0]: 1.0}, periods[0], order)]
    models = []
    for period in periods:
        weights = compute_period_weights(periods, period)
        models.append(LanguageModel(f"{path.stem}-{period.name}", file, weights, period, order))
    dated_periods = [period for period in periods if period.first_year is not None]
    equal_weights = dict.fromkeys(dated_periods or periods, 1.0)
    return [*models, LanguageModel(f"{path.stem}-all", file, equal_weights, None, order)]


def _select_by_year(models: list[LanguageModel], year: int | None) -> LanguageModel:
    if year is None:
        return models[-1]
    period = find_nearest_period(models[0].file.periods, year)
    return next(model for model in models if model.period == period)


def _find_by_name(name: str, year: int | None) -> LanguageModel:
    """Resolve `name` as a registered file's stem, then as STEM-PERIOD, then as a path."""
    paths = [*list_user_files(), *SHIPPED_DIRECTORY.glob(f"*{MODEL_SUFFIX}")]
    paths_by_stem = {path.stem: path for path in paths}
    if name in paths_by_stem:
        return _select_by_year(load_models(paths_by_stem[name]), year)
    if path := paths_by_stem.get(name.rpartition("-")[0]):
        for model in load_models(path):
            if model.name == name:
                return model
    if not Path(name).exists():
        raise DecifraError(f"{name}: no such model or file; `decifra models` lists the models")
    return _select_by_year(load_models(Path(name)), year)
