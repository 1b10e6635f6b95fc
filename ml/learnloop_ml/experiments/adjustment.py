"""Variance reduction: what a learner would have done anyway is predicted, and taken out of their outcome.

The prediction never sees the variant, so a poor one costs precision and cannot bias the effect (Guo et al. 2021).
"""

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy.stats import chi2_contingency

from learnloop_ml.experiments.covariates import COVARIATES
from learnloop_ml.experiments.encoding import Encoding
from learnloop_ml.experiments.regression import CrossFit, Trees, household_folds

OUTCOME_TREES = Trees(rounds=40, leaves=16, rows_in_leaf=40, learning_rate=0.15)
FEWEST_ROWS = 50
IMBALANCE_P = 1e-5


def usable_covariates(rows: pl.DataFrame) -> list[str]:
    """The covariates of one experiment, less any part of the profile that gives the variant away.

    A profile is exported as it stands today. If the experiment moved learners to another programme, adjusting for the
    programme would adjust the effect away.
    """
    sample = rows.unique("household", keep="first", maintain_order=True)
    changed = [name for name in cs.expand_selector(rows, cs.starts_with("profile_")) if _is_imbalanced(sample, name)]
    return [name for name in cs.expand_selector(rows, COVARIATES) if name not in changed]


def _is_imbalanced(sample: pl.DataFrame, name: str) -> bool:
    level = pl.col(name)
    if sample[name].dtype.is_numeric():
        level = (level.rank("min") - 1) * 10 // pl.len()
    counts = sample.group_by("variant", level=level).len()
    table = counts.pivot("variant", index="level", values="len", on_columns=sample["variant"].unique()).drop("level")
    return bool(chi2_contingency(table.fill_null(0).to_numpy()).pvalue < IMBALANCE_P)


def expected_outcomes(rows: pl.DataFrame, metric: str, covariates: list[str], seed: int) -> np.ndarray:
    """Each row's held-out prediction of `metric`, which all rows must have."""
    outcome = rows[metric].to_numpy()
    if len(rows) < FEWEST_ROWS or np.ptp(outcome) == 0:
        return np.full(len(rows), outcome.mean())
    # The calendar matters: terms, holidays and weekdays move everyone's activity.
    day = pl.col("assigned_on")
    known = rows.select(*covariates, day_number=day.to_physical(), weekday=day.dt.weekday())
    design, folds = Encoding.of(known).encode(known), household_folds(rows["household"], seed)
    return CrossFit(design, outcome, np.ones(len(rows)), folds, OUTCOME_TREES).held_out
