"""The stage that adds nulls, signs and a few units where a key of letters leaves a misfit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decifra.ciphers.substitution import polyphones
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.extended_alphabet import ExtendedAlphabetProblem
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.local_search import LocalSearch
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.substitution.stage_setup import (
    SubstitutionSearch,
    create_problems,
    start_search,
)
from decifra.ciphers.substitution.vocabulary import ValueCategory
from decifra.keys import SPACE
from decifra.models.model import LanguageModel
from decifra.search.candidate import get_cost
from decifra.search.context import SearchContext
from decifra.search.pool import PoolConfig
from decifra.search.schedule import Round, SearchSchedule
from decifra.text.normalization import get_base_letter
lazy from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate


@dataclass(frozen=True)
class ExtendedStageConfig:
    """The tuning constants of the stage. Costs and ratios are in nats."""

    max_symbol_count: int = 1500
    max_symbol_misfit: float = 7.0
    """A key of letters with a worse symbol is incomplete, however well it reads."""
    language_log_ratio: float = 25.0
    language_log_ratio_per_token: float = 0.12
    """A key of letters with more evidence than both has identified language and segmentation."""
    min_nomenclator_symbol_count: int = 45
    complete_key_limits: tuple[tuple[float, float], ...] = ((0.05, 0.6), (0.13, 0.95))
    """Such a key is no nomenclator if it has fewer symbols, or if for one of these pairs its tokens
    of units are at most the first fraction, and its evidence per token at least the second."""
    max_warm_start_count: int = 16
    """Keys of letters, each from another problem, from which the search starts."""
    best_key_sweep_count: int = 30
    other_key_sweep_count: int = 100
    min_saving: float = 8.0
    tokens_per_saved_nat: int = 100
    """An extended alphabet must save `min_saving`, and one more nat for this many tokens."""

    rounds: tuple[Round, ...] = (
        Round(4, 60, 5),
        Round(12, 150, 6),
        Round(24, 250, 8),
        Round(40, 300, 10),
    )
    strong_log_ratio_per_symbol: float = 5.0
    """After a key of letters this strong, a first round refines the warm starts alone."""
    stall_steps: float = 200e6
    """The stall limit for one language and segmentation."""
    start_key_stall_divisor: int = 20
    known_language_stall_divisor: int = 3
    max_stall_multiple: float = 2.5
    max_steps: float = 700e6


CONFIG = ExtendedStageConfig()
# Rescoring a key with units is slow, and changes its cost more than that of a key of letters.
POOL_CONFIG = PoolConfig(max_alternative_count=3, margin=30.0, margin_per_token=0.06)


def run_extended_alphabet_stage(
    context: SearchContext,
    letter_search: SubstitutionSearch,
    letter_candidates: list[SubstitutionCandidate],
    segmentations: Sequence[EncodedCiphertext],
    model_weights: Mapping[LanguageModel, float],
    hints: Hints,
    nomenclator: NomenclatorCandidate | None = None,
) -> list[SubstitutionCandidate]:
    """Return the best refined candidates of either kind, best first.

    `letter_candidates` are the refined keys of letters, best first, and `letter_search` holds their
    restarts. The better they are, the fewer languages and segmentations are tried again.
    `nomenclator` is the best key of the nomenclator search, which is one more start.
    """
    best, should_stop = letter_candidates[0], context.budget.should_stop
    split = polyphones.split_polyphones(best, should_stop)
    ciphertext, is_language_known = best.problem.ciphertext, has_found_language(split)
    has_placed_crib = best.problem.hints is not hints
    if is_language_known or has_placed_crib:
        margin = split.evidence.log_likelihood_ratio / 2
        close = [other for other in letter_candidates if other.cost < best.cost + margin]
        segmentations = [ciphertext]
        model_weights = {candidate.problem.model: 1.0 for candidate in [best, *close]}
    elif nomenclator:
        segmentations = [nomenclator.problem.ciphertext]
        model_weights, is_language_known = {nomenclator.problem.model: 1.0}, True
    problems = create_problems(
        ExtendedAlphabetProblem, segmentations, model_weights, best.problem.hints, context.budget
    )
    schedule = _create_schedule(len(model_weights) * len(segmentations), best, is_language_known)
    search = start_search(context, problems, schedule, hints.start_key)
    if nomenclator:
        search.run_restarts(
            search.portfolio.create_restart(
                problem, 1, problem.import_key(nomenclator.get_key_table())
            )
            for problem in problems
            if problem.model is nomenclator.problem.model
        )
    sources = [best]
    if not is_language_known:
        sources += letter_search.portfolio.get_group_winners()[: CONFIG.max_warm_start_count]
    search.run_restarts(
        search.portfolio.create_restart(
            problem,
            CONFIG.best_key_sweep_count if source is best else CONFIG.other_key_sweep_count,
            problem.transfer_key(source),
        )
        for source in sources
        for problem in problems
        if (problem.ciphertext, problem.model) == (source.problem.ciphertext, source.problem.model)
    )
    unit_candidates = search.run_rounds()
    best_with_units = unit_candidates[0]
    if best_with_units.cost < best.cost and best_with_units.problem.model is best.problem.model:
        # The search may only have found better letters, which the simpler key should have too.
        key = best.problem.transfer_key(best_with_units)
        restart = letter_search.portfolio.create_restart(best.problem, 2, key)
        refined = best.problem.refine_candidate(restart(), 0, should_stop)
        letter_candidates = sorted([refined, *letter_candidates], key=get_cost)
    is_better = _is_significantly_better(best_with_units, letter_candidates[0])
    return unit_candidates if is_better else letter_candidates


def has_found_language(candidate: SubstitutionCandidate) -> bool:
    """Return whether the key of letters `candidate` has identified language and segmentation."""
    min_log_ratio = CONFIG.language_log_ratio_per_token * len(candidate.problem.ciphertext)
    return candidate.evidence.log_likelihood_ratio > max(CONFIG.language_log_ratio, min_log_ratio)


def may_be_nomenclator(candidate: SubstitutionCandidate) -> bool:
    """Return whether `candidate` leaves room for a key with many syllables or words."""
    problem, categories = candidate.problem, candidate.vocabulary.categories[candidate.key]
    if problem.hints.has_pinned_subwords or not has_found_language(candidate):
        return True
    ciphertext = problem.ciphertext
    unit_count = int(ciphertext.token_counts @ (categories >= ValueCategory.UNKNOWN))
    return len(ciphertext.codes) >= CONFIG.min_nomenclator_symbol_count and not any(
        unit_count <= max_fraction * len(ciphertext)
        and candidate.evidence.log_ratio_per_token >= min_log_ratio
        for max_fraction, min_log_ratio in CONFIG.complete_key_limits
    )


def may_need_units(candidate: SubstitutionCandidate) -> bool:
    """Return whether the key of letters `candidate` leaves a misfit that units could explain."""
    problem = candidate.problem
    if len(problem.ciphertext.codes) > CONFIG.max_symbol_count or problem.is_underdetermined:
        return False
    code_lengths = sorted(map(len, problem.ciphertext.codes))
    return (
        candidate.evidence.log_ratio_per_token < polyphones.CONFIG.complete_log_ratio_per_token
        or LocalSearch(problem, candidate.vocabulary, candidate.key).compute_max_symbol_misfit()
        > CONFIG.max_symbol_misfit
        or code_lengths[-1] > max(2, code_lengths[len(code_lengths) // 2])
    )


def _create_schedule(
    hypothesis_count: int, best_letters: SubstitutionCandidate, is_language_known: bool
) -> SearchSchedule:
    """Return the schedule for `hypothesis_count` combinations of language and segmentation."""
    ciphertext = best_letters.problem.ciphertext
    has_start_key = bool(best_letters.problem.hints.start_key)
    stall_steps = CONFIG.stall_steps * math.sqrt(hypothesis_count)
    # Up to half the steps for a text with many tokens per symbol, and twice for a long one.
    stall_steps *= max(0.5, min(1, 15 * len(ciphertext.codes) / len(ciphertext)))
    stall_steps *= max(1, min(2, len(ciphertext) / 550))
    if has_start_key:
        stall_steps /= CONFIG.start_key_stall_divisor
    elif is_language_known:
        stall_steps /= CONFIG.known_language_stall_divisor
    rounds = CONFIG.rounds
    if best_letters.evidence.log_ratio_per_symbol >= CONFIG.strong_log_ratio_per_symbol:
        rounds = (rounds[0]._replace(restart_count=0), *rounds)
    return SearchSchedule(
        rounds,
        max_stall_steps=stall_steps,
        max_steps=min(CONFIG.max_stall_multiple * stall_steps, CONFIG.max_steps),
        continues_while_improving=not (is_language_known or has_start_key),
        pool=POOL_CONFIG,
    )


def _is_significantly_better(
    with_units: SubstitutionCandidate, with_letters: SubstitutionCandidate
) -> bool:
    old_values = with_letters.get_key_table()
    changes = [
        (old_values.get(code), value)
        for code, value in with_units.get_key_table().items()
        if value != old_values.get(code) and (value is None or value == SPACE or len(value) != 1)
    ]
    # A scribe's h or k for ch is only spelling. A key with syllables has several of them that do
    # not contain the letter which they replace.
    new_values = [
        new for old, new in changes if not (old and new and get_base_letter(old[0]) in new)
    ]
    margin = polyphones.compute_complexity_margin(with_letters)
    if margin and len(new_values) < 2 and all(len(value or "") > 1 for value in new_values):
        return False
    token_count = len(with_letters.problem.ciphertext)
    min_saving = CONFIG.min_saving + token_count / CONFIG.tokens_per_saved_nat
    return with_letters.cost - with_units.cost > min_saving + margin
