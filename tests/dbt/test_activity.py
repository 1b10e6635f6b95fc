"""Visits, the daily table, snapshots and labels."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

pytestmark = pytest.mark.xdist_group("activity")

AS_OF = date(2025, 6, 2)
CAIRO = ZoneInfo("Africa/Cairo")
ZONE = ['timezone="Africa/Cairo"']
RANDOM_DAYS = sorted({date(2024, 6, 1) + timedelta(int(n**2)) for n in np.random.default_rng(0).uniform(0, 17, 70)})


def session(learner, *clock, score=None):
    return {"learner_id": learner, "started_at": datetime(*clock), "score": score}


@pytest.fixture(scope="module")
def table(run_tables, read_table):
    sessions = [
        session("night_owl", 2025, 3, 1, 23, 45),
        session("night_owl", 2025, 3, 2, 0, 1),
        session("night_owl", 2025, 3, 2, 0, 31),
        # Cairo's clocks skip from midnight to one on 25 April.
        session("cairo", 2025, 4, 24, 23, 30),
        session("cairo", 2025, 4, 25, 1, 15),
        session("cairo", 2025, 4, 25, 23, 30),
        session("at_the_cut", 2025, 5, 20, 12),
        session("at_the_cut", 2025, 5, 26, 0, 0),
        session("at_the_cut", 2025, 6, 2, 0, 0),
        session("idle", 2020, 1, 1, 12),
        session("joined_yesterday", 2025, 6, 1, 12),
        *(session("random", day.year, day.month, day.day, 12, score=day.day / 4) for day in RANDOM_DAYS),
    ]
    home = run_tables({"sessions": sessions}, AS_OF, ["features"], ZONE)
    return lambda name, learner: read_table(home, name).filter(learner_id=learner)


def test_a_visit_may_cross_midnight_and_ends_at_the_gap(table):
    assert table("visits", "night_owl").sort("started_at")["events"].to_list() == [2, 1]


def test_days_are_local_when_the_clocks_change(table):
    assert table("active_days", "cairo").sort("day").select("day", "sessions").rows() == [
        (date(2025, 4, 24), 1),
        (date(2025, 4, 25), 2),
    ]
    for utc, local in table("visits", "cairo").select("started_at", "local_started_at").rows():
        assert utc.replace(tzinfo=UTC).astimezone(CAIRO).replace(tzinfo=None) == local


def test_an_event_at_a_cut_is_a_label_and_no_feature(table):
    day = pl.col("day") == date(2025, 5, 26)
    assert table("learner_snapshots", "at_the_cut").filter(day)["past_active_days"].item() == 1
    assert table("snapshot_labels", "at_the_cut").filter(day)["is_active_7d"].item()
    assert table("active_days", "at_the_cut").height == 2


def test_a_learner_who_joined_yesterday_has_no_label(table):
    assert table("new_learner_labels", "joined_yesterday")["has_churned"].to_list() == [None]
    assert table("new_learner_labels", "idle")["has_churned"].to_list() == [True]


def test_an_idle_learner_adds_no_rows_but_still_has_a_state(table):
    assert table("learner_days", "idle").height == 32
    state = table("learner_snapshots", "idle").row(by_predicate=pl.col("day") == AS_OF, named=True)
    assert (state["days_since_activity"], state["attendance_30d"]) == ((AS_OF - date(2020, 1, 1)).days, 0)


@pytest.mark.parametrize("name", ["learner_days", "learner_snapshots"])
def test_features_equal_a_plain_reading_of_earlier_days(table, name):
    rows = table(name, "random").filter(pl.col("day") > RANDOM_DAYS[0])
    assert rows.height > 30
    for row in rows.iter_rows(named=True):
        ago = np.array([(row["day"] - day).days for day in RANDOM_DAYS if day < row["day"]])
        scores = np.array([day.day / 4 for day in RANDOM_DAYS[: len(ago)]])
        assert row["days_since_activity"] == ago[-1]
        assert row["latest_streak"] == np.sum(ago[::-1] == ago[-1] + np.arange(len(ago)))
        assert row["usage_stock"] == pytest.approx(np.sum(0.5 ** ((ago - 1) / 14)), rel=1e-5)
        for days in (7, 30):
            assert row[f"attendance_{days}d"] == pytest.approx(np.sum(ago <= days) / days)
            assert row[f"score_{days}d"] == (pytest.approx(scores[ago <= days].mean()) if ago[-1] <= days else None)
