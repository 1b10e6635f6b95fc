"""One likelihood for every family and kind of censoring, maximised for many groups at once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit

from learnloop_ml.core.errors import DidNotConverge, NotEnoughData
from learnloop_ml.retention.curve import Curve, Effect
from learnloop_ml.retention.families import STEP, Family
from learnloop_ml.retention.lifetimes import Lifetimes

START = {"churn": -1.5, "spread": -1.5, "shape": 0.0}
MOST_ITERATIONS = 300


@dataclass(frozen=True)
class Prior:
    """Independent normals on the coordinates. `centre` has a row per group, or one for all."""

    centre: np.ndarray
    sd: np.ndarray


def fit_curve(family: Family, lifetimes: Lifetimes) -> Curve:
    """The maximum-likelihood curve of one group."""
    if len(lifetimes.groups) > 1:
        raise ValueError("these lifetimes have several groups, so call fit_curves")
    if not (np.isfinite(lifetimes.upper).any() and (lifetimes.lower > lifetimes.entry).any()):
        raise NotEnoughData("it needs a subscriber who left and one who stayed")
    return fit_curves(family, lifetimes)[0]


def fit_curves(family: Family, lifetimes: Lifetimes, prior: Prior | None = None) -> list[Curve]:
    """A curve for each of `lifetimes.groups`: the likelihood's maximum, or with a prior the posterior's."""
    posterior = _Posterior(family, lifetimes, prior)
    points = _maximise(posterior)
    everyone, size = np.arange(len(points)), family.size
    covariances = np.linalg.inv(posterior.information(points) + np.diag(posterior.precision + 1e-9))
    log_likelihoods = posterior.value(points, everyone) + posterior.penalty(points, everyone)
    curves = []
    for point, covariance, log_likelihood in zip(points, covariances, log_likelihoods, strict=True):
        effects = {
            name: Effect(float(point[at] / scale), float(np.sqrt(abs(covariance[at, at])) / scale), centre)
            for at, (name, (centre, scale)) in enumerate(posterior.standards.items(), size)
        }
        curves.append(Curve(family, point[:size], covariance[:size, :size], float(log_likelihood), effects))
    return curves


class _Posterior:
    """A group's unknowns are the family's coordinates, then an effect on `churn` per standardised covariate."""

    def __init__(self, family: Family, lifetimes: Lifetimes, prior: Prior | None) -> None:
        self.family, self.lifetimes = family, lifetimes
        rows, groups, extra = len(lifetimes.weight), len(lifetimes.groups), len(lifetimes.covariates)
        self.has_left = np.isfinite(lifetimes.upper)
        self.times = np.stack([lifetimes.entry, lifetimes.lower, np.where(self.has_left, lifetimes.upper, 0)])
        self.standards = {name: _standard(values, lifetimes.weight) for name, values in lifetimes.covariates.items()}
        standardised = [(lifetimes.covariates[name] - mean) / sd for name, (mean, sd) in self.standards.items()]
        self.design = np.nan_to_num(np.column_stack([np.ones((rows, family.size)), *standardised]))
        self.moves = np.array([*range(family.size), *[0] * extra])
        self.sums = csr_array((lifetimes.weight, (lifetimes.group, np.arange(rows))), shape=(groups, rows))
        self.limits = np.pad(family.limits, ((0, 0), (0, extra)))
        self.limits[:, family.size :] = [[-5], [5]]

        self.centre, self.precision = np.zeros((groups, len(self.moves))), np.zeros(len(self.moves))
        self.centre[:, : family.size] = prior.centre if prior else [START[name] for name in family.coordinates]
        if prior:
            self.precision[: family.size] = prior.sd**-2.0
        else:
            exposure = self.sums @ (lifetimes.lower - lifetimes.entry + self.has_left)
            self.centre[:, 0] = logit((self.sums @ self.has_left + 0.5) / (exposure + 1))

    def penalty(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return (points - self.centre[groups]) ** 2 @ self.precision / 2

    def value(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        sums, _, (values,) = self._rows(points, groups, np.zeros((1, self.family.size)))
        return sums @ values - self.penalty(points, groups)

    def derivatives(self, points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The value, the gradient and minus the Hessian, from differences along the family's few coordinates."""
        size, steps = self.family.size, STEP * np.eye(self.family.size)
        pairs = list(combinations(range(size), 2))
        diagonals = [sign * (steps[i] + steps[j]) for i, j in pairs for sign in (1, -1)]
        sums, design, values = self._rows(points, groups, np.vstack([np.zeros(size), steps, -steps, *diagonals]))
        here, up, down = values[0], values[1 : size + 1], values[size + 1 : 2 * size + 1]
        second_derivatives = np.zeros((len(here), size, size))
        second_derivatives[:, range(size), range(size)] = (up + down - 2 * here).T
        for (i, j), both in zip(pairs, values[2 * size + 1 :: 2] + values[2 * size + 2 :: 2], strict=True):
            second_derivatives[:, i, j] = second_derivatives[:, j, i] = (
                both - 2 * here - second_derivatives[:, i, i] - second_derivatives[:, j, j]
            ) / 2
        gradient = sums @ ((up - down).T[:, self.moves] * design) / (2 * STEP)
        hessian = _sum_matrices(sums, second_derivatives[:, self.moves][:, :, self.moves] * _outer(design)) / STEP**2
        return (
            sums @ here - self.penalty(points, groups),
            gradient - (points - self.centre[groups]) * self.precision,
            np.diag(self.precision) - hessian,
        )

    def information(self, points: np.ndarray) -> np.ndarray:
        """The outer product of scores. Unlike the Hessian, it gives sound intervals for a point at a limit."""
        steps = STEP * np.eye(self.family.size)
        sums, design, values = self._rows(points, np.arange(len(points)), np.vstack([steps, -steps]))
        up, down = np.split(values, 2)
        return _sum_matrices(sums, _outer((up - down).T[:, self.moves] * design / (2 * STEP)))

    def _rows(
        self, points: np.ndarray, groups: np.ndarray, nudges: np.ndarray
    ) -> tuple[csr_array, np.ndarray, np.ndarray]:
        """For these groups' rows, log(S(lower) - S(upper)) - log S(entry) at each nudge of their points."""
        sums = self.sums if len(groups) == self.sums.shape[0] else self.sums[groups]
        rows, size = sums.indices, self.family.size
        own = np.repeat(points, np.diff(sums.indptr), axis=0) * self.design[rows]
        own[:, 0] = np.clip(own[:, 0] + own[:, size:].sum(axis=1), -30, 30)
        entry, lower, upper = self.family.log_survival(own[:, :size] + nudges[:, None], self.times[:, None, rows])
        leaving = np.log(-np.expm1(np.minimum(upper - lower, -1e-300)))
        compact = csr_array((sums.data, np.arange(len(rows)), sums.indptr), shape=(len(groups), len(rows)))
        return compact, self.design[rows], lower - entry + np.where(self.has_left[rows], leaving, 0)


