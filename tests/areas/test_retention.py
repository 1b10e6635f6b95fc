import json
from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from learnloop.home.status import read_statuses
from tests.support.planted_retention import CHECK_VALUES, HIGH_END, REGULAR

AS_OF = date(2007, 7, 1)
SURVIVORS = {"high_end": HIGH_END, "regular": REGULAR}


def term(learner, plan, starts, ends, **more):
    return {
        "learner_id": f"{plan}-{learner}",
        "plan": plan,
        "starts_at": starts,
        "ends_at": ends,
        "price": 100.0,
    } | more


def contracts():
    """One business with a plan for each case, since plans are fitted apart."""
    for plan, survivors in SURVIVORS.items():
        for year, count in enumerate(survivors, 2000):
            yield from (term(n, plan, date(year, 1, 1), date(year + 1, 1, 1)) for n in range(count))
    for n in range(20):
        yield term(n, "young", date(2007, 1, 1), date(2008, 1, 1), ended_at=date(2007, 1, 20) if n < 3 else None)
    for n in range(110):
        month = 1 if n < 10 else 2
        yield term(n, "uneven", date(2007, month, 1), date(2007, month + 1, 1))
    yield from (term(n, "uneven", date(2007, 2, 1), date(2007, 3, 1)) for n in range(2))
    for n in range(10):
        left = {0: date(2007, 5, 3), 1: date(2007, 5, 10), 2: date(2007, 6, 28)}.get(n)
        yield term(n, "course", date(2007, 5, 1), date(2007, 9, 1), renews=False, ended_at=left)
        yield term(n, "open", date(2007, 5, 1), None, ended_at=left, price=None)


@pytest.fixture(scope="module")
def home(run_tables):
    return run_tables({"contracts": list(contracts())}, AS_OF, only=["retention"])


@pytest.fixture(scope="module")
def curves(home, read_table):
    return read_table(home, "retention_curves")


def test_the_pipeline_gives_the_published_fits_and_forecasts(home, read_table, curves):
    fits, errors = read_table(home, "retention_fits"), {}
    for plan, models in CHECK_VALUES.items():
        actual = pl.Series(SURVIVORS[plan][8:]) / 1000
        for model, (parameters, log_likelihood, error) in models.items():
            for row in fits.filter(plan=plan, model=model).to_dicts():
                assert list(json.loads(row["parameters"]).values()) == pytest.approx(parameters, abs=1e-4)
                assert row["log_likelihood"] == pytest.approx(log_likelihood, abs=0.01)
            later = curves.filter(pl.col("period").is_between(8, 12), plan=plan, cohort="all", model=model)
            assert 100 * (later["survival"] / actual - 1).abs().mean() == pytest.approx(error, abs=0.051)
            errors |= {plan: error} if later["is_selected"].all() else {}
    assert (errors["high_end"] + errors["regular"]) / 2 < 2.2
    eighth = curves.filter(plan="high_end", cohort="all", model="beta_geometric", period=8)
    assert eighth["residual_lifetime"].item() == pytest.approx(7.530, abs=5e-4)
    assert fits.filter(plan="regular")["cohort"].unique().sort().to_list() == ["2000-01", "all"]


def test_an_annual_plan_seen_for_six_months_has_faced_no_renewal(home, curves):
    assert curves.filter(plan="young").is_empty()
    notes = [note for status in read_statuses(home) for note in status.notes]
    assert any(note.startswith("young: no renewal has been faced") for note in notes)


def test_cohorts_are_pooled_by_their_counts(curves):
    first = curves.filter(plan="uneven", model="kaplan_meier", period=1)
    assert dict(first.select("cohort", "survival").rows()) == pytest.approx(
        {"2007-01": 0.2, "2007-02": 0, "all": 2 / 110}
    )


@pytest.mark.parametrize(("plan", "weeks"), [("course", 8), ("open", 6)])
def test_fixed_and_open_ended_terms_get_a_weekly_curve_of_decided_weeks(curves, plan, weeks):
    observed = curves.filter(plan=plan, cohort="all", model="kaplan_meier")
    assert observed["survival"].to_list() == pytest.approx([1, 0.9] + [0.8] * (weeks - 1))
    assert curves.filter("is_selected", plan=plan, cohort="all")["period"].max() >= 12


def test_the_ledger_closes_on_the_subscribers_that_are_valued(home, read_table):
    ledger = read_table(home, "subscriber_ledger")
    assert ledger["opening"].to_list() == [0, *ledger["closing"][:-1]]
    assert ledger["closing"][-1] == read_table(home, "subscriber_value").height == 491 + 241 + 17 + 7 + 8
    assert ledger["undecided"][-1] == 1


def test_a_past_snapshot_equals_a_run_on_that_day(home, run_tables, read_table):
    day = AS_OF - timedelta(weeks=5)
    then = run_tables({"contracts": list(contracts())}, day, only=["retention"])
    now = read_table(home, "retention_snapshots")
    assert_frame_equal(now.filter(day=day), read_table(then, "retention_snapshots").filter(day=day))
    in_spells = read_table(home, "learner_snapshots").filter(pl.col("contract_state").is_in(["paid", "grace"]))
    assert now.height == in_spells.height
    assert now.filter(day=day)["curve_hazard"].n_unique() == 5
