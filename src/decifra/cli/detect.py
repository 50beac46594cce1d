"""The command `decifra detect`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.batch import open_batch
from decifra.cli.console import escape_control_characters, print_error, print_table, print_text
from decifra.cli.file_loop import FileLoop, expand_directories, print_file_results
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.api.cleartext import Detection, detect
lazy from decifra.api.tags import TagCheck, check_tags
lazy from decifra.cleartext.methods import DEFAULT_METHOD, resolve_method_name
lazy from decifra.models.registry import require_shipped_language

METHOD_HELP = "sequence, or for comparison baseline and model1 to model6"
_LANGUAGE_COLOURS = ("green", "cyan", "magenta", "blue")  # the file's most frequent language first
_OTHER_LANGUAGE_COLOUR = "yellow"
_MIN_PLAIN_CONFIDENCE = 0.9  # A span with a lower confidence is underlined.


def run_detect(
    files: options.FilesOrDirectories,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"{METHOD_HELP}.")] = "sequence",
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The likely language of the cleartext.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="List likely missing tags and wrong languages.")
    ] = False,
    as_table: Annotated[
        bool, typer.Option("--table", help="One row for each file, as for a directory.")
    ] = False,
    in_colour: Annotated[
        bool, typer.Option("--colour", "--color", help="Show cleartext in colour, not in tags.")
    ] = False,
    output: Annotated[Path | None, options.create_output_option("Save the tagged text.")] = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Find the cleartext in a transcription, and name its language.

    Example: decifra detect letter.txt --output tagged.txt
    """
    method = resolve_method_name(method)
    language = language and require_shipped_language(language)
    if check + as_table + in_colour > 1 or (as_json and (as_table or in_colour)):
        raise DecifraError("choose one of --check, --table and --colour; --json goes with --check")
    if check and method != DEFAULT_METHOD:
        raise DecifraError(f"--check uses the default method: leave out --method {method}")
    paths = list(expand_directories(files))
    if output and (len(paths) > 1 or check):
        raise DecifraError("--output saves one tagged file: give one file, without --check")
    check_output_paths([output], paths, overwrite=overwrite)

    if check:
        check_source = partial(check_tags, language=language, encoding=encoding)
        with open_batch(
            paths, check_source, lambda: check_source, jobs, scheduler, encoding
        ) as get_check:
            print_file_results(paths, get_check, _format_tag_check, as_json)
        return

    detect_source = partial(detect, method=method, language=language, encoding=encoding)
    with open_batch(
        paths, detect_source, lambda: detect_source, jobs, scheduler, encoding
    ) as get_detection:

        def detect_file(file: str) -> Detection:
            detection = get_detection(file)
            if output:
                write_atomically(output, detection.tagged().encode())
            return detection

        has_directory = paths != files
        if as_json:
            print_file_results(paths, detect_file, str, as_json)
        elif as_table or (has_directory and not in_colour):
            _print_summary_table(paths, detect_file)
        else:
            _print_transcriptions(paths, detect_file, in_colour, is_saved=output is not None)


def _print_summary_table(paths: list[str], detect_file: Callable[[str], Detection]) -> None:
    with FileLoop(as_json=False) as loop:
        rows = [
            (path, f"{detection.share:.1%}", _format_languages(detection))
            for path, detection in loop.process_files(paths, detect_file)
        ]
        if rows:
            print_table(("File", "Cleartext", "Languages"), rows, numeric_columns=[1])


def _print_transcriptions(
    paths: list[str], detect_file: Callable[[str], Detection], in_colour: bool, is_saved: bool
) -> None:
    """Print each file's summary, and its text in colour or, unless it `is_saved`, with tags."""
    with FileLoop(as_json=False) as loop:
        for path, detection in loop.process_files(paths, detect_file):
            print_error(f"{path}: {_format_summary(detection)}")
            if in_colour:
                _print_coloured_text(detection)
            elif not is_saved:
                _print_tagged_text(detection.tagged(), ensure_newline=len(paths) > 1)


def _print_tagged_text(text: str, ensure_newline: bool) -> None:
    """Print escaped text to a terminal, and the source's own line endings to a file or pipe."""
    if sys.stdout.isatty():
        print_text(text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n"))
        return
    if ensure_newline and not text.endswith("\n"):
        text += "\n"
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _print_coloured_text(detection: Detection) -> None:
    """Print each line after the codes of its languages, with its cleartext spans in colour."""
    colour_by_language = dict(zip(detection.languages, _LANGUAGE_COLOURS, strict=False))
    rows = []
    for text, spans, _ in detection.lines:
        row, offset = "", 0
        for start, end, language, confidence, _ in spans:
            row += escape_control_characters(text[offset:start])
            row += typer.style(
                escape_control_characters(text[start:end]),
                colour_by_language.get(language or "", _OTHER_LANGUAGE_COLOUR),
                underline=confidence < _MIN_PLAIN_CONFIDENCE,
            )
            offset = end
        language_codes = dict.fromkeys((span.language or "un").upper() for span in spans)
        rows.append(f"{' '.join(language_codes):5} {row}{escape_control_characters(text[offset:])}")
    typer.echo("\n".join(rows), color=True)


def _format_languages(detection: Detection) -> str:
    if fractions := detection.languages:
        return ", ".join(f"{code} {fraction:.0%}" for code, fraction in fractions.items())
    return "cannot tell" if any(line.spans for line in detection.lines) else "-"


def _format_summary(detection: Detection) -> str:
    if not (fraction := detection.share):
        return "no cleartext"
    # A mixed text is never rounded to 0.0% or 100.0%.
    amount = "all" if fraction == 1 else f"{min(max(fraction, 0.001), 0.999):.1%}"
    return f"{amount} cleartext; language: {_format_languages(detection)}"


def _format_tag_check(tag_check: TagCheck) -> str:
    lines = [f"{tag_check.file}: {issue}" for issue in tag_check.doubts]
    return "\n".join(lines) or f"{tag_check.file}: no likely faults in the tags"
