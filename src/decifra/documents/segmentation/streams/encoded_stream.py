"""The written symbols of a digit stream, encoded as arrays for the kernels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decifra.documents.ciphertext import Ciphertext, Separator, Token, is_sign_name

type ByteArray = NDArray[np.uint8]

# Symbol IDs below `ILLEGIBLE_ID` stand for the most frequent characters.
ILLEGIBLE_ID, RARE_ID, NAMED_ID, MARKED_ID = 12, 13, 14, 15
SYMBOL_ID_COUNT = 16
MAX_CODE_LENGTH = 5  # symbols

_MIN_SIGN_COUNT = 3  # occurrences for a punctuation mark among digits to get its own ID
_MIN_REGULAR_LENGTH = 4  # symbols; shorter groups of one length may be codes
_MIN_REGULAR_FRACTION = 0.8  # of the groups or lines, that have the same length


@dataclass(frozen=True, eq=False)
class EncodedStream:
    """The concatenated symbols of texts that share a key."""

    characters: list[str]  # of each symbol ID below `ILLEGIBLE_ID`
    digit_ids: tuple[int, ...]  # the symbol IDs that codes mainly consist of
    symbol_ids: ByteArray  # shape (symbol_count,); a marked digit has its digit's ID
    separators: ByteArray  # shape (symbol_count,); no code crosses a `Separator.BREAK`
    mark_indices: NDArray[np.intp]  # of the marked digits
    # shape (symbol_count + 1,): each symbol's index among the written ones, and their number
    source_indices: NDArray[np.intp]
    null_ids: tuple[int, ...] = ()  # digits that are left out, since they stand even inside codes
    # If set, a mark is on the symbol at this offset in its code, which starts with `MARKED_ID`.
    mark_offset: int | None = None

    @classmethod
    def from_texts(cls, texts: Sequence[Ciphertext]) -> Self:
        """Encode `texts`, each of which has one token for each written symbol."""
        tokens = [token for text in texts for token in text.tokens]
        characters, digit_ids = _choose_characters(tokens)
        character_ids = {character: index for index, character in enumerate(characters)}
        symbol_ids = np.array([_get_symbol_id(token, character_ids) for token in tokens], np.uint8)
        separators = np.array([token.separator for token in tokens], np.uint8)
        _clear_regular_separators(separators)
        is_named = symbol_ids == NAMED_ID
        separators[is_named | np.roll(is_named, 1)] = Separator.BREAK
        separators[np.cumsum([0, *(len(text.tokens) for text in texts[:-1])])] = Separator.BREAK
        has_suffix = np.array([len(token.code) > 1 for token in tokens])
        mark_indices = np.flatnonzero(has_suffix & np.isin(symbol_ids, digit_ids))
        return cls(
            characters, digit_ids, symbol_ids, separators, mark_indices, np.arange(len(tokens) + 1)
        )

    def __len__(self) -> int:
        return len(self.symbol_ids)

    def get_prefix(self, length: int) -> Self:
        """Return the stream of the first `length` symbols."""
        return replace(
            self,
            symbol_ids=self.symbol_ids[:length],
            separators=self.separators[:length],
            mark_indices=self.mark_indices[self.mark_indices < length],
            source_indices=self.source_indices[: length + 1],
        )

    def remove_nulls(self, null_ids: tuple[int, ...]) -> Self:
        """Return the stream without the digits `null_ids`. This one must have all its symbols."""
        if not null_ids:
            return self
        is_kept = ~np.isin(self.symbol_ids, null_ids)
        kept, new_indices = np.flatnonzero(is_kept), is_kept.cumsum() - is_kept
        separators = np.zeros(len(kept) + 1, np.uint8)
        np.maximum.at(separators, new_indices, self.separators)
        return replace(
            self,
            digit_ids=tuple(digit for digit in self.digit_ids if digit not in null_ids),
            symbol_ids=self.symbol_ids[kept],
            separators=separators[:-1],
            mark_indices=new_indices[self.mark_indices[is_kept[self.mark_indices]]],
            source_indices=np.append(kept, len(self)),
            null_ids=null_ids,
        )

    def with_mark_offset(self, offset: int | None) -> Self:
        """Return the stream in which the symbol `offset` before each mark has `MARKED_ID`."""
        if offset is None:
            return self
        symbol_ids = self.symbol_ids.copy()
        symbol_ids[np.maximum(0, self.mark_indices - offset)] = MARKED_ID
        return replace(self, symbol_ids=symbol_ids, mark_offset=offset)

    @property
    def digit_cost(self) -> float:
        """The cost in nats of a uniformly distributed digit."""
        return math.log(max(2, len(self.digit_ids)))

    @property
    def omission_cost(self) -> float:
        """The nats for what `symbol_ids` omits: nulls, and marks or the digits under them."""
        mark_count, source_count = len(self.mark_indices), int(self.source_indices[-1])
        cost = mark_count * self.digit_cost
        if self.mark_offset is None:
            cost = _compute_subset_cost(mark_count, len(self))
        if self.null_ids:
            null_count = source_count - len(self)
            cost += _compute_subset_cost(null_count, source_count)
            cost += null_count * math.log(len(self.null_ids)) + len(self.null_ids) * self.digit_cost
        return cost


def _compute_subset_cost(count: int, size: int) -> float:
    """Return the nats to say which `count` of `size` positions are chosen."""
    return math.lgamma(size + 2) - math.lgamma(count + 1) - math.lgamma(size - count + 1)


def _choose_characters(tokens: Sequence[Token]) -> tuple[list[str], tuple[int, ...]]:
    """Return the characters that get their own symbol IDs, and the IDs that count as digits."""
    counts: Counter[str] = Counter()
    for code, count in Counter(token.code for token in tokens if not token.is_illegible).items():
        if not is_sign_name(code):
            counts[code[0]] += count
    digit_count = sum(count for character, count in counts.items() if character.isdigit())
    if 2 * digit_count < counts.total():  # not numeric, so every frequent character is a digit
        characters = sorted(character for character, _ in counts.most_common(ILLEGIBLE_ID))
        return characters, tuple(range(len(characters)))
    ranking = sorted(counts, key=lambda character: (not character.isdigit(), -counts[character]))
    characters = sorted(
        character
        for character in ranking[:ILLEGIBLE_ID]
        if character.isdigit() or (counts[character] >= _MIN_SIGN_COUNT and not character.isalpha())
    )
    digit_ids = (index for index, character in enumerate(characters) if character.isdigit())
    return characters, tuple(digit_ids)


def _get_symbol_id(token: Token, character_ids: dict[str, int]) -> int:
    if token.is_illegible:
        return ILLEGIBLE_ID
    return NAMED_ID if is_sign_name(token.code) else character_ids.get(token.code[0], RARE_ID)


def _clear_regular_separators(separators: ByteArray) -> None:
    """Remove gaps and line ends that recur at a fixed distance, and so do not indicate codes."""
    for level in (Separator.GAP, Separator.LINE):
        lengths = np.diff(np.flatnonzero(separators >= level))
        regular_count = np.bincount(lengths)[_MIN_REGULAR_LENGTH:].max(initial=0)
        if len(lengths) > 2 and regular_count > _MIN_REGULAR_FRACTION * len(lengths):
            separators[separators <= level] = Separator.NONE
