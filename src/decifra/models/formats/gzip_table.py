"""Dense row-major n-gram tables in gzip streams, read and written one chunk at a time."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from decifra.errors import DecifraError
from decifra.models.counts import SparseCounts, sum_by_key, unpack_ngrams
from decifra.models.model import LanguageModel
from decifra.text.normalization import get_base_letter
lazy from decifra.files import open_for_reading

MAX_ORDER = 7
_MAX_ALPHABET_SIZE = 255
_MAX_CELLS = 1_300_000_000  # 6-grams of 33 letters
_MAX_NGRAMS = 40_000_000
_CHUNK_CELLS = 1 << 22
_GZIP_SIGNATURE = b"\x1f\x8b"


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for reading, and decompress it if it is a gzip stream.

    A `ValueError` or `IndexError` in the block is reported as a damaged file.
    """
    with open_for_reading(path) as file:
        is_compressed = file.read(len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE
        file.seek(0)
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_compressed else file
        except EOFError, zlib.error, gzip.BadGzipFile, ValueError, IndexError:
            raise DecifraError(f"{path}: the file is damaged or truncated") from None


def read_table(
    file: IO[bytes], source_name: str, alphabet_size: int, order: int, dtype: DTypeLike
) -> tuple[NDArray[np.uint8], NDArray[Any], float]:
    """Read the rest of `file` as `alphabet_size ** order` cells of `dtype`.

    Returns the n-grams whose values exceed the minimum, with shape (order, ngram_count), their
    values, and that minimum, which is the value of an unseen n-gram (always 0 for uint8).
    """
    if not (
        1 <= order <= MAX_ORDER
        and 2 <= alphabet_size <= _MAX_ALPHABET_SIZE
        and alphabet_size**order <= _MAX_CELLS
    ):
        raise DecifraError(
            f"{source_name}: a table of {order}-grams of {alphabet_size} letters is too large or "
            f"too small; expected an order of 1 to {MAX_ORDER}, 2 to {_MAX_ALPHABET_SIZE} letters "
            f"and at most {_MAX_CELLS:,} cells"
        )
    cell_count = alphabet_size**order
    cell_chunks, value_chunks, minima = [], [], []
    for start in range(0, cell_count, _CHUNK_CELLS):
        length = min(_CHUNK_CELLS, cell_count - start)
        values = np.frombuffer(file.read(length * np.dtype(dtype).itemsize), dtype, length)
        if not np.isfinite(values).all():
            raise ValueError("the table has a value that is not finite")
        minimum = 0 if values.dtype == np.uint8 else values.min()
        indices = np.flatnonzero(values > minimum)
        cell_chunks.append(start + indices)
        value_chunks.append(values[indices])
        minima.append(float(minimum))
        if sum(map(len, cell_chunks)) > _MAX_NGRAMS:
            raise DecifraError(
                f"{source_name}: more than {_MAX_NGRAMS:,} n-grams; use a lower order"
            )
    if file.read(1):
        raise ValueError(f"the table has more than {cell_count} cells")
    cells = np.concatenate(cell_chunks)
    strides = [alphabet_size**power for power in reversed(range(order))]
    ngrams = np.array([(cells // stride % alphabet_size).astype(np.uint8) for stride in strides])
    return ngrams, np.concatenate(value_chunks), min(minima)


def count_cells(model: LanguageModel, characters: str, order: int) -> SparseCounts:
    """Return the counts of `model` by cell index, in a table of `order` over `characters`.

    `characters` are in lower case, and may include the space. A letter that they lack counts as
    its base letter; if they lack that too, its n-grams are dropped.
    """
    character_indices = np.array(
        [
            characters.find(letter if letter in characters else get_base_letter(letter))
            for letter in model.alphabet.characters
        ]
    )
    keys, counts = model.count_ngrams(order, spaced=" " in characters)
    cells, is_kept = np.zeros(len(keys), np.int64), np.ones(len(keys), np.bool)
    for codes in unpack_ngrams(keys, order):
        cells = cells * len(characters) + character_indices[codes]
        is_kept &= character_indices[codes] >= 0
    return sum_by_key(cells[is_kept], counts[is_kept].astype(np.float64))


def serialize_table(
    header: bytes,
    counts: SparseCounts,
    cell_count: int,
    encode_counts: Callable[[NDArray[np.float64]], NDArray[Any]],
) -> bytes:
    """Return a gzip stream of `header`, then `encode_counts` of the count of every cell."""
    buffer = io.BytesIO()
    unseen_value, values = encode_counts(np.zeros(1)), encode_counts(counts.counts)
    with gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=4, mtime=0) as file:
        file.write(header)
        for start in range(0, cell_count, _CHUNK_CELLS):
            chunk = np.repeat(unseen_value, min(_CHUNK_CELLS, cell_count - start))
            first, end = np.searchsorted(counts.keys, [start, start + _CHUNK_CELLS])
            chunk[counts.keys[first:end] - start] = values[first:end]
            file.write(chunk.tobytes())
    return buffer.getvalue()


def convert_to_upper_case(letters: str) -> str:
    """Return `letters` in upper case, keeping any, such as ß, that has no single capital."""
    return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in letters)
