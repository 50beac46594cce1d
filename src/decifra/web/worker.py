"""The process that runs tasks, so that neither a search nor JIT compilation blocks the server.

The server sends `(task_id, task)` to start a task, and `(task_id, None)` to cancel it. The worker
runs each task in a thread, and sends `(task_id, event, payload)`.
"""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing.connection import Connection
from typing import Any, Literal

from decifra.errors import DecifraError
from decifra.parallel.worker_signals import block_sigint, run_worker_entry_point
from decifra.web.task_runner import run_task
from decifra.web.tasks import Task, TaskControl

# The payloads are a `ProgressReport`, a `TaskResult` and an error message, respectively.
type TaskEvent = Literal["progress", "done", "failed"]
type TaskListener = Callable[[TaskEvent, Any], None]

_NICE_INCREMENT = 3  # a search uses every core, and the server and the browser take priority
_SOLVER_MODULE = "decifra.ciphers.substitution.pipeline"


class Worker:
    """The server's handle on the worker process, which is restarted if it has died.

    Each task ends with exactly one `done` or `failed` event.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._task_ids = count()
        # A send blocks while the process is starting, so it is done in a background thread.
        self._sender = ThreadPoolExecutor(max_workers=1)
        self._start_process()

    def submit_task(self, task: Task, listener: TaskListener) -> int:
        """Start `task` and return its ID. `listener` is called from another thread."""
        with self._lock:
            task_id = next(self._task_ids)
            if not self._is_alive:
                self._start_process()
            self._listeners[task_id] = listener
            # If the process has died, `_dispatch_events` reports the failure.
            self._sender.submit(self._connection.send, (task_id, task))
        return task_id

    def cancel_task(self, task_id: int) -> None:
        self._sender.submit(self._connection.send, (task_id, None))

    def close(self) -> None:
        self._process.terminate()
        self._process.join()

    def _start_process(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=run_worker_entry_point,
            args=(f"{__name__}:_serve_tasks", child_connection),
            daemon=True,
        )
        with block_sigint():
            self._process.start()
        child_connection.close()
        self._listeners: dict[int, TaskListener] = {}
        self._is_alive = True
        threading.Thread(target=self._dispatch_events, daemon=True).start()

    def _dispatch_events(self) -> None:
        """Pass events to their listeners until the process exits, then fail the pending tasks."""
        connection, listeners = self._connection, self._listeners
        with suppress(EOFError, OSError):
            while True:
                task_id, event, payload = connection.recv()
                listener = listeners[task_id] if event == "progress" else listeners.pop(task_id)
                listener(event, payload)
        with self._lock:
            self._is_alive = False
            connection.close()
        for listener in listeners.values():
            listener("failed", "The search ended unexpectedly. Your work is saved; try again.")


def _serve_tasks(connection: Connection) -> None:
    """Run the tasks from `connection` until it is closed. This is the worker's main function."""
    if hasattr(os, "nice"):
        os.nice(_NICE_INCREMENT)
    send_lock = threading.Lock()
    cancel_events: dict[int, threading.Event] = {}

    def send_event(task_id: int, event: TaskEvent, payload: object) -> None:
        with send_lock, suppress(OSError):
            connection.send((task_id, event, payload))

    def run_and_report(task_id: int, task: Task) -> None:
        try:
            control = TaskControl(partial(send_event, task_id, "progress"), cancel_events[task_id])
            send_event(task_id, "done", run_task(task, control))
        except DecifraError as error:
            send_event(task_id, "failed", str(error))
        except Exception as error:
            traceback.print_exc()
            message = f"Internal error in decifra ({error!r}). Your work is saved."
            send_event(task_id, "failed", message)
        finally:
            del cancel_events[task_id]

    import_module(_SOLVER_MODULE)  # loads Numba while the user is still choosing a file
    with suppress(EOFError, OSError):
        while True:
            task_id, task = connection.recv()
            if task:
                cancel_events[task_id] = threading.Event()
                threading.Thread(target=run_and_report, args=[task_id, task]).start()
            elif cancel_event := cancel_events.get(task_id):
                cancel_event.set()
    os._exit(0)  # the server has exited, perhaps abnormally, and no search may outlive it
