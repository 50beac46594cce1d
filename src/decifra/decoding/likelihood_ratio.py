"""The test of a key: how much more probable a text is as language than under the null model.

Both hypotheses are probability distributions over ciphertexts. So for a text that is independent
of the key, the ratio exceeds e^t with probability at most e^-t, whatever the key's size or shape.
"""

from collections import Counter
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.decoding.beam_search import (
    SKIP,
    WORD_START_BIT,
    ErrorPenalties,
    get_edge_value_ids,
    search_lattice,
)
from decifra.decoding.code_lattice import STRIPPED_MARK_COST, CodeLattice
from decifra.decoding.key_index import SPACE_ID, KeyIndex, ValueRole
from decifra.decoding.null_model import compute_null_model_costs
from decifra.models.word_boundary_beam import BeamScorerTables
from decifra.probability import compute_dirichlet_multinomial_cost

# A key opens a text if it reaches all three thresholds.
MIN_LOG_RATIO = 12.0  # Nats.
MIN_LOG_RATIO_PER_CODE = 0.1  # In a long text, mere similarity to language would pass the first.
MIN_DECODED_FRACTION = 0.6  # Of the codes.

_BEAM_WIDTH = 16
_INITIAL_ERROR_RATE, _MIN_ERROR_RATE, _MAX_ERROR_RATE = 0.15, 0.005, 0.95
_EM_ITERATION_COUNT = 6
_SKIP_LENGTH_COST = log(4)  # A skip in a stream has one of four lengths.

# Dirichlet prior weights of the scribe's choices.
_ROLE_WEIGHTS = {
    ValueRole.UNKNOWN: 0.3,
    ValueRole.NULL: 0.5,
    ValueRole.NAME: 0.2,
    ValueRole.TEXT: 5.0,
}
_SKIP_WEIGHT, _CODE_WEIGHT = 0.5, 10.0  # Whether a stream continues with a code of the key.
_SPACE_WEIGHT = 0.5  # Of writing a word space, and of omitting it.
_HOMOPHONE_WEIGHTS = (0.5, 10.0)  # For a scribe who prefers some homophones, and one who does not.
_LONGEST_VALUE_WEIGHT, _SHORTER_VALUE_WEIGHT = 1.0, 0.5


class Evidence(NamedTuple):
    """The outcome of a likelihood-ratio test."""

    log_ratio: float  # Nats in favor of the key.
    decoded_fraction: float  # Of the codes, those that have a value and are not taken for errors.
    code_count: int
    has_word_order: bool = False  # Whether the values are a codebook's, in a language's order.

    @property
    def is_significant(self) -> bool:
        """Whether the key opens the text."""
        threshold = max(MIN_LOG_RATIO, MIN_LOG_RATIO_PER_CODE * self.code_count)
        return self.has_word_order or (
            self.log_ratio >= threshold and self.decoded_fraction >= MIN_DECODED_FRACTION
        )


