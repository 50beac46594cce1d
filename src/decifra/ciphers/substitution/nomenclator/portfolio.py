"""Chooses the problems that get the next visits: those that are probable or show promise."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints
from decifra.ciphers.substitution.nomenclator.code_layout import (
    count_row_codes,
    link_marks,
    list_layouts,
)
from decifra.ciphers.substitution.nomenclator.problem import (
    NomenclatorCandidate,
    NomenclatorProblem,
)
from decifra.models.model import LanguageModel
from decifra.models.storage import ModelFile
from decifra.models.units.profiles import PROFILES, KeyProfile


@dataclass(frozen=True)
class PortfolioConfig:
    """The tuning constants of the portfolio. A priority is the log of a weight."""

    symbol_count_spread: float = 0.4
    """Of the log of a text's number of symbols, around that of its profile."""
    usual_token_count: int = 1000
    symbol_growth: tuple[float, float] = (0.35, 40)
    """With (a, b), a profile of n symbols at that length gains them with the power a * (1 - b / n)
    of the length."""
    many_homophones_weights: tuple[float, float] = (1.0, 0.15)
    """A key without a syllable table may be large because of its homophones, so its weight falls
    slowly: from the first of these, or from the second if the counts are uneven."""
    profile_weights: tuple[tuple[str, float], ...] = (("words", 0.6), ("spaced", 0.25))
    space_symbol_weight: float = 1.5
    """Of the profile with codes for the space, if a symbol behaves like one."""
    min_marked_fraction: float = 0.12
    unmarked_weight: float = 0.01
    marked_weight: float = 1.3
    """Of the profile with closed syllables, which keys write as a syllable's code with a mark."""
    min_row_fraction: float = 0.2
    tableless_row_weight: float = 0.05
    """Of a profile without a syllable table, if that fraction of the codes looks like one."""
    column_layout_weight: float = 0.15
    min_profile_weight: float = 0.01
    """Relative to the best. Less probable profiles are left out."""

    visit_penalty: float = 1.5
    language_visit_penalty: float = 1.0
    """Subtracted from a priority, times the log of 1 + the visits of its problem or language."""
    usual_unit_count: int = 256
    """A visit counts in proportion to its profile's units, and as 1 for this many."""
    work_exponent: float = 0.6
    """A weight is divided by the units to this power, since a cheap visit is worth trying first."""
    evidence_weight: float = 0.8
    evidence_scale: tuple[float, float] = (6.0, 0.1)
    """Subtracted, times asinh(the nats by which beliefs trail the best ones / scale). With (a, b),
    the scale is a + b * the best nats, and the first a nats do not count."""
    cost_promise: float = 0.6
    """Added, times the best standard score of the keys in its language."""
    max_standard_score: float = 5.0
    min_score_spread: float = 10.0  # nats

    language_prior_weight: float = 16.0
    """A key costs this much more for each nat by which its language trails a priori. Wrong
    keys fit best in the languages with small corpora, which are also the rare ones."""


CONFIG = PortfolioConfig()

_ANY_PROBLEM = None


def has_syllabic_codes(ciphertext: EncodedCiphertext) -> bool:
    """Return whether the codes themselves suggest a syllable table."""
    return count_row_codes(ciphertext) >= CONFIG.min_row_fraction * len(ciphertext.codes)


def weigh_profiles(ciphertext: EncodedCiphertext) -> dict[KeyProfile, float]:
    """Return the prior weights of the profiles that `ciphertext` may have. The highest is 1."""
    factors = dict(CONFIG.profile_weights)
    if ciphertext.has_space_symbol:
        factors["spaced"] = CONFIG.space_symbol_weight
    marked_count = len(link_marks(ciphertext).edges)
    is_marked = marked_count > CONFIG.min_marked_fraction * len(ciphertext.codes)
    factors["closed"] = CONFIG.marked_weight if is_marked else CONFIG.unmarked_weight
    sizes = [_estimate_symbol_count(profile, len(ciphertext)) for profile in PROFILES.values()]
    symbol_count = min(max(len(ciphertext.codes), min(sizes)), max(sizes))
    has_rows, weights = has_syllabic_codes(ciphertext), {}
    for (name, profile), size in zip(PROFILES.items(), sizes, strict=True):
        deviation = math.log(symbol_count / size)
        likelihood = math.exp(-((deviation / CONFIG.symbol_count_spread) ** 2) / 2)
        if not profile.table_fraction and deviation > 0:
            weight = CONFIG.many_homophones_weights[ciphertext.has_word_frequencies]
            likelihood = max(likelihood, weight / (1 + deviation**2) ** 2)
        if has_rows and not profile.table_fraction:
            likelihood *= CONFIG.tableless_row_weight
        weights[profile] = factors.get(name, 1.0) * likelihood
    best = max(weights.values())
    return {p: w / best for p, w in weights.items() if w >= CONFIG.min_profile_weight * best}


