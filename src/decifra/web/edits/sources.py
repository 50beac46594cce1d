"""Edits of a transcription: its text, its cleartext tags and the repair rules."""

from typing import Literal

from pydantic import BaseModel

from decifra.api.cleartext import set_aside
from decifra.documents import parse_document
from decifra.documents.repair_rules import parse_repair_rules
from decifra.web.cleartext_tags import set_span_language, tag_range, untag_span
from decifra.web.editions import transfer_text_edits
from decifra.web.edits.fields import Index, LanguageCode, TextRequest
from decifra.web.line_regions import transfer_regions
from decifra.web.project import ConflictError, Project
from decifra.web.segmentation import segment_source
from decifra.web.serialization import transfer_reading
from decifra.web.state import BlobHash, ProjectState, ProjectText, SegmentedText, StoredReading


class TagCleartext(TextRequest):
    """Tags the tokens from `first_offset` to `last_offset`, inclusive, as cleartext."""

    kind: Literal["tag"]
    first_offset: Index
    last_offset: Index
    language: LanguageCode | None = None

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        source = project.read_text(text.source)
        offsets = project.read_model(SegmentedText, text.sheet).offsets
        end_offset = next((offset for offset in offsets if offset > self.last_offset), len(source))
        document = parse_document(source, text.name)
        new_source = tag_range(document, self.first_offset, end_offset, self.language)
        update_source(project, state, text, new_source)
        return "mark cleartext"


class RetagCleartext(TextRequest):
    """Sets the language of the cleartext at `offset` (`retag`), or makes it cipher (`untag`)."""

    kind: Literal["retag", "untag"]
    offset: Index
    language: LanguageCode | None = None

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        # The page also shows the cleartext that the solver has detected without a tag.
        document, _ = set_aside(parse_document(project.read_text(text.source), text.name))
        if self.kind == "untag":
            update_source(project, state, text, untag_span(document, self.offset))
            return "make cleartext cipher"
        update_source(project, state, text, set_span_language(document, self.offset, self.language))
        return "change the cleartext's language"


class ReplaceSource(TextRequest):
    """Replaces a transcription by `source`, provided that its hash is still `expected_hash`."""

    kind: Literal["replace_source"]
    expected_hash: BlobHash
    source: str

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        if text.source != self.expected_hash:
            raise ConflictError("The transcription was changed elsewhere while you were typing.")
        update_source(project, state, text, self.source)
        return "edit the transcription"


class SetRepairs(BaseModel):
    """Replaces the repair rules by `rules`, one on each line."""

    kind: Literal["repairs"]
    rules: str

    def apply(self, project: Project, state: ProjectState) -> str:
        rules = parse_repair_rules([line for line in self.rules.splitlines() if line.strip()])
        state.repairs = list(map(str, rules))
        segment_texts_again(project, state)
        return "change the repair rules"


def segment_texts_again(project: Project, state: ProjectState) -> None:
    """Apply a new boundary or new repair rules to every text."""
    for text in state.texts:
        update_source(project, state, text, project.read_text(text.source))


def update_source(project: Project, state: ProjectState, text: ProjectText, source: str) -> None:
    """Set the source of `text`, segment it again, and transfer its reading and its edits."""
    segmented_text = segment_source(source, text, state)
    if reading := project.read_optional_model(StoredReading, text.reading):
        old_text = project.read_model(SegmentedText, text.sheet)
        text.reading = project.write_blob(transfer_reading(reading, old_text, segmented_text))
    if (old_source := project.read_text(text.source)) != source:
        transfer_text_edits(project, text, old_source, source)
        transfer_regions(project, text, old_source, source)
    text.source = project.write_blob(source)
    text.sheet = project.write_blob(segmented_text)
    text.ranking = None
