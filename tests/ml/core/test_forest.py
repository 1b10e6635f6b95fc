import lightgbm
import numpy as np
import pytest

from learnloop_ml.core.boosting import REPEATABLE
from learnloop_ml.core.forest import Forest


@pytest.mark.parametrize(
    "shape",
    [
        {"objective": "binary"},
        {"objective": "binary", "extra_trees": True, "num_leaves": 96, "min_data_in_leaf": 2},
        {"objective": "regression", "min_gain_to_split": 1e9},
    ],
)
@pytest.mark.parametrize("count", [0, 1, 2500])
def test_the_scores_are_lightgbms_own(shape, count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 4)).astype(np.float32)
    rows[:, 1] = rows[:, 1].round()
    rows[rng.random(3000) < 0.2, 2] = np.nan
    labels = rows[:, 0] * rows[:, 1] + np.nan_to_num(rows[:, 2], nan=3) + rng.normal(size=3000) > 0
    booster = lightgbm.train(REPEATABLE | shape, lightgbm.Dataset(rows, labels), 30)
    forest = Forest.of(booster)

    # Values on and beside the thresholds, and empty ones where training saw none.
    # LightGBM reads what lies within 1e-35 of zero as zero, and puts two thresholds there.
    thresholds = forest.splits["threshold"][np.abs(forest.splits["threshold"]) > 1e-30]
    odd = np.r_[thresholds, np.nextafter(thresholds, np.float32(9)), [np.nan] * 50, 0, np.inf, -np.inf]
    scored = np.where(rng.random((count, 4)) < 0.5, rows[:count], rng.choice(odd, (count, 4))).astype(np.float32)
    expected = booster.predict(scored, raw_score=True) if count else []
    assert forest.raw_scores(scored) == pytest.approx(expected, abs=1e-12)
