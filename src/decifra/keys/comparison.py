"""What two keys share, add and contradict, and their union."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from decifra.errors import DecifraError
from decifra.keys.collation import fold_value, get_code_sort_key
from decifra.keys.key import Entry, Key
from decifra.keys.values import UNKNOWN

type Preference = Literal["first", "second"]


@dataclass(frozen=True)
class KeyComparison:
    """Each code of two keys, in exactly one of four groups, which are sorted by code.

    Values are compared by `fold_value`. A code whose value only one key knows is that key's.
    """

    first: Key = field(repr=False)
    second: Key = field(repr=False)
    shared: dict[str, list[str]]  # In the first key's spelling.
    only_first: dict[str, list[str]]
    only_second: dict[str, list[str]]
    conflicts: list[str]

    @classmethod
    def from_keys(cls, first: Key, second: Key) -> Self:
        """Compare `first` with `second`."""
        comparison = cls(first, second, {}, {}, {}, [])
        for code in sorted(first.values | second.values, key=get_code_sort_key):
            first_values, second_values = first.values.get(code, ()), second.values.get(code, ())
            first_forms, second_forms = map(_fold_known_values, (first_values, second_values))
            if first_values and second_values and first_forms == second_forms:
                comparison.shared[code] = list(first_values)
            elif first_forms and second_forms:
                comparison.conflicts.append(code)
            elif first_forms or not second_values:
                comparison.only_first[code] = list(first_values)
            else:
                comparison.only_second[code] = list(second_values)
        return comparison

    @property
    def conflict_values(self) -> dict[str, dict[str, list[str]]]:
        """The `first` and the `second` key's values for each code in `conflicts`."""
        return {
            code: {"first": list(self.first.values[code]), "second": list(self.second.values[code])}
            for code in self.conflicts
        }

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra compare --json` prints."""
        names = ("shared", "only_first", "only_second", "conflicts", "conflict_values")
        fields = {name: getattr(self, name) for name in names}
        return {"first": self.first.name, "second": self.second.name} | fields

    def merge(self, prefer: Preference | Mapping[str, Preference] | None = None) -> Key:
        """Return the union of the keys, with the headers and notes of both.

        `prefer` names the key whose values a conflicting code gets, for all codes or by code. Any
        other conflicting code gets all its values, and those of only one key become uncertain.
        """
        choices = prefer if isinstance(prefer, Mapping) else dict.fromkeys(self.conflicts, prefer)
        for choice in choices.values() if isinstance(prefer, Mapping) else [prefer]:
            if choice not in (None, "first", "second"):
                raise DecifraError(f"prefer must be 'first', 'second' or None, got {choice!r}")
        winners = {code: choices.get(code) for code in self.conflicts}
        disputed_codes = {code for code, winner in winners.items() if winner is None}
        entries = [
            entry
            for entry in _select_entries(self.first, self.second, disputed_codes)
            if winners.get(entry.code) != "second"
        ]
        first_forms = {(entry.code, fold_value(entry.value)) for entry in entries}
        entries += [
            entry
            for entry in _select_entries(self.second, self.first, disputed_codes)
            if winners.get(entry.code) != "first"
            and (entry.code, fold_value(entry.value)) not in first_forms
        ]
        headers = {header[:2]: header for header in self.first.headers + self.second.headers}
        return Key(
            entries=tuple(entries),
            headers=tuple(headers.values()),
            notes=tuple(dict.fromkeys(self.first.notes + self.second.notes)),
        )


def _fold_known_values(values: Iterable[str]) -> set[str]:
    return {fold_value(value) for value in values if value != UNKNOWN}


def _select_entries(key: Key, other_key: Key, disputed_codes: set[str]) -> Iterator[Entry]:
    """Yield the entries of `key`, except unknown values that `other_key` supplies.

    An entry of `disputed_codes` is marked as uncertain unless `other_key` has its value too.
    """
    other_forms = {code: _fold_known_values(values) for code, values in other_key.values.items()}
    for entry in key.entries:
        forms = other_forms.get(entry.code, set())
        if entry.value == UNKNOWN and forms:
            continue
        is_disputed = entry.code in disputed_codes and fold_value(entry.value) not in forms
        yield entry._replace(is_uncertain=True) if is_disputed else entry
