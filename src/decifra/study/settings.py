"""Read and validate the TOML file that describes a study."""

import difflib
import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from decifra.ciphers.substitution.encryption.nomenclator import HomophoneScheme
from decifra.errors import DecifraError
from decifra.files import read_text
from decifra.models.registry import find_language_code

# The model names that need no entry in `periods` or `merged`.
ALL_PERIODS = "all"  # trained on all the periods together
MODERN = "modern"  # trained on the undated documents, unless a period has this name
OWN_PERIOD = "own"  # stands for the model of each cipher's period

MAX_ATTACKS = 5_000_000
MAX_CIPHER_LETTERS = 200_000_000  # in all the ciphers together
_MAX_NAME_LENGTH = 40


def _coerce_to_list(value: Any) -> list[Any]:
    """Return `value` as a list, with its strings stripped. Validation of the items follows."""
    items = value if isinstance(value, list) else [value]
    return [item.strip() if isinstance(item, str) else item for item in items]


def _coerce_to_keywords(value: Any) -> list[Any]:
    return [item.lower() if isinstance(item, str) else item for item in _coerce_to_list(value)]


def _validate_distinct(items: list[Any]) -> list[Any]:
    if not items or len(set(items)) < len(items):
        raise ValueError("give at least one value, and none twice")
    return items


def _validate_year_range(years: Any) -> Any:
    is_pair = isinstance(years, list) and [*map(type, years)] == [int, int]
    if not is_pair or years[0] > years[1]:
        raise ValueError("give the first and the last year, as in [1600, 1699]")
    return years


def _validate_language(language: str) -> str:
    code = find_language_code(language) or language.strip().lower()
    if not re.fullmatch("[a-z]{2,3}", code):
        raise ValueError("give an ISO 639 code, such as de")
    return code


_AS_LIST = BeforeValidator(_coerce_to_list)
_AS_KEYWORDS = BeforeValidator(_coerce_to_keywords)
_DISTINCT = AfterValidator(_validate_distinct)

type SolverName = Literal["decifra", "thesis"]
type YearRange = Annotated[list[int], BeforeValidator(_validate_year_range)]  # both inclusive
type CipherLength = Annotated[int, Field(ge=10, le=100_000)]
type NgramOrder = Annotated[int, Field(ge=3, le=5)]


class StudySettings(BaseModel):
    """The settings of a study. The field names are the TOML keys that docs/study.md explains."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, protected_namespaces=())

    corpus: Annotated[list[str], _AS_LIST, _DISTINCT]
    language: Annotated[str, AfterValidator(_validate_language)]
    periods: Annotated[dict[str, YearRange], Field(min_length=1, max_length=100)]
    merged: Annotated[dict[str, YearRange], Field(max_length=100)] = {}
    models: Annotated[list[str], _AS_LIST, _DISTINCT] | None = None
    model_letters: Annotated[int, Field(ge=100)] | None = None
    lengths: Annotated[list[CipherLength], _AS_LIST, _DISTINCT] = [200, 500, 1000]
    homophones: Annotated[list[HomophoneScheme], _AS_KEYWORDS, _DISTINCT] = ["two", "uneven"]
    orders: Annotated[list[NgramOrder], _AS_LIST, _DISTINCT] = [3, 4, 5]
    solvers: Annotated[list[SolverName], _AS_KEYWORDS, _DISTINCT] = ["decifra"]
    ciphers: Annotated[int, Field(ge=1)] = 25
    max_steps: Annotated[int, Field(ge=1)] = 200_000
    seed: int = 0

    @property
    def period_names(self) -> list[str]:
        """The names of the periods, the earliest first."""
        return sorted(self.periods, key=self.periods.__getitem__)

    @property
    def year_ranges(self) -> dict[str, YearRange]:
        """The years of each period, the earliest first, and then of each merged period."""
        return {name: self.periods[name] for name in self.period_names} | self.merged

    @model_validator(mode="after")
    def _validate_periods(self) -> Self:
        names = [*self.periods, *self.merged]
        for name in names:
            if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME_LENGTH:
                raise ValueError(
                    f"{name!r} cannot name a period: use 1 to {_MAX_NAME_LENGTH} plain characters"
                )
            if name in (ALL_PERIODS, OWN_PERIOD) or names.count(name) > 1:
                raise ValueError(f"the name {name!r} is taken: give that period another")
        for earlier, later in pairwise(self.period_names):
            if self.periods[earlier][1] >= self.periods[later][0]:
                raise ValueError(
                    f"the periods {earlier} and {later} overlap; both years are included"
                )
        return self

    @model_validator(mode="after")
    def _validate_models_and_size(self) -> Self:
        valid_names = list(
            dict.fromkeys([*self.periods, *self.merged, ALL_PERIODS, MODERN, OWN_PERIOD])
        )
        for name in self.models or []:
            if name not in valid_names:
                raise ValueError(f"models: {name!r} is not one of {', '.join(valid_names)}")
        model_count = len(self.models) if self.models else len(valid_names) - 1  # less OWN_PERIOD
        ciphers_per_length = len(self.periods) * len(self.homophones) * self.ciphers
        attacks_per_cipher = model_count * len(self.orders) * len(self.solvers)
        attack_count = ciphers_per_length * len(self.lengths) * attacks_per_cipher
        if attack_count > MAX_ATTACKS:
            raise ValueError(f"the study has more than {MAX_ATTACKS:,} attacks: {attack_count:,}")
        letter_count = ciphers_per_length * sum(self.lengths)
        if letter_count > MAX_CIPHER_LETTERS:
            raise ValueError(
                f"the ciphers have more than {MAX_CIPHER_LETTERS:,} letters: {letter_count:,}"
            )
        return self


def read_settings(path: Path, encoding: str | None = None) -> StudySettings:
    """Return the settings in the TOML file at `path`. The first error raises `DecifraError`."""
    try:
        return StudySettings.model_validate(_read_toml(path, encoding))
    except ValidationError as error:
        # A misspelt key also makes the right key missing, and is the more useful of the two errors.
        details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise DecifraError(f"{path}: {_format_validation_error(details)}") from None


def _format_validation_error(details: Any) -> str:
    """Return a message for the Pydantic error `details`, in terms of the TOML file."""
    setting_names = StudySettings.model_fields
    key = ".".join(part for part in details["loc"] if isinstance(part, str))
    if details["type"] == "extra_forbidden":
        matches = difflib.get_close_matches(key.lower(), setting_names, 1)
        hint = f"did you mean {matches[0]}?" if matches else f"use {', '.join(setting_names)}"
        return f"unknown setting {key!r}; {hint}"
    if details["type"] == "missing":
        return f"the setting {key!r} is missing"
    table, _, name = key.partition(".")
    if name in setting_names:
        return f"{name} must stand above the line [{table}]"
    message = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}: {message} (found {details['input']!r:.60})" if key else str(message)


def _read_toml(path: Path, encoding: str | None) -> dict[str, object]:
    text = read_text(path, encoding)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        hint = "; write paths with / or in 'single quotes'" if "\\" in text else ""
        raise DecifraError(f"{path}: not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise DecifraError(f"{path}: not valid TOML: it is nested too deeply") from None
