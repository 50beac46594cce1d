"""Map a function over items in the current process, a local process pool or a Dask cluster.

The function and the items must be picklable and must not refer to files, because workers may share
no file system with the client. The function is sent once to each worker, together with any keys
and models that are bound to it.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, override

from decifra.search.budget import count_available_cores
lazy from decifra.parallel.dask_pool import open_dask_pool
lazy from decifra.parallel.process_pool import open_process_pool

# Items that are submitted ahead of the oldest unfinished one. Results are returned in order, so a
# larger buffer keeps workers busy behind a slow item, and a smaller one needs less memory.
BUFFERED_ITEMS_PER_WORKER = 64
_POLL_INTERVAL_SECONDS = 0.5


class WorkerPool(Protocol):
    """Workers outside the current process."""

    def get_capacity(self) -> int:
        """Return the number of workers that the buffer of submitted items must keep busy."""

    def check_workers(self) -> None:
        """Raise `DecifraError` if no worker is left to finish the submitted items."""

    def send_function(self, function: Callable[[Any], Any]) -> Callable[[Any], Future[Any]]:
        """Send `function` to the workers, and return a callable that submits one item to it."""


@dataclass(frozen=True)
class Workers:
    """Runs functions on `pool`, or in the current process if `pool` is None."""

    pool: WorkerPool | None = None

    def map_items[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        items_per_worker: int = BUFFERED_ITEMS_PER_WORKER,
    ) -> Generator[Result]:
        """Yield `function(item)` for each of `items`, in order.

        At most `items_per_worker` items for each worker are read ahead of the results.
        """
        if self.pool is None:
            yield from map(function, items)
            return
        submit_item: Callable[[Item], Any] = self.pool.send_function(function)
        buffer_size = items_per_worker * self.pool.get_capacity()
        with _PoolExecutor(self.pool) as executor:
            yield from executor.map(submit_item, items, buffersize=buffer_size)


def limit_job_count(jobs: int | None) -> int:
    """Return `jobs` limited to the number of available cores, which is also the default."""
    core_count = count_available_cores()
    return min(jobs or core_count, core_count)


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Yield the workers of the Dask `scheduler`, or else up to `jobs` local processes.

    Unfinished tasks are abandoned when the context ends.
    """
    if scheduler is not None:
        with open_dask_pool(scheduler) as dask_pool:
            yield Workers(dask_pool)
    elif (process_count := limit_job_count(jobs)) > 1:
        with open_process_pool(process_count) as process_pool:
            yield Workers(process_pool)
    else:
        yield Workers()


class _PoolExecutor(Executor):
    """Lets `Executor.map` drive the callable that `WorkerPool.send_function` returns."""

    def __init__(self, pool: WorkerPool) -> None:
        self._pool = pool

    @override
    def submit(self, submit_item: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return _PollingFuture(submit_item(*args, **kwargs), self._pool)


class _PollingFuture(Future[Any]):
    """Waits for the future of a pool in short intervals.

    An unbounded wait would miss Ctrl-C on Windows, and would never end on a cluster that has
    lost all its workers.
    """

    def __init__(self, future: Future[Any], pool: WorkerPool) -> None:
        super().__init__()
        self._future, self._pool = future, pool
        self._finished = finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())

    @override
    def result(self, timeout: float | None = None) -> Any:
        while not self._finished.wait(_POLL_INTERVAL_SECONDS):
            self._pool.check_workers()
        return self._future.result()
