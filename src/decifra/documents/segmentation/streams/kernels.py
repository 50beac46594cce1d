"""The Numba kernels that apply a length rule, score a segmentation and resynchronize it.

A segmentation is `code_lengths`, of shape (symbol_count,): the code's length at each symbol that
starts one, and 0 elsewhere. `length_table` is the result of `LengthRule.build_table`.

A code that is shorter than its rule says is a transcription error. But a single digit before a
terminator, a digit that stands alone, may be the suffix of a code word, so suffixes have a rate of
their own. Other short codes are strays.

Codes are scored symbol by symbol along a trie with adaptive counts (prequential coding), so that a
rule pays for all that it has to learn. A symbol is predicted from the prefix of its code and the
previous code; that backs off to the prefix alone, and then to the symbols that distinct codes of
the same length have at the same offset.

tests/documents/test_stream_kernels.py has a reference implementation of each kernel.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decifra.documents.ciphertext import Separator
from decifra.documents.segmentation.streams.encoded_stream import (
    ILLEGIBLE_ID,
    MAX_CODE_LENGTH,
    SYMBOL_ID_COUNT,
    ByteArray,
)
from decifra.kernels.jit import inline, kernel, unsigned

type Trie = NDArray[np.int32]
type FloatArray = NDArray[np.float64]

_BREAK = int(Separator.BREAK)
_ROOT, _ERROR_CONTEXT = 0, 1  # trie nodes: no context, and the context after a short code

# Rows of `tables`: one for each code length and offset (row 0 for every first symbol), then these.
_OFFSET_ROW_COUNT = (MAX_CODE_LENGTH + 1) * MAX_CODE_LENGTH
_STRAY_ROW, _SUFFIX_ROW, _TERMINATOR_ROW, _OUTER_SEPARATOR_ROW, _INNER_SEPARATOR_ROW, _ROW_COUNT = (
    range(_OFFSET_ROW_COUNT, _OFFSET_ROW_COUNT + 6)
)
# Columns: one for each symbol ID, their total, then three weights for each of three mixtures.
_TOTAL = SYMBOL_ID_COUNT
_FIRST_WEIGHT = SYMBOL_ID_COUNT + 1
_COLUMN_COUNT = _FIRST_WEIGHT + 9
_DEFAULT_LENGTH = SYMBOL_ID_COUNT  # the column of `length_table` that ignores exceptions

# The smallest weight of the back-off distribution, in counts, without and with the previous code.
# Each row mixes that weight with two multiples of it, and learns which suits it.
_PREFIX_CONCENTRATION, _CONTEXT_CONCENTRATION, _CONCENTRATION_RATIO = 1.5, 4.0, 5.0
_RESEGMENTATION_CONCENTRATION = 3.0  # the one weight that `resegment_stream` uses
_MIN_MIXTURE_WEIGHT = 1e-9  # lets a component recover

# Additive smoothing: the pseudocount of one outcome, and of all outcomes together.
_SYMBOL_PSEUDOCOUNT, _SYMBOL_PRIOR_TOTAL = 0.4, 4.4
_SEPARATOR_PSEUDOCOUNT, _SEPARATOR_PRIOR_TOTAL = 0.3, 0.9
_ERROR_PSEUDOCOUNT, _CODE_PRIOR_TOTAL = 0.5, 100.0
_ERROR_SYMBOL_PENALTY = 1  # nats above `digit_cost`, for each further symbol of a short code

# Codes that stand for letters have at least the entropy of letters, in nats. A segmentation with
# fewer distinct codes describes any stream fairly well, so it pays this fraction of the deficit.
_MIN_CODE_ENTROPY, _ENTROPY_DEFICIT_WEIGHT = 2.7, 0.4

# Running products are converted to logarithms at these bounds, which saves a logarithm per code.
_MIN_PRODUCT, _MAX_PRODUCT = 1e-150, 1e150


class CodeCounts(NamedTuple):
    """The buffers that `compute_segmentation_cost` fills and `resegment_stream` reads."""

    node_counts: Trie  # shape (node_count, SYMBOL_ID_COUNT + 1): by next symbol ID, then the total
    children: Trie  # the same shape; a code's last node is the root for the codes that follow it
    tables: FloatArray  # shape (_ROW_COUNT, _COLUMN_COUNT)

    @classmethod
    def allocate(cls, symbol_count: int) -> Self:
        """Return buffers for a stream of `symbol_count` symbols, each of which adds two nodes."""
        shape = (2 * symbol_count + 3, SYMBOL_ID_COUNT + 1)
        tables = np.zeros((_ROW_COUNT, _COLUMN_COUNT))
        return cls(np.zeros(shape, np.int32), np.zeros(shape, np.int32), tables)


@inline
def _get_rule_length(symbol_ids: ByteArray, length_table: ByteArray, start: int) -> int:
    second_id = symbol_ids[unsigned(min(start + 1, len(symbol_ids) - 1))]
    return int(length_table[symbol_ids[unsigned(start)], second_id])


@inline
def _precedes_terminator(symbol_ids: ByteArray, length_table: ByteArray, index: int) -> bool:
    """Return whether the symbol after `index` is a frequent one that stands alone."""
    return bool(
        index + 1 < len(symbol_ids)
        and symbol_ids[index + 1] < ILLEGIBLE_ID
        and length_table[symbol_ids[index + 1], _DEFAULT_LENGTH] == 1
    )


@inline
def _get_offset_row(length_table: ByteArray, first_id: int, offset: int) -> int:
    """Return the row of `tables` for the symbol at `offset` in a code that starts `first_id`."""
    return unsigned(
        length_table[first_id, _DEFAULT_LENGTH] * MAX_CODE_LENGTH + offset if offset else 0
    )


@inline
def _increment_count(tables: FloatArray, row: int, column: int) -> None:
    tables[row, column] += 1
    tables[row, _TOTAL] += 1


@inline
def _get_symbol_probability(tables: FloatArray, row: int, symbol_id: int) -> float:
    count, total = tables[row, symbol_id], tables[row, _TOTAL]
    return float((count + _SYMBOL_PSEUDOCOUNT) / (total + _SYMBOL_PRIOR_TOTAL))


@inline
def _get_separator_probability(tables: FloatArray, row: int, separator: int) -> float:
    count, total = tables[row, separator], tables[row, _TOTAL]
    return float((count + _SEPARATOR_PSEUDOCOUNT) / (total + _SEPARATOR_PRIOR_TOTAL))


@inline
def _smooth_count(count: int, total: int, backoff: float, concentration: float) -> float:
    return (count + concentration * backoff) / (total + concentration)


@inline
def _update_mixture(
    tables: FloatArray, row: int, mixture: int, count: int, total: int, backoff: float
) -> float:
    """Return a symbol's probability under three concentrations, and update their weights.

    The weights follow Bayes's rule. `mixture` is 0 if the context is the code's prefix, 1 if it
    also has a longer previous code, and 2 if it also has a previous code of one symbol.
    """
    if total == 0:
        return backoff
    low_column = unsigned(_FIRST_WEIGHT + 3 * mixture)
    middle_column, high_column = low_column + unsigned(1), low_column + unsigned(2)
    concentration = _CONTEXT_CONCENTRATION if mixture else _PREFIX_CONCENTRATION
    middle_concentration = concentration * _CONCENTRATION_RATIO
    high_concentration = concentration * _CONCENTRATION_RATIO**2
    low = tables[row, low_column] * _smooth_count(count, total, backoff, concentration)
    middle = tables[row, middle_column] * _smooth_count(count, total, backoff, middle_concentration)
    high = tables[row, high_column] * _smooth_count(count, total, backoff, high_concentration)
    scale = 1 / (low + middle + high)
    tables[row, low_column] = low * scale + _MIN_MIXTURE_WEIGHT
    tables[row, middle_column] = middle * scale + _MIN_MIXTURE_WEIGHT
    tables[row, high_column] = high * scale + _MIN_MIXTURE_WEIGHT
    return float(low + middle + high)


@kernel
def apply_rule(
    symbol_ids: ByteArray, anchors: ByteArray, length_table: ByteArray, code_lengths: ByteArray
) -> None:
    """Fill `code_lengths` by the rule alone, but start a code wherever `anchors` is not 0."""
    start = end = 0
    for index in range(len(symbol_ids)):
        code_lengths[index] = 0
        if index == end or anchors[index]:
            start, end = index, index + _get_rule_length(symbol_ids, length_table, index)
        code_lengths[unsigned(start)] += 1


@kernel
def compute_segmentation_cost(
    symbol_ids: ByteArray,
    separators: ByteArray,
    length_table: ByteArray,
    code_lengths: ByteArray,
    node_counts: Trie,
    children: Trie,
    tables: FloatArray,
    digit_cost: float,
) -> float:
    """Return the description length in nats of the symbols and separators under `code_lengths`.

    Overwrites `node_counts`, `children` and `tables` with the counts of this segmentation.
    `digit_cost` is the cost in nats of a uniformly distributed digit.
    """
    for row in range(len(tables)):
        for column in range(tables.shape[1]):
            tables[row, column] = 0.0 if column < _FIRST_WEIGHT else 1 / 3
    for column in range(SYMBOL_ID_COUNT + 1):
        node_counts[_ROOT, column] = node_counts[_ERROR_CONTEXT, column] = 0
    node_count, context_node = 2, unsigned(_ERROR_CONTEXT)
    cost = repetition_sum = 0.0  # the latter approximates the sum of count * log(count) over codes
    probability = repetition_product = 1.0  # the factors that those sums do not yet include
    start = code_count = error_count = 0
    is_suffix = follows_single = False
    while start < len(symbol_ids):
        length, first_id = int(code_lengths[start]), symbol_ids[start]
        for index in range(start, start + length):
            separator = separators[unsigned(index)]
            row = unsigned(_OUTER_SEPARATOR_ROW + (index > start))
            if separator != _BREAK:
                probability *= _get_separator_probability(tables, row, separator)
                _increment_count(tables, row, separator)
        follows_suffix, is_suffix = is_suffix, False
        code_total = code_count + _CODE_PRIOR_TOTAL
        if length < _get_rule_length(symbol_ids, length_table, start):
            is_suffix = length == 1 and _precedes_terminator(symbol_ids, length_table, start)
            row = _SUFFIX_ROW if is_suffix else _STRAY_ROW
            error_rate = (tables[row, _TOTAL] + _ERROR_PSEUDOCOUNT) / code_total
            probability *= error_rate * _get_symbol_probability(tables, row, first_id)
            cost += (length - 1) * (digit_cost + _ERROR_SYMBOL_PENALTY)
            _increment_count(tables, row, first_id)
            error_count += 1
            context_node = unsigned(_ERROR_CONTEXT)
        elif follows_suffix:
            probability *= _get_symbol_probability(tables, _TERMINATOR_ROW, first_id)
            _increment_count(tables, _TERMINATOR_ROW, first_id)
            if node_counts[_ROOT, first_id]:
                context_node = unsigned(children[_ROOT, first_id])
        else:
            probability *= (code_total - error_count - 2 * _ERROR_PSEUDOCOUNT) / code_total
            node, count = unsigned(_ROOT), 0
            for offset in range(length):
                symbol_id = symbol_ids[unsigned(start + offset)]
                offset_row = _get_offset_row(length_table, first_id, offset)
                count = node_counts[node, symbol_id]
                backoff = _get_symbol_probability(tables, offset_row, symbol_id)
                backoff = _update_mixture(
                    tables, offset_row, 0, count, node_counts[node, _TOTAL], backoff
                )
                probability *= _update_mixture(
                    tables,
                    offset_row,
                    1 + follows_single,
                    node_counts[context_node, symbol_id],
                    node_counts[context_node, _TOTAL],
                    backoff,
                )
                if count == 0:
                    _increment_count(tables, offset_row, symbol_id)
                for parent in (node, context_node):
                    if node_counts[parent, symbol_id] == 0:
                        children[parent, symbol_id] = node_count
                        for column in range(SYMBOL_ID_COUNT + 1):
                            node_counts[unsigned(node_count), column] = 0
                        node_count += 1
                    node_counts[parent, symbol_id] += 1
                    node_counts[parent, _TOTAL] += 1
                node = unsigned(children[node, symbol_id])
                context_node = unsigned(children[context_node, symbol_id])
            context_node = node
            if count:  # the logarithm of this factor is about the increase in count * log(count)
                repetition_product *= math.e * (count + 0.5)
        follows_single = length == 1
        start += length
        code_count += 1
        if (
            probability < _MIN_PRODUCT
            or repetition_product > _MAX_PRODUCT
            or start == len(symbol_ids)
        ):
            cost -= math.log(probability)
            repetition_sum += math.log(repetition_product)
            probability = repetition_product = 1.0
    entropy = math.log(code_count) - repetition_sum / code_count
    return cost + _ENTROPY_DEFICIT_WEIGHT * code_count * max(0.0, _MIN_CODE_ENTROPY - entropy)


@kernel
def resegment_stream(
    symbol_ids: ByteArray,
    separators: ByteArray,
    length_table: ByteArray,
    code_lengths: ByteArray,
    node_counts: Trie,
    children: Trie,
    tables: FloatArray,
    digit_cost: float,
    remaining_costs: FloatArray,
    best_lengths: ByteArray,
) -> int:
    """Replace `code_lengths` by the Viterbi segmentation, and return how many elements changed.

    The counts must be those that `compute_segmentation_cost` left for `code_lengths`. A code is
    excluded from its own counts, or a span that is out of phase would reinforce itself.
    `remaining_costs`, of shape (symbol_count + 1,), and `best_lengths`, of shape (symbol_count,),
    are scratch buffers.
    """
    code_total, symbol_count = node_counts[_ROOT, _TOTAL] + _CODE_PRIOR_TOTAL, len(symbol_ids)
    error_cost = -math.log((tables[_STRAY_ROW, _TOTAL] + 1) / code_total)
    suffix_rate = (tables[_SUFFIX_ROW, _TOTAL] + 1) / code_total
    remaining_costs[symbol_count] = 0.0
    for start in range(symbol_count - 1, -1, -1):
        first_id, separator = symbol_ids[start], separators[start]
        rule_length = _get_rule_length(symbol_ids, length_table, start)
        own_count = int(code_lengths[start] == rule_length)
        boundary_odds = 1.0  # how much likelier this separator is between codes than inside one
        if separator != _BREAK:
            boundary_odds = _get_separator_probability(tables, _OUTER_SEPARATOR_ROW, separator)
            boundary_odds *= (tables[_INNER_SEPARATOR_ROW, _TOTAL] + _SEPARATOR_PRIOR_TOTAL) / (
                tables[_INNER_SEPARATOR_ROW, separator] + _SEPARATOR_PSEUDOCOUNT
            )
        stray_probability = _get_symbol_probability(tables, _STRAY_ROW, first_id)
        stray_cost = error_cost - math.log(boundary_odds * stray_probability)
        probability, node, best_cost = 1.0, _ROOT, math.inf  # `node` is -1 outside the trie
        for offset in range(rule_length):
            index = start + offset
            if index == symbol_count or (offset and separators[index] == _BREAK):
                break
            symbol_id = symbol_ids[index]
            offset_row = _get_offset_row(length_table, first_id, offset)
            backoff = _get_symbol_probability(tables, offset_row, symbol_id)
            if node < 0:
                probability *= backoff
            else:
                count = max(0, node_counts[node, symbol_id] - own_count)
                total = max(0, node_counts[node, _TOTAL] - own_count)
                probability *= _smooth_count(count, total, backoff, _RESEGMENTATION_CONCENTRATION)
                node = children[node, symbol_id] if node_counts[node, symbol_id] else -1
            if offset + 1 == rule_length:
                cost = remaining_costs[index + 1] - math.log(probability * boundary_odds)
            elif offset == 0 and _precedes_terminator(symbol_ids, length_table, start):
                pair_probability = _get_symbol_probability(tables, _SUFFIX_ROW, first_id)
                terminator_id = symbol_ids[index + 1]
                pair_probability *= _get_symbol_probability(tables, _TERMINATOR_ROW, terminator_id)
                suffix_cost = -math.log(boundary_odds * suffix_rate * pair_probability)
                cost = suffix_cost + remaining_costs[index + 2]
            else:
                cost = stray_cost + offset * (digit_cost + _ERROR_SYMBOL_PENALTY)
                cost += remaining_costs[index + 1]
            if cost < best_cost:
                best_cost = cost
                best_lengths[start] = offset + 1
        remaining_costs[start] = best_cost
    change_count = start = 0
    for index in range(symbol_count):
        length = int(best_lengths[index]) if index == start else 0
        start += length
        change_count += length != code_lengths[index]
        code_lengths[index] = length
    return change_count
