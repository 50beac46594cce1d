"""Counting of n-grams, words and word pairs in text of any size, in bounded memory.

The alphabet is known only after the last text, so there are two passes. The first normalizes the
text into a temporary file, and the second encodes and counts it.
"""

import itertools
import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.errors import DecifraError
from decifra.models.counts import (
    STORED_ORDER,
    WORD_BITS,
    GappedNgrams,
    PeriodCounts,
    SparseCounts,
    WordCounts,
    compute_gapped_keys,
    merge_counts,
    sum_by_key,
)
from decifra.models.tokenizer import index_words
from decifra.text.alphabet import OUT_OF_ALPHABET, SPACE, Alphabet
from decifra.text.code_points import (
    concatenate_ranges,
    decode_code_points,
    encode_code_points,
    get_element_indices,
)
from decifra.text.normalization import join_hyphenated_words, normalize_lines

BLOCK_LENGTH = 1 << 21  # characters counted at a time
MAX_WORD_LENGTH = 40
MIN_PAIR_COUNT = 2  # pairs seen once are most of the table, and carry little information
# A table that exceeds its limit is pruned to the most frequent half of the limit.
MAX_NGRAMS = 3_000_000
MAX_WORDS = 800_000
MAX_PAIRS = 3_000_000
_BATCH_WORD_COUNT = 20_000  # the arrays of one batch fit in the CPU cache
_ENTRY_END = OUT_OF_ALPHABET - 1  # the code of a line feed; no letter has it


class _Block(NamedTuple):
    """Normalized text. An entry is the normal form of one written word: zero or more words."""

    entries: str  # one a line
    entry_indices: NDArray[np.int32]  # the text, as indices of entries
    byte_count: int  # of the normalized text in UTF-8


def count_texts[Group: Hashable](
    labelled_texts: Iterable[tuple[Any, str]],
    language: str,
    get_group: Callable[[Any], Group] = lambda label: label,
) -> tuple[Alphabet, dict[Group, PeriodCounts]]:
    """Return one alphabet for all texts, and the counts of each group of texts.

    `labelled_texts` yields (label, text), and is consumed once. `get_group` maps a label to its
    group, and is first called after the last text has been read.
    """
    letter_counts: Counter[str] = Counter()
    labelled_offsets = []
    with _open_spool() as spool:
        for label, text in labelled_texts:
            for block_text in _split_into_blocks(text):
                labelled_offsets.append((label, spool.tell()))
                pickle.dump(_normalize_block(block_text, language, letter_counts), spool)
        alphabet = Alphabet.from_counts(language, letter_counts)
        offsets_by_group: dict[Group, list[int]] = {}
        for label, offset in labelled_offsets:
            offsets_by_group.setdefault(get_group(label), []).append(offset)
        return alphabet, {
            group: _count_blocks(_load_blocks(spool, offsets), alphabet, letter_counts)
            for group, offsets in offsets_by_group.items()
        }


@contextmanager
def _open_spool() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as spool:
            yield spool
    except OSError as error:
        raise DecifraError(
            f"the temporary directory cannot hold the training text ({error.strerror or error})"
        ) from None


def _split_into_blocks(text: str) -> Iterator[str]:
    """Yield blocks of 1 to 2 times `BLOCK_LENGTH`, which end at a space where possible."""
    text, start = join_hyphenated_words(text), 0
    while start < len(text):
        max_end = start + 2 * BLOCK_LENGTH
        end = text.find(" ", start + BLOCK_LENGTH, max_end) + 1 or max_end
        yield text[start:end]
        start = end


def _normalize_block(text: str, language: str, letter_counts: Counter[str]) -> _Block:
    """Normalize each distinct word of `text` once, and add its letters to `letter_counts`."""
    vocabulary, entry_indices = index_words(text.encode(errors="replace"))
    points = _encode_compactly(normalize_lines(vocabulary.decode(), language))
    # Keep a space only between two words of one entry.
    points = points[(points != ord(" ")) | np.append(points[1:] > ord(" "), False)]
    points = points[(points != ord(" ")) | np.append(False, points[:-1] > ord(" "))]
    line_lengths = np.diff(np.flatnonzero(points == ord("\n")), prepend=-1)
    entry_counts = np.bincount(entry_indices) * (line_lengths > 1)
    point_counts = np.bincount(points, np.repeat(entry_counts, line_lengths))
    counts = {
        chr(point): int(point_counts[point]) for point in np.flatnonzero(point_counts).tolist()
    }
    byte_count = sum(len(character.encode()) * count for character, count in counts.items())
    letter_counts.update({letter: count for letter, count in counts.items() if letter not in " \n"})
    return _Block(decode_code_points(points), entry_indices, max(0, byte_count - 1))


