"""From the files to `experiment_results`."""

from datetime import date, datetime, timedelta

import polars as pl
import pytest

AS_OF = date(2025, 3, 1)
JANUARY, FEBRUARY = date(2025, 1, 1), date(2025, 2, 1)


def term(learner, starts, days=31, price=10.0):
    return {
        "learner_id": learner,
        "plan": "m",
        "starts_at": starts,
        "ends_at": starts + timedelta(days),
        "price": price,
    }


@pytest.fixture(scope="module")
def cases(run_tables):
    """One learner for each case."""
    morning, evening = datetime(2025, 1, 1, 9), datetime(2025, 1, 1, 17)
    assigned = [
        *[(name, "use", "new", evening) for name in ("before", "after", "day_14", "day_15", "unknown", "moved")],
        ("moved", "use", "control", datetime(2025, 1, 9)),
        ("quiet", "use", " Control", evening),
        ("recent", "use", "new", datetime(2025, 2, 16)),
        ("future", "use", "new", datetime(2025, 3, 1)),
        ("short_trial", "trial", "control", datetime(2025, 1, 1)),
        ("long_trial", "trial", "month", datetime(2025, 1, 1)),
        ("quick_buyer", "trial", "control", datetime(2025, 2, 1)),
        *[(name, "price", "control", datetime(2025, 1, 10)) for name in ("renews", "leaves")],
        ("in_grace", "price", "new", datetime(2025, 1, 25)),
    ]
    trials = {"short_trial": date(2025, 1, 8), "long_trial": date(2025, 1, 31), "quick_buyer": date(2025, 2, 8)}
    visits = [("before", morning), ("after", morning), ("after", evening + timedelta(hours=1))]
    visits += [("day_14", morning + timedelta(13)), ("day_15", morning + timedelta(14))]
    visits += [("recent", datetime(2025, 2, 20, 9))]
    tables = {
        "assignments": pl.DataFrame(assigned, ["learner_id", "experiment", "variant", "assigned_at"], orient="row"),
        "learners": [
            {"learner_id": name, "signed_up_at": JANUARY, "trial_ends_at": trials.get(name)}
            for name in {row[0] for row in assigned} - {"unknown"}
        ],
        "sessions": pl.DataFrame(visits, ["learner_id", "started_at"], orient="row"),
        "contracts": [
            term("short_trial", date(2025, 1, 8)),
            term("short_trial", date(2025, 2, 8)),
            term("long_trial", date(2025, 2, 3)),
            term("quick_buyer", date(2025, 2, 8)),
            *[term("renews", JANUARY), term("renews", FEBRUARY, price=12.0), term("leaves", JANUARY)],
            *[term("in_grace", date(2025, 1, 20)), term("in_grace", date(2025, 2, 20))],
        ],
    }
    return run_tables(tables, AS_OF, only=["experiments"])


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("active", {"before": 0, "after": 1, "day_14": 1, "day_15": 0, "unknown": 0, "recent": None}),
        ("converted", {"short_trial": 1, "long_trial": 1, "quick_buyer": None, "renews": None, "quiet": 0}),
        ("renewed", {"renews": 1, "leaves": 0, "in_grace": None, "short_trial": None}),
        ("revenue", {"short_trial": 20, "long_trial": 10, "renews": 12, "leaves": 0, "in_grace": None}),
    ],
)
def test_a_metric_counts_its_window_and_only_once_that_is_over(cases, read_table, metric, expected):
    found = dict(read_table(cases, "experiment_learners").select("learner_id", metric).rows())
    assert {name: found[name] for name in expected} == expected and "future" not in found


def test_results_count_first_arms_and_report_learners_in_two(cases, read_table):
    results = read_table(cases, "experiment_results")
    use = results.filter(experiment="use", metric="active").row(0, named=True)
    assert (use["learners"], use["control_learners"], use["learners_in_two_arms"]) == (6, 1, 1)
    assert use["effect"] == pytest.approx(2 / 6) and use["lower"] is None and "1 learner is in two" in use["warning"]
    assert results.filter(experiment="trial", metric="converted")["window_days"].item() == 45


def test_hillstroms_published_effects(datasets, run_tables, read_table):
    tables = {path.stem: pl.read_parquet(path) for path in (datasets / "hillstrom").glob("*.parquet")}
    attributes = 'intake.learner_attributes=["recency", "history", "mens", "womens"]'
    home = run_tables(tables, date(2008, 3, 20), only=["experiments"], overrides=[attributes])
    active = read_table(home, "experiment_results").filter(metric="active")
    assert active["effect"].to_list() == pytest.approx([0.0766, 0.0452], abs=0.003)
    assert active["verdict"].to_list() == ["helps", "helps"]
    # tea-tasting 1.14 gives these for the plain difference.
    assert active.select("unadjusted_lower", "unadjusted_upper").row(1) == pytest.approx(
        (0.0388935, 0.0515727), abs=1e-6
    )
    uplift = read_table(home, "uplift").filter(variant="womens", metric="active").join(tables["learners"], "learner_id")
    by_taste = dict(uplift.group_by("womens").agg(pl.col("effect").mean()).rows())
    assert len(uplift) == 64_000 and by_taste[1] > by_taste[0] + 0.04
