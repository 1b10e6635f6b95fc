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
CHARTED = {
    "converted": "the share who start paying",
    "renewed": "the share who renew",
    "active": "the share who are active",
    "active_days": "active days per learner",
}
MOST_CHARTS = 3


def experiments(published: Published) -> Finding:
    results = published["experiment_results"].collect()
    if results.is_empty():
        return Finding("An experiment has begun, and none of its outcomes is known yet.")
    verdict, metric = pl.col("verdict").cast(pl.Enum(VERDICTS)), pl.col("metric").cast(pl.Enum(METRICS))
    ranked = results.sort(verdict, metric, "started_on", "experiment", descending=[False, False, True, False])
    # Each variant gets its most telling result in before any gets a second.
    turn = pl.int_range(pl.len()).over("experiment", "variant")
    told = ranked.filter(pl.col("lower").is_not_null() | (turn == 0))
    lines = told.sort(turn, maintain_order=True)["sentence"].head(MOST_LINES).to_list()
    meaning = (
        "Each variant is compared with its control, which did not get it. The range in brackets is an interval that "
        "stays valid however often you look, and points are percentage points."
    )
    decided = ranked.filter(turn == 0, pl.col("verdict").is_in(["helps", "harms"])).head(MOST_LINES)
    actions = [
        f"In {experiment}, keep {variant}: it helps."
        if said == "helps"
        else f"In {experiment}, stop {variant}: it harms."
        for experiment, variant, said in decided.select("experiment", "variant", "verdict").rows()
    ]
    charts = [chart for name in CHARTED for chart in _effects(ranked.filter(metric=name), name)]
    return Finding(lines[0], [*lines[1:], meaning], charts[:MOST_CHARTS], actions=actions)


def _effects(results: pl.DataFrame, metric: str) -> list[Chart]:
    rows = results.filter(pl.col("verdict") != "unreliable").drop_nulls("lower").head(MOST_DOTS)
    if rows.is_empty():
        return []
    names = [f"{words(experiment)}: {variant}" for experiment, variant in rows.select("experiment", "variant").rows()]
    scale, unit = (1, "days") if metric == "active_days" else (100, "percentage points")
    points = rows.select(pl.col("effect", "lower", "upper") * scale).rename({"effect": "share"})
    drawn = share_dots(names, points, f"{unit} against the control").add_vline(0, line_color=BASELINE_COLOUR)
    drawn.update_xaxes(tickformat="+.1~f").update_traces(hovertemplate="%{x:+.2f}<extra></extra>")
    reading = "A variant helps if its whole line lies to the right of zero."
    return [Chart(f"Effect on {CHARTED[metric]}", reading, drawn)]


TOPICS = [Topic("Experiments", 55, experiments)]
