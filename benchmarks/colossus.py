"""Success and CPU time beside colossus, on English ciphers with the family given, on one thread.

    python -m benchmarks.colossus DATA_DIRECTORY BINARY QUADGRAM_FILE [ROW...] [--each N]

BINARY is a build of github.com/stblake/colossus, and QUADGRAM_FILE is its English table. The
script needs Linux, `prlimit` and `stdbuf`.

colossus has no stopping rule, so it is stopped as soon as it prints the plaintext. Until then, or
until the timeout, it is run again with more restarts, and with each set of options in turn. Its
start-up is not counted, and it is told the type of a Quagmire. decifra runs in a warm process, and
must stop by itself.
"""

import argparse
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import decifra
from benchmarks.common import print_table
from benchmarks.families import MIN_ACCURACY, compute_accuracy, generate_cipher
from decifra.text.languages import LATIN

# The rows of `benchmarks.families`. Of its routes, colossus gets only the rail fences.
ROWS = (
    "periodic",
    "autokey",
    "quagmire-keyword",
    "columnar",
    "route",
    "double-columnar",
    "adfgvx",
    "playfair-keyword",
    "playfair-random",
)
_PERIODIC_OPTIONS = (
    "-maxcyclewordlen 31 -nhillclimbs 100",
    "-maxcyclewordlen 31 -nhillclimbs 3000 -stochasticcycle -slipprob 0.0005",
)
_ADFGVX_OPTIONS = ("-logprob -maxcols 25 -nhillclimbs 30000",)
# Each family's sets of options. `-type` is the family's name unless a set overrides it.
OPTIONS = dict.fromkeys(["vigenere", "beaufort", "porta", "gronsfeld"], _PERIODIC_OPTIONS) | {
    "autokey": ("-maxcyclewordlen 11 -nhillclimbs 1000 -slipprob 0.0005",),
    "quagmire": ("-maxcyclewordlen 13 -nhillclimbs 1000 -slipprob 0.0005",),
    "columnar": ("-maxcols 25 -nhillclimbs 8000",),
    "rail-fence": ("-type railfence",),
    "double-columnar": (
        "-type transcol2 -maxcols 12 -nhillclimbs 20000",
        "-type transcol2-dc -maxcols 12",
    ),
    "adfgx": _ADFGVX_OPTIONS,
    "adfgvx": _ADFGVX_OPTIONS,
    "playfair": ("-logprob",),
}
_CALIBRATION_CIPHER = "ABCDEF"


class Attempt(NamedTuple):
    """The outcome of one solver on one cipher."""

    is_right: bool
    cpu_seconds: float


def list_type_options(encryption: decifra.Encryption) -> list[list[str]]:
    """Return the sets of colossus's options for the family of `encryption`."""
    type_name, fields = encryption.family, encryption.family_key.get_fields()
    if type_name == "quagmire":
        plain, cipher = fields["plain-alphabet"], fields["cipher-alphabet"]
        type_name += "1" if cipher == LATIN else "2" if plain == LATIN else "34"[plain != cipher]
    option_sets = map(str.split, OPTIONS[encryption.family])
    return [items if "-type" in items else ["-type", type_name, *items] for items in option_sets]


def has_plaintext(line: str, plaintext: str) -> bool:
    """Return whether `line` is `plaintext`, to the accuracy that counts as solved."""
    letters = line.strip().lower()
    return len(letters) == len(plaintext) and compute_accuracy(plaintext, letters) >= MIN_ACCURACY


def run_process(command: Sequence[str], plaintext: str, timeout: float) -> Attempt:
    """Run `command` until it prints `plaintext`, ends, or has used `timeout` CPU seconds."""
    limited_command = ["prlimit", f"--cpu={math.ceil(timeout)}", "--core=0", "stdbuf", "-oL"]
    with subprocess.Popen(
        [*limited_command, *command], stdout=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        is_right = any(has_plaintext(line, plaintext) for line in process.stdout)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)  # `Popen.kill` would reap it, and lose its usage.
        usage = os.wait4(process.pid, 0)[2]
    return Attempt(is_right, usage.ru_utime + usage.ru_stime)


def run_colossus(
    options: argparse.Namespace, encryption: decifra.Encryption, cipher_path: Path
) -> Attempt:
    """Return the outcome of colossus's runs, and their CPU time without start-up."""
    command = [str(options.binary), "-cipher", str(cipher_path), "-verbose", "-ngramsize", "4"]
    command += ["-ngramfile", str(options.quadgrams), "-dictionary", os.devnull]
    cipher_path.write_text(_CALIBRATION_CIPHER)
    startup = run_process([*command, "-type", "railfence"], LATIN, options.timeout).cpu_seconds
    cipher_path.write_text("".join(encryption.symbols).upper())
    option_sets, seconds = list_type_options(encryption), 0.0
    for index, type_options in enumerate(cycle(option_sets)):
        restart_count = 4 ** (index // len(option_sets))
        arguments = [*type_options, "-nrestarts", str(restart_count), "-seed", str(index + 1)]
        timeout = options.timeout - seconds + startup
        attempt = run_process([*command, *arguments], encryption.plaintext, timeout)
        seconds += max(0, attempt.cpu_seconds - startup)
        if attempt.is_right or seconds >= options.timeout or restart_count > options.max_restarts:
            break
    return Attempt(attempt.is_right and seconds <= options.timeout, seconds)


def run_decifra(cipher: str, encryption: decifra.Encryption, timeout: float) -> Attempt:
    """Return the outcome of `solve`, after a run of one step that loads its tables."""
    document = decifra.parse_document(cipher)
    hints = {"family": encryption.family, "language": "en", "jobs": 1}
    decifra.solve(document, max_steps=1, **hints)
    start_time = time.process_time()
    solution = decifra.solve(document, **hints)
    seconds = time.process_time() - start_time
    accuracy = compute_accuracy(encryption.plaintext, solution.plaintext)
    return Attempt(accuracy >= MIN_ACCURACY and seconds <= timeout, seconds)


def iter_rows(options: argparse.Namespace, cipher_path: Path) -> Iterator[list[object]]:
    for row in options.rows or ROWS:
        ciphers = (generate_cipher(options.data, "test", row, index, "en") for index in count())
        attempts = [
            (
                run_decifra(cipher, encryption, options.timeout),
                run_colossus(options, encryption, cipher_path),
            )
            for cipher, encryption, _ in islice(
                (item for item in ciphers if item.encryption.family in OPTIONS), options.each
            )
        ]
        cells: list[object] = [row]
        for solver_attempts in zip(*attempts, strict=True):
            seconds = median(
                item.cpu_seconds if item.is_right else math.inf for item in solver_attempts
            )
            cells.append(sum(item.is_right for item in solver_attempts))
            cells.append(f"{seconds:.3f}" if seconds < math.inf else f"over {options.timeout:g}")
        yield cells


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("binary", type=Path)
    parser.add_argument("quadgrams", type=Path)
    parser.add_argument("rows", nargs="*", choices=ROWS)
    parser.add_argument("--each", type=int, default=6, help="ciphers for each row")
    parser.add_argument("--timeout", type=float, default=10, help="CPU seconds for each cipher")
    parser.add_argument("--max-restarts", type=int, default=1000, help="of colossus's last run")
    options = parser.parse_args(arguments)
    header = ["Row", "decifra: right", "Median CPU s", "colossus: right", "Median CPU s"]
    with tempfile.TemporaryDirectory() as directory:
        print_table(header, iter_rows(options, Path(directory) / "cipher.txt"))


if __name__ == "__main__":
    main()
