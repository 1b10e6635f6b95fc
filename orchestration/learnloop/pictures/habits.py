"""Charts of the habit model."""

from datetime import date
from typing import Any

import plotly.graph_objects as go
import polars as pl

from learnloop.charts import COLOURS, WEEKDAYS, Chart, add_band, error_bars, figure, label, words
from learnloop_ml.core.report import Report

TITLES = {
    "usage_stock": "Usage stock",
    "streak": "Latest streak, days",
    "recency": "Days since last use",
    "lifetime": "Days since sign-up",
    "learner_effect": "Learner effect",
    "days_since_contract": "Days since contract",
    "past_contracts": "Terms paid",
    "weekday": "Weekday",
    "season": "Day of the year",
    "calendar_long": "Calendar, long run",
    "calendar_short": "Calendar, short run",
}
LOG_SCALED = ("streak", "recency", "lifetime")


def usage_charts(report: Report) -> list[Chart]:
    curves = report.tables["curves"]
    return _curves_chart(curves.filter(equation="session"), "What brings a learner back", "a session") + _curves_chart(
        curves.filter(equation="game"), "What leads from a session to a game", "a game"
    )


def choice_charts(report: Report) -> list[Chart]:
    return _curves_chart(report.tables["curves"], "What leads to a contract", "taking the shortest plan over none")


def _curves_chart(curves: pl.DataFrame, title: str, outcome: str) -> list[Chart]:
    """A panel per term. One with no clear effect is left to the notes, unless it is the usage stock."""
    terms = {str(term): curve for (term,), curve in curves.partition_by("term", as_dict=True).items()}
    names = [*(name for name in TITLES if name in terms), *(name for name in terms if name not in TITLES)]
    shown = [name for name in names if name == "usage_stock" or terms[name]["is_clear"].any()]
    if not shown:
        return []
    rows = (len(shown) + 1) // 2
    drawn = figure().update_layout(height=40 + 200 * rows, showlegend=False)
    titles = [label(TITLES.get(name, words(name.removeprefix("attribute_")).capitalize())) for name in shown]
    drawn.set_subplots(rows, 2, subplot_titles=titles, vertical_spacing=0.42 / rows, horizontal_spacing=0.16)
    for number, name in enumerate(shown):
        _add_curve(drawn, name, terms[name], row=number // 2 + 1, col=number % 2 + 1)
    drawn.update_annotations(font_size=13).update_xaxes(tickfont_size=11).update_yaxes(tickfont_size=11)
    return [Chart(title, f"Higher means greater log-odds of {outcome}, all else equal; bands are 90%.", drawn)]


def _add_curve(drawn: go.Figure, name: str, curve: pl.DataFrame, **where: int) -> None:
    effect, lower, upper = (curve[column].round(3).to_list() for column in ("effect", "lower", "upper"))
    x: list[Any] = curve["x"].round(2).to_list()
    if name.startswith("calendar"):
        x = [date.fromisoformat(day) for day in curve["label"]]
    elif name == "weekday" or curve["label"].count():
        x = WEEKDAYS if name == "weekday" else [label(level) for level in curve["label"]]
        bars = error_bars(curve["effect"], curve["lower"], curve["upper"], width=0)
        drawn.add_scatter(x=x, y=effect, mode="markers", marker_color=COLOURS[0], error_y=bars, name="", **where)
        drawn.update_xaxes(
            type="category",
            tickvals=x,
            ticktext=[label(each[:8]) for each in curve["label"].fill_null(pl.Series(x))],
            **where,
        )
        return
    add_band(drawn, x, lower, upper, COLOURS[0], **where)
    drawn.add_scatter(x=x, y=effect, mode="lines", line_color=COLOURS[0], name="", **where)
    if name in LOG_SCALED and x[-1] > 30:
        drawn.update_xaxes(type="log", tickvals=[1, 3, 10, 30, 100, 300, 1000], **where)


def what_if_chart(scenarios: pl.DataFrame) -> Chart:
    drawn = figure("change").update_layout(xaxis_tickformat="+.0%", yaxis_autorange="reversed")
    overall = scenarios.filter(pl.col("plan").is_null())
    for (measure,), rows in overall.partition_by("measure", as_dict=True).items():
        names = [
            f"prices {change:+.0%}" if scenario == "price" else f"trial +{change:.0f} days"
            for scenario, change in rows.select("scenario", "change").rows()
        ]
        estimate = rows["relative_change"]
        bars = error_bars(estimate, rows["lower"], rows["upper"])
        drawn.add_bar(x=list(estimate), y=names, orientation="h", name=measure, error_x=bars)
    reading = "How last year's sales would have changed, by the model and not by any experiment."
    return Chart("What if", reading, drawn.update_layout(height=120 + 28 * len(overall)))
