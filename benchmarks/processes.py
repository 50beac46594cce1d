"""Run decifra as a command and measure it. Memory comes from `wait4`, so it needs Linux or macOS.

A child inherits its parent's peak memory, so the process that measures must stay small.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from typing import IO, NamedTuple


class CommandRun(NamedTuple):
    """The measurements and the standard output of a finished command."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process
    output: IO[bytes]

    def read_results(self) -> Iterator[dict]:
        """Parse the output of `--json`, one record at a time."""
        return map(json.loads, self.output)


@contextmanager
def run_command(*arguments: object, **environment: str) -> Iterator[CommandRun]:
    """Run `decifra` with `arguments` and additional `environment` variables. It must succeed."""
    command = [sys.executable, "-m", "decifra", *map(str, arguments)]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start_time = time.perf_counter()
        with subprocess.Popen(
            command, stdout=stdout, stderr=stderr, env=os.environ | environment
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        stdout.seek(0)
        stderr.seek(0)
        if status:
            raise RuntimeError(f"decifra {arguments[0]} failed: {stderr.read().decode()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        yield CommandRun(seconds, cpu_seconds, get_peak_megabytes(usage), stdout)


def get_peak_megabytes(usage: resource.struct_rusage) -> float:
    """Return the peak resident memory, which macOS gives in bytes and Linux in kilobytes."""
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def call_in_subprocess[Result](function: Callable[..., Result], *arguments: object) -> Result:
    """Call `function` in a new process, so that its memory does not count for this one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()
