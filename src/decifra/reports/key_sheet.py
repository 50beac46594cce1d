"""A key's layout as text for a terminal, and as HTML."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import batched, zip_longest
from pathlib import PurePath

from decifra.decoding.results import ValueSource, parse_source_name
from decifra.keys.layout import KeyCell, KeyLayout
from decifra.reports.sources import SOURCE_DESCRIPTIONS
from decifra.reports.templating import render_template

_LINE_WIDTH = 96  # Characters.
_COLUMN_GAP = "  "
_EMPTY_CELL = "-"
_MAX_COLUMN_WIDTH = 46  # Characters. A longer item of a list gets lines of its own.
_MAX_LETTERS_PER_HTML_ROW = 15


def format_key_sheet(layout: KeyLayout) -> str:
    """Return the sections of `layout` as text, with a legend for the marks that occur."""
    sections = {
        "Alphabet": list(_format_alphabet(layout.alphabet)),
        "Syllables": _format_grid(layout),
        **{title: _format_list(cells) for title, cells in _list_sections(layout)},
        "Sources": [
            line
            for sentence in _describe_sources(layout)
            for line in textwrap.wrap(sentence, _LINE_WIDTH, subsequent_indent=_COLUMN_GAP)
        ],
    }
    blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(filter(None, [*blocks, _create_legend(layout)]))


def render_key_tables(layout: KeyLayout) -> str:
    """Return `layout` as an HTML fragment with its own styles."""
    return render_template(
        "key_tables.html",
        layout=layout,
        alphabet_rows=_split_evenly(layout.alphabet, _MAX_LETTERS_PER_HTML_ROW),
        sections=_list_sections(layout),
        sources=_describe_sources(layout),
        legend=_create_legend(layout),
    )


def render_key_sheet(layout: KeyLayout) -> str:
    """Return `layout` as a self-contained, printable HTML page."""
    title = PurePath(layout.name).name  # A page that is passed on must not show directories.
    return render_template("key_sheet.html", title=title, tables=render_key_tables(layout))


def _list_sections(layout: KeyLayout) -> list[tuple[str, list[KeyCell]]]:
    """Return the title and the cells of each section that is a list and is not empty."""
    sections = {
        "Letter groups": layout.letter_groups,
        "Nomenclature": layout.nomenclature,
        "Nulls": layout.nulls,
        "Other signs": layout.signs,
    }
    return [(title, cells) for title, cells in sections.items() if cells]


def _describe_sources(layout: KeyLayout) -> list[str]:
    """Return each source with its number of codes. All but the largest also list their codes."""
    codes_by_source: dict[ValueSource, list[str]] = {}
    for code, text in layout.sources.items():
        codes_by_source.setdefault(parse_source_name(text), []).append(code)
    ranked = sorted(codes_by_source.items(), key=lambda item: -len(item[1]))
    return [
        f"{len(codes):,} {SOURCE_DESCRIPTIONS[source]}" + (f": {' '.join(codes)}" if rank else "")
        for rank, (source, codes) in enumerate(ranked)
    ]


def _create_legend(layout: KeyLayout) -> str:
    cells = [
        *layout.alphabet,
        *(cell for row in layout.syllables for cell in row.cells),
        *(cell for _, section in _list_sections(layout) for cell in section),
    ]
    sentences = {
        "? follows an uncertain code.": any(cell.uncertain_codes for cell in cells),
        "A code in [brackets] is not in the key: the key's order predicts it.": any(
            cell.predicted_codes for cell in cells
        ),
    }
    return " ".join(sentence for sentence, is_needed in sentences.items() if is_needed)


def _mark_codes(cell: KeyCell) -> list[str]:
    uncertain_codes = set(cell.uncertain_codes)
    codes = [code + "?" * (code in uncertain_codes) for code in cell.codes]
    return [*codes, *(f"[{code}]" for code in cell.predicted_codes)] or [_EMPTY_CELL]


def _format_alphabet(cells: Sequence[KeyCell]) -> Iterator[str]:
    """Yield rows of letters, each above its homophones, wrapped at `_LINE_WIDTH`."""
    columns = [[cell.label, *_mark_codes(cell)] for cell in cells]
    column_width = max((len(text) for column in columns for text in column), default=0)
    max_count = max(1, _LINE_WIDTH // (column_width + len(_COLUMN_GAP)))
    for block_index, block in enumerate(_split_evenly(columns, max_count)):
        if block_index:
            yield ""
        yield from _align_rows(list(zip_longest(*block, fillvalue="")))


def _format_grid(layout: KeyLayout) -> list[str]:
    rows = [
        [row.onset, *(" ".join(_mark_codes(cell)) for cell in row.cells)]
        for row in layout.syllables
    ]
    return _align_rows([["", *layout.vowels], *rows]) if rows else []


def _format_list(cells: Sequence[KeyCell]) -> list[str]:
    """Return `cells` in as many columns as fit a line, in column-major order."""
    items = [f"{cell.label} {' '.join(_mark_codes(cell))}" for cell in cells]
    short_items = [item for item in items if len(item) <= _MAX_COLUMN_WIDTH]
    lines = []
    if short_items:
        column_count = _LINE_WIDTH // (max(map(len, short_items)) + 2 * len(_COLUMN_GAP))
        columns = batched(short_items, -(-len(short_items) // max(1, column_count)), strict=False)
        lines = _align_rows(list(zip_longest(*columns, fillvalue="")), 2 * _COLUMN_GAP)
    for item in items:
        if len(item) > _MAX_COLUMN_WIDTH:
            lines += textwrap.wrap(
                item, _LINE_WIDTH, subsequent_indent=_COLUMN_GAP, break_on_hyphens=False
            )
    return lines


def _split_evenly[Item](items: Sequence[Item], max_count: int) -> list[tuple[Item, ...]]:
    """Return `items` in the fewest batches of at most `max_count`, of about equal size."""
    batch_count = -(-len(items) // max_count)
    return list(batched(items, -(-len(items) // batch_count), strict=False)) if items else []


def _align_rows(rows: Sequence[Sequence[str]], gap: str = _COLUMN_GAP) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [gap.join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