def _estimate_symbol_count(profile: KeyProfile, token_count: int) -> float:
    max_exponent, fixed_count = CONFIG.symbol_growth
    exponent = max_exponent * (1 - fixed_count / profile.typical_symbol_count)
    return float(
        profile.typical_symbol_count * (token_count / CONFIG.usual_token_count) ** exponent
    )


def create_problems(
    segmentations: Sequence[EncodedCiphertext],
    model_weights: Mapping[LanguageModel, float],
    hints: Hints,
) -> dict[NomenclatorProblem, float]:
    """Return a problem for each segmentation, layout, profile and model, with its prior weight."""
    return {
        NomenclatorProblem(ciphertext, model, profile, hints, layout_index): (
            model_weight * profile_weight * CONFIG.column_layout_weight**layout_index / (1 + rank)
        )
        for rank, ciphertext in enumerate(segmentations)
        for layout_index in range(len(list_layouts(ciphertext)))
        for profile, profile_weight in weigh_profiles(ciphertext).items()
        for model, model_weight in model_weights.items()
    }


class Portfolio:
    """The visits to each problem, and what they have found."""

    def __init__(self, weights: Mapping[NomenclatorProblem, float]) -> None:
        self._weights, self._language_weights = weights, defaultdict[Hashable, float](float)
        for problem, weight in weights.items():
            self._language_weights[problem.model.file] += weight
        self._visit_counts: Counter[NomenclatorProblem] = Counter()
        self._efforts: defaultdict[Hashable, float] = defaultdict(float)
        self._log_ratios: dict[Hashable, float] = {}  # of the best beliefs of each hypothesis
        self._results: list[tuple[NomenclatorProblem, float]] = []

    def add_start(self, candidate: NomenclatorCandidate) -> None:
        """Record the key of a visit. Improved keys are left out, since wrong ones improve too."""
        self._results.append((candidate.problem, candidate.cost))
        if (log_ratio := candidate.belief_log_ratio) is not None:
            for hypothesis in (*_list_hypotheses(candidate.problem), _ANY_PROBLEM):
                self._log_ratios[hypothesis] = max(log_ratio, self._log_ratios.get(hypothesis, 0))

    def select_problems(
        self, count: int, language: ModelFile | None = None
    ) -> list[tuple[NomenclatorProblem, int]]:
        """Return the next `count` problems to visit, each with its number of earlier visits.

        With `language`, they are of that language.
        """
        promises, efforts, selected = self._compute_promises(), self._efforts, []
        priorities = {
            problem: math.log(weight / problem.profile.unit_count**CONFIG.work_exponent)
            + promises.get(problem.model.file, 0.0)
            - sum(map(self._compute_belief_penalty, _list_hypotheses(problem)))
            for problem, weight in self._weights.items()
            if language in (None, problem.model.file)
        }

        def compute_priority(problem: NomenclatorProblem) -> float:
            return (
                priorities[problem]
                - CONFIG.visit_penalty * math.log1p(efforts[problem])
                - CONFIG.language_visit_penalty * math.log1p(efforts[problem.model.file])
            )

        for _ in range(count):
            problem = max(priorities, key=compute_priority)
            visit_count = self._visit_counts[problem]
            selected.append((problem, visit_count))
            self._visit_counts[problem] += 1
            effort = problem.profile.unit_count / CONFIG.usual_unit_count
            for hypothesis in (problem, problem.model.file):
                efforts[hypothesis] += effort
        return selected

    def get_relative_cost(self, candidate: NomenclatorCandidate) -> float:
        """Return the cost by which keys that do not read are compared."""
        language_weight = self._language_weights[candidate.problem.model.file]
        return candidate.cost - CONFIG.language_prior_weight * math.log(language_weight)

    def _compute_belief_penalty(self, hypothesis: Hashable) -> float:
        best, (min_scale, slope) = self._log_ratios.get(_ANY_PROBLEM, 0.0), CONFIG.evidence_scale
        deficit = max(0, best - self._log_ratios.get(hypothesis, best) - min_scale)
        return CONFIG.evidence_weight * math.asinh(deficit / (min_scale + slope * best))

    def _compute_promises(self) -> dict[Hashable, float]:
        """Return what the costs of its keys add to the priority of each language."""
        usual_cost = median([cost for _, cost in self._results] or [0])
        savings = [usual_cost - cost for _, cost in self._results]
        spread = max(CONFIG.min_score_spread, 1.5 * median(map(abs, savings or [0])))
        promises: dict[Hashable, float] = {}
        for (problem, _), saving in zip(self._results, savings, strict=True):
            promise = CONFIG.cost_promise * min(saving / spread, CONFIG.max_standard_score)
            promises[problem.model.file] = max(promise, promises.get(problem.model.file, 0.0))
        return promises


def _list_hypotheses(problem: NomenclatorProblem) -> tuple[Hashable, ...]:
    """Return the parts of `problem` that the beliefs of other problems say something about."""
    return problem.model.file, problem.profile, (problem.ciphertext, problem.layout_index)
