"""The four numbers that describe a daily series (Yang, Shi, Jie and Han 2018)."""

import numpy as np

from learnloop_ml.core.compiling import kernel

MIN_STEEPNESS, MAX_STEEPNESS = 0.05, 10.0
MAX_ITERATIONS = 50


def shape_parameters(series: np.ndarray) -> np.ndarray:
    """From (row, day) to (row, 4): mean, lag, steepness q and midpoint φ, with days counted from 1.

    Lag is Σ|Δx| / mean. 1 / (1 + exp(-q(t - φ))) is fitted by least squares to the cumulative series scaled to end at
    1, with q bounded because a single burst has no finite best. Values below zero count as zero, and a series of zeros
    gives four zeros.
    """
    shapes = np.zeros((len(series), 4))
    _fill(np.ascontiguousarray(series, dtype=np.float32), shapes)
    return shapes


@kernel(error_model="numpy")
def _fill(series: np.ndarray, shapes: np.ndarray) -> None:
    days = series.shape[1]
    curve = np.empty(days)
    for row in range(len(series)):
        total = lag = first_moment = second_moment = previous = 0.0
        for day in range(days):
            value = max(float(series[row, day]), 0.0)
            lag += abs(value - previous) if day else 0.0
            total, previous = total + value, value
            curve[day] = total
            first_moment += value * (day + 0.5)
            second_moment += value * (day + 0.5) ** 2
        if total > 0:
            for day in range(days):
                curve[day] /= total
            # Start from the logistic distribution with the same mean and variance.
            middle = first_moment / total
            spread = np.sqrt(max(second_moment / total - middle**2, 0.0) + 1e-4)
            shapes[row, 0], shapes[row, 1] = total / days, lag * days / total
            shapes[row, 2], shapes[row, 3] = _fit_sigmoid(curve, min(1.8 / spread, MAX_STEEPNESS), middle)


@kernel(error_model="numpy")
def _fit_sigmoid(curve: np.ndarray, q: float, phi: float) -> tuple[float, float]:
    """Gauss-Newton within bounds, halving a step that does not help."""
    best, best_q, best_phi, step_q, step_phi = np.inf, q, phi, 0.0, 0.0
    for _ in range(MAX_ITERATIONS):
        error = qq = qp = pp = pull_q = pull_phi = 0.0
        # Each day's exponential is the last one's times a constant.
        odds, decay = np.exp(q * phi), np.exp(-q)
        for day in range(len(curve)):
            odds *= decay
            fitted = 1 / (1 + odds)
            slope, gap = fitted * (1 - fitted), curve[day] - fitted
            by_q, by_phi = slope * (day + 1 - phi), -slope * q
            error += gap * gap
            qq, qp, pp = qq + by_q * by_q, qp + by_q * by_phi, pp + by_phi * by_phi
            pull_q, pull_phi = pull_q + by_q * gap, pull_phi + by_phi * gap
        if error < best:
            best, best_q, best_phi = error, q, phi
            qq, pp = qq * (1 + 1e-6) + 1e-15, pp * (1 + 1e-6) + 1e-15
            step_q = (pp * pull_q - qp * pull_phi) / (qq * pp - qp * qp)
            step_q = min(max(q + step_q, MIN_STEEPNESS), MAX_STEEPNESS) - q
            free_phi = phi + (pull_phi - qp * step_q) / pp
            step_phi = min(max(free_phi, 0.0), len(curve) + 1.0) - phi
            if phi + step_phi != free_phi:
                step_q = min(max(q + (pull_q - qp * step_phi) / qq, MIN_STEEPNESS), MAX_STEEPNESS) - q
        else:
            step_q, step_phi = step_q / 2, step_phi / 2
        if abs(step_q) < 1e-3 * best_q and abs(step_phi) < 1e-3:
            break
        q, phi = best_q + step_q, best_phi + step_phi
    return best_q, best_phi
