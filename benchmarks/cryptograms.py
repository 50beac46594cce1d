"""The one-to-one search on short cryptograms and on controls, and the fit of its confidence.

    python -m benchmarks.cryptograms DATA_DIRECTORY [--each N] [--split train|test] [--languages N]

It runs that search alone. The coefficients in `OneToOneStageConfig` are fitted on `train`.
"""

import argparse
import random
import string
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from benchmarks.common import normalize_value, print_table
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.one_to_one_search import OneToOneSearch
from decifra.ciphers.substitution.one_to_one_stage import (
    KeyFeatures,
    assess_keys,
    compute_key_features,
)
from decifra.ciphers.substitution.stage_setup import create_problems
from decifra.documents import Separator
from decifra.models.corpus import read_corpus
from decifra.models.registry import find_model
from decifra.search.budget import SearchBudget
from decifra.search.calibration import CALIBRATION
from decifra.search.context import SearchContext
from decifra.text.normalization import normalize_text

type Words = list[list[str]]  # the cipher's codes

LANGUAGES = ("en", "de", "fr", "it", "es", "la")
LENGTHS = (50, 65, 80, 100)  # letters
SAMPLE_LENGTH, SAMPLE_COUNT = 20_000, 40  # characters of a document; documents
COMMON_WORD_COUNT = 300
MISSPELLING_RATE = 0.04  # of the letters; the models know every word of `train`
RIDGE_WEIGHT, NEWTON_ITERATIONS = 0.01, 30


class Outcome(NamedTuple):
    features: KeyFeatures
    accuracy: float
    verdict: str
    confidence: float


@cache
def read_words(path: Path) -> list[str]:
    """Return the unaccented words at the start of some documents of the corpus at `path`."""
    texts = [document.text[:SAMPLE_LENGTH] for document in read_corpus(path)]
    text = " ".join(random.Random(0).sample(texts, min(SAMPLE_COUNT, len(texts))))
    words = normalize_text(text, path.parent.name).split()
    unaccented = (word if word.isascii() else normalize_value(word) or "" for word in words)
    return list(filter(str.isascii, unaccented))


def sample_plaintext(words: list[str], length: int, is_rare: bool, rng: random.Random) -> list[str]:
    """Return a passage of `length` letters, without the common words if `is_rare`."""
    common_words = dict(Counter(words).most_common(COMMON_WORD_COUNT * is_rare))
    passage: list[str] = []
    for index in count(rng.randrange(len(words))):
        if (word := words[index % len(words)]) not in common_words:
            passage.append(
                "".join(
                    rng.choice(rng.choice(words)) if rng.random() < MISSPELLING_RATE else letter
                    for letter in word
                )
            )
        if sum(map(len, passage)) >= length:
            break
    return passage


def join_letters(plaintext: list[str], _rng: random.Random) -> Words:
    return [list("".join(plaintext))]


def merge_symbols(plaintext: list[str], rng: random.Random) -> Words:
    """Keep the word spaces, and write three pairs of letters with one symbol each."""
    letters = rng.sample(sorted(set("".join(plaintext))), 6)
    table = str.maketrans("".join(letters[:3]), "".join(letters[3:]))
    return [list(word.translate(table)) for word in plaintext]


def shuffle_letters(plaintext: list[str], rng: random.Random) -> Words:
    letters = "".join(plaintext)
    return [rng.sample(letters, len(letters))]


def shuffle_spaced_letters(plaintext: list[str], rng: random.Random) -> Words:
    letters = iter(shuffle_letters(plaintext, rng)[0])
    return [[next(letters) for _ in word] for word in plaintext]


def reverse_letters(plaintext: list[str], _rng: random.Random) -> Words:
    return [list("".join(plaintext)[::-1])]


def add_homophones(plaintext: list[str], rng: random.Random) -> Words:
    letters = "".join(plaintext)
    doubled = dict(Counter(letters).most_common(5))
    return [[letter + rng.choice("01") * (letter in doubled) for letter in letters]]


def shift_periodically(plaintext: list[str], rng: random.Random) -> Words:
    alphabet, shifts = string.ascii_lowercase, rng.sample(range(26), 3)
    indices = enumerate(map(alphabet.index, "".join(plaintext)))
    return [[alphabet[(letter + shifts[index % 3]) % 26] for index, letter in indices]]


