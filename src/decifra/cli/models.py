"""The commands `decifra train` and `decifra models`."""

from pathlib import Path
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_table, print_text
lazy from decifra.api.training import ModelInfo, list_models, train
lazy from decifra.text.languages import get_language


def run_train(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Texts, frequency lists, or directories of them."),
    ],
    language: Annotated[str, typer.Option(metavar="CODE", help="The texts' language, any code.")],
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Its name among your models.  [default: my-CODE]"
        ),
    ] = None,
    output: Annotated[
        Path | None, options.create_output_option("Write the model to this file.")
    ] = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Build a language model from your own texts.

    Example: decifra train letters/ --language da --name danish-1650
    """
    model = train(
        files, language=language, name=name, output=output, overwrite=overwrite, encoding=encoding
    )
    if as_json:
        print_json(model.to_json())
    else:
        print_text(f"Counted {model.letters:,} letters of {model.alphabet} into {model.path}")
        print_text(f"Use it with: decifra solve FILE --model {output or model.name}")


def run_models(
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="List only the models of this language.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the language models.

    Example: decifra models --language de
    """
    models, errors = list_models(language)
    for error in errors:
        print_error(str(error))
    if as_json:
        for model in models:
            print_json(model.to_json())
    else:
        header = ("Model", "Language", "Years", "Letters", "Alphabet")
        print_table(header, list(map(_format_row, models)), numeric_columns=[3])


def _format_row(model: ModelInfo) -> list[str]:
    years = "undated" if model.first_year is None else f"{model.first_year} to {model.last_year}"
    language_name = get_language(model.language).name
    return [model.name, language_name, years, f"{model.letters:,}", model.alphabet]
