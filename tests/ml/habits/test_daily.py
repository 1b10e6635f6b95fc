import pickle
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.habits.daily import DailyEquation, DailyLikelihood, nodes_for, persistence_of, spread_of
from learnloop_ml.habits.layout import Layout
from learnloop_ml.habits.posterior import Summed, fit_posterior
from learnloop_ml.habits.rows import in_chunks, numbered, numbered_learners, sample_learners
from learnloop_ml.habits.settings import HabitsSettings
from learnloop_ml.habits.strength import habit_formation
from learnloop_ml.habits.usage_fit import fit_usage
from learnloop_ml.simulate.truth import Truth
from tests.support.planted_habits import AS_OF, Planted, planted_tables

CURVES = replace(Truth(), trial_days=70, learner_sd=1.2, session_base=-0.5, stock_effect=1.5, tenure_effect=-1)


def days_of(tables):
    return numbered(tables["habit_days"], numbered_learners(tables))


@pytest.fixture(scope="module")
def tables():
    return planted_tables(2500, days=150, truth=Planted(CURVES, persistence=0.85, completed_share=0.9))


@pytest.fixture(scope="module")
def days(tables):
    return sample_learners(numbered(tables["habit_days"], numbered_learners(tables)).drop_nulls("is_active"), 20_000, 0)


@pytest.fixture(scope="module")
def report(tables):
    return fit_usage(tables, AS_OF, HabitsSettings())


def test_the_likelihood_equals_quadrature_across_a_gap():
    days = pl.DataFrame(
        {"learner": 0, "lifetime": [1, 2, 3, 65, 66], "usage_stock": [0.0, 1, 2, 3, 4], "came": [1, 1, 0, 0, 1]}
    ).with_columns(day=AS_OF + pl.duration(days="lifetime"))
    layout = Layout.of(days, ["usage_stock"])
    likelihood, parameters = DailyLikelihood(layout, days, "came"), np.full(layout.size + 2, 0.2)
    spread, kept = spread_of(0.2), persistence_of(0.2) ** 2
    nodes, shares = np.polynomial.hermite_e.hermegauss(40)
    first, shock = np.meshgrid(nodes, nodes)
    effects = [first] * 3 + [kept * first + np.sqrt(1 - kept**2) * shock] * 2
    terms = zip(days["came"], layout.predictor(likelihood.bins, parameters), effects, strict=True)
    probability = np.prod([expit((2 * came - 1) * (fixed + spread * effect)) for came, fixed, effect in terms], axis=0)

    value, gradient = likelihood.score(parameters)

    assert value == pytest.approx(np.log(shares @ probability @ shares / (2 * np.pi)), abs=1e-3)
    assert np.log(likelihood.follow(parameters)[0]).sum() == pytest.approx(value)
    nudged = [likelihood.score(parameters + 1e-6 * unit)[0] for unit in np.eye(len(parameters))]
    assert gradient == pytest.approx((np.array(nudged) - value) / 1e-6, abs=1e-4)


@pytest.mark.parametrize(("spread", "persistence"), [(0.5, 0.5), (1.0, 0.9), (2.5, 0.8), (1.0, 0.975)])
def test_a_coarse_grid_gives_the_likelihood_of_the_finest(days, spread, persistence):
    layout = Layout.of(days, ["usage_stock"])
    parameters = np.r_[
        logit(days["is_active"].mean()), np.zeros(layout.size - 1), np.log(spread), logit(persistence) - 2
    ]
    coarse, finest = (DailyLikelihood(layout, days, "is_active", nodes) for nodes in (nodes_for(parameters), 128))
    assert len(coarse.nodes) < 128
    assert coarse.score(parameters)[0] == pytest.approx(finest.score(parameters)[0], rel=1e-4)


