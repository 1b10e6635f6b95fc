"""Subscribers who renew on another plan. The curves censor them, but forecasts and values must follow them there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from learnloop_ml.retention.plans import MONTHS, Clock, PlanModel, rate_per_period


@dataclass(frozen=True)
class Moves:
    """What becomes of an average mover, who is taken to stay on the new plan's pooled curve from then on."""

    share: float = 0.0
    """Of renewals."""
    later: np.ndarray = field(default_factory=lambda: np.zeros((3, MONTHS)))
    """By month since the move: the chance of still subscribing, the terms paid so far, and the amount paid so far."""
    terms: float = 0.0
    revenue: float = 0.0
    """These two are for life, discounted to the move, and include its own payment."""

    @classmethod
    def fit(cls, destinations: pl.DataFrame, plans: Mapping[Clock, PlanModel], discount_rate: float) -> Self:
        """`destinations` are one plan's rows of `plan_moves`. Moves to a renewing plan with no curve are left out."""
        shares, laters, worths = [], [], []
        for row in destinations.iter_rows(named=True):
            price, months = row["price"] or 0.0, row["term_months"]
            if row["next_unit"] == "week":
                staying, paid, terms = 1.0 * (np.arange(MONTHS) < (months or np.inf)), np.ones(MONTHS), 1.0
            elif plan := plans.get((row["next_plan"], "renewal")):
                curve, rate = plan.selection.curves[plan.selection.selected], rate_per_period(discount_rate, months)
                faced = ((np.arange(MONTHS) + 0.5) // months).astype(int)
                survival = curve.survival(np.arange(faced[-1] + 1))
                staying, paid = survival[faced], survival.cumsum()[faced]
                terms = float(1 + curve.residual_lifetime(1, float(rate)) / (1 + rate))
            else:
                continue
            shares.append(row["share"])
            laters.append([staying, paid, price * paid])
            worths.append([terms, price * terms])
        if not shares:
            return cls()
        return cls(min(sum(shares), 0.999), np.average(laters, 0, shares), *np.average(worths, 0, shares))
