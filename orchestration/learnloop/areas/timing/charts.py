"""Charts of who will come back, and when."""

from learnloop.charts import (
    BASELINE_COLOUR,
    BASELINE_LINE,
    WEEKDAYS,
    Chart,
    calibration_chart,
    candidates_chart,
    figure,
)
from learnloop.util.wording import words
from learnloop_ml.core.fit_result import FitResult


def process_charts(report: FitResult) -> list[Chart]:
    shares = report.tables["rescaling"]
    drawn = figure("share of gaps expected", "share observed").update_layout(
        xaxis_tickformat=".0%", yaxis_tickformat=".0%"
    )
    for name in shares.columns[1:]:
        colour = BASELINE_COLOUR if name == report.baseline else None
        drawn.add_scatter(x=shares["expected"].to_list(), y=shares[name].to_list(), name=words(name), line_color=colour)
    drawn.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line=BASELINE_LINE)
    reading = (
        "A model that captures the gaps between visits follows the dotted line; above it, short gaps are too many."
    )
    return [Chart("Time rescaling", reading, drawn), *_candidates(report, "Models of later visits")]


def reengagement_charts(report: FitResult) -> list[Chart]:
    if not report.validation:
        return []
    calibration = calibration_chart(report.tables["calibration"], "Calibration of activity within 7 days")
    return [*_candidates(report, "Models of activity within 7 days"), calibration]


def send_time_charts(report: FitResult) -> list[Chart]:
    drawn = figure("hour, in each learner's own zone").update_layout(
        height=280, xaxis_dtick=3, yaxis_autorange="reversed"
    )
    drawn.add_heatmap(
        z=report.tables["week"]["share"].to_numpy().reshape(7, 24).tolist(),
        y=WEEKDAYS,
        zmin=0,
        colorbar={"tickformat": ".1%", "thickness": 10},
        hovertemplate="%{y} %{x}:00, %{z:.2%}<extra></extra>",
    )
    week = Chart("When learners come", "Darker hours hold a larger share of the week's visits.", drawn)
    return [week, _memory_chart(report), *_candidates(report, "Models of send time")] if report.validation else [week]


def _memory_chart(report: FitResult) -> Chart:
    lifts = report.tables["memory"]
    days = lifts["memory_days"].to_list()
    drawn = figure("γ, in days", "lift over a blind guess").update_xaxes(type="log", tickvals=[7, 30, 120, 365, 1460])
    for name in lifts.columns[1:]:
        drawn.add_scatter(x=days, y=lifts[name].to_list(), name=words(name))
    drawn.add_scatter(
        x=days,
        y=[report.score(report.baseline)] * len(days),
        name=words(str(report.baseline)),
        mode="lines",
        line=BASELINE_LINE,
    )
    reading = "A longer memory γ helps while the curves rise; above the dotted line, personal times beat one for all."
    return Chart("How long past visits stay useful", reading, drawn)


def _candidates(report: FitResult, title: str) -> list[Chart]:
    return [candidates_chart(report, title)] if report.validation else []
