"""An edition as styled runs of text with its lists, for the HTML and Word formats."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from string import ascii_lowercase
from typing import NamedTuple

from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD
from decifra.edition import Edition
from decifra.edition.markup import PARAGRAPH_BREAK, Piece, parse_gap
from decifra.reports.edition_lists import (
    describe_apparatus_entry,
    describe_scribal_error,
    list_headings,
)
from decifra.reports.key_table import UsedEntry, build_key_table
from decifra.reports.sources import (
    SOURCE_DESCRIPTIONS,
    describe_source_totals,
    list_used_sources,
)
from decifra.reports.summary import summarize_result


class Run(NamedTuple):
    """Text in one style.

    `style` is empty, a source, `cleartext`, `unread`, `line`, or `apparatus` for the label of an
    entry. In the style `note`, `text` is the note itself, which a format moves out of the line.
    """

    text: str
    style: str = ""
    is_doubtful: bool = False


class EditionSection(NamedTuple):
    """All that is printed for one edition."""

    heading: str
    language: str
    summary: str
    paragraphs: list[list[Run]]
    apparatus: list[tuple[str, str]]  # each entry's label and text
    scribal_errors: list[str]
    source_totals: str
    legend: list[tuple[Run, str]]  # a sample of each style that the text has, and its meaning
    key_table: list[tuple[str, list[UsedEntry]]]


_PARAGRAPH_RUN = Run(PARAGRAPH_BREAK)
_STYLE_LEGEND = [
    (Run("abc", "cleartext"), "written in clear"),
    (Run("<12>", "unread"), "a code that is not deciphered, or lost text"),
    (Run("[abc]", "supplied"), "supplied by the editor"),
    (Run("|5", "line"), "the first word that starts in this line of the transcription"),
]
_DOUBT_LEGEND = Run("abc", is_doubtful=True), f"less than {LOW_CONFIDENCE_THRESHOLD:.0%} certain"


def build_sections(editions: Sequence[Edition]) -> list[EditionSection]:
    """Return the text and the lists of each of `editions`."""
    return list(map(_build_section, editions, list_headings(editions), strict=True))


def _build_section(edition: Edition, heading: str) -> EditionSection:
    result = edition.result
    labels = list(map(_format_label, range(len(edition.apparatus))))
    runs = list(_merge_runs(_iter_runs(edition, labels)))
    return EditionSection(
        heading=heading,
        language=result.language,
        summary=summarize_result(result),
        paragraphs=[
            list(group) for is_break, group in groupby(runs, _PARAGRAPH_RUN.__eq__) if not is_break
        ],
        apparatus=list(zip(labels, map(describe_apparatus_entry, edition.apparatus), strict=True)),
        scribal_errors=[describe_scribal_error(result, error) for error in edition.scribal_errors],
        source_totals=describe_source_totals(result),
        legend=_build_legend(edition, runs),
        key_table=build_key_table(result),
    )


def _format_label(index: int) -> str:
    """Return the label of an apparatus entry: a to z, then aa, ab and so on."""
    quotient, remainder = divmod(index, len(ascii_lowercase))
    return (_format_label(quotient - 1) if quotient else "") + ascii_lowercase[remainder]


def _get_unmarked_source(edition: Edition) -> str | None:
    """Return the most frequent source that is not the editor. Its values are in plain type."""
    sources = list_used_sources(edition.result)
    return next((source for source in sources if source not in ("pin", "emendation")), None)


def _iter_runs(edition: Edition, labels: list[str]) -> Iterator[Run]:
    """Yield a run for each piece of the text, each line number and each apparatus label."""
    result, unmarked_source = edition.result, _get_unmarked_source(edition)
    label_by_last_index = {
        indices[-1]: label for indices, label in zip(edition.apparatus_by_word, labels, strict=True)
    }
    line = edition.segments[0].line
    yield Run(f"|{line}", "line")
    for index, edited_segment in enumerate(edition.layout.segments):
        segment = edited_segment.segment
        for piece in edited_segment.leading_pieces:
            yield _create_editor_run(piece)
            if piece.kind == "space" and segment.line != line:
                line = segment.line
                yield Run(f"|{line}", "line")
        style, is_doubtful = "cleartext", False
        if index in edition.original_values:
            style = "emendation"
        elif segment.token_index is not None:
            source = result.sources[segment.token_index]
            style = "" if source == unmarked_source else source
            is_doubtful = result.tokens[segment.token_index].confidence < LOW_CONFIDENCE_THRESHOLD
        for piece, is_in_value in edited_segment.iter_content():
            if piece.kind == "unread":
                yield Run(f"<{piece.text}>", "unread")
            elif is_in_value or piece == Piece("space", " "):
                yield Run(piece.text, style, is_doubtful)
            else:
                yield _create_editor_run(piece)
        if index in label_by_last_index:
            yield Run(label_by_last_index[index], "apparatus")
    yield from map(_create_editor_run, parse_gap(edition.layout.ending))


def _create_editor_run(piece: Piece) -> Run:
    if piece.kind == "supplied":
        return Run(f"[{piece.text}]", "supplied")
    return Run(piece.text, "note" if piece.kind == "note" else "")


def _merge_runs(runs: Iterator[Run]) -> Iterator[Run]:
    """Join adjacent runs of one style, and put each emendation between angle brackets."""
    for (style, is_doubtful, is_separate), group in groupby(
        runs,
        lambda run: (run.style, run.is_doubtful, run == _PARAGRAPH_RUN or run.style == "note"),
    ):
        if is_separate:
            yield from group
        else:
            text = "".join(run.text for run in group)
            yield Run(f"⟨{text}⟩" if style == "emendation" else text, style, is_doubtful)


def _build_legend(edition: Edition, runs: list[Run]) -> list[tuple[Run, str]]:
    styles, unmarked_source = {run.style for run in runs}, _get_unmarked_source(edition)
    legend = [
        (
            Run("⟨abc⟩" if source == "emendation" else "abc", source * (source != unmarked_source)),
            SOURCE_DESCRIPTIONS[source],
        )
        for source in list_used_sources(edition.result)
    ]
    legend += [_DOUBT_LEGEND] * any(run.is_doubtful for run in runs)
    return legend + [entry for entry in _STYLE_LEGEND if entry[0].style in styles]
