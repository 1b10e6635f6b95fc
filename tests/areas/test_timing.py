import pickle
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest

from learnloop_ml.core.metrics import log_loss
from learnloop_ml.simulate.business import simulate

AS_OF = date(2025, 3, 10)


@pytest.fixture(scope="module")
def longer():
    """A business that goes on for a month after the as-of day."""
    return simulate(2000, AS_OF + timedelta(30), days=300).tables


def test_timing_on_a_simulated_business(longer, run_tables, read_table):
    home = run_tables(longer, AS_OF, only=["timing"])
    active, known = read_table(home, "active_days"), read_table(home, "learners")
    history = active.group_by("learner_id").agg(first=pl.col("day").min(), last=pl.col("day").max())
    later = longer["sessions"].select("learner_id", day=pl.col("started_at").dt.date()).filter(pl.col("day") >= AS_OF)
    scored = (
        read_table(home, "reengagement")
        .join(history, on="learner_id", how="full", coalesce=True)
        .join(later.group_by("learner_id").agg(back=pl.col("day").min()), on="learner_id", how="left")
        .with_columns(is_back=(pl.col("back") < AS_OF + timedelta(7)).fill_null(False))
    )

    assert scored["p_active_7d"].null_count() == scored["first"].null_count() == 0
    assert scored["p_active_7d_before"].is_null().equals(scored["first"] >= AS_OF - timedelta(14))
    blind = log_loss(scored["is_back"], [scored["is_back"].mean()] * len(scored))
    assert log_loss(scored["is_back"], scored["p_active_7d"]) < 0.6 * blind
    assert (scored["p_return"] >= scored["p_active_7d"]).all()
    assert scored["p_return"].mean() == pytest.approx(scored["back"].is_not_null().mean(), rel=0.2)
    assert 0 < scored.filter(pl.col("last") < AS_OF - timedelta(90))["p_active_7d"].mean() < 0.02
    by_level = scored.group_by("engagement_level").agg(pl.col("is_back").mean()).sort("is_back")
    assert by_level["engagement_level"].to_list() == ["dormant", "low", "medium", "high"]

    assert set(read_table(home, "send_times")["learner_id"]) == set(known["learner_id"])
    assert read_table(home, "hawkes_fits")["learner_id", "p_return"].equals(
        scored["learner_id", "p_return"].sort("learner_id")
    )
    snapshots = read_table(home, "learner_snapshots").filter(pl.col("past_active_days") > 0)
    assert set(read_table(home, "timing_snapshots")[:, :2].rows()) == set(snapshots["learner_id", "day"].rows())
    model = pickle.dumps(pickle.loads((home.models / "reengagement_model.pickle").read_bytes()))
    assert not any(learner.encode() in model for learner in known["learner_id"])


def test_send_times_follow_each_learners_own_clock(run_tables, read_table):
    zones = {"tokyo": "Asia/Tokyo", "chicago": "America/Chicago"}
    sundays = [datetime(2024, 9, 1, 22, 30, tzinfo=UTC) + timedelta(weeks=week) for week in range(27)]
    tables = {
        "learners": [{"learner_id": name, "signed_up_at": date(2024, 9, 1), "timezone": zones[name]} for name in zones],
        "sessions": [{"learner_id": name, "started_at": moment} for name in zones for moment in sundays],
    }
    times = read_table(run_tables(tables, AS_OF, only=["timing"]), "send_times")
    assert times["learner_id", "weekday", "start_hour"].rows() == [("chicago", 7, 15), ("tokyo", 1, 6)]


def test_tied_dates_get_a_stable_fit_and_no_send_times(run_tables, read_table):
    sessions = [{"learner_id": "a", "started_at": date(2025, 3, day)} for day in (1, 1, 1, 2)]
    home = run_tables({"sessions": sessions}, AS_OF, only=["timing"])
    fit = read_table(home, "hawkes_fits").row(0, named=True)
    assert (fit["visits"], fit["is_own_fit"]) == (2, False)
    assert 0 < fit["branching"] < 1
    assert 0 < read_table(home, "reengagement")["p_active_7d"].item() < 1
    assert not (home.outputs / "send_times.parquet").exists()
