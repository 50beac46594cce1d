"""Expectation maximization over the lattice: each iteration re-estimates the codes' values."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from decifra.alignment.bands import build_band_around, restrict_band
from decifra.alignment.code_weights import CodeWeightEstimator
from decifra.alignment.forward_backward import CodeStatistics, count_values, run_forward_backward
from decifra.alignment.lattice import (
    ILLEGIBLE_ID,
    LENGTH_COUNT,
    SKIPPED,
    Arcs,
    Band,
    FloatArray,
    IntArray,
)
from decifra.alignment.length_priors import LengthPriorEstimator, build_initial_priors
from decifra.alignment.problem import AlignmentProblem

_PIN_COUNT, _HINT_COUNT = 30.0, 3.0  # a known value counts as this many occurrences
_BURN_IN_FRACTION = 1 / 8  # of the iterations: they keep the initial priors and the whole band
# In the second half of a run, and once it has converged, the key is trusted more.
FINAL_CONCENTRATION = 0.12
_MIN_FINAL_GAP_EXTENSION_WEIGHT = 0.9
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 0.05, 5e-4  # of the score's change, in nats


@dataclass(frozen=True)
class TrainingSettings:
    """The assumptions with which a run of EM starts."""

    mean_length: float = 1.0  # letters for each code
    preferred_width: int = 0  # of most codes in a stream, or 0 for no preference
    gap_extension_weight: float = 0.7  # per letter; near 1, long passages may lack a ciphertext
    concentration: float = 0.5  # higher values let a code change its value more readily
    seed: int = 0  # other than 0: each code starts with its own random bias to some lengths
    width_rule: IntArray | None = None  # for a stream: the width less 1 by first symbol


class TrainingResult(NamedTuple):
    score: float  # in nats above the null model
    arcs: Arcs
    band: Band


class AlignmentTrainer:
    """Runs EM on one problem. It keeps no state between runs."""

    def __init__(self, problem: AlignmentProblem, expects_space_codes: bool) -> None:
        """`expects_space_codes` says whether to reward codes that stand for the word space."""
        self.problem = problem
        known_values = [
            (code, value, count)
            for values, count in ((problem.pins.items(), _PIN_COUNT), (problem.hints, _HINT_COUNT))
            for code, value in values
            if len(value) < LENGTH_COUNT
        ]
        self.substrings, self._known_ids = problem.plaintext.index_values(
            [value for _, value, _ in known_values]
        )
        if not expects_space_codes:
            self.substrings = self.substrings._replace(space_weight=0.0)
        self._known_codes = np.array([code for code, _, _ in known_values], np.int64)
        self._known_lengths = np.array([len(value) for _, value, _ in known_values], np.int64)
        self._known_counts = np.array([count for _, _, count in known_values], np.float64)
        pinned_codes = np.fromiter(problem.pins, np.int64)
        self._length_estimator = LengthPriorEstimator(problem.code_texts, pinned_codes)
        self._weight_estimator = CodeWeightEstimator(problem)

    def run_em(
        self, band: Band, arcs: Arcs, settings: TrainingSettings, max_iterations: int
    ) -> TrainingResult:
        """Iterate from `arcs`, or from the priors of `settings` if there are none.

        The band narrows to the likely arcs as the run goes on.
        """
        problem, result = self.problem, TrainingResult(-np.inf, arcs, band)
        final_settings = replace(
            settings,
            concentration=FINAL_CONCENTRATION,
            gap_extension_weight=max(
                settings.gap_extension_weight, _MIN_FINAL_GAP_EXTENSION_WEIGHT
            ),
        )
        burn_in_count = 0 if len(arcs.occurrences) else int(max_iterations * _BURN_IN_FRACTION)
        for iteration in range(max_iterations):
            is_burn_in = iteration < burn_in_count
            is_final_phase = iteration > max_iterations // 2 or not burn_in_count
            current_settings = final_settings if is_final_phase else settings
            band = restrict_band(band, problem.junctions, problem.letter_count)
            score, arcs = run_forward_backward(
                problem.codes,
                self._estimate_code_weights(arcs, current_settings, is_burn_in),
                self.substrings,
                self.collect_statistics(arcs, current_settings, is_burn_in),
                band,
                current_settings.gap_extension_weight,
            )
            if not len(arcs.occurrences):
                return TrainingResult(score, arcs, band)
            if not is_burn_in:
                band = build_band_around(arcs, band, problem.max_width, problem.letter_count)
            tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * abs(score)
            has_converged = abs(score - result.score) < tolerance
            result = TrainingResult(score, arcs, band)
            if has_converged and iteration > burn_in_count:
                if is_final_phase:
                    break
                burn_in_count = 0  # starts the final phase
        return result

    def collect_statistics(
        self, arcs: Arcs, settings: TrainingSettings, is_burn_in: bool
    ) -> CodeStatistics:
        """Return the expected counts of `arcs` and the pins: the maximization step."""
        problem, code_count = self.problem, len(self.problem.code_texts)
        ids = self.substrings.ids[arcs.positions, arcs.lengths.clip(0)]
        is_counted = (arcs.lengths != SKIPPED) & (ids != ILLEGIBLE_ID)
        codes = np.append(problem.codes.ravel()[arcs.occurrences[is_counted]], self._known_codes)
        ids = np.append(ids[is_counted], self._known_ids)
        lengths = np.append(arcs.lengths[is_counted], self._known_lengths)
        weights = np.append(arcs.probabilities[is_counted], self._known_counts)
        flat_counts = np.bincount(
            codes * LENGTH_COUNT + lengths, weights, code_count * LENGTH_COUNT
        )
        length_counts = flat_counts.astype(np.float64).reshape(-1, LENGTH_COUNT)
        if is_burn_in:
            length_priors = build_initial_priors(code_count, settings.mean_length, settings.seed)
        else:
            length_priors = self._length_estimator.estimate_priors(length_counts)
        arc_ends = np.cumsum(np.bincount(arcs.occurrences, minlength=problem.codes.size))
        hash_keys, hash_counts = count_values(codes, ids, weights)
        return CodeStatistics(
            arcs=arcs,
            arc_ranges=np.column_stack([np.append(0, arc_ends[:-1]), arc_ends]),
            hash_keys=hash_keys,
            hash_counts=hash_counts,
            length_counts=length_counts,
            length_priors=length_priors,
            concentration=settings.concentration,
        )

    def _estimate_code_weights(
        self, arcs: Arcs, settings: TrainingSettings, is_burn_in: bool
    ) -> FloatArray:
        if not self.problem.is_stream:
            return np.ones(self.problem.codes.shape)
        if is_burn_in:
            return self._weight_estimator.estimate_initial_weights(arcs, settings.preferred_width)
        return self._weight_estimator.estimate_weights(arcs, settings.width_rule)
