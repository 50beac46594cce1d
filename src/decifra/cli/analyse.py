"""The command `decifra analyse`."""

import textwrap
from itertools import batched, islice
from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_warnings
from decifra.cli.file_loop import fail_all_files_on_error, print_file_results
from decifra.cli.repairs import load_repair_rules, repair_source
lazy from decifra.api.analysis import Analysis, analyse

_LINE_WIDTH = 96  # characters
_MAX_FREQUENCY_CELLS = 120
_MAX_CODE_WIDTH = 12  # characters; a longer code is printed in full but not aligned
_CELL_PADDING = 12  # characters of a frequency cell besides its code and count
_MAX_REPEAT_POSITIONS = 8
_MIN_FAMILY_PROBABILITY = 0.01


def run_analyse(
    files: options.Files,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    encoding: options.Encoding = None,
    statistics_only: Annotated[
        bool,
        typer.Option("--statistics-only", help="Rank the families without trying any key."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show a cipher's statistics, its likely kind, and whether it is long enough to solve.

    Example: decifra analyse letter.txt
    """
    with fail_all_files_on_error(files, as_json):
        rules = load_repair_rules(repairs, encoding)

    def analyse_file(file: str) -> Analysis:
        analysis = analyse(
            repair_source(file, rules, encoding), boundary=boundary, statistics_only=statistics_only
        )
        print_warnings(file, analysis.ciphertext.warnings)
        return analysis

    print_file_results(files, analyse_file, _format_analysis, as_json)


def _format_analysis(analysis: Analysis) -> str:
    period = f", period {analysis.period}" if analysis.period else ""
    lines = [
        f"{analysis.file}: {analysis.token_count:,} tokens, {analysis.symbol_count:,} symbols, "
        f"index of coincidence {analysis.index_of_coincidence:.4f}",
        f"\nLikely kind: {analysis.kind}{period}",
        *map(_wrap_indented, [*analysis.reasons, analysis.advice]),
        "\nFamilies",
        _wrap_indented(_format_families(analysis)),
        "\nLikely segmentations" if len(analysis.cuttings) > 1 else "\nSegmentation",
        *_format_segmentations(analysis),
        "\nFrequencies",
        *_format_frequencies(analysis),
        "\nRepeats",
        *_format_repeats(analysis),
    ]
    return "\n".join(lines)


def _wrap_indented(text: str) -> str:
    return textwrap.fill(text, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")


def _format_families(analysis: Analysis) -> str:
    return ", ".join(
        f"{family} {probability:.0%}"
        for family, probability in analysis.families.items()
        if probability >= _MIN_FAMILY_PROBABILITY
    )


def _format_segmentations(analysis: Analysis) -> list[str]:
    """Return the rule and the first codes of each candidate segmentation."""
    lines = []
    for rule, token_count, symbol_count, first_codes in analysis.cuttings:
        ellipsis = " …" if token_count > len(first_codes) else ""
        lines.append(_wrap_indented(f"{rule} ({token_count:,} tokens, {symbol_count:,} symbols)"))
        lines.append(f"    {' '.join(first_codes)}{ellipsis}")
    return lines


def _format_frequencies(analysis: Analysis) -> list[str]:
    """Return the most frequent codes with their counts, in as many columns as fit a line."""
    counts = dict(islice(analysis.frequencies.items(), _MAX_FREQUENCY_CELLS))
    code_width = min(max(map(len, counts), default=0), _MAX_CODE_WIDTH)
    count_width = len(str(max(counts.values(), default=0)))
    cells = [
        f"  {code:>{code_width}}: {count:>{count_width}} {count / analysis.token_count:5.1%}"
        for code, count in counts.items()
    ]
    column_count = max(1, _LINE_WIDTH // (code_width + count_width + _CELL_PADDING))
    lines = ["  ".join(row) for row in batched(cells, column_count, strict=False)]
    if omitted_count := analysis.symbol_count - len(counts):
        lines.append(f"  and {omitted_count:,} more, which --json lists")
    return lines


def _format_repeats(analysis: Analysis) -> list[str]:
    """Return each repeated sequence with its token positions, counted from 1."""
    lines = []
    for codes, token_indices in analysis.repeats:
        positions = ", ".join(str(index + 1) for index in token_indices[:_MAX_REPEAT_POSITIONS])
        if len(token_indices) > _MAX_REPEAT_POSITIONS:
            positions += ", …"
        summary = f"{' '.join(codes)}  ({len(token_indices)} times, at {positions})"
        lines.append(_wrap_indented(summary))
    return lines or ["  none"]
