"""The command `decifra encrypt`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.console import print_json, print_text
from decifra.cli.file_loop import fail_all_files_on_error
from decifra.cli.key_output import write_key_file
from decifra.files import check_output_paths
lazy from decifra.api.decoding import load_key
lazy from decifra.api.encryption import encrypt
lazy from decifra.documents import read_plaintext


class HomophoneChoice(StrEnum):
    """The values of `--homophones`."""

    SIMPLE = "simple"
    TWO = "two"
    UNEVEN = "uneven"


def _create_count_option(help_text: str) -> Any:
    return typer.Option(metavar="N", help=help_text)


def run_encrypt(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A text.")],
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as vigenere.  [default: substitution]")
    ] = None,
    keyword: Annotated[
        str | None, typer.Option(metavar="WORD", help="The family's keyword.")
    ] = None,
    period: Annotated[int | None, _create_count_option("Key letters, columns or rails.")] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A key of such a family.")
    ] = None,
    homophones: Annotated[
        HomophoneChoice,
        typer.Option(metavar="KIND", help="Codes for each letter: simple, two or uneven."),
    ] = HomophoneChoice.TWO,
    language: options.Language = None,
    year: options.Year = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="A kind of nomenclator, such as table.")
    ] = None,
    layout: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its codes' order.  [default: random]")
    ] = None,
    name_fraction: Annotated[
        float, typer.Option("--name-share", metavar="FRACTION", help="Long words coded as names.")
    ] = 0,
    gaps: Annotated[bool, typer.Option("--gaps", help="Show the word boundaries.")] = False,
    unspaced: Annotated[bool, typer.Option("--unspaced", help="Write codes unseparated.")] = False,
    stream: Annotated[
        str | None, typer.Option(metavar="FAMILY", help="Unseparated codes of mixed length.")
    ] = None,
    null_fraction: Annotated[
        float, typer.Option("--null-share", metavar="FRACTION", help="The fraction of nulls.")
    ] = 0,
    space_signs: Annotated[int, _create_count_option("Codes for the word space.")] = 0,
    doubling: Annotated[bool, typer.Option("--doubling", help="A sign doubles letters.")] = False,
    syllables: Annotated[bool, typer.Option("--syllables", help="Codes for ba be bi.")] = False,
    short_words: Annotated[int, _create_count_option("Codes for N common words.")] = 0,
    code_words: Annotated[int, _create_count_option("Longer codes for N long words.")] = 0,
    polyphones: Annotated[int, _create_count_option("Codes with two values.")] = 0,
    ordered: Annotated[bool, typer.Option("--ordered", help="Codes in alphabet order.")] = False,
    error_fraction: Annotated[
        float, typer.Option("--slip-share", metavar="FRACTION", help="The fraction of wrong codes.")
    ] = 0,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The same seed gives the same key.")
    ] = None,
    output: Annotated[
        Path | None, options.create_output_option("Write the cipher to this file.")
    ] = None,
    save_key: options.SaveKey = None,
    overwrite: options.Overwrite = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Make a key and a cipher from a text.

    Example: decifra encrypt text.txt --homophones uneven --output cipher.txt --save-key new-key.txt
    """
    check_output_paths([output, save_key], [file, key], overwrite=overwrite)
    with fail_all_files_on_error([str(file)], as_json):
        encryption = encrypt(
            read_plaintext(file, encoding),
            family=family,
            keyword=keyword,
            period=period,
            key=key and load_key(key, encoding=encoding, allows_family=True),
            homophones=homophones.value,
            language=language,
            year=year,
            gaps=gaps,
            unspaced=unspaced,
            stream=cast(Any, stream),  # `encrypt` validates the name.
            seed=seed,
            nulls=null_fraction,
            space_signs=space_signs,
            doubling=doubling,
            syllables=syllables,
            short_words=short_words,
            code_words=code_words,
            polyphones=polyphones,
            ordered=ordered,
            slips=error_fraction,
            profile=profile,
            layout=layout,
            names=name_fraction,
        )
    if save_key:
        write_key_file(encryption.build_key(), save_key)
    if output:
        write_atomically(output, encryption.cipher.encode())
    if as_json:
        print_json({"file": str(file)} | encryption.to_json())
    elif not output:
        print_text(encryption.cipher.rstrip())
