"""The prior on what a mark does to a code's value, as where 21 is "do" and 21* is "dos"."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.nomenclator.code_layout import MAX_MARK_COUNT, MarkLinks
from decifra.models.units.inventory import Category, Inventory
from decifra.models.units.unit_model import UnitModel

# A mark may leave a value as it is, close it with a letter, or put a liquid after its first.
_CLOSING_LETTERS, _LIQUIDS = "snrlm", "rl"
_EFFECT_COUNT = 1 + len(_CLOSING_LETTERS) + len(_LIQUIDS)
_INITIAL_WEIGHTS = np.array([1.0] * _EFFECT_COUNT + [8.0]) / (_EFFECT_COUNT + 8)  # The last: none.
_EM_ITERATION_COUNT = 6
_PRIOR_EDGE_COUNT = 3.0  # The initial weights count as this many pairs.
_EFFECT_COST = 1.5  # nats for each effect that explains more than _MIN_EFFECT_EDGES pairs
_MIN_EFFECT_EDGES = 2
_MIN_MARKED_PRESENCE = 0.3  # A mark can make any value, however rare it is otherwise.


@dataclass(frozen=True, eq=False)
class MarkPrior:
    """Each mark has a mixture of effects, weighted by the evidence in the key at hand."""

    model: UnitModel
    links: MarkLinks
    weights: NDArray[np.float64]  # [mark, effect]; the last effect is an unrelated value
    cost: float = 0.0
    """The nats that the prior adds to the key that it was fitted to; at most 0."""

    @classmethod
    def create_initial(cls, model: UnitModel, links: MarkLinks) -> Self:
        """Return the prior for a key of which nothing is known."""
        return cls(model, links, np.tile(_INITIAL_WEIGHTS, (MAX_MARK_COUNT, 1)))

    @classmethod
    def fit_key(cls, model: UnitModel, links: MarkLinks, key: NDArray[np.int32]) -> Self:
        """Return the prior whose weights explain `key`, which holds values of the inventory."""
        prior = cls.create_initial(model, links)
        if not len(links.edges):
            return prior
        plain, marked = key[links.edges[:, :2].T]
        marks, weights = links.edges[:, 2], prior.weights
        results = list_marked_values(model.inventory)[plain]
        ratios = (results == marked[:, None]) * prior.inverse_probabilities[marked, None]
        ratios = np.pad(ratios + (results < 0), ((0, 0), (0, 1)), constant_values=1)
        membership = (marks == np.arange(MAX_MARK_COUNT)[:, None]).astype(np.float64)
        for _ in range(_EM_ITERATION_COUNT):
            posteriors = ratios * weights[marks]
            counts = membership @ (posteriors / posteriors.sum(axis=1, keepdims=True))
            weights = counts + _PRIOR_EDGE_COUNT * _INITIAL_WEIGHTS
            weights /= weights.sum(axis=1, keepdims=True)
        costs = -membership @ np.log((ratios * weights[marks]).sum(axis=1))
        costs += _EFFECT_COST * np.count_nonzero(counts[:, :-1] > _MIN_EFFECT_EDGES, axis=1)
        return cls(model, links, weights, float(np.minimum(costs, 0).sum()))

    @cached_property
    def inverse_probabilities(self) -> NDArray[np.float64]:
        """[value], in a key without marks."""
        code_counts = self.model.code_counts
        total_count = code_counts[self.model.values].sum()
        return np.asarray(total_count / np.maximum(code_counts, _MIN_MARKED_PRESENCE))

    @cached_property
    def unit_ratios(self) -> list[NDArray[np.float32]]:
        """For each mark in the text: the ratios by [plain code's unit, marked code's unit]."""
        model, matrices = self.model, []
        results = list_marked_values(model.inventory)[model.values]
        is_unit = (results >= 0) & (model.values[model.units[results]] == results)
        rows, effects = np.nonzero(is_unit)
        for weights in self.weights[: self.links.edges[:, 2].max(initial=-1) + 1]:
            unrelated = weights[-1] + ~is_unit @ weights[:-1]
            matrix = np.repeat(unrelated[:, None], len(model), axis=1)
            related = weights[effects] * self.inverse_probabilities[results[is_unit]]
            np.add.at(matrix, (rows, model.units[results[is_unit]]), related)
            matrices.append(matrix.astype(np.float32))
        return matrices


@lru_cache(maxsize=24)
def list_marked_values(inventory: Inventory) -> NDArray[np.int32]:
    """Return what each effect makes of each value, by [value, effect]; -1 if there is no such."""
    marked = np.full((len(inventory.categories), _EFFECT_COUNT), -1, np.int32)
    marked[:, 0] = np.arange(len(marked))
    for entry in np.flatnonzero(inventory.categories <= Category.SHORT_WORD).tolist():
        text = inventory.texts[entry]
        forms = [text + letter for letter in _CLOSING_LETTERS]
        forms += [text[0] + letter + text[1:] for letter in _LIQUIDS]
        marked[entry, 1:] = [inventory.indices.get(form, -1) for form in forms]
    return marked
