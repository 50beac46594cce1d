"""Accuracy, verdicts and calibration on generated nomenclators, and on texts with no reading.

    python -m benchmarks.generated DATA_DIRECTORY [--each N] [--max-steps N]

The texts are from the `test` split of six languages in turn, and the language is given.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import decifra
from benchmarks.common import compare_tokens, compute_token_accuracy, print_table
from decifra.models.corpus import read_corpus

type Passage = tuple[str, str]  # A language code and a text.

LANGUAGES = ("it", "fr", "la", "de", "es", "en")
YEARS = range(1500, 1800)
PASSAGE_LENGTH = 2000  # All lengths are in characters.
MIN_DOCUMENT_LENGTH = 5000
# For each kind of cipher: the length of its plaintext, and the options of `encrypt`.
CIPHER_KINDS = {
    "Nulls and code words": (450, {"homophones": "simple", "nulls": 0.25, "code_words": 8}),
    "Space signs and doubling": (700, {"space_signs": 15, "doubling": True}),
    "Syllable table": (1100, {"syllables": True}),
    "Syllable table in order, slips": (900, {"syllables": True, "ordered": True, "slips": 0.01}),
    "Short words, slips": (700, {"short_words": 20, "code_words": 10, "slips": 0.02}),
    "Polyphones": (400, {"homophones": "simple", "polyphones": 2}),
    "Stream of mixed codes": (800, {"homophones": "simple", "stream": "long-nulls"}),
}
CONTROL_LENGTH, CONTROL_COUNT = 700, 3
MAX_SCORED_VALUE_LENGTH = 5  # No solver can recover a longer code word from its context.
HIGH_CONFIDENCE = 0.9
MIN_SOLVED_ACCURACY, MAX_UNSOLVED_ACCURACY = 0.8, 0.9  # Beyond these, a verdict is wrong.


def shuffle_symbols(encryption: decifra.Encryption, rng: random.Random) -> list[str]:
    return rng.sample(encryption.symbols, len(encryption.symbols))


def draw_random_symbols(encryption: decifra.Encryption, rng: random.Random) -> list[str]:
    return [str(rng.randrange(40)) for _ in encryption.symbols]


def transpose_plaintext(encryption: decifra.Encryption, _rng: random.Random) -> list[str]:
    return [letter for column in range(13) for letter in encryption.plaintext[column::13]]


def apply_vigenere(encryption: decifra.Encryption, _rng: random.Random) -> list[str]:
    return [
        str((ord(letter) + ord("merlin"[index % 6])) % 26)
        for index, letter in enumerate(encryption.plaintext)
    ]


# Negative controls: texts that no substitution key reads.
CONTROLS = {
    "Shuffled": shuffle_symbols,
    "Random": draw_random_symbols,
    "Transposition": transpose_plaintext,
    "Vigenère": apply_vigenere,
}


def sample_passages(data_directory: Path, split: str, count: int, seed: int = 0) -> list[Passage]:
    """Return `count` random passages of the corpus `split`, from `LANGUAGES` in turn."""
    rng, passages = random.Random(seed), []
    for index in range(count):
        language = LANGUAGES[index % len(LANGUAGES)]
        documents = read_corpus(data_directory / "corpora" / language / f"{split}.jsonl.xz")
        text = rng.choice(
            [
                document.text
                for document in documents
                if document.year in YEARS and len(document.text) > MIN_DOCUMENT_LENGTH
            ]
        )
        start = rng.randrange(len(text) - PASSAGE_LENGTH)
        passages.append((language, text[start : start + PASSAGE_LENGTH]))
    return passages


def create_truth(encryption: decifra.Encryption) -> list[tuple[str, str | None]]:
    """Return each token's symbol and true value, which is None if it is not scored."""
    return [
        (symbol, None if len(value or "") > MAX_SCORED_VALUE_LENGTH else value)
        for symbol, value in zip(encryption.symbols, encryption.values, strict=True)
    ]


def measure_kinds(
    passages: Sequence[Passage], max_steps: int | None, confident_counts: Counter
) -> Iterator[list[object]]:
    """Yield a row for each kind. `confident_counts` counts confident tokens by correctness."""

    def solve_text(cipher: str, language: str) -> decifra.Solution:
        document = decifra.parse_document(cipher)
        return decifra.solve(
            document, family="substitution", language=language, max_steps=max_steps
        )

    for name, (length, options) in CIPHER_KINDS.items():
        results = []
        for seed, (language, text) in enumerate(passages):
            encryption = decifra.encrypt(text[:length], language=language, seed=seed, **options)
            truth, solution = create_truth(encryption), solve_text(encryption.cipher, language)
            pairs = zip(solution.tokens, compare_tokens(truth, solution.tokens), strict=True)
            confident_counts.update(
                is_right for token, is_right in pairs if token.confidence >= HIGH_CONFIDENCE
            )
            results.append((compute_token_accuracy(truth, solution.tokens), solution))
        yield summarize_results(name, results)
    for name, create_symbols in CONTROLS.items():
        results = []
        for seed, (language, text) in enumerate(passages[:CONTROL_COUNT]):
            encryption = decifra.encrypt(text[:CONTROL_LENGTH], language=language, seed=seed)
            cipher = " ".join(create_symbols(encryption, random.Random(seed)))
            results.append((0.0, solve_text(cipher, language)))
        yield summarize_results(name, results)


def summarize_results(name: str, results: list[tuple[float, decifra.Solution]]) -> list[object]:
    """Return the table row for the (accuracy, solution) pairs in `results`."""
    verdict_counts = Counter(solution.verdict for _, solution in results)
    wrong_verdict_count = sum(
        (solution.verdict == "solved" and accuracy < MIN_SOLVED_ACCURACY)
        or (solution.verdict == "unsolved" and accuracy > MAX_UNSOLVED_ACCURACY)
        for accuracy, solution in results
    )
    return [
        name,
        f"{mean(accuracy for accuracy, _ in results):.3f}",
        " / ".join(str(verdict_counts[verdict]) for verdict in ("solved", "partial", "unsolved")),
        wrong_verdict_count,
        f"{mean(solution.search_seconds for _, solution in results):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--each", type=int, default=6, help="ciphers of each kind")
    parser.add_argument("--max-steps", type=int, help="the budget of each solve")
    options = parser.parse_args()
    passages, confident_counts = sample_passages(options.data, "test", options.each), Counter()
    header = ["Kind", "Accuracy", "Solved / partial / unsolved", "Wrong verdicts", "Seconds"]
    print_table(header, measure_kinds(passages, options.max_steps, confident_counts))
    precision = confident_counts[True] / max(1, confident_counts[True] + confident_counts[False])
    print(
        f"\nOf the tokens with a confidence of {HIGH_CONFIDENCE} or more, "
        f"{precision:.1%} are right."
    )


if __name__ == "__main__":
    main()
