"""The beam search's kernels against a reference implementation that enumerates every path."""

import math
import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from decifra.decoding import beam_search
from decifra.decoding.code_lattice import build_lattice
from decifra.decoding.key_index import KeyIndex
from decifra.documents import parse_document, split_symbols
from decifra.keys import Key
from decifra.models.automaton_kernels import compute_code_costs
from decifra.models.boundary_costs import HIDDEN_SPACES, NO_SPACES
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.registry import find_model

KEY = {"1": ["t", "h"], "2": ["r"], "3": ["s", "d"], "12": ["th"], "23": ["t"], "311": ["m"]}
NO_SKIPS = beam_search.ErrorPenalties(missing_code=math.inf, wrong_length=math.inf)
BEAM_WIDTH = 64  # Enough for every state.
TEXT_ROLE_PROBABILITY = 0.9
BREAK_COST = int(0.7 * COST_PER_NAT)  # Of either choice of a word start at the start of the text.


def enumerate_paths(digits):
    """Yield each list of codes and values that spells `digits`."""
    if not digits:
        yield []
    for code in filter(digits.startswith, KEY):
        for value, remainder in product(KEY[code], enumerate_paths(digits[len(code) :])):
            yield [(code, value), *remainder]


def compute_reference_costs(digits, model, nodes, has_spaces):
    """Yield each path with its cost in nats, once for each way to insert word spaces."""
    homophone_counts = Counter(value for values in KEY.values() for value in values)
    for path in enumerate_paths(digits):
        values = [value for _, value in path]
        channel_cost = sum(
            math.log(homophone_counts[value] / TEXT_ROLE_PROBABILITY) for value in values
        )
        for spaces in product(["", " "] if has_spaces else [""], repeat=len(path)):
            text = "".join(space + value for space, value in zip(spaces, values, strict=True))
            costs = np.zeros(len(text), np.int32)
            compute_code_costs(nodes, model.alphabet.encode(text).copy(), costs)
            start_cost = BREAK_COST - costs[0] * bool(spaces[0]) if has_spaces else 0
            yield path, channel_cost + (costs.sum() + start_cost) / COST_PER_NAT


def create_case(seed):
    digits = "".join(random.Random(seed).choices(list(KEY), k=4))[:7]
    key_index = KeyIndex([Key.from_mapping(KEY)])
    units = split_symbols(parse_document("#CIPHERTEXT\n" + " ".join(digits))).tokens
    lattice = build_lattice(
        units,
        key_index.id_by_code,
        key_index.max_code_length,
        is_stream=True,
        has_mark_notation=True,
    )
    return digits, key_index, lattice


@pytest.mark.parametrize("seed", range(8))
def test_search_lattice_matches_reference_cost_and_posteriors(seed):
    digits, key_index, lattice = create_case(seed)
    model, options = find_model("en"), key_index.options
    nodes = model.get_ngram_automaton(4, True)
    weighted_paths = [
        (path, math.exp(-cost))
        for path, cost in compute_reference_costs(digits, model, nodes, has_spaces=True)
    ]
    total_weight = sum(weight for _, weight in weighted_paths)
    scorer = key_index.create_scorer(model, nodes, HIDDEN_SPACES)
    result = beam_search.search_lattice(scorer, options, lattice, 0, BEAM_WIDTH, NO_SKIPS)
    assert result.cost == pytest.approx(-math.log(total_weight), abs=0.05)

    def get_entry(option):
        code_id, value_id = options.code_ids[option], options.value_ids[option]
        return key_index.codes[code_id], key_index.spellings[value_id]

    posteriors, expected_posteriors = Counter(), Counter()
    for edge in result.edges[result.edges["start"] == 0]:
        posteriors[get_entry(edge["option"])] += edge["posterior"]
    for path, weight in weighted_paths:
        expected_posteriors[path[0]] += weight / total_weight
    for entry, expected in expected_posteriors.items():
        assert posteriors[entry] == pytest.approx(expected, abs=0.03)
    assert list(map(get_entry, result.best_path["option"])) in list(enumerate_paths(digits))


@pytest.mark.parametrize("seed", range(8))
def test_compute_task_costs_matches_reference_without_spaces(seed):
    digits, key_index, lattice = create_case(seed)
    model = find_model("en")
    nodes, costs = model.get_ngram_automaton(3), np.zeros(1)
    beam_search.compute_task_costs(
        key_index.create_scorer(model, nodes, NO_SPACES),
        key_index.options,
        lattice,
        beam_search.create_buffers(len(digits), BEAM_WIDTH),
        np.array([[0, 0, len(digits), beam_search.INITIAL_STATE]], np.int64),
        NO_SKIPS,
        costs,
    )
    reference_costs = compute_reference_costs(digits, model, nodes, has_spaces=False)
    total_weight = sum(math.exp(-cost) for _, cost in reference_costs)
    assert costs[0] == pytest.approx(-math.log(total_weight))
