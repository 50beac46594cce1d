"""Measure how often `decifra analyse` classifies a generated cipher correctly.

python -m benchmarks.kinds DATA_DIRECTORY [--ciphers N] [--split train|test]
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_lowercase

from benchmarks.common import print_table
from benchmarks.streams import read_words
from decifra.analysis import CipherKind, Diagnosis, classify_cipher
from decifra.ciphers.substitution.encryption.nomenclator import (
    allocate_homophones,
    encrypt_values,
    generate_key,
)
from decifra.documents import cut, parse_document

TOKEN_COUNTS = (100, 300, 1000)


def generate_cipher(
    kind: CipherKind, words: list[str], rng: random.Random
) -> tuple[list[str], int | None]:
    """Return the codes of `words` in a cipher of `kind`, and its period if it has one."""
    letters = "".join(words)
    if kind is CipherKind.UNENCIPHERED:
        return list(letters), None
    if kind is CipherKind.TRANSPOSITION:
        width = rng.randint(5, 12)
        columns = rng.sample(range(width), width)
        return [letter for column in columns for letter in letters[column::width]], None
    if kind is CipherKind.POLYALPHABETIC:
        shifts = rng.sample(range(26), rng.randint(2, 12))
        codes = [
            ascii_lowercase[(ord(letter) + shifts[index % len(shifts)]) % 26]
            for index, letter in enumerate(letters)
        ]
        return codes, len(shifts)
    if kind is CipherKind.RANDOM:
        return rng.choices(ascii_lowercase, k=len(letters)), None
    numbers = map(str, rng.sample(range(100, 9999), len(set(words))))
    codebook = dict(zip(sorted(set(words)), numbers, strict=True))
    if kind is CipherKind.CODEBOOK:
        return [codebook[word] for word in words], None
    scheme = "simple" if kind is CipherKind.SIMPLE else rng.choice(("two", "uneven"))
    key = generate_key(allocate_homophones(Counter(letters), scheme), rng)
    code_word_rate = rng.uniform(0.15, 0.4) if kind is CipherKind.NOMENCLATOR else 0
    code_words = {word for word in codebook if rng.random() < code_word_rate}
    codes = []
    for word in words:
        codes += [codebook[word]] if word in code_words else encrypt_values(word, key, rng)
    return codes, None


def run_trial(
    word_lists: list[list[str]], kind: CipherKind, token_count: int, index: int
) -> tuple[Diagnosis, int | None]:
    """Return the diagnosis and the true period of cipher number `index` of this kind and length."""
    rng = random.Random(f"{kind} {token_count} {index}")
    words = rng.choice(word_lists)
    start = rng.randrange(len(words) - token_count)
    # A word is one token in a codebook, and otherwise about 4.4.
    word_count = token_count if kind is CipherKind.CODEBOOK else token_count * 10 // 44
    codes, period = generate_cipher(kind, words[start : start + word_count], rng)
    return classify_cipher(cut(parse_document(" ".join(codes)), "space")), period


def iter_rows(word_lists: list[list[str]], cipher_count: int) -> Iterator[list[object]]:
    """Yield for each kind its accuracy at each length, and its most frequent errors."""
    for kind in CipherKind:
        if kind is CipherKind.UNKNOWN:
            continue
        accuracies, error_counts = [], Counter[str]()
        for token_count in TOKEN_COUNTS:
            correct_count = 0
            for index in range(cipher_count):
                diagnosis, period = run_trial(word_lists, kind, token_count, index)
                if (diagnosis.kind, diagnosis.period) == (kind, period):
                    correct_count += 1
                else:
                    error_counts[
                        "another period" if diagnosis.kind is kind else diagnosis.kind
                    ] += 1
            accuracies.append(f"{correct_count / cipher_count:.2f}")
        errors = ", ".join(f"{name} {count}" for name, count in error_counts.most_common(3))
        yield [kind, *accuracies, errors]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ciphers", type=int, default=50, help="for each kind and length")
    parser.add_argument("--split", choices=("train", "test"), default="train")
    options = parser.parse_args(arguments)
    header = ["Kind", *(f"{token_count:,} tokens" for token_count in TOKEN_COUNTS), "Classified as"]
    print_table(header, iter_rows(read_words(options.data, options.split), options.ciphers))


if __name__ == "__main__":
    main()
