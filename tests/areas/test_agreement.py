"""One answer to each question: through a whole run, and in the check that guards it."""

from datetime import date

import polars as pl
import pytest

from learnloop.areas.operations.agreement import AGREEMENT, agreement, rules
from learnloop.home.status import read_status
from learnloop_ml.churn.outputs import with_curves

DAY = date(2025, 1, 6)


def test_a_whole_run_gives_one_answer_to_each_question(simulated_home, read_table):
    table = read_table(simulated_home, "agreement")
    assert len(table) == len(rules(30))
    assert table["compared"].min() > 10
    assert table["disagreeing"].sum() == 0
    assert read_status(simulated_home, "check_agreement").warnings == []


def test_those_who_stay_and_those_who_go_add_up(simulated_home, read_table):
    risk, forecast = (read_table(simulated_home, name) for name in ("subscriber_risk", "subscriber_forecast"))
    # The forecast's first month has 31 days.
    assert len(risk) - forecast["subscribers"][0] == pytest.approx(risk["p_gone_30d"].sum(), rel=0.1)


@pytest.mark.parametrize(
    ("name", "column", "broken"),
    [
        ("subscriber_value", "p_renew", 1),
        ("trial_conversion", "p_convert", 1),
        ("subscriber_risk", "p_not_renew", 2),
        ("subscriber_risk", "p_gone_30d", 1),
        ("learner_habits", "p_any_plan", 3),
        ("reengagement", "p_active_7d", 1),
        ("reengagement", "p_return", 2),
    ],
)
def test_the_check_catches_a_second_answer(simulated_home, read_table, name, column, broken):
    tables = {each: read_table(simulated_home, each).lazy() for each in AGREEMENT.optional_reads}
    tables[name] = tables[name].with_columns(pl.col(column) / 4)
    assert (agreement(tables, 30)["disagreeing"] > 0).sum() == broken


def test_the_curves_give_the_level_of_a_plan_that_has_faced_no_renewal():
    ids = ["old", "keen", "idle", "asked"]
    renewals = pl.DataFrame({"learner_id": ids, "chance": [0.2, 0.1, 0.3, 0.9]})
    snapshots = {"plan": ["monthly", *["annual"] * 3], "has_asked_to_cancel": [False, False, False, True]}
    tables = {
        "curve_renewals": pl.LazyFrame({"learner_id": ids, "p_renew": 0.5, "is_assumed": [False, True, True, True]}),
        "subscriber_snapshots": pl.LazyFrame({"learner_id": ids, "day": DAY, "contract_state": "paid", **snapshots}),
    }
    old, keen, idle, asked = with_curves(renewals, tables, DAY, is_base_rate=False)["chance"]
    assert (old, (keen + idle) / 2, asked) == pytest.approx((0.2, 0.5, 0.9))
    assert keen < 0.4 < 0.6 < idle
    assert with_curves(renewals, tables, DAY, is_base_rate=True)["chance"].to_list() == [0.5] * 4
