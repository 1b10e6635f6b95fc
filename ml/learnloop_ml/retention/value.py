"""What each subscriber and cohort is worth."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.retention.curve import residual_lifetime
from learnloop_ml.retention.forecast import ROWS_AT_ONCE, Outlook
from learnloop_ml.retention.plans import rate_per_period
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shifts import Shifts, month_number


def residual_values(
    outlook: Outlook, subscribers: pl.DataFrame, as_of: date, settings: RetentionSettings
) -> pl.DataFrame:
    """`residual_lifetime` is the number of terms still to be paid, each discounted to the as-of day."""
    moves, renewal = outlook.moves, np.full(subscribers.height, np.nan)
    on_plan = moving = np.zeros(subscribers.height) if outlook.unit == "week" else renewal
    if outlook.unit == "renewal" and (shifts := outlook.shifts):
        log_odds, _ = shifts.log_odds(subscribers.with_columns(month_number("paid_until")))
        renewal = expit(-outlook.next_log_odds(log_odds, subscribers, as_of))
        years_to_wait = np.maximum((subscribers["paid_until"] - as_of).dt.total_days().to_numpy(), 0) / 365.25
        renewals = renewal * _renewals(shifts, subscribers, moves.share, settings.discount_rate)
        renewals /= (1 + settings.discount_rate) ** years_to_wait
        on_plan, moving = renewals * (1 - moves.share), renewals * moves.share
    revenue = on_plan * subscribers["price"].to_numpy() + moving * moves.revenue
    is_renewing = outlook.unit == "renewal"
    assumed = revenue if outlook.is_assumed else moving * moves.assumed_revenue
    return subscribers.select(
        *["learner_id", "cohort", "plan", "period", "paid_until", "price"],
        mrr=pl.col("price") / pl.col("term_months") if is_renewing else pl.lit(None, pl.Float64),
        p_renew=pl.Series(renewal, nan_to_null=True),
        residual_lifetime=pl.Series(on_plan + moving * moves.terms, nan_to_null=True),
        residual_value=pl.Series(revenue * settings.margin, nan_to_null=True),
        assumed_value=pl.Series(assumed * settings.margin, nan_to_null=True),
        is_assumed=outlook.is_assumed and is_renewing,
        is_borrowed=outlook.is_borrowed and is_renewing,
    )


def _renewals(shifts: Shifts, subscribers: pl.DataFrame, moving_share: float, discount_rate: float) -> np.ndarray:
    """The discounted renewals of this plan, given the next one. Moving away ends them just as a higher rate would."""
    keys = ["cohort", "period", "term_months", *shifts.curve.effects]
    kinds, totals = subscribers.select(keys).unique(), []
    for rows in kinds.iter_slices(ROWS_AT_ONCE):
        rate = (1 + rate_per_period(discount_rate, rows["term_months"])) / (1 - moving_share) - 1
        afterwards = residual_lifetime(shifts.curve.family, shifts.points(rows), rows["period"].to_numpy() + 1, rate)
        totals.append(1 + afterwards / (1 + rate))
    kinds = kinds.with_columns(renewals=np.concatenate(totals))
    return subscribers.join(kinds, on=keys, how="left", nulls_equal=True, maintain_order="left")["renewals"].to_numpy()


def value_tables(residuals: pl.DataFrame, terms: pl.DataFrame, margin: float) -> dict[str, pl.DataFrame]:
    """Lifetime value is the margin on past payments, as paid, plus the residual value."""
    earned = terms.group_by("learner_id", "cohort", maintain_order=True).agg(earned_value=_sum("earned") * margin)
    everyone = earned.join(residuals.drop("cohort"), on="learner_id", how="left", maintain_order="left")
    is_current = pl.col("plan").is_not_null()
    residual = pl.when(is_current).then("residual_value").when(pl.col("earned_value").is_not_null()).then(0.0)
    everyone = everyone.with_columns(residual_value=residual, lifetime_value=pl.col("earned_value") + residual)
    cohorts = (
        pl.concat([everyone, everyone.with_columns(cohort=pl.lit("all"))])
        .group_by("cohort", maintain_order=True)
        .agg(
            subscribers_ever=pl.len(),
            subscribers=is_current.sum(),
            earned_value=_sum("earned_value"),
            residual_lifetime=pl.col("residual_lifetime").mean(),
            residual_value=_sum("residual_value"),
            assumed_share=(pl.col("assumed_value").sum() / pl.col("residual_value").sum()).fill_nan(0),
        )
        .with_columns(lifetime_value=pl.col("earned_value") + pl.col("residual_value"))
        .with_columns(lifetime_value_per_subscriber=pl.col("lifetime_value") / pl.col("subscribers_ever"))
    )
    return {"subscriber_value": everyone.filter(is_current), "cohort_value": cohorts}


def _sum(column: str) -> pl.Expr:
    """Empty, not zero, where nothing is known."""
    return pl.when(pl.col(column).count() > 0).then(pl.col(column).sum())
