"""Decoding and matching: `python -m benchmarks.decoding DATA_DIRECTORY [PART...]`.

The parts are pairs, opens, slips, pages, decoys and groups. Times are CPU seconds, with the
tables already built.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from math import comb
from pathlib import Path
from random import Random

import decifra
from benchmarks.common import normalize_value, print_table
from benchmarks.synthetic_keys import LANGUAGES, SHAPES, SyntheticCipher, generate_cipher
from decifra.keys import format_key, read_key

CODES_PER_PAGE = 500
CORRECTED_NULLS = {"r77": "2,6"}  # The key's own nulls are wrong, as the index says.


@dataclass
class BenchmarkContext:
    """The data, the random source and the size of one run."""

    data: Path
    split: str
    rng: Random
    language: str | None = None  # The only language that is generated and tried, if any.
    scale: float = 1.0  # A factor for the numbers of trials, keys and pages.

    def scale_count(self, count: int, min_count: int = 1) -> int:
        return max(min_count, round(count * self.scale))

    def get_transcription_path(self, name: str) -> Path:
        return self.data / "ciphers" / "transcriptions" / name

    def generate_cipher(self, shape: str) -> SyntheticCipher:
        language = self.language or self.rng.choice(LANGUAGES)
        corpus = self.data / "corpora" / language / f"{self.split}.jsonl.xz"
        return generate_cipher(shape, corpus, self.rng)

    def generate_transcription(self, cipher: SyntheticCipher, code_count: int) -> str:
        tokens = cipher.generate_tokens(code_count, self.rng)
        return cipher.format_transcription([code for code, _ in tokens])

    def write_key_directory(self, directory: Path, key_count: int) -> list[SyntheticCipher]:
        """Create `directory` with the keys `0.txt`, `1.txt` and so on, of each shape in turn."""
        directory.mkdir()
        ciphers = [self.generate_cipher(SHAPES[index % len(SHAPES)]) for index in range(key_count)]
        for index, cipher in enumerate(ciphers):
            (directory / f"{index}.txt").write_text(format_key(cipher.key), "utf-8")
        return ciphers

    def read_key_catalog(self) -> dict[Path, list[str]]:
        """Return the path of each real key, with the names of the letters that it opens."""
        directory = self.data / "ciphers" / "keys"
        records = map(json.loads, (directory / "index.jsonl").read_text("utf-8").splitlines())
        return {directory / record["file"]: record["opens"] for record in records}

    def run_command(self, *arguments: object) -> tuple[list[dict], str]:
        """Return the JSON lines of a decifra command, and its CPU seconds with start-up."""
        command = [sys.executable, "-m", "decifra", *map(str, arguments), "--json"]
        command += ["--language", self.language] if self.language else []
        start = os.times()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        end = os.times()
        seconds = end.children_user + end.children_system
        seconds -= start.children_user + start.children_system
        return list(map(json.loads, output.splitlines())), f"{seconds:.2f}"

    def time_call(self, function: Callable[..., object], *arguments: object) -> str:
        """Return the CPU seconds of a call of `decode` or `match`."""
        start_time = time.process_time()
        function(*arguments, language=self.language)
        return f"{time.process_time() - start_time:.2f}"


def get_record_id(file_name: str) -> str:
    """Return the start of a file's name, such as `r77`."""
    return file_name.split("-")[0]


def measure_real_pairs(context: BenchmarkContext) -> None:
    """Print how each real letter fares with its key, and among all the real keys."""
    catalog = context.read_key_catalog()
    archive = decifra.Archive(list(catalog), language=context.language)
    paths = sorted(context.data.glob("ciphers/transcriptions/*.txt"))
    rankings = {path.name: archive.match(path).ranking for path in paths}

    def compute_row(key_path: Path, name: str) -> list[object]:
        record_id = get_record_id(name)
        result = decifra.decode(
            context.get_transcription_path(name),
            key_path,
            language=context.language,
            nulls=CORRECTED_NULLS.get(record_id),
        )
        index = [key_match.key for key_match in rankings[name]].index(str(key_path))
        key_match = rankings[name][index]
        return [
            *(record_id, get_record_id(key_path.name), result.language, f"{result.coverage:.0%}"),
            *(result.opens, index + 1, key_match.opens, key_match.evidence),
        ]

    header = "Letter, Key, Language, Coverage, Decode opens, Rank, Match opens, Evidence"
    rows = (compute_row(key_path, name) for key_path in catalog for name in catalog[key_path])
    print_table(header.split(", "), rows)
    wrong_pair_results = [
        key_match.opens
        for name, ranking in rankings.items()
        for key_match in ranking
        if name not in catalog[Path(key_match.key)]
    ]
    print(f"\nWrong pairs that open: {sum(wrong_pair_results)} of {len(wrong_pair_results)}")


