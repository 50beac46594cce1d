"""The factors of belief propagation that come from the ciphertext's pairs and triples.

The count of each ordered pair of symbols has a negative binomial distribution. Its mean is the
count that chance would give, times the unit model's ratio for the pair's values. So a pair that is
absent is evidence too, and a phrase that the text repeats counts for less each time.

Beliefs and log messages are indexed by [symbol, unit].
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.token_table import TokenTable
from decifra.kernels.jit import kernel, reduction, unsigned
from decifra.models.units.unit_model import CONTEXT_COUNT, UnitModel, compute_class_weights

type Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class FactorConfig:
    """The tuning constants of the factors."""

    dispersion_shape: float = 3.5
    """Of the negative binomial. The lower it is, the more a text may differ from the model."""
    error_rate: float = 0.03
    level_base: float = 3.0
    min_level: int = -4
    """Pairs share a matrix if their expected counts round to the same power of the base."""
    absent_level_step: int = 2
    counts_per_octave: float = 1.5
    max_exact_count: int = 3
    """Higher counts of a pair are rounded, so that more pairs share a matrix."""
    trigram_exponent: float = 0.8
    update_rate: float = 0.7
    """The weight of a new message against the old one."""


CONFIG = FactorConfig()

_MIN_LOG_RATIO = -30  # keeps products clear of denormal numbers
_MIN_MESSAGE, _MIN_PRODUCT = np.float32(1e-7), np.float32(1e-14)


class Factors(Protocol):
    """A group of factors with their messages."""

    work: int
    """The multiplications of one update."""

    def update_messages(self, beliefs: Matrix) -> Matrix:
        """Update the messages from `beliefs`, and return the logs of their products."""

    def compute_evidence(self, beliefs: Matrix) -> float:
        """Return the group's part of the Bethe estimate of the log likelihood ratio."""


class _PairGroup:
    """The pairs of symbols that share a matrix, with the messages to each side."""

    def __init__(self, symbols: NDArray[np.integer], log_ratios: Matrix) -> None:
        self.symbols, self.log_scale = np.ascontiguousarray(symbols, np.int32), log_ratios.max()
        self.matrix = np.exp(np.maximum(log_ratios - self.log_scale, _MIN_LOG_RATIO))
        self.messages = np.ones((2, symbols.shape[1], len(log_ratios)), np.float32)

    def compute_cavities(self, beliefs: Matrix) -> Matrix:
        cavities = np.empty_like(self.messages)
        for side in range(2):
            compute_cavities(beliefs, self.symbols[side], self.messages[side], cavities[side])
        return cavities


class PairFactors:
    """Factors on pairs of symbols."""

    def __init__(self, groups: list[tuple[NDArray[np.integer], Matrix]]) -> None:
        """A group has its symbols by [side, pair], and its log ratios by [first unit, second]."""
        self._groups = [_PairGroup(*group) for group in groups]
        self.work = sum(group.messages.size * len(group.matrix) for group in self._groups)

    def update_messages(self, beliefs: Matrix) -> Matrix:
        products = np.ones_like(beliefs)
        for group in self._groups:
            first, second = group.compute_cavities(beliefs)
            for side, update in enumerate((second @ group.matrix.T, first @ group.matrix)):
                absorb_messages(update, group.symbols[side], group.messages[side], products)
        return np.log(products)

    def compute_evidence(self, beliefs: Matrix) -> float:
        evidence = 0.0
        for group in self._groups:
            own = beliefs[group.symbols]
            first, second = own / group.messages
            sums = ((first @ group.matrix) * second).sum(axis=1)
            evidence += (np.log(sums) + group.log_scale).sum(dtype=np.float64)
            evidence += (own * np.log(group.messages)).sum(dtype=np.float64)
        return float(evidence)


