"""Compiled transitions of a `backoff_automaton`, for every kernel that scores text."""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from decifra.kernels.jit import inline, intrinsic, kernel, signed, unsigned
from decifra.models.backoff_automaton import (
    BACKOFF_SHIFT,
    CHILD_SHIFT,
    COST_MASK,
    NODE_MASK,
    SUFFIX_SHIFT,
)
from decifra.text.alphabet import OUT_OF_ALPHABET

NO_CONTEXT = 0  # the state of the empty context
WORD_START = 1  # the state after a space, with no earlier context


@intrinsic(lambda bits: int(bits).bit_count())
def count_bits(_typing_context: Any, _bits: Any) -> Any:
    """Return the population count of a non-negative int64."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate_code


@inline
def advance_state(nodes: NDArray[np.int64], state: int, code: int) -> tuple[int, int]:
    """Return the cost of `code` in `state`, in 1/COST_PER_NAT nats, and the next state.

    Contexts that the model cannot distinguish get the same state, so paths can be merged by it.
    """
    cost, code_bit, node = 0, 1 << code, unsigned(state)
    while not nodes[node, 0] & code_bit:
        cost += nodes[node, 1] >> BACKOFF_SHIFT & COST_MASK
        node = unsigned(nodes[node, 1] >> SUFFIX_SHIFT & NODE_MASK)
    first_child = nodes[node, 1] >> CHILD_SHIFT & NODE_MASK
    node = unsigned(first_child + count_bits(nodes[node, 0] & code_bit - 1))
    cost += nodes[node, 1] & COST_MASK
    while not nodes[node, 0]:
        node = unsigned(nodes[node, 1] >> SUFFIX_SHIFT & NODE_MASK)
    return cost, signed(node)


@kernel
def compute_code_costs(
    nodes: NDArray[np.int64], codes: NDArray[np.uint8], costs: NDArray[np.int32]
) -> None:
    """Write the cost of each of `codes` to `costs`, which has the same length.

    `OUT_OF_ALPHABET` costs 0, and resets the context.
    """
    state = NO_CONTEXT
    for index in range(len(codes)):
        if codes[index] == OUT_OF_ALPHABET:
            costs[index], state = 0, NO_CONTEXT
        else:
            costs[index], state = advance_state(nodes, state, signed(codes[index]))
