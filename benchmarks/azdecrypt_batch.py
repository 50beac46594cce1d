"""Letter accuracy on AZdecrypt's own batch of English homophonic ciphers, on one thread.

    python -m benchmarks.azdecrypt_batch BATCH_FILE [--every N] [--seconds SECONDS...]

BATCH_FILE is `Ciphers/Batch/1000 ciphers accuracy batch.txt` of AZdecrypt's repository.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import decifra
from benchmarks.common import print_table
from benchmarks.grid import compute_letter_accuracy

BANDS = {"Under 2.5": (0, 2.5), "2.5 to 4": (2.5, 4), "Over 4": (4, 1e9), "All": (0, 1e9)}
_CASE = re.compile(r"output_sub_directory=\S+\s+([\d\s]+)solution_plaintext=([A-Z\s]+)")


def read_batch(path: Path) -> Iterator[dict]:
    """Yield each cipher with its plaintext and its tokens for each symbol."""
    for cipher, plaintext in _CASE.findall(path.read_text(encoding="utf-8-sig")):
        symbols = cipher.split()
        yield {
            "cipher": " ".join(symbols),
            "plaintext": "".join(plaintext.split()).lower(),
            "density": len(symbols) / len(set(symbols)),
        }


def measure_accuracy(case: dict, seconds: float) -> float:
    """Return the fraction of right letters. Like AZdecrypt, decifra is told the kind of cipher."""
    solution = decifra.solve(
        decifra.parse_document(case["cipher"]),
        family="substitution",
        letters_only=True,
        language="en",
        year=2000,
        jobs=1,
        time_limit=seconds,
    )
    return compute_letter_accuracy(solution.plaintext, case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch", type=Path)
    parser.add_argument("--every", type=int, default=10, help="use every N-th cipher")
    parser.add_argument("--seconds", type=float, nargs="+", default=[2.0, 0.2])
    options = parser.parse_args()
    cases = list(read_batch(options.batch))[:: options.every]
    results = [[measure_accuracy(case, seconds) for case in cases] for seconds in options.seconds]
    rows = []
    for name, (low, high) in BANDS.items():
        indices = [index for index, case in enumerate(cases) if low <= case["density"] < high]
        means = (mean([row[index] for index in indices] or [0]) for row in results)
        rows.append([name, len(indices), *(f"{100 * accuracy:.1f}" for accuracy in means)])
    limits = (f"{seconds:g} s" for seconds in options.seconds)
    print_table(["Tokens for each symbol", "Ciphers", *limits], rows)


if __name__ == "__main__":
    main()
