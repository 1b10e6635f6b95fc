"""What the area `habits` tells the report's reader, in shares of days and not in log-odds."""

from math import log

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import Finding, Published, Topic
from learnloop.findings.comparing import percent
from learnloop.findings.drawing import share_line
from learnloop_ml.core.errors import NotEnoughData

LONGEST_ABSENCE, WEEK = 30, 7
STRONG_HABIT = 0.9
"""As a quantile of the usage stock on active days."""


def habits(published: Published) -> Finding:
    curves = published["habit_curves"].filter(equation="session").sort("x").collect()
    if not {"usage_stock", "recency"} <= set(curves["term"]):
        raise NotEnoughData("it needs enough daily activity to model")
    is_active = pl.col("is_active")
    usual, after_a_visit, strong = (
        published["habit_days"]
        .select(
            usual=is_active.mean(),
            after_a_visit=is_active.filter(pl.col("recency") == 1).mean(),
            strong=pl.col("usage_stock").filter(is_active).quantile(STRONG_HABIT),
        )
        .collect()
        .row(0)
    )
    habit = as_chances(curves.filter(pl.col("x") <= strong, term="usage_stock"), usual)
    absence = as_chances(curves.filter(pl.col("x") <= LONGEST_ABSENCE, term="recency"), after_a_visit or usual)
    if len(habit) < 2 or absence.filter(pl.col("x") <= WEEK).height < 2:
        raise NotEnoughData("it needs learners who come at different rates")
    start, end = habit.row(0, named=True), habit.row(-1, named=True)
    if end["lower"] > start["share"]:
        verdict = "Coming builds a habit"
    elif end["upper"] < start["share"]:
        verdict = "Heavy use tires learners"
    else:
        verdict = "No clear habit forms"
    sentence = (
        f"{verdict}: a learner who would come on {percent(start['share'])} of days with no recent use comes on "
        f"{_with_band(end)} after about {end['x']:.0f} recent active days."
    )
    yesterday, week = absence.row(0, named=True), absence.filter(pl.col("x") <= WEEK).row(-1, named=True)
    details = [
        f"A learner who comes on {percent(yesterday['share'])} of the days after a visit comes on {_with_band(week)} "
        f"once the last visit is {week['x']:.0f} days ago.",
        "These compare a learner with themselves, all else equal. They come from a model, and not from an experiment.",
        *_what_ifs(published),
    ]
    charts = [
        Chart(
            "Habit",
            "Recent days count in full and older ones for less and less. The shade is the 90% interval.",
            share_line(habit, "x", "recent active days", "chance of coming on a day"),
        ),
        Chart(
            "Absence",
            "How the chance of coming moves as a break goes on. The shade is the 90% interval.",
            share_line(absence, "x", "days since the last visit", "chance of coming on a day"),
        ),
    ]
    lost = yesterday["share"] - absence["share"][-1]
    halfway = absence.filter(pl.col("share") <= yesterday["share"] - lost / 2)["x"].head(1)
    is_steep = week["upper"] < 0.75 * yesterday["share"]
    actions = [
        f"Try a reminder within {days:.0f} days of a last visit, when the chance of coming drops fastest."
        for days in halfway
    ]
    return Finding(sentence, details, charts, actions=actions if is_steep else [])


def as_chances(curve: pl.DataFrame, start: float) -> pl.DataFrame:
    """The curve for a learner whose chance is `start` at its left end, where its log-odds are zero."""
    start = min(max(start, 0.001), 0.999)
    log_odds = log(start / (1 - start))
    columns = {"share": "effect", "lower": "lower", "upper": "upper"}
    return curve.select("x", **{name: 1 / (1 + (-log_odds - pl.col(own)).exp()) for name, own in columns.items()})


def _with_band(point: dict[str, float]) -> str:
    return f"{percent(point['share'])} (90% interval {percent(point['lower'])} to {percent(point['upper'])})"


def _what_ifs(published: Published) -> list[str]:
    if (table := published.get("habit_what_ifs")) is None:
        return []
    rows = table.filter(pl.col("plan").is_null(), pl.col("change") > 0, measure="purchases").collect()
    lines = []
    for row in rows.unique("scenario", keep="first", maintain_order=True).iter_rows(named=True):
        is_price = row["scenario"] == "price"
        lever = f"prices {row['change']:.0%} higher" if is_price else f"a trial {row['change']:.0f} days longer"
        bounds = f"90% interval {row['lower']:+.1%} to {row['upper']:+.1%}"
        lines.append(f"With {lever}, the model has purchases change by {row['relative_change']:+.1%} ({bounds}).")
    return lines


TOPICS = [Topic("Habits", 70, habits)]