def measure_opening_rates(context: BenchmarkContext) -> None:
    """Print how often a key opens a letter, by the fraction of the tokens that it gets wrong."""
    error_fractions = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1)
    rng, trial_count = context.rng, context.scale_count(10)

    def run_trial(shape: str, code_count: int) -> list[bool]:
        cipher = context.generate_cipher(shape)
        tokens = cipher.generate_tokens(code_count, rng)
        codes = [code for code, _ in tokens]
        keys = [cipher.corrupt_key(tokens, fraction, rng).key for fraction in error_fractions]
        cases = [(codes, key) for key in (*keys, context.generate_cipher(shape).key)]
        cases += [(rng.sample(codes, code_count), keys[0]), (codes[::-1], keys[0])]
        results = []
        for case_codes, key in cases:
            document = decifra.parse_document(cipher.format_transcription(case_codes))
            results.append(decifra.match(document, key, language=context.language).ranking[0].opens)
        return results

    def compute_row(code_count: int) -> list[object]:
        trials = [run_trial(shape, code_count) for shape in SHAPES for _ in range(trial_count)]
        rates = (sum(column) / len(column) for column in zip(*trials, strict=True))
        return [code_count, *(f"{rate:.0%}" for rate in rates)]

    header = ["Codes", *(f"{fraction:.0%} wrong" for fraction in error_fractions)]
    header += ["Another key", "Shuffled text", "Reversed text"]
    print_table(header, map(compute_row, (30, 100, CODES_PER_PAGE)))


def measure_error_recovery(context: BenchmarkContext) -> None:
    """Print the token accuracy on a clean page, and where one code in 50 has lost a digit."""
    trial_count = context.scale_count(8)

    def run_trial(shape: str, error_rate: float) -> tuple[int, float, bool]:
        """Return the number of right tokens, its prediction, and whether the language is right."""
        cipher = context.generate_cipher(shape)
        true_values, codes, offset = {}, [], 0
        for code, value in cipher.generate_tokens(CODES_PER_PAGE, context.rng):
            if len(code) > 1 and context.rng.random() < error_rate:
                code = code[1:]
            else:
                true_values[offset, code] = normalize_value(value)
            codes.append(code)
            offset += len(code)
        document = decifra.parse_document(cipher.format_transcription(codes))
        result = decifra.decode(document, cipher.key, language=context.language)
        correct_count = offset = 0
        for symbol, value, _ in result.tokens:
            correct_count += true_values.get((offset, symbol), "\0") == normalize_value(value)
            offset += len(symbol)
        predicted_count = sum(token.confidence for token in result.tokens)
        return correct_count, predicted_count, result.language == cipher.corpus.parent.name

    def compute_row(shape: str) -> Iterator[object]:
        yield shape
        token_count = trial_count * CODES_PER_PAGE
        for error_rate in (0, 0.02):
            trials = [run_trial(shape, error_rate) for _ in range(trial_count)]
            correct_count, predicted_count, language_count = map(sum, zip(*trials, strict=True))
            yield f"{correct_count / token_count:.1%} ({predicted_count / token_count:.1%})"
        yield f"{language_count} of {trial_count}"

    header = ["Shape", "Clean (expected)", "Lost digits (expected)", "Language"]
    print_table(header, map(compute_row, SHAPES))


def measure_page_times(context: BenchmarkContext) -> None:
    """Print the times of `decode` and of `match` against 10 keys, for one page and for 300."""

    def compute_rows(directory: Path) -> Iterator[list[object]]:
        letter, key_directory = directory / "letter.txt", directory / "keys"
        ciphers = context.write_key_directory(key_directory, 10)
        indices = map(SHAPES.index, ("nomenclator", "mixed"))
        for index, page_count in product(indices, sorted({1, context.scale_count(300)})):
            cipher, key_path = ciphers[index], key_directory / f"{index}.txt"
            text = context.generate_transcription(cipher, page_count * CODES_PER_PAGE)
            letter.write_text(text, "utf-8")
            if page_count == 1:  # These calls build the tables.
                context.time_call(decifra.decode, letter, key_path)
                context.time_call(decifra.match, letter, key_directory)
                context.run_command("match", letter, "--keys", key_directory)
            yield [
                cipher.shape,
                page_count,
                context.time_call(decifra.decode, letter, key_path),
                context.run_command("decode", letter, "--key", key_path)[1],
                context.time_call(decifra.match, letter, key_directory),
                context.run_command("match", letter, "--keys", key_directory)[1],
            ]

    header = ["Shape", "Pages", "decode, API", "decode, command", "match, API", "match, command"]
    with tempfile.TemporaryDirectory() as directory:
        print_table(header, compute_rows(Path(directory)))


