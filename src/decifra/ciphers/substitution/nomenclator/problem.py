"""The search for a nomenclator in one segmentation, language and key profile."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints, KeyTable
from decifra.ciphers.substitution.nomenclator.belief_propagation import Beliefs, PropagationSchedule
from decifra.ciphers.substitution.nomenclator.code_layout import list_layouts
from decifra.ciphers.substitution.nomenclator.order_prior import NO_BIAS, OrderBias
from decifra.ciphers.substitution.nomenclator.refinement import WordSearch
from decifra.ciphers.substitution.nomenclator.token_table import build_token_table
from decifra.ciphers.substitution.nomenclator.unit_search import UnitSearch
from decifra.ciphers.substitution.nomenclator.value_space import ValueKey, ValueSpace
from decifra.ciphers.substitution.problem import CONFIG as PROBLEM_CONFIG
from decifra.keys import expand_doubling_signs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.models.units.inventory import Category, load_inventory
from decifra.models.units.lexicon import Lexicon, load_word_automaton
from decifra.models.units.profiles import KeyProfile
from decifra.models.units.unit_model import load_unit_model
from decifra.search.candidate import Candidate, CostBreakdown
from decifra.search.protocols import Evidence, SearchProblem, StopCondition


@dataclass(frozen=True)
class NomenclatorConfig:
    """The tuning constants of a problem's moves.

    A pair of temperatures is the first and the last of a linear schedule. Those over units are
    multiples of the text's base temperature, and those under the word model are in nats.
    """

    iteration_count: int = 15
    warm_iteration_count: int = 7
    max_triple_work: int = 600_000
    """A first start uses triples if the tokens times the units are fewer than this."""
    propagation_noise: float = 1.0
    order_biases: tuple[OrderBias, ...] = (NO_BIAS, (0.01, 0.2, 1.0), (0.001, 0.05, 1.0))
    """Starts take these in turn. To assume some order finds it where the evidence is weak."""
    belief_weight: float = 0.7
    """Of the log beliefs, in the annealing over units that follows half of the propagations."""
    min_belief: float = 1e-4

    cold_start_temperatures: tuple[float, float] = (1.0, 0.5)
    temperature_jitter: float = 0.15
    warm_start_temperatures: tuple[float, float] = (0.7, 0.45)
    warm_sweep_count: int = 250
    reheat_sweeps_per_depth: int = 60

    start_sweep_counts: tuple[int, int] = (8, 30)
    """Under the word model, after a quick start and after a thorough one."""
    descent_temperatures: tuple[float, float] = (0.8, 0.0)
    descent_sweep_count: int = 3
    annealing_temperature_range: tuple[float, float] = (1.0, 1.7)
    annealing_final_factor: float = 0.7
    count_exponent_range: tuple[float, float] = (0.2, 0.55)
    """Annealing under the word model draws its first temperature and its `count_exponent`."""

    setup_steps_per_unit: int = 4000
    """The work of loading a unit model's tables, in budget steps."""


CONFIG = NomenclatorConfig()


def _never_stop() -> bool:
    return False


@dataclass(frozen=True, eq=False)
class NomenclatorCandidate(Candidate[ValueKey]):
    """A key of values of its problem's `space`. Its costs are always under the word model."""

    problem: NomenclatorProblem
    order_cost: float
    """The part of the key's cost that the order of the codes accounts for; at most 0."""
    belief_log_ratio: float | None = None
    """`Beliefs.log_likelihood_ratio`, if the key came from beliefs that started without one."""

    @cached_property
    def subword_fraction(self) -> float:
        """The fraction of the tokens that stand for a known value of several letters."""
        categories = self.problem.space.categories[self.key]
        is_subword = (categories > Category.LETTER) & (categories < Category.UNKNOWN)
        counts = self.problem.ciphertext.token_counts
        return float(counts @ is_subword[: len(counts)] / counts.sum())

    def has_language_of(self, other: NomenclatorCandidate) -> bool:
        """Return whether both are in one language, of whatever century."""
        return self.problem.model.file == other.problem.model.file

    def get_key_table(self) -> dict[str, str | None]:
        """Return the plaintext value of each code."""
        values = self.problem.space.decode_key(self.key)
        return dict(zip(self.problem.ciphertext.codes, values, strict=True))


