"""The data of a key: the values of each code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from decifra.documents import Header, Notice
from decifra.keys.values import NULL, UNKNOWN

# The heading and the text of each further column that an entry fills, such as `source` or `note`.
type Annotations = tuple[tuple[str, str], ...]


class Entry(NamedTuple):
    """One code with one of its values, in the key's own spelling.

    A key may repeat a code and a value with other `annotations`, as when two sources attest them.
    """

    code: str
    value: str
    is_uncertain: bool = False
    annotations: Annotations = ()

    def get_annotation(self, heading: str) -> str:
        """Return the text in the column `heading`, in any case, or `""` if there is none."""
        return next(
            (text for name, text in self.annotations if name.lower() == heading.lower()), ""
        )

    def annotate(self, **text_by_heading: str) -> Self:
        """Return a copy with these columns set, as in `annotate(source="pin")`. `""` clears one."""
        names = {name.lower(): name for name, _ in self.annotations}
        texts = dict(self.annotations) | {
            names.get(heading.lower(), heading): text for heading, text in text_by_heading.items()
        }
        return self._replace(annotations=tuple(item for item in texts.items() if item[1]))


@dataclass(frozen=True)
class Key:
    """The entries of a key in file order, with the metadata of the file.

    `warnings` lists the lines that the parser skipped, and `name` is usually the file's path.
    `extra_columns` gives the order of the annotations' headings, and may name empty columns.
    """

    entries: tuple[Entry, ...]
    headers: tuple[Header, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()
    name: str = "<key>"
    extra_columns: tuple[str, ...] = ()
    has_typed_cells: bool = False  # It is a table or JSON, where a code may be saved as a number.

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, str | Iterable[str] | None]) -> Self:
        """Create a key from each code's value or values, taken literally. `None` is `UNKNOWN`."""
        entries = []
        for code, item in mapping.items():
            values = [UNKNOWN] if item is None else [item] if isinstance(item, str) else item
            entries += [Entry(code, value) for value in values]
        return cls(tuple(entries))

    @cached_property
    def values(self) -> dict[str, tuple[str, ...]]:
        """The distinct values of each code, in the order of `entries`."""
        values_by_code: dict[str, dict[str, None]] = {}
        for entry in self.entries:
            values_by_code.setdefault(entry.code, {})[entry.value] = None
        return {code: tuple(values) for code, values in values_by_code.items()}

    @property
    def annotation_headings(self) -> list[str]:
        """`extra_columns`, followed by any other heading in the annotations of `entries`."""
        headings = (heading for entry in self.entries for heading, _ in entry.annotations)
        return list(dict.fromkeys((*self.extra_columns, *headings)))

    @property
    def has_family_header(self) -> bool:
        """Whether a header names a cipher family, whose key may consist of headers alone."""
        return any(header.field == "FAMILY" for header in self.headers)

    @property
    def nulls(self) -> set[str]:
        """The codes that have `NULL` among their values."""
        return {entry.code for entry in self.entries if entry.value == NULL}

    def replace_nulls(self, null_codes: list[str]) -> Self:
        """Return a copy whose only nulls are `null_codes`, which lose their other values."""
        kept_entries = [
            entry for entry in self.entries if entry.value != NULL and entry.code not in null_codes
        ]
        return replace(self, entries=(*kept_entries, *(Entry(code, NULL) for code in null_codes)))
