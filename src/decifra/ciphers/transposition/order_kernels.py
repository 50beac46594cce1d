"""Annealing of the column order of a transposition, under one of several objectives.

`ranks[column]` is the number under which a plaintext column is read out. Lower costs are better,
and they are in units of 1 / COST_PER_NAT nats.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import (
    EMPTY_CONTEXT,
    Permutation,
    copy_permutation,
    draw_below,
    draw_tolerance,
    exchange_blocks,
    extend_context,
    mutate_order,
    swap_items,
)
from decifra.ciphers.common.scoring import ZERO_QUADGRAMS
from decifra.kernels.jit import kernel, routine, signed, unsigned
from decifra.models.dense_tables import CLASS_BITS
from decifra.models.kneser_ney import COST_PER_NAT

# The objectives.
LANGUAGE = 0  # The 4-gram cost of the text, after undoing `inner_ranks` too.
PAIRED_LANGUAGE = 1  # The same where two consecutive symbols make a letter.
COLUMN_PAIRS = 2  # How well the columns of an unknown inner transposition can be paired.
REPEATS = 3  # Repeated bigrams and trigrams, which no substitution changes.
PAIRED_REPEATS = 4  # Repeated letters and bigrams, where two symbols make a letter.

SYMBOL_BITS = 6  # For REPEATS, and half as many for the paired objectives.
MAX_PAIRED_ROW_COUNT = 48  # Rows that score two columns.
MAX_LAG = 2  # How far two columns' starts may be from their expected distance.
_PAIR_SYMBOL_BITS = SYMBOL_BITS // 2
_REPEAT_TABLE_SIZE = 1 << 3 * SYMBOL_BITS
_INFINITE_COST = 1 << 40


def _tabulate_repeat_gains(weight: float, pseudocount: float) -> NDArray[np.int64]:
    """Return the log ratio of an n-gram's predictive probability, by its earlier occurrences."""
    return np.rint(weight * COST_PER_NAT * np.log1p(np.arange(256) / pseudocount)).astype(np.int64)


SHORT_REPEAT_GAINS = _tabulate_repeat_gains(1.0, 0.7)
LONG_REPEAT_GAINS = _tabulate_repeat_gains(0.6, 0.3)


class OrderInputs(NamedTuple):
    """A ciphertext and an objective. An objective ignores the fields that it does not name."""

    objective: int
    symbols: NDArray[np.uint8]  # The ciphertext; letter classes for LANGUAGE and COLUMN_PAIRS.
    max_length: int  # Of the part of the result that is scored, except for COLUMN_PAIRS.
    inner_ranks: Permutation  # For LANGUAGE. COLUMN_PAIRS uses only its length.
    quadgrams: NDArray[np.uint8]
    table: NDArray[np.int16]  # PAIRED_LANGUAGE: [pair of symbols] its class.
    # COLUMN_PAIRS: `NgramScorer.bigram_ratios`.
    has_column_pairs: bool = False  # Whether most moves keep the columns 2n and 2n + 1 together.


class _Workspace(NamedTuple):
    current: Permutation
    trial: Permutation
    starts: NDArray[np.int64]
    minima: NDArray[np.int64]
    text: NDArray[np.uint8]
    inner_text: NDArray[np.uint8]
    counts: NDArray[np.uint8]  # [short or long, n-gram]; all zero between calls


def anneal_order(
    inputs: OrderInputs,
    start_ranks: Sequence[int],
    temperatures: NDArray[np.float64],
    moves_per_temperature: int,
    seed: int,
) -> tuple[int, tuple[int, ...]]:
    """Return the lowest cost found from `start_ranks`, of 2 columns or more, and its ranks."""
    ranks = np.array(start_ranks, np.int64)
    size = max(len(ranks), len(inputs.inner_ranks))
    has_counts = inputs.objective in (REPEATS, PAIRED_REPEATS)
    workspace = _Workspace(
        ranks.copy(),
        ranks.copy(),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty_like(inputs.symbols),
        np.empty_like(inputs.symbols),
        np.zeros((2, _REPEAT_TABLE_SIZE * has_counts), np.uint8),
    )
    cost = _anneal(inputs, workspace, ranks, temperatures, moves_per_temperature, seed)
    return cost, tuple(ranks.tolist())


