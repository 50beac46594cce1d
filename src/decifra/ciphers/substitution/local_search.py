"""Local search on one substitution key, under the word model and the full prior on keys."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.kernels.move_evaluation import (
    KeyPrior,
    KeyState,
    MoveSet,
    evaluate_moves,
)
from decifra.ciphers.substitution.kernels.move_proposal import propose_moves
from decifra.ciphers.substitution.priors import value_usage
from decifra.ciphers.substitution.priors.homophone_counts import (
    HomophonePrior,
    get_homophone_mixture,
)
from decifra.ciphers.substitution.problem import (
    KeyArray,
    SubstitutionCandidate,
    SubstitutionProblem,
    convert_costs_to_nats,
)
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, ValueCategory
from decifra.documents import Separator
from decifra.models import boundary_costs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import (
    ValueKind,
    create_scorer_tables,
    create_trellis,
    score_trellis,
    trace_best_path,
)
from decifra.search.candidate import subtract_costs
from decifra.search.protocols import StopCondition


@dataclass(frozen=True)
class LocalSearchConfig:
    """The tuning constants of refinement. Costs and temperatures are in nats."""

    steps_per_token: int = 11
    """The budget steps that take as long as decoding one token under the word model."""
    setup_steps: int = 10_000
    """The same for setting up a sweep."""
    max_descent_sweeps: int = 8
    unaccented_key_cost: float = 5.0
    """The evidence that a key must show for ignoring accents."""
    reduced_vocabulary_margin: float = 30.0
    """How far behind a key with units may start in a reduced vocabulary and still be refined,
    since a symbol that stands for both u and v may have been given a wrong unit."""
    hot_prior_temperature: float = 3.0
    """Flattens the homophone mixture while annealing, so that errors do not confirm themselves."""
    max_alternative_cost: float = 8.0
    """Alternative values that cost more than this do not lower a confidence."""
    annealing_temperatures: tuple[float, float] = (1.45, 0.9)
    """The first and the last temperature of annealing under the word model."""
    max_perturbation_depth: int = 10
    perturbation_similarity: float = 0.9
    """A reheated key that keeps this fraction of the tokens has not left its local optimum."""
    misfit_window: int = 3
    """A token's misfit covers this many tokens, starting with its own."""
    max_token_misfit: float = 5.0
    """The cap on one token's excess cost, so that a single transcription error is no misfit."""
    expected_context_saving: float = 0.5
    """What a right letter costs less in its context than by its frequency alone."""
    min_letter_frequency: float = 1e-4
    """Added to the letter frequencies, so that a value that is no letter has a finite cost."""


CONFIG = LocalSearchConfig()

_BOUNDARY_COSTS = {
    Spacing.HIDDEN: boundary_costs.HIDDEN_SPACES,
    Spacing.GAPS: boundary_costs.SEARCH_WORD_GAPS,
    Spacing.SIGNS: boundary_costs.SEARCH_SPACE_CODES,
}
_REHEAT_SEED_STRIDE = 10  # One reheat uses several consecutive seeds.


def refine_key(
    problem: SubstitutionProblem, key: KeyArray, seed: int, should_stop: StopCondition
) -> SubstitutionCandidate:
    """Descend from `key`, and keep the vocabulary that distinguishes as many letters as pays."""
    best = LocalSearch(problem, problem.get_vocabulary(), key).run_descent(seed, should_stop)
    must_merge = bool(problem.hints.merged_pairs)
    margin = CONFIG.reduced_vocabulary_margin * problem.has_units
    for vocabulary in problem.get_reduced_vocabularies():
        reduced_key = _remove_accents(problem, vocabulary, best.key)
        search = LocalSearch(problem, vocabulary, reduced_key, best.step_count)
        if must_merge or subtract_costs(search.create_candidate().cost, best.cost) < margin:
            reduced = search.run_descent(seed, should_stop)
            if must_merge or reduced.cost < best.cost:
                best = reduced
    return best


def anneal_with_word_model(
    candidate: SubstitutionCandidate, sweep_count: int, seed: int, should_stop: StopCondition
) -> SubstitutionCandidate:
    """Anneal the refined `candidate` for `sweep_count` sweeps, and then descend."""
    search = LocalSearch(candidate.problem, candidate.vocabulary, candidate.key)
    temperatures = np.linspace(*CONFIG.annealing_temperatures, sweep_count).tolist()
    for sweep_index, temperature in enumerate(temperatures):
        if should_stop():
            break
        search.run_sweep(temperature, seed + sweep_index)
    return search.run_descent(seed, should_stop)


