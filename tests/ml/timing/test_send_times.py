import pickle
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.timing.send_times import POPULATION, SendTimes, fit_send_times
from learnloop_ml.timing.settings import TimingSettings
from learnloop_ml.timing.slots import Smoothing

MONDAY = datetime(2024, 1, 1)
AS_OF = MONDAY.date() + timedelta(280)


def tables(learner, day, hour, others=()):
    local = [MONDAY + timedelta(int(days), hours=int(hours)) for days, hours in zip(day, hour, strict=True)]
    visits = pl.DataFrame({"learner_id": [f"learner-{each}" for each in learner], "local_started_at": local})
    visits = visits.with_columns(day=pl.col("local_started_at").dt.date()).sort("learner_id", "local_started_at")
    learners = pl.LazyFrame({"learner_id": [*visits["learner_id"].unique(maintain_order=True), *others]})
    return {"visits": visits.lazy(), "learners": learners}


def habitual(changes_every):
    """Each learner keeps to one hour, and takes a new one every so many days."""
    rng = np.random.default_rng(0)
    learner, day = np.repeat(range(80), 60), rng.integers(0, 280, 80 * 60)
    era = (day + rng.integers(0, changes_every, 80)[learner] * (changes_every < 280)) // changes_every
    return tables(learner, day, rng.integers(0, 24, (80, 20))[learner, era])


def test_the_dirichlet_formula_by_hand():
    smoothing = Smoothing(**vars(POPULATION) | {"strength": 2, "memory_days": 7})
    model = SendTimes(np.full((7, 8), 1 / 56), smoothing)
    row = model.predict(tables([0, 0], [0, 8], [10, 23]), date(2024, 1, 15))["send_times"].row(0, named=True)
    expected = np.full(56, 2 / 56)
    expected[[3, 15]] += np.exp([-14 / 7, -6 / 7])
    assert row["probabilities"] == pytest.approx(expected / expected.sum(), rel=1e-5)
    assert (row["weekday"], row["start_hour"], row["visits"]) == (2, 21, 2)


def test_memory_is_fitted_to_how_fast_habits_change():
    steady, changing = (fit_send_times(habitual(days), AS_OF, TimingSettings()) for days in (280, 40))
    assert changing.parameters["memory_days"] < 30 < 100 < steady.parameters["memory_days"]
    assert steady.score(steady.winner) > 6 * steady.score("population_histogram")
    assert steady.validation.evaluate(steady.validation.model) == steady.score(steady.winner)
    best = changing.tables["memory"].sort("shared_hours")["memory_days"][-1]
    assert best <= 30
    assert b"learner-" not in pickle.dumps(steady.model)


def test_learners_without_habits_get_the_population():
    rng = np.random.default_rng(0)
    data = tables(rng.integers(0, 200, 5000), rng.integers(0, 280, 5000), rng.choice([9, 19, 19, 19], 5000), ["new"])
    times = fit_send_times(data, AS_OF, TimingSettings()).model.predict(data, AS_OF)["send_times"]
    evenings = times["probabilities"].list.gather(list(range(6, 56, 8))).list.sum()
    assert evenings.to_numpy() == pytest.approx(0.75, abs=0.06)
    assert times.filter(learner_id="new").select("start_hour", "visits").row(0) == (18, 0)


@pytest.mark.parametrize("slots", [1, 8, 24])
def test_one_visit_is_enough_for_a_distribution(slots):
    data = tables([0], [279], [20])
    report = fit_send_times(data, AS_OF, TimingSettings(slots_per_day=slots))
    (probabilities,) = report.model.predict(data, AS_OF)["send_times"]["probabilities"]
    assert (len(probabilities), probabilities.sum(), report.validation) == (7 * slots, pytest.approx(1), None)
    assert probabilities.min() > 0.1 / len(probabilities)


def test_dates_alone_give_a_reason():
    data = tables([0], [0], [0])
    data["visits"] = data["visits"].with_columns(local_started_at=pl.lit(None, pl.Datetime))
    with pytest.raises(NotEnoughData, match="clock times"):
        fit_send_times(data, AS_OF, TimingSettings())


@pytest.mark.parametrize(("wrong", "message"), [({"slots_per_day": 5}, "divide 24"), ({"medium_from": 0.9}, "rise")])
def test_impossible_settings_are_refused(wrong, message):
    with pytest.raises(ValidationError, match=message):
        TimingSettings(**wrong)
