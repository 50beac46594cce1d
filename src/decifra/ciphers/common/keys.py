"""The base class of keys that have a form of their own, and the fields that store them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.analysis.families import Family
from decifra.analysis.letter_text import LetterText
from decifra.documents import Header, Separator
from decifra.errors import DecifraError
from decifra.keys import NULL, Key
from decifra.text.languages import LATIN
from decifra.text.normalization import normalize_text

MAX_FIELD_LENGTH = 1000  # Characters.
_FILLER_COST = 3.0  # Nats, about as much as any letter of a ciphertext.

type SubstitutionTable = Mapping[str, str | list[str] | None]


class Plaintext(NamedTuple):
    """The decryption of one text."""

    values: list[str | None]
    """The value of each token, in the order of the manuscript."""
    separators: NDArray[np.uint8]
    """The `Separator` before each position of the plaintext."""
    order: list[int] | None = None
    """The token index at each position of the plaintext, if the key moves tokens."""
    filler_positions: frozenset[int] = frozenset()
    """The positions of the letters that the cipher itself inserted."""

    def compute_filler_cost(self, max_length: int) -> float:
        """Return the nats for the fillers among the first `max_length` positions."""
        return _FILLER_COST * sum(position < max_length for position in self.filler_positions)

    @property
    def ordered_values(self) -> list[str | None]:
        """The values in the order of the plaintext."""
        return self.values if self.order is None else [self.values[i] for i in self.order]


class FamilyKey(ABC):
    """A key such as a keyword, a column order or a square. Subclasses are immutable."""

    @property
    @abstractmethod
    def family(self) -> Family:
        """The family of the cipher."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """The description length of the key within its family, in nats."""

    @abstractmethod
    def get_fields(self) -> dict[str, str]:
        """Return the fields from which `key_files.parse_family_key` rebuilds the key."""

    @abstractmethod
    def decrypt_text(self, text: LetterText) -> Plaintext:
        """Return the plaintext of `text`."""

    @abstractmethod
    def encrypt_words(self, words: Sequence[str]) -> list[list[str]]:
        """Return the codes for the normalized `words`, in one list for each word that shows."""

    @property
    def substitution(self) -> SubstitutionTable:
        """The value of each code, if the key has such a table besides its fields."""
        return {}

    def describe(self) -> str:
        """Return a sentence that names the family and the fields."""
        fields = "".join(f"; {name}: {value}" for name, value in self.get_fields().items())
        return f"Family: {self.family}{fields}."

    def to_json(self) -> dict[str, Any]:
        """Return the family and the fields, and the substitution table if there is one."""
        table = {"substitution": dict(self.substitution)} if self.substitution else {}
        return {"family": self.family.value, **self.get_fields(), **table}

    def build_key(self) -> Key:
        """Return the form that key files store: a header for each field, and any entries."""
        fields = {"family": self.family.value, **self.get_fields()}
        headers = tuple(Header(name.upper(), value, 0) for name, value in fields.items())
        return replace(Key.from_mapping(self.substitution), headers=headers)


class KeyFields:
    """Reads and validates the fields of a key. Errors name the `source` and the field."""

    def __init__(self, fields: Mapping[str, str], source: str) -> None:
        self._fields, self._source = fields, source
        self._read_names = {"family"}

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def create_error(self, name: str, requirement: str) -> DecifraError:
        """Return the error for a field that does not meet `requirement`."""
        value = repr(self._fields[name][:80]) if name in self else "none"
        return DecifraError(f"{self._source}: {name} must be {requirement}, got {value}")

    def read_text(self, name: str, default: str | None = None) -> str:
        """Return the field in lower case."""
        self._read_names.add(name)
        value = self._fields.get(name, default)
        if not value or len(value) > MAX_FIELD_LENGTH:
            raise self.create_error(name, f"given, with at most {MAX_FIELD_LENGTH:,} characters")
        return value.strip().lower()

    def read_integer(self, name: str, valid: range, default: int | None = None) -> int:
        """Return the field as a member of `valid`."""
        text = self.read_text(name, None if default is None else str(default))
        if not text.removeprefix("-").isdecimal() or int(text) not in valid:
            raise self.create_error(name, f"an integer from {valid[0]} to {valid[-1]}")
        return int(text)

    def read_choice(self, name: str, choices: Iterable[str], default: str | None = None) -> str:
        """Return the field as one of `choices`."""
        if (value := self.read_text(name, default)) not in choices:
            raise self.create_error(name, f"one of {', '.join(choices)}")
        return value

    def read_letters(self, name: str, alphabet: str) -> str:
        """Return the field without spaces, as letters of `alphabet`."""
        letters = "".join(self.read_text(name).split())
        if not letters or not set(letters) <= set(alphabet):
            raise self.create_error(name, f"characters of {alphabet}")
        return letters

    def read_alphabet(self, name: str = "alphabet") -> str:
        """Return the field without spaces, as distinct letters. The default is a to z."""
        letters = "".join(self.read_text(name, LATIN).split())
        if not letters.isalpha() or not 1 < len(letters) == len(set(letters)):
            raise self.create_error(name, "at least 2 letters, each listed once")
        return letters

    def check_all_read(self) -> None:
        """Raise `DecifraError` for a field that the family does not have."""
        if unknown_names := sorted(self._fields.keys() - self._read_names):
            raise DecifraError(
                f"{self._source}: this key has no field {unknown_names[0]!r}; "
                f"it uses {', '.join(sorted(self._read_names))}"
            )


def create_plaintext(
    text: LetterText, positions: NDArray[np.intp], letters: NDArray[np.intp], alphabet: str
) -> Plaintext:
    """Return the plaintext that has `letters` of `alphabet` at the token indices `positions`.

    The index `len(alphabet)` is an unknown letter. Other tokens were not enciphered: a letter
    stands for itself, and any other symbol is a null that ends a word.
    """
    values = np.array(list_clear_values(text), object)
    values[positions] = np.array([*alphabet, None], object)[letters]
    separators = text.separators.copy()
    follows_null = np.flatnonzero(values[:-1] == NULL) + 1
    separators[follows_null] = np.maximum(separators[follows_null], Separator.GAP)
    return Plaintext(values.tolist(), separators)


def list_clear_values(text: LetterText) -> list[str | None]:
    """Return the value of each token if it was not enciphered."""
    values = {
        code: code and normalize_text(code, "").replace(" ", "") for code in set(text.letters)
    }
    return list(map(values.__getitem__, text.letters))


def split_like_words(codes: Sequence[str], words: Iterable[str]) -> list[list[str]]:
    """Return `codes` in lists as long as the non-empty `words`."""
    ends = np.cumsum([0, *map(len, filter(None, words))]).tolist()
    return [list(codes[start:end]) for start, end in pairwise(ends)]


def create_keyed_alphabet(keyword: str, alphabet: str) -> str:
    """Return the distinct letters of `keyword`, followed by the rest of `alphabet`."""
    return "".join(dict.fromkeys(keyword + alphabet))


def count_keyword_letters(keyed_alphabet: str) -> int:
    """Return the length of the shortest keyword after which the letters ascend."""
    pairs = enumerate(pairwise(keyed_alphabet), 1)
    return max((index for index, (first, second) in pairs if first > second), default=0)


def compute_alphabet_cost(keyed_alphabet: str) -> float:
    """Return the nats that describe `keyed_alphabet` by its keyword's length and letters."""
    size = len(keyed_alphabet)
    choice_counts = np.arange(size, size - count_keyword_letters(keyed_alphabet), -1)
    return float(np.log(size) + np.log(choice_counts).sum())
