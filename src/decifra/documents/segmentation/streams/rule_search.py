"""Multi-start local search for the length rules that minimize a stream's description length.

An anchor array has shape (symbol_count,), and is 1 where a code must start.
"""

import random
from collections.abc import Iterable, Iterator
from operator import attrgetter

import numpy as np

from decifra.documents.ciphertext import Separator
from decifra.documents.segmentation.streams.encoded_stream import (
    ILLEGIBLE_ID,
    MARKED_ID,
    MAX_CODE_LENGTH,
    NAMED_ID,
    SYMBOL_ID_COUNT,
    ByteArray,
    EncodedStream,
)
from decifra.documents.segmentation.streams.kernels import (
    CodeCounts,
    FloatArray,
    Trie,
    apply_rule,
    compute_segmentation_cost,
    resegment_stream,
)
from decifra.documents.segmentation.streams.length_rule import LengthRule
from decifra.documents.segmentation.streams.rule_fit import RuleFit

# Each of these trades search time against the risk of missing the true rule.
_DIGIT_CODE_LENGTHS = (1, 2, 3, 4)  # tried for a code that starts with a digit
_MAX_DESCENT_WIDTH = 3  # fixed widths up to this are starting points of coordinate descent
_RANDOM_RULE_COUNT = 360  # random rules that are scored
_RANDOM_START_COUNT = 12  # the best of them, which are starting points too
_REFINED_FIT_COUNT = 4  # the best fits, which get hill climbing with resynchronization
_MAX_FIT_ITERATIONS = 8  # of counting and resegmenting under one rule
_MAX_PHASE_SHIFT = 2  # symbols
_MAX_NULL_COUNT = 3  # digits that stand alone among pairs
_NULL_NEIGHBOUR_COUNT = 6  # rules with longer codes that are fitted for each set of nulls
_EXCEPTION_RULE_COUNT = 12  # rules with a new exception that are fitted in each iteration
_MIN_EXCEPTION_CODE_COUNT = 4  # codes that start with a pair, for it to be tried as an exception
_MIN_MARK_COUNT = 2  # marked digits, for marks to be tried as an indicator of length
_MAX_INNER_NULL_COUNT, _MIN_INNER_NULL_DIGIT_COUNT = 3, 6
_MARK_OFFSET_COUNT = 4  # positions in a code at which the mark is tried
_MARK_SEED_COUNT = 2  # the best rules without marks, which are tried with them

# The relative frequencies of lengths 3 and 4 in random rules, where length 2 has 1.
_MAX_TRIPLE_WEIGHT, _QUADRUPLE_WEIGHT = 0.4, 0.05

_get_cost = attrgetter("cost")

type _CostArguments = tuple[
    ByteArray, ByteArray, ByteArray, ByteArray, Trie, Trie, FloatArray, float
]


def search_rule_fits(stream: EncodedStream) -> list[RuleFit]:
    """Return every segmentation of `stream` that the search fits, cheapest first."""
    search = RuleSearch(stream)
    search.explore_rules()
    fits = search.all_fits
    if len(stream.mark_indices) >= _MIN_MARK_COUNT:
        seed_rules = [fit.rule for fit in search.get_best_fits(_MARK_SEED_COUNT)]
        fits += _search_marked_fits(stream, [LengthRule.from_width(stream, 2), *seed_rules])
    return sorted(fits + _search_inner_null_fits(stream, search), key=_get_cost)


def _search_inner_null_fits(stream: EncodedStream, search: RuleSearch) -> list[RuleFit]:
    """Fit `stream` without the digits that may be nulls inside codes, as 8 is in 284 for 24.

    The digits are chosen greedily, by how much better than in `search` the rest falls into pairs.
    """

    def fit_pairs(text: EncodedStream) -> RuleFit:
        return RuleSearch(text).fit_all_phases(LengthRule.from_width(text, 2))

    best = search.fit_all_phases(LengthRule.from_width(stream, 2))
    for _ in range(_MAX_INNER_NULL_COUNT * (len(stream.digit_ids) >= _MIN_INNER_NULL_DIGIT_COUNT)):
        null_sets = [(*best.stream.null_ids, digit) for digit in best.stream.digit_ids]
        texts = [stream.remove_nulls(null_ids) for null_ids in null_sets]
        fits = [fit_pairs(text) for text in texts if 2 * len(text) > len(stream)]
        if (fit := min([best, *fits], key=_get_cost)) is best:
            break
        best = fit
    if not best.stream.null_ids:
        return []
    inner_search = RuleSearch(best.stream)
    inner_search.refine_fit(inner_search.fit_all_phases(best.rule))
    return inner_search.all_fits


