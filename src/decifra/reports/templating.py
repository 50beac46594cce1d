"""The Jinja environment of the HTML templates, which escapes every value."""

import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files

lazy from jinja2 import Environment, PackageLoader, StrictUndefined

# Control characters, bidirectional overrides, and surrogates, which UTF-8 cannot encode.
_UNSAFE_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def render_template(name: str, **variables: object) -> str:
    """Render the file `name` of `templates/` with `variables`."""
    return _get_environment().get_template(name).render(variables)


def get_macro(name: str) -> Callable[..., str]:
    """Return the macro `name` of `macros.html`. Templates do not escape its output again."""
    macro: Callable[..., str] = getattr(_get_environment().get_template("macros.html").module, name)
    return macro


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_replace_unsafe_characters,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["read_stylesheet"] = _read_stylesheet
    return environment


def _replace_unsafe_characters(value: object) -> object:
    """Return `value` as text with U+FFFD for each unsafe character. Markup is left unchanged."""
    return value if hasattr(value, "__html__") else _UNSAFE_CHARACTERS.sub("\ufffd", str(value))


def _read_stylesheet(name: str) -> str:
    return files(__package__).joinpath("styles", name).read_text(encoding="utf-8")
