"""Solves Vigenère, Beaufort, Porta, Gronsfeld and autokey ciphers.

Letter frequencies rank every combination of tableau, alphabet, period and language, and a kernel
fits a key to each of the best ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.alphabets import merge_frequencies, restrict_to_alphabet
from decifra.analysis.family_ranking import list_tableau_alphabets
from decifra.analysis.tableaus import (
    Tableau,
    build_decryption_table,
    compute_period_likelihoods,
    select_table_rows,
)
from decifra.ciphers.common.assessment import assess_hypotheses
from decifra.ciphers.common.request import FamilyAnswer, FamilyRequest, Hypothesis
from decifra.ciphers.common.scoring import ZERO_QUADGRAMS, NgramScorer
from decifra.ciphers.polyalphabetic.key import TableauKey
from decifra.ciphers.polyalphabetic.tableau_kernel import fit_periodic_key
from decifra.models.dense_tables import CLASS_COUNT
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.text.normalization import get_base_letter


@dataclass(frozen=True)
class TableauConfig:
    """The tuning constants of the search. Costs are in nats."""

    sample_size: int = 1200
    """The letters to which keys are fitted."""
    max_setting_count: int = 60
    setting_margin: float = 14.0
    """Settings this close to the best under letter frequencies get a key."""
    alternative_margin: float = 7.0
    """A key letter this close to the best one under 4-grams is left to the word model."""
    max_alternative_count: int = 16
    crib_placement_count: int = 3
    """The positions tried for a crib that has none, for each setting."""
    crib_penalty: float = 1000.0
    steps_per_letter: int = 6


CONFIG = TableauConfig()


class _Setting(NamedTuple):
    """Everything but the key letters. `cost` is under letter frequencies, averaged over keys."""

    cost: float
    tableau: Tableau
    alphabet: str
    period: int
    scorer: NgramScorer


def solve_tableau(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best key of a tableau in `request.families`."""
    script = request.text.script
    scorers = request.load_scorers(script) if script else []
    if not (script and scorers):
        return None
    settings = sorted(_iter_settings(request, script, scorers), key=lambda setting: setting.cost)
    with request.budget.pause_clock():
        _preload_kernel()
    hypotheses: list[Hypothesis] = []
    for setting in settings[: CONFIG.max_setting_count]:
        is_far = setting.cost > settings[0].cost + CONFIG.setting_margin and not request.cribs
        if hypotheses and (is_far or request.budget.should_stop()):
            break
        hypotheses += _fit_setting(request, setting)
    return assess_hypotheses(request, hypotheses, scorers)


@cache
def _preload_kernel() -> None:
    bigrams = np.zeros((CLASS_COUNT, CLASS_COUNT), np.uint8)
    fit_periodic_key(
        np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.int64), bigrams, ZERO_QUADGRAMS
    )


def _iter_settings(
    request: FamilyRequest, script: str, scorers: Sequence[NgramScorer]
) -> Iterator[_Setting]:
    """Yield the best settings of each tableau and alphabet."""
    unigram_costs = np.array([scorer.unigrams[scorer.encode_letters(script)] for scorer in scorers])
    per_mille = 1000 * np.exp(unigram_costs / -COST_PER_NAT)
    prior_costs = np.array([scorer.prior_cost for scorer in scorers])
    for alphabet, alphabet_cost in list_tableau_alphabets(request.text, script).items():
        letters = request.text.encode_stream(alphabet).indices[: CONFIG.sample_size]
        log_frequencies = merge_frequencies(per_mille, script, alphabet)
        for tableau in Tableau:
            periods = tableau.list_periods(len(letters))
            if (
                periods
                and tableau.family in request.families
                and tableau.fits_alphabet(len(alphabet))
            ):
                likelihoods = compute_period_likelihoods(tableau, letters, log_frequencies)
                costs = (alphabet_cost + prior_costs - likelihoods).ravel()
                for index in costs.argsort(kind="stable")[: CONFIG.max_setting_count].tolist():
                    row, column = divmod(index, len(scorers))
                    yield _Setting(costs[index], tableau, alphabet, periods[row], scorers[column])


