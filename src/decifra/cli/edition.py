"""The command `decifra edition`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_text, print_warnings
from decifra.cli.file_loop import FileLoop, fail_all_files_on_error
from decifra.cli.pins import parse_pins
from decifra.cli.repairs import load_repair_rules, repair_source
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.api.decoding import decode, load_key
lazy from decifra.api.edition import create_edition, save_edition_text
lazy from decifra.edition import Edition, TextEdit
lazy from decifra.models.registry import choose_models
lazy from decifra.reports.edition_formats import (
    FORMAT_BY_SUFFIX,
    export_edition,
    format_edition_text,
)


class EditionFormat(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    HTML = "html"
    DOCX = "docx"
    TEI = "tei"
    JSON = "json"


def run_edition(
    files: options.Files,
    key_path: Annotated[
        str,
        typer.Option("--key", metavar="FILE", help="The key, such as one that solve has saved."),
    ],
    text_files: Annotated[
        list[Path] | None,
        typer.Option("--text", metavar="FILE", help="Your edited text; once for each cipher."),
    ] = None,
    saved_text_files: Annotated[
        list[Path] | None,
        typer.Option(
            "--save-text", metavar="FILE", help="Save the text for editing; once for each cipher."
        ),
    ] = None,
    language: options.Language = None,
    year: options.Year = None,
    model: options.ModelName = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    nulls: options.ReplacedNulls = None,
    pins: options.Pins = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The title of the saved edition.")
    ] = None,
    requested_format: Annotated[
        EditionFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            case_sensitive=False,
            help=f"Of --output: {', '.join(EditionFormat)}.  [default: by its suffix]",
        ),
    ] = None,
    output: Annotated[
        Path | None, options.create_output_option("Save: .html, .docx, .xml, .json or .txt.")
    ] = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Edit a reading as a text, and save it with its apparatus.

    Example: decifra edition letter.txt --key key.txt --save-text draft.txt --output letter.docx
    """
    text_files, saved_text_files = text_files or [], saved_text_files or []
    for flag, paths in (("--text", text_files), ("--save-text", saved_text_files)):
        if paths and len(paths) != len(files):
            raise DecifraError(
                f"{flag} must be given once for each of the {len(files)} ciphers, got {len(paths)}"
            )
    output_format = _choose_format(requested_format, output)
    input_paths = [*files, key_path, model, *text_files, *(repairs or [])]
    check_output_paths([output, *saved_text_files], input_paths, overwrite=overwrite)
    with fail_all_files_on_error(files, as_json):
        models = choose_models(language, year, model)
        rules = load_repair_rules(repairs, encoding)
        key, pinned_values = load_key(key_path, nulls, encoding=encoding), parse_pins(pins or [])
    print_warnings(key_path, key.warnings)
    pending_text_files, pending_saved_files = iter(text_files), iter(saved_text_files)

    def edit_file(file: str) -> Edition:
        text_file, saved_file = next(pending_text_files, None), next(pending_saved_files, None)
        decoding = decode(
            repair_source(file, rules, encoding),
            key,
            language=language,
            year=year,
            model=model,
            boundary=boundary,
            pins=pinned_values,
        )
        print_warnings(file, decoding.warnings)
        if not decoding.opens:
            print_error(f"{file}: the key is not shown to read this text")
        edition = create_edition(
            decoding, text_file=text_file, model=model and models[0], encoding=encoding
        )
        print_warnings(str(text_file), map(_describe_unplaced_edit, edition.unplaced_edits))
        if saved_file:
            save_edition_text(edition, saved_file, overwrite=overwrite)
        return edition

    editions = []
    with FileLoop(as_json) as loop:
        for file, edition in loop.process_files(files, edit_file):
            editions.append(edition)
            if as_json:
                print_json(edition.to_json())
            elif output:
                print_text(_format_summary(edition))
            else:
                loop.print_block(format_edition_text(edition, file))
        if output and editions:
            write_atomically(output, export_edition(editions, output_format, title))


def _choose_format(requested_format: EditionFormat | None, output: Path | None) -> str:
    """Return the format of `output`. Without it, the edition is printed as text or JSON."""
    if output is None:
        if requested_format not in (None, EditionFormat.TEXT):
            raise DecifraError(f"--format {requested_format} is the format of a file: add --output")
        return EditionFormat.TEXT
    if output_format := requested_format or FORMAT_BY_SUFFIX.get(output.suffix.lower()):
        return output_format
    raise DecifraError(
        f"--output must end in one of {', '.join(FORMAT_BY_SUFFIX)}, or have --format; got {output}"
    )


def _describe_unplaced_edit(edit: TextEdit) -> str:
    return f"the edit {edit.text!r} is not applied: its token {edit.symbol} is no longer there"


def _format_summary(edition: Edition) -> str:
    return (
        f"{edition.result.file}: {len(edition.result.tokens):,} tokens; "
        f"emended words: {len(edition.apparatus):,}; "
        f"likely errors left: {len(edition.scribal_errors):,}"
    )
