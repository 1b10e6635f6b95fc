"""How many of today's subscribers remain in each coming month, and what they pay."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtri

from learnloop_ml.retention.moves import Moves
from learnloop_ml.retention.plans import MONTHS
from learnloop_ml.retention.shifts import Shifts, month_number
from learnloop_ml.retention.signals import Signals

QUANTITIES = ["subscribers", "renewals", "revenue", "cumulative_revenue", "mrr"]
COUNTS = ("subscribers", "renewals")
RISKS, RISK_DAYS = ["p_not_renew", "p_leave_30d"], 30
ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class Outlook:
    """The hazards that one plan's subscribers face. Without `shifts`, no one leaves before their contract ends."""

    unit: str
    shifts: Shifts | None
    signals: Signals
    is_assumed: bool = False
    """The plan has faced no decision, so its curve is a prior."""
    is_borrowed: bool = False
    """That prior is the curve of another plan of the same length."""
    moves: Moves = field(default_factory=Moves)

    def opportunity(self, ahead: pl.Expr) -> pl.Expr:
        """The day of the next opportunity to leave but `ahead`."""
        if self.unit == "week":
            return pl.col("term_starts_on") + pl.duration(days=7 * (pl.col("period") + ahead) - 1)
        months = pl.col("term_months")
        whole_months = pl.format("{}mo", ahead * months.cast(pl.Int64))
        days = pl.format("{}d", ahead * pl.col("term_days"))
        return pl.col("paid_until").dt.offset_by(pl.when(months % 1 == 0).then(whole_months).otherwise(days))

    def next_log_odds(self, on_curve: np.ndarray, subscribers: pl.DataFrame, as_of: date) -> np.ndarray:
        """Of leaving at the next opportunity: their own `p_not_renew`, or else the curve's with their signals."""
        if self.unit == "week":
            return on_curve
        overdue = (as_of - subscribers["paid_until"]).dt.total_days().to_numpy()
        signalled = on_curve + self.signals.shift(overdue, subscribers["has_asked_to_cancel"].to_numpy())
        own = logit(subscribers["p_not_renew"].to_numpy().clip(1e-9, 1 - 1e-9))
        return np.where(np.isnan(own), signalled, own)


def month_edges(as_of: date) -> pl.Series:
    return pl.select(pl.lit(as_of).dt.offset_by(pl.format("{}mo", pl.int_range(MONTHS + 1)))).to_series()


def forecast_moments(outlook: Outlook, subscribers: pl.DataFrame, as_of: date) -> np.ndarray:
    """The mean, the variance and the most possible, by quantity and month.

    The variance adds the luck of each subscriber to the delta method's share for the curve and the months to come.
    """
    traits = ["cohort", *outlook.shifts.curve.effects] if outlook.shifts else []
    timing = ["term_months", "term_days", "has_asked_to_cancel", "price"]
    if outlook.unit == "week":
        timing = ["term_starts_on"]
    keys = [*traits, *timing, "period", "paid_until"]
    # Every expected value is linear in a subscriber's own risk, so those alike in all else can share their mean.
    keys += [f"{name}_is_known" for name in RISKS]
    flagged = subscribers.with_columns(pl.col(RISKS).is_not_null().name.suffix("_is_known"))
    kinds = flagged.group_by(keys).agg(pl.len(), pl.col(RISKS).mean()).sort(keys)
    parts = [_moments(outlook, rows, as_of) for rows in kinds.iter_slices(ROWS_AT_ONCE)]
    moments, gradient = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    if shifts := outlook.shifts:
        moments[1] += np.sum((gradient @ shifts.covariance) * gradient, axis=-1)
    return moments


def forecast_table(moments: np.ndarray, as_of: date, level: float, has_prices: bool) -> pl.DataFrame:
    edges = month_edges(as_of)
    columns: dict[str, np.ndarray] = {}
    for name, mean, variance, most in zip(QUANTITIES, *moments, strict=True):
        margin = ndtri((1 + level) / 2) * np.sqrt(np.maximum(variance, 0))
        limits = {name: mean, f"{name}_lower": mean - margin, f"{name}_upper": mean + margin}
        is_known = has_prices or name in COUNTS
        columns |= {key: np.where(is_known, np.clip(value, 0, most), np.nan) for key, value in limits.items()}
    return pl.DataFrame({"month": edges[:-1], "ends_on": edges[1:], **columns}, nan_to_null=True)


