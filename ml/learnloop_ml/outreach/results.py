"""Whether the messages changed anything."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.stats import t

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.settings import OutreachSettings

CONFIDENCE = 0.95
FEWEST_HOUSEHOLDS = 30
SMALLEST_LIFT_OF_INTEREST = 0.1
"""As a share of the hold-out's level."""


def measure_lift(tables: Tables, history: pl.DataFrame, as_of: date, settings: OutreachSettings) -> pl.DataFrame:
    """Compare the two arms whole, from the campaign's first day, whoever in them got a message.

    Comparing only those who were messaged would compare the fading with everyone. Consent is ignored too, since
    messages themselves make people withdraw it.
    """
    start = settings.campaign_starts_on or history.select(pl.col("sent_on").min()).item()
    if start is None or start >= as_of:
        raise NotEnoughData("it needs messages that were sent before the as-of day")

    def active_between(first: date, end: date) -> pl.Expr:
        return pl.col("day").is_between(first, end, closed="left").sum().cast(pl.Float64)

    activity = (
        tables["active_days"]
        .group_by("learner_id")
        .agg(active_days=active_between(start, as_of), active_before=active_between(start - timedelta(28), start))
    )
    # Later renewals are faced only by those who passed the first, which the messages may have changed.
    renewals = (
        tables["renewal_decisions"]
        .filter("is_decided", pl.col("due_on") > start)
        .group_by("learner_id")
        .agg(renewal=pl.col("has_renewed").sort_by("due_on").first().cast(pl.Float64))
    )
    messaged = history.filter(pl.col("sent_on").is_between(start, as_of, closed="left"))["learner_id"]
    learners = (
        assign_arms(tables["learners"].select("learner_id", "household_id", "contact_email").collect(), settings)
        .join(activity.collect(), on="learner_id", how="left", maintain_order="left")
        .join(renewals.collect(), on="learner_id", how="left", maintain_order="left")
        .with_columns(
            pl.col("active_days", "active_before").fill_null(0), messaged=pl.col("learner_id").is_in(messaged.implode())
        )
    )
    rows = [row for name in ("active_days", "renewal") if (row := _compare_arms(learners.drop_nulls(name), name))]
    if not rows:
        raise NotEnoughData("it needs at least two households in each arm, and an outcome that varies")
    return pl.DataFrame(rows, schema_overrides={"lift_per_messaged": pl.Float64}).with_columns(since=pl.lit(start))


def _compare_arms(learners: pl.DataFrame, measure: str) -> dict[str, object] | None:
    """The difference in means, adjusted for earlier activity (CUPED), with households as the sampled units."""
    if learners[measure].n_unique() < 2:
        return None
    earlier = learners["active_before"].to_numpy() - learners["active_before"].to_numpy().mean()
    slope = earlier @ learners[measure].to_numpy() / (earlier @ earlier) if earlier.any() else 0.0
    learners = learners.with_columns(adjusted=learners[measure] - slope * earlier)

    households = learners.group_by("household", "arm", maintain_order=True).agg(
        pl.col("adjusted", "messaged").sum(), pl.len()
    )
    arms = {arm: households.filter(arm=arm) for arm in ("treatment", "holdout")}
    sizes = {arm: len(members) for arm, members in arms.items()}
    if min(sizes.values()) < 2:
        return None
    means, reach = (
        {arm: _per_learner(members, total) for arm, members in arms.items()} for total in ("adjusted", "messaged")
    )
    # A small arm that happens to lack the rare heavy users would understate its own spread.
    variance = sum(max(_spread(members), _spread(households)) / len(members) for members in arms.values())

    lift = means["treatment"] - means["holdout"]
    margin = float(t.ppf((1 + CONFIDENCE) / 2, min(sizes.values()) - 1) * np.sqrt(variance))
    is_held_out = reach["holdout"] < reach["treatment"] / 2
    warning = ""
    if not is_held_out:
        warning = "The hold-out got about as many messages as the rest, so this says nothing of their effect."
    elif (
        min(sizes.values()) < FEWEST_HOUSEHOLDS or max(abs(lift), SMALLEST_LIFT_OF_INTEREST * means["holdout"]) < margin
    ):
        warning = "The sample is too small to tell."
    return {
        "measure": measure,
        **means,
        "lift": lift,
        "lower": lift - margin,
        "upper": lift + margin,
        "lift_per_messaged": lift / (reach["treatment"] - reach["holdout"]) if is_held_out else None,
        **{f"{arm}_households": size for arm, size in sizes.items()},
        "warning": warning,
    }


def _per_learner(households: pl.DataFrame, total: str) -> float:
    return float(households[total].sum()) / float(households["len"].sum())


def _spread(households: pl.DataFrame) -> float:
    """The variance that one household brings to the mean per learner, by the delta method."""
    members = households["len"].to_numpy()
    residuals = households["adjusted"].to_numpy() - _per_learner(households, "adjusted") * members
    return float(np.var(residuals, ddof=1) / members.mean() ** 2)
