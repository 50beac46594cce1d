"""Recovery of the phase in a stream of fixed-width codes after a symbol was lost or inserted.

Each such transcription error is modelled as one code that is shorter than the width.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf, lgamma, log
from operator import add

type Runs = list[tuple[int, int]]  # the start and end of each range of symbols that no code leaves

_CONCENTRATION = 20.0  # of the Dirichlet process over codes: higher expects more new codes
_ERROR_COST = 9.0  # nats, for a short code inside a run
_FINAL_ERROR_BONUS = 3  # nats, since a short code is likelier at the end of a run
_DISCOUNT = 0.9  # from each count: a code that occurs once may itself be the result of an error
_ITERATION_COUNT = 2  # of segmenting and recounting
_PHASE_BLOCK_CODES = 24  # codes whose initial phase is estimated together
_PHASE_CHANGE_COST = 4  # nats, between two blocks
_CHECK_WINDOW_CODES = 12  # codes in each window of the quick test that a run is in phase


def estimate_base(symbols: Sequence[str]) -> int:
    """Return the number of distinct digits among `symbols`, clamped to the range 2 to 10."""
    return max(2, min(10, len(set(symbols))))


def compute_description_length(codes: Iterable[str], width: int, base: int) -> float:
    """Return the cost of `codes` in nats under a Dirichlet process.

    The first occurrence of each code is spelled out as `width` digits in `base`.
    """
    counts = Counter(codes)
    spelling_cost = len(counts) * (width * log(base) - log(_CONCENTRATION))
    return (
        spelling_cost
        + lgamma(counts.total() + _CONCENTRATION)
        - lgamma(_CONCENTRATION)
        - sum(map(lgamma, counts.values()))
    )


def resynchronize_runs(symbols: Sequence[str], runs: Runs, width: int, sample_size: int) -> Runs:
    """Split `runs` after each short code that puts the following codes back in phase.

    Code frequencies are estimated from the first `sample_size` symbols, where the errors are
    accepted only if they lower the description length.
    """
    ngrams, base = _list_ngrams(symbols, width), estimate_base(symbols[:sample_size])
    sample_runs = [(start, min(end, sample_size)) for start, end in runs if start < sample_size]

    def split_runs(runs: Runs, counts: Counter[str]) -> Runs:
        code_costs = _CodeCosts(counts, width, base)
        return [part for run in runs for part in _split_run(ngrams, run, width, code_costs)]

    def compute_cost(runs: Runs) -> float:
        leftover_count = sum((end - start) % width for start, end in runs)
        code_cost = compute_description_length(_list_full_codes(ngrams, runs, width), width, base)
        return code_cost + leftover_count * log(base) + _ERROR_COST * len(runs)

    counts, repaired_runs = _estimate_initial_counts(ngrams, sample_runs, width, base), sample_runs
    for _ in range(_ITERATION_COUNT):
        repaired_runs = split_runs(sample_runs, counts)
        counts = Counter(_list_full_codes(ngrams, repaired_runs, width))
    if compute_cost(repaired_runs) >= compute_cost(sample_runs):
        repaired_runs, counts = sample_runs, Counter(_list_full_codes(ngrams, sample_runs, width))
    return repaired_runs if len(symbols) <= sample_size else split_runs(runs, counts)


class _CodeCosts(dict[str, float]):
    """A memoized map from a code to its cost in nats under discounted `counts`."""

    def __init__(self, counts: Counter[str], width: int, base: int) -> None:
        self.counts, self.total_count = counts, counts.total() + _CONCENTRATION
        self.pseudocount = _CONCENTRATION / base**width
        self.symbol_cost = log(base)  # of each symbol of a short code

    def __missing__(self, code: str) -> float:
        count = max(self.counts[code] - _DISCOUNT, 0)
        self[code] = -log((count + self.pseudocount) / self.total_count)
        return self[code]


def _list_ngrams(symbols: Sequence[str], width: int) -> list[str]:
    """Return the concatenation of the `width` symbols that start at each index."""
    ngrams: Iterable[str] = symbols
    for offset in range(1, width):
        ngrams = map(add, ngrams, symbols[offset:], strict=False)
    return list(ngrams)


def _list_full_codes(ngrams: Sequence[str], runs: Runs, width: int) -> list[str]:
    """Return the codes of `runs`, without the leftover symbols at the end of each."""
    return [
        code for start, end in runs for code in ngrams[start : max(start, end - width + 1) : width]
    ]


def _estimate_initial_counts(
    ngrams: Sequence[str], runs: Runs, width: int, base: int
) -> Counter[str]:
    """Count codes block by block, each block in the phase that best matches the earlier counts."""
    counts: Counter[str] = Counter()
    pseudocount, block_length = _CONCENTRATION / base**width, _PHASE_BLOCK_CODES * width
    for start, end in runs:
        phase = 0
        for block_start in range(start, end - width + 1, block_length):
            block_end = min(block_start + block_length, end - width + 1)
            phases = [ngrams[block_start + shift : block_end : width] for shift in range(width)]
            code_count = min(map(len, phases))
            scores = [
                sum(log(counts[code] + pseudocount) for code in codes[:code_count])
                for codes in phases
            ]
            scores[phase] += _PHASE_CHANGE_COST
            phase = scores.index(max(scores))
            counts.update(phases[phase])
    return counts


def _is_in_phase(ngram_costs: list[float], width: int) -> bool:
    """Return whether phase 0 costs no more than the mean phase in each half-overlapping window."""
    length = _CHECK_WINDOW_CODES * width
    starts = range(0, len(ngram_costs) - length, length // 2)
    windows = (ngram_costs[start : start + length] for start in starts)
    return all(width * sum(window[::width]) <= sum(window) for window in windows)


def _split_run(
    ngrams: Sequence[str], run: tuple[int, int], width: int, code_costs: _CodeCosts
) -> Runs:
    """Split `run` after each short code of its cheapest segmentation.

    This specializes `find_best_segmentation` for streams of up to a million symbols. It tracks one
    pending short code and not one of each length, so a symbol takes constant time and no call.
    """
    start, end = run
    length = end - start
    ngram_costs = list(map(code_costs.__getitem__, ngrams[start : max(start, end - width + 1)]))
    if length % width == 0 and _is_in_phase(ngram_costs, width):
        return [run]
    prefix_costs, cost = [0.0] * width, 0.0  # padded, so that index -width always exists
    short_lengths = bytearray(length + 1)  # of the short code that ends at each position, or 0
    symbol_cost, error_cost, lookback = code_costs.symbol_cost, _ERROR_COST, -width
    short_cost, short_start = error_cost, 0  # of the cheapest path that is inside a short code
    for position, code_cost in enumerate([inf] * min(length, width - 1) + ngram_costs):
        if cost + error_cost <= short_cost or position - short_start >= width - 1:
            short_cost, short_start = cost + error_cost, position
        short_cost += symbol_cost
        cost = prefix_costs[lookback] + code_cost
        if short_cost < cost:
            cost, short_lengths[position + 1] = short_cost, position + 1 - short_start
        prefix_costs.append(cost)
    if short_cost < cost + _FINAL_ERROR_BONUS:
        short_lengths[length] = length - short_start
    edges, position = {0, length}, length
    while position:
        if short_lengths[position]:
            edges.add(position)
        position -= short_lengths[position] or width
    return [(start + left, start + right) for left, right in pairwise(sorted(edges))]
