"""The stage that looks for a nomenclator where a key of letters does not read the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.extended_alphabet_stage import has_found_language
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.nomenclator.portfolio import has_syllabic_codes
from decifra.ciphers.substitution.nomenclator.preload import evict_tables
from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate
from decifra.ciphers.substitution.nomenclator.search import NomenclatorSearch, has_syllables
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.models.model import LanguageModel, evict_large_tables
from decifra.search.candidate import get_cost
from decifra.search.context import SearchContext


@dataclass(frozen=True)
class NomenclatorStageConfig:
    """The tuning constants of the stage. Ratios are in nats."""

    symbol_count_range: tuple[int, int] = (30, 1500)
    min_token_count: int = 180
    min_table_fraction: float = 0.14
    """A key with fewer tokens of several letters competes with the extended alphabet, which also
    knows accents, doubling signs and symbols with two values."""

    max_steps: float = 1.1e9
    full_budget_symbol_count: int = 150
    min_budget_fraction: float = 0.9
    """A smaller key is found sooner or never, and gets a proportional part of the steps."""
    single_language_fraction: float = 0.4
    min_tokens_per_symbol: float = 2.2
    hopeless_fraction: float = 0.3
    """For a text with fewer tokens for each symbol that is not pinned."""
    start_key_fraction: float = 0.2
    letter_start_count: int = 3
    """The languages whose best key of letters is a start, where none of those keys reads."""


CONFIG = NomenclatorStageConfig()


def is_final(candidate: NomenclatorCandidate) -> bool:
    """Return whether `candidate` reads the text, and no extended alphabet can do better."""
    return has_syllables(candidate) and candidate.subword_fraction >= CONFIG.min_table_fraction


def run_nomenclator_stage(
    context: SearchContext,
    letter_candidates: Sequence[SubstitutionCandidate],
    segmentations: Sequence[EncodedCiphertext],
    model_weights: Mapping[LanguageModel, float],
    hints: Hints,
) -> list[NomenclatorCandidate]:
    """Return the best nomenclators, best first; none if no segmentation has the size of one."""
    best_letters = letter_candidates[0]
    letters_problem, is_language_known = best_letters.problem, has_found_language(best_letters)
    segmentations = [text for text in segmentations if _has_nomenclator_size(text, hints)]
    has_start = letters_problem.ciphertext in segmentations
    if not segmentations:
        return []
    if is_language_known and has_start and not hints.key_file_codes:
        segmentations, model_weights = [letters_problem.ciphertext], {letters_problem.model: 1.0}
    if len(model_weights) > 1:  # The tables of both searches in many languages would exceed 1 GB.
        evict_large_tables()
    search = NomenclatorSearch(context, segmentations, model_weights, hints)
    if has_start and (is_language_known or hints.start_key):
        key_table = hints.start_key or best_letters.get_key_table()
        search.add_start(letters_problem.ciphertext, letters_problem.model, key_table)
    elif not (segmentations[0].has_word_frequencies or has_syllabic_codes(segmentations[0])):
        best_by_model = {other.problem.model: other for other in reversed(letter_candidates)}
        for other in sorted(best_by_model.values(), key=get_cost)[: CONFIG.letter_start_count]:
            if other.problem.ciphertext in segmentations:
                search.add_lineage(
                    other.problem.ciphertext, other.problem.model, other.get_key_table()
                )
    candidates = search.find_candidates(
        _compute_max_steps(segmentations[0], len(model_weights), hints)
    )
    if not has_syllables(candidates[0]):
        evict_tables()
    return candidates


def _has_nomenclator_size(ciphertext: EncodedCiphertext, hints: Hints) -> bool:
    min_symbol_count, max_symbol_count = CONFIG.symbol_count_range
    is_large = len(ciphertext.codes) >= min_symbol_count and (
        ciphertext.novel_token_count >= CONFIG.min_token_count
    )
    is_indicated = is_large or (hints.has_pinned_subwords and any(ciphertext.codes))
    return is_indicated and len(ciphertext.codes) <= max_symbol_count


def _compute_max_steps(ciphertext: EncodedCiphertext, language_count: int, hints: Hints) -> float:
    size_fraction = len(ciphertext.codes) / CONFIG.full_budget_symbol_count
    steps = CONFIG.max_steps * min(max(size_fraction, CONFIG.min_budget_fraction), 1)
    free_count = len(ciphertext.codes) - len(hints.get_pinned_values(ciphertext))
    if len(ciphertext) < CONFIG.min_tokens_per_symbol * free_count:
        steps *= CONFIG.hopeless_fraction
    if language_count == 1:
        steps *= CONFIG.single_language_fraction
    if hints.start_key:
        steps *= CONFIG.start_key_fraction
    return steps * free_count / len(ciphertext.codes)
