"""A self-contained HTML file with the reading, the interlinear view and the key."""

from collections.abc import Sequence
from typing import NamedTuple

from decifra.decoding.results import Decipherment, list_results
from decifra.reports.interlinear import render_interlinear, render_result_legend
from decifra.reports.key_table import build_key_table
from decifra.reports.sources import describe_source_totals
from decifra.reports.summary import is_readable, summarize_result
from decifra.reports.templating import get_macro, render_template


class _Section(NamedTuple):
    """The variables of the template for one result."""

    result: Decipherment
    is_readable: bool
    summary: str
    source_totals: str
    legend: str
    interlinear: str
    key_table: str


def html_report(results: Decipherment | Sequence[Decipherment], title: str | None = None) -> str:
    """Return a printable HTML page with a section for each of `results`.

    `title` defaults to the file name of a single result.
    """
    results = list_results(results)
    title = title or (results[0].file if len(results) == 1 else "Decipherments")
    return render_template("report.html", title=title, sections=list(map(_build_section, results)))


def _build_section(result: Decipherment) -> _Section:
    return _Section(
        result=result,
        is_readable=is_readable(result),
        summary=summarize_result(result),
        source_totals=describe_source_totals(result),
        legend=render_result_legend(result),
        interlinear=render_interlinear(result),
        key_table=get_macro("key_table")(build_key_table(result) if is_readable(result) else []),
    )
