"""Solves a Playfair cipher by annealing, both over keywords and over all squares."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.assessment import assess_hypotheses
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
from decifra.ciphers.common.scoring import NGRAM_ORDER, ZERO_QUADGRAMS, NgramScorer
from decifra.ciphers.playfair import kernel
from decifra.ciphers.playfair.key import CELL_COUNT, FILLER, PlayfairKey, build_pair_table
from decifra.models.dense_tables import CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.text.languages import LATIN


@dataclass(frozen=True)
class Mode:
    """One kind of restart."""

    keyword_length: int
    """At the start; 0 for a square without a keyword."""
    move_count: int
    temperatures: tuple[float, float]
    """In nats, for each 100 letters to the power `PlayfairConfig.temperature_exponent`."""
    is_smoothed: bool = False


@dataclass(frozen=True)
class PlayfairConfig:
    """The tuning constants of the search."""

    modes: tuple[Mode, ...] = (
        Mode(6, 40_000, (7.0, 5.0)),
        Mode(0, 300_000, (2.9, 2.35), is_smoothed=True),
    )
    refinement: Mode = Mode(0, 40_000, (2.8, 0.5))
    temperature_exponent: float = 0.75
    sample_size: int = 400
    """In tokens."""
    min_letter_count: int = 10
    omitted_letters: str = "jqwkvz"
    """The square lacks the first of these that the ciphertext lacks."""
    filler_cost: float = 4.5
    """The most that the filler letter costs in any context, in nats."""
    letters_per_step: int = 40
    steps_per_move: float = 2.0


CONFIG = PlayfairConfig()


def solve_playfair(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best square."""
    scorers = request.load_scorers(LATIN) if request.text.script == LATIN else []
    if not scorers or len(request.text) < CONFIG.min_letter_count:
        return None
    text = LetterText(request.text.tokens[: CONFIG.sample_size])
    omitted_letter = min(CONFIG.omitted_letters, key=request.text.letters.count)
    with request.budget.pause_clock():
        _preload_kernel()
    search = _PlayfairSearch(text, LATIN.replace(omitted_letter, ""))
    tasks = search.iter_tasks(scorers, random.Random(request.seed))
    hypotheses = run_restarts(request, text, scorers, tasks, search.refine_key)
    return assess_hypotheses(request, hypotheses, scorers)


def build_filler_quadgrams(scorer: NgramScorer, is_smoothed: bool) -> NDArray[np.uint8]:
    """Return the 4-gram costs of a plaintext in which the filler separates doubled letters."""
    original = scorer.smoothed_quadgrams if is_smoothed else scorer.quadgrams
    original = original.reshape((CLASS_COUNT,) * NGRAM_ORDER)
    table, filler = original.copy(), scorer.encode_letters(FILLER)[0]
    table[..., filler] = np.minimum(table[..., filler], int(CONFIG.filler_cost * COST_PER_NAT))
    for letter in range(1, UNKNOWN_CLASS):
        table[:, letter, filler, letter] = 0
        table[letter, filler, letter] = original[UNKNOWN_CLASS, letter, letter]
    table[filler] = original[UNKNOWN_CLASS]
    table.flags.writeable = False
    return table.ravel()


@cache
def _preload_kernel() -> None:
    zeros = np.zeros(CELL_COUNT, np.uint8)
    inputs = kernel.PlayfairInputs(zeros[:2], zeros, build_pair_table(-1).ravel(), ZERO_QUADGRAMS)
    state = kernel.create_state(np.arange(CELL_COUNT, dtype=np.int64), 2)
    kernel.anneal_square(inputs, state, 0, np.zeros(0), 0, 0)


class _PlayfairSearch:
    def __init__(self, text: LetterText, alphabet: str) -> None:
        self._alphabet = alphabet
        # A letter that is illegible or not in the square counts as one transcription error.
        indices = [alphabet.find(letter) % CELL_COUNT for letter in LATIN + "?"]
        letters = np.array(indices, np.uint8)[text.encode_stream(LATIN).indices]
        self._letters = letters[: len(letters) // 2 * 2]
        self._get_quadgrams = cache(build_filler_quadgrams)

    def iter_tasks(
        self, scorers: Sequence[NgramScorer], rng: random.Random
    ) -> Iterator[RestartTask[PlayfairKey]]:
        """Yield restarts without end: every mode in one language, and then in the next."""
        for scorer in iter_scheduled_scorers(scorers):
            for mode in CONFIG.modes:
                square = draw_keyed_alphabet(CELL_COUNT, mode.keyword_length, rng)
                yield partial(self._anneal_key, square, scorer, mode, draw_seed(rng))

    def refine_key(self, key: PlayfairKey, scorer: NgramScorer) -> Restart[PlayfairKey]:
        """Anneal `key` from a temperature at which a nearly right square does not melt."""
        square = np.array(list(map(self._alphabet.index, key.square)), np.int64)
        return self._anneal_key(square, scorer, CONFIG.refinement, 0)

    def _anneal_key(
        self, square: NDArray[np.int64], scorer: NgramScorer, mode: Mode, seed: int
    ) -> Restart[PlayfairKey]:
        letters, classes = self._letters, scorer.encode_letters(self._alphabet)
        pair_table, quadgrams = (
            build_pair_table(-1).ravel(),
            self._get_quadgrams(scorer, mode.is_smoothed),
        )
        kernel.anneal_square(
            kernel.PlayfairInputs(letters, classes, pair_table, quadgrams),
            kernel.create_state(square, len(letters)),
            mode.keyword_length,
            create_temperatures(
                mode.temperatures, (len(letters) / 100) ** CONFIG.temperature_exponent
            ),
            count_moves_per_temperature(mode.move_count),
            seed,
        )
        key = PlayfairKey("".join(map(self._alphabet.__getitem__, square.tolist())))
        steps_per_move = CONFIG.steps_per_move + len(letters) / CONFIG.letters_per_step
        return Restart(key.normalize(), int(mode.move_count * steps_per_move))
