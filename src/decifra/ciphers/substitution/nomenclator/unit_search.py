"""Finds a key over the units of one `UnitModel`, from nothing or from an earlier key."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator import annealing
from decifra.ciphers.substitution.nomenclator.belief_propagation import (
    Beliefs,
    PropagationSchedule,
    propagate_beliefs,
)
from decifra.ciphers.substitution.nomenclator.code_layout import (
    CodeLayout,
    link_marks,
    list_layouts,
)
from decifra.ciphers.substitution.nomenclator.mark_prior import MarkPrior
from decifra.ciphers.substitution.nomenclator.order_prior import NO_BIAS, OrderBias, OrderPrior
from decifra.ciphers.substitution.nomenclator.usage_prior import (
    compute_symbol_priors,
    compute_usage_costs,
)
from decifra.ciphers.substitution.nomenclator.value_space import ValueKey, ValueSpace
from decifra.kernels.simd import LANE_COUNT
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.inventory import Category
from decifra.models.units.unit_model import WORD_CONTEXT, UnitModel, quantize_ratios
from decifra.search.protocols import StopCondition

type UnitKey = NDArray[np.int32]  # [symbol of a `TokenTable`]: a unit


@dataclass(frozen=True)
class UnitSearchConfig:
    """The tuning constants of annealing over units."""

    temperature_scale: float = 1.15
    temperature_exponent: float = 0.68
    """The base temperature in nats is the scale times the tokens per symbol to this power. Wrong
    keys are liquid at it, and the right one is solid."""
    count_exponent: float = 0.25
    """A symbol's temperature grows with its tokens to this power, so that frequent ones move."""
    symbol_prior_exponent: float = 0.4
    """Heat also flattens the prior of a rare symbol, so this much of it is added again."""
    max_prior_ratio: float = 2e4
    """The ratio that has the cost 0, so that the priors can use the whole range of a byte."""
    max_word_factor: float = 1.4
    free_word_count: float = 10.0
    """Whole words may have this multiple of their usual tokens, and this many more, at no cost."""
    key_attraction: float = 3.0
    """An earlier key multiplies its values' priors by this, times the root of their counts."""
    quench_sweep_count: int = 30
    sweeps_per_stop_check: int = 100

    # The work in budget steps, fitted to the running time.
    symbol_work: int = 12
    sweep_work_per_step: int = 200
    propagation_work_per_step: int = 1200
    setup_steps_per_unit: int = 3000


CONFIG = UnitSearchConfig()

_NO_OUTPUT = np.empty(0, np.float32)