def _search_marked_fits(stream: EncodedStream, seed_rules: list[LengthRule]) -> list[RuleFit]:
    """Fit variants of `seed_rules` in which a marked digit determines its code's length."""
    searches = [RuleSearch(stream.with_mark_offset(offset)) for offset in range(_MARK_OFFSET_COUNT)]
    for offset, search in enumerate(searches):
        for rule in seed_rules:
            for length in range(offset + 1, MAX_CODE_LENGTH):
                search.fit_all_phases(rule.with_length(MARKED_ID, length))
    best_search = min(searches, key=lambda search: search.get_best_fits(1)[0].cost)
    best_search.refine_fit(best_search.get_best_fits(1)[0])
    return [fit for search in searches for fit in search.all_fits]


class RuleSearch:
    """Fits rules to one stream. It owns the kernels' buffers, so it is not thread-safe."""

    def __init__(self, stream: EncodedStream) -> None:
        self.stream = stream
        self.all_fits: list[RuleFit] = []  # including those in another phase than a rule's best
        self.break_anchors = (stream.separators == Separator.BREAK).view(np.uint8)
        self._best_fits: dict[LengthRule, RuleFit] = {}
        self._counts = CodeCounts.allocate(len(stream))
        self._code_lengths = np.zeros(len(stream), np.uint8)
        self._viterbi_buffers = np.zeros(len(stream) + 1), np.zeros(len(stream), np.uint8)
        self._costs_by_anchors: dict[bytes, dict[LengthRule, float]] = {}
        self._omission_cost, self._digit_cost = stream.omission_cost, stream.digit_cost
        present_ids = np.flatnonzero(np.bincount(stream.symbol_ids)).tolist()
        self._variable_ids = [
            symbol_id for symbol_id in present_ids if symbol_id not in (NAMED_ID, ILLEGIBLE_ID)
        ]

    def get_best_fits(self, count: int) -> list[RuleFit]:
        """Return the `count` cheapest fits, each under a different rule."""
        return sorted(self._best_fits.values(), key=_get_cost)[:count]

    def explore_rules(self) -> None:
        """Search from rules with nulls, from each fixed width and from random mixed rules."""
        self._fit_null_rules()
        for width in range(1, MAX_CODE_LENGTH + 1):
            fit = self.fit_all_phases(LengthRule.from_width(self.stream, width))
            if width == 2:
                self.refine_fit(fit)
            if width <= _MAX_DESCENT_WIDTH:
                anchors = fit.find_anchors()
                self.fit_rule(self._run_coordinate_descent(fit.rule, anchors), anchors)
        anchors = self.break_anchors
        for rule in self._select_cheapest(self._generate_rules(), anchors, _RANDOM_START_COUNT):
            self.fit_rule(self._run_coordinate_descent(rule, anchors), anchors)
        for fit in self.get_best_fits(_REFINED_FIT_COUNT):
            self.refine_fit(fit)
        self.refine_fit(self.get_best_fits(1)[0], try_exceptions=True)

    def fit_rule(self, rule: LengthRule, anchors: ByteArray) -> RuleFit:
        """Segment by `rule` from `anchors`, then alternate counting and resegmenting (hard EM).

        Returns the best fit of `rule` so far, which may be from an earlier call.
        """
        arguments = self._apply_rule(rule, anchors)
        best_cost, best_lengths = compute_segmentation_cost(*arguments), self._code_lengths.copy()
        for iteration in range(_MAX_FIT_ITERATIONS):
            if not resegment_stream(*arguments, *self._viterbi_buffers):
                break
            if (cost := compute_segmentation_cost(*arguments)) < best_cost:
                best_cost, best_lengths = cost, self._code_lengths.copy()
            elif iteration:
                break
        cost = best_cost + rule.compute_prior_cost(self.stream) + self._omission_cost
        fit = RuleFit(cost, rule, best_lengths, self.stream)
        fit = fit._replace(cost=cost + fit.compute_bias_correction())
        self.all_fits.append(fit)
        if rule not in self._best_fits or fit.cost < self._best_fits[rule].cost:
            self._best_fits[rule] = fit
        return self._best_fits[rule]

    def fit_all_phases(self, rule: LengthRule) -> RuleFit:
        """Fit `rule` from several sets of anchors, and return its best fit.

        A fixed-width rule never resynchronizes by itself, so it may converge in a wrong phase.
        """
        for level in (Separator.BREAK, Separator.LINE, Separator.GAP):
            fit = self.fit_rule(rule, (self.stream.separators >= level).view(np.uint8))
        for shift in range(1, min(_MAX_PHASE_SHIFT + 1, max(rule.lengths))):
            self.fit_rule(rule, np.roll(fit.find_anchors(), shift) | self.break_anchors)
        return self._best_fits[rule]

    def refine_fit(self, fit: RuleFit, try_exceptions: bool = False) -> None:
        """Run hill climbing from `fit`, with resynchronization under each neighbouring rule."""
        while True:
            anchors = fit.find_anchors()
            rules = list(self._iter_neighbours(fit.rule))
            if try_exceptions:
                exception_rules = self._iter_exception_rules(fit)
                rules[:0] = self._select_cheapest(exception_rules, anchors, _EXCEPTION_RULE_COUNT)
            fits = (self._best_fits.get(rule) or self.fit_rule(rule, anchors) for rule in rules)
            best_fit = min(fits, key=_get_cost, default=fit)
            if best_fit.cost >= fit.cost:
                return
            fit = best_fit

    def _apply_rule(self, rule: LengthRule, anchors: ByteArray) -> _CostArguments:
        """Segment into the shared buffer, and return the arguments of the cost kernel."""
        stream, table, lengths = self.stream, rule.build_table(), self._code_lengths
        apply_rule(stream.symbol_ids, anchors, table, lengths)
        return stream.symbol_ids, stream.separators, table, lengths, *self._counts, self._digit_cost

    def _fit_null_rules(self) -> None:
        """Fit pairs with greedily chosen null digits, and then those rules with longer codes."""
        rule, anchors = LengthRule.from_width(self.stream, 2), self.break_anchors
        for _ in range(min(_MAX_NULL_COUNT, len(self.stream.digit_ids))):
            starts = [
                (rule.with_length(symbol_id, 1), anchors | (self.stream.symbol_ids == symbol_id))
                for symbol_id in self.stream.digit_ids
                if rule.lengths[symbol_id] > 1
            ]
            rule, anchors = min(starts, key=lambda start: self.fit_rule(*start).cost)
            longer_rules = [
                neighbour
                for neighbour in self._iter_neighbours(rule)
                if sum(neighbour.lengths) > sum(rule.lengths)
            ]
            for neighbour in self._select_cheapest(longer_rules, anchors, _NULL_NEIGHBOUR_COUNT):
                self.fit_rule(neighbour, anchors)

    def _generate_rules(self) -> Iterator[LengthRule]:
        """Yield random rules of mixed lengths, the same ones on every call."""
        rng = random.Random(0)
        for _ in range(_RANDOM_RULE_COUNT):
            rule = LengthRule.from_width(self.stream, 2)
            weights = (rng.random(), 1, rng.random() * _MAX_TRIPLE_WEIGHT, _QUADRUPLE_WEIGHT)
            for symbol_id in self.stream.digit_ids:
                rule = rule.with_length(symbol_id, rng.choices(_DIGIT_CODE_LENGTHS, weights)[0])
            yield rule

    def _run_coordinate_descent(self, rule: LengthRule, anchors: ByteArray) -> LengthRule:
        """Give each symbol ID its best length in turn, without resynchronization, until stable."""
        while True:
            previous_rule = rule
            for symbol_id in self._variable_ids:
                lengths = self._get_allowed_lengths(symbol_id)
                rules = [rule, *(rule.with_length(symbol_id, length) for length in lengths)]
                rule = self._select_cheapest(rules, anchors, 1)[0]
            if rule == previous_rule:
                return rule

    def _select_cheapest(
        self, rules: Iterable[LengthRule], anchors: ByteArray, count: int
    ) -> list[LengthRule]:
        """Return the `count` cheapest `rules` when applied without resynchronization."""
        costs = self._costs_by_anchors.setdefault(anchors.tobytes(), {})
        rules = list(dict.fromkeys(rules))
        for rule in rules:
            if rule not in costs:
                stream_cost = compute_segmentation_cost(*self._apply_rule(rule, anchors))
                costs[rule] = rule.compute_prior_cost(self.stream) + stream_cost
        return sorted(rules, key=costs.__getitem__)[:count]

    def _get_allowed_lengths(self, symbol_id: int) -> Iterable[int]:
        if symbol_id == MARKED_ID:
            return range((self.stream.mark_offset or 0) + 1, MAX_CODE_LENGTH + 1)
        if symbol_id in self.stream.digit_ids:
            return _DIGIT_CODE_LENGTHS
        return range(1, MAX_CODE_LENGTH + 1)

    def _iter_neighbours(self, rule: LengthRule) -> Iterator[LengthRule]:
        """Yield `rule` with each allowed length for each symbol ID in turn."""
        for symbol_id in self._variable_ids:
            for length in self._get_allowed_lengths(symbol_id):
                yield rule.with_length(symbol_id, length)

    def _iter_exception_rules(self, fit: RuleFit) -> Iterator[LengthRule]:
        """Yield the rule of `fit` with each length for each digit pair that starts many codes."""
        symbol_ids, digit_ids = self.stream.symbol_ids, self.stream.digit_ids
        starts = np.flatnonzero(fit.code_lengths[:-1] > 1)
        pairs = symbol_ids[starts].astype(int) * SYMBOL_ID_COUNT + symbol_ids[starts + 1]
        for pair in np.flatnonzero(np.bincount(pairs) >= _MIN_EXCEPTION_CODE_COUNT).tolist():
            first_id, second_id = divmod(pair, SYMBOL_ID_COUNT)
            if first_id in digit_ids and second_id in digit_ids:
                for length in _DIGIT_CODE_LENGTHS[1:]:
                    yield fit.rule.with_exception(first_id, second_id, length)
