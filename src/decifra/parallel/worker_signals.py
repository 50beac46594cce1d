"""Keep SIGINT from worker processes. Ctrl-C reaches them too, but only the parent handles it.

This module has no slow imports, so that a worker ignores SIGINT before it loads anything else.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from pkgutil import resolve_name


def run_worker_entry_point(entry_point: str, *arguments: object) -> None:
    """Ignore SIGINT, then import `entry_point` (`module:function`) and call it on `arguments`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resolve_name(entry_point)(*arguments)


@contextmanager
def block_sigint() -> Iterator[None]:
    """Block SIGINT in this thread, and so in the workers that it starts. Windows has no mask."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
