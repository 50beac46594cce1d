"""Show on a terminal that tables are being built or kernels compiled."""

import contextlib
import sys

from decifra.build_progress import listen_for_builds


def show_build_status() -> contextlib.AbstractContextManager[None]:
    """Return a context in which each build shows one line on a terminal, and erases it again."""
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    shown_length = 0

    def replace_line(status: str | None) -> None:
        nonlocal shown_length
        line = f"decifra: {status}" if status else ""
        with contextlib.suppress(OSError):
            print(f"\r{' ' * shown_length}\r{line}", end="", file=sys.stderr, flush=True)
        shown_length = len(line)

    return listen_for_builds(replace_line)
