"""Load ciphers together with their known plaintexts."""

import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import NamedTuple

from decifra.api.cleartext import exclude_cleartext
from decifra.api.sources import Source, get_source_name, load_document
from decifra.documents import Document, SpanKind, cut, read_plaintext
from decifra.errors import DecifraError, convert_to_list
lazy from decifra.alignment.plaintext import split_words
lazy from decifra.alignment.segmentation_search import TextPair
lazy from decifra.cleartext.sequence_tagger import find_cleartext
lazy from decifra.models.registry import parse_language_code

type PlaintextPath = str | PathLike[str]

MAX_PLAINTEXT_LENGTH = 2_000_000  # characters
_LANGUAGE_SAMPLE_LENGTH = 3000  # characters from which the plaintext's language is identified
_UNKNOWN_LANGUAGE = "un"
_HEADER_LINE_PATTERN = re.compile(r"(?<![^\r\n])[ \t]*#[^\r\n]*")
_TAG_START_PATTERN = re.compile(r"<\s*(?:CLEAR|PLAIN)TEXT(?:\s+[A-Z]{2}\b\??)?")


class PairSource(NamedTuple):
    """A cipher with the path or the text of its plaintext, or with neither."""

    source: Source
    plaintext: PlaintextPath | None = None
    text: str | None = None


def list_pair_sources(
    sources: Source | Iterable[Source],
    plaintexts: PlaintextPath | Iterable[PlaintextPath | None] | None,
    texts: str | Iterable[str | None] | None,
) -> list[PairSource]:
    """Zip the arguments. `plaintexts` and `texts` are None, or have an item for each source."""
    source_list: list[Source] = convert_to_list(sources, "sources", (str, PathLike, Document))
    if not source_list:
        raise DecifraError("sources must have at least 1 cipher, got 0")

    def list_items[Item](
        items: Item | Iterable[Item | None] | None, parameter: str, item_types: tuple[type, ...]
    ) -> list[Item | None]:
        if items is None:
            return [None] * len(source_list)
        item_list: list[Item | None] = convert_to_list(items, parameter, (*item_types, NoneType))
        if len(item_list) != len(source_list):
            raise DecifraError(
                f"give one plaintext for each cipher, in the same order; the number of ciphers is "
                f"{len(source_list)}, and of {parameter} {len(item_list)}"
            )
        return item_list

    paths: list[PlaintextPath | None] = list_items(plaintexts, "plaintexts", (str, PathLike))
    text_list: list[str | None] = list_items(texts, "texts", (str,))
    return list(map(PairSource, source_list, paths, text_list, strict=True))


def load_text_pair(
    pair_source: PairSource, language: str | None, boundary: str | None, encoding: str | None = None
) -> TextPair:
    """Read one pair. Every `DecifraError` that it alone causes is raised here."""
    source, plaintext, text = pair_source
    if plaintext is not None and text is not None:
        raise DecifraError(f"give plaintext or text, not both; got text and the file {plaintext}")
    document = replace(load_document(source, encoding), name=get_source_name(source))
    document = exclude_cleartext(document, language)
    if plaintext is not None:
        text = _remove_markup(read_plaintext(Path(plaintext), encoding))
    if text is None and not document.get_spans(SpanKind.PLAINTEXT):
        raise DecifraError(f"{document.name}: it has no PLAINTEXT tags; give a plaintext file")
    if text is not None and len(text) > MAX_PLAINTEXT_LENGTH:
        raise DecifraError(
            f"{plaintext or 'text'}: the plaintext must have at most {MAX_PLAINTEXT_LENGTH:,} "
            f"characters, got {len(text):,}"
        )
    language = (
        _detect_language(document, text) if language is None else parse_language_code(language)
    )
    words = split_words(document.plaintext if text is None else text, language)
    if not words:
        raise DecifraError(f"{document.name}: the plaintext has no letters; at least 1 is needed")
    cut(document, boundary)  # raises if the document has no cipher
    return TextPair(document, None if text is None else words, language)


def _remove_markup(text: str) -> str:
    """Remove headers and tag names, since a decipherment may itself be a transcription."""
    return _TAG_START_PATTERN.sub(" ", _HEADER_LINE_PATTERN.sub("", text))


def _detect_language(document: Document, text: str | None) -> str:
    """Return the language that `document` states, or else that of the plaintext."""
    if stated_language := next(iter(document.languages), None):
        return stated_language
    sample = (document.plaintext if text is None else text)[:_LANGUAGE_SAMPLE_LENGTH]
    return find_cleartext(sample.splitlines()).language or _UNKNOWN_LANGUAGE