@dataclass(eq=False)
class NomenclatorProblem(SearchProblem[ValueKey, NomenclatorCandidate]):
    """It holds no large table, since a search has hundreds of problems."""

    ciphertext: EncodedCiphertext
    model: LanguageModel
    profile: KeyProfile
    hints: Hints = field(default_factory=Hints)
    layout_index: int = 0
    """The layout of the codes that a cold start assumes. Later moves take the best one."""

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.from_model(self.model)

    @cached_property
    def space(self) -> ValueSpace:
        table = build_token_table(self.ciphertext, self.model.language)
        return ValueSpace(load_inventory(self.lexicon), table, self.hints)

    def preload_scorer(self) -> None:
        load_unit_model(self.lexicon, self.profile)
        load_word_automaton(self.lexicon)

    def create_unit_search(self) -> UnitSearch:
        search = UnitSearch(self.space, load_unit_model(self.lexicon, self.profile))
        search.step_count += CONFIG.setup_steps_per_unit * len(search.model)
        return search

    def run_restart(
        self, seed: int, sweep_count: int, initial_key: ValueKey | None = None
    ) -> NomenclatorCandidate:
        if initial_key is not None:
            return self._reheat_key(initial_key, sweep_count, seed, _never_stop)
        return self.anneal_random_key(sweep_count, seed, _never_stop)

    def start_from_beliefs(
        self, attempt_index: int, is_thorough: bool, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Find a key by belief propagation. Later attempts lead it to other fixed points."""
        units, layout = self.create_unit_search(), list_layouts(self.ciphertext)[self.layout_index]
        bias = CONFIG.order_biases[attempt_index % len(CONFIG.order_biases)]
        noise = CONFIG.propagation_noise * bool(attempt_index)
        is_small = len(self.ciphertext) * self.profile.unit_count < CONFIG.max_triple_work
        schedule = PropagationSchedule(CONFIG.iteration_count, is_thorough or is_small, noise, seed)
        beliefs = units.compute_beliefs(
            units.create_order_prior(layout, bias), schedule, should_stop
        )
        candidate = self._follow_beliefs(
            units, beliefs, bool(attempt_index % 2), is_thorough, seed, should_stop
        )
        return replace(candidate, belief_log_ratio=beliefs.log_likelihood_ratio)

    def anneal_random_key(
        self, sweep_count: int, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Find a key by hot annealing, which opens some keys without order that beliefs do not."""
        units = self.create_unit_search()
        tables = units.create_key_tables(units.fit_mark_prior(None))
        factor = 1 + CONFIG.temperature_jitter * random.Random(seed).uniform(-1, 1)
        first, last = (factor * value for value in CONFIG.cold_start_temperatures)
        key = units.anneal_key(
            units.draw_key(seed), tables, (first, last), sweep_count, seed, should_stop
        )
        return self._descend(WordSearch(units, units.convert_to_values(key)), seed, should_stop)

    def propagate_candidates(
        self, candidates: Sequence[NomenclatorCandidate], seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Propagate beliefs near `candidates`, which frees the rare symbols from their errors.

        Half the time their words are forgotten, so that a whole list can fall into order.
        """
        units, keys = self.create_unit_search(), [*map(self.transfer_key, candidates)]
        schedule = PropagationSchedule(CONFIG.warm_iteration_count, uses_triples=True)
        rng, layout = random.Random(seed), units.fit_order_prior(keys[0]).layout
        prior = units.create_order_prior(layout, rng.choice(CONFIG.order_biases))
        beliefs = units.compute_beliefs(prior, schedule, should_stop, keys, rng.random() < 0.5)
        return self._follow_beliefs(
            units, beliefs, bool(seed % 2), True, seed, should_stop, keys[0]
        )

    def rescore_candidate(self, candidate: NomenclatorCandidate, seed: int) -> NomenclatorCandidate:
        return candidate

    def refine_candidate(
        self, candidate: NomenclatorCandidate, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Offer the whole inventory to the symbols that may be words, and descend."""
        search = WordSearch(self.create_unit_search(), candidate.key)
        if not should_stop():
            search.search_inventory(seed)
        refined = self._descend(search, seed, should_stop)
        is_better = refined.cost <= candidate.cost
        return refined if is_better else replace(candidate, step_count=refined.step_count)

    def perturb_candidate(
        self, candidate: NomenclatorCandidate, depth: int, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Reheat over the units. `candidate` may be of any problem of this family."""
        sweep_count = CONFIG.reheat_sweeps_per_depth * depth
        return self._reheat_key(self.transfer_key(candidate), sweep_count, seed, should_stop)

    def anneal_candidate(
        self,
        candidate: NomenclatorCandidate,
        sweep_count: int,
        seed: int,
        should_stop: StopCondition,
    ) -> NomenclatorCandidate:
        key = self.transfer_key(candidate)
        search = WordSearch(self.create_unit_search(), key, key)
        return self._anneal_words(search, sweep_count, seed, should_stop)

    def descend_from_table(
        self, key_table: KeyTable, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Return a local optimum near the key that has the values of `key_table`."""
        key = self.space.import_key(key_table)
        return self._descend(WordSearch(self.create_unit_search(), key, key), seed, should_stop)

    def transfer_key(self, candidate: NomenclatorCandidate) -> ValueKey:
        source = candidate.problem
        has_same_values = (source.ciphertext, source.lexicon) == (self.ciphertext, self.lexicon)
        if has_same_values and source.hints is self.hints:
            return candidate.key
        return self.space.import_key(candidate.get_key_table())

    def compute_similarity(
        self, first: NomenclatorCandidate, second: NomenclatorCandidate
    ) -> float:
        first_values, second_values = (
            np.array(self.space.decode_key(candidate.key), object) for candidate in (first, second)
        )
        return self.ciphertext.compute_agreement(first_values, second_values)

    def compute_evidence(self, cost: float) -> Evidence:
        """The costs count repeats once already. The entries of a key file are free."""
        codes, token_count = self.ciphertext.codes, self.space.table.scored_count
        entry_cost = PROBLEM_CONFIG.key_entry_cost
        log_ratio = self.ciphertext.null_model_cost / COST_PER_NAT - cost
        log_ratio += entry_cost * len(self.hints.key_file_codes.intersection(codes))
        parameter_count = max(len(codes), token_count / PROBLEM_CONFIG.max_tokens_per_symbol)
        return Evidence(
            log_likelihood_ratio=log_ratio,
            log_ratio_per_token=(log_ratio + entry_cost * len(codes)) / token_count,
            log_ratio_per_symbol=log_ratio / parameter_count,
            token_count=token_count,
        )

    def decrypt_tokens(self, candidate: NomenclatorCandidate) -> list[str | None]:
        values = self.space.decode_key(candidate.key)
        return expand_doubling_signs([values[s] for s in self.ciphertext.symbols.tolist()])

    def create_candidate(self, search: WordSearch) -> NomenclatorCandidate:
        """Return the key of `search`. Tokens that are not scored cost what the null model says."""
        ciphertext, costs = self.ciphertext, search.costs
        inventory_cost = ciphertext.symbol_inventory_cost / COST_PER_NAT
        unscored_cost = ciphertext.null_model_cost / COST_PER_NAT - inventory_cost
        unscored_cost -= self.space.table.null_model_cost
        breakdown = CostBreakdown.from_parts(
            plaintext=float(costs.plaintext + unscored_cost),
            channel=float(costs.channel),
            key=float(costs.entries + costs.order + inventory_cost),
        )
        step_count = search.step_count + search.units.step_count
        return NomenclatorCandidate(self, search.key, breakdown, step_count, True, costs.order)

    def _follow_beliefs(
        self,
        units: UnitSearch,
        beliefs: Beliefs,
        anneals_units: bool,
        is_thorough: bool,
        seed: int,
        should_stop: StopCondition,
        earlier_key: ValueKey | None = None,
    ) -> NomenclatorCandidate:
        """Return a local optimum near `beliefs`. The words of `earlier_key` stay on offer."""
        key = units.convert_to_values(beliefs.probabilities.argmax(axis=1))
        if anneals_units:
            costs = np.log(beliefs.probabilities + CONFIG.min_belief, dtype=np.float32)
            costs *= -CONFIG.belief_weight
            tables = units.create_key_tables(units.fit_mark_prior(key), costs)
            schedule = CONFIG.warm_start_temperatures, CONFIG.warm_sweep_count
            key = units.convert_to_values(
                units.anneal_key(units.convert_to_units(key), tables, *schedule, seed, should_stop)
            )
        search = WordSearch(units, key, earlier_key)
        return self._anneal_words(search, CONFIG.start_sweep_counts[is_thorough], seed, should_stop)

    def _anneal_words(
        self, search: WordSearch, sweep_count: int, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        rng = random.Random(seed)
        first = rng.uniform(*CONFIG.annealing_temperature_range)
        temperatures = first, CONFIG.annealing_final_factor * first
        exponent = rng.uniform(*CONFIG.count_exponent_range)
        search.anneal_key(temperatures, sweep_count, seed, should_stop, exponent)
        return self._descend(search, seed + sweep_count, should_stop)

    def _descend(
        self, search: WordSearch, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        schedule = CONFIG.descent_temperatures, CONFIG.descent_sweep_count
        search.anneal_key(*schedule, seed, should_stop)
        return self.create_candidate(search)

    def _reheat_key(
        self, key: ValueKey, sweep_count: int, seed: int, should_stop: StopCondition
    ) -> NomenclatorCandidate:
        """Melt `key` almost, with the order that it shows. Its words stay on offer afterwards."""
        rng, units = random.Random(seed), self.create_unit_search()
        _, costs = units.fit_order_prior(key).compute_class_costs(units.proxies[key])
        tables = units.create_key_tables(units.fit_mark_prior(key), costs[:, : len(units.model)])
        factor = 1 + CONFIG.temperature_jitter * rng.uniform(-1, 1)
        first, last = CONFIG.warm_start_temperatures
        annealed = units.anneal_key(
            units.convert_to_units(key),
            tables,
            (factor * first, last),
            sweep_count,
            seed,
            should_stop,
        )
        search = WordSearch(units, units.convert_to_values(annealed), key)
        return self._descend(search, seed, should_stop)
