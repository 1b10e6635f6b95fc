"""Subscribers who renew on another plan. The curves censor them, but forecasts and values must follow them there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.plans import MONTHS, rate_per_period

CurveOf = Callable[[str, float], tuple[Curve, bool]]
"""From a renewing plan's name and its months to its pooled curve, and whether that is assumed."""


@dataclass(frozen=True)
class Moves:
    """What becomes of an average mover, who is taken to stay on the new plan's pooled curve from then on."""

    share: float = 0.0
    """Of renewals."""
    later: np.ndarray = field(default_factory=lambda: np.zeros((4, MONTHS)))
    """By month since the move: the chance of still subscribing, the terms and the amount paid so far, and the MRR."""
    terms: float = 0.0
    revenue: float = 0.0
    """These two are for life, discounted to the move, and include its own payment."""
    assumed_revenue: float = 0.0
    """The part of `revenue` that rests on an assumed curve."""

    @classmethod
    def fit(cls, destinations: pl.DataFrame, curve_of: CurveOf, discount_rate: float) -> Self:
        """`destinations` are one plan's rows of `plan_moves`."""
        shares, laters, worths = [], [], []
        for row in destinations.iter_rows(named=True):
            price, months = row["price"] or 0.0, row["term_months"]
            if row["next_unit"] == "week":
                staying = 1.0 * (np.arange(MONTHS) < (months or np.inf))
                paid, mrr, terms, is_assumed = np.ones(MONTHS), 0.0, 1.0, False
            else:
                curve, is_assumed = curve_of(row["next_plan"], months)
                rate = float(rate_per_period(discount_rate, months))
                faced = ((np.arange(MONTHS) + 0.5) // months).astype(int)
                survival = curve.survival(np.arange(faced[-1] + 1))
                staying, paid, mrr = survival[faced], survival.cumsum()[faced], price / months
                terms = float(1 + curve.residual_lifetime(1, rate) / (1 + rate))
            shares.append(row["share"])
            laters.append([staying, paid, price * paid, mrr * staying])
            worths.append([terms, price * terms, price * (terms - 1) if is_assumed else 0.0])
        if not shares:
            return cls()
        return cls(min(sum(shares), 0.999), np.average(laters, 0, shares), *np.average(worths, 0, shares))
