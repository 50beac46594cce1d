"""The service layer: it applies edits to projects, schedules their jobs and stores the results."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, cast

from pydantic import BaseModel

from decifra.errors import DecifraError
from decifra.web.project import HistoryDirection, Project
from decifra.web.state import RANK_BY_VERDICT, ItemId, Method, MethodResult, ProjectState, get_item
from decifra.web.store import ProjectStore
from decifra.web.tasks import ProgressReport, Survey, Task, TaskQuery, TaskResult, create_task
from decifra.web.worker import TaskEvent, Worker

type ProjectView = dict[str, Any]  # JSON: all that the page needs, except the blobs

_LONG_POLL_TIMEOUT_SECONDS = 1.0
_READING_KEPT_MESSAGE = "Stopped. The last reading stays."


class JobRequest(BaseModel):
    """The user's request to run `action`. `rerun` continues the last method from its result."""

    action: Method | Survey | Literal["rerun"]
    key_id: ItemId | None = None  # the key to decode with, or for the method to complete


@dataclass(eq=False)
class _Job:
    """A task that the worker runs for a project, and its status."""

    task: Task
    inputs: object  # `ProjectState.get_job_inputs` when the job started
    request: JobRequest | None  # None for a rerun after an edit, which amends that edit's step
    task_id: int = 0
    start_time: float = field(default_factory=time.monotonic)
    progress: ProgressReport | None = None  # the latest
    progress_count: int = 0
    is_stopping: bool = False
    error: str | None = None

    def is_obsolete(self, state: ProjectState) -> bool:
        return state.get_job_inputs(self.task.action) != self.inputs

    def to_json(self) -> dict[str, Any]:
        return {
            "action": self.task.action,
            "is_rerun": self.request is None,
            "elapsed_seconds": time.monotonic() - self.start_time,
            "progress": self.progress,
            "progress_count": self.progress_count,
            "is_stopping": self.is_stopping,
        }


