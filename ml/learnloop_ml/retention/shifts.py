"""How a plan's cohorts and calendar months depart from its pooled curve (after Gopalakrishnan et al. 2017).

The log-odds of leaving are those of the cohort's own point, plus an effect of the month that all cohorts share. Each
coordinate of the point is a step function over cohorts, plus noise. The months are a first-order autoregression, plus
lasting steps. Linearised, all of it is Gaussian, so any set of steps has a marginal likelihood in closed form.

Three more terms keep other things from passing for a break between cohorts:

- `first`, noise in each cohort's first period, since a campaign can bring people who never meant to pay twice;
- `period`, whatever the family misses in the curve that all cohorts share;
- `tilt`, steps in the calendar that fall harder on veterans, as failing payments do.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np
import polars as pl
from scipy.linalg import toeplitz
from scipy.sparse import csr_array
from scipy.special import expit

from learnloop_ml.retention.breaks import Block, Evidence, infer
from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import numerical_gradient
from learnloop_ml.retention.lifetimes import totals

JUMP_SD = {"churn": 0.5, "spread": 1.0, "shape": 0.3, "month": 0.5, "tilt": 0.2}
"""The size of a typical step."""
NOISE_SHARES = (0.05, 0.15, 0.3, 0.6, 1.0)
"""The noise that is tried, as shares of a typical step."""
CALENDARS = list(product((0.03, 0.08, 0.16, 0.32, 0.64), (0.0, 0.6, 0.9)))
"""The standard deviations and month-to-month correlations that are tried."""
MOST_COHORTS, MOST_MONTHS, MOST_PERIODS = 60, 60, 52
"""Older cohorts and months, and later periods, share a place, which bounds the cost."""
MONTHS_AHEAD, ROUNDS = 14, 5


def month_number(day: str) -> pl.Expr:
    return (pl.col(day).dt.year() * 12 + pl.col(day).dt.month()).alias("month")


@dataclass(frozen=True)
class Shifts:
    """A Gaussian posterior of the departures. Terms by cohort have a last place for the cohorts to come."""

    curve: Curve
    cohorts: list[str]
    months: range
    terms: Mapping[str, slice]
    """Where each term lies among the unknowns."""
    mean: np.ndarray
    covariance: np.ndarray
    breaks: np.ndarray
    """The probability of a step at each unknown."""
    regimes: np.ndarray
    """The step functions, by cohort and coordinate. They average zero over the decisions."""
    noise_sd: np.ndarray
    mean_log_period: float = 0.0

    def places(self, cohorts: pl.Series) -> np.ndarray:
        """A cohort with no decision yet takes the place of the next one; after the last, that is the latest regime."""
        return pl.Series(self.cohorts, dtype=pl.String).search_sorted(cohorts).to_numpy().astype(int)

    def by_cohort(self, values: np.ndarray) -> np.ndarray:
        """The coordinates' part of a value per unknown, by cohort and coordinate."""
        return np.column_stack([values[self.terms[name]] for name in self.curve.family.coordinates])

    def points(self, rows: pl.DataFrame) -> np.ndarray:
        """Each row's point, from its cohort and its covariates."""
        departures = self.by_cohort(self.mean)[self.places(rows["cohort"])]
        return np.clip(self.curve.points(rows) + departures, *self.curve.family.limits)

    def log_odds(self, rows: pl.DataFrame) -> tuple[np.ndarray, csr_array]:
        """Of leaving in each row's `period` and `month`, and their derivatives with respect to the unknowns."""
        family, period, points = self.curve.family, rows["period"].to_numpy(), self.points(rows)
        cohort, month = self.places(rows["cohort"]), rows["month"].to_numpy() - self.months.start
        places = dict.fromkeys([*family.coordinates, "first"], cohort)
        places |= {"period": period - 1, "tilt": month, "month": month}
        spans = [(self.terms[name], place) for name, place in places.items()]
        columns = np.column_stack([np.clip(span.start + place, span.start, span.stop - 1) for span, place in spans])
        added = np.column_stack([period == 1, period <= MOST_PERIODS, np.log(period), np.ones(len(period))])
        values = np.column_stack([numerical_gradient(lambda at: family.hazard_log_odds(at, period), points), added])
        starts = np.arange(0, values.size + 1, values.shape[1])
        design = csr_array((values.ravel(), columns.ravel(), starts), shape=(len(period), len(self.mean)))
        log_odds = family.hazard_log_odds(points, period) + (added * self.mean[columns[:, family.size :]]).sum(axis=1)
        return log_odds, design


