"""How long learners wait before they subscribe, and so how many will in each coming week.

It is the timing model of the retention curves, with "leaving" the wait by paying. Since learners differ, the chance
falls with each week, and most never pay. The same model serves sign-ups, and lost subscribers who come back.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import BETA_DISCRETE_WEIBULL
from learnloop_ml.retention.fitting import Prior, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes

WEEKS_AHEAD = 53
RECENT_WEEKS = 52
"""The weeks that the future is taken to be like. A year holds each of its sales and seasons once."""
PRIOR = Prior(centre=np.array([-3.0, 0.0, 0.0]), sd=np.array([5.0, 2.0, 0.5]))


@dataclass(frozen=True)
class Arrivals:
    curve: Curve
    """The share who have not paid, by week from the start of the wait."""
    waiting: np.ndarray
    """Those who wait today, by the weeks that they have waited, from 1."""
    entries: float
    """How many begin to wait in a week."""
    weeks: int
    """The recent weeks that it was fitted to."""

    @classmethod
    def fit(cls, counts: pl.DataFrame) -> Self:
        """From one kind's rows of `arrival_counts`, of which at least one has arrived."""
        entered, sizes = counts["entered_weeks_ago"].to_numpy(), counts["learners"].to_numpy()
        arrived = counts["arrived_weeks_ago"].fill_null(-1).to_numpy()
        # Before the first payment, there may have been nothing to buy or no log of it.
        weeks = min(RECENT_WEEKS, int(arrived.max()) + 1)
        has_arrived, is_recent = arrived >= 0, arrived < weeks
        lifetimes = Lifetimes.between(
            lower=(entered - arrived)[is_recent],
            upper=np.where(has_arrived, entered - arrived + 1, np.inf)[is_recent],
            entry=np.maximum(entered + 1 - weeks, 0)[is_recent],
            weight=sizes[is_recent],
        )
        [curve] = fit_curves(BETA_DISCRETE_WEIBULL, lifetimes, PRIOR)
        waiting = np.bincount(entered[~has_arrived], sizes[~has_arrived], minlength=1)
        return cls(curve, waiting, float(sizes[entered < weeks].sum() / weeks), weeks)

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
