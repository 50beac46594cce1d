"""The command `decifra serve`."""

import threading
from pathlib import Path
from typing import Annotated
lazy import webbrowser

import typer

from decifra.cli.console import print_error, print_text
lazy from decifra.web.access_control import Credentials
lazy from decifra.web.server import run_server


def run_serve(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="By default 8765, or any free port."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    projects_directory: Annotated[
        Path | None,
        typer.Option(
            "--projects",
            metavar="DIRECTORY",
            envvar="DECIFRA_PROJECTS",
            help="Where projects are stored.  [default: your data directory]",
        ),
    ] = None,
) -> None:
    """Open the workbench, where you and the solver finish a cipher together.

    Example: decifra serve --port 9000 --no-browser
    """

    def announce_address(credentials: Credentials) -> None:
        print_text(credentials.build_url())
        print_error("the workbench is at the address above; Ctrl-C ends it")
        if browser:
            url = credentials.build_url(credentials.one_time_token)
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    run_server(projects_directory, port, announce_address)
