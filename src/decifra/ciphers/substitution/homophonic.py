"""The search for a key of single letters, each with any number of homophones."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.kernels import homophonic_annealing
from decifra.ciphers.substitution.kernels.homophonic_annealing import HomophonicInputs
from decifra.ciphers.substitution.kernels.inputs import build_homophonic_inputs
from decifra.ciphers.substitution.kernels.key_initialization import initialize_key
from decifra.ciphers.substitution.local_search import (
    LocalSearch,
    anneal_with_word_model,
    perturb_and_refine,
    refine_key,
)
from decifra.ciphers.substitution.preload import preload_local_search
from decifra.ciphers.substitution.priors import value_usage
from decifra.ciphers.substitution.problem import (
    KeyArray,
    SubstitutionCandidate,
    SubstitutionProblem,
    convert_costs_to_nats,
)
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary
from decifra.models.dense_tables import CLASS_COUNT
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.search.protocols import StopCondition

type Temperatures = NDArray[np.float32]  # One for each sweep, in cost units.
type AnnealingSchedule = list[tuple[int, Temperatures]]  # Phases, each with its n-gram order.


@dataclass(frozen=True)
class HomophonicConfig:
    """The tuning constants of annealing on n-grams.

    A pair of temperatures is the first and the last of a linear schedule, as multiples of the
    problem's base temperature. Higher ones explore more, and keep less of an initial key.
    """

    min_sample_size: int = 1200
    sample_tokens_per_symbol: int = 20
    """Restarts run on a sample of the text with the larger of these two sizes, in tokens."""
    unit_temperature_token_count: float = 3.5
    """The tokens per symbol at which the base temperature is 1 nat. It grows as their root."""

    trigram_temperatures: tuple[float, float] = (1.5, 1.15)
    short_restart_boost: tuple[int, int] = (6, 4)
    """With (a, b), the first 3-gram temperature rises by a / (sweep_count + b)."""
    quadgram_temperatures: tuple[float, float] = (1.4, 1.0)
    quadgram_sweep_divisor: tuple[int, int] = (3, 150)
    """With (a, b), a restart of n sweeps is followed by n * n // (a * n + b) sweeps on 4-grams."""
    quench_temperature: float = 0.7
    """The first temperature, in nats, of the final sweeps down to 0."""
    quench_sweep_count: int = 3
    short_restart_sweep_count: int = 30
    """A restart with fewer sweeps has a quench of one sweep less."""

    hot_restart_factor: float = 1.3
    """A key with many nulls or space signs freezes at a temperature this much higher."""
    hot_restart_period: int = 3
    hot_restart_sweep_threshold: int = 40
    hot_restart_token_threshold: int = 300
    """One restart in `hot_restart_period` is hot, if both thresholds are exceeded: a long text that
    needs long restarts may have nulls or space signs."""

    warm_start_temperatures: tuple[float, float] = (1.25, 0.9)
    reheat_temperatures: tuple[float, float] = (1.7, 1.1)
    reheat_sweep_count: int = 200
    extension_sweep_count: int = 5
    """The sweeps, from 1 nat down to 0, that fit a sample's key to the whole text."""

    # A restart's cost in budget steps, fitted to its running time.
    setup_sweep_count: int = 10
    tokens_per_step: int = 12
    step_scale: float = 0.9
    setup_steps: int = 1000


CONFIG = HomophonicConfig()