def _encode_compactly(text: str) -> NDArray[np.unsignedinteger]:
    """Return the code points of `text`, in one byte each if they all fit."""
    try:
        return np.frombuffer(text.encode("latin-1"), np.uint8)
    except UnicodeEncodeError:
        return encode_code_points(text)


def _load_blocks(spool: IO[bytes], offsets: list[int]) -> Iterator[_Block]:
    """Yield the blocks at `offsets` of `spool`, with short ones joined up to `BLOCK_LENGTH`."""
    entries: list[str] = []
    index_arrays, entry_count, byte_count = [], 0, 0
    for offset in offsets:
        spool.seek(offset)
        block: _Block = pickle.load(spool)
        entries.append(block.entries)
        index_arrays.append(block.entry_indices + entry_count)
        entry_count += block.entries.count("\n")
        byte_count += block.byte_count
        if byte_count >= BLOCK_LENGTH or offset == offsets[-1]:
            yield _Block("".join(entries), np.concatenate(index_arrays), byte_count)
            entries, index_arrays, entry_count, byte_count = [], [], 0, 0


def _count_blocks(
    blocks: Iterable[_Block], alphabet: Alphabet, letters: Iterable[str]
) -> PeriodCounts:
    """Count `blocks`. `letters` are all that occur in them, whether in `alphabet` or not."""
    characters = " " + "".join(letters)
    code_table = np.full(ord(max(characters)) + 1, _ENTRY_END, np.uint8)
    code_table[_encode_compactly(characters)] = alphabet.encode(characters)
    word_counter, ngram_counter = _WordCounter(), _NgramCounter()
    with ThreadPoolExecutor(1) as executor:  # NumPy counts n-grams while Python counts words
        pending_ngrams = executor.submit(lambda: None)
        for block in blocks:
            codes = code_table.take(_encode_compactly(block.entries))
            codes = codes[codes != OUT_OF_ALPHABET]
            is_entry_end = codes == _ENTRY_END
            codes[is_entry_end] = SPACE
            is_kept = (codes != SPACE) | np.append(False, codes[:-1] != SPACE)
            cumulative_words = np.cumsum(is_kept & (codes == SPACE))[is_entry_end]
            words_per_entry = np.diff(cumulative_words, prepend=0)
            codes = codes[is_kept]
            word_indices = get_element_indices(words_per_entry, block.entry_indices)
            pending_ngrams.result()
            pending_ngrams = executor.submit(ngram_counter.add_text, codes, word_indices)
            word_counter.add_text(codes.tobytes().split(bytes([SPACE]))[:-1], word_indices)
        word_counts = word_counter.build_counts(alphabet)
        pending_ngrams.result()
    return PeriodCounts(GappedNgrams(ngram_counter.table), word_counts)


class _NgramCounter:
    """Accumulates the `GappedNgrams` table of a text that arrives in blocks."""

    def __init__(self) -> None:
        self.table = sum_by_key(np.zeros(0, np.int64))
        self._overlap = np.zeros(0, np.uint8)  # the codes that start the next batch's first window

    def add_text(self, word_codes: NDArray[np.uint8], word_indices: NDArray[np.intp]) -> None:
        """Count the text `word_indices`. In `word_codes` each word ends with one space."""
        lengths = np.diff(np.flatnonzero(word_codes == SPACE), prepend=-1)
        starts, key_arrays = lengths.cumsum() - lengths, [np.zeros(0, np.int64)]
        for offset in range(0, len(word_indices), _BATCH_WORD_COUNT):
            batch = word_indices[offset : offset + _BATCH_WORD_COUNT]
            batch_codes = word_codes.take(concatenate_ranges(starts[batch], lengths[batch]))
            codes = np.append(self._overlap, batch_codes)
            key_arrays.append(compute_gapped_keys(codes))
            tail = codes[-2 * STORED_ORDER :]
            if len(last_letter_indices := np.flatnonzero(tail)[1 - STORED_ORDER :]):
                self._overlap = tail[last_letter_indices[0] :]
        merged = merge_counts([self.table, sum_by_key(np.concatenate(key_arrays))])
        self.table = _prune_counts(merged, MAX_NGRAMS)


