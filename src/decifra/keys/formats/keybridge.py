"""The key format of keybridge: a quoted value and then its quoted codes, `"a" "12" "47"`."""

import re

from decifra.errors import DecifraError
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.key import Entry, Key
from decifra.keys.values import DELETE, TAG_BY_VALUE, UNKNOWN, VALUE_BY_TAG

_QUOTED_TEXT = r'"(?:[^"\\]|\\.)*"'
# The groups are the value, the codes and the whole-word flag.
_ENTRY = re.compile(rf"({_QUOTED_TEXT}|<[A-Z]+>)((?:\s+{_QUOTED_TEXT})+)(\s+yes)?")


def count_keybridge_entries(lines: NumberedLines) -> int:
    """Return how many of `lines` have the form of a keybridge entry."""
    return sum(bool(_ENTRY.fullmatch(line)) for _, line in lines)


def read_keybridge_key(builder: KeyBuilder, lines: NumberedLines) -> None:
    """Add the entries of `lines` to `builder`. A whole-word flag becomes a note."""
    for line_number, line in lines:
        if entry := _ENTRY.fullmatch(line):
            value_text, code_text, whole_word_flag = entry.groups()
            unquoted_value = _unquote_text(value_text)
            value = VALUE_BY_TAG.get(value_text, unquoted_value)
            for quoted_code in re.findall(_QUOTED_TEXT, code_text):
                builder.add_entry(line_number, Entry(_unquote_text(quoted_code), value))
            if whole_word_flag:
                builder.notes.append(f"{unquoted_value} stands only for the whole word")
        elif line.startswith(("#", "plaintext")):
            continue
        elif builder.entries:
            message = f"expected a value and quoted codes, got {line[:40]!r}"
            raise builder.create_error(message, line_number)
        else:
            builder.add_warning(line_number, "taken as a title")


def format_keybridge_key(key: Key) -> str:
    """Return the text of a keybridge key file, without the codes whose value is unknown.

    Raises `DecifraError` for a deletion sign, which the format lacks.
    """
    codes_by_value: dict[str, list[str]] = {}
    for code, value in dict.fromkeys(entry[:2] for entry in key.entries):
        if value == DELETE:
            raise DecifraError(
                f"keybridge keys cannot hold the deletion sign {code!r}; "
                "use the format decode or csv"
            )
        if value != UNKNOWN:
            value_text = TAG_BY_VALUE.get(value) or _quote_text(value)
            codes_by_value.setdefault(value_text, []).append(_quote_text(code))
    return "".join("\t".join([value, *codes]) + "\n" for value, codes in codes_by_value.items())


def _quote_text(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _unquote_text(quoted_text: str) -> str:
    return re.sub(r"\\(.)", r"\1", quoted_text[1:-1])
