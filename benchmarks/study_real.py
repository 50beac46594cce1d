"""Apply a study's models to the real ciphers of its language: token accuracy and estimated period.

python -m benchmarks.study_real DATA_DIRECTORY STUDY_DIRECTORY [--order N] [--max-steps N]
"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import decifra
from benchmarks.common import compute_token_accuracy, print_table, read_truth
from decifra.models.model import LanguageModel
from decifra.study.attacks import compute_text_cost
from decifra.study.preparation import open_study_model
from decifra.study.settings import ALL_PERIODS
from decifra.study.store import StudyDesign, open_store

MAX_TOKEN_COUNT = 5000  # Longer cases only repeat the shorter ones of their family.


def evaluate_real_ciphers(
    data: Path, design: StudyDesign, models: list[LanguageModel], max_steps: int
) -> Iterator[list[object]]:
    """Yield each cipher's name, year, accuracy with each of `models`, and estimated period."""
    for case_path in sorted(data.glob("ciphers/solved/*/case.json")):
        case = json.loads(case_path.read_text(encoding="utf-8"))
        if case["language"] != design.settings.language or case["tokens"] > MAX_TOKEN_COUNT:
            continue
        cipher_path, truth = case_path.with_name("cipher.txt"), read_truth(case_path.parent)
        solutions = {
            model.name: decifra.solve(cipher_path, model=model, max_steps=max_steps, jobs=1)
            for model in models
        }
        accuracies = (
            f"{100 * compute_token_accuracy(truth, solution.tokens):.0f}"
            for solution in solutions.values()
        )
        # The reading by the model of all periods favours none of them.
        letters = "".join(filter(str.isalpha, solutions[ALL_PERIODS].plaintext))
        period_models = (model for model in models if model.name in design.periods)
        best_model = min(period_models, key=partial(compute_text_cost, letters))
        yield [case_path.parent.name, case["year"], *accuracies, best_model.name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("study", type=Path)
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--max-steps", type=int, default=40_000_000)
    options = parser.parse_args()
    with open_store(options.study) as store:
        design = store.read_design()
    models = [
        open_study_model(options.study, name, summary, options.order)
        for name, summary in design.models.items()
    ]
    header = ["Cipher", "Year", *design.models, "Dated to"]
    print_table(header, evaluate_real_ciphers(options.data, design, models, options.max_steps))


if __name__ == "__main__":
    main()
