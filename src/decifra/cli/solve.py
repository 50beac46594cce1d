"""The command `decifra solve`."""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer

from decifra.atomic_write import write_atomically
from decifra.cli import options
from decifra.cli.batch import open_batch
from decifra.cli.console import SIGINT_EXIT_STATUS, print_error, print_warnings
from decifra.cli.file_loop import fail_all_files_on_error, print_file_results
from decifra.cli.key_output import write_key_file
from decifra.cli.pins import parse_pins
from decifra.cli.repairs import load_repair_rules, repair_source
from decifra.cli.search_monitor import SearchMonitor
from decifra.errors import DecifraError
from decifra.files import check_output_paths
lazy from decifra.analysis.families import parse_families
lazy from decifra.api.solution import Solution
lazy from decifra.api.solve import solve_together
lazy from decifra.api.sources import Source, load_document
lazy from decifra.cli.solution_format import format_solution
lazy from decifra.documents import Document, cut
lazy from decifra.keys import read_key
lazy from decifra.models.registry import choose_models
lazy from decifra.reports.html_report import html_report

type _Solver = Callable[..., list[Solution]]  # `solve_together` with the command's options bound


class SolverMethod(StrEnum):
    """The values of `--method`."""

    DECIFRA = "decifra"
    THESIS = "thesis"


def _create_repeatable_option(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help_text} May be repeated.")


