import pickle
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from learnloop_ml.retention.curve import Curve
from learnloop_ml.retention.families import GEOMETRIC
from learnloop_ml.retention.model import RetentionModel
from learnloop_ml.retention.plans import PlanModel
from learnloop_ml.retention.selection import Selection
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shifts import no_shifts
from learnloop_ml.retention.signals import Signals
from learnloop_ml.retention.snapshots import snapshot_hazards
from learnloop_ml.retention.training import fit_retention
from tests.support.planted_retention import cohort_counts, library_tables, month

AS_OF = date(2022, 1, 20)
COUNTS = cohort_counts(0, size=100)


def predict(subscribers, unit="renewal", moves=(), risks=None, **settings):
    """With a known chance of 0.2 of leaving at each opportunity."""
    tables = library_tables(COUNTS, AS_OF, subscribers)
    curve = Curve(GEOMETRIC, np.array([logit(0.2)]), np.zeros((1, 1)), 0.0)
    plan = PlanModel(Selection({"geometric": curve}, "geometric", {}), no_shifts(curve), 1, term_months=1.0)
    signals = Signals.fit(tables["renewal_signals"].collect())
    moves = pl.DataFrame(moves) if moves else tables["plan_moves"].collect()
    plans = {("monthly", unit): plan, ("annual", unit): plan}
    return RetentionModel(plans, signals, moves, RetentionSettings(**settings)).predict(tables, AS_OF, risks)


def test_a_known_curve_gives_binomial_forecasts():
    forecast, staying = predict([{}] * 400)["subscriber_forecast"], 0.8 ** np.arange(1, 13)
    assert forecast["month"][[0, -1]].to_list() == [AS_OF, date(2022, 12, 20)]
    assert forecast["subscribers"].to_numpy() == pytest.approx(400 * staying)
    assert forecast["cumulative_revenue"].to_numpy() == pytest.approx(4000 * staying.cumsum())
    margin = 1.6449 * np.sqrt(400 * staying * (1 - staying))
    assert forecast["revenue_upper"].to_numpy() == pytest.approx(10 * (400 * staying + margin), rel=1e-4)
    paid = 10 * (np.random.default_rng(0).geometric(0.2, 200_000) - 1).clip(max=12)
    assert forecast["cumulative_revenue_upper"][-1] == pytest.approx(
        400 * paid.mean() + 1.6449 * 20 * paid.std(), rel=5e-3
    )


def test_each_term_length_has_its_own_calendar():
    quarterly = {"term_months": 3.0, "term_days": 92, "paid_until": date(2022, 3, 1)}
    assert predict([quarterly])["subscriber_forecast"]["renewals"][:5].to_list() == pytest.approx([0, 0.8, 0, 0, 0.64])
    weekly = {"term_months": 7 / 30.4375, "term_days": 7}
    assert predict([weekly])["subscriber_forecast"]["subscribers"][0] == pytest.approx(0.8**5)


def test_fixed_terms_withdraw_weekly_and_then_complete():
    enrolment = {"unit": "week", "term_starts_on": AS_OF - timedelta(7), "period": 2, "paid_until": date(2022, 3, 1)}
    results = predict([enrolment], unit="week")
    assert results["subscriber_forecast"]["subscribers"][:2].to_list() == pytest.approx([0.8**4, 0])
    assert results["subscriber_forecast"]["revenue"].sum() == results["subscriber_value"]["residual_value"][0] == 0


def test_value_follows_the_discount_rate_and_the_margin():
    annual = {"term_months": 12.0, "term_days": 365, "paid_until": AS_OF + timedelta(146)}
    results = predict([annual], discount_rate=0.25, margin=0.5)
    value, lifetime = results["subscriber_value"].row(0, named=True), 0.8 / (1 - 0.8 / 1.25) / 1.25**0.4
    assert value["residual_lifetime"] == pytest.approx(lifetime, rel=1e-4)
    assert value["lifetime_value"] == pytest.approx(5 + 5 * lifetime, rel=1e-4)
    everyone = results["cohort_value"].filter(cohort="all").row(0, named=True)
    assert everyone["lifetime_value"] == pytest.approx(24 * 5 + value["lifetime_value"])


