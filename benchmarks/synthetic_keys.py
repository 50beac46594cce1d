"""Generated keys of five historical shapes, and letters that are encrypted with them."""

import string
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache
from itertools import batched
from pathlib import Path
from random import Random
from typing import NamedTuple, Self

from decifra.ciphers.substitution.encryption.nomenclator import allocate_homophones
from decifra.keys import NULL, Key
from decifra.models.corpus import read_corpus
from decifra.text.normalization import get_base_letter, normalize_text

LANGUAGES = ("de", "en", "es", "fr", "hu", "it", "la", "nl")
STREAM_SHAPES = ("pairs", "mixed", "polyphonic")  # Written without separators.
SHAPES = ("homophones", "nomenclator", *STREAM_SHAPES)

_DOCUMENT_SPAN = slice(500, 30_000)  # Characters. It skips the front matter.
_MIN_CORPUS_WORD_COUNT = 40_000  # No more documents are read beyond this.
_LONGEST_VALUE_PROBABILITY = 0.8  # Otherwise the scribe takes any value that fits.
_NULL_PROBABILITY = 0.05  # After each token.
_CODES_PER_LINE = 20

type CodeValuePairs = list[tuple[str, str]]


class _CorpusStatistics(NamedTuple):
    letter_counts: dict[str, int]
    bigrams: list[str]  # The 150 most frequent, in descending order.
    words: list[str]  # The 300 most frequent of three letters or more.


@cache
def load_corpus_words(corpus: Path) -> list[str]:
    """Return the words at the start of each document of `corpus`, in the letters a to z."""
    words: list[str] = []
    for document in read_corpus(corpus):
        text = normalize_text(document.text[_DOCUMENT_SPAN], corpus.parent.name)
        text = text.translate({ord(letter): get_base_letter(letter) for letter in set(text)})
        words += filter(str.isascii, text.split())
        if len(words) > _MIN_CORPUS_WORD_COUNT:
            break
    return words


@cache
def _compute_statistics(corpus: Path) -> _CorpusStatistics:
    words = load_corpus_words(corpus)
    bigram_counts = Counter(
        word[offset : offset + 2] for word in words for offset in range(len(word) - 1)
    )
    word_counts = Counter(word for word in words if len(word) > 2)
    return _CorpusStatistics(
        dict(Counter("".join(words) + string.ascii_lowercase)),
        [bigram for bigram, _ in bigram_counts.most_common(150)],
        [word for word, _ in word_counts.most_common(300)],
    )


@dataclass
class SyntheticCipher:
    """A key of one of `SHAPES`, with the corpus from which its letters are drawn."""

    shape: str
    corpus: Path
    entries: CodeValuePairs

    @property
    def key(self) -> Key:
        values_by_code: dict[str, list[str]] = {}
        for code, value in self.entries:
            values_by_code.setdefault(code, []).append(value)
        return Key.from_mapping(values_by_code)

    def corrupt_key(self, tokens: CodeValuePairs, error_fraction: float, rng: Random) -> Self:
        """Return a copy with the values of some codes rotated, in about that part of `tokens`."""
        counts = Counter(code for code, _ in tokens)
        wrong_codes, error_count = [], 0
        for code in rng.sample(sorted(counts), len(counts)):
            if error_count + counts[code] / 2 <= error_fraction * len(tokens):
                wrong_codes.append(code)
                error_count += counts[code]
        rotation = dict(zip(wrong_codes, wrong_codes[1:] + wrong_codes[:1], strict=True))
        entries = [(rotation.get(code, code), value) for code, value in self.entries]
        return replace(self, entries=entries)

    def generate_tokens(self, token_count: int, rng: Random) -> CodeValuePairs:
        """Return the code and value of each token of a random passage of the corpus."""
        codes_by_value: dict[str, list[str]] = {}
        for code, value in self.entries:
            codes_by_value.setdefault(value, []).append(code)
        words = load_corpus_words(self.corpus)
        word_index = rng.randrange(len(words))
        tokens = []
        while len(tokens) < token_count:
            remainder, word_index = words[word_index], (word_index + 1) % len(words)
            while remainder:
                prefixes = (remainder[:length] for length in range(len(remainder), 0, -1))
                values = [prefix for prefix in prefixes if prefix in codes_by_value]
                takes_longest = rng.random() < _LONGEST_VALUE_PROBABILITY
                value = values[0] if takes_longest else rng.choice(values)
                tokens.append((rng.choice(codes_by_value[value]), value))
                remainder = remainder[len(value) :]
                if NULL in codes_by_value and rng.random() < _NULL_PROBABILITY:
                    tokens.append((rng.choice(codes_by_value[NULL]), NULL))
        return tokens[:token_count]

    def format_transcription(self, codes: list[str]) -> str:
        """Return `codes` as a DECODE transcription."""
        terminator = "" if self.shape in STREAM_SHAPES else " ."
        written_codes = (" ".join(code) + terminator for code in codes)
        lines = map(" ".join, batched(written_codes, _CODES_PER_LINE, strict=False))
        return "#CIPHERTEXT\n" + "\n".join(lines) + "\n"


def generate_cipher(shape: str, corpus: Path, rng: Random) -> SyntheticCipher:
    """Return a random key of `shape` for the language of `corpus`."""
    return SyntheticCipher(shape, corpus, _generate_entries(shape, corpus, rng))


def _generate_entries(shape: str, corpus: Path, rng: Random) -> CodeValuePairs:
    letter_counts, bigrams, words = _compute_statistics(corpus)
    homophone_counts = allocate_homophones(letter_counts, "uneven")
    letters = list(Counter(homophone_counts).elements())

    def assign_codes(codes: list[str], values: list[str]) -> CodeValuePairs:
        return list(zip(rng.sample(codes, len(values)), values, strict=True))

    match shape:
        case "homophones":
            return assign_codes(list(map(str, range(10, 100))), [*letters, *[NULL] * 3])
        case "nomenclator":
            values = [*letters, *rng.sample(bigrams, 90), *rng.sample(words, 120), NULL, NULL]
            return assign_codes(list(map(str, range(10, 400))), values)
        case "pairs":
            null_digit, *digits = rng.sample(string.digits, 10)
            codes = [first + second for first in digits for second in digits]
            values = [*letters, *rng.sample(bigrams, 8), *rng.sample(words[:30], 6)]
            return [(null_digit, NULL), *assign_codes(codes, values[: len(codes)])]
        case "mixed":
            frequent_letters = [letter for letter, _ in Counter(letter_counts).most_common(5)]
            entries = assign_codes(list(string.digits), frequent_letters)
            code_words = rng.sample(words[:40], 12)
            entries += assign_codes([f"{number:02}" for number in range(100)], letters)
            return entries + assign_codes(list(map(str, range(100, 1000))), code_words)
        case "polyphonic":
            digits = rng.sample(string.digits, 10)
            ranked_letters = sorted(
                letter_counts, key=lambda letter: -letter_counts[letter] * rng.uniform(0.7, 1.3)
            )
            return [(digits[rank % 10], letter) for rank, letter in enumerate(ranked_letters)]
    raise ValueError(f"shape must be one of {SHAPES}, got {shape!r}")
