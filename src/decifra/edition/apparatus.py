"""The critical apparatus: each emended word beside what the cipher has."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from decifra.decoding.readings import MAX_WORD_LENGTH
from decifra.edition.layout import Layout
from decifra.edition.markup import Piece, has_space


class Emendation(NamedTuple):
    """One emended token or word of cleartext. A value is None if it is unread."""

    symbol: str
    original_value: str | None
    value: str | None


class ApparatusEntry(NamedTuple):
    """One word with its emendations. The fields are those of the JSON."""

    line: int  # of the first emendation, in the transcription
    lemma: str  # the word as edited
    reading: str  # the word without the emendations
    emendations: list[Emendation]


def build_apparatus(
    layout: Layout, original_values: Mapping[int, str | None]
) -> dict[range, ApparatusEntry]:
    """Return the entry of each emended word, by the range of its segments' indices.

    `original_values` has the value before its emendation of each emended segment, by index.
    """
    entries = {}
    for indices in _iter_words(layout, original_values) if original_values else ():
        emendations, lines, lemma, reading = [], [], "", ""
        for index in indices:
            segment, value, _, _ = edited_segment = layout.segments[index]
            original_value = original_values.get(index, value)
            reading += " " * (segment.starts_word and not lemma)  # after an omitted word
            lemma += "".join(
                piece.markup if piece.kind in ("supplied", "unread") else piece.text
                for piece, _ in edited_segment.iter_content()
                if piece.kind != "note"
            )
            if index in original_values:
                emendations.append(Emendation(segment.symbol, original_value, value))
                lines.append(segment.line)
            unread_code = Piece("unread", segment.symbol).markup
            reading += unread_code if original_value is None else original_value
        if emendations:
            entries[indices] = ApparatusEntry(lines[0], lemma, reading.strip(), emendations)
    return entries


def _iter_words(layout: Layout, original_values: Mapping[int, str | None]) -> Iterator[range]:
    """Yield the segments' indices of each word. An omitted word goes with the one after it."""
    start, character_count = 0, 0
    for index, edited_segment in enumerate(layout.segments):
        if edited_segment.characters:
            starts_word = has_space(edited_segment.leading_pieces)
        else:
            starts_word = index in original_values and edited_segment.segment.starts_word
        if character_count >= (1 if starts_word else MAX_WORD_LENGTH):
            yield range(start, index)
            start, character_count = index, 0
        character_count += len(edited_segment.characters)
    yield range(start, len(layout.segments))
