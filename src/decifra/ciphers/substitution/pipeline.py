"""The stages of a substitution solve: letters first, and then whatever else the key needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from decifra.ciphers.substitution.confidence import KeyAssessment, assess_candidates
from decifra.ciphers.substitution.cribs import apply_crib
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.extended_alphabet_stage import (
    has_found_language,
    may_be_nomenclator,
    may_need_units,
    run_extended_alphabet_stage,
)
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.homophonic import HomophonicProblem
from decifra.ciphers.substitution.homophonic_schedule import create_homophonic_schedule
from decifra.ciphers.substitution.one_to_one import refine_without_homophones
from decifra.ciphers.substitution.period_selection import refine_with_period_model
from decifra.ciphers.substitution.polyphones import split_polyphones
from decifra.ciphers.substitution.problem import SubstitutionCandidate
from decifra.ciphers.substitution.stage_setup import (
    SubstitutionSearch,
    create_problems,
    start_search,
)
from decifra.errors import DecifraError
from decifra.models.model import LanguageModel
from decifra.search.context import SearchContext
from decifra.search.protocols import CipherSolver

# A cipher that its letters read never loads the nomenclator search.
lazy from decifra.ciphers.substitution.nomenclator.assessment import assess_nomenclator
lazy from decifra.ciphers.substitution.nomenclator.problem import NomenclatorCandidate
lazy from decifra.ciphers.substitution.nomenclator.search import has_syllables, is_readable
lazy from decifra.ciphers.substitution.nomenclator_stage import is_final, run_nomenclator_stage


@dataclass(frozen=True)
class PipelineConfig:
    """The constants that choose among the stages. Ratios are in nats."""

    long_text_token_count: int = 8000
    """A longer text is solved on an excerpt, which settles all but the rare symbols."""
    min_excerpt_token_count: int = 4000
    excerpt_tokens_per_symbol: int = 30
    min_excerpt_reduction: float = 1.3
    """The text must be this many times as long as its symbols require of an excerpt."""
    scoring_seconds_per_token: float = 1e-5
    """The time to score and assess a key on the whole text, which a time limit must leave."""
    min_nomenclator_token_count: int = 350
    """A shorter text is solved by its letters or not at all, so they get the whole budget."""
    letter_budget_fraction: float = 0.4
    """The fraction of a limited budget that the letters get otherwise."""
    nomenclator_budget_fraction: float = 0.8
    """The fraction by which the nomenclator search must end."""

    skewed_letter_steps: float = 12e6
    refinement_steps_per_token: int = 6000
    """The letters get only these steps if the symbols' counts are those of syllables and words."""

    probe_steps: float = 1e6
    """The limit of `has_obvious_letter_key` for one problem. It grows as the root of the count."""
    probe_budget_fraction: float = 0.25
    probe_sufficient_log_ratio: float = 2.0
    probe_min_log_ratio_per_symbol: float = 1.0
    probe_min_log_ratio_per_token: float = 0.85


CONFIG = PipelineConfig()


def has_obvious_letter_key(
    context: SearchContext,
    ciphertext: EncodedCiphertext,
    model_weights: Mapping[LanguageModel, float],
) -> bool:
    """Return whether a brief search solves `ciphertext`, so that its segmentation is right."""
    excerpt = ciphertext.create_excerpt(CONFIG.min_excerpt_token_count)
    problems = create_problems(HomophonicProblem, [excerpt], model_weights, Hints(), context.budget)
    schedule = replace(
        create_homophonic_schedule(problems),
        max_steps=CONFIG.probe_steps * len(problems) ** 0.5,
        sufficient_log_ratio=CONFIG.probe_sufficient_log_ratio,
    )
    with context.budget.limit_to_fraction(CONFIG.probe_budget_fraction):
        evidence = start_search(context, problems, schedule).run_rounds()[0].evidence
    return (
        evidence.log_ratio_per_symbol > CONFIG.probe_min_log_ratio_per_symbol
        and evidence.log_ratio_per_token > CONFIG.probe_min_log_ratio_per_token
    )


