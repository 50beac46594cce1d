"""The interlinear view as HTML: each symbol over its value, styled by confidence.

The workbench draws the same cells in JavaScript, from the same rows, confidence levels and
style sheet.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD, Decipherment, ValueSource
from decifra.documents import Ciphertext, Line, Span, SpanKind
from decifra.keys import DOUBLE, NULL, SPACE
from decifra.reports.sources import SOURCE_DESCRIPTIONS, list_used_sources
from decifra.reports.summary import is_readable, summarize_result
from decifra.reports.templating import get_macro, render_template

# The minimum confidence and the CSS class of each level, highest first.
CONFIDENCE_LEVELS = [
    (0.95, "high-confidence"),
    (LOW_CONFIDENCE_THRESHOLD, "medium-confidence"),
    (0.5, "low-confidence"),
    (0.0, "very-low-confidence"),
]
# How the values that have no letters are displayed.
VALUE_GLYPHS = {NULL: "∅", SPACE: "␣", DOUBLE: "×2"}
MAX_NOTEBOOK_TOKENS = 3000
# A longer run of tokens continues in further rows, which the workbench can draw separately.
_MAX_ROW_TOKENS = 200

# The CSS class, the sample value and the description of each entry.
_CONFIDENCE_LEGEND = [
    ("high-confidence", "e", "95% or more"),
    ("medium-confidence", "e", "80–95%"),
    ("low-confidence", "e", "50–80%"),
    ("very-low-confidence", "e", "under 50%"),
    ("unknown", "?", "unknown"),
    ("high-confidence", VALUE_GLYPHS[NULL], "null"),
]
# The CSS class of the editor's own values, which have no confidence level.
_EDIT_CLASSES: dict[ValueSource, str] = {"pin": "pinned", "emendation": "emended"}


class _RenderedRow(NamedTuple):
    line: Line
    cells: list[str]


def iter_rows(ciphertext: Ciphertext) -> Iterator[tuple[Line, list[range | Span]]]:
    """Yield each display row with its line. A row has ranges of token indices, and spans.

    Labels are omitted, and a long line has several rows.
    """
    tokens, start = ciphertext.tokens, 0
    for line in ciphertext.document.lines:
        line_end = bisect_left(tokens, line.number + 1, start, key=attrgetter("line"))
        row: list[range | Span] = []
        for _, end_offset, span in line.iter_runs():
            end = line_end
            if span:
                end = bisect_left(tokens, end_offset, start, line_end, key=attrgetter("place"))
            while end - start > _MAX_ROW_TOKENS:
                yield line, [*row, range(start, start + _MAX_ROW_TOKENS)]
                row, start = [], start + _MAX_ROW_TOKENS
            if end > start:
                row.append(range(start, end))
            if span and span.kind is not SpanKind.LABEL:
                row.append(span)
            start = end
        if row:
            yield line, row


def format_value(value: str | None) -> str:
    """Return the text that displays `value`: `?` if it is unknown, a glyph if it has no letters."""
    return "?" if value is None else VALUE_GLYPHS.get(value, value)


def render_legend() -> str:
    """Render the legend of the confidence levels."""
    return get_macro("legends")({"Confidence": _CONFIDENCE_LEGEND})


def render_result_legend(result: Decipherment) -> str:
    """Render the legends of the confidence levels, and of the sources with their totals."""
    source_classes = get_source_classes(result)
    source_entries = [
        (
            source_classes.get(source, ""),
            "e",
            f"{result.source_totals[source]:,} {SOURCE_DESCRIPTIONS[source]}",
        )
        for source in list_used_sources(result)
    ]
    return get_macro("legends")({"Confidence": _CONFIDENCE_LEGEND, "Tokens": source_entries})


def render_interlinear(result: Decipherment, max_tokens: int | None = None) -> str:
    """Render whole rows of `result`, and stop once `max_tokens` tokens have been rendered.

    If `result` is not a reading, only the pinned and emended tokens show a value.
    """
    readable, source_classes = is_readable(result), get_source_classes(result)
    render_cell = cache(get_macro("cell"))  # a long text has few distinct cells

    def render_token(index: int) -> str:
        (symbol, value, confidence), source = result.tokens[index], result.sources[index]
        if not readable and source not in _EDIT_CLASSES:
            return render_cell("token-cell blank", symbol, "")
        css_class = "token-cell"
        if source not in _EDIT_CLASSES:
            css_class += f" {_classify_confidence(value, confidence)}"
        if source in source_classes and (value is not None or source in _EDIT_CLASSES):
            css_class += f" {source_classes[source]}"
        if readable and result.word_starts[index]:
            css_class += " word-start"
        if value in (NULL, SPACE):
            css_class += " muted"
        return render_cell(css_class, symbol, format_value(result.get_spelling(index)))

    rows, token_count, omitted_token_count = [], 0, 0
    for line, items in iter_rows(result.ciphertext):
        if max_tokens is not None and token_count >= max_tokens:
            omitted_token_count = len(result.tokens) - token_count
            break
        cells = []
        for item in items:
            if isinstance(item, Span):
                label = f"{item.kind} {item.language or ''}".strip()
                if item.kind is SpanKind.VERBATIM:  # it is the same in the cipher and the reading
                    label = item.text
                cells.append(render_cell(f"span-cell {item.kind}", label, item.text or "…"))
            else:
                cells += map(render_token, item)
                token_count = item.stop
        rows.append(_RenderedRow(line, cells))
    return get_macro("interlinear")(rows, omitted_token_count)


def render_notebook_view(result: Decipherment) -> str:
    """Render the summary and the first rows of `result` as an HTML fragment for Jupyter."""
    return render_template(
        "notebook.html",
        file=result.file,
        summary=summarize_result(result),
        interlinear=render_interlinear(result, max_tokens=MAX_NOTEBOOK_TOKENS),
        legend=render_result_legend(result) if is_readable(result) else "",
    )


def get_source_classes(result: Decipherment) -> dict[ValueSource, str]:
    """Return the CSS class of each source that is marked. The most frequent one needs no mark."""
    other_sources = list_used_sources(result)[1:]
    return {source: f"from-{source}" for source in other_sources} | _EDIT_CLASSES


def _classify_confidence(value: str | None, confidence: float) -> str:
    """Return the CSS class of a token that the user has not edited."""
    if value is None:
        return "unknown"
    for min_confidence, css_class in CONFIDENCE_LEVELS:
        if confidence >= min_confidence:
            return css_class
    return CONFIDENCE_LEVELS[-1][1]
