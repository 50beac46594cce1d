"""Run the small inputs that show how people write ciphers and keys, and check each result.

    python -m benchmarks.cases DATA_DIRECTORY [PATTERN...] [--language CODE] [--year YEAR]

Each directory in `cases/` has a `case.json` with a command's `arguments` and its
`expected_plaintext`. A case passes if the command's `plaintext` has exactly those letters, and the
result is `solved` or `opens`, or if it allows a refusal and gets one. A case whose
`expected` allows `partial` also passes with that verdict and most letters right.
The exit status is 1 if a case fails.
"""

import argparse
import difflib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table
from benchmarks.processes import run_command

_MAX_ERROR_LENGTH = 120  # characters of an error message in the table
_MIN_PARTIAL_ACCURACY = 0.5  # exclusive: "most letters right"


class CaseResult(NamedTuple):
    """One row of the table."""

    name: str
    verdict: str  # or the error message, if the command failed
    accuracy: float = 0.0  # matching letters over the length of the longer text
    seconds: float = 0.0
    allows_partial: bool = False

    @property
    def has_passed(self) -> bool:
        """Whether the command read as much as the case expects, or rightly refused."""
        if self.verdict == "partial":
            return self.allows_partial and self.accuracy > _MIN_PARTIAL_ACCURACY
        return self.verdict == "refused" or (
            self.verdict in ("solved", "opens") and self.accuracy == 1
        )


def compute_letter_accuracy(plaintext: str, expected_plaintext: str) -> float:
    """Return the fraction of matching letters. An unknown value in `plaintext` is an error."""
    actual = [character for character in plaintext if character.isalpha() or character == "?"]
    expected = list(filter(str.isalpha, expected_plaintext.lower()))
    matcher = difflib.SequenceMatcher(None, list(map(str.lower, actual)), expected, autojunk=False)
    match_count = sum(block.size for block in matcher.get_matching_blocks())
    return match_count / max(len(actual), len(expected), 1)


def run_case(directory: Path, options: Sequence[str]) -> CaseResult:
    """Run the command of the case in `directory`, with the additional `options`."""
    case = json.loads((directory / "case.json").read_text(encoding="utf-8"))
    try:
        with chdir(directory), run_command(*case["arguments"], *options, "--json") as run:
            (record,) = run.read_results()
    except RuntimeError as error:
        refusal = re.search(r"refusal that names (\w+) is acceptable", case.get("expected", ""))
        if refusal and refusal[1] in str(error):
            return CaseResult(directory.name, "refused")
        return CaseResult(directory.name, " ".join(str(error).split())[:_MAX_ERROR_LENGTH])
    verdict = record.get("verdict") or ("opens" if record["opens"] else "does not open")
    accuracy = compute_letter_accuracy(record["plaintext"], case["expected_plaintext"])
    allows_partial = bool(re.search(r"\b(at least|or) partial", case.get("expected", ""), re.I))
    return CaseResult(directory.name, verdict, accuracy, run.seconds, allows_partial)


def main(arguments: Sequence[str] | None = None) -> int:
    """Print a row for each selected case, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="names of cases, with wildcards")
    parser.add_argument("--language", help="passed to each command")
    parser.add_argument("--year", help="passed to each command")
    parser.add_argument("--seed", help="passed to each command; only `solve` accepts it")
    parsed = parser.parse_args(arguments)
    options = [
        f"--{name}={value}"
        for name in ("language", "year", "seed")
        if (value := getattr(parsed, name))
    ]
    directories = [
        path.parent
        for path in sorted(parsed.data_directory.resolve().glob("cases/*/case.json"))
        if any(fnmatch(path.parent.name, pattern) for pattern in parsed.patterns)
    ]
    if not directories:
        parser.error(f"no case in {parsed.data_directory / 'cases'} matches {parsed.patterns}")
    outcomes: list[bool] = []

    def generate_rows() -> Iterator[list[str]]:
        for directory in directories:
            result = run_case(directory, options)
            outcomes.append(result.has_passed)
            figures = f"{result.accuracy:.3f}", f"{result.seconds:.1f}"
            yield [result.name, "pass" if result.has_passed else "FAIL", result.verdict, *figures]

    print_table(["Case", "Result", "Verdict", "Letter accuracy", "Seconds"], generate_rows())
    print(f"\n{sum(outcomes)} of {len(outcomes)} cases pass.")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
