"""The models' chances as the tables that are published."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

from learnloop_ml.churn.questions import DEFINITIONS, FACES_RENEWAL, IS_DUE, IS_TRIAL
from learnloop_ml.core.calibration import log_odds
from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.core.fit_result import Tables


def with_curves(renewals: pl.DataFrame, tables: Tables, as_of: date, is_base_rate: bool) -> pl.DataFrame:
    """Let the retention curves speak where the renewal model, whose predictions are `renewals`, knows too little.

    A base rate gives way to them. On a plan that has faced no renewal, they give the level and the model the order.
    """
    if "curve_renewals" not in tables:
        return renewals
    curves = tables["curve_renewals"].drop_nulls("p_renew").collect().with_columns(chance=1 - pl.col("p_renew"))
    if is_base_rate:
        return renewals.update(curves.select("learner_id", "chance"), on="learner_id")
    has_given_no_sign = ~pl.col("has_asked_to_cancel") & (pl.col("contract_state") == "paid")
    plans = tables["subscriber_snapshots"].filter(has_given_no_sign, day=as_of).select("learner_id", "plan").collect()
    assumed = renewals.join(plans, "learner_id").join(curves.filter("is_assumed"), "learner_id", suffix="_assumed")
    for plan in assumed.sort("learner_id").partition_by("plan"):
        moved = _with_mean(plan["chance"].to_numpy(), plan["chance_assumed"].to_numpy().mean())
        renewals = renewals.update(plan.select("learner_id", chance=moved), on="learner_id")
    return renewals


def _with_mean(probabilities: np.ndarray, mean: float) -> np.ndarray:
    """Move all log-odds by the one amount that gives this mean."""
    raw, target = log_odds(probabilities), expit(log_odds(mean))
    return expit(raw + brentq(lambda shift: expit(raw + shift).mean() - target, -30, 30))


def subscriber_risk(tables: Tables, as_of: date, scored: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Join the two models' predictions, so that the 30-day risk never contradicts the renewal risk."""
    if not scored:
        raise NotEnoughData(f"it needs contracts, with {DEFINITIONS['early_exit'].needs}")
    rows = tables["subscriber_snapshots"].filter(~IS_TRIAL, day=as_of).collect()
    absent = pl.DataFrame(schema={"learner_id": pl.String, "chance": pl.Float64, "reasons": pl.String})
    for name in ("renewal", "early_exit"):
        named = scored.get(name, absent).rename({"chance": f"{name}_chance", "reasons": f"{name}_reasons"})
        rows = rows.join(named, "learner_id", "left", maintain_order="left")

    lapse, exit_probability = pl.col("renewal_chance"), pl.col("early_exit_chance")
    # In the grace period a lapse is dated before the as-of day, and so falls outside the 30 days.
    lapse_in_window = lapse * (pl.col("days_left") >= 0)
    after_renewing = (1 - lapse) * exit_probability.fill_null(0)
    leave = pl.when(IS_DUE).then(lapse_in_window + after_renewing).otherwise(exit_probability)
    gone = pl.when(IS_DUE).then(lapse + after_renewing).otherwise(exit_probability)
    # To stop early is also not to renew.
    is_exit_likelier = ~IS_DUE & (exit_probability > lapse)
    not_renew = pl.when(is_exit_likelier).then(exit_probability).otherwise(lapse)
    renewal_reasons = pl.when(is_exit_likelier).then(None).otherwise("renewal_reasons")
    unused_share = (pl.col("days_left") / pl.col("term_days")).clip(0, 1).fill_null(1)
    return rows.select(
        "learner_id",
        "plan",
        "paid_until",
        "has_asked_to_cancel",
        is_in_grace=pl.col("contract_state") == "grace",
        p_leave_30d=leave,
        p_gone_30d=gone,
        p_not_renew=not_renew,
        revenue_at_risk=pl.col("price") * pl.when(FACES_RENEWAL).then(not_renew).otherwise(leave * unused_share),
        reasons=pl.coalesce(renewal_reasons, "early_exit_reasons", pl.lit("No outcome of this kind is known yet")),
    )


def trial_conversion(tables: Tables, as_of: date, scored: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Each running trial's `p_convert`, `reasons` and end."""
    ends = tables["subscriber_snapshots"].filter(IS_TRIAL, day=as_of).select("learner_id", "trial_ends_on").collect()
    return scored["trial"].join(ends, "learner_id", maintain_order="left").rename({"chance": "p_convert"})
