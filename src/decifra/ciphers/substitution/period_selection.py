"""Selects the period whose language model fits a plaintext best."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from decifra.ciphers.substitution.local_search import refine_key
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.models.dense_tables import CLASS_COUNT
from decifra.models.model import LanguageModel
from decifra.models.registry import load_models
from decifra.search.budget import SearchBudget
from decifra.search.candidate import get_cost
from decifra.text.alphabet import OUT_OF_ALPHABET


@dataclass(frozen=True)
class PeriodSelectionConfig:
    """The tuning constants of period selection. Ratios are in nats."""

    min_log_likelihood_ratio: float = -10.0
    """A key with less evidence has no plaintext to date."""
    max_token_count: int = 5000
    """The tokens on which the periods are compared."""
    sufficient_log_ratio_per_symbol: float = 5.0
    """A key with less evidence is also annealed under the period's model, once for each seed."""
    annealing_seeds: tuple[int, ...] = (0, 100)
    annealing_sweep_count: int = 10


CONFIG = PeriodSelectionConfig()


def refine_with_period_model(
    candidates: list[SubstitutionCandidate], budget: SearchBudget
) -> list[SubstitutionCandidate]:
    """Refine the best of `candidates` under the likeliest period; prepend it if it is better."""
    best = candidates[0]
    is_wrong = best.evidence.log_likelihood_ratio < CONFIG.min_log_likelihood_ratio
    if is_wrong or budget.is_exhausted():
        return candidates
    with budget.pause_clock():
        model = _select_period_model(best)
        if model is None:
            return candidates
        problem = best.problem.copy_with(model=model)
        problem.preload_scorer()
    refined = refine_key(problem, problem.transfer_key(best), 0, budget.should_stop)
    if refined.evidence.log_ratio_per_symbol < CONFIG.sufficient_log_ratio_per_symbol:
        anneal = partial(problem.anneal_candidate, refined, CONFIG.annealing_sweep_count)
        tasks = [partial(anneal, seed, budget.should_stop) for seed in CONFIG.annealing_seeds]
        refined = min([refined, *budget.run_tasks(tasks)], key=get_cost)
    budget.step_count += refined.step_count
    return [refined, *candidates] if refined.cost < best.cost else candidates


def _select_period_model(candidate: SubstitutionCandidate) -> LanguageModel | None:
    """Return the period of the candidate's model with the lowest 3-gram cost, if it has several."""
    model, values = candidate.problem.model, candidate.get_symbol_values()
    if model.period is not None:
        return None
    symbols = candidate.problem.ciphertext.symbols[: CONFIG.max_token_count].tolist()
    letters = "".join(value for symbol in symbols if (value := values[symbol]) and value.isalpha())
    period_models = load_models(model.file.path)[:-1]  # The last model pools all periods.
    return min(period_models, key=lambda other: compute_trigram_cost(other, letters), default=None)


def compute_trigram_cost(model: LanguageModel, letters: str) -> int:
    """Return the cost of `letters` under the 3-grams of `model`, in 1/COST_PER_NAT nats.

    A letter that the model lacks has the highest cost of its table.
    """
    codes = model.alphabet.encode(letters)
    classes = model.letter_classes[codes[codes != OUT_OF_ALPHABET]]
    costs = model.get_cost_table(3).reshape(3, CLASS_COUNT, CLASS_COUNT, CLASS_COUNT)[-1]
    known_cost = costs[classes[:-2], classes[1:-1], classes[2:]].sum(dtype=np.int64)
    return int(known_cost) + np.iinfo(costs.dtype).max * (len(codes) - len(classes))
