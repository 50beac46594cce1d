"""A decipherment together with its editor's changes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from decifra.decoding.names import parse_named_value
from decifra.decoding.results import Decipherment, check_token_index
from decifra.edition.apparatus import ApparatusEntry, build_apparatus
from decifra.edition.edits import EditPosition, PlacedEdits, TextEdit, create_edit, place_edits
from decifra.edition.layout import Layout, lay_out_segments
from decifra.edition.revision import derive_edits
from decifra.edition.segments import Segment, list_segments
from decifra.errors import DecifraError
from decifra.keys import DOUBLE, UNKNOWN
lazy from decifra.edition.scribal_errors import ScribalError, find_scribal_errors
lazy from decifra.models.model import LanguageModel


@dataclass(frozen=True)
class Edition:
    """`edits` applied to `unedited_result`. Scribal errors are sought only with a `model`."""

    unedited_result: Decipherment
    edits: tuple[TextEdit, ...] = field(default=(), repr=False)
    model: LanguageModel | None = field(default=None, repr=False)

    @cached_property
    def segments(self) -> list[Segment]:
        """The tokens and the words of cleartext, in reading order and without the edits."""
        return list_segments(self.unedited_result)

    @cached_property
    def layout(self) -> Layout:
        """The segments with the edits applied."""
        return lay_out_segments(self.segments, self._placement[0])

    @property
    def unplaced_edits(self) -> list[TextEdit]:
        """The edits whose token the text no longer has. They are kept, but have no effect."""
        return self._placement[1]

    @cached_property
    def text(self) -> str:
        """The edited reading, in the markup that `revise_text` reads."""
        return self.layout.format_text()

    @cached_property
    def result(self) -> Decipherment:
        """The decipherment with the emendations applied."""
        values = {
            segment.token_index: value
            for segment, value, is_emended, _ in self.layout.segments
            if is_emended and segment.token_index is not None
        }
        return self.unedited_result.emend_tokens(values) if values else self.unedited_result

    @cached_property
    def original_values(self) -> dict[int, str | None]:
        """The value that each emended segment had, by its index in `segments`."""
        token_values, values = self.result.original_values, {}
        for index, (segment, _, is_emended, _) in enumerate(self.layout.segments):
            if segment.token_index is not None and segment.token_index in token_values:
                values[index] = token_values[segment.token_index]
            elif is_emended:
                values[index] = segment.value
        return values

    @cached_property
    def apparatus_by_word(self) -> dict[range, ApparatusEntry]:
        """The entries of `apparatus`, by the indices of each word's `segments`."""
        return build_apparatus(self.layout, self.original_values)

    @property
    def apparatus(self) -> list[ApparatusEntry]:
        """An entry for each emended word."""
        return list(self.apparatus_by_word.values())

    @cached_property
    def scribal_errors(self) -> list[ScribalError]:
        """The tokens that look like the scribe's errors, and that the editor has left alone."""
        if self.model is None:
            return []
        # Supplied letters are no tokens, so the search still sees the error that they correct.
        corrected_tokens = {
            neighbor.token_index
            for index, edited_segment in enumerate(self.layout.segments)
            if any(piece.kind == "supplied" for piece in edited_segment.leading_pieces)
            for neighbor in self.segments[max(0, index - 2) : index + 1]
        }
        errors = find_scribal_errors(self.result, self.model)
        return [error for error in errors if error.token not in corrected_tokens]

    def revise_text(self, text: str) -> Self:
        """Return the edition that reads as `text`, which is `self.text` as an editor changed it.

        A changed or deleted letter becomes an emendation, and an inserted one a supplied letter.
        """
        if not isinstance(text, str):
            raise DecifraError(f"text must be a string, got {text!r}")
        return self._replace_edits(derive_edits(self.segments, self._placement[0], text))

    def emend_tokens(self, values: Mapping[int, str | None]) -> Self:
        """Return the edition with the typed `values` by token index. None undoes an emendation."""
        edits = dict(self._placement[0])
        segment_indices = {
            segment.token_index: index for index, segment in enumerate(self.segments)
        }
        for token_index, typed_value in values.items():
            check_token_index(token_index, len(self.unedited_result.tokens))
            position = EditPosition(segment_indices[token_index], "value")
            edits.pop(position, None)
            if typed_value is not None:
                value = parse_named_value(typed_value, parameter=f"values[{token_index}]")
                if value == DOUBLE:
                    raise DecifraError(f"values[{token_index}] must be letters, got {DOUBLE}")
                segment = self.segments[position.segment_index]
                text = UNKNOWN if value is None else value
                edits[position] = create_edit(segment, position, text, segment.value)
        return self._replace_edits(edits)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra edition --json` prints."""
        return self.result.to_json() | {
            "text": self.text,
            "apparatus": [
                entry._asdict() | {"emendations": [item._asdict() for item in entry.emendations]}
                for entry in self.apparatus
            ],
            "scribal_errors": [error._asdict() for error in self.scribal_errors],
            "edits": list(map(asdict, self.edits)),
        }

    @cached_property
    def _placement(self) -> tuple[PlacedEdits, list[TextEdit]]:
        return place_edits(self.segments, self.edits)

    def _replace_edits(self, edits: PlacedEdits) -> Self:
        return replace(self, edits=(*map(edits.__getitem__, sorted(edits)), *self.unplaced_edits))