def test_a_start_that_rules_out_the_data_leads_to_the_same_mode(days):
    likelihood = Summed([DailyLikelihood(Layout.of(days, ["usage_stock"]), days, "is_active")])
    usual = fit_posterior(likelihood)
    start = np.r_[-100, usual.mean[1:]]
    assert likelihood.score(start)[0] == -np.inf
    reached = fit_posterior(likelihood, start, usual.hypers)
    assert np.all(np.abs(reached.mean - usual.mean) < 0.5 * np.sqrt(np.diag(usual.covariance)))


def test_learners_scored_in_parts_get_the_same_answers(report, tables, monkeypatch):
    whole = report.model.predict(tables, AS_OF)
    monkeypatch.setattr("learnloop_ml.habits.rows.LEARNERS_AT_ONCE", 333)
    parts = report.model.predict(tables, AS_OF)
    assert len(whole["usage_habits"]) > 666 and all(parts[name].equals(whole[name]) for name in whole)


def test_a_sample_of_a_sample_has_the_size_asked_for(days):
    assert 900 < len(sample_learners(sample_learners(days, 5000, 0), 1200, 0)) <= 1200


def test_planted_curves_and_spreads_are_found_despite_unfinished_sessions(report):
    session, curves = report.model.session, report.tables["curves"]

    assert session.spread == pytest.approx(1.2, rel=0.1)
    assert session.persistence == pytest.approx(0.85, abs=0.05)
    assert report.model.game.spread == pytest.approx(1.0, rel=0.1)
    for term, truth in [("usage_stock", CURVES.habit), ("recency", CURVES.absence), ("lifetime", CURVES.fading)]:
        curve = curves.filter(equation="session", term=term)
        expected = truth(curve["x"].to_numpy())
        assert curve["effect"][0] == curve["lower"][0] == 0
        assert np.abs(curve["effect"].to_numpy() - (expected - expected[0])).mean() < 0.2
        assert 0 < (curve["upper"] - curve["lower"]).median() < 0.7
    # The planted curve reaches 90% of its gain on day 16 of daily use.
    _, lower, upper = report.model.formation["days_to_level_off"]
    assert 8 < lower <= 16 <= upper < 45
    assert "season" in session.layout.left_out


def test_correlated_effects_and_differences_in_habit_are_found(report):
    planted = Planted(CURVES, game_correlation=0.6, habit_sd=0.4)
    tables = planted_tables(2000, days=150, truth=planted)
    model = fit_usage(tables, AS_OF, HabitsSettings()).model
    today = model.predict(tables, AS_OF)["usage_habits"].join(tables["learners"].collect(), "learner_id")

    correlation, spread = model.parameters()["game"]["session_correlation"], model.habit_sd
    assert correlation[0] == pytest.approx(0.6, abs=0.1)
    assert 0.2 < spread[1] < 0.4 < spread[2] < 0.6
    assert today.select(pl.corr("habit_multiplier", "true_multiplier")).item() > 0.3
    # Keen learners play more and have more stock, which is no effect of the stock on games.
    stock = model.game.layout.curves(model.game.posterior).filter(term="usage_stock")
    assert stock["effect"].abs().max() < 0.25
    none_planted = report.model.parameters()
    assert none_planted["session"]["habit_sd"][1] == 0
    assert none_planted["game"]["session_correlation"][1] < 0 < none_planted["game"]["session_correlation"][2]


def test_differences_between_learners_are_not_taken_for_habit():
    curves = replace(CURVES, stock_effect=0, recency_effect=0, learner_sd=2, trial_days=30)
    days = days_of(planted_tables(3000, days=60, truth=Planted(curves)))
    session = DailyEquation.fit(days, "is_active")
    stock = session.layout.curves(session.posterior).filter(term="usage_stock")

    naive = days.group_by(keen=pl.col("usage_stock") > 5).agg(pl.col("is_active").mean()).sort("keen")["is_active"]
    assert naive[1] > 2 * naive[0]
    assert stock["effect"].abs().max() < 0.2
    assert list(habit_formation(session, 14, 0)) == ["habit_gain"]


