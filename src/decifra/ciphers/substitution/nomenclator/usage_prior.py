"""The prior on how many tokens and how many symbols each unit has.

A unit is in the key with its profile's probability. If so, its rate has a gamma prior around its
usual frequency, and its tokens are divided among symbols by a Chinese restaurant process.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.models.units.inventory import Category
from decifra.models.units.unit_model import UnitModel

FORBIDDEN_COST = 1e4  # nats


@dataclass(frozen=True)
class UsageConfig:
    """The tuning constants of the prior. A tuple has one number for each `Category`."""

    gamma_shapes: tuple[float, ...] = (6, 4, 3, 3, 2.5, 2.5, 2, 2.5, 1.2, 1.5, 0.6, 3, 1)
    shape_per_token: tuple[float, ...] = (*[0.25] * 7, 0.05, 0.05, 0.25, 0.25, 0.25, 0)
    """A shape grows with the expected tokens, so that frequent units vary less. Words vary most."""
    max_rate_factors: tuple[float, ...] = (1.3, 1.6, 2, 2, 2.6, 2.6, 2.6, 5, 5, 2.6, 4, 1.6, 1)
    free_token_count: float = 4
    """Beyond this many tokens more than the factor allows, the rate stops adapting. The model is
    not normalized for such rates, and a key of a few units that suit each other would win."""
    concentrations: tuple[float, ...] = (
        *(0.6, 0.06, 0.04, 0.04, 0.03, 0.03, 0.03, 0.05, 0.03),
        *(0.5, 2.5, 0.7, 1),
    )
    """How readily a unit gets one more symbol. For unknown words it is for each expected code."""

    homophone_counts: tuple[int, ...] = (1, 2, 3, 6)
    letter_homophones: tuple[float, ...] = (0.3, 0.25, 0.25, 0.2)
    entry_homophones: tuple[float, ...] = (0.86, 0.11, 0.02, 0.01)
    null_homophones: tuple[float, ...] = (0.2, 0.2, 0.2, 0.4)
    space_homophones: tuple[float, ...] = (0.6, 0.2, 0.1, 0.1)
    """The probabilities of `homophone_counts`, for the prior of a symbol on its own."""
    max_symbol_shape: float = 3.0
    unknown_symbol_shape: float = 0.4
    misreading_rate: float = 0.01
    """The fraction of tokens that are misread as a symbol of their own."""


CONFIG = UsageConfig()


class UsageCosts(NamedTuple):
    """The costs in nats, to which the trigram model's mutual information is added."""

    token_costs: NDArray[np.float32]  # [token count, unit]
    symbol_costs: NDArray[np.float32]  # [unit]: of each symbol
    constant_cost: float


def compute_usage_costs(model: UnitModel, token_count: int) -> UsageCosts:
    """Return the costs for a text of `token_count` scored tokens."""
    categories = model.categories
    presence, expected = _compute_expected_counts(model, token_count)
    shapes = np.take(CONFIG.gamma_shapes, categories)
    shapes = shapes + np.take(CONFIG.shape_per_token, categories) * expected
    concentrations = np.take(CONFIG.concentrations, categories)
    concentrations *= np.where(categories == Category.UNKNOWN, model.code_counts[model.values], 1)
    limits = np.take(CONFIG.max_rate_factors, categories) * expected + CONFIG.free_token_count

    costs = np.zeros((token_count + 2, len(model)), np.float32)
    counts, steps = np.arange(token_count + 1, dtype=np.float32)[:, None], costs[1:]
    np.add(counts, concentrations.astype(np.float32), out=steps)
    steps /= counts + shapes.astype(np.float32)
    steps *= (1 + shapes / expected).astype(np.float32)
    steps *= np.maximum((counts + 1) / limits.astype(np.float32), 1)
    np.log(steps, out=steps)
    log_unused_rate = -shapes * np.log1p(expected / shapes)
    log_unused = np.log(1 - presence + presence * np.exp(log_unused_rate))
    steps[0] += log_unused - log_unused_rate - np.log(presence)
    np.cumsum(steps, axis=0, out=steps)
    is_forbidden = model.presence[model.values] == 0
    symbol_costs = np.where(is_forbidden, FORBIDDEN_COST, -np.log(concentrations))
    constant_cost = token_count * (np.log(token_count) - 1) - log_unused[~is_forbidden].sum()
    return UsageCosts(costs, symbol_costs.astype(np.float32), float(constant_cost))


def compute_symbol_priors(model: UnitModel, counts: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return the probability of each unit for each symbol, given only its count in `counts`."""
    token_count, categories = max(1, int(counts.sum())), model.categories
    presence, expected = _compute_expected_counts(model, token_count)
    distinct_counts, inverse = np.unique(np.maximum(counts, 1), return_inverse=True)

    def compute_negative_binomial(
        means: NDArray[np.float64], shapes: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return the probabilities by [distinct count, unit]."""
        distinct_shapes, columns = np.unique(shapes, return_inverse=True)
        steps = np.arange(distinct_counts[-1])[:, None]
        log_binomials = np.log((distinct_shapes + steps) / (steps + 1)).cumsum(axis=0)
        logs = log_binomials[distinct_counts - 1][:, columns] - shapes * np.log1p(means / shapes)
        return np.asarray(np.exp(logs - distinct_counts[:, None] * np.log1p(shapes / means)))

    by_category = [CONFIG.letter_homophones, *[CONFIG.entry_homophones] * Category.UNKNOWN]
    by_category += [CONFIG.null_homophones, CONFIG.space_homophones, CONFIG.space_homophones]
    shapes = np.minimum(np.take(CONFIG.gamma_shapes, categories), CONFIG.max_symbol_shape)
    weights = sum(
        probabilities * size * presence * compute_negative_binomial(expected / size, shapes)
        for probabilities, size in zip(
            np.array(by_category)[categories].T, CONFIG.homophone_counts, strict=True
        )
    )
    code_counts = model.code_counts[model.values] + 1e-3
    unknown_shapes = np.full(len(model), CONFIG.unknown_symbol_shape)
    unknown = code_counts * compute_negative_binomial(expected / code_counts, unknown_shapes)
    weights = np.where(categories == Category.UNKNOWN, unknown, weights)
    weights += CONFIG.misreading_rate * presence * expected / distinct_counts[:, None] ** 4.0
    weights *= model.presence[model.values] > 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) + 1e-9, np.float32)[inverse]


def _compute_expected_counts(
    model: UnitModel, token_count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each unit's probability of being in the key, and its expected tokens if it is."""
    presence = np.maximum(model.presence[model.values], 1e-3)
    return presence, token_count * model.frequencies / presence
