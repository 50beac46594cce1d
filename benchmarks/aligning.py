"""Measure the accuracy and speed of `align`, and the speed of parsing and segmentation.

python -m benchmarks.aligning DATA_DIRECTORY [accuracy] [streams] [speed] [reading] [--seeds N]
"""

import argparse
import json
import random
import string
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from statistics import mean

import decifra
from benchmarks import streams
from benchmarks.common import compute_token_accuracy, print_table, read_truth
from decifra.ciphers.substitution.encryption.digit_streams import StreamFamily, encrypt_stream
from decifra.documents import Ciphertext, cut, parse_document, read_document

type Truth = list[tuple[str, str | None]]  # each token's code and value; None if it is unknown
type Rows = Iterator[list[object]]

LETTER_ERROR_RATE = 0.05
MIXED_WIDTH_FAMILIES: tuple[StreamFamily, ...] = (
    "checkerboard",
    "classes",
    "long",
    "long-nulls",
    "closed",
    "two-digit-prefix",
    "dot",
)
STREAM_LETTER_COUNT = 600
HOMOPHONE_RATIOS = (1, 1.5, 2, 3)
ILLEGIBLE_WORD_RATE = 0.2  # among the code words that occur once
SPEED_CIPHER = "copiale-p001-098"
TOKENS_PER_PAGE, TOKENS_PER_LINE, SOURCE_PAGE_COUNT = 700, 35, 100
MAX_TRACED_PAGES = 100  # tracing allocations is slow
PARSED_FILES = (
    "solved/beale-2/cipher.txt",
    "solved/copiale-p001-016/cipher.txt",
    "solved/zodiac-408/cipher.txt",
    "solved/toledo-1565/cipher.txt",
    "transcriptions/r1073-affry.txt",
    "transcriptions/r784-hungary-papai.txt",
    "transcriptions/r77-france-nunciature.txt",
    "transcriptions/r1162-modena.txt",
)


def generate_noisy_plaintext(truth: Truth, seed: int, unknown_text: str = "?") -> str:
    """Join the values of `truth`, and replace LETTER_ERROR_RATE of the letters by others."""
    rng = random.Random(seed)
    text = list("".join(unknown_text if value is None else value for _, value in truth))
    indices = [index for index, character in enumerate(text) if character.isalpha()]
    for index in rng.sample(indices, round(LETTER_ERROR_RATE * len(indices))):
        text[index] = rng.choice(string.ascii_lowercase.replace(text[index], ""))
    return "".join(text)


def measure_cpu_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the least CPU time of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        function()
        durations.append(time.process_time() - start_time)
    return min(durations)


def format_accuracies(accuracies: Sequence[float], start_time: float) -> list[str]:
    """Return the mean and the minimum of `accuracies`, and the CPU seconds for each."""
    seconds = (time.process_time() - start_time) / len(accuracies)
    return [f"{mean(accuracies):.1%}", f"{min(accuracies):.1%}", f"{seconds:.2f}"]


def iter_accuracy_rows(options: argparse.Namespace) -> Rows:
    """Align each solved cipher with a noisy copy of its solution."""
    family_accuracies: dict[str, list[float]] = {}
    for directory in sorted((options.data / "ciphers" / "solved").glob(f"{options.only}*")):
        case = json.loads((directory / "case.json").read_text(encoding="utf-8"))
        truth = read_truth(directory)
        for file_name, suffix in (("cipher.txt", ""), ("segmented.txt", " (segmented)")):
            if not (directory / file_name).exists():
                continue
            accuracies, start_time = [], time.process_time()
            for seed in range(options.seeds):
                text = generate_noisy_plaintext(truth, seed, options.unread)
                result = decifra.align(directory / file_name, text=text, language=case["language"])
                accuracies.append(compute_token_accuracy(truth, result.tokens))
            if not suffix:
                family_accuracies.setdefault(case["family"], []).append(mean(accuracies))
            yield [directory.name + suffix, len(truth), *format_accuracies(accuracies, start_time)]
    families = family_accuracies.values()
    cipher_mean = mean(accuracy for family in families for accuracy in family)
    yield ["Mean of the ciphers", "", f"{cipher_mean:.1%}", "", ""]
    yield ["Mean of the families", "", f"{mean(map(mean, families)):.1%}", "", ""]


