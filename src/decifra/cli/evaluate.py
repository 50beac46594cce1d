"""The command `decifra evaluate`."""

from typing import Annotated

import typer

from decifra.cli import options
from decifra.cli.console import print_error, print_json, print_table, print_text
from decifra.cli.detect import METHOD_HELP
from decifra.cli.file_loop import FileLoop, expand_directories
lazy from decifra.api.sources import load_document
lazy from decifra.api.tags import Evaluation, extract_gold_document
lazy from decifra.cleartext.evaluation import METRIC_TITLES, MetricCounts
lazy from decifra.cleartext.methods import DEFAULT_METHOD, METHOD_NAMES, resolve_method_name


def run_evaluate(
    files: options.FilesOrDirectories,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", metavar="NAME", help=f"{METHOD_HELP}, or all. May be repeated."),
    ] = None,
    joined: Annotated[
        bool, typer.Option("--joined", help="Remove the spaces between codes first.")
    ] = False,
    encoding: options.Encoding = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one object a method.")] = False,
) -> None:
    """Score cleartext detection against the tags of tagged transcriptions.

    Example: decifra evaluate transcriptions --method all
    """
    evaluations = [Evaluation(name) for name in _resolve_method_names(methods)]
    has_tags = False
    with FileLoop(as_json) as loop:
        for _, gold_document in loop.process_files(
            expand_directories(files),
            lambda file: extract_gold_document(load_document(file, encoding), joined),
        ):
            has_tags |= any(gold_document.spans)
            for evaluation in evaluations:
                evaluation.add_document(gold_document)
        if not evaluations[0].total.document_count:
            raise typer.Exit(1)
        if not has_tags:
            print_error("no file has a CLEARTEXT tag, so all the text counts as cipher")
        if as_json:
            for evaluation in evaluations:
                print_json(evaluation.to_json())
        else:
            _print_evaluations(evaluations)


def _resolve_method_names(methods: list[str] | None) -> list[str]:
    """Return the distinct canonical names of `methods`, among which `all` selects every method."""
    requested_names = [name.lower() for name in methods or [DEFAULT_METHOD]]
    if "all" in requested_names:
        return list(METHOD_NAMES)
    return list(dict.fromkeys(map(resolve_method_name, requested_names)))


def _print_evaluations(evaluations: list[Evaluation]) -> None:
    """Print the totals of all methods, then each method's scores by symbol type and language."""
    _print_metrics("Method", {evaluation.method: evaluation.total for evaluation in evaluations})
    for evaluation in evaluations:
        groups = {"Symbols": evaluation.by_symbols, "Language": evaluation.by_language}
        for title, counts_by_name in groups.items():
            print_text("")
            _print_metrics(f"{title} ({evaluation.method})", dict(sorted(counts_by_name.items())))


def _print_metrics(title: str, counts_by_name: dict[str, MetricCounts]) -> None:
    header = [title, "Files", *METRIC_TITLES.values()]
    rows = [
        [name, str(counts.document_count), *map(counts.format_percentage, METRIC_TITLES)]
        for name, counts in counts_by_name.items()
    ]
    print_table(header, rows, numeric_columns=range(1, len(header)))