def _maximise(posterior: _Posterior) -> np.ndarray:
    """Newton's method within the limits, halving any step that does not climb."""
    low, high = posterior.limits
    points = np.clip(posterior.centre, low, high)
    active = np.arange(len(points))
    for _ in range(MOST_ITERATIONS):
        if not len(active):
            return points
        here = points[active]
        value, gradient, curvature = posterior.derivatives(here, active)
        is_free = ~(((here <= low) & (gradient < 0)) | ((here >= high) & (gradient > 0)))
        gradient = gradient * is_free
        second_derivatives, axes = np.linalg.eigh(curvature * _outer(is_free))
        along = np.einsum("gij,gi->gj", axes, gradient)
        step = np.einsum("gij,gj->gi", axes, along / np.maximum(np.abs(second_derivatives), np.abs(along) / 2 + 1e-9))
        promise = (step * gradient).sum(axis=1)

        gain, trying = np.zeros(len(active)), np.flatnonzero(promise > 1e-10)
        for halvings in range(20):
            if not len(trying):
                break
            tried = np.clip(here[trying] + step[trying] / 2**halvings, low, high)
            gain[trying] = posterior.value(tried, active[trying]) - value[trying]
            climbs = gain[trying] > 0
            points[active[trying[climbs]]] = tried[climbs]
            trying = trying[~climbs]
        # Rounding stops the climb a hair short of the top; stopping any further off is a failure.
        if np.any(promise[trying] > 0.01 + 1e-7 * np.abs(value[trying])):
            break
        active = active[gain > 1e-7]
    raise DidNotConverge(f"the {posterior.family.name} curve found no maximum")


def _standard(values: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    is_known = ~np.isnan(values)
    if len(np.unique(values[is_known])) < 2:
        raise ValueError("a covariate needs at least two different values")
    mean = np.average(values[is_known], weights=weight[is_known])
    return float(mean), float(np.sqrt(np.average((values[is_known] - mean) ** 2, weights=weight[is_known])))


def _outer(rows: np.ndarray) -> np.ndarray:
    return rows[:, :, None] * rows[:, None, :]


def _sum_matrices(sums: csr_array, matrices: np.ndarray) -> np.ndarray:
    return (sums @ matrices.reshape(len(matrices), -1)).reshape(-1, *matrices.shape[1:])
