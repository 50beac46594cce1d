"""`decifra solve` with no option on the archival ciphers, most of which are nomenclators.

    python -m benchmarks.archival DATA_DIRECTORY [PATTERN...] [--groups GROUP...] [--seeds N]
        [--jobs N] [--language CODE] [--year YEAR] [--shuffled] [--pins]

Each cipher has the median of its seeds, and the seconds of the whole command. `--shuffled` also
solves a copy with its tokens shuffled. `--pins` gives each cipher that was not read more and more
true values, the most frequent symbols first, until half of the other tokens are right.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from itertools import batched
from pathlib import Path
from statistics import mean, median

from benchmarks.common import is_wrong_verdict, print_table, read_truth
from benchmarks.real import (
    RAW_HEADER,
    TRIAL_HEADER,
    Trial,
    Truth,
    format_trials,
    get_median,
    measure_raw_records,
    print_precision,
    run_trial,
    run_trials,
)

GROUPS = ("letters", "long", "short", "too-short")
MIN_MULTI_LETTER_FRACTION = 0.2  # A key with fewer such tokens is in the group "letters".
MIN_TOKENS_PER_SYMBOL = {"long": 5, "short": 2.5, "too-short": 0}
RAW_RECORDS = "r784 r741 r805"  # DECODE transcriptions that share a nomenclator.
MIN_READ_ACCURACY = 0.5
PIN_COUNTS = (3, 5, 10, 20, 40, 80)
TOKENS_PER_LINE = 25
SOLVE_FLAGS = ("--jobs", "--language", "--year")  # They do not apply to `RAW_RECORDS`.

type TrialsByCase = dict[Path, list[Trial]]  # The result of `run_trials` for each directory.


def classify_case(directory: Path) -> str:
    """Return the one of `GROUPS` to which the case in `directory` belongs."""
    case = json.loads((directory / "case.json").read_text(encoding="utf-8"))
    if case["multi_letter_share"] < MIN_MULTI_LETTER_FRACTION:
        return "letters"
    ratio = case["tokens"] / case["distinct_symbols"]
    return next(group for group, minimum in MIN_TOKENS_PER_SYMBOL.items() if ratio >= minimum)


def measure_cases(
    directories: Iterable[Path], seed_count: int, options: Sequence[str], results: TrialsByCase
) -> Iterator[list[object]]:
    """Yield a row for each case, and add its trials to `results`."""
    for directory in directories:
        results[directory] = trials = run_trials(directory, seed_count, options)
        cells = format_trials(trials, (trial.command_seconds for trial in trials))
        confident_count = len(get_median(trials).confident_matches)
        yield [directory.name, classify_case(directory), *cells, confident_count]


def summarize_groups(results: TrialsByCase) -> Iterator[list[object]]:
    """Yield a row for each group that has a case in `results`."""
    for group in GROUPS:
        cases = [trials for path, trials in results.items() if classify_case(path) == group]
        if not cases:
            continue
        medians = [*map(get_median, cases)]
        times = [trial.command_seconds for trial in medians if trial.accuracy >= MIN_READ_ACCURACY]
        yield [
            group,
            len(cases),
            f"{mean(trial.accuracy for trial in medians):.3f}",
            f"{min(trial.accuracy for trial in medians):.3f}",
            len(times),
            f"{median(times):.1f}" if times else "",
            sum(is_wrong_verdict(t.verdict, t.accuracy) for trials in cases for t in trials),
        ]


def measure_shuffled_copies(
    directories: Iterable[Path], options: Sequence[str]
) -> Iterator[list[object]]:
    """Yield the verdict on each cipher's true tokens in a random order."""
    for directory in directories:
        truth = read_truth(directory)
        random.Random(0).shuffle(truth)
        lines = batched((symbol for symbol, _ in truth), TOKENS_PER_LINE, strict=False)
        with tempfile.TemporaryDirectory() as output_directory:
            path = Path(output_directory) / "shuffled.txt"
            path.write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
            trial = run_trial(path, truth, 0, options)
        confident_count = len(trial.confident_matches)
        yield [directory.name, trial.verdict, confident_count, f"{trial.command_seconds:.1f}"]


