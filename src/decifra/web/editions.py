"""The edition of a text: its reading with the emendations and the changes typed in the Reading tab.

An emendation of a token is stored with the text, where the interlinear view finds it. All other
changes are stored in a blob.
"""

from dataclasses import replace

from decifra.api.edition import find_result_model
from decifra.edition import Edition, TextEdit
from decifra.keys import UNKNOWN, Key
from decifra.reports.interlinear import format_value
from decifra.web.edited_results import list_emendations, load_pinned_decipherment
from decifra.web.offset_mapping import transfer_edits
from decifra.web.project import BlobReader, Project
from decifra.web.state import DetachedEdit, Emendation, ProjectState, ProjectText, StoredTextEdits


def load_edition(
    blobs: BlobReader, state: ProjectState, text: ProjectText, key: Key | None = None
) -> Edition:
    """Return the edition of `text`. `key` is the current key, if the caller has it already."""
    result = load_pinned_decipherment(blobs, state, text, key)
    stored_edits = _read_text_edits(blobs, text).edits
    edits = [
        replace(edit, offset=offset) for offset, group in stored_edits.items() for edit in group
    ]
    line_offsets = {line.number: line.offset for line in result.ciphertext.document.lines}
    for index, value in list_emendations(result, text).items():
        token = result.ciphertext.tokens[index]
        offset, edit_text = (
            line_offsets[token.line] + token.place,
            UNKNOWN if value is None else value,
        )
        edits.append(
            TextEdit(offset, token.symbol, "value", 0, edit_text, result.get_spelling(index))
        )
    return Edition(result, tuple(edits))


def attach_model(edition: Edition) -> Edition:
    """Return `edition` with the language model, so that it has scribal errors. This is slower."""
    return replace(edition, model=find_result_model(edition.unedited_result))


def store_revision(
    project: Project, text: ProjectText, edition: Edition, revision: Edition
) -> None:
    """Update `text`, whose edition is `edition`, to the edits of `revision`."""
    token_anchors = {(s.offset, s.symbol) for s in edition.segments if s.kind == "token"}

    def list_emended_values(edits: tuple[TextEdit, ...]) -> dict[int, TextEdit]:
        return {
            e.offset: e
            for e in edits
            if e.kind == "value" and (e.offset, e.symbol) in token_anchors
        }

    old_edits, new_edits = list_emended_values(edition.edits), list_emended_values(revision.edits)
    for offset in old_edits.keys() - new_edits.keys():
        text.emendations.pop(offset, None)
    for offset, edit in new_edits.items():
        if edit != old_edits.get(offset):
            value = format_value(None) if edit.text == UNKNOWN else edit.text
            text.emendations[offset] = Emendation(symbol=edit.symbol, value=value)
    edits_by_offset: dict[int, list[TextEdit]] = {}
    for edit in revision.edits:
        if edit is not new_edits.get(edit.offset):
            edits_by_offset.setdefault(edit.offset, []).append(edit)
    _write_text_edits(project, text, edits_by_offset, _read_text_edits(project, text).detached)


def transfer_text_edits(project: Project, text: ProjectText, old_source: str, source: str) -> None:
    """Move the edits of `text` from their offsets in `old_source` to those in `source`."""
    text.emendations, text.detached_emendations = transfer_edits(
        text.emendations, text.detached_emendations, old_source, source
    )
    stored = _read_text_edits(project, text)
    _write_text_edits(
        project, text, *transfer_edits(stored.edits, stored.detached, old_source, source)
    )


def _read_text_edits(blobs: BlobReader, text: ProjectText) -> StoredTextEdits:
    return blobs.read_optional_model(StoredTextEdits, text.text_edits) or StoredTextEdits()


def _write_text_edits(
    project: Project,
    text: ProjectText,
    edits: dict[int, list[TextEdit]],
    detached_edits: list[DetachedEdit[list[TextEdit]]],
) -> None:
    stored_edits = StoredTextEdits(edits=edits, detached=detached_edits)
    text.text_edits = project.write_blob(stored_edits) if edits or detached_edits else None
