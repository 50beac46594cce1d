"""The step and time limits of a search, and the threads that run its tasks."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral, Real

from decifra.errors import DecifraError

# The end of a time limit is reserved for assessing and formatting the answer.
_MAX_RESERVED_SECONDS = 0.12
_MAX_RESERVED_FRACTION = 0.2
_MAX_LONG_RESERVED_FRACTION = 0.75  # For `reserve_seconds`.
_FORMATTING_FRACTION = 0.25  # The part of the reserve that the assessment must leave.


class SearchBudget:
    """Counts steps, which determine results, and seconds, which can only cut a search short.

    A step is one draw of the fastest annealing kernel, 20 to 50 ns. Other work counts as the number
    of steps that take the same time. `time_limit` is in seconds, and None means no limit.
    """

    def __init__(
        self,
        jobs: int | None = None,
        max_steps: int | None = None,
        time_limit: float | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        _check_limit("jobs", jobs, Integral, "an integer")
        _check_limit("max_steps", max_steps, Real, "a number")
        _check_limit("time_limit", time_limit, Real, "a number of seconds")
        self.jobs = min(jobs or count_available_cores(), count_available_cores())
        self.step_count = 0
        self.reading_seconds = 0.0
        self.max_steps = math.inf if max_steps is None else max_steps
        self.cancel = cancel or threading.Event()
        self._time_limit = math.inf if time_limit is None else time_limit
        self._reserved_seconds = min(
            _MAX_RESERVED_SECONDS, self._time_limit * _MAX_RESERVED_FRACTION
        )
        self._usable_fraction = 1.0
        self._start_time = time.perf_counter()

    @property
    def elapsed_seconds(self) -> float:
        """The time since the budget was created, without the pauses."""
        return time.perf_counter() - self._start_time

    def reserve_seconds(self, seconds: float) -> None:
        """End the search that much before the time limit, for work that cannot be interrupted."""
        seconds = min(seconds, self._time_limit * _MAX_LONG_RESERVED_FRACTION)
        self._reserved_seconds = max(self._reserved_seconds, seconds)

    def should_stop(self) -> bool:
        """Return whether the search was cancelled or has reached its time limit."""
        deadline = self._time_limit - self._reserved_seconds
        return self.cancel.is_set() or self.elapsed_seconds >= deadline

    def should_stop_assessment(self) -> bool:
        """Like `should_stop`, with the later deadline of the assessment that follows a search."""
        deadline = self._time_limit - self._reserved_seconds * _FORMATTING_FRACTION
        return self.cancel.is_set() or self.elapsed_seconds >= deadline

    def is_exhausted(self) -> bool:
        """Return whether the current stage has used its steps or its time, or must stop."""
        used_fraction = max(
            self.step_count / self.max_steps, self.elapsed_seconds / self._time_limit
        )
        return used_fraction >= self._usable_fraction or self.should_stop()

    @contextmanager
    def pause_clock(self, *, is_reading: bool = False) -> Iterator[None]:
        """Exclude the loading of models and kernels, or the reading of input, from the time limit.

        With `is_reading`, the paused time is added to `reading_seconds`.
        """
        pause_time = time.perf_counter()
        yield
        paused_seconds = time.perf_counter() - pause_time
        self._start_time += paused_seconds
        if is_reading:
            self.reading_seconds += paused_seconds

    @contextmanager
    def limit_to_fraction(self, fraction: float) -> Iterator[None]:
        """Make `is_exhausted` true at `fraction` of the limits, to leave some for later stages.

        Inside another such context, `fraction` is of what that one allows.
        """
        outer_fraction = self._usable_fraction
        self._usable_fraction = outer_fraction * fraction
        try:
            yield
        finally:
            self._usable_fraction = outer_fraction

    def run_all_tasks[T](self, tasks: Iterable[Callable[[], T]]) -> list[T]:
        """Run every one of `tasks`, whatever the limits, and return the results in order."""
        return list(self._map_tasks(list(tasks)))

    def run_tasks[T](self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Yield the results of `tasks` in order. After `should_stop`, only the first may start."""

        def guard_task(index: int, task: Callable[[], T]) -> Callable[[], list[T]]:
            return lambda: [] if index and self.should_stop() else [task()]

        for results in self._map_tasks([guard_task(*item) for item in enumerate(tasks)]):
            yield from results

    def _map_tasks[T](self, tasks: list[Callable[[], T]]) -> Iterator[T]:
        if min(self.jobs, len(tasks)) > 1:
            return _get_thread_pool(self.jobs).map(lambda task: task(), tasks)
        return (task() for task in tasks)


def count_available_cores() -> int:
    """Return the number of logical processors that this process may use."""
    return os.process_cpu_count() or 1


def _check_limit(name: str, limit: float | None, number_type: type, description: str) -> None:
    if limit is None:
        return
    if not isinstance(limit, number_type):
        raise DecifraError(f"{name} must be {description}, got {limit!r}")
    if not limit > 0:  # NaN fails this comparison too.
        raise DecifraError(f"{name} must be greater than 0, got {limit!r}")


@cache
def _get_thread_pool(thread_count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count, "decifra")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool but not its threads.
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)
