"""The command `decifra compare`."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_text, print_warnings
from decifra.cli.file_loop import FileLoop
from decifra.cli.key_output import write_key_file
from decifra.cli.lists import MAX_LIST_ROWS, format_list
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.api.decoding import load_key
lazy from decifra.api.key_tools import KeyComparison, compare
lazy from decifra.keys.layout import LABEL_BY_SPECIAL_VALUE


class PreferredKey(StrEnum):
    """The values of `--prefer`."""

    FIRST = "first"
    SECOND = "second"


def run_compare(
    first: Annotated[str, typer.Argument(metavar="KEY", help="The first key.")],
    second: Annotated[str, typer.Argument(metavar="KEY", help="The second key.")],
    save_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Merge the keys: .csv, .tsv, or else as in DECODE."),
    ] = None,
    prefer: Annotated[
        PreferredKey | None,
        typer.Option(
            metavar="KEY",
            case_sensitive=False,
            help="first or second: whose value a conflict gets.  [default: both, as uncertain]",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    list_all: Annotated[bool, typer.Option("--all", help="List every entry.")] = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Show what two keys share, add and contradict, and merge them.

    Example: decifra compare key.txt keys/key.txt --save-key merged.csv
    """
    if prefer and not save_key:
        raise DecifraError(f"--prefer {prefer} applies to the merged key: add --save-key FILE")
    check_output_paths([save_key], [first, second], overwrite=overwrite)
    with FileLoop(as_json) as loop:
        keys = [
            key
            for _, key in loop.process_files([first, second], partial(load_key, encoding=encoding))
        ]
    for key in keys:
        print_warnings(key.name, key.warnings)
    comparison = compare(*keys)
    if save_key:
        write_key_file(comparison.merge(prefer.value if prefer else None), save_key)
        if comparison.conflicts and not prefer:
            print_error(
                f"{save_key}: each conflicting code has both values, marked as uncertain; "
                "--prefer chooses one"
            )
    if as_json:
        print_json(comparison.to_json())
    else:
        print_text(_format_comparison(comparison, None if list_all else MAX_LIST_ROWS))


def _format_comparison(comparison: KeyComparison, max_rows: int | None) -> str:
    first, second = comparison.first.name, comparison.second.name
    conflict_rows = [
        f"{code}  {_format_values(values['first'])} in the first, "
        f"{_format_values(values['second'])} in the second"
        for code, values in comparison.conflict_values.items()
    ]
    sections = [
        f"First: {first}\nSecond: {second}\n"
        f"Codes: {len(comparison.shared):,} shared, {len(conflict_rows):,} in conflict, "
        f"{len(comparison.only_first):,} only in the first, "
        f"{len(comparison.only_second):,} only in the second",
        format_list("Conflicts", conflict_rows, max_rows),
        format_list("Only in the first", _format_entries(comparison.only_first), max_rows),
        format_list("Only in the second", _format_entries(comparison.only_second), max_rows),
        format_list("Shared", _format_entries(comparison.shared), max_rows),
    ]
    return "\n\n".join(filter(None, sections))


def _format_entries(values_by_code: Mapping[str, list[str]]) -> list[str]:
    return [f"{code}  {_format_values(values)}" for code, values in values_by_code.items()]


def _format_values(values: Iterable[str]) -> str:
    return " / ".join(LABEL_BY_SPECIAL_VALUE.get(value, value) for value in values)
