"""A fitted survival curve."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import expit, ndtri

from learnloop_ml.retention.families import Family, numerical_gradient

# Every period at first, then ever longer strides, between which the terms of a sum fall geometrically.
_AHEAD = np.unique(np.concatenate([np.arange(40), np.geomspace(40, 1e6, 160).round()]))


@dataclass(frozen=True)
class Effect:
    """A covariate adds `per_unit * (value - centre)` to the log-odds of the churn parameter."""

    per_unit: float
    standard_error: float
    centre: float


@dataclass(frozen=True)
class Curve:
    """With covariates, it is the curve of a subscriber at their centres."""

    family: Family
    point: np.ndarray
    covariance: np.ndarray
    log_likelihood: float
    effects: Mapping[str, Effect] = field(default_factory=dict)

    @property
    def parameters(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.family.parameters(self.point).items()}

    def log_survival(self, periods: ArrayLike) -> np.ndarray:
        return self.family.log_survival(self.point, periods)

    def survival(self, periods: ArrayLike) -> np.ndarray:
        return np.exp(self.log_survival(periods))

    def points(self, subscribers: pl.DataFrame) -> np.ndarray:
        """Each row's own point. An unknown covariate shifts nothing."""
        points = np.tile(self.point, (subscribers.height, 1))
        for name, effect in self.effects.items():
            points[:, 0] += effect.per_unit * np.nan_to_num(subscribers[name].cast(float).to_numpy() - effect.centre)
        return np.clip(points, *self.family.limits)

    def hazard(self, subscribers: pl.DataFrame) -> np.ndarray:
        """Each row's chance of leaving in its `period`."""
        return expit(self.family.hazard_log_odds(self.points(subscribers), subscribers["period"].to_numpy()))

    def interval(self, periods: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Pointwise limits of survival, by the delta method on log(-log S)."""
        gradient = numerical_gradient(lambda point: self.family.log_survival(point, periods), self.point)
        variance = np.einsum("...i,ij,...j->...", gradient, self.covariance, gradient)
        return log_log_interval(self.log_survival(periods), variance, level)

    def residual_lifetime(self, renewal: ArrayLike, discount_rate: float) -> np.ndarray:
        """The discounted number of terms still to be paid, just before this renewal. The rate is per period."""
        return residual_lifetime(self.family, self.point, np.asarray(renewal), np.asarray(discount_rate))


def log_log_interval(log_survival: np.ndarray, variance: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Limits that stay between 0 and 1, from the variance of log S."""
    relative_error = np.sqrt(np.maximum(variance, 0)) / np.maximum(-log_survival, 1e-300)
    factor = np.exp(np.minimum(ndtri((1 + level) / 2) * relative_error, 30))
    return np.exp(log_survival * factor), np.exp(log_survival / factor)


def residual_lifetime(family: Family, points: np.ndarray, renewal: np.ndarray, discount_rate: np.ndarray) -> np.ndarray:
    """The sum over t >= n of S(t) / S(n - 1) / (1 + d)^(t - n). It is infinite where the sum diverges."""
    points, renewal = points[..., None, :], renewal[..., None]
    log_terms = (
        family.log_survival(points, renewal + _AHEAD)
        - family.log_survival(points, renewal - 1)
        - np.log1p(discount_rate)[..., None] * _AHEAD
    )
    strides, terms = np.diff(_AHEAD), np.exp(log_terms)
    falls = np.minimum(np.diff(log_terms), -1e-12)
    total = (terms[..., :-1] * np.expm1(falls) / np.expm1(falls / strides)).sum(axis=-1)
    # What is left falls like t to the minus `power`.
    power = -falls[..., -1] / np.log(_AHEAD[-1] / _AHEAD[-2])
    return np.where(power > 1, total + terms[..., -1] * _AHEAD[-1] / np.maximum(power - 1, 1e-12), np.inf)