class LikelihoodRatioTest:
    """Tests one key on the codes along `path`, a sequence of edges through `lattice`.

    Codes that the key lacks cost the same under both hypotheses, and so count for neither.
    """

    def __init__(
        self, key_index: KeyIndex, key_id: int, lattice: CodeLattice, path: NDArray[np.void]
    ) -> None:
        self._key_index, self._key_id = key_index, key_id
        options = key_index.options
        self._is_in_key = is_in_key = path["option"] != SKIP
        self._has_value = get_edge_value_ids(options, path) != ValueRole.UNKNOWN
        self._chosen_options = path["option"][is_in_key]
        self._hidden_space_count = int(np.count_nonzero(path["entry"] & WORD_START_BIT))

        code_ids = options.code_ids[self._chosen_options]
        cumulative_costs = lattice.cumulative_null_costs
        null_costs = cumulative_costs[path["end"]] - cumulative_costs[path["start"]]
        if len(code_ids):
            priors = self._compute_code_priors(options.value_ids[self._chosen_options])
            null_costs[is_in_key] = compute_null_model_costs(code_ids.astype(np.intp), priors)
        # Each edge of the path becomes one unit, with one arc if the key has its code.
        self._path_lattice = CodeLattice(
            arc_offsets=np.append(0, is_in_key.cumsum()).astype(np.int32),
            code_ids=code_ids,
            lengths=np.ones(len(code_ids), np.int32),
            costs=np.zeros(len(code_ids), np.float32),
            separators=lattice.separators[path["start"]],
            cumulative_null_costs=np.append(0, null_costs.cumsum()),
            is_stream=False,
        )
        self._selection_cost = _compute_selection_cost(lattice, null_costs, len(code_ids))

    def compute_posteriors(
        self, scorer: BeamScorerTables, error_rate: float
    ) -> tuple[float, NDArray[np.float64]]:
        """Return the text's cost at `error_rate`, and each code's probability to be no error."""
        error_cost = log((1 - error_rate) / error_rate) if error_rate else np.inf
        penalties = ErrorPenalties(missing_code=0.0, wrong_length=0.0, wrong_code=error_cost)
        options, lattice = self._key_index.options, self._path_lattice
        result = search_lattice(scorer, options, lattice, self._key_id, _BEAM_WIDTH, penalties)
        edges = result.edges[result.edges["option"] != SKIP]
        posteriors = np.bincount(edges["start"], edges["posterior"], lattice.unit_count).clip(0, 1)
        return result.cost - len(self._chosen_options) * log(1 - error_rate), posteriors

    def estimate_error_rate(self, scorer: BeamScorerTables) -> float:
        """Return the fraction of errors among the codes that the key has, estimated by EM."""
        error_rate = _INITIAL_ERROR_RATE
        for _ in range(_EM_ITERATION_COUNT if len(self._chosen_options) else 0):
            _, posteriors = self.compute_posteriors(scorer, error_rate)
            error_rate = 1 - posteriors[self._is_in_key].mean()
            error_rate = min(max(error_rate, _MIN_ERROR_RATE), _MAX_ERROR_RATE)
        return float(error_rate)

    def compute_evidence(self, scorer: BeamScorerTables, error_rate: float = 0.0) -> Evidence:
        """Return the evidence for the key if the fraction `error_rate` of the codes are errors."""
        cost, posteriors = self.compute_posteriors(scorer, error_rate)
        saving = self._adaptation_saving
        if saving > 0:
            saving *= 1 - error_rate
        null_cost = self._path_lattice.cumulative_null_costs[-1]
        log_ratio = null_cost - cost + saving - self._selection_cost
        decoded_fraction = (posteriors * self._has_value).mean()
        return Evidence(float(log_ratio), float(decoded_fraction), len(posteriors))

    def _compute_code_priors(self, value_ids: NDArray[np.int32]) -> NDArray[np.float64]:
        """Return the null model's prior for the code of each of `value_ids`.

        The null model knows which codes are letters, syllables, words or nulls, and how frequent
        each of these categories is in the text.
        """
        categories = self._key_index.value_categories
        text_categories = categories[value_ids]
        key_categories = categories[self._key_index.get_key_value_ids(self._key_id)]
        frequencies = np.bincount(text_categories)[text_categories] / len(text_categories)
        return frequencies / np.bincount(key_categories)[text_categories]

    @cached_property
    def _adaptation_saving(self) -> float:
        """The nats saved by learning the scribe's rates, in place of the search's fixed ones.

        The null model learns them too. The sum also pays for the choices that are free in the
        search: which word spaces to write, and how to split the text into letters and syllables.
        """
        options = self._key_index.options
        homophone_counts = self._key_index.count_homophones(self._key_id)
        value_ids = options.value_ids[self._chosen_options].tolist()
        code_ids = options.code_ids[self._chosen_options].tolist()
        role_counts = Counter(min(value_id, ValueRole.TEXT) for value_id in value_ids)
        cost = compute_dirichlet_multinomial_cost(
            (role_counts[role], weight) for role, weight in _ROLE_WEIGHTS.items()
        )
        cost += _compute_homophone_cost(value_ids, code_ids, homophone_counts)
        cost += _compute_splitting_cost(self._key_index.spellings, value_ids, homophone_counts)
        if homophone_counts[SPACE_ID]:
            space_counts = self._hidden_space_count, value_ids.count(SPACE_ID)
            cost += compute_dirichlet_multinomial_cost(
                (count, _SPACE_WEIGHT) for count in space_counts
            )
        return float(options.costs[self._chosen_options].sum() - cost)


