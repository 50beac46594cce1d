"""The search for a key that also has nulls, signs, and a few syllables or code words."""

import random
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution import homophonic
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.homophonic import (
    HomophonicProblem,
    Temperatures,
    create_temperatures,
)
from decifra.ciphers.substitution.kernels import extended_annealing
from decifra.ciphers.substitution.kernels.extended_annealing import ExtendedInputs
from decifra.ciphers.substitution.kernels.inputs import FORBIDDEN_COST, build_extended_inputs
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.priors.code_order import CodeOrderPrior
from decifra.ciphers.substitution.priors.key_layout import KeyLayoutPrior
from decifra.ciphers.substitution.priors.unit_spelling import UnitSpellingPrior
from decifra.ciphers.substitution.priors.value_usage import CATEGORY_SYMBOL_COSTS
from decifra.ciphers.substitution.problem import KeyArray, StructureCosts, SubstitutionCandidate
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.value_ids import VALUE_ID_COUNT
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, ValueCategory
from decifra.models.dense_tables import CLASS_COUNT, SPACE_CLASS, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import ValueKind
from decifra.search.candidate import get_cost


@dataclass(frozen=True)
class ExtendedAlphabetConfig:
    """The tuning constants of annealing with units. Temperatures are multiples of the base."""

    cold_start_temperatures: tuple[float, float] = (1.8, 1.27)
    warm_start_temperature_range: tuple[float, float] = (1.1, 1.7)
    """The first of a restart from a key, which is cooler so that its right values stay."""
    cold_null_probability: float = 1 / 3
    reheat_null_probability: float = 0.5
    """That a run allows only nulls and unknown words, since rare units let a wrong key fit."""
    reheat_sweep_count: int = 100
    letter_start_probability: float = 0.4
    """Restarts that begin on the homophonic kernel, which finds keys of few units sooner."""
    letter_start_count: int = 3
    trigram_phase_count: int = 5
    quadgram_phase_count: int = 3
    """The assignment costs are recomputed for each phase."""
    order_prior_smoothing: float = 0.05
    """The weight lent to every kind of code order while hot, so that a search can find one."""
    hot_token_penalties: tuple[float, ...] = (0, 0, 0.2, 0.4, 0, 0)
    """Nats per token by category. Without them a hot key turns into nulls, and stays there."""
    reheat_temperature_range: tuple[float, float] = (1.4, 2.0)
    quadgram_final_temperature: float = 1.05
    quench_temperature: float = 1.1
    quadgram_quench_sweep_count: int = 16
    extension_sweep_count: int = 4
    rescoring_schedule: tuple[float, int] = (1.45, 60)
    """The first temperature and the sweeps on 4-grams before a restart's key is rescored."""
    long_code_word_probability: float = 0.7
    max_code_word_token_count: int = 3
    """With that probability, long codes with fewer tokens on average are forced to be unknown."""


CONFIG = ExtendedAlphabetConfig()

type Categories = tuple[ValueCategory, ...]  # those allowed besides letters and the word space

_ALL_CATEGORIES = tuple(ValueCategory)
_NULL_CATEGORIES = ValueCategory.NULL, ValueCategory.UNKNOWN
_SWEEP_TIMES = {
    _ALL_CATEGORIES: 1.1,
    _NULL_CATEGORIES: 0.6,
}  # relative; they score more or fewer IDs
_EMPTY = np.empty(0, np.float32)
_FORBIDDEN_CATEGORY_COST = FORBIDDEN_COST / 1000  # A category that a run excludes still costs more.
_HOT_TOKEN_COSTS = COST_PER_NAT * np.array(CONFIG.hot_token_penalties)


