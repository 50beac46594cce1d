"""Time `detect` and `match` on a directory of one-page letters, with one core and with two.

    python -m benchmarks.batches DATA_DIRECTORY [--documents N] [--keys N]

The letters are enciphered with keys of five shapes, from the `test` split in eight languages, and
have untagged cleartext. Memory is that of the largest process, so it needs Linux or macOS.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.processes import call_in_subprocess, run_command
lazy from benchmarks.decoding import CODES_PER_PAGE, BenchmarkContext
lazy from benchmarks.synthetic_keys import load_corpus_words

_WORDS_PER_CLEARTEXT_LINE = 10


def write_archive(data: Path, directory: Path, document_count: int, key_count: int) -> None:
    """Write the keys and letters. Letter N uses the key N modulo `key_count`.

    Each letter has two lines of cleartext above its cipher and one below.
    """
    context = BenchmarkContext(data, "test", random.Random(0))
    ciphers = context.write_key_directory(directory / "keys", key_count)
    word_count = 3 * _WORDS_PER_CLEARTEXT_LINE
    for index in range(document_count):
        cipher = ciphers[index % key_count]
        words = load_corpus_words(cipher.corpus)
        start = context.rng.randrange(len(words) - word_count)
        first_line, second_line, last_line = (
            " ".join(words[offset : offset + _WORDS_PER_CLEARTEXT_LINE])
            for offset in range(start, start + word_count, _WORDS_PER_CLEARTEXT_LINE)
        )
        header, body = context.generate_transcription(cipher, CODES_PER_PAGE).split("\n", 1)
        text = f"{header}\n{first_line}\n{second_line}\n{body}{last_line}\n"
        (directory / f"{index}.txt").write_text(text, "utf-8")


def is_detection_correct(_index: int, record: dict) -> bool:
    """Return whether exactly the three lines of cleartext have spans."""
    lines = record["lines"]
    return [index for index, line in enumerate(lines) if line["spans"]] == [0, 1, len(lines) - 1]


def is_match_correct(key_count: int, index: int, record: dict) -> bool:
    """Return whether only its own key opens the letter `index`."""
    opening_keys = [Path(entry["key"]).stem for entry in record["ranking"] if entry["opens"]]
    return opening_keys == [str(index % key_count)]


def measure_commands(document_count: int, key_count: int) -> Iterator[list[object]]:
    """Yield a table row for each command and number of jobs, run in the archive's directory."""
    letters = [f"{index}.txt" for index in range(document_count)]
    cases = [
        (["detect"], letters, is_detection_correct),
        (["detect"], 10 * letters, is_detection_correct),
        (["match", "--keys", "keys"], letters, partial(is_match_correct, key_count)),
    ]
    for command, files, is_correct in cases:
        with run_command(*command, *files[:key_count], "--jobs", 1):
            pass  # This run builds each language's tables.
        seconds_by_jobs = {}
        for jobs in (1, 2):
            with run_command(*command, *files, "--jobs", jobs, "--json") as run:
                correct_count = sum(
                    is_correct(index, record) for index, record in enumerate(run.read_results())
                )
            seconds_by_jobs[jobs] = run.seconds
            yield [
                command[0],
                jobs,
                f"{run.seconds:.1f}",
                f"{run.cpu_seconds:.1f}",
                f"{run.peak_megabytes:.0f}",
                f"{seconds_by_jobs[1] / run.seconds:.2f}",
                f"{correct_count} of {len(files)}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--documents", type=int, default=1000)
    parser.add_argument("--keys", type=int, default=100)
    options = parser.parse_args()
    data = options.data.resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        call_in_subprocess(write_archive, data, Path(directory), options.documents, options.keys)
        header = ["Command", "Jobs", "Seconds", "CPU seconds", "Peak MB", "Speed", "Right"]
        print_table(header, measure_commands(options.documents, options.keys))


if __name__ == "__main__":
    main()
