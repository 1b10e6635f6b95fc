import pickle
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score

from learnloop_ml.core.errors import NotEnoughData
from learnloop_ml.segments.clustering import silhouette
from learnloop_ml.segments.learner_types import fit_types
from learnloop_ml.segments.settings import SegmentsSettings
from tests.support.planted_types import AS_OF, TYPES, as_tables, draw_series

SETTINGS = SegmentsSettings()


@pytest.fixture(scope="module")
def planted():
    types, counts = draw_series(1500, 4)
    tables = as_tables(counts)
    return types, tables, fit_types(tables, SETTINGS).model


def type_names(model):
    return [each.name for each in model.names]


def test_the_weighted_silhouette_equals_scikit_learns():
    rng = np.random.default_rng(0)
    points, counts, labels = rng.normal(size=(40, 3)), rng.integers(1, 4, 40), rng.integers(3, size=40)
    labels[0], counts[0] = 3, 1
    expected = silhouette_score(points.repeat(counts, axis=0), labels.repeat(counts))
    assert silhouette(cdist(points, points), labels, counts) == pytest.approx(expected)


@pytest.mark.parametrize(("learners", "series", "seed"), [(400, 2, 5), (1500, 12, 6)])
def test_planted_types_are_recovered(learners, series, seed):
    types, counts = draw_series(learners, series, seed)
    tables = as_tables(counts)
    found = fit_types(tables, SETTINGS).model.predict(tables, AS_OF)["learner_types"]
    assert adjusted_rand_score(types, found["learner_type"]) >= 0.9


def test_types_that_differ_only_in_their_active_days_are_recovered():
    rng, day = np.random.default_rng(7), np.arange(14)
    types = rng.integers(3, size=600)
    probabilities = np.array([np.full(14, 0.9), 0.9 * (day < 5), 0.9 * (day > 7)])[types]
    tables = as_tables((rng.random((1, 600, 14)) < probabilities).astype(np.float32))
    model = fit_types(tables, SETTINGS).model
    assert model.series == ["active"]
    assert adjusted_rand_score(types, model.predict(tables, AS_OF)["learner_types"]["learner_type"]) >= 0.9


def test_names_and_churn_rates_describe_the_types(planted):
    types, tables, model = planted
    found = model.predict(tables, AS_OF)
    names = {
        name: found["learner_types"].filter(types == at)["learner_type"].mode()[0] for at, name in enumerate(TYPES)
    }
    assert (names["absent"], names["fading"], names["late"]) == ("No-shows", "Early faders", "Late starters")
    assert names["steady"].startswith("Daily learners, more") and names["specialist"].startswith(
        "Daily learners, fewer"
    )
    churn = dict(found["type_summary"].select("learner_type", "churn_rate").rows())
    assert churn["No-shows"] == 1 > 0.02 > churn["Late starters"]
    assert (
        found["learner_types"]
        .select((pl.col("active_days") == 0) == (pl.col("learner_type") == "No-shows"))
        .min()
        .item()
    )
    assert found["type_summary"]["learners"].sum() == 1500


def test_a_type_is_described_by_what_is_known_of_its_later_days(planted):
    types, tables, model = planted
    is_late, is_known = types == list(TYPES).index("late"), pl.int_range(pl.len()) % 2 == 0
    outcomes = tables["new_learner_labels"].select(
        "learner_id",
        has_stayed=pl.when(is_known).then(pl.Series(is_late)),
        has_bought=False,
        has_renewed=pl.lit(None, bool),
    )
    summary = model.predict(tables | {"new_learner_outcomes": outcomes}, AS_OF)["type_summary"]
    late = summary.filter(learner_type="Late starters").row(0, named=True)
    assert late["stayed_rate"] > 0.95 > 0.05 > summary.filter(learner_type="Early faders")["stayed_rate"].item()
    assert late["stayed_of"] == pytest.approx(late["learners"] / 2, rel=0.15)
    assert (late["bought_rate"], late["renewed_rate"], late["renewed_of"]) == (0, None, 0)


def test_names_last_through_new_data_and_another_seed(planted):
    _, tables, model = planted
    earlier = replace(model, names=[replace(each, name=f"Old {each.name}") for each in model.names])
    later_tables = as_tables(draw_series(900, 4, seed=3)[1])
    later = fit_types(later_tables, SETTINGS, seed=9, previous=earlier).model
    before, after = (each.predict(tables, AS_OF)["learner_types"]["learner_type"] for each in (earlier, later))
    assert (before == after).mean() > 0.97


def test_a_name_that_has_drifted_is_made_anew(planted):
    _, tables, model = planted
    stale = replace(model, names=[replace(each, name="Stale", active_days=40) for each in model.names])
    assert type_names(fit_types(tables, SETTINGS, previous=stale).model) == type_names(model)


def test_a_rerun_agrees_with_a_fresh_fit(planted):
    _, tables, model = planted
    again = fit_types(tables, SETTINGS, previous=pickle.loads(pickle.dumps(model))).model
    assert again.predict(tables, AS_OF)["learner_types"].equals(model.predict(tables, AS_OF)["learner_types"])


def test_learners_taken_in_chunks_get_the_same_types(planted, monkeypatch):
    _, tables, model = planted
    whole = model.predict(tables, AS_OF)["learner_types"]
    monkeypatch.setattr("learnloop_ml.segments.fortnights.CHUNK_LEARNERS", 400)
    assert model.predict(tables, AS_OF)["learner_types"].equals(whole)


def test_moves_count_only_fortnights_that_are_over(planted):
    types, tables, model = planted
    labels, days = tables["new_learner_labels"].collect(), tables["new_learner_days"]
    late = labels.filter(types == list(TYPES).index("late")).lazy()
    again = days.join(late, "learner_id", "semi").with_columns(pl.col("day_number") + 14)
    as_of = AS_OF - timedelta(14)
    moves = model.predict(tables | {"new_learner_days": pl.concat([days, again])}, as_of)["type_moves"].filter(
        fortnight=2
    )
    shares = {(origin, goal): share for origin, goal, share in moves.select("from_type", "to_type", "share").rows()}
    assert shares["Late starters", "Late starters"] == 1
    assert shares["Early faders", "Inactive"] > 0.99
    assert moves["learners"].sum() == (labels["signed_up_on"] <= as_of - timedelta(28)).sum()


def test_a_coarse_split_can_be_overruled(planted):
    assert len(fit_types(planted[1], SegmentsSettings(min_types=6)).model.names) == 6


@pytest.mark.parametrize(
    ("counts", "reason"), [(draw_series(10, 2)[1], "50 learners"), (np.ones((1, 80, 14), np.float32), "differ")]
)
def test_thin_data_is_refused_with_a_reason(counts, reason):
    with pytest.raises(NotEnoughData, match=reason):
        fit_types(as_tables(counts), SETTINGS)
