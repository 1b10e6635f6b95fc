from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from learnloop.home.status import read_statuses
from learnloop_ml.simulate.business import simulate

AS_OF = date(2025, 3, 10)


@pytest.fixture(scope="module")
def small():
    return simulate(3000, AS_OF, days=280)


@pytest.fixture(scope="module")
def home(small, run_tables):
    return run_tables(small.tables, AS_OF, only=["habits"])


def test_the_equations_find_the_simulated_business(small, home, read_table):
    curves, learners = read_table(home, "habit_curves"), read_table(home, "learner_habits")
    found = dict(read_table(home, "habit_parameters").filter(equation="session").select("parameter", "estimate").rows())

    assert set(curves["equation"]) == {"session", "game", "contract"}
    assert curves["effect"].is_between(curves["lower"], curves["upper"]).all()
    assert found["learner_sd"] == pytest.approx(small.truth.learner_sd, rel=0.1)
    assert 0.2 < found["habit_gain"] < 1.1
    assert len(learners) == 3000
    assert learners.join(small.traits, "learner_id").select(pl.corr("learner_effect", "motivation")).item() > 0.75
    assert 0.4 < learners.filter(next_choice="renewal")["p_any_plan"].mean() < 0.9
    keys = ["learner_id", "day"]
    assert read_table(home, "habit_snapshots")[keys].equals(read_table(home, "learner_snapshots")[keys].sort(keys))
    assert set(read_table(home, "habit_what_ifs")["scenario"]) == {"price"}
    withheld = next(each for each in read_statuses(home) if each.name == "habit_outputs").notes
    assert "Nothing is said of longer trials" in withheld[0]
    charts = [chart for status in read_statuses(home) if status.area == "habits" for chart in status.charts]
    assert len(charts) >= 9
    assert not any('"L0' in chart.figure_json for chart in charts)


def test_the_study_agrees_with_the_logs(small, home, read_table):
    learners, sessions, contracts = (small.tables[name] for name in ("learners", "sessions", "contracts"))
    finished = learners.filter(pl.col("trial_ends_at") <= AS_OF).with_row_index()
    trial_day = (pl.col("started_at").dt.date() - pl.col("signed_up_at")).dt.total_days()
    used = sessions.join(finished, "learner_id").with_columns(day=trial_day).filter(pl.col("day") < 15)
    came = np.zeros((len(finished), 15))
    came[used["index"].to_numpy(), used["day"].to_numpy()] = 1
    correlations = read_table(home, "trial_day_correlations").sort("trial_day", "other_day")["correlation"]
    is_settled = (finished["trial_ends_at"] < AS_OF - timedelta(14)).to_numpy()
    never_bought = ~finished["learner_id"].is_in(contracts["learner_id"].implode()).to_numpy()
    others = read_table(home, "trial_usage_by_plan").filter(pl.col("plan").is_null())

    assert correlations.to_numpy().reshape(15, 15)[1:, 1:] == pytest.approx(np.corrcoef(came[:, 1:].T))
    assert correlations[:15].null_count() == 15
    assert others["mean_active_days"].item() == pytest.approx(came[is_settled & never_bought].sum(axis=1).mean())
    assert read_table(home, "trial_counts")["trials"].sum() == 3000
    assert read_table(home, "subscription_counts")["new_subscriptions"].sum() == contracts["learner_id"].n_unique()
    assert read_table(home, "weekly_hours")["visits"].sum() == len(read_table(home, "visits"))


def test_occasions_of_a_few_learners_and_no_model(run_tables, read_table):
    start = date(2024, 1, 1)

    def day(number):
        return start + timedelta(number)

    terms = [
        ("early", "monthly", 15, 45),
        ("early", "annual", 40, 405),
        ("back", "monthly", 20, 50),
        ("back", "monthly", 100, 130),
    ]
    tables = {
        "learners": [
            {"learner_id": name, "signed_up_at": start, "trial_ends_at": day(15)} for name in ("early", "back", "never")
        ],
        "contracts": [
            {"learner_id": name, "plan": plan, "starts_at": day(first), "ends_at": day(last)}
            for name, plan, first, last in [*terms, ("unlisted", "monthly", 110, 140)]
        ],
        "sessions": [{"learner_id": "never", "started_at": day(number)} for number in (0, 15)],
    }
    home = run_tables(tables, day(135), only=["habits"])
    occasions = read_table(home, "choice_occasions").sort("day").with_columns((pl.col("day") - start).dt.total_days())

    def faced(name):
        columns = ["day", "kind", "current_plan", "chosen_plan", "past_contracts", "days_since_contract"]
        return occasions.filter(pl.col("kind") != "sign_up", learner_id=name).select(columns).rows()

    assert faced("early") == [
        (15, "trial_end", None, "monthly", 0, None),
        (45, "renewal", "monthly", "annual", 1, 0),
        (135, "renewal", "annual", None, 2, 0),
    ]
    assert faced("back") == [
        (15, "trial_end", None, "monthly", 0, None),
        (50, "renewal", "monthly", None, 1, 0),
        (65, "lapsed", None, None, 1, 15),
        (95, "lapsed", None, "monthly", 1, 45),
        (135, "renewal", "monthly", None, 2, 0),
    ]
    assert [row[:2] for row in faced("never")] == [(15, "trial_end"), (30, "later")]
    assert occasions.filter(learner_id="never", kind="trial_end")["recency"].item() == 15
    assert occasions.filter(learner_id="unlisted")["day"].to_list() == [135]
    assert not (home.outputs / "habit_curves.parquet").exists()
    assert "it needs 20 learners" in next(each for each in read_statuses(home) if each.name == "habit_outputs").reason
