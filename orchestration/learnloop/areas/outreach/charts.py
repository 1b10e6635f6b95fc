"""Charts of the contact plan and of the campaign's results."""

import polars as pl

from learnloop.charts import BASELINE_COLOUR, Chart, error_bars, figure
from learnloop.util.wording import words


def plan_chart(plan: pl.DataFrame) -> Chart:
    counts = plan.group_by("reason", outcome=pl.col("suppression").fill_null("planned")).len().sort("reason", "outcome")
    drawn = figure("learners").update_layout(barmode="stack", yaxis_categoryorder="total ascending", showlegend=True)
    for (reason,), rows in counts.partition_by("reason", as_dict=True).items():
        drawn.add_bar(
            x=rows["len"].to_list(), y=[words(name) for name in rows["outcome"]], name=words(reason), orientation="h"
        )
    return Chart(
        "Today's contact plan", "Each learner with a reason has a message planned, or none for the cause named.", drawn
    )


def rates_chart(rates: pl.DataFrame) -> Chart:
    names = [words(name).removesuffix(" rate") for name in rates["measure"]]
    drawn = figure().update_layout(yaxis_tickformat=".0%")
    bars = error_bars(rates["rate"], rates["lower"], rates["upper"])
    drawn.add_bar(x=names, y=rates["rate"].to_list(), error_y=bars, name="ours")
    drawn.add_bar(x=names, y=rates["benchmark"].to_list(), name="industry median", marker_color=BASELINE_COLOUR)
    return Chart("Opens and clicks", "A rate is above the median for education if its whole interval is.", drawn)
