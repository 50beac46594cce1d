"""Show a search's progress on a terminal, and let Ctrl-C end it with the best key so far."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

lazy from rich import progress as rich_progress
lazy from rich.console import Console
lazy from rich.table import Column

from decifra.build_progress import listen_for_builds
from decifra.cli.console import escape_control_characters
lazy from decifra.api.solution import Progress

_DISPLAY_DELAY_SECONDS = 1.0  # A faster search shows nothing, and never imports Rich.
_REFRESH_INTERVAL_SECONDS = 0.2
_MAX_PREVIEW_LENGTH = 120  # characters of the best plaintext


class SearchMonitor:
    """Provides the `progress` and `cancel` arguments of `solve` for an interactive command."""

    def __init__(self) -> None:
        self.cancel_event = threading.Event()
        self._latest_progress: Progress | None = None
        self._build_status: str | None = None

    def record_progress(self, progress: Progress) -> None:
        """Store the best key so far. The search calls this from any thread."""
        self._latest_progress = progress

    @contextmanager
    def monitor_search(self, label: str) -> Iterator[None]:
        """Handle SIGINT during one search, and show its progress under `label` on a terminal."""
        self._latest_progress = self._build_status = None
        with ExitStack() as stack:
            previous_handler = signal.getsignal(signal.SIGINT)
            if callable(previous_handler) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, partial(self._handle_sigint, previous_handler))
                stack.callback(signal.signal, signal.SIGINT, previous_handler)
            if sys.stderr.isatty():
                stack.enter_context(listen_for_builds(self._record_build_status))
                finished = threading.Event()
                display_thread = threading.Thread(
                    target=self._display_progress, args=(label, finished), daemon=True
                )
                display_thread.start()
                stack.callback(display_thread.join)
                stack.callback(finished.set)
            yield

    def _record_build_status(self, status: str | None) -> None:
        self._build_status = status

    def _describe_progress(self, label: str) -> str:
        if status := self._build_status:
            return f"{label}: {status}"
        if progress := self._latest_progress:
            preview = progress.plaintext[:_MAX_PREVIEW_LENGTH]
            return f"Ctrl-C stops. Best so far ({progress.language}): {preview}"
        return f"{label}: searching"

    def _handle_sigint(self, previous_handler: Callable[..., object], *arguments: object) -> None:
        """Cancel the search. Without a key to show, or the second time, end the program."""
        if self._latest_progress is None or self.cancel_event.is_set():
            previous_handler(*arguments)
        self.cancel_event.set()

    def _display_progress(self, label: str, finished: threading.Event) -> None:
        if finished.wait(_DISPLAY_DELAY_SECONDS):
            return
        display = rich_progress.Progress(
            rich_progress.SpinnerColumn(),
            rich_progress.TimeElapsedColumn(),
            rich_progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=Console(stderr=True),
            transient=True,
            expand=True,
        )
        with display:
            task = display.add_task(escape_control_characters(self._describe_progress(label)))
            while not finished.wait(_REFRESH_INTERVAL_SECONDS):
                description = escape_control_characters(self._describe_progress(label))
                display.update(task, description=description)
