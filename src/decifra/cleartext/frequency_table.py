"""Hash tables from an item to its frequency in every language, memory-mapped and read in bulk.

A table is one uint64 array: the uint32 offset of each bucket, and then the sorted entries. From
its high bits down, an entry holds an item's hash, a language index, and the quantized cost of the
item's relative frequency in that language. About one lookup in 10**9 meets a hash collision.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decifra.cache import load_or_build_array
from decifra.cleartext.arrays import FloatArray, HashArray, IndexArray
from decifra.cleartext.packed_strings import mix_hashes
from decifra.models.kneser_ney import COST_PER_NAT, quantize_costs
from decifra.models.registry import load_shipped_models
from decifra.models.storage import ModelFile
from decifra.text.languages import LANGUAGES

LANGUAGE_CODES = tuple(LANGUAGES)  # in the order of every language axis
LANGUAGE_COUNT = len(LANGUAGE_CODES)

_COST_BITS = 8
_COST_MASK = (1 << _COST_BITS) - 1
_LANGUAGE_BITS = (LANGUAGE_COUNT - 1).bit_length()
_PAYLOAD_MASK = np.uint64((1 << (_LANGUAGE_BITS + _COST_BITS)) - 1)
_BUCKET_BITS = 21
_BUCKET_SHIFT = np.uint64(64 - _BUCKET_BITS)
_HEADER_LENGTH = (1 << (_BUCKET_BITS - 1)) + 1  # uint64 items, each with two bucket offsets
_FREQUENCY_BY_COST = np.exp(np.arange(1 << _COST_BITS) / -COST_PER_NAT).astype(np.float32)


def encode_entries(hashes: HashArray, frequencies: NDArray[Any], language: str) -> HashArray:
    """Return a table entry for each item, given its hash and relative frequency in `language`."""
    language_field = np.uint64(LANGUAGE_CODES.index(language) << _COST_BITS)
    return mix_hashes(hashes) & ~_PAYLOAD_MASK | language_field | quantize_costs(frequencies)


def build_table(entry_arrays: Iterable[HashArray]) -> HashArray:
    """Return a table of all the entries in `entry_arrays`."""
    entries = np.sort(np.concatenate(list(entry_arrays)))
    buckets = (entries >> _BUCKET_SHIFT).astype(np.intp)
    bucket_sizes = np.bincount(buckets, minlength=2 * _HEADER_LENGTH - 1)
    header = np.append(0, np.cumsum(bucket_sizes)).astype(np.uint32).view(np.uint64)
    return np.append(header, entries)


def look_up_frequencies(table: HashArray, hashes: HashArray) -> FloatArray:
    """Return relative frequencies of shape [hash, language], with 0 for an absent item."""
    query_indices, language_indices, frequencies = _find_entries(table, hashes)
    result = np.zeros(len(hashes) * LANGUAGE_COUNT, np.float32)
    result[query_indices * LANGUAGE_COUNT + language_indices] = frequencies
    return result.reshape(-1, LANGUAGE_COUNT)


def sum_frequencies(
    table: HashArray, hashes: HashArray, group_indices: IndexArray, group_count: int
) -> FloatArray:
    """Return summed relative frequencies of shape [group, language].

    `group_indices` gives the group of each of `hashes`, and is below `group_count`.
    """
    query_indices, language_indices, frequencies = _find_entries(table, hashes)
    cells = group_indices[query_indices] * LANGUAGE_COUNT + language_indices
    sums = np.bincount(cells, frequencies, group_count * LANGUAGE_COUNT)
    return sums.astype(np.float32).reshape(-1, LANGUAGE_COUNT)


def _find_entries(table: HashArray, hashes: HashArray) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return the index into `hashes`, the language index and the frequency of each match."""
    keys, bucket_offsets = mix_hashes(hashes), table[:_HEADER_LENGTH].view(np.uint32)
    buckets = (keys >> _BUCKET_SHIFT).astype(np.intp)
    starts = bucket_offsets.take(buckets).astype(np.intp)
    sizes = bucket_offsets.take(buckets + 1) - starts
    query_indices = np.arange(len(keys)).repeat(sizes)
    entry_indices = (starts + sizes - sizes.cumsum()).take(query_indices)
    entry_indices += np.arange(len(query_indices))
    # Where the hashes are equal, the exclusive or leaves only the entry's payload.
    differences = table[_HEADER_LENGTH:].take(entry_indices)
    differences ^= (keys & ~_PAYLOAD_MASK).take(query_indices)
    matches = np.flatnonzero(differences <= _PAYLOAD_MASK)
    payloads = differences[matches].astype(np.intp)
    return query_indices[matches], payloads >> _COST_BITS, _FREQUENCY_BY_COST[payloads & _COST_MASK]


def load_model_file(language: str) -> ModelFile:
    """Return the shipped model file of `language`, which holds all its periods."""
    return load_shipped_models(language)[0].file


def load_or_build_tables(
    name: str, source_key: str, build: Callable[[], list[NDArray[Any]]]
) -> list[NDArray[np.uint8]]:
    """Return the bytes of each array that `build` returns, cached under `name`.

    The entry is rebuilt if `source_key`, from `compute_source_key`, or a shipped model changes.
    """

    def build_packed_array() -> NDArray[np.uint8]:
        arrays = [array.reshape(-1).view(np.uint8) for array in build()]
        header = np.array([len(arrays), *map(len, arrays)], np.int64)
        return np.concatenate([header.view(np.uint8), *arrays])

    model_key = "".join(load_model_file(language).fingerprint for language in LANGUAGE_CODES)
    data = load_or_build_array(f"tables/{name}", model_key + source_key, build_packed_array)
    array_count = int(data[:8].view(np.int64)[0])
    header_size = 8 + 8 * array_count
    byte_counts = data[8:header_size].view(np.int64)
    return np.split(data[header_size:], np.cumsum(byte_counts)[:-1])
