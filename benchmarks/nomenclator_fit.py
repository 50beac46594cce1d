"""Refit the logistic models of a nomenclator's confidences, on generated ciphers.

    python -m benchmarks.nomenclator_fit DATA_DIRECTORY [--models DIRECTORY] [--languages CODE...]
        [--ciphers N] [--seed N]

The plaintexts are from `train-letters`. The shipped models have seen that text, so `--models`
should name a directory of model files that were built without it. Each cipher gets one key from a
brief search, so that keys of every quality occur. The script prints the fitted coefficients of
`AssessmentConfig` beside the current ones, and the verdicts under each set. It changes no file.
"""

import argparse
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, xlogy

import decifra
from benchmarks.common import is_wrong_verdict, normalize_value, print_table
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.encryption.nomenclator import KEY_LAYOUTS
from decifra.ciphers.substitution.nomenclator.assessment import (
    CONFIG,
    compute_key_features,
    estimate_total_evidence,
    sample_posteriors,
)
from decifra.ciphers.substitution.nomenclator.portfolio import weigh_profiles
from decifra.ciphers.substitution.nomenclator.problem import (
    NomenclatorCandidate,
    NomenclatorProblem,
)
from decifra.documents import cut
from decifra.models.corpus import read_corpus
from decifra.models.model import LanguageModel
from decifra.models.registry import SHIPPED_DIRECTORY, find_model
from decifra.models.storage import MODEL_SUFFIX
from decifra.models.units.inventory import Category
from decifra.models.units.profiles import PROFILES
from decifra.search.budget import SearchBudget
from decifra.search.calibration import decide_verdict
from decifra.search.candidate import get_cost
from decifra.search.protocols import Evidence

TOKEN_COUNT_RANGE = (200, 1800)
TOKENS_PER_SYMBOL_RANGE = (2, 10)
ERROR_FRACTION_RANGE = (0.02, 0.08)  # Half are other codes of the text, half misread characters.
MAX_NULL_FRACTION, MAX_NAME_FRACTION = 0.06, 0.12
CHARACTERS_PER_TOKEN = 4  # More than any profile needs.
MAX_ATTEMPT_COUNT = 200
# The key sources of consecutive ciphers. Their number is coprime to most numbers of languages.
KEY_SOURCES = ("search", "corrupted", "search", "shuffled", "corrupted", "language", "corrupted")
CORRUPTED_FRACTION_RANGE = (0.2, 0.95)  # Of the symbols.
ANNEALING_COUNT, ANNEALING_SWEEP_COUNT = 3, 24

PRIOR_SCALE = 3.0  # The standard deviation of a weak prior on each coefficient.
OBSERVATIONS_PER_CIPHER = 20  # A cipher's tokens count as this many independent observations.
MIN_PROBABILITY = 1e-9
MIN_UNRIVALLED_PROBABILITY = 0.95
HIGH_CONFIDENCE = 0.9
ACCURACY_BOUNDS = (0, 0.2, 0.4, 0.7, 0.8, 0.9, 1)
VERDICTS = ("solved", "partial", "unsolved")


class GeneratedCipher(NamedTuple):
    """The written code and the true value of each token."""

    symbols: list[str]
    values: list[str | None]


class Coefficients(NamedTuple):
    """The fields `key_coefficients` and `value_coefficients` of `AssessmentConfig`."""

    key: NDArray[np.float64]
    value: NDArray[np.float64]


class Observation(NamedTuple):
    """One assessed key. Each symbol has its most probable known value."""

    key_source: str
    evidence: Evidence
    key_features: NDArray[np.float64]
    value_features: NDArray[np.float64]  # [symbol, feature]
    may_be_word: NDArray[np.bool]  # [symbol]
    token_counts: NDArray[np.int32]  # [symbol]
    correct_counts: NDArray[np.float64]  # [symbol]: its tokens whose true value is that value
    has_no_rival: NDArray[np.bool]  # [symbol]


