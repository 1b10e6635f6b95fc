"""Newcomers, prices, attributes and courses, against planted truths."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from learnloop_ml.retention.arrivals import Arrivals, season
from learnloop_ml.retention.attributes import by_attribute
from learnloop_ml.retention.business import forecast_business
from learnloop_ml.retention.courses import course_associations
from learnloop_ml.retention.pricing import break_even
from learnloop_ml.retention.settings import RetentionSettings
from learnloop_ml.retention.shrinkage import shrunk_rates
from learnloop_ml.retention.training import fit_retention
from tests.support.planted_retention import cohort_counts, draw_lifetimes, library_tables

AS_OF = date(2022, 1, 20)


@pytest.fixture(scope="module")
def fitted():
    tables = library_tables(cohort_counts(0, size=100), AS_OF, [{}] * 100)
    model = fit_retention(tables, RetentionSettings()).model
    return model, model.predict(tables, AS_OF)["subscriber_forecast"]


def arrival_counts(entered, arrived):
    rows = pl.DataFrame({"entered_weeks_ago": entered, "arrived_weeks_ago": arrived})
    rows = rows.filter(pl.col("entered_weeks_ago") >= 0).with_columns(pl.when(pl.nth(1) >= 0).then(pl.nth(1)))
    counts = rows.group_by(pl.all()).len("learners")
    plan = {"kind": pl.lit("new"), "plan": pl.lit("annual"), "unit": pl.lit("renewal"), "term_months": 12.0}
    return counts.with_columns(**plan, price=120.0 * pl.col("learners"))


def test_the_timing_model_forecasts_first_payments_of_past_and_future_sign_ups():
    entered = np.repeat(np.arange(-13, 30), 2000)
    arrived = (entered + 1 - draw_lifetimes(np.random.default_rng(0), len(entered), churn=-3, spread=-1)).astype(int)
    arrivals = Arrivals.fit(arrival_counts(entered, arrived))
    assert arrivals.table(0.9)["share"][0] == pytest.approx(expit(-3), rel=0.05)
    assert arrivals.forecast()[:13].sum() == pytest.approx(np.sum((arrived >= -13) & (arrived < 0)), rel=0.03)


def test_the_business_adds_newcomers_to_todays_subscribers(fitted):
    """Ten a day pay as they sign up, for a year."""
    weeks = np.repeat(np.arange(60), 70)
    forecast = forecast_business(fitted[0], arrival_counts(weeks, weeks), fitted[1], AS_OF)["business_forecast"]
    third = forecast.row(2, named=True)
    assert (third["subscribers_new"], third["mrr_new"]) == pytest.approx((900, 9000), rel=0.005)
    assert third["revenue_new"] == pytest.approx(310 * 120, rel=0.005)
    assert third["mrr"] == pytest.approx(fitted[1]["mrr"][2] + third["mrr_new"])
    assert third["mrr_lower"] < third["mrr"] - 900 and third["mrr_upper"] > third["mrr"] + 900


def test_newcomers_follow_the_latest_cohorts_after_a_lasting_break():
    counts = cohort_counts(0, lambda cohort: {"churn": -0.8 if cohort < 12 else -2.0, "spread": -7}, size=250)
    tables = library_tables(counts, AS_OF, [{}])
    model = fit_retention(tables, RetentionSettings()).model
    weeks = np.repeat(np.arange(60), 70)
    arrivals = arrival_counts(weeks, weeks).with_columns(plan=pl.lit("monthly"), term_months=1.0)
    forecast = forecast_business(model, arrivals, model.predict(tables, AS_OF)["subscriber_forecast"], AS_OF)
    truth = 304.4 * np.sum(expit(2.0) ** np.arange(12))
    assert forecast["business_forecast"]["subscribers_new"][-1] == pytest.approx(truth, rel=0.07)


def test_half_of_last_years_sale_is_expected_again():
    weeks = np.repeat(np.arange(104), np.where(np.isin(np.arange(104) % 52, range(36, 45)), 30, 10))
    index = season(arrival_counts(weeks, weeks))
    mean = (9 * 30 + 43 * 10) / 52
    assert index[11] / index[30] == pytest.approx((30 + mean) / (10 + mean), rel=0.1)


def test_the_break_even_loss_leaves_the_margin_as_it_is():
    table = break_even(pl.DataFrame({"plan": ["m"] * 100, "price": 10.0, "mrr": 10.0}), margin=0.2)
    assert table.filter(price_change=-0.2)["break_even_loss"].item() is None
    margins = table.drop_nulls().select(pl.col("break_even_subscribers") * (pl.col("new_price") - 8)).to_series()
    assert margins.to_list() == pytest.approx([200] * 6)


def test_shrunk_rates_beat_the_raw_ones_and_their_intervals_cover():
    rng = np.random.default_rng(0)
    truth, sizes = rng.beta(6, 4, 600), rng.choice([2, 10, 200], 600)
    successes = rng.binomial(sizes, truth)
    estimate, lower, upper = shrunk_rates(successes, sizes, 0.9)
    assert np.abs(estimate - truth).mean() < 0.7 * np.abs(successes / sizes - truth).mean()
    assert 0.86 <= np.mean((lower <= truth) & (truth <= upper)) <= 0.94


def test_attributes_show_a_planted_gap_and_shrink_a_thin_group(fitted):
    country = np.repeat(["US", "IN", "IS"], [1000, 1000, 2])
    renews = np.concatenate([np.arange(1000) < 700, np.arange(1000) < 350, [False, False]])
    outcomes = pl.DataFrame({"country": country, "attribute_score": np.arange(2002) % 100, "has_renewed": renews})
    outcomes = outcomes.with_columns(
        plan=pl.lit("monthly"), price=10.0, term_months=1.0, has_converted="has_renewed", revenue_90d=10.0 * renews
    )
    table = by_attribute(fitted[0], outcomes)
    estimates = {
        (m, v): e for m, v, e in table.filter(attribute="country").select("metric", "value", "estimate").rows()
    }
    assert [estimates["first_renewal", each] for each in ("US", "IN")] == pytest.approx([0.7, 0.35], abs=0.01)
    assert estimates["first_renewal", "IS"] > 0.25 and estimates["revenue", "IS"] > 2
    assert estimates["lifetime_value", "US"] > 2 * estimates["lifetime_value", "IN"]
    assert table.filter(value="IS")["observed"].count() == 0
    assert table.filter(attribute="score", metric="conversion")["value"].str.contains(" to ").sum() == 5


def test_a_course_that_keen_learners_take_gets_no_credit_for_their_staying():
    rng, size = np.random.default_rng(0), 6000
    days = rng.integers(1, 15, size)
    keen, good = rng.random(size) < days / 15, rng.random(size) < 0.4
    others = [[f"other{n}" for n in range(6) if rng.random() < 0.3] for _ in range(size)]
    outcomes = pl.DataFrame(
        {
            "early_active_days": days,
            "early_courses": [
                ["intro", *rest, *["keen"][: int(a)], *["good"][: int(b)]]
                for rest, a, b in zip(others, keen, good, strict=True)
            ],
            "has_renewed": rng.random(size) < expit(-2.5 + 1.2 * np.log1p(days) + 0.6 * good),
        }
    ).with_columns(**dict.fromkeys(["plan", "cohort", "country", "program"], pl.lit("same")))
    found = {row["course"]: row for row in course_associations(outcomes, 0.9).to_dicts()}
    assert found["keen"]["renewed"] > outcomes["has_renewed"].mean() + 0.04
    assert found["keen"]["lower"] < 0 < found["keen"]["upper"]
    assert 0 < found["good"]["lower"] < 0.13 < found["good"]["upper"]