class SubstitutionSolver(CipherSolver[EncodedCiphertext, SubstitutionCandidate]):
    """Solves simple and homophonic substitutions and nomenclators."""

    def __init__(
        self,
        context: SearchContext,
        model_weights: Mapping[LanguageModel, float],
        hints: Hints,
        letters_only: bool = False,
        is_superseded: Callable[[SubstitutionCandidate], bool] = lambda _: False,
    ) -> None:
        """`model_weights` are prior weights. `letters_only` rules out units and polyphones.

        `is_superseded` gets the best key of letters, and ends the search if another family wins.
        """
        self._is_superseded = is_superseded
        self._context, self._model_weights, self._hints = context, model_weights, hints
        # A model of a single n-gram order has no words from which to take units.
        self._letters_only = letters_only or any(model.order for model in model_weights)
        self.has_searched_nomenclators = False
        self._nomenclators: list[NomenclatorCandidate] = []
        self._crib_error: str | None = None
        self._whole_by_excerpt: dict[EncodedCiphertext, EncodedCiphertext] = {}

    def solve_ciphertext(self, segmentations: Sequence[EncodedCiphertext]) -> KeyAssessment:
        budget, first = self._context.budget, segmentations[0]
        excerpt_size = CONFIG.excerpt_tokens_per_symbol * len(first.codes)
        if len(first) > max(
            CONFIG.long_text_token_count, CONFIG.min_excerpt_reduction * excerpt_size
        ):
            excerpt_size = max(CONFIG.min_excerpt_token_count, excerpt_size)
            budget.reserve_seconds(CONFIG.scoring_seconds_per_token * len(first))
            candidates = self._solve_excerpts(segmentations, excerpt_size)
        else:
            candidates = self.find_candidates(segmentations)
            if not (self._letters_only or self._has_read_nomenclator()):
                candidates = [split_polyphones(candidates[0], budget.should_stop), *candidates]
        if self._has_read_nomenclator():
            return self._assess_nomenclators(segmentations)
        assessment = assess_candidates(candidates, budget.should_stop_assessment)
        rivals = self._nomenclators[:1]
        if not rivals or (assessment.verdict == "solved" and not has_syllables(rivals[0])):
            return assessment
        other = self._assess_nomenclators(segmentations)
        if assessment.verdict == "unsolved":  # That search has tried the best letters too.
            return other
        return max(assessment, other, key=lambda rival: rival.token_confidences.mean())

    def _has_read_nomenclator(self) -> bool:
        return any(self._crib_error or is_final(best) for best in self._nomenclators[:1])

    def _assess_nomenclators(self, segmentations: Sequence[EncodedCiphertext]) -> KeyAssessment:
        searched = self._nomenclators[0].problem.ciphertext
        whole = self._whole_by_excerpt.get(searched, searched)
        has_rival_lengths = len({len(rival) for rival in segmentations}) > 1
        budget = self._context.budget
        return assess_nomenclator(self._nomenclators, whole, budget, not has_rival_lengths)

    def find_candidates(
        self, segmentations: Sequence[EncodedCiphertext]
    ) -> list[SubstitutionCandidate]:
        """Run the search stages on the whole text; return the refined candidates, best first."""
        return self._run_stages(self._context, segmentations, self._hints)

    def _run_stages(
        self, context: SearchContext, segmentations: Sequence[EncodedCiphertext], hints: Hints
    ) -> list[SubstitutionCandidate]:
        budget, model_weights = context.budget, self._model_weights
        problems = create_problems(HomophonicProblem, segmentations, model_weights, hints, budget)
        schedule = create_homophonic_schedule(problems)
        may_have_units = (
            not self._letters_only and len(segmentations[0]) >= CONFIG.min_nomenclator_token_count
        )
        if may_have_units and segmentations[0].has_word_frequencies:
            max_steps = CONFIG.skewed_letter_steps
            max_steps += CONFIG.refinement_steps_per_token * len(segmentations[0])
            schedule = replace(schedule, max_steps=min(schedule.max_steps, max_steps))
        letter_search = start_search(context, problems, schedule, hints.start_key)
        letter_fraction = CONFIG.letter_budget_fraction if may_have_units else 1
        with budget.limit_to_fraction(letter_fraction):
            candidates = letter_search.run_rounds()
        if self._is_superseded(candidates[0]):
            return candidates
        if not hints.cribs:
            candidates = refine_without_homophones(candidates, budget)
        self._crib_error = hints.crib_error
        crib_fraction = 1 if has_found_language(candidates[0]) else letter_fraction
        try:
            with budget.limit_to_fraction(crib_fraction):
                for crib in hints.cribs:
                    candidates = apply_crib(context, crib, candidates)
        except DecifraError as error:
            self._crib_error = str(error)
        may_search = not (self._letters_only or budget.is_exhausted())
        if self._crib_error:  # A crib that fits no key of letters may still span syllables.
            if may_search:
                self._search_nomenclators(context, candidates, segmentations, hints)
            if not self._nomenclators:
                raise DecifraError(self._crib_error)
        elif may_search and may_need_units(candidates[0]):
            candidates = self._search_units(
                context, letter_search, candidates, segmentations, hints
            )
        if self._has_read_nomenclator():
            return candidates
        return refine_with_period_model(candidates, budget)

    def _search_units(
        self,
        context: SearchContext,
        letter_search: SubstitutionSearch,
        candidates: list[SubstitutionCandidate],
        segmentations: Sequence[EncodedCiphertext],
        hints: Hints,
    ) -> list[SubstitutionCandidate]:
        """Look for an extended alphabet and for a nomenclator, whichever is more probable first."""
        self.has_searched_nomenclators = True
        arguments = context, letter_search, candidates, segmentations, self._model_weights, hints
        # Letters that have found the language mostly lack only a few signs, which is quicker.
        is_extended_first = has_found_language(candidates[0]) and not hints.has_pinned_subwords
        if is_extended_first:
            candidates = run_extended_alphabet_stage(*arguments)
        if may_be_nomenclator(candidates[0]) and not context.budget.is_exhausted():
            self._search_nomenclators(context, candidates, segmentations, hints)
        if is_extended_first or self._has_read_nomenclator():
            return candidates
        if not self._nomenclators:
            return run_extended_alphabet_stage(*arguments)
        best = self._nomenclators[0]
        return run_extended_alphabet_stage(*arguments, best) if is_readable(best) else candidates

    def _search_nomenclators(
        self,
        context: SearchContext,
        candidates: Sequence[SubstitutionCandidate],
        segmentations: Sequence[EncodedCiphertext],
        hints: Hints,
    ) -> None:
        if self._whole_by_excerpt:  # The positions of cribs are those of the whole text.
            hints = replace(hints.remove_crib_pins(), placed_cribs=())
        with context.budget.pause_clock():
            run_stage = run_nomenclator_stage  # This resolves the lazy import.
        with context.budget.limit_to_fraction(CONFIG.nomenclator_budget_fraction):
            self._nomenclators = run_stage(
                context, candidates, segmentations, self._model_weights, hints
            )

    def _solve_excerpts(
        self, segmentations: Sequence[EncodedCiphertext], excerpt_size: int
    ) -> list[SubstitutionCandidate]:
        """Search on `excerpt_size` tokens of each segmentation, and refine on the whole text."""
        context, hints = self._context, self._hints
        whole_by_excerpt = {whole.create_excerpt(excerpt_size): whole for whole in segmentations}
        self._whole_by_excerpt = whole_by_excerpt

        def extend_to_whole_text(candidate: SubstitutionCandidate) -> SubstitutionCandidate:
            """The result keeps the excerpt's costs until it is refined."""
            whole = whole_by_excerpt[candidate.problem.ciphertext]
            problem = candidate.problem.copy_with(ciphertext=whole, hints=hints)
            return SubstitutionCandidate(
                problem,
                problem.transfer_key(candidate),
                candidate.costs,
                step_count=0,
                is_rescored=False,
                vocabulary=problem.get_vocabulary(),
            )

        def report_extended(candidate: object) -> None:
            if context.report_candidate and isinstance(candidate, SubstitutionCandidate):
                context.report_candidate(extend_to_whole_text(candidate))

        excerpt_context = SearchContext(context.seed, context.budget, report_extended)
        excerpt_hints = replace(hints, cribs=())
        best = self._run_stages(excerpt_context, list(whole_by_excerpt), excerpt_hints)[0]
        # A key without evidence is only scored, because refining it on a long text is slow.
        has_evidence = best.evidence.log_likelihood_ratio > 0
        should_stop = context.budget.should_stop if has_evidence else lambda: True
        extended = extend_to_whole_text(best)
        candidates = [extended.problem.refine_candidate(extended, 0, should_stop)]
        for crib in () if self._has_read_nomenclator() else hints.cribs:
            candidates = apply_crib(context, crib, candidates)
        return candidates
