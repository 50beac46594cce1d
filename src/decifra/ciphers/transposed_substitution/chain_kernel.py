"""Anneals the order of columns together with the substitution that makes them fit.

In an incomplete grid, moving one column shifts the start of many others, so an exact order that is
half right scores like a random one. A chain relaxes that: each column has its own start in the
ciphertext, with a Gaussian prior, and a move changes only the links at its ends.

Costs are in units of 1 / COST_PER_NAT nats, relative to independent symbols.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import draw_below, draw_tolerance
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT

MAX_ROW_COUNT = 64
MARGIN = 2  # Empty columns at each end of a chain.
SECOND_ROLE = 8  # Added to a symbol that is the second of its pair.
PAIR_PSEUDOCOUNT, ROLE_PSEUDOCOUNT = 1.0, 3.0
_MAX_DEVIATION = 6  # Of a column's start from its expected value, in tokens.
_PADDING = MAX_ROW_COUNT + 2 * _MAX_DEVIATION  # Unknown symbols before and after the ciphertext.
_EXTRA_VARIANCE = 0.3  # Lets a whole chain slide by a row.
_MAX_PRIOR_EXCESS = 5 * COST_PER_NAT  # With more, a move is rejected before its links are scored.
_MAX_FREQUENCY_EXCESS = 10 * COST_PER_NAT  # The same for a swap of two letters.
_MAX_JUNCTION_GAIN = 6 * COST_PER_NAT
_MAX_SWAP_DISTANCE = 10  # Between the frequency ranks of two symbols that swap their letters.
_SWAPS_PER_SWEEP = 150
_CLASS_MASK = CLASS_COUNT - 1
_CURRENT, _TRIAL = 0, 1


class Chain(NamedTuple):
    """Columns in a trial order. The first index of an array is _CURRENT or _TRIAL."""

    text: NDArray[np.uint8]  # The padded ciphertext, as indices into `table`.
    table: NDArray[np.int16]  # [trigram, or bigram if `context_length` is 1]: its cost
    context_length: int
    row_count: int
    phase_mask: int
    """A start's bit that selects a second copy of the text, in which the roles are exchanged."""
    is_ragged: bool
    centers: NDArray[np.float64]  # [rank]: the expected start
    precisions: NDArray[np.float64]  # [rank]: 1 / (2 * variance) of the start
    starts: NDArray[np.int64]  # [_, MARGIN + column]: its index in `text`
    ranks: NDArray[np.int64]  # The same: its number in the ciphertext.
    costs: NDArray[np.int64]  # The same: the cost of its symbols after the preceding columns.


class LetterKey(NamedTuple):
    """A one-to-one key and working memory. Symbols are numbered by descending frequency."""

    classes: NDArray[np.uint8]  # [symbol]; UNKNOWN_CLASS from `letter_count` on
    letter_count: int
    symbols: NDArray[np.uint8]  # The padded ciphertext.
    unigrams: NDArray[np.uint8]
    symbol_counts: NDArray[np.int64]
    window_counts: NDArray[np.int64]  # [symbol]
    windows: NDArray[np.int32]  # [symbol, index]: a packed trigram of symbols that includes it


