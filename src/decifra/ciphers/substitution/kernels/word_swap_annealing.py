"""Metropolis annealing, under the word model, of a key that gives each letter at most one symbol.

A symbol may have two letters, as where a transcription has merged two signs. The word model then
sums over both letters at each of its tokens. Costs and temperatures are in 1/COST_PER_NAT nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.kernels.rng import RANDOM_BITS, next_random
from decifra.models.word_boundary_beam import (
    BEAM_WIDTH,
    BeamScorerTables,
    BeamTrellis,
    advance_beam,
)


class WordSwapInputs(NamedTuple):
    """The constants of one problem.

    A slot holds one letter. Each free symbol has a main slot and a second one, which may be empty,
    and the remaining slots hold the unused letters.
    """

    slot_symbols: NDArray[np.int32]  # [slot]: its symbol, or a spare row of the spellings
    slot_costs: NDArray[np.int32]  # [slot]: the cost of having a letter in it
    main_slot_count: int  # the first slots, which are never empty
    first_tokens: NDArray[np.int32]  # [symbol]: its first token; the token count for the spare row
    abandonment_margin: int  # a swap is rejected once it is this far behind its acceptance limit


@inline
def _swap_slots(
    inputs: WordSwapInputs,
    spellings: NDArray[np.int64],
    slots: NDArray[np.int64],
    first: int,
    second: int,
) -> None:
    changed_bits = slots[first] ^ slots[second]
    spellings[inputs.slot_symbols[first], 0] ^= changed_bits
    spellings[inputs.slot_symbols[second], 0] ^= changed_bits
    slots[first], slots[second] = slots[second], slots[first]


@routine
def _score_from(
    tables: BeamScorerTables,
    trellis: BeamTrellis,
    trial: BeamTrellis,
    start: int,
    max_increase: float,
) -> tuple[int, int]:
    """Fill `trial` from the token `start` on; return its cost above `trellis`, and where it ends.

    It ends early once the increase exceeds `max_increase`.
    """
    for entry in range(BEAM_WIDTH):
        trial.beams[start, entry] = trellis.beams[start, entry]
    increase, index = 0, start
    while index < len(trellis.symbols) and increase <= max_increase:
        symbol, separator = signed(trellis.symbols[index]), signed(trellis.separators[index])
        beam, next_beam = trial.beams[index], trial.beams[index + 1]
        trial.costs[index] = advance_beam(tables, symbol, separator, beam, next_beam)
        increase += trial.costs[index] - trellis.costs[index]
        index += 1
    return increase, index


@kernel
def anneal_slots(
    inputs: WordSwapInputs,
    tables: BeamScorerTables,
    trellis: BeamTrellis,
    trial: BeamTrellis,
    slots: NDArray[np.int64],
    best_slots: NDArray[np.int64],
    temperatures: NDArray[np.float32],
    seed: int,
) -> tuple[int, int]:
    """Propose one swap at each of `temperatures`; return the lowest cost change and the work.

    `slots[slot]` has a bit for each code of its letter. It must agree with `tables.spellings`,
    whose values are the symbols, and with `trellis`, and all three are updated. `best_slots` gets
    the key of the lowest cost, if that is below the first. The work is in decoded tokens.
    """
    cost = min_cost = decoded_count = 0
    for temperature in temperatures:
        seed, bits = next_random(seed)
        first = bits * len(slots) >> RANDOM_BITS
        seed, bits = next_random(seed)
        second = bits * len(slots) >> RANDOM_BITS
        first, second = min(first, second), max(first, second)
        first_symbol, second_symbol = inputs.slot_symbols[first], inputs.slot_symbols[second]
        is_emptied = first < inputs.main_slot_count and not slots[second]
        if first_symbol == second_symbol or slots[first] == slots[second] or is_emptied:
            continue
        filled_change = int(slots[second] != 0) - int(slots[first] != 0)
        slot_increase = filled_change * (inputs.slot_costs[first] - inputs.slot_costs[second])
        seed, bits = next_random(seed)
        limit = -temperature * math.log((bits + 1) / (1 << RANDOM_BITS)) - slot_increase
        start = signed(min(inputs.first_tokens[first_symbol], inputs.first_tokens[second_symbol]))
        _swap_slots(inputs, tables.spellings, slots, first, second)
        max_increase = max(limit, 0.0) + inputs.abandonment_margin
        increase, end = _score_from(tables, trellis, trial, start, max_increase)
        decoded_count += end - start
        if increase > limit:
            _swap_slots(inputs, tables.spellings, slots, first, second)
            continue
        for index in range(start, end):
            trellis.costs[index] = trial.costs[index]
            for entry in range(BEAM_WIDTH):
                trellis.beams[index + 1, entry] = trial.beams[index + 1, entry]
        cost += increase + slot_increase
        if cost < min_cost:
            min_cost = cost
            for slot in range(len(slots)):
                best_slots[slot] = slots[slot]
    return min_cost, decoded_count
