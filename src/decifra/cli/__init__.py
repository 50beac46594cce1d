"""The command line: argument parsing and display only.

Command modules import the API lazily, so that `--help` loads neither NumPy nor Numba.
"""

import contextlib
import errno
import inspect
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NoReturn
lazy from importlib.metadata import version

import typer

from decifra.cli import (
    align,
    analyse,
    compare,
    convert,
    decode,
    detect,
    edition,
    encrypt,
    evaluate,
    key,
    match,
    models,
    serve,
    solve,
    study,
    validate,
)
from decifra.cli.build_status import show_build_status
from decifra.cli.console import print_error
from decifra.cli.help_format import PlainHelpCommand
from decifra.errors import DecifraError

app = typer.Typer(
    help="Turn a transcription of a historical cipher into a reading.",
    no_args_is_help=True,
    rich_markup_mode=None,  # Plain help prints several times faster.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# A command's docstring is its help text: a summary, a blank line and an example.
_COMMANDS: dict[str, Callable[..., None]] = {
    "solve": solve.run_solve,
    "serve": serve.run_serve,
    "detect": detect.run_detect,
    "evaluate": evaluate.run_evaluate,
    "decode": decode.run_decode,
    "edition": edition.run_edition,
    "match": match.run_match,
    "align": align.run_align,
    "validate": validate.run_validate,
    "compare": compare.run_compare,
    "key": key.run_key,
    "analyse": analyse.run_analyse,
    "encrypt": encrypt.run_encrypt,
    "convert": convert.run_convert,
    "train": models.run_train,
    "models": models.run_models,
    "study": study.run_study_command,
}


def _register_commands() -> None:
    for name, command in _COMMANDS.items():
        summary, _, example = inspect.cleandoc(command.__doc__ or "").partition("\n\n")
        help_text = f"{summary}\n\n\b\n{example}"  # \b stops wrapping, so the example can be copied
        app.command(name, cls=PlainHelpCommand, help=help_text, short_help=summary)(command)


_register_commands()


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("decifra", version("decifra"))
        raise typer.Exit


@app.callback()
def _declare_global_options(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command in `sys.argv`. A failure prints one line and exits with status 1."""
    _configure_standard_streams()
    try:
        try:
            with show_build_status():
                app(prog_name="decifra")
        finally:
            sys.stdout.flush()  # At interpreter exit it would be too late to report a failure.
    except DecifraError as error:
        _exit_with_error(str(error))
    except MemoryError:
        _exit_with_error("there is not enough memory for this job")
    except OSError as error:
        # If standard output failed, the interpreter's final flush would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if _is_broken_pipe(error):
            sys.exit(1)
        details = filter(None, [error.filename, error.strerror or error])
        _exit_with_error(": ".join(map(str, details)))


def _configure_standard_streams() -> None:
    """Write UTF-8 in every locale, and discard the output of a stream that was closed."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or Path(os.devnull).open("w")  # noqa: SIM115 (open until exit)
        setattr(sys, name, stream)
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _is_broken_pipe(error: OSError) -> bool:
    """Return whether `error` means a closed pipe, which Windows reports as `EINVAL`."""
    error_numbers = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)
    return error.errno in error_numbers and not error.filename


def _exit_with_error(message: str) -> NoReturn:
    with contextlib.suppress(OSError):
        print_error(message)
    sys.exit(1)
