import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.habits.choice import on_menu, read_occasions
from learnloop_ml.habits.choice_fit import fit_choice
from learnloop_ml.habits.rows import numbered_learners
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.what_if import what_ifs
from learnloop_ml.simulate.truth import Truth
from tests.support.planted_habits import AS_OF, MONTHS, PLANS, Planted, planted_tables

CURVES = replace(Truth(), learner_sd=1.2, session_base=0, tenure_effect=-1)
TRUTH = Planted(CURVES, appeal=(-2.0, -2.5, -1.5), taste_sd=1.0, renewal=0.0, per_stock=0.2)
SETTINGS = HabitsSettings()


@pytest.fixture(scope="module")
def tables():
    return planted_tables(10_000, days=300, truth=TRUTH)


@pytest.fixture(scope="module")
def report(tables):
    return fit_choice(tables, AS_OF, SETTINGS)


def test_planted_price_inertia_and_tastes_are_found(report):
    found = report.model.parameters()
    planted = {"price": -0.01, "inertia": 1.5, "auto_renew_inertia": 1.0, "plan_taste_sd": 1.0, "length_power": 0}

    for name, truth in planted.items():
        estimate, lower, upper = found[name]
        assert abs(estimate - truth) < (upper - lower) * 0.8 < (abs(truth) or 0.2), name
    stock = report.tables["curves"].filter(term="usage_stock")
    assert np.diff(np.interp([2, 12], stock["x"], stock["effect"])) == pytest.approx(2.0, rel=0.25)
    assert report.score("gaussian_process") < report.score("earlier_shares") - 0.02
    assert b"L000" not in pickle.dumps(report.model)


def test_usage_that_sells_only_the_longest_plan_does_not_run_away_with_the_power(tables):
    firsts = tables["choice_occasions"].filter(kind="trial_end").drop_nulls("closes_on")
    is_annual = pl.col("chosen_plan").eq_missing("annual")
    firsts = firsts.with_columns(pl.col("chosen_plan").shuffle(0).over(is_annual))

    report = fit_choice(tables | {"choice_occasions": firsts}, AS_OF, SETTINGS)

    assert 0.3 < report.model.parameters()["length_power"][0] < 1.5


def test_a_fit_in_chunks_that_starts_on_a_sample_ends_where_a_whole_one_does(report, tables, monkeypatch):
    monkeypatch.setattr("learnloop_ml.habits.choice.OCCASIONS_AT_ONCE", 3000)
    monkeypatch.setattr("learnloop_ml.habits.choice.WARM_UP_OCCASIONS", 0)
    monkeypatch.setattr("learnloop_ml.habits.choice_fit.TRIAL_OCCASIONS", 0)

    found = fit_choice(tables, AS_OF, SETTINGS).model.parameters()

    for name, (estimate, lower, upper) in report.model.parameters().items():
        assert found[name][0] == pytest.approx(estimate, abs=(upper - lower) / 4), name


def test_the_gradient_is_that_of_the_likelihood(report, tables):
    occasions = read_occasions(tables, numbered_learners(tables)).head(300)
    model, rng = report.model, np.random.default_rng(0)
    likelihood = model.likelihood(*on_menu(model.menu, occasions, tables["daily_offers"].collect()))
    at = model.posterior.mean + 0.05 * rng.normal(size=len(model.posterior.mean))
    value, gradient = likelihood.score(at)

    assert len(model.shapes) == 4
    for direction in [*np.eye(len(at))[-4:], *rng.normal(size=(3, len(at)))]:
        slope = (likelihood.score(at + 1e-7 * direction)[0] - value) / 1e-7
        assert gradient @ direction == pytest.approx(slope, rel=1e-3, abs=1e-3)


def test_next_choices_favour_the_current_plan_and_leave_out_a_withdrawn_one(report, tables):
    offers = tables["daily_offers"].filter((pl.col("plan") != "annual") | (pl.col("day") < AS_OF))
    choices = report.model.predict(tables | {"daily_offers": offers}, AS_OF)["plan_choices"]
    faced = choices.join(tables["choice_occasions"].filter(day=AS_OF).collect(), "learner_id")
    plans = faced.explode("plan_probabilities").unnest("plan_probabilities")

    assert len(faced) == len(tables["choice_occasions"].filter(day=AS_OF).collect())
    assert plans.select((pl.sum("probability").over("learner_id") - pl.col("p_any_plan")).abs().max()).item() < 1e-9
    assert plans.filter(plan="annual", next_choice="trial_end")["probability"].max() == 0
    assert plans.filter(plan="annual", current_plan="annual")["probability"].min() > 0
    monthly = plans.filter(plan="monthly").group_by("current_plan").agg(pl.mean("probability")).sort("probability")
    assert monthly["current_plan"][-1] == "monthly"


