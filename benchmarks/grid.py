"""Letter accuracy and time to a solution on the German grid, on one thread, beside a peer.

    python -m benchmarks.grid DATA_DIRECTORY [--each N] [--cell NAME] [--peer COMMAND]

docs/benchmarks.md describes what the peer's command must do.
"""

import argparse
import json
import math
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import decifra
from benchmarks.common import print_table

TIME_LIMIT_SECONDS = 1.0
SOLVED_ACCURACY = 0.9


class RunResult(NamedTuple):
    """One solver's result on one cipher."""

    accuracy: float
    seconds_to_solution: float
    """The time of the first answer with `SOLVED_ACCURACY`, or infinity."""
    total_seconds: float


def read_grid_cases(data_directory: Path) -> list[dict]:
    """Return every cipher of the German grid."""
    path = data_directory / "benchmarks" / "german-grid.jsonl"
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def compute_letter_accuracy(answer: str, case: dict) -> float:
    """Return the fraction of the letters of `case` that `answer` has at the right index."""
    pairs = zip(answer, case["plaintext"], strict=False)
    return sum(letter == expected for letter, expected in pairs) / len(case["plaintext"])


def score_trace(trace: Iterable[tuple[float, str]], case: dict) -> RunResult:
    """Score a solver's `trace` of (seconds, answer) pairs, whose last is its final answer."""
    points = [(seconds, compute_letter_accuracy(answer, case)) for seconds, answer in trace]
    solved_times = (seconds for seconds, accuracy in points if accuracy >= SOLVED_ACCURACY)
    total_seconds, final_accuracy = points[-1] if points else (0, 0)
    return RunResult(final_accuracy, next(solved_times, math.inf), total_seconds)


def run_decifra(case: dict) -> RunResult:
    reports = []
    solution = decifra.solve(
        decifra.parse_document(case["cipher"]),
        language="de",
        year=case["year"],
        jobs=1,
        time_limit=TIME_LIMIT_SECONDS,
        progress=reports.append,
    )
    trace = [(report.seconds, report.plaintext) for report in reports]
    return score_trace([*trace, (solution.search_seconds, solution.plaintext)], case)


def run_peer(command: str, cases: list[dict]) -> list[RunResult]:
    jobs = (
        {name: case[name] for name in ("id", "year", "cipher")}
        | {"language": "de", "seconds": TIME_LIMIT_SECONDS}
        for case in cases
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "jobs.jsonl")
        path.write_text("".join(json.dumps(job) + "\n" for job in jobs), encoding="utf-8")
        process = subprocess.run([*shlex.split(command), path], check=True, stdout=subprocess.PIPE)
    traces = {row["id"]: row["trace"] for row in map(json.loads, process.stdout.splitlines())}
    return [score_trace(traces[case["id"]], case) for case in cases]


def group_cells(cases: list[dict], count_per_century: int) -> Iterator[tuple[str, list[dict]]]:
    """Yield each cell's name and ciphers. An ID ends with the cipher's index in its century."""
    for length, homophones in sorted({(case["length"], case["homophones"]) for case in cases}):
        selected = [
            case
            for case in cases
            if (case["length"], case["homophones"]) == (length, homophones)
            and int(case["id"][-2:]) < count_per_century
        ]
        yield f"{length}, {homophones}", selected


def summarize_results(results: list[RunResult]) -> tuple[float, float]:
    """Return the mean error rate, and the median seconds to a solution."""
    error_rate = 1 - mean(result.accuracy for result in results)
    return error_rate, median(result.seconds_to_solution for result in results)


def measure_cell(name: str, cases: list[dict], peer_command: str | None) -> list[str]:
    results = [run_decifra(case) for case in cases]
    error_rate, seconds = summarize_results(results)
    total_seconds = median(result.total_seconds for result in results)
    row = [
        name,
        f"{100 - 100 * error_rate:.2f}",
        f"{1e3 * seconds:.1f}",
        f"{1e3 * total_seconds:.0f}",
    ]
    if peer_command:
        peer_error_rate, peer_seconds = summarize_results(run_peer(peer_command, cases))
        error_ratio = error_rate / peer_error_rate if peer_error_rate else math.nan
        row += [f"{100 - 100 * peer_error_rate:.1f}", f"{1e3 * peer_seconds:.0f}"]
        row += [f"{error_ratio:.2f}", f"{peer_seconds / seconds:.0f}"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--each", type=int, default=20, help="ciphers a century in each cell")
    parser.add_argument("--cell", default="", help="the start of a cell's name, such as '200, un'")
    parser.add_argument("--peer", metavar="COMMAND")
    options = parser.parse_args()
    header = ["Letters, homophones", "Accuracy, %", "To 90%, ms", "Whole solve, ms"]
    if options.peer:
        header += ["Peer: accuracy, %", "Peer: to 90%, ms", "Our errors / its", "Times faster"]
    rows = (
        measure_cell(name, cases, options.peer)
        for name, cases in group_cells(read_grid_cases(options.data), options.each)
        if name.startswith(options.cell)
    )
    print_table(header, rows)


if __name__ == "__main__":
    main()
