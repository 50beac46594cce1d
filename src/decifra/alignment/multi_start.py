"""Multi-start search: run EM on parts of the lattice, and extend the best result to all of it."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from decifra.alignment.agreement import (
    compute_agreement,
    compute_global_agreement,
    count_confirmations,
)
from decifra.alignment.anchors import Anchor, find_anchors
from decifra.alignment.bands import build_band_through
from decifra.alignment.best_path import PathArc, find_best_path
from decifra.alignment.em_training import AlignmentTrainer, TrainingResult
from decifra.alignment.initializations import (
    FREE_GAP_SETTINGS,
    generate_initializations,
    list_waypoints,
)
from decifra.alignment.lattice import NO_ARCS, SKIPPED, Band
from decifra.alignment.problem import AlignmentProblem
from decifra.alignment.width_rules import refine_with_width_rule

# The global agreement that ends the search: over starts, over the starts of a stream, and over
# the two assumptions about codes for the word space.
_TARGET_AGREEMENT = 0.88
_TARGET_STREAM_AGREEMENT = 0.83
_TARGET_SPACING_AGREEMENT = 0.78
_MAX_RULE_SEARCH_ROWS = 6000

# A start is extended only if its score is within these limits of the best start's score per row.
_START_ITERATIONS = 48
_MIN_SCORE_RATIO, _SCORE_SLACK_NATS = 0.7, 10
# It also needs this agreement: on a window, or on all rows once there is another result.
_MIN_WINDOW_AGREEMENT, _MIN_ALTERNATIVE_AGREEMENT = 0.6, 0.35

# Extending a start.
_REFINEMENT_ITERATIONS, _EXTENSION_ITERATIONS = 4, 12
_MAX_EXTENSION_ROUNDS = 3
_MIN_EXTENSION_GAIN_NATS = 3
_MIN_ANCHOR_COUNT = 3  # with fewer, the window's own path supplies the anchors
_PATH_ANCHOR_STRIDE = 10


def search_alignment(
    problem: AlignmentProblem, anchors: Sequence[Anchor] = (), max_starts: int | None = None
) -> tuple[Iterable[PathArc], float]:
    """Return the best path found and its score in nats above the null model.

    `anchors` are cells known to be near the path. `max_starts` limits the number of starts.
    """
    space_assumptions = [False, True] if anchors else [True, False]
    results = []
    for expects_space_codes in space_assumptions[: 2 if problem.plaintext.has_spaces else 1]:
        trainer = AlignmentTrainer(problem, expects_space_codes)
        if result := _run_starts(trainer, anchors, max_starts):
            if problem.is_stream and problem.row_count <= _MAX_RULE_SEARCH_ROWS:
                result = refine_with_width_rule(trainer, result)
            results.append(result)
            if _reaches_agreement(problem, result, _TARGET_SPACING_AGREEMENT):
                break
    if not results:
        return (PathArc(row, 1, 0, SKIPPED, 0.0) for row in range(problem.row_count)), 0.0
    # Word spaces reward any alignment that uses them, so the two scores are not comparable.
    best = max(results, key=lambda result: count_confirmations(problem, result.arcs))
    return find_best_path(best.arcs, problem.row_count, problem.max_width), best.score


def _reaches_agreement(problem: AlignmentProblem, result: TrainingResult, target: float) -> bool:
    return compute_global_agreement(problem, result.arcs, result.band) >= target


def _run_starts(
    trainer: AlignmentTrainer, anchors: Sequence[Anchor], max_starts: int | None
) -> TrainingResult | None:
    """Return the best extended result, or None if no start is good enough to extend."""
    problem, best, best_score_per_row = trainer.problem, None, -np.inf
    target = _TARGET_STREAM_AGREEMENT if problem.is_stream else _TARGET_AGREEMENT
    for band, settings in islice(generate_initializations(problem, anchors), max_starts):
        start = trainer.run_em(band, NO_ARCS, settings, _START_ITERATIONS)
        min_score = _MIN_SCORE_RATIO * best_score_per_row * band.row_count - _SCORE_SLACK_NATS
        if not len(start.arcs.occurrences) or start.score < min_score:
            continue
        if band.row_count < problem.row_count:
            min_agreement = _MIN_WINDOW_AGREEMENT
        else:
            min_agreement = _MIN_ALTERNATIVE_AGREEMENT if best else 0.0
        if compute_agreement(problem, start.arcs) < min_agreement:
            continue
        result = _extend_alignment(trainer, start, anchors)
        if not best or result.score > best.score:
            best, best_score_per_row = result, start.score / band.row_count
        if _reaches_agreement(problem, best, target):
            break
    return best


def _extend_alignment(
    trainer: AlignmentTrainer, result: TrainingResult, anchors: Sequence[Anchor]
) -> TrainingResult:
    """Decipher the whole text with the key of `result`, and align again along what matches."""
    problem, band, best = trainer.problem, result.band, None
    has_all_letters = band.low[0] == 0 and band.high[-1] == problem.letter_count
    if band.row_count >= problem.row_count and has_all_letters:
        best = trainer.run_em(band, result.arcs, FREE_GAP_SETTINGS, _REFINEMENT_ITERATIONS)
    for _ in range(_MAX_EXTENSION_ROUNDS):
        if best and _reaches_agreement(problem, best, _TARGET_AGREEMENT):
            break
        band = _build_extended_band(problem, result, anchors, is_window=not best)
        result = trainer.run_em(band, result.arcs, FREE_GAP_SETTINGS, _EXTENSION_ITERATIONS)
        if best and result.score < best.score + _MIN_EXTENSION_GAIN_NATS:
            break
        best = result
    return best or result


def _build_extended_band(
    problem: AlignmentProblem, result: TrainingResult, anchors: Sequence[Anchor], is_window: bool
) -> Band:
    """Return a band over all rows, through `anchors` or else where the key of `result` matches."""
    if not anchors:
        anchors = find_anchors(problem, result.arcs)
        if is_window and len(anchors) < _MIN_ANCHOR_COUNT:
            path = find_best_path(result.arcs, problem.row_count, problem.max_width)
            cells = [(arc.row, arc.position) for arc in path if arc.length > 0]
            anchors = cells[::_PATH_ANCHOR_STRIDE]
    return build_band_through(*list_waypoints(problem, anchors), problem.letter_count)
