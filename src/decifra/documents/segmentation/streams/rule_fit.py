"""The segmentation of a stream under one length rule, and corrections to its score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.documents.ciphertext import Separator
from decifra.documents.segmentation.streams.encoded_stream import (
    SYMBOL_ID_COUNT,
    ByteArray,
    EncodedStream,
)
from decifra.documents.segmentation.streams.length_rule import LengthRule

# The weights that best rank the true segmentation first, on generated streams.
_NULL_SPACING_WEIGHT, _MERGED_CODE_WEIGHT = 1.5, 2.0

# Suffix digits are a convention of the stream only if there are this many.
_MIN_SUFFIX_COUNT = 5
_MIN_SUFFIXES_PER_SHORT_CODE, _MIN_SUFFIXES_PER_TERMINATOR = 0.6, 0.08

_MIN_NULL_STANDALONE_FRACTION = 0.85  # of a digit's occurrences, for it to count as a null
_MIN_NULLS_PER_SHORT_CODE = 3  # with more stray digits, any digit can seem to stand alone
_MIN_PAIR_FRACTION = 0.25  # of the codes, for the frequencies of pairs to be informative
_UNIFORM_WEIGHT, _PAIR_WEIGHT = 0.1, 0.9  # of the mixture that predicts the end of a merged code


class RuleFit(NamedTuple):
    """A segmentation of `stream` under `rule`."""

    cost: float  # in nats, including the rule's prior
    rule: LengthRule
    code_lengths: ByteArray  # shape (symbol_count,): at each code's first symbol, and 0 elsewhere
    stream: EncodedStream

    def find_short_codes(self) -> ByteArray:
        """Return 1 at each symbol that starts a code shorter than the rule's length, else 0."""
        symbol_ids = self.stream.symbol_ids
        expected = self.rule.build_table()[symbol_ids, np.append(symbol_ids[1:], symbol_ids[-1])]
        return ((self.code_lengths > 0) & (self.code_lengths < expected)).view(np.uint8)

    def find_anchors(self) -> ByteArray:
        """Return 1 at each symbol where the rule restarts: at a break or after a short code."""
        anchors = np.append(self.stream.separators == Separator.BREAK, True)
        short_starts = np.flatnonzero(self.find_short_codes())
        anchors[short_starts + self.code_lengths[short_starts]] = True
        return anchors[:-1].view(np.uint8)

    def merge_suffixes(self) -> ByteArray:
        """Return `code_lengths` with each suffix joined to its pair, if suffixes are frequent.

        A suffix is a single digit between a pair and a terminator, a digit that stands alone.
        """
        is_short, lengths = self.find_short_codes() > 0, self.code_lengths.copy()
        is_single, is_inner = lengths == 1, self.stream.separators < Separator.BREAK
        is_terminator = (
            is_single & ~is_short & np.isin(self.stream.symbol_ids, self.stream.digit_ids)
        )
        pair_starts = np.flatnonzero(
            (lengths[:-3] == 2) & (is_single & is_inner & is_short)[2:-1] & is_terminator[3:]
        )
        min_count = max(
            _MIN_SUFFIX_COUNT,
            _MIN_SUFFIXES_PER_SHORT_CODE * np.count_nonzero(is_short),
            _MIN_SUFFIXES_PER_TERMINATOR * is_terminator.sum(),
        )
        if len(pair_starts) >= min_count:
            lengths[pair_starts], lengths[pair_starts + 2] = 3, 0
        return lengths

    def restore_nulls(self, code_lengths: ByteArray) -> NDArray[np.integer]:
        """Return `code_lengths` for the written symbols. A null between codes stands alone."""
        if not self.stream.null_ids:
            return code_lengths
        sources, starts = self.stream.source_indices, np.flatnonzero(code_lengths)
        depths = np.zeros(sources[-1] + 1, np.intp)
        depths[sources[starts] + 1] += 1
        depths[sources[starts + code_lengths[starts] - 1] + 1] -= 1
        token_starts = np.flatnonzero(depths.cumsum() == 0)
        lengths = np.zeros(sources[-1], np.intp)
        lengths[token_starts[:-1]] = np.diff(token_starts)
        return lengths

    def compute_bias_correction(self) -> float:
        """Return the nats that correct the description length's bias towards long codes.

        A long code has a longer context than a short one, so merging a word space with the next
        letter lowers the cost. Two statistics expose that: spaces and nulls are rarely adjacent,
        and merged codes end in frequent pairs, which true code words do not.
        """
        starts = np.flatnonzero(self.code_lengths)
        merge_penalty = _MERGED_CODE_WEIGHT * self._score_merged_codes(starts)
        return merge_penalty - _NULL_SPACING_WEIGHT * self._score_null_spacing(starts)

    def _score_null_spacing(self, starts: NDArray[np.intp]) -> float:
        """Return the log-likelihood ratio that digits which occur in no code avoid each other."""
        symbol_ids, is_single = self.stream.symbol_ids, self.code_lengths[starts] == 1
        is_short = self.find_short_codes()[starts] > 0
        standalone_ids = symbol_ids[starts[is_single & ~is_short]]
        standalone_counts = np.bincount(standalone_ids, minlength=SYMBOL_ID_COUNT)
        symbol_counts = np.bincount(symbol_ids, minlength=SYMBOL_ID_COUNT)
        is_null_id = standalone_counts > _MIN_NULL_STANDALONE_FRACTION * symbol_counts
        is_null = is_null_id[symbol_ids[starts]] & is_single
        if is_null.sum() < _MIN_NULLS_PER_SHORT_CODE * is_short.sum():
            return 0.0
        is_spacer = is_null | (is_single & is_short)
        transitions = is_spacer[:-1] * 2 + is_spacer[1:]
        observed = (np.bincount(transitions, minlength=4) + 0.5).reshape(2, 2)
        expected = np.outer(observed.sum(1), observed.sum(0)) / observed.sum()
        if observed[1, 1] >= expected[1, 1]:
            return 0.0
        return float((observed * np.log(observed / expected)).sum())

    def _score_merged_codes(self, starts: NDArray[np.intp]) -> float:
        """Return the log-likelihood ratio that long codes end in pairs that are themselves codes.

        The ratio is summed separately for each first symbol, and only positive sums count.
        """
        symbol_ids, lengths = self.stream.symbol_ids, self.code_lengths[starts]
        ends = starts + lengths
        tails = symbol_ids[ends - 1] * SYMBOL_ID_COUNT + symbol_ids[np.maximum(0, ends - 2)]
        pair_counts = np.bincount(tails[lengths == 2], minlength=SYMBOL_ID_COUNT**2)
        is_long, pair_count = lengths > 2, pair_counts.sum()
        if not is_long.any() or pair_count <= _MIN_PAIR_FRACTION * len(lengths):
            return 0.0
        pair_ratios = _PAIR_WEIGHT * pair_counts * len(self.stream.digit_ids) ** 2 / pair_count
        log_ratios = np.log(_UNIFORM_WEIGHT + pair_ratios)
        sums = np.bincount(symbol_ids[starts[is_long]], log_ratios[tails[is_long]])
        return float(sums.clip(0).sum())
