"""Dictionary encoding of a text's words, so that each distinct word is normalized only once."""

import numpy as np
from numpy.typing import NDArray

from decifra.text.code_points import concatenate_ranges

_LOW_BYTE_MASKS = np.array([(1 << 8 * byte_count) - 1 for byte_count in range(9)], np.uint64)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
_PREFIX_BYTES = 16  # words are compared by two uint64 values
_MIN_VECTORIZED_BYTES = 3000  # a dict is faster on shorter text


def index_words(text: bytes) -> tuple[bytes, NDArray[np.int32]]:
    """Return the vocabulary of `text`, and the vocabulary index of each word of `text`.

    The vocabulary has one word a line, in order of first occurrence. A word may be listed more
    than once, as one of 16 bytes or more is.
    """
    if len(text) < _MIN_VECTORIZED_BYTES:
        vocabulary: dict[bytes, int] = {}
        indices = [vocabulary.setdefault(word, len(vocabulary)) for word in text.split()]
        return b"\n".join([*vocabulary, b""]), np.array(indices, np.int32)
    text = b" " + text + b" " * _PREFIX_BYTES
    text_bytes = np.frombuffer(text, np.uint8)
    is_in_word = text_bytes > ord(" ")
    starts, ends = (np.flatnonzero(is_in_word[1:] != is_in_word[:-1]) + 1).reshape(-1, 2).T.copy()
    lengths = ends - starts
    first_occurrences = _find_first_occurrences(text, starts, lengths)
    listed_words = np.flatnonzero(first_occurrences == np.arange(len(starts)))
    vocabulary_indices = np.empty(len(starts), np.int32)
    vocabulary_indices[listed_words] = np.arange(len(listed_words))
    lines = text_bytes.take(concatenate_ranges(starts[listed_words], lengths[listed_words] + 1))
    lines[lines <= ord(" ")] = ord("\n")
    return lines.tobytes(), vocabulary_indices.take(first_occurrences)


def _find_first_occurrences(
    text: bytes, starts: NDArray[np.intp], lengths: NDArray[np.intp]
) -> NDArray[np.intp]:
    """Return, for each word, the index of the first word that equals it.

    A long word, or one whose hash collides, gets its own index. `text` must end with
    `_PREFIX_BYTES` of padding.
    """
    word_indices = np.arange(len(starts))
    windows: NDArray[np.uint64] = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))
    low, high = (
        windows[starts + offset] & _LOW_BYTE_MASKS.take(lengths - offset, mode="clip")
        for offset in (0, 8)
    )
    # Sorting keys that pack a hash above each word's index is many times faster than an argsort.
    index_bits = np.uint64(len(starts).bit_length())
    hashes = (low * _HASH_MULTIPLIER + high) * _HASH_MULTIPLIER >> index_bits
    keys = np.sort(hashes << index_bits | word_indices.astype(np.uint64))
    hashes = keys >> index_bits
    sorted_indices = (keys - (hashes << index_bits)).astype(np.intp)
    run_starts = np.flatnonzero(np.append(len(keys) > 0, hashes[1:] != hashes[:-1]))
    run_lengths = np.diff(run_starts, append=len(starts))
    candidates = np.empty_like(word_indices)
    candidates[sorted_indices] = np.repeat(sorted_indices[run_starts], run_lengths)
    is_equal = (low[candidates] == low) & (high[candidates] == high) & (lengths < _PREFIX_BYTES)
    return np.where(is_equal, candidates, word_indices)
