"""Each digit-stream kernel against a plain reference implementation."""

import math
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pytest

from decifra.documents import Separator
from decifra.documents.segmentation.streams.encoded_stream import (
    ILLEGIBLE_ID,
    MAX_CODE_LENGTH,
    SYMBOL_ID_COUNT,
)
from decifra.documents.segmentation.streams.kernels import (
    CodeCounts,
    apply_rule,
    compute_segmentation_cost,
    resegment_stream,
)
from decifra.documents.segmentation.streams.length_rule import LengthRule

DIGIT_COST = math.log(10)
ERROR_CONTEXT = ("error",)


class Case(NamedTuple):
    symbol_ids: list[int]
    separators: list[int]
    anchors: list[bool]
    rule: LengthRule

    def get_rule_length(self, start):
        prefix = self.symbol_ids[start], self.symbol_ids[min(start + 1, len(self.symbol_ids) - 1)]
        exceptions = {(first, second): length for first, second, length in self.rule.exceptions}
        return exceptions.get(prefix, self.rule.lengths[prefix[0]])

    def precedes_terminator(self, index):
        following = self.symbol_ids[index + 1 : index + 2]
        return any(item < ILLEGIBLE_ID and self.rule.lengths[item] == 1 for item in following)

    def get_offset_key(self, start, offset):
        return (self.rule.lengths[self.symbol_ids[start]], offset) if offset else "first"


class ReferenceModel:
    """The kernels' adaptive model, with counts in dictionaries keyed by the whole context."""

    def __init__(self):
        self.counts = defaultdict(Counter)  # by the symbols before, as a tuple
        self.tables = defaultdict(Counter)
        self.weights = defaultdict(lambda: [1 / 3] * 3)

    def get_probability(self, key, outcome, pseudocount=0.4):
        outcome_count = 3 if key in ("outer", "inner") else 11
        table = self.tables[key]
        return (table[outcome] + pseudocount) / (table.total() + outcome_count * pseudocount)

    def observe_outcome(self, key, outcome, pseudocount=0.4):
        probability = self.get_probability(key, outcome, pseudocount)
        self.tables[key][outcome] += 1
        return probability

    def update_mixture(self, key, context, symbol_id, backoff, min_concentration):
        counts = self.counts[context]
        if not counts.total():
            return backoff
        concentrations = [min_concentration * ratio for ratio in (1, 5, 25)]
        terms = [
            weight
            * (counts[symbol_id] + concentration * backoff)
            / (counts.total() + concentration)
            for weight, concentration in zip(self.weights[key], concentrations, strict=True)
        ]
        self.weights[key] = [term / sum(terms) + 1e-9 for term in terms]
        return sum(terms)


def apply_rule_reference(case):
    lengths, start = [0] * len(case.symbol_ids), 0
    while start < len(lengths):
        limit = min(start + case.get_rule_length(start), len(lengths))
        end = next((index for index in range(start + 1, limit) if case.anchors[index]), limit)
        lengths[start], start = end - start, end
    return lengths


def compute_cost_reference(case, lengths):
    """Return the description length, and the model with the counts of this segmentation."""
    model, probabilities, cost, repetition_sum = ReferenceModel(), [], 0.0, 0.0
    codes = [
        (start, tuple(case.symbol_ids[start : start + length]))
        for start, length in enumerate(lengths)
        if length
    ]
    context, previous_kind, previous_length = ERROR_CONTEXT, None, 0
    for code_index, (start, code) in enumerate(codes):
        for offset, separator in enumerate(case.separators[start : start + len(code)]):
            if separator != Separator.BREAK:
                key = "inner" if offset else "outer"
                probabilities.append(model.observe_outcome(key, separator, 0.3))
        error_counts = {kind: model.tables[kind].total() for kind in ("suffix", "stray")}
        if len(code) < case.get_rule_length(start):
            kind = "suffix" if len(code) == 1 and case.precedes_terminator(start) else "stray"
            probabilities.append((error_counts[kind] + 0.5) / (code_index + 100))
            probabilities.append(model.observe_outcome(kind, code[0]))
            cost += (len(code) - 1) * (DIGIT_COST + 1)
            context = ERROR_CONTEXT
        elif previous_kind == "suffix":
            kind = "terminator"
            probabilities.append(model.observe_outcome(kind, code[0]))
            context = code[:1] if model.counts[()][code[0]] else context
        else:
            kind = "code"
            probabilities.append(1 - (sum(error_counts.values()) + 1) / (code_index + 100))
            for offset, symbol_id in enumerate(code):
                prefix, key = code[:offset], case.get_offset_key(start, offset)
                count = model.counts[prefix][symbol_id]
                backoff = model.get_probability(key, symbol_id)
                backoff = model.update_mixture((key, None), prefix, symbol_id, backoff, 1.5)
                mixture_key = key, previous_length == 1
                probabilities.append(
                    model.update_mixture(mixture_key, context + prefix, symbol_id, backoff, 4.0)
                )
                model.tables[key][symbol_id] += count == 0
                model.counts[prefix][symbol_id] += 1
                model.counts[context + prefix][symbol_id] += 1
            repetition_sum += 1 + math.log(count + 0.5) if count else 0
            context = code
        previous_kind, previous_length = kind, len(code)
    entropy = math.log(len(codes)) - repetition_sum / len(codes)
    cost += 0.4 * len(codes) * max(0, 2.7 - entropy) - sum(map(math.log, probabilities))
    return cost, model


