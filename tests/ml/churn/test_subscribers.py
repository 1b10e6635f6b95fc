import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from learnloop_ml.churn.evaluation import choose_winner, top_tenth_precision
from learnloop_ml.churn.outputs import subscriber_risk
from learnloop_ml.churn.samples import split_in_time, weighted_sample
from learnloop_ml.churn.settings import ChurnSettings
from learnloop_ml.churn.subscribers import fit_subscribers

AS_OF = date(2025, 1, 6)
SETTINGS = ChurnSettings()


def planted(count=4000, habit_effect=0.0):
    """One snapshot each. Few active days raise the risk of not renewing, and nobody leaves early."""
    rng = np.random.default_rng(0)
    active_days, habit, asked = rng.integers(31, size=count), rng.normal(size=count), rng.random(count) < 0.08
    days_left = rng.integers(-5, 34, count)
    truth = np.where(asked | (days_left < 0), 0.95, expit(1.5 - active_days / 7 - habit_effect * habit))
    rows = pl.select(
        learner_id=pl.format("learner-{}", pl.int_range(count).cast(str).str.zfill(5)),
        day=AS_OF - pl.duration(weeks=pl.Series(rng.integers(8, 60, count) * (np.arange(count) % 5 > 0))),
        attendance_30d=active_days / 30,
        days_since_activity=rng.integers(1, 20, count),
        days_left=days_left,
        tenure_days=400,
        age=rng.integers(4, 15, count),
        country=rng.choice(["ES", "GB", "GR"], count),
        price_to_peers=rng.choice([1, 1, 0.7], count),
        has_asked_to_cancel=asked,
        label=rng.random(count) < truth,
        truth=truth,
        habit=habit,
    ).with_columns(
        contract_state=pl.when(pl.col("days_left") < 0).then(pl.lit("grace")).otherwise(pl.lit("paid")),
        paid_until=pl.col("day") + pl.duration(days="days_left"),
        days_since_request=pl.when("has_asked_to_cancel").then(3),
        plan=pl.lit("monthly"),
        price=20.0,
        term_days=31,
        renews=True,
    )
    labels = rows.filter(pl.col("day") < AS_OF).select(
        "learner_id",
        "day",
        has_not_renewed="label",
        has_left_30d=pl.col("label") & pl.col("days_left").is_between(0, 29),
    )
    tables = {
        "subscriber_snapshots": rows.drop("label", "truth", "habit").lazy(),
        "snapshot_labels": labels.lazy(),
        "habit_snapshots": rows.select("learner_id", "day", "habit").lazy(),
        "trial_summaries": pl.LazyFrame(schema={"learner_id": pl.String, "has_converted": pl.Boolean}),
    }
    return tables, rows.filter(day=AS_OF).select("learner_id", "truth", "days_left", "attendance_30d")


@pytest.fixture(scope="module")
def fitted():
    tables, today = planted()
    reports = {question: fit_subscribers(tables, question, SETTINGS) for question in ("renewal", "early_exit")}
    scored = {question: report.model.predict(tables, AS_OF)[question] for question, report in reports.items()}
    return tables, reports, subscriber_risk(tables, AS_OF, scored).join(today, "learner_id")


def test_chances_are_close_to_the_truth(fitted):
    risk = fitted[2]
    assert len(risk) == 800
    assert (risk["p_not_renew"] - risk["truth"]).abs().mean() < 0.05


def test_the_top_tenth_is_reported_against_recency(fitted):
    report = fitted[1]["renewal"]
    winner, baseline = (report.candidate(name).metrics for name in (report.winner, "days_since_activity"))
    assert winner["top_tenth_lift"] > 1.5 > baseline["top_tenth_lift"]
    assert f"{winner['top_tenth_precision']:.1%}" in report.notes[0]
    assert report.validation.evaluate(report.validation.model) == pytest.approx(winner["log_loss"])


def test_those_who_asked_to_cancel_are_scored_apart(fitted):
    asked = fitted[2].filter("has_asked_to_cancel")
    assert asked["p_not_renew"].to_numpy() == pytest.approx(0.95, abs=0.04)
    assert asked["reasons"].unique().to_list() == ["Asked to cancel on 2025-01-03"]
    assert "request to cancel" not in fitted[1]["renewal"].tables["drivers"]["driver"]


def test_the_30_day_risk_follows_the_end_of_the_paid_time(fitted):
    risk, is_in_window = fitted[2], pl.col("days_left").is_between(0, 29)
    due = risk.filter(is_in_window)
    assert due["p_leave_30d"].to_numpy() == pytest.approx(due["p_not_renew"].to_numpy(), abs=0.002)
    assert risk.filter(~is_in_window)["p_leave_30d"].max() < 0.002
    assert risk["revenue_at_risk"].to_numpy() == pytest.approx(20 * risk["p_not_renew"].to_numpy())
    assert "base rate" in fitted[1]["early_exit"].notes[0]


def test_reasons_and_drivers_name_the_planted_cause(fitted):
    main = fitted[2].filter(pl.col("days_left") >= 0, ~pl.col("has_asked_to_cancel"))
    for share, start in [(0, "Higher than usual: active on 0 of the"), (1, "Lower than usual: active on 30 of the")]:
        reasons = main.filter(attendance_30d=share)["reasons"]
        assert len(reasons) and reasons.str.starts_with(start).all()
    assert fitted[1]["renewal"].tables["drivers"]["driver"].to_list() == ["activity in 30 days"]
    assert not main["reasons"].str.contains("age|country|pays|;").any()
    assert main.filter(pl.col("reasons").str.starts_with("Higher"))["p_not_renew"].min() > (
        main.filter(pl.col("reasons").str.starts_with("Lower"))["p_not_renew"].max()
    )


