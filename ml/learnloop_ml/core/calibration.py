from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, logit

from learnloop_ml.core.errors import DidNotConverge
from learnloop_ml.core.metrics import SMALLEST_PROBABILITY


def log_odds(probabilities: ArrayLike) -> np.ndarray:
    return logit(np.clip(np.asarray(probabilities, dtype=float), SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line on the log-odds scale."""

    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def fit(cls, labels: ArrayLike, predicted: ArrayLike, prior_sd: float = 1.0) -> Self:
        """A normal prior around "no change" keeps a handful of outcomes from bending the line."""
        outcomes, raw = np.asarray(labels, dtype=float), log_odds(predicted)
        design = np.column_stack([np.ones_like(raw), raw])

        def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
            adjusted = raw + design @ change
            value = np.sum(np.logaddexp(0, adjusted) - outcomes * adjusted) + change @ change / (2 * prior_sd**2)
            return value / len(raw), (design.T @ (expit(adjusted) - outcomes) + change / prior_sd**2) / len(raw)

        result = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B")
        if not result.success:
            raise DidNotConverge(f"calibration: {result.message}")
        return cls(float(result.x[0]), float(1 + result.x[1]))

    def __call__(self, predicted: ArrayLike) -> np.ndarray:
        return expit(self.intercept + self.slope * log_odds(predicted))
