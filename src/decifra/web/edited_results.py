"""A text as the page shows it: the method's values, overridden by the user's edits."""

from dataclasses import dataclass, field, replace
from typing import Any

from decifra.analysis.families import Family
from decifra.decoding.names import parse_named_value
from decifra.decoding.results import VALUE_SOURCES, Decipherment, TokenValue, ValueSource
from decifra.documents import parse_document
from decifra.keys import DOUBLE, UNKNOWN, Key, expand_doubling_signs
from decifra.web.line_regions import load_regions
from decifra.web.project import BlobReader
from decifra.web.project_key import load_current_key
from decifra.web.serialization import UNKNOWN_VALUE, deserialize_ciphertext
from decifra.web.state import (
    SOURCE_BY_METHOD,
    KeyValues,
    MethodResult,
    ProjectState,
    ProjectText,
    SegmentedText,
    StoredReading,
)
lazy from decifra.ciphers.key_files import find_family_key

_UNDETERMINED_LANGUAGE = "und"  # ISO 639-2


@dataclass(frozen=True)
class EditedDecipherment(Decipherment):
    """A stored result with the user's edits applied."""

    verdict: str
    family: str
    model: str | None
    notes: list[str]
    full_key: Key = field(repr=False)
    has_given_reading: bool  # whether it is unsolved, but a key or pins read a part of it

    @property
    def key(self) -> KeyValues:
        """The value of each code, or its list of values, as in the result of `solve`."""
        return {
            code: list(values) if len(values) > 1 else None if values[0] == UNKNOWN else values[0]
            for code, values in self.full_key.values.items()
        }

    def build_key(self) -> Key:
        return self.full_key

    def to_json(self) -> dict[str, Any]:
        names = ("key", "family", "model", "verdict", "notes")
        fields = {name: getattr(self, name) for name in names}
        family_key = find_family_key(self.full_key) if self.full_key.has_family_header else None
        return super().to_json() | fields | {"family_key": family_key and family_key.to_json()}


def load_decipherment(
    blobs: BlobReader, state: ProjectState, text: ProjectText, key: Key | None = None
) -> EditedDecipherment:
    """Return `text` with the user's edits. If it has no reading, only edited tokens have values.

    `key` is the result of `load_current_key`, if the caller has it already.
    """
    result = load_pinned_decipherment(blobs, state, text, key)
    return result.emend_tokens(list_emendations(result, text))


def load_pinned_decipherment(
    blobs: BlobReader, state: ProjectState, text: ProjectText, key: Key | None = None
) -> EditedDecipherment:
    """Return the result of `load_decipherment` without the emendations."""
    segmented_text = blobs.read_model(SegmentedText, text.sheet)
    result = blobs.read_optional_model(MethodResult, state.finding)
    stored_reading = blobs.read_optional_model(StoredReading, text.reading)
    reading = stored_reading if stored_reading and stored_reading.readable else None
    document = parse_document(blobs.read_text(text.source), text.name)
    document = replace(document, regions=load_regions(blobs, text))
    ciphertext = deserialize_ciphertext(document, segmented_text)

    misfit_ranges = reading.misfit_ranges if reading else []
    misfit_indices = {index for bounds in misfit_ranges for index in range(*bounds)}
    spellings, confidences = [], []
    sources = _list_sources(state, reading, len(ciphertext.tokens))
    for index, token in enumerate(ciphertext.tokens):
        spelling, confidence = reading.get_value_and_confidence(index) if reading else UNKNOWN_VALUE
        if token.code in state.pins and not token.is_illegible and index not in misfit_indices:
            spelling, sources[index] = state.pins[token.code], "pin"
            confidence = float(spelling is not None)
        spellings.append(spelling)
        confidences.append(confidence)
    spellings = expand_doubling_signs(spellings)
    values = [spelling and spelling.lower() for spelling in spellings]
    symbols = (token.symbol for token in ciphertext.tokens)
    return EditedDecipherment(
        file=text.name,
        tokens=list(map(TokenValue, symbols, values, confidences, strict=True)),
        language=result.language
        if result and reading
        else state.language or _UNDETERMINED_LANGUAGE,
        ciphertext=ciphertext,
        word_starts=[flag == "1" for flag in reading.word_starts]
        if reading
        else [False] * len(values),
        reading_order=reading.reading_order if reading else None,
        sources=sources,
        names={i: name for i, name in enumerate(spellings) if name and name != values[i]},
        verdict=(reading.verdict or result.verdict) if result and reading else "unsolved",
        family=result.family if result else Family.SUBSTITUTION,
        model=result.model if result and reading else None,
        notes=(result.notes if result else []) + (stored_reading.notes if stored_reading else []),
        has_given_reading=bool(reading and reading.verdict == "unsolved"),
        full_key=key or load_current_key(blobs, state),
    )


def list_emendations(result: Decipherment, text: ProjectText) -> dict[int, str | None]:
    """Return the value of each emendation of `text` whose token `result` has, by token index."""
    line_offsets = {line.number: line.offset for line in result.ciphertext.document.lines}
    emended_values = {
        index: parse_named_value(emendation.value)
        for index, token in enumerate(result.ciphertext.tokens)
        if (emendation := text.emendations.get(line_offsets[token.line] + token.place))
        and emendation.symbol == token.symbol
    }
    if DOUBLE not in emended_values.values():
        return emended_values
    values = [emended_values.get(index, token.value) for index, token in enumerate(result.tokens)]
    expanded_values = expand_doubling_signs(values)
    return {index: expanded_values[index] for index in emended_values}


def describe_letter(blobs: BlobReader, state: ProjectState, text: ProjectText) -> dict[str, Any]:
    """Return the row of the Letters tab for `text`."""
    decipherment = load_decipherment(blobs, state, text, Key(()))
    reading = blobs.read_optional_model(StoredReading, text.reading)
    return {
        "id": text.id,
        "token_count": len(decipherment.tokens),
        "verdict": decipherment.verdict if reading else None,
        "source_totals": decipherment.source_totals,
    }


def _list_sources(
    state: ProjectState, reading: StoredReading | None, token_count: int
) -> list[ValueSource]:
    if reading and reading.sources:
        return [VALUE_SOURCES[int(digit)] for digit in reading.sources]
    return [SOURCE_BY_METHOD[state.method or "solve"]] * token_count
