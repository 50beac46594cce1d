"""The most significant repeated sequences of codes."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from decifra.analysis.statistics import IntArray, encode_tokens
from decifra.documents import Separator, Token

MAX_REPEAT_LENGTH = 40  # tokens
_CANDIDATES_PER_RESULT = 4  # kept for each length, since most are parts of longer repeats
_MAX_COVERED_FRACTION = 0.5  # of a repeat's occurrences, whose midpoints are in better repeats


class Repeat(NamedTuple):
    """A sequence of codes that occurs more than once."""

    codes: tuple[str, ...]
    places: tuple[int, ...]  # the index of its first token in each occurrence


class _Candidate(NamedTuple):
    score: float  # about the negative log probability of so many occurrences
    length: int
    starts: IntArray


def find_repeats(tokens: Sequence[Token], max_count: int = 10) -> list[Repeat]:
    """Return up to `max_count` repeats that a unigram model explains least, best first.

    No repeat crosses a break, or lies mostly inside a better one.
    """
    candidates = _iter_candidates(tokens, _CANDIDATES_PER_RESULT * max_count)
    repeats: list[Repeat] = []
    is_covered = np.zeros(len(tokens), bool)
    for _, length, starts in sorted(candidates, key=lambda candidate: -candidate.score):
        if len(repeats) == max_count:
            break
        if is_covered[starts + length // 2].mean() < _MAX_COVERED_FRACTION:
            for offset in range(length):
                is_covered[starts + offset] = True
            codes = tuple(token.code for token in tokens[starts[0] : starts[0] + length])
            repeats.append(Repeat(codes, tuple(starts.tolist())))
    return repeats


def _iter_candidates(tokens: Sequence[Token], count_per_length: int) -> Iterator[_Candidate]:
    """Yield the best repeats of each length, by extending all repeats one token at a time."""
    code_ids, token_count = encode_tokens(tokens), len(tokens)
    token_costs = -np.log(np.bincount(code_ids) / token_count)[code_ids]
    prefix_costs = np.append(0, np.cumsum(token_costs))
    is_continuation = np.array([*(token.separator < Separator.BREAK for token in tokens), False])
    starts, ngram_ids = np.arange(token_count), code_ids
    for length in range(2, MAX_REPEAT_LENGTH + 1):
        can_extend = is_continuation[starts + length - 1]
        starts = starts[can_extend]
        keys = ngram_ids[can_extend] * token_count + code_ids[starts + length - 1]
        _, first_indices, ngram_ids, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        first_starts = starts[first_indices]
        log_probabilities = prefix_costs[first_starts] - prefix_costs[first_starts + length]
        expected_counts = token_count * np.exp(log_probabilities)
        scores = (counts - 1) * np.log(counts / expected_counts / math.e)
        for ngram_id in np.argsort(-scores, kind="stable")[:count_per_length].tolist():
            if counts[ngram_id] > 1:
                yield _Candidate(float(scores[ngram_id]), length, starts[ngram_ids == ngram_id])
        is_repeated = counts[ngram_ids] > 1
        starts, ngram_ids = starts[is_repeated], ngram_ids[is_repeated]
