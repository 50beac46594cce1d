"""Divides text into the entries of random keys, as a scribe would: the longest match first."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.kernels.jit import inline, kernel, routine, signed
from decifra.kernels.rng import RANDOM_BITS, next_random
from decifra.models.units.inventory import MAX_ENTRY_LENGTH, Category, Inventory
from decifra.text.alphabet import SPACE

NULL_TOKEN, SPACE_TOKEN = -1, -2

_OPEN_SYLLABLE = int(Category.OPEN_SYLLABLE)
_SHORT_WORD, _WORD = int(Category.SHORT_WORD), int(Category.WORD)
_MAX_ENDING_LENGTH = 4  # letters after a word code that is used as a stem
_MIN_NAME_LENGTH = 6
# Each key draws its scribe's habits.
_MIN_SKIP_PROBABILITY, _MAX_SKIP_PROBABILITY = 0.02, 0.3  # of passing over the longest match
_CROSSING_PROBABILITY = 0.3  # of letting syllables span word boundaries
_EMBEDDING_PROBABILITY = 0.7  # of using short words inside longer ones


class SimulationSettings(NamedTuple):
    """The rates of a simulation."""

    tokens_per_key: int = 100
    size_spread: float = 1.0  # each key scales the odds of its entries by up to e to this power
    null_probability: float = 0.025  # before each token
    space_probability: float = 0.0
    name_probability: float = 0.05  # that a long word has a code that the inventory lacks


class _Tables(NamedTuple):
    trie: NDArray[np.int32]
    categories: NDArray[np.uint8]
    presence: NDArray[np.float64]
    key_indices: NDArray[np.int64]  # [entry]: the last key for which it was drawn
    is_present: NDArray[np.bool]  # [entry]: the outcome
    matches: NDArray[np.int64]  # [match]: its entry and its end


def simulate_tokens(
    inventory: Inventory,
    codes: NDArray[np.uint8],
    presence: NDArray[np.float64],
    settings: SimulationSettings,
    max_token_count: int,
    seed: int = 0,
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the tokens of the text `codes`, and the offset in it at which each starts.

    A token is an entry, NULL_TOKEN or SPACE_TOKEN. A name is `inventory.unknown_value`.
    `presence` is each entry's probability of being in a key.
    """
    size = len(inventory)
    tables = _Tables(
        inventory.trie,
        inventory.categories,
        presence,
        np.full(size, -1, np.int64),
        np.zeros(size, np.bool),
        np.zeros((MAX_ENTRY_LENGTH + 1, 2), np.int64),
    )
    output = np.empty((min(max_token_count, 2 * len(codes)) + 2, 2), np.int32)
    token_count = _simulate(tables, np.pad(codes, (1, 2)), settings, seed, output)
    return output[:token_count, 0], output[:token_count, 1] - 1


@inline
def _draw_uniform(state: int) -> tuple[int, float]:
    state, bits = next_random(state)
    return state, bits / (1 << RANDOM_BITS)


@routine
def _list_matches(
    tables: _Tables,
    codes: NDArray[np.uint8],
    start: int,
    word_end: int,
    habits: tuple[bool, bool],
) -> int:
    """Write the entries that may encode the text at `start`, shortest first, and count them."""
    crosses_words, embeds_words = habits
    is_word_start = codes[start - 1] == SPACE
    node, end, match_count = 0, start, 0
    while True:
        # A word of one letter, such as the l of l'armee, is always joined to the next.
        may_cross = (crosses_words and end <= start + 2) or (is_word_start and end == start + 1)
        if codes[end] == SPACE and may_cross:
            end += 1
        node = signed(tables.trie[node, codes[end]])
        if codes[end] == SPACE or node == 0:
            return match_count
        end += 1
        entry = signed(tables.trie[node, 0])
        if entry < 0:
            continue
        category, ending_length = tables.categories[entry], word_end - end
        if category == _WORD and not (is_word_start and 0 <= ending_length <= _MAX_ENDING_LENGTH):
            continue
        is_whole_word = is_word_start and ending_length == 0
        if category == _SHORT_WORD and not (is_whole_word or (embeds_words and ending_length >= 0)):
            continue
        tables.matches[match_count, 0], tables.matches[match_count, 1] = entry, end
        match_count += 1


@kernel
def _simulate(
    tables: _Tables,
    codes: NDArray[np.uint8],
    settings: SimulationSettings,
    state: int,
    output: NDArray[np.int32],
) -> int:
    position, token_count, key_index = 1, 0, -1
    skip_probability, odds_scale, habits = 0.0, 1.0, (False, False)
    while position < len(codes) - 2 and token_count < len(output) - 2:
        if token_count // settings.tokens_per_key != key_index:
            key_index = token_count // settings.tokens_per_key
            state, draw = _draw_uniform(state)
            skip_range = _MAX_SKIP_PROBABILITY / _MIN_SKIP_PROBABILITY
            skip_probability = _MIN_SKIP_PROBABILITY * skip_range**draw
            state, draw = _draw_uniform(state)
            odds_scale = math.exp(settings.size_spread * (2 * draw - 1))
            state, draw = _draw_uniform(state)
            state, other_draw = _draw_uniform(state)
            habits = draw < _CROSSING_PROBABILITY, other_draw < _EMBEDDING_PROBABILITY
        state, draw = _draw_uniform(state)
        is_space = codes[position] == SPACE
        if draw < (settings.space_probability if is_space else settings.null_probability):
            output[token_count, 0] = SPACE_TOKEN if is_space else NULL_TOKEN
            output[token_count, 1] = position
            token_count += 1
        if is_space:
            position += 1
            continue
        word_end = position
        while codes[word_end] != SPACE:
            word_end += 1
        match = _list_matches(tables, codes, position, word_end, habits)
        state, draw = _draw_uniform(state)
        is_long_word = codes[position - 1] == SPACE and word_end - position >= _MIN_NAME_LENGTH
        if is_long_word and draw < settings.name_probability:
            token, end = len(tables.presence), word_end
        else:
            while match > 0:  # The first match is a letter, which every key has.
                match -= 1
                entry = tables.matches[match, 0]
                if tables.key_indices[entry] != key_index:
                    presence = tables.presence[entry]
                    if tables.categories[entry] > _OPEN_SYLLABLE:
                        presence *= odds_scale / (1 - presence + presence * odds_scale)
                    state, draw = _draw_uniform(state)
                    tables.key_indices[entry], tables.is_present[entry] = key_index, draw < presence
                state, draw = _draw_uniform(state)
                if tables.is_present[entry] and draw >= skip_probability:
                    break
            token, end = signed(tables.matches[match, 0]), signed(tables.matches[match, 1])
        output[token_count, 0], output[token_count, 1] = token, position
        token_count, position = token_count + 1, end
    return token_count
