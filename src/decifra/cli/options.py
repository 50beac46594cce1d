"""The arguments and options that several commands share.

They are plain assignments, because Typer does not look inside a `type` statement.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

Files = Annotated[list[str], typer.Argument(metavar="FILE", help="Transcriptions.")]
FilesOrDirectories = Annotated[
    list[str], typer.Argument(metavar="FILE", help="Transcriptions, or directories of .txt files.")
]
Language = Annotated[
    str | None, typer.Option(metavar="CODE", help="The plaintext's language, such as de or la.")
]
Year = Annotated[
    int | None, typer.Option(metavar="N", help="About when it was written; selects the model.")
]
ModelName = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="A model from `decifra models`, or a model file."),
]
Boundary = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help="What ends a code: space, dot, comma, gap, char, letters, width:2 and so on.",
    ),
]
Repairs = Annotated[
    list[str] | None,
    typer.Option(
        "--repair",
        metavar="RULE",
        help="Read codes as others: 17=11, '1723=17 23', or a file of rules. May be repeated.",
    ),
]
ReplacedNulls = Annotated[
    str | None,
    typer.Option("--nulls", metavar="CODES", help="Nulls in place of the key's own, such as 2,6."),
]
Pins = Annotated[
    list[str] | None,
    typer.Option(
        "--pin",
        metavar="SYMBOL=VALUE",
        help="A known value: letters, a Name, <NULL>, <DOUBLE>, _ for a space or ? for a code word."
        " May be repeated.",
    ),
]
SaveKey = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Save the key: .csv, .tsv, or else as in DECODE."),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of input files that are not Unicode, such as cp1250."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output files.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use.  [default: all]")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def create_output_option(help_text: str, metavar: str = "FILE") -> Any:
    """Return the `--output` option with a command's own `help_text`."""
    return typer.Option("--output", "-o", metavar=metavar, help=help_text)