def compute_option_costs_reference(case, lengths, model):
    """Return for each start the cost of the rest of the stream, by the length of its first code."""
    symbol_count, code_total = len(lengths), model.counts[()].total() + 100
    option_costs = {symbol_count: {0: 0.0}}
    for start in reversed(range(symbol_count)):
        first_id, separator = case.symbol_ids[start], case.separators[start]
        rule_length, boundary_odds = case.get_rule_length(start), 1
        if separator != Separator.BREAK:
            outer, inner = (
                model.get_probability(key, separator, 0.3) for key in ("outer", "inner")
            )
            boundary_odds = outer / inner
        option_costs[start] = {}
        for length in range(1, min(rule_length, symbol_count - start) + 1):
            end = start + length
            if Separator.BREAK in case.separators[start + 1 : end]:
                break
            if length == rule_length:
                own_count = int(lengths[start] == length)
                probability = compute_code_probability(case, model, start, end, own_count)
            else:
                kind = "suffix" if length == 1 and case.precedes_terminator(start) else "stray"
                probability = (model.tables[kind].total() + 1) / code_total
                probability *= model.get_probability(kind, first_id)
                probability *= math.exp(-(length - 1) * (DIGIT_COST + 1))
                if kind == "suffix":
                    probability *= model.get_probability("terminator", case.symbol_ids[end])
                    end += 1
            remaining_cost = min(option_costs[end].values())
            option_costs[start][length] = remaining_cost - math.log(boundary_odds * probability)
    return [option_costs[start] for start in range(symbol_count)]


def compute_code_probability(case, model, start, end, own_count):
    code, probability = tuple(case.symbol_ids[start:end]), 1.0
    for offset, symbol_id in enumerate(code):
        counts = model.counts[code[:offset]]
        backoff = model.get_probability(case.get_offset_key(start, offset), symbol_id)
        count, total = max(0, counts[symbol_id] - own_count), max(0, counts.total() - own_count)
        probability *= (count + 3 * backoff) / (total + 3)
    return probability


@pytest.fixture(params=range(24))
def case(request):
    """A stream of recurring words and random symbols, under a random rule with exceptions."""
    rng = random.Random(request.param)
    symbol_count = (1, 2, 7, 60, 300, 900)[request.param % 6]
    digits = range(rng.choice((3, 10)))
    words = [rng.choices(digits, k=rng.randint(1, 3)) for _ in range(12)]
    symbol_ids = []
    while len(symbol_ids) < symbol_count:
        symbol_ids += rng.choice(words) if rng.random() < 0.9 else [rng.randrange(SYMBOL_ID_COUNT)]
    separators = [Separator.BREAK, *rng.choices(range(4), (40, 4, 2, 1), k=symbol_count - 1)]
    anchors = [separator == Separator.BREAK or rng.random() < 0.1 for separator in separators]
    lengths = rng.choices(range(1, MAX_CODE_LENGTH + 1), (4, 8, 2, 1, 1), k=SYMBOL_ID_COUNT)
    rule = LengthRule(tuple(lengths))
    for _ in range(rng.randrange(3)):
        rule = rule.with_exception(rng.choice(digits), rng.choice(digits), rng.randint(2, 4))
    return Case(symbol_ids[:symbol_count], separators, anchors, rule)


def create_arguments(case, lengths):
    """Return the cost kernel's arguments, with stale data in its buffers as a search leaves."""
    counts = CodeCounts.allocate(len(lengths))
    for buffer in counts:
        buffer.fill(7)
    symbol_ids, separators, code_lengths = (
        np.array(values, np.uint8) for values in (case.symbol_ids, case.separators, lengths)
    )
    return symbol_ids, separators, case.rule.build_table(), code_lengths, *counts, DIGIT_COST


def test_apply_rule_matches_reference(case):
    symbol_ids, anchors = np.array(case.symbol_ids, np.uint8), np.array(case.anchors, np.uint8)
    lengths = np.full(len(symbol_ids), 7, np.uint8)
    apply_rule(symbol_ids, anchors, case.rule.build_table(), lengths)
    assert lengths.tolist() == apply_rule_reference(case)


def test_compute_segmentation_cost_matches_reference(case):
    lengths = apply_rule_reference(case)
    expected_cost, _ = compute_cost_reference(case, lengths)
    cost = compute_segmentation_cost(*create_arguments(case, lengths))
    assert cost == pytest.approx(expected_cost, rel=1e-10)


def test_resegment_stream_matches_reference(case):
    old_lengths = apply_rule_reference(case)
    _, model = compute_cost_reference(case, old_lengths)
    option_costs = compute_option_costs_reference(case, old_lengths, model)
    expected_costs = [min(costs.values()) for costs in option_costs]

    arguments = create_arguments(case, old_lengths)
    compute_segmentation_cost(*arguments)
    remaining_costs = np.full(len(old_lengths) + 1, np.nan)
    change_count = resegment_stream(*arguments, remaining_costs, np.zeros_like(arguments[3]))

    lengths = arguments[3].tolist()
    assert remaining_costs[:-1].tolist() == pytest.approx(expected_costs, rel=1e-10)
    assert change_count == sum(new != old for new, old in zip(lengths, old_lengths, strict=True))
    assert sum(lengths) == len(lengths)
    for start, length in enumerate(lengths):
        if length:  # of options that tie, any is correct
            assert option_costs[start][length] == pytest.approx(expected_costs[start], rel=1e-10)
            assert not any(lengths[start + 1 : start + length])
