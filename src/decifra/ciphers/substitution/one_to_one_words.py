"""Anneals a one-to-one key under the word model, where a symbol may also stand for two letters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.homophonic import create_temperatures
from decifra.ciphers.substitution.kernels.word_swap_annealing import WordSwapInputs, anneal_slots
from decifra.ciphers.substitution.local_search import CONFIG as SEARCH_CONFIG
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.problem import (
    KeyArray,
    SubstitutionCandidate,
    SubstitutionProblem,
)
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.word_boundary_beam import (
    BeamScorerTables,
    BeamTrellis,
    create_trellis,
    score_trellis,
    trace_best_path,
)

NO_LETTER = 0  # The value index of the word space, which no symbol has here.


@dataclass(frozen=True)
class WordAnnealingConfig:
    """The tuning constants. Costs and temperatures are in nats."""

    swap_count: int = 7000
    temperatures: tuple[float, float] = (1.6, 0.8)
    merge_cost: float = 9.0
    """For a symbol's second letter. It is a little below what a finished candidate pays."""
    spare_slot_count: int = 3
    """Empty slots for unused letters, which let a symbol give up its second letter."""
    abandonment_margin: float = 8.0
    sample_count: int = 24
    sample_swap_count: int = 1500
    sampling_temperature: float = 1.3
    """Each sample is the end of a Markov chain of that many swaps, from the best key."""


CONFIG = WordAnnealingConfig()


class LetterKey(NamedTuple):
    """Value indices by symbol, which are valid under every model of one language."""

    first: KeyArray
    second: KeyArray  # NO_LETTER, unless the symbol stands for two letters


class AnnealedKey(NamedTuple):
    """A key, and its candidate, in whose ciphertext each symbol with two letters is split."""

    letters: LetterKey
    candidate: SubstitutionCandidate


