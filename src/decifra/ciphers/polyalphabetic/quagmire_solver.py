"""Solves periodic ciphers with mixed alphabets: Alberti's disk, and Quagmire I to IV."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.family_ranking import compute_mixed_period_likelihoods, list_tableau_alphabets
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.assessment import assess_hypotheses
from decifra.ciphers.common.keys import count_keyword_letters
from decifra.ciphers.common.moves import MAX_KEYWORD_LENGTH
from decifra.ciphers.common.request import FamilyAnswer, FamilyRequest
from decifra.ciphers.common.restarts import (
    Restart,
    RestartTask,
    count_moves_per_temperature,
    create_temperatures,
    draw_keyed_alphabet,
    draw_seed,
    iter_scheduled_scorers,
    run_restarts,
)
from decifra.ciphers.common.scoring import ZERO_QUADGRAMS, NgramScorer
from decifra.ciphers.polyalphabetic import quagmire_kernel as kernel
from decifra.ciphers.polyalphabetic.disk_kernel import fit_alphabets
from decifra.ciphers.polyalphabetic.key import QuagmireKey
from decifra.ciphers.polyalphabetic.shift_beam import rank_offsets
from decifra.models.dense_tables import CLASS_COUNT
from decifra.models.kneser_ney import COST_PER_NAT


@dataclass(frozen=True)
class Mode:
    """One kind of restart."""

    variant: int
    has_keywords: bool
    move_count: int
    temperatures: tuple[float, float]
    """In nats, for each 100 letters to the power `QuagmireConfig.temperature_exponent`."""
    is_smoothed: bool = False


@dataclass(frozen=True)
class QuagmireConfig:
    """The tuning constants of the search."""

    modes: tuple[Mode, ...] = (
        Mode(kernel.MIXED_CIPHER, True, 10_000, (7.0, 4.0)),
        Mode(kernel.MIXED_PLAIN, False, 12_000, (4.8, 3.0)),
        Mode(kernel.SHARED, True, 40_000, (6.0, 4.0)),
        Mode(kernel.BOTH_MIXED, True, 120_000, (6.2, 4.4), is_smoothed=True),
        Mode(kernel.BOTH_MIXED, False, 40_000, (3.5, 2.5)),
    )
    disk_rank: int = 2
    """The search for a disk without a keyword runs before the mode at this index."""
    disk_letter_count: int = 100_000
    max_disk_growth: int = 3
    """The letters of all its fits together, times the language's restarts up to this many."""
    min_disk_beam_size: int = 600
    disk_temperatures: tuple[float, ...] = (2.0,) * 10 + (1.2, 0.6)
    disk_steps_per_letter: float = 8.0
    steps_per_beam_entry: int = 200
    disk_refinement: Mode = Mode(kernel.MIXED_CIPHER, False, 2_000, (1.5, 0.5))
    refined_disk_count: int = 4
    refinement: Mode = Mode(kernel.BOTH_MIXED, False, 8_000, (3.0, 0.3))
    temperature_exponent: float = 0.5
    initial_keyword_length: int = 6
    min_row_count: int = 40
    min_sample_size: int = 500
    """The sample has at least this many letters in each column, and this many in all."""
    max_letter_count: int = 3000
    """The letters from which the period is estimated."""
    period_margin: float = 4.0
    """The second-best period is searched too if it is this many nats behind, or fewer."""
    aperiodic_step_fraction: float = 0.15
    """The part of its steps that an unasked search gets if no period beats random letters."""
    min_alphabet_evidence: int = 300
    """In a shorter text, missing letters do not show that the alphabet lacks them."""
    letters_per_step: int = 11
    steps_per_move: int = 4


CONFIG = QuagmireConfig()


