"""What is fitted for one plan."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from learnloop_ml.core.fit_result import Tables
from learnloop_ml.retention.selection import Selection
from learnloop_ml.retention.shifts import Shifts

MONTHS = 12
"""The length of a forecast."""
CLOCK = ["plan", "unit"]
Clock = tuple[str, str]
"""A plan, and what its periods count: `renewal` or `week`."""


@dataclass(frozen=True)
class PlanModel:
    selection: Selection
    shifts: Shifts
    """Of the selected curve, with covariates if they helped."""
    decisions: int
    do_shifts_last: bool = False
    term_months: float | None = None
    is_thin: bool = False
    """It has so few leavers or stayers that its curve leans on a prior."""

    @property
    def forecaster(self) -> Shifts:
        """Shifts that did not help on later days still widen the intervals."""
        if self.do_shifts_last:
            return self.shifts
        mean = self.shifts.mean
        return replace(self.shifts, mean=0 * mean, covariance=self.shifts.covariance + np.outer(mean, mean))


def by_clock(rows: pl.DataFrame) -> dict[Clock, pl.DataFrame]:
    return dict(sorted(rows.partition_by(CLOCK, as_dict=True).items()))


def plan_names(tables: Tables) -> dict[Clock, str]:
    """A plan that is sold both ways has two curves, so the weekly one needs a name of its own."""
    clocks = set(tables["term_traits"].select(CLOCK).unique().collect().rows())
    return {
        (plan, unit): f"{plan} (weekly)" if unit == "week" and (plan, "renewal") in clocks else plan
        for plan, unit in sorted(clocks)
    }


def plan_lengths(tables: Tables) -> dict[Clock, float | None]:
    """The months in each plan's term. A term with no end has none."""
    lengths = tables["term_traits"].group_by(CLOCK).agg(pl.col("term_months").median()).collect()
    return {(plan, unit): months for plan, unit, months in lengths.rows()}


def rate_per_period(yearly_rate: float, term_months: ArrayLike) -> np.ndarray:
    return (1 + yearly_rate) ** (np.asarray(term_months) / 12) - 1
