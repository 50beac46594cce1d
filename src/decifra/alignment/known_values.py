"""The values that are known before an alignment: pins, and the entries of a given key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from decifra.alignment.plaintext import split_words
from decifra.keys import DOUBLE
from decifra.keys.collation import fold_value


@dataclass(frozen=True)
class KnownValues:
    """Values as `parse_pin_value` returns them, by code."""

    pins: Mapping[str, str] = field(default_factory=dict)  # the plaintext cannot overrule these
    entries: Mapping[str, Sequence[str]] = field(default_factory=dict)  # it can overrule these

    def get_values(self, code: str) -> Sequence[str]:
        """Return the pin of `code`, or else its entries, which may be none."""
        return [self.pins[code]] if code in self.pins else self.entries.get(code, ())


def spell_values(values: Sequence[str], language: str) -> list[str]:
    """Return the plaintext letters of each of `values`, except a doubling sign, which has none."""
    return ["".join(split_words(value, language)) for value in values if value != DOUBLE]


@lru_cache(maxsize=1 << 16)
def fold_letters(value: str, language: str) -> str:
    """Return the form in which a known `value` is compared with the letters of a plaintext."""
    return fold_value("".join(split_words(value, language)))
