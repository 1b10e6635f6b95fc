"""The candidates for the probability of activity within 7 days. Each is fitted to rows with `is_active_7d`."""

from dataclasses import dataclass
from typing import Protocol, Self

import lightgbm
import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from learnloop_ml.core.boosting import REPEATABLE
from learnloop_ml.core.calibration import Calibration, log_odds
from learnloop_ml.core.forest import Forest
from learnloop_ml.core.threads import in_threads

LABEL = "is_active_7d"
NOT_FEATURES = ("learner_id", "day", "days_to_return", LABEL)
TREES = REPEATABLE | {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 31,
    "extra_trees": True,
    "min_data_in_leaf": 60,
    "min_gain_to_split": 1,
    "lambda_l2": 50,
    "max_bin": 63,
    "feature_fraction": 0.5,
    "num_threads": 1,
}
ROUNDS = 120
CALENDARS = (("days_to_paid_until", "tenure_days"), ("program_trend_7d", "program_trend_3d"))
"""Two ways to sense deadlines and holidays. Each misleads in some weeks, so a booster goes without each in turn."""


class Classifier(Protocol):
    def __call__(self, rows: pl.DataFrame) -> np.ndarray: ...


@dataclass(frozen=True)
class RecencyRule:
    """The share who came back among those absent about as long, in bins that widen with the absence."""

    shares: np.ndarray

    @classmethod
    def fit(cls, rows: pl.DataFrame) -> Self:
        bins = cls._bins(rows)
        return cls((np.bincount(bins, rows[LABEL].to_numpy()) + 0.5) / (np.bincount(bins) + 1))

    def __call__(self, rows: pl.DataFrame) -> np.ndarray:
        return self.shares[np.minimum(self._bins(rows), len(self.shares) - 1)]

    @staticmethod
    def _bins(rows: pl.DataFrame) -> np.ndarray:
        return (2 * np.log2(rows["days_since_activity"].to_numpy())).astype(int)


@dataclass(frozen=True)
class CalibratedHawkes:
    calibration: Calibration

    @classmethod
    def fit(cls, rows: pl.DataFrame) -> Self:
        return cls(Calibration.fit(rows[LABEL], rows["hawkes_p_return"]))

    def __call__(self, rows: pl.DataFrame) -> np.ndarray:
        return self.calibration(rows["hawkes_p_return"])


@dataclass(frozen=True)
class BoostedTrees:
    """Trees that correct a logistic regression, which carries a short log and absences longer than any yet seen."""

    weights: np.ndarray
    intercept: float
    forests: list[Forest]

    @classmethod
    def fit(cls, rows: pl.DataFrame, seed: int) -> Self:
        outcomes, smooth = rows[LABEL].to_numpy(), _smooth_features(rows)
        line = LogisticRegression(C=0.1, solver="newton-cholesky").fit(smooth, outcomes)
        start = line.decision_function(smooth)

        def boost(left_out: tuple[str, ...]) -> Forest:
            names = [name for name in rows.columns if name not in NOT_FEATURES + left_out]
            data = lightgbm.Dataset(_matrix(rows, names), outcomes, init_score=start, feature_name=names)
            return Forest.of(lightgbm.train(TREES | {"seed": seed}, data, ROUNDS))

        return cls(line.coef_[0], line.intercept_[0], in_threads(boost, CALENDARS))

    def __call__(self, rows: pl.DataFrame) -> np.ndarray:
        corrections = [forest.raw_scores(_matrix(rows, forest.features)) for forest in self.forests]
        correction = np.mean(np.array(corrections), axis=0)
        return expit(self.intercept + _smooth_features(rows) @ self.weights + correction)


def _matrix(rows: pl.DataFrame, names: list[str]) -> np.ndarray:
    return rows.select(pl.col(names).cast(pl.Float32)).to_numpy()


def _smooth_features(rows: pl.DataFrame) -> np.ndarray:
    counts = ["past_active_days", "events_7d", "events_30d", "usage_stock", "days_since_first_activity"]
    logs = np.log(_matrix(rows, ["hawkes_base_rate", "days_since_activity"]))
    return np.column_stack([log_odds(rows["hawkes_p_return"]), logs, np.log1p(_matrix(rows, counts))])
