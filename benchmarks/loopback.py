"""A real Dask cluster on the loopback interface, for the tests and the cluster benchmark."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from distributed import LocalCluster

_STARTUP_TIMEOUT_SECONDS = 120


class LoopbackCluster(NamedTuple):
    """The scheduler's address and the worker processes."""

    address: str
    workers: list[subprocess.Popen]


@contextmanager
def start_loopback_cluster(worker_count: int) -> Iterator[LoopbackCluster]:
    """Start a scheduler and `worker_count` workers with one thread each.

    Each worker has its own empty working directory and user models, as on another machine.
    """
    with ExitStack() as stack:
        cluster = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        command += ["--nthreads", "1", "--no-nanny"]
        workers = []
        for _ in range(worker_count):
            directory = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            environment = os.environ | {"DECIFRA_MODELS": directory, "TMPDIR": directory}
            worker = subprocess.Popen(
                command, cwd=directory, env=environment, stderr=subprocess.DEVNULL
            )
            stack.callback(worker.wait)
            stack.callback(worker.kill)
            workers.append(worker)
        if worker_count:
            cluster.wait_for_workers(worker_count, timeout=_STARTUP_TIMEOUT_SECONDS)
        yield LoopbackCluster(cluster.scheduler_address, workers)
