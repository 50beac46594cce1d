"""The file in which an edition's text is edited.

Below the text, a record holds the reading and the edits from which the text was written. Comparing
the two tells the editor's changes from the differences that a later key makes.
"""

import base64
import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

lazy from pydantic import TypeAdapter
lazy from rapidfuzz.distance import Levenshtein

from decifra.edition.edition import Edition
from decifra.edition.edits import TextEdit, place_edits
from decifra.edition.revision import derive_edits
from decifra.edition.segments import Segment
from decifra.errors import DecifraError

RECORD_MARKER = "#### Edit the text above this line, and leave the rest as it is."
_INSTRUCTIONS = """\
# Write [supplied letters], {a note}, and a blank line for a new paragraph.
# Type over a letter or an <unread code> to emend it. A backslash makes a bracket plain text.
# The record below ties your changes to the cipher, so that they outlast a change of key.
"""
_RECORD_LINE_WIDTH = 96  # characters
_MAX_RECORD_BYTES = 200_000_000  # uncompressed
_MAX_CHANGED_SEGMENTS = 20_000  # of a corrected transcription
_MAX_CHANGED_FRACTION = 0.5  # A transcription that differs more is another text.
_NO_OFFSET = -1  # No segment starts at or before it, so an edit with this offset stays unplaced.


@dataclass(frozen=True)
class _Record:
    """The stored format. Its field names, and those of its items, must not change."""

    version: int
    transcription_hash: str
    segments: list[Segment]
    edits: list[TextEdit]


_VERSION = 1


def format_text_file(edition: Edition) -> str:
    """Return the text of `edition`, followed by its record."""
    record = _Record(_VERSION, _hash_transcription(edition), edition.segments, list(edition.edits))
    encoded_record = base64.b64encode(zlib.compress(_get_adapter().dump_json(record))).decode()
    lines = (
        encoded_record[start : start + _RECORD_LINE_WIDTH]
        for start in range(0, len(encoded_record), _RECORD_LINE_WIDTH)
    )
    return f"{edition.text}\n\n{RECORD_MARKER}\n{_INSTRUCTIONS}{'\n'.join(lines)}\n"


def apply_text_file(edition: Edition, content: str) -> Edition:
    """Return `edition` with the edits in `content`, a text from `format_text_file`, for its own.

    The key, the segmentation and the transcription may have changed since the file was written.
    A text without a record is compared with the present text of `edition`.
    """
    text, marker, record_text = content.rpartition(RECORD_MARKER)
    if not marker:
        return edition.revise_text(content)
    record = _parse_record(record_text)
    placed_edits, unplaced_edits = place_edits(record.segments, record.edits)
    edits = derive_edits(record.segments, placed_edits, text)
    if record.transcription_hash == _hash_transcription(edition):
        return replace(edition, edits=(*edits.values(), *unplaced_edits))
    new_indices = _map_segments(record.segments, edition.segments)
    moved_edits = [replace(edit, offset=_NO_OFFSET) for edit in unplaced_edits]
    for position, edit in edits.items():
        new_index, is_deleted = new_indices[position.segment_index]
        offset = edition.segments[min(new_index, len(edition.segments) - 1)].offset
        if is_deleted:  # Added text moves to the next token, after the edits of that token itself.
            edit = replace(edit, symbol="")
        is_lost = is_deleted and not edit.adds_text
        moved_edits.append(replace(edit, offset=_NO_OFFSET if is_lost else offset))
    return replace(edition, edits=tuple(moved_edits))


@cache
def _get_adapter() -> TypeAdapter[_Record]:
    return TypeAdapter(_Record)


def _hash_transcription(edition: Edition) -> str:
    text = edition.unedited_result.ciphertext.document.text
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _parse_record(record_text: str) -> _Record:
    """Decode the lines of `record_text` that are not comments."""
    lines = (line.strip() for line in record_text.splitlines())
    encoded_record = "".join(line for line in lines if not line.startswith("#"))
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(encoded_record), _MAX_RECORD_BYTES)
        record = _get_adapter().validate_json(data)
    except ValueError, zlib.error:
        raise DecifraError(
            "the record below the text is damaged; restore it, or delete it with its #### line "
            "to compare the text with the present reading"
        ) from None
    if record.version != _VERSION:
        raise DecifraError(f"the record must have format version {_VERSION}, got {record.version}")
    return record


def _map_segments(old: Sequence[Segment], new: Sequence[Segment]) -> list[tuple[int, bool]]:
    """Return for each of `old` its index in `new`, and whether it was deleted before that index."""
    old_symbols, new_symbols = ([segment.symbol for segment in items] for items in (old, new))
    max_distance = min(_MAX_CHANGED_SEGMENTS, int(_MAX_CHANGED_FRACTION * max(len(old), len(new))))
    distance = Levenshtein.distance(old_symbols, new_symbols, score_cutoff=max_distance)
    if distance > max_distance:
        raise DecifraError(
            f"the text was written for another cipher: more than {max_distance:,} of its "
            f"{len(old):,} tokens and words of cleartext differ"
        )
    return [
        (min(index, opcode.dest_end), index >= opcode.dest_end)
        for opcode in Levenshtein.opcodes(old_symbols, new_symbols, score_hint=distance)
        for index in range(opcode.dest_start, opcode.dest_start + opcode.src_end - opcode.src_start)
    ]
