r"""The `\u{7c}` escapes with which DECODE keys and tables hold any character."""

import re

_ALWAYS_ESCAPED = r"[\x00-\x1f\x7f-\xa0\u2028\u2029\\]|^\s|\s$"
# Surrogates and numbers above U+10FFFF are not characters, so they do not match.
_ESCAPE = re.compile(r"\\u\{(?!0?d[89a-f]..\})(10[0-9a-f]{4}|[0-9a-f]{1,5})\}")


def escape_text(text: str, reserved_pattern: str) -> str:
    """Escape the matches of `reserved_pattern`, controls, backslashes and outer whitespace."""
    pattern = f"{_ALWAYS_ESCAPED}|{reserved_pattern}"
    return re.sub(pattern, lambda match: f"\\u{{{ord(match[0]):x}}}", text)


def unescape_text(text: str) -> str:
    """Replace each escape in `text` with its character."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
