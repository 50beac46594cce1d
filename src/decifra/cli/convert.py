"""The command `decifra convert`."""

from pathlib import Path
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_warnings
from decifra.cli.file_loop import print_file_results
from decifra.cli.repairs import load_repair_rules
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.api.conversion import MODEL_FORMATS, Conversion, convert

_FORMAT_HELP = (
    "A cipher: plain, azdecrypt, prepared. A key: decode, csv, tsv, ctts, keybridge. "
    "A model: cryptool-ngrams, azdecrypt-ngrams, model. A CrypTool 2 dictionary: words."
)


def run_convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, or a model's name.")],
    target_format: Annotated[str, typer.Option("--to", metavar="FORMAT", help=_FORMAT_HELP)],
    output: Annotated[
        Path | None,
        options.create_output_option("A file, or a directory.  [default: print the text]", "PATH"),
    ] = None,
    source_format: Annotated[
        str | None,
        typer.Option("--from", metavar="FORMAT", help="azdecrypt or ctts; others are recognised."),
    ] = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    year: options.Year = None,
    order: Annotated[
        int | None, typer.Option(metavar="N", help="The order of the n-grams.  [default: 5]")
    ] = None,
    spaces: Annotated[bool, typer.Option("--spaces", help="Count the space as a letter.")] = False,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Exchange ciphers, keys and models with other tools.

    Example: decifra convert de --year 1650 --to azdecrypt-ngrams --output N-grams
    """

    def convert_source(source: str) -> Conversion:
        if output is None and target_format.lower() in MODEL_FORMATS:
            raise DecifraError(
                f"--to {target_format}: a model cannot be printed; give a directory with --output"
            )
        if repairs and output and not output.is_dir():
            check_output_paths([output], repairs, overwrite=overwrite)
        conversion = convert(
            source,
            target_format,
            output=output,
            source_format=source_format,
            boundary=boundary,
            repairs=load_repair_rules(repairs, encoding),
            year=year,
            order=order,
            spaces=spaces,
            overwrite=overwrite,
            encoding=encoding,
        )
        if output is None and conversion.text is None:
            raise DecifraError(f"{source}: it gives several files; give a directory with --output")
        print_warnings(source, conversion.warnings)
        return conversion

    print_file_results([source], convert_source, _format_conversion, as_json)


def _format_conversion(conversion: Conversion) -> str:
    """Return the paths that were written, or else the converted text."""
    if conversion.written:
        return "\n".join(f"Wrote {path}" for path in conversion.written)
    return (conversion.text or "").replace("\r\n", "\n").rstrip("\n")
