"""Hill climbing over rules by which a stream's first symbol gives the width of its code.

EM alone cannot leave a segmentation that is wrong in the same way throughout.
"""

from itertools import cycle, islice, product

import numpy as np

from decifra.alignment.bands import widen_band
from decifra.alignment.em_training import (
    FINAL_CONCENTRATION,
    AlignmentTrainer,
    TrainingResult,
    TrainingSettings,
)
from decifra.alignment.lattice import Arcs, IntArray

_MAX_FIRST_SYMBOLS = 12  # only the rules of the most frequent symbols are varied
_MAX_SWEEPS = 3
_BAND_MARGIN = 6  # letters
_MIN_JUMP_COUNT = 1  # a width changes by more than 1 only if its expected count exceeds this
# EM iterations: to screen a rule, to evaluate one, and to finish the best.
_SCREENING_ITERATIONS, _EVALUATION_ITERATIONS, _FINAL_ITERATIONS = 2, 5, 10
_MAX_SCREENING_LOSS = 0.06  # as a fraction of the best score
_MIN_IMPROVEMENT_NATS = 1
_MAX_FINAL_LOSS = 0.03  # the fraction of the score that a rule may lose against having none


def refine_with_width_rule(trainer: AlignmentTrainer, result: TrainingResult) -> TrainingResult:
    """Return the alignment under the best rule found, or `result` if that is clearly better."""
    problem = trainer.problem
    band = widen_band(result.band, _BAND_MARGIN, problem.letter_count)

    def train_with_rule(rule: IntArray, arcs: Arcs, max_iterations: int) -> TrainingResult:
        settings = TrainingSettings(concentration=FINAL_CONCENTRATION, width_rule=rule)
        return trainer.run_em(band, arcs, settings, max_iterations)

    rows, width_indices = np.divmod(result.arcs.occurrences, problem.max_width)
    width_counts = np.zeros((len(problem.code_texts), problem.max_width))
    np.add.at(width_counts, (problem.codes[rows, 0], width_indices), result.arcs.probabilities)
    rule = width_counts.argmax(axis=1)
    best = train_with_rule(rule, result.arcs, _EVALUATION_ITERATIONS)

    symbols = np.argsort(-np.bincount(problem.codes[:, 0]))[:_MAX_FIRST_SYMBOLS]
    changes = list(product(symbols, range(problem.max_width)))
    untried_count = len(changes)
    for symbol, width_index in islice(cycle(changes), _MAX_SWEEPS * len(changes)):
        distance = abs(rule[symbol] - width_index)
        if distance == 1 or (distance and width_counts[symbol, width_index] > _MIN_JUMP_COUNT):
            new_rule = rule.copy()
            new_rule[symbol] = width_index
            trial = train_with_rule(new_rule, best.arcs, _SCREENING_ITERATIONS)
            if trial.score > best.score - _MAX_SCREENING_LOSS * abs(best.score):
                trial = train_with_rule(new_rule, trial.arcs, _EVALUATION_ITERATIONS)
            if trial.score > best.score + _MIN_IMPROVEMENT_NATS:
                best, rule, untried_count = trial, new_rule, len(changes)
        untried_count -= 1
        if not untried_count:
            break
    best = train_with_rule(rule, best.arcs, _FINAL_ITERATIONS)
    return best if best.score > result.score - _MAX_FINAL_LOSS * abs(result.score) else result
