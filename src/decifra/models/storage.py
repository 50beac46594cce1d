"""The model file: a zip archive of counts, with one directory a period. See docs/models.md."""

import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from decifra.errors import DecifraError
from decifra.models.bare_ngrams import BareNgrams
from decifra.models.counts import (
    GAP_BITS,
    STORED_ORDER,
    WORD_BITS,
    GappedNgrams,
    PeriodCounts,
    SparseCounts,
    WordCounts,
    unpack_ngrams,
)
from decifra.text.alphabet import CODE_BITS, MAX_CHARACTERS, Alphabet

MODEL_SUFFIX = ".model"
_FORMAT_NAME = "decifra-model"
_TEXT_MODEL_VERSION = 1
_BARE_MODEL_VERSION = 2  # adds models of bare n-grams; a model of text is still written as 1
_LATEST_VERSION = _BARE_MODEL_VERSION
_HEADER_NAME = "model.json"
_MAX_MEMBER_BYTES = 200_000_000
_UNIX_SYSTEM = 3  # `ZipInfo.create_system`, whose default depends on the platform
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, LookupError, TypeError, ValueError,
    RuntimeError, OverflowError, OSError, AttributeError,
)  # fmt: skip


@dataclass(frozen=True)
class Period:
    """A part of the training text. Both years are inclusive, and None for undated text."""

    name: str
    first_year: int | None
    last_year: int | None
    letters: int = 0  # the size of its text


@dataclass(frozen=True)
class ModelFile:
    """The header of a model file. Counts are read and validated on demand."""

    path: Path
    language: str
    alphabet: Alphabet
    periods: tuple[Period, ...]
    fingerprint: str  # changes whenever the counts do
    order: int | None = None  # set for a file that has bare n-grams and no words
    spaced: bool = False  # whether those n-grams include the word space

    def read_ngrams(self, period: Period) -> GappedNgrams | BareNgrams:
        """Return the n-gram counts of `period`. Raises `DecifraError` if they are damaged."""
        with _open_archive(self.path) as archive:
            key_deltas, counts = _read_columns(archive, f"{period.name}/grams", 2)
            keys = np.cumsum(key_deltas)
            _require_valid(len(keys) > 0 and key_deltas.min() >= 0 and counts.min() > 0)
            if self.order:
                _require_valid(0 <= keys.min() <= keys.max() < 1 << CODE_BITS * self.order)
                _require_valid(unpack_ngrams(keys, self.order).max() < len(self.alphabet))
                return BareNgrams(SparseCounts(keys, counts), self.order, self.spaced)
            _require_valid(0 <= keys.min() <= keys.max() < 1 << CODE_BITS * STORED_ORDER + GAP_BITS)
            codes = unpack_ngrams(keys >> GAP_BITS, STORED_ORDER)
            _require_valid(codes.min() > 0 and codes.max() < len(self.alphabet))
            return GappedNgrams(SparseCounts(keys, counts))

    def read_words(self, period: Period) -> WordCounts:
        """Return the word counts of `period`. Raises `DecifraError` if they are damaged."""
        if self.order:
            return WordCounts.create_empty()
        with _open_archive(self.path) as archive:
            text = _read_member(archive, f"{period.name}/words").decode()
            words = text.split()
            (counts,) = _read_columns(archive, f"{period.name}/word-counts", 1)
            pair_columns = _read_columns(archive, f"{period.name}/pairs", 2)
            _require_valid(re.fullmatch(f"[{self.alphabet.letters}\n]*", text) is not None)
            _require_valid(len(words) == len(counts) and counts.min(initial=1) > 0)
            _require_valid(pair_columns.min(initial=0) >= 0)
            key_deltas, pair_counts = pair_columns
            first, second = np.divmod(np.cumsum(key_deltas), max(1, len(words)))
            _require_valid(((first >= 0) & (first < len(words))).all() and pair_counts.all())
            return WordCounts(words, counts, SparseCounts(first << WORD_BITS | second, pair_counts))


def open_model_file(path: Path) -> ModelFile:
    """Read and validate the header at `path`. Raises `DecifraError` if it cannot be used."""
    with _open_archive(path) as archive:
        header = json.loads(_read_member(archive, _HEADER_NAME))
        _require_valid(header["format"] == _FORMAT_NAME)
        if header["version"] > _LATEST_VERSION:
            raise DecifraError(
                f"{path}: model format {header['version']} needs a newer release of decifra; "
                f"this one reads formats up to {_LATEST_VERSION}"
            )
        language, letters = header["language"], header["alphabet"]
        _require_valid(language.isalpha() and letters.isalpha())
        _require_valid(1 < len(set(letters)) == len(letters) < MAX_CHARACTERS)
        periods = tuple(Period(**fields) for fields in header["periods"])
        _require_valid(len(periods) > 0 and all(map(_is_valid_period, periods)))
        order, spaced = header.get("order"), bool(header.get("spaced"))
        _require_valid(order is None or (type(order) is int and 1 <= order <= STORED_ORDER))
    # The checksum covers the stored bytes, so tables cached earlier never hide later damage.
    fingerprint = f"{zlib.crc32(path.read_bytes()):08x}"
    return ModelFile(path, language, Alphabet(letters), periods, fingerprint, order, spaced)


