"""What the area `experiments` tells the report's reader."""

import polars as pl

from learnloop.charts import BASELINE_COLOUR, Chart
from learnloop.findings import Finding, Published, Topic
from learnloop.findings.drawing import share_dots
from learnloop.util.wording import words

MOST_LINES, MOST_DOTS = 6, 8
VERDICTS = ["harms", "helps", "unreliable", "no_large_effect", "needs_more_time", "cannot_tell"]
METRICS = ["converted", "renewed", "revenue", "active", "active_days"]
"""Both run from what matters most for a decision."""
SHARES = {"converted": "start paying", "renewed": "renew", "active": "are active"}


def experiments(published: Published) -> Finding:
    results = published["experiment_results"].collect()
    if results.is_empty():
        return Finding("An experiment has begun, and none of its outcomes is known yet.")
    verdict, metric = pl.col("verdict").cast(pl.Enum(VERDICTS)), pl.col("metric").cast(pl.Enum(METRICS))
    ranked = results.sort(verdict, metric, "started_on", "experiment", descending=[False, False, True, False])
    # Each variant gets its most telling result in before any gets a second.
    turn = pl.int_range(pl.len()).over("experiment", "variant")
    lines = ranked.sort(turn, maintain_order=True)["sentence"].head(MOST_LINES).to_list()
    meaning = (
        "Each variant is compared with its control, which did not get it. The range in brackets is an interval that "
        "stays valid however often you look, and points are percentage points."
    )
    decided = ranked.filter(turn == 0, pl.col("verdict").is_in(["helps", "harms"])).head(MOST_LINES)
    actions = [
        f"Keep {variant} in {experiment}: it helps."
        if said == "helps"
        else f"Stop {variant} in {experiment}: it harms."
        for experiment, variant, said in decided.select("experiment", "variant", "verdict").rows()
    ]
    charts = [chart for name in SHARES for chart in _effects(ranked.filter(metric=name), name)]
    return Finding(lines[0], [*lines[1:], meaning], charts, actions=actions)


def _effects(results: pl.DataFrame, metric: str) -> list[Chart]:
    rows = results.filter(pl.col("verdict") != "unreliable").drop_nulls("lower").head(MOST_DOTS)
    if rows.is_empty():
        return []
    names = [f"{words(experiment)}: {variant}" for experiment, variant in rows.select("experiment", "variant").rows()]
    points = rows.select(pl.col("effect", "lower", "upper") * 100).rename({"effect": "share"})
    drawn = share_dots(names, points, "percentage points against the control").add_vline(0, line_color=BASELINE_COLOUR)
    drawn.update_xaxes(tickformat="+.1~f").update_traces(hovertemplate="%{x:+.1f} points<extra></extra>")
    reading = "A variant helps if its whole line lies to the right of zero."
    return [Chart(f"Effect on the share who {SHARES[metric]}", reading, drawn)]


TOPICS = [Topic("Experiments", 55, experiments)]
