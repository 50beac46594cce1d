"""Counts of the words and word bigrams with digits, which only the dictionary baselines need.

Rebuild them with `python -m decifra.cleartext.numerals CORPORA`.
"""

import json
import lzma
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from decifra.atomic_write import write_atomically
from decifra.models.corpus import read_corpus
from decifra.text.languages import LANGUAGES
from decifra.text.normalization import normalize_lines

NUMERALS_PATH = Path(__file__).with_name("data") / "numerals.json.xz"
MAX_NUMERAL_LENGTH = 20  # characters

_DIGIT = re.compile("[0-9]")
_ALPHABETIC_WORD = re.compile(r"(?:[^\W\d_]|['’&-])+")
_OUTER_PUNCTUATION = ".,;:!?'’\"“”„«»()[]-="


class NumeralCounts(NamedTuple):
    """The corpus counts of one language. The stored file has the fields in this order."""

    words: dict[str, int]
    bigrams: dict[str, int]  # a key is two words with a space between them


def has_digit(text: str) -> bool:
    """Return whether `text` contains an ASCII digit."""
    return _DIGIT.search(text) is not None


def normalize_words(words: Sequence[str]) -> list[str]:
    """Return the dictionary form of each of `words`: no case, `?` or outer punctuation.

    Of a word with an apostrophe or a hyphen, such as `l'homme`, the longest part is kept.
    """
    stripped_words = [word.replace("?", "").strip(_OUTER_PUNCTUATION).lower() for word in words]
    forms = normalize_lines("\n".join(stripped_words), "fr").split("\n")  # French splits at '
    return [
        max(form.split(), key=len, default="") if _ALPHABETIC_WORD.fullmatch(word) else word
        for word, form in zip(stripped_words, forms, strict=True)
    ]


def count_numerals(texts: Iterable[str]) -> NumeralCounts:
    """Count the words of `texts` that have a digit, and the bigrams that contain such a word."""
    word_counts: Counter[str] = Counter()
    bigram_counts: Counter[str] = Counter()
    for text in filter(has_digit, texts):
        words = ["", *text.split(), ""]
        numerals = {
            word for word in set(words) if has_digit(word) and len(word) <= MAX_NUMERAL_LENGTH
        }
        numeral_indices = [index for index, word in enumerate(words) if word in numerals]
        context = sorted({index + offset for index in numeral_indices for offset in (-1, 0, 1)})
        forms = dict(zip(context, normalize_words([words[i] for i in context]), strict=False))
        word_counts.update(forms[index] for index in numeral_indices)
        bigram_starts = {index - offset for index in numeral_indices for offset in (0, 1)}
        bigrams = ((forms[start], forms[start + 1]) for start in bigram_starts)
        bigram_counts.update(" ".join(bigram) for bigram in bigrams if all(bigram))
    return NumeralCounts(dict(sorted(word_counts.items())), dict(sorted(bigram_counts.items())))


def read_numeral_counts() -> dict[str, NumeralCounts]:
    """Return the stored counts of each language."""
    stored = json.loads(lzma.decompress(NUMERALS_PATH.read_bytes()))
    return {language: NumeralCounts(*counts) for language, counts in stored.items()}


def write_numeral_counts(corpora_directory: Path) -> None:
    """Replace the stored counts, reading only `LANGUAGE/train.jsonl.xz` in `corpora_directory`."""
    counts = {}
    for language in LANGUAGES:
        corpus = read_corpus(corpora_directory / language / "train.jsonl.xz")
        counts[language] = count_numerals(record.text for record in corpus)
    data = json.dumps(counts, ensure_ascii=False, separators=(",", ":")).encode()
    write_atomically(NUMERALS_PATH, lzma.compress(data))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_numeral_counts(Path(sys.argv[1]))
