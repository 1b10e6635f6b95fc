"""The churn and segments areas through the pipeline, and the proof that their features see no future."""

import shutil
from collections import defaultdict
from datetime import date, timedelta
from itertools import combinations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from learnloop.dbt.build import build_features
from learnloop.dbt.project import Project
from learnloop.home.store import open_last_run
from learnloop_ml.churn.subscribers import snapshots
from learnloop_ml.simulate.business import simulate

pytestmark = pytest.mark.xdist_group("churn")

AS_OF = date(2025, 3, 10)
CUT_DAYS = [AS_OF - timedelta(weeks=weeks) for weeks in (8, 17)]
QUICK = ["churn.network_steps=0"]
MARTS = ["new_learner_days", "new_learner_snapshots", "subscriber_snapshots"]
HAPPENED_AT = {
    "learners": "signed_up_at",
    "contracts": "starts_at",
    "sessions": "started_at",
    "launches": "launched_at",
    "links": "created_at",
}


@pytest.fixture(scope="module")
def logs():
    tables = simulate(1500, AS_OF, days=200).tables
    learners = tables["learners"].join(tables["contracts"], "learner_id", "anti")["learner_id"]
    edge_cases = pl.DataFrame(
        {
            "learner_id": learners[:3],
            "plan": ["course", "monthly", "course"],
            "starts_at": [AS_OF - timedelta(30)] * 3,
            "ends_at": [AS_OF, AS_OF - timedelta(5), AS_OF - timedelta(1)],
            "renews": [False, True, False],
        }
    )
    tables["contracts"] = pl.concat([tables["contracts"].with_columns(renews=True), edge_cases], how="diagonal")
    return {name: tables[name] for name in HAPPENED_AT}


@pytest.fixture(scope="module")
def home(logs, run_tables):
    return run_tables(logs, AS_OF, ["churn", "segments"], QUICK)


def cut_at(logs, day):
    def past(column):
        return pl.col(column).cast(pl.Datetime).dt.replace_time_zone(None) < day

    return {
        name: table.filter(past(HAPPENED_AT[name])).with_columns(
            pl.when(past(column)).then(column) for column in ("ended_at", "cancel_requested_at") if column in table
        )
        for name, table in logs.items()
    }


def build(home, models):
    settings = home.settings(QUICK)
    build_features(Project(home, settings), open_last_run(home), settings, models)


@pytest.fixture(scope="module")
def cut_homes(logs, run_tables):
    """The first has the other areas' features too."""
    first, second = CUT_DAYS
    homes = {
        first: run_tables(cut_at(logs, first), first, ["churn"], QUICK),
        second: run_tables(cut_at(logs, second), second, ["features"], QUICK),
    }
    build(homes[second], MARTS)
    return homes


def assert_same_snapshots(whole, cut, day):
    expected = cut.filter(day=day).sort("learner_id")
    assert len(expected) > 10
    assert_frame_equal(whole.filter(day=day).sort("learner_id"), expected)


@pytest.mark.parametrize("day", CUT_DAYS)
@pytest.mark.parametrize("name", ["subscriber_snapshots", "new_learner_snapshots"])
def test_a_snapshot_equals_one_built_from_logs_cut_at_its_day(home, cut_homes, read_table, name, day):
    assert_same_snapshots(read_table(home, name), read_table(cut_homes[day], name), day)


def test_the_retention_and_timing_features_see_no_future_either(home, cut_homes, read_table):
    def features(source):
        names = ["subscriber_snapshots", "retention_snapshots", "timing_snapshots"]
        return snapshots({name: read_table(source, name).lazy() for name in names}, "early_exit").collect()

    assert {"retention_curve_hazard", "timing_hawkes_p_return"} <= set(features(home).columns)
    assert_same_snapshots(features(home), features(cut_homes[CUT_DAYS[0]]), CUT_DAYS[0])


def test_the_comparison_catches_a_planted_leak(cut_homes, read_table, monkeypatch, new_home, tmp_path):
    """The usage totals are made to include the snapshot's own day."""
    honest_manifest = Project.fresh_manifest

    def leaky_manifest(project):
        manifest = honest_manifest(project)
        node = manifest.nodes["model.learnloop.subscriber_snapshots"]
        node.raw_code = node.raw_code.replace("days_back > running_totals.day", "days_back >= running_totals.day")
        return manifest

    monkeypatch.setattr(Project, "fresh_manifest", leaky_manifest)
    leaky = []
    for day in CUT_DAYS:
        copy = new_home(shutil.copytree(cut_homes[day].root, tmp_path / str(day)))
        build(copy, ["subscriber_snapshots"])
        leaky.append(read_table(copy, "subscriber_snapshots"))
    with pytest.raises(AssertionError, match="active_days_total"):
        assert_same_snapshots(*leaky, CUT_DAYS[1])


def test_everyone_in_an_undecided_spell_has_a_risk(home, logs, read_table):
    risk, spells = (read_table(home, name) for name in ("subscriber_risk", "spells"))
    assert set(risk["learner_id"]) == set(spells.filter(pl.col("decided_on").is_null())["learner_id"])
    assert risk["p_leave_30d"].null_count() == risk["reasons"].null_count() == 0
    ends_today, overdue, completed = (risk.filter(learner_id=name) for name in logs["contracts"]["learner_id"][-3:])
    assert ends_today["p_not_renew"].to_list() == [None]
    assert overdue["p_not_renew"].item() > 0.5 > overdue["p_leave_30d"].item()
    assert completed.is_empty()


def test_trials_and_new_learners_are_scored_and_typed(home, logs, read_table):
    def signed_up(first, last):
        days = pl.col("signed_up_at").is_between(AS_OF - timedelta(first), AS_OF - timedelta(last))
        return set(logs["learners"].filter(days)["learner_id"])

    trials = read_table(home, "trial_conversion")
    assert set(trials["learner_id"]) == signed_up(14, 1)
    assert set(read_table(home, "new_learner_risk")["learner_id"]) == signed_up(7, 1)
    assert set(read_table(home, "learner_types")["learner_id"]) == signed_up(200, 14)
    usage = trials.join(read_table(home, "trial_summaries"), "learner_id")
    assert usage.select(pl.corr("p_convert", "active_days")).item() > 0.5


def test_networks_equal_a_count_by_hand_on_each_day(home, logs, read_table):
    days = read_table(home, "new_learner_days").join(logs["learners"], "learner_id")
    days = days.with_columns(day=pl.col("signed_up_at") + pl.duration(days=pl.col("day_number") - 1))
    for day in CUT_DAYS:
        friends = defaultdict(set)
        for one, other in logs["links"].filter(pl.col("created_at") <= day).select("learner_id", "other_id").rows():
            friends[one].add(other)
            friends[other].add(one)
        degrees = [len(each) for each in friends.values()]
        core = {name for name, own in friends.items() if sum(d >= len(own) for d in degrees) <= 0.1 * len(degrees)}
        rows = days.filter(day=day)
        assert rows["friend_density"].max() > 0 and rows["core_share"].max() > 0
        for row in rows.iter_rows(named=True):
            own = friends[row["learner_id"]]
            closed = [b in friends[a] for a, b in combinations(own, 2)]
            expected = len(own), sum(closed) / max(len(closed), 1), len(own & core) / max(len(own), 1)
            assert (row["friends"], row["friend_density"], row["core_share"]) == pytest.approx(expected)