class ExtendedAlphabetProblem(HomophonicProblem):
    """Anneals keys whose values include the language model's units."""

    has_units = True
    reheats_per_depth = 0.5

    def get_reduced_vocabularies(self) -> list[PlaintextVocabulary]:
        """Nomenclators date from a time when u and v were one letter, and so were i and j."""
        vocabularies = super().get_reduced_vocabularies()
        if "v" in self.model.alphabet.letters and not self.hints.merged_pairs:
            vocabularies.append(self.get_vocabulary(False, ("uv", "ij")))
        return vocabularies

    def get_allowed_values(self, vocabulary: PlaintextVocabulary) -> NDArray[np.intp]:
        non_letters = np.arange(len(vocabulary.letter_frequencies), len(vocabulary.texts))
        is_allowed = vocabulary.value_ids[non_letters] < VALUE_ID_COUNT
        is_allowed &= vocabulary.kinds[non_letters] != ValueKind.UNKNOWN
        return np.append(super().get_allowed_values(vocabulary), non_letters[is_allowed])

    def run_restart(
        self, seed: int, sweep_count: int, initial_key: KeyArray | None = None
    ) -> SubstitutionCandidate:
        """Anneal on 3-grams, whose unit tables are small enough to load for every language."""
        rng, letter_steps = random.Random(seed), 0
        hot_factor = homophonic.CONFIG.hot_restart_factor
        if initial_key is None and rng.random() < CONFIG.letter_start_probability:
            letter_candidates = [
                self._anneal_random_key(seed + index, sweep_count, hot_factor)
                for index in range(CONFIG.letter_start_count)
            ]
            initial_key = min(letter_candidates, key=get_cost).key
            letter_steps = sum(candidate.step_count for candidate in letter_candidates)
            sweep_count //= CONFIG.letter_start_count
        key, categories, is_forbidden = (
            self._create_initial_key(seed, initial_key),
            _ALL_CATEGORIES,
            None,
        )
        if initial_key is None:
            categories = _draw_categories(rng, CONFIG.cold_null_probability)
            is_forbidden = self._choose_forbidden_categories(rng)
            first, last = CONFIG.cold_start_temperatures
            first *= rng.uniform(1, hot_factor)
        else:
            first, last = rng.uniform(*CONFIG.warm_start_temperature_range), 1.0
        temperatures = self._scale_temperatures((first, last), sweep_count)
        for index, phase in enumerate(np.array_split(temperatures, CONFIG.trigram_phase_count)):
            costs = self._compute_assignment_costs(key, categories, is_forbidden, is_hot=True)
            key, _ = self._run_unit_kernel(self.sample, key, costs, 3, phase, seed + index)
        key = self._quench_key(key, 3, 6 + sweep_count // 10, seed - 1, _ALL_CATEGORIES)
        return self._score_key(key, _SWEEP_TIMES[categories] * sweep_count + 30, letter_steps)

    def reheat_key(self, key: KeyArray, seed: int) -> SubstitutionCandidate:
        rng = random.Random(seed)
        categories = _draw_categories(rng, CONFIG.reheat_null_probability)
        schedule = rng.uniform(*CONFIG.reheat_temperature_range), CONFIG.reheat_sweep_count
        return self._anneal_on_quadgrams(key, categories, *schedule, seed)

    def rescore_candidate(
        self, candidate: SubstitutionCandidate, seed: int
    ) -> SubstitutionCandidate:
        """Anneal the restart's key on 4-grams first, since it was fitted to 3-grams."""
        schedule = CONFIG.rescoring_schedule
        annealed = self._anneal_on_quadgrams(candidate.key, _ALL_CATEGORIES, *schedule, seed)
        key = self.extend_key(annealed.key, seed)
        return LocalSearch(self, candidate.vocabulary, key, annealed.step_count).create_candidate()

    def extend_key(self, key: KeyArray, seed: int) -> KeyArray:
        if self.sample is self.ciphertext:
            return key
        costs = self._compute_assignment_costs(key, _ALL_CATEGORIES, is_hot=False)
        temperatures = create_temperatures(COST_PER_NAT, 0, CONFIG.extension_sweep_count)
        return self._run_unit_kernel(self.ciphertext, key, costs, 4, temperatures, seed)[0]

    def compute_structure_costs(self, key: KeyArray) -> StructureCosts:
        return StructureCosts(
            key=self._layout_prior.compute_cost(key) + self._order_prior.compute_cost(key),
            channel=self._spelling_prior.compute_cost(key),
        )

    def compute_structure_deltas(
        self, key: KeyArray, order_smoothing: float = 0.0
    ) -> NDArray[np.float32]:
        deltas = self._layout_prior.compute_assignment_costs(key)
        self._order_prior.add_assignment_costs(key, order_smoothing, deltas)
        self._spelling_prior.add_assignment_costs(key, deltas)
        return deltas

    def has_ordered_codes(self, key: KeyArray) -> bool:
        return self._order_prior.is_significant(key)

    def _anneal_on_quadgrams(
        self, key: KeyArray, categories: Categories, temperature: float, sweep_count: int, seed: int
    ) -> SubstitutionCandidate:
        factors = temperature, CONFIG.quadgram_final_temperature
        temperatures = self._scale_temperatures(factors, sweep_count)
        for index, phase in enumerate(np.array_split(temperatures, CONFIG.quadgram_phase_count)):
            costs = self._compute_assignment_costs(key, categories, is_hot=True)
            key, _ = self._run_unit_kernel(self.sample, key, costs, 4, phase, seed + index)
        key = self._quench_key(key, 4, CONFIG.quadgram_quench_sweep_count, seed - 1, categories)
        return self._score_key(key, 1.3 * _SWEEP_TIMES[categories] * sweep_count + 25)

    def _quench_key(
        self, key: KeyArray, order: int, sweep_count: int, seed: int, categories: Categories
    ) -> KeyArray:
        """Cool `key` to 0, with the penalties for a hot key during the first half of the sweeps."""
        temperatures = self._scale_temperatures((CONFIG.quench_temperature, 0), sweep_count)
        for index, phase in enumerate(np.array_split(temperatures, 2)):
            costs = self._compute_assignment_costs(key, categories, is_hot=index == 0)
            key, _ = self._run_unit_kernel(self.sample, key, costs, order, phase, seed - index)
        return key

    def _score_key(
        self, key: KeyArray, sweep_work: float, earlier_steps: int = 0
    ) -> SubstitutionCandidate:
        """Score `key` on 4-grams, because units let a wrong key fit 3-grams better than language.

        `sweep_work` is the annealing that produced `key`, in sweeps of relative time 1.
        """
        sample, vocabulary = self.sample, self.get_vocabulary()
        no_costs = _EMPTY.reshape(0, VALUE_ID_COUNT)
        _, kernel_cost = self._run_unit_kernel(sample, key, no_costs, 4, _EMPTY, 0)
        inputs = self._unit_inputs[sample]
        id_counts = np.bincount(vocabulary.value_ids[key], sample.token_counts).astype(np.intp)
        usage_costs = inputs.usage_costs[inputs.categories[: len(id_counts)], id_counts]
        category_cost = float(CATEGORY_SYMBOL_COSTS[vocabulary.categories[key]].sum())
        # The step count is fitted to the running time.
        step_count = earlier_steps + int(sweep_work * (12 * len(key) + 1.5 * len(sample))) + 50_000
        return self._create_sample_candidate(
            key, kernel_cost, float(usage_costs.sum(dtype=float)), category_cost, step_count
        )

    def _compute_value_id_costs(
        self, vocabulary: PlaintextVocabulary, key: KeyArray
    ) -> NDArray[np.float32]:
        costs = np.zeros((len(key), VALUE_ID_COUNT), np.float32)
        self._run_unit_kernel(self.ciphertext, key, costs.copy(), 4, _EMPTY, 0, costs.ravel())
        return costs

    def _choose_forbidden_categories(self, rng: random.Random) -> NDArray[np.bool]:
        """Return what code shapes rule out while hot; shape (symbol_count, category_count)."""
        ciphertext = self.ciphertext
        codes, token_counts = ciphertext.codes, ciphertext.token_counts
        is_forbidden = np.zeros((len(codes), len(ValueCategory)), np.bool)
        lengths = np.array([len(code) for code in codes])
        is_long = lengths > np.median(lengths[ciphertext.symbols[:1000]])
        if rng.random() < CONFIG.long_code_word_probability:
            max_token_count = CONFIG.max_code_word_token_count * is_long.sum()
            is_forbidden[is_long] = token_counts @ is_long < max_token_count
            is_forbidden[:, ValueCategory.UNKNOWN] = False
        return is_forbidden

    def _compute_assignment_costs(
        self,
        key: KeyArray,
        categories: Categories,
        is_forbidden: NDArray[np.bool] | None = None,
        *,
        is_hot: bool,
    ) -> NDArray[np.float32]:
        """Return the cost of each value ID for each symbol, up to the last one allowed."""
        vocabulary = self.get_vocabulary()
        smoothing = CONFIG.order_prior_smoothing if is_hot else 0
        value_costs = self.compute_structure_deltas(key, smoothing)
        category_costs = np.tile(CATEGORY_SYMBOL_COSTS, (len(key), 1))
        if is_hot:
            category_costs += _HOT_TOKEN_COSTS * self.sample.token_counts[:, None]
        if is_forbidden is not None:
            category_costs[is_forbidden] = _FORBIDDEN_CATEGORY_COST
        value_costs += category_costs.take(vocabulary.categories, axis=1)
        mask = self._value_id_masks[categories]
        indices = vocabulary.indices_by_value_id[: len(mask)]
        return np.asarray(value_costs.take(indices, axis=1) + mask)

    def _run_unit_kernel(
        self,
        ciphertext: EncodedCiphertext,
        key: KeyArray,
        assignment_costs: NDArray[np.float32],
        order: int,
        temperatures: Temperatures,
        seed: int,
        output_costs: NDArray[np.float32] = _EMPTY,
    ) -> tuple[KeyArray, float]:
        """Anneal `key` on n-grams of `order`, and return the new key and its cost.

        A non-empty `output_costs` receives the cost of each value ID for each symbol.
        """
        vocabulary, inputs = self.get_vocabulary(), self._unit_inputs[ciphertext]
        separator_ids = np.array([SPACE_CLASS, UNKNOWN_CLASS], np.int32)
        value_ids = np.append(vocabulary.value_ids[key], separator_ids)
        state = extended_annealing.create_state(inputs, value_ids, assignment_costs)
        cost_table = self.model.get_cost_table(order, self.is_spaced)
        unit_table = cost_table  # The total cost alone does not read the large unit table.
        if len(temperatures) or len(output_costs):
            unit_table = self.model.get_unit_cost_table(order, self.is_spaced)
        cost = extended_annealing.anneal_key(
            inputs, state, cost_table, unit_table, temperatures, seed, output_costs
        )
        annealed_key = vocabulary.indices_by_value_id[value_ids[: len(key)]]
        return np.where(self.is_free, annealed_key, key), cost

    @cached_property
    def _value_id_masks(self) -> dict[Categories, NDArray[np.float32]]:
        """For each set of categories: 0 for an allowed value ID, and otherwise FORBIDDEN_COST."""
        vocabulary, masks = self.get_vocabulary(), {}
        allowed = self.get_allowed_values(vocabulary)
        for categories in _SWEEP_TIMES:
            open_categories = (ValueCategory.LETTER, ValueCategory.SPACE, *categories)
            is_open = np.isin(vocabulary.categories[allowed], open_categories)
            value_ids = vocabulary.value_ids[allowed[is_open]]
            padded_length = (value_ids.max() // CLASS_COUNT + 1) * CLASS_COUNT
            masks[categories] = np.full(padded_length, FORBIDDEN_COST, np.float32)
            masks[categories][value_ids] = 0
        return masks

    @cached_property
    def _layout_prior(self) -> KeyLayoutPrior:
        return KeyLayoutPrior(self.ciphertext, self.get_vocabulary())

    @cached_property
    def _order_prior(self) -> CodeOrderPrior:
        return CodeOrderPrior(self.ciphertext, self.get_vocabulary())

    @cached_property
    def _spelling_prior(self) -> UnitSpellingPrior:
        return UnitSpellingPrior(self.ciphertext, self.get_vocabulary())

    @cached_property
    def _unit_inputs(self) -> dict[EncodedCiphertext, ExtendedInputs]:
        has_word_gaps, vocabulary = self.spacing is Spacing.GAPS, self.get_vocabulary()
        return {
            text: build_extended_inputs(text, has_word_gaps, vocabulary, self.is_free)
            for text in {self.ciphertext, self.sample}
        }


def _draw_categories(rng: random.Random, null_probability: float) -> Categories:
    return _NULL_CATEGORIES if rng.random() < null_probability else _ALL_CATEGORIES
