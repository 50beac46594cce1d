"""Pins on a known key: values that the user has fixed in place of the key's own.

A pin never changes the segmentation. So a pinned entry records the values that it has replaced,
and a key that is saved and read again segments a text as it did before.
"""

from collections.abc import Mapping
from dataclasses import replace

from decifra.keys import UNKNOWN, Entry, Key, parse_value
from decifra.keys.values import TAG_BY_VALUE

type Pins = Mapping[str, str | None]  # By code. None is a code word of unknown value.

_VALUE_SEPARATOR = "|"


def apply_pins(key: Key, pins: Pins) -> Key:
    """Return `key` with one entry for each of `pins`, at the position of the code's first entry."""
    if not pins:
        return key
    entries, pinned_codes = [], set()
    for entry in [*key.entries, *(Entry(code, UNKNOWN) for code in pins)]:
        if entry.code not in pins:
            entries.append(entry)
        elif entry.code not in pinned_codes:
            pinned_codes.add(entry.code)
            old_values = key.values.get(entry.code, [UNKNOWN])
            replaced_text = entry.get_annotation("replaces") or _VALUE_SEPARATOR.join(
                TAG_BY_VALUE.get(old_value, old_value) for old_value in old_values
            )
            value = pins[entry.code]
            pinned = entry._replace(value=UNKNOWN if value is None else value, is_uncertain=False)
            entries.append(pinned.annotate(source="pin", replaces=replaced_text))
    return replace(key, entries=tuple(entries))


def separate_pins(key: Key) -> tuple[Key, dict[str, str | None]]:
    """Undo `apply_pins`: return the key with the values that its pins replaced, and those pins."""
    entries, pins = [], {}
    for entry in key.entries:
        replaced_text = entry.get_annotation("replaces") if entry.annotations else ""
        if replaced_text and entry.get_annotation("source") == "pin":
            pins[entry.code] = None if entry.value == UNKNOWN else entry.value
            old_values = map(parse_value, replaced_text.split(_VALUE_SEPARATOR))
            entries += [entry._replace(value=old_value) for old_value in old_values]
        else:
            entries.append(entry)
    return replace(key, entries=tuple(entries)) if pins else key, pins
