"""Calibration and verdicts on generated ciphers that one key does not wholly explain.

    python -m benchmarks.defects DATA_DIRECTORY [PATTERN...] [--each N] [--split train|test]

There are two targets: at most 2% of the tokens are wrong at a confidence of 0.9 or more, and no
file with an accuracy under 0.8 is `solved`. Tune on `train` only. The language is given.
"""

import argparse
import random
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import decifra
from benchmarks.common import compare_tokens, print_table
from benchmarks.generated import HIGH_CONFIDENCE, MIN_SOLVED_ACCURACY
from decifra.keys import Key
from decifra.models.corpus import read_corpus
from decifra.text.normalization import normalize_text

type Truth = list[tuple[str, str | None]]  # Each token's symbol and value.

LANGUAGES = ("en", "de", "fr", "it")
YEAR, YEARS = 1650, range(1550, 1750)
PASSAGE_LENGTH = 3000  # Characters.
CODES_PER_LINE = 25
NOISE_VALUE = "#"  # No reading has it, so every value that a noise token gets is wrong.
HOMOPHONE_SCHEMES = ("two", "simple", "uneven")


class Case(NamedTuple):
    """The files of one run. With `is_decoded`, `key` goes to `decode`, and otherwise to `solve`."""

    files: list[Truth]
    key: dict[str, Any] | None = None
    is_decoded: bool = False


