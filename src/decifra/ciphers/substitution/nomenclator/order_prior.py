"""The prior on which codes have which values: a hidden Markov model along the key's codes.

A key is a series of ranges, each in one of the `order_regimes`. All probabilities are ratios to
those of a key without order, so such a key pays almost nothing.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.code_layout import CodeLayout
from decifra.ciphers.substitution.nomenclator.order_kernel import Links, run_forward_backward
from decifra.ciphers.substitution.nomenclator.order_regimes import (
    DICTIONARY_SIZE,
    GAPS,
    build_regime_tables,
)
from decifra.models.units.unit_model import UnitModel

type OrderBias = tuple[float, float, float]  # a factor on the weight of the regimes of each `Order`

NO_BIAS = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class OrderConfig:
    """The tuning constants of the prior."""

    switch_probability: float = 0.012
    switch_gap_exponent: float = 0.7
    max_switch_probability: float = 0.4
    """A range ends at the first probability times a power of the gap, up to the last."""
    digit_switch_probability: float = 0.15
    """The least probability where the numbers gain a digit."""
    outlier_probability: tuple[float, float] = (0.05, 0.1)
    """With (a, b), a symbol of n tokens is misread or out of order with probability a + b / n."""
    section_prior_count: float = 10.0
    """A key's own mixture of sections is taken for granted, or it could gain by having nothing but
    unknown words. The profile's mixture counts as this many symbols."""
    min_dictionary_coverage: float = 0.5
    """The symbols of a text must span this fraction of a dictionary. Otherwise all of them could
    crowd around one frequent letter."""


CONFIG = OrderConfig()

_MIN_MASS = 1e-6
# By `Category`: letters, open syllables, other entries, unknown words, and values without letters.
_SECTIONS = np.array([0, 1, 2, 2, 2, 2, 2, 2, 2, 3, 4, 4, 4])


class OrderPrior:
    """The model for one layout of one text. It is immutable."""

    def __init__(
        self,
        model: UnitModel,
        layout: CodeLayout,
        token_counts: NDArray[np.int32],
        unit_probabilities: NDArray[np.float32],
        bias: OrderBias = NO_BIAS,
    ) -> None:
        """`unit_probabilities` are those of a symbol of the text in a key without order."""
        self.tables, self.layout = build_regime_tables(model), layout
        self._model, tables, gaps = model, self.tables, np.maximum(layout.gaps, 1)
        self._is_counted = token_counts > 0
        by_section = (_SECTIONS[model.categories] == np.arange(_SECTIONS.max() + 1)[:, None]) * (
            unit_probabilities
        )
        self._section_fractions = by_section.sum(axis=1) + np.float32(_MIN_MASS)
        self._section_masses = by_section @ tables.memberships[: len(model)]
        constant, slope = CONFIG.outlier_probability
        counts = np.maximum(token_counts[layout.symbols, None], 1)
        self._outlier_probabilities = (constant + slope / counts).astype(np.float32)

        switches = CONFIG.switch_probability * gaps**CONFIG.switch_gap_exponent
        switches = switches.clip(
            CONFIG.digit_switch_probability * layout.adds_digit, CONFIG.max_switch_probability
        )
        min_step = CONFIG.min_dictionary_coverage * DICTIONARY_SIZE / np.count_nonzero(token_counts)
        starts = tables.start_weights * np.take(bias, tables.orders)
        self._links = Links(
            np.abs(np.log(gaps[:, None] / GAPS)).argmin(axis=1),
            np.where(layout.gaps, switches, 1).astype(np.float32),
            np.searchsorted(GAPS[:-1], min_step / tables.dictionary_steps),
            (starts / starts.sum()).astype(np.float32),
        )

    @property
    def state_count(self) -> int:
        """The states of all links together, by which the work of one pass grows."""
        return len(self.layout.symbols) * len(self._links.start_probabilities)

    def pass_messages(self, beliefs: NDArray[np.float32]) -> tuple[float, NDArray[np.float32]]:
        """Return the log likelihood ratio of `beliefs`, which are indexed by [symbol, unit], and
        for each of them the ratio that the other symbols' beliefs give it."""
        memberships, masses = self.tables.memberships[: len(self._model)], self._section_masses
        fits = beliefs[self.layout.symbols] @ memberships
        return self._run_kernel(fits, masses.sum(axis=0), memberships, len(beliefs))

    def compute_log_ratio(self, values: NDArray[np.int32]) -> float:
        """Return the log likelihood ratio of the key that has these `values` of the inventory."""
        return self._score_key(values, self.tables.memberships[:0])[0]

    def compute_class_costs(self, values: NDArray[np.int32]) -> tuple[float, NDArray[np.float32]]:
        """Return `compute_log_ratio`, and the nats of each [symbol, class] given the others."""
        log_ratio, ratios = self._score_key(values, self.tables.memberships)
        return log_ratio, -np.log(ratios)

    def _score_key(
        self, values: NDArray[np.int32], memberships: NDArray[np.float32]
    ) -> tuple[float, NDArray[np.float32]]:
        """No position is rarer than it is in the key, or than one symbol, whatever the profile."""
        tables, fractions = self.tables, self._section_fractions
        sections = _SECTIONS[self._model.inventory.categories[values[self._is_counted]]]
        counts = np.bincount(sections, minlength=len(fractions))
        counts = counts + CONFIG.section_prior_count * fractions
        masses = (counts / counts.sum() / fractions).astype(np.float32) @ self._section_masses
        fits = tables.memberships[tables.classes[values[self.layout.symbols]]]
        own_masses = np.maximum(fits.sum(axis=0) - tables.max_memberships, tables.max_memberships)
        masses = np.maximum(masses, own_masses / np.float32(len(sections)))
        return self._run_kernel(fits, masses, memberships, len(values))

    def _run_kernel(
        self,
        fits: NDArray[np.float32],
        masses: NDArray[np.float32],
        memberships: NDArray[np.float32],
        symbol_count: int,
    ) -> tuple[float, NDArray[np.float32]]:
        """Return the log likelihood ratio, and each symbol's ratio for each row of `memberships`.

        `fits` holds each link's membership of each position, and is overwritten. `masses` is its
        mean in a key without order. A position that no value fits says nothing.
        """
        scales, is_vacant = 1 / np.maximum(masses, np.float32(_MIN_MASS)), masses < _MIN_MASS
        outliers = self._outlier_probabilities
        fits *= scales
        fits += is_vacant
        fits *= 1 - outliers
        fits += outliers
        workspace = np.zeros((len(fits) + 2, len(self._links.start_probabilities)), np.float32)
        cavities = np.zeros_like(fits[: len(fits) * bool(len(memberships))])
        log_ratio = run_forward_backward(
            self.tables.transitions, self._links, fits, workspace, cavities
        )
        ratios = np.ones((symbol_count, len(memberships)), np.float32)
        if len(cavities):
            cavities /= cavities.sum(axis=1, keepdims=True)
            cavities += np.float32(1e-12)  # Denormal numbers would slow the product down.
            linked = (cavities * scales) @ memberships.T + (cavities @ is_vacant)[:, None]
            ratios[self.layout.symbols] = linked + outliers * (1 - linked)
        return log_ratio, ratios
