"""Solves a single transposition: routes and rail fences by enumeration, columns by beam search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched, chain

import numpy as np

from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.assessment import assess_hypotheses
from decifra.ciphers.common.request import (
    FamilyAnswer,
    FamilyRequest,
    Hypothesis,
    get_hypothesis_cost,
)
from decifra.ciphers.common.restarts import evaluate_key
from decifra.ciphers.common.scoring import ZERO_QUADGRAMS, ClassArray, NgramScorer
from decifra.ciphers.transposition.column_beam import (
    MAX_ROW_COUNT,
    MAX_SCORED_LENGTH,
    search_column_orders,
)
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.ciphers.transposition.orders import (
    MAX_COLUMN_COUNT,
    Columnar,
    Transposition,
    iter_rail_fences,
    iter_routes,
    list_reversals,
)
from decifra.ciphers.transposition.routes import IndexArray
from decifra.models.kneser_ney import COST_PER_NAT


@dataclass(frozen=True)
class TranspositionConfig:
    """The tuning constants of the search. Costs are in nats."""

    language_margin: float = 8.0
    """Languages this close to the best under letter frequencies are searched."""
    max_language_count: int = 4
    beam_sizes: tuple[int, ...] = (4, 32, 256, 2048)
    """Each is tried on every width, until a plaintext convinces."""
    final_beam_size: int = 256
    """For the best width and language then."""
    min_height: int = 3
    kept_count: int = 8
    """The orders kept from each beam, and from each batch of routes."""
    batch_size: int = 512
    lookups_per_step: int = 20
    steps_per_route: int = 400


CONFIG = TranspositionConfig()


def solve_transposition(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best columnar, rail fence or route key, or the reversal of plain letters."""
    text, budget = request.text, request.budget
    scorers = request.load_scorers(text.script) if text.script else []
    if not scorers:
        return None
    likely_scorers = select_likely_scorers(text, scorers)
    hypotheses: list[Hypothesis] = []

    def is_solved() -> bool:
        best = min(hypotheses, key=get_hypothesis_cost, default=None)
        return best is not None and evaluate_key(best.key, text, [best.scorer]).is_convincing

    hypotheses += _score_fixed_orders(request, likely_scorers)
    widths = list_widths(len(text)) if Family.COLUMNAR in request.families else range(0)
    if widths:
        with budget.pause_clock():
            preload_beam()
    # A route or a wrong width can reproduce most of a plaintext, so the first beams always run.
    for round_index, beam_size in enumerate(CONFIG.beam_sizes if widths else ()):
        if round_index and (is_solved() or budget.is_exhausted()):
            break
        for scorer in likely_scorers[: round_index + 1]:
            hypotheses += _search_widths(request, scorer, widths, beam_size)
    for _, key, _ in sorted(hypotheses, key=get_hypothesis_cost):
        if isinstance(key, TranspositionKey) and isinstance(key.transposition, Columnar):
            scorer = evaluate_key(key, text, scorers).hypothesis.scorer
            width, classes = len(key.transposition.ranks), scorer.encode_letters(text.letters)
            budget.step_count += count_beam_steps(len(text), width, CONFIG.final_beam_size)
            results = search_columns_thoroughly(classes, scorer, width)
            hypotheses += (create_hypothesis(*result, scorer) for result in results)
            break
    return assess_hypotheses(request, hypotheses, scorers)


def select_likely_scorers(text: LetterText, scorers: Sequence[NgramScorer]) -> list[NgramScorer]:
    """Return the scorers whose letter frequencies fit `text`, best first."""
    costs = {
        scorer: scorer.compute_unigram_costs(scorer.encode_letters(text.letters))
        + scorer.prior_cost
        for scorer in scorers
    }
    ranked = sorted(scorers, key=lambda scorer: float(costs[scorer]))[: CONFIG.max_language_count]
    return [item for item in ranked if costs[item] <= costs[ranked[0]] + CONFIG.language_margin]