def test_it_beats_its_baseline_and_is_calibrated(report):
    assert report.winner == "gaussian_process"
    assert report.score(report.winner) < report.score(report.baseline) - 0.003
    assert report.validation.evaluate(report.validation.model) == pytest.approx(report.score(report.winner))
    assert report.candidate(report.winner).metrics["calibration_error"] < 0.02
    assert b"L000" not in pickle.dumps(report.model)


def test_learners_are_scored(report, tables):
    today = report.model.predict(tables, AS_OF)["usage_habits"].join(tables["learners"].collect(), "learner_id")
    with_access = tables["habit_days"].filter(day=AS_OF).collect()

    scored = today.drop_nulls("p_session_tomorrow").join(with_access, "learner_id")
    assert len(today) == 2500
    assert len(scored) == len(with_access) == today["p_session_tomorrow"].count()
    assert scored["p_session_tomorrow"].max() < 0.93
    assert scored.select(pl.corr("learner_effect", "true_effect")).item() > 0.75
    missed = ((pl.col("learner_effect") - pl.col("true_effect")) / pl.col("learner_effect_sd")).std()
    assert scored.select(missed).item() == pytest.approx(1, abs=0.15)
    assert scored.select(pl.corr("habit_strength", "usage_stock")).item() > 0.7


def test_the_state_given_to_other_models_knows_nothing_of_later_days(report, tables):
    day = AS_OF - timedelta(60)
    assert report.parameters["early_until"] < str(day)
    snapshots = (
        tables["habit_days"]
        .filter(day=day)
        .rename({"streak": "latest_streak", "recency": "days_since_activity", "lifetime": "tenure_days"})
    )
    flipped = tables["habit_days"].with_columns(is_active=pl.col("is_active") ^ (pl.col("day") >= day))
    flipped = flipped.with_columns(has_completion=pl.when("is_active").then(True), has_game=pl.lit(None, pl.Boolean))
    honest, other = (
        tables | {"learner_snapshots": snapshots},
        tables | {"learner_snapshots": snapshots, "habit_days": flipped},
    )

    states = report.model.predict(honest, AS_OF)["habit_snapshots"]

    assert states["learner_effect"].std() > 0.5
    assert states.equals(fit_usage(other, AS_OF, HabitsSettings()).model.predict(other, AS_OF)["habit_snapshots"])


@pytest.mark.parametrize("kept", [pl.lit(False), pl.col("learner_id") < "L0000010", pl.col("is_active")])
def test_too_little_is_refused(tables, kept):
    with pytest.raises(NotEnoughData, match="it needs"):
        fit_usage(tables | {"habit_days": tables["habit_days"].filter(kept)}, AS_OF, HabitsSettings())


def test_one_day_gives_curves_and_no_trial(tables):
    one_day = tables | {"habit_days": tables["habit_days"].filter(day=AS_OF - timedelta(1))}
    report = fit_usage(one_day, AS_OF, HabitsSettings())

    assert report.validation is None
    assert {"weekday", "calendar_short"} <= set(report.model.session.layout.left_out)
    assert set(report.model.predict(one_day, AS_OF)) == {"usage_habits"}


def test_rare_levels_are_pooled_and_unknown_ages_stay_unknown():
    rows = pl.DataFrame({"learner": range(30), "day": AS_OF, "country": ["ES"] * 29 + ["NA"], "age": [None, 5, 9] * 10})
    _, country, age = Layout.of(rows, ["country", "age"]).axes

    assert country.levels == ["ES"]
    assert country.bins(pl.DataFrame({"country": ["ES", "NA", "new", None]})).tolist() == [0, 1, 1, 1]
    assert age.bins(pl.DataFrame({"age": [None, 5, 40]})).tolist() == [5, 0, 4]


def test_chunks_keep_learners_whole():
    chunks = in_chunks(pl.DataFrame({"learner": [0, 0, 0, 1, 2, 2]}), 2)
    assert [chunk["learner"].to_list() for chunk in chunks] == [[0, 0, 0, 1], [2, 2]]
