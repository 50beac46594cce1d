"""Draw the report's figures as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from decifra.study.scores import ScoreArray, SolverScores, estimate_mean
from decifra.study.settings import ALL_PERIODS, MODERN, OWN_PERIOD


class _LineStyle(NamedTuple):
    label: str
    colour: str
    marker: str


HOMOPHONE_TITLES = {
    "simple": "One code a letter",
    "two": "Two homophones",
    "uneven": "Uneven homophones",
}
# Colour-blind readers can distinguish these colours.
_STYLE_BY_MODEL = {
    OWN_PERIOD: _LineStyle("Own period", "#0072b2", "o"),
    ALL_PERIODS: _LineStyle("All periods", "#009e73", "s"),
    MODERN: _LineStyle("Modern", "#d55e00", "^"),
}
_MEAN_STYLE = _LineStyle("Mean of the models", "#0072b2", "o")
_FRAME_COLOUR = "#e69f00"
_DARK_CELL_PERCENTAGE = 60  # A cell above this value gets white text.
_LINE_OFFSET = 0.05  # in tick intervals, so that the error bars of different lines do not overlap


def _render_as_svg[**Parameters](draw: Callable[Parameters, Figure]) -> Callable[Parameters, bytes]:
    """Make `draw` return reproducible SVG bytes, whatever the user's Matplotlib settings."""

    @wraps(draw)
    def render_svg(*args: Parameters.args, **kwargs: Parameters.kwargs) -> bytes:
        buffer = io.BytesIO()
        with matplotlib.rc_context(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
            matplotlib.rcdefaults()
            matplotlib.rcParams["svg.fonttype"] = "none"
            matplotlib.rcParams["svg.hashsalt"] = "decifra"
            matplotlib.rcParams["text.parse_math"] = False  # A period's name may contain `$`.
            draw(*args, **kwargs).savefig(buffer, format="svg", metadata={"Date": None})
        return buffer.getvalue()

    return render_svg


@_render_as_svg
def draw_heat_map(
    percentages: ScoreArray,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    title: str,
    x_label: str = "Model",
) -> Figure:
    """Draw `percentages` (row, column), and frame each cell whose two labels are equal."""
    width_inches = max(4.0, 1.3 + 0.42 * len(column_labels))
    height_inches = max(2.6, 1.5 + 0.34 * len(row_labels))
    figure = Figure(figsize=(width_inches, height_inches), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(percentages, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    for (row, column), percentage in np.ndenumerate(percentages):
        if not np.isnan(percentage):
            colour = "white" if percentage > _DARK_CELL_PERCENTAGE else "black"
            axes.text(
                column + 0.5, row + 0.5, f"{percentage:.0f}", ha="center", va="center", color=colour
            )
        if row_labels[row] == column_labels[column]:
            axes.add_patch(
                Rectangle((column, row), 1, 1, fill=False, color=_FRAME_COLOUR, lw=2, clip_on=False)
            )
    column_centres = np.arange(len(column_labels)) + 0.5
    axes.set_xticks(column_centres, column_labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(row_labels)) + 0.5, row_labels)
    axes.set(title=title, xlabel=x_label, ylabel="Cipher's period", ylim=(len(row_labels), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


@_render_as_svg
def draw_accuracy_curves(scores: SolverScores, by_order: bool) -> Figure:
    """Draw accuracy by order with a panel for each length, or by length with one for each order."""
    settings = scores.design.settings
    orders, lengths = sorted(settings.orders), sorted(settings.lengths)
    panel_values, x_values = (lengths, orders) if by_order else (orders, lengths)
    row_count, column_count = len(settings.homophones), len(panel_values)
    size_inches = max(5.0, 0.6 + 3.1 * column_count), 0.8 + 2.3 * row_count
    figure = Figure(figsize=size_inches, layout="constrained")
    grid = figure.subplots(row_count, column_count, sharex=True, sharey=True, squeeze=False)
    lines = _select_lines(scores)
    for (row, column), axes in np.ndenumerate(grid):
        homophones, panel_value = settings.homophones[row], panel_values[column]
        cells = [(panel_value, x) if by_order else (x, panel_value) for x in x_values]
        selections = [
            (
                scores.select_ciphers(length=length, homophones=homophones),
                settings.orders.index(order),
            )
            for length, order in cells
        ]
        for line_index, ((label, colour, marker), accuracy) in enumerate(lines.items()):
            estimates = [estimate_mean(accuracy[selection]) for selection in selections]
            means, margins, _ = np.transpose(estimates)
            offset = _LINE_OFFSET * (line_index - (len(lines) - 1) / 2)
            positions = np.arange(len(x_values)) + offset
            axes.errorbar(positions, means, margins, color=colour, marker=marker, ms=4, label=label)
        title = f"{panel_value:,} letters" if by_order else f"{panel_value}-grams"
        axes.set_title(f"{HOMOPHONE_TITLES[homophones]}, {title}", fontsize=10)
        axes.set_xticks(range(len(x_values)), [f"{x:,}" for x in x_values])
        axes.set(ylim=(0, 103), xlim=(-0.4, len(x_values) - 0.6))
        axes.grid(axis="y", color="#e4e4e4")
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Order of the n-grams" if by_order else "Letters in the cipher", size=10)
    figure.supylabel("Accuracy (%)", size=10)
    handles, labels = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=len(lines), frameon=False)
    return figure


def _select_lines(scores: SolverScores) -> dict[_LineStyle, ScoreArray]:
    """Return the accuracy (cipher, order) of each standard model, or else the mean of all."""
    lines = {}
    for model_name, style in _STYLE_BY_MODEL.items():
        accuracy = scores.select_model_accuracy(model_name)
        if not np.isnan(accuracy).all():
            lines[style] = accuracy
    return lines or {_MEAN_STYLE: np.nanmean(scores.accuracy, axis=1)}