def score_generated_stream(corpora: list[list[str]], family: StreamFamily, seed: int) -> float:
    """Return the accuracy of `align` on a page of unseparated digits; `corpora` has word lists."""
    rng = random.Random(f"{family} {seed}")
    language_index = rng.randrange(len(corpora))
    units = streams.make_units(corpora[language_index], STREAM_LETTER_COUNT, family, rng)
    tokens = encrypt_stream(units, family, rng, rng.choice(HOMOPHONE_RATIOS))
    illegible_values = {
        value
        for value, count in Counter(value for _, value in tokens).items()
        if count == 1 and len(value) > 1 and rng.random() < ILLEGIBLE_WORD_RATE
    }
    truth = [
        ("".join(code), None if value in illegible_values else value) for code, value in tokens
    ]
    result = decifra.align(
        parse_document("".join(code for code, _ in truth)),
        text=generate_noisy_plaintext(truth, seed),
        language=streams.LANGUAGES[language_index],
    )
    return compute_token_accuracy(truth, result.tokens)


def iter_stream_rows(options: argparse.Namespace) -> Rows:
    """Align generated digit streams whose codes have mixed widths."""
    corpora = streams.read_words(options.data, options.split)
    for family in options.families:
        start_time = time.process_time()
        accuracies = [
            score_generated_stream(corpora, family, seed) for seed in range(options.seeds)
        ]
        yield [family, *format_accuracies(accuracies, start_time)]


def iter_speed_rows(options: argparse.Namespace) -> Rows:
    """Align pages of the Copiale cipher, which are reshuffled each time that they run out."""
    source_truth = read_truth(options.data / "ciphers" / "solved" / SPEED_CIPHER)
    pages = list(batched(source_truth, TOKENS_PER_PAGE, strict=False))[:SOURCE_PAGE_COUNT]
    pages += [page for seed in (1, 2) for page in random.Random(seed).sample(pages, len(pages))]
    for page_count in options.pages:
        truth = [token for page in pages[:page_count] for token in page]
        lines = batched((code for code, _ in truth), TOKENS_PER_LINE, strict=False)
        document = parse_document("\n".join(map(" ".join, lines)))
        text = generate_noisy_plaintext(truth, 0)
        run_alignment = partial(decifra.align, document, text=text, language="de")
        seconds = measure_cpu_seconds(run_alignment, 3 if page_count == 1 else 1)
        if page_count <= MAX_TRACED_PAGES:
            tracemalloc.start()
        accuracy = compute_token_accuracy(truth, run_alignment().tokens)
        peak_megabytes = round(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
        yield [page_count, len(truth), f"{accuracy:.1%}", f"{seconds:.2f}", peak_megabytes or ""]


def parse_and_segment(text: str) -> Ciphertext:
    return cut(parse_document(text))


def iter_reading_rows(options: argparse.Namespace) -> Rows:
    """Parse and segment each kind of file, as it is and repeated to `options.characters`."""
    texts = {
        name: read_document(options.data / "ciphers" / name).text + "\n" for name in PARSED_FILES
    }
    texts["Beale 2, one code a line"] = "\n".join([*texts[PARSED_FILES[0]].split(), ""])
    for name, text in texts.items():
        long_text = text * max(1, options.characters // len(text))
        token_count = len(parse_and_segment(text).tokens)
        seconds = measure_cpu_seconds(partial(parse_and_segment, text), 20)
        long_seconds = measure_cpu_seconds(partial(parse_and_segment, long_text))
        megabytes_per_second = len(long_text.encode()) / 1e6 / max(long_seconds, 1e-9)
        yield [name, token_count, f"{seconds * 1000:.2f}", f"{megabytes_per_second:.1f}"]


TABLES = {
    "accuracy": (["Cipher", "Tokens", "Correct", "Worst seed", "CPU s"], iter_accuracy_rows),
    "streams": (["Family", "Correct", "Worst seed", "CPU s"], iter_stream_rows),
    "speed": (["Pages", "Tokens", "Correct", "CPU s", "Peak MB"], iter_speed_rows),
    "reading": (["File", "Tokens", "ms", "MB/s when repeated"], iter_reading_rows),
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", choices=list(TABLES), help="default: all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", default="", help="accuracy: a prefix of the ciphers' names")
    parser.add_argument("--unread", default="?", help="accuracy: the text of an unknown value")
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument(
        "--families", nargs="+", choices=MIXED_WIDTH_FAMILIES, default=MIXED_WIDTH_FAMILIES
    )
    parser.add_argument("--pages", nargs="+", type=int, default=[1, 30, 100, 300])
    parser.add_argument("--characters", type=int, default=10**6, help="reading: the long size")
    options = parser.parse_args(arguments)
    for name in options.parts or TABLES:
        header, iter_rows = TABLES[name]
        print_table(header, iter_rows(options))


if __name__ == "__main__":
    main()
