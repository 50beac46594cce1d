"""Print results to standard output, and errors and warnings to standard error."""

import json
import re
import sys
from collections.abc import Container, Iterable, Sequence
from typing import Any

SIGINT_EXIT_STATUS = 130  # the status that shells report for Ctrl-C

# C0 and C1 controls except tab and line feed, and the overrides of the text direction.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters escaped, so that a file cannot control the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_text(text: str) -> None:
    """Print `text` to standard output, with its control characters escaped."""
    print(escape_control_characters(text), flush=True)


def print_json(record: dict[str, Any]) -> None:
    """Print `record` to standard output as one line of JSON."""
    print(json.dumps(record), flush=True)


def print_error(message: str) -> None:
    """Print an error, warning or status `message` to standard error as one line."""
    line = escape_control_characters(" ".join(message.splitlines()))
    print("decifra:", line, file=sys.stderr, flush=True)


def print_warnings(prefix: str, warnings: Iterable[object], max_count: int = 5) -> None:
    """Print the first `max_count` of `warnings` after `prefix`, and the number of the rest."""
    all_warnings = list(warnings)
    for warning in all_warnings[:max_count]:
        print_error(f"{prefix}: {warning}")
    if len(all_warnings) > max_count:
        print_error(f"{prefix}: and {len(all_warnings) - max_count} more warnings")


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric_columns: Container[int]
) -> None:
    """Print aligned columns. Those whose index is in `numeric_columns` are right-aligned."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = (
            cell.rjust(width) if index in numeric_columns else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print_text("  ".join(cells).rstrip())
