"""A pool of local worker processes, which end with their parent.

They use the spawn start method on every platform, so that Linux behaves as Windows and macOS do.
"""

import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from decifra.atomic_write import write_atomically
from decifra.errors import DecifraError
from decifra.parallel.serialization import deserialize_function, serialize_value
from decifra.parallel.worker_signals import block_sigint, run_worker_entry_point

MAX_WINDOWS_PROCESSES = 61  # `ProcessPoolExecutor` raises `ValueError` for more on Windows


@dataclass(frozen=True)
class ProcessPool:
    """A `WorkerPool` whose workers read each function once from a file in `directory`."""

    executor: ProcessPoolExecutor
    process_count: int
    directory: Path

    def get_capacity(self) -> int:
        """Return the number of worker processes."""
        return self.process_count

    def check_workers(self) -> None:
        """Do nothing, because the executor fails all pending futures when a worker dies."""

    def send_function(self, function: Callable[[Any], Any]) -> Callable[[Any], Future[Any]]:
        """Write `function` to a file, and return a callable that submits one item to it."""
        function_path = self.directory / os.urandom(8).hex()
        write_atomically(function_path, serialize_value(function))

        def submit_item(item: Any) -> Future[Any]:
            with block_sigint():  # The executor starts workers on demand, inside `submit`.
                return self.executor.submit(_call_stored_function, function_path, item)

        return submit_item


def limit_process_count(process_count: int, platform: str = sys.platform) -> int:
    """Return `process_count` limited to what one executor supports on `platform`."""
    return min(process_count, MAX_WINDOWS_PROCESSES) if platform == "win32" else process_count


@contextmanager
def open_process_pool(process_count: int) -> Iterator[ProcessPool]:
    """Yield a pool of up to `process_count` workers. They are terminated on exit, even mid-task."""
    process_count = limit_process_count(process_count)
    with tempfile.TemporaryDirectory(prefix="decifra-", ignore_cleanup_errors=True) as directory:
        executor = ProcessPoolExecutor(
            process_count,
            multiprocessing.get_context("spawn"),
            run_worker_entry_point,
            (f"{__name__}:_initialize_worker", directory),
        )
        try:
            yield ProcessPool(executor, process_count, Path(directory))
        except BrokenProcessPool:
            raise DecifraError(
                "a worker process died: memory ran out, or a script lacks its "
                '`if __name__ == "__main__":`; --jobs 1 needs no worker processes'
            ) from None
        finally:
            # `terminate_workers` does not wait, and discards its reference to the thread that
            # reaps the workers. Exiting before that thread ends would leak its semaphores.
            manager_thread = getattr(executor, "_executor_manager_thread", None)
            executor.terminate_workers()
            if manager_thread is not None:
                manager_thread.join()


def _initialize_worker(directory: str) -> None:
    """Keep temporary files in `directory`, which the parent deletes, and watch the parent."""
    tempfile.tempdir = directory
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """End this worker when its parent ends. A killed parent cannot terminate it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _call_stored_function(function_path: Path, item: Any) -> Any:
    return _load_function(function_path)(item)


@lru_cache(maxsize=1)
def _load_function(function_path: Path) -> Callable[[Any], Any]:
    return deserialize_function(function_path.read_bytes())
