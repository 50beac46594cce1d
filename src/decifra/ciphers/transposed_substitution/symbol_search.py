"""Searches the order of a text in which each token is a letter.

No substitution changes which n-grams repeat, so repeats rank routes and narrow column orders
without a key. Wide orders leave too few repeats, and are annealed together with a one-to-one key.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import SINGLE_TRANSPOSITIONS
from decifra.ciphers.common.request import FamilyRequest
from decifra.ciphers.common.restarts import (
    count_moves_per_temperature,
    create_temperatures,
    draw_seed,
    iter_scheduled_scorers,
)
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.transposed_substitution import chain_kernel
from decifra.ciphers.transposed_substitution.order_search import (
    KEY_COST_WEIGHT,
    SAMPLE_SIZE,
    OrderSearch,
    compute_temperature_scale,
    create_chain_temperatures,
    iter_pass_lengths,
)
from decifra.ciphers.transposed_substitution.reordering import reorder_texts
from decifra.ciphers.transposition import order_kernels
from decifra.ciphers.transposition.key import TranspositionKey
from decifra.ciphers.transposition.orders import MAX_COLUMN_COUNT, Columnar, Transposition
from decifra.ciphers.transposition.solver import (
    count_beam_steps,
    iter_order_batches,
    list_widths,
    preload_beam,
    search_columns,
    search_columns_thoroughly,
)
from decifra.models.dense_tables import CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT


@dataclass(frozen=True)
class SymbolSearchConfig:
    """The tuning constants of the search. Temperatures and costs are in nats."""

    route_counts: tuple[int, ...] = (8, 48)
    """The best routes and rail fences are screened in groups of these sizes."""
    repeat_steps_per_route: int = 1100

    moves_per_squared_width: tuple[int, ...] = (30, 100, 150, 200, 250)
    """For each pass over the widths that anneals by repeats."""
    max_moves_per_order: int = 5
    repeat_temperatures: tuple[float, float] = (3.5, 2.1)
    screened_width_count: int = 2
    symbols_per_step: int = 10

    max_surplus_fraction: float = 0.03
    """Of the tokens: those of the rarest symbols, for which a one-to-one key has no letter."""
    chain_sweep_counts: tuple[int, ...] = (150, 600, 1200)
    """For the widest grid, in each pass over the languages. The last one repeats."""
    width_exponent: float = 2.5
    complete_grid_fraction: float = 0.5
    """The sweeps grow as a power of the width. A full grid has known starts, and needs fewer."""
    languages_per_pass: int = 3
    frequency_weight: float = 0.4
    max_frequency_cost: float = 3.5
    """The weight of the symbols' sorted frequencies in the choice of languages, and its limit."""
    start_prior_weight: float = 4.0
    min_chain_sweep_count: int = 50
    max_cell_count: int = 500
    chain_temperature: float = 0.85
    max_heated_row_count: int = 28
    """The temperature is multiplied by the root of the number of rows, up to this many."""
    chain_beam_size: int = 32
    steps_per_chain_move: float = 3.2
    steps_per_key_sweep: int = 1000
    promising_saving: float = 0.1
    """For each letter. An order that saves less is screened only if it is the best so far."""

    similar_route_count: int = 8


CONFIG = SymbolSearchConfig()


