"""The directory of project files, each of which is an SQLite database."""

import os
import re
import secrets
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from decifra.errors import DecifraError
from decifra.web.migration import migrate_from_format_1
from decifra.web.project import TABLES_SCHEMA, NotFoundError, Project
from decifra.web.state import ProjectItem, create_unique_name

FORMAT_VERSION = 2
PROJECT_SUFFIX = ".decifra"
_APPLICATION_ID = 0x44434652  # "DCFR"
_LOCK_TIMEOUT_SECONDS = 60
_MAX_SLUG_LENGTH = 40
_MAX_LISTED_TEXTS = 3
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    {TABLES_SCHEMA}
    COMMIT;
"""


class _StateSummary(BaseModel):
    """The fields of a state that the list of projects shows. Every format version has them."""

    title: str = "Untitled"
    texts: list[ProjectItem] = []
    pins: dict[str, str | None] = {}


class ProjectStore:
    """A directory of project files, which is created if it does not exist."""

    def __init__(self, directory: Path) -> None:
        try:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DecifraError(
                f"{directory}: cannot hold projects ({error.strerror}); "
                "choose another directory with --projects"
            ) from None
        self.directory = directory.resolve()
        self._removed_directory = self.directory / "removed"

    @contextmanager
    def create_project(self, title: str) -> Iterator[tuple[str, Project]]:
        """Yield the name of a new project and the project. If the block fails, no file remains."""
        with self.create_temporary_path() as temporary_path:
            with _translate_errors(title), closing(sqlite3.connect(temporary_path)) as connection:
                connection.executescript(_SCHEMA)
            path = _create_project_path(self.directory, title)
            with _open_file(temporary_path, title, write=True) as project:
                yield path.stem, project
            _move_file(temporary_path, path)

    @contextmanager
    def create_temporary_path(self) -> Iterator[Path]:
        """Yield an unused path in the directory. A file that remains there is deleted."""
        path = self.directory / f".{secrets.token_hex(8)}.tmp"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def import_project(self, temporary_path: Path, file_name: str) -> str:
        """Verify the uploaded project `file_name`, move it into the store, and return its name."""
        with _open_file(temporary_path, file_name, write=True) as project:
            project.check_integrity()
            state = project.read_state()
            if not state.texts:
                raise DecifraError(f"{file_name}: the project is empty or damaged")
            state.title = self.create_unique_title(state.title)
            project.amend_step(state)
        path = _create_project_path(self.directory, state.title)
        _move_file(temporary_path, path)
        return path.stem

    @contextmanager
    def open_project(self, name: str, *, write: bool = False) -> Iterator[Project]:
        """Yield the project `name` in a transaction, which is committed if the block succeeds."""
        path = _find_project_path(self.directory, name)
        with _open_file(path, path.name, write=write) as project:
            yield project

    def create_unique_title(self, title: str) -> str:
        """Return `title`, with a number if another project has it."""
        return create_unique_name(title, (entry.get("title", "") for entry in self.list_projects()))

    def list_projects(self, *, is_removed: bool = False) -> list[dict[str, Any]]:
        """Describe each project, newest first. An unreadable file's entry has an `error`."""
        directory = self._removed_directory if is_removed else self.directory
        entries = map(_describe_file, directory.glob(f"*{PROJECT_SUFFIX}"))
        return sorted(entries, key=lambda entry: -entry.get("modified_time", 0))

    def remove_project(self, name: str) -> None:
        """Move the project `name` into the subdirectory `removed`, so that it can be restored."""
        _move_project(self.directory, self._removed_directory, name)

    def restore_project(self, name: str) -> None:
        """Move the removed project `name` back."""
        _move_project(self._removed_directory, self.directory, name)


def _create_project_path(directory: Path, title: str) -> Path:
    slug = "-".join(re.findall("[a-z0-9]+", title.lower()))[:_MAX_SLUG_LENGTH] or "project"
    return directory / f"{slug}-{secrets.token_hex(4)}{PROJECT_SUFFIX}"


