import pickle
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.timing.hawkes import Hawkes
from learnloop_ml.timing.histories import EventLog
from learnloop_ml.timing.processes import fit_processes
from learnloop_ml.timing.settings import TimingSettings
from learnloop_ml.timing.snapshots import timing_snapshots
from tests.support.planted_visits import draw_histories

START, AS_OF = date(2024, 1, 1), date(2024, 1, 1) + timedelta(200)


@pytest.fixture(scope="module")
def visits():
    histories = draw_histories(Hawkes.alike(300, np.random.default_rng(0).gamma(2, 0.04, 300), [0.5], [1]), 200)
    started_at = pl.lit(START).cast(pl.Datetime) + pl.duration(seconds=pl.lit((histories.times * 86400).astype(int)))
    ids = pl.DataFrame({"learner_id": [f"learner-{number}" for number in np.repeat(range(300), histories.counts)]})
    return ids.with_columns(started_at=started_at, day=started_at.dt.date(), has_time=True).lazy()


@pytest.mark.parametrize(("has_time", "form"), [(True, "continuous"), (False, "daily")])
def test_hawkes_beats_poisson_on_clustered_visits(visits, has_time, form):
    tables = {"visits": visits.with_columns(has_time=has_time)}
    report = fit_processes(tables, AS_OF, TimingSettings())
    assert report.parameters["form"] == form
    assert report.score(report.winner) > 1.1 > report.score("poisson") == 1
    assert report.validation.evaluate(report.validation.model) == report.score(report.winner)
    assert report.evidence.lead > 4
    assert report.evidence.score == pytest.approx(report.score(report.winner), rel=0.05)
    distances = {each.name: each.metrics["rescaling_distance"] for each in report.candidates}
    assert distances["pooled_hawkes"] < distances["poisson"] / 3
    assert b"learner-" not in pickle.dumps(report.model)

    fits = report.model.predict(tables, AS_OF)["hawkes_fits"]
    own, pooled = fits.filter("is_own_fit"), fits.filter(~pl.col("is_own_fit"))
    assert pooled["visits"].max() < 20 <= own["visits"].min()
    assert own["gain_over_poisson"].min() > -1e-3
    assert pooled["decay_1"].unique().to_list() == [report.parameters["decay_1"]]


def test_a_class_that_left_long_ago_and_one_late_visitor_give_no_score(visits):
    last_year = datetime(2027, 1, 1, 9)
    staff = pl.LazyFrame(
        {"learner_id": "learner-0", "started_at": last_year, "day": last_year.date(), "has_time": True}
    )
    report = fit_processes({"visits": pl.concat([visits, staff])}, date(2027, 1, 2), TimingSettings())
    assert (report.winner, report.score(report.winner), report.evidence) == ("pooled_hawkes", None, None)
    assert "Too few learners came back" in report.notes[0]


def test_more_kernels_on_request(visits):
    model = fit_processes({"visits": visits}, AS_OF, TimingSettings(kernels=2)).model
    fits = model.predict({"visits": visits}, AS_OF)["hawkes_fits"]
    assert (fits["decay_1"] >= fits["decay_2"]).all()
    assert (fits["branching_1"] + fits["branching_2"]).to_numpy() == pytest.approx(fits["branching"].to_numpy())


def test_a_history_runs_from_the_first_visit_to_local_midnight():
    moments = [datetime(2024, 1, 1, 5), datetime(2024, 1, 1, 5), datetime(2024, 1, 2, 17), datetime(2024, 1, 3, 6)]
    events = pl.LazyFrame({"learner_id": "a", "started_at": moments}).with_columns(day=pl.col("started_at").dt.date())
    rows = pl.DataFrame({"learner_id": ["a"], "day": [date(2024, 1, 3)]})
    for zone, times, end in [("America/New_York", [0, 1.5], 2), (None, [0, 1], 1)]:
        history = EventLog(events, zone).before(rows)
        assert history.times[history.starts[0] : history.stops[0]] == pytest.approx(times)
        assert history.ends == pytest.approx([end])


def test_single_visits_are_not_enough(visits):
    with pytest.raises(NotEnoughData, match="more than once"):
        fit_processes({"visits": visits.unique("learner_id")}, AS_OF, TimingSettings())


@pytest.mark.parametrize("days", [3, 20, 90])
def test_a_snapshot_depends_on_earlier_days_alone(visits, days):
    cut, active = START + timedelta(days), visits.select("learner_id", "day").unique()
    mornings = pl.LazyFrame({"day": pl.date_range(START, AS_OF, eager=True)})
    rows = active.group_by("learner_id").agg(first=pl.col("day").min()).join(mornings, how="cross")
    rows = rows.with_columns(past_active_days=(pl.col("first") < pl.col("day")).cast(int)).sort("learner_id", "day")

    whole = timing_snapshots({"active_days": active, "learner_snapshots": rows})
    then = timing_snapshots(
        {"active_days": active.filter(pl.col("day") < cut), "learner_snapshots": rows.filter(pl.col("day") <= cut)}
    )
    assert then["hawkes_p_return"].n_unique() > 1
    assert then.equals(whole.filter(pl.col("day") <= cut))
