"""What was known of each learner on the morning of their assignment."""

import polars as pl
import polars.selectors as cs

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.experiments.timeline import Timeline

COVARIATES = cs.starts_with("before_", "profile_")
PROFILE = cs.by_name("age", "program", "country", require_all=False) | cs.starts_with("attribute_")
LOOK_BACK_DAYS = (1, 3, 7, 14, 28, 56, 365)
VOLUME_DAYS = (7, 28)
STRAY_SHARE = 0.01
"""Up to this share of an experiment may be ids that the learners table happens to lack."""


def add_covariates(spine: pl.DataFrame, tables: Tables) -> pl.DataFrame:
    """Add `before_*` and `profile_*` columns to `spine`, which has `learner_id` and `assigned_on`.

    `tables` has `learners`, and may have `active_days` and `contract_states`. The end of the trial is left out: it is
    exported as it stands today, so an experiment on the trial's length has changed it.
    """
    profiles = tables["learners"].select("learner_id", "signed_up_on", PROFILE.name.prefix("profile_")).collect()
    rows = spine.join(profiles, on="learner_id", how="left", maintain_order="left")
    # Where people are assigned before they sign up, signing up that day is an outcome, and so is having a profile.
    tenure = _days(pl.col("assigned_on") - pl.col("signed_up_on")).fill_null(-1)
    experiment = "experiment" if "experiment" in spine.columns else pl.lit(0)
    assigns_visitors = (tenure < 0).mean().over(experiment) > STRAY_SHARE
    is_known = (tenure > 0) | ((tenure == 0) & ~assigns_visitors)
    rows = rows.with_columns(
        pl.when(is_known).then(cs.starts_with("profile_")), before_tenure_days=tenure.clip(lower_bound=0)
    ).drop("signed_up_on")
    if "active_days" in tables:
        rows = rows.hstack(_activity(spine, tables["active_days"]))
    if "contract_states" in tables:
        rows = rows.hstack(_contracts(spine, tables["contract_states"]))
    return rows


def _activity(spine: pl.DataFrame, active_days: pl.LazyFrame) -> pl.DataFrame:
    events = pl.col("sessions") + pl.col("launches")
    timeline = Timeline(active_days.select("learner_id", "day", "minutes", events=events), spine)
    columns = {f"before_active_days_{days}d": timeline.count(-days, 0) for days in LOOK_BACK_DAYS}
    for name in ("events", "minutes"):
        columns |= {f"before_{name}_{days}d": timeline.total(name, -days, 0) for days in VOLUME_DAYS}
    columns["before_idle_days"] = timeline.days_since_last(max(LOOK_BACK_DAYS))
    return pl.DataFrame(columns).cast(pl.Float32)


def _contracts(spine: pl.DataFrame, states: pl.LazyFrame) -> pl.DataFrame:
    day = pl.col("assigned_on")
    mornings = spine.lazy().select("learner_id", "assigned_on").with_row_index()
    current = mornings.join(states, on="learner_id").filter(
        pl.col("from_day") <= day, (day < pl.col("until_day")).fill_null(True)
    )
    past_terms = pl.col("past_terms").fill_null(0)
    return (
        mornings.join(current, on="index", how="left", maintain_order="left")
        .select(
            before_terms=past_terms,
            before_is_paying=(past_terms > 0) & (day <= pl.col("paid_until")).fill_null(True),
            before_paid_days_left=_days(pl.col("paid_until") - day),
            before_has_cancelled=pl.col("cancel_requested_on").is_not_null(),
            before_plan="plan",
            before_price="price",
        )
        .collect()
    )


def _days(duration: pl.Expr) -> pl.Expr:
    return duration.dt.total_days().cast(pl.Float32)
