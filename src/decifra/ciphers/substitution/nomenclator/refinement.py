"""Improves a key under the word model, with every entry of the inventory on offer."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator import word_sampler, word_scorer
from decifra.ciphers.substitution.nomenclator.annealing import KeyTables
from decifra.ciphers.substitution.nomenclator.mark_prior import list_marked_values
from decifra.ciphers.substitution.nomenclator.unit_search import UnitSearch
from decifra.ciphers.substitution.nomenclator.usage_prior import CONFIG as USAGE_CONFIG
from decifra.ciphers.substitution.nomenclator.value_prior import (
    compute_insertion_cost,
    fit_entry_usage,
)
from decifra.ciphers.substitution.nomenclator.value_space import ValueKey
from decifra.ciphers.substitution.nomenclator.word_sampler import NO_CANDIDATE, Proposals
from decifra.ciphers.substitution.nomenclator.word_scorer import Event
from decifra.documents import Separator
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.units.inventory import Category, Inventory
from decifra.models.units.lexicon import load_word_automaton
from decifra.search.protocols import StopCondition


@dataclass(frozen=True)
class RefinementConfig:
    """The tuning constants of refinement. Costs and temperatures are in nats."""

    word_model_weight: float = 0.92
    """The unit model has the rest of the weight in a move, and knows how scribes divide words."""
    order_weight: float = 0.9
    """Of the order's saving in a key's cost. A wrong key can be put in order at will, and there are
    far fewer such keys near it than near one without order."""
    error_cost: float = 4.2
    """No token costs more than its value's frequency and this, because scribes and readers err."""
    event_costs: tuple[float, ...] = (1.5, 2.5, 1.0, 0.5, 0.4, -0.2, 0.8, 2.0, 2.5)
    """One for each `Event`."""
    min_space_fraction: float = 0.08
    """In a text with fewer codes for the space, an unmarked word boundary costs nothing."""
    unspaced_word_start_cost: float = 3.0
    """Of a word that goes on across the edge of cleartext."""
    separator_prior_count: float = 10.0
    unknown_concentration: float = 25.0
    first_null_cost: float = 1.0
    first_space_cost: float = 6.0
    pinned_text_frequency: float = 1e-3

    proposal_count: int = 12
    proposal_noise: tuple[float, float] = (1.3, 0.7)
    proposal_margin: tuple[float, float] = (11.0, 5.0)
    """The unit model proposes values with noise, and within a margin of its best. With (a, b), the
    noise is at least a and the margin starts at a; both grow by b times the root of the count."""
    pooled_entry_cost: float = 2.0
    """What the unit model is taken to charge for one of the entries that it pools as unknown."""
    suggestion_count: int = 4
    """The entries of the whole inventory that a symbol keeps as proposals."""
    searched_entry_count: int = 300
    word_symbol_margin: tuple[float, float] = (5.0, 0.5)
    """With (a, b), the inventory is searched for a symbol of n tokens if an unknown word is within
    a + b * n of the unit model's best."""
    taken_entry_cost: float = 3.0
    spelled_entry_cost: float = 0.8
    """These two only rank the entries to be searched."""
    suggestion_margin: float = 9.0
    sweeps_per_fit: int = 3

    # The work in budget steps, fitted to the running time.
    steps_per_token: int = 16
    steps_per_sweep: int = 60_000
    steps_per_fit: int = 150_000
    order_states_per_step: int = 3
    steps_per_ranked_entry: int = 4


CONFIG = RefinementConfig()


class KeyCosts(NamedTuple):
    """The description length of the scored tokens, in nats."""

    plaintext: float
    channel: float
    entries: float
    order: float


