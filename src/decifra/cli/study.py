"""The command `decifra study`."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from decifra.cli import options
from decifra.cli.console import SIGINT_EXIT_STATUS, print_error, print_json, print_text
lazy from decifra.study.runner import Study, StudyProgress, run_study

type _ProgressCallback = Callable[[StudyProgress], None]

_LOG_INTERVAL_SECONDS = 30  # between progress lines when standard error is not a terminal


def run_study_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The study, in TOML.")],
    output_directory: Annotated[
        Path | None,
        options.create_output_option("For the results.  [default: NAME-results]", "DIRECTORY"),
    ] = None,
    data_directory: Annotated[
        Path | None,
        typer.Option(
            "--data",
            metavar="DIRECTORY",
            help="The base of the corpus's path.  [default: FILE's directory]",
        ),
    ] = None,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Report the results so far; run no attacks.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Measure which models break which period's ciphers. The same command resumes a study.

    Example: decifra study examples/study/demo.toml
    """
    try:
        with _open_progress_bar() if sys.stderr.isatty() else _open_progress_log() as progress:
            study = run_study(
                file,
                output=output_directory,
                data=data_directory,
                jobs=jobs,
                scheduler=scheduler,
                report_only=report_only,
                progress=progress,
                encoding=encoding,
            )
    except KeyboardInterrupt:
        print_error("stopped; the results so far are stored, and the same command resumes")
        raise typer.Exit(SIGINT_EXIT_STATUS) from None
    if as_json:
        print_json(study.to_json())
    else:
        print_text("\n".join(_format_study_lines(study)))


def _format_study_lines(study: Study) -> Iterator[str]:
    yield f"{study.attacks:,} of {study.planned:,} attacks, {study.cpu_seconds:,.0f} CPU seconds"
    for solver, findings in study.findings.items():
        yield f"\n{solver}"
        for question, answers in findings.items():
            yield "\n    ".join([f"  {question}", *answers])
    yield f"\nReport: {study.report}\nEvery attack: {study.csv}"


def _format_progress(progress: StudyProgress) -> str:
    line = f"{progress.done:,} of {progress.total:,} {progress.stage}"
    if progress.seconds_left:
        line += f", about {timedelta(seconds=math.ceil(progress.seconds_left))} left"
    return line


@contextmanager
def _open_progress_bar() -> Iterator[_ProgressCallback]:
    columns = BarColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("preparing", total=None)

        def update_bar(progress: StudyProgress) -> None:
            description = _format_progress(progress)
            display.update(
                task, total=progress.total, completed=progress.done, description=description
            )

        yield update_bar


@contextmanager
def _open_progress_log() -> Iterator[_ProgressCallback]:
    """Yield a callback that logs at intervals, and at once for a new stage or a first estimate."""
    next_log_times: dict[tuple[str, bool], float] = {}

    def log_progress(progress: StudyProgress) -> None:
        phase = progress.stage, progress.seconds_left is None
        if time.monotonic() >= next_log_times.get(phase, -math.inf):
            next_log_times[phase] = time.monotonic() + _LOG_INTERVAL_SECONDS
            print_error(_format_progress(progress))

    yield log_progress
