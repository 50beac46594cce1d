"""A ciphertext as the families see it that compute with the positions of letters."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.alphabets import SCRIPTS
from decifra.documents import Separator, Token
from decifra.documents.segmentation import Segmentation, SegmentationCandidates

_SAMPLE_TOKEN_COUNT = 200  # Enough to identify the kind of symbols.
_MIN_LETTER_FRACTION = 0.7  # Of all tokens. The rest may be punctuation.
_MIN_SCRIPT_FRACTION = 0.85  # Of the alphanumeric tokens.
_MAX_MINORITY_CASE_FRACTION = 0.3  # With more, capitals are symbols of their own.
_MAX_LETTER_NUMBER = 32
_MIN_GROUP_FRACTION = 0.8  # Of the codes, which have one length or are all different.


class LetterStream(NamedTuple):
    """The tokens of a text that are symbols of an alphabet, or illegible."""

    positions: NDArray[np.intp]
    """Their token indices."""
    indices: NDArray[np.intp]
    """Their indices in the alphabet. An illegible token has the size of the alphabet."""


class LetterText:
    """Tokens with cached views. Every list has one item for each token."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self._streams: dict[Sequence[str], LetterStream] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def codes(self) -> list[str | None]:
        """The codes, with None for an illegible one."""
        return [None if token.is_illegible else token.code for token in self.tokens]

    @cached_property
    def letters(self) -> list[str | None]:
        """The codes in lower case, and numbers without leading zeros.

        A question mark that a letter follows without a gap is an illegible letter.
        """
        folded = {code: code and _fold_code(code) for code in set(self.codes)}
        letters = list(map(folded.__getitem__, self.codes))
        for index, token in enumerate(self.tokens[1:] if "?" in folded else ()):
            if letters[index] == "?" and token.separator == Separator.NONE and token.code.isalpha():
                letters[index] = None
        return letters

    @cached_property
    def separators(self) -> NDArray[np.uint8]:
        """The `Separator` before each token."""
        return np.array([token.separator for token in self.tokens], np.uint8)

    @cached_property
    def _sample_counts(self) -> Counter[str]:
        sample = self.tokens[:_SAMPLE_TOKEN_COUNT]
        return Counter(token.code for token in sample if not token.is_illegible)

    @cached_property
    def script(self) -> str | None:
        """The full alphabet of which the tokens are single letters, if there is one."""
        counts = self._sample_counts
        letters = "".join(
            code * count for code, count in counts.items() if len(code) == 1 and code.isalpha()
        )
        capital_count = sum(map(str.isupper, letters))
        minority_count = min(capital_count, len(letters) - capital_count)
        if not letters or minority_count > _MAX_MINORITY_CASE_FRACTION * len(letters):
            return None
        folded = letters.lower()
        matches = (
            script for script in SCRIPTS if self._is_dominant(sum(map(folded.count, script)))
        )
        return next(matches, None)

    @cached_property
    def has_letter_numbers(self) -> bool:
        """Whether the tokens are numbers that can be positions in an alphabet."""
        numbers = {code: count for code, count in self._sample_counts.items() if code.isdecimal()}
        return (
            bool(numbers)
            and all(len(code) <= 2 and int(code) <= _MAX_LETTER_NUMBER for code in numbers)
            and self._is_dominant(sum(numbers.values()))
        )

    @cached_property
    def has_letter_groups(self) -> bool:
        """Whether the codes look like words, or groups of equal length, of single letters."""
        counts = self._sample_counts
        codes = [code for code in counts.elements() if len(code) > 1 and code.isalpha()]
        min_count = max(1, _MIN_GROUP_FRACTION * counts.total())
        if len(codes) < min_count:
            return False
        return max(len(set(codes)), *Counter(map(len, codes)).values()) >= min_count

    def encode_stream(self, symbols: Sequence[str]) -> LetterStream:
        """Return the stream over the hashable alphabet `symbols`."""
        if symbols not in self._streams:
            index_by_symbol = dict(zip([*symbols, None], range(len(symbols) + 1), strict=True))
            indices = np.array([index_by_symbol.get(code, -1) for code in self.letters], np.intp)
            positions = np.flatnonzero(indices >= 0)
            self._streams[symbols] = LetterStream(positions, indices[positions])
        return self._streams[symbols]

    def _is_dominant(self, token_count: int) -> bool:
        counts = self._sample_counts
        alphanumeric_count = sum(count for code, count in counts.items() if code.isalnum())
        return token_count >= max(
            _MIN_LETTER_FRACTION * counts.total(), _MIN_SCRIPT_FRACTION * alphanumeric_count
        )


def select_letter_texts(
    candidates: SegmentationCandidates,
) -> tuple[Segmentation, list[LetterText]]:
    """Return the segmentation into letters or their numbers if there is one, or else the first."""
    first = candidates.initial[0]
    for segmentation in candidates.initial:
        texts = [LetterText(text.tokens) for text in segmentation]
        if texts[0].has_letter_groups and not candidates.is_fixed:
            segmentation = candidates.symbols
            texts = [LetterText(text.tokens) for text in segmentation]
        is_digit_stream = segmentation[0].boundary.kind == "char"
        if texts[0].script or (texts[0].has_letter_numbers and not is_digit_stream):
            return segmentation, texts
    return first, [LetterText(text.tokens) for text in first]


def _fold_code(code: str) -> str:
    if code.isdecimal():
        return code.lstrip("0") or "0"
    return code.lower().replace("ς", "σ")
