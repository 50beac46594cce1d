"""The cost of a nomenclator's plaintext under the word model, with hidden word boundaries.

The beam is that of `models.word_boundary_beam`. Here an entry's last-code field only says whether
a word has just ended. Costs are in 1/COST_PER_NAT nats.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.token_table import Tokens
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.models.automaton_kernels import NO_CONTEXT, WORD_START, advance_state
from decifra.models.backoff_automaton import NODE_MASK
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.inventory import Category
from decifra.models.word_boundary_beam import (
    BACKPOINTER_MASK,
    BEAM_WIDTH,
    COST_SHIFT,
    EMPTY_ENTRY,
    LAST_CODE_SHIFT,
    PARENT_SHIFT,
    STATE_SHIFT,
    insert_beam_entry,
    pack_beam_entry,
)
from decifra.text.alphabet import SPACE

_SHORT_WORD, _WORD, _UNKNOWN = int(Category.SHORT_WORD), int(Category.WORD), int(Category.UNKNOWN)
_NULL, _SPACE, _BREAK = int(Category.NULL), int(Category.SPACE), int(Category.BREAK)
_PRUNING_THRESHOLD = 5 * COST_PER_NAT
_NO_PATH = 1 << 20
_MAX_SPANNING_LENGTH = 3  # A longer value never has a word boundary inside it.
# A change that is behind may still catch up by this much, and by more for each token to come.
_SLACK, _SLACK_PER_TOKEN, _MAX_SLACK = 2 * COST_PER_NAT, 10, 9 * COST_PER_NAT


class Event(IntEnum):
    """The indices of `ScorerTables.event_costs`."""

    INNER_BOUNDARY = 0  # a word ends inside a syllable, as in l'a
    MID_WORD_CODE = 1  # an unknown word does not start a word
    STEM = 2  # an unknown word is followed by an ending
    WHOLE_WORD = 3
    INNER_NULL = 4
    BOUNDARY_NULL = 5  # a null between words
    CLOSING_NULL = 6  # a null ends a passage, so the next word has no context
    REPEATED_SPACE = 7
    UNMARKED_BOUNDARY = 8  # a word ends without the key's code for the space


_INNER_BOUNDARY, _MID_WORD_CODE, _STEM, _WHOLE_WORD, _INNER_NULL, *_ = map(int, Event)
*_, _BOUNDARY_NULL, _CLOSING_NULL, _REPEATED_SPACE, _UNMARKED_BOUNDARY = map(int, Event)


class ScorerTables(NamedTuple):
    """The word model, and the values that a token may have."""

    nodes: NDArray[np.int64]  # a `backoff_automaton`
    letter_codes: NDArray[np.uint8]  # [value, index], ended by 0
    categories: NDArray[np.uint8]  # [value]
    max_costs: NDArray[np.int32]  # [value]: its cost as a scribe's error, whatever the context
    extension_costs: NDArray[np.int16]  # [value, next letter]: of not using a longer entry
    separator_costs: NDArray[np.int64]  # [separator, whether a word starts there]
    event_costs: NDArray[np.int64]  # [event]


class Trellis(NamedTuple):
    """What scoring the tokens under one key leaves behind."""

    beams: NDArray[np.int64]  # [row, entry]: before each position, after the last, 2 scratch rows
    costs: NDArray[np.int32]  # [position]
    scored_count: NDArray[np.int64]  # one number: the tokens scored so far, which is the work done


def create_trellis(tokens: Tokens) -> Trellis:
    beams = np.full((len(tokens.symbols) + 3, BEAM_WIDTH), EMPTY_ENTRY)
    beams[0, 0] = WORD_START << STATE_SHIFT | 1 << LAST_CODE_SHIFT
    return Trellis(beams, np.zeros(len(tokens.symbols), np.int32), np.zeros(1, np.int64))


@inline
def _is_pruned(cost: int, beam: NDArray[np.int64]) -> bool:
    return bool(cost > (beam[0] >> COST_SHIFT) + _PRUNING_THRESHOLD)


@inline
def _append_letters(
    tables: ScorerTables, value: int, cost: int, state: int, link: int, beam: NDArray[np.int64]
) -> None:
    """Insert the paths through the letters of `value` into `beam`, with the backpointer `link`."""
    row = unsigned(value)
    first_cost, first_state = advance_state(
        tables.nodes, state, signed(tables.letter_codes[row, 0])
    )
    may_span = (
        tables.letter_codes[row, 1] != 0 and tables.letter_codes[row, _MAX_SPANNING_LENGTH] == 0
    )
    for has_boundary in range(1 + may_span):
        total, state, index = cost + first_cost, first_state, 1
        if has_boundary:
            step_cost, state = advance_state(tables.nodes, state, SPACE)
            total += step_cost + tables.event_costs[_INNER_BOUNDARY]
        while tables.letter_codes[row, index] and not _is_pruned(total, beam):
            code = signed(tables.letter_codes[row, index])
            step_cost, state = advance_state(tables.nodes, state, code)
            total, index = total + step_cost, index + 1
        if not tables.letter_codes[row, index]:
            insert_beam_entry(beam, pack_beam_entry(total, state, 0, link))


@routine
def _advance_beam(
    tables: ScorerTables,
    tokens: Tokens,
    key: NDArray[np.int32],
    position: int,
    beam: NDArray[np.int64],
    next_beam: NDArray[np.int64],
) -> int:
    """Fill `next_beam` from `beam` for the token at `position`, and return the token's cost."""
    value, events = signed(key[tokens.symbols[position]]), tables.event_costs
    category, separator = tables.categories[unsigned(value)], tokens.separators[position]
    previous = key[tokens.symbols[max(position - 1, 0)]]
    joining_cost = signed(tables.extension_costs[previous, tables.letter_codes[value, 0]])
    if category == _UNKNOWN:
        joining_cost = events[_MID_WORD_CODE]
    for index in range(BEAM_WIDTH):
        next_beam[index] = EMPTY_ENTRY
    for parent in range(1 if category == _BREAK else BEAM_WIDTH):
        entry = beam[parent]
        if entry == EMPTY_ENTRY or _is_pruned(entry >> COST_SHIFT, next_beam):
            break
        has_ended = entry >> LAST_CODE_SHIFT & 1
        for starts_word in range(1 if has_ended or category == _SPACE else 0, 2):
            cost, state = entry >> COST_SHIFT, entry >> STATE_SHIFT & NODE_MASK
            link = parent << PARENT_SHIFT | starts_word
            cost += tables.separator_costs[separator, starts_word]
            if not starts_word:
                cost += joining_cost
            elif not has_ended and category != _BREAK:
                space_cost, state = advance_state(tables.nodes, state, SPACE)
                cost += space_cost + (category != _SPACE) * events[_UNMARKED_BOUNDARY]
            if _is_pruned(cost, next_beam):
                continue
            if category < _UNKNOWN:
                _append_letters(tables, value, cost, state, link, next_beam)
                continue
            # The other values lead to the state that they found, or to one without context.
            kept_cost = stem_cost = word_cost = _NO_PATH
            if category == _SPACE:
                kept_cost = has_ended * events[_REPEATED_SPACE]
            elif category == _NULL and starts_word:
                kept_cost, word_cost = events[_BOUNDARY_NULL], events[_CLOSING_NULL]
            elif category == _NULL:
                kept_cost = events[_INNER_NULL]
            else:
                stem_cost, word_cost = events[_STEM], events[_WHOLE_WORD]
            if kept_cost != _NO_PATH:
                kept_cost += cost
                insert_beam_entry(next_beam, pack_beam_entry(kept_cost, state, starts_word, link))
            if stem_cost != _NO_PATH:
                insert_beam_entry(next_beam, pack_beam_entry(cost + stem_cost, NO_CONTEXT, 0, link))
            if word_cost != _NO_PATH:
                insert_beam_entry(next_beam, pack_beam_entry(cost + word_cost, WORD_START, 1, link))
    min_cost = next_beam[0] >> COST_SHIFT
    for index in range(BEAM_WIDTH):
        is_pruned = (next_beam[index] >> COST_SHIFT) - min_cost > _PRUNING_THRESHOLD
        next_beam[index] = EMPTY_ENTRY if is_pruned else next_beam[index] - (min_cost << COST_SHIFT)
    return signed(min(min_cost, tables.max_costs[value]) * tokens.is_scored[position])


