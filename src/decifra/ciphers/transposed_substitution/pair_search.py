"""Searches the column order of ADFGX and ADFGVX, in which two symbols make a letter.

The two symbols of a letter are correlated under any square, which shows the columns that are
neighbours. With an odd width that gives the whole order. With an even width it gives pairs of
columns, which are then ordered by the repeats of their letters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.analysis.family_ranking import ADFGVX_SYMBOLS
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.request import FamilyRequest
from decifra.ciphers.common.restarts import (
    count_moves_per_temperature,
    create_temperatures,
    draw_seed,
)
from decifra.ciphers.common.scoring import NGRAM_ORDER, NgramScorer
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.transposed_substitution import chain_kernel
from decifra.ciphers.transposed_substitution.adfgvx_key import UNKNOWN_CELL, AdfgvxKey
from decifra.ciphers.transposed_substitution.chain_kernel import SECOND_ROLE, Chain
from decifra.ciphers.transposed_substitution.order_search import (
    KEY_COST_WEIGHT,
    SAMPLE_SIZE,
    OrderSearch,
    compute_temperature_scale,
    create_chain_temperatures,
    iter_pass_lengths,
)
from decifra.ciphers.transposition import order_kernels
from decifra.ciphers.transposition.column_beam import search_column_orders
from decifra.ciphers.transposition.orders import MAX_COLUMN_COUNT, Columnar, Transposition
from decifra.ciphers.transposition.solver import count_beam_steps, list_widths, preload_beam
from decifra.documents import Separator
from decifra.models.dense_tables import CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT


@dataclass(frozen=True)
class PairSearchConfig:
    """The tuning constants of the search. Temperatures and costs are in nats."""

    chain_sweep_counts: tuple[int, ...] = (100, 200, 300)
    """For the widest grid, in each pass over the widths. The last one repeats."""
    min_chain_sweep_count: int = 20
    chain_temperature: float = 1.4
    steps_per_chain_move: float = 3.5
    steps_per_estimate: int = 200
    chance_gain_per_column: tuple[float, float] = (2.5, 3.5)
    """What a chain of a wrong width saves, if that width is even or odd."""
    completed_width_count: int = 3
    """The best chains of a pass become exact orders."""
    beam_size: int = 256
    moves_per_squared_width: tuple[int, int] = (40, 8)
    """For annealing an exact order by repeats, if its width is even or odd."""
    thorough_moves_per_squared_width: int = 200
    """The same for the best chain after the first pass: some squares correlate only weakly."""
    repeat_temperatures: tuple[float, float] = (6.5, 2.5)
    symbols_per_step: int = 12
    repair_move_count: int = 10_000
    repair_temperatures: tuple[float, float] = (12.0, 2.0)


CONFIG = PairSearchConfig()
_MAX_SIDE = 1 << order_kernels.SYMBOL_BITS // 2


class PairSearch(OrderSearch):
    """The search for the column order of `family`."""

    def __init__(self, request: FamilyRequest, family: Family) -> None:
        super().__init__(request)
        self._family, self._alphabet = family, ADFGVX_SYMBOLS[family]
        self._symbols = request.text.encode_stream(self._alphabet).indices.astype(np.uint8)
        self._sample_size = min(len(self._symbols), 2 * SAMPLE_SIZE)
        self._repeat_inputs = order_kernels.create_inputs(
            order_kernels.PAIRED_REPEATS, self._symbols, self._sample_size
        )

    def iter_order_groups(self) -> Iterator[list[Transposition]]:
        budget, length = self._request.budget, len(self._symbols)
        with budget.pause_clock():
            _preload_kernels()
        for pass_index, max_sweep_count in enumerate(iter_pass_lengths(CONFIG.chain_sweep_counts)):
            chain_tasks = []
            for width in list_widths(length):
                sweep_count = CONFIG.min_chain_sweep_count + int(
                    max_sweep_count * (width / MAX_COLUMN_COUNT) ** 2
                )
                arguments = self._draw_order(width), sweep_count, draw_seed(self._rng)
                chain_tasks.append(partial(self._anneal_chain, *arguments))
                sweep_steps = CONFIG.steps_per_chain_move * width**2 + CONFIG.steps_per_estimate
                budget.step_count += int(sweep_count * sweep_steps)
            results = sorted(budget.run_tasks(chain_tasks), key=lambda result: result[0])
            tasks = []
            for rank, (_, chain) in enumerate(results[: CONFIG.completed_width_count]):
                width = len(chain.centers)
                move_count = CONFIG.moves_per_squared_width[width % 2] * width**2
                if pass_index and rank == 0:
                    move_count = CONFIG.thorough_moves_per_squared_width * width**2
                tasks.append(partial(self._complete_order, chain, move_count, draw_seed(self._rng)))
                budget.step_count += move_count * self._sample_size // CONFIG.symbols_per_step
                budget.step_count += (
                    width % 2 * 2 * count_beam_steps(length, width, CONFIG.beam_size)
                )
            _, order = min(budget.run_tasks(tasks), key=lambda result: result[0])
            yield list(order.list_mirror_images(length))

    def apply_orders(self, transpositions: Sequence[Transposition]) -> list[EncodedCiphertext]:
        return [self.join_pairs([self._request.text], item) for item in transpositions]

    def list_similar_orders(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> list[Transposition]:
        assert isinstance(transposition, Columnar)
        scorer, table = NgramScorer(candidate.problem.model, 0), candidate.get_key_table()
        symbols = self._alphabet.ljust(_MAX_SIDE, UNKNOWN_CELL)
        letters = [table.get(row + column) for row in symbols for column in symbols]
        inputs = order_kernels.create_inputs(
            order_kernels.PAIRED_LANGUAGE,
            self._symbols,
            self._sample_size,
            quadgrams=scorer.quadgrams,
            # A pair that the key lacks must not be free, so it stands for the rarest letter.
            table=np.minimum(scorer.encode_letters(letters), scorer.letter_count),
        )
        temperatures = create_temperatures(CONFIG.repair_temperatures)
        moves = count_moves_per_temperature(CONFIG.repair_move_count)
        _, ranks = order_kernels.anneal_order(inputs, transposition.ranks, temperatures, moves, 0)
        orders = Columnar(ranks).list_rotations()
        orders.sort(key=lambda order: order_kernels.score_order(inputs, order.ranks))
        return list(orders)

    def create_key(
        self, transposition: Transposition, candidate: SubstitutionCandidate
    ) -> AdfgvxKey:
        assert isinstance(transposition, Columnar)
        table, symbols = candidate.get_key_table(), self._alphabet
        cells = (table.get(row + column) or UNKNOWN_CELL for row in symbols for column in symbols)
        return AdfgvxKey(self._family, transposition, "".join(cells))

    def join_pairs(self, texts: Sequence[LetterText], order: Transposition) -> EncodedCiphertext:
        """Return the joined `texts` under `order`, with one token for each pair of symbols."""
        codes: list[str] = []
        starts = []
        for text in texts:
            positions, symbols = text.encode_stream(self._alphabet)
            symbols = symbols[order.compute_order(text.separators[positions])]
            letters = "".join((self._alphabet + UNKNOWN_CELL)[index] for index in symbols.tolist())
            starts.append(len(codes))
            for pair in map("".join, batched(letters, 2, strict=False)):
                codes.append(pair if len(pair) == 2 and pair.isalpha() else UNREAD_CODE)
        distinct_codes, pair_symbols = np.unique(codes, return_inverse=True)
        separators = np.zeros(len(codes), np.uint8)
        separators[[start for start in starts if start < len(codes)]] = Separator.BREAK
        return EncodedCiphertext(distinct_codes.tolist(), pair_symbols.astype(np.int32), separators)

    def _anneal_chain(
        self, ranks: Sequence[int], sweep_count: int, seed: int
    ) -> tuple[float, Chain]:
        """Return an annealed chain, after its cost for each symbol less what chance would save."""
        width, side = len(ranks), len(self._alphabet)
        chain = create_pair_chain(self._symbols, side, ranks)
        temperatures = create_chain_temperatures(CONFIG.chain_temperature, sweep_count)
        counts = np.empty((CLASS_COUNT, CLASS_COUNT))
        cost = chain_kernel.anneal_pair_chain(chain, counts, side, temperatures, width**2, seed)
        chance_gain = CONFIG.chance_gain_per_column[width % 2] * width + (side - 1) ** 2 / 2
        return (cost / COST_PER_NAT + chance_gain) / (width * chain.row_count), chain

    def _complete_order(self, chain: Chain, move_count: int, seed: int) -> tuple[float, Columnar]:
        """Return the exact order that `chain` leads to, after its cost under repeats."""
        is_even = len(chain.centers) % 2 == 0
        inputs = self._repeat_inputs._replace(has_column_pairs=is_even)
        orders = [_list_paired_ranks(chain)] if is_even else self._search_odd_orders(chain)
        start = min(orders, key=partial(order_kernels.score_order, inputs))
        temperatures = create_temperatures(
            CONFIG.repeat_temperatures, compute_temperature_scale(self._sample_size / 2)
        )
        moves = count_moves_per_temperature(move_count)
        cost, ranks = order_kernels.anneal_order(inputs, start, temperatures, moves, seed)
        return cost / COST_PER_NAT + KEY_COST_WEIGHT * Columnar(ranks).cost, Columnar(ranks)

    def _search_odd_orders(self, chain: Chain) -> list[list[int]]:
        """Return the best exact order for the square of `chain`, read forwards and backwards."""
        costs = chain.table.reshape(CLASS_COUNT, CLASS_COUNT)
        pair_costs = (
            costs[:SECOND_ROLE, SECOND_ROLE : 2 * SECOND_ROLE] + costs[0, :SECOND_ROLE, None]
        )
        orders = []
        for square in (pair_costs, pair_costs.T):
            bigrams = np.zeros((CLASS_COUNT, CLASS_COUNT), np.int16)
            bigrams[:SECOND_ROLE, SECOND_ROLE : 2 * SECOND_ROLE] = square
            table = (bigrams - bigrams.min()).astype(np.uint8)
            quadgrams = np.tile(table.ravel(), CLASS_COUNT ** (NGRAM_ORDER - 2))
            quadgrams.flags.writeable = False
            unigrams, width = np.zeros(CLASS_COUNT, np.uint8), len(chain.centers)
            ranks, _ = search_column_orders(
                self._symbols, unigrams, quadgrams, width, CONFIG.beam_size, SECOND_ROLE
            )
            orders.append(ranks[0].tolist())
        return orders


def create_pair_chain(symbols: NDArray[np.uint8], side: int, ranks: Sequence[int]) -> Chain:
    """Return a chain in the order `ranks`. A symbol of `side` or more is illegible."""
    is_second = np.arange(len(symbols)) * len(ranks) % 2  # In an odd grid, roles alternate by row.
    copies = [
        np.where(symbols < side, symbols + SECOND_ROLE * roles, UNKNOWN_CLASS)
        for roles in (is_second, 1 - is_second)
    ]
    return chain_kernel.create_chain(
        copies, np.zeros(CLASS_COUNT**2, np.int16), ranks, len(symbols)
    )


def _list_paired_ranks(chain: Chain) -> list[int]:
    """Return the ranks of an even chain, with those of complete pairs first."""
    ranks, starts = chain_kernel.get_columns(chain)
    firsts = np.flatnonzero(np.diff(starts // chain.phase_mask) > 0)
    paired_ranks = ranks[np.ravel(firsts[:, None] + [0, 1])].tolist()
    return list(dict.fromkeys(paired_ranks + ranks.tolist()))


@cache
def _preload_kernels() -> None:
    preload_beam()
    order_kernels.preload_annealing()
    chain = create_pair_chain(np.zeros(2, np.uint8), 1, [0, 1])
    chain_kernel.anneal_pair_chain(
        chain, np.empty((CLASS_COUNT, CLASS_COUNT)), 1, np.zeros(0), 0, 0
    )
