"""`decode`: read a cipher with a known key."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from decifra.api.misfit_spans import MisfitSpan
from decifra.api.results import DisplayableDecipherment
from decifra.api.sources import Source, get_source_name, load_document
from decifra.decoding.names import parse_named_value
from decifra.decoding.pins import Pins, apply_pins, separate_pins
from decifra.decoding.results import TokenValue, get_entry_source
from decifra.documents import Document, Header, Notice, pause_garbage_collection
from decifra.errors import DecifraError, convert_to_list
from decifra.keys import NULL, UNKNOWN, Key, match_leading_zeros, parse_value, read_key
lazy from decifra.analysis.families import find_families
lazy from decifra.api.cleartext import exclude_cleartext
lazy from decifra.api.decoding_review import review_decoding
lazy from decifra.api.family_decoding import decode_with_family_key
lazy from decifra.ciphers.common.keys import FamilyKey
lazy from decifra.ciphers.key_files import find_family_key
lazy from decifra.decoding.candidate_texts import list_candidate_texts
lazy from decifra.decoding.decoder import decode_text
lazy from decifra.decoding.key_index import KeyIndex
lazy from decifra.decoding.key_ranking import KeyEvaluation, KeyRanker
lazy from decifra.models.model import LanguageModel
lazy from decifra.models.registry import choose_models, find_model

type KeySource = str | PathLike[str] | Key | FamilyKey | Mapping[str, Any]


@dataclass(frozen=True)
class Decoding(DisplayableDecipherment):
    """The result of `decode`."""

    coverage: float  # The fraction of the tokens whose code the key has.
    opens: bool  # Whether the key passes the likelihood-ratio test on the text.
    model: str
    codes: list[str | None] = field(repr=False)  # Each token's code in the key, if it has one.
    warnings: list[Notice] = field(repr=False)
    full_key: Key = field(repr=False)  # The whole key that was used, with the pins applied.
    # The tokens that the key does not fit, which have no values, and a sentence on each span.
    misfit_spans: Sequence[MisfitSpan] = field(default=(), kw_only=True)
    notes: list[str] = field(default_factory=list, kw_only=True)
    family: str = field(default="substitution", kw_only=True)

    def build_key(self) -> Key:
        """Return the whole key with its headers, notes, doubt marks, pins and sources."""
        entries = (
            entry if entry.get_annotation("source") else entry.annotate(source="key")
            for entry in self.full_key.entries
        )
        return replace(self.full_key, entries=tuple(entries))

    def to_json(self) -> dict[str, Any]:
        """Return the fields that `decifra decode --json` prints."""
        names = ("coverage", "opens", "model", "notes", "family")
        spans = {"misfit_spans": [span._asdict() for span in self.misfit_spans]}
        return super().to_json() | {name: getattr(self, name) for name in names} | spans


def load_key(
    source: KeySource,
    nulls: str | Iterable[str] | None = None,
    *,
    encoding: str | None = None,
    allows_family: bool = False,
) -> Key:
    """Return the key that `source` is, names or lists. A mapping's values are parsed as typed.

    `nulls`, a list of codes or a string such as `"2,6"`, replace the key's own nulls. With
    `allows_family`, the key may have the headers of another cipher family and no codes.
    """
    if isinstance(source, Key):
        key = source
    elif isinstance(source, Mapping):
        key = _parse_key_mapping(source)
    elif isinstance(source, str | PathLike):
        key = read_key(fspath(source), encoding=encoding)
    elif isinstance(source, FamilyKey):
        key = source.build_key()
    else:
        raise DecifraError(f"a key must be a path, a mapping or a Key, got {source!r}")
    if nulls is not None:
        null_codes = re.findall(r"[^\s,;|]+", nulls) if isinstance(nulls, str) else nulls
        key = key.replace_nulls(convert_to_list(null_codes, "nulls"))
        entries = (
            entry.annotate(source="pin") if entry.value == NULL else entry for entry in key.entries
        )
        key = replace(key, entries=tuple(entries))
    if not key.entries and key.has_family_header and not allows_family:
        raise DecifraError(f"{key.name}: the key is no table of codes; only decode reads it")
    if not (key.entries or key.has_family_header):
        raise DecifraError(f"{key.name}: the key has no codes")
    return key


def _parse_key_mapping(mapping: Mapping[str, Any]) -> Key:
    """Return the key whose values are those of `mapping`, each parsed as a user types it."""
    if isinstance(family := mapping.get("family"), str) and find_families(family):
        fields = {name: value for name, value in mapping.items() if name != "substitution"}
        headers = tuple(Header(str(name).upper(), str(value), 0) for name, value in fields.items())
        return replace(_parse_key_mapping(mapping.get("substitution") or {}), headers=headers)
    values_by_code = {}
    for code, item in mapping.items():
        texts: list[str] = convert_to_list(UNKNOWN if item is None else item, f"key[{code!r}]")
        values_by_code[str(code)] = list(map(parse_value, texts))
    return Key.from_mapping(values_by_code)


def parse_pin_mapping(pins: Pins) -> dict[str, str | None]:
    """Return `pins` with each value parsed as a user types it."""
    if not isinstance(pins, Mapping):
        raise DecifraError(f"pins must be a mapping from codes to values, got {pins!r}")
    codes: list[str] = convert_to_list(list(pins), "pins")
    return {
        unicodedata.normalize("NFC", code.strip()): parse_named_value(
            pins[code], parameter=f"pins[{code!r}]"
        )
        for code in codes
    }


def _evaluate_key(
    document: Document, key: Key, models: list[LanguageModel], boundary: str | None
) -> tuple[KeyEvaluation, list[Notice]]:
    """Return the best segmentation and language under `key`, and warnings about its codes."""
    key_index = KeyIndex([key])
    texts = list_candidate_texts(document, key_index, boundary)
    padded_key, key_notices = match_leading_zeros(key, texts[0].ciphertext)
    if key_notices:
        key_index = KeyIndex([padded_key])
        texts = list_candidate_texts(document, key_index, boundary)
    (evaluation,) = KeyRanker(key_index, models).rank_keys(texts)
    return evaluation, key_notices


@pause_garbage_collection()
def decode(
    source: Source,
    key: KeySource,
    *,
    language: str | None = None,
    year: int | None = None,
    model: str | Path | LanguageModel | None = None,
    boundary: str | None = None,
    nulls: str | Iterable[str] | None = None,
    pins: Pins | None = None,
    encoding: str | None = None,
) -> Decoding:
    """Decode the transcription `source` with `key`. docs/keys.md explains the options."""
    # The language is chosen with each language's default model, and then its period by the year.
    models = choose_models(language, None if model is None else year, model)
    key, saved_pins = separate_pins(load_key(key, nulls, encoding=encoding, allows_family=True))
    pins = saved_pins | parse_pin_mapping({} if pins is None else pins)
    document = exclude_cleartext(load_document(source, encoding))
    if key.has_family_header and (family_key := find_family_key(apply_pins(key, pins))):
        dated_models = choose_models(language, year, model)
        fields = decode_with_family_key(document, family_key, dated_models, boundary)
        return Decoding(file=get_source_name(source), full_key=apply_pins(key, pins), **fields)
    evaluation, key_notices = _evaluate_key(document, key, models, boundary)
    full_key = apply_pins(evaluation.text.key_index.keys[0], pins)
    if pins and not evaluation.opens:  # The pins may be what the key lacks.
        pinned_evaluation, _ = _evaluate_key(document, full_key, models, boundary)
        if pinned_evaluation.opens:
            evaluation = pinned_evaluation
            message = "the key reads this text only with the pins, so they also segment it"
            key_notices += [Notice(document.lines[0].number, message)] * evaluation.text.is_stream
    language_model = evaluation.model
    if not model:
        language_model = find_model(language_model.language, year or document.year)
    decoded = decode_text(evaluation.text, evaluation.key_id, language_model, pins)
    symbols = [token.symbol for token in decoded.ciphertext.tokens]
    codes = [code.code for code in decoded.codes]
    entries = {entry.code: entry for entry in reversed(full_key.entries)}
    key_sources = {code: get_entry_source(entries[code]) for code in dict.fromkeys(codes) if code}
    decoding = Decoding(
        file=get_source_name(source),
        tokens=list(map(TokenValue, symbols, decoded.values, decoded.confidences, strict=True)),
        language=language_model.language,
        ciphertext=decoded.ciphertext,
        word_starts=[code.starts_word for code in decoded.codes],
        sources=[key_sources.get(code or "", "key") for code in codes],
        key_sources=key_sources,
        names=decoded.names,
        coverage=round(1 - codes.count(None) / len(codes), 4),
        opens=evaluation.opens,
        model=language_model.name,
        codes=codes,
        warnings=[*decoded.ciphertext.warnings, *key_notices],
        full_key=full_key,
    )
    return replace(decoding, **review_decoding(decoding, language_model, evaluation.opens))
