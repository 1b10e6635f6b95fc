"""Logistic regression with a normal prior. Unlike scikit-learn's, it also answers for one outcome or for no rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from learnloop_ml.core.errors import DidNotConverge

INTERCEPT_SD = 10.0


@dataclass(frozen=True)
class LogisticFit:
    intercept: float
    slopes: np.ndarray

    @classmethod
    def fit(
        cls, design: np.ndarray, labels: ArrayLike, weights: np.ndarray | None = None, prior_sd: ArrayLike = 1.0
    ) -> Self:
        """Newton's method. `design` has no column of ones, and `prior_sd` is that of each slope."""
        columns = np.column_stack([np.ones(len(design)), design])
        outcomes = np.asarray(labels, dtype=float)
        weights = np.ones(len(design)) if weights is None else weights
        precisions = np.append(INTERCEPT_SD, np.broadcast_to(prior_sd, design.shape[1])) ** -2.0

        def loss(point: np.ndarray) -> float:
            linear = columns @ point
            return float(weights @ (np.logaddexp(0, linear) - outcomes * linear) + precisions @ point**2 / 2)

        point = np.zeros(columns.shape[1])
        point[0] = np.log((weights @ outcomes + 0.5) / (weights @ (1 - outcomes) + 0.5))
        value = loss(point)
        for _ in range(100):
            predicted = expit(columns @ point)
            gradient = columns.T @ (weights * (predicted - outcomes)) + precisions * point
            scaled = columns * np.sqrt(weights * predicted * (1 - predicted))[:, None]
            step = np.linalg.solve(scaled.T @ scaled + np.diag(precisions), gradient)
            if gradient @ step < 1e-3:
                return cls(float(point[0] - step[0]), point[1:] - step[1:])
            while (lower := loss(point - step)) > value:
                step /= 2
            point, value = point - step, lower
        raise DidNotConverge("a logistic regression reached its limit of steps")

    def log_odds(self, design: np.ndarray) -> np.ndarray:
        return self.intercept + design @ self.slopes

    def probabilities(self, design: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(design))