class UnitSearch:
    """The tables for one text and one unit model. One thread owns it."""

    def __init__(self, space: ValueSpace, model: UnitModel) -> None:
        self.space, self.model, self.step_count = space, model, 0
        counts = space.table.tokens.counts
        self._density = space.table.scored_count / np.count_nonzero(counts)
        self.base_temperature = (
            CONFIG.temperature_scale * self._density**CONFIG.temperature_exponent
        )
        self.proxies = space.compute_proxies(model)
        self.units_by_value = model.units[self.proxies]
        self.mark_links = link_marks(space.table.ciphertext)
        self._workspace = annealing.create_workspace(space.table.tokens, len(model))
        work = len(space.table.tokens.symbols) + CONFIG.symbol_work * len(counts)
        self._sweep_steps = len(model) * work // CONFIG.sweep_work_per_step

    @cached_property
    def _text(self) -> annealing.TextTables:
        model, table = self.model, self.space.table
        counts, token_count = table.tokens.counts, table.scored_count
        self.step_count += CONFIG.setup_steps_per_unit * len(model)
        usage, indices = compute_usage_costs(model, token_count), np.arange(len(model))
        class_starts = np.searchsorted(model.contexts, model.contexts)
        word_count = token_count * model.frequencies[model.contexts == WORD_CONTEXT].sum()
        by_count = np.argsort(-counts, kind="stable")
        return annealing.TextTables(
            model.contexts,
            indices[(indices - class_starts) % LANE_COUNT == 0].astype(np.int32),
            model.unit_rows,
            model.context_rows,
            usage.token_costs,
            usage.symbol_costs,
            float(CONFIG.max_word_factor * word_count + CONFIG.free_word_count),
            by_count[self.space.is_free[by_count]].astype(np.int32),
            ((counts / (2 * self._density)) ** CONFIG.count_exponent).astype(np.float32),
        )

    @cached_property
    def symbol_priors(self) -> NDArray[np.float32]:
        """[symbol, unit]: the probability given only the symbol's count, or its pin."""
        priors = compute_symbol_priors(self.model, self.space.table.tokens.counts)
        fixed = np.flatnonzero(~self.space.is_free)
        priors[fixed] = priors.min() ** 2
        priors[fixed, self.units_by_value[self.space.fixed_key[fixed]]] = 1
        return priors

    def draw_key(self, seed: int) -> UnitKey:
        """Return a key drawn from `symbol_priors`."""
        draws = np.random.default_rng(seed).random((len(self.symbol_priors), 1))
        units = np.count_nonzero(self.symbol_priors.cumsum(axis=1)[:, :-1] < draws, axis=1)
        return self.convert_to_units(self.convert_to_values(units))

    def create_order_prior(self, layout: CodeLayout, bias: OrderBias = NO_BIAS) -> OrderPrior:
        counts = self.space.table.tokens.counts
        probabilities = self.symbol_priors[counts > 0].mean(axis=0)
        return OrderPrior(self.model, layout, counts, probabilities, bias)

    def fit_order_prior(self, key: ValueKey) -> OrderPrior:
        """Return the prior of the layout that explains `key` best."""
        priors = map(self.create_order_prior, list_layouts(self.space.table.ciphertext))
        return max(priors, key=lambda prior: prior.compute_log_ratio(self.proxies[key]))

    def fit_mark_prior(self, key: ValueKey | None) -> MarkPrior:
        """Return the prior that explains `key`, or the one for an unknown key."""
        if key is None:
            return MarkPrior.create_initial(self.model, self.mark_links)
        return MarkPrior.fit_key(self.model, self.mark_links, self.proxies[key])

    def compute_beliefs(
        self,
        order_prior: OrderPrior,
        schedule: PropagationSchedule,
        should_stop: StopCondition,
        keys: Sequence[ValueKey] = (),
        forgets_words: bool = False,
    ) -> Beliefs:
        """Return the result of `propagate_beliefs`, drawn towards any of `keys`."""
        table, priors = self.space.table, self.symbol_priors.copy()
        attractions = 1 + CONFIG.key_attraction * np.sqrt(table.tokens.counts) / max(1, len(keys))
        for key in keys:
            units = self.convert_to_units(key)
            is_word = np.isin(self.model.categories[units], range(Category.FRAGMENT, Category.NULL))
            symbols = np.flatnonzero(~(is_word & forgets_words))
            priors[symbols, units[symbols]] *= attractions[symbols]
        marks = self.fit_mark_prior(keys[0] if keys else None)
        beliefs = propagate_beliefs(table, priors, order_prior, marks, schedule, should_stop)
        self.step_count += beliefs.work // CONFIG.propagation_work_per_step
        return beliefs

    def convert_to_units(self, key: ValueKey) -> UnitKey:
        return np.asarray(self.units_by_value[key], np.int32)

    def convert_to_values(self, key: NDArray[np.integer]) -> ValueKey:
        return self.space.apply_pins(self.model.values[key])

    def create_key_tables(
        self, marks: MarkPrior, costs: NDArray[np.float32] | None = None
    ) -> annealing.KeyTables:
        """Return the tables for annealing. `costs` are more nats for each [symbol, unit]."""
        priors, links = self.symbol_priors, marks.links
        ratios = priors**CONFIG.symbol_prior_exponent
        if costs is not None:
            ratios *= np.exp(costs.min(axis=1, keepdims=True) - costs)
        ratios *= CONFIG.max_prior_ratio / ratios.max(axis=1, keepdims=True)
        rows = [quantize_ratios(matrix) for matrix in marks.unit_ratios]
        _, others, mark_indices, is_plain = links.incident_edges.T
        return annealing.KeyTables(
            quantize_ratios(ratios + np.float32(1e-9)).ravel(),
            np.array([side for matrix in rows for side in (matrix, matrix.T)], np.uint8).ravel(),
            np.pad(links.incident_offsets, (0, len(priors) - links.symbol_count), "edge"),
            np.column_stack([others, 2 * mark_indices + is_plain]).astype(np.int32),
        )

    def anneal_key(
        self,
        key: UnitKey,
        tables: annealing.KeyTables,
        temperatures: tuple[float, float],
        sweep_count: int,
        seed: int,
        should_stop: StopCondition,
    ) -> UnitKey:
        """Cool `key` between the two multiples of the base temperature, and then quench it."""
        key, schedule = key.copy(), np.linspace(*temperatures, sweep_count)
        phases = np.array_split(schedule, 1 + sweep_count // CONFIG.sweeps_per_stop_check)
        for index, phase in enumerate(phases):
            if not should_stop():
                self._run_kernel(key, tables, self.base_temperature * phase, seed + index)
        quench = np.linspace(temperatures[1], 0, min(sweep_count, CONFIG.quench_sweep_count))
        self._run_kernel(key, tables, self.base_temperature * quench, seed - 1)
        return key

    def compute_unit_costs(self, key: UnitKey, tables: annealing.KeyTables) -> NDArray[np.float32]:
        """Return the nats of each unit for each symbol over the best, given the rest of `key`."""
        costs = np.zeros((len(key), len(self.model)), np.float32)
        self._run_kernel(key, tables, np.zeros(1), 0, costs.ravel())
        costs -= costs.min(axis=1, keepdims=True)
        return costs / np.float32(COST_PER_NAT)

    def _run_kernel(
        self,
        key: UnitKey,
        tables: annealing.KeyTables,
        temperatures: NDArray[np.float64],
        seed: int,
        output: NDArray[np.float32] = _NO_OUTPUT,
    ) -> None:
        tokens = self.space.table.tokens
        annealing.anneal_units(
            tokens, self._text, tables, key, self._workspace, temperatures, seed, output
        )
        self.step_count += self._sweep_steps * len(temperatures)
