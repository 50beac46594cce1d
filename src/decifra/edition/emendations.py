"""Finds the emendations and the supplied letters in a revised text."""

from collections.abc import Sequence
from itertools import groupby

from decifra.decoding.names import is_name
from decifra.edition.edits import EditPosition, PlacedEdits, create_edit
from decifra.edition.layout import Layout, list_value_pieces
from decifra.edition.letter_diff import Change, Letters, find_changes
from decifra.edition.markup import WORD_SPACE, Piece, TypedLetter, fold_piece, has_space, parse_gap
from decifra.edition.segments import Segment
from decifra.errors import DecifraError
from decifra.keys import NULL, UNKNOWN


def assign_letters(layout: Layout, letters: Sequence[TypedLetter]) -> list[int | None]:
    """Return the index of the segment of `layout` that each of `letters` belongs to.

    It is None for an inserted letter, for which the cipher has no token.
    """
    old_owners, old_keys, old_word_starts, starts_word = [], [], [], False
    for segment_index, edited_segment in enumerate(layout.segments):
        for character in edited_segment.characters:
            starts_word |= has_space(parse_gap(character.gap))
            if character.piece.kind != "punctuation":
                old_owners.append(segment_index)
                old_keys.append(fold_piece(character.piece))
                old_word_starts.append(starts_word)
                starts_word = False
    new_letters = Letters(
        [fold_piece(letter.piece) for letter in letters], [letter.starts_word for letter in letters]
    )
    owners: list[int | None] = []
    old_index = 0
    for change in find_changes(Letters(old_keys, old_word_starts), new_letters):
        owners += old_owners[old_index : change.old.start]
        if change.old:
            owners += _assign_replacement(layout, old_owners, change)
        else:
            owners += _assign_insertion(layout, old_owners, new_letters, change)
        old_index = change.old.stop
    return [*owners, *old_owners[old_index:]]


def update_emendations(
    layout: Layout, edits: PlacedEdits, letters: Sequence[TypedLetter], owners: Sequence[int | None]
) -> PlacedEdits:
    """Return `edits` with the emendations that give each segment its `letters`."""
    assigned = (pair for pair in zip(owners, letters, strict=True) if pair[0] is not None)
    letters_by_segment = {
        owner: [letter for _, letter in pairs]
        for owner, pairs in groupby(assigned, key=lambda pair: pair[0])
    }
    new_values: dict[int, str | None] = {}  # None restores the segment's own value.
    for index, (segment, value, _, _) in enumerate(layout.segments):
        own_letters = letters_by_segment.get(index, [])
        keys = [fold_piece(letter.piece) for letter in own_letters]
        if keys != _fold_value(segment, value):
            is_restored = keys == _fold_value(segment, segment.value)
            new_values[index] = None if is_restored else _join_letters(segment, own_letters)
    updated_edits = {
        position: edit
        for position, edit in edits.items()
        if position.segment_index not in new_values or position.kind in ("gap", "ending")
    }
    for index, new_value in new_values.items():
        if new_value is not None:
            segment, position = layout.segments[index].segment, EditPosition(index, "value")
            updated_edits[position] = create_edit(segment, position, new_value, segment.value)
    return updated_edits


def move_insertions_into_gaps(
    letters: Sequence[TypedLetter], owners: Sequence[int | None], ending: tuple[Piece, ...]
) -> tuple[list[TypedLetter], tuple[Piece, ...]]:
    """Return `letters` and `ending`, with each letter that has no owner as a supplied one."""
    kept_letters = []
    pieces: list[Piece] = []
    for letter, owner in zip(letters, owners, strict=True):
        if owner is not None:
            kept_letters.append(letter._replace(gap=(*pieces, *letter.gap)) if pieces else letter)
            pieces = []
        elif letter.piece.kind == "unread":
            raise _create_unread_code_error(letter)
        elif pieces and letter.gap in ((), (Piece("space", WORD_SPACE),)):
            text = pieces[-1].text + WORD_SPACE * len(letter.gap) + letter.piece.text
            pieces[-1] = Piece("supplied", text)
        else:
            pieces += [*letter.gap, Piece("supplied", letter.piece.text)]
    return kept_letters, (*pieces, *ending)


def _fold_value(segment: Segment, value: str | None) -> list[str]:
    pieces = list_value_pieces(segment.symbol, value)
    return [fold_piece(piece) for _, piece in pieces if piece.kind != "punctuation"]


def _assign_replacement(layout: Layout, old_owners: list[int], change: Change) -> list[int]:
    """Pair new letters with old ones. Any surplus goes to an unread code, or else to the last."""
    owners = old_owners[change.old.start : change.old.stop]
    unread_indices = (
        index for index, owner in enumerate(owners) if layout.segments[owner].value is None
    )
    index, surplus = next(unread_indices, len(owners) - 1), len(change.new) - len(owners)
    return [*owners[:index], *[owners[index]] * surplus, *owners[index:]][: len(change.new)]


def _assign_insertion(
    layout: Layout, old_owners: list[int], new_letters: Letters, change: Change
) -> Sequence[int | None]:
    """Give inserted letters to the emendation that they undo or extend, if there is one."""
    old_index, segments = change.old.start, layout.segments
    previous_owner = old_owners[old_index - 1] if old_index else -1
    next_owner = old_owners[old_index] if old_index < len(old_owners) else len(segments)
    deleted_letters = [
        (index, key)
        for index in range(previous_owner + 1, next_owner)
        for key in _fold_value(segments[index].segment, segments[index].segment.value)
    ]
    if [key for _, key in deleted_letters] == new_letters.keys[change.new.start : change.new.stop]:
        return [index for index, _ in deleted_letters]
    for owner, boundary in ((previous_owner, change.new.start), (next_owner, change.new.stop)):
        is_attached = previous_owner == next_owner or not new_letters.is_word_boundary(boundary)
        if is_attached and 0 <= owner < len(segments) and segments[owner].is_emended:
            return [owner] * len(change.new)
    return [None] * len(change.new)


def _join_letters(segment: Segment, letters: Sequence[TypedLetter]) -> str:
    """Return the value that `letters` spell: in lower case, unless it is a name or cleartext."""
    if [letter.piece for letter in letters] == [Piece("unread", segment.symbol)]:
        return UNKNOWN
    value = NULL
    for letter in letters:
        if letter.piece.kind == "unread":
            raise _create_unread_code_error(letter)
        value += WORD_SPACE * bool(value and letter.starts_word) + letter.piece.text
    return value if segment.kind != "token" or is_name(value) else value.lower()


def _create_unread_code_error(letter: TypedLetter) -> DecifraError:
    return DecifraError(
        f"line {letter.line}: {letter.piece.markup} is not an unread code at this position; "
        "type an emendation without brackets, and supplied letters between [ and ]"
    )
