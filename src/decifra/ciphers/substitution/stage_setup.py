"""Creates the problems of a stage: one for each segmentation, spacing and language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints, KeyTable
from decifra.ciphers.substitution.preload import preload_restarts
from decifra.ciphers.substitution.problem import SubstitutionCandidate, SubstitutionProblem
from decifra.ciphers.substitution.spacing import Spacing
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.context import SearchContext
from decifra.search.multistart import MultiStartSearch
from decifra.search.schedule import SearchSchedule

type SubstitutionSearch = MultiStartSearch[SubstitutionCandidate]


@dataclass(frozen=True)
class StageSetupConfig:
    """The prior weights of the spacings, relative to the more probable one."""

    word_gap_fractions: tuple[float, float] = (0.04, 0.45)
    """Gaps that are rarer or more frequent than this do not separate words."""
    hidden_spacing_weight: float = 0.3
    """For a text with a symbol that behaves like a word space."""
    space_signs_weight: float = 0.4
    """For a text without one."""
    start_key_sweep_count: int = 10
    """The length of the restarts from the user's start key."""


CONFIG = StageSetupConfig()


def create_problems(
    problem_type: type[SubstitutionProblem],
    segmentations: Sequence[EncodedCiphertext],
    model_weights: Mapping[LanguageModel, float],
    hints: Hints,
    budget: SearchBudget,
) -> dict[SubstitutionProblem, float]:
    """Return the problems with their prior weights, highest first, and preload their tables."""
    weights = {
        (ciphertext, model, spacing): model_weight * spacing_weight / (1 + rank)
        for rank, ciphertext in enumerate(segmentations)
        for spacing, spacing_weight in _weigh_spacings(ciphertext, problem_type.has_units).items()
        for model, model_weight in model_weights.items()
    }
    with budget.pause_clock():
        tables = dict.fromkeys((model, spacing) for _, model, spacing in weights)
        budget.run_all_tasks(partial(preload_restarts, problem_type, *table) for table in tables)
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    return {problem_type(*arguments, hints): weights[arguments] for arguments in ranked}


def start_search(
    context: SearchContext,
    problems: Mapping[SubstitutionProblem, float],
    schedule: SearchSchedule,
    start_key: KeyTable | None = None,
) -> SubstitutionSearch:
    """Create a search over the weighted `problems`, and restart each from `start_key` if given."""
    search = context.create_search(problems.items(), schedule)
    if start_key:
        search.run_restarts(
            search.portfolio.create_restart(
                problem, CONFIG.start_key_sweep_count, problem.import_key(start_key)
            )
            for problem in problems
        )
    return search


def _weigh_spacings(ciphertext: EncodedCiphertext, has_units: bool) -> dict[Spacing, float]:
    min_fraction, max_fraction = CONFIG.word_gap_fractions
    if min_fraction < ciphertext.gap_fraction < max_fraction:
        return {Spacing.GAPS: 1, Spacing.HIDDEN: 1}
    if not has_units:
        return {Spacing.HIDDEN: 1}
    if ciphertext.has_space_symbol:
        return {Spacing.SIGNS: 1, Spacing.HIDDEN: CONFIG.hidden_spacing_weight}
    return {Spacing.HIDDEN: 1, Spacing.SIGNS: CONFIG.space_signs_weight}
