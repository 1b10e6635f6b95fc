from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop_ml.outreach.holdout import assign_arms
from learnloop_ml.outreach.results import measure_lift
from learnloop_ml.outreach.settings import OutreachSettings

START = date(2025, 1, 1)


def campaign(households, daily_lift, renewal_lift, seed, to_everyone=False):
    """Siblings behave alike, and the less active half is messaged, as a real plan would choose."""
    rng, count = np.random.default_rng(seed), 2 * households
    learners = pl.DataFrame({"learner_id": np.arange(count), "household_id": np.arange(count) // 2}).cast(pl.String)
    learners = learners.with_columns(contact_email=pl.lit(None, pl.String))
    keenness = np.repeat(rng.uniform(0.05, 0.5, households), 2)
    is_treated = (assign_arms(learners, OutreachSettings())["arm"] == "treatment").to_numpy() | to_everyone
    messaged = is_treated & (keenness < 0.275)
    offsets = np.arange(-28, 20)
    who, when = np.nonzero(rng.random((count, 48)) < keenness[:, None] + daily_lift * np.outer(messaged, offsets >= 0))
    renewed = np.repeat(rng.random(households), 2) < 0.3 + keenness + renewal_lift * messaged
    tables = {
        "learners": learners.lazy(),
        "active_days": pl.LazyFrame(
            {"learner_id": learners["learner_id"][who], "day": np.datetime64(START) + offsets[when]}
        ),
        "renewal_decisions": learners.lazy().with_columns(
            is_decided=True, due_on=START + timedelta(3), has_renewed=renewed
        ),
    }
    history = learners.filter(messaged).with_columns(sent_on=START)
    lifts = measure_lift(tables, history, START + timedelta(20), OutreachSettings())
    return {row["measure"]: row for row in lifts.iter_rows(named=True)}


def test_a_planted_lift_is_recovered():
    lifts = campaign(20_000, daily_lift=0.1, renewal_lift=0.2, seed=0)
    assert lifts["active_days"]["lift_per_messaged"] == pytest.approx(2, abs=0.2)
    assert lifts["renewal"]["lift_per_messaged"] == pytest.approx(0.2, abs=0.05)
    assert all(row["lower"] > 0 and not row["warning"] for row in lifts.values())


def test_null_campaigns_show_a_lift_about_one_time_in_twenty():
    rows = [row for seed in range(100) for row in campaign(800, 0, 0, seed).values()]
    assert 0.01 <= np.mean([row["lower"] > 0 or row["upper"] < 0 for row in rows]) <= 0.09


def test_a_small_sample_and_a_messaged_holdout_are_flagged():
    assert "too small" in campaign(100, 0.1, 0.2, seed=0)["renewal"]["warning"]
    assert "says nothing" in campaign(800, 0.1, 0.2, seed=0, to_everyone=True)["renewal"]["warning"]
