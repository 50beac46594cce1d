"""The state and the code-list syntax that the readers of all key formats share."""

import re
from collections.abc import Iterator

from decifra.documents import Header, Notice
from decifra.errors import DecifraError
from decifra.keys.key import Entry, Key

MAX_ENTRY_COUNT = 500_000
MAX_RANGE_SIZE = 10_000  # Codes in one range such as `(80-89)`.
_MAX_RANGE_TEXT_LENGTH = 40  # Characters. It keeps huge numbers away from `int`.

# The 1-based number and the stripped text of each line that is not blank.
type NumberedLines = list[tuple[int, str]]


class KeyBuilder:
    """Collects the parts of a key while a reader parses the file called `name`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.entries: list[Entry] = []
        self.headers: list[Header] = []
        self.notes: list[str] = []
        self.warnings: list[Notice] = []
        self.extra_columns: list[str] = []
        self.has_typed_cells = False

    def add_entry(self, line_number: int, entry: Entry) -> None:
        """Append `entry` unless its code is empty. Raises `DecifraError` if the key is full."""
        if len(self.entries) >= MAX_ENTRY_COUNT:
            raise self.create_error(f"more than {MAX_ENTRY_COUNT:,} codes", line_number)
        if entry.code:
            self.entries.append(entry)
        else:
            self.add_warning(line_number, "skipped: the code is empty")

    def add_warning(self, line_number: int, message: str) -> None:
        """Record that the reader skipped or reinterpreted part of a line."""
        self.warnings.append(Notice(line_number, message))

    def create_error(self, message: str, line_number: int | None = None) -> DecifraError:
        """Return an error that prefixes `message` with the file name and `line_number`."""
        location = self.name if line_number is None else f"{self.name}, line {line_number}"
        return DecifraError(f"{location}: {message}")

    def parse_codes(self, line_number: int, text: str) -> Iterator[tuple[str, bool]]:
        """Yield each code of a list such as `07|(80-89)|4/9?`, and whether it is uncertain."""
        for item in filter(None, map(str.strip, text.split("|"))):
            if code_range := re.fullmatch(r"\(?(\d+)[-–](\d+)\)?", item):
                yield from ((code, False) for code in self._expand_range(line_number, code_range))
            elif "?" in item and item.strip("?/"):
                yield from ((code, True) for code in item.replace("?", "").split("/") if code)
            else:
                yield from ((code, False) for code in _split_item(item))

    def build_key(self) -> Key:
        """Return the key without duplicate entries, or raise `DecifraError` if it has none."""
        if not (self.entries or Key((), tuple(self.headers)).has_family_header):
            raise self.create_error("not a key: no line pairs a code with a value")
        return Key(
            tuple(dict.fromkeys(self.entries)),
            tuple(self.headers),
            tuple(self.notes),
            tuple(self.warnings),
            self.name,
            tuple(self.extra_columns),
            self.has_typed_cells,
        )

    def _expand_range(self, line_number: int, code_range: re.Match[str]) -> list[str]:
        """Return the codes of the range, padded with zeros to the width of the first."""
        text, first, last = code_range.group(0, 1, 2)
        if len(text) > _MAX_RANGE_TEXT_LENGTH or not 0 <= int(last) - int(first) < MAX_RANGE_SIZE:
            raise self.create_error(
                f"a range must ascend and hold at most {MAX_RANGE_SIZE:,} codes, "
                f"got {text[:_MAX_RANGE_TEXT_LENGTH]!r}",
                line_number,
            )
        return [str(number).zfill(len(first)) for number in range(int(first), int(last) + 1)]


def _split_item(item: str) -> list[str]:
    """Return one code for spaced symbols (`1 2`), and several where a `|` is missing (`12 47`)."""
    is_numeric = re.fullmatch(r"\d[\d,;\s]*\d", item)
    parts = re.split(r"[,;\s]+", item) if is_numeric else item.split()
    has_several_codes = max(map(len, parts)) > 1 or "," in item[1:-1]
    return parts if has_several_codes else ["".join(parts)]
