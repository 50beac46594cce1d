"""Derives the edits that turn one edited text into a revision of it."""

from collections.abc import Sequence

from decifra.edition.edits import EditPosition, PlacedEdits, create_edit
from decifra.edition.emendations import (
    assign_letters,
    move_insertions_into_gaps,
    update_emendations,
)
from decifra.edition.layout import Character, Layout, lay_out_segments
from decifra.edition.markup import Piece, TypedLetter, format_gap, parse_text
from decifra.edition.segments import Segment
from decifra.errors import DecifraError

type _TypedCharacter = tuple[tuple[Piece, ...], Piece]  # A gap and the character after it.


def derive_edits(segments: Sequence[Segment], edits: PlacedEdits, text: str) -> PlacedEdits:
    """Return the edits with which `segments` read as `text`. Of `edits`, all that agree are kept.

    The emendations are settled first. The letters of the segments are then those of `text`, and
    only their spelling and their gaps remain to be compared.
    """
    if not text.strip():
        raise DecifraError("the edited text is empty")
    letters, ending = parse_text(text)
    layout = lay_out_segments(segments, edits)
    owners = assign_letters(layout, letters)
    edits = update_emendations(layout, edits, letters, owners)
    letters, ending = move_insertions_into_gaps(letters, owners, ending)

    layout = lay_out_segments(segments, edits)
    typed_characters, ending = _match_characters(layout, letters, ending)
    indexed_characters = (
        (segment_index, *pair)
        for segment_index, edited_segment in enumerate(layout.segments)
        for pair in enumerate(edited_segment.characters)
    )

    def set_edit(position: EditPosition, edit_text: str) -> None:
        segment, value, _, _ = layout.segments[position.segment_index]
        edits[position] = create_edit(segment, position, edit_text, value)

    for (segment_index, index, character), (gap, piece) in zip(
        indexed_characters, typed_characters, strict=True
    ):
        if (markup := format_gap(gap)) != character.gap:
            for position in character.inherited_edits:
                del edits[position]
            set_edit(EditPosition(segment_index, "gap", index), markup)
        if piece != character.piece:
            set_edit(EditPosition(segment_index, "letter", index), piece.text)
            if piece == character.unedited_piece:
                del edits[EditPosition(segment_index, "letter", index)]
    if (markup := format_gap(ending)) != layout.ending:
        for position in layout.ending_edits:
            del edits[position]
        if markup:
            set_edit(EditPosition(len(segments) - 1, "ending"), markup)
    return edits


def _match_characters(
    layout: Layout, letters: Sequence[TypedLetter], ending: tuple[Piece, ...]
) -> tuple[list[_TypedCharacter], tuple[Piece, ...]]:
    """Return what was typed for each character of `layout`, and the rest of `ending`.

    `letters` are those of `layout`. Punctuation in a value is sought in the next letter's gap.
    """
    characters: list[Character] = [
        character for edited_segment in layout.segments for character in edited_segment.characters
    ]
    gaps, letter_index = [*(letter.gap for letter in letters), ending], 0
    typed_characters: list[_TypedCharacter] = []
    for character in characters:
        gap, piece = gaps[letter_index], character.unedited_piece
        if piece.kind != "punctuation":
            typed_characters.append((gap, letters[letter_index].piece))
            letter_index += 1
        elif piece in gap:
            index = gap.index(piece)
            typed_characters.append((gap[:index], piece))
            gaps[letter_index] = gap[index + 1 :]
        else:
            typed_characters.append(((), piece._replace(text="")))
    return typed_characters, gaps[-1]