def solve_quagmire(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best key with two sliding alphabets."""
    script = request.text.script
    scorers = request.load_scorers(script) if script else []
    if not (script and scorers):
        return None
    text = LetterText(request.text.tokens[: CONFIG.max_letter_count])
    alphabets = list_tableau_alphabets(text, script)
    alphabet = min(alphabets, key=len) if len(text) >= CONFIG.min_alphabet_evidence else script
    likelihoods = compute_mixed_period_likelihoods(
        text.encode_stream(alphabet).indices, len(alphabet)
    )
    if not likelihoods:
        return None
    ranked = sorted(likelihoods, key=likelihoods.__getitem__, reverse=True)[:2]
    min_likelihood = likelihoods[ranked[0]] - CONFIG.period_margin
    periods = [period for period in ranked if likelihoods[period] >= min_likelihood]
    letter_count = np.count_nonzero(text.encode_stream(alphabet).indices < len(alphabet))
    if not request.is_required and likelihoods[ranked[0]] < -letter_count * math.log(len(alphabet)):
        request = replace(request, max_steps=CONFIG.aperiodic_step_fraction * request.max_steps)
    with request.budget.pause_clock():
        _preload_kernel()
    search = _QuagmireSearch(text, alphabet)
    tasks = search.iter_tasks(periods, scorers, random.Random(request.seed))
    hypotheses = run_restarts(request, text, scorers, tasks, search.refine_key)
    return assess_hypotheses(request, hypotheses, scorers)


@cache
def _preload_kernel() -> None:
    zeros = np.zeros(2, np.uint8)
    inputs = kernel.QuagmireInputs(zeros.reshape(1, 2), zeros, zeros, ZERO_QUADGRAMS)
    state = kernel.create_state(np.array([[0, 1], [0, 1]], np.int64), 2)
    kernel.anneal_alphabets(inputs, state, kernel.SHARED, 0, np.zeros(0), 0, 0)
    trigrams = np.zeros((CLASS_COUNT,) * 3, np.uint8)
    fit_alphabets(zeros, zeros, trigrams, np.zeros((1, 2), np.int64), np.zeros(0), 0)


def _arrange_letters(positions: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the letter at each position. Where letters share one, the rarer take the gaps."""
    alphabet, displaced_letters = np.full(len(positions), -1, np.int64), []
    for letter in np.argsort(-counts, kind="stable").tolist():
        if alphabet[positions[letter]] < 0:
            alphabet[positions[letter]] = letter
        else:
            displaced_letters.append(letter)
    alphabet[alphabet < 0] = displaced_letters
    return alphabet


class _QuagmireSearch:
    def __init__(self, text: LetterText, alphabet: str) -> None:
        self._alphabet = alphabet
        # An illegible letter keeps its position, and counts as one transcription error.
        self._letters = (text.encode_stream(alphabet).indices % len(alphabet)).astype(np.uint8)

    def iter_tasks(
        self, periods: Sequence[int], scorers: Sequence[NgramScorer], rng: random.Random
    ) -> Iterator[RestartTask[QuagmireKey]]:
        """Yield restarts without end: every mode in one language, and then in the next."""
        size, restart_counts = len(self._alphabet), Counter[NgramScorer]()
        for index, scorer in zip(count(), iter_scheduled_scorers(scorers)):
            # A prime stride keeps the second period from always meeting the same languages.
            period = periods[-1] if index % 7 in (2, 5) else periods[0]
            restart_counts[scorer] += 1
            for rank, mode in enumerate(CONFIG.modes):
                if rank == CONFIG.disk_rank:
                    growth = min(restart_counts[scorer], CONFIG.max_disk_growth)
                    yield partial(self._fit_disk, period, scorer, growth, draw_seed(rng))
                keyword_length = CONFIG.initial_keyword_length * mode.has_keywords
                plain, cipher = (draw_keyed_alphabet(size, keyword_length, rng) for _ in range(2))
                alphabets = {
                    kernel.MIXED_PLAIN: [plain, np.sort(cipher)],
                    kernel.MIXED_CIPHER: [np.sort(plain), cipher],
                    kernel.SHARED: [plain, plain],
                    kernel.BOTH_MIXED: [plain, cipher],
                }[mode.variant]
                start = np.array(alphabets), keyword_length
                yield partial(self._anneal_key, *start, period, scorer, mode, draw_seed(rng))

    def refine_key(self, key: QuagmireKey, scorer: NgramScorer) -> Restart[QuagmireKey]:
        """Anneal `key` at a low temperature, keeping any structure that makes it cheap."""
        names = key.plain_alphabet, key.cipher_alphabet
        alphabets = np.array([list(map(self._alphabet.index, name)) for name in names], np.int64)
        lengths = list(map(count_keyword_letters, names))
        keyword_length = max(2, *lengths) if max(lengths) <= MAX_KEYWORD_LENGTH else 0
        variant = kernel.SHARED if names[0] == names[1] else kernel.BOTH_MIXED
        if 0 in lengths:
            variant = kernel.MIXED_PLAIN if lengths[0] else kernel.MIXED_CIPHER
        mode = replace(CONFIG.refinement, variant=variant)
        kept = self._anneal_key(alphabets.copy(), keyword_length, len(key.keyword), scorer, mode, 0)
        free = self._anneal_key(alphabets, 0, len(key.keyword), scorer, CONFIG.refinement, 0)
        best_key = min(kept.key, free.key, key=partial(self._compute_cost, scorer))
        return Restart(best_key, kept.step_count + free.step_count)

    def _fit_disk(
        self, period: int, scorer: NgramScorer, growth: int, seed: int
    ) -> Restart[QuagmireKey]:
        """Return the best key with a straight plain alphabet, from the likeliest shifts."""
        size, classes = len(self._alphabet), scorer.encode_letters(self._alphabet)
        cells = np.arange(len(self._letters)) % period * size + self._letters
        counts = np.bincount(cells, minlength=period * size).reshape(period, size)
        letters = self._get_sample(period).ravel()
        fit_count = CONFIG.disk_letter_count * growth // len(letters)
        beam_size = max(fit_count, CONFIG.min_disk_beam_size * growth)
        frequencies = np.exp(scorer.unigrams[classes] / -COST_PER_NAT)
        offsets = rank_offsets(counts, frequencies, beam_size)[:fit_count]
        temperatures = COST_PER_NAT * np.array(CONFIG.disk_temperatures)
        fits = fit_alphabets(letters, classes, scorer.trigrams, offsets, temperatures, seed)
        restarts = []
        for positions in fits.positions[
            fits.costs.argsort(kind="stable")[: CONFIG.refined_disk_count]
        ]:
            alphabets = np.array([np.arange(size), _arrange_letters(positions, counts.sum(axis=0))])
            restarts.append(
                self._anneal_key(alphabets, 0, period, scorer, CONFIG.disk_refinement, seed)
            )
        step_count = CONFIG.disk_steps_per_letter * len(offsets) * len(letters)
        step_count += CONFIG.steps_per_beam_entry * beam_size * period
        step_count += sum(restart.step_count for restart in restarts)
        keys = (restart.key for restart in restarts)
        return Restart(min(keys, key=partial(self._compute_cost, scorer)), int(step_count))

    def _get_sample(self, period: int) -> NDArray[np.uint8]:
        """Return the first whole periods of the text; shape (row_count, period)."""
        row_count = max(CONFIG.min_row_count, CONFIG.min_sample_size // period)
        row_count = min(row_count, kernel.MAX_ROW_COUNT, len(self._letters) // period)
        return self._letters[: row_count * period].reshape(row_count, period)

    def _compute_cost(self, scorer: NgramScorer, key: QuagmireKey) -> float:
        positions = np.array(list(map(key.cipher_alphabet.index, self._alphabet)))[self._letters]
        classes = scorer.encode_letters(key.plain_alphabet)[key.decrypt_positions(positions)]
        return key.cost + float(scorer.compute_costs(classes))

    def _anneal_key(
        self,
        alphabets: NDArray[np.int64],
        keyword_length: int,
        period: int,
        scorer: NgramScorer,
        mode: Mode,
        seed: int,
    ) -> Restart[QuagmireKey]:
        letters, classes = self._get_sample(period), scorer.encode_letters(self._alphabet)
        quadgrams = scorer.smoothed_quadgrams if mode.is_smoothed else scorer.quadgrams
        inputs = kernel.QuagmireInputs(letters, classes, scorer.unigrams, quadgrams)
        state = kernel.create_state(alphabets, period)
        scale = (letters.size / 100) ** CONFIG.temperature_exponent
        kernel.anneal_alphabets(
            inputs,
            state,
            mode.variant,
            keyword_length,
            create_temperatures(mode.temperatures, scale),
            count_moves_per_temperature(mode.move_count),
            seed,
        )
        plain, cipher = (
            "".join(map(self._alphabet.__getitem__, row)) for row in alphabets.tolist()
        )
        keyword = "".join(cipher[-offset % len(cipher)] for offset in state.offsets.tolist())
        steps_per_move = CONFIG.steps_per_move + letters.size / CONFIG.letters_per_step
        return Restart(QuagmireKey(plain, cipher, keyword), int(mode.move_count * steps_per_move))
