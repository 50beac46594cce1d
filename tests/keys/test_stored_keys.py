"""Key files that decifra 0.1.0 wrote open with all their content. Never regenerate them."""

from pathlib import Path

import pytest

from decifra.keys import (
    DELETE,
    DOUBLE,
    KEY_FORMATS,
    NULL,
    SPACE,
    UNKNOWN,
    Entry,
    format_key,
    read_key,
)

STORED_KEYS = Path(__file__).parents[1] / "stored" / "keys"

COMMON_ENTRIES = {
    Entry("07", "a"),
    Entry("7", "a"),
    Entry("12", "Wien"),
    Entry("4^.", "é"),
    Entry("☉", "=x, y"),
    Entry("80", NULL),
    Entry("81", SPACE),
    Entry("82", DOUBLE),
}
CTTS_ENTRIES = COMMON_ENTRIES | {Entry("83", DELETE)}
KEYBRIDGE_ENTRIES = COMMON_ENTRIES | {Entry("a|b", "?"), Entry("33", "u"), Entry("33", "v")}
ALL_ENTRIES = CTTS_ENTRIES | KEYBRIDGE_ENTRIES | {Entry("90", UNKNOWN), Entry("5", "Roma", True)}
EXPECTED_ENTRIES = {"ctts": CTTS_ENTRIES, "keybridge": KEYBRIDGE_ENTRIES}


@pytest.mark.parametrize("key_format", KEY_FORMATS)
def test_stored_key_opens_completely_and_is_rewritten_unchanged(key_format):
    (path,) = STORED_KEYS.glob(f"{key_format}.*")
    key = read_key(path)
    assert set(key.entries) == EXPECTED_ENTRIES.get(key_format, ALL_ENTRIES)
    assert not key.warnings
    assert read_key(path, key_format).entries == key.entries
    assert format_key(key, key_format) == path.read_text("utf-8")


def test_stored_decode_key_keeps_headers_and_notes():
    key = read_key(STORED_KEYS / "decode.txt")
    assert [header[:2] for header in key.headers] == [("KEY", "original"), ("LANGUAGE", "IT")]
    assert key.notes == ("Names <not> listed",)
