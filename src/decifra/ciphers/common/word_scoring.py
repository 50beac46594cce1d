"""The cost and the word boundaries of a finished plaintext under the word model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.keys import Plaintext
from decifra.ciphers.common.request import PlacedCrib
from decifra.documents import Separator
from decifra.models.boundary_costs import (
    BREAK,
    HIDDEN_SPACES,
    NO_SPACES,
    SEARCH_WORD_GAPS,
    BoundaryCosts,
)
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.models.word_boundary_beam import (
    ValueKind,
    create_scorer_tables,
    create_trellis,
    score_trellis,
    trace_best_path,
)
from decifra.text.normalization import get_base_letter

UNKNOWN_LETTER = "?"
# A text that never has the second letter of a pair may write the first one for it.
_MERGED_LETTERS = {"i": "j", "u": "v", "v": "u"}
_CRIB_FOLDING = str.maketrans("jv", "iu")

# A message mostly starts with a word, which tells a transposition from one that shifts the text.
_HIDDEN_SPACES: BoundaryCosts = (*HIDDEN_SPACES[:BREAK], (2.5, 0.1))
_MAX_GAP_FRACTION = 0.45
# Gaps do not separate words if this many groups, and this fraction of them, have one length.
_MIN_REGULAR_GROUP_COUNT, _MIN_REGULAR_GROUP_FRACTION = 5, 0.75


@dataclass(frozen=True)
class LetterSequence:
    """The letters of joined plaintexts in reading order. All fields have the same length."""

    letters: str
    separators: NDArray[np.uint8]
    positions: NDArray[np.intp]
    """The position in the joined plaintexts of the token that gave each letter."""

    @cached_property
    def _folded_letters(self) -> str:
        return _fold_letters(self.letters)

    def find_crib(self, crib: PlacedCrib) -> int:
        """Return the index at which the letters match `crib`, or -1."""
        letters = _fold_letters(crib.letters)
        if crib.position is None:
            return self._folded_letters.find(letters)
        index = int(np.searchsorted(self.positions, crib.position))
        return index if self._folded_letters.startswith(letters, index) else -1


class WordScore(NamedTuple):
    """The description of a sequence under the word model. The arrays are indexed by letter."""

    cost: float
    """In nats, less the cost of any gaps as independent events."""
    letter_costs: NDArray[np.float64]
    word_starts: NDArray[np.bool]


def join_plaintexts(plaintexts: Sequence[Plaintext]) -> LetterSequence:
    """Return the letters of `plaintexts`. The separator before a null or filler moves past it."""
    letters, separators, positions, pending_separator, offset = [], [], [], 0, 0
    for plaintext in plaintexts:
        pairs = zip(plaintext.ordered_values, plaintext.separators.tolist(), strict=True)
        for position, (value, separator) in enumerate(pairs):
            pending_separator = max(pending_separator, separator)
            if position in plaintext.filler_positions:
                continue
            for letter in UNKNOWN_LETTER if value is None else value:
                if letter == " ":
                    pending_separator = max(pending_separator, Separator.GAP)
                else:
                    letters.append(letter)
                    separators.append(pending_separator)
                    positions.append(offset + position)
                    pending_separator = 0
        offset += len(plaintext.values)
    return LetterSequence(
        "".join(letters), np.array(separators, np.uint8), np.array(positions, np.intp)
    )


def score_words(sequence: LetterSequence, model: LanguageModel, max_length: int) -> WordScore:
    """Score the first `max_length` letters, with the gaps as word spaces if that is cheaper."""
    letters, separators = sequence.letters[:max_length], sequence.separators[:max_length]
    if model.order:  # Such a model may have no word space.
        return _run_beam(letters, separators, model, NO_SPACES)
    score = _run_beam(letters, separators, model, _HIDDEN_SPACES)
    if not _may_have_word_gaps(separators):
        return score
    counts = np.bincount(separators)[: Separator.LINE].tolist()
    gap_cost = sum(count * math.log(sum(counts) / count) for count in counts)
    gap_score = _run_beam(letters, separators, model, SEARCH_WORD_GAPS)
    gap_score = gap_score._replace(cost=gap_score.cost - gap_cost)
    return gap_score if gap_score.cost < score.cost else score


@lru_cache(maxsize=64)
def preload_word_model(model: LanguageModel) -> None:
    """Load the automaton of `model` and the beam's kernels."""
    _run_beam(model.alphabet.letters[0], np.zeros(1, np.uint8), model, HIDDEN_SPACES)


def _fold_letters(letters: str) -> str:
    base_letters = {ord(letter): get_base_letter(letter) for letter in set(letters)}
    return letters.translate(base_letters).translate(_CRIB_FOLDING)


def _may_have_word_gaps(separators: NDArray[np.uint8]) -> bool:
    if not 0 < np.count_nonzero(separators == Separator.GAP) < _MAX_GAP_FRACTION * len(separators):
        return False
    group_lengths = Counter(np.diff(np.flatnonzero(separators)).tolist())
    min_count = max(_MIN_REGULAR_GROUP_COUNT, _MIN_REGULAR_GROUP_FRACTION * group_lengths.total())
    return Separator.NONE in separators and max(group_lengths.values(), default=0) < min_count


def _run_beam(
    letters: str, separators: NDArray[np.uint8], model: LanguageModel, boundary_costs: BoundaryCosts
) -> WordScore:
    """Each letter may also be any accented form of itself, and a letter merged with it."""
    distinct_letters = {letter: index for index, letter in enumerate(dict.fromkeys(letters))}
    spellings = np.zeros((len(distinct_letters), 2), np.int64)
    for letter, index in distinct_letters.items():
        merged_letter = _MERGED_LETTERS.get(letter, letter)
        forms = letter if merged_letter in distinct_letters else letter + merged_letter
        codes = model.alphabet.encode(model.alphabet.restrict_text(forms)).tolist()
        spellings[index, 0] = sum(
            1 << code
            for code, base_code in enumerate(model.alphabet.base_codes.tolist())
            if code in codes or base_code in codes
        )
    kinds = np.where(spellings[:, 0], ValueKind.LETTERS, ValueKind.UNKNOWN).astype(np.uint8)
    automaton = model.get_best_automaton(spaced=False)
    tables = create_scorer_tables(automaton, kinds, spellings, boundary_costs)
    trellis = create_trellis(
        np.array(list(map(distinct_letters.get, letters)), np.int32), separators
    )
    cost = score_trellis(tables, trellis, np.arange(len(kinds), dtype=np.int32))
    word_starts = np.zeros(len(letters), np.bool)
    trace_best_path(trellis, word_starts, np.zeros(len(letters), np.uint8))
    return WordScore(cost / COST_PER_NAT, trellis.costs / COST_PER_NAT, word_starts)