def measure_decoy_ranking(context: BenchmarkContext) -> None:
    """Print how real letters fare among 1,000 keys: the real ones, and shuffled copies."""
    catalog = context.read_key_catalog()
    templates = [read_key(path) for path, names in catalog.items() if names]

    def write_keys(directory: Path) -> None:
        for path in catalog:
            path.copy_into(directory)
        for index in range(context.scale_count(1000) - len(catalog)):
            key = templates[index % len(templates)]
            codes = list(key.values)
            permutation = dict(zip(codes, context.rng.sample(codes, len(codes)), strict=True))
            entries = tuple(entry._replace(code=permutation[entry.code]) for entry in key.entries)
            text = format_key(replace(key, entries=entries))
            (directory / f"decoy{index}.txt").write_text(text, "utf-8")

    def compute_row(name: str, directory: str) -> list[object]:
        letter = context.get_transcription_path(name)
        (result,), seconds = context.run_command("match", letter, "--keys", directory)
        true_keys = {path.name for path, names in catalog.items() if name in names}
        ranking = [
            (Path(item["key"]).name in true_keys, item["opens"]) for item in result["ranking"]
        ]
        return [get_record_id(name), *ranking[0], ranking.count((False, True)), seconds]

    letter_names = sorted({name for names in catalog.values() for name in names})
    header = ["Letter", "True key first", "Opens", "Wrong keys that open", "s"]
    with tempfile.TemporaryDirectory() as directory:
        write_keys(Path(directory))
        print_table(header, (compute_row(name, directory) for name in letter_names))


def measure_grouping(context: BenchmarkContext) -> None:
    """Print how four letters for each of 25 keys are grouped, when the archive lacks the keys."""
    archive = decifra.Archive({"x": "a"}, language="en")
    key_count, group_size = context.scale_count(25, min_count=2), 4
    true_pair_count = key_count * comb(group_size, 2)
    false_pair_count = comb(key_count * group_size, 2) - true_pair_count

    def compute_row(shape: str, code_count: int) -> list[object]:
        ciphers = [context.generate_cipher(shape) for _ in range(key_count)]
        texts = [
            context.generate_transcription(cipher, code_count)
            for cipher in ciphers
            for _ in range(group_size)
        ]
        letters = [archive.match(decifra.parse_document(text)) for text in texts]
        is_true_pair = [
            first // group_size == second // group_size
            for group in decifra.group_letters(letters)
            for first, second in combinations(group, 2)
        ]
        recall = sum(is_true_pair) / true_pair_count
        return [shape, code_count, f"{recall:.0%}", is_true_pair.count(False)]

    header = ["Shape", "Codes", "True pairs grouped", f"False pairs, of {false_pair_count:,}"]
    cases = product(SHAPES, (200, CODES_PER_PAGE))
    print_table(header, (compute_row(shape, code_count) for shape, code_count in cases))


PARTS = {
    "pairs": measure_real_pairs,
    "opens": measure_opening_rates,
    "slips": measure_error_recovery,
    "pages": measure_page_times,
    "decoys": measure_decoy_ranking,
    "groups": measure_grouping,
}


def run_parts(
    parts: dict[str, Callable[[BenchmarkContext], None]],
    description: str | None,
    arguments: Sequence[str] | None,
) -> None:
    """Run those of `parts` that the command-line `arguments` name, or else all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", choices=parts)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--language", help="generate and try only this language")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="a factor for the numbers of trials and keys"
    )
    options = parser.parse_args(arguments)
    for name in options.parts or parts:
        rng = Random(name)
        parts[name](
            BenchmarkContext(options.data, options.split, rng, options.language, options.scale)
        )


def main(arguments: Sequence[str] | None = None) -> None:
    run_parts(PARTS, __doc__, arguments)


if __name__ == "__main__":
    main()
