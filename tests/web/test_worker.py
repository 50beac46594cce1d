import os
import signal
from contextlib import closing
from queue import SimpleQueue

import pytest

from decifra.web.state import ProjectState, ProjectText
from decifra.web.tasks import Task
from decifra.web.worker import Worker

STATE = ProjectState(texts=[ProjectText(name="letter", source="source", sheet="")])
TASK = Task("analyse", STATE, blobs={"source": "11 22 33 11"})


def test_terminated_worker_fails_pending_task_and_is_restarted():
    events = SimpleQueue()
    with closing(Worker()) as worker:
        worker.submit_task(TASK, lambda event, _: events.put(event))
        worker.close()
        assert events.get() == "failed"
        worker.submit_task(TASK, lambda event, _: events.put(event))
        assert events.get() == "done"


@pytest.mark.skipif(os.name == "nt", reason="requires POSIX signals")
def test_starting_worker_ignores_sigint():
    events = SimpleQueue()
    with closing(Worker()) as worker:
        os.kill(worker._process.pid, signal.SIGINT)
        worker.submit_task(TASK, lambda event, _: events.put(event))
        assert events.get() == "done"
