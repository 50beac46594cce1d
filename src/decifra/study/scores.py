"""One solver's results as arrays, and their means with confidence intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtrit

from decifra.study.ciphers import StudyCipher
from decifra.study.settings import OWN_PERIOD
from decifra.study.split import list_attacking_models
from decifra.study.store import Attack, AttackResult, StudyDesign

type ScoreArray = NDArray[np.float64]  # NaN marks a missing value.

_CONFIDENCE_LEVEL = 0.95


class MeanEstimate(NamedTuple):
    """A mean over `cipher_count` ciphers. It formats as `mean ± margin`."""

    mean: float
    margin: float  # half the width of the confidence interval; NaN for a single sample
    cipher_count: int

    def __format__(self, format_spec: str) -> str:
        if not self.cipher_count:
            return "–"
        margin = "" if math.isnan(self.margin) else f" ± {self.margin:.1f}"
        return f"{self.mean:{format_spec}}{margin}"


def estimate_mean(values: ScoreArray, document_ids: NDArray[np.intp] | None = None) -> MeanEstimate:
    """Return the mean of `values` (cipher, ...) with Student's t interval.

    All attacks on one cipher form one sample. Given each cipher's `document_ids` (cipher,), all
    ciphers from one document form one cluster, and the standard error is cluster-robust.
    """
    cipher_means = _compute_cipher_means(values)
    has_value = ~np.isnan(cipher_means)
    if not has_value.any():
        return MeanEstimate(math.nan, math.nan, 0)
    cluster_ids = np.arange(len(cipher_means)) if document_ids is None else document_ids
    cluster_indices = np.unique(cluster_ids[has_value], return_inverse=True)[1]
    cipher_means = cipher_means[has_value]
    mean, cipher_count = float(cipher_means.mean()), len(cipher_means)
    residual_sums = np.bincount(cluster_indices, cipher_means - mean)
    cluster_count = len(residual_sums)
    if cluster_count == 1:
        return MeanEstimate(mean, math.nan, cipher_count)
    sum_variance = residual_sums @ residual_sums * cluster_count / (cluster_count - 1)
    t_quantile = float(stdtrit(cluster_count - 1, (1 + _CONFIDENCE_LEVEL) / 2))
    return MeanEstimate(mean, t_quantile * math.sqrt(sum_variance) / cipher_count, cipher_count)


def _compute_cipher_means(values: ScoreArray) -> ScoreArray:
    """Return the mean over all axes but the first, ignoring NaN; NaN where all values are."""
    axes = tuple(range(1, values.ndim))
    value_counts = (~np.isnan(values)).sum(axis=axes)
    means: ScoreArray = np.nansum(values, axis=axes) / np.where(value_counts, value_counts, np.nan)
    return means


@dataclass(frozen=True, eq=False)
class SolverScores:
    """The results on the ciphers whose attacks by `solver` are complete, so that they pair up."""

    design: StudyDesign
    solver: str
    cipher_indices: list[int]  # of `ciphers` among all the study's ciphers
    ciphers: list[StudyCipher]
    accuracy: ScoreArray  # (cipher, model, order), in percent
    cost: ScoreArray  # (cipher, model, order), in nats a letter

    @classmethod
    def from_results(
        cls,
        design: StudyDesign,
        ciphers: list[StudyCipher],
        results: Mapping[Attack, AttackResult],
        solver: str,
    ) -> Self:
        """Collect the `results` of `solver` on all the study's `ciphers`."""
        settings = design.settings
        model_indices = {name: index for index, name in enumerate(design.models)}
        shape = len(ciphers), len(model_indices), len(settings.orders)
        accuracy, cost = np.full(shape, np.nan), np.full(shape, np.nan)
        for (cipher_index, attack_solver, model_name, order), result in results.items():
            if attack_solver == solver:
                index = cipher_index, model_indices[model_name], settings.orders.index(order)
                accuracy[index] = 100 * result.correct_count / ciphers[cipher_index].length
                cost[index] = result.cost
        finished_model_counts = (~np.isnan(accuracy)).all(axis=2).sum(axis=1)
        expected_model_counts = {
            period: len(list_attacking_models(settings, design.models, period))
            for period in design.periods
        }
        indices = [
            index
            for index, cipher in enumerate(ciphers)
            if finished_model_counts[index] == expected_model_counts[cipher.period]
        ]
        finished_ciphers = [ciphers[index] for index in indices]
        return cls(design, solver, indices, finished_ciphers, accuracy[indices], cost[indices])

    @property
    def model_names(self) -> list[str]:
        """The names along the model axis."""
        return list(self.design.models)

    @property
    def period_names(self) -> list[str]:
        """The names of the periods, the earliest first."""
        return list(self.design.periods)

    @cached_property
    def points(self) -> ScoreArray:
        """1 for each model that is best on a cipher and order, else 0 (thesis, section 5.5)."""
        best_accuracy = np.nanmax(self.accuracy, axis=1, keepdims=True)
        return np.where(np.isnan(self.accuracy), np.nan, self.accuracy == best_accuracy)

    @cached_property
    def document_ids(self) -> NDArray[np.intp]:
        """A number (cipher,) that is equal for ciphers from one document."""
        names = [f"{cipher.period} {cipher.document}" for cipher in self.ciphers]
        return np.unique(names, return_inverse=True)[1]

    @cached_property
    def period_indices(self) -> NDArray[np.intp]:
        """The index (cipher,) of each cipher's true period."""
        period_names = self.period_names
        return np.array([period_names.index(cipher.period) for cipher in self.ciphers], np.intp)

    @cached_property
    def predicted_period_indices(self) -> NDArray[np.intp] | None:
        """The index (cipher,) of the period whose highest-order model gives the lowest cost.

        It is None unless there are several periods, and all their models attack every cipher.
        """
        if len(self.period_names) < 2 or not set(self.period_names) <= set(self.model_names):
            return None
        model_indices = [self.model_names.index(name) for name in self.period_names]
        costs = self.cost[:, model_indices, int(np.argmax(self.design.settings.orders))]
        return None if np.isnan(costs).any() else np.asarray(costs.argmin(axis=1), np.intp)

    def select_ciphers(self, **cell: object) -> NDArray[np.bool]:
        """Return a mask (cipher,) of those with the given `period`, `length` or `homophones`."""
        mask = np.ones(len(self.ciphers), np.bool)
        for field, value in cell.items():
            mask &= self._cell_columns[field] == value
        return mask

    def select_model_accuracy(self, model_name: str) -> ScoreArray:
        """Return one model's accuracy (cipher, order). `OWN_PERIOD` is each cipher's own model."""
        if model_name == OWN_PERIOD:
            return self.select_accuracy_by_distance(0, 0)
        return self._average_models(np.equal(self.model_names, model_name))

    def select_accuracy_by_distance(self, min_distance: int, max_distance: int) -> ScoreArray:
        """Return the mean accuracy (cipher, order) of the models this many periods away."""
        periods = self.period_names
        model_periods = [
            periods.index(name) if name in periods else np.nan for name in self.model_names
        ]
        distances = np.abs(self.period_indices[:, None] - np.array(model_periods))
        return self._average_models((distances >= min_distance) & (distances <= max_distance))

    def _average_models(self, mask: NDArray[np.bool]) -> ScoreArray:
        """Return the mean accuracy (cipher, order) over `mask`, (model,) or (cipher, model)."""
        accuracy = np.where(mask[..., None], self.accuracy, np.nan)
        means_by_order = [_compute_cipher_means(values) for values in np.moveaxis(accuracy, 2, 0)]
        return np.stack(means_by_order, axis=1)

    @cached_property
    def _cell_columns(self) -> dict[str, NDArray[np.generic]]:
        return {
            field: np.array([getattr(cipher, field) for cipher in self.ciphers])
            for field in ("period", "length", "homophones")
        }
