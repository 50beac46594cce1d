"""A study's SQLite database: its design, its ciphers and the result of each attack.

A transaction is complete or absent after any crash, and the primary key admits an attack only once.
Records are stored by position, so the field order of the named tuples is part of the format.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from pydantic import Json, TypeAdapter, ValidationError

from decifra.errors import DecifraError
from decifra.study.ciphers import StudyCipher
from decifra.study.settings import StudySettings
from decifra.study.split import list_attacking_models

DATABASE_NAME = "study.sqlite"
MODEL_DIRECTORY_NAME = "models"
FORMAT_VERSION = 1
_LOCK_NAME = ".lock"
_LOCK_TIMEOUT_SECONDS = 1
_BUSY_TIMEOUT_SECONDS = 60  # for another connection's transaction
_DEFAULT_RELEASE = "0.1.0"  # of a study without the table `release`
_APPLICATION_ID = 0x44434652  # "DCFR"
_SCHEMA = (
    "CREATE TABLE design (settings, corpus, periods, models)",
    """CREATE TABLE ciphers (id INTEGER PRIMARY KEY, period, length, homophones, number, document,
        seed, plaintext, cipher)""",
    """CREATE TABLE attacks (cipher, solver, model, ngram, correct, cost, steps, cpu_seconds,
        PRIMARY KEY (cipher, solver, model, ngram)) WITHOUT ROWID""",
)


class PeriodSummary(NamedTuple):
    """A period's alphabet and the size of its held-out text."""

    letter_frequencies: dict[str, float]
    held_out_document_count: int
    held_out_letter_count: int


class ModelSummary(NamedTuple):
    """A model's file and the size of its training text."""

    relative_path: str  # within the study's directory
    document_count: int
    letter_count: int


@dataclass(frozen=True)
class StudyDesign:
    """What is fixed when a study starts. `periods` and `models` are keyed by name."""

    settings: StudySettings
    periods: dict[str, PeriodSummary]
    models: dict[str, ModelSummary]


class Attack(NamedTuple):
    """The primary key of one run of a solver on a cipher."""

    cipher_index: int
    solver: str
    model_name: str
    order: int


class AttackResult(NamedTuple):
    """The measurements of one attack."""

    correct_count: int  # letters
    cost: float  # nats a letter: the description length under the model and the key found
    step_count: int
    cpu_seconds: float


