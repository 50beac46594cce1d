"""Finds a periodic key: exactly under bigrams, and then by coordinate descent under 4-grams.

`options[position, choice]` is the letter class at a position if its key letter, number
`position % period`, is `choice`. Costs are in units of 1 / COST_PER_NAT nats.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import EMPTY_CONTEXT, extend_context
from decifra.kernels.jit import kernel, routine, signed, unsigned
from decifra.models.dense_tables import UNKNOWN_CLASS

MAX_VITERBI_ROW_COUNT = 16  # Letters for each key letter. More would rarely change the result.
_CONTEXT_LENGTH = 3
_INFINITE_COST = 1 << 60


class KeyFit(NamedTuple):
    """The result of `fit_periodic_key`, and its working memory."""

    key: NDArray[np.int64]  # [column]: its choice
    costs: NDArray[np.int64]  # [column, choice]: with the rest of the key fixed, plus a constant
    backpointers: NDArray[np.int64]  # [column, choice]
    classes: NDArray[np.uint8]  # The plaintext, with _CONTEXT_LENGTH unknown classes at each end.


def fit_periodic_key(
    options: NDArray[np.uint8],
    penalties: NDArray[np.int64],
    bigrams: NDArray[np.uint8],
    quadgrams: NDArray[np.uint8],
) -> tuple[int, KeyFit]:
    """Return the 4-gram cost of the best key found, without `penalties`, and the key.

    `penalties` has shape (period, choice_count), and is added for each key letter.
    """
    fit = KeyFit(
        np.empty(len(penalties), np.int64),
        np.empty_like(penalties),
        np.empty_like(penalties),
        np.full(len(options) + 2 * _CONTEXT_LENGTH, UNKNOWN_CLASS, np.uint8),
    )
    return _fit_key(np.ascontiguousarray(options), penalties, bigrams, quadgrams, fit), fit


@routine
def _run_viterbi(
    options: NDArray[np.uint8],
    penalties: NDArray[np.int64],
    bigrams: NDArray[np.uint8],
    fit: KeyFit,
) -> None:
    """Set the key with the lowest cost of the bigrams that lie within a period."""
    period, choice_count = penalties.shape
    end = min(len(options), MAX_VITERBI_ROW_COUNT * period)
    for choice in range(choice_count):
        fit.costs[0, choice] = penalties[0, choice]
        for position in range(0, end, period):
            fit.costs[0, choice] += bigrams[UNKNOWN_CLASS, options[position, choice]]
    for column in range(1, period):
        for choice in range(choice_count):
            best_cost = _INFINITE_COST
            for previous in range(choice_count):
                cost = fit.costs[column - 1, previous]
                if cost >= best_cost:
                    continue
                for position in range(column, end, period):
                    first = options[unsigned(position - 1), unsigned(previous)]
                    cost += bigrams[first, options[unsigned(position), unsigned(choice)]]
                if cost < best_cost:
                    best_cost, fit.backpointers[column, choice] = cost, previous
            fit.costs[column, choice] = best_cost + penalties[column, choice]
    best = 0
    for choice in range(choice_count):
        if fit.costs[period - 1, choice] < fit.costs[period - 1, best]:
            best = choice
    for column in range(period - 1, -1, -1):
        fit.key[column] = best
        best = fit.backpointers[column, best]


@routine
def _score_choice(
    options: NDArray[np.uint8], quadgrams: NDArray[np.uint8], fit: KeyFit, column: int, choice: int
) -> int:
    """Write `choice` into the plaintext, and return the cost of the 4-grams that `column` is in."""
    period, classes, cost = len(fit.key), fit.classes, 0
    for position in range(column, len(options), period):
        classes[unsigned(position + _CONTEXT_LENGTH)] = options[unsigned(position), choice]
    for position in range(column, len(options), period):
        context = 0
        for offset in range(_CONTEXT_LENGTH):
            context = extend_context(context, classes[unsigned(position + offset)])
        for offset in range(min(period, _CONTEXT_LENGTH + 1)):
            context = extend_context(
                context, classes[unsigned(position + _CONTEXT_LENGTH + offset)]
            )
            cost += signed(quadgrams[unsigned(context)])
    return cost


@kernel
def _fit_key(
    options: NDArray[np.uint8],
    penalties: NDArray[np.int64],
    bigrams: NDArray[np.uint8],
    quadgrams: NDArray[np.uint8],
    fit: KeyFit,
) -> int:
    _run_viterbi(options, penalties, bigrams, fit)
    period, choice_count = penalties.shape
    for position in range(len(options)):
        fit.classes[position + _CONTEXT_LENGTH] = options[position, fit.key[position % period]]
    column = unchanged_count = 0
    while unchanged_count < period:
        for choice in range(choice_count):
            cost = _score_choice(options, quadgrams, fit, column, choice)
            fit.costs[column, choice] = cost + penalties[column, choice]
        unchanged_count += 1
        for choice in range(choice_count):
            if fit.costs[column, choice] < fit.costs[column, fit.key[column]]:
                fit.key[column], unchanged_count = choice, 1
        _score_choice(options, quadgrams, fit, column, fit.key[column])
        column = (column + 1) % period
    context, total_cost = EMPTY_CONTEXT, 0
    for position in range(len(options)):
        context = extend_context(context, fit.classes[position + _CONTEXT_LENGTH])
        total_cost += signed(quadgrams[context])
    return total_cost
