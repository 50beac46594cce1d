"""The division of a text into the tokens that get a label: words, codes, and runs of codes."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.cleartext.arrays import FloatArray, IndexArray, mark_run_starts, shift_array
from decifra.cleartext.dates import classify_date_parts
from decifra.cleartext.packed_strings import PackedStrings, pack_ranges
from decifra.text.code_points import decode_code_points, encode_code_points

# Character classes. They are array indices, and comparisons rely on their order.
LOWER, UPPER, DIGIT, PUNCTUATION, DASH, UNCERTAINTY, MARK, SIGN, ANGLE_BRACKET, SPACE = range(10)
CLASS_COUNT = SPACE + 1

SYMBOL_COUNT = 128  # that the cipher model distinguishes; further characters share their ids
RUN_MARGIN = 3  # codes at each end of a run that stay separate tokens, since they may be a date
MAX_DATE_PART_LENGTH = 13  # characters

_CHARACTERS_BY_CLASS = {
    LOWER: "&ꝛꝰꝫꝝꝯꝑꝓꝙ⁊ﬁﬂ",
    DIGIT: "0123456789",
    PUNCTUATION: ".,;:!'’‘´`\"“”„«»()[]…·¿¡/",
    DASH: "-=—–¬⸗",
    UNCERTAINTY: "?*",
    MARK: "^_{}ˆ",
    ANGLE_BRACKET: "<>",
}
_NO_GROUP, _LETTER_GROUP, _CODE_GROUP = range(3)
_GROUP_BY_CLASS = np.full(CLASS_COUNT, _NO_GROUP, np.uint8)
_GROUP_BY_CLASS[[LOWER, UPPER]] = _LETTER_GROUP
_GROUP_BY_CLASS[[DIGIT, SIGN, ANGLE_BRACKET]] = _CODE_GROUP


class Tokens(NamedTuple):
    """The tokens of a text. An array has one item for each token unless a shape is given."""

    code_points: NDArray[np.uint32]  # [character], of the text and a final line feed
    starts: IndexArray  # offsets into the text
    ends: IndexArray
    line_indices: IndexArray  # from 0, counting only the lines that have a token
    class_counts: FloatArray  # [character class, token]; only a run of codes contains spaces
    first_classes: NDArray[np.uint8]  # the class of the first character
    last_classes: NDArray[np.uint8]
    type_ids: IndexArray  # equal for tokens with the same text
    type_examples: IndexArray  # [type], the index of one token of that type
    date_parts: NDArray[np.uint8]  # `DatePart` values
    symbols: PackedStrings  # each token's symbol ids, and a final 0


def has_tokens(text: str) -> bool:
    """Return whether `text` has a character other than spaces."""
    return any(_classify_character(character) != SPACE for character in text)


def tokenize_text(text: str) -> Tokens:
    """Return the tokens of `text`, for which `has_tokens` must be true."""
    code_points = encode_code_points(text + "\n")
    alphabet = np.flatnonzero(np.bincount(code_points))
    class_table, symbol_table = np.zeros((2, alphabet[-1] + 1), np.uint8)
    class_table[alphabet] = [_classify_character(chr(point)) for point in alphabet.tolist()]
    symbol_ids = np.arange(len(alphabet)) % (SYMBOL_COUNT - 1) + 1
    symbol_table[alphabet] = symbol_ids * (class_table[alphabet] != SPACE)
    classes = class_table.take(code_points)
    line_ends = np.flatnonzero(code_points == ord("\n"))
    starts, ends, line_indices = _find_token_bounds(classes, line_ends)
    lengths, token_count = ends - starts, len(starts)

    strings = _pack_terminated_ranges(code_points, starts, lengths)
    cells = class_table.take(strings.codes).astype(np.intp) * token_count
    cells += np.repeat(np.arange(token_count), strings.lengths)
    cell_counts = np.bincount(cells, minlength=CLASS_COUNT * token_count)
    class_counts = cell_counts.astype(np.float32).reshape(CLASS_COUNT, token_count)
    class_counts[SPACE] -= 1  # the terminator

    type_hashes, type_ids = np.unique(strings.compute_hashes(), return_inverse=True)
    type_examples = np.empty(len(type_hashes), np.intp)
    type_examples[type_ids] = np.arange(token_count)
    has_date_length = (lengths > 1) & (lengths <= MAX_DATE_PART_LENGTH)
    date_types = np.flatnonzero((has_date_length | (class_counts[DIGIT] == lengths))[type_examples])
    date_tokens = type_examples[date_types]
    date_parts = np.zeros(len(type_examples), np.uint8)
    date_parts[date_types] = classify_date_parts(
        extract_substrings(code_points, starts[date_tokens], lengths[date_tokens])
    )
    return Tokens(
        code_points=code_points,
        starts=starts,
        ends=ends,
        line_indices=line_indices,
        class_counts=class_counts,
        first_classes=classes[starts],
        last_classes=classes[ends - 1],
        type_ids=type_ids,
        type_examples=type_examples,
        date_parts=date_parts[type_ids],
        symbols=strings._replace(codes=symbol_table.take(strings.codes)),
    )


def extract_substrings(
    code_points: NDArray[np.uint32], starts: IndexArray, lengths: IndexArray
) -> list[str]:
    """Return the substrings with these `starts` and `lengths`, which contain no line feed."""
    strings = _pack_terminated_ranges(code_points, starts, lengths)
    return decode_code_points(strings.codes).split("\n")[:-1]


def _pack_terminated_ranges(
    code_points: NDArray[np.uint32], starts: IndexArray, lengths: IndexArray
) -> PackedStrings:
    """Return the substrings with these `starts` and `lengths`, each followed by a line feed."""
    strings = pack_ranges(code_points, starts, lengths + 1)
    strings.codes[strings.starts + lengths] = ord("\n")
    return strings


@lru_cache(maxsize=4096)
def _classify_character(character: str) -> int:
    """Return the character class. Only Latin, Greek and Cyrillic letters count as letters."""
    if character.isspace() or character in "\u200b\ufeff":
        return SPACE
    if character.isalpha() and (character < "\u0500" or "\u1d00" <= character < "\u2000"):
        return UPPER if character.isupper() else LOWER
    for character_class, members in _CHARACTERS_BY_CLASS.items():
        if character in members:
            return character_class
    return MARK if unicodedata.category(character)[0] == "M" else SIGN


def _find_token_bounds(
    classes: NDArray[np.uint8], line_ends: IndexArray
) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return the start, end and line index of each token, given each character's class.

    Codes more than `RUN_MARGIN` tokens from a word or a line end are merged into one token.
    """
    edges = np.flatnonzero((classes != SPACE) != shift_array(classes != SPACE))
    starts, ends = edges[::2], edges[1::2]
    if len(splits := _find_unspaced_boundaries(classes)):
        starts, ends = np.sort(np.append(starts, splits)), np.sort(np.append(ends, splits))
    line_indices = np.searchsorted(line_ends, starts)
    letter_counts = np.add.reduceat(classes <= UPPER, starts, dtype=np.int32)
    preceding_word_counts = np.cumsum(np.append(0, letter_counts > 1))
    indices = np.arange(RUN_MARGIN, len(starts) - RUN_MARGIN)
    left, right = indices - RUN_MARGIN, indices + RUN_MARGIN
    has_no_word = preceding_word_counts[right + 1] == preceding_word_counts[left]
    is_interior = np.zeros(len(starts) + 1, np.bool)
    is_interior[indices] = has_no_word & (line_indices[right] == line_indices[left])
    continues_run = is_interior & shift_array(is_interior)
    return (
        starts[~continues_run[:-1]],
        ends[~continues_run[1:]],
        (mark_run_starts(line_indices).cumsum() - 1)[~continues_run[:-1]],
    )


def _find_unspaced_boundaries(classes: NDArray[np.uint8]) -> IndexArray:
    """Return the offsets at which a word meets two or more digits or signs without a space.

    A word here is three letters, or two next to a space. Punctuation and marks are skipped.
    """
    offsets = np.flatnonzero((classes <= DIGIT) | (classes >= SIGN))
    groups = _GROUP_BY_CLASS.take(classes.take(offsets))
    run_starts = np.flatnonzero(mark_run_starts(groups))
    lengths, groups = np.diff(run_starts, append=len(offsets)), groups[run_starts]
    touches_space = (shift_array(groups) == _NO_GROUP) | (shift_array(groups, -1) == _NO_GROUP)
    is_word = (groups == _LETTER_GROUP) & (lengths + touches_space >= 3)
    is_code = (groups == _CODE_GROUP) & (lengths >= 2)
    # Two digits with a short suffix, as in `27th` and `10bre`, stay one token.
    is_code &= (lengths > 2) | ~shift_array(is_word, -1) | (shift_array(lengths, -1) > 3)
    is_boundary = (is_word & shift_array(is_code)) | (is_code & shift_array(is_word))
    return np.asarray(offsets[run_starts[is_boundary]])
