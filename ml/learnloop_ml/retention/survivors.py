"""The call for someone who has only a column of survivor counts."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.selection import run_backtests, select
from learnloop_ml.retention.tables import curve_rows, fit_rows


@dataclass(frozen=True)
class Projection:
    selected: Curve
    models: Mapping[str, Curve]
    fits: pl.DataFrame
    """Each model's parameters and measures of fit, as in `retention_fits`."""
    curves: pl.DataFrame
    """Each model's survival with its interval, as in `retention_curves`, and `survivors`."""

    @property
    def forecast(self) -> pl.DataFrame:
        """The selected model's rows of `curves`."""
        return self.curves.filter("is_selected").drop("is_selected", "at_risk")


def project_survivors(
    survivors: ArrayLike, periods_ahead: int = 12, discount_rate: float = 0.1, level: float = 0.9
) -> Projection:
    """Fit every model to one cohort's counts, the first being its size, and project the best forecaster.

    `discount_rate` is per period. Pass counts, not shares: the intervals depend on how many subscribers there were.
    """
    counts = survivor_counts(survivors)
    selection = select(counts, run_backtests(counts))
    curves = curve_rows(counts, selection, np.size(survivors) - 1 + periods_ahead, level, discount_rate)
    return Projection(
        selection.curves[selection.selected],
        selection.curves,
        fit_rows(counts, selection),
        curves.with_columns(survivors=pl.col("survival") * counts["at_risk"][0]),
    )


def survivor_counts(survivors: ArrayLike) -> pl.DataFrame:
    """Those at risk and the leavers in each period."""
    alive = np.asarray(survivors, dtype=float)
    if alive.ndim != 1 or len(alive) < 2:
        raise ValueError("survivors must be one column: the cohort's size, then the count after each period")
    if not np.isfinite(alive).all() or np.any(alive % 1) or alive.min() < 0 or alive[0] == 0:
        raise ValueError(
            "survivors must be whole counts of subscribers, with no gaps; multiply shares by the cohort's size"
        )
    if len(rises := np.flatnonzero(np.diff(alive) > 0)):
        raise ValueError(f"survivors rise in period {rises[0] + 1}; count returning subscribers as a new cohort")
    period = np.arange(1, len(alive))
    counts = pl.DataFrame({"period": period, "known_on": period, "at_risk": alive[:-1], "leavers": -np.diff(alive)})
    return counts.filter(pl.col("at_risk") > 0)
