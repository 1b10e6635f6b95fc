"""What the area `timing` tells the report's reader."""

import calendar
from datetime import timedelta

import polars as pl

from learnloop.charts import WEEKDAYS, Chart, figure
from learnloop.findings import Finding, Headline, Published, Topic
from learnloop.findings.comparing import Difference, percent
from learnloop.findings.drawing import HEIGHT, bars, line
from learnloop_ml.core.errors import NotEnoughData

PERIOD_DAYS, WEEKS_SHOWN = 28, 52
NOTABLE_CHANGE = 0.05
SLOT_HOURS = 3


def activity(published: Published) -> Finding:
    days, learners = published["active_days"].select("learner_id", "day"), published["learners"]
    if (first_day := days.select(pl.col("day").min()).collect().item()) is None:
        raise NotEnoughData("it needs sessions or launches")
    sign_ups, log_days = learners.select("learner_id", day="signed_up_on"), (published.as_of - first_day).days
    active, joined = (_by_period(rows, published, PERIOD_DAYS, 2)["learners"] for rows in (days, sign_ups))
    known = learners.select(pl.len()).collect().item()

    sentence = f"{active[-1]:,} of {known:,} known learners were active in the last four weeks."
    details, changes = [f"{joined[-1]:,} signed up in that time."], []
    # Against a period that the log only partly covers, anything would look like growth.
    if log_days >= 2 * PERIOD_DAYS:
        use, growth = Difference.of_counts(active[1], active[0]), Difference.of_counts(joined[1], joined[0])
        sentence = f"{sentence[:-1]}, against {active[0]:,} in the four before. That is {use.in_percent()}."
        details = [f"Sign-ups were {joined[1]:,}, against {joined[0]:,}. That is {growth.in_percent()}."]
        # A school's sign-ups come at the start of each term, so their fall after it is no news.
        watched = {"Active learners": use} | ({"Sign-ups": growth} if published.has_payments else {})
        changes = [
            f"{title} {'rose' if each.size > 0 else 'fell'} from {each.before:,} to {each.now:,} in four weeks."
            for title, each in watched.items()
            if each.is_clear and abs(each.size) >= NOTABLE_CHANGE * each.before
        ]
    if (chances := published.get("reengagement")) is not None:
        expected = chances.select(pl.col("p_active_7d").sum()).collect().item()
        details.append(f"About {expected:,.0f} of those who have come before should be active in the next 7 days.")

    charts, weeks = [], min(log_days // 7, WEEKS_SHOWN)
    for title, rows, reading in [
        ("Active learners", days, "Each point counts those with a session or a launch in one week."),
        ("Sign-ups", sign_ups, "Each point is one week. Where the data has no sign-up dates, a first visit stands in."),
    ]:
        if weeks > 1 and (counts := _by_period(rows, published, 7, weeks))["learners"].sum():
            charts.append(Chart(title, reading, line(counts["starts_on"], counts["learners"], "week", "learners")))
    headline = Headline("Active learners", f"{active[-1]:,}", f"in the last four weeks, of {known:,} known")
    return Finding(sentence, details, charts, headlines=[headline], changes=changes)


def _by_period(rows: pl.LazyFrame, published: Published, days: int, periods: int) -> pl.DataFrame:
    """The distinct learners in each of the last periods before the as-of day, oldest first."""
    ago = ((pl.lit(published.as_of) - pl.col("day")).dt.total_days() - 1) // days
    recent = rows.filter(pl.col("day") >= published.as_of - timedelta(days * periods))
    counts = dict(recent.group_by(ago=ago).agg(pl.col("learner_id").n_unique()).collect().rows())
    return pl.DataFrame(
        {"starts_on": published.as_of - timedelta(days * (each + 1)), "learners": counts.get(each, 0)}
        for each in reversed(range(periods))
    )


def best_times(published: Published) -> Finding:
    personal = published["send_times"].filter(pl.col("visits") > 0).group_by("start_hour").len().collect()
    clock = pl.col("local_started_at").dt
    slots = published["visits"].filter("has_time").group_by(weekday=clock.weekday(), slot=clock.hour() // SLOT_HOURS)
    shares = slots.len().with_columns(pl.col("len") / pl.col("len").sum()).sort("len", "weekday", "slot").collect()
    if shares.is_empty():
        raise NotEnoughData("it needs visits with clock times")
    weekday, slot, share = shares.row(-1)
    sentence = (
        f"The busiest time is {calendar.day_name[weekday - 1]} from {slot * SLOT_HOURS:02}:00 to "
        f"{(slot + 1) * SLOT_HOURS:02}:00, with {percent(share)} of all visits, where an even spread would give "
        f"{percent(SLOT_HOURS / 168)}."
    )
    details = [published.track_record("send_time_model", "one time for everyone")]
    if gain := published.gain_over_baseline("send_time_model"):
        details.append(f"A learner's own time is {gain:.1f} times as likely to meet their next visit.")

    known = {(weekday, slot): share for weekday, slot, share in shares.rows()}
    hours = range(0, 24, SLOT_HOURS)
    week = figure("hours from, by each learner's own clock").update_layout(height=HEIGHT, yaxis_autorange="reversed")
    week.add_heatmap(
        x=[f"{hour:02}" for hour in hours],
        y=WEEKDAYS,
        z=[[known.get((day, hour // SLOT_HOURS), 0) for hour in hours] for day in range(1, 8)],
        colorbar={"tickformat": ".1~%", "thickness": 10},
        hovertemplate="%{y} from %{x}:00, %{z:.1%}<extra></extra>",
    ).update_xaxes(type="category")
    ranked = personal.sort("len", "start_hour", descending=True)
    own = (ranked["len"] / ranked["len"].sum()).to_list()
    drawn = bars([f"from {hour:02.0f}:00" for hour in ranked["start_hour"]], own, list(map(percent, own)), "learners")
    charts = [
        Chart("When learners come", "The darker a cell, the larger its share of the week's visits.", week),
        Chart("Each learner's best time", "A bar is the share of learners who are best reached at that hour.", drawn),
    ]
    return Finding(sentence, details, charts)


TOPICS = [Topic("Activity", 60, activity, place_without_payments=3), Topic("Best times", 80, best_times)]
