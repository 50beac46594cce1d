"""One project's database: the undo history, and the blobs that its steps refer to."""

import hashlib
import re
import sqlite3
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, cast

from pydantic import BaseModel, TypeAdapter

from decifra.errors import DecifraError
from decifra.web.state import BlobHash, ProjectState

type HistoryDirection = Literal["undo", "redo"]

TABLES_SCHEMA = """
    CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE steps (number INTEGER PRIMARY KEY, label TEXT NOT NULL, state TEXT NOT NULL);
    CREATE TABLE head (step INTEGER NOT NULL, revision INTEGER NOT NULL);
    INSERT INTO head VALUES (0, 0);
"""
_COMPRESSION_LEVEL = 1  # the fastest, because every edit waits for it
_BLOB_HASH = re.compile("[0-9a-f]{64}")
_HEAD_ROW = TypeAdapter(tuple[int, int])


class NotFoundError(DecifraError):
    """The project or the blob does not exist."""


class ConflictError(DecifraError):
    """The edit is based on a revision of the project that is out of date."""


class BlobReader(ABC):
    """Read access to blobs, in a project's file or in the copies that a task carries."""

    @abstractmethod
    def read_text(self, blob_hash: BlobHash) -> str: ...

    def read_model[Model: BaseModel](self, model_type: type[Model], blob_hash: BlobHash) -> Model:
        """Parse a blob as `model_type`. The result may be cached, so callers must not modify it."""
        return model_type.model_validate_json(self.read_text(blob_hash))

    def read_optional_model[Model: BaseModel](
        self, model_type: type[Model], blob_hash: BlobHash | None
    ) -> Model | None:
        """Return `read_model(model_type, blob_hash)`, or None if there is no `blob_hash`."""
        return self.read_model(model_type, blob_hash) if blob_hash else None


