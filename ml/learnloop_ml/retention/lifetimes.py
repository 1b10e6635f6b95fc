"""Censored lifetimes, and the Kaplan-Meier curve through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import xlogy

from learnloop_ml.retention.curve import log_log_interval


@dataclass(frozen=True)
class Lifetimes:
    """Each row stands for `weight` subscribers, seen from period `entry`, who left in a period in (lower, upper]."""

    lower: np.ndarray
    upper: np.ndarray
    entry: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    """Positions in `groups`. Each group gets a curve of its own."""
    groups: list
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def between(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        entry: ArrayLike = 0,
        weight: ArrayLike = 1,
        group: ArrayLike | pl.Series = 0,
        covariates: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """`upper` is infinite for right censoring, and `lower` is 0 for left censoring."""
        names = list(covariates or {})
        numbers = [lower, upper, entry, weight, *(covariates or {}).values()]
        columns = ["lower", "upper", "entry", "weight", *(f"x{number}" for number in range(len(names)))]
        arrays = np.broadcast_arrays(*(np.atleast_1d(np.asarray(each, dtype=float)) for each in numbers))
        rows = (
            pl.DataFrame(dict(zip(columns, arrays, strict=True)))
            .with_columns(group=pl.lit(group) if np.isscalar(group) else pl.Series(group))  # type: ignore[arg-type]
            .filter(pl.col("weight") != 0)
        )
        is_valid = pl.col("entry").is_between(0, "lower") & (pl.col("lower") < pl.col("upper"))
        is_valid &= pl.col("upper").is_not_nan() & pl.col("weight").is_between(0, np.inf, closed="none")
        if not rows.select(is_valid.all()).item():
            raise ValueError("each lifetime needs 0 <= entry <= lower < upper and a weight that is not negative")
        keys = ["group", *(name for name in columns if name != "weight")]
        rows = rows.group_by(keys).agg(pl.col("weight").sum()).sort(keys)
        values = [rows[name].to_numpy() for name in columns]
        positions, groups = rows["group"].rle_id().to_numpy(), rows["group"].unique(maintain_order=True).to_list()
        return cls(
            values[0], values[1], values[2], values[3], positions, groups, dict(zip(names, values[4:], strict=True))
        )

    @classmethod
    def from_durations(
        cls,
        periods: ArrayLike,
        has_left: ArrayLike,
        entry: ArrayLike = 0,
        group: ArrayLike | pl.Series = 0,
        covariates: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """Each subscriber left in period `periods`, or else has stayed through it."""
        periods, has_left = np.asarray(periods, dtype=float), np.asarray(has_left, dtype=bool)
        return cls.between(periods - has_left, np.where(has_left, periods, np.inf), entry, 1, group, covariates)

    @classmethod
    def from_counts(cls, counts: pl.DataFrame, by: str | None = None, covariates: Sequence[str] = ()) -> Self:
        """From rows of `period`, `at_risk` and `leavers`. Each is a late entry that is followed for one period."""
        counts = totals(counts, *([by] if by else []), *covariates)
        period, at_risk, leavers = (counts[name].to_numpy() for name in ("period", "at_risk", "leavers"))
        return cls.between(
            np.concatenate([period - 1, period]),
            np.concatenate([period, np.full(len(period), np.inf)]),
            np.tile(period - 1, 2),
            np.concatenate([leavers, at_risk - leavers]),
            pl.concat([counts[by]] * 2) if by else 0,
            {name: np.tile(counts[name].cast(float).to_numpy(), 2) for name in covariates},
        )

    def counts(self) -> pl.DataFrame:
        """Those at risk and the leavers in each period, over all groups."""
        has_left = np.isfinite(self.upper)
        if np.any(has_left & (self.upper != self.lower + 1)) or np.any(self.lower % 1) or np.any(self.entry % 1):
            raise ValueError("Kaplan-Meier needs each leaver's exact period; fit a model to wider intervals")
        last = (self.lower + has_left).astype(int)
        size = last.max(initial=0) + 1
        arrivals = np.bincount(self.entry.astype(int), self.weight, size) - np.bincount(last, self.weight, size)
        leavers = np.bincount(last, self.weight * has_left, size)
        return pl.DataFrame({"period": np.arange(1, size), "at_risk": arrivals.cumsum()[:-1], "leavers": leavers[1:]})


def totals(counts: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Counts summed by `keys` and period."""
    return counts.group_by(*keys, "period").agg(pl.col("at_risk", "leavers").sum()).sort(*keys, "period")


def kaplan_meier(counts: pl.DataFrame, level: float = 0.9) -> pl.DataFrame:
    """Survival from period 0 to the last one observed, with Greenwood's limits on the log-log scale."""
    period = counts["period"].to_numpy()
    at_risk, leavers = (np.bincount(period, counts[name].to_numpy()) for name in ("at_risk", "leavers"))
    survival = np.cumprod(1 - leavers / np.where(at_risk > 0, at_risk, 1))
    variance = np.cumsum(leavers / np.maximum(at_risk * (at_risk - leavers), 1e-12))
    lower, upper = log_log_interval(np.log(np.maximum(survival, 1e-300)), variance, level)
    # Greenwood's formula claims certainty where no one has left or no one is left, so exact binomial limits stand in.
    all_alike = ((1 - level) / 2) ** (1 / np.maximum(at_risk, 1e-12))
    lower[1:] = np.where(survival == 1, all_alike, lower)[1:]
    if (gone := survival == 0).any():
        lower[gone], upper[gone] = 0, upper[gone.argmax() - 1] * (1 - all_alike[gone.argmax()])
    columns = {"survival": survival, "lower": lower, "upper": upper, "at_risk": at_risk}
    return pl.DataFrame({"period": np.arange(len(survival)), **columns})


def counts_log_likelihood(counts: pl.DataFrame, hazard: np.ndarray) -> float:
    leavers = counts["leavers"].to_numpy()
    return float(np.sum(xlogy(leavers, hazard) + xlogy(counts["at_risk"].to_numpy() - leavers, 1 - hazard)))
