"""Validates the hint options of `solve`, and converts them to the solver's `Hints`."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Self

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Crib, Hints
from decifra.decoding.names import find_key_names, is_name, parse_named_value
from decifra.documents.letter_case import is_single_case_alphabet
from decifra.errors import DecifraError, convert_to_list
from decifra.keys import DELETE, DOUBLE, NULL, SPACE, UNKNOWN, Key, parse_pin_value, read_key
from decifra.text.normalization import normalize_text

type CribOption = str | tuple[str, int]  # A text, or a text and its first token's number from 1.
type KeyOption = Key | str | PathLike[str]
type StartOption = Mapping[str, str | Sequence[str] | None]

MAX_CRIB_COUNT = 50


@dataclass(frozen=True)
class HintOptions:
    """The user's hints with their types checked; docs/solving.md explains each field."""

    pins: list[tuple[str, str | None]]
    nulls: list[str]
    key: Key | None
    cribs: list[tuple[str, int | None]]
    names: list[str]
    merge: list[str]
    start: dict[str, str | None]

    @classmethod
    def from_arguments(
        cls,
        *,
        pins: Mapping[str, str | None] | None,
        nulls: str | Iterable[str] | None,
        key: KeyOption | None,
        cribs: CribOption | Iterable[CribOption] | None,
        names: str | Iterable[str] | None,
        merge: str | Iterable[str] | None,
        start: StartOption | None,
        encoding: str | None = None,
    ) -> Self:
        """Check the arguments of `solve`. A single item stands for a list of one."""
        if not isinstance(key, Key | str | PathLike | None):
            raise DecifraError(f"key must be a Key or the path of a key file, got {key!r}")
        options = cls(
            pins=[
                (_normalize_code(code), parse_named_value(value, parameter=f"pins[{code!r}]"))
                for code, value in _list_entries(pins, "pins")
            ],
            nulls=[_normalize_code(code) for code in _list_strings(nulls, "nulls")],
            key=key if isinstance(key, Key | None) else read_key(Path(key), encoding=encoding),
            cribs=_parse_cribs(cribs),
            names=_list_strings(names, "names"),
            merge=_list_strings(merge, "merge"),
            start={
                _normalize_code(code): _parse_start_value(value, f"start[{code!r}]")
                for code, value in _list_entries(start, "start")
            },
        )
        if (crib_count := len(options.cribs) + len(options.names)) > MAX_CRIB_COUNT:
            raise DecifraError(
                f"cribs and names may have at most {MAX_CRIB_COUNT} items, got {crib_count}"
            )
        return options

    def match_letter_case(self, text_codes: Sequence[str]) -> Self:
        """Return the options with their codes in the case of a cryptogram's `text_codes`.

        A letter that the options name in both cases is two symbols, and stays as it is.
        """
        if not is_single_case_alphabet(text_codes):
            return self
        key_codes = self.key.values if self.key else ()
        named_codes = {*dict(self.pins), *self.nulls, *self.start, *key_codes}
        new_codes = {code.swapcase(): code for code in text_codes if code not in named_codes}
        if named_codes.isdisjoint(new_codes):
            return self

        def convert_code(code: str) -> str:
            return new_codes.get(code, code)

        key = self.key
        if key:
            entries = (entry._replace(code=convert_code(entry.code)) for entry in key.entries)
            key = replace(key, entries=tuple(entries))
        return replace(
            self,
            pins=[(convert_code(code), value) for code, value in self.pins],
            nulls=list(map(convert_code, self.nulls)),
            key=key,
            start={convert_code(code): value for code, value in self.start.items()},
        )

    def create_hints(
        self, segmentations: Sequence[EncodedCiphertext], language: str
    ) -> tuple[Hints, list[EncodedCiphertext]]:
        """Return the hints normalized for `language`, and the `segmentations` that they fit."""
        pins = [(code, _normalize_pin_value(value, code, language)) for code, value in self.pins]
        nulls = [(code, NULL) for code in self.nulls]
        pinned_codes = {code for code, _ in pins + nulls}
        compatible = [text for text in segmentations if pinned_codes <= set(text.codes)]
        if not compatible:
            missing = ", ".join(sorted(pinned_codes - set(segmentations[0].codes)))
            raise DecifraError(
                f"the pins or nulls name symbols that the cipher does not have: {missing}"
            )
        hints = Hints(merged_pairs=tuple(_parse_letter_pair(pair, language) for pair in self.merge))
        hints = hints.add_pins(pins, "a pin").add_pins(nulls, "the list of nulls")
        if self.key is not None:
            hints = _add_key_entries(hints, self.key, compatible, language)
        unplaced_cribs = []
        for text, token_number in self.cribs:
            crib = Crib(_require_letters(text, "a crib", language))
            if token_number is None:
                unplaced_cribs.append(crib)
            else:  # A token number refers to the most probable segmentation.
                compatible = compatible[:1]
                hints = hints.add_crib_at(crib, token_number - 1, compatible[0])
        unplaced_cribs += [
            Crib(_require_letters(name, "a name", language), is_certain=False)
            for name in self.names
        ]
        return replace(hints, cribs=unplaced_cribs, start_key=self.start or None), compatible