@kernel
def score_tokens(
    tables: ScorerTables,
    tokens: Tokens,
    key: NDArray[np.int32],
    trellis: Trellis,
    word_starts: NDArray[np.bool],
) -> None:
    """Fill `trellis` under `key`, and write whether a word starts at each position."""
    for position in range(len(tokens.symbols)):
        beam, next_beam = trellis.beams[position], trellis.beams[position + 1]
        trellis.costs[position] = _advance_beam(tables, tokens, key, position, beam, next_beam)
    trellis.scored_count[0] += len(tokens.symbols)
    index = 0
    for position in range(len(tokens.symbols) - 1, -1, -1):
        entry = trellis.beams[position + 1, index]
        word_starts[position], index = entry & 1, (entry & BACKPOINTER_MASK) >> PARENT_SHIFT


@routine
def rescore_symbol(
    tables: ScorerTables,
    tokens: Tokens,
    key: NDArray[np.int32],
    trellis: Trellis,
    symbol: int,
    bound: float,
) -> int:
    """Return the change in cost now that `key` has a new value for `symbol`.

    Only the tokens near its own are scored again, until the beam is as it was. A change that is
    far past `bound` is given up, and a lower bound returned. If `bound` is infinite, `trellis` is
    brought up to date.
    """
    size, change = len(tokens.symbols), 0
    index, end = signed(tokens.position_offsets[symbol]), tokens.position_offsets[symbol + 1]
    while index < end:
        position = signed(tokens.positions[index])
        beam, scratch_row, has_converged = trellis.beams[position], size + 1, False
        limit = bound + min(_SLACK + _SLACK_PER_TOKEN * (end - index), _MAX_SLACK)
        while position < size and not has_converged:
            next_beam, stored = trellis.beams[scratch_row], trellis.beams[position + 1]
            cost = _advance_beam(tables, tokens, key, position, beam, next_beam)
            change += cost - signed(trellis.costs[position])
            trellis.scored_count[0] += 1
            if change > limit:
                return change + COST_PER_NAT
            has_converged = tokens.symbols[position] != symbol
            for entry in range(BEAM_WIDTH):
                has_converged &= (next_beam[entry] ^ stored[entry]) >> LAST_CODE_SHIFT == 0
            if bound == math.inf:
                trellis.costs[position] = cost
                for entry in range(BEAM_WIDTH):
                    stored[entry] = next_beam[entry]
            beam, scratch_row, position = next_beam, 2 * size + 3 - scratch_row, position + 1
        while index < end and tokens.positions[index] < position:
            index += 1
    return change


@kernel
def count_spelled_entries(
    tables: ScorerTables,
    tokens: Tokens,
    key: NDArray[np.int32],
    word_starts: NDArray[np.bool],
    trie: NDArray[np.int32],
    counts: NDArray[np.int64],
) -> None:
    """Add to `counts` how often each entry of `trie` could have been used, but was spelled out."""
    size = len(tokens.symbols)
    for start in range(size):
        node, position = 0, start
        if not (tokens.is_scored[start] and tokens.counts[tokens.symbols[start]]):
            continue
        while position == start or (node and not word_starts[position]):
            value, index = key[tokens.symbols[position]], 0
            if tables.categories[value] >= _UNKNOWN and (
                tables.categories[value] != _NULL or not node
            ):
                break
            while tables.letter_codes[value, index] and (node or (position == start and not index)):
                node, index = signed(trie[node, tables.letter_codes[value, index]]), index + 1
                entry = trie[node, 0]
                if position > start and entry >= 0:
                    category = tables.categories[entry]
                    ends_word = not tables.letter_codes[value, index] and word_starts[position + 1]
                    is_whole = word_starts[start] and (category == _WORD or ends_word)
                    counts[entry] += category < _SHORT_WORD or is_whole
            position += 1
