"""The command `decifra validate`."""

import textwrap
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_warnings
from decifra.cli.file_loop import fail_all_files_on_error, print_file_results
from decifra.cli.repairs import load_repair_rules, repair_source
from decifra.cli.text_pairs import Plaintexts, pair_plaintexts, process_together
lazy from decifra.api.decoding import load_key
lazy from decifra.api.text_pairs import PairSource
lazy from decifra.api.validation import HeldOutCheck, Letter
lazy from decifra.api.validation_result import Validation

_LINE_WIDTH = 96  # characters


def run_validate(
    files: options.Files,
    plaintexts: Plaintexts = None,
    key_path: Annotated[
        str | None,
        typer.Option("--key", metavar="FILE", help="Try this key, made without these letters."),
    ] = None,
    language: options.Language = None,
    year: options.Year = None,
    model: options.ModelName = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffled keys to try.")] = 99,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same figures.")
    ] = 0,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search time for each key, at most.")
    ] = None,
    jobs: options.Jobs = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Try the key from some letters on the others, beside shuffled keys.

    Example: decifra validate letter.txt --key key.txt --language en
    """
    with fail_all_files_on_error(files, as_json):
        plaintext_paths = pair_plaintexts(files, plaintexts)
        rules = load_repair_rules(repairs, encoding)
        key = None if key_path is None else load_key(key_path, encoding=encoding)
        check = HeldOutCheck(
            key=key,
            language=language,
            year=year,
            model=model,
            boundary=boundary,
            encoding=encoding,
            shuffles=shuffles,
            seed=seed,
            time_limit=time_limit,
            jobs=jobs,
        )
    if key:
        print_warnings(key.name, key.warnings)

    def load_letter(index: int) -> Letter:
        source = repair_source(files[index], rules, encoding)
        letter = check.load_letter(PairSource(source, plaintext_paths[index]))
        print_warnings(files[index], letter.document.warnings)
        return letter

    get_validation = process_together(len(files), load_letter, check.validate_letters)
    print_file_results(files, get_validation, _format_validation, as_json)


def _format_validation(validation: Validation) -> str:
    verdict = "passes" if validation.passes else "does not pass"
    summary = textwrap.fill(
        validation.summary, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    return f"{validation.file}: {verdict}\n{textwrap.indent(summary, '  ')}"
