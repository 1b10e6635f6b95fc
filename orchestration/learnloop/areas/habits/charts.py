"""Charts of the habit model."""

import plotly.graph_objects as go
import polars as pl

from learnloop.charts import COLOURS, WEEKDAYS, Chart, add_band, error_bars, figure, label, shortened
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult

TITLES = {
    "usage_stock": "Usage stock",
    "streak": "Latest streak, days",
    "recency": "Days since last use",
    "lifetime": "Days since sign-up",
    "learner_effect": "Learner effect",
    "usage_stock_at_renewal": "Stock, added at a renewal",
    "learner_effect_at_renewal": "Learner, added at a renewal",
    "learner_effect_after_lapse": "Learner, added after a lapse",
    "session_effect": "Keenness to come",
    "days_since_contract": "Days lapsed, if lapsed",
    "past_contracts": "Terms paid",
    "weekday": "Weekday",
    "season": "Day of the year",
    "calendar_long": "Calendar, long run",
    "calendar_short": "Calendar, short run",
}
MOST_LEVELS = 7
LOG_SCALED = ("streak", "recency", "lifetime")


def usage_charts(report: FitResult) -> list[Chart]:
    curves = report.tables["curves"]
    return _curves_chart(curves.filter(equation="session"), "What brings a learner back", "a session") + _curves_chart(
        curves.filter(equation="game"), "What leads from a session to a game", "a game"
    )


def choice_charts(report: FitResult) -> list[Chart]:
    return _curves_chart(report.tables["curves"], "What leads to a contract", "taking a typical plan over none")


def _curves_chart(curves: pl.DataFrame, title: str, outcome: str) -> list[Chart]:
    """A panel per term. One with no clear effect is left to the notes, unless it is the usage stock."""
    terms = {str(term): curve for (term,), curve in curves.partition_by("term", as_dict=True).items()}
    names = [*(name for name in TITLES if name in terms), *(name for name in terms if name not in TITLES)]
    shown = [name for name in names if name == "usage_stock" or terms[name]["is_clear"].any()]
    if not shown:
        return []
    rows, columns = (len(shown) + 1) // 2, min(len(shown), 2)
    drawn = figure().update_layout(height=40 + 220 * rows, showlegend=False)
    titles = [label(TITLES.get(name, words(name.removeprefix("attribute_")).capitalize())) for name in shown]
    drawn.set_subplots(rows, columns, subplot_titles=titles, vertical_spacing=0.46 / rows, horizontal_spacing=0.16)
    for number, name in enumerate(shown):
        curve, where = terms[name], {"row": number // columns + 1, "col": number % columns + 1}
        if name == "days_since_contract":
            _add_curve(drawn, name, _among_the_lapsed(curve), **where)
        elif name == "weekday":
            _add_levels(drawn, curve.with_columns(label=pl.Series(WEEKDAYS)), **where)
        elif curve["label"].count() and not name.startswith("calendar"):
            _add_levels(drawn, curve, **where)
        else:
            _add_curve(drawn, name, curve, **where)
    drawn.update_annotations(font_size=13).update_xaxes(tickfont_size=11).update_yaxes(tickfont_size=11)
    reading = (
        f"Each panel gives the log-odds of {outcome}, all else equal, with 90% bands. Compare heights within a panel "
        "alone: 0.7 higher doubles the odds. The usage stock counts recent active days, with older ones fading."
    )
    return [Chart(title, reading, drawn)]


def _among_the_lapsed(curve: pl.DataFrame) -> pl.DataFrame:
    """Day 0 is everyone who still pays. Other terms carry most of their lead, so the step from them would mislead."""
    lapsed = curve.filter(pl.col("x") > 0).sort("x")
    return lapsed.with_columns(pl.col("effect", "lower", "upper") - pl.col("effect").first())


def _add_curve(drawn: go.Figure, name: str, curve: pl.DataFrame, **where: int) -> None:
    effect, lower, upper = (curve[column].round(3).to_list() for column in ("effect", "lower", "upper"))
    is_calendar = name.startswith("calendar")
    x = (curve["label"].str.to_date() if is_calendar else curve["x"].round(2)).to_list()
    add_band(drawn, x, lower, upper, COLOURS[0], **where)
    drawn.add_scatter(x=x, y=effect, mode="lines", line_color=COLOURS[0], name="", **where)
    if name in LOG_SCALED and x[-1] > 30:
        drawn.update_xaxes(type="log", tickvals=[1, 10, 100, 1000], **where)


def _add_levels(drawn: go.Figure, levels: pl.DataFrame, **where: int) -> None:
    """They come commonest first, and more would not fit a phone."""
    levels = levels.head(MOST_LEVELS)
    x, bars = [label(level) for level in levels["label"]], error_bars(*levels["effect", "lower", "upper"], width=0)
    effect = levels["effect"].round(3).to_list()
    drawn.add_scatter(x=x, y=effect, mode="markers", marker_color=COLOURS[0], error_y=bars, name="", **where)
    names = [label(shortened(level, 9)) for level in levels["label"]]
    drawn.update_xaxes(type="category", tickvals=x, ticktext=names, tickangle=-90 * (len(x) > 2), **where)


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
