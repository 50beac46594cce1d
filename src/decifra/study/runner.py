"""Start or resume a study, and write its report."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from decifra.atomic_write import write_atomically
from decifra.errors import DecifraError
from decifra.parallel.workers import Workers, open_workers
from decifra.study.attacks import estimate_step_count, plan_tasks, run_task
from decifra.study.csv_export import format_attacks_csv
from decifra.study.findings import derive_findings
from decifra.study.preparation import extract_held_out_letters, open_study_model, prepare_study
from decifra.study.scores import SolverScores
from decifra.study.settings import StudySettings, read_settings
from decifra.study.split import split_corpus
from decifra.study.store import DATABASE_NAME, StudyStore, lock_directory, open_store
lazy from decifra.study.report import SOLVER_TITLES, render_report

CSV_NAME = "attacks.csv"
REPORT_NAME = "report.html"
_REPORT_LIBRARIES = {"matplotlib": "Matplotlib", "scipy": "SciPy"}  # of the extra `study`


@dataclass(frozen=True)
class StudyProgress:
    """How many of the `total` models or attacks of a `stage` are `done`."""

    stage: Literal["models", "attacks"]
    done: int
    total: int
    seconds_left: float | None = None  # None until the speed has been measured


@dataclass(frozen=True)
class Study:
    """The summary of a complete or partial study, whose files are in `folder`."""

    folder: Path
    attacks: int  # the number of stored attacks
    planned: int  # the number of attacks in the complete study
    cpu_seconds: float  # of all stored attacks
    findings: dict[str, dict[str, list[str]]]  # the answers by solver and question

    @property
    def csv(self) -> Path:
        """The path of the table of all attacks."""
        return self.folder / CSV_NAME

    @property
    def report(self) -> Path:
        """The path of the HTML report."""
        return self.folder / REPORT_NAME

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra study --json` prints."""
        paths = {"folder": str(self.folder), "csv": str(self.csv), "report": str(self.report)}
        return vars(self) | paths


def run_study(
    file: str | PathLike[str],
    *,
    output: str | PathLike[str] | None = None,
    data: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report_only: bool = False,
    progress: Callable[[StudyProgress], None] | None = None,
    encoding: str | None = None,
) -> Study:
    """Run the remaining attacks of the study in the TOML `file`, and write its report.

    `output` is the directory of the results, which must be new, empty or this study's own. The
    corpus paths are relative to `data`, by default the directory of `file`. The attacks run in
    `jobs` processes or on the Dask `scheduler`; with `report_only` none runs.
    """
    settings_path = Path(file)
    settings = read_settings(settings_path, encoding)
    directory = Path(f"{settings_path.stem}-results" if output is None else output)
    report_progress = progress or (lambda _: None)
    for module, library in _REPORT_LIBRARIES.items():
        if find_spec(module) is None:
            raise DecifraError(
                f"a study's report needs {library}: install the extra decifra[study]"
            )
    if report_only:
        if not _contains_study(directory, settings, settings_path, None):
            raise DecifraError(f"{directory}: this study has no results yet")
        return _write_results(directory, settings_path.stem)

    def report_model_progress(done_count: int, total_count: int) -> None:
        report_progress(StudyProgress("models", done_count, total_count))

    data_directory = Path(data or settings_path.parent)
    corpus_paths = [data_directory / Path(name).expanduser() for name in settings.corpus]
    checksum = _compute_corpus_checksum(corpus_paths)
    is_resumed = _contains_study(directory, settings, settings_path, checksum)
    with open_workers(jobs, scheduler) as workers:
        # The corpus is validated first, so that an error in it leaves no directory behind.
        split = None if is_resumed else split_corpus(settings, corpus_paths)
        held_out_letters = extract_held_out_letters(settings, split) if split else {}
        with lock_directory(directory), open_store(directory) as store:
            # Another run may have initialized the study before the lock was taken.
            if split and not _contains_study(directory, settings, settings_path, checksum):
                design, ciphers = prepare_study(
                    settings, split, held_out_letters, directory, workers, report_model_progress
                )
                store.initialize(design, checksum, ciphers)
            _run_remaining_attacks(store, directory, workers, report_progress)
    return _write_results(directory, settings_path.stem)


def _compute_corpus_checksum(corpus_paths: list[Path]) -> str:
    digests = []
    for path in corpus_paths:
        try:
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise DecifraError(f"{path}: the corpus cannot be read ({cause})") from None
    return " ".join(digests)