class Outcome(NamedTuple):
    """What the user would see of an `Observation` under some coefficients."""

    verdict: str
    accuracy: float
    expected_accuracy: float
    confident_count: int
    confident_correct_count: float


def generate_cipher(text: str, language: str, rng: random.Random) -> GeneratedCipher:
    """Encrypt a random passage of `text` with a random kind of key, within the ranges above.

    As in a decipherment, a wrong code has its value in the key, if the key has that code.
    """
    for _ in range(MAX_ATTEMPT_COUNT):
        token_count = round(math.exp(rng.uniform(*map(math.log, TOKEN_COUNT_RANGE))))
        length, error_fraction = (
            CHARACTERS_PER_TOKEN * token_count,
            rng.uniform(*ERROR_FRACTION_RANGE),
        )
        start = rng.randrange(max(1, len(text) - length))
        encryption = decifra.encrypt(
            text[start : start + length],
            language=language,
            profile=rng.choice(list(PROFILES)),
            layout=rng.choice(KEY_LAYOUTS),
            homophones=rng.choice(("simple", "two", "uneven")),
            nulls=max(0, rng.uniform(-MAX_NULL_FRACTION / 2, MAX_NULL_FRACTION)),
            names=rng.uniform(0, MAX_NAME_FRACTION),
            slips=error_fraction / 2,
            seed=rng.getrandbits(32),
        )
        symbols = [
            misread_code(code, rng) if rng.random() < error_fraction / 2 else code
            for code in encryption.symbols[:token_count]
        ]
        min_ratio, max_ratio = TOKENS_PER_SYMBOL_RANGE
        if min_ratio <= len(symbols) / len(set(symbols)) <= max_ratio:
            values = map(encryption.key.get, symbols, encryption.values, strict=False)
            return GeneratedCipher(symbols, list(values))
    raise ValueError(f"no {language} passage has {TOKENS_PER_SYMBOL_RANGE} tokens for each symbol")


def misread_code(code: str, rng: random.Random) -> str:
    """Return `code` with one character replaced by a digit."""
    index = rng.randrange(len(code))
    return code[:index] + rng.choice("123456789") + code[index + 1 :]


def find_key(
    problem: NomenclatorProblem, cipher: GeneratedCipher, key_source: str, rng: random.Random
) -> NomenclatorCandidate:
    """Return a refined key, from a cold start or from a corrupted copy of the true key."""
    seed, should_stop = rng.getrandbits(60), lambda: False
    if key_source in ("search", "shuffled"):
        start = problem.start_from_beliefs(0, True, seed, should_stop)
    else:
        table = dict(zip(cipher.symbols, cipher.values, strict=True))
        codes = rng.sample(list(table), round(rng.uniform(*CORRUPTED_FRACTION_RANGE) * len(table)))
        table |= zip(codes, rng.sample([table[code] for code in codes], len(codes)), strict=True)
        start = problem.descend_from_table(table, seed, should_stop)
    for index in range(ANNEALING_COUNT):
        annealed = problem.anneal_candidate(start, ANNEALING_SWEEP_COUNT, seed + index, should_stop)
        start = min(start, annealed, key=get_cost)
    return start


def observe_key(
    cipher: GeneratedCipher, model: LanguageModel, key_source: str, rng: random.Random
) -> Observation:
    """Find and assess one key for `cipher`."""
    if key_source == "shuffled":
        pairs = rng.sample(list(zip(*cipher, strict=True)), len(cipher.symbols))
        cipher = GeneratedCipher(*map(list, zip(*pairs, strict=True)))
    tokens = cut(decifra.parse_document(" ".join(cipher.symbols)), "space").tokens
    ciphertext = EncodedCiphertext.from_tokens(tokens)
    weights = weigh_profiles(ciphertext)
    (profile,) = rng.choices(list(weights), list(weights.values()))
    best = find_key(NomenclatorProblem(ciphertext, model, profile), cipher, key_source, rng)
    posteriors, space = sample_posteriors([best], SearchBudget(jobs=1)), best.problem.space
    values = posteriors.values[:, 0]
    texts = [normalize_value(space.get_text(value)) for value in values.tolist()]
    is_correct = [
        texts[symbol] == normalize_value(expected)
        for symbol, expected in zip(ciphertext.symbols.tolist(), cipher.values, strict=True)
    ]
    is_word = np.isin(space.categories[values], range(Category.SHORT_WORD, Category.NULL))
    return Observation(
        key_source,
        estimate_total_evidence(best),
        compute_key_features(best),
        posteriors.compute_features(best),
        is_word | (posteriors.unknown_probabilities > 0.5),
        ciphertext.token_counts,
        np.bincount(ciphertext.symbols, is_correct),
        posteriors.probabilities[:, 0] > MIN_UNRIVALLED_PROBABILITY,
    )


