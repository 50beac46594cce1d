"""The loop over a command's input files, and the reporting of their errors.

A file that cannot be used stops no other file. It gets a line on standard error and, with `--json`,
a `{"file", "error"}` record at its position, and the command ends with status 1.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, Self

import typer

from decifra.cli.console import print_error, print_json, print_text
from decifra.errors import DecifraError


class JsonResult(Protocol):
    """A result of the API."""

    def to_json(self) -> dict[str, Any]: ...


class FileLoop:
    """A context that processes files, and exits with status 1 at its end if any failed.

    Work that follows the loop, such as writing a summary, belongs inside the context.
    `write_record` receives the error records if `as_json` is set.
    """

    def __init__(
        self, as_json: bool, write_record: Callable[[dict[str, Any]], None] = print_json
    ) -> None:
        self._as_json, self._write_record = as_json, write_record
        self._has_failed = self._has_printed_block = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_details: object) -> None:
        if self._has_failed and exception_type is None:
            raise typer.Exit(1)

    def process_files[Result](
        self, files: Iterable[str], process_file: Callable[[str], Result]
    ) -> Iterator[tuple[str, Result]]:
        """Yield each of `files` with its result. Report and skip any that raises `DecifraError`."""
        for file in files:
            try:
                result = process_file(file)
            except DecifraError as error:
                self._has_failed = True
                print_error(str(error))
                if self._as_json:
                    self._write_record(_create_error_record(file, error))
            else:
                yield file, result

    def print_block(self, text: str) -> None:
        """Print one file's `text`, after a blank line unless it is the first."""
        print_text(f"\n{text}" if self._has_printed_block else text)
        self._has_printed_block = True


def print_file_results[Result: JsonResult](
    files: Iterable[str],
    process_file: Callable[[str], Result],
    format_result: Callable[[Result], str],
    as_json: bool,
) -> None:
    """Print the result of `process_file` for each of `files`, as JSON or by `format_result`."""
    with FileLoop(as_json) as loop:
        for _, result in loop.process_files(files, process_file):
            if as_json:
                print_json(result.to_json())
            else:
                loop.print_block(format_result(result))


@contextmanager
def fail_all_files_on_error(files: Iterable[str], as_json: bool) -> Iterator[None]:
    """Exit with status 1 on a `DecifraError` in a step that all `files` depend on.

    The message is printed once, and with `as_json` each file also gets its error record.
    """
    try:
        yield
    except DecifraError as error:
        print_error(str(error))
        if as_json:
            for file in files:
                print_json(_create_error_record(file, error))
        raise typer.Exit(1) from None


def expand_directories(paths: Iterable[str]) -> Iterator[str]:
    """Yield `paths`, with each directory replaced by the visible .txt files in and below it.

    A directory without any is yielded itself, so that it fails like any other unusable file.
    """
    for path in paths:
        if not path or not Path(path).is_dir():
            yield path
            continue
        text_files = [
            str(file)
            for file in sorted(Path(path).rglob("*.txt", case_sensitive=False))
            if file.is_file()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not text_files:
            print_error(f"{path}: there are no .txt files in this directory")
        yield from text_files or [path]


def _create_error_record(file: str, error: DecifraError) -> dict[str, Any]:
    return {"file": file, "error": str(error)}
