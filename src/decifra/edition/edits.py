"""An editor's changes, and their placement on the segments of a decipherment."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from decifra.edition.segments import Segment

type EditKind = Literal["value", "letter", "gap", "ending"]


@dataclass(frozen=True)
class TextEdit:
    """One change to the segment that starts at `offset` in the transcription, as `symbol`.

    The anchor does not depend on the key, so the edit outlasts a change of key.

    | `kind`   | `text`                                                                      |
    | `value`  | An emendation: the segment's new value, or `UNKNOWN`                        |
    | `letter` | The spelling of the character at `index`; empty for removed punctuation     |
    | `gap`    | The markup before the character at `index`, in place of the word division   |
    | `ending` | The markup after the segment, which was the last of the text                |
    """

    offset: int
    symbol: str
    kind: EditKind
    index: int
    text: str
    value: str | None = None  # the segment's value when the edit was made

    @property
    def adds_text(self) -> bool:
        """Whether the edit adds punctuation, supplied letters or a note."""
        return self.kind in ("gap", "ending") and bool(self.text.strip())


class EditPosition(NamedTuple):
    """Where an edit applies. A position has at most one edit."""

    segment_index: int
    kind: EditKind
    character_index: int = 0


type PlacedEdits = dict[EditPosition, TextEdit]


def create_edit(segment: Segment, position: EditPosition, text: str, value: str | None) -> TextEdit:
    """Return the edit at `position`, which is in `segment`. `value` is the segment's value."""
    _, kind, character_index = position
    return TextEdit(segment.offset, segment.symbol, kind, character_index, text, value)


def place_edits(
    segments: Sequence[Segment], edits: Iterable[TextEdit]
) -> tuple[PlacedEdits, list[TextEdit]]:
    """Return the `edits` that apply to `segments` by their position, and the others.

    Where another segmentation has replaced an edit's token, an emendation no longer applies.
    Added text moves to the token that now covers its offset, if that position is free.
    """
    placed: PlacedEdits = {}
    displaced, unplaced = [], []
    index_by_anchor = {
        (segment.offset, segment.symbol): index for index, segment in enumerate(segments)
    }
    for edit in edits:
        if (segment_index := index_by_anchor.get((edit.offset, edit.symbol))) is None:
            displaced.append(edit)
        else:
            placed[EditPosition(segment_index, edit.kind, edit.index)] = edit
    anchors = sorted(index_by_anchor) if displaced else []
    for edit in displaced:
        if anchor_count := bisect_right(anchors, edit.offset, key=lambda anchor: anchor[0]):
            anchor = anchors[anchor_count - 1]
            position = EditPosition(index_by_anchor[anchor], edit.kind)
            has_same_start = anchor[0] == edit.offset and edit.index == 0 and edit.kind != "value"
            if (has_same_start or edit.adds_text) and position not in placed:
                placed[position] = edit
                continue
        unplaced.append(edit)
    return placed, unplaced
