"""`create_edition`: edit a decipherment as a text, and keep the edits when its key changes."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from decifra.atomic_write import write_atomically
from decifra.decoding.results import Decipherment
from decifra.edition import Edition, TextEdit
from decifra.edition.text_file import apply_text_file, format_text_file
from decifra.errors import DecifraError, convert_to_list
from decifra.files import check_output_paths, read_text
from decifra.models.model import LanguageModel
from decifra.models.registry import choose_models, find_language_code, find_model
from decifra.reports.summary import is_readable


def create_edition(
    result: Decipherment,
    edits: Iterable[TextEdit] = (),
    *,
    text_file: str | PathLike[str] | None = None,
    model: str | Path | LanguageModel | None = None,
    encoding: str | None = None,
) -> Edition:
    """Return `result` with `edits`, or with those of `text_file`. docs/edition.md explains both.

    `model` finds the scribal errors. By default it is the one that gave `result`.
    """
    if not isinstance(result, Decipherment):
        raise DecifraError(f"result must be a result of solve, decode or align, got {result!r}")
    edit_list: list[TextEdit] = convert_to_list(edits, "edits", TextEdit)
    if edit_list and text_file is not None:
        raise DecifraError(f"give edits or text_file, not both; got edits and the file {text_file}")
    edition = Edition(result, tuple(edit_list), find_result_model(result, model))
    if text_file is None:
        return edition
    content = read_text(Path(text_file), encoding)
    try:
        return apply_text_file(edition, content)
    except DecifraError as error:
        separator = "," if str(error).startswith("line ") else ":"
        raise DecifraError(f"{text_file}{separator} {error}") from None


def save_edition_text(
    edition: Edition, path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write the text of `edition` to `path`, to be edited and then passed as `text_file`."""
    check_output_paths([Path(path)], overwrite=overwrite)
    write_atomically(Path(path), format_text_file(edition).encode(errors="replace"))


def find_result_model(
    result: Decipherment, model: str | Path | LanguageModel | None = None
) -> LanguageModel | None:
    """Return the model that judges the tokens of `result`, or None if there is nothing to judge.

    That is `model`, or else the result's own if it is registered, or else that of its language.
    """
    if not is_readable(result):
        return None
    if model is not None:
        return choose_models(None, None, model)[0]
    if not find_language_code(result.language):
        return None
    try:
        return find_model(result.language, name=getattr(result, "model", None))
    except DecifraError:  # A result has only the stem of a model that was given by its path.
        return find_model(result.language)