class _WordIdTable:
    """Assigns consecutive integer IDs to words, in order of first occurrence."""

    def __init__(self, known_words: Sequence[bytes] = ()) -> None:
        get_next_id = itertools.count(len(known_words)).__next__
        self._ids = defaultdict(get_next_id, zip(known_words, itertools.count()))

    def assign_ids(self, words: list[bytes]) -> tuple[NDArray[np.int64], list[bytes]]:
        """Return the ID of each of `words`, and the new words in order of ID."""
        previous_size = len(self._ids)
        ids = np.fromiter(map(self._ids.__getitem__, words), np.int64, len(words))
        new_words = itertools.islice(reversed(self._ids), len(self._ids) - previous_size)
        return ids, list(new_words)[::-1]


class _WordCounter:
    """Accumulates the counts of words and word pairs. A word is the bytes of its letter codes."""

    def __init__(self) -> None:
        self._words: list[bytes] = []
        self._id_table = _WordIdTable()
        self._counts = np.zeros(0, np.int64)
        self._pairs = sum_by_key(self._counts)

    def add_text(self, words: list[bytes], word_indices: NDArray[np.intp]) -> None:
        """Count the text `word_indices`, which index `words`."""
        ids, new_words = self._id_table.assign_ids(words)
        text_ids = ids[word_indices]
        self._words += new_words
        counts = np.bincount(text_ids, minlength=len(self._words))
        counts[: len(self._counts)] += self._counts
        pairs = merge_counts([self._pairs, sum_by_key(text_ids[:-1] << WORD_BITS | text_ids[1:])])
        self._counts, self._pairs = counts, _prune_counts(pairs, MAX_PAIRS)
        if len(self._words) > MAX_WORDS:
            kept_ids = _find_most_frequent(counts, MAX_WORDS // 2)
            kept = WordCounts([""] * len(counts), counts, self._pairs).select_words(kept_ids)
            self._words = list(map(self._words.__getitem__, kept_ids.tolist()))
            self._counts, self._pairs = kept.counts, kept.pairs
            self._id_table = _WordIdTable(self._words)

    def build_counts(self, alphabet: Alphabet) -> WordCounts:
        """Return the counts, sorted by descending count and then by spelling."""
        codes = np.frombuffer(bytes([SPACE]).join(self._words), np.uint8)
        words = decode_code_points(encode_code_points(alphabet.characters)[codes]).split()
        is_frequent = self._pairs.counts >= MIN_PAIR_COUNT
        pairs = SparseCounts(self._pairs.keys[is_frequent], self._pairs.counts[is_frequent])
        valid_ids = np.flatnonzero(np.fromiter(map(len, words), np.intp) <= MAX_WORD_LENGTH)
        alphabetical_ids = np.array(sorted(valid_ids.tolist(), key=words.__getitem__), np.intp)
        ranked_ids = alphabetical_ids[np.argsort(-self._counts[alphabetical_ids], kind="stable")]
        return WordCounts(words, self._counts, pairs).select_words(ranked_ids)


def _find_most_frequent(counts: NDArray[np.int64], max_size: int) -> NDArray[np.intp]:
    """Return the indices of the `max_size` largest `counts`, ascending."""
    return np.sort(np.argsort(-counts, kind="stable")[:max_size])


def _prune_counts(table: SparseCounts, max_size: int) -> SparseCounts:
    """Return `table`, or its `max_size // 2` most frequent entries if it exceeds `max_size`."""
    if len(table.keys) <= max_size:
        return table
    indices = _find_most_frequent(table.counts, max_size // 2)
    return SparseCounts(table.keys[indices], table.counts[indices])
