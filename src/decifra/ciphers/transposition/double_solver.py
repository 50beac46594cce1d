"""Solves a double columnar transposition by divide and conquer, after Lasry, Kopal and Wacker.

The second order is annealed alone, by how well the columns of the first can then be paired. The
first order is then a single columnar transposition.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, product

from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.assessment import assess_hypotheses
from decifra.ciphers.common.request import (
    FamilyAnswer,
    FamilyRequest,
    Hypothesis,
    get_hypothesis_cost,
)
from decifra.ciphers.common.restarts import (
    Restart,
    RestartTask,
    count_moves_per_temperature,
    create_temperatures,
    draw_seed,
    run_restarts,
)
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.transposition import order_kernels
from decifra.ciphers.transposition.column_beam import MAX_SCORED_LENGTH
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.ciphers.transposition.orders import MAX_DOUBLE_COLUMN_COUNT, Columnar, DoubleColumnar
from decifra.ciphers.transposition.solver import (
    count_beam_steps,
    create_hypothesis,
    list_widths,
    preload_beam,
    search_columns,
    search_columns_thoroughly,
    select_likely_scorers,
)


@dataclass(frozen=True)
class DoubleColumnarConfig:
    """The tuning constants of the search. Temperatures are in nats."""

    moves_per_squared_width: int = 8
    """In the first pass over the pairs of widths."""
    pass_growth: float = 1.5
    max_moves_per_order: int = 5
    """A narrow key gets at most this many moves for each of its orders."""
    temperatures: tuple[float, float] = (7.0, 2.5)
    beam_size: int = 8
    refinement_beam_size: int = 32
    refinement_move_count: int = 3000
    refinement_temperatures: tuple[tuple[float, float], ...] = ((12.0, 2.0), (4.0, 1.0))
    """One schedule that leaves a local optimum, and one that corrects an order in a few moves."""
    lookups_per_step: int = 50


CONFIG = DoubleColumnarConfig()


def solve_double_columnar(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best pair of column orders."""
    text = request.text
    scorers = request.load_scorers(text.script) if text.script else []
    widths = list_widths(len(text), MAX_DOUBLE_COLUMN_COUNT)
    if not (scorers and widths):
        return None
    with request.budget.pause_clock():
        preload_beam()
        order_kernels.preload_annealing()
    likely_scorers = select_likely_scorers(text, scorers)
    tasks = _iter_tasks(text, widths, likely_scorers[0], random.Random(request.seed))
    refine_key = partial(_refine_key, text)
    hypotheses = run_restarts(request, text, likely_scorers, tasks, refine_key)
    hypotheses += _iter_similar_hypotheses(text, min(hypotheses, key=get_hypothesis_cost))
    return assess_hypotheses(request, hypotheses, scorers)


def _iter_similar_hypotheses(text: LetterText, best: Hypothesis) -> Iterator[Hypothesis]:
    """Yield the best first orders for the second order of `best`, some of which shift the text."""
    _, key, scorer = best
    assert isinstance(key, TranspositionKey)
    assert isinstance(key.transposition, DoubleColumnar)
    width, second = len(key.transposition.first.ranks), key.transposition.second
    classes = scorer.encode_letters(text.letters)[second.compute_order(text.separators)]
    for cost, first in search_columns_thoroughly(classes, scorer, width):
        yield create_hypothesis(cost, DoubleColumnar(first, second), scorer)


def _iter_tasks(
    text: LetterText, widths: Sequence[int], scorer: NgramScorer, rng: random.Random
) -> Iterator[RestartTask[TranspositionKey]]:
    """Yield passes without end, each with longer restarts, over the pairs of widths."""
    for pass_index in count():
        for second_width, first_width in product(widths, widths):
            move_count = min(
                CONFIG.moves_per_squared_width * second_width**2 * CONFIG.pass_growth**pass_index,
                CONFIG.max_moves_per_order * math.factorial(second_width),
            )
            ranks = rng.sample(range(second_width), second_width)
            yield partial(
                _run_restart, text, scorer, first_width, ranks, move_count, draw_seed(rng)
            )


def _run_restart(
    text: LetterText,
    scorer: NgramScorer,
    first_width: int,
    second_ranks: Sequence[int],
    move_count: float,
    seed: int,
) -> Restart[TranspositionKey]:
    inputs = order_kernels.create_inputs(
        order_kernels.COLUMN_PAIRS,
        scorer.encode_letters(text.letters),
        len(text),
        inner_ranks=range(first_width),
        table=scorer.bigram_ratios,
    )
    temperatures = create_temperatures(CONFIG.temperatures)
    moves = count_moves_per_temperature(move_count)
    _, ranks = order_kernels.anneal_order(inputs, second_ranks, temperatures, moves, seed)
    _, transposition = _solve_first_order(text, scorer, first_width, ranks, CONFIG.beam_size)
    row_count = min(len(text) // first_width, order_kernels.MAX_PAIRED_ROW_COUNT)
    lookup_count = len(text) + first_width**2 * row_count * (order_kernels.MAX_LAG + 1)
    step_count = int(move_count * lookup_count / CONFIG.lookups_per_step)
    return Restart(TranspositionKey(transposition), step_count)


def _solve_first_order(
    text: LetterText, scorer: NgramScorer, width: int, second_ranks: Sequence[int], beam_size: int
) -> tuple[float, DoubleColumnar]:
    second = Columnar(tuple(second_ranks))
    classes = scorer.encode_letters(text.letters)[second.compute_order(text.separators)]
    cost, first = search_columns(classes, scorer, width, beam_size)[0]
    return cost, DoubleColumnar(first, second)


def _refine_key(
    text: LetterText, key: TranspositionKey, scorer: NgramScorer
) -> Restart[TranspositionKey]:
    """Try each rotation of the second order, which pairs columns almost as well; then anneal it."""
    assert isinstance(key.transposition, DoubleColumnar)
    width, ranks = len(key.transposition.first.ranks), key.transposition.second.ranks
    beam_size = CONFIG.refinement_beam_size
    rotations = (item.ranks for item in key.transposition.second.list_rotations())
    solutions = (_solve_first_order(text, scorer, width, item, beam_size) for item in rotations)
    _, best = min(solutions, key=lambda solution: solution[0])
    inputs = order_kernels.create_inputs(
        order_kernels.LANGUAGE,
        scorer.encode_letters(text.letters),
        MAX_SCORED_LENGTH,
        inner_ranks=best.first.ranks,
        quadgrams=scorer.quadgrams,
    )
    moves, ranks = count_moves_per_temperature(CONFIG.refinement_move_count), best.second.ranks
    for temperatures in map(create_temperatures, CONFIG.refinement_temperatures):
        _, ranks = order_kernels.anneal_order(inputs, ranks, temperatures, moves, 0)
    _, best = _solve_first_order(text, scorer, width, ranks, beam_size)
    step_count = len(ranks) * count_beam_steps(len(text), width, beam_size)
    move_count = CONFIG.refinement_move_count * len(CONFIG.refinement_temperatures)
    step_count += move_count * len(text) // CONFIG.lookups_per_step
    return Restart(TranspositionKey(best), step_count)
