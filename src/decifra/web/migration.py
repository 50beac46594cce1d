"""The migration of projects from format 1, in which texts, keys and images had only indices."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Self

from pydantic import BaseModel, Field, model_validator

from decifra.web.page_images import PageNames, find_named_page, read_page_names
from decifra.web.project import Project
from decifra.web.state import (
    Attachment,
    BlobHash,
    KeyRanking,
    ProjectItem,
    ProjectState,
    RankedKey,
)

_ID_LENGTH = 12


class _Format1RankedKey(BaseModel):
    key: Attachment
    score: float
    language: str
    opens: bool


class _Format1Plaintext(BaseModel):
    text: int  # the index of the text that it deciphers
    blob: BlobHash | None


class _Format1State(ProjectState):
    """The current fields, with those that format 2 has moved into the texts."""

    ranking: list[_Format1RankedKey] = Field(default_factory=list)
    plaintext: _Format1Plaintext | None = None

    @model_validator(mode="after")
    def check_text_index(self) -> Self:
        if self.plaintext and not 0 <= self.plaintext.text < len(self.texts):
            raise ValueError(f"plaintext.text is out of range, got {self.plaintext.text}")
        return self


def migrate_from_format_1(project: Project) -> None:
    """Convert every step of `project`, so that its undo and redo history is kept too."""

    @cache
    def get_page_names(source: BlobHash) -> PageNames:
        return read_page_names(project.read_text(source))

    def convert_state(state_json: str) -> ProjectState:
        old_state = _Format1State.model_validate_json(state_json)
        state = ProjectState(**vars(old_state))
        for items in (state.texts, state.keys, state.images):
            _assign_ids(items)
        key_ids = {(key.name, key.blob): key.id for key in state.keys}
        if state.key:
            state.key.id = key_ids.get((state.key.name, state.key.blob), "")
        if old_state.plaintext:
            state.texts[old_state.plaintext.text].plaintext = old_state.plaintext.blob
        if old_state.ranking and state.texts:
            entries = [
                RankedKey(key_id=key_ids.get((entry.key.name, entry.key.blob), ""), **vars(entry))
                for entry in old_state.ranking
            ]
            ranking = KeyRanking(entries=entries, is_text_unknown=len(state.texts) > 1)
            state.texts[0].ranking = project.write_blob(ranking)
        for page, image in enumerate(state.images, 1):
            page_names = ((text.id, get_page_names(text.source)) for text in state.texts)
            if location := find_named_page(image.name, page_names):
                image.text_id, image.page = location
            elif len(state.texts) == 1:
                image.text_id, image.page = state.texts[0].id, page
        return state

    project.convert_steps(convert_state)


def _assign_ids(items: Sequence[ProjectItem]) -> None:
    """Derive each ID from the item's name and its number among equal names, as in every step."""
    name_counts: Counter[str] = Counter()
    for item in items:
        name_counts[item.name] += 1
        item.id = sha256(f"{name_counts[item.name]} {item.name}".encode()).hexdigest()[:_ID_LENGTH]
