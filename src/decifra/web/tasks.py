"""The requests that the server sends to the worker process, and their results."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from decifra.documents import Document
from decifra.keys import Key
from decifra.web.project import BlobReader, Project
from decifra.web.project_key import parse_attached_key
from decifra.web.segmentation import parse_source
from decifra.web.state import (
    BlobHash,
    HeldOutCheck,
    ItemId,
    KeyRanking,
    Method,
    MethodResult,
    ProjectState,
    SegmentedText,
)

type Survey = Literal["match", "group", "validate"]  # its result is stored, but is no reading
type TaskQuery = Literal["analyse", "scribal_errors"]  # on one text; its answer is not stored
type Action = Method | Survey | TaskQuery
type ProgressReport = dict[str, Any]  # JSON: the language and the values of the best candidate


@dataclass(frozen=True)
class Task(BlobReader):
    """A picklable request for the worker, which has no access to the project's file."""

    action: Action
    state: ProjectState
    blobs: dict[BlobHash, str]  # only the worker parses them, so that an edit need not wait
    previous_result: MethodResult | None = None  # to continue from, after an edit

    def read_text(self, blob_hash: BlobHash) -> str:
        return self.blobs[blob_hash]

    @cached_property
    def segmented_texts(self) -> list[SegmentedText]:
        """The stored segmentation of each text."""
        return [self.read_model(SegmentedText, text.sheet) for text in self.state.texts]

    @cached_property
    def pins(self) -> dict[str, str | None]:
        """The pins of the codes that occur in the stored segmentations."""
        codes = {code for text in self.segmented_texts for _, code in text.symbols}
        return {code: value for code, value in self.state.pins.items() if code in codes}

    def parse_documents(self) -> list[Document]:
        """Parse each text, with the repair rules."""
        state = self.state
        return [parse_source(self.blobs[text.source], text, state) for text in state.texts]

    def parse_key(self) -> Key | None:
        """Parse the selected key, if there is one."""
        return parse_attached_key(self, self.state.key) if self.state.key else None

    def list_plaintexts(self) -> list[str | None]:
        """Return the known plaintext of each text, or None."""
        return [text.plaintext and self.blobs[text.plaintext] for text in self.state.texts]

    def get_settings(self) -> dict[str, Any]:
        """Return the keyword arguments that `solve`, `decode` and `validate` share."""
        state = self.state
        return {"language": state.language, "year": state.year, "boundary": state.boundary}


class TaskControl(NamedTuple):
    """The worker's channels for one running task."""

    report_progress: Callable[[ProgressReport], None]
    cancel: threading.Event


@dataclass(frozen=True)
class TaskResult:
    """The result of a task. Only the fields for its action are set."""

    method_result: MethodResult | None = None
    # Each text's `SegmentedText` and `StoredReading` as JSON, so that the server only stores them.
    serialized_texts: list[tuple[str, str]] = field(default_factory=list)
    rankings: list[KeyRanking] = field(default_factory=list)  # for each text
    groups: list[list[ItemId]] | None = None
    held_out_check: HeldOutCheck | None = None
    answer: Any = None  # to a query, as JSON


def create_task(
    project: Project, state: ProjectState, action: Action, *, is_rerun: bool = False
) -> Task:
    """Collect the inputs of `action`.

    With `is_rerun`, the task continues from the previous result, unless that was unsolved or the
    settings have changed.
    """
    keys = [state.key, *state.keys] if action in ("match", "group") else [state.key]
    blob_hashes: list[BlobHash | None] = [key.blob for key in keys if key]
    for text in state.texts:
        blob_hashes += [text.source, text.sheet, text.plaintext]
        if action == "scribal_errors":
            blob_hashes += [text.reading, text.text_edits, text.regions, state.finding]
    previous_result = project.read_optional_model(MethodResult, state.finding) if is_rerun else None
    if previous_result and (
        previous_result.verdict == "unsolved" or previous_result.settings != state.format_settings()
    ):
        previous_result = None
    blobs = {blob_hash: project.read_text(blob_hash) for blob_hash in filter(None, blob_hashes)}
    return Task(action, state, blobs, previous_result)
