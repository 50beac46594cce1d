"""An adapter that presents another tool's n-gram file as a `ModelFile`."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import override

from decifra.models.bare_ngrams import BareNgrams, RawNgrams
from decifra.models.formats import azdecrypt, cryptool
from decifra.models.periods import SINGLE_PERIOD
from decifra.models.storage import ModelFile, Period
from decifra.text.alphabet import Alphabet

UNDETERMINED_LANGUAGE = "und"  # as in ISO 639


@dataclass(frozen=True)
class ExternalModelFile(ModelFile):
    """A model file with one period and no words, whose n-grams are held in memory."""

    ngrams: BareNgrams = field(kw_only=True, compare=False, repr=False)

    @override
    def read_ngrams(self, period: Period) -> BareNgrams:
        return self.ngrams


def read_external_ngrams(path: Path) -> tuple[str | None, RawNgrams] | None:
    """Return the stated language and the counts of a CrypTool 2 or AZdecrypt file, or None."""
    if cryptool.has_signature(path, cryptool.NGRAM_SIGNATURE):
        return cryptool.read_ngrams(path)
    azdecrypt_paths = azdecrypt.find_model_files(path)
    return azdecrypt_paths and azdecrypt.read_ngrams(*azdecrypt_paths)


def open_external_model(path: Path) -> ExternalModelFile | None:
    """Return the CrypTool 2 or AZdecrypt file at `path` as a model file, or None for any other."""
    content = read_external_ngrams(path)
    if content is None:
        return None
    language, raw_ngrams = content
    if not (language and language.isascii() and language.isalpha()):
        language = UNDETERMINED_LANGUAGE
    alphabet = Alphabet.from_counts(language, raw_ngrams.count_letters(language))
    ngrams = raw_ngrams.encode_ngrams(alphabet, language, str(path))
    keys, counts = ngrams.table
    # The checksum covers the parsed counts, so a change in a parser invalidates cached tables too.
    checksum = zlib.crc32(counts.tobytes(), zlib.crc32(alphabet.letters.encode() + keys.tobytes()))
    periods = (replace(SINGLE_PERIOD, letters=int(counts.sum())),)
    fingerprint = f"{checksum:08x}"
    return ExternalModelFile(
        path, language, alphabet, periods, fingerprint, ngrams.order, ngrams.spaced, ngrams=ngrams
    )
