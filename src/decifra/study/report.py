"""Render a study's report: one HTML file with embedded figures and no script."""

from base64 import b64encode
from itertools import product
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from decifra.study import plots
from decifra.study.findings import Finding, derive_findings
from decifra.study.scores import ScoreArray, SolverScores, estimate_mean
from decifra.study.store import StudyDesign

SOLVER_TITLES = {"decifra": "decifra's solver", "thesis": "The thesis's solver"}


class _Figure(NamedTuple):
    description: str
    svg: bytes


class _Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # The first cell of each row is its heading.


class _SolverSection(NamedTuple):
    title: str
    findings: list[Finding]
    accuracy_maps: list[_Figure]
    point_maps: list[_Figure]
    accuracy_curves: list[_Figure]
    dating_map: _Figure | None
    cell_tables: dict[str, _Table]  # by title


def render_report(
    name: str, design: StudyDesign, all_scores: list[SolverScores], status: str
) -> str:
    """Return the HTML for the study `name`, with a section for each solver that has results."""
    environment = Environment(
        loader=PackageLoader("decifra.study"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment.get_template("report.html.jinja").render(
        name=name,
        status=status,
        sections=[_build_section(scores) for scores in all_scores if scores.ciphers],
        model_table=_build_model_table(design),
        period_table=_build_period_table(design),
        alphabet_table=_build_alphabet_table(design),
        settings_table=_build_settings_table(design),
    )


def _build_section(scores: SolverScores) -> _SolverSection:
    return _SolverSection(
        title=f"{SOLVER_TITLES[scores.solver]}, on {len(scores.ciphers):,} ciphers",
        findings=derive_findings(scores),
        accuracy_maps=_draw_model_maps(scores, scores.accuracy, "Accuracy"),
        point_maps=_draw_model_maps(scores, 100 * scores.points, "Points"),
        accuracy_curves=[
            _Figure("Accuracy by order", plots.draw_accuracy_curves(scores, True)),
            _Figure("Accuracy by length", plots.draw_accuracy_curves(scores, False)),
        ],
        dating_map=_draw_dating_map(scores),
        cell_tables=_build_cell_tables(scores),
    )


def _draw_model_maps(scores: SolverScores, percentages: ScoreArray, metric: str) -> list[_Figure]:
    """Draw the means of `percentages` (cipher, model, order) for each homophone scheme."""
    figures = []
    for homophones in scores.design.settings.homophones:
        means = np.empty((len(scores.period_names), len(scores.model_names)))
        for row, period in enumerate(scores.period_names):
            selected = percentages[scores.select_ciphers(period=period, homophones=homophones)]
            means[row] = [estimate_mean(values).mean for values in selected.swapaxes(0, 1)]
        title = plots.HOMOPHONE_TITLES[homophones]
        svg = plots.draw_heat_map(means, scores.period_names, scores.model_names, title)
        figures.append(_Figure(f"{metric} by period and model: {title}", svg))
    return figures


def _draw_dating_map(scores: SolverScores) -> _Figure | None:
    """Draw the confusion matrix of true and predicted periods, if the study can date ciphers."""
    if scores.predicted_period_indices is None:
        return None
    periods = scores.period_names
    counts = np.zeros((len(periods), len(periods)))
    np.add.at(counts, (scores.period_indices, scores.predicted_period_indices), 1)
    percentages = 100 * counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    title = "Ciphers dated (%)"
    return _Figure(title, plots.draw_heat_map(percentages, periods, periods, title, "Dated to"))


def _build_cell_tables(scores: SolverScores) -> dict[str, _Table]:
    """Return a table of periods by models for each homophone scheme, length and order."""
    settings = scores.design.settings
    tables = {}
    for homophones, length, (order_index, order) in product(
        settings.homophones, settings.lengths, enumerate(settings.orders)
    ):
        rows = []
        for period in scores.period_names:
            mask = scores.select_ciphers(period=period, homophones=homophones, length=length)
            estimates = map(estimate_mean, scores.accuracy[mask, :, order_index].T)
            point_totals = np.nansum(scores.points[mask, :, order_index], axis=0)
            cells = (
                f"{estimate:.1f}" + (f" ({points:.0f})" if estimate.cipher_count else "")
                for estimate, points in zip(estimates, point_totals, strict=True)
            )
            rows.append([period, *cells])
        title = f"{plots.HOMOPHONE_TITLES[homophones]}, {length:,} letters, {order}-grams"
        tables[title] = _Table(["Period", *scores.model_names], rows)
    return tables


def _build_model_table(design: StudyDesign) -> _Table:
    rows = [
        [name, f"{model.document_count:,}", f"{model.letter_count:,}"]
        for name, model in design.models.items()
    ]
    return _Table(["Model", "Documents", "Letters"], rows)


def _build_period_table(design: StudyDesign) -> _Table:
    settings = design.settings
    letters_per_cell = settings.ciphers * max(settings.lengths)
    rows = [
        [
            name,
            "{} to {}".format(*settings.periods[name]),
            f"{period.held_out_document_count:,}",
            f"{period.held_out_letter_count:,}",
            "may overlap" if period.held_out_letter_count < letters_per_cell else "are apart",
        ]
        for name, period in design.periods.items()
    ]
    header = ["Period", "Years", "Held-out documents", "Held-out letters", "Plaintexts in a cell"]
    return _Table(header, rows)


def _build_alphabet_table(design: StudyDesign) -> _Table:
    rows = []
    for name, period in design.periods.items():
        entries = (
            f"{letter}\N{NO-BREAK SPACE}{100 * frequency:.2f}"
            for letter, frequency in period.letter_frequencies.items()
        )
        rows.append([name, ", ".join(entries)])
    return _Table(["Period", "Alphabet, with frequencies in %"], rows)


def _build_settings_table(design: StudyDesign) -> _Table:
    values = design.settings.model_dump(exclude={"periods", "corpus"}, exclude_none=True)
    rows = [[name, str(value)] for name, value in values.items() if value != {}]
    return _Table(["Setting", "Value"], rows)
