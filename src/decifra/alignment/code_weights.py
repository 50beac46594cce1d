"""For a digit stream: the likelihood ratio of each group of symbols as a code against chance."""

import numpy as np

from decifra.alignment.lattice import NO_CODE, SKIPPED, Arcs, FloatArray, IntArray
from decifra.alignment.problem import AlignmentProblem

_INITIAL_WIDTH_PROBABILITIES = (0.25, 0.5, 0.2, 0.05)
_PREFERRED_WIDTH_FACTOR = 8
# Pseudocounts of a code that has not been seen yet, before and after the first iterations.
_INITIAL_CONCENTRATION, _CONCENTRATION = 400, 60.0
_WIDTH_PSEUDOCOUNT = 0.3
_REGULARITY_EXPONENT = 0.7  # how strongly each first symbol is pushed towards a single width
_RULE_EXCEPTION_WEIGHT = 0.01  # of a code that breaks a given width rule


class CodeWeightEstimator:
    """Estimates weights by [row, width - 1], each from the code's other occurrences."""

    def __init__(self, problem: AlignmentProblem) -> None:
        self._codes, self._code_count = problem.codes, len(problem.code_texts)
        first_symbols = problem.codes[:, 0]
        frequencies = np.bincount(first_symbols)[first_symbols] / problem.row_count
        columns = [np.roll(frequencies, -offset) for offset in range(problem.max_width)]
        # The probability of each group if the symbols were independent.
        self._null_probabilities = np.cumprod(np.column_stack(columns), axis=1, dtype=np.float64)

    def estimate_initial_weights(self, arcs: Arcs, preferred_width: int) -> FloatArray:
        """Return weights under a fixed prior on widths; a `preferred_width` of 0 favours none."""
        posteriors, evidence = self._count_occurrences(arcs)
        width_weights = np.array(_INITIAL_WIDTH_PROBABILITIES[: self._codes.shape[1]])
        if preferred_width:
            width_weights[preferred_width - 1] *= _PREFERRED_WIDTH_FACTOR
        pseudocounts = _INITIAL_CONCENTRATION * width_weights / width_weights.sum()
        return np.asarray((evidence + pseudocounts) / (posteriors.sum() + _INITIAL_CONCENTRATION))

    def estimate_weights(self, arcs: Arcs, width_rule: IntArray | None) -> FloatArray:
        """Return weights that favour one width for each first symbol.

        A decipherer had to find the ends of the codes, so the first symbol mostly tells the width.
        `width_rule[symbol]` is that width less 1; without it, the widths are learned from `arcs`.
        """
        codes = self._codes
        posteriors, evidence = self._count_occurrences(arcs)
        if width_rule is None:
            symbol_counts = np.zeros((self._code_count, codes.shape[1]))
            np.add.at(symbol_counts, codes[:, 0], posteriors)
            counts = (symbol_counts[codes[:, 0]] - posteriors).clip(0) + _WIDTH_PSEUDOCOUNT
            pseudocounts = _CONCENTRATION * counts / counts.sum(axis=1, keepdims=True)
            regularities = (counts / counts.max(axis=1, keepdims=True)) ** _REGULARITY_EXPONENT
        else:
            follows_rule = width_rule[codes[:, :1]] == np.arange(codes.shape[1])
            pseudocounts = np.full(codes.shape, _CONCENTRATION)
            regularities = np.where(follows_rule, 1, _RULE_EXCEPTION_WEIGHT)
        weights = (evidence + pseudocounts) / (posteriors.sum() + _CONCENTRATION)
        return np.asarray(weights * regularities)

    def _count_occurrences(self, arcs: Arcs) -> tuple[FloatArray, FloatArray]:
        """Return each occurrence's posterior, and its code's other count over the null model."""
        codes, is_aligned = self._codes, arcs.lengths != SKIPPED
        posteriors = np.bincount(
            arcs.occurrences[is_aligned], arcs.probabilities[is_aligned], codes.size
        ).reshape(codes.shape)
        is_code = codes != NO_CODE
        code_counts = np.bincount(codes[is_code], posteriors[is_code], self._code_count)
        evidence = (code_counts[codes] - posteriors).clip(0) / self._null_probabilities
        return posteriors.astype(np.float64, copy=False), evidence