def test_those_who_change_plan_are_followed_to_the_new_one():
    upgrade = {"plan": "monthly", "next_plan": "annual", "next_unit": "renewal", "share": 0.25}
    results = predict([{}] * 100, moves=[upgrade | {"price": 90.0, "term_months": 12.0}], discount_rate=0.25)
    forecast = results["subscriber_forecast"][:2]
    assert forecast["renewals"].to_list() == pytest.approx([80, 48])
    assert forecast["subscribers"].to_list() == pytest.approx([80, 20 + 48])
    assert forecast["revenue"].to_list() == pytest.approx([60 * 10 + 20 * 90, 36 * 10 + 12 * 90])
    each_renewal = 0.75 * 10 + 0.25 * 90 / (1 - 0.8 / 1.25)
    expected = 0.8 * each_renewal / (1 - 0.6 / 1.25 ** (1 / 12))
    assert results["subscriber_value"]["residual_value"][0] == pytest.approx(expected, rel=1e-3)


def test_a_new_plan_borrows_a_curve_with_a_wider_interval():
    forecast = predict([{}] * 100 + [{"plan": "new"}] * 100)["plan_forecast"].filter(month=AS_OF)
    assert forecast.select("plan", "is_borrowed").rows() == [("monthly", False), ("new", True)]
    assert forecast["subscribers"].to_list() == pytest.approx([80, 80])
    assert forecast["subscribers_lower"][1] < 60 < forecast["subscribers_lower"][0]


def test_a_plan_that_has_faced_no_renewal_rests_on_the_stated_assumption_and_says_so():
    yearly = {"plan": "yearly", "term_months": 12.0, "term_days": 365, "price": 120.0}
    results = predict([{}] * 100 + [yearly] * 100, assumed_annual_renewal=0.4)
    own = results["plan_forecast"].filter(plan="yearly").row(0, named=True)
    assert (own["subscribers"], own["mrr"]) == pytest.approx((40, 400))
    assert own["is_assumed"] and not own["is_borrowed"]
    assert own["subscribers_lower"] < 15 and own["subscribers_upper"] > 65
    assert results["subscriber_forecast"]["assumed_share"][0] == pytest.approx(4800 / 5600)
    values = results["subscriber_value"]
    share = values.filter("is_assumed")["residual_value"].sum() / values["residual_value"].sum()
    assert results["cohort_value"].filter(cohort="all")["assumed_share"].item() == pytest.approx(share)