class SymbolSearch(OrderSearch):
    """The search for a route, a rail fence or a column order."""

    def __init__(self, request: FamilyRequest) -> None:
        super().__init__(request)
        self._ciphertext = EncodedCiphertext.from_tokens(request.text.tokens)
        self._symbols = self._ciphertext.symbols
        counts = np.bincount(self._symbols)
        by_frequency = np.argsort(-counts, kind="stable")
        self._sorted_counts = counts[by_frequency]
        self._frequency_ranks = np.minimum(by_frequency.argsort(), UNKNOWN_CLASS)[self._symbols]
        self._route_batches: list[tuple[Sequence[Transposition], NDArray[np.integer]]] = []

    def iter_order_groups(self) -> Iterator[list[Transposition]]:
        routes, (first_count, second_count) = self._rank_routes(), CONFIG.route_counts
        yield routes[:first_count]
        scorers = self._list_one_to_one_scorers()
        chain_groups = self._iter_chain_groups(scorers) if scorers else iter(())
        has_few_symbols = len(self._sorted_counts) <= 1 << order_kernels.SYMBOL_BITS
        repeat_groups = self._iter_repeat_groups() if has_few_symbols else iter(())
        if scorers:
            yield from islice(chain_groups, CONFIG.languages_per_pass)
            yield from islice(repeat_groups, 1)
            yield from islice(chain_groups, 1)
        yield routes[first_count : first_count + second_count]
        yield from chain_groups if scorers else repeat_groups

    def apply_orders(self, transpositions: Sequence[Transposition]) -> list[EncodedCiphertext]:
        return reorder_texts([self._request.text], transpositions)

    def list_similar_orders(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> list[Transposition]:
        scorer, table = NgramScorer(candidate.problem.model, 0), candidate.get_key_table()
        symbol_classes = scorer.encode_letters(list(map(table.get, self._ciphertext.codes)))
        if isinstance(transposition, Columnar):
            with self._request.budget.pause_clock():
                preload_beam()
            classes, width = symbol_classes[self._symbols], len(transposition.ranks)
            results = search_columns_thoroughly(classes, scorer, width)
            return [columnar for _, columnar in results]
        routes = [route for batch, _ in self._route_batches for route in batch]
        costs = np.concatenate(
            [scorer.compute_costs(symbol_classes[texts]) for _, texts in self._route_batches]
        )
        return self._select_distinct_routes(routes, costs, CONFIG.similar_route_count)

    def create_key(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> TranspositionKey:
        table = candidate.get_key_table()
        table.pop(UNREAD_CODE, None)
        return TranspositionKey(transposition, table)

    def _rank_routes(self) -> list[Transposition]:
        """Return the distinct routes and rail fences, those with the most repeats first."""
        routes: list[Transposition] = []
        gains, symbol_count = [], len(self._sorted_counts)
        for batch, orders in iter_order_batches(self._request, SINGLE_TRANSPOSITIONS):
            self._route_batches.append((batch, self._symbols[orders]))
            routes += batch
            gains.append(score_repeats(self._route_batches[-1][1], symbol_count))
            self._request.budget.step_count += CONFIG.repeat_steps_per_route * len(batch)
        costs = np.concatenate(gains) / -COST_PER_NAT
        return self._select_distinct_routes(routes, costs, sum(CONFIG.route_counts))

    def _select_distinct_routes(
        self, routes: Sequence[Transposition], costs: NDArray[np.float64], route_count: int
    ) -> list[Transposition]:
        distinct: dict[bytes, Transposition] = {}
        for index in np.argsort(costs + [route.cost for route in routes], kind="stable").tolist():
            order = routes[index].compute_order(self._request.text.separators)
            distinct.setdefault(order.tobytes(), routes[index])
            if len(distinct) == route_count:
                break
        return list(distinct.values())

    def _iter_repeat_groups(self) -> Iterator[list[Transposition]]:
        """After each pass over the widths, yield the best orders with their mirror images."""
        budget, symbols = self._request.budget, self._symbols.astype(np.uint8)
        with budget.pause_clock():
            order_kernels.preload_annealing()
        length = min(len(symbols), SAMPLE_SIZE)
        inputs = order_kernels.create_inputs(order_kernels.REPEATS, symbols, length)
        temperatures = create_temperatures(
            CONFIG.repeat_temperatures, compute_temperature_scale(length)
        )
        for moves_per_squared_width in CONFIG.moves_per_squared_width:
            tasks = []
            for width in list_widths(len(symbols)):
                move_count = min(
                    moves_per_squared_width * width**2,
                    CONFIG.max_moves_per_order * math.factorial(width),
                )
                start, moves = self._draw_order(width), count_moves_per_temperature(move_count)
                arguments = inputs, start, temperatures, moves, draw_seed(self._rng)
                tasks.append(partial(order_kernels.anneal_order, *arguments))
                budget.step_count += move_count * length // CONFIG.symbols_per_step
            costs = {
                Columnar(ranks): cost / COST_PER_NAT + KEY_COST_WEIGHT * Columnar(ranks).cost
                for cost, ranks in budget.run_tasks(tasks)
            }
            best = sorted(costs, key=costs.__getitem__)[: CONFIG.screened_width_count]
            yield [item for order in best for item in order.list_mirror_images(len(symbols))]

    def _list_one_to_one_scorers(self) -> list[NgramScorer]:
        max_surplus = CONFIG.max_surplus_fraction * len(self._symbols)
        if self._sorted_counts[UNKNOWN_CLASS - 1 :].sum() > max_surplus:
            return []
        return self._request.load_scorers("")

    def _compute_frequency_cost(self, scorer: NgramScorer) -> float:
        """Return the cost of the sample's letters if their frequency ranks match the language's."""
        ranks = np.minimum(self._frequency_ranks[:SAMPLE_SIZE], scorer.letter_count - 1)
        return float(scorer.compute_unigram_costs(ranks + 1))

    def _iter_chain_groups(self, scorers: Sequence[NgramScorer]) -> Iterator[list[Transposition]]:
        """Without end, anneal every width in a language, and yield the best order if new."""
        budget, length = self._request.budget, len(self._symbols)
        with budget.pause_clock():
            preload_beam()
            _preload_kernel()
        frequency_costs = np.array(list(map(self._compute_frequency_cost, scorers)))
        extra_costs = CONFIG.frequency_weight * (frequency_costs - frequency_costs.min())
        extra_costs = np.minimum(extra_costs, CONFIG.max_frequency_cost)
        frequencies = self._sorted_counts / length
        sample_size = min(length, SAMPLE_SIZE)
        null_cost = -sample_size * float(frequencies @ np.log(frequencies))
        scheduled_scorers, widths = (
            iter_scheduled_scorers(scorers, extra_costs),
            list_widths(length),
        )
        best_cost, screened_orders = math.inf, set[Columnar]()
        for max_sweep_count in iter_pass_lengths(CONFIG.chain_sweep_counts):
            for scorer in islice(scheduled_scorers, CONFIG.languages_per_pass):
                tasks = []
                for width in widths:
                    sweep_count = _count_sweeps(max_sweep_count, width, length)
                    arguments = scorer, self._draw_order(width), sweep_count, draw_seed(self._rng)
                    tasks.append(partial(self._anneal_chain, *arguments))
                    sweep_steps = (
                        CONFIG.steps_per_chain_move * width**2 + CONFIG.steps_per_key_sweep
                    )
                    budget.step_count += int(sweep_count * sweep_steps)
                    budget.step_count += count_beam_steps(length, width, CONFIG.chain_beam_size)
                cost, order = min(budget.run_tasks(tasks), key=lambda result: result[0])
                is_promising = null_cost - cost > CONFIG.promising_saving * sample_size
                if (cost < best_cost or is_promising) and order not in screened_orders:
                    best_cost = min(best_cost, cost)
                    screened_orders.add(order)
                    yield list(order.list_mirror_images(length))
                else:
                    yield []

    def _anneal_chain(
        self, scorer: NgramScorer, ranks: Sequence[int], sweep_count: int, seed: int
    ) -> tuple[float, Columnar]:
        """Return the best exact order for the key that a chain finds, with its 4-gram cost."""
        chain = chain_kernel.create_chain(
            [self._frequency_ranks],
            scorer.trigram_ratios,
            ranks,
            CONFIG.max_cell_count,
            CONFIG.start_prior_weight,
        )
        key = chain_kernel.create_key(chain, scorer.unigrams, scorer.letter_count)
        row_count = min(chain.row_count, CONFIG.max_heated_row_count)
        temperatures = create_chain_temperatures(
            CONFIG.chain_temperature * math.sqrt(row_count), sweep_count
        )
        chain_kernel.anneal_letter_chain(chain, key, temperatures, len(ranks) ** 2, seed)
        # A surplus symbol must not be free, so it stands for the rarest letter.
        classes = np.minimum(key.classes[self._frequency_ranks], scorer.letter_count)
        cost, order = search_columns(classes, scorer, len(ranks), CONFIG.chain_beam_size)[0]
        return cost + order.cost + scorer.prior_cost, order


def _count_sweeps(max_sweep_count: int, width: int, length: int) -> int:
    fraction: float = (width / MAX_COLUMN_COUNT) ** CONFIG.width_exponent
    if length % width == 0:
        fraction *= CONFIG.complete_grid_fraction
    return CONFIG.min_chain_sweep_count + int(fraction * max_sweep_count)


@cache
def _preload_kernel() -> None:
    table = np.zeros(CLASS_COUNT**3, np.int16)
    chain = chain_kernel.create_chain([np.zeros(2, np.uint8)], table, [0, 1], 2)
    key = chain_kernel.create_key(chain, np.zeros(CLASS_COUNT, np.uint8), 1)
    chain_kernel.anneal_letter_chain(chain, key, np.zeros(0), 0, 0)


def score_repeats(texts: NDArray[np.integer], symbol_count: int) -> NDArray[np.int64]:
    """Return the gain of the repeated bigrams and trigrams in each row of `texts`."""
    scores, ngrams = np.zeros(len(texts), np.int64), texts.astype(np.int64)
    gain_tables = order_kernels.SHORT_REPEAT_GAINS, order_kernels.LONG_REPEAT_GAINS
    for offset, gains in enumerate(gain_tables, 1):
        ngrams = ngrams[:, :-1] * symbol_count + texts[:, offset:]
        ordered, positions = np.sort(ngrams), np.arange(ngrams.shape[1])
        is_first = np.diff(ordered, prepend=-1) != 0
        earlier_counts = positions - np.maximum.accumulate(is_first * positions, axis=1)
        scores += gains[np.minimum(earlier_counts, len(gains) - 1)].sum(axis=1)
    return scores
