"""The alignment kernels against a reference that builds the lattice as an explicit graph."""

import math
import random
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import numpy as np
import pytest

from decifra.alignment import forward_backward
from decifra.alignment.em_training import AlignmentTrainer, TrainingSettings
from decifra.alignment.forward_backward import count_values, run_forward_backward
from decifra.alignment.lattice import (
    BETWEEN_WORDS_ID,
    ILLEGIBLE_ID,
    INSIDE_WORD_ID,
    LENGTH_COUNT,
    NO_ARCS,
    NO_CODE,
    SKIPPED,
    Band,
)
from decifra.alignment.plaintext import KnownPlaintext
from decifra.alignment.problem import AlignmentProblem

WORDS = ["to", "the", "t?e", "to", "he"]
ROWS = "to_the_thextohe"  # with codes for the word space, and one null
GAP_EXTENSION_WEIGHT = 0.8
EXTRA_LETTER_WEIGHT, GAP_OPEN_WEIGHT, EDGE_GAP_OPEN_WEIGHT = 0.002, 1e-4, 0.003
SKIP_EXTENSION_WEIGHT = 0.8


def build_problem(max_width):
    codes_by_text, codes = {}, np.full((len(ROWS), max_width), NO_CODE)
    for row, index in np.ndindex(codes.shape):
        if row + index < len(ROWS) and (row, index) != (4, 1):
            text = ROWS[row : row + index + 1]
            codes[row, index] = codes_by_text.setdefault(text, len(codes_by_text))
    return AlignmentProblem(codes, list(codes_by_text), KnownPlaintext(WORDS), {})


def compute_arc_weights(problem, statistics, occurrence, position, length):
    """Return an arc's leave-one-out weight, and its extra weight as a word space."""
    substrings, codes = problem.plaintext.substrings, problem.codes.ravel()
    value_counts, length_counts = Counter(), np.zeros(LENGTH_COUNT)
    for other, other_position, other_length, probability in zip(*statistics.arcs, strict=True):
        if other != occurrence and codes[other] == codes[occurrence] and other_length != SKIPPED:
            other_id = substrings.ids[other_position, other_length]
            if other_id != ILLEGIBLE_ID:
                value_counts[other_id] += probability
                length_counts[other_length] += probability
    total_count = length_counts.sum()
    pseudocount = statistics.concentration + 0.05 * total_count
    normalizer = total_count + pseudocount
    substring_id = substrings.ids[position, length]
    if substring_id == ILLEGIBLE_ID:
        return min(1, 0.05 + 1 / normalizer), 0
    prior = statistics.length_priors[codes[occurrence], length]
    length_probability = 0.97 * (length_counts[length] + prior) / (total_count + 1) + 0.03 * prior
    weight = pseudocount * length_probability * substrings.shape_weights[position, length]
    space_weight = 0
    if substring_id == BETWEEN_WORDS_ID:
        weight += value_counts[INSIDE_WORD_ID] + value_counts[BETWEEN_WORDS_ID]
        space_weight = value_counts[BETWEEN_WORDS_ID] * substrings.space_weight
    elif substring_id >= 0:
        weight += value_counts[substring_id] * substrings.inverse_probabilities[substring_id]
    return weight / normalizer, space_weight / normalizer


def generate_edges(problem, code_weights, statistics, band):
    """Yield (source, target, weight, label). A node is (row, position, state)."""
    first_row, last_row = band.first_row, band.first_row + band.row_count
    cells = {
        (row, position)
        for row, (low, high) in enumerate(zip(band.low, band.high, strict=True), first_row)
        for position in range(low, high + 1)
    }
    yield "start", (first_row, band.low[0], "after letters"), 1, None
    for row, position in cells:
        ready_nodes = (row, position, "ready"), (row, position, "ready after empty")
        gap_weight = GAP_OPEN_WEIGHT if first_row < row < last_row else EDGE_GAP_OPEN_WEIGHT
        for state in ("after letters", "after skip", "after empty"):
            yield (row, position, state), ready_nodes[state == "after empty"], 1, None
            for distance in range(1, band.high[row - first_row] - position + 1):
                weight = gap_weight * GAP_EXTENSION_WEIGHT**distance
                weight += EXTRA_LETTER_WEIGHT * (distance == 1)
                yield (row, position, state), (row, position + distance, "ready"), weight, None
        if (row, position) == (last_row, band.high[-1]):
            yield from ((node, "end", 1, None) for node in ready_nodes)
        if (row + 1, position) in cells:
            target, label = (row + 1, position, "after skip"), (row * problem.max_width, SKIPPED)
            yield (row, position, "after skip"), target, SKIP_EXTENSION_WEIGHT, label
            yield from ((node, target, GAP_OPEN_WEIGHT, label) for node in ready_nodes)
        for index, length in np.ndindex(problem.max_width, LENGTH_COUNT):
            end_cell = row + index + 1, position + length
            if end_cell in cells and problem.codes[row, index] != NO_CODE:
                occurrence = row * problem.max_width + index
                weight, space_weight = compute_arc_weights(
                    problem, statistics, occurrence, position, length
                )
                target = (*end_cell, "after letters" if length else "after empty")
                label, code_weight = (occurrence, length, position), code_weights[row, index]
                yield ready_nodes[0], target, code_weight * (weight + space_weight), label
                yield ready_nodes[1], target, code_weight * weight, label


