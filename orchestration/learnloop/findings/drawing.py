"""The few kinds of figure that the report's first page uses."""

from collections.abc import Mapping, Sequence
from textwrap import wrap

import plotly.graph_objects as go
import polars as pl

from learnloop.charts import COLOURS, add_band, error_bars, figure, label, shortened

MOST_BARS = 10
MOST_IN_MENU = 12
HEIGHT = 300
# Plotly's own format would round 0.5% and 1.4% alike.
PER_CENT = ".1~%"


def bars(names: Sequence[str], values: Sequence[float], texts: Sequence[str], axis_title: str) -> go.Figure:
    """Lying bars from the top down, each with its figure written beside it. Names may repeat."""
    names, values, texts = names[:MOST_BARS], values[:MOST_BARS], texts[:MOST_BARS]
    places = list(range(len(names)))
    drawn = figure(axis_title).update_layout(height=100 + 34 * len(names), margin_t=10)
    drawn.add_bar(x=list(values), y=places, orientation="h", text=list(texts), hoverinfo="text", cliponaxis=False)
    drawn.update_traces(hovertext=[label(name) for name in names], textposition="outside", marker_color=COLOURS[0])
    drawn.update_yaxes(tickvals=places, ticktext=[wrapped(name) for name in names], autorange="reversed")
    drawn.update_yaxes(showgrid=False, zeroline=False)
    # The right half is room for the texts.
    return drawn.update_xaxes(range=[0, 1.9 * max(values, default=0) or 1], showticklabels=False, showgrid=False)


def line(x: pl.Series, y: pl.Series, x_title: str, y_title: str) -> go.Figure:
    drawn = figure(x_title, y_title).update_layout(height=HEIGHT, showlegend=False, yaxis_rangemode="tozero")
    mode = "lines" if len(x) > 12 else "lines+markers"
    return drawn.add_scatter(x=x.to_list(), y=y.to_list(), mode=mode, name="", line_color=COLOURS[0])


def share_line(rows: pl.DataFrame, x: str, x_title: str, y_title: str) -> go.Figure:
    """`rows` has `share`, `lower` and `upper`."""
    drawn = line(rows[x], rows["share"], x_title, y_title).update_yaxes(tickformat=PER_CENT)
    add_band(drawn, rows[x].to_list(), rows["lower"].to_list(), rows["upper"].to_list())
    return drawn


def share_dots(names: Sequence[str], rows: pl.DataFrame, axis_title: str) -> go.Figure:
    """A dot with its interval for each name. `rows` has `share`, `lower` and `upper`."""
    places = list(range(len(names)))
    drawn = figure(axis_title).update_layout(height=110 + 32 * len(names), showlegend=False)
    whiskers = error_bars(rows["share"], rows["lower"], rows["upper"])
    drawn.add_scatter(x=rows["share"].to_list(), y=places, error_x=whiskers, mode="markers", marker_size=10)
    drawn.update_traces(marker_color=COLOURS[0], hovertemplate="%{x:.1%}<extra></extra>")
    drawn.update_yaxes(tickvals=places, ticktext=[wrapped(name) for name in names], zeroline=False)
    return drawn.update_yaxes(range=[len(names) - 0.5, -0.5]).update_xaxes(tickformat=PER_CENT)


def movements(months: pl.Series, flows: Mapping[str, tuple[pl.Series, str]], y_title: str) -> go.Figure:
    """Gains above the axis and losses below. Each flow has its signed values and its colour."""
    drawn = figure("month", y_title).update_layout(barmode="relative", height=HEIGHT + 30, showlegend=True)
    for name, (values, colour) in flows.items():
        if values.abs().sum():
            drawn.add_bar(x=months.to_list(), y=values.to_list(), name=name, marker_color=colour)
    return by_month(drawn, len(months))


def by_month(drawn: go.Figure, months: int) -> go.Figure:
    """Left alone, Plotly marks days within the months of a short axis."""
    return drawn.update_xaxes(type="date", dtick=f"M{-(-months // 6) or 1}", tickformat="%b<br>%Y", hoverformat="%B %Y")


def with_menu(figures: Mapping[str, go.Figure]) -> go.Figure:
    """One figure that shows any of these, chosen by name from a menu. It has the first one's layout."""
    shown = list(figures.items())[:MOST_IN_MENU]
    drawn = go.Figure(layout=shown[0][1].layout)
    owners = [at for at, (_, each) in enumerate(shown) for _ in each.data]
    for at, (_, each) in enumerate(shown):
        drawn.add_traces([trace.update(visible=at == 0) for trace in each.data])
    buttons = [
        {
            "label": label(shortened(name, 30)),
            "method": "update",
            "args": [
                {"visible": [owner == at for owner in owners]},
                {"xaxis": each.layout.xaxis.to_plotly_json(), "yaxis": each.layout.yaxis.to_plotly_json()},
            ],
        }
        for at, (name, each) in enumerate(shown)
    ]
    menu = {"buttons": buttons, "x": 1, "xanchor": "right", "y": 1.02, "yanchor": "bottom", "bgcolor": "white"}
    return drawn.update_layout(updatemenus=[menu], margin_t=44)


def wrapped(name: str, width: int = 20) -> str:
    """Two lines at most, which a phone has room for."""
    return "<br>".join(label(part) for part in wrap(shortened(name, 2 * width - 4), width))
