"""How a plan's cohorts and calendar months depart from its pooled curve (after Gopalakrishnan et al. 2017).

The log-odds of leaving are those of the cohort's own point, plus an effect of the month that all cohorts share. Each
coordinate of the point is a step function over cohorts, plus noise; the months are a first-order autoregression. A
cohort's first period has noise of its own, because a campaign can bring people who never meant to pay twice.
Linearised, all of it is Gaussian, so any set of breaks has a marginal likelihood in closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl
from scipy.linalg import block_diag, lu_factor, lu_solve
from scipy.sparse import csr_array
from scipy.special import expit

from learnloop_ml.retention.breaks import break_probabilities
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import slopes
from learnloop_ml.retention.lifetimes import totals

JUMP_SD = {"churn": 0.5, "spread": 1.0, "shape": 0.3}
"""The size of a typical break in each coordinate."""
NOISE_SHARES = (0.05, 0.15, 0.3, 0.6, 1.0)
"""The cohort-to-cohort noise that is tried, as shares of a typical break."""
CALENDARS = list(product((0.03, 0.08, 0.16, 0.32, 0.64), (0.0, 0.6, 0.9)))
"""The standard deviations and month-to-month correlations that are tried."""
MOST_COHORTS, MOST_MONTHS, MONTHS_AHEAD = 60, 72, 15
"""Older cohorts and months share the first place, which bounds the cost."""
ROUNDS = 5


def month_number(day: str) -> pl.Expr:
    return (pl.col(day).dt.year() * 12 + pl.col(day).dt.month()).alias("month")


@dataclass(frozen=True)
class Shifts:
    """The unknowns are each coordinate's departures, the first periods' and the months'.

    There is a place for each of `cohorts`, and one for the cohorts to come.
    """

    curve: Curve
    cohorts: list[str]
    months: range
    mean: np.ndarray
    covariance: np.ndarray
    regimes: np.ndarray
    """The step functions, by cohort and coordinate. They average zero over the decisions."""
    noise_sd: np.ndarray
    breaks: np.ndarray
    """The probability of a break between each cohort and the one before, by cohort and coordinate."""

    @property
    def first_month(self) -> int:
        """Where the months start among the unknowns."""
        return len(self.mean) - len(self.months)

    def places(self, cohorts: pl.Series) -> np.ndarray:
        """A cohort with no decision yet takes the place of the next one; after the last, that is the latest regime."""
        return pl.Series(self.cohorts, dtype=pl.String).search_sorted(cohorts).to_numpy().astype(int)

    def points(self, rows: pl.DataFrame) -> np.ndarray:
        """Each row's point, from its cohort and its covariates."""
        departures = self.mean[: self.regimes.size].reshape(self.curve.family.size, -1).T
        return np.clip(self.curve.points(rows) + departures[self.places(rows["cohort"])], *self.curve.family.limits)

    def log_odds(self, rows: pl.DataFrame) -> tuple[np.ndarray, csr_array]:
        """Of leaving in each row's `period` and `month`, and their derivatives with respect to the unknowns."""
        family, period, points = self.curve.family, rows["period"].to_numpy(), self.points(rows)
        month = self.first_month + np.clip(rows["month"].to_numpy() - self.months.start, 0, len(self.months) - 1)
        own = self.places(rows["cohort"])[:, None] + len(self.regimes) * np.arange(family.size + 1)
        gradient = slopes(lambda at: family.hazard_log_odds(at, period), points)
        values, columns = np.column_stack([gradient, period == 1, np.ones(len(month))]), np.column_stack([own, month])
        starts = np.arange(0, values.size + 1, values.shape[1])
        design = csr_array((values.ravel(), columns.ravel(), starts), shape=(len(month), len(self.mean)))
        added = self.mean[month] + (period == 1) * self.mean[own[:, -1]]
        return family.hazard_log_odds(points, period) + added, design


def no_shifts(curve: Curve, cohorts: Sequence[str] = (), months: range = range(1)) -> Shifts:
    """Every cohort and month on the pooled curve."""
    nothing = np.zeros((len(cohorts) + 1, curve.family.size))
    size = nothing.size + len(nothing) + len(months)
    return Shifts(curve, list(cohorts), months, np.zeros(size), np.zeros((size, size)), nothing, nothing[0], nothing)


