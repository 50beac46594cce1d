"""Edits of the project's settings, and of its texts, keys and images as wholes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from decifra.analysis.families import Family
from decifra.api.text_pairs import MAX_PLAINTEXT_LENGTH
from decifra.errors import DecifraError
from decifra.models.registry import require_shipped_language
from decifra.web.edits.fields import ShortText, TextRequest
from decifra.web.edits.sources import segment_texts_again
from decifra.web.page_images import assign_next_page
from decifra.web.project import ConflictError, Project
from decifra.web.state import BlobHash, ItemId, ProjectState, get_item

_DESCRIPTION_BY_SETTING = {"reruns_after_edit": "solving after edits"}


class ChangeSettings(BaseModel):
    """Changes the settings that the request contains, and no others."""

    kind: Literal["settings"]
    title: ShortText = ""
    language: ShortText | None = None
    year: Annotated[int, Field(ge=1, le=2100)] | None = None
    boundary: ShortText | None = None
    family: Family | None = None
    reruns_after_edit: bool = True

    def apply(self, project: Project, state: ProjectState) -> str:
        field_names = sorted(self.model_fields_set - {"kind"})
        state.title = self.title.strip() or state.title
        if "language" in field_names:
            state.language = require_shipped_language(self.language) if self.language else None
        if "year" in field_names:
            state.year = self.year
        if "family" in field_names:
            state.family = self.family
        if "reruns_after_edit" in field_names:
            state.reruns_after_edit = self.reruns_after_edit
        if "boundary" in field_names:
            state.boundary = self.boundary
            segment_texts_again(project, state)
        descriptions = (_DESCRIPTION_BY_SETTING.get(name, name) for name in field_names)
        return f"change the {' and '.join(descriptions)}"


class SetPlaintext(TextRequest):
    """Sets the known plaintext of a text. A blank one removes it.

    The previous plaintext must still have the hash `expected_hash`.
    """

    kind: Literal["plaintext"]
    expected_hash: BlobHash | None = None
    plaintext: str = Field(max_length=MAX_PLAINTEXT_LENGTH)

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        if text.plaintext != self.expected_hash:
            raise ConflictError("The plaintext was changed elsewhere while you were typing.")
        text.plaintext = project.write_blob(self.plaintext) if self.plaintext.strip() else None
        return f"change the plaintext of {text.name}"


class MoveImage(TextRequest):
    """Assigns an image to `page` of a text, by default to its first page without an image."""

    kind: Literal["move_image"]
    image_id: ItemId
    page: Annotated[int, Field(ge=1)] | None = None

    def apply(self, project: Project, state: ProjectState) -> str:
        image, text = get_item(state.images, self.image_id, "image"), state.get_text(self.text_id)
        image.text_id, image.page = text.id, self.page
        if self.page is None:
            assign_next_page(image, text, state)
        return f"move {image.name} to page {image.page} of {text.name}"


class RemoveItem(BaseModel):
    """Removes an image, a key, or a text with its images."""

    kind: Literal["remove"]
    collection: Literal["texts", "images", "keys"]
    item_id: ItemId

    def apply(self, project: Project, state: ProjectState) -> str:
        items = getattr(state, self.collection)
        item = get_item(items, self.item_id, self.collection.removesuffix("s"))
        if self.collection == "texts" and len(items) == 1:
            raise DecifraError(f"{item.name} cannot be removed: it is the only transcription.")
        items.remove(item)
        if self.collection == "texts":
            state.images = [image for image in state.images if image.text_id != item.id]
        return f"remove {item.name}"