def _contains_study(
    directory: Path, settings: StudySettings, settings_path: Path, corpus_checksum: str | None
) -> bool:
    """Return whether `directory` holds this study. Another study or other files are an error.

    The corpus is not compared if `corpus_checksum` is None.
    """
    if not (directory / DATABASE_NAME).is_file():
        if directory.exists() and (not directory.is_dir() or _has_visible_entries(directory)):
            raise DecifraError(
                f"{directory}: it exists and is not a study; choose another --output"
            )
        return False
    with open_store(directory) as store:
        if not store.is_initialized():
            return False
        # The corpus is identified by its content, so its path may change.
        stored_values = store.read_design().settings.model_dump()
        values = settings.model_dump(exclude={"corpus"})
        changed_names = [name for name, value in values.items() if value != stored_values[name]]
        if corpus_checksum not in (None, store.read_corpus_checksum()):
            changed_names.append("the corpus")
    if changed_names:
        raise DecifraError(
            f"{settings_path}: {', '.join(changed_names)} changed since the study in {directory} "
            "began; undo the change, or choose another --output"
        )
    return True


def _has_visible_entries(directory: Path) -> bool:
    return any(not path.name.startswith(".") for path in directory.iterdir())


def _run_remaining_attacks(
    store: StudyStore,
    directory: Path,
    workers: Workers,
    report_progress: Callable[[StudyProgress], None],
) -> None:
    """Run the attacks that `store` lacks, and store the results of each task in one transaction."""
    design, ciphers, stored_results = store.read_contents()
    tasks = list(plan_tasks(design, ciphers, stored_results))
    if not tasks:
        return
    release = version("decifra")
    if stored_results and store.read_release() != release:
        raise DecifraError(
            f"{directory}: decifra {store.read_release()} made the results so far, and this is "
            f"{release}, whose results would be mixed with them; resume with that release, "
            "report them with --report-only, or choose another --output"
        )
    store.write_release(release)
    models = {
        (name, order): open_study_model(directory, name, summary, order)
        for name, summary in design.models.items()
        for order in design.settings.orders
    }
    step_counts = [
        sum(estimate_step_count(design, attack) for attack in task.attacks) for task in tasks
    ]
    timer = _RemainingTimeEstimator(sum(step_counts))
    done_count = len(stored_results)
    total_count = done_count + sum(len(task.attacks) for task in tasks)
    report_progress(StudyProgress("attacks", done_count, total_count))
    all_results = workers.map_items(partial(run_task, models, design.settings.max_steps), tasks)
    for step_count, results in zip(step_counts, all_results, strict=True):
        store.add_results(results)
        done_count += len(results)
        seconds_left = timer.record_steps(step_count)
        report_progress(StudyProgress("attacks", done_count, total_count, seconds_left))


class _RemainingTimeEstimator:
    """Extrapolates the speed since the end of the first task, which also loads the kernels."""

    def __init__(self, total_steps: int) -> None:
        self._remaining_steps = total_steps
        self._measured_steps = 0
        self._start_time: float | None = None

    def record_steps(self, step_count: int) -> float | None:
        """Record a finished task, and return the remaining seconds, or None after the first."""
        self._remaining_steps -= step_count
        if self._start_time is None:
            self._start_time = time.perf_counter()
            return None
        self._measured_steps += step_count
        elapsed_seconds = time.perf_counter() - self._start_time
        return self._remaining_steps * elapsed_seconds / self._measured_steps


def _write_results(directory: Path, study_name: str) -> Study:
    """Write the CSV and the report from the results stored in `directory`."""
    with open_store(directory) as store:
        design, ciphers, results = store.read_contents()
        release = store.read_release()
    all_scores = [
        SolverScores.from_results(design, ciphers, results, solver)
        for solver in design.settings.solvers
    ]
    pending_count = sum(len(task.attacks) for task in plan_tasks(design, ciphers, results))
    planned_count = len(results) + pending_count
    cpu_seconds = round(sum(result.cpu_seconds for result in results.values()), 1)
    status = (
        f"{len(results):,} of {planned_count:,} attacks by decifra {release}, "
        f"which took {cpu_seconds:,.0f} CPU seconds."
    )
    table = format_attacks_csv(ciphers, results, all_scores)
    write_atomically(directory / CSV_NAME, table.encode("utf-8-sig"))  # Excel needs the BOM.
    report = render_report(study_name, design, all_scores, status)
    # `study_name` comes from a file name, which may contain surrogates.
    write_atomically(directory / REPORT_NAME, report.encode(errors="replace"))
    findings = {
        SOLVER_TITLES[scores.solver]: dict(derive_findings(scores)) for scores in all_scores
    }
    return Study(directory, len(results), planned_count, cpu_seconds, findings)
