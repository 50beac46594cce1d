"""The tasks that produce a reading of every text: solving, decoding and aligning."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from decifra.analysis.families import SYMBOL_FAMILIES, Family
from decifra.api.alignment import Alignment, align_together
from decifra.api.decoding import Decoding, decode
from decifra.api.solution import Progress, Solution
from decifra.api.solve import solve_together
from decifra.decoding.results import Decipherment, get_entry_source
from decifra.documents import Ciphertext, Document
from decifra.errors import DecifraError
from decifra.keys import UNKNOWN, Key, format_key
from decifra.models.registry import find_language_code, find_model
from decifra.reports.interlinear import format_value
from decifra.reports.summary import is_readable
from decifra.text.normalization import normalize_text
from decifra.web.segmentation import restore_segmentation
from decifra.web.serialization import get_verdict, serialize_ciphertext, serialize_reading
from decifra.web.state import RANK_BY_VERDICT, KeyValues, MethodResult
from decifra.web.tasks import Task, TaskControl, TaskResult

_MAX_PROGRESS_TOKENS = 3000
_MAX_LISTED_CONFLICTS = 10


def solve_texts(task: Task, control: TaskControl) -> TaskResult:
    """Search for the key, or for the rest of the selected one."""

    def report_progress(progress: Progress) -> None:
        values = progress.values
        control.report_progress(
            {
                "language": progress.language,
                "token_count": len(values),
                "values": values[:_MAX_PROGRESS_TOKENS],
            }
        )

    options: dict[str, Any] = task.get_settings() | {"family": task.state.family}
    if previous := task.previous_result:
        options |= {
            "language": previous.language,
            "model": previous.model,
            "boundary": task.state.boundary or previous.boundary,
            "family": previous.family,
        }
        if task.pins and previous.family not in SYMBOL_FAMILIES:  # such as a Caesar cipher
            options["family"] = Family.SUBSTITUTION
        if options["family"] in SYMBOL_FAMILIES:
            options["start"] = previous.key
    if key := task.parse_key():  # a pin overrides the key
        key = replace(key, entries=tuple(e for e in key.entries if e.code not in task.pins))
    solutions = solve_together(
        _prepare_solver_sources(task),
        key=key,
        pins={code: _convert_to_solver_pin(value) for code, value in task.pins.items()},
        progress=report_progress,
        cancel=control.cancel,
        **options,
    )
    solution = max(solutions, key=lambda item: (item.shares_key, RANK_BY_VERDICT[item.verdict]))
    is_solved = solution.verdict != "unsolved"
    return _build_task_result(
        task,
        list(map(_remove_guesses, solutions)),
        [solution.notes for solution in solutions],
        solution,
        key=solution.key,
        key_file=format_key(_extend_key(key, solution)) if is_solved else None,
        # The notes on a failure say already that the search was stopped.
        notes=["The search was stopped early."] if solution.cut_short and is_solved else [],
        alternatives=solution.alternatives,
        is_cut_short=solution.cut_short,
    )


def decode_texts(task: Task, control: TaskControl) -> TaskResult:
    """Decode each text with the selected key."""
    key = task.parse_key()
    assert key is not None
    results = [_decode_text(task, control, document, key) for document in task.parse_documents()]
    notes = [
        [f"{key.name} has {result.coverage:.0%} of the tokens.", *result.notes]
        for result in results
    ]
    primary_result = max(results, key=is_readable)
    return _build_task_result(
        task, results, notes, primary_result, key=_list_key_values(primary_result.full_key)
    )


def align_texts(task: Task, control: TaskControl) -> TaskResult:
    """Align the texts that have a plaintext, and decode the others with the resulting key."""
    documents, plaintexts = task.parse_documents(), task.list_plaintexts()
    indices = [i for i, document in enumerate(documents) if plaintexts[i] or document.plaintext]
    if not indices:
        raise DecifraError(
            "No text has a plaintext: there are no PLAINTEXT tags, and none is given."
        )
    alignments = align_together(
        [documents[index] for index in indices],
        texts=[plaintexts[index] for index in indices],
        language=task.state.language,
        boundary=task.state.boundary,
        key=task.parse_key(),
        pins=task.state.pins,
    )
    primary_result = max(alignments, key=lambda alignment: alignment.shares_key)
    if not primary_result.fits and len(documents) > len(alignments):
        raise DecifraError(f"{primary_result.file}: {primary_result.reason}")
    alignment_by_index = dict(zip(indices, alignments, strict=True))
    results: list[Decipherment] = []
    notes = []
    for index, document in enumerate(documents):
        if alignment := alignment_by_index.get(index):
            results.append(alignment)
            notes.append(_describe_alignment(alignment))
            continue
        decoding = _decode_text(task, control, document, primary_result.full_key)
        results.append(decoding)
        coverage_note = f"The key from the other texts has {decoding.coverage:.0%} of the tokens."
        notes.append([coverage_note, *decoding.notes])
    return _build_task_result(
        task,
        results,
        notes,
        primary_result,
        key=primary_result.key,
        key_file=format_key(primary_result.full_key) if primary_result.fits else None,
        notes=[
            f"The plaintext contradicts {item.code} = {format_value(item.value)}: it has "
            f"{format_value(item.found)} for {item.count} of its tokens, and the given value for "
            f"{item.support}. The entry was {'replaced' if item.is_replaced else 'kept'}."
            for item in primary_result.contradictions
        ],
    )


def _decode_text(task: Task, control: TaskControl, document: Document, key: Key) -> Decoding:
    if control.cancel.is_set():
        raise DecifraError("Stopped before there was a result.")
    return decode(document, key, pins=task.state.pins, **task.get_settings())


def _prepare_solver_sources(task: Task) -> Sequence[Document | Ciphertext]:
    """Return the texts in their stored segmentations if all can be kept, or else unsegmented."""
    documents = task.parse_documents()
    is_mixed = all(text.boundary == "mixed" for text in task.segmented_texts)
    if not task.previous_result or not is_mixed or task.state.repairs:
        return documents
    ciphertexts = [
        ciphertext
        for document, segmented_text in zip(documents, task.segmented_texts, strict=True)
        if (ciphertext := restore_segmentation(document, segmented_text))
    ]
    return ciphertexts if len(ciphertexts) == len(documents) else documents


def _convert_to_solver_pin(value: str | None) -> str | None:
    """Return None, a code word, for text that a language model cannot score, such as a year."""
    if value and value.strip() and not normalize_text(value, ""):
        return None
    return value


def _remove_guesses(solution: Solution) -> Solution:
    """Return `solution` with only the given values, if it is unsolved but those are a reading."""
    if solution.verdict != "unsolved" or not solution.has_given_reading:
        return solution
    tokens = [
        token if is_given else token._replace(value=None, confidence=0.0)
        for token, is_given in zip(solution.tokens, solution.is_given, strict=True)
    ]
    return replace(solution, tokens=tokens)


def _extend_key(given_key: Key | None, solution: Solution) -> Key:
    """Return `given_key` with the entries that the search has added or replaced."""
    if not given_key or solution.family_key:
        return solution.build_key()
    given_sources = {entry.code: get_entry_source(entry) for entry in given_key.entries}
    new_entries = [
        entry
        for entry in solution.build_key().entries
        if entry.code not in given_sources
        or (entry.value != UNKNOWN and get_entry_source(entry) != given_sources[entry.code])
    ]
    new_codes = {entry.code for entry in new_entries}
    kept_entries = [entry for entry in given_key.entries if entry.code not in new_codes]
    return replace(given_key, entries=(*kept_entries, *new_entries))


def _list_key_values(key: Key) -> KeyValues:
    return {code: v[0] if len(v) == 1 else list(v) for code, v in key.values.items()}


def _describe_alignment(alignment: Alignment) -> list[str]:
    notes = [f"{alignment.file}: {alignment.reason}."] if alignment.reason else []
    if alignment.fits:
        notes.append(
            f"The plaintext covers {alignment.coverage:.0%} of the tokens, "
            f"and {alignment.agreement:.0%} of the repeated symbols agree."
        )
    return notes + [
        f"Line {conflict.line}: {conflict.symbol} is {format_value(conflict.value)} in the key, "
        f"but is aligned with {format_value(conflict.found)}."
        for conflict in alignment.conflicts[:_MAX_LISTED_CONFLICTS]
    ]


def _build_task_result(
    task: Task,
    results: Sequence[Decipherment],
    notes_by_text: Sequence[list[str]],
    primary_result: Decipherment,
    **fields: Any,
) -> TaskResult:
    """Serialize `results`, one for each text, and a `MethodResult` that has `fields`.

    `primary_result` determines the verdict and the language of the whole.
    """
    model_name = getattr(primary_result, "model", None)
    letter_frequencies = {}
    if find_language_code(primary_result.language):
        model = find_model(primary_result.language, task.state.year, model_name)
        frequencies = model.letter_frequencies[1:].tolist()  # index 0 is the word space
        letter_frequencies = dict(zip(model.alphabet.letters, frequencies, strict=True))
    boundary, *other_boundaries = {result.ciphertext.boundary.option for result in results}
    method_result = MethodResult(
        verdict=get_verdict(primary_result),
        language=primary_result.language,
        family=getattr(primary_result, "family", Family.SUBSTITUTION),
        model=model_name,
        boundary=None if other_boundaries or boundary == "mixed" else boundary,
        settings=task.state.format_settings(),
        letter_shares=letter_frequencies,
        **fields,
    )
    serialized_texts = [
        (
            serialize_ciphertext(result.ciphertext).model_dump_json(),
            serialize_reading(result, notes).model_dump_json(),
        )
        for result, notes in zip(results, notes_by_text, strict=True)
    ]
    return TaskResult(method_result, serialized_texts)
