"""How long learners wait before they subscribe, and so how many will in each coming week.

It is the timing model of the retention curves, with "leaving" the wait by paying. Since learners differ, the chance
falls with each week, and most never pay. The same model serves sign-ups, and lost subscribers who come back.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import BETA_DISCRETE_WEIBULL
from learnloop_ml.retention.fitting import Prior, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes

WEEKS_AHEAD = 53
YEAR = 52
"""The timing model is fitted to this many weeks, which hold each sale and season once."""
HALF_LIFE_WEEKS = 26
"""How fast past weeks stop counting towards the rate of arrivals and their mix of plans."""
SEASON_WEIGHT, SEASON_WEEKS = 0.5, 5
"""One year cannot tell a season from an accident, so half of its pattern is kept. Sales move, so that is smoothed."""
PRIOR = Prior(centre=np.array([-3.0, 0.0, 0.0]), sd=np.array([5.0, 2.0, 0.5]))


@dataclass(frozen=True)
class Arrivals:
    curve: Curve
    """The share who have not paid, by week from the start of the wait."""
    waiting: np.ndarray
    """Those who wait today, by the weeks that they have waited, from 1."""
    entries: float
    """How many begin to wait in a week."""

    @classmethod
    def fit(cls, counts: pl.DataFrame) -> Self:
        """From one kind's rows of `arrival_counts`, of which at least one has arrived."""
        entered, sizes = counts["entered_weeks_ago"].to_numpy(), counts["learners"].to_numpy()
        arrived = counts["arrived_weeks_ago"].fill_null(-1).to_numpy()
        # Before the first payment, there may have been nothing to buy or no log of it.
        known_weeks = int(arrived.max()) + 1
        weeks = min(YEAR, known_weeks)
        has_arrived, is_recent = arrived >= 0, arrived < weeks
        lifetimes = Lifetimes.between(
            lower=(entered - arrived)[is_recent],
            upper=np.where(has_arrived, entered - arrived + 1, np.inf)[is_recent],
            entry=np.maximum(entered + 1 - weeks, 0)[is_recent],
            weight=sizes[is_recent],
        )
        [curve] = fit_curves(BETA_DISCRETE_WEIBULL, lifetimes, PRIOR)
        waiting = np.bincount(entered[~has_arrived], sizes[~has_arrived], minlength=1)
        entries = np.bincount(entered, sizes)[:known_weeks]
        return cls(curve, waiting, float(np.average(entries, weights=recency(np.arange(known_weeks)))))

    def forecast(self) -> np.ndarray:
        """The expected arrivals in each of the coming weeks."""
        periods = np.arange(1, len(self.waiting) + WEEKS_AHEAD + 1)
        hazard = expit(self.curve.family.hazard_log_odds(self.curve.point, periods))
        waiting, arrivals = self.waiting, np.zeros(WEEKS_AHEAD)
        for week in range(WEEKS_AHEAD):
            waiting = np.append(self.entries, waiting)
            arrivals[week] = waiting @ hazard[: len(waiting)]
            waiting = waiting * (1 - hazard[: len(waiting)])
        return arrivals

    def table(self, level: float) -> pl.DataFrame:
        """The share who have paid by the end of each week of the first year."""
        weeks = np.arange(1, WEEKS_AHEAD)
        lower, upper = self.curve.interval(weeks, level)
        return pl.DataFrame(
            {"week": weeks, "share": 1 - self.curve.survival(weeks), "lower": 1 - upper, "upper": 1 - lower}
        )


def recency(weeks_ago: np.ndarray) -> np.ndarray:
    return 0.5 ** (weeks_ago / HALF_LIFE_WEEKS)


def season(arrived: pl.DataFrame) -> np.ndarray:
    """Each coming week's arrivals over those of a recent mean week, going by the same week a year before."""
    weekly = np.bincount(arrived["arrived_weeks_ago"].to_numpy(), arrived["learners"].to_numpy())
    if len(weekly) < YEAR:
        return np.ones(WEEKS_AHEAD)
    # Against the year around it, so that growth does not pass for a season. Both go from the newest week back.
    trend = uniform_filter1d(weekly, YEAR + 1, mode="reflect")[:YEAR]
    ratios = uniform_filter1d(weekly, SEASON_WEEKS, mode="nearest")[:YEAR] / np.maximum(trend, 1e-9)
    index = 1 + SEASON_WEIGHT * (ratios / max(ratios.mean(), 1e-9) - 1)
    weeks_ago = np.arange(len(weekly))
    return np.resize(index[::-1], WEEKS_AHEAD) / np.average(index[weeks_ago % YEAR], weights=recency(weeks_ago))