class AbsentPairFactors:
    """Factors on the pairs that never occur. Each is too weak to need a message of its own."""

    def __init__(self, groups: list[tuple[Matrix, Matrix]]) -> None:
        """A group has its weights by [first symbol, second], and its ratios by units."""
        self._groups, self._log_products, self.work = [], np.zeros(1, np.float32), 0
        for weights, ratios in groups:
            rows, columns = np.flatnonzero(weights.any(axis=1)), np.flatnonzero(weights.any(axis=0))
            self._groups.append((rows, columns, weights[np.ix_(rows, columns)], ratios))
            self.work += (len(rows) + len(columns)) * ratios.size
            self.work += 2 * len(rows) * len(columns) * len(ratios)

    def update_messages(self, beliefs: Matrix) -> Matrix:
        logs = np.zeros_like(beliefs)
        for rows, columns, weights, ratios in self._groups:
            logs[rows] += weights @ np.log(beliefs[columns] @ ratios.T)
            logs[columns] += weights.T @ np.log(beliefs[rows] @ ratios)
        self._log_products = _mix(self._log_products, logs)
        return self._log_products

    def compute_evidence(self, beliefs: Matrix) -> float:
        return sum(
            float((weights * np.log(beliefs[rows] @ ratios @ beliefs[columns].T)).sum())
            for rows, columns, weights, ratios in self._groups
        )


class TripleFactors:
    """What each triple of tokens adds to its two pairs. Its outer tokens count by their class."""

    def __init__(self, table: TokenTable, model: UnitModel) -> None:
        tokens = table.tokens
        triples = np.array([tokens.symbols[:-2], tokens.symbols[1:-1], tokens.symbols[2:]])
        is_kept = (tokens.is_scored[2:] > 0) & (tokens.counts[triples] > 0).all(axis=0)
        is_kept &= (triples != np.roll(triples, 1, axis=0)).all(axis=0)
        self._symbols = np.ascontiguousarray(triples[:, is_kept])
        self._classes = np.eye(CONTEXT_COUNT, dtype=np.float32)[[model.contexts, model.initials]]
        before = compute_class_weights(model.contexts, model.frequencies)
        after = compute_class_weights(model.initials, model.frequencies)
        self._before_ratios = before.T @ model.bigram_ratios + _MIN_MESSAGE
        self._after_ratios = model.bigram_ratios @ after + _MIN_MESSAGE
        self._ratios = model.class_trigram_ratios.astype(np.float32).reshape(len(model), -1)
        sizes = CONTEXT_COUNT, len(model), CONTEXT_COUNT
        self._messages = [np.ones((is_kept.sum(), size), np.float32) for size in sizes]
        self._log_products = np.zeros(1, np.float32)
        self.work = 2 * self._symbols.shape[1] * self._ratios.size

    def update_messages(self, beliefs: Matrix) -> Matrix:
        marginals = beliefs @ self._classes[0], beliefs, beliefs @ self._classes[1]
        first, middle, last = cavities = [np.empty_like(message) for message in self._messages]
        for arguments in zip(marginals, self._symbols, self._messages, cavities, strict=True):
            compute_cavities(*arguments)
        outer = (middle @ self._ratios).reshape(-1, CONTEXT_COUNT, CONTEXT_COUNT)
        outer_beliefs = (first[:, :, None] * last[:, None, :]).reshape(-1, CONTEXT_COUNT**2)
        updates = np.matvec(outer, last), outer_beliefs @ self._ratios.T, np.vecmat(first, outer)
        # The pair factors have already said this much.
        from_first, from_last = first @ self._before_ratios, last @ self._after_ratios.T
        from_pairs = (
            (middle * from_last) @ self._before_ratios.T,
            from_first * from_last,
            (middle * from_first) @ self._after_ratios,
        )
        sums = [np.zeros_like(marginal) for marginal in marginals]
        for index, update in enumerate(updates):
            add_rows(np.log(update / from_pairs[index]), self._symbols[index], sums[index])
            update /= update.mean(axis=1, keepdims=True)
            self._messages[index] = _mix(self._messages[index], update)
        logs = sums[0] @ self._classes[0].T + sums[1] + sums[2] @ self._classes[1].T
        self._log_products = _mix(self._log_products, np.float32(CONFIG.trigram_exponent) * logs)
        return self._log_products

    def compute_evidence(self, beliefs: Matrix) -> float:
        """The estimate for triples is too noisy to compare languages by."""
        return 0.0


