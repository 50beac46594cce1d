"""The characters of an edited text: the segments' values with the edits applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from decifra.edition.edits import EditPosition, PlacedEdits, TextEdit
from decifra.edition.markup import (
    PARAGRAPH_BREAK,
    WORD_SPACE,
    Piece,
    fold_piece,
    parse_gap,
    split_value,
)
from decifra.edition.segments import Segment
from decifra.keys import UNKNOWN


class Character(NamedTuple):
    """One character of a segment's value, or its unread code."""

    gap: str  # the markup before it
    piece: Piece  # as edited; its text is empty if the editor has removed this punctuation
    unedited_piece: Piece
    inherited_edits: tuple[EditPosition, ...] = ()  # of earlier segments, now part of `gap`


class EditedSegment(NamedTuple):
    """A segment with its emended value. A null has no characters."""

    segment: Segment
    value: str | None
    is_emended: bool
    characters: list[Character]

    @property
    def leading_pieces(self) -> tuple[Piece, ...]:
        """The gap before the first character."""
        return parse_gap(self.characters[0].gap) if self.characters else ()

    def iter_content(self) -> Iterator[tuple[Piece, bool]]:
        """Yield the pieces that follow `leading_pieces`, and whether each is part of the value."""
        for index, character in enumerate(self.characters):
            if index:
                yield from ((piece, False) for piece in parse_gap(character.gap))
            if character.piece.text:
                yield character.piece, True


class Layout(NamedTuple):
    """An edited text. `segments` correspond one to one to the unedited ones."""

    segments: list[EditedSegment]
    ending: str  # the markup after the last character
    ending_edits: tuple[EditPosition, ...]  # those that `ending` consists of

    def format_text(self) -> str:
        """Return the text in markup. A manuscript line ends at the next word space."""
        parts, line = [], self.segments[0].segment.line
        for segment, _, _, characters in self.segments:
            for character in characters:
                for piece in parse_gap(character.gap):
                    if piece.kind != "space":
                        parts.append(piece.markup)
                    elif piece.text == PARAGRAPH_BREAK:
                        parts.append("\n\n")
                        line = segment.line
                    else:
                        parts.append(WORD_SPACE if segment.line == line else "\n")
                        line = segment.line
                parts.append(character.piece.markup)
        return "".join(parts) + self.ending.replace(PARAGRAPH_BREAK, "\n\n")


def list_value_pieces(symbol: str, value: str | None) -> Sequence[tuple[bool, Piece]]:
    """Return each character of `value`, or the unread `symbol`, and whether a space precedes it."""
    return [(False, Piece("unread", symbol))] if value is None else split_value(value)


def lay_out_segments(segments: Sequence[Segment], edits: PlacedEdits) -> Layout:
    """Apply `edits` to `segments`, whose values may have changed since the edits were made."""
    edits_by_segment: defaultdict[int, PlacedEdits] = defaultdict(dict)
    for position in sorted(edits, key=lambda position: (position.kind == "ending", position)):
        edits_by_segment[position.segment_index][position] = edits[position]
    gap, edited_segments = _PendingGap(), []
    for segment_index, segment in enumerate(segments):
        own_edits, value = edits_by_segment.get(segment_index, {}), segment.value
        if emendation := own_edits.get(EditPosition(segment_index, "value")):
            value = None if emendation.text == UNKNOWN else emendation.text
        gap.add_space(segment.starts_word)
        characters = []
        for index, (follows_space, piece) in enumerate(list_value_pieces(segment.symbol, value)):
            gap.add_space(follows_space)
            gap_edit = own_edits.get(EditPosition(segment_index, "gap", index))
            # A word division inside another value says nothing about this one.
            if gap_edit and index and gap_edit.value != value and not gap_edit.adds_text:
                gap_edit = None
            markup, inherited_edits = gap.take_markup(gap_edit)
            letter_edit = own_edits.get(EditPosition(segment_index, "letter", index))
            edited_piece = _respell_piece(piece, letter_edit) if letter_edit else piece
            characters.append(Character(markup, edited_piece, piece, inherited_edits))
        gap.add_space(bool(value and value[-1].isspace()))
        for position, edit in own_edits.items():
            is_past_value = position.kind == "gap" and position.character_index >= len(characters)
            if is_past_value or position.kind == "ending":
                gap.inherit_edit(position, edit)
        edited_segments.append(EditedSegment(segment, value, bool(emendation), characters))
    markup, inherited_edits = gap.take_markup(None)
    return Layout(edited_segments, markup.rstrip(), inherited_edits)


class _PendingGap:
    """Collects the gap before the next character."""

    def __init__(self) -> None:
        self._inherited_markup = self._space = ""
        self._inherited_edits: list[EditPosition] = []
        self._is_first = True

    def add_space(self, is_needed: bool) -> None:
        if is_needed:
            self._space = self._space or WORD_SPACE

    def inherit_edit(self, position: EditPosition, edit: TextEdit) -> None:
        """Take over an edit that has no character after it in its own segment."""
        if position.character_index == 0 or edit.adds_text:
            markup = edit.text.rstrip()
            self._inherited_markup += markup
            self._inherited_edits.append(position)
            self._space = edit.text.removeprefix(markup)

    def take_markup(self, edit: TextEdit | None) -> tuple[str, tuple[EditPosition, ...]]:
        """Return the gap, with `edit` for its word space, and its inherited edits; then reset."""
        markup = self._inherited_markup + (edit.text if edit else self._space)
        gap = markup.lstrip() if self._is_first else markup, tuple(self._inherited_edits)
        self._inherited_markup, self._space, self._is_first = "", "", False
        self._inherited_edits.clear()
        return gap


def _respell_piece(piece: Piece, edit: TextEdit) -> Piece:
    """Return `piece` as `edit` spells it. Of an edit to another letter, only a capital is kept."""
    if piece.kind != "letter":
        is_removed = piece.kind == "punctuation" and not edit.text
        return piece._replace(text="") if is_removed else piece
    edited_piece, capital = piece._replace(text=edit.text), piece.text.upper()
    if edit.text and fold_piece(edited_piece) == fold_piece(piece):
        return edited_piece
    is_capitalized = edit.text.isupper() and len(capital) == len(piece.text)
    return piece._replace(text=capital) if is_capitalized else piece
