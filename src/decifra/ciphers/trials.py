"""Sharpens the probabilities of the families by short attempts to decrypt the text.

Frequencies and pairs cannot tell one transposition from another, or a reversed substitution from a
plain one. A key that reads can.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from decifra.analysis.families import SYMBOL_FAMILIES, Family
from decifra.analysis.letter_text import LetterText
from decifra.ciphers.common.request import FamilyRequest
from decifra.ciphers.selection import FamilySelector, is_dense
lazy from decifra.ciphers.transposed_substitution.reversal_solver import screen_directions
lazy from decifra.ciphers.transposed_substitution.solver import screen_routes


@dataclass(frozen=True)
class TrialConfig:
    """The constants of the trials."""

    confirmed_probability: float = 0.98
    """For the family whose key reads. The others share the rest as before."""
    min_symbol_probability: float = 0.01
    """The total of the families with a table of symbols, for such a table to be sought."""
    min_token_count: int = 80
    max_symbol_count: int = 100


CONFIG = TrialConfig()


def weigh_families(
    request: FamilyRequest, symbol_texts: Sequence[LetterText], statistical: Mapping[Family, float]
) -> dict[Family, float]:
    """Return the `statistical` probabilities as the trials change them, highest first."""
    selector = FamilySelector(request, symbol_texts)
    if selector.solve_fast_letter_families(statistical):
        assert selector.answer is not None
        return _confirm_family(statistical, selector.answer.key.family)
    probabilities = selector.discount_tried_families(statistical)
    request = replace(request, texts=symbol_texts)
    if (
        sum(probabilities.get(item, 0) for item in SYMBOL_FAMILIES) < CONFIG.min_symbol_probability
        or len(request.text) < CONFIG.min_token_count
        or len(set(request.text.codes)) > CONFIG.max_symbol_count
    ):
        return probabilities
    family = screen_directions(request)
    if family is None and is_dense(request.text) and screen_routes(request):
        family = Family.TRANSPOSED_SUBSTITUTION
    return _confirm_family(probabilities, family) if family else probabilities


def _confirm_family(probabilities: Mapping[Family, float], family: Family) -> dict[Family, float]:
    remainder = 1 - CONFIG.confirmed_probability
    scaled = {item: remainder * value for item, value in probabilities.items()}
    return {family: CONFIG.confirmed_probability + scaled.pop(family, 0)} | scaled
