"""Heat-bath annealing of a key over the units of a `UnitModel`.

A step takes one symbol, sums table rows to get the cost of every unit for it, and draws one. Where
a symbol recurs within a trigram, its other tokens are taken to keep their old unit. Costs are in
1/COST_PER_NAT nats unless a field says otherwise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.token_table import Tokens
from decifra.kernels import simd
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.kernels.simd import LANE_COUNT
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.unit_model import CONTEXT_COUNT, WORD_CONTEXT

_ROWS_PER_SUM = 256  # A 16-bit accumulator holds this many bytes.
_ZEROS = np.zeros(LANE_COUNT, np.float32)
_ONES = np.ones(LANE_COUNT, np.float32)


class TextTables(NamedTuple):
    """The language model and the usage prior for one text."""

    contexts: NDArray[np.uint8]  # [unit], ascending
    context_blocks: NDArray[np.int32]  # [block]: its first unit; at most LANE_COUNT of one class
    unit_rows: NDArray[np.uint8]  # see `UnitModel`
    context_rows: NDArray[np.uint8]
    token_costs: NDArray[np.float32]  # see `UsageCosts`; in nats
    symbol_costs: NDArray[np.float32]
    max_word_count: float  # more tokens of whole words than this cost extra
    free_symbols: NDArray[np.int32]  # those with equal counts together
    temperature_factors: NDArray[np.float32]  # [symbol]


class KeyTables(NamedTuple):
    """The priors on a symbol's unit. Their rows are quantized ratios."""

    symbol_rows: NDArray[np.uint8]  # [symbol, unit], flattened
    edge_rows: NDArray[np.uint8]  # [matrix, the other symbol's unit, unit], flattened
    edge_offsets: NDArray[np.intp]  # [symbol]: where its rows of `edges` start; and the end
    edges: NDArray[np.int32]  # [edge end]: the other symbol, and the matrix


class Workspace(NamedTuple):
    """The memory of one thread."""

    units: NDArray[np.int32]  # [position]
    token_counts: NDArray[np.int32]  # [unit]
    joining_costs: NDArray[np.float32]  # [unit]: the usage cost of the current symbol, in nats
    context_costs: NDArray[np.float32]  # [context class]
    costs: NDArray[np.float32]  # [unit], and one more vector
    row_offsets: NDArray[np.int64]


def create_workspace(tokens: Tokens, unit_count: int) -> Workspace:
    return Workspace(
        np.empty(len(tokens.symbols), np.int32),
        np.empty(unit_count, np.int32),
        np.empty(unit_count, np.float32),
        np.empty(CONTEXT_COUNT, np.float32),
        np.empty(unit_count + LANE_COUNT, np.float32),
        np.empty(2 * len(tokens.symbols) + len(tokens.counts), np.int64),
    )


@inline
def _update_joining_cost(text: TextTables, work: Workspace, unit: int, count: int) -> None:
    index, held = unsigned(unit), signed(work.token_counts[unsigned(unit)])
    growth = text.token_costs[unsigned(held + count), index]
    growth -= text.token_costs[unsigned(held), index]
    work.joining_costs[index] = growth + text.symbol_costs[index]


@inline
def _list_trigram_rows(tokens: Tokens, text: TextTables, work: Workspace, symbol: int) -> int:
    """Write the offsets of the rows for the trigrams in which `symbol` is last or in the middle,
    and return their number. Sum the trigrams in which it is first into `work.context_costs`."""
    size, units, row_count = len(text.contexts), work.units, 0
    index = signed(tokens.position_offsets[symbol])
    end = signed(tokens.position_offsets[symbol + 1])
    total = simd.load_vector(_ZEROS, 0)
    while index < end:
        stop, accumulator = min(index + _ROWS_PER_SUM, end), simd.create_accumulator()
        while index < stop:
            position = signed(tokens.positions[unsigned(index)])
            previous = signed(units[unsigned(position - 1)])
            following = signed(units[unsigned(position + 1)])
            context = signed(text.contexts[unsigned(units[unsigned(position - 2)])])
            work.row_offsets[unsigned(row_count)] = (context * size + previous) * size
            row_count += signed(tokens.is_scored[unsigned(position)])
            context = CONTEXT_COUNT + signed(text.contexts[unsigned(previous)])
            work.row_offsets[unsigned(row_count)] = (context * size + following) * size
            row_count += signed(tokens.is_scored[unsigned(position + 1)])
            if tokens.is_scored[unsigned(position + 2)]:
                row = following * size + signed(units[unsigned(position + 2)])
                accumulator = simd.accumulate_row(
                    accumulator, text.context_rows, row * CONTEXT_COUNT
                )
            index += 1
        total = simd.add_accumulator(total, accumulator)
    simd.store_vector(work.context_costs, 0, total)
    return row_count


