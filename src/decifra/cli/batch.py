"""Decide whether a command processes its files in the current process or on workers."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import batched, chain

from decifra.errors import DecifraError
lazy from decifra.api.sources import Source, get_source_name, load_document
lazy from decifra.documents import Document
lazy from decifra.parallel.workers import (
    BUFFERED_ITEMS_PER_WORKER,
    Workers,
    limit_job_count,
    open_workers,
)

# Starting workers and loading their models pays off once the estimated remaining work exceeds
# this many seconds, or this multiple of the first file's time if that is less.
_BREAK_EVEN_SECONDS = 6.0
_BREAK_EVEN_STARTUP_MULTIPLE = 10
_MIN_SAMPLE_COUNT = 3  # the estimate divides by at least this, so one slow file counts for less
_MIN_FILES_PER_WORKER = 2
_TARGET_TASK_SECONDS = 0.04  # Fast files are grouped into one task, since each task has overhead.
_MIN_BUFFERED_TASKS_PER_WORKER = 3


@contextmanager
def open_batch[Result](
    files: Sequence[str],
    process_locally: Callable[[str], Result],
    create_worker_function: Callable[[], Callable[[Document], Result]],
    jobs: int | None,
    scheduler: str | None,
    encoding: str | None = None,
) -> Iterator[Callable[[str], Result]]:
    """Yield a replacement for `process_locally`, which must be called on each of `files` in order.

    With a `scheduler`, all files go to its workers. Without one, files are processed locally until
    the remaining work is worth starting `jobs` processes. `create_worker_function` returns the
    picklable function that computes the same results on a worker.
    """
    outcomes = _generate_outcomes(
        files, process_locally, create_worker_function, jobs, scheduler, encoding
    )
    pool_error: DecifraError | None = None

    def get_next_result(_file: str) -> Result:
        nonlocal pool_error
        try:
            outcome = pool_error or next(outcomes)
        except DecifraError as error:  # The pool failed, so every remaining file fails too.
            outcome = pool_error = error
        if isinstance(outcome, DecifraError):
            raise outcome
        return outcome

    with closing(outcomes):
        yield get_next_result


def map_documents[Result](
    workers: Workers,
    function: Callable[[Document], Result],
    sources: Iterable[Source],
    documents_per_task: int = 1,
    encoding: str | None = None,
) -> Iterator[Result | DecifraError]:
    """Yield the result of `function`, or the `DecifraError`, for each of `sources` in order.

    The files are read in this process, because `workers` may not have access to them.
    """
    documents = map(
        partial(_catch_error, partial(_load_named_document, encoding=encoding)), sources
    )
    tasks = batched(documents, documents_per_task, strict=False)
    tasks_per_worker = max(
        _MIN_BUFFERED_TASKS_PER_WORKER, BUFFERED_ITEMS_PER_WORKER // documents_per_task
    )
    run_task = partial(_process_documents, function)
    return chain.from_iterable(workers.map_items(run_task, tasks, tasks_per_worker))


def _generate_outcomes[Result](
    files: Sequence[str],
    process_locally: Callable[[str], Result],
    create_worker_function: Callable[[], Callable[[Document], Result]],
    jobs: int | None,
    scheduler: str | None,
    encoding: str | None,
) -> Generator[Result | DecifraError]:
    """Yield each file's result or error. Only a failure of the pool itself is raised."""
    worker_count = limit_job_count(jobs)
    break_even_seconds = _BREAK_EVEN_SECONDS
    done_count = 0
    sampled_seconds = 0.0  # of all local files but the first, which also loads the models
    while scheduler is None and done_count < len(files):
        remaining_count = len(files) - done_count
        seconds_per_file = sampled_seconds / max(_MIN_SAMPLE_COUNT, done_count - 1)
        if (
            worker_count > 1
            and remaining_count >= _MIN_FILES_PER_WORKER * worker_count
            and seconds_per_file * remaining_count > break_even_seconds
        ):
            break
        start_time = time.perf_counter()
        outcome = _catch_error(process_locally, files[done_count])
        elapsed_seconds = time.perf_counter() - start_time
        if done_count:
            sampled_seconds += elapsed_seconds
        elif not isinstance(outcome, DecifraError):  # It loaded the models, as a worker would.
            break_even_seconds = min(
                break_even_seconds, _BREAK_EVEN_STARTUP_MULTIPLE * elapsed_seconds
            )
        done_count += 1
        yield outcome
    documents_per_task = (
        math.ceil(_TARGET_TASK_SECONDS * (done_count - 1) / sampled_seconds)
        if sampled_seconds
        else 1
    )
    with open_workers(jobs, scheduler) as workers:
        function = create_worker_function()
        yield from map_documents(
            workers, function, files[done_count:], documents_per_task, encoding
        )


def _load_named_document(source: Source, encoding: str | None) -> Document:
    """Return the document of `source`, named by the path exactly as it was given."""
    return replace(load_document(source, encoding), name=get_source_name(source))


def _process_documents[Result](
    function: Callable[[Document], Result], documents: Iterable[Document | DecifraError]
) -> list[Result | DecifraError]:
    """Run one task on a worker. The error of a file that could not be read is passed through."""
    return [
        document if isinstance(document, DecifraError) else _catch_error(function, document)
        for document in documents
    ]


def _catch_error[Argument, Result](
    function: Callable[[Argument], Result], argument: Argument
) -> Result | DecifraError:
    try:
        return function(argument)
    except DecifraError as error:
        return error
