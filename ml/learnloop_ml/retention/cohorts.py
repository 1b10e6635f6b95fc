"""Each plan's curves for all cohorts together and for each one, with thin cohorts borrowing from the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.fitting import Prior, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes, totals
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import CLOCK, PlanModel, by_clock, plan_names, rate_per_period
from learnloop_ml.retention.selection import Selection
from learnloop_ml.retention.shifts import JUMP_SD
from learnloop_ml.retention.tables import CURVE_COLUMNS, FIT_COLUMNS, curve_rows, fit_rows

POOLED = "all"
PERIODS_AHEAD = 12
LEAST_NOISE = 0.3
"""As a share of a typical break. A cohort's curve also shows its months and its mix of covariates, so it needs room."""
KEYS = pl.Schema({"plan": pl.String(), "cohort": pl.String(), "unit": pl.String()})


def curve_tables(
    model: RetentionModel, tables: Tables, cohorts: Sequence[str] | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of `retention_fits` and `retention_curves` for these cohorts, or with None the pooled ones."""
    all_counts = totals(
        tables["retention_counts"].select(*CLOCK, "cohort", "period", "at_risk", "leavers").collect(), *CLOCK, "cohort"
    )
    sold = by_clock(tables["term_traits"].select(*CLOCK, "cohort", "term_months").collect())
    names = plan_names(tables)
    fits, curves = [pl.DataFrame(schema=KEYS | FIT_COLUMNS)], [pl.DataFrame(schema=KEYS | CURVE_COLUMNS)]
    for clock, counts in by_clock(all_counts).items():
        plan, terms = model.plans.get(clock), sold[clock]
        last_period, rate = max(counts["period"].to_numpy().max(), PERIODS_AHEAD), None
        if clock[1] == "renewal":
            last_period = counts["period"].to_numpy().max() + PERIODS_AHEAD
            rate = float(rate_per_period(model.settings.discount_rate, np.median(terms["term_months"])))
        selections = {POOLED: plan.selection if plan else None}
        if cohorts is not None:
            wanted = sorted(set(cohorts) & set(terms["cohort"].unique()))
            selections = dict(borrow(plan, counts, wanted)) if plan else dict.fromkeys(wanted)
        for cohort, selection in selections.items():
            own = counts if cohorts is None else counts.filter(cohort=cohort)
            keys = {"plan": pl.lit(names[clock]), "cohort": pl.lit(cohort), "unit": pl.lit(clock[1])}
            is_maximum = cohorts is None and not (plan and plan.is_thin)
            fits.append(fit_rows(own, selection, is_maximum).with_columns(**keys))
            curves.append(curve_rows(own, selection, last_period, model.settings.interval, rate).with_columns(**keys))
    return pl.concat(fits, how="diagonal"), pl.concat(curves, how="diagonal")


def borrow(plan: PlanModel, counts: pl.DataFrame, cohorts: Sequence[str]) -> dict[str, Selection]:
    """Each cohort's posterior mode under a prior at its regime. A cohort with no decisions gets the prior."""
    selected = plan.shifts.curve.family
    regimes = plan.shifts.regimes[plan.shifts.places(pl.Series(cohorts, dtype=pl.String))]
    noise = dict(zip(selected.coordinates, plan.shifts.noise_sd, strict=True))
    lifetimes = Lifetimes.from_counts(counts.filter(pl.col("cohort").is_in(cohorts)), by="cohort")
    curves: dict[str, dict[str, Curve]] = {cohort: {} for cohort in cohorts}
    for name, pooled in plan.selection.curves.items():
        family = pooled.family
        # Only `churn` means the same in every family.
        departures = regimes if family == selected else np.pad(regimes[:, :1], ((0, 0), (0, family.size - 1)))
        centres = dict(zip(cohorts, np.clip(pooled.point + departures, *family.limits), strict=True))
        sd = np.array([np.hypot(noise.get(each, 0), LEAST_NOISE * JUMP_SD[each]) for each in family.coordinates])
        own = {cohort: Curve(family, centre, np.diag(sd**2), 0.0) for cohort, centre in centres.items()}
        if lifetimes.groups:
            prior = Prior(np.array([centres[cohort] for cohort in lifetimes.groups]), sd)
            own |= dict(zip(lifetimes.groups, fit_curves(family, lifetimes, prior), strict=True))
        for cohort, curve in own.items():
            # The prior's centre is itself an estimate, whose error passes on as far as the cohort leans on it.
            leaning = curve.covariance / sd**2
            curves[cohort][name] = replace(curve, covariance=curve.covariance + leaning @ pooled.covariance @ leaning.T)
    return {cohort: Selection(own, plan.selection.selected, {}) for cohort, own in curves.items()}