KINDS: dict[str, Callable[[list[str], random.Random], Words]] = {
    "Prose": join_letters,
    "Rare words": join_letters,
    "Three merged pairs, with word spaces": merge_symbols,
    "Rare words, three merged pairs": merge_symbols,
    "Control: shuffled": shuffle_letters,
    "Control: shuffled, with word spaces": shuffle_spaced_letters,
    "Control: reversed": reverse_letters,
    "Control: five homophones": add_homophones,
    "Control: Vigenère": shift_periodically,
}


def run_search(words: Words, plaintext: str, languages: Sequence[str]) -> Outcome | None:
    """Return the outcome for the cipher `words`, or None if it has no one-to-one key."""
    codes, symbols = np.unique([code for word in words for code in word], return_inverse=True)
    separators = [Separator.GAP * (not index) for word in words for index in range(len(word))]
    separators[0] = Separator.BREAK
    text = EncodedCiphertext(codes.tolist(), symbols.astype(np.int32), np.uint8(separators))
    context = SearchContext(0, SearchBudget(1))
    weights = dict.fromkeys(map(find_model, languages), 1.0)
    problems = create_problems(HomophonicProblem, [text], weights, Hints(), context.budget)
    if not (keys := OneToOneSearch(context, problems, allows_merges=True).find_keys()):
        return None
    assessment = assess_keys(keys, context.budget)
    values = assessment.candidate.problem.decrypt_tokens(assessment.candidate)
    accuracy = mean(
        normalize_value(value) == normalize_value(letter)
        for value, letter in zip(values, plaintext, strict=True)
    )
    confidence = float(assessment.token_confidences.mean())
    return Outcome(compute_key_features(keys), accuracy, assessment.verdict, confidence)


def generate_outcomes(kind: str, options: argparse.Namespace) -> Iterator[Outcome]:
    rng = random.Random(f"{kind} {options.seed}")
    for index in range(options.each):
        languages = (LANGUAGES * 2)[index % len(LANGUAGES) :][: options.languages]
        words = read_words(options.data / "corpora" / languages[0] / f"{options.split}.jsonl.xz")
        plaintext = sample_plaintext(words, rng.choice(LENGTHS), kind.startswith("Rare"), rng)
        if outcome := run_search(KINDS[kind](plaintext, rng), "".join(plaintext), languages):
            yield outcome


def fit_coefficients(outcomes: Sequence[Outcome]) -> np.ndarray:
    """Return the intercept and the slopes of a logistic model that a key is mostly right."""
    features = np.array([(1, *outcome.features) for outcome in outcomes])
    is_right = np.array([outcome.accuracy > 0.5 for outcome in outcomes])
    coefficients = np.zeros(3)
    for _ in range(NEWTON_ITERATIONS):
        predictions = (1 + np.tanh(features @ coefficients / 2)) / 2
        gradient = features.T @ (is_right - predictions) - RIDGE_WEIGHT * coefficients
        hessian = features.T * predictions * (1 - predictions) @ features
        coefficients += np.linalg.solve(hessian + RIDGE_WEIGHT * np.eye(3), gradient)
    return coefficients


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--each", type=int, default=12, help="texts of each kind")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--languages", type=int, default=len(LANGUAGES), help="how many to search")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    all_outcomes: list[Outcome] = []

    def compute_row(kind: str) -> list[object]:
        outcomes = list(generate_outcomes(kind, options))
        all_outcomes.extend(outcomes)
        verdicts = Counter(outcome.verdict for outcome in outcomes)
        shown = [outcome for outcome in outcomes if outcome.verdict != "unsolved"]
        return [
            kind,
            " / ".join(str(verdicts[verdict]) for verdict in ("solved", "partial", "unsolved")),
            f"{mean(outcome.accuracy for outcome in shown):.2f}" if shown else "",
            f"{mean(outcome.confidence for outcome in shown):.2f}" if shown else "",
            sum(outcome.accuracy <= 0.5 for outcome in shown),
        ]

    header = ["Text", "Solved / partial / unsolved", "Accuracy if read", "Confidence if read"]
    print_table([*header, "Read, but half wrong"], map(compute_row, KINDS))
    max_log_ratio = CALIBRATION.max_chance_log_ratio
    if weak := [item for item in all_outcomes if item.features.log_ratio <= max_log_ratio]:
        coefficients = ", ".join(f"{value:.2f}" for value in fit_coefficients(weak))
        print(f"\nIntercept and slopes for the {len(weak)} keys below chance: {coefficients}")


if __name__ == "__main__":
    main()
