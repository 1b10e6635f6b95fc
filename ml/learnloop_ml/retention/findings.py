"""What sets cohorts, months and subscribers apart, as tables."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import plan_names
from learnloop_ml.retention.shifts import MONTHS_AHEAD, Shifts


def findings(model: RetentionModel, tables: Tables) -> dict[str, pl.DataFrame]:
    """Only the tables that have rows."""
    width, results = float(ndtri((1 + model.settings.interval) / 2)), {}
    plans = {name: model.plans[clock].shifts for clock, name in plan_names(tables).items() if clock in model.plans}
    makers = {"cohort_changepoints": changepoints, "calendar_effects": calendar_effects, "retention_effects": effects}
    for table, make in makers.items():
        parts = [
            rows.select(pl.lit(name).alias("plan"), pl.all())
            for name, each in plans.items()
            if (rows := make(each, width)).height
        ]
        if parts:
            results[table] = pl.concat(parts)
    return results


def changepoints(shifts: Shifts, width: float) -> pl.DataFrame:
    """For each coordinate, the probability that a new regime starts at each cohort. Limits are `width` errors wide."""
    family, count = shifts.curve.family, len(shifts.cohorts)
    if count < 2:
        return pl.DataFrame()
    places = shifts.by_cohort(np.arange(len(shifts.mean)))[:count].T
    # The level that all cohorts share is confounded with the months', so departures are from the cohorts' mean.
    centring = np.eye(count) - 1 / count
    return pl.concat(
        pl.DataFrame(
            {
                "cohort": shifts.cohorts,
                "parameter": name,
                "model": family.name,
                "p_break": shifts.breaks[own],
                "regime": centring @ shifts.regimes[:count, at],
                **_limits(
                    centring @ shifts.mean[own], centring @ shifts.covariance[np.ix_(own, own)] @ centring, width
                ),
            }
        )
        for at, (name, own) in enumerate(zip(family.coordinates, places, strict=True))
    )


def calendar_effects(shifts: Shifts, width: float) -> pl.DataFrame:
    """What each month added to the log-odds of leaving in a typical period. It takes two cohorts to tell."""
    if len(shifts.cohorts) < 2:
        return pl.DataFrame()
    unknowns = np.eye(len(shifts.mean))
    mix = (unknowns[shifts.terms["month"]] + shifts.mean_log_period * unknowns[shifts.terms["tilt"]])[:-MONTHS_AHEAD]
    mix -= mix.mean(axis=0)
    months = np.array(shifts.months[:-MONTHS_AHEAD]) - 1 - 1970 * 12
    first_days = months.astype("datetime64[M]").astype("datetime64[D]")
    return pl.DataFrame({"month": first_days, **_limits(mix @ shifts.mean, mix @ shifts.covariance @ mix.T, width)})


def effects(shifts: Shifts, width: float) -> pl.DataFrame:
    """What one unit of each covariate adds to the log-odds of the churn parameter."""
    found = shifts.curve.effects
    sizes, variances = np.array([(each.per_unit, each.standard_error**2) for each in found.values()]).reshape(-1, 2).T
    return pl.DataFrame({"covariate": list(found), **_limits(sizes, np.diag(variances), width)})


def _limits(mean: np.ndarray, covariance: np.ndarray, width: float) -> dict[str, np.ndarray]:
    margin = width * np.sqrt(np.abs(covariance.diagonal()))
    return {"effect": mean, "lower": mean - margin, "upper": mean + margin}
