"""`encrypt`: generate a key and a ciphertext from a text."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from random import Random
from typing import Any, get_args

from decifra.analysis.families import SYMBOL_FAMILIES, parse_family
from decifra.api.family_encryption import (
    FAMILIES_WITH_GAPS,
    create_letter_text,
    group_letters,
    remove_accents,
    select_family_key,
)
from decifra.ciphers.common.keys import FamilyKey
from decifra.ciphers.substitution.encryption import digit_streams, nomenclator
from decifra.ciphers.substitution.encryption.digit_streams import StreamFamily
from decifra.ciphers.substitution.encryption.nomenclator import (
    HomophoneScheme,
    KeyFeatures,
    PlaintextUnit,
)
from decifra.ciphers.transposition.key import TranspositionKey, scatter_items
from decifra.errors import DecifraError
from decifra.keys import NULL, Key
from decifra.text.normalization import normalize_text
lazy from decifra.api.decoding import KeySource
lazy from decifra.ciphers.substitution.encryption.profile_keys import generate_profile_key
lazy from decifra.models.model import LanguageModel
lazy from decifra.models.registry import find_model

_CODES_PER_LINE = 25


@dataclass(frozen=True)
class Encryption:
    """A generated ciphertext with its key and its solution."""

    cipher: str  # The text of a transcription file.
    symbols: list[str]  # The code of each token, as written.
    values: list[str | None]  # The intended value of each token; `None` for a corrupted code.
    key: dict[str, str | list[str]]  # The value of each code, or a list if it has several.
    family_key: FamilyKey | None = field(default=None, kw_only=True)  # None for a substitution.
    reading_order: list[int] | None = field(default=None, kw_only=True, repr=False)

    @property
    def family(self) -> str:
        """The name of the cipher's family."""
        return self.family_key.family.value if self.family_key else "substitution"

    def build_key(self) -> Key:
        """Return the key that `--save-key` saves, and `decode` reads."""
        return self.family_key.build_key() if self.family_key else Key.from_mapping(self.key)

    @property
    def plaintext(self) -> str:
        """The concatenated `values`, with `?` for a corrupted code."""
        values = map(self.values.__getitem__, self.reading_order or range(len(self.values)))
        return "".join("?" if value is None else value for value in values)

    def to_json(self) -> dict[str, Any]:
        """Return the fields that `decifra encrypt --json` prints."""
        names = ("cipher", "symbols", "values", "plaintext", "key", "family")
        family_key = {"family_key": self.family_key and self.family_key.to_json()}
        return {name: getattr(self, name) for name in names} | family_key


def encrypt(
    text: str,
    *,
    family: str | None = None,
    keyword: str | None = None,
    period: int | None = None,
    key: KeySource | None = None,
    homophones: HomophoneScheme = "two",
    language: str | None = None,
    year: int | None = None,
    gaps: bool = False,
    unspaced: bool = False,
    stream: StreamFamily | None = None,
    seed: int | None = None,
    **features: Any,
) -> Encryption:
    """Encrypt the letters of `text` with a new key. `features` are the fields of `KeyFeatures`.

    The alphabet and its frequencies are those of `language` in `year`, or else the text's own.
    `gaps` shows the word boundaries, `unspaced` writes the codes without separators, and `stream`
    does so with the codes of that family. An option that could have no effect in combination with
    the others raises `DecifraError`. docs/families.md explains `family`, `keyword`, `period` and
    `key`.
    """
    key_features, rng = KeyFeatures(**features), Random(seed)
    if homophones not in get_args(HomophoneScheme):
        raise DecifraError(f"unknown homophones {homophones!r}: use simple, two or uneven")
    if year is not None and language is None:
        raise DecifraError(f"year selects a period of a language: give language with year={year}")
    if stream is not None:
        _check_stream_features(stream, key_features)
    if key_features.profile is not None and language is None:
        raise DecifraError(f"profile={key_features.profile!r} needs a language for its entries")
    model = None if language is None else find_model(language, year)
    words, frequencies = _extract_words(text, model)
    substitute = partial(
        _encrypt_as_substitution, words, model, frequencies, homophones, key_features, rng
    )
    family_key = select_family_key(words, family, key, keyword, period, rng)
    if family_key is None:
        return substitute(stream, gaps, unspaced)
    if gaps and family_key.family not in FAMILIES_WITH_GAPS:
        raise DecifraError(f"family {family_key.family} destroys word boundaries: leave out gaps")
    if stream is not None:
        raise DecifraError(f"stream={stream!r} applies only to the family substitution")
    if isinstance(family_key, TranspositionKey):
        if family_key.table:
            raise DecifraError("key must have no table of codes, because encrypt makes its own")
        if family is not None and parse_family(family) in SYMBOL_FAMILIES:
            encryption = substitute(stream=None, gaps=True, unspaced=False)
            return _transpose_encryption(encryption, family_key, gaps, "" if unspaced else " ")
    if homophones != "two" or key_features != KeyFeatures():
        raise DecifraError(f"family {family_key.family} takes no homophones, nulls or units")
    return _encrypt_with_family_key(remove_accents(words), family_key, gaps, unspaced)