def fit_shifts(curve: Curve, counts: pl.DataFrame) -> Shifts:
    """`counts` has `cohort`, `due_on`, `period`, `at_risk`, `leavers` and the curve's covariates."""
    cells = totals(counts.with_columns(month_number("due_on")), "cohort", "month", *curve.effects)
    at_risk, leavers, month = (cells[name].to_numpy() for name in ("at_risk", "leavers", "month"))
    cohorts = cells["cohort"].unique().sort().to_list()[-MOST_COHORTS:]
    months = range(max(month.min(), month.max() - MOST_MONTHS), month.max() + MONTHS_AHEAD)
    prior = _Prior(np.array([JUMP_SD[name] for name in curve.family.coordinates]), len(cohorts) + 1, len(months))
    shifts = no_shifts(curve, cohorts, months)
    places, unknowns = len(shifts.regimes), shifts.regimes.size

    breaks = np.zeros(prior.steps.shape[1])
    for _ in range(ROUNDS):
        log_odds, design = shifts.log_odds(cells)
        hazard = expit(log_odds)
        precision = (design.T @ design.multiply((at_risk * hazard * (1 - hazard))[:, None])).toarray()
        evidence = _Evidence(precision, design.T @ (leavers - at_risk * hazard) + precision @ shifts.mean)

        prior.tune(evidence, breaks)
        left = evidence.after(prior.covariance(0 * breaks))
        chance = min(0.02, 0.5 / len(cohorts))
        breaks = break_probabilities(prior.steps.T @ left.precision @ prior.steps, prior.steps.T @ left.pull, chance)
        covariance = prior.covariance(breaks)
        left = evidence.after(covariance)
        mean = covariance @ left.pull
        change = mean - shifts.mean
        noise = np.repeat(prior.noise_sd[:-1] ** 2, places) * left.pull[:unknowns]
        shifts = replace(
            shifts,
            # The linearisation holds only nearby.
            mean=shifts.mean + change / max(1, np.abs(change).max()),
            covariance=covariance - covariance @ left.precision @ covariance,
            regimes=(mean[:unknowns] - noise).reshape(curve.family.size, -1).T,
            noise_sd=prior.noise_sd[:-1],
            breaks=np.pad(breaks.reshape(curve.family.size, -1).T, ((1, 1), (0, 0))),
        )
    sizes = np.bincount(shifts.places(cells["cohort"]), at_risk, places)
    return replace(shifts, regimes=shifts.regimes - np.average(shifts.regimes, axis=0, weights=sizes))


@dataclass(frozen=True)
class _Evidence:
    """The log-likelihood of the unknowns u, as pull·u - u·precision·u / 2."""

    precision: np.ndarray
    pull: np.ndarray

    def after(self, covariance: np.ndarray) -> "_Evidence":
        """The evidence for further effects, once those with this prior covariance are integrated out."""
        factors = lu_factor(np.eye(len(covariance)) + self.precision @ covariance)
        return _Evidence(lu_solve(factors, self.precision), lu_solve(factors, self.pull))

    def log_marginal(self, covariance: np.ndarray) -> float:
        factors = lu_factor(np.eye(len(covariance)) + self.precision @ covariance)
        fit = self.pull @ covariance @ lu_solve(factors, self.pull)
        return float(fit - np.log(np.abs(factors[0].diagonal())).sum()) / 2


class _Prior:
    def __init__(self, jump_sd: np.ndarray, places: int, months: int) -> None:
        self.jump_sd, self.places = jump_sd, places
        self.scales = np.append(jump_sd, JUMP_SD["churn"])
        self.noise_sd, self.calendar = NOISE_SHARES[1] * self.scales, CALENDARS[0]
        self.lags = np.abs(np.subtract.outer(np.arange(months), np.arange(months)))
        from_each_cohort = np.tri(places)[:, 1:-1]
        self.steps = np.pad(np.kron(np.diag(jump_sd), from_each_cohort), ((0, places + months), (0, 0)))

    def covariance(self, breaks: np.ndarray) -> np.ndarray:
        level_sd = np.append(2 * self.jump_sd, 0)
        cohorts = [
            level**2 + noise**2 * np.eye(self.places) for level, noise in zip(level_sd, self.noise_sd, strict=True)
        ]
        sd, correlation = self.calendar
        return block_diag(*cohorts, sd**2 * correlation**self.lags) + (self.steps * breaks) @ self.steps.T

    def tune(self, evidence: _Evidence, breaks: np.ndarray) -> None:
        """One pass over the variances, each set to the value under which the data are likeliest."""

        def with_calendar(calendar: tuple[float, float]) -> float:
            self.calendar = calendar
            return evidence.log_marginal(self.covariance(breaks))

        def with_noise(coordinate: int, share: float) -> float:
            self.noise_sd[coordinate] = share * self.scales[coordinate]
            return evidence.log_marginal(self.covariance(breaks))

        self.calendar = max(CALENDARS, key=with_calendar)
        for coordinate, scale in enumerate(self.scales):
            scores = [with_noise(coordinate, share) for share in NOISE_SHARES]
            self.noise_sd[coordinate] = NOISE_SHARES[np.argmax(scores)] * scale
