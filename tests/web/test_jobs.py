"""The scheduling of jobs, with a worker whose events the test sends, so that there is no race."""

from types import SimpleNamespace

import pytest

from decifra.web.edits.values import PinCode
from decifra.web.state import MethodResult, ProjectState, StoredReading
from decifra.web.store import ProjectStore
from decifra.web.tasks import TaskResult
from decifra.web.uploads import add_file
from decifra.web.workbench import JobRequest, Workbench


class FakeWorker:
    def submit_task(self, task, listener):
        self.task, self.listener = task, listener
        return 0

    def cancel_task(self, task_id):
        pass

    def finish_task(self, verdict, *, is_cut_short=False):
        state = self.task.state
        result = MethodResult(
            verdict=verdict,
            language="en",
            model=None,
            boundary="space",
            settings=state.format_settings(),
            key={},
            is_cut_short=is_cut_short,
        )
        reading = StoredReading(
            readable=verdict != "unsolved",
            summary=verdict,
            values=[("a", 0.9)],
            picks=[0, 0, 0],
            word_starts="000",
        )
        serialized_text = self.task.blobs[state.texts[0].sheet], reading.model_dump_json()
        self.listener("done", TaskResult(result, [serialized_text]))


@pytest.fixture
def session(tmp_path, monkeypatch):
    """A workbench whose only project has a running search that has reported progress."""
    worker = FakeWorker()
    monkeypatch.setattr("decifra.web.workbench.Worker", lambda: worker)
    workbench, state = Workbench(ProjectStore(tmp_path)), ProjectState()
    with workbench.store.create_project("x") as (name, project):
        project.add_step(add_file(project, state, "text", "x", b"11 22 33"), state)
    workbench.start_job(name, JobRequest(action="solve"))
    worker.listener("progress", {"values": []})
    return SimpleNamespace(workbench=workbench, worker=worker, name=name)


def pin_code(session):
    revision = session.workbench.get_view(session.name)["revision"]
    edit = PinCode(kind="pin", code="11", value="a")
    return session.workbench.edit_project(session.name, revision, edit.apply)


@pytest.mark.parametrize("is_rerun", [True, False])
def test_stopped_search_does_not_replace_the_last_reading(session, is_rerun):
    session.worker.finish_task("solved")
    solved_view = pin_code(session)
    if not is_rerun:
        session.workbench.start_job(session.name, JobRequest(action="solve"))
    session.worker.listener("progress", {"values": []})
    session.workbench.stop_job(session.name)
    session.worker.finish_task("unsolved", is_cut_short=True)
    view = session.workbench.get_view(session.name)
    assert (view["state"], view["job"]) == (solved_view["state"], None)
    assert view["error"] == "Stopped. The last reading stays."


def test_pin_does_not_resume_a_search_that_was_stopped_unsolved(session):
    session.workbench.stop_job(session.name)
    session.worker.finish_task("unsolved", is_cut_short=True)
    view = pin_code(session)
    assert (view["state"]["method"], view["job"]) == ("solve", None)


def test_pin_restarts_a_running_search(session):
    assert pin_code(session)["job"]["progress_count"] == 0
    assert session.worker.task.pins == {"11": "a"}
