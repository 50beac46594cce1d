"""Runs annealing restarts until one gives a convincing plaintext.

Under these families a wrong key reads no better than chance and a nearly right one is repaired by
refinement, so the search needs no population of candidates and no stall limit.
"""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.common.request import FamilyRequest, Hypothesis, get_hypothesis_cost
from decifra.ciphers.common.scoring import NgramScorer
from decifra.ciphers.common.word_scoring import join_plaintexts
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.search.portfolio import SEED_BITS


@dataclass(frozen=True)
class RestartConfig:
    """The constants of the search. Ratios are in nats, under 4-grams against letter frequencies."""

    batch_size: int = 8
    """Restarts that are handed to the threads at once. It does not affect the result."""
    sample_size: int = 1000
    min_log_ratio: float = 12.0
    """What a convincing plaintext saves after its key is paid for."""
    min_letter_ratio: float = 0.36
    """What it saves for each letter before that."""
    clear_letter_ratio: float = 0.6
    confirmation_steps: float = 30e6
    """A transposition that convinces but saves less than the first for each letter may be only
    partly right, so the search goes on for the second."""
    language_weight_exponent: float = 2.0
    """Restarts go to the languages in proportion to this power of their prior probabilities."""
    temperature_count: int = 20


CONFIG = RestartConfig()


class Restart[K: FamilyKey](NamedTuple):
    """The key that a task has found, and its work in the steps of `SearchBudget`."""

    key: K
    step_count: int


type RestartTask[K: FamilyKey] = Callable[[], Restart[K]]


class Evaluation(NamedTuple):
    """A key in its likeliest language."""

    hypothesis: Hypothesis
    is_convincing: bool
    needs_confirmation: bool


def run_restarts[K: FamilyKey](
    request: FamilyRequest,
    text: LetterText,
    scorers: Sequence[NgramScorer],
    tasks: Iterable[RestartTask[K]],
    refine_key: Callable[[K, NgramScorer], Restart[K]],
) -> list[Hypothesis]:
    """Run `tasks` in order, and refine each key that is the best so far, until one convinces.

    `text` is the part of the ciphertext on which the keys are compared.
    """
    budget, hypotheses, best_cost = request.budget, [], math.inf
    max_step_count = budget.step_count + request.max_steps
    for batch in batched(tasks, CONFIG.batch_size, strict=False):
        for key, step_count in budget.run_tasks(batch):
            budget.step_count += step_count
            evaluation = evaluate_key(key, text, scorers)
            hypotheses.append(evaluation.hypothesis)
            best = None
            while evaluation.hypothesis.cost < best_cost:
                best, (best_cost, _, scorer) = evaluation, evaluation.hypothesis
                request.report_key(key, scorer.model)
                key, step_count = refine_key(key, scorer)
                budget.step_count += step_count
                evaluation = evaluate_key(key, text, scorers)
                hypotheses.append(evaluation.hypothesis)
            if best and best.is_convincing:
                remaining_steps = CONFIG.confirmation_steps * best.needs_confirmation
                max_step_count = min(max_step_count, budget.step_count + remaining_steps)
            if budget.step_count >= max_step_count or budget.is_exhausted():
                return hypotheses
    return hypotheses


def evaluate_key(key: FamilyKey, text: LetterText, scorers: Sequence[NgramScorer]) -> Evaluation:
    """Return `key` with the one of `scorers` under which it costs least."""
    plaintext = key.decrypt_text(text)
    letters = join_plaintexts([plaintext]).letters[: CONFIG.sample_size]
    fixed_cost = key.cost + plaintext.compute_filler_cost(CONFIG.sample_size)
    costs = (scorer.compute_text_cost(letters) + scorer.prior_cost for scorer in scorers)
    hypotheses = (
        Hypothesis(cost + fixed_cost, key, scorer)
        for cost, scorer in zip(costs, scorers, strict=True)
    )
    best = min(hypotheses, key=get_hypothesis_cost)
    unigram_cost = float(best.scorer.compute_unigram_costs(best.scorer.encode_letters(letters)))
    saving = unigram_cost - (best.cost - fixed_cost)
    # A key that is not a transposition also explains the letter frequencies.
    frequency_saving = len(letters) * math.log(len(set(text.letters))) - unigram_cost
    log_ratio = saving - key.cost + frequency_saving * (plaintext.order is None)
    letter_ratio = saving / max(1, len(letters))
    return Evaluation(
        best,
        is_convincing=log_ratio > CONFIG.min_log_ratio and letter_ratio > CONFIG.min_letter_ratio,
        needs_confirmation=plaintext.order is not None and letter_ratio < CONFIG.clear_letter_ratio,
    )


def iter_scheduled_scorers(
    scorers: Sequence[NgramScorer], extra_costs: NDArray[np.float64] | float = 0.0
) -> Iterator[NgramScorer]:
    """Yield `scorers` without end, by stride scheduling on their prior costs and `extra_costs`."""
    prior_costs = np.array([scorer.prior_cost for scorer in scorers])
    strides = np.exp(CONFIG.language_weight_exponent * prior_costs + extra_costs)
    pass_values = strides / 2
    while True:
        index = int(pass_values.argmin())
        pass_values[index] += strides[index]
        yield scorers[index]


def create_temperatures(temperatures: tuple[float, float], scale: float = 1) -> NDArray[np.float64]:
    """Return a linear schedule in cost units between two `temperatures` in nats, times `scale`."""
    return COST_PER_NAT * scale * np.linspace(*temperatures, CONFIG.temperature_count)


def count_moves_per_temperature(move_count: float) -> int:
    """Return the moves at each temperature of a schedule that has `move_count` in all."""
    return math.ceil(move_count / CONFIG.temperature_count)


def draw_seed(rng: random.Random) -> int:
    """Return a seed for a kernel."""
    return rng.getrandbits(SEED_BITS)


def draw_keyed_alphabet(size: int, keyword_length: int, rng: random.Random) -> NDArray[np.int64]:
    """Return `range(size)` with a random keyword moved to the front; shuffled for a length of 0."""
    keyword = rng.sample(range(size), keyword_length or size)
    return np.array([*keyword, *(index for index in range(size) if index not in keyword)], np.int64)