class CaseGenerator:
    """Creates defective ciphers from one passage."""

    def __init__(self, language: str, text: str, seed: int) -> None:
        self._language, self._rng = language, random.Random(seed)
        self._letters = normalize_text(text, language).replace(" ", "")
        self._homophones = HOMOPHONE_SCHEMES[seed % len(HOMOPHONE_SCHEMES)]

    def create_intact(self) -> Case:
        return Case([self._encrypt_letters(self._letters[:900])[0]])

    def create_key_change(self, start: int, end: int, is_decoded: bool = False) -> Case:
        """Return 900 tokens, of which those from `start` to `end` are in a second key."""
        truth, key = self._encrypt_letters(self._letters[:900])
        truth[start:end] = self._encrypt_letters(self._letters[:900])[0][start:end]
        return Case([truth], key if is_decoded else None, is_decoded)

    def create_noise(self, start: int, end: int, is_decoded: bool = False) -> Case:
        """Return 900 tokens, of which those from `start` to `end` are random codes of the key."""
        truth, key = self._encrypt_letters(self._letters[:900])
        noise = self._rng.choices(list(key), k=end - start)
        truth[start:end] = [(code, NOISE_VALUE) for code in noise]
        return Case([truth], key if is_decoded else None, is_decoded)

    def create_two_files(self, second_length: int) -> Case:
        texts = self._letters[:900], self._letters[900 : 900 + second_length]
        return Case([self._encrypt_letters(text)[0] for text in texts])

    def create_repetition(self, length: int, count: int) -> Case:
        return Case([self._encrypt_letters(self._letters[:length] * count)[0]])

    def create_wrong_entries(self, wrong_count: int) -> Case:
        """Return a text with half of its key, in which `wrong_count` entries are wrong."""
        truth, key = self._encrypt_letters(self._letters[:600])
        codes = sorted({code for code, _ in truth})
        given = {code: key[code] for code in self._rng.sample(codes, len(codes) // 2)}
        for code in list(given)[:wrong_count]:
            given[code] = self._rng.choice(sorted(set(self._letters) - {key[code]}))
        return Case([truth], given)

    def _encrypt_letters(self, letters: str) -> tuple[Truth, dict[str, Any]]:
        encryption = decifra.encrypt(
            letters,
            homophones=self._homophones,
            language=self._language,
            year=YEAR,
            seed=self._rng.getrandbits(32),
        )
        return list(zip(encryption.symbols, encryption.values, strict=True)), encryption.key


DEFECTS: dict[str, Callable[[CaseGenerator], Case]] = {
    "None": CaseGenerator.create_intact,
    "Last third in another key": partial(CaseGenerator.create_key_change, start=600, end=900),
    "First 400 in another key": partial(CaseGenerator.create_key_change, start=0, end=400),
    "80 tokens in another key": partial(CaseGenerator.create_key_change, start=410, end=490),
    "Last third noise": partial(CaseGenerator.create_noise, start=600, end=900),
    "50 tokens of noise": partial(CaseGenerator.create_noise, start=310, end=360),
    "Second file of 300 in another key": partial(CaseGenerator.create_two_files, second_length=300),
    "Second file of 40 in another key": partial(CaseGenerator.create_two_files, second_length=40),
    "30 letters 20 times": partial(CaseGenerator.create_repetition, length=30, count=20),
    "150 letters 4 times": partial(CaseGenerator.create_repetition, length=150, count=4),
    "Half the key, 2 entries wrong": partial(CaseGenerator.create_wrong_entries, wrong_count=2),
    "decode: last third in another key": partial(
        CaseGenerator.create_key_change, start=600, end=900, is_decoded=True
    ),
    "decode: 50 tokens of noise": partial(
        CaseGenerator.create_noise, start=310, end=360, is_decoded=True
    ),
}


def sample_passages(data_directory: Path, split: str, count: int) -> list[tuple[str, str]]:
    """Return `count` (language, text) pairs of `split`, from `LANGUAGES` in turn."""
    rng, passages = random.Random(0), []
    texts_by_language = {
        language: [
            document.text
            for document in read_corpus(data_directory / "corpora" / language / f"{split}.jsonl.xz")
            if document.year in YEARS and len(document.text) > 2 * PASSAGE_LENGTH
        ]
        for language in LANGUAGES[:count]
    }
    for index in range(count):
        language = LANGUAGES[index % len(LANGUAGES)]
        text = rng.choice(texts_by_language[language])
        start = rng.randrange(len(text) - PASSAGE_LENGTH)
        passages.append((language, text[start : start + PASSAGE_LENGTH]))
    return passages


def run_case(case: Case, language: str, max_steps: int | None) -> Sequence[Any]:
    """Return the result for each file of `case`."""
    documents = [decifra.parse_document(format_cipher(truth)) for truth in case.files]
    options: dict[str, Any] = {"language": language, "year": YEAR, "boundary": "space"}
    key = Key.from_mapping(case.key) if case.key else None
    if case.is_decoded:
        return [decifra.decode(documents[0], key, **options)]
    return decifra.solve_together(documents, key=key, max_steps=max_steps, jobs=1, **options)


def format_cipher(truth: Truth) -> str:
    symbols = [symbol for symbol, _ in truth]
    starts = range(0, len(symbols), CODES_PER_LINE)
    return "\n".join(" ".join(symbols[start : start + CODES_PER_LINE]) for start in starts)


def measure_defects(
    names: Sequence[str], passages: Sequence[tuple[str, str]], max_steps: int | None
) -> Iterator[list[object]]:
    """Yield a table row for each of the defects in `names`."""
    for name in names:
        accuracies, verdicts, confident_errors, span_count = [], [], [], 0
        for seed, (language, text) in enumerate(passages):
            case = DEFECTS[name](CaseGenerator(language, text, seed))
            for truth, result in zip(case.files, run_case(case, language, max_steps), strict=True):
                matches = compare_tokens(truth, result.tokens)
                accuracies.append(matches.count(True) / len(truth))
                verdicts.append(getattr(result, "verdict", None))
                span_count += len(result.misfit_spans)
                confident_errors += [
                    token.confidence >= HIGH_CONFIDENCE and not is_right
                    for token, is_right in zip(result.tokens, matches, strict=True)
                ]
        yield [
            name,
            f"{mean(accuracies):.3f}",
            span_count,
            " / ".join(str(verdicts.count(item)) for item in ("solved", "partial", "unsolved")),
            f"{100 * mean(confident_errors):.2f}",
            sum(
                verdict == "solved" and accuracy < MIN_SOLVED_ACCURACY
                for verdict, accuracy in zip(verdicts, accuracies, strict=True)
            ),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the defects to run")
    parser.add_argument("--each", type=int, default=12, help="ciphers with each defect")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--max-steps", type=int, help="the budget of each solve")
    options = parser.parse_args()
    names = [name for name in DEFECTS if any(fnmatch(name, item) for item in options.patterns)]
    passages = sample_passages(options.data, options.split, options.each)
    header = ["Defect", "Accuracy", "Spans", "Solved / partial / unsolved"]
    header += [f"Wrong at {HIGH_CONFIDENCE}, %", f"Solved under {MIN_SOLVED_ACCURACY}"]
    print_table(header, measure_defects(names, passages, options.max_steps))


if __name__ == "__main__":
    main()