def create_pair_factors(table: TokenTable, model: UnitModel) -> list[Factors]:
    """Return the factors of the pairs that occur in `table`, and of those that do not."""
    first, second, counts = table.bigrams
    size, shape = len(table.tokens.counts), CONFIG.dispersion_shape
    expected = np.outer(np.bincount(first, counts, size), np.bincount(second, counts, size))
    expected /= max(1, int(counts.sum()))
    levels = np.log(expected.clip(CONFIG.level_base**CONFIG.min_level)) / math.log(
        CONFIG.level_base
    )
    ratios = model.bigram_ratios + np.float32(CONFIG.error_rate) * (1 - model.bigram_ratios)
    log_ratios = np.log(ratios)

    def compute_log_excess(level: int) -> Matrix:
        """Return the log of 1 + mean / shape for each pair of units, less that by chance."""
        scale = CONFIG.level_base**level / shape
        return np.asarray(np.log1p(np.float32(scale) * ratios) - np.float32(math.log1p(scale)))

    octaves = np.rint(np.log2(counts) * CONFIG.counts_per_octave) / CONFIG.counts_per_octave
    rounded = np.where(counts <= CONFIG.max_exact_count, counts, np.rint(2**octaves))
    pair_levels, present = np.rint(levels[first, second]), []
    for level in np.unique(pair_levels).tolist():
        log_excess, is_at_level = compute_log_excess(level), pair_levels == level
        for count in np.unique(rounded[is_at_level]).tolist():
            symbols = np.array([first, second])[:, is_at_level & (rounded == count)]
            present.append((symbols, count * log_ratios - (count + shape) * log_excess))

    expected[first, second] = 0
    np.fill_diagonal(expected, 0)
    step, absent = CONFIG.absent_level_step, []
    levels = step * np.rint(levels / step)
    for level in np.unique(levels[expected > 0]).tolist():
        weights = (expected * (levels == level) / CONFIG.level_base**level).astype(np.float32)
        absent.append((weights, np.exp((-shape * compute_log_excess(level)).clip(_MIN_LOG_RATIO))))
    return [PairFactors(present), AbsentPairFactors(absent)]


def _mix(old: Matrix, new: Matrix) -> Matrix:
    return np.asarray(old + np.float32(CONFIG.update_rate) * (new - old))


@reduction
def _normalize_row(rows: Matrix, row: int, floor: np.float32) -> None:
    total = np.float32(0)
    for column in range(rows.shape[1]):
        total += rows[row, column]
    scale = np.float32(1) / total
    for column in range(rows.shape[1]):
        rows[row, column] = rows[row, column] * scale + floor


@kernel
def compute_cavities(
    beliefs: Matrix, symbols: NDArray[np.int32], messages: Matrix, cavities: Matrix
) -> None:
    """Write each factor's symbol's belief without that factor's message, normalized."""
    for factor in range(len(symbols)):
        symbol = unsigned(symbols[factor])
        for unit in range(beliefs.shape[1]):
            cavities[factor, unit] = beliefs[symbol, unit] / messages[factor, unit]
        _normalize_row(cavities, factor, _MIN_PRODUCT)


@kernel
def absorb_messages(
    updates: Matrix, symbols: NDArray[np.int32], messages: Matrix, products: Matrix
) -> None:
    """Move `messages` three quarters of the way to `updates` on a log scale, and multiply each
    into its symbol's row of `products`."""
    for factor in range(len(symbols)):
        symbol = unsigned(symbols[factor])
        _normalize_row(updates, factor, _MIN_MESSAGE)
        for unit in range(products.shape[1]):
            new = updates[factor, unit]
            messages[factor, unit] = new = np.sqrt(new * np.sqrt(new * messages[factor, unit]))
            products[symbol, unit] *= new
        _normalize_row(products, symbol, _MIN_PRODUCT)


@kernel
def add_rows(rows: Matrix, symbols: NDArray[np.int32], sums: Matrix) -> None:
    """Add each of `rows` to the row of `sums` that `symbols` names."""
    for row in range(len(symbols)):
        symbol = unsigned(symbols[row])
        for column in range(rows.shape[1]):
            sums[symbol, column] += rows[row, column]
