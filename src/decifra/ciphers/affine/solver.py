"""Tests every affine key on every alphabet that has the ciphertext's symbols, in NumPy."""

from collections.abc import Iterator, Mapping

import numpy as np

from decifra.analysis.alphabets import (
    SCRIPTS,
    build_affine_tables,
    get_alphabet_costs,
    list_alphabets,
)
from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.affine.key import AffineKey, list_symbols
from decifra.ciphers.common.assessment import assess_hypotheses
from decifra.ciphers.common.request import (
    FamilyAnswer,
    FamilyRequest,
    Hypothesis,
    get_hypothesis_cost,
)
from decifra.ciphers.common.scoring import NgramScorer
from decifra.models.kneser_ney import COST_PER_NAT

_SAMPLE_SIZE = 300  # Letters.
_UNIGRAM_MARGIN = 12.0  # Nats behind the best key's letter frequencies, for scoring its 4-grams.
_KEYS_PER_MODEL = 6  # For each alphabet.
_FIRST_NUMBERS = (1, 0)


def solve_affine(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best Caesar, Atbash, affine or numbered key."""
    hypotheses: list[Hypothesis] = []
    scorer_groups: list[list[NgramScorer]] = []
    best_unigram_cost = np.inf
    for script, alphabet, first_number in iter_alphabets(request.text):
        size = len(alphabet)
        parameters, tables = build_affine_tables(size)
        families = _assign_families(size, request.families, first_number is not None)
        script_scorers = request.load_scorers(script)
        if not families or not script_scorers:
            continue
        scorer_groups.append(script_scorers)
        key_indices = np.array(list(families))
        letters = request.text.encode_stream(list_symbols(alphabet, first_number)).indices
        letters = letters[:_SAMPLE_SIZE]
        classes = np.array([scorer.encode_alphabet(alphabet) for scorer in script_scorers])
        unigrams = [
            scorer.unigrams[row] for scorer, row in zip(script_scorers, classes, strict=True)
        ]
        counts = np.bincount(letters, minlength=size + 1)[tables[key_indices]]
        unigram_costs = np.array(unigrams)[:, :size] / COST_PER_NAT @ counts.T
        best_unigram_cost = min(best_unigram_cost, unigram_costs.min())
        is_close = unigram_costs < best_unigram_cost + _UNIGRAM_MARGIN
        inverses = np.hstack([tables.argsort(axis=1), np.full((len(tables), 1), size)])
        for scorer, row, is_selected in zip(script_scorers, classes, is_close, strict=True):
            selected = key_indices[is_selected]
            if not len(selected):
                continue
            costs = scorer.compute_costs(row[inverses[selected][:, letters]])
            for rank in costs.argsort(kind="stable")[:_KEYS_PER_MODEL].tolist():
                multiplier, shift = parameters[selected[rank]].tolist()
                key = AffineKey(families[selected[rank]], alphabet, multiplier, shift, first_number)
                hypotheses.append(
                    Hypothesis(costs[rank] + key.cost + scorer.prior_cost, key, scorer)
                )
    if not hypotheses:
        return None
    # Numbers fit any script, and a model cannot score the letters of another.
    model = min(hypotheses, key=get_hypothesis_cost).scorer.model
    scorers = next(group for group in scorer_groups if any(item.model is model for item in group))
    return assess_hypotheses(
        request, [item for item in hypotheses if item.scorer in scorers], scorers
    )


def iter_alphabets(text: LetterText) -> Iterator[tuple[str, str, int | None]]:
    """Yield each script, alphabet and first number whose symbols include those of `text`."""
    if text.script:
        for alphabet in list_alphabets(text.script, text.letters):
            yield text.script, alphabet, None
    elif text.has_letter_numbers:
        numbers = {code for code in set(text.letters) if code and code.isdecimal()}
        for script in SCRIPTS:
            for alphabet in get_alphabet_costs(script):
                for first_number in _FIRST_NUMBERS:
                    if numbers.issubset(list_symbols(alphabet, first_number)):
                        yield script, alphabet, first_number


def _assign_families(
    size: int, families: frozenset[Family], is_numbered: bool
) -> Mapping[int, Family]:
    """Return the narrowest of `families` for each row of `build_affine_tables` that has one."""
    key_count = len(build_affine_tables(size)[0])
    if is_numbered:
        rows = {Family.A1Z26: range(key_count)}
    else:
        rows = {
            Family.AFFINE: range(1, key_count),
            Family.CAESAR: range(1, size),
            Family.ATBASH: range(key_count - 1, key_count),
        }
    return {row: family for family in rows if family in families for row in rows[family]}
