"""What is assumed of a plan that has faced few decisions, or none."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import logit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import BETA_GEOMETRIC
from learnloop_ml.retention.fitting import Prior, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes
from learnloop_ml.retention.plans import Clock, PlanModel
from learnloop_ml.retention.selection import Selection, fit_families
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shifts import Shifts, no_shifts

FEWEST_OF_EACH = 10
"""A plan with fewer leavers, or fewer stayers, is thin."""
PRIOR_SD = np.array([1.0, 0.7])
"""Of `churn` and `spread`. Nine times in ten, an assumed 50% then lies between 16% and 84%."""
USUAL_SPREAD, WEEKLY_WITHDRAWALS = -1.5, 0.01


@dataclass(frozen=True)
class Assumption:
    """A beta-geometric curve, whose covariance is that of the prior."""

    curve: Curve
    is_borrowed: bool
    """It is another plan's, and not that of the settings."""


def is_thin(counts: pl.DataFrame) -> bool:
    leavers, decisions = counts.select(pl.col("leavers", "at_risk").sum()).row(0)
    return bool(min(leavers, decisions - leavers) < FEWEST_OF_EACH)


def prior_for(
    unit: str, term_months: float | None, plans: Mapping[Clock, PlanModel], settings: RetentionSettings
) -> Assumption:
    """The curve of the busiest plan whose periods are as long, or else the one that the settings state."""
    alike = [
        plan
        for (_, its_unit), plan in plans.items()
        if its_unit == unit and not plan.is_thin and (unit == "week" or plan.term_months == term_months)
    ]
    if alike:
        curves = max(alike, key=lambda plan: plan.decisions).selection.curves
        point = (
            curves["beta_geometric"].point if "beta_geometric" in curves else [*curves["geometric"].point, USUAL_SPREAD]
        )
    elif unit == "week" or not term_months:
        point = [logit(WEEKLY_WITHDRAWALS), 2 * USUAL_SPREAD]
    else:
        monthly, annual = -logit([settings.assumed_monthly_renewal, settings.assumed_annual_renewal])
        point = [monthly + (annual - monthly) * np.log(term_months) / np.log(12), USUAL_SPREAD]
    return Assumption(Curve(BETA_GEOMETRIC, np.array(point), np.diag(PRIOR_SD**2), 0.0), bool(alike))


def thin_plan(counts: pl.DataFrame, assumption: Assumption, term_months: float | None) -> PlanModel:
    """The plan's own decisions move the assumed curve. The other families are shown as the data alone has them."""
    [curve] = fit_curves(BETA_GEOMETRIC, Lifetimes.from_counts(counts), Prior(assumption.curve.point, PRIOR_SD))
    curves: dict[str, Curve] = {}
    with suppress(NotEnoughData):
        curves = fit_families(counts)
    selection = Selection(curves | {BETA_GEOMETRIC.name: curve}, BETA_GEOMETRIC.name, {})
    return PlanModel(selection, uncertain(curve), int(counts["at_risk"].sum()), term_months=term_months, is_thin=True)


def uncertain(curve: Curve) -> Shifts:
    """No shifts, but the curve's own uncertainty, in the form that forecasts take."""
    shifts, size = no_shifts(curve), curve.family.size
    # With no cohorts, the first unknowns are the curve's coordinates.
    return replace(shifts, covariance=np.pad(curve.covariance, (0, len(shifts.mean) - size)))