def _fit_setting(request: FamilyRequest, setting: _Setting) -> Iterator[Hypothesis]:
    """Yield the best key for each placement of the cribs, and its close single-letter changes."""
    _, tableau, alphabet, period, scorer = setting
    positions, letters = request.text.encode_stream(alphabet)
    rows = select_table_rows(tableau, letters[: CONFIG.sample_size], period, len(alphabet))
    plain_letters = build_decryption_table(tableau, len(alphabet))[rows]
    options = scorer.encode_alphabet(alphabet)[plain_letters]
    # An illegible letter costs nothing, so an autokey must not gain by spreading it.
    unknown_cost = np.count_nonzero(plain_letters[:, 0] == len(alphabet)) * np.log(len(alphabet))
    for penalties in _list_crib_penalties(request, setting, positions, plain_letters):
        cost, fit = fit_periodic_key(options, penalties, scorer.bigrams, scorer.quadgrams)
        request.budget.step_count += CONFIG.steps_per_letter * len(options)
        key = TableauKey(tableau, alphabet, tuple(fit.key.tolist()))
        total_cost = cost / COST_PER_NAT + unknown_cost + key.cost + scorer.prior_cost
        excess_costs = (fit.costs - fit.costs.min(axis=1, keepdims=True)) / COST_PER_NAT
        excess_costs[np.arange(period), fit.key] = np.inf
        yield Hypothesis(total_cost, key, scorer)
        for index in excess_costs.argsort(axis=None)[: CONFIG.max_alternative_count].tolist():
            column, choice = divmod(index, excess_costs.shape[1])
            if excess_costs[column, choice] > CONFIG.alternative_margin:
                break
            columns = (*key.columns[:column], choice, *key.columns[column + 1 :])
            alternative = replace(key, columns=columns)
            yield Hypothesis(total_cost + excess_costs[column, choice], alternative, scorer)


def _list_crib_penalties(
    request: FamilyRequest,
    setting: _Setting,
    positions: NDArray[np.intp],
    plain_letters: NDArray[np.intp],
) -> list[NDArray[np.int64]]:
    """Return penalties for the key letters that contradict the cribs, for each placement to try.

    `plain_letters[index, choice]` is the plaintext letter under a choice of its key letter. Of the
    cribs without a position, the longest is placed where letter frequencies favour it.
    """
    alphabet, period = setting.alphabet, setting.period
    penalties = np.zeros((period, plain_letters.shape[1]), np.int64)

    def encode_crib(letters: str) -> NDArray[np.intp]:
        restricted = restrict_to_alphabet("".join(map(get_base_letter, letters)), alphabet)
        return np.array(list(map(alphabet.index, restricted)), np.intp)

    def add_penalties(crib: NDArray[np.intp], start: int) -> NDArray[np.int64]:
        indices = np.arange(start, min(start + len(crib), len(plain_letters)))
        is_wrong = plain_letters[indices] != crib[: len(indices), None]
        result = penalties.copy()
        np.add.at(result, indices % period, int(CONFIG.crib_penalty * COST_PER_NAT) * is_wrong)
        return result

    unplaced = np.zeros(0, np.intp)
    for letters, position, _ in request.cribs:
        if position is None:
            unplaced = max(unplaced, encode_crib(letters), key=len)
        elif request.text is request.texts[0]:  # A position counts from the first text.
            penalties = add_penalties(encode_crib(letters), int(positions.searchsorted(position)))
    if not 0 < len(unplaced) <= len(plain_letters):
        return [penalties]
    column_costs = np.zeros(penalties.shape)
    letter_costs = setting.scorer.unigrams[setting.scorer.encode_alphabet(alphabet)][plain_letters]
    np.add.at(column_costs, np.arange(len(plain_letters)) % period, letter_costs)
    column_costs -= column_costs.min(axis=1, keepdims=True)
    indices = np.arange(len(plain_letters) - len(unplaced) + 1)[:, None] + np.arange(len(unplaced))
    is_match = plain_letters[indices] == unplaced[:, None]
    is_match[:, :-period] &= is_match[:, period:]  # One key letter must serve both letters.
    placement_costs = np.where(is_match, column_costs[indices % period], np.inf).min(2).sum(1)
    starts = placement_costs.argsort(kind="stable")[: CONFIG.crib_placement_count].tolist()
    possible_starts = (start for start in starts if placement_costs[start] < np.inf)
    return [penalties, *(add_penalties(unplaced, start) for start in possible_starts)]