def rank_true_pins(truth: Truth) -> list[tuple[str, str]]:
    """Return each known symbol with its usual value, the most frequent first."""
    pins: dict[str, str] = {}
    for (symbol, value), _ in Counter(map(tuple, truth)).most_common():
        if value is not None:
            pins.setdefault(symbol, value)
    return list(pins.items())


def run_pinned_trial(directory: Path, pins: Mapping[str, str], options: Sequence[str]) -> Trial:
    """Solve with `pins`, and score only the other symbols. A digit stream is given segmented."""
    truth = [(symbol, None if symbol in pins else value) for symbol, value in read_truth(directory)]
    path = directory / "segmented.txt"
    pin_options = [f"--pin={symbol}={format_pin_value(value)}" for symbol, value in pins.items()]
    path = path if path.exists() else directory / "cipher.txt"
    return run_trial(path, truth, 0, [*options, *pin_options])


def format_pin_value(value: str) -> str:
    """Return the true `value` as `--pin` takes it. Capitals would make it a name."""
    return {"": "<NULL>", " ": "<SPACE>"}.get(value, value.lower())


def measure_pins(directories: Iterable[Path], options: Sequence[str]) -> Iterator[list[object]]:
    """Yield for each cipher the first of `PIN_COUNTS` with which it is read."""
    for directory in directories:
        pins, accuracies, required_count = rank_true_pins(read_truth(directory)), [], "none"
        for count in (count for count in PIN_COUNTS if count < len(pins)):
            accuracy = run_pinned_trial(directory, dict(pins[:count]), options).accuracy
            accuracies.append(f"{count}: {accuracy:.2f}")
            if accuracy >= MIN_READ_ACCURACY:
                required_count = str(count)
                break
        yield [directory.name, required_count, ", ".join(accuracies)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the ciphers' names")
    parser.add_argument("--groups", nargs="+", choices=[*GROUPS, "raw"], default=[*GROUPS, "raw"])
    parser.add_argument("--seeds", type=int, default=3)
    for flag in SOLVE_FLAGS:
        parser.add_argument(flag, dest=flag, metavar="VALUE", help="passed to `decifra solve`")
    parser.add_argument("--shuffled", action="store_true")
    parser.add_argument("--pins", action="store_true")
    options = parser.parse_args()
    solve_options = [f"{flag}={value}" for flag in SOLVE_FLAGS if (value := vars(options)[flag])]

    def is_selected(name: str, group: str) -> bool:
        return group in options.groups and any(fnmatch(name, glob) for glob in options.patterns)

    cipher_directory = options.data / "ciphers"
    cases = [path.parent for path in cipher_directory.glob("archival/*/case.json")]
    directories = [case for case in cases if is_selected(case.name, classify_case(case))]
    directories.sort(key=lambda directory: (classify_case(directory), directory.name))
    has_raw_records = is_selected(RAW_RECORDS, "raw")
    if not (directories or has_raw_records):
        parser.error(f"no cipher in {cipher_directory / 'archival'} matches {options.patterns}")

    results: TrialsByCase = {}
    rows = measure_cases(directories, options.seeds, solve_options, results)
    print_table(["Cipher", "Group", *TRIAL_HEADER, "Sure tokens"], rows)
    header = ["Group", "Ciphers", "Mean accuracy", "Lowest", "Read", "Their median seconds"]
    print_table([*header, "Wrong verdicts"], summarize_groups(results))
    medians = {directory: get_median(trials) for directory, trials in results.items()}
    print_precision(Counter(x for trial in medians.values() for x in trial.confident_matches))
    if has_raw_records:
        print_table(RAW_HEADER, measure_raw_records(cipher_directory, [RAW_RECORDS]))
    if options.shuffled:
        header = ["Shuffled copy", "Verdict", "Sure tokens", "Seconds"]
        print_table(header, measure_shuffled_copies(directories, solve_options))
    if options.pins:
        unread = [path for path, trial in medians.items() if trial.accuracy < MIN_READ_ACCURACY]
        header = ["Unread cipher", "Pins needed", "Accuracy of the other tokens, by pins"]
        print_table(header, measure_pins(unread, solve_options))


if __name__ == "__main__":
    main()
