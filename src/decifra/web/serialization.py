"""Conversion of the API's segmentations and results to the stored models, and back."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from decifra.decoding.results import VALUE_SOURCES, Decipherment
from decifra.documents import Boundary, Ciphertext, Document, Line, Separator, Span, SpanKind, Token
from decifra.reports.interlinear import iter_rows
from decifra.reports.summary import is_readable, summarize_result
from decifra.web.state import LayoutRow, LayoutSpan, SegmentedText, StoredReading

UNKNOWN_VALUE = (None, 0.0)  # a value and its confidence
_MAX_WARNINGS = 50
_DIGIT_BY_SOURCE = {source: str(index) for index, source in enumerate(VALUE_SOURCES)}


def serialize_ciphertext(ciphertext: Ciphertext) -> SegmentedText:
    """Return the stored form of the tokens and the layout of `ciphertext`."""
    tokens = ciphertext.tokens
    line_offsets = {line.number: line.offset for line in ciphertext.document.lines}
    symbols, symbol_indices = _dictionary_encode(
        (token.symbol, None if token.is_illegible else token.code) for token in tokens
    )
    return SegmentedText(
        boundary=ciphertext.boundary.option,
        described=str(ciphertext.boundary),
        symbols=symbols,
        picks=symbol_indices,
        offsets=[line_offsets[token.line] + token.place for token in tokens],
        rows=[_serialize_row(line, items) for line, items in iter_rows(ciphertext)],
        warnings=[str(warning) for warning in ciphertext.warnings[:_MAX_WARNINGS]],
        uncertain_tokens=[index for index, token in enumerate(tokens) if token.is_uncertain],
    )


def get_verdict(result: Decipherment) -> str:
    """Return the solver's verdict, or `read` or `unsolved` for the result of another method."""
    return getattr(result, "verdict", "read" if is_readable(result) else "unsolved")


def serialize_reading(result: Decipherment, notes: list[str]) -> StoredReading:
    """Return the stored form of the values, sources and word boundaries of `result`."""
    values, value_indices = _dictionary_encode(
        (result.get_spelling(index), token.confidence) for index, token in enumerate(result.tokens)
    )
    return StoredReading(
        readable=is_readable(result),
        summary=summarize_result(result),
        values=values,
        picks=value_indices,
        word_starts="".join("1" if starts_word else "0" for starts_word in result.word_starts),
        sources="".join(map(_DIGIT_BY_SOURCE.__getitem__, result.sources)),
        reading_order=list(result.reading_order) if result.reading_order else None,
        misfit_ranges=_list_misfit_ranges(result),
        verdict=get_verdict(result),
        notes=notes,
    )


def transfer_reading(
    reading: StoredReading, old_text: SegmentedText, new_text: SegmentedText
) -> StoredReading:
    """Return a reading of `new_text` in which each symbol has its last value in `old_text`.

    The page shows it after a change of source or segmentation, until the method has run again.
    """
    if (old_text.symbols, old_text.picks) == (new_text.symbols, new_text.picks):
        return reading
    last_token_indices = {symbol_index: index for index, symbol_index in enumerate(old_text.picks)}
    index_by_symbol = {old_text.symbols[pick]: index for pick, index in last_token_indices.items()}
    token_indices = [index_by_symbol.get(symbol) for symbol in new_text.symbols]
    values = [
        UNKNOWN_VALUE if index is None else reading.get_value_and_confidence(index)
        for index in token_indices
    ]
    sources = [reading.sources and reading.sources[index or 0] for index in token_indices]
    return reading.model_copy(
        update={
            "values": values,
            "picks": new_text.picks,
            "word_starts": "0" * len(new_text.picks),
            "sources": "".join(map(sources.__getitem__, new_text.picks)),
            "reading_order": None,
            "misfit_ranges": [],
        }
    )


def _list_misfit_ranges(result: Decipherment) -> list[tuple[int, int]]:
    """Return the half-open ranges of the tokens that the project's key does not read."""
    if not getattr(result, "shares_key", True) and is_readable(result):
        return [(0, len(result.tokens))]
    return [(span.start, span.end) for span in getattr(result, "misfit_spans", ())]


def _dictionary_encode[Item: Hashable](items: Iterable[Item]) -> tuple[list[Item], list[int]]:
    """Return the distinct items in order of first occurrence, and each item's index among them."""
    index_by_item: dict[Item, int] = {}
    indices = [index_by_item.setdefault(item, len(index_by_item)) for item in items]
    return list(index_by_item), indices


def _serialize_row(line: Line, items: list[range | Span]) -> LayoutRow:
    return LayoutRow(
        line=line.number,
        page=line.page,
        offset=line.offset,
        items=[
            (item.start, item.stop)
            if isinstance(item, range)
            else LayoutSpan(
                offset=line.offset + item.start,
                length=item.end - item.start,
                kind=item.kind,
                text=item.text,
                language=item.language,
            )
            for item in items
        ],
    )


def deserialize_ciphertext(document: Document, segmented_text: SegmentedText) -> Ciphertext:
    """Return the stored lines, spans and tokens, with the headers of `document`.

    The document is not segmented again, because a later parser may produce other tokens than
    those that the stored reading describes.
    """
    lines: dict[int, Line] = {}
    line_texts = {line.number: line.text for line in document.lines}
    tokens = []
    uncertain_indices = set(segmented_text.uncertain_tokens)
    separator = Separator.BREAK
    for row in segmented_text.rows:
        if row.line not in lines:
            separator = max(separator, Separator.LINE)
        line = lines.get(row.line) or Line(
            row.line, row.page, row.offset, line_texts.get(row.line, "")
        )
        spans = list(line.spans)
        for item in row.items:
            if isinstance(item, LayoutSpan):
                start = item.offset - row.offset
                spans.append(
                    Span(start, start + item.length, SpanKind(item.kind), item.text, item.language)
                )
                if item.kind in (SpanKind.CLEARTEXT, SpanKind.LOST):
                    separator = Separator.BREAK
                continue
            for index in range(*item):
                symbol, code = segmented_text.get_symbol_and_code(index)
                location = row.page, row.line, segmented_text.offsets[index] - row.offset
                flags = index in uncertain_indices, (), not code
                tokens.append(Token(symbol, code or symbol, separator, *location, *flags))
                separator = Separator.NONE
        lines[row.line] = line._replace(spans=tuple(spans))
    kind, _, width = segmented_text.boundary.partition(":")
    document = replace(document, lines=tuple(lines.values()), warnings=())
    return Ciphertext(document, Boundary(kind, int(width or 0)), tokens)