def test_a_lapse_in_the_grace_period_counts_as_gone_but_not_as_leaving(fitted):
    overdue, others = fitted[2].filter("is_in_grace"), fitted[2].filter(~pl.col("is_in_grace"))
    assert overdue["p_gone_30d"].min() > 0.85 > 0.01 > overdue["p_leave_30d"].max()
    assert others["p_gone_30d"].equals(others["p_leave_30d"])


def test_renewals_are_judged_as_far_ahead_as_they_are_published():
    tables, _ = planted()
    far = pl.int_range(pl.len()) % 2 * (pl.col("days_left") // 7 * 56 - pl.col("days_left")).clip(0)
    rows = tables["subscriber_snapshots"].with_columns(days_left=pl.col("days_left") + far)
    rows = rows.with_columns(day=pl.col("paid_until") - pl.duration(days="days_left"))
    labels = tables["snapshot_labels"].drop("day").join(rows.select("learner_id", "day"), "learner_id")
    tables |= {"subscriber_snapshots": rows, "snapshot_labels": labels}
    report = fit_subscribers(tables, "renewal", SETTINGS)
    judged = report.tables["by_days_ahead"].filter(model=report.winner)
    assert judged["from_days_ahead"].to_list() == [0, 35, 91, 182]
    assert judged["auc"].min() > 0.65

    next_year = rows.filter(~pl.col("has_asked_to_cancel"), contract_state="paid").with_columns(
        day=AS_OF, days_left=360
    )
    scored = report.model.predict({"subscriber_snapshots": next_year}, AS_OF)["renewal"]
    assert scored["reasons"].str.contains("further ahead").all()


def test_a_cap_on_the_rows_is_reported(fitted):
    notes = fit_subscribers(fitted[0], "renewal", ChurnSettings(max_rows=1000)).notes
    assert "1,000 of 2," in notes[-1] and "churn.max_rows" in notes[-1]


def test_the_habit_state_is_kept_only_if_it_helps(fitted):
    assert not fitted[1]["renewal"].winner.endswith("_with_habit")
    tables, _ = planted(habit_effect=1.5)
    report = fit_subscribers(tables, "renewal", SETTINGS)
    assert report.winner.endswith("_with_habit")
    del tables["habit_snapshots"]
    assert report.model.predict(tables, AS_OF)["renewal"]["chance"].is_between(0, 1).sum() == 800


def test_a_new_plan_is_scored_with_a_caveat(fitted):
    tables, reports, _ = fitted
    rows = tables["subscriber_snapshots"].filter(~pl.col("has_asked_to_cancel"), contract_state="paid")
    scored = reports["renewal"].model.predict({"subscriber_snapshots": rows.with_columns(plan=pl.lit("new"))}, AS_OF)
    assert scored["renewal"]["reasons"].str.contains("judged by other plans").all()


def test_a_fit_repeats_itself_and_names_no_learner(fitted):
    tables, reports, _ = fitted
    again = fit_subscribers(tables, "renewal", SETTINGS)
    assert again.model.predict(tables, AS_OF)["renewal"].equals(
        reports["renewal"].model.predict(tables, AS_OF)["renewal"]
    )
    assert b"learner-" not in pickle.dumps((again.model, again.validation.model, again.tables, again.notes))


def test_ties_share_the_last_places_in_the_top_tenth():
    labels, probabilities = np.arange(20) < 3, np.array([0.9, 0.5, 0.5, 0.5, 0.5, *[0.1] * 15])
    assert top_tenth_precision(labels, probabilities) == pytest.approx((1 + 0.5) / 2)


def outcomes(count):
    number = pl.int_range(count)
    begins_on = AS_OF + pl.duration(days=number % 200)
    return pl.select(
        learner_id=number,
        outcome=number,
        label=number % 19 == 0,
        dated=begins_on,
        begins_on=begins_on,
        decided_on=begins_on + timedelta(44),
    )


def test_no_training_outcome_is_still_open_when_the_held_out_days_begin():
    train, validation = split_in_time(outcomes(1000))
    assert validation["begins_on"].min() == train["decided_on"].max()


def test_a_thinned_sample_keeps_the_rare_side_and_the_rate():
    sample = weighted_sample(outcomes(19_000), 3000, seed=0)
    assert (len(sample), sample["label"].sum()) == (3000, 1000)
    assert np.average(sample["label"], weights=sample["weight"]) == pytest.approx(1 / 19)


def test_the_blend_yields_to_a_clear_lead_alone():
    validation = outcomes(380)
    blend, labels = np.full(380, 0.06), validation["label"].to_numpy()
    assert choose_winner(validation, {"blend": blend, "lightgbm": np.full(380, 0.05)}) == "blend"
    assert choose_winner(validation, {"blend": blend, "lightgbm": np.where(labels, 0.5, 0.03)}) == "lightgbm"
    assert choose_winner(validation, {"blend": blend, "base_rate": np.full(380, 0.05)}) == "blend"
    assert choose_winner(validation, {"blend": blend + 0.3, "base_rate": np.full(380, 0.05)}) == "base_rate"
