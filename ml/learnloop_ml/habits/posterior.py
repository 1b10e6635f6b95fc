"""A Laplace posterior whose Gaussian-process amplitudes and length scales maximise the evidence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from learnloop_ml.core.errors import DidNotConverge
from learnloop_ml.core.threads import in_threads

BAND = 1.645
"""Standard deviations on either side of a 90% band."""
SETTLED = 4.0
"""The squared length of a move, in posterior standard deviations over all parameters, that counts as none."""
AMPLITUDE_LOG_SD, LENGTH_LOG_SD = 1.25, 0.6


@dataclass(frozen=True)
class Kernel:
    """A Matérn 5/2 prior on the weights of waves. The usual values are the medians of log-normal hyperpriors."""

    frequencies: np.ndarray
    usual_amplitude: float = 0.4
    usual_length: float = 0.5

    def values(self, hyper: np.ndarray) -> tuple[float, float]:
        """The amplitude and length scale that two standard normal numbers stand for."""
        return (
            self.usual_amplitude * float(np.exp(AMPLITUDE_LOG_SD * hyper[0])),
            self.usual_length * float(np.exp(LENGTH_LOG_SD * hyper[1])),
        )

    def variances(self, hyper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each weight's prior variance, and the slope of its logarithm in `hyper[1]`."""
        amplitude, length = self.values(hyper)
        roughness = (self.frequencies * length) ** 2 / 5
        share = (1 + roughness) ** -3.0
        share /= share.sum()
        slope = -6 * LENGTH_LOG_SD * roughness / (1 + roughness)
        return amplitude**2 * share, slope - share @ slope