def _encrypt_with_family_key(
    words: list[str], key: FamilyKey, has_gaps: bool, is_unspaced: bool
) -> Encryption:
    """Letters are written in capitals, in words or else in groups of five."""
    word_symbols = [[code.upper() for code in word] for word in key.encrypt_words(words)]
    if not (symbols := list(chain.from_iterable(word_symbols))):
        raise DecifraError(f"the text has no letters that family {key.family} can encipher")
    if not symbols[0].isalpha():
        cipher = _format_cipher(word_symbols, has_gaps, separator=" ")
    elif has_gaps or not is_unspaced:
        cipher = _format_cipher(word_symbols if has_gaps else group_letters(symbols), True, "")
    else:
        cipher = _format_cipher(word_symbols, False, "")
    values, _, order, _ = key.decrypt_text(create_letter_text(word_symbols))
    entries = sorted(zip(symbols, (value or NULL for value in values), strict=True))
    return Encryption(
        cipher, symbols, values, _group_by_code(entries), family_key=key, reading_order=order
    )


def _transpose_encryption(
    encryption: Encryption, key: TranspositionKey, has_gaps: bool, separator: str
) -> Encryption:
    """Reorder a substitution whose `cipher` shows the words."""
    words = [word.split() for word in re.split(r"  |\n", encryption.cipher) if word]
    word_symbols = key.encrypt_words(words)
    order = key.transposition.compute_order(create_letter_text(word_symbols).separators).tolist()
    return Encryption(
        _format_cipher(word_symbols, has_gaps, separator),
        scatter_items(encryption.symbols, order),
        scatter_items(encryption.values, order),
        encryption.key,
        family_key=TranspositionKey(key.transposition, encryption.key),
        reading_order=order,
    )


def _encrypt_as_substitution(
    words: list[str],
    model: LanguageModel | None,
    frequencies: dict[str, float],
    homophones: HomophoneScheme,
    key_features: KeyFeatures,
    rng: Random,
    stream: StreamFamily | None,
    gaps: bool,
    unspaced: bool,
) -> Encryption:
    homophone_counts = nomenclator.allocate_homophones(frequencies, homophones)
    # A stream has codes of its own, but this key still selects its syllables and words.
    if model is not None and key_features.profile is not None:
        key, word_units = generate_profile_key(
            words, model, homophones, key_features, rng, has_gaps=gaps, is_unspaced=unspaced
        )
    else:
        key = nomenclator.generate_nomenclator(homophone_counts, words, key_features, rng)
        word_units = [nomenclator.split_word(word, key, key_features, rng) for word in words]
    if stream is not None:
        mean_homophone_count = sum(homophone_counts.values()) / len(homophone_counts)
        return _encrypt_as_stream(word_units, stream, mean_homophone_count, key_features, gaps, rng)
    units = list(chain.from_iterable(word_units))
    codes = nomenclator.encrypt_values([unit.value for unit in units], key, rng)
    symbols = nomenclator.add_wrong_codes(codes, key_features.slips, rng)
    remaining_symbols = iter(symbols)
    word_symbols = [list(islice(remaining_symbols, len(word))) for word in word_units]
    return Encryption(
        cipher=_format_cipher(word_symbols, gaps, separator="" if unspaced else " "),
        symbols=symbols,
        values=[unit.text for unit in units],
        key=_group_by_code((code, value) for value in key for code in key[value]),
    )