class HomophonicProblem(SubstitutionProblem):
    """Anneals keys of letters on n-grams, and refines them under the word model."""

    def __init__(
        self, ciphertext: EncodedCiphertext, model: LanguageModel, spacing: Spacing, hints: Hints
    ) -> None:
        super().__init__(ciphertext, model, spacing, hints)
        symbol_count = len(ciphertext.codes)
        self.sample = ciphertext.sample_tokens(
            max(CONFIG.min_sample_size, CONFIG.sample_tokens_per_symbol * symbol_count)
        )
        density = len(self.sample) / symbol_count / CONFIG.unit_temperature_token_count
        self._base_temperature = round(COST_PER_NAT * math.sqrt(density))
        self._kernel_inputs: dict[EncodedCiphertext, HomophonicInputs] = {}

    def run_restart(
        self, seed: int, sweep_count: int, initial_key: KeyArray | None = None
    ) -> SubstitutionCandidate:
        if initial_key is not None:
            key = self._create_initial_key(seed, initial_key)
            return self._anneal_warm_key(key, CONFIG.warm_start_temperatures, sweep_count, seed)
        is_hot = (
            sweep_count > CONFIG.hot_restart_sweep_threshold
            and len(self.ciphertext) > CONFIG.hot_restart_token_threshold
            and seed % CONFIG.hot_restart_period == 0
        )
        return self._anneal_random_key(
            seed, sweep_count, CONFIG.hot_restart_factor if is_hot else 1
        )

    def preload_scorer(self) -> None:
        preload_local_search(type(self), self.model, self.spacing)

    def rescore_candidate(
        self, candidate: SubstitutionCandidate, seed: int
    ) -> SubstitutionCandidate:
        key = self.extend_key(candidate.key, seed)
        return LocalSearch(self, candidate.vocabulary, key).create_candidate()

    def refine_candidate(
        self, candidate: SubstitutionCandidate, seed: int, should_stop: StopCondition
    ) -> SubstitutionCandidate:
        key = candidate.key if candidate.is_rescored else self.extend_key(candidate.key, seed)
        return refine_key(self, key, seed, should_stop)

    def perturb_candidate(
        self, candidate: SubstitutionCandidate, depth: int, seed: int, should_stop: StopCondition
    ) -> SubstitutionCandidate:
        return perturb_and_refine(candidate, depth, seed, should_stop)

    def anneal_candidate(
        self,
        candidate: SubstitutionCandidate,
        sweep_count: int,
        seed: int,
        should_stop: StopCondition,
    ) -> SubstitutionCandidate:
        return anneal_with_word_model(candidate, sweep_count, seed, should_stop)

    def reheat_key(self, key: KeyArray, seed: int) -> SubstitutionCandidate:
        return self._anneal_warm_key(
            key, CONFIG.reheat_temperatures, CONFIG.reheat_sweep_count, seed
        )

    def extend_key(self, key: KeyArray, seed: int) -> KeyArray:
        if self.sample is self.ciphertext:
            return key
        temperatures = create_temperatures(COST_PER_NAT, 0, CONFIG.extension_sweep_count)
        return self._run_letter_kernel(self.ciphertext, key, [(4, temperatures)], seed)[0]

    def _create_initial_key(self, seed: int, initial_key: KeyArray | None) -> KeyArray:
        """Return a copy of `initial_key`, or a random key by letter frequency, with the pins."""
        if initial_key is not None:
            return self._apply_pins(initial_key.copy())
        key, sample = np.empty(len(self.is_free), np.int32), self.sample
        letters = self.get_vocabulary().letters_by_quantile
        initialize_key(sample.symbols_by_frequency, sample.token_counts, letters, seed, key)
        return self._apply_pins(key)

    def _scale_temperatures(self, factors: tuple[float, float], sweep_count: int) -> Temperatures:
        """Return a linear schedule between two multiples of the base temperature."""
        first, last = (factor * self._base_temperature for factor in factors)
        return create_temperatures(first, last, sweep_count)

    def _anneal_random_key(
        self, seed: int, sweep_count: int, temperature_factor: float
    ) -> SubstitutionCandidate:
        base = self._base_temperature
        schedule = _create_restart_schedule(sweep_count, temperature_factor * base, base)
        return self._anneal_sample(self._create_initial_key(seed, None), schedule, seed)

    def _anneal_warm_key(
        self, key: KeyArray, factors: tuple[float, float], sweep_count: int, seed: int
    ) -> SubstitutionCandidate:
        temperatures = np.append(
            self._scale_temperatures(factors, sweep_count),
            _create_quench(CONFIG.quench_sweep_count),
        )
        return self._anneal_sample(key, [(4, temperatures)], seed)

    def _anneal_sample(
        self, key: KeyArray, schedule: AnnealingSchedule, seed: int
    ) -> SubstitutionCandidate:
        sample = self.sample
        key, kernel_cost = self._run_letter_kernel(sample, key, schedule, seed)
        class_counts = np.bincount(self.get_vocabulary().letter_classes[key], sample.token_counts)
        usage_costs = self._get_kernel_inputs(sample).usage_costs[class_counts.astype(np.intp)]
        # A sweep on 4-grams takes 1.5 times as long as one on 3-grams.
        sweep_work = sum((order - 1) / 2 * len(temperatures) for order, temperatures in schedule)
        sweep_work += CONFIG.setup_sweep_count
        steps_per_sweep = len(key) + len(sample) / CONFIG.tokens_per_step
        step_count = int(sweep_work * steps_per_sweep * CONFIG.step_scale + CONFIG.setup_steps)
        return self._create_sample_candidate(
            key, kernel_cost, sum(usage_costs.tolist()), 0.0, step_count
        )

    def _create_sample_candidate(
        self,
        key: KeyArray,
        kernel_cost: float,
        usage_cost: float,
        category_cost: float,
        step_count: int,
    ) -> SubstitutionCandidate:
        """Return `key` with its costs on the sample extrapolated to the whole text.

        `kernel_cost` is the n-gram cost plus `usage_cost`. `category_cost` is what the key's
        symbols cost more than those of letters. All three are in cost units.
        """
        ciphertext, sample = self.ciphertext, self.sample
        offset = value_usage.compute_cost_offset(sample)
        structure = self.compute_structure_costs(key)
        # The order of this sum decides ties between candidates, and so the results at a seed.
        total_cost = (kernel_cost + category_cost + offset) * len(ciphertext) / len(sample)
        total_cost = total_cost + self.constant_cost + (structure.key + structure.channel)
        scale = len(ciphertext) / len(sample)
        letter_cost = len(sample.symbols_by_frequency) * value_usage.LETTER_SYMBOL_COST
        symbol_cost = scale * (letter_cost + category_cost)
        costs = convert_costs_to_nats(
            plaintext=scale * (kernel_cost - usage_cost),
            channel=scale * (usage_cost + offset - letter_cost) + structure.channel + self.gap_cost,
            key=symbol_cost + structure.key + ciphertext.symbol_inventory_cost,
            total=total_cost,
        )
        return SubstitutionCandidate(
            self, key, costs, step_count, is_rescored=False, vocabulary=self.get_vocabulary()
        )

    def _compute_value_id_costs(
        self, vocabulary: PlaintextVocabulary, key: KeyArray
    ) -> NDArray[np.float32]:
        inputs = self._get_kernel_inputs(self.ciphertext)
        state = homophonic_annealing.create_state(inputs, vocabulary.letter_classes[key])
        costs = np.empty((len(key), CLASS_COUNT), np.float32)
        cost_table = self.model.get_cost_table(4, self.is_spaced)
        homophonic_annealing.compute_letter_costs(inputs, state, cost_table, costs.ravel())
        return costs

    def _run_letter_kernel(
        self, ciphertext: EncodedCiphertext, key: KeyArray, schedule: AnnealingSchedule, seed: int
    ) -> tuple[KeyArray, float]:
        """Anneal `key` on `ciphertext`; return the new key and its cost in the last phase."""
        inputs, vocabulary = self._get_kernel_inputs(ciphertext), self.get_vocabulary()
        state = homophonic_annealing.create_state(inputs, vocabulary.letter_classes[key])
        cost = 0.0
        for order, temperatures in schedule:
            cost_table = self.model.get_cost_table(order, self.is_spaced)
            cost = homophonic_annealing.anneal_key(
                inputs, state, cost_table, temperatures, seed + order
            )
        return np.where(self.is_free, vocabulary.indices_by_value_id[state.key], key), cost

    def _get_kernel_inputs(self, ciphertext: EncodedCiphertext) -> HomophonicInputs:
        if ciphertext not in self._kernel_inputs:
            first_class = 0 if self.spacing is Spacing.SIGNS else 1  # Class 0 is the word space.
            allowed_classes = range(first_class, int(self.model.letter_classes.max()) + 1)
            self._kernel_inputs[ciphertext] = build_homophonic_inputs(
                ciphertext, self.spacing is Spacing.GAPS, allowed_classes, self.is_free
            )
        return self._kernel_inputs[ciphertext]


