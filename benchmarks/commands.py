"""Measure each job's time and peak memory as a command, an API call and a workbench request.

    python -m benchmarks.commands DATA_DIRECTORY [JOB...] [--pages N...] [--keep-cache]

`Cold` is the first page count. For a command it is the first run ever, with an empty cache. For the
API and the server it is the first call of a new process, with a full cache. `--keep-cache` uses
the existing cache, and leaves out the first runs ever, which take most of the time.

Memory is the peak of the largest process, from `wait4`, so this needs Linux or macOS. It is never
below the size of this process, about 36 MB.
"""

import argparse
import os
import resource
import shutil
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from benchmarks.command_inputs import write_inputs
from benchmarks.command_jobs import JOBS
from benchmarks.common import print_table
from benchmarks.processes import call_in_subprocess, get_peak_megabytes, run_command
from benchmarks.workbench_driver import ServerProcess
lazy from decifra.cache import get_cache_directory

_WARM_CACHE, _COLD_CACHE = "cache", "empty-cache"  # beside the directories of the inputs


def time_call(function: Callable[..., object], *arguments: object) -> tuple[float, object]:
    """Return the seconds that `function` takes, and its result."""
    start_time = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start_time, result


def format_measurement(seconds: float, peak_megabytes: float | None = None) -> str:
    duration = f"{seconds:.{2 if seconds >= 0.1 else 3}f} s"
    return f"{duration}, {peak_megabytes:.0f} MB" if peak_megabytes else duration


def measure_command_line(command_line: str, **environment: str) -> str:
    with run_command(*command_line.split(), **environment) as run:
        return format_measurement(run.seconds, run.peak_megabytes)


def measure_first_run(command_line: str, directory: str) -> str:
    """Run `command_line` in `directory` with an empty cache, and keep the entries that it adds."""
    cold_cache = Path(_COLD_CACHE).resolve()
    with chdir(directory):
        measurement = measure_command_line(command_line, DECIFRA_CACHE=str(cold_cache))
    if cold_cache.exists():  # Moving the entries fills one cache and empties the other.
        shutil.copytree(cold_cache, _WARM_CACHE, copy_function=os.replace, dirs_exist_ok=True)
    return measurement


def measure_each_size(measure: Callable[[], str], directories: list[str]) -> Iterator[str]:
    """Call `measure` in each of `directories`, and again if it had to add to the cache."""
    cache_directory = Path(os.environ["DECIFRA_CACHE"])

    def list_entries() -> set[tuple[Path, int]]:  # A rebuilt entry has a new inode.
        return {(path, path.stat().st_ino) for path in cache_directory.glob("*/[!.]*")}

    for directory in directories:
        with chdir(directory):
            entries_before = list_entries()
            measurement = measure()
            if list_entries() != entries_before:
                measurement = measure()
        yield measurement


def measure_command(command_line: str, directories: list[str], keeps_cache: bool) -> list[str]:
    """Return the cold measurement of `command_line`, then one for each of `directories`."""
    return [
        "" if keeps_cache else measure_first_run(command_line, directories[0]),
        *measure_each_size(lambda: measure_command_line(command_line), directories),
    ]


def measure_api(job_name: str, directories: list[str]) -> list[str]:
    """As `measure_command`, for the API. It must run in a new process."""

    def measure_call() -> str:
        seconds, _ = time_call(JOBS[job_name].call_api)
        usage = resource.getrusage(resource.RUSAGE_SELF)
        return format_measurement(seconds, get_peak_megabytes(usage))

    with chdir(directories[0]):
        cold_measurement = measure_call()
    return [cold_measurement, *measure_each_size(measure_call, directories)]


def measure_server(job_name: str, directories: list[str]) -> list[str]:
    """As `measure_command`, from a request to its stored result.

    Only the last measurement has the peak memory, which is known once the server has ended.
    """
    job, server = JOBS[job_name], ServerProcess(Path("projects").resolve())

    def measure_request() -> str:
        project = job.create_project(server)
        seconds, error = time_call(job.send_request, project)
        if error:
            raise RuntimeError(f"{job_name}: {error}")
        return format_measurement(seconds)

    try:
        with chdir(directories[0]):
            measurements = [measure_request()]
        measurements += measure_each_size(measure_request, directories)
        server.process.send_signal(signal.SIGINT)
        _, _, usage = os.wait4(server.process.pid, 0)
        measurements[-1] += f", {get_peak_megabytes(usage):.0f} MB"
        return measurements
    finally:
        server.kill()


def measure_jobs(
    job_names: list[str], directories: list[str], keeps_cache: bool
) -> Iterator[list[str]]:
    """Yield the table rows for `job_names`, and then for the commands that read no input."""
    for name in job_names:
        yield [name, "command", *measure_command(JOBS[name].command_line, directories, keeps_cache)]
        yield ["", "API", *call_in_subprocess(measure_api, name, directories)]
        if JOBS[name].send_request:
            yield ["", "server", *measure_server(name, directories)]
    for command_line in ("models", "--help"):
        measurements = measure_command(command_line, directories[:1], keeps_cache)
        yield [command_line, "command", *measurements, *("" for _ in directories[1:])]


def locate_cache() -> Path:
    """Return the user's cache directory. This imports NumPy, so call it in another process."""
    return get_cache_directory().resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--pages", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--keep-cache", action="store_true", help="measure no first run ever")
    options = parser.parse_args()
    size_titles = [f"{count} {'page' if count == 1 else 'pages'}" for count in options.pages]
    user_cache = call_in_subprocess(locate_cache)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["DECIFRA_CACHE"] = str(user_cache)
        call_in_subprocess(write_inputs, options.data, options.pages)
        if not options.keep_cache:
            os.environ["DECIFRA_CACHE"] = str(Path(_WARM_CACHE).resolve())
        rows = measure_jobs(options.jobs, list(map(str, options.pages)), options.keep_cache)
        print_table(["Job", "As", "Cold", *size_titles], rows)


if __name__ == "__main__":
    main()
