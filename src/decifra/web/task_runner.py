"""The dispatch of tasks in the worker process, and the tasks that produce no reading."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from decifra.api.analysis import analyse
from decifra.api.matching import Archive, Matching, group_letters
from decifra.api.validation import validate
from decifra.errors import DecifraError
from decifra.reports.edition_lists import describe_scribal_error
from decifra.web.editions import attach_model, load_edition
from decifra.web.methods import align_texts, decode_texts, solve_texts
from decifra.web.project_key import parse_attached_key
from decifra.web.state import HeldOutCheck, HeldOutResult, KeyRanking, RankedKey
from decifra.web.tasks import Action, Task, TaskControl, TaskResult

_MAX_LISTED_REPEATS = 5


def run_task(task: Task, control: TaskControl) -> TaskResult:
    """Run `task`. Only a search reports progress."""
    return _RUNNER_BY_ACTION[task.action](task, control)


def _iter_matchings(task: Task, control: TaskControl) -> Iterator[Matching]:
    """Match each text against the project's keys, which are named by their IDs."""
    state = task.state
    keys = [replace(parse_attached_key(task, key), name=key.id) for key in state.keys]
    keys = [key for key in keys if key.entries]
    if not keys:
        raise DecifraError("Only a key with a table of codes can be matched. Press Decode.")
    archive = Archive(keys, language=state.language, year=state.year)
    for document in task.parse_documents():
        if control.cancel.is_set():
            raise DecifraError("Stopped before there was a result.")
        yield archive.match(document, boundary=state.boundary)


def _create_ranking(matching: Matching) -> KeyRanking:
    entries = [
        RankedKey(key_id=entry.key, score=entry.score, language=entry.language, opens=entry.opens)
        for entry in matching.ranking
    ]
    return KeyRanking(entries=entries)


def _rank_keys(task: Task, control: TaskControl) -> TaskResult:
    return TaskResult(rankings=list(map(_create_ranking, _iter_matchings(task, control))))


def _group_texts(task: Task, control: TaskControl) -> TaskResult:
    """Group the texts by their statistics, and by the project's keys if it has any."""
    texts = task.state.texts
    has_tables = any(parse_attached_key(task, key).entries for key in task.state.keys)
    matchings = list(_iter_matchings(task, control)) if has_tables else []
    groups = group_letters(matchings or task.parse_documents())
    return TaskResult(
        rankings=list(map(_create_ranking, matchings)),
        groups=[[texts[index].id for index in group] for group in groups],
    )


def _run_held_out_check(task: Task, control: TaskControl) -> TaskResult:
    key = task.parse_key()
    validations = validate(
        task.parse_documents(),
        texts=task.list_plaintexts(),
        key=key,
        cancel=control.cancel,
        **task.get_settings(),
    )
    results = [
        HeldOutResult(name=validation.file, passes=validation.passes, summary=validation.summary)
        for validation in validations
    ]
    return TaskResult(
        held_out_check=HeldOutCheck(key_name=key.name if key else None, results=results)
    )


def _analyse_text(task: Task, _: TaskControl) -> TaskResult:
    analysis = analyse(
        task.parse_documents()[0], boundary=task.state.boundary, statistics_only=True
    )
    repeats = (
        f"{' '.join(codes)} ({len(positions)} times)"
        for codes, positions in analysis.repeats[:_MAX_LISTED_REPEATS]
    )
    sentences = [
        f"The likely kind: {analysis.kind}.",
        *analysis.reasons,
        analysis.advice,
        f"The index of coincidence is {analysis.index_of_coincidence:.4f}.",
        f"Repeats: {'; '.join(repeats) or 'none'}.",
    ]
    if len(analysis.cuttings) > 1:
        rules = "; ".join(segmentation.rule for segmentation in analysis.cuttings)
        sentences.append(f"Likely segmentations: {rules}.")
    return TaskResult(answer=sentences)


def _find_scribal_errors(task: Task, _: TaskControl) -> TaskResult:
    edition = attach_model(load_edition(task, task.state, task.state.texts[0]))
    errors = [
        error._asdict() | {"description": describe_scribal_error(edition.result, error)}
        for error in edition.scribal_errors
    ]
    return TaskResult(answer=errors)


_RUNNER_BY_ACTION: dict[Action, Callable[[Task, TaskControl], TaskResult]] = {
    "solve": solve_texts,
    "decode": decode_texts,
    "align": align_texts,
    "match": _rank_keys,
    "group": _group_texts,
    "validate": _run_held_out_check,
    "analyse": _analyse_text,
    "scribal_errors": _find_scribal_errors,
}
