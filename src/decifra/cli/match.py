"""The command `decifra match`."""

import textwrap
from functools import partial
from itertools import chain
from typing import Annotated, Any

import typer

from decifra.cli import options
from decifra.cli.batch import open_batch
from decifra.cli.console import print_json, print_warnings
from decifra.cli.file_loop import FileLoop, fail_all_files_on_error
from decifra.cli.repairs import load_repair_rules
from decifra.errors import DecifraError
lazy from decifra.api.matching import SCORE_EXPLANATION, Archive, MatchSignature, group_letters
lazy from decifra.cli.match_summary import WorkerMatcher, summarize_match
lazy from decifra.models.registry import choose_models

# Ranking the languages for a key is slow, so the default for `--top` shrinks with the file count.
_DEFAULT_TOP_PER_FILE = 20
_DEFAULT_TOP_TOTAL = 100
_MAX_SKIPPED_WARNINGS = 20
_LINE_WIDTH = 96  # characters
_GROUPING_LIMITS = (
    "Letters in no group may still share a key: grouping needs about 200 codes in each letter, "
    "or 500 where nothing separates the codes."
)


def run_match(
    files: options.Files,
    keys: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A directory of keys, or a key. May be repeated."),
    ] = None,
    language: options.Language = None,
    year: options.Year = None,
    model: options.ModelName = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    top_count: Annotated[
        int | None,
        typer.Option(
            "--top",
            min=0,
            metavar="N",
            help="Keys for which to rank the languages.  "
            f"[default: {_DEFAULT_TOP_PER_FILE}, or {_DEFAULT_TOP_TOTAL} in all]",
        ),
    ] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Find the key that opens a letter, and the letters that share a key, even without --keys.

    Example: decifra match letter1.txt letter2.txt --keys keys
    """
    with fail_all_files_on_error(files, as_json):
        if not keys and len(files) < 2:
            raise DecifraError("without --keys, match groups letters and needs at least 2, got 1")
        rules = load_repair_rules(repairs, encoding)
        archive = Archive(
            keys or None, language=language, year=year, model=model, encoding=encoding
        )
    print_warnings("skipped", archive.skipped, _MAX_SKIPPED_WARNINGS)
    if top_count is None:
        top_count = min(_DEFAULT_TOP_PER_FILE, _DEFAULT_TOP_TOTAL // len(files))
    summarize = partial(
        summarize_match,
        rules=rules,
        boundary=boundary,
        top_count=top_count,
        as_json=as_json,
        encoding=encoding,
    )

    def create_worker_matcher() -> WorkerMatcher:
        loaded_model = model and choose_models(language, year, model)[0]
        archive_options = {"language": language, "year": year, "model": loaded_model}
        return WorkerMatcher(archive.keys or None, archive_options, summarize)

    # A letter's group is known only after the last file, so the JSON records are printed then.
    records: list[dict[str, Any]] = []
    matched_files: list[str] = []
    matched_records: list[dict[str, Any]] = []
    signatures: list[MatchSignature] = []
    match_file = partial(summarize, archive)
    with FileLoop(as_json, records.append) as loop:
        with open_batch(
            files, match_file, create_worker_matcher, jobs, scheduler, encoding
        ) as get_summary:
            for file, summary in loop.process_files(files, get_summary):
                print_warnings(file, summary.warnings)
                matched_files.append(file)
                signatures.append(summary.signature)
                if as_json:
                    records.append(summary.record | {"group": None})
                    matched_records.append(records[-1])
                elif keys:
                    loop.print_block(summary.text)
        groups = group_letters(signatures)
        if as_json:
            for group_number, indices in enumerate(groups, 1):
                for index in indices:
                    matched_records[index]["group"] = group_number
            for record in records:
                print_json(record)
            return
        for group_number, indices in enumerate(groups, 1):
            title = f"Group {group_number}: {_get_key_name(archive, signatures[indices[0]])}"
            loop.print_block("\n  ".join([title, *(matched_files[index] for index in indices)]))
        grouped_indices = set(chain.from_iterable(groups))
        ungrouped_files = [
            file for index, file in enumerate(matched_files) if index not in grouped_indices
        ]
        if keys and matched_files:
            loop.print_block(textwrap.fill(SCORE_EXPLANATION, _LINE_WIDTH))
        elif ungrouped_files:
            loop.print_block("\n  ".join(["In no group", *ungrouped_files]))
            loop.print_block(textwrap.fill(_GROUPING_LIMITS, _LINE_WIDTH))


def _get_key_name(archive: Archive, signature: MatchSignature) -> str:
    """Return the name of the best key that opens the letter of `signature`, if there is one."""
    if not signature.key_indices:
        return "they appear to share a key"
    return archive.keys[signature.key_indices[0]].name
