"""Measure a key on a text, beside keys that have the same values on other codes."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from decifra.decoding.beam_search import get_edge_value_ids, search_lattice
from decifra.decoding.code_lattice import CodeLattice
from decifra.decoding.key_index import KeyIndex, ValueRole
from decifra.decoding.language_ranking import compute_lexicon_fraction
from decifra.decoding.likelihood_ratio import Evidence, LikelihoodRatioTest
from decifra.keys import Entry, Key
from decifra.keys.values import TAG_BY_VALUE
from decifra.models.boundary_costs import HIDDEN_SPACES
from decifra.models.model import LanguageModel

_NGRAM_ORDER = 4
_BEAM_WIDTH = 6
_ERROR_RATE = 0.1  # The fraction of wrong codes that every key is allowed.
_MAX_CATEGORY_LENGTH = 3  # Values of this many characters or more are shuffled together.


class KeyMeasurement(NamedTuple):
    """How well one key reads a lattice."""

    evidence: Evidence
    coverage: float  # The fraction of the codes that have a value.
    words_found: float  # The fraction of the words that are in the language's lexicon.

    @property
    def score(self) -> float:
        """The evidence for each code, in nats."""
        return self.evidence.log_ratio / self.evidence.code_count


def measure_key(key: Key, lattice: CodeLattice, model: LanguageModel) -> KeyMeasurement:
    """Read `lattice` with `key`, whose codes must be in the order of the lattice's key."""
    key_index = KeyIndex([key])
    automaton = model.get_ngram_automaton(_NGRAM_ORDER, True)
    scorer = key_index.create_scorer(model, automaton, HIDDEN_SPACES)
    path = search_lattice(scorer, key_index.options, lattice, 0, _BEAM_WIDTH).best_path
    has_value = get_edge_value_ids(key_index.options, path) != ValueRole.UNKNOWN
    test = LikelihoodRatioTest(key_index, 0, lattice, path)
    return KeyMeasurement(
        evidence=test.compute_evidence(scorer, _ERROR_RATE),
        coverage=float(has_value.mean()),
        words_found=compute_lexicon_fraction(key_index, path, model),
    )


def generate_shuffled_keys(key: Key, count: int, rng: Random) -> Iterator[Key]:
    """Yield `count` keys that list the codes of `key` in its order, with their values permuted.

    Letters move only among letters, syllables among syllables and words among words. Nulls and
    other special values stay, so that a shuffled key has the shape of the true one.
    """
    codes_by_category: dict[int, list[str]] = {}
    for code, (value, *_) in key.values.items():
        if value not in TAG_BY_VALUE:
            codes_by_category.setdefault(min(len(value), _MAX_CATEGORY_LENGTH), []).append(code)
    for _ in range(count):
        values = dict(key.values)
        for codes in codes_by_category.values():
            donors = rng.sample(codes, len(codes))
            values |= {code: key.values[donor] for code, donor in zip(codes, donors, strict=True)}
        entries = (Entry(code, value) for code in values for value in values[code])
        yield replace(key, entries=tuple(entries))
