"""Letter accuracy of `solve --method thesis` on the grid's 1,000 letters with two homophones.

    python -m benchmarks.thesis_solver DATA_DIRECTORY [--ciphers N] [--order N] [--max-steps N]

"Expected" is the accuracy that the solver's confidences predict.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import decifra
from benchmarks.common import print_table
from benchmarks.grid import compute_letter_accuracy, read_grid_cases

type Measurement = tuple[float, float, float]  # Accuracy in %, expected accuracy in %, CPU seconds.


def measure_case(case: dict, solve_options: dict) -> Measurement:
    document, start_time = decifra.parse_document(case["cipher"]), time.process_time()
    solution = decifra.solve(
        document, method="thesis", language="de", year=case["year"], jobs=1, **solve_options
    )
    accuracy = compute_letter_accuracy(solution.plaintext, case)
    expected_accuracy = mean(token.confidence for token in solution.tokens)
    return 100 * accuracy, 100 * expected_accuracy, time.process_time() - start_time


def format_row(label: object, measurements: list[Measurement]) -> list[object]:
    columns = zip(*measurements, strict=True)
    return [label, len(measurements), *(f"{mean(column):.1f}" for column in columns)]


def measure_centuries(
    cases_by_century: dict[int, list[dict]], solve_options: dict
) -> Iterator[list[object]]:
    """Yield a row for each century, and one for all."""
    all_measurements = []
    for century, cases in sorted(cases_by_century.items()):
        measurements = [measure_case(case, solve_options) for case in cases]
        all_measurements += measurements
        yield format_row(century, measurements)
    yield format_row("All", all_measurements)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ciphers", type=int, default=2, help="of each century")
    parser.add_argument("--order", type=int)
    parser.add_argument("--max-steps", type=int, help="the budget of each solve")
    options = parser.parse_args()
    cases_by_century = defaultdict(list)
    for case in read_grid_cases(options.data):
        if (case["length"], case["homophones"]) == (1000, "two"):
            cases = cases_by_century[case["year"] // 100 * 100]
            if len(cases) < options.ciphers:
                cases.append(case)
    solve_options = {"order": options.order, "max_steps": options.max_steps}
    header = ["Century", "Ciphers", "Accuracy", "Expected", "CPU seconds"]
    print_table(header, measure_centuries(cases_by_century, solve_options))


if __name__ == "__main__":
    main()