def _compute_selection_cost(
    lattice: CodeLattice, path_null_costs: NDArray[np.float64], code_count: int
) -> float:
    """Return the nats that the key's hypothesis owes because the path was chosen to suit the key.

    `path_null_costs` has an item for each edge, of which `code_count` are codes of the key.
    """
    edge_count = len(path_null_costs)
    if lattice.is_stream:
        skip_count = edge_count - code_count
        segmentation_cost = skip_count * _SKIP_LENGTH_COST + compute_dirichlet_multinomial_cost(
            [(skip_count, _SKIP_WEIGHT), (code_count, _CODE_WEIGHT)]
        )
        segmented_cost = path_null_costs.sum() + segmentation_cost
        return float(max(0.0, segmented_cost - lattice.cumulative_null_costs[-1]))
    arc_starts = np.repeat(np.arange(edge_count), np.diff(lattice.arc_offsets))
    reading_counts = np.bincount(arc_starts, lattice.costs < STRIPPED_MARK_COST, edge_count)
    return float(np.log(reading_counts.clip(1)).sum())


def _compute_homophone_cost(
    value_ids: list[int], code_ids: list[int], homophone_counts: Counter[int]
) -> float:
    """Return the nats for choosing each value's code, under the best of `_HOMOPHONE_WEIGHTS`."""
    use_counts_by_value: dict[int, list[int]] = {}
    for (value_id, _), count in Counter(zip(value_ids, code_ids, strict=True)).items():
        if homophone_counts[value_id] > 1:
            use_counts_by_value.setdefault(value_id, []).append(count)

    def compute_cost(weight: float) -> float:
        return sum(
            compute_dirichlet_multinomial_cost(
                ((count, weight) for count in use_counts),
                unseen_weight=weight * (homophone_counts[value_id] - len(use_counts)),
            )
            for value_id, use_counts in use_counts_by_value.items()
        )

    return log(len(_HOMOPHONE_WEIGHTS)) + min(map(compute_cost, _HOMOPHONE_WEIGHTS))


def _compute_splitting_cost(
    spellings: list[str], value_ids: list[int], homophone_counts: Counter[int]
) -> float:
    """Return the nats for choosing among the key's values that fit, such as `d`, `de` or `del`."""
    key_spellings = {spellings[value_id] for value_id in homophone_counts if value_id >= SPACE_ID}
    lengths = set(map(len, key_spellings))
    if len(lengths) < 2:
        return 0.0
    token_texts = [
        spellings[value_id] if value_id >= SPACE_ID else "?"
        for value_id in value_ids
        if value_id != ValueRole.NULL
    ]
    text = "".join(token_texts)
    prefixes = {spelling[:2] for spelling in key_spellings if len(spelling) > 1}
    offset, longest_count, shorter_count, cost = 0, 0, 0, 0.0
    for token_text in token_texts:
        if text[offset : offset + 2] in prefixes:
            matches = {text[offset : offset + length] for length in lengths} & key_spellings
            if len(matches) > 1 and len(token_text) == max(map(len, matches)):
                longest_count += 1
            elif len(matches) > 1:
                shorter_count += 1
                cost += log(len(matches) - 1)
        offset += len(token_text)
    return cost + compute_dirichlet_multinomial_cost(
        [(longest_count, _LONGEST_VALUE_WEIGHT), (shorter_count, _SHORTER_VALUE_WEIGHT)]
    )
