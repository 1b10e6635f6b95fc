"""The probability of a return within any number of days, built on that for a week so that the two cannot disagree."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.core.calibration import log_odds
from learnloop_ml.core.logistic import LogisticFit

WEEK_DAYS = 7


def returned_within(days: int) -> pl.Expr:
    return (pl.col("days_to_return") < days).fill_null(False)


@dataclass(frozen=True)
class OtherHorizon:
    """A discrete-time hazard with two intervals.

    For a longer horizon, p = p₇ + (1 - p₇)·h, where h is the probability of a return among those absent all week. For a
    shorter one, p = p₇·h, where h is the share of the week's returns that come so soon.
    """

    days: int
    conditional: LogisticFit

    @classmethod
    def fit(cls, rows: pl.DataFrame, within_week: np.ndarray, days: int) -> Self:
        """`rows` has `days_to_return`, and each was followed for `days` days."""
        came_in_week, came = (rows.select(returned_within(each)).to_series().to_numpy() for each in (WEEK_DAYS, days))
        is_open = ~came_in_week if days > WEEK_DAYS else came_in_week
        return cls(days, LogisticFit.fit(_design(rows, within_week)[is_open], came[is_open]))

    def __call__(self, rows: pl.DataFrame, within_week: np.ndarray) -> np.ndarray:
        if self.days == WEEK_DAYS:
            return within_week
        conditional = self.conditional.probabilities(_design(rows, within_week))
        return within_week + (1 - within_week) * conditional if self.days > WEEK_DAYS else within_week * conditional


def _design(rows: pl.DataFrame, within_week: np.ndarray) -> np.ndarray:
    counts = rows.select(pl.col("days_since_activity", "past_active_days").log1p()).to_numpy()
    return np.column_stack([log_odds(within_week), counts])
