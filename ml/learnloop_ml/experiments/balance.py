"""The check of the arms' sizes. A split that is off its plan means that learners were lost from one arm."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import gammaln

ALARM_P = 0.001
# How many households' worth of belief the alternative has in the plan. Real faults lose a few percent of an arm.
PRIOR_HOUSEHOLDS = 100
ROUND_SHARES = np.array([0.01, 0.02, 1 / 3, 2 / 3, 0.98, 0.99, *np.arange(0.05, 1, 0.05)])


@dataclass(frozen=True)
class Balance:
    p_value: float
    is_broken: bool
    warning: str


def sample_ratio_p(counts: np.ndarray, shares: np.ndarray) -> float:
    """A p-value that stays valid under daily looks: one over a Dirichlet Bayes factor (Lindon and Malek 2022)."""
    prior = PRIOR_HOUSEHOLDS * shares
    alternative = np.sum(gammaln(prior + counts) - gammaln(prior))
    alternative -= gammaln(PRIOR_HOUSEHOLDS + counts.sum()) - gammaln(PRIOR_HOUSEHOLDS)
    return float(np.exp(min(counts @ np.log(shares) - alternative, 0)))


def check_balance(rows: pl.DataFrame, planned: Mapping[str, float] | None) -> Balance:
    """Compare one experiment's `variant`s with their `planned` shares, which are by default equal or round."""
    # One learner of each household is an independent draw, whether learners or households were randomised.
    sample = rows.sort("assigned_on", "learner_id").unique("household", keep="first")
    found = dict(sample["variant"].value_counts().rows())
    names = sorted({*rows["variant"].unique(), *(planned or ())})
    if planned and (unplanned := [name for name in names if name not in planned]):
        return Balance(0.0, True, f"The variant {unplanned[0]} is not in the planned split.")
    counts = np.array([found.get(name, 0) for name in names])
    shares = np.array([planned[name] if planned else 1.0 for name in names])
    p_value = sample_ratio_p(counts, shares / shares.sum())
    if p_value >= ALARM_P:
        return Balance(p_value, False, "")

    split = f"The households are split {_split(names, counts)}"
    if planned:
        return Balance(p_value, True, f"{split}, where the plan is {_split(names, shares)}.")
    nearest = ROUND_SHARES[np.abs(counts[:, None] / counts.sum() - ROUND_SHARES).argmin(axis=1)]
    round_p = sample_ratio_p(counts, nearest / nearest.sum())
    if round_p >= ALARM_P and np.ptp(nearest) > 0:
        return Balance(round_p, False, f"{split}. Give the planned split in experiments.shares to have it checked.")
    return Balance(p_value, True, f"{split}, which is no usual split. If it was planned, put it in experiments.shares.")


def _split(names: list[str], sizes: np.ndarray) -> str:
    return " to ".join(f"{size / sizes.sum():.1%} {name}" for name, size in zip(names, sizes, strict=True))