def perturb_and_refine(
    candidate: SubstitutionCandidate, depth: int, seed: int, should_stop: StopCondition
) -> SubstitutionCandidate:
    """Reheat `candidate` several times under n-grams; descend from the word model's favourite."""
    problem, vocabulary = candidate.problem, candidate.vocabulary
    best_key, best_cost, step_count = candidate.key, math.inf, 0
    reheat_count = math.ceil(min(depth, CONFIG.max_perturbation_depth) * problem.reheats_per_depth)
    for index in range(reheat_count):
        if should_stop():
            break
        reheated = problem.reheat_key(candidate.key, seed + _REHEAT_SEED_STRIDE * index)
        step_count += reheated.step_count
        if reheated.is_similar_to(candidate, CONFIG.perturbation_similarity):
            continue
        key = problem.extend_key(reheated.key, seed)
        if not vocabulary.is_accented:
            key = _remove_accents(problem, vocabulary, key)
        rescored = LocalSearch(problem, vocabulary, key).create_candidate()
        step_count += rescored.step_count
        if rescored.cost < best_cost:
            best_key, best_cost = key, rescored.cost
    return LocalSearch(problem, vocabulary, best_key, step_count).run_descent(seed, should_stop)


def _remove_accents(
    problem: SubstitutionProblem, vocabulary: PlaintextVocabulary, key: KeyArray
) -> KeyArray:
    return np.where(problem.is_free, vocabulary.unaccented_indices[key], key)