class StudyStore:
    """Reads and writes one study through an open `connection`. Use `open_store` to create it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def initialize(
        self, design: StudyDesign, corpus_checksum: str, ciphers: Iterable[StudyCipher]
    ) -> None:
        """Create the tables, and store `design` and `ciphers`, in one transaction."""
        design_row = (
            design.settings.model_dump_json(),
            corpus_checksum,
            json.dumps(design.periods),
            json.dumps(design.models),
        )
        cipher_rows = ((index, *cipher) for index, cipher in enumerate(ciphers))
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _SCHEMA:
                connection.execute(statement)
            connection.execute("INSERT INTO design VALUES (?,?,?,?)", design_row)
            connection.executemany("INSERT INTO ciphers VALUES (?,?,?,?,?,?,?,?,?)", cipher_rows)

    def is_initialized(self) -> bool:
        """Return whether the database has any tables."""
        return bool(self._fetch_row("SELECT count(*) FROM sqlite_master")[0])

    def read_corpus_checksum(self) -> str:
        """Return the checksum of the corpus from which the study was built."""
        return str(self._fetch_row("SELECT corpus FROM design")[0])

    def read_release(self) -> str:
        """Return the version of decifra that ran the stored attacks."""
        has_table = self._fetch_row("SELECT 1 FROM sqlite_master WHERE name = 'release'")
        row = has_table and self._fetch_row("SELECT name FROM release")
        return str(row[0]) if row else _DEFAULT_RELEASE

    def write_release(self, release: str) -> None:
        """Record `release` as the version of decifra that runs the attacks."""
        with self._connection as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS release (name)")
            connection.execute("DELETE FROM release")
            connection.execute("INSERT INTO release VALUES (?)", [release])

    def read_design(self) -> StudyDesign:
        """Return the validated design."""
        row = self._fetch_row("SELECT settings, periods, models FROM design")
        settings, periods, models = _validate_stored(tuple[Json[Any], Json[Any], Json[Any]], row)
        fields = {"settings": settings, "periods": periods, "models": models}
        return _validate_stored(StudyDesign, fields)

    def read_contents(self) -> tuple[StudyDesign, list[StudyCipher], dict[Attack, AttackResult]]:
        """Return the design, ciphers and results.

        They are checked against each other, because SQLite does not detect damage within a row.
        """
        design = self.read_design()
        cipher_rows = self._connection.execute("SELECT * FROM ciphers ORDER BY id")
        ciphers = _validate_stored(list[StudyCipher], [row[1:] for row in cipher_rows])
        attack_rows = self._connection.execute("SELECT * FROM attacks")
        key_length = len(Attack._fields)
        results = _validate_stored(
            dict[Attack, AttackResult], {row[:key_length]: row[key_length:] for row in attack_rows}
        )
        if not _is_consistent(design, ciphers, results):
            raise _CorruptDatabaseError
        return design, ciphers, results

    def add_results(self, results: Mapping[Attack, AttackResult]) -> None:
        """Store `results` in one transaction. An attack that is already stored is ignored."""
        rows = ((*attack, *result) for attack, result in results.items())
        with self._connection as connection:
            connection.executemany("INSERT OR IGNORE INTO attacks VALUES (?,?,?,?,?,?,?,?)", rows)

    def _fetch_row(self, query: str) -> Any:
        return self._connection.execute(query).fetchone()


class _CorruptDatabaseError(sqlite3.DatabaseError):
    """Stored values are invalid. `open_store` reports this like any SQLite error."""

    def __str__(self) -> str:
        return "the file is damaged"


def _validate_stored[Value](expected_type: type[Value], value: object) -> Value:
    try:
        return TypeAdapter(expected_type).validate_python(value)
    except ValidationError:
        raise _CorruptDatabaseError from None


def _is_consistent(
    design: StudyDesign, ciphers: list[StudyCipher], attacks: Iterable[Attack]
) -> bool:
    """Return whether every name and index in `ciphers` and `attacks` exists in `design`."""
    settings = design.settings
    models_by_period = {
        period: list_attacking_models(settings, design.models, period) for period in design.periods
    }
    return (
        list(models_by_period) == settings.period_names
        and all(name in design.models for names in models_by_period.values() for name in names)
        and all(
            cipher.period in models_by_period
            and cipher.length == len(cipher.plaintext) == len(cipher.ciphertext.split()) > 0
            for cipher in ciphers
        )
        and all(
            0 <= cipher_index < len(ciphers)
            and solver in settings.solvers
            and model_name in models_by_period[ciphers[cipher_index].period]
            and order in settings.orders
            for cipher_index, solver, model_name, order in attacks
        )
    )


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create the study's `directory`, and exclude other runs. The lock ends with the process."""
    with ExitStack() as stack:
        try:
            directory.mkdir(parents=True, exist_ok=True)
            (directory / DATABASE_NAME).touch()  # This file marks the directory as a study's.
            (directory / MODEL_DIRECTORY_NAME).mkdir(exist_ok=True)
            stack.enter_context(FileLock(directory / _LOCK_NAME, timeout=_LOCK_TIMEOUT_SECONDS))
        except Timeout:
            raise DecifraError(
                f"{directory}: another run is working here; --report-only reports its results"
            ) from None
        except OSError as error:
            cause = error.strerror or error
            raise DecifraError(f"{directory}: cannot be written ({cause})") from None
        yield


@contextmanager
def open_store(directory: Path) -> Iterator[StudyStore]:
    """Open the database in `directory`. SQLite errors within the context raise `DecifraError`."""
    path = directory / DATABASE_NAME
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)) as connection:
            store = StudyStore(connection)
            application_id, format_version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if store.is_initialized() and application_id != _APPLICATION_ID:
                raise DecifraError(f"{path}: this is not a decifra study")
            if format_version > FORMAT_VERSION:
                raise DecifraError(
                    f"{path}: study format {format_version} needs a newer decifra; "
                    f"this one reads up to format {FORMAT_VERSION}"
                )
            yield store
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise DecifraError(f"{path}: the results cannot be read or written ({error})") from None
