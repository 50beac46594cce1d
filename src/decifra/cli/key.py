"""The command `decifra key`."""

from pathlib import Path
from typing import Annotated

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.console import print_warnings
from decifra.cli.file_loop import print_file_results
from decifra.files import check_output_paths
lazy from decifra.api.decoding import load_key
lazy from decifra.keys.layout import KeyLayout, build_layout
lazy from decifra.reports.key_sheet import format_key_sheet, render_key_sheet


def run_key(
    key_path: Annotated[str, typer.Argument(metavar="KEY", help="A key file.")],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page to read or print.")
    ] = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Print a key as an alphabet, a syllable grid, a nomenclature and nulls.

    Example: decifra key key.txt --html key.html
    """
    check_output_paths([html], [key_path], overwrite=overwrite)

    def lay_out_file(path: str) -> KeyLayout:
        key = load_key(path, encoding=encoding)
        print_warnings(path, key.warnings)
        layout = build_layout(key)
        if html:
            write_atomically(html, render_key_sheet(layout).encode())
        return layout

    print_file_results([key_path], lay_out_file, format_key_sheet, as_json)
