"""The command `decifra align`."""

from functools import partial
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_warnings
from decifra.cli.file_loop import FileLoop, fail_all_files_on_error
from decifra.cli.key_output import write_key_file
from decifra.cli.lists import MAX_LIST_ROWS, format_list
from decifra.cli.pins import parse_pins
from decifra.cli.repairs import load_repair_rules, repair_source
from decifra.cli.text_pairs import Plaintexts, pair_plaintexts, process_together
from decifra.files import check_output_paths
lazy from decifra.alignment.segmentation_search import TextPair
lazy from decifra.api.alignment import Alignment, Contradiction, align_pairs
lazy from decifra.api.decoding import load_key
lazy from decifra.api.text_pairs import PairSource, load_text_pair
lazy from decifra.keys import Entry, Key
lazy from decifra.keys.layout import build_layout
lazy from decifra.reports.key_sheet import format_key_sheet

_MAX_EXCERPT_LENGTH = 70  # characters
_SPECIAL_VALUE_LABELS = {"": "(nothing)", " ": "(space)", None: "(unknown)"}


def run_align(
    files: options.Files,
    plaintexts: Plaintexts = None,
    key_path: Annotated[
        str | None, typer.Option("--key", metavar="FILE", help="A key to extend and to check.")
    ] = None,
    pins: options.Pins = None,
    language: options.Language = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    save_key: options.SaveKey = None,
    overwrite: options.Overwrite = False,
    list_all: Annotated[bool, typer.Option("--all", help="List every conflict.")] = False,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Recover one key from ciphers and their known plaintexts.

    Example: decifra align letter.txt --plaintext edition.txt --save-key recovered-key.txt
    """
    input_paths = [*files, *(plaintexts or []), key_path, *(repairs or [])]
    check_output_paths([save_key], input_paths, overwrite=overwrite)
    with fail_all_files_on_error(files, as_json):
        plaintext_paths = pair_plaintexts(files, plaintexts)
        pinned_values = parse_pins(pins or [])
        rules = load_repair_rules(repairs, encoding)
        key = None if key_path is None else load_key(key_path, encoding=encoding)
    if key:
        print_warnings(key.name, key.warnings)

    def load_pair(index: int) -> TextPair:
        source = repair_source(files[index], rules, encoding)
        return load_text_pair(
            PairSource(source, plaintext_paths[index]), language, boundary, encoding
        )

    get_alignment = process_together(
        len(files), load_pair, partial(align_pairs, boundary=boundary, key=key, pins=pinned_values)
    )
    max_rows = None if list_all else MAX_LIST_ROWS
    shared: Alignment | None = None  # any result that has the shared key
    with FileLoop(as_json) as loop:
        for file, alignment in loop.process_files(files, get_alignment):
            print_warnings(file, alignment.ciphertext.warnings)
            if alignment.shares_key:
                shared = alignment
            elif save_key:
                print_error(f"{file}: nothing of it is saved, because {alignment.reason}")
            if as_json:
                print_json(alignment.to_json())
            else:
                loop.print_block(_format_alignment(alignment, max_rows))
        if shared and not as_json:
            loop.print_block(_format_key(shared, max_rows))
        if save_key and shared:
            write_key_file(shared.full_key, save_key)
        elif save_key:
            print_error(f"{save_key}: no plaintext fits its cipher, so no key was saved")


def _format_alignment(alignment: Alignment, max_rows: int | None) -> str:
    """Return the summary and the reading, and up to `max_rows` of each kind of discrepancy."""
    if not alignment.fits:
        return (
            f"{alignment.file}: {alignment.reason}.\n"
            "Check that the texts belong together, and look for misread codes or letters."
        )
    tokens = alignment.ciphertext.tokens
    conflict_rows = [
        f"line {conflict.line}: {conflict.symbol} is {_quote_value(conflict.value)}, "
        f"but the plaintext has {_quote_value(conflict.found)}"
        for conflict in alignment.conflicts
    ]
    unmatched_rows = [
        f"line {tokens[min(token_index, len(tokens) - 1)].line}: {_truncate_text(text)}"
        for token_index, text in alignment.unmatched
    ]
    symbol_count = len({token.code for token in tokens if not token.is_illegible})
    sections = [
        f"{alignment.file}: {len(tokens):,} tokens of {symbol_count:,} symbols; "
        f"{alignment.ciphertext.boundary}\nThe plaintext covers {alignment.coverage:.0%} of them, "
        f"and {alignment.agreement:.0%} of the repeated symbols agree.",
        alignment.reading,
        format_list("Conflicts", conflict_rows, max_rows),
        format_list("Plaintext without cipher", unmatched_rows, max_rows),
    ]
    if not alignment.shares_key:
        sections += [f"{alignment.file}: {alignment.reason}.", _format_key(alignment, max_rows)]
    return "\n\n".join(filter(None, sections))


def _format_key(alignment: Alignment, max_rows: int | None) -> str:
    """Return the key's layout, and the given entries that the plaintext contradicts."""
    entries = (
        entry._replace(is_uncertain=True) if _rests_on_one_token(entry, alignment) else entry
        for entry in alignment.full_key.entries
    )
    title = "Key" if alignment.shares_key else f"Key of {alignment.file}"
    sections = [
        f"{title} (a value that the plaintext shows only once is uncertain)",
        format_key_sheet(build_layout(Key(tuple(entries)))),
        format_list(
            "Given entries that the plaintext contradicts",
            list(map(_format_contradiction, alignment.contradictions)),
            max_rows,
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _rests_on_one_token(entry: Entry, alignment: Alignment) -> bool:
    return entry.get_annotation("source") == "plaintext" and alignment.support.get(entry.code) == 1


def _format_contradiction(contradiction: Contradiction) -> str:
    code, value, found, count, support, is_replaced = contradiction
    return (
        f"{code} is {_quote_value(value)} in the key; tokens with that: {support:,}, "
        f"with {_quote_value(found)}: {count:,} ({'replaced' if is_replaced else 'kept'})"
    )


def _quote_value(value: str | None) -> str:
    return _SPECIAL_VALUE_LABELS.get(value, f"'{value}'")


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_EXCERPT_LENGTH else f"{text[:_MAX_EXCERPT_LENGTH]}…"
