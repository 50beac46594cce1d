"""The thesis's algorithm: anneal a random key, lock dictionary words, and keep the best restart."""

import logging
import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints, KeyTable
from decifra.ciphers.thesis import swap_kernel
from decifra.ciphers.thesis.language import ThesisLanguage, build_thesis_language
from decifra.ciphers.thesis.quotas import compute_letter_quotas, draw_letters
from decifra.ciphers.thesis.swap_kernel import StopReason, SwapState, WindowIndex, run_swap_sweeps
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.portfolio import SEED_BITS
from decifra.search.protocols import StopCondition

logger = logging.getLogger(__name__)

type SymbolValues = list[str | None]  # The plaintext value of each symbol.

RESTART_COUNT = 5


@dataclass(frozen=True)
class ThesisConfig:
    """The parameters of one restart. The annealing parameters are in `swap_kernel`."""

    slots_per_symbol: float = 1.2
    """The spare slots hold letters that swaps can bring into the text."""
    min_locked_word_count: int = 3
    """The dictionary words that a plaintext needs before their symbols are locked."""
    redrawn_slot_count: int = 3
    """The spare slots that get new letters when the search stalls."""
    default_order: int = 4
    """The n-gram order that the thesis found the most consistent."""
    lookups_per_step: int = 25
    """The table lookups that take as long as one budget step."""
    lookups_per_clock_check: int = 20_000_000


CONFIG = ThesisConfig()

_NO_SLOTS = np.zeros(0, np.int32)


class RestartResult(NamedTuple):
    """A key with its fitness, which is higher for a better key."""

    fitness: int
    values: SymbolValues
    step_count: int


def run_thesis_solver(
    ciphertext: EncodedCiphertext,
    model: LanguageModel,
    seed: int,
    budget: SearchBudget,
    *,
    order: int | None = None,
    pins: KeyTable | None = None,
    report_values: Callable[[SymbolValues], None] | None = None,
) -> SymbolValues:
    """Return a letter, or the pinned value, for each symbol of `ciphertext`.

    The restarts share the steps of `budget` equally, and the highest fitness wins. `report_values`
    is called with each better key, from any thread.
    """
    with budget.pause_clock():
        annealer = create_annealer(ciphertext, model, order, pins or {})
        annealer.preload_kernel()
    best_fitness = -1

    def report_if_better(result: RestartResult) -> None:
        nonlocal best_fitness
        if report_values and result.fitness > best_fitness:
            best_fitness = result.fitness
            report_values(result.values)

    rng = random.Random(seed)
    run_restart = partial(
        annealer.run_restart,
        max_steps=(budget.max_steps - budget.step_count) / RESTART_COUNT,
        should_stop=budget.should_stop,
        report_result=report_if_better,
    )
    tasks = [partial(run_restart, rng.getrandbits(SEED_BITS)) for _ in range(RESTART_COUNT)]
    try:
        results = list(budget.run_tasks(tasks))
    except KeyboardInterrupt:
        budget.cancel.set()  # Otherwise the other threads would keep running.
        raise
    for index, result in enumerate(results):
        budget.step_count += result.step_count
        logger.debug("restart %d: fitness=%d steps=%d", index, result.fitness, budget.step_count)
    return max(results, key=lambda result: result.fitness).values


def create_annealer(
    ciphertext: EncodedCiphertext, model: LanguageModel, order: int | None, pins: KeyTable
) -> SwapAnnealer:
    """Return an annealer on n-grams of `order`, which defaults to the model's or the thesis's."""
    language = build_thesis_language(model, order or model.order or CONFIG.default_order)
    return SwapAnnealer(ciphertext, language, pins)


