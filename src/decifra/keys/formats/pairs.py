"""Keys written as pairs around an operator: `26 = a, 14 = a` or `a: 26 14`. They are only read."""

import re
from collections.abc import Sequence

from decifra.keys.formats import table
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.formats.cells import add_cell_entries, parse_value_cell

_OPERATORS = ("=>", "->", "→", "=", ":")  # An operator precedes those that it contains.
_MIN_OPERATOR_FRACTION = 0.7  # Of the body's lines. One line may always be a title.
_MIN_PAIR_COUNT = 2
_MIN_WORD_PAIR_COUNT = 20  # In a key without any single letter. Fewer are probably settings.
_MIN_SHORT_FRACTION = 0.5  # Of the pairs, those with a side that is digits or is short.
_MAX_SHORT_LENGTH = 2  # Characters.

_SEPARATORS = ",; \t"
_CODE_LIST_CHARACTERS = "0123456789,| \t"
_COMMENT = re.compile(r"#|//")


def find_operator(body_lines: Sequence[str]) -> str | None:
    """Return the operator that most of `body_lines` contain, if there is one."""
    min_count = max(1, min(len(body_lines) - 1, _MIN_OPERATOR_FRACTION * len(body_lines)))
    for operator in _OPERATORS:
        if sum(operator in line for line in body_lines) >= min_count:
            return operator
    return None


def read_pairs_key(builder: KeyBuilder, lines: NumberedLines) -> None:
    """Add the pairs in `lines` to `builder`. The code is on the left unless the contents differ."""
    operator = find_operator([line for _, line in lines if not _COMMENT.match(line)]) or "="
    rows: table.NumberedRows = []
    for line_number, line in lines:
        if _COMMENT.match(line) and not line[1:].lstrip().startswith(operator):
            builder.notes.append(line.lstrip("#/ "))
        elif line_pairs := _split_pairs(line, operator):
            rows += [(line_number, pair) for pair in line_pairs]
        else:
            builder.add_warning(line_number, f"skipped: not of the form 'code {operator} value'")
    if rows and _is_heading(rows[0][1]):
        table.read_table_rows(builder, rows)
        return
    code_column = infer_code_side(builder, [row for _, row in rows])
    for line_number, row in rows:
        values = parse_value_cell(row[1 - code_column])
        add_cell_entries(builder, line_number, row[code_column], values)


def infer_code_side(builder: KeyBuilder, pairs: Sequence[Sequence[str]]) -> int:
    """Return the side of `pairs` that holds the codes, 0 or 1; it is 0 if nothing shows it.

    Raises `DecifraError` if the pairs resemble settings or metadata more than a key.
    """
    short_count = sum(
        any(0 < len(side) <= _MAX_SHORT_LENGTH or side.isdigit() for side in pair) for pair in pairs
    )
    has_letter = any(len(side) == 1 and side.isalpha() for pair in pairs for side in pair)
    min_pair_count = _MIN_PAIR_COUNT if has_letter else _MIN_WORD_PAIR_COUNT
    if len(pairs) < min_pair_count or short_count <= _MIN_SHORT_FRACTION * len(pairs):
        raise builder.create_error("not a key: too few of its pairs have a number or a letter")
    return table.find_code_column(builder, pairs) or 0


def _is_heading(pair: list[str]) -> bool:
    left, right = map(str.lower, pair)
    return any(
        code in table.CODE_HEADINGS and value in table.VALUE_HEADINGS
        for code, value in ((left, right), (right, left))
    )


def _split_pairs(line: str, operator: str) -> list[list[str]]:
    """Return the left and right side of each pair in `line`, or nothing if a side is missing."""
    # The search starts after the first character, which may be the operator used as a code.
    first_part, *other_parts = line[1:].split(operator)
    left = (line[0] + first_part).strip()
    if not other_parts:
        return []
    *inner_parts, last_part = other_parts
    pairs = []
    for part in inner_parts:
        right, next_left = _split_inner_part(part.strip(), has_numeric_left=left[-1:].isdigit())
        pairs.append([left, right])
        left = next_left
    last_part = last_part.strip()
    pairs.append([left, last_part.rstrip(_SEPARATORS) or last_part])
    return pairs if all(left and right for left, right in pairs) else []


def _split_inner_part(part: str, has_numeric_left: bool) -> tuple[str, str]:
    """Split the text between two operators into one pair's right side and the next one's left."""
    value = part.rstrip(_CODE_LIST_CHARACTERS)
    if has_numeric_left and value and part[len(value) :][:1] in tuple(_SEPARATORS):
        index = len(value)  # All the numbers after a value are the next pair's codes.
    else:  # Punctuation takes precedence, since a side may have several words.
        index = max(part.rfind(separator, 1, -1) for separator in ",;\t")
        index = index if index > 0 else part.rfind(" ")
    if index < 1:
        return "", ""
    right, left = part[:index], part[index + 1 :]
    return right.rstrip(_SEPARATORS) or right[0], left.strip()