def _find_project_path(directory: Path, name: str) -> Path:
    """Return the path of the project `name`, which must be a regular file in `directory`."""
    file_name = f"{name}{PROJECT_SUFFIX}"
    path = directory / file_name
    if path.name != file_name or path.is_symlink() or not path.is_file():
        raise NotFoundError(f"There is no project named {name!r}.")
    return path


def _move_project(source_directory: Path, target_directory: Path, name: str) -> None:
    """Move a project's file. It gets a new name if `target_directory` has one of its name."""
    path = _find_project_path(source_directory, name)
    target = target_directory / path.name
    if target.exists(follow_symlinks=False):
        target = _create_project_path(target_directory, name)
    _move_file(path, target)


def _move_file(path: Path, target: Path) -> None:
    with _translate_errors(target.name):
        target.parent.mkdir(exist_ok=True)
        path.rename(target)


def _describe_file(path: Path) -> dict[str, Any]:
    """Return the entry of `list_projects` for `path`, without modifying the file."""
    try:
        _find_project_path(path.parent, path.stem)
        with _begin_transaction(path, path.name, write=False) as connection:
            summary = Project(connection).read_state_as(_StateSummary)
            modified_time = path.stat().st_mtime
    except NotFoundError:
        return {"name": path.stem, "error": f"{path.name}: a symbolic link, or not a file"}
    except DecifraError as error:
        return {"name": path.stem, "error": str(error)}
    return {
        "name": path.stem,
        "modified_time": modified_time,
        "title": summary.title,
        "text_count": len(summary.texts),
        "text_names": [text.name for text in summary.texts[:_MAX_LISTED_TEXTS]],
        "pin_count": len(summary.pins),
    }


@contextmanager
def _open_file(path: Path, label: str, *, write: bool) -> Iterator[Project]:
    """Yield the project at `path` in the current format. Error messages start with `label`."""
    with _begin_transaction(path, label, write=write) as connection:
        if _read_format_version(connection) == FORMAT_VERSION:
            yield Project(connection)
            return
        if not write and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
            with closing(sqlite3.connect(":memory:")) as memory_connection:
                memory_connection.deserialize(connection.serialize())
                _upgrade_format(memory_connection)
                yield Project(memory_connection)
            return
    with _begin_transaction(path, label, write=True) as connection:
        _upgrade_format(connection)
    with _begin_transaction(path, label, write=write) as connection:
        yield Project(connection)


@contextmanager
def _begin_transaction(path: Path, label: str, *, write: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection to a project of any supported format, and commit if the block succeeds."""
    uri = f"{path.as_uri()}?mode=rw"  # a file that has just been removed must not be created
    with (
        _translate_errors(label),
        closing(
            sqlite3.connect(uri, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None, uri=True)
        ) as connection,
    ):
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        # A view or a trigger in a file from elsewhere could make any statement run for ever.
        has_code = connection.execute(
            "SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')"
        ).fetchone()
        if has_code or connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise DecifraError(f"{label}: not a decifra project")
        if (version := _read_format_version(connection)) > FORMAT_VERSION:
            raise DecifraError(
                f"{label}: saved by a later decifra (format version {version}, but at most "
                f"{FORMAT_VERSION} is supported); upgrade to open it"
            )
        yield connection
        connection.execute("COMMIT")


def _read_format_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _upgrade_format(connection: sqlite3.Connection) -> None:
    """Migrate the project to `FORMAT_VERSION`, unless another request has done so already."""
    if _read_format_version(connection) < FORMAT_VERSION:
        migrate_from_format_1(Project(connection))
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


@contextmanager
def _translate_errors(label: str) -> Iterator[None]:
    """Convert storage and parsing errors in the block to a `DecifraError` that names `label`."""
    try:
        yield
    except (sqlite3.Error, zlib.error, OSError) as error:
        raise DecifraError(f"{label}: cannot be read or saved ({error})") from None
    except ValidationError, UnicodeDecodeError:
        raise DecifraError(f"{label}: the project is damaged") from None
