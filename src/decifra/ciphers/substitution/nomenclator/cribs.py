"""Places a crib in a nomenclator, where a token may stand for several of its letters."""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.hints import Crib, Hints
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate
from decifra.ciphers.substitution.nomenclator.refinement import CONFIG as REFINEMENT_CONFIG
from decifra.ciphers.substitution.nomenclator.refinement import WordSearch
from decifra.keys import NULL
from decifra.models.units.inventory import MAX_ENTRY_LENGTH, Category

_CONTEXT_TEMPERATURE = 2.0  # nats
_CONTEXT_WEIGHT = 0.5  # The rest goes to a symbol's count alone, in case the key is wrong.
_UNLISTED_TEXT_COST = 8.0  # nats, for a piece that is no entry, such as a name
_OPEN_TOKEN_COST = 4.0
_MAX_EXPANSION_COUNT = 50_000


def iter_crib_placements(
    candidate: NomenclatorCandidate, crib: Crib, position: int | None, is_key_reliable: bool
) -> Iterator[Hints]:
    """Yield the hints with `crib` pinned in each consistent way, the most probable first.

    It starts at the token `position`, or else anywhere. This is an A* search whose heuristic is
    the cheapest way to finish when a symbol may have different values in different tokens.
    """
    problem, units = candidate.problem, candidate.problem.create_unit_search()
    space, symbols, inventory = problem.space, problem.ciphertext.symbols, problem.space.inventory
    weights = np.exp(WordSearch(units, candidate.key).compute_unit_costs() / -_CONTEXT_TEMPERATURE)
    weights *= _CONTEXT_WEIGHT / weights.sum(axis=1, keepdims=True)
    unit_costs = -np.log(weights + (1 - _CONTEXT_WEIGHT) * units.symbol_priors)
    # An unread token, a doubling sign and a code pinned as unknown may be any piece.
    is_open = np.isin(space.fixed_key, (inventory.break_value, len(inventory)))
    is_pooled = units.model.categories == Category.UNKNOWN

    def compute_symbol_costs(text: str) -> NDArray[np.float64]:
        value = space.find_value(text)
        unit = units.units_by_value[value]
        costs = unit_costs[:, unit] + REFINEMENT_CONFIG.pooled_entry_cost * is_pooled[unit]
        costs += _UNLISTED_TEXT_COST * (value == len(inventory))
        is_pinned_alike = (space.fixed_key == value) & (value != len(inventory))
        fixed_costs = np.where(is_pinned_alike, 0, np.where(is_open, _OPEN_TOKEN_COST, np.inf))
        return np.where(space.is_free, costs, fixed_costs)

    letters, size = crib.letters, len(crib.letters)
    pieces = [
        [
            (letters[start:end], compute_symbol_costs(letters[start:end]))
            for end in range(start + 1, min(size, start + MAX_ENTRY_LENGTH) + 1)
        ]
        for start in range(size)
    ]
    # Between the pieces stand pinned nulls and spaces, and those of a key that reads.
    is_skipped = np.isin(space.categories[candidate.key], (Category.NULL, Category.SPACE))
    is_skipped &= is_key_reliable | ~space.is_free
    kept = np.flatnonzero(~is_skipped[symbols])
    symbols = symbols[kept]
    remaining_costs = np.full((size + 1, len(symbols) + 1), np.inf)
    remaining_costs[size] = 0
    for start in reversed(range(size)):
        totals = [
            costs[symbols] + remaining_costs[start + len(t), 1:] for t, costs in pieces[start]
        ]
        remaining_costs[start, :-1] = np.min(totals, axis=0)

    starts = range(len(symbols)) if position is None else [int(np.searchsorted(kept, position))]
    type Pins = tuple[tuple[int, str], ...]
    heap: list[tuple[float, float, int, int, Pins]] = [
        (remaining_costs[0, index], 0.0, index, 0, ()) for index in starts
    ]
    heapq.heapify(heap)
    for _ in range(_MAX_EXPANSION_COUNT):
        if not heap or heap[0][0] == np.inf:
            return
        _, cost, index, offset, pins = heapq.heappop(heap)
        if offset == size:
            codes = problem.ciphertext.codes
            new_pins = [(codes[symbol], text) for symbol, text in pins if space.is_free[symbol]]
            yield problem.hints.add_pins(new_pins, f"the crib {letters!r}")
            continue
        symbol = int(symbols[index])
        earlier_text = dict(pins).get(symbol, NULL) if space.is_free[symbol] else NULL
        for text, costs in pieces[offset]:
            if earlier_text in (NULL, text):
                total, end = cost + costs[symbol], offset + len(text)
                estimate = total + remaining_costs[end, index + 1]
                heapq.heappush(heap, (estimate, total, index + 1, end, (*pins, (symbol, text))))
