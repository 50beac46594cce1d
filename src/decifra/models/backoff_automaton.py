"""A smoothed character model as a finite automaton: (state, code) gives (cost, next state).

The automaton is an int64 array of shape (node_count, 2), with one node for each n-gram. Column 0
has a bit for each code seen after the n-gram. Column 1 packs, from the lowest bits: the cost of
the n-gram's last code, its backoff cost, the index of its first child, and the index of its
longest proper suffix. `automaton_kernels` evaluates it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from decifra.models.counts import (
    CODE_MASK,
    SparseCounts,
    WordCounts,
    concatenate_counts,
    find_run_starts,
    get_suffix_keys,
)
from decifra.models.kneser_ney import (
    NGRAM_DISCOUNTS,
    WORD_DISCOUNTS,
    SmoothedLevel,
    quantize_costs,
    smooth_counts,
)
from decifra.text.alphabet import CODE_BITS, Alphabet

WORD_MODEL_ORDER = 10  # the most codes that a 64-bit key holds
BACKOFF_SHIFT, CHILD_SHIFT, SUFFIX_SHIFT = 8, 16, 40
COST_MASK = (1 << 8) - 1
NODE_MASK = (1 << 24) - 1

_RARE_WORD_ORDER = 7  # for words and pairs with a count below 1, which only other periods have
_MIN_UNPAIRED_COUNT = 1e-3  # keeps every word reachable after an unknown word


def build_word_automaton(words: WordCounts, alphabet: Alphabet, order: int) -> NDArray[np.int64]:
    """Return a model with word spaces, whose context extends to the previous word's start."""
    levels = smooth_counts(_generate_word_ngrams(words, alphabet, order), order, WORD_DISCOUNTS)
    return _pack_nodes(levels, len(alphabet))


def build_ngram_automaton(
    ngrams: SparseCounts, alphabet: Alphabet, order: int
) -> NDArray[np.int64]:
    """Return a plain n-gram model of `ngrams`, which have length `order`."""
    return _pack_nodes(smooth_counts([ngrams], order, NGRAM_DISCOUNTS), len(alphabet))


def _generate_word_ngrams(
    words: WordCounts, alphabet: Alphabet, order: int
) -> Iterator[SparseCounts]:
    """Yield the n-grams that end at each character of each word, by length from `order` down.

    A word occurs once after each word that it is paired with, and once after only a space.
    """
    codes = alphabet.encode(" ".join([*words.words, ""]))
    word_lengths = np.fromiter(map(len, words.words), np.int64, len(words.words)) + 1  # and a space
    word_starts = np.cumsum(word_lengths) - word_lengths
    ending_keys = np.zeros(len(word_lengths), np.int64)
    for distance in range(order, 0, -1):
        ending_codes = codes[np.maximum(word_starts + word_lengths - distance, 0)]
        ending_keys = ending_keys << CODE_BITS | ending_codes * (distance <= word_lengths)

    # One entry for each word after a space, then one for each pair.
    first, second = words.get_pair_indices()
    unpaired_counts = words.counts - np.bincount(second, words.pairs.counts, len(word_lengths))
    unpaired_counts = np.maximum(unpaired_counts, _MIN_UNPAIRED_COUNT)
    word_indices = np.append(np.arange(len(word_lengths)), second)
    keys = np.append(np.zeros_like(ending_keys), ending_keys[first])
    key_lengths = np.append(np.zeros_like(word_lengths), word_lengths[first]) + 1
    counts = np.append(unpaired_counts, words.pairs.counts).astype(np.float32)
    is_rare = np.append(words.counts, words.pairs.counts) < 1
    max_lengths = np.where(is_rare, min(order, _RARE_WORD_ORDER), order)

    tables_by_length = [[SparseCounts(keys[:0], counts[:0])] for _ in range(order + 1)]
    for position in range(int(word_lengths.max(initial=0))):
        is_active = word_lengths[word_indices] > position
        word_indices, keys = word_indices[is_active], keys[is_active]
        counts, max_lengths = counts[is_active], max_lengths[is_active]
        key_lengths = np.minimum(key_lengths[is_active] + 1, max_lengths)
        next_codes = codes[word_starts[word_indices] + position]
        keys = get_suffix_keys(keys << CODE_BITS | next_codes, key_lengths)
        for length in range(1, order + 1):
            has_length = key_lengths == length
            tables_by_length[length].append(SparseCounts(keys[has_length], counts[has_length]))
    while len(tables_by_length) > 1:
        yield concatenate_counts(tables_by_length.pop())


def _pack_nodes(levels: list[SmoothedLevel], alphabet_size: int) -> NDArray[np.int64]:
    """Return the nodes of `levels`, which is emptied on the way to bound peak memory.

    Node 0 is the empty context, and has a child for every code. The levels follow by length.
    """
    unigrams = levels.pop(0)
    keys = np.arange(alphabet_size)
    backoff_weight = unigrams.backoff_weights[0] if len(unigrams.keys) else 1
    probabilities = np.full(alphabet_size, backoff_weight / alphabet_size)
    probabilities[unigrams.keys] += unigrams.discounted_probabilities
    nodes = np.zeros((1 + alphabet_size + sum(len(level.keys) for level in levels), 2), np.int64)
    nodes[0] = np.bitwise_or.reduce(1 << keys), 1 << CHILD_SHIFT
    nodes[1 : 1 + alphabet_size, 1] = quantize_costs(probabilities)
    parent_offset, parent_length = 1, 1
    while levels:
        level, child_offset = levels.pop(0), parent_offset + len(keys)
        context_indices = np.searchsorted(level.contexts, level.keys >> CODE_BITS)
        parents, has_parent = _find_keys(keys, level.keys >> CODE_BITS)
        suffixes, has_suffix = _find_keys(keys, get_suffix_keys(level.keys, parent_length))
        is_kept = has_parent & has_suffix  # false only for the few n-grams that start a text
        keys, parents, suffixes = level.keys[is_kept], parents[is_kept], suffixes[is_kept]
        backoff_weights = level.backoff_weights[context_indices[is_kept]]
        probabilities = (
            level.discounted_probabilities[is_kept] + backoff_weights * probabilities[suffixes]
        )
        suffix_fields = (parent_offset + suffixes) << SUFFIX_SHIFT
        child_nodes = slice(child_offset, child_offset + len(keys))
        nodes[child_nodes, 1] = suffix_fields | quantize_costs(probabilities)

        first_children = find_run_starts(parents)
        parent_nodes = parent_offset + parents[first_children]
        backoff_costs = quantize_costs(backoff_weights[first_children]).astype(np.int64)
        child_fields = (child_offset + first_children) << CHILD_SHIFT
        nodes[parent_nodes, 0] = np.bitwise_or.reduceat(1 << (keys & CODE_MASK), first_children)
        nodes[parent_nodes, 1] |= child_fields | backoff_costs << BACKOFF_SHIFT
        parent_offset, parent_length = child_offset, parent_length + 1
    return nodes


def _find_keys(
    sorted_keys: NDArray[np.int64], queries: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.bool]]:
    """Return the index in `sorted_keys` of each of `queries`, and whether it is present."""
    indices = np.searchsorted(sorted_keys, queries)
    return indices, np.append(sorted_keys, -1)[indices] == queries