def create_chain(
    copies: Sequence[NDArray[np.integer]],
    table: NDArray[np.int16],
    ranks: Sequence[int],
    max_cell_count: int,
    prior_weight: float = 1.0,
) -> Chain:
    """Return a chain in the order `ranks`, over one copy of the ciphertext or two for pairs.

    `prior_weight` multiplies the cost of a start's deviation.
    """
    length, width, is_paired = len(copies[0]), len(ranks), len(copies) > 1
    stride = 1 << (length + 2 * _PADDING).bit_length()
    text = np.full((len(copies), stride), UNKNOWN_CLASS, np.uint8)
    text[:, _PADDING : _PADDING + length] = copies
    # The number of long columns before a rank is hypergeometric.
    numbers, fraction = np.arange(width), length % width / width
    variances = numbers * (width - numbers) / (width - 1) * fraction * (1 - fraction)
    centers = _PADDING + numbers * length / width
    starts, padded_ranks, costs = np.zeros((3, 2, width + 2 * MARGIN), np.int64)
    padded_ranks[:, MARGIN:-MARGIN] = ranks
    starts[:, MARGIN:-MARGIN] = np.rint(centers[list(ranks)])
    if is_paired:
        starts[:, MARGIN:-MARGIN:2] += stride
    return Chain(
        text.ravel(),
        table,
        1 if is_paired else 2,
        min(length // width, MAX_ROW_COUNT, max_cell_count // width),
        stride * is_paired,
        fraction > 0,
        centers,
        0.5 * prior_weight / (variances + _EXTRA_VARIANCE),
        starts,
        padded_ranks,
        costs,
    )


def create_key(chain: Chain, unigrams: NDArray[np.uint8], letter_count: int) -> LetterKey:
    """Return the key that matches the frequency ranks of the symbols in `chain.text`."""
    classes = np.full(CLASS_COUNT, UNKNOWN_CLASS, np.uint8)
    classes[:letter_count] = np.arange(1, letter_count + 1)
    symbols = np.where(chain.text < letter_count, chain.text, UNKNOWN_CLASS).astype(np.uint8)
    cell_count = chain.row_count * len(chain.centers)
    counts = np.bincount(symbols, minlength=CLASS_COUNT)
    counts = np.ceil(counts * cell_count / counts[:letter_count].sum()).astype(np.int64)
    windows = np.empty((CLASS_COUNT, 3 * cell_count), np.int32)
    return LetterKey(
        classes, letter_count, symbols, unigrams, counts, np.zeros_like(counts), windows
    )


def get_columns(chain: Chain) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rank and the start of each column, in the order of the chain."""
    return chain.ranks[_CURRENT, MARGIN:-MARGIN], chain.starts[_CURRENT, MARGIN:-MARGIN]


@inline
def _score_column(chain: Chain, column: int) -> int:
    """Return the cost of `column` of the trial order."""
    text, starts, cost = chain.text, chain.starts, 0
    first, second = starts[_TRIAL, unsigned(column - 2)], starts[_TRIAL, unsigned(column - 1)]
    third = starts[_TRIAL, unsigned(column)]
    if chain.context_length == 1:
        for row in range(chain.row_count):
            index = signed(text[unsigned(second + row)]) << CLASS_BITS
            cost += chain.table[unsigned(index | signed(text[unsigned(third + row)]))]
        return cost
    for row in range(chain.row_count):
        index = signed(text[unsigned(first + row)]) << 2 * CLASS_BITS
        index |= signed(text[unsigned(second + row)]) << CLASS_BITS
        cost += chain.table[unsigned(index | signed(text[unsigned(third + row)]))]
    return cost


@routine
def _score_chain(chain: Chain) -> int:
    """Set the cost of every column, and return their sum."""
    total = 0
    for column in range(MARGIN, MARGIN + len(chain.centers)):
        chain.costs[_CURRENT, column] = _score_column(chain, column)
        total += chain.costs[_CURRENT, column]
    return total


@inline
def _move_block(chain: Chain, start: int, end: int, target: int, shift: int, flip: int) -> float:
    """Copy the columns `start:end` to `target` in the trial; return the prior's cost in nats."""
    prior_cost = 0.0
    for offset in range(end - start):
        rank = chain.ranks[_CURRENT, unsigned(start + offset)]
        index = chain.starts[_CURRENT, unsigned(start + offset)]
        chain.ranks[_TRIAL, unsigned(target + offset)] = rank
        chain.starts[_TRIAL, unsigned(target + offset)] = (index + shift) ^ flip
        if shift:
            deviation = (index & ~chain.phase_mask) + shift - chain.centers[unsigned(rank)]
            prior_cost += shift * (2 * deviation - shift) * chain.precisions[unsigned(rank)]
            if abs(deviation) > _MAX_DEVIATION:
                prior_cost = math.inf
    return prior_cost


@inline
def _score_junctions(
    chain: Chain, first: int, old_middle: int, new_middle: int, last: int, max_delta: float
) -> int:
    """Return the change in the cost of the columns that follow the three cuts of a move.

    It returns early once the remaining cuts are unlikely to bring the change under `max_delta`.
    """
    end, delta, old_end, new_end = MARGIN + len(chain.centers), 0, 0, 0
    for index in range(3):
        old_cut = first if index == 0 else old_middle if index == 1 else last
        new_cut = first if index == 0 else new_middle if index == 1 else last
        for column in range(max(old_cut, old_end), min(old_cut + chain.context_length, end)):
            delta -= chain.costs[_CURRENT, unsigned(column)]
        for column in range(max(new_cut, new_end), min(new_cut + chain.context_length, end)):
            delta += _score_column(chain, column)
        old_end, new_end = old_cut + chain.context_length, new_cut + chain.context_length
        if delta > max_delta + (2 - index) * _MAX_JUNCTION_GAIN:
            break
    return delta


@routine
def _sweep_columns(chain: Chain, temperature: float, move_count: int, seed: int) -> int:
    """Exchange adjacent blocks, of which the shorter may slide by a row or change its roles."""
    width, starts, ranks, costs = len(chain.centers), chain.starts, chain.ranks, chain.costs
    _score_chain(chain)
    for _ in range(move_count):
        seed, first = draw_below(seed, width + 1)
        seed, last = draw_below(seed, width)
        last += signed(last >= first)
        first, last = MARGIN + min(first, last), MARGIN + max(first, last)
        seed, bits = draw_below(seed, 128)
        seed, middle = draw_below(seed, last - first - 1)
        kind, middle = bits & 7, first + 1 + middle
        shift = ((bits >> 3 & 1) - (bits >> 4 & 1)) * signed(chain.is_ragged)
        flip = (bits >> 5 & 1) * chain.phase_mask
        if kind == 0 or last == first + 1:  # The second block is empty.
            middle = last = first + 1 if bits >> 6 else last
            if not (shift or flip):
                continue
        elif kind < 5:
            middle = first + 1 if kind < 3 else last - 1
        new_middle = first + last - middle
        is_first = signed(middle == last or middle - first <= last - middle)
        prior_cost = _move_block(
            chain, first, middle, new_middle, shift * is_first, flip * is_first
        )
        prior_cost += _move_block(
            chain, middle, last, first, shift * (1 - is_first), flip * (1 - is_first)
        )
        seed, tolerance = draw_tolerance(seed, temperature)
        max_delta, source = tolerance - temperature * prior_cost, _CURRENT
        if (
            max_delta > -_MAX_PRIOR_EXCESS
            and _score_junctions(chain, first, middle, new_middle, last, max_delta) <= max_delta
        ):
            delta, end = 0, min(last + chain.context_length, MARGIN + width)
            for column in range(first, end):
                costs[_TRIAL, column] = _score_column(chain, column)
                delta += costs[_TRIAL, column] - costs[_CURRENT, column]
            if delta <= max_delta:
                source = _TRIAL
                for column in range(first, end):
                    costs[_CURRENT, column] = costs[_TRIAL, column]
        for column in range(first, last):
            index, target = unsigned(column), unsigned(1 - source)
            starts[target, index] = starts[unsigned(source), index]
            ranks[target, index] = ranks[unsigned(source), index]
    return seed


@inline
def _add_window(key: LetterKey, symbol: int, window: int) -> None:
    key.windows[unsigned(symbol), unsigned(key.window_counts[unsigned(symbol)])] = window
    key.window_counts[unsigned(symbol)] += 1


@inline
def _score_windows(chain: Chain, key: LetterKey, symbol: int, excluded_symbol: int) -> int:
    """Return the cost of the trigrams that have `symbol` but not `excluded_symbol`."""
    classes, cost = key.classes, 0
    for index in range(key.window_counts[symbol]):
        window = signed(key.windows[unsigned(symbol), index])
        first, second = window >> 2 * CLASS_BITS, window >> CLASS_BITS & _CLASS_MASK
        third = window & _CLASS_MASK
        trigram = signed(classes[unsigned(first)]) << 2 * CLASS_BITS
        trigram |= signed(classes[unsigned(second)]) << CLASS_BITS
        trigram |= signed(classes[unsigned(third)])
        is_counted = (
            (first != excluded_symbol) & (second != excluded_symbol) & (third != excluded_symbol)
        )
        cost += signed(is_counted) * chain.table[unsigned(trigram)]
    return cost


@routine
def _sweep_key(chain: Chain, key: LetterKey, temperature: float, seed: int) -> int:
    """Swap the letters of symbols with similar frequencies, whose own cost is not tempered."""
    classes, symbols, starts = key.classes, key.symbols, chain.starts
    for symbol in range(CLASS_COUNT):
        key.window_counts[symbol] = 0
    for column in range(MARGIN, MARGIN + len(chain.centers)):
        for row in range(chain.row_count):
            first = signed(symbols[unsigned(starts[_CURRENT, column - 2] + row)])
            second = signed(symbols[unsigned(starts[_CURRENT, column - 1] + row)])
            third = signed(symbols[unsigned(starts[_CURRENT, column] + row)])
            window = (first << CLASS_BITS | second) << CLASS_BITS | third
            _add_window(key, third, window)
            if second != third:
                _add_window(key, second, window)
            if first != second and first != third:
                _add_window(key, first, window)
    for _ in range(_SWAPS_PER_SWEEP):
        seed, first = draw_below(seed, key.letter_count)
        seed, distance = draw_below(seed, _MAX_SWAP_DISTANCE)
        seed, distance = draw_below(seed, distance + 1)
        second = first + 1 + distance
        if second >= key.letter_count or not key.symbol_counts[first]:
            continue
        first_class, second_class = classes[first], classes[second]
        frequency_cost = (key.symbol_counts[first] - key.symbol_counts[second]) * (
            signed(key.unigrams[second_class]) - signed(key.unigrams[first_class])
        )
        seed, tolerance = draw_tolerance(seed, temperature)
        max_delta = tolerance - frequency_cost * max(1.0, temperature / COST_PER_NAT)
        if max_delta < -_MAX_FREQUENCY_EXCESS:
            continue
        cost = _score_windows(chain, key, first, -1) + _score_windows(chain, key, second, first)
        classes[first], classes[second] = second_class, first_class
        cost -= _score_windows(chain, key, first, -1) + _score_windows(chain, key, second, first)
        if -cost > max_delta:
            classes[first], classes[second] = first_class, second_class
    return seed


@routine
def _apply_key(chain: Chain, key: LetterKey) -> None:
    """Decrypt the part of the text that each column can cover."""
    for center in chain.centers:
        start = int(center) - _MAX_DEVIATION
        for index in range(start, start + chain.row_count + 2 * _MAX_DEVIATION + 1):
            chain.text[unsigned(index)] = key.classes[key.symbols[unsigned(index)]]


@kernel
def anneal_letter_chain(
    chain: Chain, key: LetterKey, temperatures: NDArray[np.float64], move_count: int, seed: int
) -> int:
    """Run a sweep of the columns and of `key` at each temperature; return the chain's cost."""
    _apply_key(chain, key)
    for temperature in temperatures:
        seed = _sweep_columns(chain, temperature, move_count, seed)
        seed = _sweep_key(chain, key, temperature, seed)
        _apply_key(chain, key)
    return _score_chain(chain)


@routine
def _estimate_pair_costs(chain: Chain, counts: NDArray[np.float64], side: int) -> None:
    """Set `chain.table` from the symbols' roles and the pairs that the current order has."""
    for first in range(CLASS_COUNT):
        for second in range(CLASS_COUNT):
            counts[first, second] = 0
    for column in range(MARGIN, MARGIN + len(chain.centers)):
        left, right = chain.starts[_CURRENT, column - 1], chain.starts[_CURRENT, column]
        for row in range(chain.row_count):
            counts[chain.text[unsigned(left + row)], chain.text[unsigned(right + row)]] += 1
    # The last row and the last column of `counts` belong to no symbol, and hold the sums.
    pair_total = first_total = second_total = 0.0
    for first in range(side):
        for second in range(SECOND_ROLE, SECOND_ROLE + side):
            count = counts[first, second] + PAIR_PSEUDOCOUNT
            counts[first, _CLASS_MASK] += count
            counts[_CLASS_MASK, second] += count
            pair_total += count
    for symbol in range(side):
        for previous in range(_CLASS_MASK):
            first_total += counts[previous, symbol]
            second_total += counts[previous, SECOND_ROLE + symbol]
    for symbol in range(side):
        first_count = second_count = ROLE_PSEUDOCOUNT
        for previous in range(_CLASS_MASK):
            first_count += counts[previous, symbol]
            second_count += counts[previous, SECOND_ROLE + symbol]
        first_frequency = first_count / (first_total + side * ROLE_PSEUDOCOUNT)
        second_frequency = second_count / (second_total + side * ROLE_PSEUDOCOUNT)
        mean_frequency, second = (first_frequency + second_frequency) / 2, SECOND_ROLE + symbol
        first_cost = round(COST_PER_NAT * math.log(mean_frequency / first_frequency))
        second_cost = round(COST_PER_NAT * math.log(mean_frequency / second_frequency))
        for previous in range(CLASS_COUNT):
            chain.table[previous << CLASS_BITS | symbol] = first_cost
            chain.table[previous << CLASS_BITS | second] = second_cost
        for first in range(side):
            expected = counts[first, _CLASS_MASK] * counts[_CLASS_MASK, second] / pair_total
            ratio = expected / (counts[first, second] + PAIR_PSEUDOCOUNT)
            chain.table[first << CLASS_BITS | second] += round(COST_PER_NAT * math.log(ratio))


@kernel
def anneal_pair_chain(
    chain: Chain,
    counts: NDArray[np.float64],
    side: int,
    temperatures: NDArray[np.float64],
    move_count: int,
    seed: int,
) -> int:
    """Anneal columns whose symbols pair up to the cells of a square; return the chain's cost.

    `counts` is working memory of shape (CLASS_COUNT, CLASS_COUNT), and `side` is at most 8.
    """
    for temperature in temperatures:
        _estimate_pair_costs(chain, counts, side)
        seed = _sweep_columns(chain, temperature, move_count, seed)
    _estimate_pair_costs(chain, counts, side)
    return _score_chain(chain)
