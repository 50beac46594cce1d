"""What a language model adds to an alignment: word starts, and a cost that breaks ties."""

from collections.abc import Sequence

import numpy as np

from decifra.models.automaton_kernels import compute_code_costs
from decifra.models.registry import find_language_code, find_model
from decifra.models.word_boundary_beam import find_word_starts

_COST_ORDER, _WORD_START_ORDER = 4, 5  # of the n-grams
_CONTEXT_BREAK = "?"  # outside every alphabet


def compute_text_cost(texts: Sequence[str], language: str) -> int:
    """Return the total n-gram cost of `texts`, or 0 if `language` has no model."""
    if not find_language_code(language):
        return 0
    model = find_model(language)
    codes = model.alphabet.encode(_CONTEXT_BREAK.join(texts)).copy()
    costs = np.zeros(len(codes), np.int32)
    compute_code_costs(model.get_ngram_automaton(_COST_ORDER), codes, costs)
    return int(costs.sum())


def predict_word_starts(values: Sequence[str | None], language: str) -> list[bool]:
    """Return whether a word starts with each of `values`; none does if `language` has no model."""
    if not find_language_code(language):
        return [False] * len(values)
    model = find_model(language)
    automaton = model.get_ngram_automaton(_WORD_START_ORDER, True)
    return find_word_starts(automaton, model.alphabet, values)
