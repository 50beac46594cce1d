"""Refit the logistic model of a key's confidence, on which the verdict rests.

    python -m benchmarks.verdict_fit DATA_DIRECTORY [--passages N] [--max-steps N] [--seed N]

Each passage gives one cipher of each kind, with a random length around the limit of what can be
solved, and one negative control. The script prints the fitted fields of `CalibrationConfig` beside
the current ones, with the log loss of each set. It changes no file.

The passages are from the `train` split, so that `test` is only for evaluation. The shipped models
have seen them, so check new coefficients with `benchmarks.generated`.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, xlogy

import decifra
from benchmarks.common import normalize_value, print_table
from benchmarks.generated import CIPHER_KINDS, CONTROLS, Passage, create_truth, sample_passages
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.pipeline import SubstitutionSolver
from decifra.documents import cut
from decifra.models.registry import find_model
from decifra.search.budget import SearchBudget
from decifra.search.calibration import (
    CALIBRATION,
    compute_evidence_feature,
    compute_language_probability,
)
from decifra.search.context import SearchContext

FITTED_FIELDS = ("intercept", "evidence_slope", "flexible_key_penalty")
LETTER_KINDS = [
    (100, {"homophones": "simple"}),
    (250, {"homophones": "two"}),
    (350, {"homophones": "uneven"}),
]
LENGTH_FACTOR_RANGE = (0.3, 1.2)
CONTROL_LENGTH_RANGE = (60, 700)  # In characters.
PRIOR_SCALE = 10.0  # The standard deviation of a weak prior, which keeps a small fit finite.
MIN_PROBABILITY = 1e-9


class Observation(NamedTuple):
    """The features of one solve, and the key confidence that would have been right."""

    evidence_feature: float
    is_flexible_key: bool
    language_probability: float
    target: float


def generate_ciphers(
    passages: Sequence[Passage], rng: random.Random
) -> Iterator[tuple[str, list[str], list[str | None] | None]]:
    """Yield each cipher's language, symbols and true values; a control has no true values."""
    kinds = LETTER_KINDS + [kind for kind in CIPHER_KINDS.values() if "stream" not in kind[1]]
    for language, text in passages:
        for length, options in kinds:
            plaintext = text[: round(length * rng.uniform(*LENGTH_FACTOR_RANGE))]
            seed = rng.getrandbits(32)
            encryption = decifra.encrypt(plaintext, language=language, seed=seed, **options)
            yield language, encryption.symbols, [value for _, value in create_truth(encryption)]
        plaintext = text[: rng.randint(*CONTROL_LENGTH_RANGE)]
        encryption = decifra.encrypt(plaintext, language=language, seed=rng.getrandbits(32))
        yield language, rng.choice(list(CONTROLS.values()))(encryption, rng), None


def observe_solve(
    language: str, symbols: list[str], true_values: list[str | None] | None, max_steps: int | None
) -> Observation:
    """Solve one cipher. The target is the factor that would calibrate its token confidences."""
    tokens = cut(decifra.parse_document(" ".join(symbols)), "space").tokens
    context = SearchContext(0, SearchBudget(max_steps=max_steps))
    solver = SubstitutionSolver(context, {find_model(language): 1.0}, Hints())
    assessment = solver.solve_ciphertext([EncodedCiphertext.from_tokens(tokens)])
    problem, evidence = assessment.candidate.problem, assessment.evidence
    target = 0.0
    if true_values is not None and assessment.key_confidence > 0:
        values = problem.decrypt_tokens(assessment.candidate)
        is_scored = np.array([value is not None for value in true_values])
        right_count = sum(
            expected is not None and normalize_value(value) == normalize_value(expected)
            for value, expected in zip(values, true_values, strict=True)
        )
        expected_count = assessment.token_confidences[is_scored].sum() / assessment.key_confidence
        target = min(1.0, right_count / max(1.0, expected_count))
    return Observation(
        compute_evidence_feature(evidence),
        problem.has_units,
        compute_language_probability(evidence),
        target,
    )


def compute_log_loss(
    coefficients: NDArray[np.float64], observations: Sequence[Observation]
) -> float:
    """Return the mean cross-entropy, in nats, of the model with the `FITTED_FIELDS` given."""
    features, is_flexible, language_probabilities, targets = np.array(observations, float).T
    intercept, slope, penalty = coefficients
    log_odds = intercept + slope * features - penalty * is_flexible
    confidences = language_probabilities * expit(log_odds)
    confidences = confidences.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    return -float(np.mean(xlogy(targets, confidences) + xlogy(1 - targets, 1 - confidences)))


def fit_coefficients(observations: Sequence[Observation]) -> NDArray[np.float64]:
    """Return the most probable values of `FITTED_FIELDS`. Each cipher has the same weight."""

    def compute_objective(coefficients: NDArray[np.float64]) -> float:
        prior_cost = coefficients @ coefficients / (2 * PRIOR_SCALE**2)
        return len(observations) * compute_log_loss(coefficients, observations) + prior_cost

    return minimize(compute_objective, np.zeros(len(FITTED_FIELDS))).x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--passages", type=int, default=48, help="each gives 10 ciphers")
    parser.add_argument("--max-steps", type=int, help="the budget of each solve")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    passages = sample_passages(options.data, "train", options.passages, options.seed)
    observations = [
        observe_solve(*cipher, options.max_steps)
        for cipher in generate_ciphers(passages, random.Random(options.seed))
    ]
    coefficient_sets = {
        "Current": np.array([getattr(CALIBRATION, name) for name in FITTED_FIELDS]),
        "Fitted": fit_coefficients(observations),
    }
    print_table(
        ["Coefficients", *FITTED_FIELDS, f"Log loss on {len(observations)} ciphers"],
        (
            [
                name,
                *(f"{value:.2f}" for value in coefficients),
                f"{compute_log_loss(coefficients, observations):.4f}",
            ]
            for name, coefficients in coefficient_sets.items()
        ),
    )


if __name__ == "__main__":
    main()
