"""A chart is defined once, and serves both the report and MLflow."""

from dataclasses import dataclass
from html import escape

import plotly.graph_objects as go
import polars as pl

from learnloop.home.status import SavedChart
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult

COLOURS = ["#2563a8", "#e07b27", "#2e9470", "#b8467c", "#7a63b8", "#b39b1e", "#4aa9c9", "#8a5a44"]
BASELINE_COLOUR = "#8b949e"
BASELINE_LINE = {"color": BASELINE_COLOUR, "dash": "dot"}
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]

AXIS = {
    "automargin": True,
    "ticklabelstandoff": 4,
    "gridcolor": "#eaeef2",
    "zerolinecolor": "#d0d7de",
    "title": {"font": {"size": 13}, "standoff": 10},
}
STYLE = go.layout.Template(
    data={"heatmap": [{"colorscale": "Blues"}], "bar": [{"insidetextfont": {"color": "white"}}]},
    layout={
        "colorway": COLOURS,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#24292f"},
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "height": 360,
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0},
        "hoverlabel": {"namelength": -1},
        "xaxis": AXIS,
        "yaxis": AXIS,
    },
)


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    """One sentence on how to read it."""
    figure: go.Figure

    def saved(self) -> SavedChart:
        return SavedChart(title=self.title, reading=self.reading, figure_json=self.figure.to_json())


def figure(x_title: str = "", y_title: str = "") -> go.Figure:
    return go.Figure(layout={"template": STYLE, "xaxis_title": x_title, "yaxis_title": y_title})


def label(text: object) -> str:
    """Users' text for use inside a figure, where Plotly would read tags as markup."""
    return escape(str(text), quote=False)


def shortened(text: str, width: int) -> str:
    """Names often differ only at their ends, so the middle goes."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def add_band(target: go.Figure, x: list, lower: list, upper: list, colour: str = COLOURS[0], **where: int) -> None:
    """Shade an interval. `where` is the row and column of a subplot."""
    outline = go.Scatter(x=x + x[::-1], y=upper + lower[::-1], mode="lines", line_width=0, hoverinfo="skip")
    target.add_trace(outline.update(fill="toself", fillcolor=colour, opacity=0.18, showlegend=False), **where)


def error_bars(centre: pl.Series, lower: pl.Series, upper: pl.Series, **style: float) -> dict[str, object]:
    return {"array": (upper - centre).to_list(), "arrayminus": (centre - lower).to_list(), "thickness": 1, **style}


def candidates_chart(report: FitResult, title: str) -> Chart:
    """Every candidate of a fit on its deciding metric."""
    scores = {each.name: score for each in report.candidates if (score := report.score(each.name)) is not None}
    names = sorted(scores, key=scores.__getitem__, reverse=not report.higher_is_better)
    colours = {report.baseline: BASELINE_COLOUR, report.winner: COLOURS[1]}
    drawn = figure(words(report.metric)).update_layout(height=90 + 28 * len(names))
    drawn.add_bar(
        x=[scores[name] for name in names],
        y=[words(name) for name in names],
        orientation="h",
        marker_color=[colours.get(name, COLOURS[0]) for name in names],
        texttemplate="%{x:.3f}",
    )
    key = "orange is the baseline, which won" if report.winner == report.baseline else "orange won"
    if report.baseline in names and report.baseline != report.winner:
        key += ", and grey is the baseline"
    better = "higher" if report.higher_is_better else "lower"
    return Chart(title, f"On days that no model had seen, {better} is better; {key}.", drawn)


def calibration_chart(bins: pl.DataFrame, title: str) -> Chart:
    """`bins` comes from `calibration_table`."""
    top = max(*bins["predicted"], *bins["observed"])
    drawn = figure("predicted", "observed").update_layout(
        showlegend=False, xaxis_tickformat=".0%", yaxis_tickformat=".0%"
    )
    drawn.add_scatter(x=[0, top], y=[0, top], mode="lines", line=BASELINE_LINE)
    drawn.add_scatter(x=bins["predicted"].to_list(), y=bins["observed"].to_list(), marker_color=COLOURS[0])
    return Chart(title, "Points on the dotted line mean that the probabilities came true as often as stated.", drawn)
