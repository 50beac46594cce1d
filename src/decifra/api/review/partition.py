"""Divides a solved text into the parts that have one key each, and those that stay unread."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.api.misfit_spans import (
    compute_text_switch_costs,
    estimate_result_misfit,
    scale_confidences,
)
from decifra.api.review.given_key import apply_given_key
from decifra.api.review.part_search import (
    PartSearch,
    Reading,
    select_solution_tokens,
    select_tokens,
)
from decifra.api.review.repeated_text import discount_repetition
from decifra.api.solution import Solution
from decifra.documents import Ciphertext
from decifra.fit.misfit import list_misfit_spans
from decifra.fit.short_files import estimate_short_file_misfit
from decifra.fit.symbol_shift import estimate_shift_probabilities
from decifra.fit.token_scores import Scores, compute_robust_scores, get_spelling

type Indices = NDArray[np.intp]
type Probabilities = NDArray[np.float64]


@dataclass(frozen=True)
class PartitionConfig:
    """The constants of the partition. Scores and costs are in nats."""

    min_subword_fraction: float = 0.14
    """With this fraction of tokens of several letters, a key is a nomenclator."""
    max_depth: int = 2
    """The number of times that a part is divided again."""
    max_solved_span_count: int = 8
    """The longest spans of a part that get a search of their own."""
    min_token_count: int = 60
    min_tokens_per_symbol: float = 2.5
    """A span below either minimum is too short for a key of its own."""
    min_gain: float = 10.0
    """The score by which separate keys must beat the common one, where that reads as language."""
    key_entry_cost: float = 3.0
    min_shifted_level: float = 0.3
    """The score for each token that a span must keep, after the symbols that only it has are paid
    for, if its reading is to be trusted."""
    max_letter_cost: float = 3.8
    """The mean cost of its letters by their frequencies alone. Languages have about 2.9."""


CONFIG = PartitionConfig()


class Part(NamedTuple):
    """Tokens of the whole text that have one key."""

    indices: Indices  # In the whole text, ascending.
    reading: Reading | None  # Of these tokens alone; None if they are unread.
    weights: Probabilities  # The probability that each token belongs to this part.


def review_reading(reading: Reading, search: PartSearch) -> Reading:
    """Apply the checks that precede the partition to the result of one search."""
    solution = discount_repetition(reading.solution, search)
    return apply_given_key(reading._replace(solution=solution), search)


class TextPartitioner:
    """Finds the parts of one text, which joins files that start at the indices `file_starts`."""

    def __init__(self, text: Ciphertext, file_starts: Sequence[int]) -> None:
        self._text, self._file_starts = text, file_starts
        self._switch_costs = compute_text_switch_costs(text, file_starts)

    def divide_part(self, part: Part, search: PartSearch, depth: int = 0) -> list[Part]:
        """Return the parts of `part`. The first is what its own key, or a better one, reads."""
        if part.reading is None:
            return [part]
        solution, model = part.reading
        switch_costs = self._switch_costs
        if depth:
            switch_costs = np.concatenate([[0], switch_costs[part.indices[1:]], [0]])
        codes = [token.code for token in solution.ciphertext.tokens]
        id_by_code = {code: symbol for symbol, code in enumerate(dict.fromkeys(codes))}
        symbols = np.fromiter(map(id_by_code.__getitem__, codes), np.intp, len(codes))
        fitted_symbols = (
            np.where(solution.is_given, -1, symbols) if solution.given_codes else symbols
        )
        misfit = estimate_result_misfit(solution, model, switch_costs, fitted_symbols)
        if depth < CONFIG.max_depth and not self._is_uneven_nomenclator(solution):
            parts = [] if depth else self._split_off_short_files(part, search, symbols)
            shift = None if parts else estimate_shift_probabilities(symbols, switch_costs)
            if shift is not None:
                parts = self._split_at_symbol_shift(part, search, symbols, shift, misfit)
            if not parts and misfit is not None and misfit.max() >= 0.5:
                parts = self._split_part(part, search, misfit)
            if parts:
                searches = [search, *[search.remove_given_values()] * (len(parts) - 1)]
                return [
                    subpart
                    for item, item_search in zip(parts, searches, strict=True)
                    for subpart in self.divide_part(item, item_search, depth + 1)
                ]
        return [part if misfit is None else part._replace(weights=part.weights * (1 - misfit))]

    def _is_uneven_nomenclator(self, solution: Solution) -> bool:
        """Return whether `solution` is a nomenclator that is partly read in a single file.

        Such a reading has bad passages under its one key, so they only lose their confidence.
        """
        if solution.verdict == "solved" or len(self._file_starts) > 1:
            return False
        subword_count = sum(len(token.value or "") > 1 for token in solution.tokens)
        return subword_count > CONFIG.min_subword_fraction * len(solution.tokens)

    def _split_off_short_files(
        self, whole: Part, search: PartSearch, symbols: Indices
    ) -> list[Part]:
        """Return the parts of `whole` if a short file is in another key, or else no parts."""
        assert whole.reading is not None
        solution, model = whole.reading
        if len(self._file_starts) < 2:
            return []
        values, is_fitted = [token.value for token in solution.tokens], ~np.array(solution.is_given)
        misfit = estimate_short_file_misfit(values, symbols, is_fitted, model, self._file_starts)
        return [] if misfit is None else self._split_part(whole, search, misfit)

    def _split_at_symbol_shift(
        self,
        part: Part,
        search: PartSearch,
        symbols: Indices,
        shift: Probabilities,
        misfit: Probabilities | None,
    ) -> list[Part]:
        """Return the parts on each side of a change of symbols, or none if one key does as well."""
        assert part.reading is not None
        solution = part.reading.solution
        # The key belongs to the side that it fits, or else to the side with more given values.
        is_free = ~np.array(solution.is_given)
        badness = is_free if misfit is None or misfit.max() < 0.5 else misfit
        if badness[shift < 0.5].mean() > badness[shift >= 0.5].mean():
            shift = 1 - shift
        parts = self._split_part(part, search, shift)
        if not parts or solution.verdict == "unsolved":
            return parts
        scores, gain = _score_reading(part.reading), 0.0
        for indices, reading, _ in parts:
            is_inside = np.isin(part.indices, indices)
            if reading:
                gain += _score_reading(reading).sum() - scores[is_inside].sum()
                continue
            own_symbols = np.setdiff1d(symbols[is_inside & is_free], symbols[~is_inside])
            evidence = scores[is_inside].sum() - CONFIG.key_entry_cost * len(own_symbols)
            is_trusted = evidence >= CONFIG.min_shifted_level * len(indices) or not len(own_symbols)
            if is_trusted and not _is_degenerate(part.reading, is_inside):
                return []
            gain += CONFIG.min_gain
        return parts if gain >= CONFIG.min_gain else []

    def _split_part(self, part: Part, search: PartSearch, misfit: Probabilities) -> list[Part]:
        """Return the fitting tokens and each misfit span, solved apart, or else no parts."""
        assert part.reading is not None
        is_kept = misfit < 0.5
        remainder = self._solve_remainder(part, search, is_kept)
        if remainder is None:
            return []
        parts = [Part(part.indices[is_kept], remainder, (part.weights * (1 - misfit))[is_kept])]
        spans = self._list_spans(part.indices, misfit)
        spans.sort(key=lambda span: span.start - span.stop)
        for rank, span in enumerate(spans):
            reading = None
            if rank < CONFIG.max_solved_span_count:
                reading = self._solve_span(part.indices[span], remainder, search)
            parts.append(Part(part.indices[span], reading, part.weights[span] * misfit[span]))
        return parts

    def _list_spans(self, indices: Indices, misfit: Probabilities) -> list[slice]:
        """Return the misfit spans among the tokens at `indices`, cut where a file starts."""
        cuts = np.searchsorted(indices, self._file_starts).tolist()
        return [
            slice(*edges)
            for start, end in list_misfit_spans(misfit)
            for edges in pairwise(sorted({start, end, *(cut for cut in cuts if start < cut < end)}))
        ]

    def _solve_remainder(
        self, part: Part, search: PartSearch, is_kept: NDArray[np.bool]
    ) -> Reading | None:
        """Solve the fitting tokens again, since the others have distorted their key."""
        assert part.reading is not None
        solution, model = part.reading
        text = select_tokens(self._text, part.indices[is_kept])
        reading = search.solve_text(text, model.language, solution.key)
        reading = reading and review_reading(reading, search)
        if reading and reading.solution.verdict != "unsolved":
            return reading
        if solution.verdict == "unsolved":
            return None
        # The old values stay. Each is as trustworthy as the fraction of its tokens that fit.
        counts = Counter(token.code for token in solution.ciphertext.tokens)
        kept_counts = Counter(token.code for token in text.tokens)
        fractions = np.array(
            [kept_counts[token.code] / counts[token.code] for token in text.tokens]
        )
        kept = select_solution_tokens(solution, np.flatnonzero(is_kept).tolist())
        factors = np.where(kept.is_given, 1, np.minimum(1, 2 * fractions))
        key = {code: value for code, value in solution.key.items() if code in kept_counts}
        kept = replace(kept, tokens=scale_confidences(kept.tokens, factors), key=key)
        return Reading(kept, model)

    def _solve_span(self, indices: Indices, main: Reading, search: PartSearch) -> Reading | None:
        """Solve a span with a key of its own. Only a whole file may be in another language."""
        text = select_tokens(self._text, indices)
        symbol_count = len({token.code for token in text.tokens})
        if len(indices) < max(CONFIG.min_token_count, CONFIG.min_tokens_per_symbol * symbol_count):
            return None
        edges = {*self._file_starts, len(self._text.tokens)}
        is_file = indices[0] in edges and indices[-1] + 1 in edges
        search = search.remove_given_values()
        reading = search.solve_text(text, None if is_file else main.model.language)
        reading = reading and review_reading(reading, search)
        return reading if reading and reading.solution.verdict != "unsolved" else None


def _score_reading(reading: Reading) -> Scores:
    return compute_robust_scores([token.value for token in reading.solution.tokens], reading.model)[
        0
    ]


def _is_degenerate(reading: Reading, is_selected: NDArray[np.bool]) -> bool:
    """Return whether the selected values are mostly rare letters.

    Free symbols can be read as `xxvxjx`, which n-grams score well as Roman numerals.
    """
    tokens, model = compress(reading.solution.tokens, is_selected), reading.model
    text = model.alphabet.restrict_text("".join(get_spelling(token.value) for token in tokens))
    costs = -np.log(model.letter_frequencies[model.alphabet.encode(text)])
    return bool(costs.sum() > CONFIG.max_letter_cost * len(costs))
