"""A pool of the workers of a Dask scheduler."""

import itertools
import logging
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

lazy from distributed import Client, KilledWorker
lazy from distributed.comm import CommClosedError
lazy from distributed.utils import silence_logging_cmgr

from decifra.errors import DecifraError
from decifra.parallel.serialization import call_serialized_function, serialize_value

CONNECT_TIMEOUT_SECONDS: float = 10  # for the scheduler, and again for its first worker
NO_WORKERS_TIMEOUT_SECONDS: float = 120  # for a new worker after all have died
_CHECK_INTERVAL_SECONDS = 2  # between requests to the scheduler for its workers
_MIN_CAPACITY = 16  # so that workers that join a small cluster later find items waiting


class DaskPool:
    """A `WorkerPool` over a connected `distributed.Client`."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._task_numbers = itertools.count()
        self._last_check_time = -math.inf
        self._last_worker_time = time.monotonic()

    def get_capacity(self) -> int:
        """Return the number of worker threads, or `_MIN_CAPACITY` if that is greater."""
        return max(_MIN_CAPACITY, self._count_threads())

    def check_workers(self) -> None:
        """Raise `DecifraError` after `NO_WORKERS_TIMEOUT_SECONDS` without any worker."""
        now = time.monotonic()
        if now <= self._last_check_time + _CHECK_INTERVAL_SECONDS:
            return
        # Between two distant checks results were arriving, so there were workers.
        was_busy = now - self._last_check_time > 2 * _CHECK_INTERVAL_SECONDS
        self._last_check_time = now
        has_workers = self._count_threads() > 0
        if has_workers or was_busy:
            self._last_worker_time = now
        if not has_workers and now > self._last_worker_time + NO_WORKERS_TIMEOUT_SECONDS:
            raise DecifraError(
                "all the scheduler's workers are gone, and none has joined in "
                f"{NO_WORKERS_TIMEOUT_SECONDS} s"
            )

    def send_function(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Send `function` to the cluster, and return a callable that submits one item to it."""
        # The payload is a task's result, not scattered data, so that the scheduler can compute
        # it again if the workers that hold it die.
        payload = self._submit_task(bytes, serialize_value(function))
        # Each item is serialized too, or Dask would search it for tasks and rebuild its containers.
        return lambda item: self._submit_task(
            call_serialized_function, payload, serialize_value(item)
        )

    def _count_threads(self) -> int:
        return int(sum(self._client.nthreads().values()))

    def _submit_task(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Submit a task below all earlier ones in priority, since results are read in order."""
        key = f"decifra_{function.__name__}-{os.urandom(12).hex()}"
        priority = -next(self._task_numbers)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, key=key, priority=priority)


@contextmanager
def open_dask_pool(address: str) -> Iterator[DaskPool]:
    """Connect to the scheduler at `address`. Any failure of the cluster raises `DecifraError`."""
    if find_spec("distributed") is None:
        raise DecifraError("--scheduler needs Dask: install the extra decifra[dask]")
    if not address.strip():  # Dask would start a cluster of its own.
        raise DecifraError("the scheduler's address is empty; expected tcp://HOST:8786")
    try:
        client = Client(address.strip(), timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError, TypeError, RuntimeError, AssertionError:
        raise DecifraError(
            f"no Dask scheduler answers at {address}; an address looks like tcp://HOST:8786"
        ) from None
    # Dask logs a traceback for each failure, which would hide the one-line errors below.
    with silence_logging_cmgr(logging.CRITICAL), client:
        _check_worker_versions(client, address)
        try:
            yield DaskPool(client)
        except KilledWorker:
            raise DecifraError(
                f"{address}: several workers died while running one task; check their memory"
            ) from None
        except CancelledError, CommClosedError:
            raise DecifraError(f"{address}: the connection to the scheduler was lost") from None


def _check_worker_versions(client: Any, address: str) -> None:
    """Require workers with this release of decifra, because another could give other results."""
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_SECONDS)
    except TimeoutError:
        raise DecifraError(
            f"the scheduler at {address} has no workers after {CONNECT_TIMEOUT_SECONDS} s"
        ) from None
    expected_version = version("decifra")
    for worker, worker_version in client.run(version, "decifra", on_error="return").items():
        if worker_version != expected_version:
            is_installed = isinstance(worker_version, str)
            installed = f"decifra {worker_version}" if is_installed else "no decifra"
            raise DecifraError(
                f"the worker {worker} has {installed}; install decifra {expected_version} there"
            )
