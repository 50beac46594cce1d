"""The `decifra` process: a quick start, a quick end, and a quiet Ctrl-C at any point."""

import gc
import os
import signal
import sys
import threading
from _thread import interrupt_main

lazy from decifra import cli

_SIGINT_EXIT_STATUS = 130  # the status that shells give to Ctrl-C
_sigint_received = threading.Event()


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the search has its own threads
    gc.set_threshold(100_000)  # imports make many objects, and no garbage
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _handle_sigint)
    sys.unraisablehook = _handle_unraisable
    try:
        cli.main()
    except BaseException as error:
        # NumPy and Numba turn Ctrl-C into errors of their own.
        if not _sigint_received.is_set() or (isinstance(error, SystemExit) and not error.code):
            raise
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            os._exit(
                _SIGINT_EXIT_STATUS
            )  # Python would wait for threads that compile or build tables
        sys.exit(_SIGINT_EXIT_STATUS)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        gc.freeze()  # or Python spends 0.1 s on collecting Numba's objects before it ends


def _handle_sigint(*_signal: object) -> None:
    _sigint_received.set()
    raise KeyboardInterrupt


def _handle_unraisable(event: sys.UnraisableHookArgs) -> None:
    """A SIGINT that arrives in a finalizer or in an LLVM callback is lost, so raise it again."""
    if event.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, interrupt_main).start()
    elif not _sigint_received.is_set():
        sys.__unraisablehook__(event)


if __name__ == "__main__":
    main()