def iter_observations(
    data_directory: Path, models: Mapping[str, LanguageModel], seed: int
) -> Iterator[Observation]:
    """Yield observations without end, from the languages of `models` in turn."""
    rng, texts = random.Random(seed), {}
    for language in models:
        documents = read_corpus(data_directory / "corpora" / language / "train-letters.jsonl.xz")
        texts[language] = " ".join(document.text for document in documents)
    for language, key_source in zip(cycle(models), cycle(KEY_SOURCES)):
        model = models[language]
        if key_source == "language":
            others = [other for other in models.values() if other is not model]
            if not others:
                continue
            model = rng.choice(others)
        yield observe_key(generate_cipher(texts[language], language, rng), model, key_source, rng)


def compute_cross_entropy(
    confidences: NDArray[np.float64], correct_counts: NDArray[np.float64], counts: NDArray[np.int32]
) -> float:
    """Return the nats per token, if `correct_counts` of `counts` tokens are right."""
    confidences = np.clip(confidences, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    logs = xlogy(correct_counts, confidences) + xlogy(counts - correct_counts, 1 - confidences)
    return float(-np.sum(logs) / max(1, np.sum(counts)))


def compute_log_loss(coefficients: Coefficients, observations: Sequence[Observation]) -> float:
    """Return the cross-entropy of the confidences in nats per token, averaged over the ciphers."""
    total = 0.0
    for observation in observations:
        confidences = expit(observation.value_features @ coefficients.value)
        confidences *= expit(observation.key_features @ coefficients.key)
        counts = observation.correct_counts, observation.token_counts
        total += compute_cross_entropy(confidences, *counts)
    return total / len(observations)


def compute_key_log_loss(coefficients: Coefficients, observations: Sequence[Observation]) -> float:
    """Return the same for the key's confidence alone, on the tokens whose value has no rival."""
    total = 0.0
    for observation in observations:
        confidence = expit(observation.key_features @ coefficients.key)
        correct_count = observation.correct_counts @ observation.has_no_rival
        token_count = observation.token_counts @ observation.has_no_rival
        total += compute_cross_entropy(confidence, correct_count, token_count)
    return total / len(observations)


def fit_coefficients(observations: Sequence[Observation]) -> Coefficients:
    """Return the most probable coefficients.

    A confidence is the product of the two models, so the key's own loss keeps them identifiable.
    """
    key_size, value_size = (
        len(observations[0].key_features),
        observations[0].value_features.shape[1],
    )

    def split_vector(vector: NDArray[np.float64]) -> Coefficients:
        return Coefficients(vector[:key_size], vector[key_size:])

    def compute_objective(vector: NDArray[np.float64]) -> float:
        weight = OBSERVATIONS_PER_CIPHER * len(observations)
        prior_cost = vector @ vector / (2 * PRIOR_SCALE**2)
        loss = compute_log_loss(split_vector(vector), observations)
        loss += compute_key_log_loss(split_vector(vector), observations)
        return weight * loss + prior_cost

    return split_vector(minimize(compute_objective, np.zeros(key_size + value_size)).x)


def compute_outcome(coefficients: Coefficients, observation: Observation) -> Outcome:
    """Apply `coefficients` as `assess_nomenclator` does."""
    key_confidence = float(expit(observation.key_features @ coefficients.key))
    probabilities = expit(observation.value_features @ coefficients.value)
    is_known = ~observation.may_be_word | (probabilities >= CONFIG.min_word_probability)
    confidences, counts = key_confidence * probabilities * is_known, observation.token_counts
    is_confident = confidences >= HIGH_CONFIDENCE
    return Outcome(
        decide_verdict(
            confidences.repeat(counts),
            is_known.repeat(counts),
            key_confidence,
            observation.evidence,
        ),
        observation.correct_counts @ is_known / counts.sum(),
        confidences @ counts / counts.sum(),
        counts @ is_confident,
        observation.correct_counts @ is_confident,
    )


def summarize_outcomes(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    """Return the row of the calibration table for `outcomes`."""
    verdicts, accuracies, expected, confident_counts, correct_counts = zip(*outcomes, strict=True)
    return [
        name,
        f"{np.mean(accuracies):.2f}",
        f"{np.mean(expected):.2f}",
        " / ".join(str(verdicts.count(verdict)) for verdict in VERDICTS),
        sum(map(is_wrong_verdict, verdicts, accuracies, strict=True)),
        sum(confident_counts),
        f"{100 * sum(correct_counts) / sum(confident_counts):.1f}" if any(confident_counts) else "",
    ]


def iter_calibration_rows(
    coefficients: Coefficients, observations: Sequence[Observation]
) -> Iterator[list[object]]:
    """Yield a row for each range of accuracy, for each kind of control, and for all keys."""
    outcomes = [compute_outcome(coefficients, observation) for observation in observations]
    bins = np.digitize([outcome.accuracy for outcome in outcomes], ACCURACY_BOUNDS[1:-1])
    sources = np.array([observation.key_source for observation in observations])
    selections = {
        f"{ACCURACY_BOUNDS[index]:.1f} to {ACCURACY_BOUNDS[index + 1]:.1f}": bins == index
        for index in range(len(ACCURACY_BOUNDS) - 1)
    }
    selections |= {"Wrong language": sources == "language", "Shuffled": sources == "shuffled"}
    for name, is_selected in selections.items():
        if is_selected.any():
            yield summarize_outcomes(name, [outcomes[i] for i in np.flatnonzero(is_selected)])
    yield summarize_outcomes("All", outcomes)


def print_report(observations: Sequence[Observation]) -> None:
    """Print the current and the fitted coefficients, and the calibration table of each set."""
    coefficient_sets = {
        "Current": Coefficients(
            np.array(CONFIG.key_coefficients), np.array(CONFIG.value_coefficients)
        ),
        "Fitted": fit_coefficients(observations),
    }
    header = ["Coefficients", "key_coefficients", "value_coefficients"]
    print_table(
        [*header, f"Log loss on {len(observations)} keys"],
        (
            [
                name,
                *(tuple(vector.round(2).tolist()) for vector in coefficients),
                f"{compute_log_loss(coefficients, observations):.4f}",
            ]
            for name, coefficients in coefficient_sets.items()
        ),
    )
    header = ["Accuracy", "Expected", "Solved / partial / unsolved", "Wrong verdicts"]
    header += [f"Tokens at {HIGH_CONFIDENCE}", "Right, %"]
    for name, coefficients in coefficient_sets.items():
        print_table(
            [f"Keys, {name.lower()}", *header], iter_calibration_rows(coefficients, observations)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, default=SHIPPED_DIRECTORY, metavar="DIRECTORY")
    parser.add_argument("--languages", nargs="+", default=["es", "fr", "it"], metavar="CODE")
    parser.add_argument("--ciphers", type=int, default=210)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    models = {
        language: find_model(name=options.models / f"{language}{MODEL_SUFFIX}")
        for language in options.languages
    }
    print_report([*islice(iter_observations(options.data, models, options.seed), options.ciphers)])


if __name__ == "__main__":
    main()