class Likelihood(Protocol):
    """Parameters are the kernels' weights, then further linear ones, then the shapes, which act non-linearly."""

    kernels: list[Kernel]
    linear_sds: np.ndarray
    shape_sds: np.ndarray

    def score(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood and its gradient."""

    def information(self, parameters: np.ndarray) -> np.ndarray:
        """The curvature in all but the shapes."""


class Summed:
    """The likelihoods of separate learners as one, with the parts worked out side by side."""

    def __init__(self, parts: Iterable[Likelihood]) -> None:
        first, *_ = self._parts = list(parts)
        self.kernels, self.linear_sds, self.shape_sds = first.kernels, first.linear_sds, first.shape_sds

    def score(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        def score(part: Likelihood) -> tuple[float, np.ndarray]:
            # A step that goes too far overflows, and is then shortened.
            with np.errstate(all="ignore"):
                return part.score(parameters)

        values, gradients = zip(*in_threads(score, self._parts), strict=True)
        return sum(values), sum(gradients[1:], gradients[0])

    def information(self, parameters: np.ndarray) -> np.ndarray:
        return np.sum(in_threads(lambda part: part.information(parameters), self._parts), axis=0)


@dataclass(frozen=True)
class Posterior:
    mean: np.ndarray
    covariance: np.ndarray
    hypers: np.ndarray

    def band(self, index: int, transform: Callable[[np.ndarray], np.ndarray] = np.asarray) -> list[float]:
        """A parameter's estimate, lower and upper bound, through an increasing `transform`."""
        reach = BAND * np.sqrt(self.covariance[index, index])
        return transform(self.mean[index] + np.array([0, -reach, reach])).tolist()

    def spread_band(self, index: int, spread_of: Callable[[np.ndarray], np.ndarray]) -> list[float]:
        """The band of a standard deviation that is fitted as a logarithm.

        Near zero the likelihood is a parabola in the variance, so the lower bound is taken there and can reach zero.
        """
        estimate, _, upper = self.band(index, spread_of)
        lower = estimate * np.sqrt(max(1 - 2 * BAND * np.sqrt(self.covariance[index, index]), 0))
        return [estimate, float(lower), upper]

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.multivariate_normal(self.mean, self.covariance, count, method="cholesky")


def fit_posterior(
    likelihood: Likelihood, start: np.ndarray | None = None, hypers: np.ndarray | None = None
) -> Posterior:
    """Alternate between the mode and the hyperparameters until a round hardly moves the mode.

    Given `hypers`, `start` is taken to be near the mode.
    """
    is_near = hypers is not None
    hypers = np.zeros((len(likelihood.kernels), 2)) if hypers is None else hypers
    variances = _variances(likelihood, hypers)[0]
    mode = np.zeros(len(variances)) if start is None else start
    value, gradient = likelihood.score(mode)
    # A sample's curves may run away where it has no rows, and so rule out what happened there.
    while not np.isfinite([value, *gradient]).all() and np.abs(mode).max() > 0.01:
        mode, is_near = mode / 2, False
        value, gradient = likelihood.score(mode)
    for _ in range(30):
        curvature = _curvature(likelihood, mode, gradient)
        if is_near:
            hypers = _best_hypers(likelihood, hypers, curvature, gradient + curvature @ mode)
            variances = _variances(likelihood, hypers)[0]
        sds = np.sqrt(variances)
        covariance = _inverse(curvature * np.outer(sds, sds) + np.eye(len(sds)))[0] * np.outer(sds, sds)
        before, was_near = mode, is_near
        mode, value, gradient, is_near = _climb(likelihood, mode, value, gradient, variances, covariance)
        step = mode - before
        if was_near and is_near and step @ curvature @ step + step**2 @ (1 / variances) < SETTLED:
            return Posterior(mode, covariance, hypers)
    raise DidNotConverge("the habit model's curves did not settle")


def _variances(likelihood: Likelihood, hypers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, derivatives = zip(*map(Kernel.variances, likelihood.kernels, hypers), strict=True)
    return np.concatenate([*variances, likelihood.linear_sds**2, likelihood.shape_sds**2]), np.concatenate(derivatives)


def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of a positive definite matrix, and half its log determinant."""
    factor = np.linalg.cholesky(matrix)
    lower = np.tril(lapack.dpotri(factor, lower=True)[0])
    return lower + np.tril(lower, -1).T, float(np.log(np.diag(factor)).sum())


def _curvature(likelihood: Likelihood, at: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The information, bordered by differences of the exact gradient for the few shapes."""
    inner = likelihood.information(at)
    size, nudge = len(inner), 1e-4
    if size == len(at):
        return inner
    rows = np.array([(gradient - likelihood.score(at + nudge * unit)[1]) / nudge for unit in np.eye(len(at))[size:]])
    # Away from the mode the surface need not be concave: keep what the shapes add to the rest positive.
    eigenvalues, vectors = np.linalg.eigh(inner)
    kept = vectors[:, eigenvalues > 1e-3]
    border = rows[:, :size] @ kept
    explained = border / eigenvalues[eigenvalues > 1e-3] @ border.T
    added, directions = np.linalg.eigh((rows[:, size:] + rows[:, size:].T) / 2 - explained)
    corner = explained + directions * np.abs(added) @ directions.T
    return np.block([[inner, kept @ border.T], [border @ kept.T, corner]])


def _best_hypers(likelihood: Likelihood, start: np.ndarray, curvature: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Maximise the evidence of the likelihood's quadratic approximation, which needs no pass over the data."""
    firsts = np.cumsum([0, *(len(kernel.frequencies) for kernel in likelihood.kernels)])[:-1]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        variances, length_gradient = _variances(likelihood, flat.reshape(-1, 2))
        sds = np.sqrt(variances)
        covariance, half_log_determinant = _inverse(curvature * np.outer(sds, sds) + np.eye(len(sds)))
        mean = covariance @ (sds * pull)
        surplus = (mean**2 + np.diag(covariance) - 1)[: len(length_gradient)] / 2
        derivatives = np.add.reduceat(
            np.column_stack([2 * AMPLITUDE_LOG_SD * surplus, length_gradient * surplus]), firsts
        )
        return half_log_determinant - mean @ (sds * pull) / 2 + flat @ flat / 2, flat - derivatives.ravel()

    options = {"gtol": 0.1, "ftol": 0, "maxfun": 40}
    best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=[(-4, 3)] * start.size, options=options)
    return best.x.reshape(-1, 2)


def _climb(
    likelihood: Likelihood,
    at: np.ndarray,
    value: float,
    gradient: np.ndarray,
    variances: np.ndarray,
    covariance: np.ndarray,
) -> tuple[np.ndarray, float, np.ndarray, bool]:
    """A few BFGS steps that start from the known curvature, which scipy would first refactorise and then forget."""
    shapes = slice(len(at) - len(likelihood.shape_sds), None)
    for _ in range(8):
        posterior_gradient = gradient - at / variances
        step = covariance @ posterior_gradient
        if posterior_gradient @ step < 0.01:
            break
        step /= max(1, np.abs(step[shapes]).max(initial=0))
        for _ in range(30):
            new_value, new_gradient = likelihood.score(at + step)
            gain = new_value - value - (at + step / 2) @ (step / variances)
            if gain > 1e-4 * posterior_gradient @ step and np.isfinite(new_gradient).all():
                break
            step /= 3
        else:
            raise DidNotConverge("no step improves the habit model")
        gradient_change = gradient - new_gradient + step / variances
        at, value, gradient = at + step, new_value, new_gradient
        covariance = _bfgs_update(covariance, step, gradient_change)
    posterior_gradient = gradient - at / variances
    return at, value, gradient, bool(posterior_gradient @ covariance @ posterior_gradient < 1)


def _bfgs_update(inverse_hessian: np.ndarray, step: np.ndarray, gradient_change: np.ndarray) -> np.ndarray:
    """H + (1 + y'Hy / y's) ss' / y's - (Hys' + sy'H) / y's, for the step s and the change y in the loss's gradient."""
    curvature = gradient_change @ step
    if curvature <= 0:
        # The update would leave a matrix that is not positive definite.
        return inverse_hessian
    projected = inverse_hessian @ gradient_change
    along_step = (1 + gradient_change @ projected / curvature) * np.outer(step, step)
    across = np.outer(projected, step) + np.outer(step, projected)
    return inverse_hessian + (along_step - across) / curvature