def _with_own_risk(hazard: np.ndarray, is_soon: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Scale each row's weekly hazards that come soon, so that together they give its `risk`, where it has one."""
    log_staying = np.log1p(-hazard * is_soon).sum(axis=1)
    is_scaled = (log_staying < 0) & ~np.isnan(risk)
    power = np.divide(np.log1p(-risk), log_staying, out=np.ones(len(risk)), where=is_scaled)
    return np.where(is_soon, 1 - (1 - hazard) ** power[:, None], hazard)


def _moments(outlook: Outlook, kinds: pl.DataFrame, as_of: date) -> tuple[np.ndarray, np.ndarray]:
    edges, is_weekly = month_edges(as_of), outlook.unit == "week"
    # A week that is overdue, or a renewal in its grace period, still lies ahead.
    first = kinds.select(outlook.opportunity(pl.lit(0)).min()).item()
    shortest = 7 if is_weekly else kinds["term_days"].to_numpy().min()
    width = max((edges[-1] - first).days, 0) // shortest + 2
    grid = kinds.join(pl.DataFrame({"ahead": np.arange(width)}), how="cross", maintain_order="left_right")
    grid = grid.with_columns(outlook.opportunity(pl.col("ahead")).alias("day"), pl.col("period") + pl.col("ahead"))
    days = grid["day"].to_physical().to_numpy().reshape(-1, width)
    bounds = edges.to_physical().to_numpy()
    ends = np.full(kinds.height, np.inf)
    if is_weekly:
        ends = np.nan_to_num(kinds["paid_until"].to_physical().cast(float).to_numpy(), nan=np.inf)
    is_faced = (days < bounds[-1]) & (days < ends[:, None])

    hazard, design = np.zeros(days.shape), None
    if outlook.shifts and is_faced.any():
        log_odds, design = outlook.shifts.log_odds(grid.filter(is_faced.ravel()).with_columns(month_number("day")))
        hazard[is_faced] = log_odds
        hazard[:, 0] = outlook.next_log_odds(hazard[:, 0], kinds, as_of)
        hazard = expit(hazard) * is_faced
        if is_weekly:
            is_soon = days < bounds[0] + RISK_DAYS
            hazard = _with_own_risk(hazard, is_soon, kinds["p_leave_30d"].to_numpy())
    # Column k is the chance of staying through k opportunities; each quantity is a weighted sum of these.
    survival = np.column_stack([np.ones(kinds.height), np.cumprod(1 - hazard, axis=1)])
    sizes, moves = kinds["len"].to_numpy(), outlook.moves
    price = 0 if is_weekly else kinds["price"].fill_null(0).to_numpy()[:, None]
    mrr = 0 if is_weekly else price / kinds["term_months"].to_numpy()[:, None]
    # Given that they stay through opportunity k: the chance that they are still on this plan, and that they move at k.
    on_plan = (1 - moves.share) ** np.arange(width + 1)
    moving = -np.diff(on_plan, prepend=1)
    month_of = np.pad(np.searchsorted(bounds[1:], days, side="right"), ((0, 0), (1, 0)))

    moments = np.zeros((3, len(QUANTITIES), MONTHS))
    gradient = np.zeros((len(QUANTITIES), MONTHS, len(outlook.shifts.mean) if outlook.shifts else 0))
    earlier_terms = earlier_revenue = np.zeros(survival.shape)
    for month, end in enumerate(bounds[1:]):
        faced = (is_faced & (days < end)).sum(axis=1)[:, None]
        is_past = (np.arange(width + 1) <= faced) * (np.arange(width + 1) > 0) * (not is_weekly)
        moved = is_past * moving * moves.later[:, np.maximum(month - month_of, 0)]
        remains = (np.arange(width + 1) == faced) * (ends >= end)[:, None] * on_plan
        terms, revenue = is_past * on_plan + moved[1], is_past * on_plan * price + moved[2]
        weights = [remains + moved[0], terms - earlier_terms, revenue - earlier_revenue, revenue]
        for quantity, weight in enumerate([*weights, remains * mrr + moved[3]]):
            if not weight.any():
                continue
            from_here = np.cumsum((weight * survival)[:, ::-1], axis=1)[:, ::-1]
            mean, total = from_here[:, 0], np.cumsum(weight, axis=1)
            variance = (survival * weight * (2 * total - weight)).sum(axis=1) - mean**2
            moments[:, quantity, month] = np.array([mean, variance, total[:, -1]]) @ sizes
            if design is not None:
                gradient[quantity, month] = design.T @ -(sizes[:, None] * hazard * from_here[:, 1:])[is_faced]
        earlier_terms, earlier_revenue = terms, revenue
    return moments, gradient
