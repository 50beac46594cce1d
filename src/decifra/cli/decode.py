"""The command `decifra decode`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_text, print_warnings
from decifra.cli.file_loop import FileLoop, fail_all_files_on_error
from decifra.cli.key_output import write_key_file
from decifra.cli.pins import parse_pins
from decifra.cli.repairs import load_repair_rules, repair_source
from decifra.cli.scribal_errors import format_scribal_errors
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.api.decoding import Decoding, decode, load_key
lazy from decifra.models.registry import choose_models
lazy from decifra.reports.exporters import FORMAT_BY_SUFFIX, export
lazy from decifra.reports.sources import describe_source_totals
lazy from decifra.text.languages import get_language


class OutputFormat(StrEnum):
    """The values of `--format`."""

    TEXT = "text"
    INTERLINEAR = "interlinear"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    TEI = "tei"


_JSON_FORMATS = (OutputFormat.JSON, OutputFormat.JSONL)
_COMBINED_FORMATS = (OutputFormat.CSV, OutputFormat.TEI)  # one document for all the files


def run_decode(
    files: options.Files,
    key_path: Annotated[
        str, typer.Option("--key", metavar="FILE", help="The key: DECODE, CSV, TSV and more.")
    ],
    language: options.Language = None,
    year: options.Year = None,
    model: options.ModelName = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    nulls: options.ReplacedNulls = None,
    pins: options.Pins = None,
    requested_format: Annotated[
        OutputFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            case_sensitive=False,
            help=f"{', '.join(OutputFormat)}.  [default: by --output, or text]",
        ),
    ] = None,
    output: Annotated[
        Path | None, options.create_output_option("Save: .txt, .json, .csv or .xml.")
    ] = None,
    save_key: options.SaveKey = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Read a cipher with a key.

    Example: decifra decode letter.txt --key key.txt --format interlinear
    """
    if as_json and not output and requested_format not in (None, *_JSON_FORMATS):
        raise DecifraError(
            f"--json and --format {requested_format} both print to standard output: add --output"
        )
    check_output_paths(
        [output, save_key], [*files, key_path, model, *(repairs or [])], overwrite=overwrite
    )
    as_json |= requested_format in _JSON_FORMATS and not output
    suffix = output.suffix.lower() if output else ""
    output_format = requested_format or FORMAT_BY_SUFFIX.get(suffix, "text")
    with fail_all_files_on_error(files, as_json):
        choose_models(language, year, model)
        rules = load_repair_rules(repairs, encoding)
        key = load_key(key_path, nulls, encoding=encoding, allows_family=True)
        pinned_values = parse_pins(pins or [])
    print_warnings(key_path, key.warnings)

    decode_file = partial(
        decode,
        key=key,
        language=language,
        year=year,
        model=model,
        boundary=boundary,
        pins=pinned_values,
    )
    deferred_decodings: list[Decoding] = []
    unused_pins, saved_key = dict.fromkeys(pinned_values), None
    with FileLoop(as_json) as loop:
        for file, decoding in loop.process_files(
            files, lambda file: decode_file(repair_source(file, rules, encoding))
        ):
            print_warnings(file, decoding.warnings)
            unused_pins = {code: None for code in unused_pins if code not in decoding.key_sources}
            saved_key = decoding.build_key()
            if output or output_format in _COMBINED_FORMATS:
                deferred_decodings.append(decoding)
            if as_json:
                print_json(decoding.to_json())
            elif output:
                print_text(_format_summary(decoding))
            elif output_format not in _COMBINED_FORMATS:
                reading = _format_body(decoding, output_format)
                loop.print_block(f"{_format_summary(decoding)}\n\n{reading}")
            elif decoding.notes or not decoding.opens:
                print_error(_format_summary(decoding))
        if saved_key and unused_pins:
            print_error(f"these pinned codes are not tokens of any text: {', '.join(unused_pins)}")
        if saved_key and save_key:
            write_key_file(saved_key, save_key)
        if deferred_decodings:
            _write_export(deferred_decodings, output_format, output)


def _write_export(decodings: list[Decoding], output_format: str, output: Path | None) -> None:
    """Write all `decodings` as one document to `output`, or else to standard output."""
    text = export(decodings, output_format)
    if output:
        encoding = "utf-8-sig" if output_format == "csv" else "utf-8"  # Excel needs the BOM.
        write_atomically(output, text.encode(encoding, "replace"))
    else:
        print_text(text.rstrip("\n"))


def _format_body(decoding: Decoding, output_format: str) -> str:
    """Return the reading or the interlinear text for the terminal, with the totals by source."""
    if output_format != OutputFormat.TEXT:
        return export(decoding, output_format).rstrip("\n")
    sections = decoding.reading, describe_source_totals(decoding), format_scribal_errors(decoding)
    return "\n\n".join(filter(None, sections))


def _format_summary(decoding: Decoding) -> str:
    language = f"{get_language(decoding.language).name} (model {decoding.model})"
    verdict = language if decoding.opens else "the key is not shown to read this text"
    return (
        f"{decoding.file}: {verdict}\n{len(decoding.tokens):,} tokens, "
        f"{decoding.coverage:.0%} in the key; {decoding.ciphertext.boundary}"
    ) + "".join(f"\n{note}" for note in decoding.notes)
