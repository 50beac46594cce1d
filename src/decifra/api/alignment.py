"""Recover one key from ciphertexts and their known plaintexts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from decifra.alignment.assessment import AssessedAlignment, Conflict
from decifra.alignment.key_recovery import Contradiction, RecoveredKey
from decifra.api.decoding import KeySource, load_key, parse_pin_mapping
from decifra.api.results import DisplayableDecipherment
from decifra.api.sources import Source
from decifra.api.text_pairs import (
    MAX_PLAINTEXT_LENGTH,
    PairSource,
    PlaintextPath,
    list_pair_sources,
    load_text_pair,
)
from decifra.decoding.names import find_key_names, is_name
from decifra.decoding.pins import apply_pins
from decifra.decoding.results import TokenValue, ValueSource, get_entry_source
from decifra.documents import cut
from decifra.errors import DecifraError
from decifra.keys import DELETE, UNKNOWN, Entry, Key, match_leading_zeros, parse_pin_value
lazy from decifra.alignment.bundle import align_bundle
lazy from decifra.alignment.known_values import KnownValues
lazy from decifra.alignment.segmentation_search import TextPair

__all__ = ["Alignment", "Conflict", "Contradiction", "align", "align_pairs", "align_together"]

type _KeyValues = dict[str, str | list[str] | None]

_OWN_KEY_REASON = (
    "it fits its plaintext, but most of its codes have other values than in the other ciphers, "
    "so it has a key of its own"
)


@dataclass(frozen=True)
class Alignment(DisplayableDecipherment):
    """`tokens` and `plaintext` follow the recovered key; `known` has what the plaintext says."""

    DEFAULT_SOURCE = "plaintext"

    key: _KeyValues = field(repr=False)
    support: dict[str, int] = field(repr=False)  # by code: how many tokens confirm its value
    known: list[str | None] = field(repr=False)  # by token: its aligned letters, or None
    conflicts: list[Conflict] = field(repr=False)
    unmatched: list[tuple[int, str]] = field(repr=False)  # unaligned letters, before a token index
    agreement: float  # the fraction of repeated occurrences that have one of their code's values
    coverage: float  # the fraction of tokens that are aligned with the known plaintext
    fits: bool  # whether the texts agree well enough to give a key; if not, the key is empty
    shares_key: bool  # whether `key` is the one that the ciphers of the call have in common
    reason: str | None = field(repr=False)  # why `fits` or `shares_key` is false
    contradictions: list[Contradiction] = field(repr=False)  # of the given key and the pins
    full_key: Key = field(repr=False)  # `key` with the given key's spelling, notes and headers

    def build_key(self) -> Key:
        """Return the whole key, with each entry's source."""
        return self.full_key

    def to_json(self) -> dict[str, Any]:
        """Return the result as `decifra align --json` prints it."""
        names = ("key", "support", "known", "agreement", "coverage", "fits", "shares_key", "reason")
        return super().to_json() | {
            **{name: getattr(self, name) for name in names},
            "conflicts": [conflict._asdict() for conflict in self.conflicts],
            "contradictions": [contradiction._asdict() for contradiction in self.contradictions],
            "unmatched": [{"token": token, "text": text} for token, text in self.unmatched],
        }


class _KeyFields(NamedTuple):
    """The fields that are equal in all results with one key."""

    key: _KeyValues
    support: dict[str, int]
    contradictions: list[Contradiction]
    full_key: Key
    key_sources: dict[str, ValueSource]


