"""Measure the tools for one key across many letters, on the long archival ciphers.

python -m benchmarks.bundles DATA_DIRECTORY [aligning] [held-out] [predictions] [--seeds N]
"""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from itertools import batched, pairwise
from operator import add
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import decifra
from benchmarks.aligning import TOKENS_PER_LINE, Rows, Truth, generate_noisy_plaintext
from benchmarks.common import compute_token_accuracy, normalize_value, print_table, read_truth
from decifra.documents import Document

PART_COUNT = 3
# A cipher is long if it has this fraction of multi-letter tokens, and this many for each symbol.
MIN_MULTI_LETTER_FRACTION, MIN_TOKENS_PER_SYMBOL = 0.2, 5
HIDDEN_ENTRY_FRACTION = 0.25


class Bundle(NamedTuple):
    """One cipher, cut into `PART_COUNT` letters."""

    name: str
    language: str
    year: int
    parts: list[Truth]
    code_separator: str

    @property
    def truth(self) -> Truth:
        return [token for part in self.parts for token in part]

    def create_documents(self) -> list[Document]:
        lines = (
            batched((code for code, _ in part), TOKENS_PER_LINE, strict=False)
            for part in self.parts
        )
        return [
            decifra.parse_document("\n".join(map(self.code_separator.join, part))) for part in lines
        ]

    def create_plaintexts(self, seed: int | None) -> list[str]:
        """Join each part's values. With a `seed`, some letters are changed."""
        if seed is None:
            return [
                "".join("?" if value is None else value for _, value in part) for part in self.parts
            ]
        return [generate_noisy_plaintext(part, seed) for part in self.parts]

    def compute_accuracy(self, results: Sequence[decifra.Alignment]) -> float:
        tokens = [token for result in results for token in result.tokens]
        return compute_token_accuracy(self.truth, tokens)


def iter_bundles(options: argparse.Namespace) -> Iterator[Bundle]:
    for directory in sorted((options.data / "ciphers" / "archival").glob(f"{options.only}*/")):
        case = json.loads((directory / "case.json").read_text(encoding="utf-8"))
        if (
            case["multi_letter_share"] >= MIN_MULTI_LETTER_FRACTION
            and case["tokens"] >= MIN_TOKENS_PER_SYMBOL * case["distinct_symbols"]
        ):
            truth = read_truth(directory)
            edges = [len(truth) * index // PART_COUNT for index in range(PART_COUNT + 1)]
            parts = [truth[start:end] for start, end in pairwise(edges)]
            is_stream = (directory / "segmented.txt").exists()
            separator = "" if is_stream else " "
            yield Bundle(directory.name, case["language"], case["year"], parts, separator)


def iter_alignment_rows(options: argparse.Namespace) -> Rows:
    """Align the parts together with exact and noisy plaintexts, and each alone with noisy ones."""
    table = []
    for bundle in iter_bundles(options):
        documents, language = bundle.create_documents(), bundle.language
        start_time = time.process_time()
        exact, *noisy = (
            bundle.compute_accuracy(
                decifra.align_together(
                    documents, texts=bundle.create_plaintexts(seed), language=language
                )
            )
            for seed in (None, *range(options.seeds))
        )
        seconds = (time.process_time() - start_time) / (1 + options.seeds)
        separate_results = [
            decifra.align(document, text=text, language=language)
            for document, text in zip(documents, bundle.create_plaintexts(0), strict=True)
        ]
        accuracies = [exact, mean(noisy), bundle.compute_accuracy(separate_results)]
        table.append(accuracies)
        yield [bundle.name, len(bundle.truth), f"{seconds:.1f}", *map("{:.1%}".format, accuracies)]
    yield ["Mean", "", "", *(f"{mean(column):.1%}" for column in zip(*table, strict=True))]


def iter_held_out_rows(options: argparse.Namespace) -> Rows:
    """Check each part with the other parts' key, and again with that part's tokens shuffled."""
    for bundle in iter_bundles(options):
        hints = {"language": bundle.language, "year": bundle.year, "shuffles": options.shuffles}
        results = decifra.validate(
            bundle.create_documents(), texts=bundle.create_plaintexts(0), **hints
        )
        rng = random.Random(0)
        control = bundle._replace(parts=[rng.sample(part, len(part)) for part in bundle.parts])
        true_key = {code: value for code, value in bundle.truth if value is not None}
        control_results = decifra.validate(control.create_documents(), key=true_key, **hints)
        figures = [result.accuracy for result in results if result.accuracy]
        yield [
            bundle.name,
            f"{mean(result.coverage for result in results):.0%}",
            f"{mean([figure.value for figure in figures] or [0]):.1%}",
            f"{mean([figure.shuffled_mean for figure in figures] or [0]):.1%}",
            sum(result.passes for result in results),
            sum(result.passes for result in control_results),
        ]


def iter_prediction_rows(options: argparse.Namespace) -> Rows:
    """Hide some entries of each true key, and check the codes that its layout predicts for them."""
    totals = [0, 0, 0]
    for bundle in iter_bundles(options):
        key = {code: value for code, value in bundle.truth if value is not None}
        counts = [0, 0, 0]  # hidden entries, predicted ones, and correct ones
        for seed in range(options.seeds):
            hidden_codes = set(
                random.Random(seed).sample(list(key), int(HIDDEN_ENTRY_FRACTION * len(key)))
            )
            layout = decifra.lay_out_key(
                {code: key[code] for code in key if code not in hidden_codes}
            )
            cells = [*layout.alphabet, *(cell for row in layout.syllables for cell in row.cells)]
            outcomes = [
                normalize_value(key[code]) == normalize_value(cell.value)
                for cell in cells
                for code in hidden_codes.intersection(cell.predicted_codes)
            ]
            counts = list(
                map(add, counts, [len(hidden_codes), len(outcomes), sum(outcomes)], strict=True)
            )
        totals = list(map(add, totals, counts, strict=True))
        yield [bundle.name, *counts]
    yield ["Total", *totals]


TABLES = {
    "aligning": (
        ["Cipher", "Tokens", "CPU s", "Exact plaintext", "5% of letters wrong", "The same, alone"],
        iter_alignment_rows,
    ),
    "held-out": (
        [
            "Cipher",
            "Covered",
            "Agree",
            "Shuffled keys",
            "Parts that pass",
            "Shuffled parts that pass",
        ],
        iter_held_out_rows,
    ),
    "predictions": (["Cipher", "Hidden entries", "Predicted", "Correct"], iter_prediction_rows),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(TABLES), help="default: all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shuffles", type=int, default=99)
    parser.add_argument("--only", default="", help="a prefix of the ciphers' names")
    options = parser.parse_args(arguments)
    for name in options.parts or TABLES:
        header, iter_rows = TABLES[name]
        print_table(header, iter_rows(options))


if __name__ == "__main__":
    main()
