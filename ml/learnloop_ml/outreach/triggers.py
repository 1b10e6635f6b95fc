"""Why a learner is worth contacting today, and how much is at stake."""

from datetime import date, timedelta

import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.outreach.settings import OutreachSettings

REASONS = {
    "trial_ending": "converted",
    "renewal_at_risk": "renewed",
    "new_learner_at_risk": "active_days",
    "fading_engagement": "active_days",
}
"""The most urgent first, each with the metric that its message should move."""
SCORES = {
    "trial_conversion": ["p_convert"],
    "subscriber_risk": ["p_not_renew"],
    "new_learner_risk": ["p_churn"],
    "reengagement": ["p_active_7d", "p_active_7d_before"],
}
NEW_LEARNER_WAIT_DAYS = 2
"""The day of sign-up alone says too little, and has the team's own welcome."""
NEW_LEARNER_SEND_DAYS = 2
FADING_SEND_DAYS = 7


def learner_states(tables: Tables, as_of: date) -> pl.DataFrame:
    """Each learner's contract, scores and `next_payment`: the chance that they pay next time, times the price.

    Needs `learners` and `learner_snapshots`, and uses `renewal_modes` and those of `SCORES` that are there.
    """
    learners = (
        tables["learner_snapshots"]
        .filter(day=as_of)
        .select(
            "learner_id",
            "contract_state",
            "paid_until",
            "price",
            "auto_renew",
            "cancel_requested_on",
            "trial_until",
            "is_paused",
        )
        .join(tables["learners"].select("learner_id", "signed_up_on", "trial_ends_on"), on="learner_id")
        # A trial is in `learners`, or else it is a first term at price 0.
        .with_columns(trial_ends_on=pl.max_horizontal("trial_ends_on", "trial_until"))
    )
    if "renewal_modes" in tables:
        learners = learners.drop("auto_renew").join(tables["renewal_modes"], on="learner_id", how="left")
    for name, columns in SCORES.items():
        if name in tables:
            learners = learners.join(tables[name].select("learner_id", *columns), on="learner_id", how="left")
        else:
            learners = learners.with_columns(pl.lit(None, pl.Float64).alias(column) for column in columns)

    is_paying = pl.col("contract_state") == "paid"
    # Without prices every payment counts as 1, and without a model every chance as even.
    usual_price = pl.col("price").filter(is_paying & (pl.col("price") > 0)).median().fill_null(1)
    price = pl.when(is_paying, pl.col("price") > 0).then("price").otherwise(usual_price)
    chance = pl.when(is_paying).then(1 - pl.col("p_not_renew")).otherwise("p_convert").fill_null(0.5)
    return learners.with_columns(price=price, next_payment=chance * price).collect()


def find_reasons(states: pl.DataFrame, as_of: date, settings: OutreachSettings, needs_contract: bool) -> pl.DataFrame:
    """One row for each of `learner_states` that has a `reason`, the most urgent.

    It adds the `deadline` from which the reason no longer holds, the `risk` that the message is about, and the
    `value_at_stake`.
    """

    def is_within(column: str, days: int) -> pl.Expr:
        return pl.col(column).is_between(as_of, as_of + timedelta(days), closed="right")

    def because(reason: str, deadline: pl.Expr, risk: pl.Expr, value: pl.Expr) -> pl.Expr:
        return pl.struct(reason=pl.lit(reason), deadline=deadline, risk=risk, value_at_stake=value)

    def after(days: int) -> pl.Expr:
        return pl.lit(as_of + timedelta(days))

    state, payment = pl.col("contract_state"), pl.col("next_payment")
    p_not_renew, p_churn = pl.col("p_not_renew"), pl.col("p_churn")
    has_access = (state.is_in(["trial", "paid"]) | (not needs_contract)) & pl.col("is_paused").ne_missing(True)
    has_settled_in = pl.col("signed_up_on") <= as_of - timedelta(NEW_LEARNER_WAIT_DAYS)
    drop = pl.col("p_active_7d_before") - pl.col("p_active_7d")
    trigger = (
        pl.when(state == "trial", is_within("trial_ends_on", settings.trial_notice_days))
        .then(because("trial_ending", pl.col("trial_ends_on"), 1 - pl.col("p_convert"), payment))
        .when(p_not_renew >= settings.renewal_risk, is_within("paid_until", settings.renewal_notice_days))
        .then(because("renewal_at_risk", pl.col("paid_until"), p_not_renew, p_not_renew * pl.col("price")))
        .when(has_access, has_settled_in, p_churn >= settings.new_learner_risk)
        .then(because("new_learner_at_risk", after(NEW_LEARNER_SEND_DAYS), p_churn, p_churn * payment))
        .when(has_access, drop >= settings.fading_drop)
        .then(because("fading_engagement", after(FADING_SEND_DAYS), 1 - pl.col("p_active_7d"), drop * payment))
    )
    return (
        states.select(
            "learner_id",
            trigger.alias("trigger"),
            "auto_renew",
            has_asked_to_cancel=pl.col("cancel_requested_on").is_not_null(),
            is_unlikely_to_convert=pl.col("p_convert") < settings.trial_chance,
        )
        .drop_nulls("trigger")
        .unnest("trigger")
    )


def coming_trials(states: pl.DataFrame, as_of: date, settings: OutreachSettings) -> pl.DataFrame:
    """The `deadline` and `value_at_stake` of the trials whose message is not due yet."""
    return states.filter(
        pl.col("contract_state") == "trial",
        pl.col("trial_ends_on") > as_of + timedelta(settings.trial_notice_days),
        pl.col("p_convert").fill_null(1) >= settings.trial_chance,
    ).select("learner_id", deadline="trial_ends_on", value_at_stake="next_payment")