def run_solve(
    files: options.Files,
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Try only these families, such as vigenere,beaufort."),
    ] = None,
    language: options.Language = None,
    year: options.Year = None,
    model: options.ModelName = None,
    boundary: options.Boundary = None,
    repairs: options.Repairs = None,
    same_key: Annotated[bool, typer.Option("--same-key", help="The files share one key.")] = False,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="A partial key.")] = None,
    pins: options.Pins = None,
    nulls: Annotated[
        str | None, typer.Option(metavar="CODES", help="Known nulls, such as 8,9.")
    ] = None,
    cribs: Annotated[
        list[str] | None,
        _create_repeatable_option("--crib", "TEXT[@TOKEN]", "Words that the text has, and where."),
    ] = None,
    names: Annotated[
        list[str] | None,
        _create_repeatable_option("--likely-name", "NAME", "A name that may occur."),
    ] = None,
    merge: Annotated[
        list[str] | None, _create_repeatable_option("--merge", "u=v", "Letters written alike.")
    ] = None,
    letters_only: Annotated[
        bool, typer.Option("--letters-only", help="Search for no nulls, syllables or code words.")
    ] = False,
    method: Annotated[
        SolverMethod,
        typer.Option(
            metavar="NAME", case_sensitive=False, help="decifra, or thesis: a slower baseline."
        ),
    ] = SolverMethod.DECIFRA,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed gives the same answer.")
    ] = 0,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Search time for each file, at most.")
    ] = None,
    save_key: options.SaveKey = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a report to read or print.")
    ] = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Break a cipher whose key is unknown.

    Example: decifra solve letter.txt --language la --crib "serenissime princeps@1"
    """
    if save_key and len(files) > 1 and not same_key:
        raise DecifraError(
            f"--save-key saves one key, got {len(files)} files: give one, or add --same-key"
        )
    if same_key and scheduler is not None:
        raise DecifraError("--same-key runs one search, which --scheduler cannot distribute")
    check_output_paths(
        [save_key, html], [*files, key, model, *(repairs or [])], overwrite=overwrite
    )
    with fail_all_files_on_error(files, as_json):
        if family is not None:
            parse_families(family)
        if language is not None or model is not None:
            choose_models(language, year, model)
        pinned_values = parse_pins(pins or [])
        rules = load_repair_rules(repairs, encoding)
    solver_options: dict[str, Any] = {
        "family": family,
        "language": language,
        "year": year,
        "model": model,
        "boundary": boundary,
        "key": key,
        "pins": pinned_values,
        "nulls": re.findall(r"[^,\s]+", nulls or ""),
        "cribs": [_parse_crib(crib) for crib in cribs or []],
        "names": names or [],
        "merge": [pair for pairs in merge or [] for pair in pairs.split(",")],
        "letters_only": letters_only,
        "method": method.value,
        "seed": seed,
        "time_limit": time_limit,
    }
    solver: _Solver = partial(_solve_repaired, rules, encoding, **solver_options)
    monitor = SearchMonitor()
    local_solver = _LocalSolver(
        solver, monitor, jobs, files if same_key else [], boundary, encoding
    )
    report_solutions: list[Solution] = []

    def create_worker_function() -> Callable[[Document], Solution]:
        """Load the model and the key here, because a worker may not have their files."""
        loaded_model = model and choose_models(language, year, model)[0]
        worker_solver = partial(
            solver, model=loaded_model, key=key and read_key(key, encoding=encoding)
        )
        return partial(_solve_on_one_core, worker_solver)

    def solve_and_save(file: str) -> Solution:
        solution = get_solution(file)
        if html:
            report_solutions.append(solution)
        if save_key and not solution.shares_key:
            print_error(f"{file}: the saved key is that of the other files, and does not fit it")
        elif save_key and solution.verdict != "unsolved":
            write_key_file(solution.build_key(), save_key)
        elif save_key:
            print_error(f"{file}: unsolved, so no key was saved")
        print_warnings(file, solution.ciphertext.warnings)
        return solution

    # Ctrl-C skips the remaining files, unless their shared search has already solved them.
    pending_files = takewhile(lambda _: same_key or not monitor.cancel_event.is_set(), files)
    # Under a time limit each file must get all the cores, so files are not run in parallel.
    process_count = 1 if same_key or time_limit else jobs
    format_result = partial(format_solution, printed_keys=set() if same_key else None)
    try:
        with open_batch(
            files,
            local_solver.solve_file,
            create_worker_function,
            process_count,
            scheduler,
            encoding,
        ) as get_solution:
            print_file_results(pending_files, solve_and_save, format_result, as_json)
    finally:  # The report is written even if some file failed.
        if html and report_solutions:
            write_atomically(html, html_report(report_solutions).encode())
    if monitor.cancel_event.is_set():
        raise typer.Exit(SIGINT_EXIT_STATUS)


class _LocalSolver:
    """Solves files in this process. All `same_key_files` are solved by one search."""

    def __init__(
        self,
        solver: _Solver,
        monitor: SearchMonitor,
        jobs: int | None,
        same_key_files: list[str],
        boundary: str | None,
        encoding: str | None,
    ) -> None:
        self._solver, self._monitor, self._jobs = solver, monitor, jobs
        self._same_key_files, self._boundary = same_key_files, boundary
        self._encoding = encoding
        self._shared_solutions: dict[str, Solution] = {}

    def solve_file(self, file: str) -> Solution:
        """Return the solution of `file`. The first usable same-key file runs the shared search."""
        if not self._shared_solutions:
            group = list(self._find_segmentable_files())
            if file in group:
                solutions = self._run_search(group, file)
                self._shared_solutions = dict(zip(group, solutions, strict=True))
        if file in self._shared_solutions:
            return self._shared_solutions[file]
        return self._run_search([file], file)[0]

    def _run_search(self, files: list[str], label: str) -> list[Solution]:
        monitor = self._monitor
        with monitor.monitor_search(label):
            return self._solver(
                files,
                jobs=self._jobs,
                progress=monitor.record_progress,
                cancel=monitor.cancel_event,
            )

    def _find_segmentable_files(self) -> Iterator[str]:
        """Yield the usable same-key files. Each other one raises its error when it is solved."""
        for file in dict.fromkeys(self._same_key_files):
            try:
                cut(load_document(file, self._encoding), self._boundary)
            except DecifraError:
                continue
            yield file


def _solve_repaired(
    rules: list[str], encoding: str | None, sources: list[Source], **options: Any
) -> list[Solution]:
    return solve_together(
        [repair_source(source, rules, encoding) for source in sources], encoding=encoding, **options
    )


def _solve_on_one_core(solver: _Solver, document: Document) -> Solution:
    return solver([document], jobs=1)[0]


def _parse_crib(argument: str) -> str | tuple[str, int]:
    """Return the text of `TEXT[@TOKEN]`, with the number of its first token if that is given."""
    text, _, token_number = argument.rpartition("@")
    return (text, int(token_number)) if text and token_number.isdecimal() else argument
