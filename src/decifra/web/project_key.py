"""The project's current key, its layout for the Key tab, and its comparison with other keys."""

from collections import Counter
from dataclasses import replace
from typing import Any

from decifra.analysis.families import AFFINE_FAMILIES, SYMBOL_FAMILIES
from decifra.api.key_tools import KeyComparison, compare
from decifra.decoding.pins import apply_pins
from decifra.decoding.results import ValueSource, get_entry_source
from decifra.errors import DecifraError
from decifra.keys import UNKNOWN, Key, parse_key
from decifra.keys.layout import build_layout
from decifra.web.project import BlobReader
from decifra.web.state import (
    SOURCE_BY_METHOD,
    Attachment,
    MethodResult,
    ProjectState,
    SegmentedText,
    get_item,
)

# The families in which a symbol has one value, wherever it stands.
PINNABLE_FAMILIES = SYMBOL_FAMILIES | AFFINE_FAMILIES
CURRENT_KEY_ID = "current"
_CURRENT_KEY_NAME = "the current key"


def parse_attached_key(blobs: BlobReader, attachment: Attachment) -> Key:
    return parse_key(blobs.read_text(attachment.blob), attachment.name)


def load_current_key(blobs: BlobReader, state: ProjectState) -> Key:
    """Return the method's key with the pins. An unsolved cipher's best candidate is no key."""
    result = blobs.read_optional_model(MethodResult, state.finding)
    default_source: ValueSource = "key"
    if result and result.key_file:
        key = parse_key(result.key_file)
    elif not result or result.verdict == "unsolved" or state.method == "decode":
        key = parse_attached_key(blobs, state.key) if state.key else Key(())
    else:  # format 1 stored only the values
        key, default_source = (
            Key.from_mapping(result.key),
            SOURCE_BY_METHOD[state.method or "solve"],
        )
    entries = (
        entry if entry.get_annotation("source") else entry.annotate(source=default_source)
        for entry in key.entries
    )
    key = replace(key, entries=tuple(entries))
    has_table = not result or result.family in PINNABLE_FAMILIES
    return replace(apply_pins(key, state.pins if has_table else {}), name=state.title)


def require_current_key(blobs: BlobReader, state: ProjectState) -> Key:
    """Return the result of `load_current_key`, or raise `DecifraError` if it is empty."""
    key = load_current_key(blobs, state)
    if not key.entries and not key.has_family_header:
        raise DecifraError("There is no key yet: solve the cipher, or pin some symbols.")
    return key


def check_pins_apply(blobs: BlobReader, state: ProjectState) -> None:
    """Raise `DecifraError` if the reading is in a cipher family that has no table of codes."""
    result = blobs.read_optional_model(MethodResult, state.finding)
    if result and result.verdict != "unsolved" and result.family not in PINNABLE_FAMILIES:
        raise DecifraError(
            f"A key of the family {result.family} has no table of symbols, so none can be pinned. "
            "Emend the token, or choose another cipher and solve again."
        )


def compare_keys(
    blobs: BlobReader, state: ProjectState, first_id: str, second_id: str
) -> KeyComparison:
    """Compare two of the project's keys. Either ID may be `CURRENT_KEY_ID`."""
    first_key, second_key = (
        replace(require_current_key(blobs, state), name=_CURRENT_KEY_NAME)
        if key_id == CURRENT_KEY_ID
        else parse_attached_key(blobs, get_item(state.keys, key_id, "key"))
        for key_id in (first_id, second_id)
    )
    return compare(first_key, second_key)


def describe_key_layout(blobs: BlobReader, state: ProjectState) -> dict[str, Any]:
    """Return the layout of the current key, with each code's source and its count in all texts."""
    key = load_current_key(blobs, state)
    token_counts: Counter[str] = Counter()
    first_text_ids: dict[str, str] = {}
    for text in state.texts:
        segmented_text = blobs.read_model(SegmentedText, text.sheet)
        for symbol_index, count in Counter(segmented_text.picks).items():
            if code := segmented_text.symbols[symbol_index][1]:
                token_counts[code] += count
                first_text_ids.setdefault(code, text.id)
    sources = {
        entry.code: get_entry_source(entry)
        for entry in key.entries
        if entry.value != UNKNOWN or entry.code in state.pins
    }
    has_table = bool(key.entries) or not key.has_family_header
    missing_codes = [code for code in token_counts if has_table and code not in key.values]
    missing_entries = Key.from_mapping(dict.fromkeys(missing_codes)).entries
    return {
        "layout": build_layout(replace(key, entries=key.entries + missing_entries)).to_json(),
        "has_table": has_table,
        "family_fields": [header[:2] for header in key.headers if key.has_family_header],
        "codes": [
            (code, sources.get(code), token_counts[code], first_text_ids.get(code))
            for code in sources | token_counts
        ],
    }