def no_shifts(curve: Curve, cohorts: Sequence[str] = (), months: range = range(1)) -> Shifts:
    """Every cohort and month on the pooled curve."""
    sizes = dict.fromkeys([*curve.family.coordinates, "first"], len(cohorts) + 1)
    sizes |= {"period": MOST_PERIODS, "tilt": len(months), "month": len(months)}
    terms = {name: slice(*ends) for name, ends in zip(sizes, pairwise(np.cumsum([0, *sizes.values()])), strict=True)}
    zeros, regimes = np.zeros(sum(sizes.values())), np.zeros((len(cohorts) + 1, curve.family.size))
    return Shifts(curve, list(cohorts), months, terms, zeros, np.diag(zeros), zeros, regimes, regimes[0])


def fit_shifts(curve: Curve, counts: pl.DataFrame) -> Shifts:
    """`counts` has `cohort`, `due_on`, `period`, `at_risk`, `leavers` and the curve's covariates."""
    cells = totals(counts.with_columns(month_number("due_on")), "cohort", "month", *curve.effects)
    at_risk, leavers, month = (cells[name].to_numpy() for name in ("at_risk", "leavers", "month"))
    months = range(max(month.min(), month.max() - MOST_MONTHS), month.max() + 1 + MONTHS_AHEAD)
    shifts = no_shifts(curve, cells["cohort"].unique().sort().to_list()[-MOST_COHORTS:], months)
    blocks, posterior = _blocks(shifts), None
    for _ in range(ROUNDS):
        log_odds, design = shifts.log_odds(cells)
        hazard = expit(log_odds)
        precision = (design.T @ design.multiply((at_risk * hazard * (1 - hazard))[:, None])).toarray()
        evidence = Evidence(precision, design.T @ (leavers - at_risk * hazard) + precision @ shifts.mean)
        posterior = infer(blocks, evidence, posterior)
        change = np.abs(posterior.mean - shifts.mean).max()
        # The linearisation holds only nearby.
        shifts = replace(shifts, mean=shifts.mean + (posterior.mean - shifts.mean) / max(1, change))
        if change < 0.02:
            break
    assert posterior
    regimes = shifts.by_cohort(posterior.steps)
    sizes = np.bincount(shifts.places(cells["cohort"]), at_risk, len(regimes))
    noise_sd = [
        NOISE_SHARES[at] * JUMP_SD[name] for name, at in zip(curve.family.coordinates, posterior.choices, strict=False)
    ]
    return replace(
        shifts,
        covariance=posterior.covariance,
        breaks=posterior.breaks,
        regimes=regimes - np.average(regimes, axis=0, weights=sizes),
        noise_sd=np.array(noise_sd),
        mean_log_period=float(np.average(np.log(cells["period"].to_numpy()), weights=at_risk)),
    )


def _blocks(shifts: Shifts) -> list[Block]:
    """The prior of each term, in the order of `shifts.terms`."""
    cohorts, months = len(shifts.cohorts), len(shifts.months)

    def noises(size: int, scale: float, level_sd: float = 0) -> list[np.ndarray]:
        return [level_sd**2 + (share * scale) ** 2 * np.eye(size) for share in NOISE_SHARES]

    coordinates = [
        Block(noises(cohorts + 1, JUMP_SD[name], 2 * JUMP_SD[name]), range(1, cohorts), JUMP_SD[name])
        for name in shifts.curve.family.coordinates
    ]
    # A step is lasting only once it has lasted, and one cohort alone cannot tell a month from a period.
    steps = range(1, months - MONTHS_AHEAD - 2 if cohorts > 1 else 0)
    calendars = [sd**2 * toeplitz(correlation ** np.arange(months)) for sd, correlation in CALENDARS]
    return [
        *coordinates,
        Block(noises(cohorts + 1, JUMP_SD["churn"])),
        Block(noises(MOST_PERIODS, JUMP_SD["churn"])),
        Block([np.zeros((months, months))], steps, JUMP_SD["tilt"]),
        Block(calendars, steps, JUMP_SD["month"]),
    ]