class LocalSearch:
    """A key under modification, with the word model's trellis for it. One thread owns it."""

    def __init__(
        self,
        problem: SubstitutionProblem,
        vocabulary: PlaintextVocabulary,
        key: KeyArray,
        step_count: int = 0,
    ) -> None:
        """Start at a copy of `key`. `step_count` is earlier work that the result must include."""
        ciphertext = problem.ciphertext
        self.problem, self.vocabulary = problem, vocabulary
        self.step_count = step_count + CONFIG.setup_steps + CONFIG.steps_per_token * len(ciphertext)
        symbol_and_token_counts = [
            np.bincount(key, weights, len(vocabulary.texts))
            for weights in (None, ciphertext.token_counts)
        ]
        self.state = KeyState(
            key=key.astype(np.int32),
            positions=ciphertext.positions,
            position_offsets=ciphertext.position_offsets,
            value_counts=np.stack(symbol_and_token_counts, axis=1).astype(np.int64),
            cursors=np.empty(len(key), np.int32),
            decoded_token_count=np.zeros(1, np.int64),
        )
        word_boundary_costs = _BOUNDARY_COSTS[problem.spacing]
        if problem.model.order and not problem.is_spaced:  # Such a model has no word space.
            word_boundary_costs = boundary_costs.forbid_word_starts(word_boundary_costs)
        self.scorer_tables = create_scorer_tables(
            problem.model.get_best_automaton(problem.is_spaced),
            vocabulary.kinds,
            vocabulary.spellings,
            word_boundary_costs,
        )
        self.trellis = create_trellis(ciphertext.symbols, ciphertext.separators)
        self._last_fit: tuple[tuple[float, bytes], tuple[HomophonePrior, float]] | None = None
        self._usage_costs = value_usage.compute_usage_costs(len(ciphertext))
        # The cost of one more symbol for each value. The homophone prior covers the letters.
        self._symbol_costs = (
            value_usage.CATEGORY_SYMBOL_COSTS[vocabulary.categories]
            + value_usage.LETTER_SYMBOL_COST
        ) * (vocabulary.categories > ValueCategory.LETTER)
        score_trellis(self.scorer_tables, self.trellis, self.state.key)

    def create_candidate(self) -> SubstitutionCandidate:
        """Return the current key with its description length under the word model."""
        problem, key, categories = self.problem, self.state.key, self.vocabulary.categories
        ciphertext, is_non_letter = problem.ciphertext, categories > ValueCategory.LETTER
        plaintext_cost = float(self.trellis.costs.sum())
        _, homophone_cost = self._fit_homophone_prior(1.0)
        structure = problem.compute_structure_costs(key)
        usage_costs = self._usage_costs[categories, self.state.value_counts[:, 1]]
        usage_cost = float(usage_costs[is_non_letter].sum(dtype=float))
        non_letter_counts = ciphertext.token_counts[is_non_letter[key]].tolist()
        repetition_saving = COST_PER_NAT * sum(map(math.lgamma, non_letter_counts))
        symbol_cost = float(self._symbol_costs[key].sum())
        accent_cost = 0 if self.vocabulary.is_accented else CONFIG.unaccented_key_cost
        accent_cost *= COST_PER_NAT

        # The order of this sum decides ties between candidates, and so the results at a seed.
        total_cost = plaintext_cost + homophone_cost + (structure.key + structure.channel)
        total_cost = total_cost + usage_cost - repetition_saving
        total_cost = total_cost + (symbol_cost + problem.constant_cost) + accent_cost
        choice_cost = homophone_cost + usage_cost - repetition_saving
        costs = convert_costs_to_nats(
            plaintext=plaintext_cost,
            channel=choice_cost + structure.channel + problem.gap_cost,
            key=symbol_cost + structure.key + ciphertext.symbol_inventory_cost + accent_cost,
            total=total_cost,
        )
        return SubstitutionCandidate(
            problem,
            key.copy(),
            costs,
            self.step_count,
            is_rescored=True,
            vocabulary=self.vocabulary,
        )

    def run_descent(self, seed: int, should_stop: StopCondition) -> SubstitutionCandidate:
        """Run greedy sweeps until no move is accepted, and return the result."""
        for _ in range(CONFIG.max_descent_sweeps):
            if should_stop() or not self.run_sweep(0.0, seed).accepted.any():
                break
        return self.create_candidate()

    def run_sweep(self, temperature: float, seed: int, exact_margin: float = 0.0) -> MoveSet:
        """Propose moves and sample among them at `temperature`, in nats; 0 is greedy.

        The returned costs are exact up to `exact_margin` nats above the best move of each group.
        """
        problem, vocabulary, state = self.problem, self.vocabulary, self.state
        prior_temperature = CONFIG.hot_prior_temperature if temperature else 1.0
        homophone_prior, _ = self._fit_homophone_prior(prior_temperature)
        assignment_costs = problem.compute_structure_deltas(state.key) + self._symbol_costs
        prior = KeyPrior(
            homophone_prior, vocabulary.categories, self._usage_costs, assignment_costs
        )
        value_costs = problem.compute_value_costs(vocabulary, state.key)
        moves = propose_moves(state, prior, value_costs, problem.is_free)
        evaluate_moves(
            self.scorer_tables,
            self.trellis,
            state,
            prior,
            moves,
            COST_PER_NAT * temperature,
            COST_PER_NAT * exact_margin,
            seed,
        )
        decoding_steps = CONFIG.steps_per_token * int(state.decoded_token_count[0])
        self.step_count += CONFIG.setup_steps + decoding_steps + len(state.positions)
        state.decoded_token_count[0] = 0
        return moves

    def compute_alternative_costs(self) -> NDArray[np.float64]:
        """Run a last greedy sweep, and return the extra nats of each other value for each symbol.

        The shape is (symbol_count, value_count). A value that was not proposed costs infinity.
        """
        moves, key = self.run_sweep(0.0, 0, CONFIG.max_alternative_cost), self.state.key
        alternative_costs = np.full((len(key), len(self.vocabulary.texts)), math.inf)
        move_costs = np.maximum(moves.costs, 0) / COST_PER_NAT
        change_costs = np.repeat(move_costs, np.diff(moves.change_offsets))
        np.minimum.at(alternative_costs, (moves.symbols, moves.values), change_costs)
        alternative_costs[np.arange(len(key)), key] = 0
        return alternative_costs

    def compute_max_symbol_misfit(self) -> float:
        """Return the nats by which the worst symbol misfits; it may not stand for one letter.

        A right letter and those after it cost less in their context than by their frequency.
        """
        symbols, window = self.trellis.symbols, CONFIG.misfit_window
        frequencies = np.append(self.vocabulary.letter_frequencies, 0)
        symbol_frequencies = frequencies.take(self.state.key, mode="clip")
        unigram_costs = -np.log(symbol_frequencies + CONFIG.min_letter_frequency)
        excess_costs = self.trellis.costs / COST_PER_NAT - unigram_costs[symbols]
        misfits = np.minimum(excess_costs, CONFIG.max_token_misfit) + CONFIG.expected_context_saving
        window_misfits = np.convolve(misfits, np.ones(window))[window - 1 :]
        return float(np.bincount(symbols, window_misfits).max())

    def trace_plaintext(self) -> tuple[NDArray[np.bool], NDArray[np.uint8]]:
        """Return for each token whether a word starts at it, and the code of its last letter."""
        trellis = self.trellis
        word_starts = np.empty(len(trellis.symbols), np.bool)
        last_letters = np.empty(len(trellis.symbols), np.uint8)
        trace_best_path(trellis, word_starts, last_letters)
        if self.problem.spacing is Spacing.GAPS:
            word_starts |= trellis.separators == Separator.GAP
        is_word = self.vocabulary.kinds[self.state.key[trellis.symbols]] == ValueKind.WORD
        return word_starts | is_word | np.roll(is_word, 1), last_letters

    def _fit_homophone_prior(self, temperature: float) -> tuple[HomophonePrior, float]:
        """Return the prior fitted to the current key, and the key's cost under the mixture."""
        key = self.state.key
        cache_key = temperature, key.tobytes()
        if self._last_fit is None or self._last_fit[0] != cache_key:
            is_letter = self.vocabulary.categories == ValueCategory.LETTER
            token_counts = self.problem.ciphertext.token_counts[is_letter[key]]
            value_counts = self.state.value_counts * is_letter[:, None]
            mixture = get_homophone_mixture(self.vocabulary)
            self._last_fit = cache_key, mixture.fit_prior(value_counts, token_counts, temperature)
        return self._last_fit[1]
