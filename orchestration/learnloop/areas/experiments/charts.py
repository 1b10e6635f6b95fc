"""Charts of the experiments' effects, and of how well uplift ranks learners."""

import polars as pl

from learnloop.charts import BASELINE_COLOUR, COLOURS, Chart, error_bars, figure, label, shortened
from learnloop_ml.core.fit_result import FitResult

MOST_ROWS = 40


def _names(rows: pl.DataFrame) -> list[str]:
    keys = rows.select("experiment", "variant", "metric").rows()
    return [" · ".join(label(shortened(part, 24)) for part in key) for key in keys]


def effect_charts(results: pl.DataFrame) -> list[Chart]:
    shown = results.filter(pl.col("control_mean") > 0, pl.col("lower").is_not_null())
    shown = shown.sort("started_on", descending=True, maintain_order=True).head(MOST_ROWS)
    if shown.is_empty():
        return []
    shown = shown.with_columns(pl.col("effect", "lower", "upper") / pl.col("control_mean"))
    drawn = figure("change against the control")
    drawn.update_layout(height=110 + 28 * len(shown), xaxis_tickformat="+.0%", yaxis_autorange="reversed")
    bars = error_bars(shown["effect"], shown["lower"], shown["upper"])
    drawn.add_scatter(x=shown["effect"].to_list(), y=_names(shown), error_x=bars, mode="markers", marker_size=10)
    drawn.add_vline(0, line_color=BASELINE_COLOUR)
    return [Chart("What each variant changed", "A variant helps if its whole interval lies right of zero.", drawn)]


def uplift_charts(result: FitResult) -> list[Chart]:
    validation = result.tables["uplift_validation"].head(3 * MOST_ROWS)
    drawn = figure("held-out effect, in standard errors of the average effect")
    drawn.update_layout(height=110 + 16 * len(validation), yaxis_autorange="reversed")
    unit = validation.filter(policy="everyone")["standard_error"]
    for policy, colour in {"everyone": BASELINE_COLOUR, "riskiest": COLOURS[0], "uplift": COLOURS[1]}.items():
        rows = validation.filter(policy=policy)
        drawn.add_bar(
            x=(rows["gain"] / unit).to_list(), y=_names(rows), name=policy, orientation="h", marker_color=colour
        )
    reading = "The effect among everyone, in the riskiest half, and in the half that uplift ranks highest."
    return [Chart("Whom each variant helps", reading, drawn)]