def test_a_steady_price_and_single_choices_identify_less(tables):
    steady = tables["daily_offers"].with_columns(pl.max("price").over("plan"))
    firsts = tables["choice_occasions"].filter(kind="trial_end")
    thin = tables | {"daily_offers": steady, "choice_occasions": firsts}
    report = fit_choice(thin, AS_OF, SETTINGS)

    assert list(report.model.parameters()) == ["length_power"]
    assert "price" in report.notes[0]
    assert "plan taste sd" in report.notes[0]
    scenarios = what_ifs(report.model, thin, AS_OF, SETTINGS)
    assert scenarios.table.is_empty()
    assert "prices have not varied" in scenarios.notes[0] and "assignments" in scenarios.notes[0]


@pytest.mark.parametrize("kept", [pl.lit(False), pl.col("chosen_plan").is_null(), pl.col("chosen_plan").is_not_null()])
def test_no_choice_is_refused(tables, kept):
    with pytest.raises(NotEnoughData, match="it needs"):
        fit_choice(tables | {"choice_occasions": tables["choice_occasions"].filter(kept)}, AS_OF, SETTINGS)


def test_a_price_rise_loses_about_what_the_truth_would(report, tables):
    occasions = read_occasions(tables, numbered_learners(tables)).filter(kind="trial_end").drop_nulls("closes_on")
    prices = report.model.menu.prices(occasions, tables["daily_offers"].collect())
    base = TRUTH.appeal + TRUTH.per_stock * occasions["usage_stock"].to_numpy()[:, None]
    base = base + np.random.default_rng(0).normal(size=(20, *base.shape))
    before, after = (expit(np.logaddexp.reduce(base - 0.01 * prices * factor, axis=2)).sum() for factor in (1, 1.1))
    firsts = tables | {"choice_occasions": tables["choice_occasions"].filter(kind="trial_end")}

    scenarios = what_ifs(report.model, firsts, AS_OF, SETTINGS).table.filter(change=0.1, measure="purchases")

    assert report.model.menu.months.tolist() == MONTHS.tolist()
    everything = scenarios.filter(pl.col("plan").is_null()).row(0, named=True)
    assert everything["lower"] < after / before - 1 < everything["upper"]
    assert everything["relative_change"] < 0
    assert scenarios["relative_change"].min() == everything["relative_change"]


def test_switching_plans_is_not_read_as_lost_demand(tables):
    """Whoever would have bought at the usual prices buys, and prices only pick the plan."""
    rng, offers = np.random.default_rng(0), tables["daily_offers"].collect()
    firsts = tables["choice_occasions"].filter(kind="trial_end").drop_nulls("closes_on").collect()
    prices = firsts.join(offers.pivot("plan", index="day", values="price"), "day", maintain_order="left")[PLANS]
    plan = (np.array([0, 1.5, 7]) - 0.03 * prices.to_numpy() + rng.gumbel(size=prices.shape)).argmax(axis=1)
    buys = rng.random(len(firsts)) < expit(-2 + 0.2 * firsts["usage_stock"].to_numpy())
    firsts = firsts.with_columns(chosen_plan=pl.when(pl.Series(buys)).then(pl.Series(PLANS).gather(plan)))
    tables = tables | {"choice_occasions": firsts.lazy()}

    model = fit_choice(tables, AS_OF, SETTINGS).model
    scenarios = what_ifs(model, tables, AS_OF, SETTINGS).table

    assert model.parameters()["price"][0] == pytest.approx(-0.03, rel=0.15)
    rise = scenarios.filter(pl.col("plan").is_null(), change=0.1, measure="purchases").row(0, named=True)
    assert -0.08 < rise["lower"] < 0 < rise["upper"] < 0.08


def test_prices_inferred_from_purchases_or_beyond_those_tried_give_no_what_if(report, tables):
    inferred = tables | {"daily_offers": tables["daily_offers"].with_columns(is_inferred=True)}
    assert "no `offers` table" in what_ifs(report.model, inferred, AS_OF, SETTINGS).notes[0]
    assert what_ifs(report.model, tables, AS_OF, HabitsSettings(price_changes=[2.0])).table.is_empty()