def sum_paths(edges, origin):
    """Return by node the total weight of the paths from `origin` along `edges`."""
    incoming = defaultdict(dict)
    for source, target, weight in edges:
        incoming[target][source] = weight
    totals = {}
    for node in TopologicalSorter(incoming).static_order():
        arrivals = sum(totals[source] * weight for source, weight in incoming[node].items())
        totals[node] = arrivals + (node == origin)
    return totals


def run_reference(problem, code_weights, statistics, band):
    """Return the log weight of all paths, and the posterior probability of each label."""
    edges = list(generate_edges(problem, code_weights, statistics, band))
    forward = sum_paths([edge[:3] for edge in edges], "start")
    backward = sum_paths([(target, source, weight) for source, target, weight, _ in edges], "end")
    posteriors = Counter()
    for source, target, weight, label in edges:
        if label:
            posteriors[label] += forward[source] * weight * backward[target] / forward["end"]
    return math.log(forward["end"]), posteriors


@pytest.mark.parametrize("max_width", [1, 3])
@pytest.mark.parametrize("block_cell_count", [2, 40, 1000])
@pytest.mark.parametrize(
    ("first_row", "end_row", "radius"), [(0, 15, 15), (0, 15, 3), (2, 11, 4), (0, 15, 1)]
)
def test_forward_backward_equals_reference_graph(
    max_width, block_cell_count, first_row, end_row, radius, monkeypatch
):
    monkeypatch.setattr(forward_backward, "_BLOCK_CELL_COUNT", block_cell_count)
    problem, arcs = build_problem(max_width), NO_ARCS
    diagonal = np.arange(first_row, end_row + 1) * problem.letter_count // problem.row_count
    low, high = (diagonal - radius).clip(0), (diagonal + radius).clip(max=problem.letter_count)
    band = Band(first_row, low, high)
    code_weights = np.random.default_rng(0).uniform(0.3, 1.5, problem.codes.shape)
    trainer = AlignmentTrainer(problem, expects_space_codes=True)
    for iteration in range(3):
        statistics = trainer.collect_statistics(arcs, TrainingSettings(), is_burn_in=not iteration)
        score, arcs = run_forward_backward(
            problem.codes, code_weights, trainer.substrings, statistics, band, GAP_EXTENSION_WEIGHT
        )
        expected_score, expected = run_reference(problem, code_weights, statistics, band)
        posteriors = {
            (occurrence, SKIPPED) if length == SKIPPED else (occurrence, length, position): value
            for occurrence, position, length, value in zip(*arcs, strict=True)
        }
        # The kernels prune unlikely cells, and omit arcs of a probability below 3e-4.
        assert score == pytest.approx(expected_score, abs=1e-5)
        assert posteriors == pytest.approx(
            {label: expected[label] for label in posteriors}, abs=1e-5
        )
        assert all(label in posteriors for label in expected if expected[label] > 3.1e-4)
        assert arcs.occurrences.tolist() == sorted(arcs.occurrences)


@pytest.mark.parametrize("max_uncounted_entries", [0, 1000])
def test_count_values_equals_reference_counter(max_uncounted_entries, monkeypatch):
    monkeypatch.setattr(forward_backward, "_MAX_UNCOUNTED_ENTRIES", max_uncounted_entries)
    rng = random.Random(0)
    entries = [(rng.randrange(30), rng.randrange(-2, 30), rng.random()) for _ in range(500)]
    keys, counts = count_values(*map(np.array, zip(*entries, strict=True)))

    expected = Counter()
    for code, substring_id, weight in entries:
        if substring_id >= 0:
            expected[code, substring_id] += weight
    table = {
        divmod(key, 1 << forward_backward._CODE_SHIFT): count
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True)
        if key >= 0
    }
    assert table == expected
