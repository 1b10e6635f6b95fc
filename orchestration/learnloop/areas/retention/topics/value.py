"""What a subscriber is worth."""

from math import sqrt

import polars as pl

from learnloop.charts import Chart, figure
from learnloop.findings import FEWEST_LEARNERS, Finding, Headline, Published
from learnloop.findings.comparing import Difference, month_name
from learnloop.findings.drawing import HEIGHT, bars, by_month
from learnloop_ml.core.errors import NotEnoughData

FIRST_MONTHS = (3, 6, 12)
RECENT_COHORTS, COHORTS_SHOWN = 6, 36
PRICE_RISE = 0.1


def lifetime_value(published: Published) -> Finding:
    everyone, money = published["cohort_value"].filter(cohort="all").collect().row(0, named=True), published.money
    if not everyone["lifetime_value_per_subscriber"]:
        raise NotEnoughData("it needs prices, and a retention curve for each plan")
    worth, paid = everyone["lifetime_value_per_subscriber"], everyone["earned_value"] / everyone["subscribers_ever"]
    share = everyone["assumed_share"] or 0
    assumed = f"; {share:.0%} of the forecast rests on an assumed renewal rate" if share >= 0.005 else ""
    sentence = (
        f"The average subscriber is worth {money(worth)} over their lifetime: {money(paid)} has come in, and "
        f"{money(worth - paid)} is forecast{assumed}."
    )
    early = {months: early_payments(published, months) for months in FIRST_MONTHS}
    details = [
        "That averages all who ever subscribed, at the margin in the settings, with future payments discounted.",
        *_trend(early[FIRST_MONTHS[1]], FIRST_MONTHS[1], published),
        *_break_even(published),
    ]
    headline = Headline("Lifetime value", money(worth), f"per subscriber, paid so far and forecast{assumed}")
    return Finding(sentence, details, [*_by_cohort(early), *_by_plan(published)], headlines=[headline])


def early_payments(published: Published, months: int) -> pl.DataFrame:
    """What each subscriber `paid` in their first months, for those whose first months are over.

    Lifetime values cannot compare cohorts, since a young one's is mostly a discounted forecast and an old one's is not.
    """
    deadline = pl.col("starts_on").min().over("learner_id").dt.offset_by(f"{months}mo")
    earnings = published["term_traits"].select("learner_id", "term_number", "earned").drop_nulls()
    terms = published["contract_terms"].join(earnings, on=["learner_id", "term_number"]).with_columns(deadline=deadline)
    # A term of 30 days falls due a little before a month is out, and belongs to the next.
    is_early = pl.col("starts_on") < pl.col("deadline") - pl.duration(days=7)
    early = terms.filter(is_early, pl.col("deadline") <= published.as_of)
    return early.group_by("learner_id", "cohort").agg(paid=pl.col("earned").sum()).collect()


def _trend(payments: pl.DataFrame, months: int, published: Published) -> list[str]:
    cohorts = payments["cohort"].unique().sort()
    if len(cohorts) < 2:
        return []
    start = cohorts[-min(RECENT_COHORTS, len(cohorts) // 2)]
    is_newer, paid = pl.col("cohort") >= start, pl.col("paid")
    parts = [payments.filter(is_newer), payments.remove(is_newer)]
    if min(map(len, parts)) < FEWEST_LEARNERS:
        return []
    (now, variance), (before, variance_before) = (
        part.select(paid.mean(), variance=paid.var() / pl.len()).row(0) for part in parts
    )
    change = Difference(now, before, sqrt(variance + variance_before))
    return [
        f"Those who signed up from {month_name(start)} on paid {published.money(now)} in their first {months} months, "
        f"against {published.money(before)} for earlier ones. That is {change.in_percent()}."
    ]


def _break_even(published: Published) -> list[str]:
    if (table := published.get("price_break_even")) is None:
        return []
    rows = table.filter(pl.col("price_change").is_close(PRICE_RISE)).drop_nulls("break_even_loss").collect()
    if rows.is_empty():
        return []
    loss = rows.select(pl.col("break_even_loss").min()).item()
    return [f"A price rise of {PRICE_RISE:.0%} pays on every plan if it loses under {loss:.1%} of the subscribers."]


def _by_cohort(early: dict[int, pl.DataFrame]) -> list[Chart]:
    drawn = figure("month of sign-up", "paid per subscriber")
    drawn.update_layout(height=HEIGHT + 30, yaxis_rangemode="tozero", showlegend=True)
    most = 0
    for months, payments in early.items():
        means = payments.group_by("cohort").agg(pl.col("paid").mean(), pl.len())
        rows = means.filter(pl.col("len") >= FEWEST_LEARNERS).sort("cohort").tail(COHORTS_SHOWN)
        if len(rows) > 1:
            drawn.add_scatter(x=rows["cohort"].to_list(), y=rows["paid"].round(2).to_list(), name=f"{months} months")
            most = max(most, len(rows))
    reading = "Each line is what a cohort's average subscriber paid in their first months. None of it is a forecast."
    return [Chart("Cohorts at the same age", reading, by_month(drawn, most))] if most else []


def _by_plan(published: Published) -> list[Chart]:
    plans = published["subscriber_value"].filter(pl.col("residual_value") > 0).group_by("plan")
    rows = plans.agg(pl.col("residual_value").mean(), pl.len()).filter(pl.col("len") >= FEWEST_LEARNERS)
    ranked = rows.sort("len", "plan", descending=True).collect()
    if ranked.is_empty():
        return []
    texts = [f"{published.money(value)} × {count:,}" for _, value, count in ranked.rows()]
    drawn = bars(ranked["plan"].to_list(), ranked["residual_value"].to_list(), texts, "value to come per subscriber")
    reading = "A bar is the value still to come from one of today's subscribers, and beside it is how many there are."
    return [Chart("Still to come, by plan", reading, drawn)]