def align(
    source: Source,
    plaintext: PlaintextPath | None = None,
    *,
    text: str | None = None,
    language: str | None = None,
    boundary: str | None = None,
    key: KeySource | None = None,
    pins: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> Alignment:
    """Align `source` with the file `plaintext`, or with `text`, or else with its PLAINTEXT tags.

    The plaintext may overrule an entry of `key`, but not one of `pins`, which map codes to values.
    docs/aligning.md explains the result.
    """
    pair = load_text_pair(PairSource(source, plaintext, text), language, boundary, encoding)
    return align_pairs([pair], boundary=boundary, key=key, pins=pins, encoding=encoding)[0]


def align_together(
    sources: Source | Iterable[Source],
    plaintexts: PlaintextPath | Iterable[PlaintextPath | None] | None = None,
    *,
    texts: str | Iterable[str | None] | None = None,
    language: str | None = None,
    boundary: str | None = None,
    key: KeySource | None = None,
    pins: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> list[Alignment]:
    """Align several ciphers that share a key, and return a result for each of `sources`.

    `plaintexts` or `texts` has an item for each source, which is None to use its PLAINTEXT tags.
    The other options are those of `align`.
    """
    pair_sources = list_pair_sources(sources, plaintexts, texts)
    pairs = [
        load_text_pair(pair_source, language, boundary, encoding) for pair_source in pair_sources
    ]
    return align_pairs(pairs, boundary=boundary, key=key, pins=pins, encoding=encoding)


def align_pairs(
    pairs: Sequence[TextPair],
    *,
    boundary: str | None = None,
    key: KeySource | None = None,
    pins: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> list[Alignment]:
    """Do the work of `align_together` on `pairs` from `load_text_pair`."""
    letter_count = sum(len(word) for pair in pairs for word in pair.words or ())
    if letter_count > MAX_PLAINTEXT_LENGTH:
        raise DecifraError(
            f"the plaintexts together must have at most {MAX_PLAINTEXT_LENGTH:,} letters, "
            f"got {letter_count:,}"
        )
    given_key = Key(()) if key is None else load_key(key, encoding=encoding)
    if given_key.entries:
        given_key, key_notices = match_leading_zeros(given_key, cut(pairs[0].document, boundary))
        document = pairs[0].document
        document = replace(document, warnings=(*document.warnings, *key_notices))
        pairs = [pairs[0]._replace(document=document), *pairs[1:]]
    named_pins = {
        code: value for code, value in parse_pin_mapping(pins or {}).items() if value is not None
    }
    names = find_key_names(given_key).union(filter(is_name, named_pins.values()))
    given_key = apply_pins(given_key, named_pins)
    entries = _parse_entries(given_key)
    known = KnownValues({code: entries.pop(code)[0] for code in named_pins}, entries)
    spellings = {
        (entry.code, parse_pin_value(entry.value)): entry.value
        for entry in given_key.entries
        if entry.value in names
    }
    members = align_bundle(pairs, boundary, known)
    shared_fields = None
    results = []
    for assessed, shares_key in members:
        if assessed.refusal:
            results.append(_create_refusal(assessed))
        elif shares_key:
            shared_fields = shared_fields or _build_key_fields(assessed.key, given_key, known)
            results.append(_create_alignment(assessed, shared_fields, spellings, shares_key=True))
        else:
            own_fields = _build_key_fields(assessed.key, given_key, known)
            results.append(_create_alignment(assessed, own_fields, spellings, shares_key=False))
    return results


def _create_alignment(
    assessed: AssessedAlignment,
    key_fields: _KeyFields,
    spellings: Mapping[tuple[str, str | None], str],
    shares_key: bool,
) -> Alignment:
    """Return the result of a text that fits. `spellings` has the names, by code and value."""
    ciphertext = assessed.alignment.ciphertext
    symbols = [token.symbol for token in ciphertext.tokens]
    values = [token.value for token in assessed.tokens]
    return Alignment(
        file=ciphertext.document.name,
        tokens=list(map(TokenValue, symbols, values, assessed.estimate_confidences(), strict=True)),
        language=assessed.alignment.plaintext.language,
        ciphertext=ciphertext,
        word_starts=assessed.find_word_starts(),
        sources=[key_fields.key_sources.get(token.code, "plaintext") for token in assessed.tokens],
        names={
            index: spellings[token.code, token.value]
            for index, token in enumerate(assessed.tokens)
            if (token.code, token.value) in spellings
        },
        known=[token.text for token in assessed.tokens],
        conflicts=assessed.conflicts,
        unmatched=assessed.unaligned_texts,
        agreement=assessed.agreement,
        coverage=assessed.coverage,
        fits=True,
        shares_key=shares_key,
        reason=None if shares_key else _OWN_KEY_REASON,
        **key_fields._asdict(),
    )


def _create_refusal(assessed: AssessedAlignment) -> Alignment:
    """Return a result in which no token has a value."""
    ciphertext = assessed.alignment.ciphertext
    return Alignment(
        file=ciphertext.document.name,
        tokens=[TokenValue(token.symbol, None, 0.0) for token in ciphertext.tokens],
        language=assessed.alignment.plaintext.language,
        ciphertext=ciphertext,
        word_starts=[False] * len(ciphertext.tokens),
        known=[None] * len(ciphertext.tokens),
        conflicts=[],
        unmatched=[],
        agreement=assessed.agreement,
        coverage=0.0,
        fits=False,
        shares_key=False,
        reason=f"the plaintext does not fit well enough to give a key: {assessed.refusal}",
        **_KeyFields({}, {}, [], Key(()), {})._asdict(),
    )


def _build_key_fields(recovered: RecoveredKey, given_key: Key, known: KnownValues) -> _KeyFields:
    """Return `given_key`, whose values are `known`, with what the plaintext adds or replaces."""
    unused_codes = [code for code in [*known.entries, *known.pins] if code not in recovered.values]
    values = recovered.values | {code: list(known.get_values(code)) for code in unused_codes}
    found_codes = [code for code, source in recovered.sources.items() if source == "plaintext"]
    # A given deletion sign has no letters, so the plaintext would turn it into a null.
    new_values = {
        code: values[code] or [UNKNOWN]
        for code in found_codes
        if DELETE not in given_key.values.get(code, ())
        and (values[code] or code not in given_key.values)
    }
    entries = [
        entry if entry.get_annotation("source") else entry.annotate(source="key")
        for entry in given_key.entries
        if entry.code not in new_values
    ]
    entries += [
        Entry(code, value).annotate(source="plaintext")
        for code, code_values in new_values.items()
        for value in code_values
    ]
    sources = {entry.code: get_entry_source(entry) for entry in reversed(entries)}
    return _KeyFields(
        key={code: item[0] if len(item) == 1 else item or None for code, item in values.items()},
        support={code: recovered.support[code] for code in values},
        contradictions=recovered.contradictions,
        full_key=replace(given_key, entries=tuple(entries), warnings=()),
        key_sources={code: sources[code] for code in values},
    )


def _parse_entries(key: Key) -> dict[str, list[str]]:
    """Return the token values of each code of `key` that has any."""
    parsed_values = {code: map(parse_pin_value, values) for code, values in key.values.items()}
    return {
        code: known_values
        for code, values in parsed_values.items()
        if (known_values := [value for value in dict.fromkeys(values) if value is not None])
    }