class WordSearch:
    """A key under modification, with the word model's trellis for it. One thread owns it."""

    def __init__(self, units: UnitSearch, key: ValueKey, other_key: ValueKey | None = None) -> None:
        """Start at a copy of `key`. The values of `other_key` are proposed in every sweep."""
        self.units, self.space, self.key = units, units.space, key.copy()
        inventory, self._tokens = units.space.inventory, units.space.table.tokens
        self._unknown_value, self._setup_steps = inventory.unknown_value, 0
        self._free_symbols = np.flatnonzero(self.space.is_free).astype(np.int32)
        self.suggestions = np.full((len(key), CONFIG.suggestion_count), NO_CANDIDATE, np.int32)
        if other_key is not None:
            is_entry = other_key < len(inventory)
            self.suggestions[is_entry, 0] = other_key[is_entry]
        frequencies = np.full(len(self.space.categories), CONFIG.pinned_text_frequency)
        frequencies[: len(inventory)] = units.model.entry_frequencies
        self._tables = word_scorer.ScorerTables(
            load_word_automaton(inventory.lexicon),
            self.space.letter_codes,
            self.space.categories,
            (COST_PER_NAT * (CONFIG.error_cost - np.log(frequencies))).astype(np.int32),
            np.zeros((len(frequencies), len(inventory.lexicon.alphabet)), np.int16),
            np.zeros((len(Separator), 2), np.int64),
            np.rint(COST_PER_NAT * np.array(CONFIG.event_costs)).astype(np.int64),
        )
        unspaced_cost = COST_PER_NAT * CONFIG.unspaced_word_start_cost
        self._tables.separator_costs[Separator.BREAK, 0] = unspaced_cost
        self._trellis = word_scorer.create_trellis(self._tokens)
        self.word_starts = np.zeros(len(self._tokens.symbols), np.bool)
        self.order_prior = units.fit_order_prior(key)
        self.costs = self.fit_priors()

    @property
    def step_count(self) -> int:
        """The work so far, without that of `units`."""
        return self._setup_steps + CONFIG.steps_per_token * int(self._trellis.scored_count[0])

    def fit_priors(self) -> KeyCosts:
        """Fit the priors to the current key, and return its description length."""
        space, tables, tokens, key = self.space, self._tables, self._tokens, self.key
        inventory, token_count = space.inventory, space.table.scored_count
        self._setup_steps += CONFIG.steps_per_fit
        counts = np.bincount(key, tokens.counts, len(space.categories)).astype(np.int64)
        has_spaces = counts[inventory.space_value] > CONFIG.min_space_fraction * token_count
        boundary_cost = CONFIG.event_costs[Event.UNMARKED_BOUNDARY] * has_spaces
        tables.event_costs[Event.UNMARKED_BOUNDARY] = COST_PER_NAT * boundary_cost
        tables.extension_costs[:] = 0
        word_scorer.score_tokens(tables, tokens, key, self._trellis, self.word_starts)
        plaintext_cost = self._trellis.costs[space.table.cipher_positions].sum() / COST_PER_NAT

        spelled_counts = np.zeros_like(counts)
        word_scorer.count_spelled_entries(
            tables, tokens, key, self.word_starts, inventory.trie, spelled_counts
        )
        entries = slice(len(inventory))
        self.usage = usage = fit_entry_usage(inventory, counts[entries], spelled_counts[entries])
        extensions, prefixes, last_codes = _list_extensions(inventory)
        skip_costs = -np.log1p(-(usage.presence * usage.use_rates)[extensions])
        tables.extension_costs[prefixes, last_codes] = np.rint(COST_PER_NAT * skip_costs)
        self._fit_separator_costs()
        word_scorer.score_tokens(tables, tokens, key, self._trellis, self.word_starts)

        self._priors = priors = self._create_value_priors(counts, spelled_counts)
        channel_cost = space.table.repetition_cost
        channel_cost -= np.log(priors.concentrations[key]) @ (tokens.counts > 0)
        for value in np.flatnonzero(counts).tolist():
            concentration = priors.concentrations[value]
            channel_cost += math.lgamma(concentration + counts[value]) - math.lgamma(concentration)
        for value in (len(inventory), inventory.null_value):
            channel_cost += compute_insertion_cost(int(counts[value]), token_count)
        entry_cost = usage.cost + CONFIG.first_space_cost * bool(counts[inventory.space_value])
        self.costs = KeyCosts(plaintext_cost, channel_cost, entry_cost, self._fit_order_prior())
        return self.costs

    def anneal_key(
        self,
        temperatures: tuple[float, float],
        sweep_count: int,
        seed: int,
        should_stop: StopCondition,
        count_exponent: float = 0.0,
    ) -> None:
        """Run sweeps from the first to the last of `temperatures`, and fit the priors.

        A symbol's temperature grows with its tokens to the power `count_exponent`.
        """
        factors = np.maximum(self._tokens.counts, 1.0) ** count_exponent
        for index, temperature in enumerate(np.linspace(*temperatures, sweep_count).tolist()):
            if should_stop():
                break
            if index and index % CONFIG.sweeps_per_fit == 0:
                self.fit_priors()
            self.run_sweep(temperature * factors, seed + index)
        self.fit_priors()

    def run_sweep(
        self, temperature: float | NDArray[np.float64], seed: int, exact_margin: float = 0.0
    ) -> Proposals:
        """Resample each free symbol among the unit model's proposals; return them with costs."""
        model, unit_costs = self.units.model, self.compute_unit_costs()
        symbols = np.random.default_rng(seed).permutation(self._free_symbols)
        costs, root_counts = unit_costs[symbols], np.sqrt(self._tokens.counts[symbols])
        costs[:, model.categories == Category.UNKNOWN] = np.inf
        min_noise, noise_slope = CONFIG.proposal_noise
        units = np.empty((len(symbols), CONFIG.proposal_count), np.int32)
        noise_scales = np.maximum(min_noise, noise_slope * root_counts)
        word_sampler.select_lowest_costs(
            costs, noise_scales, seed, units, np.empty(CONFIG.proposal_count)
        )
        min_margin, margin_slope = CONFIG.proposal_margin
        margins = min_margin + margin_slope * root_counts[:, None]
        is_close = np.take_along_axis(costs, units, axis=1) < margins
        proposed = np.where(is_close, model.values[units], NO_CANDIDATE)
        suggested = self.suggestions[symbols]
        suggested[(suggested[:, :, None] == proposed[:, None, :]).any(axis=2)] = NO_CANDIDATE
        values = np.column_stack([np.full(len(symbols), self._unknown_value), proposed, suggested])
        return self._sample_values(symbols, values, unit_costs, temperature, exact_margin, seed)

    def search_inventory(self, seed: int) -> Proposals:
        """Try the likeliest entries of the whole inventory for each symbol that may be a word.

        They are ranked by frequency and by alphabetical position among the neighbouring codes. The
        best become `suggestions`.
        """
        model, categories, priors = self.units.model, self.space.categories, self._priors
        unit_costs, counts = self.compute_unit_costs(), self._tokens.counts
        min_margin, margin_slope = CONFIG.word_symbol_margin
        unknown_costs = unit_costs[:, model.units[self._unknown_value]]
        may_be_word = unknown_costs < min_margin + margin_slope * counts
        may_be_word |= np.isin(categories[self.key], (Category.WORD, Category.UNKNOWN))
        symbols = np.flatnonzero(may_be_word & self.space.is_free).astype(np.int32)
        is_offered = self.space.inventory.entry_categories > Category.OPEN_SYLLABLE
        entries = np.flatnonzero(is_offered).astype(np.int32)
        expected_counts = self.space.table.scored_count * model.entry_frequencies[entries]
        entry_costs = np.log1p(expected_counts) - np.log(self.usage.presence_priors[entries])
        entry_costs += CONFIG.taken_entry_cost * (priors.token_counts[entries] > 0)
        entry_costs += CONFIG.spelled_entry_cost * np.log1p(priors.spelled_counts[entries])
        costs = entry_costs + counts[symbols, None] * np.log1p(1 / expected_counts)
        word_sampler.add_order_costs(self._order_tables, self.key, symbols, entries, costs)
        self._setup_steps += CONFIG.steps_per_ranked_entry * costs.size
        values = entries[np.argsort(costs, axis=1)[:, : CONFIG.searched_entry_count]]
        proposals = self._sample_values(
            symbols, values, unit_costs, 0.0, CONFIG.suggestion_margin, seed
        )
        is_entry = (proposals.values >= 0) & (proposals.values < self._unknown_value)
        ranked = np.argsort(np.where(is_entry, proposals.costs, np.inf), axis=1)
        best = np.take_along_axis(np.where(is_entry, proposals.values, NO_CANDIDATE), ranked, 1)
        self.suggestions[symbols, : best.shape[1]] = best[:, : CONFIG.suggestion_count]
        return proposals

    @cached_property
    def _key_tables(self) -> KeyTables:
        """The unit model's priors, as fitted when they are first needed."""
        return self.units.create_key_tables(self.mark_prior)

    def compute_unit_costs(self) -> NDArray[np.float32]:
        """Return `UnitSearch.compute_unit_costs` for the current key, with the order's costs."""
        costs = self.units.compute_unit_costs(
            self.units.convert_to_units(self.key), self._key_tables
        )
        costs += self._order_tables.class_costs[:, : len(self.units.model)]
        return np.asarray(costs - costs.min(axis=1, keepdims=True))

    def _sample_values(
        self,
        symbols: NDArray[np.int32],
        values: NDArray[np.integer],
        unit_costs: NDArray[np.float32],
        temperature: float | NDArray[np.float64],
        exact_margin: float,
        seed: int,
    ) -> Proposals:
        """Resample `symbols` among their current values and their rows of `values`."""
        model = self.units.model
        self._setup_steps += CONFIG.steps_per_sweep
        current = self.key[symbols, None]
        values = np.hstack([current, np.where(values == current, NO_CANDIDATE, values)])
        units, costs = self.units.units_by_value[values], unit_costs[symbols]
        is_pooled = (model.categories[units] == Category.UNKNOWN) & (values != self._unknown_value)
        added_costs = (
            np.take_along_axis(costs, units, axis=1) + CONFIG.pooled_entry_cost * is_pooled
        )
        # The unit model may rule a value out, as it does the space in a profile without one.
        max_costs = CONFIG.suggestion_margin + CONFIG.error_cost * self._tokens.counts[symbols]
        added_costs = np.minimum(added_costs, max_costs[:, None])
        weight = CONFIG.word_model_weight
        proposals = Proposals(
            symbols, values.astype(np.int32), (1 - weight) * added_costs.astype(np.float64), weight
        )
        word_sampler.sample_values(
            self._tables,
            self._tokens,
            self._priors,
            self._order_tables,
            self.key,
            self._trellis,
            proposals,
            np.full(len(self.key), temperature, np.float64),
            float(exact_margin),
            seed,
        )
        return proposals

    def _fit_separator_costs(self) -> None:
        """Learn how much a gap or a line end says about word boundaries."""
        positions = self.space.table.cipher_positions
        counts = np.zeros((len(Separator), 2))
        np.add.at(counts, (self._tokens.separators[positions], self.word_starts[positions] * 1), 1)
        rates = (counts.sum(axis=0) + 1) / (counts.sum() + 2)
        counts = counts[: Separator.BREAK] + CONFIG.separator_prior_count * rates
        ratios = counts / counts.sum(axis=1, keepdims=True) / rates
        self._tables.separator_costs[: Separator.BREAK] = np.rint(-COST_PER_NAT * np.log(ratios))

    def _create_value_priors(
        self, counts: NDArray[np.int64], spelled_counts: NDArray[np.int64]
    ) -> word_sampler.ValuePriors:
        inventory = self.space.inventory
        concentrations = np.take(USAGE_CONFIG.concentrations, self.space.categories)
        concentrations[len(inventory)] = CONFIG.unknown_concentration
        first_use_costs = np.pad(self.usage.first_use_costs, (0, len(counts) - len(inventory)))
        first_use_costs[inventory.null_value] = CONFIG.first_null_cost
        first_use_costs[inventory.space_value] = CONFIG.first_space_cost
        return word_sampler.ValuePriors(
            counts, spelled_counts, first_use_costs, concentrations, self.space.table.scored_count
        )

    def _fit_order_prior(self) -> float:
        """Fit the priors on the codes' order and marks, and return their cost."""
        units, prior = self.units, self.order_prior
        self._setup_steps += prior.state_count // CONFIG.order_states_per_step
        log_ratio, class_costs = prior.compute_class_costs(units.proxies[self.key])
        self.mark_prior = marks = units.fit_mark_prior(self.key)
        self._order_tables = word_sampler.OrderTables(
            class_costs,
            prior.tables.classes,
            list_marked_values(self.space.inventory),
            marks.weights,
            marks.inverse_probabilities,
            marks.links.incident_offsets,
            marks.links.incident_edges,
            units.proxies,
        )
        return CONFIG.order_weight * (min(0.0, -log_ratio) + marks.cost)


@lru_cache(maxsize=24)
def _list_extensions(inventory: Inventory) -> NDArray[np.intp]:
    """Return the fragments that extend an entry by one letter, those entries, and the letters."""
    fragments = np.flatnonzero(inventory.entry_categories < Category.SHORT_WORD).tolist()
    rows = [
        (entry, inventory.indices[text[:-1]], inventory.letter_codes[entry, len(text) - 1])
        for entry in fragments
        if (text := inventory.texts[entry])[:-1] in inventory.indices
    ]
    return np.array(rows, np.intp).reshape(-1, 3).T