def _check_stream_features(family: StreamFamily, features: KeyFeatures) -> None:
    """Raise `DecifraError` for the `features` that a key of the stream `family` cannot have."""
    digit_streams.check_stream_family(family)
    null_families = ", ".join(digit_streams.FAMILIES_WITH_NULLS)
    reasons = {
        "nulls": f"the family determines the nulls ({null_families} have them)",
        "doubling": "no stream family has a doubling sign",
        "ordered": "the family determines the order of the codes",
        "layout": "the family determines the layout of the codes",
    }
    if family not in digit_streams.FAMILIES_WITH_NULLS:
        reasons["space_signs"] = f"word spaces need null digits ({null_families} have them)"
    elif features.space_signs > digit_streams.MAX_NULL_DIGIT_COUNT:
        reasons["space_signs"] = f"a stream has at most {digit_streams.MAX_NULL_DIGIT_COUNT}"
    conflicts = [
        f"{name}={value!r}, because {reason}"
        for name, reason in reasons.items()
        if (value := getattr(features, name))
    ]
    if conflicts:
        raise DecifraError(
            f"stream={family!r} cannot be combined with {'; or with '.join(conflicts)}"
        )


def _extract_words(text: str, model: LanguageModel | None) -> tuple[list[str], dict[str, float]]:
    """Return the normalized words of `text`, and the frequency of each letter of the alphabet."""
    if model is None:
        words = normalize_text(text, "").split()
        frequencies: dict[str, float] = dict(sorted(Counter("".join(words)).items()))
    else:
        words = model.alphabet.restrict_text(normalize_text(text, model.language)).split()
        letter_frequencies = model.letter_frequencies[1:].tolist()  # Code 0 is the word space.
        frequencies = dict(zip(model.alphabet.letters, letter_frequencies, strict=True))
    if not words:
        raise DecifraError("the text has no letters to encipher")
    return words, frequencies


def _encrypt_as_stream(
    word_units: list[list[PlaintextUnit]],
    family: StreamFamily,
    mean_homophone_count: float,
    features: KeyFeatures,
    has_gaps: bool,
    rng: Random,
) -> Encryption:
    """Encrypt the units of each word with a key of `family`. The key lists only used codes."""
    words = digit_streams.encrypt_stream_words(
        [[unit.text for unit in units] for units in word_units],
        family,
        rng,
        mean_homophone_count,
        polyphone_count=features.polyphones,
        null_digit_count=features.space_signs or None,
    )
    key = _group_by_code(("".join(code), value or NULL) for word in words for code, value in word)
    words = [digit_streams.add_transcription_errors(word, features.slips, rng) for word in words]
    word_symbols = [["".join(token.code) for token in word] for word in words if word]
    return Encryption(
        cipher=_format_cipher(word_symbols, has_gaps, separator=""),
        symbols=list(chain.from_iterable(word_symbols)),
        values=[token.value for word in words for token in word],
        key=key,
    )


def _group_by_code(entries: Iterable[tuple[str, str]]) -> dict[str, str | list[str]]:
    """Return the value of each code in `entries`, or a list if it has several distinct ones."""
    values_by_code: dict[str, list[str]] = {}
    for code, value in dict.fromkeys(entries):
        values_by_code.setdefault(code, []).append(value)
    return {
        code: values[0] if len(values) == 1 else values for code, values in values_by_code.items()
    }


def _format_cipher(words: list[list[str]], has_gaps: bool, separator: str) -> str:
    """Return the codes of `words` in lines, which with `has_gaps` end only between words."""
    lines: list[list[str]] = []
    free_code_count = 0
    for group in words if has_gaps else ([code] for word in words for code in word):
        if len(group) > free_code_count:
            lines.append([])
            free_code_count = _CODES_PER_LINE
        lines[-1].append(separator.join(group))
        free_code_count -= len(group)
    group_separator = separator + " " if has_gaps else separator
    return "".join(group_separator.join(line) + "\n" for line in lines)
