import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.special import expit

from learnloop_ml.segments.shapes import MAX_STEEPNESS, MIN_STEEPNESS, shape_parameters
from tests.support.planted_types import draw_series

DAYS = np.arange(1, 15)


def test_mean_and_lag_by_hand():
    mean, lag, _, _ = shape_parameters(np.array([[4, 0, 3, *[0] * 11]]))[0]
    assert (mean, lag) == pytest.approx((0.5, (4 + 3 + 3) / 0.5))


def test_a_true_sigmoid_is_recovered():
    _, _, steepness, midpoint = shape_parameters(np.diff(expit(1.3 * (DAYS - 6.2)), prepend=0)[None])[0]
    assert (steepness, midpoint) == pytest.approx((1.3, 6.2), abs=0.01)


def test_zeros_and_negative_values_give_zeros():
    assert not shape_parameters(np.array([[0.0] * 14, [-1.0] * 14])).any()


def test_a_single_burst_is_steep_and_lies_at_its_day():
    shapes = shape_parameters(np.eye(14))
    assert (shapes[:, 2] > 5).all()
    assert np.abs(shapes[:, 3] - (DAYS - 0.5)).max() <= 0.5


def test_the_fit_is_as_close_as_scipys():
    sparse = np.random.default_rng(0).poisson(0.2, (60, 14))
    series = np.concatenate([draw_series(60, 1)[1][0], sparse])
    series = series[series.any(axis=1)]
    for values, (_, _, steepness, midpoint) in zip(series, shape_parameters(series), strict=True):

        def gaps(parameters, curve=values.cumsum() / values.sum()):  # noqa: B008
            return expit(parameters[0] * (DAYS - parameters[1])) - curve

        best = least_squares(gaps, [1, 7], bounds=([MIN_STEEPNESS, 0], [MAX_STEEPNESS, 15]))
        assert (gaps([steepness, midpoint]) ** 2).sum() <= 2 * best.cost * 1.02 + 1e-3
