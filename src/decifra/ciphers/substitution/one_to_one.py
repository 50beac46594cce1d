"""Keys that give each letter at most one symbol: their restarts, and the removal of homophones."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, permutations

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.homophonic import create_temperatures
from decifra.ciphers.substitution.kernels.homophonic_annealing import CONTEXT_RADIUS
from decifra.ciphers.substitution.kernels.inputs import build_homophonic_inputs
from decifra.ciphers.substitution.kernels.swap_annealing import SwapInputs, anneal_permutation
from decifra.ciphers.substitution.local_search import CONFIG as SEARCH_CONFIG
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.problem import (
    KeyArray,
    SubstitutionCandidate,
    SubstitutionProblem,
)
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.vocabulary import ValueCategory
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.models.word_boundary_beam import score_trellis
from decifra.search.budget import SearchBudget
from decifra.search.candidate import CostBreakdown, get_cost


@dataclass(frozen=True)
class OneToOneConfig:
    """The tuning constants of annealing by swaps."""

    ngram_order: int = 4
    order_weights: tuple[float, ...] = (0.5, 0.3, 0.2)
    """The mixture of orders, the highest first. Lower ones soften the cost of rare words."""
    unigram_discount: float = 0.3
    max_unigram_cost: float = 5.0
    """A letter is spared that fraction of its unigram cost, capped at these nats. Otherwise wrong
    keys, which use only frequent letters, attract the search."""
    swap_count: int = 20_000
    temperatures: tuple[float, float] = (2.1, 1.2)
    """The first and the last, in nats, for `reference_token_count` tokens. They grow as a root."""
    reference_token_count: int = 80
    quench_swap_count: int = 2000
    """The final swaps, from 1 nat down to 0."""
    ngrams_per_step: int = 30
    """The n-grams that are scored in the time of one budget step."""
    max_unused_letter_count: int = 8
    """The most frequent unused letters that replace a homophone."""

    max_symbol_count: int = 30
    """A key with more symbols is not one-to-one."""
    max_extra_homophone_count: int = 4
    max_extra_token_count: int = 12
    max_repaired_token_count: int = 1000
    """A key and a text within these limits are also tried without the extra homophones."""


CONFIG = OneToOneConfig()


class SwapAnnealer:
    """Runs restarts over the one-to-one keys of a problem of letters. Threads may share it."""

    def __init__(self, problem: SubstitutionProblem) -> None:
        """`problem` must satisfy `has_one_to_one_key`."""
        self.problem, ciphertext = problem, problem.ciphertext
        self._pinned_key = problem.import_key({})
        self._classes = _list_free_classes(problem)
        order = min(CONFIG.ngram_order, problem.model.order or CONFIG.ngram_order)
        ngram_costs = _build_ngram_costs(problem.model, order, problem.is_spaced)
        layout = build_homophonic_inputs(
            ciphertext, problem.spacing is Spacing.GAPS, range(CLASS_COUNT), problem.is_free
        )
        # A row for each slot, and a last row with the classes that no swap changes.
        rows = np.zeros((len(self._classes) + 1, len(layout.fixed_classes)), np.int32)
        symbols = ciphertext.symbols[ciphertext.positions]
        is_free, slots = problem.is_free[symbols], np.cumsum(problem.is_free) - 1
        rows[slots[symbols[is_free]], layout.positions[is_free]] = 1
        pinned_classes = problem.get_vocabulary().letter_classes[self._pinned_key]
        rows[-1] = layout.fixed_classes
        rows[-1, layout.positions] = pinned_classes[symbols] * ~is_free
        ends = np.arange(CONTEXT_RADIUS, rows.shape[1] - CONTEXT_RADIUS)
        weights = np.zeros((len(rows), len(ends)), np.int32)
        for distance in range(order):
            weights += rows[:, ends - distance] << CLASS_BITS * distance
        self._fixed_indices = weights[-1]
        self._inputs = SwapInputs(weights[:-1], int(problem.is_free.sum()), ngram_costs)
        scale = COST_PER_NAT * math.sqrt(len(ciphertext) / CONFIG.reference_token_count)
        first, last = CONFIG.temperatures
        self._temperatures = np.append(
            create_temperatures(scale * first, scale * last, CONFIG.swap_count),
            create_temperatures(COST_PER_NAT, 0, CONFIG.quench_swap_count),
        )

    def run_restart(self, seed: int) -> SubstitutionCandidate:
        """Anneal a random key, and return it with its cost under n-grams."""
        problem, inputs, vocabulary = self.problem, self._inputs, self.problem.get_vocabulary()
        order = np.argsort(np.random.PCG64(seed).random_raw(len(self._classes)))
        classes = self._classes[order]
        indices = self._fixed_indices + classes @ inputs.weights
        cost = anneal_permutation(inputs, classes, indices, self._temperatures, seed)
        key = self._pinned_key.copy()
        key[problem.is_free] = vocabulary.indices_by_value_id[classes[: inputs.symbol_count]]
        costs = CostBreakdown.from_parts(
            plaintext=cost / COST_PER_NAT,
            channel=problem.gap_cost / COST_PER_NAT,
            key=problem.ciphertext.symbol_inventory_cost / COST_PER_NAT,
        )
        step_count = len(self._temperatures) * len(indices) // CONFIG.ngrams_per_step
        return SubstitutionCandidate(
            problem, key, costs, step_count, is_rescored=False, vocabulary=vocabulary
        )


def has_one_to_one_key(problem: SubstitutionProblem) -> bool:
    """Return whether `problem` has free symbols, and an unpinned letter for each of them."""
    return 0 < int(problem.is_free.sum()) <= len(_list_free_classes(problem))


def refine_without_homophones(
    candidates: list[SubstitutionCandidate], budget: SearchBudget
) -> list[SubstitutionCandidate]:
    """Add the best of `candidates` without its homophones, if they are few and rare; rank all.

    Where two rare symbols have become homophones, the prior rewards only the removal of both.
    """
    best = candidates[0]
    ciphertext, symbols = best.problem.ciphertext, _find_extra_homophones(best)
    if (
        len(ciphertext.codes) > CONFIG.max_symbol_count
        or len(ciphertext) > CONFIG.max_repaired_token_count
        or not 0 < len(symbols) <= CONFIG.max_extra_homophone_count
        or ciphertext.token_counts[symbols].sum() > CONFIG.max_extra_token_count
    ):
        return candidates
    refined = _remove_homophones(best, symbols).run_descent(0, budget.should_stop)
    budget.step_count += refined.step_count
    return sorted([*candidates, refined], key=get_cost)


def _find_extra_homophones(candidate: SubstitutionCandidate) -> list[int]:
    """Return the free symbols whose letter also has a pinned or a more frequent symbol."""
    problem, key = candidate.problem, candidate.key.tolist()
    is_letter = candidate.vocabulary.categories[candidate.key] == ValueCategory.LETTER
    used_values, extra_symbols = set(candidate.key[~problem.is_free].tolist()), []
    for symbol in problem.ciphertext.symbols_by_frequency.tolist():
        if problem.is_free[symbol] and is_letter[symbol] and key[symbol] in used_values:
            extra_symbols.append(symbol)
        used_values.add(key[symbol])
    return extra_symbols


def _remove_homophones(candidate: SubstitutionCandidate, symbols: list[int]) -> LocalSearch:
    """Return a search at the key of `candidate` with the best unused letters for `symbols`.

    The letters are chosen for two symbols at a time, because the two may form a word.
    """
    problem, vocabulary, key = candidate.problem, candidate.vocabulary, candidate.key.copy()
    search, step_count = LocalSearch(problem, vocabulary, key), 0
    for group in map(list, combinations(symbols, min(2, len(symbols)))):
        letters = np.setdiff1d(vocabulary.letter_indices, np.delete(key, group))
        letters = letters[np.argsort(-vocabulary.letter_frequencies[letters], kind="stable")]
        costs = {}
        for values in permutations(letters[: CONFIG.max_unused_letter_count], len(group)):
            key[group] = values
            costs[values] = score_trellis(search.scorer_tables, search.trellis, key)
        if costs:
            key[group] = min(costs, key=costs.__getitem__)
        step_count += len(costs) * SEARCH_CONFIG.steps_per_token * len(problem.ciphertext)
    return LocalSearch(problem, vocabulary, key, step_count)


@lru_cache(maxsize=48)
def _build_ngram_costs(model: LanguageModel, order: int, is_spaced: bool) -> NDArray[np.uint8]:
    """Return the smoothed cost of each n-gram's last letter, by the n-gram's packed classes."""
    table = model.get_cost_table(order, is_spaced)[-(CLASS_COUNT**order) :]
    nats = table.reshape((CLASS_COUNT,) * order) / np.float32(COST_PER_NAT)
    probabilities = np.zeros_like(nats)
    for index, weight in enumerate(CONFIG.order_weights):  # UNKNOWN_CLASS shortens the context.
        probabilities += weight * np.exp(-nats[(UNKNOWN_CLASS,) * index])
    unigram_costs = np.minimum(nats[(UNKNOWN_CLASS,) * (order - 1)], CONFIG.max_unigram_cost)
    costs = -np.log(probabilities) - CONFIG.unigram_discount * unigram_costs
    costs += CONFIG.unigram_discount * CONFIG.max_unigram_cost  # This keeps all costs positive.
    return np.asarray(
        np.rint(COST_PER_NAT * costs).clip(0, np.iinfo(np.uint8).max), np.uint8
    ).ravel()


def _list_free_classes(problem: SubstitutionProblem) -> KeyArray:
    """Return the letter classes that no pinned symbol has."""
    vocabulary = problem.get_vocabulary()
    pinned_values = problem.import_key({})[~problem.is_free]
    letter_classes = vocabulary.letter_classes[vocabulary.letter_indices]
    return np.setdiff1d(letter_classes, vocabulary.letter_classes[pinned_values]).astype(np.int32)
