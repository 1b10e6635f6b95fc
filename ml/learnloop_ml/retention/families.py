"""The four survival models (Fader and Hardie 2007; Fader et al. 2018), as cases of one formula.

A model is a point in up to three unbounded coordinates:

- `churn`, the log-odds of leaving in the first period, which is θ or a / (a + b);
- `spread`, -log(a + b): how much subscribers differ in their chance of leaving;
- `shape`, log c: whether a subscriber's own chance rises (above 0) or falls with time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, expit

# The likelihood can rise for ever, as when subscribers do not differ at all. At these limits it has as good as stopped.
LIMITS = {"churn": (-12.0, 12.0), "spread": (-7.0, 5.0), "shape": (-2.5, 1.5)}
STEP = 1e-3


@dataclass(frozen=True)
class Family:
    name: str
    coordinates: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.coordinates)

    @property
    def limits(self) -> np.ndarray:
        """The lowest point and the highest."""
        return np.array([LIMITS[name] for name in self.coordinates]).T

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """The papers' parameters. The last axis of `points` holds the coordinates."""
        at = dict(zip(self.coordinates, np.moveaxis(points, -1, 0), strict=True))
        named = {"theta": expit(at["churn"])}
        if "spread" in at:
            total = np.exp(-at["spread"])
            named = {"a": total * expit(at["churn"]), "b": total * expit(-at["churn"])}
        return named | ({"c": np.exp(at["shape"])} if "shape" in at else {})

    def log_survival(self, points: np.ndarray, periods: ArrayLike) -> np.ndarray:
        """S(t) is (1 - θ)^(t^c), or B(a, b + t^c) / B(a, b) where θ has a beta distribution."""
        named, time = self.parameters(points), np.asarray(periods, dtype=float)
        if "c" in named:
            time = time ** named["c"]
        if "theta" in named:
            return np.log1p(-named["theta"]) * time
        return betaln(named["a"], named["b"] + time) - betaln(named["a"], named["b"])

    def hazard_log_odds(self, points: np.ndarray, periods: ArrayLike) -> np.ndarray:
        """The log-odds of leaving in a period, having reached it."""
        fall = self.log_survival(points, np.asarray(periods) - 1) - self.log_survival(points, periods)
        return np.log(np.expm1(np.clip(fall, 1e-12, 30)))


GEOMETRIC = Family("geometric", ("churn",))
DISCRETE_WEIBULL = Family("discrete_weibull", ("churn", "shape"))
BETA_GEOMETRIC = Family("beta_geometric", ("churn", "spread"))
BETA_DISCRETE_WEIBULL = Family("beta_discrete_weibull", ("churn", "spread", "shape"))
FAMILIES = {family.name: family for family in (GEOMETRIC, DISCRETE_WEIBULL, BETA_GEOMETRIC, BETA_DISCRETE_WEIBULL)}


def numerical_gradient(function: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> np.ndarray:
    """The derivative along each coordinate, in a new last axis."""
    steps = STEP * np.eye(points.shape[-1])
    return np.stack([function(points + step) - function(points - step) for step in steps], axis=-1) / (2 * STEP)
