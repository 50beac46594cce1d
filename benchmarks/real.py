"""`decifra solve` with no option on the real ciphers: accuracy, verdict, time and memory.

    python -m benchmarks.real DATA_DIRECTORY [PATTERN...] [--seeds N] [--jobs N]

The second table is of raw DECODE files, each group solved with `--same-key` and without its key.
"""

import argparse
import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import (
    compare_tokens,
    compute_token_accuracy,
    normalize_value,
    print_table,
    read_truth,
)
from benchmarks.processes import run_command

type Truth = Sequence[tuple[str, str | None]]  # Each token's symbol and value.

MIN_CONFIDENCE = 0.9
TRIAL_HEADER = ("Accuracy", "Worst", "Verdicts", "Sure and right, %", "Seconds", "Most", "MB")
RAW_HEADER = ("Records", "Letters read, %", "Verdict", "Seconds", "MB")
# DECODE records, and what reads them: a key, a solved cipher, or nothing.
RAW_SOURCES = {
    "r1889-ferdinand-latin": "solved/ferdinand-1635-r1889",
    "r198 r199": "keys/r25-*",
    "r784 r741 r805": "keys/r452-*",
    "r1040": None,
}


class Trial(NamedTuple):
    """The measurements of token run of `decifra solve`."""

    accuracy: float
    confident_matches: list[bool]  # For each confident token, whether it is right.
    verdict: str
    search_seconds: float
    command_seconds: float
    megabytes: float


def run_trial(path: Path, truth: Truth, seed: int, options: Sequence[object]) -> Trial:
    """Solve the cipher at `path`, and compare the result with `truth`."""
    with run_command("solve", path, "--seed", seed, "--json", *options) as run:
        (result,) = run.read_results()
    tokens = [(token["symbol"], token["value"], token["confidence"]) for token in result["tokens"]]
    matches = zip(tokens, compare_tokens(truth, tokens), strict=True)
    return Trial(
        compute_token_accuracy(truth, tokens),
        [match for token, match in matches if token[2] >= MIN_CONFIDENCE and match is not None],
        result["verdict"],
        result["search_seconds"],
        run.seconds,
        run.peak_megabytes,
    )


def run_trials(directory: Path, seed_count: int, options: Sequence[object]) -> list[Trial]:
    """Return a trial of the case in `directory` for each seed, by ascending accuracy."""
    path, truth = directory / "cipher.txt", read_truth(directory)
    trials = [run_trial(path, truth, seed, options) for seed in range(seed_count)]
    return sorted(trials, key=attrgetter("accuracy"))


def get_median[Item](items: Sequence[Item]) -> Item:
    """Return the middle token of the sorted `items`, or the upper of the two."""
    return items[len(items) // 2]


def format_trials(trials: Sequence[Trial], seconds: Iterable[float]) -> list[object]:
    """Return the cells of `TRIAL_HEADER` for the result of `run_trials`."""
    median, times = get_median(trials), sorted(seconds)
    matches = median.confident_matches
    return [
        f"{median.accuracy:.3f}",
        f"{trials[0].accuracy:.3f}",
        ", ".join(dict.fromkeys(trial.verdict for trial in [median, *trials])),
        f"{100 * sum(matches) / len(matches):.1f}" if matches else "",
        f"{get_median(times):.1f}",
        f"{times[-1]:.1f}",
        f"{max(trial.megabytes for trial in trials):.0f}",
    ]


def print_precision(confident_counts: Counter[bool]) -> None:
    fraction = confident_counts[True] / max(1, confident_counts.total())
    print(f"\nAt a confidence of {MIN_CONFIDENCE} or more, {fraction:.1%} of the tokens are right.")


def measure_solved_cases(
    directories: list[Path], seeds: int, options: list[str], confident_counts: Counter
) -> Iterator[list[object]]:
    for directory in directories:
        trials = run_trials(directory, seeds, options)
        confident_counts.update(get_median(trials).confident_matches)
        yield [directory.name, *format_trials(trials, (trial.search_seconds for trial in trials))]


def join_letters(values: Iterable[str | None]) -> str:
    return "".join(normalize_value(value) or "" for value in values)


def read_expected_letters(ciphers: Path, files: list[Path], source: str) -> list[str]:
    if source.startswith("solved"):
        return [join_letters(value for _, value in read_truth(ciphers / source))]
    with run_command("decode", *files, "--key", next(ciphers.glob(source)), "--json") as run:
        return [
            join_letters(token["value"] for token in result["tokens"])
            for result in run.read_results()
        ]


def format_percent_read(result: dict, reading: str) -> str:
    found = join_letters(token["value"] for token in result["tokens"]) if result["reading"] else ""
    blocks = difflib.SequenceMatcher(None, found, reading, autojunk=False).get_matching_blocks()
    return f"{100 * sum(block.size for block in blocks) / len(reading):.0f}"


def measure_raw_records(ciphers: Path, groups: list[str]) -> Iterator[list[object]]:
    for group in groups:
        files = [
            max(ciphers.glob(f"transcriptions/{record}[-.]*"), key=str) for record in group.split()
        ]
        with run_command("solve", *files, "--same-key", "--json") as run:
            results = list(run.read_results())
        known = (
            read_expected_letters(ciphers, files, source) if (source := RAW_SOURCES[group]) else []
        )
        yield [
            ", ".join(record.partition("-")[0] for record in group.split()),
            ", ".join(map(format_percent_read, results, known, strict=False)),
            results[0]["verdict"],
            f"{results[0]['search_seconds']:.1f}",
            f"{run.peak_megabytes:.0f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", help="cores for the first table; the default is all")
    options = parser.parse_args()
    jobs = ["--jobs", options.jobs] if options.jobs else []

    def is_selected(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in options.patterns)

    ciphers, confident_counts = options.data / "ciphers", Counter()
    cases = sorted(ciphers.glob("solved/*/case.json"))
    directories = [case.parent for case in cases if is_selected(case.parent.name)]
    print_table(
        ["Cipher", *TRIAL_HEADER],
        measure_solved_cases(directories, options.seeds, jobs, confident_counts),
    )
    print_precision(confident_counts)
    print_table(RAW_HEADER, measure_raw_records(ciphers, [*filter(is_selected, RAW_SOURCES)]))


if __name__ == "__main__":
    main()
