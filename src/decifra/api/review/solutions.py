"""Checks the result of a substitution search against its text, and judges each file by itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from decifra.api.misfit_spans import MisfitSpan, describe_misfit_spans, scale_confidences
from decifra.api.review.contradictions import report_contradictions
from decifra.api.review.given_key import apply_given_key, build_given_key
from decifra.api.review.part_search import PartSearch, Reading, select_solution_tokens
from decifra.api.review.partition import Part, TextPartitioner, review_reading
from decifra.api.review.verdicts import judge_tokens
from decifra.api.solution import Solution, measure_search
from decifra.api.solution_notes import describe_lost_codes, describe_unshared_key
from decifra.decoding.results import TokenValue
from decifra.documents import Ciphertext
from decifra.fit.span_posteriors import list_runs
from decifra.models.model import LanguageModel
from decifra.search.budget import SearchBudget
from decifra.search.protocols import Verdict

_MAX_LOST_CODE_FRACTION = 0.25  # A given code that keeps less of its tokens is reported.
_MIN_LOST_CODE_COUNT = 5  # Fewer tokens may be chance matches within other codes.


def review_solutions(
    solutions: Sequence[Solution],
    model: LanguageModel,
    search: PartSearch,
    key_texts: Sequence[Ciphertext] = (),
) -> list[Solution]:
    """Return the final form of `solutions`, which one search has found with `model`.

    `key_texts` are the same files as `decode` segments them with the given key, if there is one.
    """
    texts: Sequence[Ciphertext] = [solution.ciphertext for solution in solutions]
    reading = review_reading(Reading(_join_solutions(solutions), model), search)
    if key_texts and not has_same_tokens(texts, key_texts):
        first_reading, reading = reading, _choose_segmentation(reading, key_texts, search)
        if reading.solution.ciphertext is not first_reading.solution.ciphertext:
            texts = key_texts
    whole = reading.solution
    token_count = len(whole.tokens)
    file_starts = [0, *accumulate(len(text.tokens) for text in texts[:-1])]
    main, *others = TextPartitioner(whole.ciphertext, file_starts).divide_part(
        Part(np.arange(token_count), reading, np.ones(token_count)), search
    )
    assert main.reading is not None
    main_solution = report_contradictions(main.reading, search)
    if len(texts) == 1 and not others and main.weights.min() == 1:
        return _record_search([main_solution], search.budget)
    parts = [main._replace(reading=Reading(main_solution, main.reading.model)), *others]
    results = [
        _create_file_solution(solution, text, start, parts)
        for solution, text, start in zip(solutions, texts, file_starts, strict=True)
    ]
    return _record_search(results, search.budget)


def has_same_tokens(first: Sequence[Ciphertext], second: Sequence[Ciphertext]) -> bool:
    """Return whether two segmentations of the same files have the same codes."""
    return _list_codes(first) == _list_codes(second)


def _record_search(solutions: list[Solution], budget: SearchBudget) -> list[Solution]:
    measurements, is_cut_short = measure_search(budget), budget.should_stop()
    return [replace(solution, cut_short=is_cut_short, **measurements) for solution in solutions]


def _list_codes(texts: Sequence[Ciphertext]) -> list[str]:
    return [token.code for text in texts for token in text.tokens]


def _join_texts(texts: Sequence[Ciphertext]) -> Ciphertext:
    if len(texts) == 1:
        return texts[0]
    return replace(texts[0], tokens=[token for text in texts for token in text.tokens])


def _join_solutions(solutions: Sequence[Solution]) -> Solution:
    if len(solutions) == 1:
        return solutions[0]
    starts = accumulate((len(item.tokens) for item in solutions[:-1]), initial=0)
    return replace(
        solutions[0],
        ciphertext=_join_texts([item.ciphertext for item in solutions]),
        tokens=[*chain.from_iterable(item.tokens for item in solutions)],
        word_starts=[*chain.from_iterable(item.word_starts for item in solutions)],
        sources=[*chain.from_iterable(item.sources for item in solutions)],
        names={
            start + index: name
            for item, start in zip(solutions, starts, strict=True)
            for index, name in item.names.items()
        },
    )


def _choose_segmentation(
    reading: Reading, key_texts: Sequence[Ciphertext], search: PartSearch
) -> Reading:
    """Return the better of `reading` and the decoding of `key_texts`. Lost given codes are noted.

    The search has had `key_texts` among its segmentations, so it is not repeated for them.
    """
    solution = reading.solution
    if solution.verdict != "solved":
        other = _create_unsearched_reading(reading, _join_texts(key_texts))
        other = apply_given_key(other, search)
        expected_count = _count_expected_symbols(other.solution)
        if solution.verdict == "unsolved" or expected_count >= _count_expected_symbols(solution):
            return other
    counts = Counter(_list_codes([solution.ciphertext]))
    given_key = build_given_key(search.options)
    lost_codes = [
        code
        for code, count in Counter(_list_codes(key_texts)).items()
        if code in given_key.values
        and count >= _MIN_LOST_CODE_COUNT
        and counts[code] < _MAX_LOST_CODE_FRACTION * count
    ]
    notes = [*solution.notes, *describe_lost_codes(lost_codes)]
    return reading._replace(solution=replace(solution, notes=notes))


def _create_unsearched_reading(reading: Reading, text: Ciphertext) -> Reading:
    """Return a reading of `text` with no values, to which the given key can be applied."""
    key = dict.fromkeys(token.code for token in text.tokens if not token.is_illegible)
    solution = replace(
        _create_unread_solution(reading.solution, text),
        key=key,
        key_sources=dict.fromkeys(key, "search"),
        notes=reading.solution.notes if reading.solution.verdict == "unsolved" else [],
    )
    return Reading(solution, reading.model)


def _create_unread_solution(template: Solution, text: Ciphertext) -> Solution:
    return replace(
        template,
        ciphertext=text,
        tokens=[TokenValue(token.symbol, None, 0.0) for token in text.tokens],
        word_starts=[False] * len(text.tokens),
        sources=(),
        names={},
        key={},
        alternatives={},
        verdict="unsolved",
        notes=[],
        contradictions=[],
        given_codes=frozenset(),
    )


def _count_expected_symbols(solution: Solution) -> float:
    """Return the expected number of written symbols in rightly read tokens that are shown."""
    return sum(
        len(symbol) * confidence
        for (symbol, value, confidence), is_given in zip(
            solution.tokens, solution.is_given, strict=True
        )
        if value is not None and (solution.verdict != "unsolved" or is_given)
    )


def _create_file_solution(
    original: Solution, text: Ciphertext, file_start: int, parts: Sequence[Part]
) -> Solution:
    """Return the solution of the file `text`, whose first token is at `file_start` in `parts`."""
    unread = _create_unread_solution(original, text)
    tokens, sources = list(unread.tokens), list(unread.sources)
    names: dict[int, str] = {}
    word_starts = [False] * len(tokens)
    pieces: list[tuple[Part, list[int]]] = []  # Each part in the file, with its token indices.
    for part in parts:
        start, end = np.searchsorted(part.indices, [file_start, file_start + len(tokens)]).tolist()
        indices = (part.indices[start:end] - file_start).tolist()
        if indices:
            pieces.append((part, indices))
        if indices and part.reading:
            piece = select_solution_tokens(part.reading.solution, range(start, end))
            for position, token in enumerate(
                scale_confidences(piece.tokens, part.weights[start:end])
            ):
                index = indices[position]
                tokens[index], sources[index] = token, piece.sources[position]
                word_starts[index] = piece.word_starts[position]
            names |= {indices[position]: name for position, name in piece.names.items()}

    shares_key = pieces[0][0] is parts[0]
    primary = next((part for part, _ in pieces if part.reading), None)
    spans = sorted(
        span
        for part, indices in pieces
        if part is not primary
        for span in _list_part_spans(part, indices, text)
    )
    for index in {edge for span in spans for edge in (span.start, span.end)} - {len(tokens)}:
        word_starts[index] = True
    base = primary.reading.solution if primary and primary.reading else unread
    notes = describe_misfit_spans(spans) if primary else []
    if not shares_key:
        notes.insert(0, describe_unshared_key(has_own_key=primary is not None))
    codes = {token.code for token in text.tokens}
    return replace(
        base,
        file=original.file,
        ciphertext=text,
        tokens=tokens,
        word_starts=word_starts,
        sources=sources,
        names=names,
        verdict=_judge_file(tokens, spans, base),
        notes=[*notes, *base.notes],
        misfit_spans=spans,
        shares_key=shares_key,
        contradictions=[item for item in base.contradictions if item.code in codes],
    )


def _list_part_spans(part: Part, indices: list[int], text: Ciphertext) -> list[MisfitSpan]:
    """Return the runs of `indices`, which are those tokens of `part` that are in `text`."""
    is_in_part = np.zeros(len(text.tokens), np.bool)
    is_in_part[indices] = True
    spans = [MisfitSpan.from_range(text, *run) for run in list_runs(is_in_part)]
    if part.reading is None:
        return spans
    solution = part.reading.solution
    return [span._replace(verdict=solution.verdict, key=solution.key) for span in spans]


def _judge_file(tokens: list[TokenValue], spans: list[MisfitSpan], base: Solution) -> Verdict:
    """Return the verdict on one file's `tokens`, which `base` reads outside `spans`."""
    # The confidence of a pin is not evidence, so it must not raise the verdict.
    has_pins = not {"search", "key"}.issuperset(base.sources)
    max_verdict = base.verdict if has_pins or base.verdict == "unsolved" else "solved"
    verdict = judge_tokens(tokens, max_verdict)
    known_tokens = [token for token in tokens if token.value is not None]
    if verdict == "unsolved" != max_verdict and spans and known_tokens:
        return judge_tokens(known_tokens, "partial")  # What has been read is still shown.
    return verdict
