"""Solves a substitution of a text that is reversed as a whole, or word by word."""

from decifra.analysis.families import Family
from decifra.ciphers.common.request import FamilyAnswer, FamilyRequest
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.transposed_substitution.reordering import (
    create_answer,
    reorder_texts,
    screen_orders,
    solve_orders,
)
from decifra.ciphers.transposition.orders import list_reversals

# The screening may take this fraction of the steps that the search has taken so far.
_SCREENING_STEP_FRACTION = 0.05
_MIN_SAVING = 3.0  # Nats by which a reversed text must beat the text as written, under 4-grams.
_FORWARD_SWEEP_COUNT = 2
_DIRECTION_STEPS = 2e6  # For `screen_directions`.


def screen_directions(request: FamilyRequest) -> Family | None:
    """Return the family whose direction of reading gives a promising key of letters, if any."""
    forward = EncodedCiphertext.from_tokens(request.text.tokens)
    reversed_texts = reorder_texts([request.text], list_reversals(request.text.separators))
    screened = screen_orders(request, [forward, *reversed_texts], _DIRECTION_STEPS)
    if not screened.is_promising:
        return None
    return Family.REVERSED if screened.text_index else Family.SUBSTITUTION


def solve_reversal(request: FamilyRequest) -> FamilyAnswer | None:
    """Return the best reversed key, unless a short search finds none that beats the forward."""
    reversals = list_reversals(request.text.separators)
    ciphertexts, screened = reorder_texts(request.texts, reversals), None
    if not request.is_required:
        max_steps = _SCREENING_STEP_FRACTION * request.budget.step_count
        screened = screen_orders(request, ciphertexts, max_steps)
        is_better = screened.is_promising
        if forward := request.forward_candidate:
            restart = forward.problem.run_restart(0, _FORWARD_SWEEP_COUNT, forward.key)
            forward_ratio = restart.evidence.log_ratio_per_token
            saving = screened.candidate.evidence.log_ratio_per_token - forward_ratio
            is_better = saving * screened.candidate.evidence.token_count > _MIN_SAVING
            is_better &= screened.candidate.evidence.log_likelihood_ratio > 0
        if not is_better:
            return None
    index, assessment = solve_orders(request, ciphertexts, screened, request.letters_only)
    return create_answer(request, reversals[index], assessment)
