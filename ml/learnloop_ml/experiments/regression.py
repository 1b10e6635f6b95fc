"""Cross-fitted regression: a ridge fit, then boosted trees on what it leaves. It predicts outcomes, and effects.

Each row is predicted by a model that never saw its household, so a prediction cannot carry the row's own outcome.
"""

from dataclasses import dataclass

import lightgbm as lgb
import numpy as np
import polars as pl
from scipy.optimize import nnls

from learnloop_ml.core.boosting import REPEATABLE
from learnloop_ml.experiments.encoding import Design

FOLDS = 4
PENALTIES = np.logspace(-1, 6, 29)
FEWEST_ROWS_FOR_TREES = 1_000
MOST_ROWS_FOR_TREES = 100_000


@dataclass(frozen=True)
class Trees:
    rounds: int
    leaves: int
    rows_in_leaf: int
    learning_rate: float


@dataclass(frozen=True)
class Regression:
    intercept: float
    coefficients: np.ndarray
    booster: lgb.Booster | None = None
    booster_weight: float = 0.0

    def predict(self, design: Design) -> np.ndarray:
        linear = self.intercept + design.ramps @ self.coefficients
        if self.booster is None:
            return linear
        return linear + self.booster_weight * np.asarray(self.booster.predict(design.plain))


def household_folds(households: pl.Series, seed: int) -> np.ndarray:
    """By a hash, so that a household keeps its fold as the experiment grows."""
    return (households.hash(seed) % FOLDS).to_numpy().astype(np.int64)


class CrossFit:
    """`held_out` is each row's prediction by the other folds. `refit` gives the model of all rows."""

    def __init__(
        self, design: Design, target: np.ndarray, weight: np.ndarray, folds: np.ndarray, trees: Trees | None
    ) -> None:
        self._design, self._target, self._weight, self._trees = design, target, weight / weight.mean(), trees
        if len(target) < FEWEST_ROWS_FOR_TREES or not design.plain.size:
            self._trees = None
        self._mean = float(np.average(target, weights=weight))
        self._binned: lgb.Dataset | None = None
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self._moments = [self._moments_of(rows) for rows in members]

        parts = np.zeros((len(target), 2))
        for rows, own in zip(members, self._moments, strict=True) if len(members) > 1 else ():
            ridge = _ridge(sum(self._moments) - own, len(target) - len(rows))
            fitted = ridge.predict(design)
            # A fold's intercept is low just where its own mean is high, so only the part that varies is kept.
            parts[rows, 0] = fitted[rows] - np.average(fitted, weights=weight)
            if booster := self._boost(np.flatnonzero(folds != folds[rows[0]]), fitted):
                parts[rows, 1] = booster.predict(design.plain[rows])

        # Each part counts only as far as it predicts held-out rows.
        root = np.sqrt(self._weight)
        self._blend = np.minimum(nnls(parts * root[:, None], (target - self._mean) * root)[0], 1)
        self.held_out: np.ndarray = self._mean + parts @ self._blend

    def refit(self) -> Regression:
        ridge = _ridge(np.sum(self._moments, axis=0), len(self._target))
        ridge_weight, booster_weight = self._blend
        booster = None
        if booster_weight > 0:
            booster = self._boost(np.arange(len(self._target)), ridge.predict(self._design))
        intercept = self._mean + ridge_weight * (ridge.intercept - self._mean)
        return Regression(intercept, ridge_weight * ridge.coefficients, booster, booster_weight)

    def _moments_of(self, rows: np.ndarray) -> np.ndarray:
        """The weighted cross-products of (1, X, y). Those of any set of folds are their sum."""
        columns = np.column_stack([np.ones(len(rows)), self._design.ramps[rows], self._target[rows]])
        columns *= np.sqrt(self._weight[rows])[:, None]
        return columns.T @ columns

    def _boost(self, rows: np.ndarray, fitted: np.ndarray) -> lgb.Booster | None:
        if self._trees is None:
            return None
        parameters = {
            **REPEATABLE,
            "num_leaves": self._trees.leaves,
            "min_data_in_leaf": self._trees.rows_in_leaf,
            "learning_rate": self._trees.learning_rate,
            "max_bin": 31,
            "feature_pre_filter": False,
            "num_threads": 1,
        }
        if self._binned is None:
            self._binned = lgb.Dataset(self._design.plain, self._target, params=parameters).construct()
        rows = rows[:: len(rows) // MOST_ROWS_FOR_TREES + 1]
        training = self._binned.subset(rows.tolist()).construct()
        training.set_label((self._target - fitted)[rows]).set_weight(self._weight[rows])
        return lgb.train(parameters, training, self._trees.rounds)


def _ridge(moments: np.ndarray, rows: int) -> Regression:
    """Ridge regression from cross-products, with the penalty λ that has the highest marginal likelihood.

    With X'X = V diag(d) V' and b = V'X'y, minus twice its log is n·log(y'y − Σ b²/(d + λ)) + Σ log(1 + d/λ)
    (Bishop 2006, section 3.5).
    """
    means = moments[0, 1:] / moments[0, 0]
    centred = moments[1:, 1:] - moments[0, 0] * np.outer(means, means)
    eigenvalues, vectors = np.linalg.eigh(centred[:-1, :-1])
    eigenvalues = np.maximum(eigenvalues, 0)
    projected = vectors.T @ centred[:-1, -1]
    shrunk = projected / (eigenvalues + PENALTIES[:, None])
    unexplained = np.maximum(centred[-1, -1] - shrunk @ projected, np.finfo(float).tiny)
    deviance = rows * np.log(unexplained) + np.log1p(eigenvalues / PENALTIES[:, None]).sum(axis=1)
    coefficients = vectors @ shrunk[deviance.argmin()]
    return Regression(float(means[-1] - means[:-1] @ coefficients), coefficients)