class SwapAnnealer:
    """A ciphertext indexed for the swap kernel. A key has a slot for each symbol, then spare ones.

    It keeps no state between restarts, so threads may share it.
    """

    def __init__(
        self, ciphertext: EncodedCiphertext, language: ThesisLanguage, pins: KeyTable
    ) -> None:
        self.ciphertext, self.language = ciphertext, language
        # Rounding noise in the product must not add a slot.
        self.slot_count = math.ceil(round(CONFIG.slots_per_symbol * len(ciphertext.codes), 6))
        self.quotas = compute_letter_quotas(
            language.letter_frequencies, ciphertext.token_counts, self.slot_count
        )
        self._pinned_values = Hints(pins).get_pinned_values(ciphertext)
        self._letter_indices = {letter: index for index, letter in enumerate(language.letters)}
        # No window that contains a symbol pinned to something other than a letter is scored.
        self._non_letter_symbols = [
            symbol
            for symbol, value in self._pinned_values.items()
            if value not in self._letter_indices
        ]
        window_starts = np.arange(max(0, len(ciphertext) - language.order + 1))
        windows = ciphertext.symbols[window_starts[:, None] + np.arange(language.order)]
        self._window_symbols = windows[~np.isin(windows, self._non_letter_symbols).any(axis=1)]
        self._digit_weights = len(language.letters) ** np.arange(language.order)[::-1]
        self.window_index = self._build_window_index()

    def preload_kernel(self) -> None:
        """Load or compile the kernel, without running a sweep."""
        state = self.create_state(random.Random(0))
        run_swap_sweeps(self.window_index, self.language.log_counts, state, _NO_SLOTS, 0)

    def create_state(
        self, rng: random.Random, initial_values: SymbolValues | None = None
    ) -> SwapState:
        """Return a state with a random key, whose symbols then take `initial_values` if given."""
        letters = draw_letters(self.quotas, [], self.slot_count, rng)
        key = np.array(rng.sample(letters, self.slot_count), np.int32)
        for symbol, value in (dict(enumerate(initial_values or ())) | self._pinned_values).items():
            key[symbol] = self._letter_indices.get(value or "", 0)
        ngrams = (key[self._window_symbols] @ self._digit_weights).astype(np.int32)
        scores = self.language.log_counts[ngrams].astype(np.int32)
        counters = np.zeros(swap_kernel.COUNTER_COUNT, np.int64)
        counters[[swap_kernel.FITNESS, swap_kernel.BEST_FITNESS]] = scores.sum()
        counters[swap_kernel.RNG_STATE] = rng.getrandbits(SEED_BITS)
        return SwapState(key, ngrams, scores, np.zeros_like(ngrams), counters)

    def redraw_spare_slots(self, key: NDArray[np.int32], rng: random.Random) -> None:
        """Give the last spare slots of `key` new letters within the quotas."""
        kept_count = max(len(self.ciphertext.codes), self.slot_count - CONFIG.redrawn_slot_count)
        key[kept_count:] = draw_letters(
            self.quotas, key[:kept_count].tolist(), self.slot_count - kept_count, rng
        )

    def run_restart(
        self,
        seed: int,
        *,
        max_steps: float,
        should_stop: StopCondition = lambda: False,
        report_result: Callable[[RestartResult], None] = lambda result: None,
        initial_values: SymbolValues | None = None,
    ) -> RestartResult:
        """Anneal one key until it has cooled or used `max_steps`; report each new best key."""
        rng, symbol_count = random.Random(seed), len(self.ciphertext.codes)
        state = self.create_state(rng, initial_values)
        best = self._create_result(state)
        is_locked = np.zeros(self.slot_count, np.bool)
        is_locked[list(self._pinned_values)] = True
        free_slots = np.flatnonzero(~is_locked).astype(np.int32)
        max_lookup_count, lookup_count = max_steps * CONFIG.lookups_per_step, 0
        while (
            len(self._window_symbols)
            and free_slots[0] < symbol_count  # With all symbols locked, nothing can change.
            and lookup_count < max_lookup_count
            and not should_stop()
        ):
            limit = int(min(max_lookup_count, lookup_count + CONFIG.lookups_per_clock_check))
            limit = max(limit, lookup_count + 1)
            stop_reason = run_swap_sweeps(
                self.window_index, self.language.log_counts, state, free_slots, limit
            )
            lookup_count = int(state.counters[swap_kernel.LOOKUP_COUNT])
            if stop_reason == StopReason.NEW_BEST:
                best = self._create_result(state)
                report_result(best)
                is_locked[self.find_word_symbols(state.key)] = True
                free_slots = np.flatnonzero(~is_locked).astype(np.int32)
            elif stop_reason == StopReason.STALLED:
                self.redraw_spare_slots(state.key, rng)
            elif stop_reason == StopReason.COOLED:
                break
        return best._replace(step_count=lookup_count // CONFIG.lookups_per_step)

    def estimate_sweep_steps(self) -> float:
        """Return the approximate budget steps of one sweep over all pairs of slots."""
        lookup_count = self.slot_count * (len(self.window_index.windows) + self.slot_count)
        return lookup_count / CONFIG.lookups_per_step

    def find_word_symbols(self, key: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the symbols in the plaintext's dictionary words, if there are enough to trust."""
        letters = np.array(list(self.language.letters))[key]
        letters[self._non_letter_symbols] = "?"
        symbols = self.ciphertext.symbols
        word_spans = list(self.language.find_words("".join(letters[symbols].tolist())))
        if len(word_spans) < CONFIG.min_locked_word_count:
            return _NO_SLOTS
        return np.concatenate([symbols[span] for span in word_spans])

    def _build_window_index(self) -> WindowIndex:
        window_count = len(self._window_symbols)
        stride = max(1, window_count)
        # A (symbol, window) pair is one entry, however often the symbol occurs in the window.
        pairs = self._window_symbols.astype(np.int64) * stride + np.arange(window_count)[:, None]
        distinct_pairs, entries = np.unique(pairs.ravel(), return_inverse=True)
        weights = np.bincount(entries, np.tile(self._digit_weights, window_count))
        slots, windows = np.divmod(distinct_pairs, stride)
        offsets = np.searchsorted(slots, np.arange(self.slot_count + 1)).astype(np.int64)
        return WindowIndex(offsets, windows.astype(np.uint32), weights.astype(np.int32))

    def _create_result(self, state: SwapState) -> RestartResult:
        letter_indices = state.key[: len(self.ciphertext.codes)].tolist()
        values = [
            self._pinned_values.get(symbol, self.language.letters[index])
            for symbol, index in enumerate(letter_indices)
        ]
        return RestartResult(int(state.counters[swap_kernel.FITNESS]), values, 0)
