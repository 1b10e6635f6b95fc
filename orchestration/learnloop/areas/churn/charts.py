"""Charts of the risk models."""

from collections.abc import Callable

import polars as pl

from learnloop.charts import BASELINE_LINE, Chart, calibration_chart, figure, label
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult

MAX_DRIVERS = 8


def risk_charts(report: FitResult, title: str) -> list[Chart]:
    """Each chart is there only if the data gave its table."""
    drawers: dict[str, Callable[[pl.DataFrame], Chart]] = {
        "drivers": lambda table: _drivers(table, title),
        "by_days_observed": lambda table: _ladder(table, report),
        "type_accuracy": _type_accuracy,
        "calibration": lambda table: calibration_chart(table, f"{title}: calibration"),
    }
    return [draw(report.tables[name]) for name, draw in drawers.items() if name in report.tables]


def _drivers(drivers: pl.DataFrame, title: str) -> Chart:
    top = drivers.head(MAX_DRIVERS).reverse()
    drawn = figure("mean effect (log-odds)").update_layout(height=90 + 28 * len(top))
    drawn.add_bar(x=top["effect"].to_list(), y=[label(name) for name in top["driver"]], orientation="h")
    return Chart(f"{title}: drivers", "A longer bar moves a typical learner's prediction further, up or down.", drawn)


def _ladder(scores: pl.DataFrame, report: FitResult) -> Chart:
    drawn = figure("days observed", "AUC").update_layout(height=460)
    scores = scores.filter(pl.col("model") != "base_rate")
    for (name,), days in scores.group_by("model", maintain_order=True):
        line = BASELINE_LINE if name == report.baseline else {}
        drawn.add_scatter(
            x=days["days_observed"].to_list(),
            y=days["auc"].to_list(),
            name=words(name),
            mode="lines",
            line=line | {"width": 4 if name == report.winner else 1.5},
        )
    reading = "On later sign-ups, a higher line tells leavers from stayers better, and the thick one is published."
    return Chart("New-learner churn by days observed", reading, drawn)


def _type_accuracy(accuracy: pl.DataFrame) -> Chart:
    drawn = figure("days observed", "type guessed right").update_layout(yaxis_tickformat=".0%", yaxis_range=[0, 1.02])
    days = accuracy["days_observed"].to_list()
    drawn.add_scatter(x=days, y=accuracy["accuracy"].to_list(), name="attention weights")
    commonest = accuracy["commonest_share"].to_list()
    drawn.add_scatter(x=days, y=commonest, name="commonest type", mode="lines", line=BASELINE_LINE)
    return Chart("How early the type shows", "The gap between the lines is what the first days reveal.", drawn)
