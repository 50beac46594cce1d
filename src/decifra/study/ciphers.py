"""Generate a study's plaintexts, keys and ciphertexts from each period's held-out documents."""

import random
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import accumulate, islice, product
from typing import NamedTuple

from decifra.ciphers.substitution.encryption.nomenclator import (
    allocate_homophones,
    encrypt_values,
    generate_key,
)
from decifra.errors import DecifraError
from decifra.models.corpus import CorpusText
from decifra.study.settings import StudySettings
from decifra.study.split import create_rng
from decifra.text.alphabet import Alphabet
from decifra.text.normalization import normalize_text


class StudyCipher(NamedTuple):
    """One generated cipher. Its period, length and homophone scheme form its cell of the grid.

    The field order is that of the columns in the table `ciphers`.
    """

    period: str
    length: int  # letters
    homophones: str
    number: int  # within its cell, from 1
    document: str  # the name of the document in which the plaintext starts
    seed: int  # for every attack on this cipher
    plaintext: str
    ciphertext: str  # codes separated by spaces


def extract_letters(settings: StudySettings, period: str, texts: list[CorpusText]) -> list[str]:
    """Return each of `texts` normalized and without spaces. Too few letters are an error."""
    documents = [normalize_text(text.text, settings.language).replace(" ", "") for text in texts]
    _check_letter_count(settings, period, documents)
    return documents


def generate_ciphers(
    settings: StudySettings,
    period: str,
    documents: list[tuple[str, str]],
    letter_frequencies: Mapping[str, float],
) -> Iterator[StudyCipher]:
    """Yield the ciphers of all cells of `period`.

    `documents` holds the name and the letters of each held-out document. The keys of
    `letter_frequencies` are the period's alphabet, to which the plaintexts are restricted.
    """
    alphabet = Alphabet("".join(letter_frequencies))
    restricted_documents = [alphabet.restrict_text(letters) for _, letters in documents]
    _check_letter_count(settings, period, restricted_documents)
    text = "".join(restricted_documents)
    end_offsets = list(accumulate(map(len, restricted_documents)))
    for length, homophones in product(settings.lengths, settings.homophones):
        cell = (*settings.periods[period], length, homophones)
        offsets = _sample_offsets(len(text), length, create_rng(settings, "passages", *cell))
        for number, offset in enumerate(islice(offsets, settings.ciphers), 1):
            rng = create_rng(settings, "key", *cell, number)
            key = generate_key(allocate_homophones(letter_frequencies, homophones), rng)
            plaintext = text[offset : offset + length]
            ciphertext = " ".join(encrypt_values(plaintext, key, rng))
            document_name, _ = documents[bisect(end_offsets, offset)]
            seed = rng.getrandbits(31)
            yield StudyCipher(
                period, length, homophones, number, document_name, seed, plaintext, ciphertext
            )


def _sample_offsets(text_length: int, passage_length: int, rng: random.Random) -> Iterator[int]:
    """Yield passage offsets without end. The passages overlap only once the text is used up."""
    disjoint_offsets = list(range(0, text_length - passage_length + 1, passage_length))
    rng.shuffle(disjoint_offsets)
    yield from disjoint_offsets
    while True:
        yield rng.randrange(text_length - passage_length + 1)


def _check_letter_count(settings: StudySettings, period: str, documents: list[str]) -> None:
    letter_count = sum(map(len, documents))
    if letter_count < max(settings.lengths):
        raise DecifraError(
            f"the period {period} has {letter_count:,} held-out letters, too few for a cipher of "
            f"{max(settings.lengths):,}; widen the period or reduce lengths"
        )