class Workbench:
    """The projects of `store`, each with at most one job. All methods are thread-safe."""

    def __init__(self, store: ProjectStore) -> None:
        self.store = store
        self._worker = Worker()
        self._jobs: dict[str, _Job] = {}  # by project name; a failed job stays for its error
        self._jobs_changed = threading.Condition()  # its reentrant lock guards `_jobs`

    def close(self) -> None:
        self._worker.close()

    def get_view(self, name: str, progress_count: int | None = None) -> ProjectView:
        """Return the view of the project `name`, and start a rerun if one is due.

        If the running job has made exactly `progress_count` reports, the call is a long poll: it
        first waits for a change, for at most `_LONG_POLL_TIMEOUT_SECONDS`.
        """
        with self._jobs_changed:
            job = self._jobs.get(name)
            if job and job.progress_count == progress_count and not job.error:
                self._jobs_changed.wait(_LONG_POLL_TIMEOUT_SECONDS)
            with self.store.open_project(name) as project:
                state = project.read_state()
                if not state.texts:
                    raise DecifraError(
                        f"The project {name!r} is empty or damaged; open its transcription again."
                    )
                if name not in self._jobs and _is_rerun_due(project, state):
                    self._submit_job(name, _create_job(project, JobRequest(action="rerun")))
                job = self._jobs.get(name)
                return {
                    "name": name,
                    "timestamp": time.monotonic(),  # the page ignores an out-of-order response
                    "revision": project.revision,
                    "step": project.step,
                    "undo": project.get_history_label("undo"),
                    "redo": project.get_history_label("redo"),
                    "state": state.model_dump(mode="json"),
                    "job": job.to_json() if job and not job.error else None,
                    "error": job.error if job else None,
                }

    def edit_project(
        self, name: str, revision: int, apply_edit: Callable[[Project, ProjectState], str]
    ) -> ProjectView:
        """Save the change that `apply_edit` makes as a step, and restart a job that it affects.

        `apply_edit` modifies the state and returns the label of the step. Raises `ConflictError`
        unless the project is at `revision`.
        """
        with self.store.open_project(name, write=True) as project:
            project.check_revision(revision)
            old_state, state = project.read_state(), project.read_state()
            label = apply_edit(project, state)
            if state.method and (
                state.get_job_inputs(state.method) != old_state.get_job_inputs(state.method)
            ):
                state.stale = True
            if state.get_job_inputs("group") != old_state.get_job_inputs("group"):
                state.groups = None
            if state.get_job_inputs("validate") != old_state.get_job_inputs("validate"):
                state.validation = None
            if state != old_state:
                project.add_step(label, state)
        with self._jobs_changed:
            job = self._jobs.get(name)
            if job and job.is_obsolete(state):
                self._discard_job(name)
                if job.request and not job.error and not job.is_stopping:
                    with suppress(DecifraError):  # the edit may have removed the job's key
                        return self.start_job(name, job.request)
            return self.get_view(name)

    def navigate_history(
        self, name: str, revision: int, direction: HistoryDirection
    ) -> ProjectView:
        """Undo or redo one step, and discard the running job."""
        with self._jobs_changed:
            with self.store.open_project(name, write=True) as project:
                project.check_revision(revision)
                project.navigate_history(direction)
            self._discard_job(name)
            return self.get_view(name)

    def start_job(self, name: str, request: JobRequest) -> ProjectView:
        """Replace the project's job by one for `request`. The state changes only if it succeeds."""
        with self._jobs_changed:
            with self.store.open_project(name) as project:
                job = _create_job(project, request)
            self._discard_job(name)
            self._submit_job(name, job)
            return self.get_view(name)

    def stop_job(self, name: str) -> ProjectView:
        """Stop the project's job. Only a new search keeps a result: its best key so far."""
        with self._jobs_changed:
            if job := self._jobs.get(name):
                job.is_stopping = True
                self._worker.cancel_task(job.task_id)
                if job.task.previous_result:
                    job.error = _READING_KEPT_MESSAGE
                elif job.task.action != "solve" or not job.progress:
                    job.error = "Stopped before there was a result."
            return self.get_view(name)

    def run_query(self, name: str, query: TaskQuery, text_id: ItemId | None) -> Any:
        """Return the JSON answer to `query`. It is read-only, so it runs beside any job."""
        with self.store.open_project(name) as project:
            state = project.read_state()
            state.texts = [state.get_text(text_id)]
            task = create_task(project, state, query)
        payloads: SimpleQueue[TaskResult | str] = SimpleQueue()
        self._worker.submit_task(task, lambda _, payload: payloads.put(payload))
        if isinstance(payload := payloads.get(), str):
            raise DecifraError(payload)
        return payload.answer

    def copy_texts(self, name: str, text_ids: list[ItemId]) -> str:
        """Create a project with some texts of the project `name`, and return its name.

        It has their images and edits, and the keys and settings, but no pins and no reading.
        """
        with self.store.open_project(name) as source_project:
            state = source_project.read_state()
            texts = [state.get_text(text_id) for text_id in dict.fromkeys(text_ids)]
            title = self.store.create_unique_title(texts[0].name.removesuffix(".txt"))
            new_state = ProjectState(
                title=title,
                texts=[text.model_copy(update={"reading": None}) for text in texts],
                images=[image for image in state.images if image.text_id in text_ids],
                **state.model_dump(
                    include={"keys", "language", "year", "boundary", "family", "repairs"}
                ),
            )
            with self.store.create_project(title) as (new_name, project):
                project.copy_blobs(source_project, new_state)
                project.add_step(f"copy from {state.title}", new_state)
        return new_name

    def remove_project(self, name: str) -> None:
        with self._jobs_changed:
            self._discard_job(name)
            self.store.remove_project(name)

    def _submit_job(self, name: str, job: _Job) -> None:
        self._jobs[name] = job
        job.task_id = self._worker.submit_task(job.task, partial(self._handle_event, name, job))

    def _discard_job(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            self._worker.cancel_task(job.task_id)
            self._jobs_changed.notify_all()

    def _handle_event(self, name: str, job: _Job, event: TaskEvent, payload: Any) -> None:
        with self._jobs_changed:
            if self._jobs.get(name) is not job or job.error:
                return
            if event == "progress":
                job.progress = payload
                job.progress_count += 1
            elif event == "failed":
                job.error = payload
            else:
                try:
                    with self.store.open_project(name, write=True) as project:
                        _store_result(project, job, payload)
                    del self._jobs[name]
                except DecifraError as error:
                    job.error = str(error)
            self._jobs_changed.notify_all()


def _is_rerun_due(project: Project, state: ProjectState) -> bool:
    """Return whether an edit starts the method. It never resumes a search that was abandoned."""
    if not (state.stale and state.method and state.reruns_after_edit):
        return False
    result = project.read_optional_model(MethodResult, state.finding)
    return not (result and result.verdict == "unsolved" and result.is_cut_short)


def _create_job(project: Project, request: JobRequest) -> _Job:
    """Validate `request`, and return a job whose task has the requested key in its state."""
    state = project.read_state()
    if request.action == "rerun":
        if not state.method:
            raise DecifraError("There is no reading to update yet. Press Solve.")
        task = create_task(project, state, state.method, is_rerun=True)
        return _Job(task, state.get_job_inputs(state.method), request=None)
    if request.action in ("decode", "match") and not state.keys:
        raise DecifraError("Add a key first.")
    inputs = state.get_job_inputs(request.action)
    if request.key_id:
        state.key = get_item(state.keys, request.key_id, "key")
    else:
        state.key = state.keys[0] if request.action == "decode" else None
    return _Job(create_task(project, state, request.action), inputs, request)


def _store_result(project: Project, job: _Job, result: TaskResult) -> None:
    """Save `result`, unless the inputs of `job` have changed since it started.

    Raises `DecifraError` if a search that was stopped would replace a better reading.
    """
    state, task = project.read_state(), job.task
    if job.is_obsolete(state):
        return
    if new_result := result.method_result:
        old_result = project.read_optional_model(MethodResult, state.finding)
        old_rank = RANK_BY_VERDICT[old_result.verdict if old_result else "unsolved"]
        if job.is_stopping and RANK_BY_VERDICT[new_result.verdict] < old_rank:
            raise DecifraError(_READING_KEPT_MESSAGE)
        state.method, state.key = cast(Method, task.action), task.state.key
        state.finding = project.write_blob(new_result)
        state.stale = False
        for text, serialized_text in zip(state.texts, result.serialized_texts, strict=True):
            text.sheet, text.reading = map(project.write_blob, serialized_text)
    for text, ranking in zip(state.texts, result.rankings, strict=False):
        text.ranking = project.write_blob(ranking)
    if result.groups is not None:
        state.groups = result.groups
    if result.held_out_check:
        state.validation = project.write_blob(result.held_out_check)
    if job.request:
        project.add_step(task.action, state, is_user_edit=False)
    else:
        project.amend_step(state)
