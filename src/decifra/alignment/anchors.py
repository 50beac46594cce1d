"""Find anchors: cells that the alignment probably passes, through which a band can be laid."""

from array import array
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from decifra.alignment.agreement import count_votes
from decifra.alignment.lattice import Arcs, IntArray
from decifra.alignment.problem import AlignmentProblem
from decifra.text.code_points import encode_code_points

type Anchor = tuple[int, int]  # a row and a position

# The rough decipherment.
_PIN_VOTE_COUNT, _HINT_VOTE_COUNT = 9, 3
_WIDTH_PREFERENCE = 6  # each further row multiplies a code's votes by this
_UNKNOWN_VALUE = "\0"  # matches no letter

# Matching it with the plaintext.
_SEED_LENGTH = 8  # letters that must agree
_SEED_STRIDE = 2  # a seed starts at every so many codes
_SEED_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MAX_SEED_MATCHES = 12  # a seed that the plaintext has more often locates nothing
# Adjacent anchors are consistent if their diagonals differ by at most a base plus a rate times
# their distance in letters, which is capped.
_BASE_DRIFT, _DRIFT_RATE, _MAX_DRIFT_DISTANCE = 4, 0.2, 60

# Matching repetition patterns.
_MAX_COMPARISON_WORK = 3e6  # windows times letters
_MIN_WINDOW_COUNT = 3
_COINCIDENCE_RATE = 0.08  # the probability that two random letters are equal
_PAIR_PSEUDOCOUNT = 4


def find_anchors(problem: AlignmentProblem, arcs: Arcs) -> list[Anchor]:
    """Decipher the whole text by `arcs` and the pins, and return where it matches the plaintext."""
    values = _decipher_rows(problem, arcs)
    letter_rows = np.repeat(np.arange(len(values)), list(map(len, values)))
    seed_offsets = np.flatnonzero(np.diff(letter_rows, prepend=-1))[::_SEED_STRIDE]
    offsets, positions = _chain_matches("".join(values), seed_offsets, problem.plaintext.letters)
    # An accidental match lies off the diagonals of both its neighbours.
    max_drifts = _BASE_DRIFT + _DRIFT_RATE * np.diff(offsets).clip(0, _MAX_DRIFT_DISTANCE)
    is_consistent = np.abs(np.diff(positions - offsets)) <= max_drifts
    is_kept = (np.append(is_consistent, False) | np.append(False, is_consistent))[: len(offsets)]
    rows = letter_rows[offsets[is_kept]]
    return list(zip(rows.tolist(), positions[is_kept].tolist(), strict=True))


def _decipher_rows(problem: AlignmentProblem, arcs: Arcs) -> list[str]:
    """Return each row's letters by majority vote, segmenting a stream greedily."""
    winners = {code: votes.most_common(1)[0] for code, votes in count_votes(problem, arcs).items()}
    for code, value in problem.hints:
        if code not in winners or winners[code][1] < _HINT_VOTE_COUNT:
            winners[code] = value, _HINT_VOTE_COUNT
    winners |= {code: (value, _PIN_VOTE_COUNT) for code, value in problem.pins.items()}
    codes, width = problem.codes.ravel().tolist(), problem.max_width
    values, row = [""] * problem.row_count, 0
    while row < len(values):
        row_codes = codes[row * width : (row + 1) * width]
        options = [winners.get(code, (_UNKNOWN_VALUE, 0)) for code in row_codes]
        scores = [count * _WIDTH_PREFERENCE**index for index, (_, count) in enumerate(options)]
        best_index = scores.index(max(scores))
        values[row] = options[best_index][0]
        row += best_index + 1
    return values


def _hash_seeds(text: str) -> NDArray[np.uint64]:
    """Return a hash of the `_SEED_LENGTH` letters at each offset of `text` that has so many."""
    code_points = encode_code_points(text).astype(np.uint64)
    hashes = np.zeros(max(len(text) - _SEED_LENGTH + 1, 0), np.uint64)
    for index in range(_SEED_LENGTH):
        hashes = hashes * _SEED_HASH_MULTIPLIER + code_points[index:][: len(hashes)]
    return hashes


def _chain_matches(text: str, seed_offsets: IntArray, letters: str) -> tuple[IntArray, IntArray]:
    """Return the offsets and positions of the longest chain of seeds in both `text` and `letters`.

    This is the longest increasing subsequence of the positions, by patience sorting.
    """
    hashes = _hash_seeds(letters)
    sorted_positions = np.argsort(hashes, kind="stable")
    hashes = hashes[sorted_positions]
    seed_offsets = seed_offsets[seed_offsets <= len(text) - _SEED_LENGTH]
    seeds = _hash_seeds(text)[seed_offsets]
    starts, ends = np.searchsorted(hashes, seeds), np.searchsorted(hashes, seeds, side="right")
    ends = np.where(ends - starts > _MAX_SEED_MATCHES, starts, ends)

    # By match: its offset, its position, and the match before it in its chain, or -1.
    offsets, positions, previous_indices = array("q"), array("q"), array("q")
    # By chain length - 1: the lowest position at which such a chain ends, and its last match.
    tail_positions: list[int] = []
    tail_indices: list[int] = []
    for offset, start, end in zip(seed_offsets.data, starts.data, ends.data, strict=True):
        for position in reversed(sorted_positions[start:end].tolist()):
            rank = bisect_left(tail_positions, position)
            previous_indices.append(tail_indices[rank - 1] if rank else -1)
            tail_positions[rank : rank + 1] = [position]
            tail_indices[rank : rank + 1] = [len(offsets)]
            offsets.append(offset)
            positions.append(position)
    chain, index = [], tail_indices[-1] if tail_indices else -1
    while index >= 0:
        chain.append(index)
        index = previous_indices[index]
    chain.reverse()
    return np.asarray(offsets)[chain], np.asarray(positions)[chain]


def match_repetition_pattern(codes: IntArray, letters: IntArray, window_length: int) -> Anchor:
    """Return the start of the window in which repeated `codes` best meet repeated `letters`.

    This needs no key, but assumes one letter for each code.
    """
    window_length = min(window_length, len(codes), len(letters))
    position_count = len(letters) - window_length + 1
    max_window_count = 2 * len(codes) // window_length + 1
    window_count = int(
        np.clip(_MAX_COMPARISON_WORK // len(letters), _MIN_WINDOW_COUNT, max_window_count)
    )
    rows = np.unique(np.linspace(0, len(codes) - window_length, window_count).astype(int))
    best = (-1.0, 0, 0)
    for row in rows.tolist():
        hit_counts, pair_count = np.zeros(position_count, np.int16), 0
        last_offsets: dict[int, int] = {}
        for offset, code in enumerate(codes[row : row + window_length].tolist()):
            if code in last_offsets:
                earlier_letters = letters[last_offsets[code] :][:position_count]
                hit_counts += letters[offset:][:position_count] == earlier_letters
                pair_count += 1
            last_offsets[code] = offset
        excess = int(hit_counts.max()) - _COINCIDENCE_RATE * pair_count
        score = excess / (pair_count + _PAIR_PSEUDOCOUNT) ** 0.5
        best = max(best, (score, row, int(hit_counts.argmax())))
    return best[1], best[2]
