"""Why a learner is put on the work list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import polars as pl

from learnloop.settings.worklist import WorklistSettings

WEEK = timedelta(7)
UNDECIDED_TRIAL = (0.1, 0.9)
"""Outside these chances of subscribing, a call is unlikely to change the outcome."""
UNUSUAL_RISK, LEAST_UNUSUAL_RISK = 3, 0.05
"""To stop early is rare, so that risk is listed from three times the mean, if that is 5% or more."""
QUIET_DROP = 0.3


@dataclass(frozen=True)
class Reason:
    holds: pl.Expr
    due_on: pl.Expr
    risk: pl.Expr
    why: Sequence[pl.Expr]
    """Sentences. One that lacks a value is left out."""
    monthly_revenue: pl.Expr = field(default_factory=lambda: pl.lit(None, pl.Float64))


def reasons(as_of: date, settings: WorklistSettings, grace_days: int) -> dict[str, Reason]:
    """The most urgent first."""
    return _about_payments(as_of, settings, grace_days) | _about_use(as_of)


def _about_payments(as_of: date, settings: WorklistSettings, grace_days: int) -> dict[str, Reason]:
    paid_until, price, has_asked = pl.col("paid_until"), pl.col("mrr"), pl.col("has_asked_to_cancel")
    not_renewing, leaving, converting = pl.col("p_not_renew"), pl.col("p_leave_30d"), pl.col("p_convert")
    last_paid_day, end_of_grace = paid_until - timedelta(1), paid_until + timedelta(grace_days)
    has_lapsed, ends_soon = paid_until < as_of, paid_until <= as_of + timedelta(settings.notice_days)
    signs = _signs("subscriber_risk_reasons", "Higher")
    unusual_risk = (UNUSUAL_RISK * leaving.filter(~ends_soon.fill_null(False)).mean()).clip(LEAST_UNUSUAL_RISK)
    return {
        "payment_lapsed": Reason(
            holds=pl.col("renews") & has_lapsed & ~has_asked,
            due_on=end_of_grace,
            risk=not_renewing,
            why=[pl.format("The payment due on {} has not come.", _day(paid_until)), signs],
            monthly_revenue=price,
        ),
        "asked_to_cancel": Reason(
            holds=has_asked & ends_soon,
            due_on=pl.when(has_lapsed).then(end_of_grace).otherwise(paid_until),
            risk=pl.coalesce(not_renewing, leaving),
            why=[pl.format("Has asked to cancel, and has paid up to {}.", _day(last_paid_day))],
            monthly_revenue=price,
        ),
        "renewal_at_risk": Reason(
            holds=pl.col("renews") & ends_soon & (not_renewing >= settings.least_risk),
            due_on=paid_until,
            risk=not_renewing,
            why=[pl.format("May not renew on {}.", _day(paid_until)), signs],
            monthly_revenue=price,
        ),
        "may_stop_early": Reason(
            holds=(leaving >= pl.min_horizontal(unusual_risk, settings.least_risk))
            & ~(pl.col("renews") & (paid_until <= as_of + timedelta(30))).fill_null(False),
            due_on=pl.lit(as_of + WEEK),
            risk=leaving,
            why=[pl.lit("May leave within 30 days, before the term is over."), signs, pl.col("why_behind")],
            monthly_revenue=price,
        ),
        "trial_ending": Reason(
            holds=(pl.col("trial_ends_on") <= as_of + WEEK) & converting.is_between(*UNDECIDED_TRIAL),
            due_on=pl.col("trial_ends_on").clip(as_of),
            risk=1 - converting,
            why=[
                pl.format(
                    "The trial's last day is {}, and it could go either way.",
                    _day(pl.col("trial_ends_on") - timedelta(1)),
                ),
                _signs("trial_conversion_reasons", "Lower"),
            ],
            # No payment is lost yet, so what counts is the one that could be expected.
            monthly_revenue=converting * price.median(),
        ),
    }


def _about_use(as_of: date) -> dict[str, Reason]:
    now, before, tenure = pl.col("p_active_7d"), pl.col("p_active_7d_before"), pl.col("tenure_days")
    is_free = (pl.col("past_terms") == 0).all()
    has_access = pl.col("contract_state").is_in(["trial", "paid"]) | is_free
    was_regular = has_access & (before >= 0.5)
    # In a holiday everyone's chance drops, which says nothing of any one learner.
    usual_drop = (before - now).filter(was_regular).median().clip(0)
    idle = pl.col("days_since_activity")
    return {
        "falling_behind": Reason(
            holds=pl.col("why_behind").is_not_null(),
            due_on=pl.lit(as_of + WEEK),
            risk=1 - now,
            why=[pl.col("why_behind")],
        ),
        "going_quiet": Reason(
            holds=was_regular & (now < 0.5) & (before - now - usual_drop >= QUIET_DROP),
            due_on=pl.lit(as_of + WEEK),
            risk=1 - now,
            why=[pl.format("Was coming often, and may not come this week. The last visit was {} days ago.", idle)],
        ),
        "new_learner_at_risk": Reason(
            holds=(pl.col("past_active_days") > 0) & (pl.col("p_churn") >= 0.5),
            due_on=pl.lit(as_of) + pl.duration(days=13 - tenure),
            risk=pl.col("p_churn"),
            why=[
                pl.lit("Is new, and may not come in their second week."),
                _signs("new_learner_risk_reasons", "Higher"),
            ],
        ),
    }


def _day(day: pl.Expr) -> pl.Expr:
    return day.dt.strftime("%-d %B")


def _signs(column: str, direction: str) -> pl.Expr:
    """A model's reasons, where they point to the worry. Those that point away from it would only confuse."""
    opening = f"{direction} than usual: "
    text = pl.col(column)
    return pl.when(text.str.starts_with(opening)).then(pl.format("Signs: {}.", text.str.strip_prefix(opening)))
