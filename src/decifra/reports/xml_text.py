"""Text that an XML document can hold."""

import re

# XML 1.0 forbids these even as character references.
_INVALID_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def replace_invalid_characters(text: str) -> str:
    """Return `text` with U+FFFD for each character that XML forbids."""
    return _INVALID_CHARACTERS.sub("\ufffd", text)
