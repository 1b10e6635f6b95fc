"""Why a learner is worth contacting today."""

from datetime import date, timedelta

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.settings import OutreachSettings


def find_reasons(tables: Tables, as_of: date, settings: OutreachSettings, needs_contract: bool) -> pl.DataFrame:
    """One row per learner with a reason, the most urgent, and the `deadline` from which it no longer holds.

    Needs `learners` and `learner_snapshots`, and uses `subscriber_risk` and `reengagement` if they are there.
    """
    learners = (
        tables["learner_snapshots"]
        .filter(day=as_of)
        .select("learner_id", "contract_state", "paid_until", "cancel_requested_on")
        .join(tables["learners"].select("learner_id", "trial_ends_on"), on="learner_id")
    )
    for name, columns in [
        ("subscriber_risk", ["p_not_renew"]),
        ("reengagement", ["p_active_7d", "p_active_7d_before"]),
    ]:
        if name in tables:
            learners = learners.join(tables[name].select("learner_id", *columns), on="learner_id", how="left")
        else:
            learners = learners.with_columns(pl.lit(None, pl.Float64).alias(column) for column in columns)

    def is_within(column: str, days: int) -> pl.Expr:
        return pl.col(column).is_between(as_of, as_of + timedelta(days), closed="right")

    def because(reason: str, deadline: pl.Expr) -> pl.Expr:
        return pl.struct(reason=pl.lit(reason), deadline=deadline)

    state = pl.col("contract_state")
    has_access = state.is_in(["trial", "paid"]) | (not needs_contract)
    trigger = (
        pl.when(state == "trial", is_within("trial_ends_on", settings.trial_notice_days))
        .then(because("trial_ending", pl.col("trial_ends_on")))
        .when(pl.col("p_not_renew") >= settings.renewal_risk, is_within("paid_until", settings.renewal_notice_days))
        .then(because("renewal_at_risk", pl.col("paid_until")))
        .when(has_access, pl.col("p_active_7d_before") - pl.col("p_active_7d") >= settings.fading_drop)
        .then(because("fading_engagement", pl.lit(as_of + timedelta(7))))
    )
    return (
        learners.select(
            "learner_id", trigger.alias("trigger"), has_asked_to_cancel=pl.col("cancel_requested_on").is_not_null()
        )
        .drop_nulls("trigger")
        .unnest("trigger")
        .collect()
    )