def create_temperatures(first: float, last: float, sweep_count: int) -> Temperatures:
    """Return a linear cooling schedule from `first` to `last`, both in cost units."""
    return np.linspace(first, last, sweep_count, dtype=np.float32)


def _create_quench(sweep_count: int) -> Temperatures:
    return create_temperatures(CONFIG.quench_temperature * COST_PER_NAT, 0, sweep_count)


@lru_cache(maxsize=512)
def _create_restart_schedule(
    sweep_count: int, trigram_base: float, quadgram_base: float
) -> AnnealingSchedule:
    """Return the phases of a restart from a random key, given each phase's base temperature.

    3-grams stay in the processor's cache and are smoother; 4-grams then discriminate better.
    """
    first, last = CONFIG.trigram_temperatures
    boost, boost_offset = CONFIG.short_restart_boost
    first += boost / (sweep_count + boost_offset)
    trigram_phase = create_temperatures(first * trigram_base, last * trigram_base, sweep_count)

    first, last = CONFIG.quadgram_temperatures
    slope, offset = CONFIG.quadgram_sweep_divisor
    quadgram_count = sweep_count * sweep_count // (slope * sweep_count + offset)
    cooling = create_temperatures(first * quadgram_base, last * quadgram_base, quadgram_count)
    is_short = sweep_count < CONFIG.short_restart_sweep_count
    quench = _create_quench(CONFIG.quench_sweep_count - is_short)
    return [(3, trigram_phase), (4, np.append(cooling, quench))]
