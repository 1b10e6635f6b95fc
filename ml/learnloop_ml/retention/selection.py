"""Fits every family to one plan's counts, and picks the one that forecast later days best."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import FAMILIES, GEOMETRIC, Family
from learnloop_ml.retention.fitting import fit_curve
from learnloop_ml.retention.lifetimes import Lifetimes, counts_log_likelihood, totals

ORIGINS = (0.55, 0.7, 0.85)
"""Forecasts start this far through the time from the first decision to the last."""
TIE = 1.0
"""Held-out log-likelihoods this close are a tie, which BIC settles."""
LEAVERS_PER_COVARIATE = 10


@dataclass(frozen=True)
class Backtest:
    """Curves fitted on what was known at an origin, and the counts that came after."""

    curves: Mapping[str, Curve]
    train: pl.DataFrame
    held_out: pl.DataFrame

    def curve(self, family: str) -> Curve:
        """A family that could not be fitted yet forecasts as the richest of its special cases."""
        coordinates = set(FAMILIES[family].coordinates)
        return [curve for curve in self.curves.values() if set(curve.family.coordinates) <= coordinates][-1]


@dataclass(frozen=True)
class Selection:
    curves: Mapping[str, Curve]
    selected: str
    heldout: Mapping[str, Mapping[str, float]]
    """Each family's forecast errors; empty where the history is too short to hold any out."""


def fit_families(counts: pl.DataFrame) -> dict[str, Curve]:
    """Every family that has no more parameters than there are observed periods."""
    lifetimes = Lifetimes.from_counts(counts)
    curves = {GEOMETRIC.name: fit_curve(GEOMETRIC, lifetimes)}
    for family in FAMILIES.values():
        if 1 < family.size <= counts["period"].n_unique():
            with suppress(DidNotConverge):
                curves[family.name] = fit_curve(family, lifetimes)
    return curves


def run_backtests(counts: pl.DataFrame) -> list[Backtest]:
    """`counts` has `known_on`, a day or any number that orders the rows in time."""
    known = counts["known_on"].to_physical().to_numpy()
    origins = {known[known <= known.min() + share * np.ptp(known)].max() for share in ORIGINS} - {known.max()}
    backtests = []
    for origin in sorted(origins):
        with suppress(NotEnoughData):
            train = counts.filter(known <= origin)
            backtests.append(Backtest(fit_families(train), train, counts.filter(known > origin)))
    return backtests


def select(counts: pl.DataFrame, backtests: Sequence[Backtest]) -> Selection:
    curves = fit_families(counts)
    contenders, heldout = list(curves), {}
    if backtests:
        heldout = {name: forecast_errors([(each.curve(name), each.held_out) for each in backtests]) for name in curves}
        decisions = np.mean([each.held_out["at_risk"].sum() for each in backtests])
        least = min(errors["log_loss"] for errors in heldout.values())
        contenders = [name for name in curves if (heldout[name]["log_loss"] - least) * decisions <= TIE]
    return Selection(curves, min(contenders, key=lambda name: bic(curves[name], counts)), heldout)


def with_covariates(
    plain: Curve, counts: pl.DataFrame, backtests: Sequence[Backtest], covariates: Sequence[str]
) -> Curve:
    """The same family with covariates if that forecast later days better, or else `plain`."""

    def fit(family: Family, rows: pl.DataFrame) -> Curve:
        leavers = rows.filter(pl.col("leavers") > 0)
        usable = [name for name in covariates if leavers[name].drop_nulls().n_unique() > 1]
        if rows["leavers"].sum() < LEAVERS_PER_COVARIATE * (family.size + len(usable)):
            usable = []
        return fit_curve(family, Lifetimes.from_counts(rows, covariates=usable))

    with suppress(DidNotConverge):
        if backtests and (full := fit(plain.family, counts)).effects:
            pairs = [(each.curve(plain.family.name), each) for each in backtests]
            gains = [
                log_likelihood(fit(curve.family, each.train), each.held_out) - log_likelihood(curve, each.held_out)
                for curve, each in pairs
            ]
            if np.mean(gains) > TIE:
                return full
    return plain


def log_likelihood(curve: Curve, counts: pl.DataFrame) -> float:
    counts = totals(counts, *curve.effects)
    return counts_log_likelihood(counts, curve.hazard(counts))


def forecast_errors(forecasts: Sequence[tuple[Curve, pl.DataFrame]]) -> dict[str, float]:
    """The log loss per decision and the per-cent error of each curve on its counts, pooled."""
    decisions = [float(counts["at_risk"].sum()) for _, counts in forecasts]
    return {
        "log_loss": -sum(log_likelihood(*forecast) for forecast in forecasts) / sum(decisions),
        "percent_error": float(np.average([percent_error(*forecast) for forecast in forecasts], weights=decisions)),
    }


def percent_error(curve: Curve, counts: pl.DataFrame) -> float:
    """The absolute error in survival through the counted periods, as a percentage of the survival observed.

    Periods weigh as much as they have at risk, so that a handful of veterans cannot decide it.
    """
    counts = totals(counts)
    at_risk = counts["at_risk"].to_numpy()
    observed = np.cumprod(1 - counts["leavers"].to_numpy() / at_risk)
    errors = np.abs(np.cumprod(1 - curve.hazard(counts)) / np.where(observed > 0, observed, 1) - (observed > 0))
    return float(100 * np.average(errors, weights=at_risk))


def bic(curve: Curve, counts: pl.DataFrame) -> float:
    """The sample size is the number of subscribers, not of their decisions."""
    subscribers = totals(counts)["at_risk"].to_numpy().max()
    return float(curve.family.size * np.log(subscribers) - 2 * log_likelihood(curve, counts))