def test_one_leaver_does_not_make_the_curve_of_those_who_all_renewed():
    days = {"cohort": "2020-01", "due_on": month(3), "known_on": month(4), "unit": "renewal"}
    rows = [days | {"plan": "monthly", "period": period, "at_risk": 40, "leavers": 0} for period in range(1, 6)]
    rows += [days | {"plan": "legacy", "period": period, "at_risk": 1, "leavers": period // 3} for period in (1, 2, 3)]
    tables = library_tables(pl.DataFrame(rows), AS_OF, [{"period": 6}] * 40)
    results = fit_retention(tables, RetentionSettings()).model.predict(tables, AS_OF)
    assert 0.9 <= results["subscriber_value"]["p_renew"].min() < 0.999
    last = results["subscriber_forecast"].row(-1, named=True)
    assert last["subscribers_upper"] - last["subscribers_lower"] > 5


def test_a_subscribers_own_risk_takes_the_place_of_the_curve_for_one_renewal():
    results = predict([{}, {}], risks=pl.DataFrame({"learner_id": ["00000"], "p_not_renew": [0.6]}))
    values = results["subscriber_value"]
    assert values["p_renew"].to_list() == pytest.approx([0.4, 0.8])
    assert values["residual_value"][0] == pytest.approx(values["residual_value"][1] / 2)
    assert results["subscriber_forecast"]["mrr"][:2].to_list() == pytest.approx([12, 9.6])


def test_silence_in_the_grace_period_and_requests_to_cancel_count_as_they_did_before():
    history = [(True, 0, None, 7000), (True, 5, None, 1000), (False, None, -3, 1500), (False, None, None, 500)]
    signals = Signals.fit(
        pl.DataFrame(history, ["has_renewed", "renewal_day", "request_day", "decisions"], orient="row")
    )
    shift = signals.shift(np.array([-10, -1, 2, 6, -1]), np.array([False, False, False, False, True]))
    assert expit(logit(0.2) + shift) == pytest.approx([0.2, 500 / 8500, 500 / 1500, 1, 1], abs=3e-3)


def test_forecast_intervals_cover_what_then_happens():
    """Each history is followed by many futures, drawn from the true curve."""
    rng, as_of, covered = np.random.default_rng(0), month(12).replace(day=20), []
    for seed in range(30):
        past = cohort_counts(seed, size=60, cohorts=12)
        due = past.filter(due_on=month(12)).select(
            "cohort", pl.col("period") + 1, pl.col("at_risk") - pl.col("leavers")
        )
        subscribers = [{"cohort": c, "period": p, "paid_until": month(13)} for c, p, n in due.rows() for _ in range(n)]
        tables = library_tables(past, as_of, subscribers)
        forecast = fit_retention(tables, RetentionSettings()).model.predict(tables, as_of)["subscriber_forecast"]
        alive = np.tile(due["at_risk"].to_numpy(), (200, 1))
        for ahead, (lower, upper) in enumerate(forecast.select("subscribers_lower", "subscribers_upper").rows()):
            alive = rng.binomial(alive, 1 - expit(-1) / (1 + np.exp(-1.2) * (due["period"].to_numpy() + ahead - 1)))
            covered.append((lower <= alive.sum(axis=1)) & (alive.sum(axis=1) <= upper))
    print(f"forecasts cover {np.mean(covered):.3f}")
    assert 0.85 <= np.mean(covered) <= 0.95


def test_the_model_names_no_learner_and_its_trial_prefers_the_better_curve():
    tables = library_tables(cohort_counts(0), AS_OF, [{"learner_id": "someone"}])
    report = fit_retention(tables, RetentionSettings())
    assert b"someone" not in pickle.dumps(report.model)
    assert report.score(report.winner) < report.score(report.baseline)
    validation, plans = report.validation, report.validation.model.plans.items()
    flat = {clock: replace(plan, selection=replace(plan.selection, selected="geometric")) for clock, plan in plans}
    assert validation.evaluate(validation.model) < validation.evaluate(replace(validation.model, plans=flat))
    assert validation.model.predict(tables, AS_OF)["subscriber_value"].height == 1


def test_a_snapshot_knows_only_what_was_decided_before_its_day():
    days = [date(2020, 2, 15), date(2020, 2, 16), month(9), month(20)]
    clocks = library_tables(COUNTS, AS_OF, [{"day": day, "period": 2} for day in days])["subscriber_clocks"]
    hazards = snapshot_hazards(clocks, COUNTS.lazy())["curve_hazard"]
    assert hazards[0] is None
    assert hazards[3] == pytest.approx(expit(-1) / (1 + np.exp(-1.2)), abs=0.02)
    for day, hazard in zip(days[1:], hazards[1:], strict=True):
        then = snapshot_hazards(clocks.filter(day=day), COUNTS.lazy().filter(pl.col("known_on") <= day))
        assert then["curve_hazard"].item() == hazard


def test_a_fixed_terms_own_risk_gives_its_first_30_days():
    enrolment = {"unit": "week", "term_starts_on": AS_OF - timedelta(7), "period": 2, "paid_until": date(2022, 6, 1)}
    risks = pl.DataFrame({"learner_id": ["00000"], "p_leave_30d": [0.1]})
    staying = predict([enrolment], unit="week", risks=risks)["subscriber_forecast"]["subscribers"]
    assert staying[:2].to_list() == pytest.approx([0.9, 0.9 * 0.8**4])
