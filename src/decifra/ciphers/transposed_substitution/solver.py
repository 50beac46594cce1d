"""Solves a substitution with a transposition, ADFGX and ADFGVX.

An `OrderSearch` proposes orders. A short substitution search screens them, and its key repairs an
order that is nearly right. The whole substitution search then runs on the best order.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from decifra.analysis.family_ranking import ADFGVX_SYMBOLS
from decifra.ciphers.common.assessment import KeyChoice, choose_key
from decifra.ciphers.common.request import FamilyAnswer, FamilyRequest
from decifra.ciphers.transposed_substitution.order_search import OrderSearch
from decifra.ciphers.transposed_substitution.pair_search import PairSearch
from decifra.ciphers.transposed_substitution.reordering import (
    ScreenedOrder,
    create_answer,
    discount_assessment,
    reorder_texts,
    screen_orders,
    solve_orders,
)
from decifra.ciphers.transposed_substitution.symbol_search import SymbolSearch
from decifra.ciphers.transposition.orders import Transposition


@dataclass(frozen=True)
class TransposedConfig:
    """The tuning constants of the screening."""

    min_token_count: int = 40
    screening_steps_per_order: float = 150e3
    min_repair_log_ratio_per_token: float = -0.3
    """In nats. Below this, a key has nothing of the true one."""
    max_repair_count: int = 4
    max_rival_count: int = 6
    """The similar orders among which the word model chooses."""


CONFIG = TransposedConfig()


class _ScreenedTransposition(NamedTuple):
    transposition: Transposition
    screened: ScreenedOrder

    @property
    def saving(self) -> float:
        """The nats saved after the order and the key are paid for."""
        return self.screened.candidate.evidence.log_likelihood_ratio - self.transposition.cost


def solve_transposed_substitution(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best substitution with a route, a rail fence or a columnar transposition."""
    if len(request.text) < CONFIG.min_token_count:
        return None
    search = SymbolSearch(request)
    if (found := _find_order(request, search)) is None:
        return None
    transposition, choice = _choose_similar_order(request, search, found)
    ciphertexts = reorder_texts(request.texts, [transposition])
    letters_only = request.letters_only or not found.screened.is_promising
    _, assessment = solve_orders(request, ciphertexts, found.screened, letters_only)
    return create_answer(request, transposition, assessment, choice)


def screen_routes(request: FamilyRequest) -> bool:
    """Return whether one of the likeliest routes and rail fences reads with a substitution."""
    request = replace(request, max_steps=0, is_required=False)
    return _find_order(request, SymbolSearch(request)) is not None


def solve_adfgvx(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best square and column order of ADFGX or ADFGVX."""
    used_letters = {letter for letter in request.text.letters if letter and letter.isalpha()}
    families = [
        family
        for family, symbols in ADFGVX_SYMBOLS.items()
        if family in request.families
        and used_letters <= set(symbols)
        and len(request.text.encode_stream(symbols).indices) >= CONFIG.min_token_count
    ]
    if not (families and used_letters):
        return None
    search = PairSearch(request, families[0])
    if (found := _find_order(request, search)) is None:
        return None
    columnar, choice = _choose_similar_order(request, search, found)
    ciphertext = search.join_pairs(request.texts, columnar)
    _, assessment = solve_orders(request, [ciphertext], found.screened, letters_only=True)
    key = search.create_key(columnar, assessment.candidate)
    # Both tokens of a pair share its confidence, and any punctuation follows the pairs.
    pair_indices, first_masks, pair_count = [], [], 0
    for text in request.texts:
        text_pair_count = (len(text.encode_stream(ADFGVX_SYMBOLS[key.family]).indices) + 1) // 2
        positions = np.arange(len(text))
        pair_indices.append(pair_count + np.minimum(positions // 2, text_pair_count - 1))
        first_masks.append((positions % 2 == 0) & (positions < 2 * text_pair_count))
        pair_count += text_pair_count
    indices, is_first = np.concatenate(pair_indices), np.concatenate(first_masks)
    discounted = discount_assessment(assessment, columnar, choice.agreements[is_first])
    return FamilyAnswer(
        key,
        assessment.candidate.problem.model,
        [key.decrypt_text(text) for text in request.texts],
        discounted.confidences[indices],
        assessment.word_starts[indices] & is_first,
        discounted.log_likelihood_ratio,
        discounted.verdict,
        discounted.key_confidence,
        choice.rival,
    )


def _find_order(request: FamilyRequest, search: OrderSearch) -> _ScreenedTransposition | None:
    """Screen groups of orders until one convinces. Return the best, if promising or required."""
    budget, best = request.budget, None
    max_step_count = budget.step_count + request.max_steps
    for group in search.iter_order_groups():
        if group and (request.is_required or not budget.is_exhausted()):
            max_steps = CONFIG.screening_steps_per_order * len(group)
            screened = screen_orders(request, search.apply_orders(group), max_steps)
            found = _ScreenedTransposition(group[screened.text_index], screened)
            found = _repair_order(request, search, found)
            if best is None or found.saving > best.saving:
                best, candidate = found, found.screened.candidate
                key = search.create_key(best.transposition, candidate)
                request.report_key(key, candidate.problem.model)
        is_convincing = best is not None and best.screened.is_convincing
        if is_convincing or budget.step_count >= max_step_count or budget.is_exhausted():
            break
    return best if best and (best.screened.is_promising or request.is_required) else None


def _repair_order(
    request: FamilyRequest, search: OrderSearch, found: _ScreenedTransposition
) -> _ScreenedTransposition:
    """Improve the order and the key in turn. Even a key that is half right improves an order."""
    for _ in range(CONFIG.max_repair_count):
        candidate = found.screened.candidate
        if candidate.evidence.log_ratio_per_token < CONFIG.min_repair_log_ratio_per_token:
            break
        order = search.list_similar_orders(found.transposition, candidate)[0]
        if order == found.transposition:
            break
        ciphertexts = search.apply_orders([order])
        screened = screen_orders(request, ciphertexts, CONFIG.screening_steps_per_order, candidate)
        if (repaired := _ScreenedTransposition(order, screened)).saving <= found.saving:
            break
        found = repaired
    return found


def _choose_similar_order(
    request: FamilyRequest, search: OrderSearch, found: _ScreenedTransposition
) -> tuple[Transposition, KeyChoice]:
    """Let the word model choose among orders that differ only at the ends or by a shift."""
    candidate, orders = found.screened.candidate, [found.transposition]
    if found.screened.is_promising:
        similar_orders = search.list_similar_orders(found.transposition, candidate)
        orders = list(dict.fromkeys(orders + similar_orders[: CONFIG.max_rival_count]))
    keys = [search.create_key(order, candidate) for order in orders]
    choice = choose_key(request, keys, candidate.problem.model)
    return orders[choice.best_index], choice
