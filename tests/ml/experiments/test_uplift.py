import pickle

import numpy as np
import polars as pl
import pytest

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.experiments.outcomes import observe
from learnloop_ml.experiments.settings import ExperimentsSettings
from learnloop_ml.experiments.training import fit_uplift
from tests.support.planted_experiments import day, planted

SETTINGS = ExperimentsSettings()


def fitted(*arguments, **options):
    assignments, tables = planted(*arguments, **options)
    result = fit_uplift(observe(assignments, tables, day(14), SETTINGS), SETTINGS)
    uplift = pickle.loads(pickle.dumps(result.model)).predict(tables, day(14))["uplift"]
    return result, uplift.filter(metric="active_days").join(tables["learners"].collect(), on="learner_id")


def test_those_whom_it_helps_are_told_from_the_rest():
    result, uplift = fitted(3000, lambda age: 0.1 * (age < 10))
    young, old = uplift.filter(pl.col("age") < 9), uplift.filter(pl.col("age") > 10)
    assert [young["effect"].mean(), old["effect"].mean()] == pytest.approx([1.4, 0], abs=0.3)
    assert old["is_unlikely_to_help"].mean() > 0.5 and young["is_unlikely_to_help"].mean() < 0.01
    gains = dict(result.tables["uplift_validation"].filter(metric="active_days").select("policy", "gain").rows())
    assert gains == pytest.approx({"everyone": 0.7, "riskiest": 0.7, "uplift": 1.4}, abs=0.25)
    assert result.winner == "uplift"


@pytest.mark.parametrize("lift", [0, 0.05])
def test_an_even_effect_skips_nobody(lift):
    for seed in range(10):
        result, uplift = fitted(700, lift, seed)
        assert result.winner == "everyone" and not uplift["is_unlikely_to_help"].any()
        assert np.abs(uplift["effect"] - 14 * lift).mean() < 0.4


def test_small_arms_get_no_model():
    with pytest.raises(NotEnoughData, match="100 households"):
        fitted(150, 0.1)
