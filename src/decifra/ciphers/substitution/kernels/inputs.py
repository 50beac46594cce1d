"""Convert an encoded ciphertext to the arrays that the annealing kernels read."""

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.kernels.extended_annealing import ExtendedInputs
from decifra.ciphers.substitution.kernels.homophonic_annealing import (
    CONTEXT_RADIUS,
    HomophonicInputs,
)
from decifra.ciphers.substitution.priors.value_usage import compute_usage_costs
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, ValueCategory
from decifra.documents import Separator
from decifra.kernels.jit import kernel, signed
from decifra.models.dense_tables import (
    CLASS_BITS,
    CLASS_COUNT,
    SAME_CLASS,
    SPACE_CLASS,
    UNKNOWN_CLASS,
)

FORBIDDEN_COST = 1e9  # an assignment cost that no other cost can outweigh
_GAP, _BREAK = int(Separator.GAP), int(Separator.BREAK)


def build_homophonic_inputs(
    ciphertext: EncodedCiphertext,
    has_word_gaps: bool,
    allowed_classes: range,
    is_free: NDArray[np.bool],
) -> HomophonicInputs:
    """Return inputs in which each symbol that `is_free` may take any of `allowed_classes`.

    If `has_word_gaps`, a gap in the ciphertext is a word space.
    """
    fixed_classes, symbols = _lay_out_positions(ciphertext, has_word_gaps)
    positions, repeat_masks = np.empty((2, len(ciphertext)), np.uint32)
    inputs = HomophonicInputs(
        fixed_classes=fixed_classes,
        positions=positions,
        position_offsets=np.zeros(len(is_free) + 1, np.uint32),
        repeat_masks=repeat_masks,
        free_symbols=_list_free_symbols(ciphertext, is_free),
        assignment_costs=np.zeros(len(is_free) * CLASS_COUNT, np.float32),
        usage_costs=compute_usage_costs(len(ciphertext), 1)[ValueCategory.LETTER],
    )
    _fill_inputs(
        symbols, ciphertext.token_counts, allowed_classes.start, allowed_classes.stop, inputs
    )
    return inputs


def build_extended_inputs(
    ciphertext: EncodedCiphertext,
    has_word_gaps: bool,
    vocabulary: PlaintextVocabulary,
    is_free: NDArray[np.bool],
) -> ExtendedInputs:
    """Return inputs for keys that end with two extra IDs, SPACE_CLASS and UNKNOWN_CLASS."""
    _, symbols = _lay_out_positions(ciphertext, has_word_gaps)
    spellings, lengths = vocabulary.packed_spellings
    return ExtendedInputs(
        symbols=symbols,
        positions=np.flatnonzero(symbols < len(is_free))[ciphertext.positions].astype(np.int32),
        position_offsets=ciphertext.position_offsets,
        free_symbols=_list_free_symbols(ciphertext, is_free).astype(np.int32),
        spellings=spellings,
        lengths=lengths,
        usage_costs=compute_usage_costs(len(ciphertext)),
        categories=vocabulary.categories[vocabulary.indices_by_value_id],
    )


def _list_free_symbols(
    ciphertext: EncodedCiphertext, is_free: NDArray[np.bool]
) -> NDArray[np.uint32]:
    """Return the free symbols that occur, the most frequent first."""
    return ciphertext.symbols_by_frequency[is_free[ciphertext.symbols_by_frequency]]


def _lay_out_positions(
    ciphertext: EncodedCiphertext, has_word_gaps: bool
) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Return each position's fixed letter class and its symbol.

    Two symbols follow those of `ciphertext`: one for word gaps, and one for breaks and padding.
    """
    capacity = 2 * (len(ciphertext) + CONTEXT_RADIUS)
    fixed_classes, symbols = np.empty(capacity, np.uint8), np.empty(capacity, np.int32)
    position_count = _insert_separators(
        ciphertext.symbols,
        ciphertext.separators,
        has_word_gaps,
        len(ciphertext.codes),
        fixed_classes,
        symbols,
    )
    return fixed_classes[:position_count], symbols[:position_count]


@kernel
def _insert_separators(
    token_symbols: NDArray[np.int32],
    separators: NDArray[np.uint8],
    has_word_gaps: bool,
    gap_symbol: int,
    fixed_classes: NDArray[np.uint8],
    symbols: NDArray[np.int32],
) -> int:
    """Fill `fixed_classes` and `symbols` for `_lay_out_positions`; return the length used."""
    for position in range(len(fixed_classes)):
        fixed_classes[position], symbols[position] = UNKNOWN_CLASS, gap_symbol + 1
    position = CONTEXT_RADIUS
    for index in range(len(token_symbols)):
        if has_word_gaps and separators[index] == _GAP:
            fixed_classes[position], symbols[position] = SPACE_CLASS, gap_symbol
        # With word gaps, a line's end may or may not end a word, so no n-gram spans it.
        position += signed(separators[index] >= (_GAP if has_word_gaps else _BREAK))
        symbols[position] = token_symbols[index]
        position += 1
    return position + CONTEXT_RADIUS


@kernel
def _fill_inputs(
    symbols: NDArray[np.int32],
    token_counts: NDArray[np.int32],
    first_class: int,
    end_class: int,
    inputs: HomophonicInputs,
) -> None:
    """Index the positions by symbol, and forbid classes outside `range(first_class, end_class)`."""
    offsets = inputs.position_offsets
    # A counting sort: offsets[symbol + 1] is the symbol's write cursor until its group is full.
    for symbol in range(1, len(token_counts)):
        offsets[symbol + 1] = offsets[symbol] + token_counts[symbol - 1]
    for position in range(len(symbols)):
        symbol, repeat_mask = symbols[position], 0
        if symbol < len(token_counts):
            for neighbour in range(position - CONTEXT_RADIUS, position + CONTEXT_RADIUS + 1):
                if neighbour != position:
                    is_repeat = symbols[neighbour] == symbol
                    repeat_mask = repeat_mask << CLASS_BITS | SAME_CLASS * is_repeat
            index = offsets[symbol + 1]
            inputs.positions[index], inputs.repeat_masks[index] = position, repeat_mask
            offsets[symbol + 1] = index + 1
    for symbol in inputs.free_symbols:
        for letter_class in range(CLASS_COUNT):
            cost = 0.0 if first_class <= letter_class < end_class else FORBIDDEN_COST
            inputs.assignment_costs[symbol * CLASS_COUNT + letter_class] = cost
