import numpy as np
import pytest
from scipy.stats import ttest_ind

from learnloop_ml.experiments.balance import ALARM_P, sample_ratio_p
from learnloop_ml.experiments.comparison import Difference, compare


def test_lone_learners_get_welchs_interval():
    rng = np.random.default_rng(0)
    outcome, is_treated = rng.exponential(size=60), np.arange(60) < 15
    found, welch = compare(outcome, is_treated, np.arange(60)), ttest_ind(outcome[:15], outcome[15:], equal_var=False)
    margin = found.fixed_margin(0.05)
    assert [found.effect - margin, found.effect + margin] == pytest.approx(list(welch.confidence_interval()))


def test_identical_twins_add_no_information():
    outcome, is_treated, household = np.random.default_rng(0).normal(size=50), np.arange(50) < 20, np.arange(50)
    twins = compare(*(np.repeat(each, 2) for each in (outcome, is_treated, household)))
    assert twins.standard_error == pytest.approx(compare(outcome, is_treated, household).standard_error)


def test_the_sequential_margin_is_growthbooks():
    # From gbstats 0.8: SequentialTwoSidedTTest on 5,000 users, with sequential_tuning_parameter 2,000.
    assert Difference(0, 1, 1e9, 5000).sequential_margin(0.05) == pytest.approx(3.07951, abs=1e-4)


@pytest.mark.parametrize(
    "payment", [lambda rng, n: rng.normal(size=n), lambda rng, n: rng.pareto(2, n) * (rng.random(n) < 0.02)]
)
def test_daily_looks_rarely_raise_a_false_alarm_even_with_a_small_control(payment):
    rng, alarms, fixed_alarms = np.random.default_rng(0), 0, 0
    for _ in range(150):
        outcome, is_treated = payment(rng, 3000), rng.random(3000) < 0.9
        sizes = range(100, 3001, 100)
        looks = [compare(outcome[:n], is_treated[:n], np.arange(n), np.zeros(n, int)) for n in sizes]
        plain = [compare(outcome[:n], is_treated[:n], np.arange(n)) for n in sizes]
        alarms += any(abs(look.effect) > look.sequential_margin(0.05) for look in looks)
        fixed_alarms += any(abs(look.effect) > look.fixed_margin(0.05) for look in plain)
    assert alarms <= 0.05 * 150 and fixed_alarms > 0.15 * 150


def test_the_check_of_sizes_holds_under_daily_looks_and_finds_a_lost_tenth():
    rng, even = np.random.default_rng(0), np.array([0.5, 0.5])
    daily = rng.multinomial(100, even, size=(100, 60)).cumsum(axis=1)
    assert min(sample_ratio_p(counts, even) for draw in daily for counts in draw) > ALARM_P
    assert sample_ratio_p(np.array([10_000, 9_000]), even) < ALARM_P
