"""Charts of the descriptive study of trials and attendance."""

from collections.abc import Callable

import polars as pl

from learnloop.charts import BASELINE_COLOUR, COLOURS, WEEKDAYS, Chart, figure, label
from learnloop_ml.core.fit_result import Tables

MOST_GROUPS, FEWEST_LEARNERS = 7, 10


def charts(tables: Tables) -> list[Chart]:
    return [draw(tables[name].collect()) for name, draw in CHARTS.items() if name in tables]


def _commonest(table: pl.DataFrame, column: str, count: str, most: int = MOST_GROUPS) -> pl.Expr:
    """The column, with all but its commonest values called "other"."""
    totals = table.group_by(column).agg(pl.col(count).sum()).sort(count, column, descending=[True, False])
    return pl.when(pl.col(column).is_in(totals[column].head(most).implode())).then(column).otherwise(pl.lit("other"))


def _trials(counts: pl.DataFrame) -> Chart:
    counts = counts.with_columns(pl.col("program").fill_null("all"), length=pl.format("{} days", "length_days"))
    counts = (
        counts.group_by("year", _commonest(counts, "program", "trials", 3), _commonest(counts, "length", "trials"))
        .agg(pl.col("trials").sum())
        .sort("year", "program", "length")
    )
    drawn = figure("trials").update_layout(barmode="stack", showlegend=True)
    bars = [f"{year} {label(program)}" for year, program in counts.select("year", "program").rows()]
    for (length,), rows in counts.with_columns(bar=pl.Series(bars)).partition_by("length", as_dict=True).items():
        drawn.add_bar(x=list(rows["trials"]), y=list(rows["bar"]), orientation="h", name=length)
    drawn.update_yaxes(type="category", categoryorder="category descending").update_layout(
        height=120 + 26 * len(set(bars))
    )
    return Chart("Trials", "Each bar is a year and program, split by the length of the trial.", drawn)


def _subscriptions(counts: pl.DataFrame) -> Chart:
    totals = counts.group_by("year", _commonest(counts, "plan", "new_subscriptions")).agg(pl.sum("new_subscriptions"))
    drawn = figure("", "new subscribers").update_layout(barmode="stack", xaxis_dtick=1, showlegend=True, height=300)
    for (plan,), rows in totals.sort("plan", "year").partition_by("plan", as_dict=True).items():
        drawn.add_bar(x=list(rows["year"]), y=list(rows["new_subscriptions"]), name=label(plan))
    return Chart("New subscriptions", "Each bar is a year's first-time subscribers, split by their first plan.", drawn)


def _trial_usage(usage: pl.DataFrame) -> Chart:
    usage = usage.sort("learners", "plan", descending=[True, False]).head(MOST_GROUPS + 1)
    drawn = figure("active days in the trial").update_layout(height=100 + 36 * len(usage), yaxis_autorange="reversed")
    drawn.add_bar(
        x=list(usage["mean_active_days"]),
        y=[f"{label(plan or 'no plan')} ({count:,})" for plan, count in usage.select("plan", "learners").rows()],
        orientation="h",
        marker_color=[COLOURS[0] if plan else BASELINE_COLOUR for plan in usage["plan"]],
        error_x={"array": list(usage["sd_active_days"]), "thickness": 1},
    )
    reading = "Bars are means and whiskers one standard deviation, by the plan that the learners went on to buy."
    return Chart("Use of the trial, by eventual plan", reading, drawn.update_xaxes(rangemode="nonnegative"))


def _correlations(pairs: pl.DataFrame) -> Chart:
    pairs = pairs.filter(pl.col("trial_day") != pl.col("other_day"))
    drawn = figure("day of the trial", "day of the trial").update_layout(yaxis_autorange="reversed")
    values = list(pairs["correlation"].round(3))
    drawn.add_heatmap(x=list(pairs["trial_day"]), y=list(pairs["other_day"]), z=values, colorbar_thickness=12)
    reading = "Darker means that use on one day goes with use on the other; a dark diagonal hints at habit."
    return Chart("How trial days go together", reading, drawn)


def _attendance(weeks: pl.DataFrame) -> Chart:
    drawn = figure("week of the contract", "days with activity").update_layout(showlegend=True)
    weeks = weeks.filter(pl.col("learners") >= pl.min_horizontal(FEWEST_LEARNERS, pl.max("learners")))
    weeks = weeks.filter(_commonest(weeks, "plan", "days") == pl.col("plan"))
    for (plan,), rows in weeks.sort("plan", "week").partition_by("plan", as_dict=True).items():
        drawn.add_scatter(x=list(rows["week"]), y=list(rows["attendance"]), name=label(plan), marker_size=4)
    reading = "Each line follows those who began on one plan and are still paying, so later weeks hold the keener ones."
    return Chart("Attendance under contract", reading, drawn.update_yaxes(tickformat=".0%", rangemode="tozero"))


def _hours(visits: pl.DataFrame) -> Chart:
    groups = visits.sort("is_paid").partition_by("is_paid", as_dict=True)
    titles = ["In paid time" if is_paid else "Outside paid time" for (is_paid,) in groups]
    drawn = figure().update_layout(height=60 + 190 * len(groups)).set_subplots(len(groups), 1, subplot_titles=titles)
    for row, counts in enumerate(groups.values(), 1):
        known = {(weekday, hour): count for weekday, hour, count in counts.select("weekday", "hour", "visits").rows()}
        grid = [[known.get((weekday, hour), 0) for hour in range(24)] for weekday in range(1, 8)]
        drawn.add_heatmap(y=WEEKDAYS, z=grid, showscale=False, name="visits", row=row, col=1)
    drawn.update_yaxes(autorange="reversed", dtick=1).update_annotations(font_size=13)
    drawn.update_xaxes(dtick=6, ticksuffix=":00")
    return Chart("Hours of use, paid and unpaid", "Darker hours have more visits, by the learner's own clock.", drawn)


CHARTS: dict[str, Callable[[pl.DataFrame], Chart]] = {
    "trial_counts": _trials,
    "subscription_counts": _subscriptions,
    "trial_usage_by_plan": _trial_usage,
    "trial_day_correlations": _correlations,
    "contract_attendance": _attendance,
    "weekly_hours": _hours,
}