class Project(BlobReader):
    """A project within one transaction: either all of its changes are saved, or none.

    `step` is the number of the current step, from 1. `revision` increases with each edit, undo
    and redo, and detects an edit from a page that is out of date.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._execute = connection, connection.execute
        head_row = self._execute("SELECT step, revision FROM head").fetchone()
        self.step, self.revision = _HEAD_ROW.validate_python(head_row)

    def read_state(self) -> ProjectState:
        """Return a new copy of the current step's state."""
        return self.read_state_as(ProjectState)

    def read_state_as[Model: BaseModel](self, model_type: type[Model]) -> Model:
        """Parse the current step's state as `model_type`, whose fields must all have defaults."""
        row = self._execute("SELECT state FROM steps WHERE number = ?", [self.step]).fetchone()
        return model_type.model_validate_json(row[0]) if row else model_type()

    def convert_steps(self, convert_state: Callable[[str], ProjectState]) -> None:
        """Replace the state of every step by `convert_state` of its JSON, in order."""
        rows = self._execute("SELECT number, state FROM steps ORDER BY number").fetchall()
        for step, state_json in rows:
            self._write_state(step, convert_state(state_json))

    def get_history_label(self, direction: HistoryDirection) -> str | None:
        """Return the label of the step that an undo or a redo would affect, if there is one."""
        step = self.step + 1 if direction == "redo" else self.step
        row = self._execute("SELECT label FROM steps WHERE number = ?", [step]).fetchone()
        return str(row[0]) if row and step > 1 else None  # the first step cannot be undone

    def check_revision(self, expected_revision: int) -> None:
        """Raise `ConflictError` unless the project is at `expected_revision`."""
        if expected_revision != self.revision:
            raise ConflictError(
                "This project was changed in another tab, so your last edit was not made. "
                "The page now shows the newest state."
            )

    def add_step(self, label: str, state: ProjectState, *, is_user_edit: bool = True) -> None:
        """Append a step after the current one. The redo history and its unused blobs are deleted.

        Only a user's edit increases the revision, so a job's result never causes a conflict.
        """
        redo_rows = self._execute(
            "SELECT state FROM steps WHERE number > ?", [self.step]
        ).fetchall()
        self._execute("DELETE FROM steps WHERE number > ?", [self.step])
        step = self.step + 1
        self._execute("INSERT INTO steps VALUES (?, ?, ?)", [step, label, state.model_dump_json()])
        self._set_head(step, self.revision + 1 if is_user_edit else self.revision)
        for blob_hash in set(_BLOB_HASH.findall(str(redo_rows))):
            self._execute(
                "DELETE FROM blobs WHERE hash = :hash "
                "AND NOT EXISTS (SELECT 1 FROM steps WHERE instr(state, :hash))",
                {"hash": blob_hash},
            )

    def amend_step(self, state: ProjectState) -> None:
        """Replace the current step's state, so that an edit and its rerun are undone together."""
        self._write_state(self.step, state)

    def navigate_history(self, direction: HistoryDirection) -> None:
        """Make the previous or the next step the current one."""
        if self.get_history_label(direction) is None:
            raise DecifraError(f"There is nothing to {direction}.")
        self._set_head(self.step + (1 if direction == "redo" else -1), self.revision + 1)

    def check_integrity(self) -> None:
        """Raise `sqlite3.DatabaseError` with the first fault that SQLite finds in the file."""
        if (message := self._execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(message)

    def serialize_file(self) -> bytes:
        """Return the content of the project's file."""
        return self._connection.serialize()

    def write_blob(self, content: bytes | str | BaseModel) -> BlobHash:
        """Store `content` unless it is stored already, and return its hash."""
        content = content.model_dump_json() if isinstance(content, BaseModel) else content
        data = content.encode(errors="replace") if isinstance(content, str) else content
        blob_hash = hashlib.sha256(data).hexdigest()
        if not self._execute("SELECT 1 FROM blobs WHERE hash = ?", [blob_hash]).fetchone():
            compressed = zlib.compress(data, _COMPRESSION_LEVEL)
            self._execute("INSERT INTO blobs VALUES (?, ?)", [blob_hash, compressed])
        return blob_hash

    def copy_blobs(self, source_project: Project, state: ProjectState) -> None:
        """Store the blobs of `source_project` that `state` refers to."""
        items = (*state.images, *state.keys)
        blob_hashes = [item.blob for item in items]
        for blob_hash in blob_hashes + [h for text in state.texts for h in text.list_blobs()]:
            self.write_blob(source_project.read_bytes(blob_hash))

    def read_bytes(self, blob_hash: BlobHash) -> bytes:
        return zlib.decompress(self._read_compressed(blob_hash))

    def read_text(self, blob_hash: BlobHash) -> str:
        return self.read_bytes(blob_hash).decode()

    def read_model[Model: BaseModel](self, model_type: type[Model], blob_hash: BlobHash) -> Model:
        return cast(Model, _parse_model(model_type, self._read_compressed(blob_hash)))

    def _read_compressed(self, blob_hash: BlobHash) -> bytes:
        # In a damaged file, `data` may have any type.
        row = self._execute(
            "SELECT CAST(ifnull(data, '') AS BLOB) FROM blobs WHERE hash = ?", [blob_hash]
        ).fetchone()
        if not row:
            raise NotFoundError(f"The project has no blob with the hash {blob_hash!r}.")
        return bytes(row[0])

    def _write_state(self, step: int, state: ProjectState) -> None:
        self._execute(
            "UPDATE steps SET state = ? WHERE number = ?", [state.model_dump_json(), step]
        )

    def _set_head(self, step: int, revision: int) -> None:
        self.step, self.revision = step, revision
        self._execute("UPDATE head SET step = ?, revision = ?", [step, revision])


@lru_cache(maxsize=16)
def _parse_model(model_type: type[BaseModel], compressed: bytes) -> BaseModel:
    return model_type.model_validate_json(zlib.decompress(compressed))
