"""One row per learner who needs attention, in the order in which to see to them."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from learnloop.areas.worklist.reasons import reasons
from learnloop.settings.worklist import WorklistSettings

NUMBER, TEXT, DAY = pl.Float64(), pl.String(), pl.Date()

FACTS: dict[str, dict[str, pl.DataType]] = {
    "subscriber_risk": {"p_leave_30d": NUMBER, "p_not_renew": NUMBER, "reasons": TEXT},
    "trial_conversion": {"p_convert": NUMBER, "trial_ends_on": DAY, "reasons": TEXT},
    "new_learner_risk": {"p_churn": NUMBER, "reasons": TEXT},
    "reengagement": {"p_active_7d": NUMBER, "p_active_7d_before": NUMBER},
}
"""What the list takes from each model. The columns are empty where the data does not support the model."""


def build_worklist(
    tables: Mapping[str, pl.LazyFrame], as_of: date, settings: WorklistSettings, grace_days: int
) -> pl.DataFrame:
    """Needs `learner_snapshots`, `subscriber_clocks`, `mrr_changes` and `learner_courses`.

    It uses `course_standing` and the tables of FACTS where they are there.
    """
    choices = reasons(as_of, settings, grace_days)
    first_that_holds = pl.coalesce(
        pl.when(reason.holds).then(
            pl.struct(
                urgency=pl.lit(urgency),
                reason=pl.lit(name),
                due_on=reason.due_on,
                risk=reason.risk,
                value_at_stake=(reason.risk.fill_null(1) * reason.monthly_revenue).round(2),
                why=pl.concat_str(*reason.why, separator=" ", ignore_nulls=True),
            )
        )
        for urgency, (name, reason) in enumerate(choices.items())
    )
    return (
        _facts(tables, as_of)
        .select("learner_id", "plan", "course", chosen=first_that_holds)
        .drop_nulls("chosen")
        .unnest("chosen")
        .sort(
            ["value_at_stake", "urgency", "risk", "due_on", "learner_id"],
            descending=[True, False, True, False, False],
            nulls_last=True,
        )
        .with_columns(priority=pl.int_range(1, pl.len() + 1))
        .select("learner_id", "priority", "reason", "due_on", "risk", "value_at_stake", "why", "plan", "course")
    )


def _facts(tables: Mapping[str, pl.LazyFrame], as_of: date) -> pl.DataFrame:
    """One row per learner, with all that the reasons look at."""
    revenue = tables["mrr_changes"].group_by("learner_id").agg(mrr=pl.col("mrr_change").sum().cast(NUMBER))
    subscriptions = (
        tables["subscriber_clocks"]
        .filter(day=as_of)
        .select(
            *["learner_id", "plan", "paid_until", "has_asked_to_cancel"],
            renews=pl.col("unit") == "renewal",
        )
    )
    facts = (
        tables["learner_snapshots"]
        .filter(day=as_of)
        .select("learner_id", "contract_state", "tenure_days", "past_active_days", "days_since_activity", "past_terms")
        .join(subscriptions, on="learner_id", how="left")
        .join(revenue.filter(pl.col("mrr") > 0), on="learner_id", how="left")
        .join(_courses(tables), on="learner_id", how="left")
    )
    for name, columns in FACTS.items():
        known = tables[name] if name in tables else pl.LazyFrame(schema={"learner_id": TEXT, **columns})
        known = known.select("learner_id", *(pl.col(column).cast(kind) for column, kind in columns.items()))
        facts = facts.join(known.rename({"reasons": f"{name}_reasons"}, strict=False), on="learner_id", how="left")
    return facts.collect()


def _courses(tables: Mapping[str, pl.LazyFrame]) -> pl.LazyFrame:
    """Each learner's present courses, and why they are behind in any."""
    enrolled = tables["learner_courses"].filter(pl.col("ends_on").is_null())
    rows = enrolled.select("learner_id", "course", why_behind=pl.lit(None, TEXT))
    if "course_standing" in tables:
        why = pl.when("is_behind").then(pl.format("Behind in {}. {}", "course", "why"))
        rows = pl.concat([rows, tables["course_standing"].select("learner_id", "course", why_behind=why)])
    reasons = pl.col("why_behind").drop_nulls().sort()
    return rows.group_by("learner_id").agg(
        course=pl.col("course").unique().sort().str.join("; "),
        why_behind=pl.when(reasons.len() > 0).then(reasons.str.join(" ")),
    )
