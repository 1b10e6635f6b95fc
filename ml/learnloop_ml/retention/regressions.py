"""Trend lines through a survival curve. They are here to show that a good R² says little about a forecast."""

import numpy as np
import polars as pl

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.retention.lifetimes import kaplan_meier
from learnloop_ml.retention.selection import fit_families

REGRESSIONS = {"linear": (1, False), "quadratic": (2, False), "exponential": (1, True)}
"""Each one's degree, and whether it is fitted to the logarithm."""
FEWEST_AT_RISK, MOST_PERIODS, FITTED_SHARE = 10, 12, 0.6


def regress(survival: np.ndarray, name: str, last_period: int) -> tuple[np.ndarray, float]:
    """The least-squares trend through survival from period 0, up to `last_period`, and R² on the scale of the fit."""
    degree, is_logged = REGRESSIONS[name]
    target = np.log(survival) if is_logged else survival
    trend = np.polynomial.Polynomial.fit(np.arange(len(target)), target, degree)(np.arange(last_period + 1))
    return np.exp(trend) if is_logged else trend, _r_squared(target, trend[: len(target)])


def compare_regressions(counts: pl.DataFrame) -> pl.DataFrame:
    """Fit regressions and survival models alike to the early periods, and score them on the rest."""
    is_solid = (pl.col("period") == 0) | (pl.col("at_risk") >= FEWEST_AT_RISK) & (pl.col("survival") > 0)
    observed = kaplan_meier(counts).filter(is_solid.cum_min())["survival"].to_numpy()[: MOST_PERIODS + 1]
    last = len(observed) - 1
    cut = max(3, round(FITTED_SHARE * last))
    if last <= cut:
        raise NotEnoughData(f"it needs four periods with {FEWEST_AT_RISK} subscribers at risk")
    periods, early = np.arange(last + 1), observed[: cut + 1]
    curves = fit_families(counts.filter(pl.col("period") <= cut))
    trends = {name: regress(early, name, last) for name in REGRESSIONS} | {
        name: (curve.survival(periods), _r_squared(early, curve.survival(periods[: cut + 1])))
        for name, curve in curves.items()
    }
    return pl.concat(
        pl.DataFrame(
            {
                "model": name,
                "period": periods,
                "is_fitted": periods <= cut,
                "observed": observed,
                "survival": trend,
                "r_squared": r_squared,
                "later_percent_error": 100 * np.abs(trend / observed - 1)[cut + 1 :].mean(),
            }
        )
        for name, (trend, r_squared) in trends.items()
    )


def _r_squared(observed: np.ndarray, fitted: np.ndarray) -> float:
    return float(1 - np.sum((observed - fitted) ** 2) / max(np.sum((observed - observed.mean()) ** 2), 1e-300))