def list_widths(length: int, max_width: int = MAX_COLUMN_COUNT) -> range:
    """Return the numbers of columns to search for a text of `length` tokens."""
    return range(2, min(max_width, length // CONFIG.min_height) + 1)


def iter_order_batches(
    request: FamilyRequest, families: frozenset[Family]
) -> Iterator[tuple[Sequence[Transposition], IndexArray]]:
    """Yield the transpositions that can be enumerated, with the starts of their orders."""
    text, budget = request.text, request.budget
    transpositions: Iterator[Transposition] = chain(
        list_reversals(text.separators) if Family.REVERSED in families else (),
        iter_rail_fences(len(text)) if Family.RAIL_FENCE in families else (),
        iter_routes(len(text)) if Family.ROUTE in families else (),
    )
    for batch in batched(transpositions, CONFIG.batch_size, strict=False):
        orders = [item.compute_order(text.separators)[:MAX_SCORED_LENGTH] for item in batch]
        yield batch, np.array(orders)
        budget.step_count += CONFIG.steps_per_route * len(batch)
        if budget.is_exhausted():
            return


@cache
def preload_beam() -> None:
    """Load the kernel of `search_columns`."""
    zeros = np.zeros(2, np.uint8)
    search_column_orders(zeros, zeros, ZERO_QUADGRAMS, 2, 1)


def search_columns(
    classes: ClassArray, scorer: NgramScorer, width: int, beam_size: int
) -> list[tuple[float, Columnar]]:
    """Return the best orders of `width` columns for the ciphertext `classes`, with their costs."""
    orders, costs = search_column_orders(
        classes, scorer.unigrams, scorer.quadgrams, width, beam_size
    )
    pairs = zip(costs.tolist(), orders[: CONFIG.kept_count].tolist(), strict=False)
    return [(cost / COST_PER_NAT, Columnar(tuple(ranks))) for cost, ranks in pairs]


def search_columns_thoroughly(
    classes: ClassArray, scorer: NgramScorer, width: int
) -> list[tuple[float, Columnar]]:
    """Like `search_columns` with a wide beam. The rotations of its best order compete too."""
    results = search_columns(classes, scorer, width, CONFIG.final_beam_size)
    rotations = results[0][1].list_rotations()
    separators = np.zeros(len(classes), np.uint8)
    orders = np.array([item.compute_order(separators)[:MAX_SCORED_LENGTH] for item in rotations])
    costs = dict(zip(rotations, scorer.compute_costs(classes[orders]).tolist(), strict=True))
    costs |= {columnar: cost for cost, columnar in results}
    return [(costs[item], item) for item in sorted(costs, key=costs.__getitem__)]


def count_beam_steps(length: int, width: int, beam_size: int) -> int:
    """Return the approximate work of `search_columns`."""
    row_count = min(length // width, MAX_ROW_COUNT)
    return beam_size * width**2 * row_count // CONFIG.lookups_per_step


def create_hypothesis(
    text_cost: float, transposition: Transposition, scorer: NgramScorer
) -> Hypothesis:
    """Return the hypothesis for a plaintext that costs `text_cost` nats under `scorer`."""
    cost = text_cost + transposition.cost + scorer.prior_cost
    return Hypothesis(cost, TranspositionKey(transposition), scorer)


def _search_widths(
    request: FamilyRequest, scorer: NgramScorer, widths: Sequence[int], beam_size: int
) -> Iterator[Hypothesis]:
    classes, budget = scorer.encode_letters(request.text.letters), request.budget
    budget.step_count += sum(count_beam_steps(len(classes), width, beam_size) for width in widths)
    tasks = (partial(search_columns, classes, scorer, width, beam_size) for width in widths)
    for result in chain.from_iterable(budget.run_tasks(tasks)):
        yield create_hypothesis(*result, scorer)


def _score_fixed_orders(
    request: FamilyRequest, scorers: Sequence[NgramScorer]
) -> Iterator[Hypothesis]:
    classes = [scorer.encode_letters(request.text.letters) for scorer in scorers[:2]]
    for batch, orders in iter_order_batches(request, request.families):
        key_costs = np.array([item.cost for item in batch])
        for scorer, text_classes in zip(scorers, classes, strict=False):
            costs = scorer.compute_costs(text_classes[orders]) + key_costs + scorer.prior_cost
            for index in costs.argsort(kind="stable")[: CONFIG.kept_count].tolist():
                yield Hypothesis(costs[index], TranspositionKey(batch[index]), scorer)