class WordAnnealer:
    """Anneals the keys of one problem. It ignores accents. Threads may share it."""

    def __init__(self, problem: SubstitutionProblem, allows_merges: bool) -> None:
        """With `allows_merges`, a symbol may stand for two letters."""
        self.problem, self._allows_merges = problem, allows_merges
        self._vocabulary = (problem.get_reduced_vocabularies() or [problem.get_vocabulary()])[0]
        self._free_symbols = np.flatnonzero(problem.is_free)
        self._letter_bits = self._vocabulary.spellings[:, 0].copy()
        self._letter_bits[NO_LETTER] = 0
        letters = [NO_LETTER, *self._vocabulary.letter_indices.tolist()]
        self._letter_by_bits = {int(self._letter_bits[letter]): letter for letter in letters}
        start = LocalSearch(problem, self._vocabulary, problem.import_key({}))
        self._tables = start.scorer_tables

    def convert_key(self, key: KeyArray) -> LetterKey:
        """Return the one-to-one `key` without accents."""
        first = np.where(self.problem.is_free, self._vocabulary.unaccented_indices[key], key)
        return LetterKey(first, np.full_like(first, NO_LETTER))

    def anneal_key(self, letters: LetterKey, seed: int) -> AnnealedKey:
        """Return the best key on a cooling path from `letters`."""
        first, last = (COST_PER_NAT * nats for nats in CONFIG.temperatures)
        temperatures = create_temperatures(first, last, CONFIG.swap_count)
        best, _, step_count = self._run_kernel(letters, temperatures, seed)
        return AnnealedKey(best, self._create_candidate(best, step_count))

    def sample_value_probabilities(self, key: KeyArray) -> NDArray[np.float64]:
        """Return the posterior around the one-to-one `key`; shape (symbol_count, value_count)."""
        votes, symbols = np.zeros((len(key), len(self._vocabulary.texts))), np.arange(len(key))
        temperature = COST_PER_NAT * CONFIG.sampling_temperature
        temperatures = create_temperatures(temperature, temperature, CONFIG.sample_swap_count)
        for seed in range(CONFIG.sample_count):
            _, last, _ = self._run_kernel(self.convert_key(key), temperatures, seed)
            votes[symbols, last.first] += 1
        return votes / CONFIG.sample_count

    def _run_kernel(
        self, letters: LetterKey, temperatures: NDArray[np.float32], seed: int
    ) -> tuple[LetterKey, LetterKey, int]:
        """Return the best key, the last key and the number of budget steps."""
        ciphertext, free_symbols = self.problem.ciphertext, self._free_symbols
        merging_symbols = free_symbols if self._allows_merges else free_symbols[:0]
        if not self._allows_merges:
            letters = self.convert_key(letters.first)
        used_letters = self._vocabulary.unaccented_indices[np.concatenate(letters)]
        unused_letters = np.setdiff1d(self._vocabulary.letter_indices, used_letters).tolist()
        unused_letters += [NO_LETTER] * CONFIG.spare_slot_count * self._allows_merges
        slot_letters = letters.first[free_symbols], letters.second[merging_symbols], unused_letters
        slots = self._letter_bits[np.concatenate(slot_letters).astype(np.intp)]
        spare_symbols = np.full(len(unused_letters), len(ciphertext.codes))
        slot_symbols = np.concatenate([free_symbols, merging_symbols, spare_symbols])
        second_slots = slice(len(free_symbols), len(free_symbols) + len(merging_symbols))
        slot_costs = np.zeros(len(slots), np.int32)
        slot_costs[second_slots] = COST_PER_NAT * CONFIG.merge_cost
        first_tokens = ciphertext.positions[ciphertext.position_offsets[:-1]]
        inputs = WordSwapInputs(
            slot_symbols.astype(np.int32),
            slot_costs,
            len(free_symbols),
            np.append(first_tokens, len(ciphertext)).astype(np.int32),
            round(COST_PER_NAT * CONFIG.abandonment_margin),
        )
        tables, trellis = self._score_key(letters)
        trial, best_slots = create_trellis(trellis.symbols, trellis.separators), slots.copy()
        _, decoded_count = anneal_slots(
            inputs, tables, trellis, trial, slots, best_slots, temperatures, seed
        )

        def read_slots(bits: NDArray[np.int64]) -> LetterKey:
            values = list(map(self._letter_by_bits.__getitem__, bits.tolist()))
            first, second = letters.first.copy(), letters.second.copy()
            first[free_symbols] = values[: len(free_symbols)]
            second[merging_symbols] = values[second_slots]
            return LetterKey(first, second)

        step_count = SEARCH_CONFIG.steps_per_token * decoded_count
        return read_slots(best_slots), read_slots(slots), step_count

    def _score_key(self, letters: LetterKey) -> tuple[BeamScorerTables, BeamTrellis]:
        """Return tables with a value for each symbol and a spare one, and the scored trellis."""
        ciphertext, values = self.problem.ciphertext, np.append(letters.first, NO_LETTER)
        spellings = self._tables.spellings[values]
        spellings[:-1, 0] |= self._letter_bits[letters.second]
        tables = self._tables._replace(
            spellings=spellings,
            kinds=self._tables.kinds[values],
            token_costs=self._tables.token_costs[values],
        )
        trellis = create_trellis(ciphertext.symbols, ciphertext.separators)
        score_trellis(tables, trellis, np.arange(len(values), dtype=np.int32))
        return tables, trellis

    def _create_candidate(self, letters: LetterKey, step_count: int) -> SubstitutionCandidate:
        """Give each token of a symbol with two letters the one that it has on the best path."""
        problem, key = self.problem, letters.first.copy()
        ciphertext = problem.ciphertext
        chosen_codes = np.empty(len(ciphertext), np.uint8)
        trace_best_path(self._score_key(letters)[1], np.empty(len(ciphertext), bool), chosen_codes)
        chosen_letters = self._vocabulary.unaccented_indices.take(chosen_codes, mode="clip")
        for symbol in np.flatnonzero(letters.second != NO_LETTER).tolist():
            letter, positions = letters.second[symbol], np.flatnonzero(ciphertext.symbols == symbol)
            second_positions = positions[chosen_letters[positions] == letter]
            if len(second_positions) == len(positions):
                key[symbol] = letter
            elif len(second_positions):
                ciphertext, key = ciphertext.split_symbol(second_positions), np.append(key, letter)
        if ciphertext is not problem.ciphertext:
            problem = problem.copy_with(ciphertext=ciphertext)
        return LocalSearch(problem, self._vocabulary, key, step_count).create_candidate()