def _list_strings(value: str | Iterable[str] | None, parameter: str) -> list[str]:
    return [] if value is None else convert_to_list(value, parameter)


def _list_entries(mapping: object, parameter: str) -> list[tuple[str, object]]:
    """Return the items of `mapping`, which must be None or have symbols as its keys."""
    if mapping is None:
        return []
    if not isinstance(mapping, Mapping):
        raise DecifraError(f"{parameter} must be a mapping from symbol to value, got {mapping!r}")
    for code in mapping:
        if not isinstance(code, str):
            raise DecifraError(f"each symbol in {parameter} must be a string, got {code!r}")
    return list(mapping.items())


def _parse_cribs(cribs: object) -> list[tuple[str, int | None]]:
    """Return each crib's text and the number of its first token, if it has one."""
    match cribs:
        case None:
            return []
        case (str(), Integral()):
            cribs = [cribs]
    parsed_cribs: list[tuple[str, int | None]] = []
    for crib in convert_to_list(cribs, "cribs", (str, tuple, list)):
        match crib:
            case str(text) | (str(text), None):
                parsed_cribs.append((text, None))
            case (str(text), Integral() as token_number) if int(token_number) >= 1:
                parsed_cribs.append((text, int(token_number)))
            case (str(text), Integral() as token_number):
                raise DecifraError(
                    f"the token number of the crib {text!r} must be at least 1, got {token_number}"
                )
            case _:
                raise DecifraError(
                    f"each item of cribs must be a text or (text, token number), got {crib!r}"
                )
    return parsed_cribs


def _parse_start_value(value: object, parameter: str) -> str | None:
    """Return the value from which a symbol starts, which is the first if it has several."""
    if isinstance(value, list | tuple):
        if not value:
            raise DecifraError(f"{parameter} must have at least 1 value, got {value!r}")
        value = value[0]
    return parse_pin_value(value, parameter=parameter)


def _add_key_entries(
    hints: Hints, key: Key, segmentations: Sequence[EncodedCiphertext], language: str
) -> Hints:
    """Pin the entries of a key. Those that are uncertain or have several values stay free."""
    codes = {code for ciphertext in segmentations for code in ciphertext.codes}
    if codes.isdisjoint(key.values):
        raise DecifraError(f"{key.name}: the key has none of the cipher's symbols")
    names = find_key_names(key)
    pins = [
        (code, None if value in names else _normalize_key_value(value, language))
        for code, value, is_uncertain, _ in key.entries
        if code in codes and not is_uncertain and len(key.values[code]) == 1 and value != UNKNOWN
    ]
    hints = hints.add_pins(pins, f"the key {key.name}")
    return replace(hints, key_file_codes=frozenset(code for code, _ in pins))


def _normalize_code(code: str) -> str:
    return unicodedata.normalize("NFC", code.strip())


def _normalize_pin_value(value: str | None, code: str, language: str) -> str | None:
    """A name is searched as a code word, so that its letters are not scored as the language's."""
    if value is None or value in (NULL, SPACE, DOUBLE):
        return value
    if is_name(value):
        return None
    return _require_letters(value, f"the pin of {code}", language)


def _normalize_key_value(value: str, language: str) -> str | None:
    """A key's value without letters, such as a punctuation mark, counts as a word space."""
    if value in (NULL, SPACE, DOUBLE):
        return value
    return None if value == DELETE else _extract_letters(value, language) or SPACE


def _parse_letter_pair(text: str, language: str) -> str:
    letters = _extract_letters(text, language)
    if len(letters) != 2:
        raise DecifraError(f"each item of merge must be two letters, such as u=v, got {text!r}")
    return letters


def _require_letters(text: str, description: str, language: str) -> str:
    letters = _extract_letters(text, language)
    if not letters:
        raise DecifraError(f"{description} must have at least 1 letter, got {text!r}")
    return letters


def _extract_letters(text: str, language: str) -> str:
    return normalize_text(text, language).replace(" ", "")