def score_order(inputs: OrderInputs, ranks: Sequence[int]) -> int:
    """Return the cost of `ranks`."""
    return anneal_order(inputs, ranks, np.zeros(0), 0, 0)[0]


@routine
def _mutate_column_pairs(order: Permutation, seed: int) -> int:
    """Swap two pairs of columns, or slide a block of pairs; less often, make any move."""
    pair_count = len(order) // 2
    seed, kind = draw_below(seed, 8)
    if kind == 0 or pair_count < 2:
        return mutate_order(order, seed)
    seed, first = draw_below(seed, pair_count)
    seed, second = draw_below(seed, pair_count - 1)
    second += signed(second >= first)
    low, high = 2 * min(first, second), 2 * max(first, second)
    if kind < 4:
        swap_items(order, low, high)
        swap_items(order, low + 1, high + 1)
    else:
        seed, length = draw_below(seed, (high - low) // 2)
        exchange_blocks(order, low, low + 2 + 2 * length, high + 2)
    return seed


@routine
def _undo_columns(
    source: NDArray[np.uint8],
    ranks: Permutation,
    starts: NDArray[np.int64],
    target: NDArray[np.uint8],
    max_length: int,
) -> None:
    """Write the first `max_length` symbols of the untransposed `source` to `target`."""
    width, length = len(ranks), min(len(source), max_length)
    height, long_count = len(source) // width, len(source) % width
    for column in range(width):
        starts[unsigned(ranks[column])] = height + signed(column < long_count)
    start = 0
    for rank in range(width):
        starts[rank], start = start, start + starts[rank]
    for column in range(width):
        start = starts[unsigned(ranks[column])]
        for row in range((length - column + width - 1) // width):
            target[unsigned(row * width + column)] = source[unsigned(start + row)]


@routine
def _score_column_pairs(inputs: OrderInputs, workspace: _Workspace) -> int:
    """Return the mean over both directions of each column's bigram cost with its best partner.

    This is Lasry's index of digraphic potential, with minima in the role of his greedy matching.
    """
    text, minima, width = workspace.text, workspace.minima, len(inputs.inner_ranks)
    long_count, total = len(text) % width, 0
    max_lag = min(MAX_LAG, long_count, width - long_count)
    row_count = min(len(text) // width, MAX_PAIRED_ROW_COUNT)
    for right in range(width):
        minima[right] = _INFINITE_COST
        workspace.starts[right] = min(
            (right * len(text) + width // 2) // width, len(text) - row_count
        )
    for left in range(width):
        left_start, left_minimum = workspace.starts[left], _INFINITE_COST
        for right in range(width):
            if right == left:
                continue
            center = workspace.starts[right]
            last_start = min(center + max_lag, len(text) - row_count)
            for right_start in range(max(0, center - max_lag), last_start + 1):
                cost = 0
                for row in range(row_count):
                    index = signed(text[unsigned(left_start + row)]) << CLASS_BITS
                    index |= signed(text[unsigned(right_start + row)])
                    cost += inputs.table[unsigned(index)]
                left_minimum, minima[right] = min(left_minimum, cost), min(minima[right], cost)
        total += left_minimum
    for right in range(width):
        total += minima[right]
    return total // 2


@routine
def _score_repeats(
    text: NDArray[np.uint8], length: int, is_paired: bool, counts: NDArray[np.uint8]
) -> int:
    """Return the negated gains of the repeated short and long n-grams of `text[:length]`."""
    short_mask = (1 << (1 if is_paired else 2) * SYMBOL_BITS) - 1
    long_mask = short_mask << SYMBOL_BITS | short_mask
    letter_count, gain = length // 2 if is_paired else length, 0
    for index in range(letter_count * is_paired):
        first, second = text[unsigned(2 * index)], text[unsigned(2 * index + 1)]
        text[index] = first << _PAIR_SYMBOL_BITS | second
    ngram = 0
    for index in range(letter_count):
        ngram = (ngram << SYMBOL_BITS | signed(text[index])) & long_mask
        short_count, long_count = (
            counts[0, unsigned(ngram & short_mask)],
            counts[1, unsigned(ngram)],
        )
        gain += SHORT_REPEAT_GAINS[short_count] + LONG_REPEAT_GAINS[long_count]
        counts[0, unsigned(ngram & short_mask)] = min(signed(short_count) + 1, 255)
        counts[1, unsigned(ngram)] = min(signed(long_count) + 1, 255)
    ngram = 0
    for index in range(letter_count):
        ngram = (ngram << SYMBOL_BITS | signed(text[index])) & long_mask
        counts[0, unsigned(ngram & short_mask)] = counts[1, unsigned(ngram)] = 0
    return -gain


@routine
def _score_order(inputs: OrderInputs, workspace: _Workspace, ranks: Permutation) -> int:
    objective, text = inputs.objective, workspace.text
    length = min(len(text), inputs.max_length)
    has_inner = objective == COLUMN_PAIRS or len(inputs.inner_ranks) > 1
    _undo_columns(inputs.symbols, ranks, workspace.starts, text, len(text) if has_inner else length)
    if objective == COLUMN_PAIRS:
        return _score_column_pairs(inputs, workspace)
    if objective >= REPEATS:
        return _score_repeats(text, length, objective == PAIRED_REPEATS, workspace.counts)
    if has_inner:
        _undo_columns(text, inputs.inner_ranks, workspace.starts, workspace.inner_text, length)
        text = workspace.inner_text
    if objective == PAIRED_LANGUAGE:
        length //= 2
        for index in range(length):
            pair = text[unsigned(2 * index)] << _PAIR_SYMBOL_BITS | text[unsigned(2 * index + 1)]
            text[index] = inputs.table[unsigned(pair)]
    context, cost = EMPTY_CONTEXT, 0
    for index in range(length):
        context = extend_context(context, text[index])
        cost += signed(inputs.quadgrams[unsigned(context)])
    return cost


@kernel
def _anneal(
    inputs: OrderInputs,
    workspace: _Workspace,
    best: Permutation,
    temperatures: NDArray[np.float64],
    moves_per_temperature: int,
    seed: int,
) -> int:
    current, trial = workspace.current, workspace.trial
    best_cost = cost = _score_order(inputs, workspace, current)
    for temperature in temperatures:
        for _ in range(moves_per_temperature):
            copy_permutation(current, trial)
            if inputs.has_column_pairs:
                seed = _mutate_column_pairs(trial, seed)
            else:
                seed = mutate_order(trial, seed)
            trial_cost = _score_order(inputs, workspace, trial)
            seed, tolerance = draw_tolerance(seed, temperature)
            if trial_cost <= cost + tolerance:
                current, trial, cost = trial, current, trial_cost
                if cost < best_cost:
                    best_cost = cost
                    copy_permutation(current, best)
    return best_cost


def create_inputs(
    objective: int,
    symbols: NDArray[np.uint8],
    max_length: int,
    *,
    inner_ranks: Sequence[int] = (0,),
    quadgrams: NDArray[np.uint8] = ZERO_QUADGRAMS,
    table: NDArray[np.integer] | None = None,
) -> OrderInputs:
    """Return inputs with the array types for which the kernel is compiled."""
    table = np.zeros(1, np.int16) if table is None else table.astype(np.int16)
    return OrderInputs(
        objective, symbols, max_length, np.array(inner_ranks, np.int64), quadgrams, table
    )


@cache
def preload_annealing() -> None:
    """Load the kernel of `anneal_order`."""
    score_order(create_inputs(LANGUAGE, np.zeros(2, np.uint8), 2), [0, 1])
