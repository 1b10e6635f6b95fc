"""Charts of the learner types."""

from textwrap import wrap

import polars as pl

from learnloop.charts import BASELINE_COLOUR, COLOURS, Chart, figure, label
from learnloop_ml.core.fit_result import FitResult
from learnloop_ml.segments.words import INACTIVE, series_words


def fit_charts(report: FitResult) -> list[Chart]:
    # The most active type comes first, as in the summary.
    activity = pl.col("mean").filter(pl.col("series") == "active").sum().over("learner_type")
    profiles = report.tables["type_profiles"].sort(activity, descending=True, maintain_order=True)
    means = (
        profiles.group_by("learner_type", "series", maintain_order=True)
        .agg(pl.col("mean").mean())
        .with_columns(shade=(pl.col("mean") / pl.col("mean").abs().max().over("series")).fill_nan(0))
    )
    grid = figure().update_layout(height=160 + 26 * means["series"].n_unique(), yaxis_autorange="reversed")
    grid.add_heatmap(
        x=[_wrapped(name, 9) for name in means["learner_type"]],
        y=[label(series_words(name)) for name in means["series"]],
        z=means["shade"].to_list(),
        text=[f"{value:.2f}" if abs(value) < 10 else f"{value:.0f}" for value in means["mean"]],
        texttemplate="%{text}",
        hoverinfo="x+y+text",
        showscale=False,
    )
    return [
        Chart("What each type does", "Numbers are daily means, and the darkest cell of a row is its highest.", grid),
    ]


def type_charts(summary: pl.DataFrame, moves: pl.DataFrame) -> list[Chart]:
    charts = []
    if not (first := moves.filter(fortnight=2)).is_empty():
        names = summary["learner_type"].to_list()
        drawn = figure("type on days 15 to 28").update_layout(
            barmode="stack",
            height=200 + 48 * len(names),
            xaxis_tickformat=".0%",
            yaxis={"autorange": "reversed", "categoryarray": [_wrapped(name) for name in names]},
            legend_traceorder="normal",
        )
        for number, name in enumerate([*names, INACTIVE]):
            arrivals = first.filter(to_type=name)
            drawn.add_bar(
                x=arrivals["share"].to_list(),
                y=[_wrapped(origin) for origin in arrivals["from_type"]],
                name=label(name),
                orientation="h",
                marker_color=BASELINE_COLOUR if name == INACTIVE else COLOURS[number % len(COLOURS)],
            )
        charts.append(Chart("Moves between types", "Each bar splits a type by what it became a fortnight on.", drawn))
    return charts


def _wrapped(name: str, width: int = 18) -> str:
    return "<br>".join(label(line) for line in wrap(name, width, break_long_words=False))
