"""Loopy belief propagation over the symbols of a cipher, which gives a start for annealing.

Unlike sampling, it averages over the rare symbols, and so follows weaker evidence. It also
estimates the likelihood of the text over all keys, which names the language before any key reads.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.mark_prior import MarkPrior
from decifra.ciphers.substitution.nomenclator.order_prior import OrderPrior
from decifra.ciphers.substitution.nomenclator.text_factors import (
    Factors,
    Matrix,
    PairFactors,
    TripleFactors,
    create_pair_factors,
)
from decifra.ciphers.substitution.nomenclator.token_table import TokenTable
from decifra.models.units.inventory import Category
from decifra.models.units.unit_model import UnitModel
from decifra.search.protocols import StopCondition


@dataclass(frozen=True)
class PropagationConfig:
    """The tuning constants of belief propagation."""

    order_update_rate: float = 0.7
    mark_exponent: float = 0.7
    noise_decay: float = 0.7
    exclusion: float = 0.9
    """The probability that a syllable or word has no second symbol."""
    count_smoothing: float = 3.0
    min_count_fraction: float = 0.9
    null_count_factor: float = 3.0
    """Lagrange multipliers hold each unit's expected token count between bounds."""
    count_softness: float = 1.5
    """The log of the factor by which a count may pass its bound, for each unit of multiplier."""
    newton_step_count: int = 2
    newton_rate: float = 0.7
    max_newton_step: float = 0.5

    work_per_belief: int = 1500
    work_per_order_state: int = 400
    """The work of one iteration, in multiplications of a matrix product."""


CONFIG = PropagationConfig()

_MIN_LOG_BELIEF = -30


class PropagationSchedule(NamedTuple):
    """One run."""

    iteration_count: int
    uses_triples: bool = False
    noise: float = 0.0
    """The nats of a random bias on the first beliefs, which leads to other fixed points."""
    seed: int = 0


class Beliefs(NamedTuple):
    """The outcome of a run."""

    probabilities: Matrix  # [symbol, unit]
    log_likelihood_ratio: float  # of the text's pairs and counts, over all keys, against chance
    work: int  # in multiplications


class _UsageConstraints:
    """Keeps the units' token counts plausible, and most syllables and words to one symbol each."""

    def __init__(self, model: UnitModel, token_counts: NDArray[np.int32]) -> None:
        self._counts = token_counts.astype(np.float32)
        self._scales = np.sqrt(self._counts)[:, None]
        categories, presence = model.categories, np.maximum(model.presence[model.values], 1e-3)
        mean_counts = token_counts.sum() * model.frequencies
        max_counts = mean_counts / presence
        max_counts[categories == Category.NULL] *= CONFIG.null_count_factor
        bounds = np.array([max_counts, CONFIG.min_count_fraction * mean_counts * presence])
        self._log_bounds = np.log(bounds + CONFIG.count_smoothing, dtype=np.float32)
        is_exclusive = (categories > Category.LETTER) & (categories < Category.UNKNOWN)
        self._exclusions = np.float32(CONFIG.exclusion) * is_exclusive
        self._multipliers = np.zeros(len(model), np.float32)
        self._vacancies = np.ones((len(token_counts), len(model)), np.float32)

    def compute_beliefs(self, log_weights: Matrix) -> Matrix:
        """Return the beliefs that `log_weights` give under the constraints as they stand."""
        beliefs = log_weights + self._scales * self._multipliers
        beliefs -= beliefs.max(axis=1, keepdims=True)
        np.exp(beliefs.clip(_MIN_LOG_BELIEF, out=beliefs), out=beliefs)
        beliefs *= self._vacancies
        beliefs /= beliefs.sum(axis=1, keepdims=True)
        return np.asarray(beliefs)

    def fit_beliefs(self, log_weights: Matrix) -> Matrix:
        """Adjust the constraints to `log_weights`, and return the beliefs."""
        softness, limit = CONFIG.count_softness, CONFIG.max_newton_step
        beliefs = self.compute_beliefs(log_weights)
        for _ in range(CONFIG.newton_step_count):
            totals = self._counts @ beliefs + CONFIG.count_smoothing
            slopes = (self._counts * self._scales[:, 0]) @ (beliefs * (1 - beliefs)) / totals
            errors = np.log(totals) - self._log_bounds + softness * self._multipliers
            steps = (CONFIG.newton_rate * errors / (slopes + softness)).clip(-limit, limit)
            above, below = self._multipliers - steps
            self._multipliers = np.minimum(above, 0) + np.maximum(below, 0)
            beliefs = self.compute_beliefs(log_weights)
        # As in a matching, a unit is vacant for a symbol unless another symbol claims it.
        odds = beliefs / self._vacancies / (1.02 - beliefs)
        other_odds = np.maximum(odds.sum(axis=0) - odds, 0)
        self._vacancies += 1 - self._exclusions * other_odds / (1 + other_odds)
        self._vacancies /= 2
        return beliefs


def propagate_beliefs(
    table: TokenTable,
    priors: Matrix,
    order_prior: OrderPrior,
    mark_prior: MarkPrior,
    schedule: PropagationSchedule,
    should_stop: StopCondition,
) -> Beliefs:
    """Return the probability of each unit for each symbol, given their `priors` of that shape."""
    model, counts = mark_prior.model, table.tokens.counts
    factors = [*create_pair_factors(table, model), _create_mark_factors(mark_prior)]
    factors += [TripleFactors(table, model)] if schedule.uses_triples else []
    usage, log_priors = _UsageConstraints(model, counts), np.log(priors)
    noise = np.random.default_rng(schedule.seed).standard_normal(priors.shape, np.float32)
    noise *= schedule.noise
    log_weights, order_logs = log_priors, np.zeros_like(priors)
    for index in range(1, schedule.iteration_count + 1):
        cavities = usage.compute_beliefs(log_weights)
        order_ratio, order_messages = order_prior.pass_messages(cavities)
        order_logs += CONFIG.order_update_rate * (np.log(order_messages) - order_logs)
        beliefs = usage.fit_beliefs(log_weights + order_logs + noise)
        if index == schedule.iteration_count or should_stop():
            break
        noise *= CONFIG.noise_decay
        log_weights = sum((factor.update_messages(beliefs) for factor in factors), log_priors)

    divergences = (beliefs * (np.log(beliefs) - log_priors)).sum(axis=1)
    order_ratio += (beliefs * np.log(order_messages)).sum(dtype=np.float64)
    order_ratio -= np.log((cavities * order_messages).sum(axis=1)).sum(dtype=np.float64)
    log_ratio = sum(factor.compute_evidence(beliefs) for factor in factors)
    work = sum(factor.work for factor in factors) + CONFIG.work_per_belief * priors.size
    work += CONFIG.work_per_order_state * order_prior.state_count
    return Beliefs(beliefs, float(log_ratio + order_ratio - divergences.sum()), work * (index + 1))


def _create_mark_factors(prior: MarkPrior) -> Factors:
    edges, exponent = prior.links.edges, np.float32(CONFIG.mark_exponent)
    return PairFactors(
        [
            (edges[edges[:, 2] == mark, :2].T, exponent * np.log(ratios))
            for mark, ratios in enumerate(prior.unit_ratios)
        ]
    )
