"""What the user knows about a substitution key, and the check that it is consistent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE, EncodedCiphertext
from decifra.errors import DecifraError
from decifra.keys import DOUBLE, NULL, SPACE

type KeyTable = Mapping[str, str | None]  # From code to value; None is an unknown value.

_MIN_SUBWORD_PIN_COUNT = 3
_MIN_SYLLABIC_SYMBOL_COUNT = 60
_SPECIAL_VALUE_NAMES = {None: "unknown", NULL: "a null", SPACE: "a word space"}


class Crib(NamedTuple):
    """Normalized plaintext letters, one for each token that is not a pinned null or space."""

    letters: str
    is_certain: bool = True
    """False for a probable name, which is used only if it fits."""


class PlacedCrib(NamedTuple):
    """A crib at the zero-based token `position`, and the codes that only it has pinned."""

    crib: Crib
    position: int
    codes: frozenset[str]


@dataclass(frozen=True)
class Hints:
    """The constraints on a search, with all values normalized."""

    pins: KeyTable = field(default_factory=dict)
    pin_sources: Mapping[str, str] = field(default_factory=dict)
    """For each pinned code, a description of the hint that pinned it, for error messages."""
    key_file_codes: frozenset[str] = frozenset()
    """The codes pinned by a key file. Their values were not fitted to this text."""
    cribs: Sequence[Crib] = ()
    """The cribs whose position is unknown."""
    merged_pairs: tuple[str, ...] = ()
    """Pairs of letters that share their symbols, such as "uv"."""
    start_key: KeyTable | None = None
    """A key to start from. Unlike the pins, its values may change."""
    placed_cribs: tuple[PlacedCrib, ...] = ()
    """The cribs that `pins` holds with one letter for each token, as far as that is possible."""
    crib_error: str | None = None
    """Why a placed crib cannot have one letter for each token. Only a nomenclator can then fit."""

    @property
    def has_pinned_subwords(self) -> bool:
        """Whether so many pins have several letters that the key must be a nomenclator."""
        lengths = [len(value) for value in self.pins.values() if value and value != DOUBLE]
        return sum(length > 1 for length in lengths) >= _MIN_SUBWORD_PIN_COUNT

    def add_pins(self, new_pins: Sequence[tuple[str, str | None]], source: str) -> Self:
        """Return a copy with the (code, value) pairs of `new_pins`, which come from `source`.

        Raises `DecifraError`, naming both sources, if a code would get two values.
        """
        if not new_pins:
            return self
        pins, pin_sources = dict(self.pins), dict(self.pin_sources)
        for code, value in new_pins:
            if code in pins and self._merge_letters(pins[code]) != self._merge_letters(value):
                raise DecifraError(
                    f"the hints contradict each other: {code} is {_describe_value(pins[code])} by "
                    f"{pin_sources.get(code, 'a pin')}, but {_describe_value(value)} by {source}"
                )
            if code != UNREAD_CODE:
                pins.setdefault(code, value)
                pin_sources.setdefault(code, source)
        return replace(self, pins=pins, pin_sources=pin_sources)

    def place_crib(self, crib: Crib, position: int, ciphertext: EncodedCiphertext) -> Self:
        """Return a copy with `crib` pinned from the token at the zero-based `position` onward."""
        source = f"the crib {crib.letters!r} at token {position + 1}"
        codes = self._iter_letter_codes(position, ciphertext)
        new_pins = list(zip(codes, crib.letters, strict=False))
        if len(new_pins) < len(crib.letters):
            raise DecifraError(f"{source} runs past the last token, {len(ciphertext)}")
        codes_pinned = frozenset(code for code, _ in new_pins if code not in self.pins)
        placed_cribs = *self.placed_cribs, PlacedCrib(crib, position, codes_pinned)
        return replace(self.add_pins(new_pins, source), placed_cribs=placed_cribs)

    def add_crib_at(self, crib: Crib, position: int, ciphertext: EncodedCiphertext) -> Self:
        """As `place_crib`, but a conflict is only recorded if the key may have syllables."""
        try:
            return self.place_crib(crib, position, ciphertext)
        except DecifraError as error:
            is_large = len(ciphertext.codes) >= _MIN_SYLLABIC_SYMBOL_COUNT
            if position >= len(ciphertext) or not (is_large or self.has_pinned_subwords):
                raise
            placed_cribs = *self.placed_cribs, PlacedCrib(crib, position, frozenset())
            return replace(self, placed_cribs=placed_cribs, crib_error=str(error))

    def remove_crib_pins(self) -> Self:
        """Return the hints without the pins of `placed_cribs`, which assume no syllables."""
        codes = {code for placed in self.placed_cribs for code in placed.codes}
        pins = {code: value for code, value in self.pins.items() if code not in codes}
        return replace(self, pins=pins) if codes else self

    def iter_crib_placements(self, crib: Crib, ciphertext: EncodedCiphertext) -> Iterator[Self]:
        """Yield a copy for each position at which `crib` contradicts neither itself nor a pin."""
        for position in range(len(ciphertext) - len(crib.letters) + 1):
            try:
                yield self.place_crib(crib, position, ciphertext)
            except DecifraError:
                continue

    def get_pinned_values(self, ciphertext: EncodedCiphertext) -> dict[int, str | None]:
        """Return the fixed values by symbol index. The illegible symbol is pinned as unknown."""
        pins = {UNREAD_CODE: None, **self.pins}
        return {symbol: pins[code] for symbol, code in enumerate(ciphertext.codes) if code in pins}

    def _iter_letter_codes(self, start: int, ciphertext: EncodedCiphertext) -> Iterator[str]:
        codes = (ciphertext.codes[symbol] for symbol in ciphertext.symbols[start:])
        return (code for code in codes if self.pins.get(code) not in (NULL, SPACE))

    def _merge_letters(self, value: str | None) -> str | None:
        for pair in self.merged_pairs:
            value = value and value.replace(pair[1], pair[0])
        return value


def _describe_value(value: str | None) -> str:
    return _SPECIAL_VALUE_NAMES.get(value) or repr(value)
