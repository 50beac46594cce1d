"""The differences between two sequences of letters, with a preference for whole words.

An edit distance alone has ties: it may find `t[all t]own` where the editor wrote `[tall] town`.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

lazy from rapidfuzz.distance import Hamming, Levenshtein, Postfix, Prefix

from decifra.errors import DecifraError

MAX_CHANGED_LETTERS = 20_000  # In one revision. The time is the length times this number.
_CONTEXT_LENGTH = 3  # Unchanged letters, at least, that are compared again around a change.


class Letters(NamedTuple):
    """The folded letters of a text, and whether a word starts at each."""

    keys: Sequence[str]
    word_starts: Sequence[bool]

    def is_word_boundary(self, index: int) -> bool:
        """Return whether a word starts or the text ends at `index`."""
        return index in (0, len(self.keys)) or self.word_starts[index]


class Change(NamedTuple):
    """The indices of old letters, and of the new letters that replace them. Either may be empty."""

    old: range
    new: range


def find_changes(old: Letters, new: Letters) -> Iterator[Change]:
    """Yield the changes that turn `old` into `new`, in order."""
    distance = Levenshtein.distance(
        old.keys, new.keys, score_cutoff=MAX_CHANGED_LETTERS, score_hint=1
    )
    if distance > MAX_CHANGED_LETTERS:
        raise DecifraError(
            f"the text differs from the reading in more than {MAX_CHANGED_LETTERS:,} letters"
        )
    for window in _find_windows(old, new, distance):
        old_range, new_range = _trim_equal_words(old, new, window)
        old_keys, new_keys = _slice_keys(old, old_range), _slice_keys(new, new_range)
        # Two swapped letters are two replacements, and not a deletion with an insertion.
        has_only_replacements = len(old_keys) == len(new_keys) and (
            Hamming.distance(old_keys, new_keys) == Levenshtein.distance(old_keys, new_keys)
        )
        opcodes = (Hamming if has_only_replacements else Levenshtein).opcodes(old_keys, new_keys)
        for is_equal, group in groupby(opcodes, key=lambda opcode: opcode.tag == "equal"):
            if not is_equal:
                run = list(group)
                change = Change(
                    old_range[run[0].src_start : run[-1].src_end],
                    new_range[run[0].dest_start : run[-1].dest_end],
                )
                yield from _split_by_words(old, new, change)


def _slice_keys(letters: Letters, indices: range) -> Sequence[str]:
    return letters.keys[indices.start : indices.stop]


def _find_windows(old: Letters, new: Letters, distance: int) -> Iterator[Change]:
    """Yield ranges that contain all changes, and that begin and end at words of both texts."""
    old_start = new_start = 0
    for opcode in Levenshtein.opcodes(old.keys, new.keys, score_hint=distance):
        old_index, new_index = opcode.src_start, opcode.dest_start
        boundaries = [
            (old_index + step, new_index + step)
            for step in range(_CONTEXT_LENGTH, opcode.src_end - old_index - _CONTEXT_LENGTH)
            if opcode.tag == "equal"
            and old.word_starts[old_index + step]
            and new.word_starts[new_index + step]
        ]
        if boundaries:
            yield Change(range(old_start, boundaries[0][0]), range(new_start, boundaries[0][1]))
            old_start, new_start = boundaries[-1]
    yield Change(range(old_start, len(old.keys)), range(new_start, len(new.keys)))


def _trim_equal_words(old: Letters, new: Letters, window: Change) -> Change:
    """Return `window` without the whole words that both texts have at its start and its end."""

    def is_shared_boundary(old_index: int, new_index: int) -> bool:
        return old.is_word_boundary(old_index) and new.is_word_boundary(new_index)

    old_range, new_range = window
    length = Prefix.similarity(_slice_keys(old, old_range), _slice_keys(new, new_range))
    while length and not is_shared_boundary(old_range.start + length, new_range.start + length):
        length -= 1
    old_range, new_range = old_range[length:], new_range[length:]
    length = Postfix.similarity(_slice_keys(old, old_range), _slice_keys(new, new_range))
    while length and not is_shared_boundary(old_range.stop - length, new_range.stop - length):
        length -= 1
    return Change(old_range[: len(old_range) - length], new_range[: len(new_range) - length])


def _split_by_words(old: Letters, new: Letters, change: Change) -> Iterator[Change]:
    """Yield a change for each pair of words in `change`. The last one takes any further words."""

    def list_words(letters: Letters, indices: range) -> list[range]:
        starts = filter(letters.word_starts.__getitem__, indices[1:])
        return [range(*pair) for pair in pairwise([indices.start, *starts, indices.stop])]

    old_words, new_words = list_words(old, change.old), list_words(new, change.new)
    last = min(len(old_words), len(new_words)) - 1
    yield from map(Change, old_words[:last], new_words[:last], strict=True)
    yield Change(
        range(old_words[last].start, change.old.stop), range(new_words[last].start, change.new.stop)
    )
