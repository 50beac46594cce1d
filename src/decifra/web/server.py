"""The entry point of `decifra serve`: a Uvicorn server on the loopback interface."""

import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn
from platformdirs import user_data_path

from decifra.errors import DecifraError
from decifra.web.access_control import Credentials
from decifra.web.app import create_app
from decifra.web.store import ProjectStore
from decifra.web.workbench import Workbench

DEFAULT_PORT = 8765
_SHUTDOWN_TIMEOUT_SECONDS = 3


def run_server(
    directory: Path | None, port: int | None, on_ready: Callable[[Credentials], None]
) -> None:
    """Serve the projects in `directory` until the process is interrupted.

    `directory` defaults to one in the user's data directory. `on_ready` is called as soon as
    the port accepts connections.
    """
    store = ProjectStore(directory or user_data_path("decifra", appauthor=False) / "projects")
    with create_listening_socket(port) as listener, closing(Workbench(store)) as workbench:
        credentials = Credentials(port=listener.getsockname()[1])
        config = uvicorn.Config(
            create_app(workbench, credentials),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        with suppress(KeyboardInterrupt):
            on_ready(credentials)
            uvicorn.Server(config).run([listener])


def create_listening_socket(port: int | None) -> socket.socket:
    """Listen on `port` of 127.0.0.1. None means `DEFAULT_PORT`, or else any free port."""
    try:
        listener = socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return create_listening_socket(0)
        raise DecifraError(f"port {port} cannot be used ({error.strerror})") from None
    # With Nagle's algorithm, each response would be delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
