"""Reports the slow work that fills the cache, so that an interface can show its progress."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

type BuildListener = Callable[[str | None], None]  # gets a status, or None once nothing is built

_lock = threading.Lock()
_listeners: list[BuildListener] = []  # only the last one is called
_active_descriptions: list[str] = []
_started_count = 0


@contextmanager
def listen_for_builds(listener: BuildListener) -> Iterator[None]:
    """Call `listener`, from any thread, whenever a build starts or ends inside this context."""
    with _lock:
        _listeners.append(listener)
    try:
        yield
    finally:
        with _lock:
            _listeners.remove(listener)


@contextmanager
def report_build(description: str) -> Iterator[None]:
    """Mark the enclosed work as one build. Builds may nest, and may run on several threads."""
    global _started_count
    with _lock:
        _started_count += 1
        _active_descriptions.append(description)
        _notify_listener()
    try:
        yield
    finally:
        with _lock:
            _active_descriptions.remove(description)
            _notify_listener()


def _notify_listener() -> None:
    status = None
    if _active_descriptions:
        status = f"{_active_descriptions[-1]}, needed only once (step {_started_count})"
    if _listeners:
        _listeners[-1](status)
