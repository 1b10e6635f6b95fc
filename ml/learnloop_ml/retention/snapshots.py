"""The curve's hazard as a feature: for each past morning, from what had been decided by then."""

import numpy as np
import polars as pl
from scipy.special import expit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.retention.families import BETA_DISCRETE_WEIBULL
from learnloop_ml.retention.fitting import Prior, fit_curves
from learnloop_ml.retention.lifetimes import Lifetimes, totals
from learnloop_ml.retention.plans import CLOCK

# The family is fixed, since choosing one would use later days. The prior keeps the first few decisions from bending it.
FAMILY = BETA_DISCRETE_WEIBULL
PRIOR = Prior(centre=np.array([-2.0, -1.5, 0.0]), sd=np.array([2.0, 1.5, 0.4]))


def snapshot_hazards(clocks: pl.LazyFrame, counts: pl.LazyFrame) -> pl.DataFrame:
    """`curve_hazard` for each row of `subscriber_clocks`; empty where the plan had no decision yet."""
    rows = clocks.select("learner_id", "day", *CLOCK, "period").collect()
    if rows.is_empty():
        raise NotEnoughData("it needs contracts")
    days = rows.select(*CLOCK, "day").unique().sort(*CLOCK, "day").with_row_index("fit")
    known = (
        totals(counts.select(*CLOCK, "known_on", "period", "at_risk", "leavers").collect(), *CLOCK, "known_on")
        .join_asof(days, left_on="known_on", right_on="day", by=CLOCK, strategy="forward", check_sortedness=False)
        .pipe(totals, *CLOCK, "day")
        .rename({"day": "first_day"})
        .join(days, on=CLOCK)
        .filter(pl.col("first_day") <= pl.col("day"))
    )
    wanted = rows.select(*CLOCK, "day", "period").unique().join(days, on=[*CLOCK, "day"])
    points = np.full((days.height, FAMILY.size), np.nan)
    if known.height:
        lifetimes = Lifetimes.from_counts(known, by="fit")
        points[lifetimes.groups] = [curve.point for curve in fit_curves(FAMILY, lifetimes, PRIOR)]
    hazard = expit(FAMILY.hazard_log_odds(points[wanted["fit"].to_numpy()], wanted["period"].to_numpy()))
    wanted = wanted.with_columns(curve_hazard=pl.Series(hazard, nan_to_null=True))
    return rows.join(wanted, on=[*CLOCK, "day", "period"], maintain_order="left").drop("plan", "fit")
