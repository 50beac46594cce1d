"""Measure how much faster two Dask workers run a study than one. It needs two idle cores.

python -m benchmarks.cluster [--study FILE] [--ciphers N]
"""

import argparse
import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.loopback import start_loopback_cluster
from decifra.study.runner import StudyProgress, run_study

DEMO_STUDY = Path(__file__).parents[1] / "examples" / "study" / "demo.toml"


class Measurement(NamedTuple):
    """One run of the study."""

    seconds: float  # from sending the first attack to storing the last
    attack_cpu_seconds: float  # about equal in two runs that can be compared fairly
    client_cpu_seconds: float  # of the client and the scheduler, which share the two cores
    rows: list[str]  # of the CSV, without the CPU time


def measure_study(study: Path, cipher_count: int, directory: Path, address: str) -> Measurement:
    """Run `study` with `cipher_count` ciphers a cell in a new `directory`, on the scheduler."""
    directory.mkdir()
    settings = re.sub(r"(?m)^ciphers = .*", f"ciphers = {cipher_count}", study.read_text("utf-8"))
    (directory / study.name).write_text(settings, "utf-8")
    timestamps = []

    def record_time(progress: StudyProgress) -> None:
        if progress.stage == "attacks":
            timestamps.append((time.perf_counter(), time.process_time()))

    result = run_study(
        directory / study.name,
        output=directory / "results",
        data=study.parent,
        scheduler=address,
        progress=record_time,
    )
    (start_time, start_cpu_time), *_, (end_time, end_cpu_time) = timestamps
    rows = [row.rpartition(",")[0] for row in result.csv.read_text("utf-8").splitlines()[1:]]
    return Measurement(
        end_time - start_time, result.cpu_seconds, end_cpu_time - start_cpu_time, rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path, default=DEMO_STUDY, help="it must set `ciphers`")
    parser.add_argument("--ciphers", type=int, default=8, help="in each cell of the study")
    options = parser.parse_args()
    measurements = {}
    with tempfile.TemporaryDirectory() as directory:
        for worker_count in (2, 1):  # Any remaining compilation then counts against two workers.
            with start_loopback_cluster(worker_count) as (address, _):
                # A first run loads the kernels and tables.
                measure_study(options.study, 1, Path(directory, f"warmup-{worker_count}"), address)
                measurements[worker_count] = measure_study(
                    options.study, options.ciphers, Path(directory, str(worker_count)), address
                )
    baseline = measurements[1]
    print_table(
        ["Workers", "Attacks", "Seconds", "Speed", "Attacks' CPU", "Client's CPU", "Same results"],
        (
            [
                worker_count,
                len(measurement.rows),
                f"{measurement.seconds:.1f}",
                f"{baseline.seconds / measurement.seconds:.2f}",
                measurement.attack_cpu_seconds,
                f"{measurement.client_cpu_seconds:.2f}",
                measurement.rows == baseline.rows,
            ]
            for worker_count, measurement in sorted(measurements.items())
        ),
    )


if __name__ == "__main__":
    main()
