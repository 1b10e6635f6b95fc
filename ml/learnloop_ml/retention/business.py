"""The whole business over the next year: today's subscribers, newcomers, and those who come back."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.retention.arrivals import WEEKS_AHEAD, Arrivals, recency, season
from learnloop_ml.retention.forecast import month_edges
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import CLOCK, MONTHS, Clock, by_clock

QUANTITIES = ["subscribers", "mrr", "revenue"]
KINDS = ["new", "reactivated"]
DAYS_PER_MONTH = 30.4375
BLOCK_WEEKS, FEWEST_WEEKS = 4, 12
"""A sale lasts for weeks, so the noise in arrivals is measured between blocks of them. That takes three."""
DRIFT = 0.1
"""How far the rate of arrivals is taken to wander in a month, as a share of itself."""


def forecast_business(
    model: RetentionModel, counts: pl.DataFrame, existing: pl.DataFrame, as_of: date
) -> dict[str, pl.DataFrame]:
    """`business_forecast` and `conversion_curves`, from `arrival_counts` and today's `subscriber_forecast`."""
    arrived = counts.drop_nulls("arrived_weeks_ago")
    if arrived.filter(pl.col("arrived_weeks_ago") >= FEWEST_WEEKS - 1).is_empty():
        raise NotEnoughData(f"it needs {FEWEST_WEEKS} weeks of contracts")
    days = (month_edges(as_of) - as_of).dt.total_days().to_numpy()
    level, curves = model.settings.interval, []
    seasons = {clock: season(rows) for clock, rows in by_clock(arrived).items()}
    # Axes: quantity (with the assumed revenue last), week of arrival, month of the forecast.
    added = {kind: np.zeros((len(QUANTITIES) + 1, WEEKS_AHEAD, MONTHS)) for kind in KINDS}
    for kind in arrived["kind"].unique().sort():
        arrivals = Arrivals.fit(counts.filter(kind=kind))
        curves.append(arrivals.table(level).select(pl.lit(kind).alias("kind"), pl.all()))
        added[kind] = arrivals.forecast()[:, None] * _per_arrival(model, arrived.filter(kind=kind), seasons, days)

    both, width = added["new"] + added["reactivated"], ndtri((1 + level) / 2)
    errors = _relative_covariance(arrived)
    columns = {}
    for at, name in enumerate(QUANTITIES):
        today, lower, upper = (existing[f"{name}{end}"].to_numpy() for end in ("", "_lower", "_upper"))
        arriving = both[at].sum(axis=0)
        margin = width * np.sqrt(np.einsum("wm,wv,vm->m", both[at], errors, both[at]))
        columns[name] = today + arriving
        columns[f"{name}_lower"] = today + arriving - np.hypot(today - lower, np.minimum(margin, arriving))
        columns[f"{name}_upper"] = today + arriving + np.hypot(upper - today, margin)
        columns[f"{name}_existing"] = today
        columns |= {f"{name}_{kind}": np.where(np.isnan(today), np.nan, added[kind][at].sum(axis=0)) for kind in KINDS}
    assumed = (existing["assumed_share"] * existing["cumulative_revenue"]).to_numpy() + both[-1].sum(axis=0).cumsum()
    shares = np.clip(assumed / np.maximum(columns["revenue"].cumsum(), 1e-12), 0, 1)
    columns["assumed_share"] = np.where(np.isnan(shares), existing["assumed_share"].to_numpy(), shares)
    forecast = existing.select("month", "ends_on").hstack(pl.DataFrame(columns, nan_to_null=True))
    return {"business_forecast": forecast, "conversion_curves": pl.concat(curves)}


def _per_arrival(
    model: RetentionModel, arrived: pl.DataFrame, seasons: Mapping[Clock, np.ndarray], days: np.ndarray
) -> np.ndarray:
    """What one arrival in each week adds in each month, on the mix of plans and prices of the recent ones."""
    recent = arrived.with_columns(
        pl.col("learners", "price") * pl.Series(recency(arrived["arrived_weeks_ago"].to_numpy()))
    )
    mix = recent.group_by(CLOCK).agg(
        share=pl.col("learners").sum() / recent["learners"].sum(),
        price=pl.col("price").sum() / pl.col("learners").filter(pl.col("price").is_not_null()).sum(),
        term_months=pl.col("term_months").median(),
    )
    # A month's end can cut a week in two, so each day of the week is followed on its own.
    age = days - np.arange(7 * WEEKS_AHEAD)[:, None]
    has_arrived, worth = age > 0, np.zeros((len(QUANTITIES) + 1, 7 * WEEKS_AHEAD, MONTHS))
    for plan, unit, share, price, months in mix.fill_nan(0).sort(CLOCK).rows():
        if unit == "renewal":
            faced = (np.maximum(age - 1, 0) // (months * DAYS_PER_MONTH)).astype(int)
            survival, is_assumed = _newcomers_survival(model, plan, months, faced.max())
            staying, terms, mrr = has_arrived * survival[faced], has_arrived * survival.cumsum()[faced], price / months
        else:
            staying = has_arrived * (age <= (months or np.inf) * DAYS_PER_MONTH)
            terms, mrr, is_assumed = 1.0 * has_arrived, 0.0, False
        assumed_terms = is_assumed * np.diff(terms - has_arrived)
        weight = share * np.repeat(seasons[plan, unit], 7)[:, None]
        worth += weight * np.array(
            [staying[:, 1:], mrr * staying[:, 1:], price * np.diff(terms), price * assumed_terms]
        )
    return worth.reshape(-1, WEEKS_AHEAD, 7, MONTHS).mean(axis=2)


def _newcomers_survival(model: RetentionModel, plan: str, months: float, periods: int) -> tuple[np.ndarray, bool]:
    """From period 0, and whether it is assumed. Where the plan's shifts last, newcomers are in its latest regime."""
    fitted = model.plans.get((plan, "renewal"))
    if not (fitted and fitted.do_shifts_last and periods):
        curve, is_assumed = model.curve(plan, months)
        return curve.survival(np.arange(periods + 1)), is_assumed
    shifts = fitted.shifts
    unknown = dict.fromkeys(shifts.curve.effects, np.nan)
    rows = pl.DataFrame(
        {"period": np.arange(1, periods + 1), "cohort": "9999-12", "month": shifts.months[-1], **unknown}
    )
    return np.append(1, expit(-shifts.log_odds(rows)[0]).cumprod()), False


def _relative_covariance(arrived: pl.DataFrame) -> np.ndarray:
    """Of the coming weeks' arrivals, as shares of their forecast: passing noise, the error of the mean, and drift."""
    weekly = np.bincount(arrived["arrived_weeks_ago"].to_numpy(), arrived["learners"].to_numpy())[:WEEKS_AHEAD]
    blocks = weekly[: len(weekly) // BLOCK_WEEKS * BLOCK_WEEKS].reshape(-1, BLOCK_WEEKS).sum(axis=1)
    # Counts are at least as noisy as a Poisson's.
    noise = max(blocks.var(ddof=1), blocks.mean()) / max(blocks.mean(), 1e-9) ** 2
    weeks = np.arange(WEEKS_AHEAD)
    months_shared = (np.minimum.outer(weeks, weeks) + 1) * 7 / DAYS_PER_MONTH
    return noise * (BLOCK_WEEKS * np.eye(WEEKS_AHEAD) + 1 / len(blocks)) + DRIFT**2 * months_shared
