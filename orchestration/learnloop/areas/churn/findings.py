"""What the area `churn` tells the report's reader."""

from math import sqrt

import polars as pl

from learnloop.charts import Chart
from learnloop.findings import FEWEST_LEARNERS, Finding, Headline, Published, Topic
from learnloop.findings.comparing import Z_95, percent
from learnloop.findings.drawing import bars
from learnloop_ml.core.errors import NotEnoughData

IDLE_DAYS = {"in the last 3 days": 0, "4 to 7 days before": 4, "8 to 30 days before": 8, "earlier, or never": 31}


def leavers(published: Published) -> Finding:
    risks = published["subscriber_risk"].drop_nulls("p_gone_30d")
    revenue = published["mrr_changes"].group_by("learner_id").agg(mrr=pl.col("mrr_change").sum().cast(pl.Float64))
    rows = risks.join(revenue, on="learner_id", how="left").collect()
    if rows.is_empty():
        raise NotEnoughData("it needs running contracts, and earlier ones that have ended")
    gone, members = pl.col("p_gone_30d"), published.members
    expected, variance, worth, late = rows.select(
        expected=gone.sum(),
        variance=(gone * (1 - gone)).sum(),
        worth=(gone * pl.col("mrr")).sum(),
        late=gone.filter("is_in_grace").sum(),
    ).row(0)
    margin = Z_95 * sqrt(variance)
    sentence = (
        f"About {expected:,.0f} of the {len(rows):,} {members} ({percent(expected / len(rows))}) will be gone "
        f"in 30 days, give or take {margin:,.0f} by chance alone."
    )
    detail = f"of {len(rows):,} {members}"
    if worth:
        sentence += f" They pay {published.money(worth)} a month."
        detail += f"; they pay {published.money(worth)} a month"
    details = [f"That includes about {late:,.0f} whose paid time has already run out."] if late >= 0.5 else []
    fit = "renewal_model" if members == "subscribers" else "early_exit_model"
    details.append(published.track_record(fit, "a simple rule of thumb"))
    headline = Headline("Gone in 30 days", f"about {expected:,.0f}", detail)
    return Finding(sentence, details, [*_by_plan(rows), *_by_last_visit(published)], headlines=[headline])


def _by_plan(rows: pl.DataFrame) -> list[Chart]:
    plans = rows.group_by("plan").agg(pl.col("p_gone_30d").sum(), pl.len()).filter(pl.col("len") >= FEWEST_LEARNERS)
    if plans.is_empty():
        return []
    ranked = plans.sort("p_gone_30d", "plan", descending=True)
    texts = [f"{expected:,.0f} of {count:,}" for _, expected, count in ranked.rows()]
    drawn = bars(ranked["plan"].to_list(), ranked["p_gone_30d"].to_list(), texts, "expected to be gone in 30 days")
    return [Chart("Where they will leave from", "Each bar adds up the chances of leaving of those on one plan.", drawn)]


def _by_last_visit(published: Published) -> list[Chart]:
    idle = pl.col("days_since_activity").fill_null(max(IDLE_DAYS.values()))
    rows = (
        published["learner_snapshots"]
        .filter(contract_state="paid")
        .join(published["snapshot_labels"].drop_nulls("has_left_30d"), on=["learner_id", "day"])
        .group_by(level=pl.sum_horizontal(idle >= least for least in IDLE_DAYS.values()) - 1)
        .agg(share=pl.col("has_left_30d").mean(), learners=pl.col("learner_id").n_unique())
        .filter(pl.col("learners") >= 4 * FEWEST_LEARNERS)
        .sort("level")
        .collect()
    )
    if len(rows) < 2:
        return []
    names, shares = [list(IDLE_DAYS)[level] for level in rows["level"]], rows["share"].to_list()
    drawn = bars(names, shares, [percent(share) for share in shares], "left within the next 30 days")
    reading = f"What happened to {published.members} in past weeks, by when they had last been active."
    return [Chart("Leaving, by the last visit", reading, drawn)]


TOPICS = [Topic("Who will leave", 30, leavers)]