@routine
def _compute_unit_costs(
    tokens: Tokens,
    text: TextTables,
    priors: KeyTables,
    key: NDArray[np.int32],
    work: Workspace,
    symbol: int,
    word_count: int,
) -> None:
    """Write the cost of each unit for `symbol` to `work.costs`, up to a constant.

    `word_count` is the number of the other symbols' tokens that are whole words.
    """
    size, count = len(text.contexts), signed(tokens.counts[symbol])
    row_count = _list_trigram_rows(tokens, text, work, symbol)
    # Words predict words, so a text of nothing else would win in a model that is not normalized.
    if word_count + count > text.max_word_count:
        excess = math.log((word_count + count) / text.max_word_count)
        work.context_costs[WORD_CONTEXT] += 2 * COST_PER_NAT * count * excess
    for first_unit in text.context_blocks:
        cost = work.context_costs[text.contexts[unsigned(first_unit)]]
        block = simd.add_scaled(simd.load_vector(_ZEROS, 0), simd.load_vector(_ONES, 0), cost)
        simd.store_vector(work.costs, signed(first_unit), block)
    end = row_count
    for edge in range(priors.edge_offsets[symbol], priors.edge_offsets[symbol + 1]):
        other_unit = signed(key[priors.edges[edge, 0]])
        work.row_offsets[end] = (signed(priors.edges[edge, 1]) * size + other_unit) * size
        end += 1
    for start in range(0, size, LANE_COUNT):
        joining = simd.load_vector(work.joining_costs, start)
        total = simd.add_scaled(simd.load_vector(work.costs, start), joining, COST_PER_NAT)
        row = 0
        while row < row_count:
            stop, accumulator = min(row + _ROWS_PER_SUM, row_count), simd.create_accumulator()
            while row < stop:
                offset = work.row_offsets[unsigned(row)] + start
                accumulator = simd.accumulate_row(accumulator, text.unit_rows, offset)
                row += 1
            total = simd.add_accumulator(total, accumulator)
        accumulator = simd.accumulate_row(
            simd.create_accumulator(), priors.symbol_rows, symbol * size + start
        )
        for row in range(row_count, end):
            offset = work.row_offsets[unsigned(row)] + start
            accumulator = simd.accumulate_row(accumulator, priors.edge_rows, offset)
        simd.store_vector(work.costs, start, simd.add_accumulator(total, accumulator))


@kernel
def anneal_units(
    tokens: Tokens,
    text: TextTables,
    priors: KeyTables,
    key: NDArray[np.int32],
    work: Workspace,
    temperatures: NDArray[np.float64],
    seed: int,
    output_costs: NDArray[np.float32],
) -> None:
    """Resample each free symbol of `key` once at each of `temperatures`, which are in nats.

    If `output_costs` is not empty, `key` stays as it is, and that flat array receives the cost of
    each unit for each free symbol instead.
    """
    size, word_count, joining_count = len(text.contexts), 0, -1
    for position in range(len(tokens.symbols)):
        work.units[position] = key[tokens.symbols[position]]
    for unit in range(size):
        work.token_counts[unit] = 0
    for symbol in range(len(key)):
        work.token_counts[key[symbol]] += tokens.counts[symbol]
        word_count += signed(tokens.counts[symbol]) * (text.contexts[key[symbol]] == WORD_CONTEXT)
    for temperature in temperatures:
        for free_symbol in text.free_symbols:
            symbol = signed(free_symbol)
            old, count = signed(key[symbol]), signed(tokens.counts[symbol])
            work.token_counts[old] -= count
            word_count -= count * (text.contexts[old] == WORD_CONTEXT)
            if count != joining_count:
                for unit in range(size):
                    _update_joining_cost(text, work, unit, count)
                joining_count = count
            _update_joining_cost(text, work, old, count)
            _compute_unit_costs(tokens, text, priors, key, work, symbol, word_count)
            scale = COST_PER_NAT * temperature * text.temperature_factors[symbol]
            new, min_cost = old, np.float32(np.inf)
            for start in range(0, size, LANE_COUNT):
                costs = simd.load_vector(work.costs, start)
                if len(output_costs):
                    simd.store_vector(output_costs, symbol * size + start, costs)
                    continue
                seed, offset = draw_noise_offset(seed)
                noise = simd.load_vector(GUMBEL_NOISE, offset)
                lane, cost = simd.find_minimum(simd.add_scaled(costs, noise, scale))
                if cost < min_cost:
                    new, min_cost = start + lane, cost
            work.token_counts[new] += count
            word_count += count * (text.contexts[new] == WORD_CONTEXT)
            _update_joining_cost(text, work, new, count)
            if new != old:
                key[symbol] = new
                offsets = tokens.position_offsets
                for index in range(offsets[symbol], offsets[symbol + 1]):
                    work.units[unsigned(tokens.positions[unsigned(index)])] = new
