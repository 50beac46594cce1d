"""Breaks a cipher whose key is unknown."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from decifra.api.cleartext import exclude_cleartext
from decifra.api.encoded_segmentation import add_cleartext_words, add_side_cost
from decifra.api.family_search import FamilySearch, select_families
from decifra.api.given_values import record_given_values
from decifra.api.hints import CribOption, HintOptions, KeyOption, StartOption
from decifra.api.interpretation_notes import describe_interpretation
from decifra.api.model_weights import weigh_models
from decifra.api.review.given_key import segment_with_key
from decifra.api.review.part_search import PartSearch
from decifra.api.review.solutions import has_same_tokens, review_solutions
from decifra.api.solution import Progress, Solution, create_solutions
from decifra.api.solution_notes import (
    GivenOptions,
    describe_failure,
    describe_key,
    suggest_other_languages,
)
from decifra.api.sources import Source, get_source_name, load_document
from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.documents import Boundary, Ciphertext, Document, Notice, Token
from decifra.documents.segmentation import Segmentation, SegmentationCandidates, list_segmentations
from decifra.errors import DecifraError, convert_to_list
from decifra.keys import match_leading_zeros
from decifra.models.model import LanguageModel
from decifra.models.registry import choose_models, find_language_code
from decifra.search.budget import SearchBudget
from decifra.search.candidate import Candidate
from decifra.search.context import SearchContext

# These load Numba, which must happen only for usable input, and with the clock paused.
lazy from decifra.ciphers.substitution.one_to_one_stage import solve_short_text
lazy from decifra.ciphers.substitution.pipeline import SubstitutionSolver, has_obvious_letter_key
lazy from decifra.ciphers.thesis.problem import ThesisSolver

MAX_DISTINCT_SYMBOLS = 20_000
THESIS_ORDERS = (3, 4, 5)


def solve(source: Source | Ciphertext, **options: Any) -> Solution:
    """Break the cipher in `source`. The `options` are those of `solve_together`."""
    return solve_together([source], **options)[0]


def solve_together(
    sources: Source | Ciphertext | Iterable[Source | Ciphertext],
    *,
    family: str | Iterable[str] | None = None,
    language: str | None = None,
    year: int | None = None,
    model: str | Path | LanguageModel | None = None,
    boundary: str | None = None,
    pins: Mapping[str, str | None] | None = None,
    nulls: str | Iterable[str] = (),
    key: KeyOption | None = None,
    cribs: CribOption | Iterable[CribOption] = (),
    names: str | Iterable[str] = (),
    merge: str | Iterable[str] = (),
    start: StartOption | None = None,
    letters_only: bool = False,
    method: Literal["decifra", "thesis"] = "decifra",
    order: int | None = None,
    seed: int = 0,
    time_limit: float | None = None,
    max_steps: int | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    cancel: threading.Event | None = None,
    encoding: str | None = None,
) -> list[Solution]:
    """Break several texts that share one key, and return a solution for each of `sources`.

    A source is a path, a document, or a `Ciphertext`, whose tokens are used as they are.
    docs/api.md explains the options.
    """
    source_list = _list_sources(sources)
    _check_type("language", language, str, "a language code")
    _check_type("year", year, Real, "a number")
    _check_type("model", model, (str, PathLike, LanguageModel), "a model's name or path")
    _check_type("boundary", boundary, (str, Boundary), "a string such as 'space'")
    _check_type("seed", seed, Integral, "an integer")
    _check_type("progress", progress, Callable, "a function")
    if cancel is not None and not hasattr(cancel, "is_set"):
        raise DecifraError(f"cancel must be a threading.Event, got {cancel!r}")
    hint_options = HintOptions.from_arguments(
        pins=pins,
        nulls=nulls,
        key=key,
        cribs=cribs,
        names=names,
        merge=merge,
        start=start,
        encoding=encoding,
    )
    _check_method(method, order, hint_options)
    families = select_families(family, method, hint_options)
    budget = SearchBudget(jobs, max_steps, time_limit, cancel)

    def report_candidate(candidate: Candidate[Any]) -> None:
        assert progress is not None
        progress(Progress.from_candidate(budget, candidate))

    context = SearchContext(seed and int(seed), budget, report_candidate if progress else None)
    with budget.pause_clock():
        models = choose_models(language, year, model)
    known_language = models[0].language if len(models) == 1 else ""
    with budget.pause_clock(is_reading=True):
        inputs = [_load_source(source, known_language, encoding) for source in source_list]
    model_weights = weigh_models(models, inputs)
    file_names = [
        get_source_name(source.document if isinstance(source, Ciphertext) else source)
        for source in source_list
    ]
    with budget.pause_clock(is_reading=True):
        candidates = list_segmentations(inputs, boundary)
    others = FamilySearch(
        families, candidates, context, model_weights, hint_options, letters_only, progress
    )
    if others.solve_before_substitution():
        return others.create_solutions(file_names)
    segmentations = _select_segmentations(context, candidates, model_weights)
    key_notices: list[Notice] = []
    if hint_options.key is not None:
        first_text = next(iter(segmentations.values()))[0]
        given_key, key_notices = match_leading_zeros(hint_options.key, first_text)
        hint_options = replace(hint_options, key=given_key)
    hint_options = hint_options.match_letter_case(next(iter(segmentations)).codes)
    key_texts: Segmentation = []
    if hint_options.key and boundary is None and method != "thesis":
        with budget.pause_clock():
            key_texts, opens = segment_with_key(inputs, hint_options, models)
        if opens:
            segmentations = {}
        if not any(has_same_tokens(key_texts, texts) for texts in segmentations.values()):
            segmentations[_encode_texts(key_texts)] = key_texts
    skips_units = letters_only or others.excludes_nomenclator
    try:
        hints, compatible = hint_options.create_hints(list(segmentations), known_language)
        with budget.pause_clock():
            run_short_text_stage = solve_short_text  # This resolves the lazy import.
            solver = (
                ThesisSolver(context, model_weights, hints, order)
                if method == "thesis"
                else SubstitutionSolver(
                    context, model_weights, hints, skips_units, others.is_superseded
                )
            )
        solve_any_key = partial(solver.solve_ciphertext, compatible)
        if method == "thesis":
            assessment = solve_any_key()
        else:
            assessment = run_short_text_stage(
                context,
                compatible,
                model_weights,
                hints,
                solve_any_key,
                allows_merges=not letters_only,
                is_superseded=lambda: bool(others.answer and others.answer.verdict == "solved"),
            )
    except DecifraError:  # A crib that no substitution can give may fit another family.
        if hint_options.cribs and others.solve_after_substitution(None):
            return others.create_solutions(file_names)
        raise
    if others.solve_after_substitution(assessment):
        return others.create_solutions(file_names)

    texts = segmentations[assessment.candidate.problem.ciphertext.unsplit]
    input_notes = [f"Note that {notice.message}." for notice in key_notices]
    if assessment.verdict == "unsolved":
        notes = describe_failure(
            replace(texts[0], tokens=_join_tokens(texts)),
            models,
            segmentation_count=len(compatible),
            has_searched_nomenclators=isinstance(solver, SubstitutionSolver)
            and solver.has_searched_nomenclators,
            is_cut_short=budget.should_stop(),
            given=GivenOptions(hint_options, boundary is not None, letters_only, len(texts)),
        )
        notes[1:1] = others.describe_attempts()
    else:
        notes = describe_key(assessment.candidate)
        input_notes += describe_interpretation(texts, map(segmentations.__getitem__, compatible))
        if assessment.verdict == "partial":
            notes += suggest_other_languages(models)
    solutions = [
        record_given_values(solution, hint_options, assessment)
        for solution in create_solutions(assessment, file_names, texts, budget, notes)
    ]
    # The thesis's method is a baseline, whose result must stay its own.
    if method != "thesis":
        problem, name = assessment.candidate.problem, file_names[0]
        search = PartSearch(
            context.seed, budget, model_weights, hint_options, problem.hints, skips_units, name
        )
        solutions = review_solutions(solutions, problem.model, search, key_texts)
    return [replace(solution, notes=solution.notes + input_notes) for solution in solutions]


def _list_sources(
    sources: Source | Ciphertext | Iterable[Source | Ciphertext],
) -> list[Source | Ciphertext]:
    source_list: list[Source | Ciphertext] = convert_to_list(
        sources, "sources", (str, PathLike, Document, Ciphertext)
    )
    if not source_list:
        raise DecifraError("sources must have at least 1 cipher to solve, got 0")
    return source_list


def _check_type(parameter: str, value: object, expected_type: Any, description: str) -> None:
    if value is not None and not isinstance(value, expected_type):
        raise DecifraError(f"{parameter} must be {description}, got {value!r}")


def _check_method(method: str, order: int | None, options: HintOptions) -> None:
    if method not in ("decifra", "thesis"):
        raise DecifraError(f"method must be 'decifra' or 'thesis', got {method!r}")
    if method == "thesis" and (options.cribs or options.names or options.merge or options.start):
        raise DecifraError("the method 'thesis' takes no cribs, names, merge or start")
    if order is None:
        return
    if method != "thesis":
        raise DecifraError(f"order applies only to the method 'thesis', got order {order!r}")
    if not isinstance(order, Integral) or order not in THESIS_ORDERS:
        raise DecifraError(f"order must be 3, 4 or 5, got {order!r}")


def _load_source(
    source: Source | Ciphertext, language: str, encoding: str | None
) -> Document | Ciphertext:
    """Return the document of `source` with its cleartext marked, or a segmented text as it is."""
    if not isinstance(source, Ciphertext):
        return exclude_cleartext(load_document(source, encoding), find_language_code(language))
    if not source.tokens:
        raise DecifraError(f"{source.document.name}: the segmented text has no tokens")
    return source


def _select_segmentations(
    context: SearchContext,
    candidates: SegmentationCandidates,
    model_weights: Mapping[LanguageModel, float],
) -> dict[EncodedCiphertext, Segmentation]:
    """Return the segmentations to search, the most probable first, by their encoded form.

    A digit stream gets the slow search for length rules only if its first segmentation fails.
    """
    budget = context.budget
    with budget.pause_clock(is_reading=True):
        segmentations = {_encode_texts(texts): texts for texts in candidates.initial}
        needs_rule_search = candidates.needs_rule_search
    if not needs_rule_search:
        return segmentations
    with budget.pause_clock():
        run_probe = has_obvious_letter_key  # This resolves the lazy import.
    first = next(iter(segmentations))
    if run_probe(context, first, model_weights):
        return {first: segmentations[first]}
    with budget.pause_clock(is_reading=True):
        ranked = candidates.list_ranked()
    return {_encode_texts(texts): texts for texts in ranked}


def _join_tokens(texts: Segmentation) -> list[Token]:
    if len(texts) == 1:
        return texts[0].tokens
    return [token for text in texts for token in text.tokens]


def _encode_texts(texts: Segmentation) -> EncodedCiphertext:
    ciphertext = add_cleartext_words(EncodedCiphertext.from_tokens(_join_tokens(texts)), texts)
    if len(ciphertext.codes) > MAX_DISTINCT_SYMBOLS:
        raise DecifraError(
            f"{texts[0].document.name}: a cipher may have at most {MAX_DISTINCT_SYMBOLS:,} "
            f"distinct symbols, got {len(ciphertext.codes):,}"
        )
    return add_side_cost(ciphertext, sum(text.side_cost for text in texts))
