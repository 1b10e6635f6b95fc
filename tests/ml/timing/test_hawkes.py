import numpy as np
import pytest
from scipy.optimize import minimize

from learnloop_ml.timing.hawkes import Hawkes, Pooled
from learnloop_ml.timing.histories import Histories
from learnloop_ml.timing.rescaling import LEVELS, rescaled_shares
from tests.support.planted_visits import draw_histories

both_forms = pytest.mark.parametrize("is_daily", [False, True], ids=["continuous", "daily"])


def varied(count, seed=0, branching=0.5, decay=0.7):
    """Base rates from a gamma of shape 1.5 and mean 0.09."""
    return Hawkes.alike(count, np.random.default_rng(seed).gamma(1.5, 0.06, count), [branching], [decay])


def test_the_hand_case():
    history, process = Histories.of([[1, 2, 4]], 5), Hawkes.alike(1, 0.2, [0.5], [1])
    assert process.log_likelihood(history) == pytest.approx([-6.077798], abs=1e-6)
    assert process.p_return(history, 7) == pytest.approx([0.801664], abs=1e-6)


def test_the_daily_form_is_a_product_of_one_chance_per_day():
    active, base, kernels = [0, 1, 2, 6, 9], 0.1, [(0.4, 2.0), (0.3, 0.2)]

    def probability(day):
        ages = day - np.array([each for each in active if each < day])
        return 1 - np.exp(-base - sum(n * (np.exp(-b * (ages - 1)) - np.exp(-b * ages)).sum() for n, b in kernels))

    history, process = Histories.of([active], 10, is_daily=True), Hawkes.alike(1, base, *zip(*kernels, strict=True))
    by_day = [probability(day) if day in active else 1 - probability(day) for day in range(1, 11)]
    assert process.log_likelihood(history) == pytest.approx([np.log(by_day).sum()])
    assert process.p_return(history, 3) == pytest.approx([1 - np.prod([1 - probability(day) for day in (11, 12, 13)])])


@both_forms
def test_own_fits_recover_the_parameters(is_daily):
    fit = Hawkes.fit(draw_histories(Hawkes.alike(200, 0.1, [0.6], [0.7]), 3000, is_daily=is_daily))
    assert [fit.base_rate.mean(), fit.branching.mean(), fit.decays.mean()] == pytest.approx([0.1, 0.6, 0.7], rel=0.04)


def test_a_sum_of_kernels_is_recovered():
    histories = draw_histories(Hawkes.alike(30, 0.2, [0.3, 0.4], [10, 0.2]), 3000)
    own, pooled = Hawkes.fit(histories, kernels=2), Pooled.fit(histories, kernels=2)
    for branching, decays in [
        (np.median(own.branching, 0), np.median(own.decays, 0)),
        (pooled.branching, pooled.decays),
    ]:
        assert branching == pytest.approx([0.3, 0.4], rel=0.08)
        assert decays == pytest.approx([10, 0.2], rel=0.12)
    assert np.all(own.log_likelihood(histories) > Hawkes.fit(histories).log_likelihood(histories))


@both_forms
def test_a_general_optimiser_finds_nothing_better(is_daily):
    histories = draw_histories(varied(12), 200, is_daily=is_daily)
    reached = Hawkes.fit(histories).log_likelihood(histories)
    for row in range(len(histories)):

        def loss(values, history=histories[row : row + 1]):
            return -Hawkes.alike(1, np.exp(values[0]), values[1:2], np.exp(values[2:])).log_likelihood(history)[0]

        bounds = [(-10, 1), (0, 0.999), (-6, 2)]
        best = min(minimize(loss, [-2, 0.3, start], bounds=bounds).fun for start in (-3, 1))
        assert reached[row] > -best - 0.005


@both_forms
def test_the_pooled_fit_recovers_the_population_from_short_histories(is_daily):
    fit = Pooled.fit(draw_histories(varied(3000), 50, is_daily=is_daily))
    assert [fit.mean_base_rate, *fit.branching, *fit.decays] == pytest.approx([0.09, 0.5, 0.7], rel=0.06)
    assert fit.shape == pytest.approx(1.5, rel=0.15)


def test_differences_between_learners_are_not_taken_for_excitation():
    assert Pooled.fit(draw_histories(varied(2000, branching=0), 100)).branching[0] < 0.03


def test_shrunken_base_rates_beat_own_and_common_ones():
    truth = varied(1000)
    histories = draw_histories(truth, 40)
    shrunken, own = Pooled.fit(histories).state(histories).process.base_rate, Hawkes.fit(histories).base_rate
    error, own_error = (np.mean((rates - truth.base_rate) ** 2) for rates in (shrunken, own))
    assert error < 0.7 * min(own_error, truth.base_rate.var())


@both_forms
def test_time_rescaling_accepts_the_true_process_and_rejects_poisson(is_daily):
    truth = varied(1000)
    histories = draw_histories(truth, 60, is_daily=is_daily)
    poisson = Pooled.fit(histories, kernels=0).state(histories).process
    assert np.abs(rescaled_shares(truth, histories) - LEVELS).max() < 0.015
    assert np.abs(rescaled_shares(poisson, histories) - LEVELS).max() > 0.08


@both_forms
@pytest.mark.parametrize("kernels", [1, 2])
@pytest.mark.parametrize(
    ("events", "end"),
    [([1, 1, 1, 2], 2), ([1, 1, 1, 2], 50), ([], 5), ([0], 0), ([0], 900), (range(400), 399), (range(40), 900)],
    ids=["ties", "ties long ago", "none", "just opened", "never again", "every day", "one burst"],
)
def test_odd_histories_get_finite_stable_fits(events, end, kernels, is_daily):
    history = Histories.of([events], end, is_daily)
    for process in (Hawkes.fit(history, kernels), Pooled.fit(history, kernels).state(history).process):
        assert np.isfinite([*process.base_rate, *process.decays[0], *process.log_likelihood(history)]).all()
        assert 0 <= process.branching.sum() < 1
        assert 0 < process.p_return(history, 7)[0] <= 1


def test_an_event_outside_the_watch_is_refused():
    with pytest.raises(ValueError, match="between 0 and the end"):
        Histories.of([[1, 6]], 5)