def serialize_model(
    language: str, alphabet: Alphabet, counts: Mapping[Period, PeriodCounts], compact: bool = False
) -> bytes:
    """Return the bytes of a model file. The same `counts` always give the same bytes.

    A `compact` file is smaller, and takes many times as long to compress.
    """
    members = {_HEADER_NAME: _serialize_header(_TEXT_MODEL_VERSION, language, alphabet, counts)}
    for period, period_counts in counts.items():
        words = period_counts.words
        first, second = words.get_pair_indices()
        pairs = SparseCounts(first * len(words.words) + second, words.pairs.counts)
        members |= {
            f"{period.name}/grams": _serialize_counts(period_counts.ngrams.table),
            f"{period.name}/words": "\n".join(words.words).encode(),
            f"{period.name}/word-counts": _serialize_columns(words.counts),
            f"{period.name}/pairs": _serialize_counts(pairs),
        }
    return _serialize_archive(members, compact)


def serialize_bare_model(
    language: str,
    alphabet: Alphabet,
    counts: Mapping[Period, SparseCounts],
    order: int,
    spaced: bool,
) -> bytes:
    """Return the bytes of a model file that has n-grams of one `order` and no words."""
    header = _serialize_header(
        _BARE_MODEL_VERSION, language, alphabet, counts, order=order, spaced=spaced
    )
    members = {f"{period.name}/grams": _serialize_counts(table) for period, table in counts.items()}
    return _serialize_archive({_HEADER_NAME: header} | members)


def _serialize_header(
    version: int,
    language: str,
    alphabet: Alphabet,
    periods: Iterable[Period],
    **extra_fields: object,
) -> bytes:
    header = {
        "format": _FORMAT_NAME,
        "version": version,
        "language": language,
        "alphabet": alphabet.letters,
        "periods": [asdict(period) for period in periods],
    }
    return json.dumps(header | extra_fields, ensure_ascii=False, indent=1).encode()


def _serialize_archive(members: Mapping[str, bytes], compact: bool = False) -> bytes:
    buffer = io.BytesIO()
    compression = zipfile.ZIP_LZMA if compact else zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.create_system = _UNIX_SYSTEM
            archive.writestr(member, content, compression, compresslevel=1)
    return buffer.getvalue()


def _serialize_counts(table: SparseCounts) -> bytes:
    """Return `table` as two columns: the deltas of its ascending keys, and its counts."""
    return _serialize_columns(np.diff(table.keys, prepend=0), table.counts)


def _serialize_columns(*columns: NDArray[np.int64]) -> bytes:
    """Return one byte for the integer width, then the byte planes of `columns`, lowest first.

    Bytes of equal significance are adjacent, so that they compress well.
    """
    planes = np.concatenate(columns).astype("<i8").view(np.uint8).reshape(-1, 8).T
    width = int(np.flatnonzero(planes.any(axis=1)).max(initial=0)) + 1
    return bytes([width]) + planes[:width].tobytes()


def _read_columns(archive: zipfile.ZipFile, name: str, column_count: int) -> NDArray[np.int64]:
    """Invert `_serialize_columns` for the member `name`; the shape is (column_count, length)."""
    data = _read_member(archive, name)
    width = data[0]
    _require_valid(0 < width < 8)
    value_count = (len(data) - 1) // width
    value_bytes = np.zeros((value_count, 8), np.uint8)
    value_bytes[:, :width] = np.frombuffer(data, np.uint8, offset=1).reshape(width, value_count).T
    values = value_bytes.view("<i8").astype(np.int64)
    return values.reshape(column_count, value_count // column_count)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    _require_valid(archive.getinfo(name).file_size <= _MAX_MEMBER_BYTES)
    return archive.read(name)


def _is_valid_period(period: Period) -> bool:
    year_types = {type(period.first_year), type(period.last_year)}
    return period.name.isprintable() and period.letters > 0 and year_types in ({int}, {type(None)})


def _require_valid(condition: bool | np.bool) -> None:
    """Raise an error, which `_open_archive` reports as a damaged file, unless `condition` holds."""
    if not condition:
        raise ValueError("the content violates the model format")


@contextmanager
def _open_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open the archive at `path`, and convert any sign of corruption into a `DecifraError`."""
    if not path.is_file():
        raise DecifraError(f"{path}: no such model file")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _CORRUPTION_ERRORS as error:
        raise DecifraError(
            f"{path}: the model file is damaged, or is not a decifra model"
        ) from error
