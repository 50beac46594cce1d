"""The part of `solve` that tries the families other than substitution."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from decifra.analysis.families import SYMBOL_FAMILIES, Family, parse_families
from decifra.analysis.letter_text import LetterText, select_letter_texts
from decifra.api.family_answer import TextResult, split_answer
from decifra.api.given_values import record_given_values
from decifra.api.hints import HintOptions
from decifra.api.review.repeated_text import discount_reordered_repetition
from decifra.api.solution import Progress, Solution, SolutionKey, list_alternatives
from decifra.api.solution_notes import describe_key
from decifra.ciphers.common.keys import Plaintext
from decifra.ciphers.common.request import FamilyRequest, PlacedCrib
from decifra.ciphers.selection import FamilySelector
from decifra.documents.segmentation import Segmentation, SegmentationCandidates
from decifra.errors import DecifraError
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.context import SearchContext
from decifra.text.normalization import normalize_text

_SECONDS_DECIMALS = 5


def select_families(
    names: str | Iterable[str] | None, method: str, options: HintOptions
) -> frozenset[Family]:
    """Return the families of `names` to which the `method` and the hints apply."""
    families = parse_families(names)
    if method == "thesis":
        allowed, cause = frozenset({Family.SUBSTITUTION}), "the method 'thesis' solves"
    elif options.key and names is None:
        return frozenset({Family.SUBSTITUTION})
    elif options.pins or options.nulls or options.key or options.merge:
        allowed, cause = SYMBOL_FAMILIES, "pins, nulls, key and merge apply to"
    else:
        return families
    if families.isdisjoint(allowed):
        raise DecifraError(f"{cause} only the family {', '.join(sorted(allowed))}, got {names!r}")
    return families & allowed


class FamilySearch(FamilySelector):
    """A selector for the segmented sources of `solve`, which also creates the solutions."""

    def __init__(
        self,
        families: frozenset[Family],
        candidates: SegmentationCandidates,
        context: SearchContext,
        model_weights: Mapping[LanguageModel, float],
        options: HintOptions,
        letters_only: bool,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        language = next(iter(model_weights)).language if len(model_weights) == 1 else ""
        self._symbol_segmentation, self._options = candidates.initial[0], options
        self._letter_segmentation, texts = select_letter_texts(candidates)
        request = FamilyRequest(
            texts,
            families,
            model_weights,
            context.budget,
            context.seed,
            cribs=list(_iter_cribs(options, language)),
            create_hints=partial(options.create_hints, language=language),
            letters_only=letters_only,
            is_required=Family.SUBSTITUTION not in families,
            on_progress=progress and partial(_report_progress, progress, context.budget),
        )
        super().__init__(request, [LetterText(text.tokens) for text in self._symbol_segmentation])

    def describe_attempts(self) -> list[str]:
        """Return a sentence that lists the other families that were tried, if there are any."""
        families = ", ".join(self.tried_families)
        return [f"These families gave no reading: {families}."] if families else []

    def create_solutions(self, file_names: Sequence[str]) -> list[Solution]:
        """Return a solution for each text, from the best answer."""
        answer, budget = self.answer, self._request.budget
        assert answer is not None
        texts = self._letter_segmentation if self.has_letter_answer else self._symbol_segmentation
        results = split_answer(answer, texts)
        notes = [answer.key.describe()]
        if answer.verdict == "unsolved":
            notes = self.describe_attempts()
            notes += ["The search was stopped early; more time may help."] * budget.should_stop()
        elif answer.assessment:
            notes += describe_key(answer.assessment.candidate)
        if answer.verdict == "partial" and answer.rival:
            notes.append(f"Another key reads nearly as well. {answer.rival.describe()}")
        key = _collect_values(texts, results)
        solutions = [
            Solution(
                file=file_name,
                tokens=result.tokens,
                language=answer.model.language,
                ciphertext=text,
                word_starts=result.word_starts,
                reading_order=result.reading_order,
                key=key,
                key_sources=dict.fromkeys(key, "search"),
                alternatives=list_alternatives(answer.assessment) if answer.assessment else {},
                model=answer.model.name,
                verdict=answer.verdict,
                notes=list(notes),
                search_seconds=0.0,
                steps=budget.step_count,
                cut_short=budget.should_stop(),
                family=answer.key.family.value,
                family_key=answer.key,
            )
            for file_name, text, result in zip(file_names, texts, results, strict=True)
        ]
        if answer.assessment:
            solutions = [
                record_given_values(item, self._options, answer.assessment) for item in solutions
            ]
            solutions = discount_reordered_repetition(solutions)
        seconds = round(budget.elapsed_seconds + budget.reading_seconds, _SECONDS_DECIMALS)
        return [replace(solution, search_seconds=seconds) for solution in solutions]


def _report_progress(
    progress: Callable[[Progress], None],
    budget: SearchBudget,
    model: LanguageModel,
    decrypt_texts: Callable[[], list[Plaintext]],
) -> None:
    progress(
        Progress(
            budget.elapsed_seconds,
            budget.step_count,
            model.language,
            lambda: [value for text in decrypt_texts() for value in text.values],
            lambda: [value for text in decrypt_texts() for value in text.ordered_values],
        )
    )


def _iter_cribs(options: HintOptions, language: str) -> Iterator[PlacedCrib]:
    cribs = [PlacedCrib(text, number and number - 1) for text, number in options.cribs]
    for crib in [*cribs, *(PlacedCrib(name, is_certain=False) for name in options.names)]:
        letters = normalize_text(crib.letters, language).replace(" ", "")
        if not letters:
            description = "a crib" if crib.is_certain else "a name"
            raise DecifraError(f"{description} must have at least 1 letter, got {crib.letters!r}")
        yield crib._replace(letters=letters)


def _collect_values(texts: Segmentation, results: Sequence[TextResult]) -> SolutionKey:
    """Return each code's value, or the sorted list of its values if it has several."""
    values_by_code: dict[str, set[str]] = {}
    for text, result in zip(texts, results, strict=True):
        for token, (_, value, _) in zip(text.tokens, result.tokens, strict=True):
            if not token.is_illegible:
                values_by_code.setdefault(token.code, set()).update(
                    [] if value is None else [value]
                )
    return {
        code: sorted(values) if len(values) > 1 else next(iter(values), None)
        for code, values in values_by_code.items()
    }
