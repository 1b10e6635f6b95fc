from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.habits.posterior import BAND
from learnloop_ml.habits.trial_lengths import longer_trials

START = date(2024, 1, 1)


def trials(seed=0, count=6000):
    """Seven more days double purchases. Later weeks have both more long trials and keener learners."""
    rng = np.random.default_rng(seed)
    day = rng.integers(140, size=count)
    is_longer = rng.random(count) < 0.1 + day / 175
    bought = rng.random(count) < (0.02 + day / 1400) * (1 + is_longer)
    return pl.select(
        starts_on=START + pl.duration(days=pl.Series(day)),
        length_days=15 + 7 * is_longer,
        active_days_week_1=rng.integers(8, size=count),
        purchases=bought.astype(int),
        revenue=bought * rng.choice([39.0, 99.0], count),
    )


def test_the_band_covers_the_truth_and_stops_at_the_longest_trial_tried():
    found = [row for seed in range(40) for row in longer_trials(trials(seed), [7, 15])]
    assert {row[:2] for row in found} == {(7, "purchases"), (7, "revenue")}
    assert 0.8 <= np.mean([abs(estimate - np.log(2)) < BAND * error for *_, estimate, error in found]) <= 0.98


@pytest.mark.parametrize(
    ("lengths", "extra", "reason"),
    [
        (pl.lit(15), 7, "no longer trial has run side by side"),
        (15 + 7 * (pl.col("starts_on") >= START + timedelta(weeks=14)), 7, "no longer trial has run side by side"),
        (15 + 7 * (pl.col("active_days_week_1") > 5), 7, "differed from the rest"),
        (15 + 2 * (pl.int_range(pl.len()) % 3 == 0), 7, "more than 2 days longer"),
    ],
)
def test_it_is_withheld_where_the_data_cannot_tell(lengths, extra, reason):
    with pytest.raises(NotEnoughData, match=f"{reason}.*assignments"):
        list(longer_trials(trials().with_columns(length_days=lengths), [extra]))
