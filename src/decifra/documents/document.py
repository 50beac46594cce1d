"""A transcription as it stands in its file: headers, lines and tagged spans."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import NamedTuple

from decifra.documents.boundary import Boundary
from decifra.documents.line_region import LineRegion
from decifra.documents.repair_rules import RepairRule

_YEAR = re.compile(r"(?<!\d)1\d{3}(?!\d)")
_MIN_CLEARTEXT_YEAR = 1300  # a lower number in cleartext is more likely a quantity than a date


class SpanKind(StrEnum):
    """The content of a part of a line that is not cipher."""

    CLEARTEXT = "cleartext"
    PLAINTEXT = "plaintext"  # a decipherment written on the page
    LOST = "lost"  # illegible cipher of unknown length
    NOTE = "note"  # catchwords, editors' notes and tags of other names
    LABEL = "label"  # line labels, page markers, interlinear numbers and line-end hyphens
    VERBATIM = "verbatim"  # unenciphered punctuation or a numeral; `text` has its adjacent spaces


class Span(NamedTuple):
    """The range `line.text[start:end]`, markup included.

    `text` is its content without markup. A tag over several lines has one span on each.
    """

    start: int
    end: int
    kind: SpanKind
    text: str = ""
    language: str | None = None


class Line(NamedTuple):
    """A line of the body. `number` counts the file's lines from 1; `offset` indexes its text."""

    number: int
    page: int
    offset: int
    text: str
    spans: tuple[Span, ...] = ()

    def iter_runs(self) -> Iterator[tuple[int, int, Span | None]]:
        """Yield each range outside all spans as its start, its end and the span that follows."""
        start = 0
        for span in self.spans:
            yield start, span.start, span
            start = span.end
        yield start, len(self.text), None

    def add_spans(self, spans: Iterable[Span]) -> Line:
        """Return this line with those of `spans` that overlap none of its own, or else itself."""
        new_spans = []
        for span in spans:
            index = bisect_left(self.spans, span.end, key=attrgetter("start"))
            if not index or self.spans[index - 1].end <= span.start:
                new_spans.append(span)
        if not new_spans:
            return self
        return self._replace(spans=tuple(sorted([*self.spans, *new_spans], key=itemgetter(0, 1))))


class Header(NamedTuple):
    """A `#FIELD: value` line. A title or a free comment has the field `COMMENTS`."""

    field: str
    value: str
    line: int


class Notice(NamedTuple):
    """A warning that input on line number `line` was repaired or ignored."""

    line: int
    message: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


@dataclass(frozen=True, repr=False)
class Document:
    """A transcription. `text` is the whole source, so writing it back loses nothing."""

    name: str
    text: str
    is_decode: bool  # whether `?`, `^`, `_` and `/` are DECODE's notation rather than symbols
    headers: tuple[Header, ...]
    lines: tuple[Line, ...]  # the body, without blank lines
    warnings: tuple[Notice, ...]
    is_cleartext_final: bool = False  # the user has marked all cleartext, so detection is skipped
    repairs: tuple[RepairRule, ...] = ()  # segmentation applies them to the tokens
    declared_boundary: Boundary | None = None  # set if another tool's format fixes the codes
    regions: tuple[LineRegion, ...] = ()  # the lines' coordinates, from PAGE XML or ALTO

    def __repr__(self) -> str:
        return f"<Document {self.name!r}, {len(self.lines)} lines>"

    def get_spans(self, kind: SpanKind) -> list[tuple[Line, Span]]:
        """Return each span of `kind` with its line, in document order."""
        return [(line, span) for line in self.lines for span in line.spans if span.kind is kind]

    def get_cipher_runs(self) -> list[str]:
        """Return the stripped text of each range outside all spans that is not blank."""
        return self._cipher_runs[:]

    @cached_property
    def _cipher_runs(self) -> list[str]:
        runs: list[str] = []
        for line in self.lines:
            if line.spans:
                runs += [line.text[start:end] for start, end, _ in line.iter_runs()]
            else:
                runs.append(line.text)
        return list(filter(None, map(str.strip, runs)))

    @property
    def plaintext(self) -> str:
        """The text of the PLAINTEXT tags, one line each."""
        return "\n".join(span.text for _, span in self.get_spans(SpanKind.PLAINTEXT))

    @property
    def languages(self) -> list[str]:
        """Language hints, best first: the header's, then the tags' by their length of text."""
        stated = " ".join(header.value for header in self.headers if header.field == "LANGUAGE")
        codes = [parse_language_label(label) for label in re.findall(r"\b[A-Za-z]{2}\b", stated)]
        character_counts: Counter[str | None] = Counter()
        for _, span in self.get_spans(SpanKind.PLAINTEXT) + self.get_spans(SpanKind.CLEARTEXT):
            character_counts[span.language] += len(span.text)
        codes += [code for code, _ in character_counts.most_common()]
        return [code for code in dict.fromkeys(codes) if code]

    @property
    def year(self) -> int | None:
        """The midpoint of the header's dates, or else the most frequent year in the cleartext."""
        dates = (header.value for header in self.headers if header.field in ("DATE", "YEAR"))
        if years := [int(year) for year in _YEAR.findall(" ".join(dates))]:
            return (min(years) + max(years)) // 2
        cleartext = " ".join(span.text for _, span in self.get_spans(SpanKind.CLEARTEXT))
        numbers = map(int, _YEAR.findall(cleartext.replace("_", "")))
        year_counts = Counter(number for number in numbers if number >= _MIN_CLEARTEXT_YEAR)
        return max(year_counts, key=year_counts.__getitem__, default=None)


def parse_language_label(label: str) -> str | None:
    """Return the ISO 639-1 code of a DECODE `label`, where `SP` is Spanish and `UN` is unknown."""
    code = label.lower()
    return {"sp": "es", "un": None, "": None}.get(code, code)
