"""The baseline of the daily equations: a logistic regression on the same inputs, with counts on a log scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.linalg import block_diag
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from learnloop_ml.habits.layout import Layout, row_sums
from learnloop_ml.habits.terms import COUNTS, Axis


@dataclass(frozen=True)
class Regression:
    layout: Layout
    bin_effects: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, days: pl.DataFrame, outcome: str, layout: Layout) -> Self:
        columns = [_columns(axis) for axis in layout.axes]
        design = np.hstack([values[axis.bins(days)] for axis, values in zip(layout.axes, columns, strict=True)])
        fitted = LogisticRegression(solver="newton-cholesky").fit(design, days[outcome].to_numpy())
        return cls(layout, block_diag(*columns) @ fitted.coef_[0], float(fitted.intercept_[0]))

    def probabilities(self, days: pl.DataFrame) -> np.ndarray:
        return expit(self.intercept + row_sums(self.layout.bins(days), self.bin_effects))


def _columns(axis: Axis) -> np.ndarray:
    """The regressors in each bin of an axis."""
    if axis.levels is not None or axis.name == "weekday":
        return np.eye(len(axis.grid) + 1)[:, :-1]
    if axis.name == "season":
        return axis.terms[0].waves[:, [0, 6]]
    line = np.log1p(axis.grid) if axis.name in COUNTS else np.minimum(axis.grid, axis.grid[-1 - axis.days_ahead])
    return block_diag(((line - line.mean()) / (line.std() or 1))[:, None], 1)
