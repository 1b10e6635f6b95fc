"""Charts of how the published risks fared."""

import polars as pl

from learnloop.charts import COLOURS, Chart, figure


def outcomes_chart(table: pl.DataFrame) -> Chart:
    drawn = figure("day of publication", "share of learners").update_layout(yaxis_tickformat=".0%")
    for colour, ((risk,), rows) in zip(COLOURS, table.group_by("risk", maintain_order=True), strict=False):
        for column, dash, symbol in (("observed", "solid", "circle"), ("predicted", "dot", "circle-open")):
            drawn.add_scatter(
                x=rows["published_on"].to_list(),
                y=rows[column].to_list(),
                mode="lines+markers",
                name=risk,
                showlegend=column == "observed",
                line={"color": colour, "dash": dash},
                marker_symbol=symbol,
            )
    reading = "Dotted lines show the mean risk published on each day, and solid ones how often it came true."
    return Chart("Published risks and what happened", reading, drawn)
